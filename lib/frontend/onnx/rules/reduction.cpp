// Reductions, and the positions of extremes.
#include <cmath>

#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/elementwise.hpp"

namespace Mln::Onnx {
namespace {

/// What a node reduces over.
struct Reduction {
    explicit Reduction(const Call& call) : keep_dims(call.flag("keepdims", true)) {
        // Newer opsets moved the axes from an attribute to an input. An empty one is known, wherever it comes from.
        const std::optional<Tensor> given = call.optional(1);
        if (!given) axes = call.ints_attribute("axes");
        if (given && given->size() != 0) axes = call.integers(1);
        if (!call.flag("noop_with_empty_axes") && axes.empty()) axes = axes_from(call.input(0));
    }

    Tensor operator()(Opcode opcode, const Tensor& x) const {
        return axes.empty() ? x : reduce(opcode, x, axes, keep_dims);
    }

    Integers axes;
    bool keep_dims;
};

Importer plain(Opcode opcode) {
    return [opcode](const Call& call) { return Reduction(call)(opcode, call.input(0)); };
}

/// The sum of a function of the elements. Integers stay exact.
Importer sum_of(Opcode term) {
    return [term](const Call& call) {
        const UnaryFunction total = [&](const Tensor& x) { return Reduction(call)(Opcode::Sum, emit(term, {x})); };
        return is_float(call.input(0).dtype()) ? precisely(call.input(0), total) : total(call.input(0));
    };
}

Importer of_reals(Tensor (*function)(const Reduction&, const Tensor&)) {
    return [function](const Call& call) {
        return precisely(call.input(0), [&](const Tensor& x) { return function(Reduction(call), x); });
    };
}

Tensor length(const Reduction& reduction, const Tensor& x) {
    return emit(Opcode::Sqrt, {reduction(Opcode::Sum, emit(Opcode::Square, {x}))});
}

Tensor log_sum(const Reduction& reduction, const Tensor& x) {
    return emit(Opcode::Log, {reduction(Opcode::Sum, x)});
}

/// Taking the maximum out keeps the exponentials finite. An infinite one stays in, as its difference would be NaN.
Tensor log_sum_exp(const Reduction& reduction, const Tensor& x) {
    const Tensor most = reduce(Opcode::ReduceMax, x, reduction.axes);
    const Tensor offset = select(less(emit(Opcode::Abs, {most}), HUGE_VAL), most, 0.0);
    const Tensor rest = log_sum(reduction, emit(Opcode::Exp, {x - offset}));
    return rest + reshape(offset, rest.shape());
}

Importer extreme_position(Opcode opcode) {
    return [opcode](const Call& call) {
        return emit(opcode, {call.input(0)},
                    {{"axis", call.input(0).axis(call.int_attribute("axis", 0))},
                     {"keep_dims", int64_t{call.flag("keepdims", true)}},
                     {"last", int64_t{call.flag("select_last_index")}}});
    };
}

Outputs hardmax(const Call& call) {
    const Tensor x = call.input(0);
    const int64_t axis = x.axis(call.int_attribute("axis", call.opset() < 13 ? 1 : -1));
    if (x.size() == 0) return x;
    const Tensor rows = call.opset() < 13 ? merged_from(x, axis) : x;
    const Tensor best = emit(Opcode::ArgMax, {rows}, {{"axis", axis}, {"keep_dims", int64_t{1}}});
    const Tensor positions = along_axis(iota(call.builder(), rows.extent(axis)), axis, rows.rank());
    return reshape(cast(equal(positions, best), x.dtype()), x.shape());
}

}  // namespace

Rules reduction_rules() {
    const std::string variable_axes = "The axes must be constant.";
    return {
        {"ReduceSum", 1, plain(Opcode::Sum), variable_axes},
        {"ReduceMean", 1, plain(Opcode::Mean), variable_axes},
        {"ReduceProd", 1, plain(Opcode::ReduceProd), variable_axes},
        {"ReduceMax", 1, plain(Opcode::ReduceMax), variable_axes},
        {"ReduceMin", 1, plain(Opcode::ReduceMin), variable_axes},
        {"ReduceL1", 1, sum_of(Opcode::Abs), variable_axes},
        {"ReduceSumSquare", 1, sum_of(Opcode::Square), variable_axes},
        {"ReduceL2", 1, of_reals(length), variable_axes},
        {"ReduceLogSum", 1, of_reals(log_sum), variable_axes},
        {"ReduceLogSumExp", 1, of_reals(log_sum_exp), variable_axes},
        {"ArgMax", 1, extreme_position(Opcode::ArgMax)},
        {"ArgMin", 1, extreme_position(Opcode::ArgMin)},
        {"Hardmax", 1, hardmax},
    };
}

}  // namespace Mln::Onnx
