// The transformations that windows and chains of stages take.
#include <gmock/gmock.h>

#include "loop/text.hpp"
#include "loop/transformations/borders.hpp"
#include "loop/transformations/fusion.hpp"
#include "loop/transformations/trial.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

TEST(LoopPartition, LeavesTheMiddleWithoutGuards) {
    Trial trial("map i in 0..n { y[i] = when(i >= 1, n >= i + 2) { x[i - 1] + x[i + 1] } else { 0.0 } }");
    trial.apply(LoopPartition{1, 1, Index::variable("n") - 1});
    trial.expect(R"(
      #3 map i in 0..1 { #4 y[i] = 0.0 }
      #1 map i in 1..n - 1 { #2 y[i] = x[i - 1] + x[i + 1] }
      #5 map i in max(1, n - 1)..n { #6 y[i] = 0.0 })");
}

TEST(LoopPartition, MakesNoLoopThatIsAlwaysEmpty) {
    Trial trial("map i in 0..n { y[i] = x[i] }");
    EXPECT_EQ(trial.apply(LoopPartition{1, -2, 7}).before, 0);
    trial.expect("#1 map i in 0..min(7, n) { #2 y[i] = x[i] }  #3 map i in 7..n { #4 y[i] = x[i] }");
    EXPECT_THAT(trial.refusal(LoopPartition{1, Index::variable("i"), 2}), HasSubstr("i is not in scope"));
    EXPECT_THAT(trial.refusal(LoopPartition{1, 0, Index::variable("k")}), HasSubstr("k is not in scope"));
    EXPECT_THAT(trial.refusal(LoopPartition{2, 0, 1}), HasSubstr("is not a loop"));
}

TEST(LoopUnswitching, TestsOnceWhatAnIterationCannotChange) {
    Trial trial(R"(map i in 0..n { map j in 0..10 {
      z[i, j] = when(i >= 1, j >= 1) { m[i - 1, j - 1] } else { 0.5 } * when(j >= 2) { x[i] } else { 2.0 } } })");
    trial.apply(LoopUnswitching{1});
    trial.expect(R"(
      #1 map i in 0..n {
        #4 if i >= 1 {
          #2 map j in 0..10 {
            #3 z[i, j] = when(j >= 1) { m[i - 1, j - 1] } else { 0.5 } * when(j >= 2) { x[i] } else { 2.0 }
          }
        } else {
          #5 map j in 0..10 { #6 z[i, j] = 0.5 * when(j >= 2) { x[i] } else { 2.0 } }
        }
      })");
}

TEST(LoopUnswitching, Refuses) {
    Trial trial("map i in 0..n { map j in 0..10 { z[i, j] = when(i >= j) { x[i - j] } else { 0.0 } } }");
    EXPECT_THAT(trial.refusal(LoopUnswitching{1}), HasSubstr("no guard has a condition that stays the same"));
    EXPECT_THAT(trial.refusal(LoopUnswitching{3}), HasSubstr("is not a loop"));
    trial.apply(UnrollTransform{2});
    EXPECT_THAT(trial.refusal(LoopUnswitching{2}), HasSubstr("already unrolled"));
}

const std::string stage = "allocate t: f32[n]  map a in 0..n { t[a] = 2.0 * x[a] } ";
const std::string reader = "map i in 0..n { y[i] = t[i] }";
const std::string stencil = "map i in 0..n { y[i] = when(i >= 1, n >= i + 2) { t[i - 1] + t[i + 1] } else { 0.0 } }";

TEST(MapFusion, ShrinksATemporaryToATile) {
    Trial trial(stage + reader);
    const ElementId first = trial.apply(LoopTiling{2, 4}), second = trial.apply(LoopTiling{4, 4});
    trial.apply(VectorizeTransform{2, 4});
    trial.apply(MapFusion{first, second});
    trial.expect(R"(
      #6 map a_tile in 0..(n + 3) / 4 {
        #1 allocate t: f32[4] private
        #2 map a in 0..min(4, n - 4 * a_tile) vector(4) { #3 t[a] = 2.0 * x[a + 4 * a_tile] }
        #4 map i in 0..min(4, n - 4 * a_tile) { #5 y[4 * a_tile + i] = t[i] }
      })");
}

