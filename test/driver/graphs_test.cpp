// Each entrypoint of each file in graphs/ is a case. However it is built, it must compute what its plain build does,
// and that what the evaluator does.
#include <algorithm>

#include "driver/built.hpp"

namespace Mln::Test {
namespace {

/// The evaluator is slow, so it checks only calls of at most this many operations or input elements.
constexpr int64_t most_evaluated = 40'000;
constexpr double tolerance = 2e-5;

struct Call {
    size_t entrypoint;
    Sizes sizes;
    std::vector<Array> inputs, outputs;
};

/// Both ends of the ranges, and between them each dimension at other awkward sizes than its neighbour.
std::vector<Sizes> samples_of(const std::vector<Dimension>& dimensions) {
    constexpr std::array<int64_t, 7> awkward{1, 2, 7, 16, 17, 31, 257};
    std::vector<Sizes> samples(dimensions.empty() ? 1 : awkward.size() + 2);
    size_t shift = 0;
    for (const Dimension& each : dimensions) {
        for (size_t i = 0; i < awkward.size(); ++i)
            samples[i + 1][each.name] = std::clamp(awkward[(i + shift) % awkward.size()], each.min, each.max);
        samples.front()[each.name] = each.min;
        samples.back()[each.name] = each.max;
        shift += 2;
    }
    return samples;
}

std::vector<Path> graph_files() {
    std::vector<Path> files(std::filesystem::directory_iterator(MLN_SOURCE_DIR "/test/driver/graphs"), {});
    std::ranges::sort(files);
    return files;
}

class Graphs : public testing::TestWithParam<Path> {
protected:
    Graphs() {
        Runtime::Session session(build_model(reference), {.threads = 1});
        for (size_t position = 0; position < graph.entrypoints().size(); ++position) {
            const Entrypoint& entrypoint = graph.entrypoints()[position];
            for (const Sizes& sizes : samples_of(graph.dimensions())) {
                Call call{position, sizes};
                for (const NodeId id : graph.nodes(entrypoint.region, Opcode::Input))
                    if (const TensorType& type = graph.type({id}); graph.node(id).integer("state") == 0)
                        call.inputs.push_back(random_array(fmt::format("{} {}", id, calls.size()),
                                                           extents_of(type.shape, sizes), type.dtype));
                call.outputs = run(session, call.inputs, entrypoint.name);
                calls.push_back(std::move(call));
            }
        }
    }

    const std::string& name_of(const Call& call) const { return graph.entrypoints()[call.entrypoint].name; }

    void expect_outputs(const Call& call, const std::vector<Array>& outputs) const {
        ASSERT_EQ(outputs.size(), call.outputs.size());
        for (size_t i = 0; i < outputs.size(); ++i)
            EXPECT_TRUE(close(outputs[i], call.outputs[i], tolerance))
                << "output " << i << " of " << name_of(call) << " at " << testing::PrintToString(call.sizes);
    }

    Record expect_same_values(const PipelineOptions& options) const {
        const Compilation compilation = compile_graph(graph, options);
        const Runtime::Model model = build_model(compilation, options);
        for (const size_t threads : {1, 3}) {
            SCOPED_TRACE(fmt::format("on {} threads", threads));
            Runtime::Session session(model, {.threads = threads});
            for (const Call& call : calls) expect_outputs(call, run(session, call.inputs, name_of(call)));
        }
        return compilation.record;
    }

    int64_t work_of(const Call& call) const {
        int64_t work = 0;
        for (const Array& input : call.inputs) work += std::ssize(input.values);
        Host::walk(reference.program.functions[call.entrypoint].body, [&](const Host::Statement& statement) {
            if (const auto* each = std::get_if<Host::Call>(&statement.node))
                work += reference.float_operations.at(each->kernel).evaluate(call.sizes);
        });
        return work;
    }

    void expect_evaluator_agrees() const {
        Interpreter interpreter(graph);
        int evaluated = 0;
        for (const Call& call : calls) {
            if (work_of(call) > most_evaluated) continue;
            expect_outputs(call, interpreter.run(call.inputs, call.sizes, call.entrypoint));
            ++evaluated;
        }
        EXPECT_GT(evaluated, 0);
    }

    /// Cuts the graph's steps in half, and then those of each kernel at a place of its own.
    void expect_prefixes_agree(const Record& whole) const {
        PipelineOptions options = optimised();
        options.replay = whole;
        options.replay->graph_steps.resize(whole.graph_steps.size() / 2);
        options.replay->kernels.clear();
        expect_same_values(options);
        for (size_t round = 0; round < 2; ++round) {
            SCOPED_TRACE(fmt::format("with the prefixes of round {}", round));
            options.replay = whole;
            size_t fifths = 2 * round;
            for (KernelRecord& kernel : options.replay->kernels)
                kernel.steps.resize(kernel.steps.size() * (fifths++ % 4 + 1) / 5);
            EXPECT_EQ(expect_same_values(options), *options.replay);
        }
    }

    /// With all its steps, and with each kernel's cut at a place of its own.
    void expect_gpu_agrees() const {
        PipelineOptions options = simulated();
        for (const bool is_cut : {false, true}) {
            SCOPED_TRACE(is_cut ? "on cuda, with prefixes" : "on cuda");
            const Compilation compilation = compile_graph(on_cuda(graph), options);
            Runtime::Session session(build_model(compilation, options), {.threads = 1});
            for (const Call& call : calls)
                if (!is_cut || work_of(call) <= most_evaluated || reference.program.functions[0].state_bytes != 0)
                    expect_outputs(call, run(session, call.inputs, name_of(call)));
            options.replay = compilation.record;
            size_t fifths = 0;
            for (KernelRecord& kernel : options.replay->kernels)
                kernel.steps.resize(kernel.steps.size() * (fifths++ % 5) / 5);
        }
    }

    const Graph graph = parse(read_file(GetParam()));
    const Compilation reference = compile_graph(graph, plain());
    std::vector<Call> calls;
};

// One test, as each is a process of its own and would build the reference again.
TEST_P(Graphs, AllBuildsAgree) {
    expect_evaluator_agrees();
    expect_prefixes_agree(expect_same_values(optimised()));
    expect_gpu_agrees();

    // The schedules of other CPUs, in this machine's instructions.
    for (const Target& other :
         {find_target("x86_64-linux-gnu", "x86-64-v4"), find_target("x86_64-linux-gnu", "x86-64-v3"),
          find_target("aarch64-linux-gnu", "generic")}) {
        SCOPED_TRACE("with the traits of " + other.cpu);
        PipelineOptions options = optimised();
        if (options.target.traits.vector_bytes == other.traits.vector_bytes) continue;
        options.target.traits = other.traits;
        expect_same_values(options);
    }
}

INSTANTIATE_TEST_SUITE_P(, Graphs, testing::ValuesIn(graph_files()),
                         [](const auto& file) { return file.param.stem().string(); });

}  // namespace
}  // namespace Mln::Test
