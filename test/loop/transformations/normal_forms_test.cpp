// Strides, and the transformations that bring one loop into a plain form.
#include "loop/transformations/normal_forms.hpp"

#include <gmock/gmock.h>

#include "loop/dependence.hpp"
#include "loop/evaluate.hpp"
#include "loop/text.hpp"
#include "loop/transformations/trial.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string row = "map i in 0..n { y[i] = x[i] }";
const std::string bound = "for i in 0..1 unroll { y[i] = x[i] }";
const std::string is_bound = "loop i is already unrolled, vectorised or parallel";
const std::string no_loop = "store #2 is not a loop";
const std::string moves = "an accumulator would move within loop k";

/// Loop #2 has this range, and picks the accumulators of a reduce over k.
Trial in_reduce(const std::string& range) {
    return Trial("reduce k in 0..3 { map j in " + range + " { z[0, j] += 1.0 } }");
}

Kernel digits(const std::string& range) {
    return parse_kernel("kernel k(output y: i64[]) { y[] = 0  for i in " + range + " { y[] = 10 * y[] + index(i) } }");
}

TEST(Stride, DecidesTheValuesAndTheirOrder) {
    const std::map<std::string, int64_t> cases{{"1..8 by 3", 147},  {"1..7 by 3", 14}, {"4..0 by -1", 4321},
                                               {"9..3 by -3", 96},  {"1..5 by -1", 0}, {"5..1 by 2", 0},
                                               {"4..-1 by -2", 420}};
    for (const auto& [range, expected] : cases) {
        std::vector<Elements> arguments(1);
        evaluate(digits(range), {}, arguments);
        EXPECT_EQ(std::get<int64_t>(arguments[0].at(0)), expected) << range;
        EXPECT_THAT(text_of(digits(range)), HasSubstr(" in " + range + " {"));
    }
}

TEST(Stride, IsInTheHashUnlessItIs1) {
    EXPECT_EQ(text_of(digits("0..4 by 1")), text_of(digits("0..4")));
    EXPECT_NE(structural_hash(digits("0..4 by 2")), structural_hash(digits("0..4")));
}

TEST(Stride, IsVerified) {
    for (const std::string stride : {"0", "2147483648", "-9223372036854775808"})
        EXPECT_THAT([&] { digits("0..4 by " + stride); }, ThrowsMessage<Error>(HasSubstr("stride must fit 32 bits")));
    EXPECT_THAT([] { digits("0..4 by 2 unroll"); }, ThrowsMessage<Error>(HasSubstr("only a loop of stride 1")));
}

TEST(Stride, DoesNotHideADependence) {
    const Trial trial("for i in n - 1..0 by -1 { y[i - 1] = y[i] }");
    EXPECT_EQ(find_dependence(trial.kernel(), 1, std::vector{Direction::Forward}), "y");
}

TEST(Stride, IsRefusedByEveryStepThatDoesNotKnowIt) {
    const std::set<std::string> aware{"LoopRotate", "LoopUnitStride", "LoopShift", "TrivialLoopElimination",
                                      "ROCMParallelizeNestedMap"};
    for (const std::string& name : loop_transformations().names()) {
        if (aware.contains(name)) continue;
        const auto& entry = loop_transformations().at(name);
        Step step = entry.blank;
        for (Element& target : step.subgraph) target.id = 1;
        Recorder<Kernel> down(digits("4..0 by -1")), wide(digits("0..4 by 2"));
        EXPECT_EQ(entry.apply(down, step), "loop i has the stride -1; take LoopRotate on #2 first") << name;
        EXPECT_EQ(entry.apply(wide, step), "loop i has the stride 2; take LoopUnitStride on #2 first") << name;
    }
}

TEST(ROCMParallelizeNestedMap, IsRefusedByName) {
    Recorder<Kernel> recorder(Trial(row).kernel());
    const Step step{"ROCMParallelizeNestedMap", {{1, "map"}}, {{"block_size", int64_t{64}}}};
    EXPECT_THAT([&] { Replayer(loop_transformations()).replay(recorder, {&step, 1}, "it"); },
                ThrowsMessage<Error>(HasSubstr("mlnc has no ROCm target")));
}