TEST(MapFusion, KeepsWhatOthersRead) {
    Trial trial(stage + "allocate u: f32[n]  map i in 0..n { u[i] = t[i] }  map j in 0..n { y[j] = u[j] * t[0] }");
    trial.apply(MapFusion{2, 5});
    trial.expect(R"(
      #1 allocate t: f32[n]  #4 allocate u: f32[n]
      #2 map a in 0..n { #3 t[a] = 2.0 * x[a]  #6 u[a] = t[a] }
      #7 map j in 0..n { #8 y[j] = u[j] * t[0] })");
}

TEST(MapFusion, Refuses) {
    const MapFusion step{2, 4};
    EXPECT_THAT(Trial(stage + stencil).refusal(step), HasSubstr("different iterations may meet in t"));
    EXPECT_THAT(Trial(stage + "map i in 0..n { y[i] = t[0] }").refusal(step), HasSubstr("may meet in t"));
    EXPECT_THAT(Trial(stage + "map i in 1..n { y[i] = t[i] }").refusal(step), HasSubstr("the same bounds"));
    EXPECT_THAT(Trial(stage + "for i in 0..n { y[i] = t[i] }").refusal(step), HasSubstr("are not maps"));
    EXPECT_THAT(Trial(stage + "reduce i in 0..n { y[0] += t[i] }").refusal(step), HasSubstr("is a reduction"));
    EXPECT_THAT(Trial(stage + "map i in 0..n { let a = t[i]  y[i] = a }").refusal(step), HasSubstr("called a"));
    EXPECT_THAT(Trial(stage + "y[0] = 1.0 " + reader).refusal(MapFusion{2, 5}), HasSubstr("right after"));
    EXPECT_THAT(Trial(stage + reader).refusal(MapFusion{4, 2}), HasSubstr("right after"));
    EXPECT_THAT(Trial(stage + reader, "on cuda").refusal(step), HasSubstr("a GPU's"));
}

TEST(TileFusion, RunsTheReaderBehindThroughARing) {
    Trial trial(stage + stencil);
    trial.apply(TileFusion{2, 4});
    EXPECT_THAT(text_of(trial.kernel()), HasSubstr("allocate t: f32[3] private"));
    EXPECT_THAT(text_of(trial.kernel()), HasSubstr("#2 for a in 0..n + 1 {"));
    EXPECT_THAT(text_of(trial.kernel()), HasSubstr("#3 t[a % 3] = 2.0 * x[a]"));

    Trial tiled(stage + stencil);
    const ElementId first = tiled.apply(LoopTiling{2, 4}), second = tiled.apply(LoopTiling{4, 4});
    tiled.apply(TileFusion{first, second});
    EXPECT_THAT(text_of(tiled.kernel()), HasSubstr("allocate t: f32[9] private"));
}

TEST(TileFusion, Refuses) {
    const TileFusion step{2, 4};
    EXPECT_THAT(Trial(stage + "map i in 1..n { y[i] = t[i] }").refusal(step), HasSubstr("start at 0"));
    EXPECT_THAT(Trial(stage + "map i in 0..n { y[i] = x[i] }").refusal(step), HasSubstr("reads nothing"));
    EXPECT_THAT(Trial(stage + "map i in 0..n { t[i] = x[i] }").refusal(step), HasSubstr("writes t"));
    EXPECT_THAT(Trial(stage + "map i in 0..n / 2 { y[i] = t[2 * i] }").refusal(step), HasSubstr("in step"));
}

}  // namespace
}  // namespace Mln
