// Resize and Upsample. The common forms are RESIZE opcodes. The others gather, weigh and sum along one axis at a time.
#include <algorithm>
#include <cmath>

#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/interpolation.hpp"
#include "frontend/onnx/rules/sliding.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

/// How positions in the result map to positions in the input.
enum class Mapping { HalfPixel, Symmetric, PyTorch, AlignCorners, Asymmetric, HalfPixelForNearest, Crop };
/// `Legacy` rounds up along an axis that shrinks, and otherwise down.
enum class Rounding { HalfDown, HalfUp, Floor, Ceil, Legacy };
enum class Mode { Nearest, Linear, Cubic };

struct Method {
    Mode mode = Mode::Nearest;
    Mapping mapping = Mapping::Asymmetric;
    Rounding rounding = Rounding::Legacy;
    Filter filter;
    bool antialias = false, exclude_outside = false;
    double extrapolation = 0;
};

/// What becomes of one axis.
struct Change {
    int64_t axis;
    Index from, to;
    std::optional<double> scale;   ///< Only where it is not just to / from.
    std::optional<Tensor> region;  ///< The start and the end, for Mapping::Crop.
};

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
    const Index from = x.extent(axis);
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

Tensor scale_of(Builder& builder, const Change& change, DType dtype) {
    if (change.scale) return builder.literal(dtype, {}, {*change.scale});
    return scalar_of(builder, change.to, dtype) / scalar_of(builder, change.from, dtype);
}

/// Where in the input each position of the result lies.
Tensor positions(Builder& builder, const Change& change, Mapping mapping, DType dtype) {
    const auto real = [&](const Index& extent) { return scalar_of(builder, extent, dtype); };
    const Tensor at = cast(iota(builder, change.to), dtype), scale = scale_of(builder, change, dtype);
    const Tensor last = real(change.from - 1), steps = real(max(change.to - 1, 1));
    const Tensor several = less(1.0, real(change.to)), centered = (at + 0.5) / scale - 0.5;
    switch (mapping) {
        case Mapping::HalfPixel: return centered;
        case Mapping::Symmetric:
            return change.scale ? centered + (real(change.from) - real(change.to) / scale) / 2.0 : centered;
        case Mapping::PyTorch: return select(several, centered, 0.0);
        case Mapping::AlignCorners: return at * last / steps;
        case Mapping::Asymmetric: return at / scale;
        case Mapping::HalfPixelForNearest: return (at + 0.5) / scale;
        case Mapping::Crop: break;
    }
    const Tensor region = cast(change.region.value(), dtype);
    const Tensor start = slice(region, 0, 0, 1), end = slice(region, 0, 1, 1);
    // As a blend, so that an end of exactly 1 is not extrapolated for a rounding error.
    const Tensor part = select(several, at / steps, 0.5);
    return (start * (1.0 - part) + end * part) * last;
}

Tensor rounded(const Tensor& position, const Change& change, Rounding rounding) {
    const Tensor down = emit(Opcode::Floor, {position}), up = emit(Opcode::Ceil, {position});
    switch (rounding) {
        case Rounding::HalfDown: return select(at_most(position - down, 0.5), down, up);
        case Rounding::HalfUp: return select(less(position - down, 0.5), down, up);
        case Rounding::Floor: return down;
        case Rounding::Ceil: return up;
        case Rounding::Legacy: break;
    }
    return select(less(scale_of(position.builder(), change, position.dtype()), 1.0), up, down);
}

/// The most by which the axis can shrink.
double most_shrinking(const Ranges& ranges, const Change& change) {
    if (change.scale) return std::max(1 / *change.scale, 1.0);
    if (ranges.proves_at_most(change.from, change.to)) return 1;
    const int64_t most = ranges.upper_bound(change.from).value();
    const int64_t least = std::max<int64_t>(ranges.lower_bound(change.to).value(), 1);
    return std::max(static_cast<double>(most) / static_cast<double>(least), 1.0);
}

Tensor filtered(const Tensor& x, const Tensor& position, const Change& change, const Method& method) {
    Builder& builder = x.builder();
    const double widening = method.antialias && change.to != 0 ? most_shrinking(builder.ranges(), change) : 1;
    const double radius = std::ceil(static_cast<double>(method.filter.radius()) * widening);
    const Tensor center = unsqueeze(position, {1});
    const Tensor taps =
        emit(Opcode::Floor, {center}) - (radius - 1) + cast(iota(builder, 2 * static_cast<int64_t>(radius)), x.dtype());
    Tensor offsets = taps - center;
    if (widening > 1) offsets = offsets * minimum(scale_of(builder, change, x.dtype()), 1.0);
    Tensor weights = method.filter.weight(offsets);
    if (method.exclude_outside) weights = select(is_inside(taps, change.from), weights, 0.0);
    if (method.exclude_outside || widening > 1) {
        const Tensor total = reduce(Opcode::Sum, weights, {1});
        weights = weights / select(equal(total, 0.0), 1.0, total);
    }
    const Tensor samples = gather(x, clamp_position(taps, change.from), change.axis);
    return reduce(Opcode::Sum, weighted(samples, spread_from(weights, change.axis, samples.rank())), {change.axis + 1},
                  false);
}

