// Scaled dot-product attention, and the rotary embedding of its queries and keys.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct AttentionOptions {
    /// Added to the scores, or if it is of bools, true for the keys that a query sees.
    std::optional<Tensor> mask = {};
    /// The queries are the last positions of the keys, and none sees a later key. This serves a cache of keys too.
    bool causal = false;
    std::optional<double> scale = {};  ///< 1 / sqrt(depth), unless given.
};

/// On [..., heads, sequence, depth]. Keys and values may have fewer heads, each for a run of query heads.
struct Attention {
    using Options = AttentionOptions;
    static Tensor build(Operations& operations, const Tensor& query, const Tensor& key, const Tensor& value,
                        const std::optional<Tensor>& mask = {}, std::optional<double> scale = {});
    /// A template, so that `{}` in the mask's place is not ambiguous.
    template <typename = void>
    static Tensor build(Operations& operations, const Tensor& query, const Tensor& key, const Tensor& value,
                        const Options& options) {
        return attend(operations, query, key, value, options);
    }

private:
    static Tensor attend(Operations& operations, const Tensor& query, const Tensor& key, const Tensor& value,
                         const Options& options);
};

struct RoPEOptions {
    bool interleaved = false;  ///< Whether a pair is two neighbours (GPT-J), and not an element of each half (Llama).
};

/// Turns pairs along the last axis. The tables broadcast, and have an angle for each pair or for each element.
struct RoPE {
    using Options = RoPEOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& cosines, const Tensor& sines,
                        const Options& options = {});
};

}  // namespace Mln::Sdk::Functional
