// A product that crowds the cache is cut into blocks and prefetched. A small cache makes small products do so.
#include <algorithm>

#include "driver/built.hpp"

namespace Mln::Test {
namespace {

constexpr int64_t small_cache = 32 << 10, large_cache = 4 << 20;

Graph residual_layer(int64_t depth) {
    return parse(fmt::format(R"(dimension rows in 1..211 entrypoint main {{
        %1 = CIRCLEINPUT(shape = [rows, {0}]) %2 = CIRCLEINPUT(shape = [rows, 131])
        %3 = WEIGHT(key = "w", shape = [131, {0}]) %4 = WEIGHT(key = "b", shape = [131])
        %5 = FULLY_CONNECTED(%1, %3, %4) %6 = ADD(%5, %2) %7 = CIRCLEOUTPUT(%6) }})",
                             depth));
}

/// Checks the layer's values, and counts its steps of one type.
int64_t count_steps(const std::string& type, int64_t depth, int64_t cache_bytes) {
    const Graph graph = residual_layer(depth);
    PipelineOptions options = optimised();
    options.disabled = {"paired-products"};
    options.target.traits.l2_bytes = cache_bytes;
    const Compilation compilation = compile_graph(graph, options);
    Runtime::Session session(build_model(compilation, options), {.threads = 3});
    Runtime::Session reference(build_model(compile_graph(graph, plain())), {.threads = 1});
    for (const int64_t rows : {1, 7, 211}) {
        const std::vector<Array> inputs{random_array("x", {rows, depth}), random_array("y", {rows, 131})};
        EXPECT_TRUE(close(run(session, inputs)[0], run(reference, inputs)[0], 2e-5)) << rows << " rows of " << depth;
    }
    int64_t count = 0;
    for (const KernelRecord& kernel : compilation.record.kernels)
        count += std::ranges::count(kernel.steps, type, &Step::type);
    return count;
}

TEST(CacheBlocks, ADeepSumIsTakenInParts) {
    EXPECT_EQ(count_steps("LocalStorage", 1024, large_cache), 0);
    for (const int64_t depth : {1024, 1031}) EXPECT_EQ(count_steps("LocalStorage", depth, small_cache), 1);
}

TEST(CacheBlocks, RowsThatDoNotStayNearArePrefetched) {
    EXPECT_GT(count_steps("SoftwarePrefetch", 23, small_cache), count_steps("SoftwarePrefetch", 23, large_cache));
}

}  // namespace
}  // namespace Mln::Test
