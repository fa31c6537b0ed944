// The steps for products of codes.
#include <gmock/gmock.h>

#include "loop/dot_product.hpp"
#include "loop/text.hpp"
#include "loop/transformations/compute_apart.hpp"
#include "loop/transformations/dot_products.hpp"
#include "loop/transformations/trial.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

Trial of_codes(const std::string& body, const std::string& flags = "") {
    return Trial(parse_kernel(fmt::format(
        "kernel k(x: i8[8], wide: u16[8], constant w: u8[5, 8], constant v: u8[8], output y: i32[4]) {} {{ {} }}",
        flags, body)));
}

const std::string product = "y[j] += i32(x[k]) * i32(w[j, k])";

std::string nest_of(const std::string& step, const std::string& reduction = "reduce k in 0..8",
                    const std::string& lanes = "map j in 0..4 vector(4)") {
    return fmt::format("{} {{ {} {{ {} }} }}", reduction, lanes, step);
}

TEST(InterleaveConstant, RewritesEveryRead) {
    Trial trial = of_codes("map j in 0..4 { y[j] = i32(w[j + 1, 5]) + i32(w[0, 2 * j]) }");
    trial.apply(InterleaveConstant{"w", 0, 2, 4});
    trial.expect(
        "#1 map j in 0..4 { #2 y[j] = i32(w[(j + 1) / 2, 1, (j + 1) % 2, 1]) + i32(w[0, j / 2, 0, 2 * (j % 2)]) }");
    EXPECT_EQ(trial.kernel().arguments[2].shape, (Shape{3, 2, 2, 4}));
    EXPECT_EQ(trial.refusal(InterleaveConstant{"w", 0, 2, 4}), "w already has a layout of its own");
}

TEST(InterleaveConstant, Refusals) {
    const Trial trial = of_codes("");
    EXPECT_EQ(trial.refusal(InterleaveConstant{"x", 0, 2, 4}), "x is not a constant argument");
    EXPECT_THAT(trial.refusal(InterleaveConstant{"v", 0, 2, 4}), HasSubstr("v is not a matrix"));
    EXPECT_EQ(trial.refusal(InterleaveConstant{"w", 2, 2, 4}), "a matrix has no axis 2");
    EXPECT_THAT(trial.refusal(InterleaveConstant{"w", 0, 0, 4}), HasSubstr("from 1 to 64"));
    EXPECT_THAT(trial.refusal(InterleaveConstant{"w", 0, 2, 65}), HasSubstr("from 1 to 64"));
}

TEST(WidenStorage, WidensStoresOnce) {
    Trial trial = of_codes("allocate t: i8[]  t[] = -x[1]  y[0] = i32(t[])");
    trial.apply(WidenStorage{1});
    trial.expect("#1 allocate t: i16[]  #2 t[] = i16(-x[1])  #3 y[0] = i32(t[])");
    EXPECT_EQ(trial.refusal(WidenStorage{1}), "t does not hold bytes or 16-bit floats");
    EXPECT_EQ(trial.refusal(WidenStorage{2}), "store #2 is not an allocation");
    for (const std::string use : {"y[0] = i32(t[] * t[])", "t[] += x[0]"})
        EXPECT_EQ(of_codes("allocate t: i8[]  t[] = x[1] " + use).refusal(WidenStorage{1}),
                  "t is not just stored and widened");
}

TEST(DotProductTiling, BindsTheReduction) {
    Trial trial = of_codes(nest_of(product));
    trial.apply(DotProductTiling{1, 4});
    trial.expect("#1 reduce k in 0..8 dot(4) { #2 map j in 0..4 vector(4) { #3 " + product + " } }");
}

