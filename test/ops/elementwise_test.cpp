// Arithmetic, logic, quantisation and reductions: their values against plain loops, and what they refuse.
#include <cmath>
#include <random>

#include "ops/arrays.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Test {
namespace {

using enum DType;

/// Each of the values against each.
void expect_table(const std::string& opcode, const Array& values, DType dtype,
                  const std::function<double(double, double)>& function) {
    for (const double left : values.values) {
        for (const double right : values.values) {
            EXPECT_TRUE(close(result(opcode, {scalar(left, values.dtype), scalar(right, values.dtype)}),
                              scalar(function(left, right), dtype)))
                << opcode << " of " << left << " and " << right;
        }
    }
}

TEST(Elementwise, FunctionsOfOneFloat) {
    const std::vector<std::tuple<std::string, std::string, double (*)(double)>> functions{
        {"CEIL", "", [](double x) { return std::ceil(x); }},
        {"FLOOR", "", [](double x) { return std::floor(x); }},
        {"ROUND", "", [](double x) { return std::nearbyint(x); }},
        {"SIN", "", [](double x) { return std::sin(x); }},
        {"COS", "", [](double x) { return std::cos(x); }},
        {"LOG", "", [](double x) { return std::log(x); }},
        {"ERF", "", [](double x) { return std::erf(x); }},
        {"SIGN", "", [](double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1, x); }},
        {"SQUARE", "", [](double x) { return x * x; }},
        {"ZEROS_LIKE", "", [](double) { return 0.0; }},
        {"ELU", "", [](double x) { return x < 0 ? std::expm1(x) : x; }},
        {"ELU", "alpha = 0.5", [](double x) { return x < 0 ? std::expm1(x) / 2 : x; }},
        {"LEAKY_RELU", "alpha = 3.0", [](double x) { return x < 0 ? 3 * x : x; }},
        {"HARD_SWISH", "", [](double x) { return x * lesser(greater(x + 3, 0), 6) / 6; }},
        {"RELU_0_TO_1", "", [](double x) { return lesser(greater(x, 0), 1); }},
        {"RELU_N1_TO_1", "", [](double x) { return lesser(greater(x, -1), 1); }},
    };
    for (const auto& [opcode, attributes, function] : functions) {
        for (const DType dtype : {Float32, Float64})
            for (const double x : {-inf, -4.0, -1.5, -0x1p-30, 0.0, 0.5, 2.5, 7.25, inf, nan})
                EXPECT_TRUE(close(result(opcode, {scalar(x, dtype)}, attributes), scalar(function(x), dtype)))
                    << opcode << " " << x;
        EXPECT_TRUE(close(result(opcode, {{{3, 0}}}, attributes), {{3, 0}}));
    }
}

TEST(Elementwise, FunctionsOfTwoFloats) {
    const Array values = row({-inf, -7.5, -2, 0, 0.5, 3, inf, nan});
    expect_table("POW", values, Float32, [](double x, double y) { return std::pow(x, y); });
    expect_table("ATAN2", values, Float32, [](double x, double y) { return std::atan2(x, y); });
    expect_table("REMAINDER", values, Float32, [](double x, double y) { return std::fmod(x, y); });
    expect_table("SQUARED_DIFFERENCE", values, Float32, [](double x, double y) { return (x - y) * (x - y); });
    expect_table("FLOOR_DIV", values, Float32, [](double x, double y) { return std::floor(x / y); });
    expect_table("FLOOR_MOD", row({-7.5, -2, 0, 0.5, 3}), Float32,
                 [](double x, double y) { return x - y * std::floor(x / y); });
    expect_table("PRELU", values, Float32, [](double x, double y) { return x < 0 ? x * y : x; });
    EXPECT_TRUE(close(result("FLOOR_DIV", {scalar(1), scalar(0.1F)}), scalar(9)));
    EXPECT_TRUE(close(result("ADD_N", {row({1, 2}), row({10, 20}), scalar(100)}), row({111, 122})));
}

