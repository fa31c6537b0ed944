// Which layers share a kernel, to go through bands of rows together.
#include <algorithm>

#include "graph/lower.hpp"
#include "passes/harness.hpp"

namespace Mln::Test {
namespace {

using testing::ElementsAre;

/// Too large for the evaluator. test/driver/bands_test.cpp checks the values of chains.
std::vector<std::string> kernels_of(const std::string& nodes) {
    Recorder<Graph> recorder(graph_of(nodes));
    run_pass(recorder, "grouping");
    run_pass(recorder, "chains");
    return origins_of_calls(recorder.ir());
}

std::string bottleneck(int size) {
    return fmt::format(R"(%1 = CIRCLEINPUT(shape = [1, {0}, {0}, 16]) %2 = WEIGHT(key = "e", shape = [128, 1, 1, 16])
        %3 = WEIGHT(key = "d", shape = [1, 3, 3, 128]) %4 = WEIGHT(key = "p", shape = [16, 1, 1, 128])
        %5 = CONV_2D(%1, %2) name "expand" %6 = RELU(%5) name "relu"
        %7 = DEPTHWISE_CONV_2D(%6, %3, padding = [1, 1, 1, 1]) name "filter"
        %8 = CONV_2D(%7, %4) name "project" %9 = ADD(%8, %1) name "add" %10 = CIRCLEOUTPUT(%9))",
                       size);
}

std::string perceptron(int width) {
    return fmt::format(R"(%1 = CIRCLEINPUT(shape = [4096, {0}]) %2 = WEIGHT(key = "u", shape = [512, {0}])
        %3 = WEIGHT(key = "d", shape = [{0}, 512]) %4 = FULLY_CONNECTED(%1, %2) name "up" %5 = GELU(%4) name "gelu"
        %6 = FULLY_CONNECTED(%5, %3) name "down" %7 = CIRCLEOUTPUT(%6))",
                       width);
}

TEST(Chains, JoinLayersWhoseResultsWouldLeaveTheCache) {
    EXPECT_THAT(kernels_of(bottleneck(80)), ElementsAre("expand relu filter project add"));
    EXPECT_THAT(kernels_of(bottleneck(4)), ElementsAre("expand relu", "filter", "project add"));
}

TEST(Chains, EndWhereAResultHasAnotherReader) {
    EXPECT_THAT(kernels_of(bottleneck(80) + " %11 = CIRCLEOUTPUT(%6)"),
                ElementsAre("expand relu", "filter project add"));
}

TEST(Chains, NeedWeightsThatStayInTheCache) {
    EXPECT_THAT(kernels_of(perceptron(32)), ElementsAre("up gelu down"));
    EXPECT_THAT(kernels_of(perceptron(512)), ElementsAre("up gelu", "down"));
}

TEST(ChainWithReader, StagesTheInputOfAPaddedConvolution) {
    const std::string first = R"(%1 = CIRCLEINPUT(shape = [1, n, 3, 2]) %2 = WEIGHT(key = "w", shape = [2, 3, 3, 2])
                                 %3 = CONV_2D(%1, %2, padding = [1, 1, 1, 1]) )";
    const std::string second = " %4 = CONV_2D(%3, %2, padding = [1, 1, 1, 1]) ";
    const Request step{"ChainWithReader", {3}};
    const Program program = lower(graph_after(first + second + "%5 = CIRCLEOUTPUT(%4)", {step}));
    ASSERT_EQ(program.kernels.size(), 1);
    EXPECT_EQ(std::ranges::count(program.kernels[0].body, "map", type_of), 4);

    expect_refusal(first + "fused" + second, step, "already fused");
    expect_refusal(first + "%4 = RELU(%3)", step, "CONV_2D");
    expect_refusal(first + "policy(device = cuda)" + second + "policy(device = cuda)", step, "not on the CPU");
    expect_refusal(first + "%4 = CONV_2D(%3, %3)", step, "not just the input");
}

}  // namespace
}  // namespace Mln::Test
