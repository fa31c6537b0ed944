// Sums of products in each of TFLite's three modes: floats, integers, and hybrid, where the weights are integers and
// the float activations are quantised when the model runs.
#pragma once

#include "frontend/circle/rule.hpp"

namespace Mln::Circle {

/// Takes an input, weights and perhaps a bias, and gives sums whose channels are last.
using Product = std::function<Tensor(const Tensors&)>;

Tensor fully_connected(const Tensors& operands);

/// Codes of i8 whose zero point is 0, with one scale or with one for each channel of the result.
struct SymmetricWeights {
    /// Nothing if the input is not of this kind.
    static std::optional<SymmetricWeights> of(const Call& call, size_t position, int64_t channel_axis = 0);

    /// The scales as a vector of f32.
    Tensor scale_table() const;

    Tensor codes;
    std::vector<double> scales;
};

/// As Call::real, for weights of a hybrid layer, whose signed codes may be declared as u8.
Tensor real_weights(const Call& call, size_t position);

/// How activations are quantised when the model runs.
struct Hybrid {
    bool asymmetric = false;
    Integers axes{-1};  ///< One scale serves all the elements along these.
};

Tensor hybrid_product(const Tensor& x, const SymmetricWeights& weights, const Hybrid& hybrid,
                      const Product& product = fully_connected);

/// The operands of an operator that weighs its input, by their positions.
struct Layer {
    size_t input = 0, weights = 1, bias = 2;
    int64_t channel_axis = 0;  ///< Of the weights.
    Activation activation = Activation::None;
    Hybrid hybrid;
};

/// The operator's output, in the mode that its types call for. `x` is its input, perhaps rearranged.
Tensor contract(const Call& call, const Tensor& x, const Layer& layer, const Product& product);

}  // namespace Mln::Circle