TEST(Elementwise, PowersOfLiteralsAreThoseOfOtherExponents) {
    for (const DType dtype : {Float32, Float16, Int32}) {
        const Array base =
            is_float(dtype) ? row({-inf, -4, 0, 0.25, 4, inf, nan}, dtype) : row({-3, -1, 0, 1, 2}, dtype);
        for (const double exponent : {-1.0, 0.0, is_float(dtype) ? 0.5 : 8, 1.0, 2.0, 3.0, 5.0}) {
            Interpreter literal(
                parse(fmt::format("entrypoint main {{ %1 = CIRCLEINPUT(dtype = \"{0}\", shape = {1}) %2 = "
                                  "CIRCLECONST(dtype = \"{0}\", shape = [], {2}) "
                                  "%3 = POW(%1, %2) %4 = CIRCLEOUTPUT(%3) }}",
                                  name_of(dtype), list(base.shape),
                                  is_float(dtype) ? fmt::format("reals = [{:.1f}]", exponent)
                                                  : fmt::format("integers = [{}]", exponent))));
            EXPECT_TRUE(close(literal.run({base})[0], result("POW", {base, scalar(exponent, dtype)}), 0)) << exponent;
        }
    }
}

TEST(Elementwise, IntegerArithmetic) {
    const Array values = row({-7, -2, -1, 0, 1, 2, 6}, Int32);
    const auto floored = [](double x, double y) { return std::floor(x / y); };
    const Array divisors = row({-7, -2, -1, 1, 2, 6}, Int8);
    expect_table("FLOOR_DIV", divisors, Int8, floored);
    expect_table("FLOOR_MOD", divisors, Int8, [&](double x, double y) { return x - y * floored(x, y); });
    expect_table("REMAINDER", values, Int32, [](double x, double y) { return y == 0 ? 0 : std::fmod(x, y); });
    expect_table("POW", values, Int32,
                 [](double x, double y) { return x == 0 && y < 0 ? 0 : std::trunc(std::pow(x, y)); });
    EXPECT_TRUE(close(result("FLOOR_DIV", {row({0, -5}, Int8), row({-3, 0}, Int8)}), row({0, 0}, Int8)));
    EXPECT_TRUE(close(result("POW", {scalar(3, UInt8), row({5, 6, 129}, UInt8)}), row({243, 217, 3}, UInt8)));
    EXPECT_TRUE(close(result("SIGN", {row({0, 200}, UInt8)}), row({0, 1}, UInt8)));
}

TEST(Logic, Comparisons) {
    const std::map<std::string, std::function<double(double, double)>> functions{
        {"EQUAL", std::equal_to{}},
        {"NOT_EQUAL", std::not_equal_to{}},
        {"GREATER", std::greater{}},
        {"GREATER_EQUAL", std::greater_equal{}},
        {"LESS_EQUAL", std::less_equal{}}};
    for (const auto& [opcode, function] : functions)
        for (const Array& values : {row({-inf, -0.0, 0, 2, nan}), row({-3, 0, 5}, Int8), row({0, 200}, UInt8)})
            expect_table(opcode, values, Bool, function);
}

TEST(Logic, BoolsAndBits) {
    const Array bools = row({0, 1}, Bool), bytes = row({-128, -3, 0, 1, 7, 8, 85}, Int8);
    expect_table("LOGICAL_AND", bools, Bool, std::logical_and{});
    expect_table("LOGICAL_OR", bools, Bool, std::logical_or{});
    expect_table("NOT_EQUAL", bools, Bool, std::not_equal_to{});
    EXPECT_TRUE(close(result("LOGICAL_NOT", {bools}), row({1, 0}, Bool)));
    const auto expect_bits = [&](const std::string& opcode, const std::function<int(int, int)>& function) {
        expect_table(opcode, bytes, Int8, [&](double x, double y) {
            return static_cast<int8_t>(function(static_cast<int>(x), static_cast<int>(y)));
        });
    };
    expect_bits("BITWISE_AND", std::bit_and{});
    expect_bits("BITWISE_OR", std::bit_or{});
    expect_bits("BITWISE_XOR", std::bit_xor{});
    expect_bits("LEFT_SHIFT", [](int x, int y) { return y < 0 || y > 7 ? 0 : x << y; });
    expect_bits("RIGHT_SHIFT", [](int x, int y) { return x >> (y < 0 || y > 7 ? 7 : y); });
    EXPECT_TRUE(close(result("RIGHT_SHIFT", {scalar(200, UInt8), row({1, 8}, UInt8)}), row({100, 0}, UInt8)));
}

