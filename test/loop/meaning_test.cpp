// The evaluator and the dependence test.
#include <isl/version.h>

#include <cmath>

#include "loop/dependence.hpp"
#include "loop/evaluate.hpp"
#include "loop/text.hpp"
#include "support/faulty_texts.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

Elements reals(const std::vector<double>& values) {
    return {values.begin(), values.end()};
}

/// The last argument after the kernel has run.
Elements run(const std::string& text, std::vector<Elements> arguments, int64_t n = 0) {
    evaluate(parse_kernel(text), {{"n", n}}, arguments);
    return arguments.back();
}

/// The value of an expression, as text.
std::string value_of(const std::string& expr) {
    const DType dtype = parse_kernel("kernel k() { let a = " + expr + "}").body[0].as<Let>()->value.dtype;
    const Elements result = run(fmt::format("kernel k(output y: {}[]) {{ y[] = {} }}", name_of(dtype), expr), {{}});
    return text_of(Expr{.dtype = dtype, .constant = result.at(0)});
}

TEST(Evaluate, FollowsTheRulesOfEachOperation) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"16777216.0 + 1.0 + 1.0", "16777216.0"},
        {"2048:f16 + 1:f16", "2048.0:f16"},
        {"300:f16 * 300:f16", "inf:f16"},
        {"1.0 / 3.0 - 0.25", "0.08333334"},
        {"-(0.0)", "-0.0"},
        {"sqrt(abs(-2.0))", "1.4142135"},
        {"exp(1.0)", "2.7182817"},
        {"erf(1.0)", "0.8427008"},
        {"tanh(1.0)", "0.7615942"},
        {"min(1.0, nan)", "nan"},
        {"max(nan, 1.0)", "nan"},
        {"min(0.0, -0.0)", "0.0"},
        {"max(-0.0, 0.0)", "-0.0"},
        {"nan == nan", "false"},
        {"select(1.0 < 2.0, 3, 4)", "3"},
        {"127:i8 + 1:i8", "-128:i8"},
        {"0:u4 - 1:u4", "15:u4"},
        {"abs(-128:i8)", "-128:i8"},
        {"9223372036854775807 * 2", "-2"},
        {"-7 / 2", "-3"},
        {"7 / 0", "0"},
        {"-9223372036854775808 / -1", "-9223372036854775808"},
        {"min(-1, 1) + max(-1, 5)", "4"},
        {"1:u64 < 18446744073709551615:u64", "true"},
        {"18446744073709551615:u64 / 2:u64", "9223372036854775807:u64"},
        {"f32(18446744073709551615:u64)", "1.8446744e+19"},
        {"i64(f32(1152921573326323713))", "1152921642045800448"},
        {"i8(-300.5)", "-128:i8"},
        {"i32(-2.9)", "-2:i32"},
        {"i32(nan)", "0:i32"},
        {"u8(257)", "1:u8"},
        {"bool(0.5)", "true"},
        {"index(-7 / 2)", "-4"},
    };
    for (const auto& [expr, expected] : cases) EXPECT_EQ(value_of(expr), expected) << expr;
}

TEST(Combiner, IsSimpleOnlyWithTheUsualIdentity) {
    const auto op_with = [](const std::string& identity) {
        const std::string step = "accumulate (y[]) with (1.0) by (a0 + b0) identity (" + identity + ")";
        return simple_op(parse_kernel("kernel k(output y: f32[]) {" + step + "}").body[0].as<Accumulate>()->combiner);
    };
    EXPECT_EQ(op_with("0.0"), Op::Add);
    EXPECT_EQ(op_with("-0.0"), std::nullopt);
    EXPECT_EQ(op_with("1.0 + 1.0"), std::nullopt);
}

TEST(Evaluate, RunsLoopsGuardsAndDataDependentIndices) {
    const std::string kernel = R"(kernel k(x: f32[3], ids: i64[n], output y: f32[n]) {
      dimension n in 1..8
      for i in 0..n {
        index row = ids[i] in 0..3
        allocate sum: f32[] private
        sum[] = 0.0
        reduce j in 0..2 vector(8) { sum[] += when(row + j < 3) { x[row + j] } else { 100.0 } }
        if i >= 1 { y[i] = sum[] + y[i - 1] } else { y[i] = sum[] }
      }
    })";
    EXPECT_EQ(run(kernel, {reals({1, 2, 4}), {int64_t{2}, int64_t{0}, int64_t{1}}, {}}, 3), reals({104, 107, 113}));
}

TEST(Evaluate, HonoursStridesAndOffset) {
    const std::string kernel =
        R"(kernel k(x: f32[2, 2] strides(1, 3) offset(1), output y: f32[4] strides(-1) offset(n)) {
      dimension n in 1..8
      map i in 0..4 { y[i] = x[i / 2, i % 2] }
    })";
    EXPECT_EQ(run(kernel, {reals({0, 1, 2, 3, 4, 5}), reals({9})}, 4), reals({9, 5, 2, 4, 1}));
}

TEST(Evaluate, UpdatesATupleAllAtOnce) {
    const std::string online_softmax = R"(kernel k(x: f64[3], output y: f64[2]) {
      y[0] = -inf:f64
      y[1] = 0:f64
      reduce i in 0..3 {
        accumulate (y[0], y[1]) with (x[i], 1:f64)
          by (max(a0, b0), a1 * exp(a0 - max(a0, b0)) + b1 * exp(b0 - max(a0, b0))) identity (-inf:f64, 0:f64)
      }
    })";
    const Elements result = run(online_softmax, {reals({1, 3, 2}), {}});
    EXPECT_EQ(result[0], Scalar(3.0));
    EXPECT_NEAR(std::get<double>(result[1]), std::exp(-2) + 1 + std::exp(-1), 1e-15);
}

