// The transformations that count, reorder and bind loops.
#include <gtest/gtest.h>

#include "loop/text.hpp"
#include "loop/transformations/trial.hpp"

namespace Mln {
namespace {

const std::string row = "map i in 0..n { y[i] = x[i] }";
const std::string grid = "map i in 0..n { map j in 0..10 { z[i, j] = m[i, j] } }";
const std::string row_sums = "map i in 0..n { reduce k in 0..10 { y[i] += 0.1 * m[i, k] } }";
const std::string total = "reduce i in 0..n { reduce k in 0..10 { y[0] += 0.1 * m[i, k] } }";
const std::string bound = "map i in 0..n parallel { map j in 0..10 unroll { z[i, j] = m[i, j] } }";
const std::string i_is_bound = "loop i is already unrolled, vectorised or parallel";
const std::string j_is_bound = "loop j is already unrolled, vectorised or parallel";

TEST(LoopTiling, LeavesARaggedLastTile) {
    Trial trial("for i in 1..n { y[i] = y[i - 1] + x[i] }");
    EXPECT_EQ(trial.apply(LoopTiling{1, 4}), 3);
    trial.expect(R"(
      #3 for i_tile in 0..(n + 2) / 4 {
        #1 for i in 0..min(4, n - 4 * i_tile - 1) {
          #2 y[i + 4 * i_tile + 1] = y[i + 4 * i_tile] + x[i + 4 * i_tile + 1]
        }
      })");
}

TEST(LoopTiling, DropsTheMinimumWhereTilesDivide) {
    Trial trial("reduce k in 0..10 { let k_tile = m[0, k]  y[0] += k_tile }");
    trial.apply(LoopTiling{1, 5});
    trial.expect(R"(
      #4 reduce k_tile2 in 0..2 {
        #1 reduce k in 0..5 { #2 let k_tile = m[0, k + 5 * k_tile2]  #3 y[0] += k_tile }
      })");
}

TEST(LoopTiling, Refusals) {
    for (const int64_t size : {int64_t{1}, int64_t{-4}, INT64_MAX})
        EXPECT_EQ(Trial(row).refusal(LoopTiling{1, size}), "the tile size must be from 2 to 2147483647");
    EXPECT_EQ(Trial(row).refusal(LoopTiling{2, 4}), "store #2 is not a loop");
    EXPECT_EQ(Trial(row).refusal(LoopTiling{3, 4}), "there is no element #3");
    EXPECT_EQ(Trial(bound).refusal(LoopTiling{1, 4}), i_is_bound);
    EXPECT_EQ(Trial("reduce k in 0..3 { map j in k..10 { z[0, j] += 1.0 } }").refusal(LoopTiling{2, 4}),
              "an accumulator would move within loop k");
}

TEST(LoopSplit, ClampsThePointToTheRange) {
    Trial trial(row);
    EXPECT_EQ(trial.apply(LoopSplit{1, 5}), 3);
    trial.expect("#1 map i in 0..min(5, n) { #2 y[i] = x[i] }  #3 map i in min(5, n)..n { #4 y[i] = x[i] }");
}

TEST(LoopSplit, TakesAnOuterVariable) {
    Trial trial(row_sums);
    trial.apply(LoopSplit{2, Index::variable("i") - 3});
    trial.expect(R"(
      #1 map i in 0..n {
        #2 reduce k in 0..max(0, min(10, i - 3)) { #3 y[i] += 0.1 * m[i, k] }
        #4 reduce k in max(0, min(10, i - 3))..10 { #5 y[i] += 0.1 * m[i, k] }
      })");
}

TEST(LoopSplit, Refusals) {
    EXPECT_EQ(Trial(row).refusal(LoopSplit{2, 1}), "store #2 is not a loop");
    EXPECT_EQ(Trial(bound).refusal(LoopSplit{2, 1}), j_is_bound);
    EXPECT_EQ(Trial(row).refusal(LoopSplit{1, Index::variable("i")}), "i is not in scope");
}

TEST(LoopPeeling, SeparatesWholeTilesFromTheRemainder) {
    Trial trial(row);
    trial.apply(LoopPeeling{trial.apply(LoopTiling{1, 4}), 1});
    trial.expect(R"(
      #3 map i_tile in 0..(n + 3) / 4 {
        #4 if n >= 4 * i_tile + 4 {
          #1 map i in 0..4 { #2 y[i + 4 * i_tile] = x[i + 4 * i_tile] }
        } else {
          #5 map i in 0..n % 4 { #6 y[i + 4 * i_tile] = x[i + 4 * i_tile] }
        }
      })");
}

