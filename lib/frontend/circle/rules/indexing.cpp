// Operators that read or write at positions which a tensor gives.
#include <algorithm>
#include <limits>
#include "frontend/circle/rule.hpp"

namespace Mln::Circle {
namespace {

Outputs gather_along(const Call& call) {
    const auto [axis, batch_axes] = call.options<int32_t, int32_t>();
    const Tensor table = call.input(0), indices = call.input(1);
    return emit(Opcode::Gather, {table, indices},
                {{"axis", table.axis(axis)}, {"batch_dims", batch_axes + (batch_axes < 0 ? indices.rank() : 0)}});
}

Outputs one_hot(const Call& call) {
    const auto [axis] = call.options<int32_t>();
    return emit(Opcode::OneHot, {call.input(0), reshape(call.input(2), {}), reshape(call.input(3), {})},
                {{"depth", Shape{call.extent(1)}}, {"axis", int64_t{axis}}});
}

Outputs scatter_nd(const Call& call) {
    return emit(Opcode::ScatterND, {call.input(0), call.input(1)}, {{"shape", call.extents(2)}});
}

Outputs sparse_to_dense(const Call& call) {
    return emit(Opcode::SparseToDense, {call.input(0), call.input(2), call.input(3)}, {{"shape", call.extents(1)}});
}

/// The ids count up from 0 without gaps, so there are no more segments than rows.
Outputs segment_sum(const Call& call) {
    const Tensor data = call.input(0), ids = call.input(1);
    const Tensor count = maximum(reduce(Opcode::ReduceMax, ids, {0}, false), -1.0) + 1.0;
    const std::optional<Shape> known = call.builder.known_integers(count);
    const Tensor sums = emit(Opcode::SegmentSum, {data, ids}, {{"segments", known.value_or(Shape{data.extent(0)})}});
    return call.builder.trim(sums, 0, count);
}

/// Rows with a negative id are dropped: they go to a segment of their own, which is then cut off.
Importer unsorted_segments(const std::string& reduction, double identity) {
    return [=](const Call& call) {
        const Tensor data = call.input(0), ids = call.input(1);
        if (ids.rank() > data.rank()) fail("its ids have more axes than its data");
        const Index count = call.extent(2);
        Shape shape(data.shape().begin() + ids.rank(), data.shape().end());
        shape.insert(shape.begin(), count + 1);
        const Tensor rows = unsqueeze(maximum(ids, -1.0) + 1.0, {-1});
        const Tensor all = emit(Opcode::ScatterND, {rows, data, filled(number_like(data, identity), shape)},
                                {{"reduction", reduction}});
        return slice(all, 0, 1, count);
    };
}

}  // namespace

Rules indexing_rules() {
    constexpr double largest = std::numeric_limits<float>::max();
    return {
        {"GATHER", gather_along, 23},
        {"GATHER_ND", directly(Opcode::GatherND)},
        {"ONE_HOT", one_hot, 61},
        {"SCATTER_ND", scatter_nd},
        {"SPARSE_TO_DENSE", sparse_to_dense},
        {"SEGMENT_SUM", segment_sum},
        {"UNSORTED_SEGMENT_SUM", unsorted_segments("add", 0)},
        {"UNSORTED_SEGMENT_PROD", unsorted_segments("mul", 1)},
        {"UNSORTED_SEGMENT_MAX", unsorted_segments("max", -largest)},
        {"UNSORTED_SEGMENT_MIN", unsorted_segments("min", largest)},
    };
}

}  // namespace Mln::Circle
