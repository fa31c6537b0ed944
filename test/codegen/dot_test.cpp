// The code of Dot loops, at the extremes where instructions on bytes saturate.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "codegen/compiled.hpp"
#include "loop/text.hpp"

namespace Mln {
namespace {

/// The first rows are all the lowest value and all the highest.
Elements codes(DType dtype, int64_t rows, int64_t columns) {
    std::mt19937 random(rows);
    Elements elements(columns, lowest(dtype).constant);
    elements.resize(2 * columns, highest(dtype).constant);
    while (std::ssize(elements) < rows * columns) elements.push_back(convert(static_cast<int64_t>(random()), dtype));
    return elements;
}

TEST(DotLoops, AreExactForAllCodes) {
    struct Factors {
        std::string left, right, formula;
        int group;
    };
    const std::vector<Factors> all{
        {"i8", "u8", "and(W, 15:u8)", 4},
        {"i8", "u8", "shift_right(W, 2:u8)", 4},
        {"i8", "u8", "and(W, 127:u8)", 4},
        {"i8", "u8", "W", 4},
        {"i8", "i8", "W", 4},
        {"u8", "u8", "W", 4},
        {"u8", "i8", "W", 4},
        {"u8", "i8", "W", 2},
        {"i16", "i16", "W", 2},
    };
    std::vector<Case> cases;
    for (auto [left, right, formula, group] : all) {
        formula.replace(formula.find('W'), 1, "w[j, k]");
        for (const int64_t lanes : {4, 8, 16}) {
            const std::string text = fmt::format(
                R"(kernel k(x: {0}[3, 40], w: {1}[{2}, 40], output y: i32[3, {2}]) {{
                     reduce k in 0..40 dot({3}) {{ map i in 0..3 unroll {{ map j in 0..{2} vector({2}) {{
                       y[i, j] += i32(x[i, k]) * i32({4}) }} }} }} }})",
                left, right, lanes, group, formula);
            cases.push_back({parse_kernel(text),
                             {codes(*parse_dtype(left), 3, 40), codes(*parse_dtype(right), lanes, 40),
                              codes(DType::Int16, 3, lanes)}});
        }
    }
    expect_compiled_as_evaluated(cases);
}

TEST(DotLoops, MaskARaggedEnd) {
    std::vector<Case> cases;
    for (const int64_t lanes : {4, 8, 16}) {
        const std::string text = fmt::format(
            R"(kernel k(x: u8[3, 8], w: i8[37, 8], output y: i32[3, 37]) {{
                 map t in 0..2 {{ reduce k in 0..8 dot(4) {{ map i in 0..3 unroll {{
                   map j in 0..min(32, 37 - 32 * t) vector({}) {{
                     y[i, j + 32 * t] += i32(x[i, k]) * i32(w[j + 32 * t, k]) }} }} }} }} }})",
            lanes);
        cases.push_back(
            {parse_kernel(text), {codes(DType::UInt8, 3, 8), codes(DType::Int8, 37, 8), codes(DType::Int16, 3, 37)}});
    }
    expect_compiled_as_evaluated(cases);
}

TEST(WordProducts, AreExactForAllCodes) {
    std::vector<Case> cases;
    for (const DType left : {DType::Int8, DType::UInt8, DType::Int16, DType::UInt16})
        for (const DType right : {DType::Int8, DType::Int16})
            for (const int64_t lanes : {4, 8, 16}) {
                const std::string text = fmt::format(
                    R"(kernel k(x: {0}[3, 19], w: {1}[3, 19], output y: i32[3, 3, 19]) {{
                         map i in 0..3 {{ map k in 0..3 {{ map j in 0..19 vector({2}) {{
                           y[i, k, j] = i32(x[i, j]) * i32(w[k, j]) }} }} }} }})",
                    name_of(left), name_of(right), lanes);
                cases.push_back(
                    {parse_kernel(text), {codes(left, 3, 19), codes(right, 3, 19), codes(DType::Int32, 9, 19)}});
            }
    expect_compiled_as_evaluated(cases);
}

TEST(NearestCodes, RoundHalvesToEvenAndSaturate) {
    const Elements steps{0.5,    1.5,   -0.5, -2.5,  2.5,      -0.0,      126.5,        127.5,
                         -131.5, 254.5, 4e4,  -1e30, HUGE_VAL, -HUGE_VAL, std::nan(""), 32763.5};
    std::vector<Case> cases;
    for (const DType dtype : {DType::Int8, DType::UInt8, DType::Int16, DType::UInt16})
        for (const int zero_point : {0, 3}) {
            const std::string text = fmt::format(
                R"(kernel k(x: f32[16], output y: i32[16]) {{
                     map j in 0..16 vector(8) {{ y[j] = i32({0}(round(x[j]) + f32({1}:{0}))) }} }})",
                name_of(dtype), zero_point);
            Elements rounded = steps;
            for (Scalar& each : rounded) each = convert(each, DType::Float32);
            cases.push_back({parse_kernel(text), {rounded, codes(DType::Int32, 2, 8)}});
        }
    expect_compiled_as_evaluated(cases);
}

TEST(HighProducts, AreExactForAllFactors) {
    std::vector<Case> cases;
    for (const char* factors : {"i64(x[i, j]) * i64(x[k, j])", "i64(x[i, j]) * i64(max(x[k, j], 0:i32))",
                                "i64(max(x[i, j], 0:i32)) * i64(max(x[k, j], 0:i32))"})
        for (const int64_t lanes : {4, 8, 16}) {
            const std::string text = fmt::format(
                R"(kernel k(x: i32[4, 19], output y: i32[4, 4, 19]) {{
                     map i in 0..4 {{ map k in 0..4 {{ map j in 0..19 vector({}) {{
                       y[i, k, j] = i32(shift_right({} + 1073741824, 31)) }} }} }} }})",
                lanes, factors);
            cases.push_back({parse_kernel(text), {codes(DType::Int32, 4, 19), codes(DType::Int32, 16, 19)}});
        }
    expect_compiled_as_evaluated(cases);
}

}  // namespace
}  // namespace Mln
