// The code of vector, unrolled and parallel loops, and of random schedules.
#include <gmock/gmock.h>

#include <array>

#include "codegen/compiled.hpp"
#include "loop/strides.hpp"
#include "loop/text.hpp"
#include "loop/transformations/random_steps.hpp"
#include "runtime/thread_pool.hpp"

namespace Mln {
namespace {

/// Each body is tried with a short bound on n, for which vector loops are written out, with a long one, and with n
/// fixed. VECTOR stands for a narrow binding and a wide one.
void expect_bodies(const std::string& arguments, const std::vector<std::string>& bodies, double tolerance = 0) {
    std::vector<Case> cases;
    const std::array<std::pair<std::string, std::string>, 4> variants{
        {{"0..17", "vector(4)"}, {"0..1000", "vector(4)"}, {"1..1000", "vector(16)"}, {"11..11", "vector(8)"}}};
    for (const std::string& body : bodies) {
        for (const auto& [range, binding] : variants) {
            std::string text = fmt::format("kernel k({}) {{ dimension n in {} {} }}", arguments, range, body);
            for (size_t at = 0; (at = text.find("VECTOR")) != std::string::npos;) text.replace(at, 6, binding);
            cases.push_back({parse_kernel(text)});
        }
    }
    expect_compiled_as_evaluated(cases, tolerance);
}

TEST(VectorLoops, StopAtTheEndOfTheirBuffers) {
    for (const std::string type : {"f32", "f64", "i8", "i16", "bool"})
        expect_bodies(fmt::format("x: {0}[n], c: {0}[11], output y: {0}[n], output z: {0}[11]", type),
                      {"map i in 0..n VECTOR { y[i] = x[i] + c[0] }  map i in 2..11 VECTOR { z[i] *= c[i] }"});
    expect_bodies("x: f16[n], output y: f32[n]", {"map i in 3..n VECTOR { y[i] = f32(x[i - 3]) }"});
}

TEST(VectorLoops, FollowAnyStride) {
    expect_bodies("x: f32[n], m: f32[n, 3], s: f32[n] strides(2) offset(1), output y: f32[n], output z: f32[n, 3]",
                  {
                      "map i in 0..n VECTOR { y[i] = m[i, 2] + s[i] + x[n - 1 - i] }",
                      "map i in 0..n VECTOR { z[i, 2] = x[i]  y[n - 1 - i] = 1.0 }",
                      "map i in 0..3 * n VECTOR { z[i / 3, i % 3] = x[i / 3] + m[i % n, i / n] }",
                      "map i in 0..n VECTOR { y[i] = f32(index(n * i - 3) + index((i - 5) / 3) * index(min(i, 4))) }",
                  });
}

TEST(VectorLoops, TouchOnlyWhatTheirGuardsAllow) {
    expect_bodies(
        "x: f32[n], m: f32[n, 3], output y: f32[n]",
        {
            R"(map i in 0..n VECTOR {
                 y[i] = when(i >= 2) { x[i - 2] } else { when(n > i + 5) { x[i + 5] } else { 9.0 } }
               })",
            "map i in 0..n VECTOR { y[i] = when(i >= 1, n > 2 * i) { m[2 * i, 2] + x[2 * i - 2] } else { x[0] } }",
            R"(map i in 0..n VECTOR {
                 y[i] = when(n > 20) { x[20] } else { x[i] } + when(i > 20) { x[21] } else { 1.0 }
               })",
            "map i in 0..n + 9 VECTOR { if i >= 9 { y[i - 9] = x[i - 9] } }",
            "map i in 0..n VECTOR { if i % 3 >= 1 { if i >= 5 { y[i] = x[i - 5] } } else { let v = x[i]  y[i] += v } }",
            "map i in 0..n VECTOR { prefetch x at i + 4096  if i >= n - 1 { y[0] = x[i] } }",
            R"(allocate t: f32[16] private
               map i in 0..16 VECTOR { t[i] = 5.0 }
               map i in 0..min(n, 13) VECTOR { t[i] = x[i] }
               map i in 0..n VECTOR { y[i] = t[15 - i % 16] })",
        });
}

TEST(VectorLoops, Reduce) {
    expect_bodies("x: f32[n], ids: i64[n], output y: f32[3], output z: i64[2]",
                  {
                      "reduce i in 0..n VECTOR { y[0] += x[i]  y[1] max= x[i] - 3.0  y[2] min= x[i] + 3.0 }",
                      "reduce i in 1..n VECTOR { z[0] *= ids[i] + 1  z[1] += 1 }",
                      "reduce i in 0..n VECTOR { if i % 2 >= 1 { y[0] += x[i] } else { y[1] += 1.0 } }",
                      "map j in 0..5 { reduce i in 0..n VECTOR { if j >= 1 { if j <= 3 { y[j - 1] += x[i] } } } }",
                  });
}

TEST(VectorLoops, ReduceATupleAsOnlineSoftmaxDoes) {
    const std::string softmax = R"(
      allocate top: f32[] private
      allocate sum: f32[] private
      top[] = -1e30
      sum[] = 0.0
      reduce i in 0..n VECTOR {
        accumulate (top[], sum[]) with (8.0 * x[i], 1.0)
          by (max(a0, b0), a1 * exp(a0 - max(a0, b0)) + b1 * exp(b0 - max(a0, b0))) identity (-1e30, 0.0)
      }
      map i in 0..n VECTOR { y[i] = exp(8.0 * x[i] - top[]) / sum[] })";
    expect_bodies("x: f32[n], output y: f32[n]", {softmax}, 1e-6);
}

