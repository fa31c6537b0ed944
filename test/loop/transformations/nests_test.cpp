// The transformations that give a nest another shape.
#include "loop/transformations/nests.hpp"

#include <gtest/gtest.h>

#include "loop/transformations/normal_forms.hpp"
#include "loop/transformations/trial.hpp"

namespace Mln {
namespace {

const std::string grid = "map i in 0..n { map j in 0..10 { z[i, j] = m[i, j] } }";
const std::string cube = "map i in 0..n { map a in 0..2 { map b in 0..5 { z[i, 5 * a + b] = 1.0 } } }";
const std::string bound = "map i in 0..n parallel { map j in 0..10 { z[i, j] = m[i, j] } }";
const std::string is_bound = "loop i is already unrolled, vectorised or parallel";
const std::string no_loop = "store #3 is not a loop";

TEST(LoopSkewing, LetsAStencilRunInWavefronts) {
    Trial trial("for i in 1..n { for j in 1..9 { z[i, j] = 0.5 * z[i - 1, j + 1] + z[i, j - 1] } }", "exact");
    EXPECT_EQ(trial.refusal(LoopInterchange{1, 2}), "swapping loops i and j would reverse a dependence on z");
    trial.apply(LoopSkewing{1, 2, 2});
    trial.expect(R"(
      #1 for i in 1..n { #2 for j in 2 * i + 1..2 * i + 9 {
        #3 z[i, j - 2 * i] = 0.5 * z[i - 1, j + 1 - 2 * i] + z[i, j - 2 * i - 1]
      } })");
    trial.apply(LoopInterchange{1, 2});
    trial.apply(LoopParallelization{1});
    trial.expect(R"(
      #2 for j in 3..2 * n + 7 { #1 map i in max(1, (j - 7) / 2)..min((j - 1) / 2 + 1, n) {
        #3 z[i, j - 2 * i] = 0.5 * z[i - 1, j + 1 - 2 * i] + z[i, j - 2 * i - 1]
      } })");
}

TEST(LoopSkewing, ByANegativeFactorMayReverseADependence) {
    Trial maps(grid), recurrence("for i in 1..n { map j in 0..10 { z[i, j] = z[i - 1, j] + 1.0 } }");
    maps.apply(LoopSkewing{1, 2, -3});
    maps.apply(LoopInterchange{1, 2});
    recurrence.apply(LoopSkewing{1, 2, -1});
    EXPECT_EQ(recurrence.refusal(LoopInterchange{1, 2}), "swapping loops i and j would reverse a dependence on z");
}

TEST(LoopSkewing, Refusals) {
    for (const int64_t factor : {int64_t{0}, INT64_MAX, INT64_MIN})
        EXPECT_EQ(Trial(grid).refusal(LoopSkewing{1, 2, factor}), "the factor must fit 32 bits, and not be 0");
    EXPECT_EQ(Trial(grid).refusal(LoopSkewing{2, 3, 1}), no_loop);
    EXPECT_EQ(Trial(bound).refusal(LoopSkewing{1, 2, 1}), is_bound);
    EXPECT_EQ(Trial(cube).refusal(LoopSkewing{1, 3, 1}), "loop b is not the only child of loop i");
    EXPECT_EQ(Trial("map i in 0..n { map j in 0..i {} }").refusal(LoopSkewing{1, 2, 1}),
              "the bounds of loop j depend on i");
    EXPECT_EQ(Trial("reduce k in 0..3 { map j in 0..10 { z[0, j] += 1.0 } }").refusal(LoopSkewing{1, 2, 1}),
              "an accumulator would move within loop k");
}

TEST(MultiLevelTiling, CutsTilesIntoTiles) {
    Trial trial("for i in 0..n { y[i] = x[i] }");
    EXPECT_EQ(trial.apply(MultiLevelTiling{1, 12, {4}}), (std::vector<ElementId>{3, 4}));
    trial.expect(R"(
      #3 for i_tile in 0..(n + 11) / 12 {
        #4 for i_tile2 in 0..(min(12, n - 12 * i_tile) + 3) / 4 {
          #1 for i in 0..min(4, min(12, n - 12 * i_tile) - 4 * i_tile2) {
            #2 y[i + 12 * i_tile + 4 * i_tile2] = x[i + 12 * i_tile + 4 * i_tile2]
      } } })");
    EXPECT_EQ(Trial(grid).apply(MultiLevelTiling{1, 16, {8, 2}}).size(), 3);
}

