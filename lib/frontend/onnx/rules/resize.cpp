// Resize and Upsample: what their attributes and inputs ask of each axis.
#include <algorithm>
#include <cmath>

#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/resampling.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

using namespace Resize;

template <typename Choice>
Choice choice_attribute(const Call& call, const std::string& name,
                        std::initializer_list<std::pair<const char*, Choice>> default_first) {
    const std::string text = call.text_attribute(name, default_first.begin()->first);
    for (const auto& [spelling, choice] : default_first)
        if (text == spelling) return choice;
    fail("{} is not a kind of {}", quote(text), name);
}

Mode mode_of(const Call& call) {
    return choice_attribute<Mode>(call, "mode",
                                  {{"nearest", Mode::Nearest}, {"linear", Mode::Linear}, {"cubic", Mode::Cubic}});
}

Method method_of(const Call& call) {
    Method method{mode_of(call)};
    method.mapping = choice_attribute<Mapping>(call, "coordinate_transformation_mode",
                                               {{"half_pixel", Mapping::HalfPixel},
                                                {"half_pixel_symmetric", Mapping::Symmetric},
                                                {"pytorch_half_pixel", Mapping::PyTorch},
                                                {"align_corners", Mapping::AlignCorners},
                                                {"asymmetric", Mapping::Asymmetric},
                                                {"tf_half_pixel_for_nn", Mapping::HalfPixelForNearest},
                                                {"tf_crop_and_resize", Mapping::Crop}});
    method.rounding = choice_attribute<Rounding>(call, "nearest_mode",
                                                 {{"round_prefer_floor", Rounding::HalfDown},
                                                  {"round_prefer_ceil", Rounding::HalfUp},
                                                  {"floor", Rounding::Floor},
                                                  {"ceil", Rounding::Ceil}});
    const double coefficient = call.real_attribute("cubic_coeff_a", -0.75);
    if (method.mode == Mode::Cubic) method.filter.cubic = coefficient;
    method.antialias = call.flag("antialias");
    method.exclude_outside = call.flag("exclude_outside");
    method.extrapolation = call.real_attribute("extrapolation_value", 0.0);
    return method;
}

bool rounds_to(double numerator, int64_t denominator, double scale) {
    return static_cast<float>(numerator / static_cast<double>(denominator)) == static_cast<float>(scale);
}

Change scaled(const Tensor& x, int64_t axis, double scale) {
    constexpr double most_scale = 1 << 20;
    constexpr int64_t most_denominator = 1 << 12, fine_denominator = 1 << 24;
    if (!(scale > 0 && scale <= most_scale)) fail("it cannot scale an axis by {}", scale);
    const Index& from = x.extent(axis);
    if (const int64_t extent = from.constant().value_or(0); extent > 0 && scale != 1) {
        // In f32, as runtimes do it: 0.7 is a little less than seven tenths, yet makes 7 of 10.
        const float to = std::floor(static_cast<float>(extent) * static_cast<float>(scale));
        return {axis, from, static_cast<int64_t>(to),
                rounds_to(to, extent, scale) ? std::nullopt : std::optional(scale)};
    }
    // A symbolic extent is multiplied by the simplest fraction that rounds to the scale.
    const auto numerator = [&](int64_t denominator) { return std::round(scale * static_cast<double>(denominator)); };
    int64_t denominator = 1;
    while (denominator != fine_denominator && !rounds_to(numerator(denominator), denominator, scale))
        denominator = denominator < most_denominator ? denominator + 1 : fine_denominator;
    const Index times = from * static_cast<int64_t>(numerator(denominator));
    const Index to = x.builder().ranges().simplify(times / denominator);
    return {axis, from, to, to * denominator == times ? std::nullopt : std::optional(scale)};
}

std::vector<Change> by_scales(const Tensor& x, const Integers& axes, const std::vector<double>& scales) {
    if (scales.size() != axes.size()) fail("it has {} scales for {} axes", scales.size(), axes.size());
    std::vector<Change> changes;
    changes.reserve(axes.size());
    for (size_t i = 0; i < axes.size(); ++i) changes.push_back(scaled(x, axes[i], scales[i]));
    return changes;
}

std::vector<Change> by_sizes(const Tensor& x, const Integers& axes, const Shape& sizes) {
    if (sizes.size() != axes.size()) fail("it has {} sizes for {} axes", sizes.size(), axes.size());
    std::vector<Change> changes;
    changes.reserve(axes.size());
    for (size_t i = 0; i < axes.size(); ++i) {
        if (sizes[i].constant().value_or(0) < 0) fail("its sizes {} are negative", text_of(sizes));
        changes.push_back({axes[i], x.extent(axes[i]), sizes[i]});
    }
    return changes;
}

/// Gives every axis the smallest or the largest of their scales.
void keep_aspect_ratio(std::vector<Change>& changes, bool largest) {
    std::optional<double> common;
    for (const Change& change : changes) {
        const Integers extents = as_integers({change.from, change.to}, "extents whose aspect ratio is kept");
        const double scale = static_cast<double>(extents[1]) / static_cast<double>(std::max<int64_t>(extents[0], 1));
        if (!common || (scale > *common) == largest) common = scale;
    }
    for (Change& change : changes) {
        change.to = std::llround(common.value() * static_cast<double>(change.from.evaluate({})));
        change.scale = common;
    }
}

/// Leaves out the regions that are known to be the whole of an axis that keeps its extent.
void crop(std::vector<Change>& changes, const Tensor& roi) {
    const auto count = std::ssize(changes);
    if (roi.shape() != Shape{2 * count}) fail("its roi {} does not fit {} axes", text_of(roi.shape()), count);
    for (int64_t i = 0; i < count; ++i) {
        const Tensor region = slice(roi, 0, i, 2, count);
        if (changes[i].from != changes[i].to || changes[i].scale || roi.builder().known_integers(region) != Shape{0, 1})
            changes[i].region = region;
    }
}

Tensor upsample(const Call& call) {
    const Tensor x = call.input(0);
    const Method method{mode_of(call)};
    if (method.mode == Mode::Cubic) fail("it has no cubic mode before opset 11");
    return resized(x, by_scales(x, axes_from(x), call.opset() < 9 ? call.reals_attribute("scales") : call.reals(1)),
                   method);
}

Tensor resize(const Call& call) {
    if (call.opset() < 11) return upsample(call);
    const Tensor x = call.input(0);
    const Method method = method_of(call);
    const Integers axes = listed_axes(x, call.ints_attribute("axes"));
    const auto given = [&](size_t position) { return call.optional(position) && call.input(position).size() != 0; };
    if (given(2) == given(3)) fail("it needs either scales or sizes");
    std::vector<Change> changes = given(2) ? by_scales(x, axes, call.reals(2)) : by_sizes(x, axes, call.extents(3));
    const auto largest = choice_attribute<std::optional<bool>>(
        call, "keep_aspect_ratio_policy", {{"stretch", std::nullopt}, {"not_larger", false}, {"not_smaller", true}});
    if (given(3) && largest) keep_aspect_ratio(changes, *largest);
    if (method.mapping == Mapping::Crop) crop(changes, call.input(1));
    return resized(x, changes, method);
}

}  // namespace

Rules resize_rules() {
    return {
        {"Resize", 10, resize,
         "`scales` must be constant, and `sizes` must not depend on data. Keeping the aspect ratio needs constant "
         "extents."},
        {"Upsample", 7, upsample, "`scales` must be constant."},
    };
}

}  // namespace Mln::Onnx
