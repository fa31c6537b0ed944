// The optimised build of a random model, for the CPU or for cuda-sim, must give exactly what its -O0 build gives.
#include <random>

#include "driver/built.hpp"
#include "driver/random_graph.hpp"
#include "graph/text.hpp"
#include "ops/arrays.hpp"

namespace Mln::Test {
namespace {

constexpr unsigned seeds_in_a_test = 50;

/// With `special`, a few floats are NaN or infinite.
std::vector<Array> whole_inputs(const Graph& graph, const Sizes& sizes, bool special, std::mt19937& random) {
    std::vector<Array> inputs;
    for (const NodeId id : graph.nodes(0, Opcode::Input)) {
        const TensorType& type = graph.type({id});
        for (double& value : inputs.emplace_back(random_array("", extents_of(type.shape, sizes), type.dtype)).values) {
            value = static_cast<double>(random() % (2 * largest_input + 1)) - largest_input;
            if (special && is_float(type.dtype) && random() % 50 == 0) value = std::array{nan, inf, -inf}[random() % 3];
        }
    }
    return inputs;
}

/// Notes which graph transformations were put to the test.
void expect_builds_agree(unsigned seed, std::set<std::string>& taken) {
    const Model model = random_model(seed);
    SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, text_of(model.graph)));
    const auto session_for = [&](const PipelineOptions& options) {
        const Compilation compilation =
            compile_graph(options.target.simulated ? on_cuda(model.graph) : model.graph, options);
        for (const Step& step : compilation.record.graph_steps) taken.insert(step.type);
        return Runtime::Session(build_model(compilation, model.checkpoint, options), {.threads = 1});
    };
    Runtime::Session reference = session_for(plain()), product = session_for(seed % 4 == 3 ? simulated() : optimised());
    std::mt19937 random(seed);
    for (const int64_t n : {0, 1, 2, 5}) {
        const std::vector<Array> inputs = whole_inputs(model.graph, {{"n", n}}, n == 1 || n == 2, random);
        const std::vector<Array> expected = run(reference, inputs), actual = run(product, inputs);
        for (size_t i = 0; i < expected.size(); ++i)
            EXPECT_TRUE(close(actual[i], expected[i], 0)) << "output " << i << " at n = " << n;
    }
}

class RandomModels : public testing::TestWithParam<unsigned> {};

// --gtest_shuffle with --gtest_random_seed and --gtest_repeat goes on to other seeds.
TEST_P(RandomModels, OptimisedBuildEqualsPlainBuild) {
    const unsigned round = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
    const unsigned first = 1000 * round + GetParam() * seeds_in_a_test;
    std::set<std::string> taken;
    for (unsigned seed = first; seed < first + seeds_in_a_test && !HasFailure(); ++seed)
        EXPECT_NO_THROW(expect_builds_agree(seed, taken)) << "seed " << seed;
    EXPECT_THAT(taken, testing::IsSupersetOf({"SinkTranspose", "FoldScale", "FoldShift", "GroupWithReader"}));
}

INSTANTIATE_TEST_SUITE_P(, RandomModels, testing::Range(0U, 4U));

}  // namespace
}  // namespace Mln::Test
