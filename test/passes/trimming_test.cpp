// Filters lose the taps that see only padding, and no others.
#include "passes/harness.hpp"

namespace Mln::Test {
namespace {

const std::string operands = R"(%1 = CIRCLEINPUT(shape = [n, 1, 2, 3]) %2 = WEIGHT(key = "w", shape = [5, 3, 3, 3]) )";

TEST(TrimFilter, SlicesTheFilterAndCutsThePadding) {
    expect_steps(operands + "%3 = CONV_2D(%1, %2, padding = [1, 1, 1, 1], strides = [1, 2]) %4 = CIRCLEOUTPUT(%3)",
                 {{"TrimFilter", {3}}}, operands + R"(%5 = SLICE(%2, begin = [0, 1, 1, 0], size = [5, 1, 2, 3]) folded
                 %6 = CONV_2D(%1, %5, padding = [0, 0, 0, 1], strides = [1, 2]) %4 = CIRCLEOUTPUT(%6))");
}

TEST(TrimFilter, Refusals) {
    const Request step{"TrimFilter", {3}};
    const std::string padded = "%3 = CONV_2D(%1, %2, padding = [1, 1, 1, 1])";
    expect_refusal(operands + "%3 = NEG(%1)", step, "is no CONV_2D");
    expect_refusal(operands + padded + " policy(exact)", step, "is exact");
    expect_refusal(operands + "%3 = CONV_2D(%1, %2, padding = [2, 1, 2, 1])", step, "may meet the image");
    expect_refusal("%1 = CIRCLEINPUT(shape = [1, 1, 2, 3]) %2 = CIRCLEINPUT(shape = [5, 3, 3, 3]) " + padded, step,
                   "not a plain f32 constant");
}

TEST(TrimFilter, KeepsTheValuesOfEveryWindow) {
    int trimmed = 0;
    for (int code = 0; code < 144; ++code) {
        const int width = 1 + code % 2, stride = 1 + code / 2 % 2, dilation = 1 + code / 4 % 2;
        const int before = code / 8 % 6, after = code / 48 * 3;
        if (before + width + after < 3 * dilation + 1) continue;
        const Graph graph = graph_of(fmt::format(
            R"(%1 = CIRCLEINPUT(shape = [1, 1, {}, 2]) %2 = WEIGHT(key = "w", shape = [1, 1, 4, 2])
               %3 = DEPTHWISE_CONV_2D(%1, %2, padding = [0, {}, 0, {}], strides = [1, {}], dilations = [1, {}])
               %4 = CIRCLEOUTPUT(%3))",
            width, before, after, stride, dilation));
        Recorder<Graph> recorder(graph);
        run_pass(recorder, "filter-trimming");
        trimmed += recorder.steps().empty() ? 0 : 1;
        expect_sound(graph, recorder);
    }
    EXPECT_GT(trimmed, 10);
}

}  // namespace
}  // namespace Mln::Test
