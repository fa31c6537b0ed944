// Contractions whose columns do not fill a vector, against their plain builds.
#include <algorithm>

#include "driver/built.hpp"
#include "ops/arrays.hpp"

namespace Mln::Test {
namespace {

bool splits_sums(const Record& record) {
    return std::ranges::any_of(record.kernels, [](const KernelRecord& kernel) {
        return std::ranges::count(kernel.steps, "PartialResults", &Step::type) > 0;
    });
}

/// The input may use the dimension w. Says for vectors of 64, 32 and 16 bytes whether the sums were split.
std::vector<bool> check(const std::string& input, const Extents& weights, const std::string& node) {
    SCOPED_TRACE(node + " with weights " + list(weights));
    const Graph graph = parse(fmt::format(R"(dimension w in 7..40  entrypoint main {{
        %1 = CIRCLEINPUT(shape = [{}])  %2 = WEIGHT(key = "w", shape = {})  %3 = WEIGHT(key = "b", shape = [{}])
        %4 = {}  %5 = TANH(%4)  %6 = CIRCLEOUTPUT(%5) }})",
                                          input, list(weights), weights[0], node));
    Runtime::Session reference(build_model(compile_graph(graph, plain())), {.threads = 1});
    std::vector<bool> split;
    for (const CpuTraits& traits : {CpuTraits{64, 32}, CpuTraits{32, 16}, CpuTraits{16, 32}}) {
        PipelineOptions options = optimised();
        options.target.traits = traits;
        options.disabled = {"winograd"};
        const Compilation compilation = compile_graph(graph, options);
        split.push_back(splits_sums(compilation.record));
        if (!split.back()) continue;
        Runtime::Session session(build_model(compilation, options), {.threads = 2});
        for (const int64_t width : {7, 12, 37}) {
            Array x = random_array("x", extents_of(graph.type({1}).shape, {{"w", width}}));
            for (double& value : x.values) value /= 8;
            x.values[x.values.size() / 3] = width == 12 ? inf : 0;
            EXPECT_TRUE(close(run(session, {x}).at(0), run(reference, {x}).at(0))) << traits.vector_bytes;
        }
    }
    return split;
}

using testing::ElementsAre;

TEST(FewColumns, ShareAVectorWithNeighbouringTerms) {
    EXPECT_THAT(check("1, 11, 29, 1", {8, 5, 8, 1}, "CONV_2D(%1, %2, %3, strides = [2, 2])"),
                ElementsAre(true, false, false));
    EXPECT_THAT(check("2, 4, w, 8", {3, 3, 3, 8}, "CONV_2D(%1, %2, %3, padding = [1, 1, 1, 1])"),
                ElementsAre(true, true, testing::_));
    EXPECT_THAT(check("1, 3, w, 12", {2, 3, 3, 12}, "CONV_2D(%1, %2, %3, dilations = [1, 2])"),
                ElementsAre(true, true, true));
}

TEST(FewColumns, FillAVectorAndAHalf) {
    EXPECT_THAT(check("1, 2, w, 96", {24, 1, 1, 96}, "CONV_2D(%1, %2, %3)"), ElementsAre(true, false, false));
}

TEST(FewColumns, OneFilterTakesWhatFitsItsRun) {
    EXPECT_THAT(check("1, 6, w, 8", {1, 5, 5, 8}, "CONV_2D(%1, %2, %3)"), ElementsAre(true, true, true));
    EXPECT_THAT(check("1, 4, 19, 33", {1, 3, 3, 33}, "CONV_2D(%1, %2, %3)"), ElementsAre(true, true, true));
}

TEST(FewColumns, ServeMatrixProducts) {
    EXPECT_THAT(check("w, 131", {2, 131}, "FULLY_CONNECTED(%1, %2, %3)"), ElementsAre(true, true, true));
    EXPECT_THAT(check("1, 200", {10, 200}, "FULLY_CONNECTED(%1, %2, %3)"), ElementsAre(true, true, false));
}

TEST(FewColumns, LeaveExactSumsInOrder) {
    EXPECT_THAT(check("w, 128", {2, 128}, "FULLY_CONNECTED(%1, %2, %3) policy(exact)"),
                ElementsAre(false, false, false));
}

}  // namespace
}  // namespace Mln::Test
