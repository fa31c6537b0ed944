// What the attention operators share. A tensor "by head" is [batch, heads, sequence, head size].
#pragma once

#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

/// An attribute that counts heads.
int64_t head_count(const Call& call, const std::string& attribute);

/// [batch, sequence, heads * head size] as [batch, sequence, heads, head size].
Tensor unpack_heads(const Tensor& x, const Index& heads);
/// The same, but by head.
Tensor split_heads(const Tensor& x, const Index& heads);
/// Undoes split_heads.
Tensor merge_heads(const Tensor& x);
/// The keys or values of the past, if there is one, and then the new ones.
Tensor after_past(const std::optional<Tensor>& past, const Tensor& current);

/// Rotates as many pairs of each head as the tables have angles, and leaves the rest.
Tensor rotated(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool interleaved);
/// The same for the input of a RotaryEmbedding, by head or packed, and tables of [batch, sequence, pairs].
Tensor rotary_embedding(const Call& call, const Index& heads, const Tensor& cosines, const Tensor& sines);

/// Attention of tensors by head. Neighbouring query heads may share a head of keys and values.
struct Attention {
    Tensor query, key, value;
    double scale = 0;  ///< 0 stands for 1 / sqrt(head size).
    double softcap = 0;
    std::optional<Index> causal;  ///< Query i sees the keys up to i + causal.
    std::optional<Tensor> bias;   ///< It has four axes.

    /// The term broadcasts to [batch, heads, queries, keys].
    void add_bias(const Tensor& term);
    /// Hides the keys where the condition, which broadcasts likewise, does not hold.
    void allow(const Tensor& condition);
    /// The i64 position of each key.
    Tensor key_positions() const;
    /// Those of the queries, as [batch or 1, 1, queries, 1]. `first` is a scalar, or has an entry for each sample.
    Tensor query_positions(const Tensor& first) const;

    /// By head. It is 0 for a query that sees no key.
    Tensor output() const;

    enum class Stage { Scaled, Capped, Biased, Probabilities };
    /// [batch, heads, queries, keys]. They are computed apart from the output.
    Tensor scores(Stage stage) const;
};

/// A scalar, or a vector with an entry for each sample, as i64 that broadcast over the scores.
Tensor per_sample(const Tensor& numbers);

}  // namespace Mln::Onnx