TEST(Evaluate, ReportsFaults) {
    const auto run_body = [](const std::string& body) {
        run("kernel k(x: f32[2, 2], output y: f32[2]) {" + body + "}", {reals({1, 2, 3, 4}), {}});
    };
    expect_faults(run_body,
                  {
                      {"y[0] = x[0, 2]", "kernel k: x[0, 2] is outside the shape [2, 2]"},
                      {"y[-1] = 1.0", "y[-1] is outside"},
                      {"y[0] = select(true, 1.0, x[2, 0])", "x[2, 0] is outside"},
                      {"y[1] += 1.0", "y[1] is read before it is written"},
                      {"for i in 0..2 { allocate t: f32[] if i < 1 { t[] = 1.0 } y[i] = t[] }", "t[] is read before"},
                      {"allocate t: f32[] t[] = 1.0 t[] = y[0] y[1] = t[]", "t[] is read before"},
                      {"index i = 2 in 0..2", "index i is 2, which is outside 0..2"},
                  });
    EXPECT_THAT(message_of([] { run("kernel k(x: f32[2]) {}", {reals({1})}); }), HasSubstr("needs 2 elements"));
    EXPECT_THAT(message_of([] { run("kernel k() {}", {{}}); }), HasSubstr("takes 0 argument(s)"));
}

using enum Direction;

/// Asks about the loop with id 100.
std::string conflict(const std::string& body, const std::vector<Direction>& directions) {
    const std::string head = R"(kernel k(ids: i64[n], output a: f32[n, n], output v: f32[n]) {
      dimension n in 1..64
      dimension even in 2..64 multiple_of 2
    )";
    return find_dependence(parse_kernel(head + body + "}"), 100, directions).value_or("none");
}

std::string conflict_in_loop(const std::string& body) {
    return conflict("#100 for i in 0..n {" + body + "}", {Forward});
}

TEST(Dependence, UsesTheIslThatIsBuiltOnGmp) {
    EXPECT_THAT(isl_version(), HasSubstr("GMP"));
}

TEST(Dependence, FindsTheDirectionOfADistance) {
    const std::string skewed = "#100 for i in 1..n { for j in 0..n - 1 { a[i, j] = a[i - 1, j + 1] } }";
    EXPECT_EQ(conflict(skewed, {Forward, Backward}), "a");
    EXPECT_EQ(conflict(skewed, {Backward, Forward}), "a");
    EXPECT_EQ(conflict(skewed, {Forward, Any}), "a");
    EXPECT_EQ(conflict(skewed, {Forward}), "a");
    EXPECT_EQ(conflict(skewed, {Forward, Forward}), "none");
    EXPECT_EQ(conflict(skewed, {Forward, Same}), "none");
    EXPECT_EQ(conflict(skewed, {Same, Forward}), "none");
}

TEST(Dependence, NeedsAWriteToABufferFromOutside) {
    EXPECT_EQ(conflict_in_loop("v[i] = v[i] + a[0, 0]"), "none");
    EXPECT_EQ(conflict_in_loop("v[i] = v[i + 1]"), "v");
    EXPECT_EQ(conflict_in_loop("v[0] += 1.0"), "v");
    EXPECT_EQ(conflict_in_loop("allocate t: f32[] t[] = 1.0 v[i] = t[]"), "none");
    EXPECT_EQ(conflict("allocate t: f32[] #100 for i in 0..n { t[] = 1.0 }", {Forward}), "t");
}

TEST(Dependence, UsesBoundsConditionsAndOuterLoops) {
    EXPECT_EQ(conflict_in_loop("v[i] = v[i + n]"), "none");
    EXPECT_EQ(conflict_in_loop("v[2 * i] = v[2 * i + even + 1]"), "none");
    EXPECT_EQ(conflict_in_loop("if i < 1 { v[0] = 1.0 }"), "none");
    EXPECT_EQ(conflict_in_loop("if i < 1 {} else { v[0] = 1.0 }"), "v");
    EXPECT_EQ(conflict("for and in 1..n { #100 for i in 1..n { a[and, i] = a[and - 1, i - 1] } }", {Forward}), "none");
}

TEST(Dependence, ExpressesQuotientsRemaindersAndExtrema) {
    EXPECT_EQ(conflict_in_loop("a[i / 4, i % 4] = 1.0"), "none");
    EXPECT_EQ(conflict_in_loop("v[i / 4] = 1.0"), "v");
    EXPECT_EQ(conflict_in_loop("v[i % 4] = 1.0"), "v");
    EXPECT_EQ(conflict_in_loop("for j in max(0, i - 9)..min(4, n - 4 * i) { v[4 * i + j] = 1.0 }"), "none");
    EXPECT_EQ(conflict_in_loop("for j in 0..min(5, n - 4 * i) { v[4 * i + j] = 1.0 }"), "v");
    EXPECT_EQ(conflict_in_loop("v[-3 * min(i, 64)] = 1.0"), "none");
}

TEST(Dependence, TakesTheInexpressibleToConflict) {
    EXPECT_EQ(conflict_in_loop("v[i * i] = 1.0"), "v");
    EXPECT_EQ(conflict_in_loop("v[i % n] = 1.0"), "v");
    EXPECT_EQ(conflict_in_loop("index row = ids[i] in 0..n v[row] = 1.0"), "v");
    EXPECT_EQ(conflict_in_loop("a[i * i, i] = 1.0"), "none");
    EXPECT_EQ(conflict_in_loop("v[i + n * even] = 1.0"), "none");
}

}  // namespace
}  // namespace Mln
