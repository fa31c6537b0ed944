// The common forms are RESIZE opcodes. The others gather, weigh and sum along one axis at a time.
#include "frontend/onnx/rules/resampling.hpp"

#include <algorithm>
#include <cmath>

#include "frontend/onnx/rules/sliding.hpp"

namespace Mln::Onnx::Resize {
namespace {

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

}  // namespace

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

}  // namespace Mln::Onnx::Resize
