// Small codes packed into words. Both ways regroup digits twice: between codes and bits, and between bits and words.
#include <bit>

#include "frontend/onnx/rules/common.hpp"

namespace Mln::Onnx {
namespace {

/// Numbers of `count` digits in base `radix`, with the least significant first.
struct Digits {
    int64_t radix, count;

    /// The binary digits that such a number takes.
    Digits bits() const {
        uint64_t numbers = 1;
        for (int64_t digit = 0; digit < count; ++digit) {
            if (numbers > static_cast<uint64_t>(INT64_MAX / radix)) fail("a group of its codes exceeds 63 bits");
            numbers *= radix;
        }
        return {2, static_cast<int64_t>(std::bit_width(numbers - 1))};
    }

    Tensor weights(Builder& builder) const {
        Shape powers{1};
        while (std::ssize(powers) < count) powers.push_back(powers.back() * radix);
        return builder.extents(powers);
    }
};

Digits group_of(const Call& call) {
    if (call.has("bits") == (call.has("radix") || call.has("group_size")))
        fail("it needs either bits, or radix and group_size");
    if (call.has("bits")) {
        const int64_t bits = call.int_attribute("bits");
        if (bits < 1 || bits > 8) fail("its bits is {}, not from 1 to 8", bits);
        return {int64_t{1} << bits, 1};
    }
    const Digits group{call.int_attribute("radix"), call.int_attribute("group_size")};
    if (group.radix < 2 || group.radix > 256 || group.count < 1)
        fail("it needs a radix from 2 to 256, and a positive group_size");
    return group;
}

Digits word_of(DType dtype) {
    if (dtype != DType::UInt8 && dtype != DType::UInt32) fail("its words are {}, not u8 or u32", name_of(dtype));
    return {2, bits_of(dtype)};
}

/// The numbers that the digits along the last axis spell. The last number may lack its leading zeros.
Tensor spelled(const Tensor& x, const Digits& digits) {
    Shape shape = x.shape(), none(x.rank()), missing = none;
    shape.back() = x.builder().ranges().simplify(ceil_div(x.extent(-1), digits.count));
    missing.back() = shape.back() * digits.count - x.extent(-1);
    shape.emplace_back(digits.count);
    return reduce(Opcode::Sum, reshape(pad(x, none, missing), shape) * digits.weights(x.builder()), {-1}, false);
}

/// The first `length` digits of the numbers along the last axis.
Tensor parted(const Tensor& x, const Digits& digits, const Index& length) {
    const Tensor shifted = unsqueeze(x, {-1}) / digits.weights(x.builder());
    Shape shape = x.shape();
    shape.back() = shape.back() * digits.count;
    const Tensor all = emit(Opcode::Remainder, {shifted, static_cast<double>(digits.radix)});
    return slice(reshape(all, shape), -1, 0, length);
}

Outputs pack(const Call& call) {
    constexpr int64_t bytes = 2;
    const DType dtype = dtype_of(call.int_attribute("output_type", bytes));
    const int64_t axis = call.int_attribute("axis", -1);
    const Digits group = group_of(call), bits = group.bits();
    const Tensor groups = spelled(cast(move_axis(call.input(0), axis, -1), DType::Int64), group);
    const Tensor words = spelled(parted(groups, bits, groups.extent(-1) * bits.count), word_of(dtype));
    return move_axis(cast(words, dtype), -1, axis);
}

Outputs unpack(const Call& call) {
    const int64_t axis = call.int_attribute("axis", -1);
    const Tensor words = move_axis(call.input(0), axis, -1);
    const Digits group = group_of(call), bits = group.bits(), word = word_of(words.dtype());
    const Shape counts = bounded_extents(call, 1);
    if (counts.size() != 1) fail("its count must be a scalar");
    const Index used = ceil_div(counts[0], group.count) * bits.count;
    call.builder().require_equal(words.extent(-1), ceil_div(used, word.count),
                                 "the words that it has and that it needs");
    const Tensor groups = spelled(parted(cast(words, DType::Int64), word, used), bits);
    return move_axis(cast(parted(groups, group, counts[0]), DType::UInt8), -1, axis);
}

}  // namespace

Rules packing_rules() {
    return {{"Pack", 29, pack}, {"Unpack", 29, unpack}};
}

}  // namespace Mln::Onnx
