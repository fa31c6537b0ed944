// Chains of layers, built for caches so small that a small image takes several bands.
#include <algorithm>

#include "driver/built.hpp"

namespace Mln::Test {
namespace {

bool has_step(const Record& record, std::string_view type) {
    return std::ranges::any_of(record.kernels, [&](const KernelRecord& kernel) {
        return std::ranges::count(kernel.steps, type, &Step::type) > 0;
    });
}

/// The nodes read %1, and end in %99. Each but the last is fused, and the reference has them apart.
void expect_same_in_bands(const std::string& shape, const std::string& nodes, const std::vector<Sizes>& samples) {
    const auto graph = [&](std::string_view fused, int staged) {
        return parse(
            fmt::format("dimension n in 1..90 entrypoint main {{ %1 = CIRCLEINPUT(shape = [{}]) {} "
                        "%100 = CIRCLEOUTPUT(%99) }}",
                        shape, fmt::format(fmt::runtime(nodes), fused, staged)));
    };
    PipelineOptions options = optimised();
    options.disabled.insert("winograd");
    options.target.traits.l2_bytes = 16 << 10;
    options.target.traits.l1_bytes = 4 << 10;
    const Graph apart = graph("", 0);
    const Compilation chained = compile_graph(graph("fused", 1), options);
    EXPECT_EQ(chained.program.kernels.size(), 1);
    EXPECT_TRUE(has_step(chained.record, "ComputeAt"));
    Runtime::Session reference(build_model(compile_graph(apart, plain())), {.threads = 1});
    Runtime::Session session(build_model(chained, options), {.threads = 3});
    for (const Sizes& sizes : samples) {
        const std::vector inputs{random_array("input", extents_of(apart.type({1}).shape, sizes))};
        EXPECT_TRUE(close(run(session, inputs)[0], run(reference, inputs)[0])) << testing::PrintToString(sizes);
    }
}

const std::string bottleneck = R"(%2 = WEIGHT(key = "e", shape = [37, 1, 1, 5])
    %3 = WEIGHT(key = "d", shape = [1, 3, 3, 37]) %4 = WEIGHT(key = "p", shape = [5, 1, 1, 37])
    %5 = CONV_2D(%1, %2) {0} %6 = RELU(%5) {0}
    %7 = DEPTHWISE_CONV_2D(%6, %3, padding = [1, 1, 1, 1], staged = {1}) {0}
    %8 = CONV_2D(%7, %4, staged = {1}) {0} %99 = ADD(%8, %1))";

TEST(Bands, OfABottleneck) {
    expect_same_in_bands("2, 23, 19, 5", bottleneck, {{}});
}

TEST(Bands, OfAnOpenSize) {
    expect_same_in_bands("1, n, n, 5", bottleneck, {{{"n", 1}}, {{"n", 2}}, {{"n", 17}}, {{"n", 41}}});
}

TEST(Bands, OfStridedWindows) {
    expect_same_in_bands("1, 61, 34, 3", R"(%2 = WEIGHT(key = "s", shape = [19, 3, 3, 3])
        %3 = WEIGHT(key = "d", shape = [1, 5, 3, 19]) %4 = CONV_2D(%1, %2, padding = [1, 1, 1, 1]) {0}
        %5 = DEPTHWISE_CONV_2D(%4, %3, strides = [2, 1], padding = [1, 1, 2, 1], staged = {1}) {0}
        %99 = MAX_POOL_2D(%5, window = [3, 3], strides = [2, 2], padding = [1, 1, 1, 1]))",
                         {{}});
}

TEST(Bands, OfAPerceptron) {
    expect_same_in_bands("20 * n, 7", R"(%2 = WEIGHT(key = "u", shape = [67, 7]) %3 = WEIGHT(key = "d", shape = [7, 67])
        %4 = FULLY_CONNECTED(%1, %2) {0} %5 = TANH(%4) {0} %99 = FULLY_CONNECTED(%5, %3))",
                         {{{"n", 1}}, {{"n", 31}}});
}

}  // namespace
}  // namespace Mln::Test