TEST(MultiLevelTiling, Refusals) {
    EXPECT_EQ(Trial(grid).refusal(MultiLevelTiling{3, 8, {2}}), no_loop);
    EXPECT_EQ(Trial(bound).refusal(MultiLevelTiling{1, 8, {2}}), is_bound);
    EXPECT_EQ(Trial(grid).refusal(MultiLevelTiling{1, 1, {2}}), "the tile size must be from 2 to 2147483647");
    EXPECT_EQ(Trial(grid).refusal(MultiLevelTiling{1, 8, {}}), "it takes a further size; LoopTiling makes one level");
    for (const int64_t size : {0, 1, 3, 8, 16})
        EXPECT_EQ(Trial(grid).refusal(MultiLevelTiling{1, 16, {8, size}}),
                  fmt::format("the size {} does not cut tiles of 8 into equal parts of at least 2", size));
}

TEST(CollapseToDepth, GivesOuterLoopsTheLargerShare) {
    Trial one(cube), two(cube);
    one.apply(CollapseToDepth{1, 1});
    one.expect("#1 map i_a_b in 0..10 * n { #4 z[i_a_b / 10, 5 * ((i_a_b / 5) % 2) + i_a_b % 5] = 1.0 }");
    two.apply(CollapseToDepth{1, 2});
    two.expect("#1 map i_a in 0..2 * n { #3 map b in 0..5 { #4 z[i_a / 2, b + 5 * (i_a % 2)] = 1.0 } }");
    Trial four("map h in 0..1 { " + cube + " }");
    four.apply(CollapseToDepth{1, 2});
    four.expect("#1 map h_i in 0..n { #3 map a_b in 0..10 { #5 z[h_i, a_b % 5 + 5 * (a_b / 5)] = 1.0 } }");
}

TEST(CollapseToDepth, Refusals) {
    const auto only = [](int count) { return fmt::format("only {} unbound map(s) are perfectly nested here", count); };
    EXPECT_EQ(Trial(grid).refusal(CollapseToDepth{1, 0}), "at least one loop must be left");
    EXPECT_EQ(Trial(grid).refusal(CollapseToDepth{1, 2}), only(2));
    EXPECT_EQ(Trial(grid).refusal(CollapseToDepth{3, 1}), only(0));
    EXPECT_EQ(Trial(bound).refusal(CollapseToDepth{1, 1}), only(0));
    EXPECT_EQ(Trial("map i in 0..n { for j in 0..2 {} }").refusal(CollapseToDepth{1, 1}), only(1));
    EXPECT_EQ(Trial("map i in 0..n { map j in 0..i {} }").refusal(CollapseToDepth{1, 1}),
              "the bounds of loop j depend on another of the loops");
}

TEST(MapDelinearize, UndoesMapCollapse) {
    Trial trial(cube);
    trial.apply(MapCollapse{1, 3});
    trial.apply(MapDelinearize{1});
    trial.expect(R"(
      #1 map i_a_b in 0..n { #5 map i_a_b2 in 0..2 { #6 map i_a_b3 in 0..5 {
        #4 z[i_a_b, 5 * i_a_b2 + i_a_b3] = 1.0
      } } })");
}

TEST(MapDelinearize, Refusals) {
    const auto refusal = [](const std::string& range, const std::string& subscripts) {
        return Trial("for i in " + range + " { z[" + subscripts + "] = 1.0 }").refusal(MapDelinearize{1});
    };
    EXPECT_EQ(Trial(grid).refusal(MapDelinearize{3}), no_loop);
    EXPECT_EQ(Trial(bound).refusal(MapDelinearize{1}), is_bound);
    EXPECT_EQ(refusal("2..10", "0, i / 2"), "loop i does not start at 0; take LoopShift first");
    EXPECT_EQ(refusal("0..10", "i % n, i"), "nothing divides i by a constant");
    EXPECT_EQ(refusal("0..n", "i / 4, i % 4"), "i is divided by 4, of which n may be no multiple");
    EXPECT_EQ(refusal("0..6", "0, i / 2 + i % 3"), "i is divided by 2, of which 3 may be no multiple");
}

}  // namespace
}  // namespace Mln
