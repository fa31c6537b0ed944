// What recurrent layers share: their activations, their gates' products, and the walk through time.
//
// A layer's first operand is its input: [time, batch, features] if `time_major`, else [batch, time, features]. Its
// first result has the same layout, and holds the hidden state after each step. States are [batch, size]; they come in
// as operands and go out as further results. The gates' weights are stacked by rows, as [gates * size, features].
#pragma once

#include "ops/statements.hpp"

namespace Mln {

/// The attributes of every recurrent layer, then `own`.
///   activations  Names, separated by blanks: none, relu, relu6, relu_n1_to_1, tanh, sigmoid, affine, leaky_relu,
///                thresholded_relu, scaled_tanh, hard_sigmoid, elu, softsign or softplus.
///   alphas       Empty, or a parameter for each activation, with ONNX's meaning. Likewise `betas`.
///   clip         If positive, the bound on the magnitude of what enters a gate's activation.
///   reverse      Steps go from the last to the first. Each still leaves its output at its own time.
std::vector<AttributeSpec> recurrent_attributes(const std::string& activations, const std::vector<AttributeSpec>& own);

/// Hands out a node's operands in order, each checked against the shape that it must have.
class RecurrentChecker {
public:
    /// Checks the input and the common attributes.
    RecurrentChecker(Inference& inference, size_t activations);

    const Index& batch() const { return input_.shape[inference_.node.integer("time_major") != 0 ? 1 : 0]; }
    const Index& features() const { return input_.shape[2]; }
    /// The size of the state that comes `distance` operands after the next.
    Index size_ahead(size_t distance, std::string_view what) const;
    void take(std::string_view what, const Shape& shape);
    /// An integer for each sequence of the batch.
    void take_lengths();
    bool done() const { return next_ == inference_.operands.size(); }

    TensorType sequence(const Index& size) const { return {input_.dtype, with(input_.shape, 2, size)}; }
    TensorType state(const Index& size) const { return {input_.dtype, {batch(), size}}; }

private:
    const TensorType& ahead(size_t distance, std::string_view what) const;

    Inference& inference_;
    const TensorType& input_;
    size_t next_ = 1;
};

/// The rows `first` to `first + count` of a matrix or a vector.
LazyTensor rows_from(const LazyTensor& tensor, const Index& first, const Index& count);
/// A stage that holds the products of each of `vectors` with each row of `weights`, plus a bias.
LazyTensor products(KernelBuilder& kernel, const std::string& name, const LazyTensor& vectors,
                    const LazyTensor& weights, const ElementFunction& bias);
/// Limits the magnitude, if the bound is positive.
Expr clipped(const Expr& value, double bound);

/// One direction of a layer.
class Recurrence {
public:
    /// A sequence rests from its length on: its states stay as they are, and its outputs are 0.
    Recurrence(Lowering& lowering, const std::optional<LazyTensor>& lengths, bool reverse);

    /// The input's share of the gates needs no state, so one product before the walk gives it for all times.
    void weigh_input(const LazyTensor& weights, const ElementFunction& bias);
    /// Runs `step` at each time, and gives the sequence of what `hidden` holds after each.
    LazyTensor walk(const Array& hidden, const std::function<void()>& step);

    // These are for a step.

    /// What weigh_input gave for the present time, at [batch, row].
    Expr input_share(const Shape& at) const { return shares_->element(kernel_, now(at)); }
    void update(const Array& state, const std::function<Expr(const Shape&)>& value) const;
    /// One of the node's activations.
    Expr activate(size_t which, const Expr& value) const;
    /// The same, after `clip`.
    Expr gate(size_t which, const Expr& value) const { return activate(which, clipped(value, node_.real("clip"))); }

private:
    Shape now(const Shape& at) const;
    Expr unless_resting(const Index& sequence, Expr value, Expr otherwise) const;

    KernelBuilder& kernel_;
    const Node& node_;
    LazyTensor input_;
    bool time_major_, reverse_;
    std::optional<LazyTensor> lengths_, shares_;
    Index time_;
};

}  // namespace Mln
