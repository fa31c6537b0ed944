// The transformations that move computation and data.
#include <gmock/gmock.h>

#include "loop/text.hpp"
#include "loop/transformations/inline_consumer.hpp"
#include "loop/transformations/trial.hpp"
#include "loop/walk.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

const std::string stage = "allocate t: f32[n]  map a in 0..n { t[a] = 2.0 * x[a] } ";
const std::string reader = "map i in 0..n { y[i] = t[i] }";

TEST(ComputeAt, ShrinksABufferToOneElement) {
    Trial trial(stage + reader);
    trial.apply(ComputeAt{2, 4});
    trial.expect("#4 map i in 0..n { #1 allocate t: f32[] private  #3 t[] = 2.0 * x[i]  #5 y[i] = t[] }");
}

TEST(ComputeAt, KeepsTheAxesThatAnIterationRunsOver) {
    Trial trial(R"(
      allocate t: f32[n, 1, 10]
      map a in 0..n { map b in 0..10 { t[a, 0, b] = m[a, b] } }
      map i in 0..n { reduce k in 2..7 { y[i] += t[i, 0, k] } })");
    trial.apply(ComputeAt{2, 5});
    trial.expect(R"(
      #5 map i in 0..n {
        #1 allocate t: f32[5] private
        #3 map b in 0..5 { #4 t[b] = m[i, b + 2] }
        #6 reduce k in 2..7 { #7 y[i] += t[k - 2] }
      })");
}

TEST(ComputeAt, AddsAHaloAndClampsItToTheBuffer) {
    Trial trial(stage + "map i in 0..n { y[i] = t[i] + when(i >= 1) { t[i - 1] } else { 0.0 } }");
    trial.apply(ComputeAt{2, 4});
    trial.expect(R"(
      #4 map i in 0..n {
        #1 allocate t: f32[2] private
        #2 map a in 0..i + 1 - max(0, i - 1) { #3 t[a] = 2.0 * x[a + max(0, i - 1)] }
        #5 y[i] = t[i - max(0, i - 1)] + when(i >= 1) { t[i - max(0, i - 1) - 1] } else { 0.0 }
      })");
}

TEST(ComputeAt, GivesATileItsHaloOnBothSides) {
    Trial trial(stage + R"(map i in 0..n {
      reduce k in 0..3 { y[i] += when(i + k >= 1, n >= i + k) { t[i + k - 1] } else { 0.0 } } })");
    trial.apply(ComputeAt{2, trial.apply(LoopTiling{4, 4})});
    EXPECT_THAT(text_of(trial.kernel()), HasSubstr("#1 allocate t: f32[6] private"));
}

TEST(ComputeAt, RefusesWhatIsNotAPlainStage) {
    for (const std::string other : {
             "for a in 0..n { t[a] = x[a] }",
             "map a in 1..n { t[a] = x[a] }",
             "map a in 0..n - 1 { t[a] = x[a] }",
             "map a in 0..n vector(4) { t[a] = x[a] }",
             "map a in 0..n { t[n - 1 - a] = x[a] }",
             "map a in 0..n { t[a] += x[a] }",
             "map a in 0..n { t[a] = x[a]  t[a] = t[a] }",
             "map a in 0..n { y[a] = x[a] }",
             "map a in 0..n { y[a] = 1.0  t[a] = x[a] }",
             "map a in 0..n { if a >= 1 { t[a] = x[a] } }",
             "t[0] = 1.0",
         })
        EXPECT_EQ(Trial("allocate t: f32[n]  #1 " + other + " #2 " + reader).refusal(ComputeAt{1, 2}),
                  "#1 is not a plain nest of maps that fills one temporary")
            << other;
    EXPECT_EQ(Trial("allocate t: f32[n] strides(2)  map a in 0..n { t[a] = 1.0 }" + reader).refusal(ComputeAt{2, 4}),
              "#2 is not a plain nest of maps that fills one temporary");
}