Tensor resize_axis(const Tensor& x, const Change& change, const Method& method) {
    const bool nearest = method.mode == Mode::Nearest;
    const Tensor position = positions(x.builder(), change, method.mapping, nearest ? DType::Float32 : x.dtype());
    const Tensor result =
        nearest ? gather(x, clamp_position(rounded(position, change, method.rounding), change.from), change.axis)
                : filtered(x, position, change, method);
    if (method.mapping != Mapping::Crop) return result;
    return select(spread_from(is_inside(position, change.from), change.axis, x.rank()), result, method.extrapolation);
}

Tensor resize_axes(const Tensor& x, const std::vector<Change>& changes, const Method& method) {
    Tensor result = method.mode == Mode::Nearest ? x : cast(x, arithmetic_dtype(x));
    for (const Change& change : changes) result = resize_axis(result, change, method);
    if (is_float(result.dtype()) && !is_float(x.dtype())) result = emit(Opcode::Round, {result});
    return cast(result, x.dtype());
}

/// Whether each element of the input just appears a whole number of times.
bool repeats(const Ranges& ranges, const Change& change, const Method& method) {
    const int64_t factor =
        ranges.upper_bound(change.to).value() / std::max<int64_t>(ranges.upper_bound(change.from).value(), 1);
    if (method.mode != Mode::Nearest || change.scale || factor < 1 || change.to != change.from * factor) return false;
    const bool down = method.rounding == Rounding::Floor || method.rounding == Rounding::Legacy;
    switch (method.mapping) {
        case Mapping::HalfPixel:
        case Mapping::Symmetric:
        case Mapping::PyTorch: return method.rounding == Rounding::HalfDown || method.rounding == Rounding::HalfUp;
        case Mapping::Asymmetric: return down || (method.rounding == Rounding::HalfDown && factor == 2);
        case Mapping::HalfPixelForNearest: return down;
        default: return false;
    }
}

/// Whether RESIZE_BILINEAR takes the same samples.
bool is_bilinear(const Ranges& ranges, const Change& change, const Method& method) {
    if (method.mode != Mode::Linear || (method.antialias && most_shrinking(ranges, change) > 1)) return false;
    switch (method.mapping) {
        case Mapping::AlignCorners: return true;
        case Mapping::PyTorch:
            return !change.scale &&
                   (ranges.proves_at_most(2, change.to) || ranges.proves_at_most(change.from, change.to));
        case Mapping::HalfPixel:
        case Mapping::Symmetric:
        case Mapping::Asymmetric: return !change.scale;
        default: return false;
    }
}

/// For an NHWC image whose height or width change.
Tensor resize_image(const Tensor& image, const std::vector<Change>& changes, const Method& method) {
    const auto all = [&](const auto& holds) {
        return std::ranges::all_of(
            changes, [&](const Change& change) { return holds(image.builder().ranges(), change, method); });
    };
    Shape size = spatial(image.shape());
    for (const Change& change : changes) size[change.axis - 1] = change.to;
    if (all(repeats))
        return emit(Opcode::ResizeNearestNeighbor, {image}, {{"size", size}, {"half_pixel_centers", int64_t{1}}});
    if (!is_float(image.dtype()) || !all(is_bilinear)) return resize_axes(image, changes, method);
    const bool corners = method.mapping == Mapping::AlignCorners;
    return emit(Opcode::ResizeBilinear, {image},
                {{"size", size},
                 {"align_corners", int64_t{corners}},
                 {"half_pixel_centers", int64_t{!corners && method.mapping != Mapping::Asymmetric}}});
}

Tensor resized(const Tensor& x, std::vector<Change> changes, const Method& method) {
    std::erase_if(changes, [](const Change& change) {
        return change.from == change.to && change.scale.value_or(1) == 1 && !change.region;
    });
    const auto within = [&](int64_t first) {
        return x.rank() == 4 && std::ranges::all_of(changes, [&](const Change& change) {
                   return change.axis == first || change.axis == first + 1;
               });
    };
    if (changes.empty()) return x;
    if (!within(2)) return within(1) ? resize_image(x, changes, method) : resize_axes(x, changes, method);
    for (Change& change : changes) --change.axis;
    return channels_first(resize_image(channels_last(x), changes, method));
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
