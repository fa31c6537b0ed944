// Models that are partly on the CPU and partly on the simulated GPU.
#include <random>

#include "driver/built.hpp"
#include "driver/describe.hpp"
#include "frontend/model.hpp"
#include "support/error_of.hpp"

namespace Mln::Test {
namespace {

using testing::HasSubstr;

/// Seed 0 puts every node on the GPU, and any other about half of them.
Graph scattered(Graph graph, uint32_t seed) {
    std::mt19937 random(seed);
    edit_policies(graph, [&](NodePolicy& policy) {
        if (seed == 0 || random() % 2 == 0) policy.device = Device::Cuda;
    });
    return graph;
}

Runtime::Session session_of(const Graph& graph, const PipelineOptions& options) {
    return Runtime::Session(build_model(compile_graph(graph, options), options), {.threads = 1});
}

void expect_close(const std::vector<Array>& outputs, const std::vector<Array>& expected) {
    ASSERT_EQ(outputs.size(), expected.size());
    for (size_t i = 0; i < outputs.size(); ++i) EXPECT_TRUE(close(outputs[i], expected[i], 2e-5)) << "output " << i;
}

std::vector<Array> inputs_for(const Graph& graph, const Entrypoint& entrypoint, int64_t n) {
    std::vector<Array> inputs;
    for (const NodeId id : graph.nodes(entrypoint.region, Opcode::Input))
        if (const TensorType& type = graph.type({id}); graph.node(id).integer("state") == 0)
            inputs.push_back(random_array(fmt::format("{} {}", id, n), extents_of(type.shape, {{"n", n}}), type.dtype));
    return inputs;
}

/// Some seeds build with -O0, which leaves more kernels to scatter.
void expect_same_wherever_it_runs(const Graph& graph) {
    Runtime::Session reference = session_of(graph, plain());
    for (uint32_t seed = 0; seed < 4; ++seed) {
        Runtime::Session session = session_of(scattered(graph, seed), simulated(seed < 2 ? optimised() : plain()));
        reference.reset();
        for (const Entrypoint& entrypoint : graph.entrypoints()) {
            for (const int64_t n : {1, 2, 7, 17, 3}) {
                SCOPED_TRACE(fmt::format("{} with seed {} at n = {}", entrypoint.name, seed, n));
                const std::vector<Array> inputs = inputs_for(graph, entrypoint, n);
                expect_close(run(session, inputs, entrypoint.name), run(reference, inputs, entrypoint.name));
            }
        }
    }
}

TEST(Devices, BranchesLoopsAndStateMayBeAnywhere) {
    expect_same_wherever_it_runs(parse(read_file(MLN_SOURCE_DIR "/test/driver/graphs/control.ir")));
}

constexpr const char* cached_attention = R"(dimension n in 1..40  dimension end in 1..40 found  entrypoint main {
    %1 = CIRCLEINPUT(dtype = "i64", shape = [n])  %2 = WEIGHT(key = "table", shape = [7, 16])
    %3 = CIRCLEINPUT(dtype = "i64", shape = [1], state = 1) name "count"
    %4 = CIRCLEINPUT(shape = [40, 16], state = 1) name "cache"
    %5 = EXTENTS(values = [n])  %6 = ADD(%3, %5)  %7 = READ_EXTENT(%6, dimension = "end", fills_state = 1)
    %8 = GATHER(%2, %1)  %9 = UPDATE_REGION(%4, %8, offsets = [end - n, 0])
    %10 = SLICE(%9, begin = [0, 0], size = [end, 16])  %11 = ATTENTION(%8, %10, %10, causal = [end - n])
    %12 = CIRCLEOUTPUT(%11)
    %13 = CIRCLEOUTPUT(%9, state = 1) name "cache"  %14 = CIRCLEOUTPUT(%6, state = 1) name "count" })";

TEST(Devices, CachesMayBeAnywhere) {
    expect_same_wherever_it_runs(parse(cached_attention));
}

TEST(Devices, ABadTokenOrAFullCacheLeavesTheGpusStateAsItWas) {
    Runtime::Session session = session_of(on_cuda(parse(cached_attention)), simulated());
    run(session, {random_array("ids", {38}, DType::Int64)});
    const std::vector<std::byte> before = session.save_state();
    EXPECT_THAT(message_of([&] { run(session, {{{2}, {1, 7}, DType::Int64}}); }), HasSubstr("out of range"));
    EXPECT_THAT(message_of([&] { run(session, {{{3}, {1, 2, 3}, DType::Int64}}); }), HasSubstr("is full"));
    EXPECT_EQ(session.save_state(), before);
}

