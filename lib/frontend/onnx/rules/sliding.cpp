#include "frontend/onnx/rules/sliding.hpp"

#include <algorithm>

#include "support/lexer.hpp"

namespace Mln::Onnx {

Tensor channels_last(const Tensor& image) {
    space_of(image);
    return move_axis(image, 1, -1);
}

Tensor channels_first(const Tensor& image) {
    return move_axis(image, -1, 1);
}

Shape space_of(const Tensor& image) {
    if (image.rank() < 3) fail("it needs tensors of at least 3 axes, not {}", text_of(image.shape()));
    return {image.shape().begin() + 2, image.shape().end()};
}

Integers list_attribute(const Call& call, const std::string& name, size_t count, int64_t least) {
    Integers values = call.ints_attribute(name);
    if (values.empty()) values.assign(count, least);
    if (values.size() != count || std::ranges::any_of(values, [&](int64_t value) { return value < least; }))
        fail("its {} must be {} integers of at least {}, not {}", name, count, least, text_of(as_shape(values)));
    return values;
}

std::string auto_pad_of(const Call& call) {
    std::string mode = call.text_attribute("auto_pad", "");
    if (mode.empty()) return "NOTSET";
    if (mode != "NOTSET" && mode != "VALID" && mode != "SAME_UPPER" && mode != "SAME_LOWER")
        fail("{} is not a kind of auto_pad", quote(mode));
    return mode;
}

Window window_of(const Call& call, const Shape& size, const Shape& space) {
    const size_t rank = space.size();
    if (size.size() != rank) fail("its kernel {} does not fit an image of {}", text_of(size), text_of(space));
    Window window{size, list_attribute(call, "strides", rank, 1), list_attribute(call, "dilations", rank, 1),
                  as_shape(list_attribute(call, "pads", 2 * rank, 0))};
    const std::string mode = auto_pad_of(call);
    if (mode == "VALID") window.padding = Shape(2 * rank);
    if (mode.starts_with("SAME")) window.padding = window.same_padding(space, mode == "SAME_LOWER");
    for (Index& side : window.padding) side = call.builder().ranges().simplify(side);
    return window;
}

Window filter_window(const Call& call, const Tensor& image, const Tensor& filter) {
    if (image.rank() < 3 || filter.rank() != image.rank())
        fail("its input has {} axes and its filter {}, but both need the same, from 3 up", image.rank(), filter.rank());
    const Shape size = spatial(filter.shape()), declared = as_shape(call.ints_attribute("kernel_shape"));
    if (!declared.empty() && declared != size)
        fail("its kernel_shape is {}, but its filter's is {}", text_of(declared), text_of(size));
    const Integers channels = as_integers({image.extent(-1), filter.extent(-1)}, "the counts of channels");
    const int64_t groups = call.int_attribute("group", 1);
    if (groups < 1 || channels[0] != Index(channels[1]) * groups)
        fail("its input has {} channels, not {} groups of {}", channels[0], groups, channels[1]);
    return window_of(call, size, spatial(image.shape()));
}

Attributes attributes_of(const Window& window) {
    return {{"strides", as_shape(window.strides)},
            {"dilations", as_shape(window.dilations)},
            {"padding", window.padding},
            {"flat_extents", int64_t{window.flat_extents}}};
}

Window along(const Window& window, size_t axis) {
    return {{1, window.size[axis]},
            {1, window.strides[axis]},
            {1, window.dilations[axis]},
            {0, window.before(axis), 0, window.after(axis)},
            window.ceil_mode};
}

}  // namespace Mln::Onnx