TEST(LoopShift, MovesTheBoundsAndKeepsTheStride) {
    Trial trial("for i in 3..n by 2 { y[i] = y[i - 2] }");
    trial.apply(LoopShift{1, 3});
    trial.expect("#1 for i in 0..n - 3 by 2 { #2 y[i + 3] = y[i + 1] }");
    trial.apply(LoopShift{1, -Index::variable("n")});
    trial.expect("#1 for i in n..2 * n - 3 by 2 { #2 y[i + 3 - n] = y[i + 1 - n] }");
}

TEST(LoopShift, Refusals) {
    EXPECT_EQ(Trial(row).refusal(LoopShift{2, 1}), no_loop);
    EXPECT_EQ(Trial(bound).refusal(LoopShift{1, 1}), is_bound);
    EXPECT_EQ(Trial(row).refusal(LoopShift{1, 0}), "an offset of 0 changes nothing");
    EXPECT_EQ(Trial(row).refusal(LoopShift{1, Index::variable("i")}), "i is not in scope");
    EXPECT_EQ(in_reduce("0..10").refusal(LoopShift{2, Index::variable("k")}), moves);
}

TEST(LoopRotate, CountsUpInTheOldOrder) {
    Trial trial("for i in n - 2..-1 by -1 { y[i] = y[i + 1] + x[i] }");
    trial.apply(LoopRotate{1});
    trial.expect("#1 for i in 0..n - 1 { #2 y[n - i - 2] = y[n - i - 1] + x[n - i - 2] }");
    Trial wide("for j in 8..0 by -3 { z[0, j] = z[0, j + 1] }");
    wide.apply(LoopRotate{1});
    wide.expect("#1 for j in 1..9 by 3 { #2 z[0, 9 - j] = z[0, 10 - j] }");
}

TEST(LoopRotate, Refusals) {
    EXPECT_EQ(Trial(row).refusal(LoopRotate{2}), no_loop);
    EXPECT_EQ(Trial(row).refusal(LoopRotate{1}), "loop i already counts up");
    EXPECT_EQ(in_reduce("9..k by -1").refusal(LoopRotate{2}), moves);
}

TEST(LoopUnitStride, CountsTheIterations) {
    Trial up("for i in 3..n by 3 { y[i] = y[i - 3] }"), down("for j in 7..0 by -2 { z[0, j] = z[0, j + 2] }");
    up.apply(LoopUnitStride{1});
    up.expect("#1 for i in 0..(n - 1) / 3 { #2 y[3 * i + 3] = y[3 * i] }");
    down.apply(LoopUnitStride{1});
    down.expect("#1 for j in 0..4 { #2 z[0, 7 - 2 * j] = z[0, 9 - 2 * j] }");
}

TEST(LoopUnitStride, Refusals) {
    EXPECT_EQ(Trial(row).refusal(LoopUnitStride{2}), no_loop);
    EXPECT_EQ(Trial(row).refusal(LoopUnitStride{1}), "loop i already has the stride 1");
    EXPECT_EQ(in_reduce("k..10 by 2").refusal(LoopUnitStride{2}), moves);
}

TEST(LoopConditionNormalize, MakesBoundsOfConditions) {
    Trial trial("map j in 0..10 { if 2 * j >= n { if 3 * j < 20 { z[0, j] = 1.0 } } }");
    trial.apply(LoopConditionNormalize{1});
    trial.apply(LoopConditionNormalize{1});
    trial.expect("#1 map j in (n + 1) / 2..7 { #4 z[0, j] = 1.0 }");
}

TEST(LoopConditionNormalize, Refusals) {
    const auto refusal = [](const std::string& body) {
        return Trial("map i in 0..n { " + body + " }").refusal(LoopConditionNormalize{1});
    };
    EXPECT_EQ(Trial(row).refusal(LoopConditionNormalize{2}), no_loop);
    EXPECT_EQ(Trial(bound).refusal(LoopConditionNormalize{1}), is_bound);
    for (const char* body : {"y[i] = 1.0", "if i >= 1 {} y[i] = 1.0", "if i >= 1 {} else { y[i] = 1.0 }"})
        EXPECT_EQ(refusal(body), "the body of loop i is not one if without an else");
    for (const char* body : {"if n >= 3 {}", "if i % 2 >= 1 {}", "if n * i >= 5 {}"})
        EXPECT_EQ(refusal(body), "the condition does not rise or fall with i at a constant rate");
}

