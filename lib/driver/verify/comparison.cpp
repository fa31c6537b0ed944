#include "driver/verify/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "driver/arrays.hpp"
#include "runtime/extents.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

using Runtime::Tensor;

/// The error that a long chain of reordered sums leaves, as a share of the largest value.
double noise_of(DType dtype) {
    switch (dtype) {
        case DType::Float64: return 1e-10;
        case DType::Float32: return 1e-4;
        case DType::Float16: return 5e-3;
        case DType::BFloat16: return 4e-2;
        default: return 0;
    }
}

double largest_finite(const Tensor& tensor) {
    double largest = 0;
    for (size_t i = 0, count = element_count(tensor); i < count; ++i)
        if (const double size = std::abs(real_at(tensor, i)); std::isfinite(size)) largest = std::max(largest, size);
    return largest;
}

double distance_at(const Tensor& got, const Tensor& expected, size_t position) {
    if (element_at(got, position) == element_at(expected, position)) return 0;
    const double a = real_at(got, position), b = real_at(expected, position);
    if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b) ? 0 : HUGE_VAL;
    // Large integers that differ may still be the same double.
    return std::max(std::abs(a - b), is_float(got.dtype()) ? 0.0 : 1.0);
}

std::string element_text(const Tensor& tensor, size_t position) {
    const Scalar element = element_at(tensor, position);
    if (tensor.dtype() == DType::Float64) return fmt::to_string(std::get<double>(element));
    if (is_float(tensor.dtype())) return fmt::to_string(static_cast<float>(std::get<double>(element)));
    const int64_t integer = std::get<int64_t>(element);
    return is_signed(tensor.dtype()) ? fmt::to_string(integer) : fmt::to_string(static_cast<uint64_t>(integer));
}

std::string example_at(const Tensor& got, const Tensor& expected, size_t position) {
    const Shape place = delinearize(static_cast<int64_t>(position), Shape(got.shape().begin(), got.shape().end()));
    return fmt::format("at {} it is {}, not {}", text_of(place), element_text(got, position),
                       element_text(expected, position));
}

/// The position of the largest of `count` elements. NaN is larger than any number, as in NumPy.
size_t best_of(const Tensor& tensor, size_t first, size_t count) {
    size_t best = first;
    for (size_t i = first; i < first + count && !std::isnan(real_at(tensor, best)); ++i)
        if (!(real_at(tensor, i) <= real_at(tensor, best))) best = i;
    return best;
}

}  // namespace

double relative_of(const Tolerance& tolerance, DType dtype) {
    return tolerance.relative.value_or(std::max(noise_of(dtype), noise_of(tolerance.computed_in)));
}

Difference compare(const Tensor& got, const Tensor& expected, const Tolerance& tolerance) {
    const size_t count = element_count(expected);
    if (got.dtype() != expected.dtype() || got.shape() != expected.shape())
        return {count, count, HUGE_VAL,
                fmt::format("it is {}, not {}", type_text(got.dtype(), got.shape()),
                            type_text(expected.dtype(), expected.shape()))};

    const double noise = is_float(got.dtype()) ? std::max(noise_of(got.dtype()), noise_of(tolerance.computed_in)) : 0;
    const double relative = is_float(got.dtype()) ? relative_of(tolerance, got.dtype()) : 0;
    const double absolute = tolerance.absolute ? *tolerance.absolute : noise * largest_finite(expected);
    Difference difference{count};
    std::pair<double, size_t> worst{0, 0};
    for (size_t i = 0; i < count; ++i) {
        const double distance = distance_at(got, expected, i);
        difference.largest = std::max(difference.largest, distance);
        difference.not_finite += !std::isfinite(real_at(expected, i));
        if (distance <= absolute ||
            (std::isfinite(distance) && distance <= absolute + relative * std::abs(real_at(expected, i))))
            continue;
        ++difference.beyond;
        if (distance > worst.first) worst = {distance, i};
    }
    if (difference.beyond > 0) difference.example = example_at(got, expected, worst.second);
    return difference;
}

Top1 compare_classes(const Tensor& got, const Tensor& expected) {
    size_t classes = 1;
    for (const int64_t extent : expected.shape())
        if (extent > 1) classes = extent;
    if (classes == 1) return {};
    Top1 top1{element_count(expected) / classes};
    for (size_t row = 0; row < top1.rows && got.shape() == expected.shape(); ++row) {
        const size_t chosen = best_of(got, row * classes, classes), best = best_of(expected, row * classes, classes);
        const bool is_sound = std::isnan(real_at(got, chosen)) == std::isnan(real_at(expected, chosen));
        top1.agreeing += is_sound && (chosen == best || real_at(expected, chosen) == real_at(expected, best));
    }
    return top1;
}

}  // namespace Mln
