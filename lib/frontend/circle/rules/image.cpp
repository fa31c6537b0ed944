// Operators that resize, pad or fold images.
#include "frontend/circle/rule.hpp"

namespace Mln::Circle {
namespace {

Importer resize(Opcode opcode, int first_slot) {
    return [=](const Call& call) {
        return emit(opcode, {call.moved(0)},
                    {{"size", call.extents(1)},
                     {"align_corners", int64_t{call.table.scalar<bool>(first_slot)}},
                     {"half_pixel_centers", int64_t{call.table.scalar<bool>(first_slot + 1)}}});
    };
}

/// From an input that has a row for each axis: what goes before it, and what after.
Attributes margins(const Call& call, size_t position) {
    const Shape pairs = call.extents(position);
    Shape before, after;
    for (size_t i = 0; i < pairs.size(); ++i) (i % 2 == 0 ? before : after).push_back(pairs[i]);
    return {{"before", before}, {"after", after}};
}

Outputs pad_constant(const Call& call) {
    const Tensor x = call.moved(0);
    if (!call.has(2) && !call.is_quantized()) return emit(Opcode::Pad, {x}, margins(call, 1));
    const Tensor value = call.has(2) ? reshape(call.moved(2), {}) : call.output_zero();
    return emit(Opcode::PadV2, {x, value}, margins(call, 1));
}

Outputs mirror_pad(const Call& call) {
    const auto [repeats_edge] = call.options<bool>();
    Attributes attributes = margins(call, 1);
    attributes["mode"] = repeats_edge ? "symmetric" : "reflect";
    return emit(Opcode::MirrorPad, {call.moved(0)}, attributes);
}

Importer depth_blocks(Opcode opcode) {
    return [=](const Call& call) {
        const auto [block_size] = call.options<int32_t>();
        return emit(opcode, {call.moved(0)}, {{"block_size", int64_t{block_size}}});
    };
}

Importer batch_blocks(Opcode opcode) {
    return [=](const Call& call) {
        Attributes attributes = margins(call, 2);
        attributes["block_shape"] = call.extents(1);
        Tensors operands{call.moved(0)};
        if (opcode == Opcode::SpaceToBatchND) operands.push_back(call.output_zero());
        return call.builder.add(opcode, operands, attributes);
    };
}

}  // namespace

Rules image_rules() {
    return {
        {"RESIZE_BILINEAR", resize(Opcode::ResizeBilinear, 2), 15},
        {"RESIZE_NEAREST_NEIGHBOR", resize(Opcode::ResizeNearestNeighbor, 0), 74},
        {"PAD", pad_constant},
        {"PADV2", pad_constant},
        {"MIRROR_PAD", mirror_pad, 77},
        {"DEPTH_TO_SPACE", depth_blocks(Opcode::DepthToSpace), 94},
        {"SPACE_TO_DEPTH", depth_blocks(Opcode::SpaceToDepth), 19},
        {"BATCH_TO_SPACE_ND", batch_blocks(Opcode::BatchToSpaceND)},
        {"SPACE_TO_BATCH_ND", batch_blocks(Opcode::SpaceToBatchND)},
    };
}

}  // namespace Mln::Circle