TEST(LoopIndvarFinalize, LeavesALoopThatCanBeAMap) {
    Trial trial("for i in 2..n { z[0, 0] = x[i] + f32(index(i))  y[i] = x[i] }");
    EXPECT_EQ(trial.refusal(LoopParallelization{1}), "loop i carries a dependence on z");
    trial.apply(LoopIndvarFinalize{1});
    trial.apply(LoopParallelization{1});
    trial.expect("#1 map i in 2..n { #3 y[i] = x[i] }  #4 if n >= 3 { #2 z[0, 0] = x[n - 1] + f32(index(n - 1)) }");
}

TEST(LoopIndvarFinalize, NeedsNoTestIfTheLoopAlwaysRuns) {
    Trial trial("for i in 0..n { y[0] = x[i] }");
    trial.apply(LoopIndvarFinalize{1});
    trial.expect("#1 for i in 0..n { }  #2 y[0] = x[n - 1]");
}

TEST(LoopIndvarFinalize, Refusals) {
    EXPECT_EQ(Trial(row).refusal(LoopIndvarFinalize{2}), no_loop);
    EXPECT_EQ(Trial(bound).refusal(LoopIndvarFinalize{1}), is_bound);
    for (const std::string body :
         {"y[i] = 1.0", "y[0] = y[0] + x[i]", "y[0] = x[i]  z[i, 0] = y[0]", "y[0] = z[i, 0]  z[i, 0] = 1.0",
          "let v = x[i]  y[0] = v", "index r = ids[i] in 0..10  z[0, r] = x[i]", "allocate t: f32[]  t[] = x[i]",
          "if i < 3 { y[0] = x[i] }"})
        EXPECT_EQ(Trial("for i in 0..n { " + body + " }").refusal(LoopIndvarFinalize{1}),
                  "loop i has no store whose last value follows from i alone, and that nothing in it reads")
            << body;
}

TEST(LoopParallelization, TakesLoopsWhoseIterationsDoNotMeet) {
    Trial trial(
        "for i in 1..n { for j in 0..5 { allocate t: f32[]  t[] = z[i - 1, j]  z[i, j] = t[] + z[i, j + 5] } }");
    trial.apply(LoopParallelization{2});
    trial.expect(R"(
      #1 for i in 1..n { #2 map j in 0..5 { #3 allocate t: f32[]  #4 t[] = z[i - 1, j]  #5 z[i, j] = t[] + z[i, j + 5] } })");
}

TEST(LoopParallelization, Refusals) {
    EXPECT_EQ(Trial(row).refusal(LoopParallelization{2}), no_loop);
    EXPECT_EQ(Trial(bound).refusal(LoopParallelization{1}), is_bound);
    EXPECT_EQ(Trial(row).refusal(LoopParallelization{1}), "loop i is not a for");
    for (const std::string body : {"y[i] = y[i - 1]", "y[i - 1] = y[i]", "y[i / 2] = x[i]", "y[0] += x[i]",
                                   "index r = ids[i] in 0..n  y[r] = x[i]"})
        EXPECT_EQ(Trial("for i in 1..n { " + body + " }").refusal(LoopParallelization{1}),
                  "loop i carries a dependence on y");
}

TEST(TrivialLoopElimination, LeavesTheBody) {
    Trial trial("map i in n - 1..n { for j in 7..5 by -3 { let v = m[i, j]  z[i, j] = v } }");
    trial.apply(TrivialLoopElimination{1});
    trial.apply(TrivialLoopElimination{2});
    trial.expect("#3 let v = m[n - 1, 7]  #4 z[n - 1, 7] = v");
}

TEST(TrivialLoopElimination, Refusals) {
    EXPECT_EQ(Trial(row).refusal(TrivialLoopElimination{2}), no_loop);
    EXPECT_EQ(Trial(bound).refusal(TrivialLoopElimination{1}), is_bound);
    for (const std::string range : {"0..n", "0..0", "0..min(1, n - 1)", "0..3 by 2", "0..1 by -1"})
        EXPECT_EQ(Trial("map i in " + range + " {}").refusal(TrivialLoopElimination{1}),
                  "loop i may not run exactly once");
    EXPECT_EQ(Trial("map i in 0..1 { let v = 1.0 }  map v in 0..n {}").refusal(TrivialLoopElimination{1}),
              "v is declared again after loop i");
    EXPECT_EQ(in_reduce("k..k + 1").refusal(TrivialLoopElimination{2}), moves);
}

}  // namespace
}  // namespace Mln
