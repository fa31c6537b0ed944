// The step that gives each iteration of a reduction an accumulator of its own.
#include "loop/transformations/partial_results.hpp"

#include <gmock/gmock.h>

#include "loop/transformations/trial.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

/// Statement 4 is the loop.
std::string reducing(const std::string& loop) {
    return "map i in 0..n { allocate s: f32[] private  s[] = 1.0 " + loop + " y[i] = s[] }";
}

TEST(PartialResults, CombinesThemInASecondLoop) {
    Trial trial(reducing("reduce j in 0..7 { reduce k in 0..10 { s[] += m[i, k] * w[k, j] } }"));
    EXPECT_EQ(trial.apply(PartialResults{4}), 12);
    trial.expect(R"(#1 map i in 0..n { #2 allocate s: f32[] private  #3 s[] = 1.0
        #8 allocate partial: f32[7] private
        #4 map j in 0..7 { #9 allocate own: f32[] private  #10 own[] = 0.0
            #5 reduce k in 0..10 { #6 own[] += m[i, k] * w[k, j] }  #11 partial[j] = own[] }
        #12 reduce j in 0..7 { #13 s[] += partial[j] }
        #7 y[i] = s[] })");
}

TEST(PartialResults, Refusals) {
    const auto refusal = [](const std::string& loop, const std::string& flags = "") {
        return Trial(reducing(loop), flags).refusal(PartialResults{4});
    };
    for (const std::string loop : {"for k in 0..7", "reduce k in 1..7", "reduce k in 0..n", "reduce k in 0..65"})
        EXPECT_THAT(refusal(loop + " { s[] += x[i] }"), HasSubstr("is not a reduce from 0 to a constant")) << loop;
    EXPECT_THAT(refusal("reduce k in 0..7 { z[i, 0] += x[i] }"), HasSubstr("does more than reduce into one scalar"));
    EXPECT_THAT(refusal("reduce k in 0..7 { s[] += x[i]  z[i, 0] += x[i] }"), HasSubstr("does more than reduce"));
    EXPECT_THAT(refusal("reduce k in 0..7 { s[] += m[i, k] }", "exact"), HasSubstr("exact"));
}

}  // namespace
}  // namespace Mln
