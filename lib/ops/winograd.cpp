#include "ops/winograd.hpp"

#include "ops/shapes.hpp"
#include "ops/window.hpp"

namespace Mln {
namespace {

constexpr int64_t most_block_tiles = 1024;
/// Bounds what is multiplied in the counts of pieces and tiles.
constexpr int64_t most_reach = 1 << 16;

Types infer_winograd(Inference& inference) {
    const Shape& image = ranked(inference, 0, 4);
    const Shape& filter = ranked(inference, 1, 4);
    const Winograd plan = Winograd::of(inference.node);
    const int64_t channels = image[3].constant().value_or(0), filters = filter[0].constant().value_or(0);
    if (common_dtype(inference) != DType::Float32 || inference.node.integer("wide_result") != 0)
        fail("with winograd_tile, its operands must be f32");
    if (channels < 1 || filters < 1) fail("with winograd_tile, it needs constant counts of channels and filters");
    if (const std::optional<std::string> fault = plan.fault(filters)) fail("{}", *fault);
    require_shape(inference, filter,
                  {filters, plan.down.points(), plan.across.points(), image[3] * plan.depth(plan.across.pieces())},
                  "transformed filter");
    if (inference.operands.size() > 2)
        inference.require_equal(filters, ranked(inference, 2, 1)[0], "the counts of filters and biases");
    const Window window = Window::of(inference.node, {plan.down.size, plan.across.size});
    return {{DType::Float32, window.result(inference, image, filters)}};
}

}  // namespace

Winograd Winograd::of(const Node& convolution) {
    const auto pair = [&](const char* name) { return numbers_attribute(convolution, name, 2, 1); };
    const std::vector<int64_t> size = pair("winograd_window"), strides = pair("strides"), dilations = pair("dilations"),
                               tile = pair("winograd_tile"), block = pair("winograd_block");
    return {
        {size[0], strides[0], dilations[0], tile[0]}, {size[1], strides[1], dilations[1], tile[1]}, block[0], block[1]};
}

Attributes Winograd::attributes() const {
    return {{"winograd_window", Shape{down.size, across.size}},
            {"winograd_tile", Shape{down.outputs, across.outputs}},
            {"winograd_block", Shape{block_tiles, block_filters}}};
}

std::optional<std::string> Winograd::fault(int64_t filters) const {
    constexpr int64_t most_points = Interpolation::most_points;
    for (const WinogradAxis& axis : {down, across}) {
        if (axis.stride > 1 && axis.dilation > 1) return "an axis has both a stride and a dilation";
        if (std::max({axis.size, axis.stride, axis.dilation}) > most_reach)
            return fmt::format("a window, stride or dilation is above {}", most_reach);
        if (axis.outputs < 1 || axis.outputs > most_points || axis.points() > most_points)
            return fmt::format("a tile of {} with a window of {} does not take from 1 to {} points", axis.outputs,
                               axis.size, most_points);
    }
    if (down.pieces() > 1)
        return fmt::format("a tile of {} rows with a window of {} takes more than {} points", down.outputs, down.size,
                           most_points);
    if (down.outputs * across.outputs == 1) return "a tile of one output saves nothing";
    if (block_tiles < 1 || block_tiles > most_block_tiles)
        return fmt::format("a block must have from 1 to {} tiles", most_block_tiles);
    if (block_filters < 1 || filters % block_filters != 0)
        return fmt::format("blocks of {} do not divide the {} filters", block_filters, filters);
    return std::nullopt;
}

bool is_winograd(const Node& node) {
    return node.opcode == Opcode::Conv2D && !node.extents("winograd_tile").empty();
}

Operator with_winograd(Operator direct) {
    for (const char* name : {"winograd_window", "winograd_tile", "winograd_block"})
        direct.attributes.push_back({name, Shape{}});
    direct.infer = [infer = direct.infer](Inference& inference) {
        return is_winograd(inference.node) ? infer_winograd(inference) : infer(inference);
    };
    direct.lower = [lower = direct.lower](Lowering& lowering) {
        return is_winograd(lowering.node) ? lower_winograd(lowering) : lower(lowering);
    };
    return direct;
}

}  // namespace Mln
