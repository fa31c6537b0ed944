// Stacks of recurrent layers, with PyTorch's parameters: weight_ih_l0, bias_hh_l1_reverse and so on.
#pragma once

#include <mln/sdk/functional/recurrent.hpp>
#include <mln/sdk/module.hpp>

namespace Mln::Sdk::Nn {

struct RecurrentLayerOptions {
    Extent input, hidden;
    int64_t layers = 1;
    bool bias = true;
    bool batch_first = false;
    bool bidirectional = false;
};

template <typename Operation>
class Recurrent : public Module {
public:
    using Options = RecurrentLayerOptions;

    explicit Recurrent(const Options& options);

    /// The states, given and returned, are [layers * directions, batch, hidden]. They start as zeros unless given.
    Functional::RecurrentResult forward(const Tensor& input, const std::optional<Tensor>& hidden = {},
                                        const std::optional<Tensor>& cell = {}, CallSite site = CallSite::here());

private:
    int64_t directions() const { return options_.bidirectional ? 2 : 1; }

    Options options_;
};
using RNN = Recurrent<Functional::RNN>;
using GRU = Recurrent<Functional::GRU>;
using LSTM = Recurrent<Functional::LSTM>;

}  // namespace Mln::Sdk::Nn