TEST(LoopPeeling, KeepsTheMinimumIfWhatIsLeftMayBeNegative) {
    Trial trial("for t in 0..3 { map i in 0..min(4, n - 4 * t) { y[i] += 1.0 } }");
    trial.apply(LoopPeeling{1, 2});
    trial.expect(R"(
      #1 for t in 0..3 {
        #4 if n >= 4 * t + 4 { #2 map i in 0..4 { #3 y[i] += 1.0 } }
        else { #5 map i in 0..min(4, n - 4 * t) { #6 y[i] += 1.0 } }
      })");
}

TEST(LoopPeeling, Refusals) {
    EXPECT_EQ(Trial(grid).refusal(LoopPeeling{1, 3}), "store #3 is not a loop");
    EXPECT_EQ(Trial(grid).refusal(LoopPeeling{3, 2}), "store #3 is not a loop");
    EXPECT_EQ(Trial(grid).refusal(LoopPeeling{1, 1}), "loop i is not inside loop i");
    EXPECT_EQ(Trial(grid).refusal(LoopPeeling{1, 2}),
              "loop j does not end at the lesser of a tile size and what is left");
    EXPECT_EQ(Trial("for a in 0..2 { for t in 0..3 { map i in 0..min(4, n - 4 * t) {} } }").refusal(LoopPeeling{1, 3}),
              "the end of loop i changes within an iteration of loop a");
}

TEST(MapCollapse, CountsANestWithOneVariable) {
    Trial trial("map j in 2..10 { map i in 0..n { z[i, j] = m[i, j] } }");
    trial.apply(MapCollapse{1, 2});
    trial.expect("#1 map j_i in 0..8 * n { #3 z[j_i % n, j_i / n + 2] = m[j_i % n, j_i / n + 2] }");
}

TEST(MapCollapse, Refusals) {
    EXPECT_EQ(Trial(grid).refusal(MapCollapse{1, 1}), "it takes at least two loops");
    EXPECT_EQ(Trial(grid).refusal(MapCollapse{1, 3}), "only 2 loop(s) are perfectly nested here");
    EXPECT_EQ(Trial(grid).refusal(MapCollapse{3, 2}), "only 0 loop(s) are perfectly nested here");
    EXPECT_EQ(Trial(bound).refusal(MapCollapse{1, 2}), i_is_bound);
    EXPECT_EQ(Trial(row_sums).refusal(MapCollapse{1, 2}), "loops i and k are of different kinds");
    EXPECT_EQ(Trial("map i in 0..n { map j in 0..i {} }").refusal(MapCollapse{1, 2}),
              "the bounds of loop j depend on another of the loops");
    for (const std::string range : {"k..k + 2", "0..k"})
        EXPECT_EQ(Trial("reduce k in 0..3 { map i in 0..n { map j in " + range + " { z[i, j] += 1.0 } } }")
                      .refusal(MapCollapse{2, 2}),
                  "an accumulator would move within loop k");
    for (const std::string range : {"0..0", "3..n"})
        EXPECT_EQ(Trial("map i in 0..n { map j in " + range + " {} }").refusal(MapCollapse{1, 2}),
                  "loop j is empty, or may end before it begins");
}

TEST(LoopInterchange, SwapsAMapAndAReductionBothWays) {
    Trial trial(row_sums, "exact");
    trial.apply(LoopInterchange{1, 2});
    trial.expect("#2 reduce k in 0..10 { #1 map i in 0..n { #3 y[i] += 0.1 * m[i, k] } }");
    trial.apply(LoopInterchange{2, 1});
    trial.expect("#1 map i in 0..n { #2 reduce k in 0..10 { #3 y[i] += 0.1 * m[i, k] } }");
}

TEST(LoopInterchange, ReordersASumUnlessTheKernelIsExact) {
    Trial trial(total);
    trial.apply(LoopInterchange{1, 2});
    trial.expect("#2 reduce k in 0..10 { #1 reduce i in 0..n { #3 y[0] += 0.1 * m[i, k] } }");
    EXPECT_EQ(Trial(total, "exact").refusal(LoopInterchange{1, 2}),
              "swapping loops i and k would reverse a dependence on y");
}

