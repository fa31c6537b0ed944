// Causal attention over all tokens so far, which the states `keys` and `values` remember.
//
//     const Nn::Span span = modules.forward<Nn::Position>("position", tokens.extent(-1));  // once, in the model
//     const Tensor mixed = modules.forward<Nn::KvCache>("cache", query, key, value, span);  // in each layer
#pragma once

#include <mln/sdk/nn/position.hpp>

namespace Mln::Sdk::Nn {

class KvCache : public Module {
public:
    /// Each state is [batch, heads, 1, capacity, head_size]. The queries of a group broadcast along the 1.
    struct Options {
        Extent heads;  ///< Of keys and values. Queries may have any multiple of it.
        Extent head_size;
        Extent capacity;  ///< As the Position has it.
        Extent batch = 1;
        std::optional<double> scale = {};  ///< Of the scores; 1 / sqrt(head_size) unless given.
    };

    explicit KvCache(const Options& options);

    /// Stores the span's keys and values. Then each query attends to the tokens up to its own. The three tensors are
    /// [batch, heads, span.count, head_size], or lack the batch if that is 1. The result has the query's shape.
    Tensor forward(const Tensor& query, const Tensor& key, const Tensor& value, const Span& span,
                   CallSite site = CallSite::here()) {
        return site.run([&] { return attend(query, key, value, span); });
    }

private:
    Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value, const Span& span);

    Options options_;
};

}  // namespace Mln::Sdk::Nn
