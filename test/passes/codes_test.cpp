// The steps for what codecs decode.
#include "graph/lower.hpp"
#include "loop/text.hpp"
#include "passes/harness.hpp"

namespace Mln::Test {
namespace {

const std::string weights = R"(
    %1 = CIRCLEINPUT(shape = [n, 8])
    %2 = WEIGHT(key = "codes", dtype = "u8", shape = [3, 4], encoded = 1)
    %3 = WEIGHT(key = "scales", shape = [3, 2], encoded = 1)
)";
const std::string decoding = R"(
    %4 = UNPACK_BITS(%2, bits = 4)
    %5 = BLOCK_DEQUANTIZE(%4, %3, zero_point = 8)
)";

std::string product(const std::string& rounding = "BLOCK_DEQUANTIZE(%6, %6.1)", const std::string& policy = "") {
    return weights + decoding +
           fmt::format(R"(
        %6 = BLOCK_QUANTIZE(%1, block = 8)
        %7 = {}
        %8 = WEIGHT(key = "bias", shape = [3])
        %9 = FULLY_CONNECTED(%7, %5, %8) {}
        %10 = CIRCLEOUTPUT(%9))",
                       rounding, policy);
}

TEST(UseIntegerProducts, MultipliesTheCodes) {
    expect_steps(product(), {{"UseIntegerProducts", {9}}}, weights + R"(
        %4 = UNPACK_BITS(%2, bits = 4)
        %6 = BLOCK_QUANTIZE(%1, block = 8)
        %8 = WEIGHT(key = "bias", shape = [3])
        %11 = BLOCK_FULLY_CONNECTED(%6, %6.1, %4, %3, zero_point = 8)
        %12 = ADD(%11, %8)
        %10 = CIRCLEOUTPUT(%12))");
}

TEST(UseIntegerProducts, Refusals) {
    const Request step{"UseIntegerProducts", {9}};
    expect_refusal(product(), {"UseIntegerProducts", {7}}, "is no FULLY_CONNECTED");
    expect_refusal(product("RELU(%1)"), step, "is no BLOCK_DEQUANTIZE");
    expect_refusal(product("BLOCK_DEQUANTIZE(%6, %6.1, zero_point = 1)"), step, "not symmetric");
    expect_refusal(product("BLOCK_DEQUANTIZE(%6, %6.1, %6.1)"), step, "not symmetric");
    expect_refusal(product("BLOCK_DEQUANTIZE(%6, %6.1) fused"), step, "already grouped");
    expect_refusal(product("BLOCK_DEQUANTIZE(%6, %6.1)", "policy(exact)"), step, "is exact");
}

TEST(SplitToSlices, GivesEachPartThatIsReadASlice) {
    const std::string cut = weights + decoding;
    const std::string split = cut + "%6 = SPLIT_V(%5, axis = -1, sizes = [3, 5])  %7 = CIRCLEOUTPUT(%6.1)";
    expect_steps(split, {{"SplitToSlices", {6}}},
                 cut + "%9 = SLICE(%5, begin = [0, 3], size = [3, 5])  %7 = CIRCLEOUTPUT(%9)");
    expect_steps(cut + "%6 = UNPACK(%5)  %7 = CIRCLEOUTPUT(%6.2)", {{"SplitToSlices", {6}}},
                 cut +
                     "%12 = SLICE(%5, begin = [2, 0], size = [1, 8])  %13 = RESHAPE(%12, shape = [8])  "
                     "%7 = CIRCLEOUTPUT(%13)");
    expect_refusal(split, {"SplitToSlices", {5}}, "is no SPLIT");
    expect_refusal(weights + "%6 = SPLIT(%1, axis = 1, count = 2)", {"SplitToSlices", {6}}, "cuts no decoded weight");
}

TEST(Decoding, LeavesNoFloatsOfASplitWeightOrOfAGrusGatesInMemory) {
    Recorder<Graph> recorder(graph_of(R"(
        %1 = CIRCLEINPUT(shape = [2, 2, 7])  %2 = CIRCLEINPUT(shape = [21])  %3 = CIRCLEINPUT(shape = [2, 7])
        %4 = WEIGHT(key = "codes", dtype = "i8", shape = [42, 7], encoded = 1)
        %5 = WEIGHT(key = "scales", shape = [42, 1], encoded = 1)
        %6 = BLOCK_DEQUANTIZE(%4, %5)  %7 = SPLIT(%6, count = 2)
        %8 = GRU(%1, %7, %7.1, %2, %2, %3, linear_before_reset = 0)  %9 = CIRCLEOUTPUT(%8))"));
    run_pass(recorder, "decoding");
    const Program program = lower(recorder.ir());
    ASSERT_EQ(program.kernels.size(), 1);
    EXPECT_THAT(text_of(program), testing::Not(testing::ContainsRegex(R"(f32\[(7, (7|14)|(7|14|21), 7)\])")));
}

TEST(FuseDecoding, CopiesWhatOthersStillRead) {
    const std::string before = weights + decoding + R"(
        %6 = FULLY_CONNECTED(%1, %5)
        %7 = CIRCLEOUTPUT(%6) name "y"
        %8 = CIRCLEOUTPUT(%5) name "w")";
    expect_steps(before, {{"FuseDecoding", {6}}}, weights + decoding + R"(
        %9 = UNPACK_BITS(%2, bits = 4) fused
        %10 = BLOCK_DEQUANTIZE(%9, %3, zero_point = 8) fused
        %6 = FULLY_CONNECTED(%1, %10)
        %7 = CIRCLEOUTPUT(%6) name "y"
        %8 = CIRCLEOUTPUT(%5) name "w")");
    expect_refusal(before, {"FuseDecoding", {8}}, "not computed by a kernel");
    expect_refusal(before, {"FuseDecoding", {4}}, "reads no decoded weight");
    expect_refusal(before, {"ConstantFolding", {4}}, "stored as its codes");
}

}  // namespace
}  // namespace Mln::Test
