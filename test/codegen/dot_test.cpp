// The code of Dot loops, at the extremes where instructions on bytes saturate.
#include <gtest/gtest.h>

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

}  // namespace
}  // namespace Mln
