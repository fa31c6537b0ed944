// The step that computes a convolution by Winograd's algorithm, and where the pass takes it.
#include "passes/winograd.hpp"

#include "ops/winograd.hpp"
#include "passes/harness.hpp"

namespace Mln::Test {
namespace {

/// Node 3 is the convolution.
std::string convolution(const std::string& image, const std::string& filter, const std::string& attributes = "",
                        const std::string& policy = "") {
    return fmt::format(R"(%1 = CIRCLEINPUT(shape = [{}])  %2 = WEIGHT(key = "w", shape = [{}])
                          %3 = CONV_2D(%1, %2{}{}) {}  %4 = CIRCLEOUTPUT(%3))",
                       image, filter, attributes.empty() ? "" : ", ", attributes, policy);
}

Request step(int64_t rows, int64_t columns, int64_t tiles = 1, int64_t filters = 1) {
    return {"UseWinograd",
            {3},
            {{"tile_rows", rows}, {"tile_columns", columns}, {"block_tiles", tiles}, {"block_filters", filters}}};
}

const Node& convolution_in(const Graph& graph) {
    return graph.node(graph.nodes(0, Opcode::Conv2D).at(0));
}

/// Nothing if the pass leaves the convolution as it is.
std::optional<Winograd> chosen_for(const std::string& nodes) {
    Recorder<Graph> recorder(graph_of(nodes));
    run_pass(recorder, "winograd");
    const Node& node = convolution_in(recorder.ir());
    return is_winograd(node) ? std::optional(Winograd::of(node)) : std::nullopt;
}

const std::string same = "padding = [1, 1, 1, 1]";

TEST(UseWinograd, KeepsTheValuesAndReplays) {
    const std::vector<std::pair<std::string, Request>> cases{
        {convolution("n, 5, 7, 2", "2, 3, 3, 2", same), step(4, 4, 5, 2)},
        {convolution("1, 7, 6, 1", "3, 2, 3, 1", "padding = [0, 2, 3, 0]"), step(2, 3, 4)},
        {convolution("1, 9, 8, 2", "1, 3, 5, 2", "strides = [2, 3], padding = [1, 0, 0, 2]"), step(3, 2, 2)},
        {convolution("1, 7, 9, 1", "1, 3, 3, 1", "dilations = [2, 3], " + same), step(2, 2, 3)},
        {convolution("2, 1, 23, 1", "1, 1, 11, 1", "padding = [0, 5, 0, 5]"), step(1, 4, 3)},
    };
    for (const auto& [nodes, request] : cases) graph_after(nodes, {request});
}

TEST(UseWinograd, TransformsTheFilterAtBuildTime) {
    Recorder<Graph> recorder(graph_of(convolution("1, 8, 8, 5", "7, 3, 3, 5")));
    ASSERT_EQ(try_step(recorder, step(4, 2)), accepted);
    const Graph& graph = recorder.ir();
    const Node& filter = graph.producer(convolution_in(graph).operands[1]);
    EXPECT_EQ(filter.annotations.placement, Placement::Folded);
    EXPECT_EQ(filter.results[0].shape, (Shape{7, 6, 4, 5}));
    EXPECT_THAT(recorder.check(UseWinograd{convolution_in(graph).id, 2, 2, 1, 1}).value_or(""),
                testing::HasSubstr("already"));
}

TEST(UseWinograd, RefusesConvolutions) {
    const auto under = [](const std::string& policy) { return convolution("1, 8, 8, 2", "2, 3, 3, 2", "", policy); };
    expect_refusal(under("policy(exact)"), step(2, 2), "is exact");
    expect_refusal(under("policy(no_winograd)"), step(2, 2), "has winograd = false");
    expect_refusal(under("policy(device = cuda)"), step(2, 2), "is not on the CPU");
    expect_refusal(under("policy(dtype = f16)"), step(2, 2), "does not compute in f32");
    expect_refusal(convolution("1, 8, 8, 4", "2, 3, 3, 2"), step(2, 2), "has groups");
    const std::string image = "%1 = CIRCLEINPUT(shape = [1, 3, 3, 2])  %2 = RELU(%1)  ";
    expect_refusal(image + "%3 = CONV_2D(%1, %2)", step(2, 2), "is not a plain constant");
    expect_refusal(image + "%3 = RELU(%2)", step(2, 2), "is no CONV_2D");
}

TEST(UseWinograd, RefusesTilesAndBlocks) {
    const std::string plain = convolution("1, 12, 12, 2", "6, 3, 3, 2");
    expect_refusal(plain, step(1, 1), "saves nothing");
    expect_refusal(plain, step(0, 2), "does not take from 1 to 8 points");
    expect_refusal(plain, step(2, 7), "does not take from 1 to 8 points");
    expect_refusal(plain, step(2, 2, 0), "from 1 to 1024 tiles");
    expect_refusal(plain, step(2, 2, 1, 4), "blocks of 4 do not divide the 6 filters");
    expect_refusal(convolution("1, 12, 12, 2", "6, 9, 3, 2"), step(2, 2), "takes more than 8 points");
    expect_refusal(convolution("1, 12, 12, 2", "6, 3, 3, 2", "strides = [2, 1], dilations = [2, 1]"), step(2, 2),
                   "both a stride and a dilation");
}

TEST(WinogradPass, TakesTheStepWhereItCostsLess) {
    EXPECT_TRUE(chosen_for(convolution("1, 40, 40, 64", "64, 3, 3, 64", same)));
    EXPECT_TRUE(chosen_for(convolution("n, 8 * n, 40, 32", "48, 5, 5, 32", same)));
    EXPECT_TRUE(chosen_for(convolution("1, 1, 2000, 96", "128, 1, 3, 96")));
    // One tap saves no products, one channel does not pay for the transforms, and one pixel not for the weights.
    EXPECT_FALSE(chosen_for(convolution("1, 40, 40, 64", "64, 1, 1, 64")));
    EXPECT_FALSE(chosen_for(convolution("1, 40, 40, 1", "64, 3, 3, 1", same)));
    EXPECT_FALSE(chosen_for(convolution("1, 1, 1, 512", "512, 3, 3, 512", same)));
}

TEST(WinogradPass, TakesSmallerTilesWhereWeightsOutweighTheImage) {
    const auto points = [](const std::string& image) {
        return chosen_for(convolution(image, "512, 3, 3, 512", same)).value().points();
    };
    EXPECT_LT(points("1, 8, 8, 512"), points("16, 8, 8, 512"));
}

TEST(WinogradPass, DisregardsTheLeastOfAWideRangeOfSizes) {
    EXPECT_TRUE(chosen_for(convolution("1, 4 * n * n, 4 * n * n, 48", "16, 3, 3, 48", same)));
}

TEST(WinogradPass, KeepsTemporariesSmallerThanTheImages) {
    const std::string large_weights = R"( %5 = WEIGHT(key = "large", shape = [4096, 4096]) %6 = CIRCLEOUTPUT(%5))";
    const auto chosen = [&](const std::string& attributes) {
        return chosen_for(convolution("1, 56, 56, 128", "128, 3, 3, 128", attributes) + large_weights);
    };
    const Winograd plan = chosen(same).value();
    EXPECT_LT(plan.points() * plan.block_tiles * (plan.depth(128) + plan.block_filters), 56 * 56 * 128);
    EXPECT_FALSE(chosen("strides = [2, 2], " + same));
}

TEST(WinogradPass, ObeysThePolicy) {
    for (const std::string policy : {"policy(exact)", "policy(no_winograd)"})
        EXPECT_FALSE(chosen_for(convolution("1, 40, 40, 64", "64, 3, 3, 64", same, policy))) << policy;
}

}  // namespace
}  // namespace Mln::Test