TEST(UnrolledLoops, SkipTheIterationsThatDoNotRun) {
    expect_bodies("x: f32[n], output y: f32[n]",
                  {
                      "for i in 1..min(n, 9) unroll { y[i] = y[i - 1] + x[i] }",
                      R"(map t in 0..(n + 4) / 5 { map i in 5 * t..min(n, 5 * t + 5) unroll {
                           allocate u: f32[] private
                           u[] = 0.0
                           reduce k in 0..i VECTOR { u[] += x[k] }
                           y[i] = u[]
                         } })",
                  });
}

TEST(ParallelLoops, RunEachIterationOfANestOnce) {
    expect_bodies("output y: f32[n, 5]",
                  {
                      "map i in 1..n parallel { map j in 2..5 parallel { y[i, j] += 1.0 } }",
                      "map j in 0..5 parallel { map i in 3..n parallel { y[i, j] += 1.0 } }",
                      "map i in 0..n parallel { map j in 0..min(i, 5) parallel { y[i, j] += 1.0 } }",
                  });
}

// Iterations are long enough to overlap, so that workers that shared their scratch would spoil it.
TEST(ParallelLoops, GiveEachWorkerItsOwnScratch) {
    const Kernel kernel = parse_kernel(R"(kernel k(ids: i64[1], output y: i64[n]) {
      dimension n in 1..64
      allocate common: i64[n]
      map i in 0..n { common[i] = index(i) }
      let two = 2:i8
      index first = ids[0] in 0..3
      map i in first..n parallel {
        allocate own: i64[n + 100]
        map j in 0..n + 100 { own[j] = common[i] }
        for round in 0..50000 { map j in 0..n + 100 vector(4) { own[j] += i64(two) } }
        reduce j in 0..n + 100 { y[i] += own[j] }
      }
    })");
    LoadedKernels loaded({kernel}, find_target());
    const ThreadPool pool(4);
    pool.attach(loaded.context);
    std::array<int64_t, 1> first{2};
    std::array<int64_t, 61> y{};
    ASSERT_EQ(loaded.run(0, std::array{std::ssize(y)}, std::array<void*, 2>{first.data(), y.data()}), MLN_OK);
    for (int64_t i = 0; i < std::ssize(y); ++i) EXPECT_EQ(y.at(i), i < 2 ? 0 : 161 * (i + 100000)) << i;
}

TEST(DataDependentIndices, FailOutsideTheirRange) {
    for (const std::string binding : {"", "unroll", "parallel"}) {
        LoadedKernels loaded({parse_kernel("kernel k(x: i64[3], ids: i64[5], output y: i64[5]) { map i in 0..5 " +
                                           binding + " { index row = ids[i] in 0..3  y[i] = x[row] } }")},
                             find_target());
        const ThreadPool pool(3);
        pool.attach(loaded.context);
        for (const int64_t row : {int64_t{3}, int64_t{-1}, INT64_MIN, int64_t{1} << 32, int64_t{2}}) {
            std::vector<int64_t> x{10, 20, 30}, ids{0, 1, 0, row, 1}, y(5, -7);
            EXPECT_EQ(loaded.run(0, {}, std::array<void*, 3>{x.data(), ids.data(), y.data()}),
                      row == 2 ? MLN_OK : MLN_BAD_INDEX);
            EXPECT_EQ(y[3], row == 2 ? 30 : -7) << binding << " " << row;
        }
    }
}

TEST(RandomSteps, CompileToTheSameValues) {
    const std::vector<Target> targets = runnable_targets();
    for (const unsigned seed : test_seeds(40)) {
        const RandomSchedule schedule(seed);
        SCOPED_TRACE(schedule.story);
        EXPECT_NO_THROW(expect_compiled_as_evaluated({{schedule.recorder.ir()}},
                                                     schedule.original.exact ? 0 : reordering_tolerance,
                                                     {targets[seed % targets.size()]}));
    }
}

TEST(RandomSteps, OnNestsCompileToTheSameValuesUnlessAStrideIsLeft) {
    for (const unsigned seed : test_seeds(40)) {
        const RandomSchedule schedule = RandomSchedule::of_nest(seed);
        const Kernel& kernel = schedule.recorder.ir();
        SCOPED_TRACE(schedule.story);
        if (kernel.device != Device::Local) continue;
        const auto compare = [&] {
            expect_compiled_as_evaluated({{kernel}}, kernel.exact ? 0 : reordering_tolerance, {find_target()});
        };
        if (require_unit_strides(kernel))
            EXPECT_THROW(compare(), Error);
        else
            EXPECT_NO_THROW(compare());
    }
}

TEST(Stride, IsNotCompiled) {
    const Kernel kernel = parse_kernel("kernel k(output y: f32[4]) { map i in 0..4 by 2 { y[i] = 1.0 } }");
    EXPECT_THAT([&] { expect_compiled_as_evaluated({{kernel}}, 0, {find_target()}); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("take LoopUnitStride on #1 first")));
}

}  // namespace
}  // namespace Mln
