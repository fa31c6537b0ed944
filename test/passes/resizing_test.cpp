// A resize in two stages gives the same bits as one in a single stage.
#include "passes/harness.hpp"

namespace Mln::Test {
namespace {

size_t steps_for(const std::string& input, const std::string& attributes) {
    const Graph graph = graph_of(
        fmt::format("%1 = CIRCLEINPUT({}) %2 = RESIZE_BILINEAR(%1, {}) %3 = CIRCLEOUTPUT(%2)", input, attributes));
    Recorder<Graph> recorder(graph);
    run_pass(recorder, "separable-resize");
    expect_sound(graph, recorder, 0);
    return recorder.steps().size();
}

TEST(UseSeparableResize, IsChosenForFewChannelsOrMuchGrowth) {
    EXPECT_EQ(steps_for("shape = [n, 3, 5, 2]", "size = [7, 11], half_pixel_centers = 1"), 1);
    EXPECT_EQ(steps_for(R"(shape = [1, n, 2, 9], dtype = "u8")", "size = [4 * n, 3], align_corners = 1"), 1);
    EXPECT_EQ(steps_for("shape = [1, 3, 2, 9]", "size = [6, 4]"), 0);
    EXPECT_EQ(steps_for("shape = [1, 7, 5, 1]", "size = [3, 4]"), 0);
}

TEST(UseSeparableResize, Refusals) {
    const std::string input = "%1 = CIRCLEINPUT(shape = [1, 3, 5, 2]) ";
    const Request step{"UseSeparableResize", {2}};
    expect_refusal(input + "%2 = RESIZE_NEAREST_NEIGHBOR(%1, size = [6, 10])", step, "is no RESIZE_BILINEAR");
    expect_refusal(input + "%2 = RESIZE_BILINEAR(%1, size = [6, 10], separable = 1)", step, "already");
    expect_refusal(input + "%2 = RESIZE_BILINEAR(%1, size = [6, 10]) policy(device = cuda)", step, "not on the CPU");
}

}  // namespace
}  // namespace Mln::Test
