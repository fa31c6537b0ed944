// Operators that write where their indices say.
#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {
namespace {

Tensor scattered(const Tensor& data, const Tensor& places, const Tensor& updates, const std::string& reduction) {
    if (reduction != "mean")
        return emit(Opcode::ScatterND, {places, updates, data}, {{"reduction", reduction}, {"negative", int64_t{1}}});
    if (data.dtype() == DType::Bool) fail("bools have no mean");
    // The sum must not overflow where the mean does not. The data's own element counts as one of the terms.
    const bool real = is_float(data.dtype());
    const DType wide = real ? DType::Float64 : data.dtype() == DType::UInt64 ? DType::UInt64 : DType::Int64;
    const Tensor sums = scattered(cast(data, wide), places, cast(updates, wide), "add"), one = number_like(sums, 1);
    const Tensor counts = scattered(filled(one, data.shape()), places, filled(one, updates.shape()), "add");
    return cast(emit(real ? Opcode::Div : Opcode::FloorDiv, {sums, counts}), data.dtype());
}

Outputs scatter_nd(const Call& call) {
    return scattered(call.input(0), call.input(1), call.input(2), call.text_attribute("reduction", "none"));
}

/// An update keeps its own coordinates, but for the one along the axis.
Outputs scatter_elements(const Call& call) {
    const Tensor data = call.input(0), indices = cast(call.input(1), DType::Int64);
    const int64_t given = data.axis(call.int_attribute("axis", 0)), rank = data.rank();
    if (indices.rank() != rank)
        fail("its data {} and indices {} differ in rank", text_of(data.shape()), text_of(indices.shape()));
    Tensors coordinates;
    coordinates.reserve(rank);
    for (int64_t axis = 0; axis < rank; ++axis) {
        const Tensor own = axis == given ? indices : along_axis(iota(call.builder(), indices.extent(axis)), axis, rank);
        coordinates.push_back(broadcast_to(own, indices.shape()));
    }
    const Tensor places = call.builder().add(Opcode::Pack, coordinates, {{"axis", rank}}).at(0);
    return scattered(data, places, call.input(2), call.text_attribute("reduction", "none"));
}

}  // namespace

Rules scatter_rules() {
    return {
        {"Scatter", 9, scatter_elements},
        {"ScatterElements", 11, scatter_elements},
        {"ScatterND", 11, scatter_nd},
    };
}

}  // namespace Mln::Onnx
