#include "frontend/circle/lookup.hpp"

#include <algorithm>
#include <cmath>

namespace Mln::Circle {
namespace {

/// The low bits of a 16-bit code that lie between two entries of its table.
constexpr int fraction_bits = 7;
constexpr int segments = 1 << (16 - fraction_bits);

Tensor position_of(const Quantized& x) {
    return Quantized{x.codes, {.zero_point = x.coding.least()}}.steps();
}

/// The table's value at a position with `bits` bits after the point, times 2^bits.
Tensor interpolate(const Tensor& table, const Tensor& position, double bits) {
    const Tensor segment = shift_right(position, bits), fraction = position - shift_left(segment, bits);
    const Tensor low = cast(gather(table, segment), DType::Int32);
    const Tensor high = cast(gather(table, segment + 1.0), DType::Int32);
    return shift_left(low, bits) + (high - low) * fraction;
}

/// Each entry is moved by half the error at the middle of its segment, which halves the worst error.
Elements segment_ends(const Coding& input, const Coding& result, const RealFunction& function) {
    const double first = input.real(input.least()), width = (input.real(input.most()) - first) / segments;
    const double steps_to_one = 65536 / (result.real(result.most()) - result.real(result.least()));
    const auto steps = [&](double segment) {
        const double value = function(first + segment * width);
        if (std::isinf(value)) return result.real(result.code(value)) * steps_to_one;
        return std::isnan(value) ? 0 : value * steps_to_one;
    };
    Elements ends;
    for (int i = 0; i <= segments; ++i) {
        const double end = std::round(steps(i));
        const double error = i == segments ? 0 : std::round((end + steps(i + 1)) / 2) - std::round(steps(i + 0.5));
        ends.emplace_back(std::clamp(end - std::round(error / 2), -32768.0, 32767.0));
    }
    return ends;
}

/// logistic(|x| * slope) in steps of 2^-(16 + bits), where `bits` is 9 for a slope of 1 and 8 for a slope of 2.
Tensor logistic_of_magnitude(const Tensor& position, double bits, const std::string& key) {
    constexpr int count = 256;
    constexpr double entries_to_one = 24;
    const auto steps = [](double entry) { return 65536 / (1 + std::exp(-entry / entries_to_one)); };
    Elements entries;
    for (int i = 0; i <= count; ++i) {
        const double error = (steps(i) + steps(i + 1)) / 2 - steps(i + 0.5);
        entries.emplace_back(std::min(std::round(steps(i) - error / 2), 65535.0));
    }
    const Tensor table = position.builder().table(key, DType::UInt16, {count + 1}, entries);
    return interpolate(table, minimum(emit(Opcode::Abs, {position}), std::ldexp(count - 1, static_cast<int>(bits))),
                       bits);
}

/// x in steps of 1 / (3 * 2^12), which makes the table reach 10.7.
Tensor logistic_position(const Quantized& x) {
    int exponent = 0;
    const double fraction = std::frexp(3 * 4096 * double{x.coding.scale}, &exponent);
    const int shift = std::clamp(15 - exponent, 0, 30);
    const double factor = std::min(std::floor(std::ldexp(fraction, exponent + shift)), 32767.0);
    return shift_right(x.steps() * factor + std::floor(std::ldexp(0.5, shift)), shift);
}

/// The position of the highest bit that is set.
Tensor highest_bit(const Tensor& positive) {
    const Tensor wide = unsqueeze(cast(positive, DType::Int64), {-1});
    const Tensor reached = less(0.0, shift_right(wide, iota(positive.builder(), bits_of(positive.dtype()))));
    return reduce(Opcode::Sum, cast(reached, DType::Int32), {-1}, false) - 1.0;
}

Tensor mantissa_of(const Tensor& positive, const Tensor& exponent) {
    const Tensor topmost = shift_left(cast(positive, DType::Int64), cast(62.0 - exponent, DType::Int64));
    return cast(shift_right(shift_right(topmost, 45) + 1.0, 1), DType::Int32);
}

}  // namespace

Tensor look_up_each(const Quantized& x, const Coding& result, const RealFunction& function, const std::string& key) {
    Elements codes;
    for (int64_t code = x.coding.least(); code <= x.coding.most(); ++code)
        codes.emplace_back(result.code(function(x.coding.real(code))));
    return gather(x.codes.builder().table(key, result.dtype, {std::ssize(codes)}, codes), position_of(x));
}

Tensor look_up(const Quantized& x, const Coding& result, const RealFunction& function, const std::string& key) {
    if (x.coding.dtype != DType::Int16 || result.dtype != DType::Int16 || result.zero_point != 0)
        return look_up_each(x, result, function, key);
    const Elements ends = segment_ends(x.coding, result, function);
    const Tensor fine =
        interpolate(x.codes.builder().table(key, DType::Int16, {segments + 1}, ends), position_of(x), fraction_bits);
    return cast(shift_right(fine + (1 << (fraction_bits - 1)), fraction_bits), DType::Int16);
}

Tensor logistic_steps(const Quantized& x, const std::string& key) {
    const Tensor position = logistic_position(x), above = logistic_of_magnitude(position, 9, key);
    return shift_right(select(less(position, 0.0), ((1 << 25) - 1) - above, above) + (1 << 9), 10);
}

Tensor tanh_steps(const Quantized& x, const std::string& key) {
    const Tensor position = logistic_position(x), above = logistic_of_magnitude(position, 8, key) - (1 << 23);
    return shift_right(select(less(position, 0.0), -1.0 - above, above) + (1 << 7), 8);
}

Normalized::Normalized(const Tensor& positive)
    : exponent(highest_bit(positive)), mantissa(mantissa_of(positive, exponent)) {}

Tensor Normalized::apply(const RealFunction& function, const std::string& key) const {
    const Coding fraction{1.0F / 65535, -32768, DType::Int16}, result{2.0F / 65535, 0, DType::Int16};
    const Quantized x{to_codes(mantissa - 65536.0, fraction), fraction};
    return cast(look_up(x, result, [&](double above_one) { return function(1 + above_one); }, key), DType::Int32);
}

Tensor divide_by_root(const Tensor& x, const Tensor& positive, int shift, const std::string& key) {
    const Normalized parts(positive);
    const Tensor root = shift_left(parts.apply([](double value) { return 1 / std::sqrt(value); }, key), 16);
    const Tensor halved = shift_right(parts.exponent, 1), is_even = equal(halved + halved, parts.exponent);
    // The shift to the left comes first, so that the product keeps those bits.
    return emit(Opcode::Rescale, {shift_left(x, shift), select(is_even, root, rescale(root, std::sqrt(0.5))), -halved});
}

}  // namespace Mln::Circle
