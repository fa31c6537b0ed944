// One direction of one recurrent layer, on [time, batch, features].
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

/// The gates are stacked by rows, in PyTorch's order.
struct RecurrentWeights {
    Tensor input, hidden;
    std::optional<Tensor> input_bias = {}, hidden_bias = {};
};

/// States are [batch, size].
struct RecurrentOptions {
    std::optional<Tensor> hidden = {};  ///< At the start; zeros unless given.
    std::optional<Tensor> cell = {};    ///< The same, for an LSTM.
    bool batch_first = false;           ///< Input and output are [batch, time, features].
    bool reverse = false;               ///< Steps go from the last to the first.
};

struct RecurrentResult {
    Tensor output;  ///< The hidden state after each step.
    Tensor hidden;
    std::optional<Tensor> cell = {};
};

/// With tanh.
struct RNN {
    using Options = RecurrentOptions;
    static constexpr int64_t gates = 1;
    static RecurrentResult build(Operations& operations, const Tensor& input, const RecurrentWeights& weights,
                                 const Options& options = {});
};

struct GRU {
    using Options = RecurrentOptions;
    static constexpr int64_t gates = 3;
    static RecurrentResult build(Operations& operations, const Tensor& input, const RecurrentWeights& weights,
                                 const Options& options = {});
};

struct LSTM {
    using Options = RecurrentOptions;
    static constexpr int64_t gates = 4;
    static RecurrentResult build(Operations& operations, const Tensor& input, const RecurrentWeights& weights,
                                 const Options& options = {});
};

}  // namespace Mln::Sdk::Functional