TEST(Logic, BitcastSplitsAndJoins) {
    EXPECT_TRUE(close(result("BITCAST", {scalar(1, Float16)}, "dtype = \"u16\""), scalar(0x3C00, UInt16), 0));
    const Array whole = row({1, -2}), pieces{{2, 4}, {0, 0, -128, 63, 0, 0, 0, -64}, Int8};
    EXPECT_TRUE(close(result("BITCAST", {whole}, "dtype = \"i8\""), pieces, 0));
    EXPECT_TRUE(close(result("BITCAST", {pieces}, "dtype = \"f32\""), whole, 0));
}

TEST(Logic, SelectPicksRowsWhereSelectV2PicksColumns) {
    const Array a{{2, 2}, {1, 2, 3, 4}}, b{{2, 2}, {5, 6, 7, 8}}, first = row({1, 0}, Bool);
    EXPECT_TRUE(close(result("SELECT", {first, a, b}), {{2, 2}, {1, 2, 7, 8}}));
    EXPECT_TRUE(close(result("SELECT", {scalar(0, Bool), a, b}), b));
    EXPECT_TRUE(close(result("SELECT", {{{2, 2}, {0, 1, 1, 0}, Bool}, a, b}), {{2, 2}, {5, 2, 3, 8}}));
    EXPECT_TRUE(close(result("SELECT_V2", {first, a, scalar(nan)}), {{2, 2}, {1, nan, 3, nan}}));
}

TEST(Quantization, RoundsAndSaturates) {
    const std::vector operands{row({-inf, -5, -3, -1, 0.99F, 1, 3, 5, 300, inf}), scalar(2), scalar(-1, Int8)};
    EXPECT_TRUE(close(result("QUANTIZE", operands), row({-128, -3, -3, -1, -1, -1, 1, 1, 127, 127}, Int8)));
    EXPECT_TRUE(
        close(result("QUANTIZE", operands, "ties = \"away\""), row({-128, -4, -3, -2, -1, 0, 1, 2, 127, 127}, Int8)));
    EXPECT_TRUE(
        close(result("QUANTIZE", {scalar(1), scalar(1), scalar(1 << 30, Int32)}), scalar((1 << 30) + 1, Int32), 0));
    EXPECT_TRUE(close(result("DEQUANTIZE", {row({-128, 127}, Int8), row({0.5, 2}, Float16), row({127, -128}, Int8)}),
                      row({-127.5, 510}, Float16)));
}

TEST(Quantization, FakeQuantMovesZeroOntoAStep) {
    const Array x = row({-9, -0.3, 0, 0.5, 1.4, 9});
    EXPECT_TRUE(close(result("FAKE_QUANT", {x}, "min = -0.75, max = 2.25, num_bits = 2"), row({-1, 0, 0, 1, 1, 2})));
    EXPECT_TRUE(close(result("FAKE_QUANT", {x}, "min = -1.0, max = 1.0, num_bits = 2, narrow_range = 1"),
                      row({-1, 0, 0, 1, 1, 1})));
}