TEST(LoopInterchange, FollowsTheDistanceOfADependence) {
    const auto recurrence = [](const std::string& column) {
        return Trial("for i in 1..n { map j in 1..9 { z[i, j] = z[i - 1, " + column + "] + 1.0 } }");
    };
    Trial straight = recurrence("j"), diagonal = recurrence("j - 1");
    straight.apply(LoopInterchange{1, 2});
    straight.expect("#2 map j in 1..9 { #1 for i in 1..n { #3 z[i, j] = z[i - 1, j] + 1.0 } }");
    diagonal.apply(LoopInterchange{1, 2});
    diagonal.expect("#2 for j in 1..9 { #1 for i in 1..n { #3 z[i, j] = z[i - 1, j - 1] + 1.0 } }");
    EXPECT_EQ(recurrence("j + 1").refusal(LoopInterchange{1, 2}),
              "swapping loops i and j would reverse a dependence on z");
}

TEST(LoopInterchange, Refusals) {
    EXPECT_EQ(Trial(grid).refusal(LoopInterchange{2, 3}), "store #3 is not a loop");
    EXPECT_EQ(Trial(bound).refusal(LoopInterchange{1, 2}), i_is_bound);
    EXPECT_EQ(Trial(grid).refusal(LoopInterchange{2, 1}), "loop i is not the only child of loop j");
    EXPECT_EQ(Trial("map i in 0..n { map j in 0..2 {} y[i] = 0.0 }").refusal(LoopInterchange{1, 2}),
              "loop j is not the only child of loop i");
    EXPECT_EQ(Trial("map i in 0..n { map j in i..n {} }").refusal(LoopInterchange{1, 2}),
              "the bounds of loop j depend on i");
}