TEST(ComputeAt, Refusals) {
    const auto refusal = [](const std::string& rest) { return Trial(stage + rest).refusal(ComputeAt{2, 4}); };
    EXPECT_EQ(refusal("y[0] = t[0]"), "store #4 is not a loop");
    EXPECT_EQ(refusal("map i in 0..n vector(4) { y[i] = t[i] }"), "loop i is vectorised");
    EXPECT_EQ(refusal("map i in 0..n { y[i] = 1.0 }"), "loop i does not read t");
    EXPECT_EQ(refusal(reader + " z[0, 0] = t[0]"), "t is also used outside loop i");
    EXPECT_EQ(refusal("map i in 0..n { t[i] = 1.0 }"), "t is written after the stage");
    EXPECT_EQ(refusal("map a in 0..n { y[a] = t[a] }"), "the stage and its readers both have something called a");
    EXPECT_EQ(Trial(stage).refusal(ComputeAt{2, 2}), "loop a does not come after the stage");
    EXPECT_EQ(Trial("allocate t: f32[n]  map a in 0..n { t[a] = y[0] }" + reader).refusal(ComputeAt{2, 4}),
              "y is written after the stage");
    EXPECT_EQ(Trial("allocate t: f32[n]  map a in 0..n { map b in 0..2 parallel {} t[a] = 1.0 }" + reader)
                  .refusal(ComputeAt{2, 5}),
              "the stage has a parallel loop");
}

TEST(LocalStorage, CopiesWhatALoopReadsInAnotherLayout) {
    Trial trial("map j in 2..10 { reduce k in 0..7 { z[0, j] += w[j, k] } }");
    const LocalStorage::Copies copies = trial.apply(LocalStorage{1, "w", {1, 0}});
    EXPECT_EQ(copies.in, 5);
    EXPECT_EQ(copies.out, 0);
    trial.expect(R"(
      #4 allocate w_local: f32[7, 8] private
      #5 map e in 0..7 { #6 map e2 in 0..8 { #7 w_local[e, e2] = w[e2 + 2, e] } }
      #1 map j in 2..10 { #2 reduce k in 0..7 { #3 z[0, j] += w_local[k, j - 2] } })");
}

TEST(LocalStorage, CopiesAnAccumulatorInAndBack) {
    Trial trial("map i in 0..n { reduce k in 0..7 { map j in 0..10 { z[i, j] += x[i] * w[j, k] } } }");
    const LocalStorage::Copies copies = trial.apply(LocalStorage{2, "z", {0, 1}});
    EXPECT_EQ(copies.in, 6);
    EXPECT_EQ(copies.out, 8);
    trial.expect(R"(
      #1 map i in 0..n {
        #5 allocate z_local: f32[10] private
        #6 map e in 0..10 { #7 z_local[e] = z[i, e] }
        #2 reduce k in 0..7 { #3 map j in 0..10 { #4 z_local[j] += x[i] * w[j, k] } }
        #8 map e in 0..10 { #9 z[i, e] = z_local[e] }
      })");
}

TEST(LocalStorage, MakesAReductionAroundItRunInOrder) {
    Trial trial("reduce i in 0..n { reduce k in 0..10 { y[0] += m[i, k] } }");
    trial.apply(LocalStorage{2, "y", {0}});
    trial.expect(R"(
      #1 for i in 0..n {
        #4 allocate y_local: f32[] private
        #5 y_local[] = y[0]
        #2 reduce k in 0..10 { #3 y_local[] += m[i, k] }
        #6 y[0] = y_local[]
      })");
}