TEST(Devices, FoundDimensionsMayBeAnywhere) {
    expect_same_wherever_it_runs(parse(R"(dimension n in 1..19  dimension k in 0..19 found  entrypoint main {
        %1 = CIRCLEINPUT(shape = [n])  %2 = CIRCLECONST(shape = [], reals = [0.0])  %3 = LESS(%1, %2)
        %4 = CAST(%3, dtype = "i64")  %5 = SUM(%4, axes = [0])  %6 = READ_EXTENT(%5, dimension = "k")
        %7 = EXP(%1)  %8 = SLICE(%7, begin = [0], size = [k])  %9 = NEG(%8)  %10 = TANH(%9)
        %11 = CIRCLEOUTPUT(%10)  %12 = CIRCLEOUTPUT(%9) })"));
}

TEST(Devices, ABadIndexIsRefusedAndLeavesTheStateAlone) {
    const Graph graph = parse(R"(entrypoint main {
        %1 = CIRCLEINPUT(shape = [3], dtype = "i64")  %2 = CIRCLEINPUT(shape = [3, 5], state = 1) name "sum"
        %3 = WEIGHT(key = "table", shape = [7, 5])  %4 = GATHER(%3, %1)  %5 = ADD(%4, %2)
        %6 = CIRCLEOUTPUT(%5, state = 1) name "sum"  %7 = CIRCLEOUTPUT(%5) })");
    const Array good{{3}, {0, 6, 2}, DType::Int64}, bad{{3}, {0, 7, 2}, DType::Int64};
    for (uint32_t seed = 0; seed < 3; ++seed) {
        Runtime::Session reference = session_of(graph, plain());
        Runtime::Session session = session_of(scattered(graph, seed), simulated());
        expect_close(run(session, {good}), run(reference, {good}));
        EXPECT_THAT(message_of([&] { run(session, {bad}); }), HasSubstr("out of range"));
        expect_close(run(session, {good}), run(reference, {good}));
    }
}

TEST(Devices, EveryPrefixOfARecordRunsOnTheGpu) {
    const Graph graph = parse(R"(entrypoint main {
        %1 = CIRCLEINPUT(shape = [3, 7])  %2 = SOFTMAX(%1)  %3 = CIRCLEOUTPUT(%2) })");
    const Array input = random_array("x", {3, 7});
    PipelineOptions options = simulated();
    options.replay = compile_graph(scattered(graph, 0), options).record;
    std::vector<Step>& steps = options.replay->kernels.at(0).steps;
    for (const size_t count : {steps.size() / 2, size_t{0}}) {
        steps.resize(count);
        Runtime::Session session = session_of(scattered(graph, 0), options);
        expect_close(run(session, {input}), Interpreter(graph).run({input}));
    }
}

TEST(Devices, TheMetadataSaysWhatCrossesAndWhy) {
    const Graph graph = scattered(parse(R"(dimension n in 1..500 entrypoint main {
        %1 = CIRCLEINPUT(shape = [n]) name "x"  %2 = EXP(%1) name "before"  %3 = CUMSUM(%2, axis = 0) name "scan"
        %4 = NEG(%3) name "after"  %5 = CIRCLEOUTPUT(%4) name "y" })"),
                                  0);
    const Metadata metadata = describe(compile_graph(graph), optimised(), "net");
    const Metadata::Entrypoint& entry = metadata.entrypoints.at(0);
    const Index bytes = 4 * Index::variable("n");
    EXPECT_EQ(metadata.gpu, Metadata::Gpu{"sm_80"});
    EXPECT_EQ(entry.transfers,
              (std::vector<Metadata::Transfer>{{"before", Device::Local, bytes}, {"scan", Device::Cuda, bytes}}));
    EXPECT_THAT(entry.calls.at(1).fallback, HasSubstr("CUMSUM"));
    EXPECT_EQ(entry.calls.at(2).fallback, "");
    EXPECT_TRUE(entry.waits);
}

}  // namespace
}  // namespace Mln::Test