TEST(LoopDistribute, GivesASharedTemporaryAnElementForEachIteration) {
    Trial trial("map i in 1..n { allocate t: f32[] private  allocate u: f32[]  u[] = x[i]  t[] = u[]  y[i] = t[] }");
    EXPECT_EQ(trial.apply(LoopDistribute{1, 6}), 7);
    trial.expect(R"(
      #2 allocate t: f32[n - 1]
      #1 map i in 1..n { #3 allocate u: f32[]  #4 u[] = x[i]  #5 t[i - 1] = u[] }
      #7 map i in 1..n { #6 y[i] = t[i - 1] })");
}

TEST(LoopDistribute, RenamesATemporaryThatWouldShadow) {
    const std::string other = "if n >= 1 { allocate t: f32[]  t[] = 1.0  z[0, j] = t[] }";
    const std::string own = "allocate t: f32[]  t[] = m[0, j]  z[0, j] += t[]";
    Trial before("map j in 0..10 {" + other + own + "}");
    before.apply(LoopDistribute{1, 8});
    before.expect(R"(
      #6 allocate t2: f32[10] private
      #1 map j in 0..10 { #2 if n >= 1 { #3 allocate t: f32[]  #4 t[] = 1.0  #5 z[0, j] = t[] }  #7 t2[j] = m[0, j] }
      #9 map j in 0..10 { #8 z[0, j] += t2[j] })");
    Trial after("map j in 0..10 {" + own + "} allocate t: f32[]");
    after.apply(LoopDistribute{1, 4});
    after.expect(R"(
      #2 allocate t2: f32[10] private
      #1 map j in 0..10 { #3 t2[j] = m[0, j] }
      #6 map j in 0..10 { #4 z[0, j] += t2[j] }
      #5 allocate t: f32[])");
}

TEST(LoopDistribute, Refusals) {
    const auto refusal = [](const std::string& text) { return Trial(text).refusal(LoopDistribute{1, 3}); };
    EXPECT_EQ(refusal(bound), i_is_bound);
    EXPECT_EQ(refusal("for i in 0..n { y[i] = 1.0  y[0] = 2.0 }"), "loop i is not a map");
    EXPECT_EQ(refusal(grid), "#3 is not a child of loop i after its first");
    EXPECT_EQ(Trial(grid).refusal(LoopDistribute{1, 2}), "#2 is not a child of loop i after its first");
    EXPECT_EQ(refusal("map i in 0..n { let v = x[i]  y[i] = v }"), "both loops would need the value v");
    EXPECT_EQ(refusal("map i in 0..n { allocate t: f32[2] strides(2)  t[0] = 1.0 }"), "t is not dense");
    EXPECT_EQ(refusal("map i in 0..(n - 5) / n * 4611686018427387904 { allocate t: f32[]  t[] = 1.0 }"),
              "loop i has no bound");
}

TEST(Binding, MarksLoops) {
    Trial trial("map i in 0..n { map a in 0..min(2, n) { map j in 0..5 { z[i, 5 * a + j] = 1.0 } } }");
    trial.apply(OMPTransform{1});
    trial.apply(UnrollTransform{2});
    trial.apply(VectorizeTransform{3, 4});
    trial.expect(R"(
      #1 map i in 0..n parallel {
        #2 map a in 0..min(2, n) unroll { #3 map j in 0..5 vector(4) { #4 z[i, 5 * a + j] = 1.0 } }
      })");
}

TEST(UnrollTransform, Refusals) {
    EXPECT_EQ(Trial(row).refusal(UnrollTransform{1}), "loop i may run more than 64 times");
    EXPECT_EQ(Trial(row).refusal(UnrollTransform{2}), "store #2 is not a loop");
    EXPECT_EQ(Trial(bound).refusal(UnrollTransform{2}), j_is_bound);
}

TEST(VectorizeTransform, TakesAnIndexThatAllLanesShare) {
    Trial trial("reduce k in 0..7 { index r = ids[0] in 0..10  y[0] += w[r, k] }");
    trial.apply(VectorizeTransform{1, 8});
    trial.expect("#1 reduce k in 0..7 vector(8) { #2 index r = ids[0] in 0..10  #3 y[0] += w[r, k] }");
}

TEST(VectorizeTransform, Refusals) {
    const auto refusal = [](const std::string& text) { return Trial(text).refusal(VectorizeTransform{1, 8}); };
    EXPECT_EQ(refusal(bound), i_is_bound);
    EXPECT_EQ(refusal("for i in 0..n {}"), "loop i has to run in order");
    for (const int64_t lanes : {1, 6, 128})
        EXPECT_EQ(Trial(row).refusal(VectorizeTransform{1, lanes}), "lanes must be a power of two from 2 to 64");
    EXPECT_EQ(refusal(grid), "loop i holds map #2");
    EXPECT_EQ(refusal("map i in 0..n { if i >= 1 { allocate t: f32[] } }"), "loop i holds allocate #3");
    EXPECT_EQ(refusal("map i in 0..n { barrier }"), "loop i holds barrier #2");
    EXPECT_EQ(refusal("map i in 0..n { let v = ids[i]  index r = v in 0..3 }"), "the index r may differ between lanes");
    EXPECT_EQ(refusal("reduce i in 0..n { index r = ids[0] in 0..3  z[0, r] += x[i] }"),
              "the accumulator in z moves within loop i");
    EXPECT_EQ(Trial(row_sums, "exact").refusal(VectorizeTransform{2, 8}),
              "the kernel is exact, so loop k must keep its order");
}

TEST(OMPTransform, LetsAnOnlyChildJoin) {
    Trial trial(grid);
    trial.apply(OMPTransform{1});
    trial.apply(OMPTransform{2});
    trial.expect("#1 map i in 0..n parallel { #2 map j in 0..10 parallel { #3 z[i, j] = m[i, j] } }");
}

TEST(OMPTransform, Refusals) {
    const std::string nested = "a loop around or inside loop j is already parallel";
    EXPECT_EQ(Trial(bound).refusal(OMPTransform{2}), j_is_bound);
    EXPECT_EQ(Trial(row_sums).refusal(OMPTransform{2}), "loop k is not a map");
    EXPECT_EQ(Trial("map i in 0..n parallel { map j in 0..i {} }").refusal(OMPTransform{2}), nested);
    EXPECT_EQ(Trial("map i in 0..n parallel { map j in 0..2 {} y[i] = 1.0 }").refusal(OMPTransform{2}), nested);
    EXPECT_EQ(Trial("map j in 0..n { map i in 0..2 parallel {} }").refusal(OMPTransform{1}), nested);
}

}  // namespace
}  // namespace Mln