/// In real arithmetic, which is exact with 64 bits of significand.
double rescaled(long double x, long double multiplier, int shift, DType dtype) {
    const auto half_up = [](long double value) { return std::floor(value + 0.5L); };
    if (dtype == Int64)
        return static_cast<double>(
            half_up(std::ldexp(x * std::min(half_up(multiplier / 65536), 32767.0L), shift - 15)));
    const long double high = std::min(half_up(std::ldexp(x * multiplier, std::max(shift, 0) - 31)), 0x1p31L - 1);
    return static_cast<double>(std::round(std::ldexp(high, std::min(shift, 0))));
}

TEST(Quantization, RescaleRoundsAsTflite) {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run tests the same values.
    for (const DType dtype : {Int32, Int64}) {
        std::vector<double> inputs, multipliers, shifts, expected;
        const auto add = [&](double x, double multiplier, int shift) {
            inputs.push_back(x), multipliers.push_back(multiplier), shifts.push_back(shift);
            expected.push_back(rescaled(x, multiplier, shift, dtype));
        };
        for (int x = -20; x <= 20; ++x)
            for (const int shift : {-2, -1, 0, 3}) add(x, 0x1p30, shift);
        for (int shift = -31; shift <= 0; ++shift) {
            add(0x1p31 - 1, 0x1p31 - 1, shift);
            for (int draw = 0; draw < 20; ++draw) {
                const auto x = static_cast<int32_t>(random());
                add(x, static_cast<double>((random() >> 2) + (1 << 30)), shift);
            }
        }
        if (dtype == Int32) add(-0x1p31, -0x1p31, 0);
        if (dtype == Int64) add(-0x1p46 - 12345, 1'500'000'000, -20);
        EXPECT_TRUE(close(result("RESCALE", {row(inputs, dtype), row(multipliers, Int32), row(shifts, Int32)}),
                          row(expected, Int32), 0));
    }
}

TEST(Reductions, MinimaProductsAndBools) {
    const Array x = random_array("x", {3, 7, 5});
    const auto folded = [&](double start, const std::function<double(double, double)>& combine) {
        return tabulate({7}, [&](const Extents& i) {
            double value = start;
            for (int64_t n = 0; n < 15; ++n) value = combine(value, at(x, {n / 5, i[0], n % 5}));
            return value;
        });
    };
    EXPECT_TRUE(close(result("REDUCE_MIN", {x}, "axes = [0, -1]"), folded(inf, lesser)));
    EXPECT_TRUE(close(result("REDUCE_PROD", {x}, "axes = [0, -1]"), folded(1, std::multiplies{})));
    EXPECT_TRUE(close(result("REDUCE_MIN", {row({1, nan, 0})}, "axes = [0]"), scalar(nan)));
    const Array bools{{3, 2}, {0, 0, 0, 1, 1, 1}, Bool};
    EXPECT_TRUE(close(result("REDUCE_ANY", {bools}, "axes = [1]"), row({0, 1, 1}, Bool)));
    EXPECT_TRUE(close(result("REDUCE_MAX", {bools}, "axes = [1]"), row({0, 1, 1}, Bool)));
    EXPECT_TRUE(close(result("REDUCE_MIN", {bools}, "axes = [1]"), row({0, 0, 1}, Bool)));
}

TEST(Reductions, OfNothingGiveTheIdentity) {
    const std::map<std::string, Array> identities{{"REDUCE_MIN", scalar(inf)},
                                                  {"REDUCE_MAX", scalar(-128, Int8)},
                                                  {"REDUCE_PROD", scalar(1)},
                                                  {"REDUCE_ANY", scalar(0, Bool)}};
    for (const auto& [opcode, identity] : identities)
        EXPECT_TRUE(close(result(opcode, {row({}, identity.dtype)}, "axes = [0]"), identity)) << opcode;
}

TEST(Reductions, PositionsOfExtremes) {
    const Array x{{3, 4}, {2, 7, 7, 2, 1, nan, inf, nan, -inf, -inf, -inf, -inf}};
    EXPECT_TRUE(close(result("ARG_MAX", {x}, "axis = 1"), row({1, 1, 0}, Int64)));
    EXPECT_TRUE(close(result("ARG_MAX", {x}, "axis = -1, last = 1"), row({2, 3, 3}, Int64)));
    EXPECT_TRUE(close(result("ARG_MIN", {x}, "axis = 1, dtype = \"i32\""), row({0, 1, 0}, Int32)));
    EXPECT_TRUE(close(result("ARG_MIN", {x}, "axis = 0, keep_dims = 1"), {{1, 4}, {2, 1, 2, 1}, Int64}));
    EXPECT_TRUE(close(result("ARG_MAX", {row({3, 200, 9}, UInt8)}, "axis = 0"), scalar(1, Int64)));
    EXPECT_TRUE(close(result("ARG_MIN", {row({5})}, "axis = 0"), scalar(0, Int64)));
}

TEST(Elementwise, Refusals) {
    const Array real = row({1, 2}), whole = typed(real, Int32), byte = typed(real, Int8), flag = row({0, 1}, Bool);
    const Array matrix = random_array("m", {3, 2});
    const std::vector<std::tuple<std::string, std::vector<Array>, std::string, std::string>> cases{
        {"FLOOR", {whole}, "", "it needs floats, not i32"},
        {"POW", {real, whole}, "", "its operands are f32 and i32"},
        {"ADD_N", {real, real, row({1, 2, 3})}, "", "extents of"},
        {"FLOOR_MOD", {flag, flag}, "", "it needs numbers"},
        {"GREATER", {flag, flag}, "", "it needs numbers"},
        {"EQUAL", {real, whole}, "", "cast one"},
        {"LOGICAL_OR", {byte, byte}, "", "it needs bools, not i8"},
        {"LEFT_SHIFT", {real, real}, "", "it needs integers, not f32"},
        {"LEAKY_RELU", {real}, "", "alpha"},
        {"SELECT_V2", {byte, real, real}, "", "its condition is i8"},
        {"SELECT_V2", {flag, real, whole}, "", "it chooses between f32 and i32"},
        {"SELECT", {flag, matrix, matrix}, "", "extents of its condition"},
        {"SELECT", {flag, scalar(1), scalar(2)}, "", "cannot choose from"},
        {"SELECT", {flag, real, matrix}, "", "takes only 1 axes"},
        {"BITCAST", {byte}, "dtype = \"i32\"", "number of pieces"},
        {"BITCAST", {scalar(1, Int8)}, "dtype = \"i16\"", "needs 1 axes"},
        {"BITCAST", {byte}, "dtype = \"i4\"", "whole bytes"},
        {"QUANTIZE", {real, real, real}, "", "its zero_point must be an integer"},
        {"QUANTIZE", {real, typed(real, Float64), byte}, "", "its scale f64"},
        {"QUANTIZE", {real, real, byte}, "ties = \"up\"", "not \"up\""},
        {"DEQUANTIZE", {byte, byte, byte}, "", "its scale must be a float"},
        {"RESCALE", {byte, whole, whole}, "", "its input must be i32 or i64"},
        {"RESCALE", {whole, whole, byte}, "", "its shift must be i32"},
        {"FAKE_QUANT", {real}, "min = 1.0, max = 1.0", "is not a range"},
        {"FAKE_QUANT", {real}, "min = 0.0, max = 1.0, num_bits = 40", "from 2 to 16"},
        {"REDUCE_ANY", {real}, "axes = [0]", "it needs bools"},
        {"REDUCE_PROD", {flag}, "axes = [0]", "it needs numbers"},
        {"ARG_MAX", {real}, "axis = 1", "has no axis 1"},
        {"ARG_MAX", {row({})}, "axis = 0", "is empty"},
        {"ARG_MIN", {real}, "axis = 0, dtype = \"f32\"", "must be one of integers"},
    };
    for (const auto& [opcode, operands, attributes, reason] : cases)
        expect_refusal(opcode, operands, attributes, reason);
}

}  // namespace
}  // namespace Mln::Test
