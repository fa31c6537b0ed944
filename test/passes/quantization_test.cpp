// The steps for dtype = i8, u8 and i16.
#include "passes/harness.hpp"

namespace Mln::Test {
namespace {

using testing::HasSubstr;

const std::string i8 = "policy(dtype = i8)";

std::string dense(const std::string& policy = i8, const std::string& weight = R"(WEIGHT(key = "w", shape = [2, 3]))") {
    return fmt::format(R"(
        %1 = CIRCLEINPUT(shape = [n, 3])
        %2 = {}
        %3 = FULLY_CONNECTED(%1, %2) {}
        %4 = CIRCLEOUTPUT(%3))",
                       weight, policy);
}

Request round_operand(const std::string& scales = "0.01", int64_t zero_point = 0, int64_t operand = 0) {
    return {"QuantizeOperand", {3}, {{"operand", operand}, {"scales", scales}, {"zero_point", zero_point}}};
}

Request multiply_codes(const std::string& means = "", const std::string& nudges = "") {
    return {"QuantizeProducts", {3}, {{"means", means}, {"nudges", nudges}}};
}

std::string refusal_on_codes(const Request& request, const std::string& policy = i8) {
    Recorder<Graph> recorder(graph_of(dense(policy)));
    EXPECT_EQ(try_step(recorder, round_operand()), accepted);
    return try_step(recorder, request).value_or("accepted");
}

TEST(QuantizeOperand, PassesTheFactorThroughCodes) {
    expect_steps(dense(), {round_operand("0.015625", 5)},
                 fmt::format(R"(
        %1 = CIRCLEINPUT(shape = [n, 3])
        %2 = WEIGHT(key = "w", shape = [2, 3])
        %5 = CIRCLECONST(dtype = "f32", shape = [], reals = [0.015625]) {0}
        %6 = CIRCLECONST(dtype = "i8", shape = [], integers = [5]) {0}
        %7 = QUANTIZE(%1, %5, %6) {0}
        %8 = DEQUANTIZE(%7, %5, %6) {0}
        %3 = FULLY_CONNECTED(%8, %2) {0}
        %4 = CIRCLEOUTPUT(%3))",
                             i8),
                 0.03);
}

TEST(QuantizeOperand, Refusals) {
    expect_refusal(dense(""), round_operand(), "is not i8, u8 or i16");
    expect_refusal(dense(i8, R"(WEIGHT(key = "w", shape = [2, 3]) policy(dtype = f32))"), round_operand(),
                   "has a dtype of its own");
    expect_refusal(dense(), round_operand("0.01", 0, 1), "is no factor that is computed at run time");
    expect_refusal(dense(), round_operand("0.01", 0, 2), "is no factor that is computed at run time");
    for (const char* scales : {"", "0", "-1", "inf", "0.1,0.2"})
        expect_refusal(dense(), round_operand(scales), "not numbers above 0");
    expect_refusal(dense(), round_operand("0.1 0.2"), "cannot take 2 scales");
    expect_refusal(dense(), round_operand("0.01", 128), "is not from -128 to 127");
    expect_refusal("%1 = CIRCLEINPUT(shape = [n])\n%3 = RELU(%1) " + i8 + "\n%4 = CIRCLEOUTPUT(%3)", round_operand(),
                   "is no convolution or matrix product");
}

TEST(QuantizeProducts, SumsIntegers) {
    const Request codes = round_operand("0.01 0.02 0.008", -1);
    EXPECT_THAT(text_after(dense(), {codes, multiply_codes("0.1 0 -0.1")}, 0.03), HasSubstr("i32[n, 2]"));
    EXPECT_THAT(text_after(dense(), {codes, multiply_codes("", "454434")}, 0.05),
                HasSubstr("0, 1.0, 0.0, 0.0, -1.0, 0"));
    EXPECT_THAT(text_after(dense("policy(dtype = i16)"), {round_operand("0.0001"), multiply_codes()}, 3e-4),
                HasSubstr("i64[n, 2]"));
}

TEST(QuantizeProducts, Refusals) {
    expect_refusal(dense(""), multiply_codes(), "is not i8, u8 or i16");
    expect_refusal(dense(), multiply_codes(), "neither constant nor codes");
    EXPECT_THAT(refusal_on_codes(multiply_codes("one")), HasSubstr("means are not numbers"));
    EXPECT_THAT(refusal_on_codes(multiply_codes("1 2")), HasSubstr("cannot take 2 means"));
    EXPECT_THAT(refusal_on_codes(multiply_codes("", "444449")), HasSubstr("not digits from 0 to 8"));
    EXPECT_THAT(refusal_on_codes(multiply_codes("", "44444")), HasSubstr("cannot take 5 nudges"));
    EXPECT_THAT(refusal_on_codes(multiply_codes("", "444444"), "policy(dtype = i16)"),
                HasSubstr("cannot take 6 nudges"));
}

std::string lookup(const std::string& policy = i8, const std::string& shape = "[5, 7]", int axis = 0) {
    return fmt::format(R"(
        %1 = CIRCLEINPUT(dtype = "i32", shape = [n])
        %2 = WEIGHT(key = "table", shape = {})
        %3 = GATHER(%2, %1, axis = {}) {}
        %4 = CIRCLEOUTPUT(%3))",
                       shape, axis, policy);
}

TEST(QuantizeTable, LooksUpCodesAndScales) {
    const std::string text = text_after(lookup(), {{"QuantizeTable", {3}}}, 0.005);
    EXPECT_THAT(text, HasSubstr("i8[n, 7]"));
    EXPECT_THAT(text, HasSubstr("f32[n, 1]"));
}

TEST(QuantizeTable, Refusals) {
    const Request step{"QuantizeTable", {3}};
    expect_refusal(dense(), step, "is no GATHER");
    expect_refusal(lookup(""), step, "is not i8, u8 or i16");
    expect_refusal(lookup(i8, "[5]"), step, "does not look up rows");
    expect_refusal(lookup(i8, "[5, 7]", 1), step, "does not look up rows");
}

}  // namespace
}  // namespace Mln::Test
