// Operators that trade blocks of an image's pixels for channels or for batch entries. Channels come last.
#include <algorithm>

#include "ops/shapes.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// How the pixels of a square block lie among the channels. In "DCR", each pixel's channels are together. In "CRD",
/// each channel's pixels are.
struct Square {
    Index side;
    bool by_pixel;

    explicit Square(const Node& node) : side(node.integer("block_size")), by_pixel(node.text("mode") == "DCR") {
        if (node.integer("block_size") < 1) fail("its block_size is {}, but must be at least 1", side);
        if (!by_pixel && node.text("mode") != "CRD") fail("its mode is {}, not DCR or CRD", quote(node.text("mode")));
    }
};

Index exact_quotient(Inference& inference, const Index& extent, const Index& divisor) {
    inference.require_equal(extent % divisor, 0,
                            fmt::format("the remainder of {} in blocks of {} and what it must be", extent, divisor));
    return extent / divisor;
}

Types infer_depth_to_space(Inference& inference) {
    const Shape& in = ranked(inference, 0, 4);
    const Index side = Square(inference.node).side;
    return {{inference.operands[0].dtype,
             {in[0], in[1] * side, in[2] * side, exact_quotient(inference, in[3], side * side)}}};
}

std::vector<LazyTensor> lower_depth_to_space(Lowering& lowering) {
    return lowering.rearranged([square = Square(lowering.node), channels = lowering.type().shape[3]](const Shape& at) {
        const Index &side = square.side, pixel = at[1] % side * side + at[2] % side;
        return Shape{at[0], at[1] / side, at[2] / side,
                     square.by_pixel ? pixel * channels + at[3] : at[3] * side * side + pixel};
    });
}

Types infer_space_to_depth(Inference& inference) {
    const Shape& in = ranked(inference, 0, 4);
    const Index side = Square(inference.node).side;
    return {
        {inference.operands[0].dtype,
         {in[0], exact_quotient(inference, in[1], side), exact_quotient(inference, in[2], side), in[3] * side * side}}};
}

std::vector<LazyTensor> lower_space_to_depth(Lowering& lowering) {
    const Index channels = max(lowering.operands[0].shape[3], 1);
    return lowering.rearranged([square = Square(lowering.node), channels](const Shape& at) {
        const Index &side = square.side, pixel = square.by_pixel ? at[3] / channels : at[3] % (side * side);
        return Shape{at[0], at[1] * side + pixel / side, at[2] * side + pixel % side,
                     square.by_pixel ? at[3] % channels : at[3] / (side * side)};
    });
}

/// Blocks over the axes that follow the batch. `before` and `after` are the margins of those axes that only the tensor
/// with the larger batch has.
struct Blocks {
    Shape sides, before, after;

    explicit Blocks(const Node& node)
        : sides(node.extents("block_shape")), before(node.extents("before")), after(node.extents("after")) {}
};

Blocks checked_blocks(Inference& inference) {
    const std::vector<int64_t> sides = inference.node.integers("block_shape");
    if (std::ranges::any_of(sides, [](int64_t side) { return side < 1; })) fail("its blocks must not be empty");
    ranked_at_least(inference, 0, sides.size() + 1);
    for (const char* margin : {"before", "after"})
        if (shape_attribute(inference, margin).size() != sides.size())
            fail("its {} needs one entry for each of its block_shape", margin);
    return Blocks(inference.node);
}

Types infer_batch_to_space(Inference& inference) {
    const auto [sides, before, after] = checked_blocks(inference);
    Shape shape = inference.operands[0].shape;
    shape[0] = exact_quotient(inference, shape[0], product(sides));
    for (size_t i = 0; i < sides.size(); ++i) {
        shape[i + 1] = shape[i + 1] * sides[i] - before[i] - after[i];
        require_at_most(inference, 0, shape[i + 1], fmt::format("it crops more than axis {} has", i + 1));
    }
    return {{inference.operands[0].dtype, shape}};
}

std::vector<LazyTensor> lower_batch_to_space(Lowering& lowering) {
    return lowering.rearranged([blocks = Blocks(lowering.node), batch = lowering.type().shape[0]](Shape at) {
        Index pixel;
        for (size_t i = 0; i < blocks.sides.size(); ++i) {
            const Index position = at[i + 1] + blocks.before[i];
            pixel = pixel * blocks.sides[i] + position % blocks.sides[i];
            at[i + 1] = position / blocks.sides[i];
        }
        at[0] = pixel * batch + at[0];
        return at;
    });
}

Types infer_space_to_batch(Inference& inference) {
    const TensorType& input = inference.operands[0];
    if (inference.operands.size() > 1) require_scalar(inference, 1, input.dtype);
    const auto [sides, before, after] = checked_blocks(inference);
    Shape shape = with(input.shape, 0, input.shape[0] * product(sides));
    for (size_t i = 0; i < sides.size(); ++i)
        shape[i + 1] = exact_quotient(inference, before[i] + shape[i + 1] + after[i], sides[i]);
    return {{input.dtype, shape}};
}

std::vector<LazyTensor> lower_space_to_batch(Lowering& lowering) {
    const Blocks blocks(lowering.node);
    return lowering.result([blocks, operands = lowering.operands](KernelBuilder& kernel, Shape at) {
        const LazyTensor& input = operands[0];
        const Index batch = max(input.shape[0], 1);
        const Shape pixel = delinearize(at[0] / batch, blocks.sides);
        at[0] = at[0] % batch;
        for (size_t i = 0; i < pixel.size(); ++i) at[i + 1] = at[i + 1] * blocks.sides[i] + pixel[i] - blocks.before[i];
        return kernel.inside(
            section(at, 1, pixel.size() + 1), section(input.shape, 1, pixel.size() + 1),
            [&] { return input.element(kernel, at); },
            operands.size() > 1 ? only_element(kernel, operands[1]) : constant(input.dtype, 0.0));
    });
}

}  // namespace

Family blocks_operators() {
    constexpr Category moves = Category::Movement;
    const std::vector<AttributeSpec> square{{"block_size", int64_t{1}, required}, {"mode", "DCR"}};
    const std::vector blocks{required_list("block_shape"), required_list("before"), required_list("after")};
    return {
        {Opcode::DepthToSpace, moves, {{"input"}}, square, infer_depth_to_space, lower_depth_to_space},
        {Opcode::SpaceToDepth, moves, {{"input"}}, square, infer_space_to_depth, lower_space_to_depth},
        {Opcode::BatchToSpaceND, moves, {{"input"}}, blocks, infer_batch_to_space, lower_batch_to_space},
        {Opcode::SpaceToBatchND,
         moves,
         {{"input"}, {"value", optional_operand}},
         blocks,
         infer_space_to_batch,
         lower_space_to_batch},
    };
}

}  // namespace Mln