TEST(LocalStorage, TakesATemporaryThatIsNotYetWritten) {
    Trial trial(stage + reader);
    trial.apply(LocalStorage{2, "t", {0}});
    trial.expect(R"(
      #1 allocate t: f32[n]
      #6 allocate t_local: f32[n]
      #7 map e in 0..n { #8 t_local[e] = t[e] }
      #2 map a in 0..n { #3 t_local[a] = 2.0 * x[a] }
      #9 map e in 0..n { #10 t[e] = t_local[e] }
      #4 map i in 0..n { #5 y[i] = t[i] })");
}

TEST(LocalStorage, DoesNotDivideByTheExtentOfAnEmptyLoop) {
    Trial trial("map j in 0..3 { map i in 1..n { z[i, j] = w[j, 0] } }");
    trial.apply(MapCollapse{1, 2});
    trial.apply(LocalStorage{1, "w", {0, 1}});
    EXPECT_THAT(text_of(trial.kernel()), HasSubstr("map e in 0..10 {"));
}

TEST(LocalStorage, RefusesToCopyBackMoreThanTheLoopTouches) {
    for (const std::string body : {
             "z[0, 2 * j] = 1.0",
             "z[j, j] = 1.0",
             "z[0, j] = z[0, j + 1]",
             "if j >= 2 { z[0, j] = 1.0 }",
             "map a in 0..2 { z[0, j + 5 * a] = 1.0 }",
             "map a in 0..j { z[a, j] = 1.0 }",
             "for a in 1..n { z[0, j] = 1.0 }",
             "index r = ids[0] in 0..3  z[r, j] = 1.0",
             "map a in 0..1 { z[a, j] = 1.0 }  map a in 2..3 { z[a, j] = 1.0 }",
         })
        EXPECT_EQ(Trial("for j in 0..5 {" + body + "}").refusal(LocalStorage{1, "z", {0, 1}}),
                  "z is written, and loop j does not touch exactly one box of it")
            << body;
}

TEST(LocalStorage, Refusals) {
    const Trial trial("map i in 0..n { allocate t: f32[]  y[i] = m[i, 0] }");
    EXPECT_EQ(trial.refusal(LocalStorage{3, "m", {0, 1}}), "store #3 is not a loop");
    EXPECT_EQ(trial.refusal(LocalStorage{1, "t", {}}), "no buffer called t is in scope at #1");
    EXPECT_EQ(trial.refusal(LocalStorage{1, "m", {0, 0}}), "the layout must list each of the 2 axes of m once");
    EXPECT_EQ(trial.refusal(LocalStorage{1, "m", {0}}), "the layout must list each of the 2 axes of m once");
    EXPECT_EQ(trial.refusal(LocalStorage{1, "x", {0}}), "loop i does not use x");
}

TEST(PackConstant, GivesEachLoopAnAxisAndPadsTheLastTile) {
    Trial trial("map j in 0..10 { reduce k in 0..7 { z[0, j] += w[j, k] } }");
    trial.apply(LoopTiling{1, 4});
    trial.apply(LoopInterchange{1, 2});
    trial.apply(PackConstant{3, "w"});
    EXPECT_THAT(text_of(trial.kernel()),
                HasSubstr("constant w: f32[3, 7, 4] packed([j_tile, k, j] -> [j + 4 * j_tile, k] of [10, 7])"));
    trial.expect(R"(
      #4 map j_tile in 0..3 {
        #2 reduce k in 0..7 { #1 map j in 0..min(4, 10 - 4 * j_tile) { #3 z[0, j + 4 * j_tile] += w[j_tile, k, j] } }
      })");
    EXPECT_EQ(trial.refusal(PackConstant{3, "w"}), "w already has a layout of its own");
}

TEST(PackConstant, Refusals) {
    const auto refusal = [](const std::string& text) { return Trial(text).refusal(PackConstant{2, "w"}); };
    const std::string irregular = "the subscripts of w depend on more than loops from 0 to a constant bound";
    EXPECT_EQ(Trial("y[0] = x[0]").refusal(PackConstant{1, "x"}), "x is not a constant argument");
    EXPECT_EQ(Trial("y[0] = x[0]").refusal(PackConstant{1, "v"}), "v is not a constant argument");
    EXPECT_EQ(refusal("y[0] = w[0, 0]  y[0] = 1.0"), "w is not read just once, by #2");
    EXPECT_EQ(refusal("y[0] = 1.0  y[0] = w[0, 0] + w[0, 1]"), "w is not read just once, by #2");
    EXPECT_EQ(refusal("index r = ids[0] in 0..3  y[0] = w[r, 0]"), irregular);
    EXPECT_EQ(refusal("map j in 1..10 { z[0, j] = w[j, 0] }"), irregular);
    EXPECT_EQ(refusal("map j in 0..10 { z[0, j] = w[j, n % 7] }"), irregular);
    EXPECT_EQ(refusal("reduce k in 0..5000 { y[0] += w[0, k % 7] }"), "w would grow more than 64 times");
}