TEST(DotProductTiling, Refusals) {
    const auto refusal = [](const std::string& body, int64_t group = 4) {
        return of_codes(body).refusal(DotProductTiling{1, group});
    };
    EXPECT_THAT(refusal(nest_of(product), 3), HasSubstr("2 or 4 products"));
    EXPECT_THAT(refusal(nest_of(product, "reduce k in 0..6")), HasSubstr("a multiple of 4"));
    EXPECT_THAT(refusal(nest_of(product, "for k in 0..8")), HasSubstr("not a reduction"));
    EXPECT_THAT(refusal(nest_of(product, "reduce k in 0..8", "map j in 0..4")), HasSubstr("a vector map"));
    EXPECT_THAT(refusal(nest_of(product, "reduce k in 0..8", "map j in 1..4 vector(4)")),
                HasSubstr("does not start at 0"));
    for (const std::string step :
         {"y[j] += i32(x[k]) + i32(w[j, k])", "y[j] += i32(x[j]) * i32(w[j, k])", "y[j] max= i32(x[k]) * i32(w[j, k])"})
        EXPECT_THAT(refusal(nest_of(step)), HasSubstr("products of small integers"));
    for (const int64_t group : {2, 4})
        EXPECT_THAT(refusal(nest_of("y[j] += i32(wide[k]) * i32(w[j, k])"), group),
                    HasSubstr("u16 do not fill a lane"));
    EXPECT_EQ(of_codes(nest_of(product), "on cuda").refusal(DotProductTiling{1, 4}), "kernel k is not a CPU's");
}

TEST(ValueRanges, FollowMasksAndShifts) {
    const auto range = [](const std::string& text) {
        const ValueRange found = range_of(of_codes("let a = " + text).kernel().body[0].as<Let>()->value);
        return std::pair(found.least, found.most);
    };
    using Range = std::pair<int64_t, int64_t>;
    EXPECT_EQ(range("x[0]"), Range(-128, 127));
    EXPECT_EQ(range("and(shift_right(v[0], u8(index(4))), 15:u8)"), Range(0, 15));
    EXPECT_EQ(range("or(and(v[0], 15:u8), shift_left(shift_right(v[1], 6:u8), 4:u8))"), Range(0, 63));
    EXPECT_EQ(range("shift_left(and(v[0], 15:u8), 5:u8)"), Range(0, 255));
    EXPECT_EQ(range("i8(and(v[0], 129:u8))"), Range(-128, 127));
    EXPECT_EQ(range("and(v[0], 15:u8) - 8:u8"), Range(0, 255));
}

TEST(ComputeApart, StagesTheSecondFactor) {
    Trial trial = of_codes("map j in 0..4 { reduce k in 0..8 { y[j] += i32(x[k]) * (i32(w[j, k]) - 8:i32) } }");
    trial.apply(ComputeApart{3});
    trial.expect(R"(#4 allocate factor: i32[4, 8]
                    #5 map j2 in 0..4 { #6 map k2 in 0..8 { #7 factor[j2, k2] = i32(w[j2, k2]) - 8:i32 } }
                    #1 map j in 0..4 { #2 reduce k in 0..8 { #3 y[j] += i32(x[k]) * factor[j, k] } })");
}

TEST(ComputeApart, Refusals) {
    const auto refusal = [](const std::string& body, ElementId step) {
        return of_codes(body).refusal(ComputeApart{step});
    };
    EXPECT_EQ(refusal("y[0] += i32(v[0])", 1), "#1 does not accumulate a product");
    EXPECT_EQ(refusal("reduce k in 0..9 { if k < 8 { y[0] += i32(x[k]) * i32(v[k]) } }", 3), "#3 is under a condition");
    EXPECT_THAT(refusal("y[0] += i32(v[0]) * i32(x[0])", 1), HasSubstr("uses x"));
    EXPECT_THAT(refusal("reduce k in 1..8 { y[0] += i32(x[k]) * i32(v[k - 1]) }", 2), HasSubstr("uses k"));
    EXPECT_EQ(refusal("reduce k in 0..9 { reduce u in 0..min(1, 8 - k) { y[0] += i32(x[k]) * i32(v[k]) } }", 3),
              "loop u may skip some values of the factor");
}

}  // namespace
}  // namespace Mln
