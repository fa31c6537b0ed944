// The steps that give code a version for each value.
#include "loop/transformations/versions.hpp"

#include <gmock/gmock.h>

#include "loop/text.hpp"
#include "loop/transformations/trial.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

TEST(FixDimensions, CopiesTheGeneralVersionEachTime) {
    Trial trial("map i in 0..n { y[i] = x[n - 1 - i] }");
    trial.apply(FixDimensions{{7}});
    trial.apply(FixDimensions{{1}});
    trial.expect(R"(
      #3 if min(7 - n, n - 7) >= 0 {
        #4 map i in 0..7 { #5 y[i] = x[6 - i] }
      } else {
        #6 if 1 >= n { #7 map i in 0..1 { #8 y[i] = x[-i] } } else { #1 map i in 0..n { #2 y[i] = x[n - i - 1] } }
      })");
}

TEST(FixDimensions, LeavesAConditionThatTellsTheSizes) {
    const Kernel kernel = parse_kernel(R"(kernel k(output y: f32[h, w]) {
      dimension h in 2..8 multiple_of 2
      dimension w in 1..17
      map i in 0..h { map j in 0..w { y[i, j] = 1.0 } }
    })");
    using Fixed = std::map<std::string, int64_t>;
    const auto fixed_by = [&](const FixDimensions& step) {
        Trial trial(kernel);
        trial.apply(step);
        return sizes_fixed_by(trial.kernel().body.front().as<If>()->condition, kernel.dimensions);
    };
    for (const int64_t h : {2, 4, 8})
        for (const int64_t w : {1, 7, 17}) EXPECT_EQ(fixed_by({{h, w}}), (Fixed{{"h", h}, {"w", w}}));
    EXPECT_EQ(fixed_by({{FixDimensions::open, 7}}), (Fixed{{"w", 7}}));
    EXPECT_EQ(sizes_fixed_by(Index::variable("w") - 7, kernel.dimensions), Fixed{});
    EXPECT_EQ(Trial(kernel).refusal(FixDimensions{{3, 7}}), "h is never 3");
}

TEST(FixDimensions, Refusals) {
    const Trial trial("y[0] = x[7 / (n - 5)]");
    EXPECT_THAT(trial.refusal(FixDimensions{{7, 7}}), HasSubstr("one size for each"));
    EXPECT_EQ(trial.refusal(FixDimensions{{FixDimensions::open}}), "it fixes no dimension");
    EXPECT_EQ(trial.refusal(FixDimensions{{0}}), "n is never 0");
    EXPECT_EQ(trial.refusal(FixDimensions{{101}}), "n is never 101");
    EXPECT_THAT(trial.refusal(FixDimensions{{5}}), HasSubstr("divided by 0"));
    Kernel on_gpu = trial.kernel();
    on_gpu.device = Device::Cuda;
    EXPECT_EQ(Trial(on_gpu).refusal(FixDimensions{{7}}), "the kernel is a GPU's");
}

TEST(RemainderCases, GivesEachCountAVersion) {
    Trial trial("if n >= 50 {} else { map i in 0..n % 3 unroll { y[i] = x[i] } }");
    trial.apply(RemainderCases{1, 2});
    trial.expect(R"(
      #1 if n >= 50 {
      } else {
        #4 if n % 3 >= 2 {
          #5 map i in 0..2 unroll { #6 y[i] = x[i] }
        } else {
          #7 if n % 3 >= 1 {
            #8 map i in 0..1 unroll { #9 y[i] = x[i] }
          } else {
            #2 map i in 0..0 unroll { #3 y[i] = x[i] }
          }
        }
      })");
}

TEST(RemainderCases, KeepsTheMeaningOfAnyEnd) {
    for (const std::string end : {"2 * (n % 4) - 2", "min(5, n)", "min(4, n - 3)", "n % 4 - n % 2"})
        Trial("if n >= 50 {} else { map i in 0.." + end + " { z[0, i] = x[0] } }").apply(RemainderCases{1, 2});
}

TEST(RemainderCases, Refusals) {
    const Trial trial(R"(if n >= 50 { map a in 0..n % 3 {} } else {
      map b in 0..n { map c in 0..b % 3 {} }  map d in 0..3 {}  map e in 1..n % 5 {}  y[0] = 1.0 })");
    EXPECT_THAT(trial.refusal(RemainderCases{1, 2}), HasSubstr("not in the second arm"));
    EXPECT_THAT(trial.refusal(RemainderCases{3, 4}), HasSubstr("not in the second arm"));
    EXPECT_EQ(trial.refusal(RemainderCases{1, 4}), "the end of loop c changes within the arm");
    for (const ElementId loop : {3, 5, 6})
        EXPECT_THAT(trial.refusal(RemainderCases{1, loop}), HasSubstr("one of 2 to 16 ends"));
    EXPECT_EQ(trial.refusal(RemainderCases{1, 7}), "store #7 is not a loop");
}

}  // namespace
}  // namespace Mln