TEST(InlineConsumer, FollowsTheStoreOfEachElement) {
    Trial trial(R"(allocate t: f32[10, n]
                   map a in 0..5 { map b in 0..2 { map c in 0..n { t[2 * a + b, c] = m[c, a] } } }
                   map i in 0..n { map j in 0..10 { z[i, j] = t[j, i] * t[j, i] + x[i] } })");
    trial.apply(InlineConsumer{6, "t"});
    trial.expect(R"(#2 map a in 0..5 { #3 map b in 0..2 { #4 map c in 0..n {
                    #9 allocate t: f32[] private  #5 t[] = m[c, a]  #8 z[c, 2 * a + b] = t[] * t[] + x[c] } } })");
}

TEST(InlineConsumer, Refusals) {
    const auto refusal = [](const std::string& text, ElementId consumer = 4, const std::string& buffer = "t") {
        return Trial(text).refusal(InlineConsumer{consumer, buffer});
    };
    const std::string copy = "map i in 0..n { y[i] = t[i] } ", start = "allocate t: f32[n] ";
    EXPECT_EQ(refusal(stage + copy, 5), "store #5 is not a loop");
    EXPECT_THAT(refusal("map i in 0..n { y[i] = x[i] }", 1), HasSubstr("not a stage after another"));
    EXPECT_THAT(refusal(stage + copy, 4, "x"), HasSubstr("x is not a temporary"));
    EXPECT_THAT(refusal(start + "for a in 0..n { t[a] = 1.0 }" + copy), HasSubstr("once and in plain maps"));
    EXPECT_THAT(refusal(stage + copy + "y[0] = t[0]"), HasSubstr("another stage uses t"));
    for (const char* other : {"map i in 0..n { y[i] = t[i] + t[0] }", "map i in 1..n { y[i] = t[i] }",
                              "map j in 0..10 { map i in 0..n { z[i, j] = t[i] } }"})
        EXPECT_THAT(refusal(stage + other), HasSubstr("does not read one element")) << other;
    EXPECT_EQ(refusal(stage + "map i in 0..n { let a = t[i]  y[i] = a }"), "both stages declare a");
    EXPECT_THAT(refusal(start + "map a in 0..n { t[a] = y[0] }" + copy), HasSubstr("on each other through y"));
}

TEST(SoftwarePrefetch, StartsEachIteration) {
    Trial trial("map i in 0..n { y[i] = m[i, 0] }");
    trial.apply(SoftwarePrefetch{1, "m", Index::variable("i") * 10 + 20});
    trial.expect("#1 map i in 0..n { #3 prefetch m at 10 * i + 20  #2 y[i] = m[i, 0] }");
}

TEST(SoftwarePrefetch, GoesWithItsTemporary) {
    Trial trial(stage + reader);
    trial.apply(SoftwarePrefetch{4, "t", 0});
    trial.apply(ComputeAt{2, 4});
    walk(trial.kernel().body, [](const Statement& each) { EXPECT_EQ(each.as<Prefetch>(), nullptr); });
}

TEST(SoftwarePrefetch, Refusals) {
    const Trial trial(stage + reader);
    EXPECT_EQ(trial.refusal(SoftwarePrefetch{3, "x", 0}), "store #3 is not a loop");
    EXPECT_THAT(trial.refusal(SoftwarePrefetch{4, "u", 0}), HasSubstr("u is not an argument"));
    EXPECT_EQ(trial.refusal(SoftwarePrefetch{4, "x", Index::variable("a")}), "a is not in scope");
}

}  // namespace
}  // namespace Mln
