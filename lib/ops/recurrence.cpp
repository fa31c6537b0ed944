#include "ops/recurrence.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "support/lexer.hpp"

namespace Mln {
namespace {

struct Point {
    Expr x, alpha, beta;

    Expr number(double value) const { return constant(x.dtype, value); }
    Expr clamp(const Expr& value, double least, double most) const {
        return minimum(maximum(value, number(least)), number(most));
    }
};

struct Activation {
    std::string_view name;
    Expr (*formula)(const Point&);
};

Expr softplus(const Point& p) {
    const Expr small = compute(Op::Exp, {-compute(Op::Abs, {p.x})});
    return maximum(p.x, p.number(0)) + compute(Op::Log, {p.number(1) + small});
}

Expr elu(const Point& p) {
    return select(less(p.x, p.number(0)), p.alpha * (compute(Op::Exp, {p.x}) - p.number(1)), p.x);
}

constexpr auto activations = std::to_array<Activation>({
    {"none", [](const Point& p) { return p.x; }},
    {"relu", [](const Point& p) { return maximum(p.x, p.number(0)); }},
    {"relu6", [](const Point& p) { return p.clamp(p.x, 0, 6); }},
    {"relu_n1_to_1", [](const Point& p) { return p.clamp(p.x, -1, 1); }},
    {"tanh", [](const Point& p) { return compute(Op::Tanh, {p.x}); }},
    {"sigmoid", [](const Point& p) { return p.number(1) / (p.number(1) + compute(Op::Exp, {-p.x})); }},
    {"affine", [](const Point& p) { return p.alpha * p.x + p.beta; }},
    {"leaky_relu", [](const Point& p) { return select(less(p.x, p.number(0)), p.alpha * p.x, p.x); }},
    {"thresholded_relu", [](const Point& p) { return select(less(p.alpha, p.x), p.x, p.number(0)); }},
    {"scaled_tanh", [](const Point& p) { return p.alpha * compute(Op::Tanh, {p.beta * p.x}); }},
    {"hard_sigmoid", [](const Point& p) { return p.clamp(p.alpha * p.x + p.beta, 0, 1); }},
    {"elu", elu},
    {"softsign", [](const Point& p) { return p.x / (p.number(1) + compute(Op::Abs, {p.x})); }},
    {"softplus", softplus},
});

std::vector<Activation> activations_of(const Node& node) {
    std::vector<Activation> found;
    std::istringstream names(node.text("activations"));
    for (std::string name; names >> name;) {
        const auto* known = std::ranges::find(activations, name, &Activation::name);
        if (known == activations.end()) fail("{} is not an activation", quote(name));
        found.push_back(*known);
    }
    return found;
}

const std::vector<double>& parameters(const Node& node, const std::string& name) {
    return std::get<std::vector<double>>(node.attributes.at(name));
}

}  // namespace

std::vector<AttributeSpec> recurrent_attributes(const std::string& activations, const std::vector<AttributeSpec>& own) {
    std::vector<AttributeSpec> all{{"activations", activations},     {"alphas", std::vector<double>{}},
                                   {"betas", std::vector<double>{}}, {"clip", 0.0},
                                   {"reverse", int64_t{0}},          {"time_major", int64_t{0}}};
    all.insert(all.end(), own.begin(), own.end());
    return all;
}

RecurrentChecker::RecurrentChecker(Inference& inference, size_t activations)
    : inference_(inference), input_(inference.operands[0]) {
    ranked(inference, 0, 3);
    if (!is_float(input_.dtype)) fail("it needs floats, not {}", name_of(input_.dtype));
    if (const size_t count = activations_of(inference.node).size(); count != activations)
        fail("it needs {} activation(s), but has {}", activations, count);
    for (const char* name : {"alphas", "betas"})
        if (const size_t count = parameters(inference.node, name).size(); count != 0 && count != activations)
            fail("it has {} {} for {} activation(s)", count, name, activations);
}

const TensorType& RecurrentChecker::ahead(size_t distance, std::string_view what) const {
    if (next_ + distance >= inference_.operands.size()) fail("it has no operand for its {}", what);
    return inference_.operands[next_ + distance];
}

Index RecurrentChecker::size_ahead(size_t distance, std::string_view what) const {
    const Shape& shape = ahead(distance, what).shape;
    if (shape.size() != 2) fail("the shape of its {} is {}, but must have 2 axes", what, text_of(shape));
    return shape[1];
}

void RecurrentChecker::take(std::string_view what, const Shape& shape) {
    const TensorType& operand = ahead(0, what);
    if (operand.dtype != input_.dtype)
        fail("its input is {} and its {} {}; cast one", name_of(input_.dtype), what, name_of(operand.dtype));
    require_shape(inference_, operand.shape, shape, what);
    ++next_;
}

void RecurrentChecker::take_lengths() {
    require_integers(ahead(0, "lengths"), "lengths");
    require_shape(inference_, inference_.operands[next_++].shape, {batch()}, "lengths");
}

LazyTensor rows_from(const LazyTensor& tensor, const Index& first, const Index& count) {
    const auto element = [=](KernelBuilder& kernel, const Shape& at) {
        return tensor.element(kernel, with(at, 0, at[0] + first));
    };
    return {tensor.dtype, with(tensor.shape, 0, count), element, tensor.is_view};
}

LazyTensor products(KernelBuilder& kernel, const std::string& name, const LazyTensor& vectors,
                    const LazyTensor& weights, const ElementFunction& bias) {
    const auto element = [&](KernelBuilder&, const Shape& at) {
        const Expr sum = fold(kernel, Op::Add, vectors.dtype, weights.shape[1], [&](const Index& k) {
            return vectors.element(kernel, replace_tail(at, 1, {k})) * weights.element(kernel, {at.back(), k});
        });
        return bias ? sum + bias(kernel, at) : sum;
    };
    return kernel.stage(name, {vectors.dtype, replace_tail(vectors.shape, 1, {weights.shape[0]}), element});
}

Expr clipped(const Expr& value, double bound) {
    return bound > 0 ? minimum(maximum(value, constant(value.dtype, -bound)), constant(value.dtype, bound)) : value;
}

Recurrence::Recurrence(Lowering& lowering, const std::optional<LazyTensor>& lengths, bool reverse)
    : kernel_(lowering.kernel),
      node_(lowering.node),
      input_(lowering.operands[0]),
      time_major_(node_.integer("time_major") != 0),
      reverse_(reverse) {
    if (!lengths) return;
    const auto checked = [&](KernelBuilder& kernel, const Shape& at) {
        const Index limit = input_.shape[time_major_ ? 0 : 1] + 1;
        return index_value(kernel.checked_index("length", lengths->element(kernel, at), limit));
    };
    lengths_ = kernel_.stage("checked_lengths", {DType::Int64, lengths->shape, checked});
}

void Recurrence::weigh_input(const LazyTensor& weights, const ElementFunction& bias) {
    shares_ = products(kernel_, "shares", input_, weights, bias);
}

LazyTensor Recurrence::walk(const Array& hidden, const std::function<void()>& step) {
    const Array outputs(kernel_, "outputs", input_.dtype, with(input_.shape, 2, hidden.shape()[1]));
    const Index& steps = input_.shape[time_major_ ? 0 : 1];
    in_order(kernel_, "step", steps, [&](const Index& done) {
        time_ = reverse_ ? steps - 1 - done : done;
        step();
        each_apart(kernel_, hidden.shape(), [&](const Shape& at) {
            outputs.set(now(at), unless_resting(at[0], hidden.get(at), constant(input_.dtype, 0.0)));
        });
    });
    return outputs.view();
}

void Recurrence::update(const Array& state, const std::function<Expr(const Shape&)>& value) const {
    state.assign([&](const Shape& at) { return unless_resting(at[0], value(at), state.get(at)); });
}

Expr Recurrence::activate(size_t which, const Expr& value) const {
    const auto parameter = [&](const std::string& name) {
        const std::vector<double>& all = parameters(node_, name);
        return constant(value.dtype, all.empty() ? 0.0 : all[which]);
    };
    return activations_of(node_)[which].formula({kernel_.let("x", value), parameter("alphas"), parameter("betas")});
}

Shape Recurrence::now(const Shape& at) const {
    return time_major_ ? Shape{time_, at[0], at[1]} : Shape{at[0], time_, at[1]};
}

Expr Recurrence::unless_resting(const Index& sequence, Expr value, Expr otherwise) const {
    if (!lengths_) return value;
    return select(less(index_value(time_), lengths_->element(kernel_, {sequence})), std::move(value),
                  std::move(otherwise));
}

}  // namespace Mln
