// Operators that join tensors, or cut one into several.
#include <algorithm>
#include "frontend/circle/rule.hpp"

namespace Mln::Circle {
namespace {

Tensors parts_of(const Call& call) {
    Tensors parts;
    parts.reserve(call.operands.size());
    for (size_t i = 0; i < call.operands.size(); ++i) parts.push_back(call.like_output(i));
    return parts;
}

Outputs join_parts(const Call& call) {
    const auto [axis, activation] = call.options<int32_t, Activation>();
    Tensors parts = parts_of(call);
    // TFLite joins scalars into a vector.
    if (!parts.empty() && parts[0].rank() == 0)
        for (Tensor& part : parts) part = reshape(part, {1});
    const Tensor joined = concatenate(parts, axis);
    if (activation == Activation::None || !call.is_quantized()) return activate(joined, activation);
    return requantize({joined, call.output_coding()}, call.output_coding(), activation);
}

Outputs pack(const Call& call) {
    const auto [count, axis] = call.options<int32_t, int32_t>();
    return call.builder.add(Opcode::Pack, parts_of(call), {{"axis", int64_t{axis}}});
}

Outputs unpack(const Call& call) {
    const auto [count, axis] = call.options<int32_t, int32_t>();
    Tensor x = call.input(0);
    Shape shape = x.shape();
    shape[x.axis(axis)] = std::ssize(call.entry.outputs);
    call.builder.require_equal(x.extent(axis), shape[x.axis(axis)],
                               "the extent that it unpacks and its count of outputs");
    return call.builder.add(Opcode::Unpack, {reshape(x, shape)}, {{"axis", int64_t{axis}}});
}

Outputs split(const Call& call) {
    const Tensor x = call.input(1);
    const int64_t axis = call.integer(0), count = std::ssize(call.entry.outputs);
    return call.builder.add(Opcode::Split, {x}, {{"axis", axis}, {"count", count}});
}

Outputs split_sizes(const Call& call) {
    const Tensor x = call.input(0);
    const int64_t axis = call.integer(2);
    Shape sizes = call.extents(1);
    if (const auto open = std::ranges::find(sizes, Index(-1)); open != sizes.end()) {
        Index rest = x.extent(axis) - 1;
        for (const Index& size : sizes) rest = rest - size;
        *open = rest;
    }
    return call.builder.add(Opcode::SplitV, {x}, {{"axis", axis}, {"sizes", sizes}});
}

}  // namespace

Rules joining_rules() {
    return {
        {"CONCATENATION", join_parts, 10}, {"PACK", pack, 59}, {"UNPACK", unpack, 64}, {"SPLIT", split},
        {"SPLIT_V", split_sizes},
    };
}

}  // namespace Mln::Circle
