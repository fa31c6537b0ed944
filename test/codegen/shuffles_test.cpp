// The strategies for work that memory bounds: short rows, transposes and single rows, and the shuffles that they need.
#include <gtest/gtest.h>

#include "codegen/compiled.hpp"
#include "loop/text.hpp"
#include "loop/walk.hpp"
#include "schedule/cpu_strategy.hpp"

namespace Mln {
namespace {

int64_t widest_vector(const Kernel& kernel) {
    int64_t lanes = 0;
    walk(kernel.body, [&](const Statement& statement) {
        if (const auto* loop = statement.as<Loop>(); loop && loop->binding == Binding::Vector)
            lanes = std::max(lanes, loop->lanes);
    });
    return lanes;
}

/// Expects each target's schedule to pass `check`, to mean the same, and to compile to that.
void expect_scheduled(const std::string& arguments, const std::string& body, double tolerance,
                      const std::function<bool(const Kernel&, int64_t lanes)>& check) {
    const Kernel plain = parse_kernel(fmt::format("kernel k({}) {{ {} }}", arguments, body));
    for (const Target& target : runnable_targets()) {
        Recorder<Kernel> recorder(plain);
        schedule_for_cpu(recorder, target.traits);
        EXPECT_TRUE(check(recorder.ir(), target.traits.lanes(DType::Float32))) << text_of(recorder.ir());
        expect_same_meaning(plain, recorder.ir());
        expect_compiled_as_evaluated({{recorder.ir()}}, tolerance, {target});
    }
}

/// Expects the strategy to make blocks of several vectors.
void expect_blocks(const std::string& arguments, const std::string& body) {
    expect_scheduled(arguments, "dimension n in 1..40 " + body, 0,
                     [](const Kernel& kernel, int64_t lanes) { return widest_vector(kernel) > lanes; });
}

TEST(Shuffles, TransposeInBlocksWithRaggedEdges) {
    for (const std::string type : {"f32", "i8", "bool"})
        expect_blocks(fmt::format("x: {0}[n, 2, 19], output y: {0}[19, 2, n]", type),
                      "map i in 0..19 { map b in 0..2 { map j in 0..n { y[i, b, j] = x[j, b, i] } } }");
}

TEST(Shuffles, InterleaveAndPartAFewChannels) {
    expect_blocks("x: f32[3, n], output y: f32[n, 3]", "map i in 0..n { map c in 0..3 { y[i, c] = x[c, i] } }");
    expect_blocks("x: i16[37, 3], output y: i16[3, 37]", "map c in 0..3 { map i in 0..37 { y[c, i] = x[i, c] } }");
}

TEST(Shuffles, JoinShortRowsUnderTheirGuards) {
    expect_blocks("a: f32[n, 5], b: f32[n], bias: f32[2], output y: f32[n, 2]", R"(
        map i in 0..n { map c in 0..2 { y[i, c] = bias[c] + when(c >= 1) { a[i, c + 3] } else { b[i] } } })");
}

std::string sums_of(int count, int terms, const std::string& term) {
    return fmt::format(
        "map j in 0..{} {{ allocate s: f32[] private s[] = 0.0 reduce k in 0..{} {{ s[] += {} }} y[j] = s[] }}", count,
        terms, term);
}

TEST(SingleRows, SumShortRowsInVectorsOfResults) {
    expect_scheduled("x: f32[149, 3], output y: f32[149]", sums_of(149, 3, "x[j, k]"), reordering_tolerance,
                     [](const Kernel& kernel, int64_t lanes) { return widest_vector(kernel) == lanes; });
}

TEST(SingleRows, ReadAWideMatrixInPanels) {
    expect_scheduled("x: f32[67], constant w: f32[199, 67], output y: f32[199]", sums_of(199, 67, "x[k] * w[j, k]"),
                     reordering_tolerance, [](const Kernel& kernel, int64_t lanes) {
                         return kernel.arguments[1].shape == Shape{ceil_div(199, 4 * lanes), 67, 4 * lanes, 1};
                     });
}

TEST(SingleRows, RunVectorsAlongTheSumsOfAFewColumns) {
    const auto runs_along_sums = [](const Kernel& kernel, int64_t lanes) {
        bool found = false;
        walk(kernel.body, [&](const Statement& statement) {
            const auto* loop = statement.as<Loop>();
            found |= loop && loop->variable == "k" && loop->binding == Binding::Vector && loop->lanes >= lanes;
        });
        return found && !kernel.arguments[1].packing;
    };
    for (const int columns : {1, 3})
        expect_scheduled(fmt::format("x: f32[331], constant w: f32[{0}, 331], output y: f32[{0}]", columns),
                         sums_of(columns, 331, "x[k] * w[j, k]"), reordering_tolerance, runs_along_sums);
}

TEST(Shuffles, RepeatShortRows) {
    expect_blocks("x: f32[n, 19, 2], output y: f32[n, 38, 2]",
                  "map b in 0..n { map i in 0..38 { map c in 0..2 { y[b, i, c] = x[b, i / 2, c] } } }");
}

TEST(AcrossResults, TakeATileThroughSeveralReductions) {
    const auto has_vectors = [](const Kernel& kernel, int64_t lanes) { return widest_vector(kernel) == lanes; };
    expect_scheduled("x: f32[5, n], output y: i64[n]", R"(dimension n in 1..90 map j in 0..n {
        allocate best: f32[] private  best[] = -inf  reduce k in 0..5 { best[] max= x[k, j] }
        allocate first: i64[] private  first[] = 9  reduce k in 0..5 { first[] min= select(x[k, j] == best[], index(k), 9) }
        y[j] = first[] })",
                     0, has_vectors);
    expect_scheduled("x: f32[67], output y: f32[67]",
                     "map j in 0..67 { allocate s: f32[] private  s[] = 1.0  s[] += x[j]  y[j] = s[] }", 0,
                     has_vectors);
}

TEST(Shuffles, TouchNothingBeyondTheirLanes) {
    std::vector<Case> cases;
    for (const char* store : {"y[i] = x[2 * i]", "y[i] = x[60 - 3 * i]", "y[i] = x[i / 2 + 50]", "y[3 * i] = x[i]",
                              "y[i / 3 * 5 + i % 3] = x[i]", "if i % 4 >= 2 { y[2 * i] = x[3 * i + 3] }"})
        cases.push_back({parse_kernel(
            fmt::format("kernel k(x: f32[61], output y: f32[61]) {{ map i in 0..21 vector(16) {{ {} }} }}", store))});
    expect_compiled_as_evaluated(cases);
}

}  // namespace
}  // namespace Mln
