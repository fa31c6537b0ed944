#include "driver/pipeline.hpp"

#include <algorithm>

#include "frontend/import/known.hpp"
#include "graph/lower.hpp"
#include "graph/text.hpp"
#include "graph/verify.hpp"
#include "loop/text.hpp"
#include "loop/verify.hpp"
#include "passes/transformations.hpp"
#include "report/cost.hpp"
#include "schedule/memory_plan.hpp"
#include "schedule/placement.hpp"
#include "schedule/shared_layouts.hpp"
#include "schedule/volatile_constants.hpp"
#include "support/jobs.hpp"

namespace Mln {
namespace {

constexpr const char* schedule_pass = "schedule";

/// IR that was well formed on its way in can only be spoilt by mlnc itself.
void check(const auto& ir, std::string_view after) {
    try {
        verify(ir);
    } catch (const Error& error) {
        bug("after {}: {}", after, error.diagnostics().front().message);
    }
}

void require_same_subject(const Record& recorded, const Record& now) {
    const std::string cpus = join(recorded.cpus, ",");
    if (recorded.triple != now.triple || recorded.cpus != now.cpus) {
        throw Error(Diagnostic{fmt::format("the record is for {} on {}, but this build is for {} on {}", cpus,
                                           recorded.triple, join(now.cpus, ","), now.triple),
                               {},
                               {fmt::format("add --target {} --cpu {}", recorded.triple, cpus)}});
    }
    if (recorded.cuda != now.cuda && !recorded.cuda.empty() && !now.cuda.empty())
        throw Error(Diagnostic{fmt::format("the record is for {}, but this build is for {}", recorded.cuda, now.cuda),
                               {},
                               {"add --cuda " + recorded.cuda}});
    if (recorded.graph_hash != now.graph_hash)
        throw Error(Diagnostic{
            "the record is of another graph",
            {},
            {"the model, its dimensions and its policies must be as they were; only the weights' values may differ"}});
}

using Fallbacks = std::map<std::string, std::string>;

/// Later steps may replace the node, but its origins live on.
void note_fallback(const Step& step, const Graph& graph, Fallbacks& fallbacks) {
    if (step.type != KeepOnHost::name) return;
    const Node& node = graph.node(step.subgraph.front().id);
    for (const std::string& origin : node.origins)
        fallbacks.try_emplace(origin, fmt::format("{} works one step after another", name_of(node.opcode)));
}

Graph transform_graph(Graph graph, const PipelineOptions& options, Record& record, Fallbacks& fallbacks, Dumps& dumps) {
    Recorder<Graph> recorder(std::move(graph));
    recorder.observe([&](const Step& step, const Graph& after) { note_fallback(step, after, fallbacks); });
    const auto finished = [&](std::string_view pass) {
        dumps.after_pass(pass, [&] { return text_of(recorder.ir()); });
        check(recorder.ir(), pass);
    };
    if (options.replay) {
        Replayer(*options.optimizer.graph_registry).replay(recorder, options.replay->graph_steps, "the graph");
        finished("replay");
    }
    for (const GraphPass& pass : options.optimizer.passes) {
        if (options.replay || (!pass.required && options.disabled.contains(std::string(pass.name)))) continue;
        if (pass.calibrated && !options.calibrate) continue;
        const size_t steps_before = recorder.steps().size();
        if (pass.calibrated) options.calibrate(recorder);
        pass.run(recorder);
        if (!pass.seldom || recorder.steps().size() > steps_before) finished(pass.name);
    }
    record.graph_steps = recorder.steps();
    return recorder.ir();
}

/// A kernel that the record does not list takes no steps, so that a record can be cut short.
void take_recorded_steps(const Record& replay, std::vector<KernelRecord>& kernels) {
    for (const KernelRecord& recorded : replay.kernels) {
        const auto kernel = std::ranges::find(kernels, recorded.hash, &KernelRecord::hash);
        if (kernel != kernels.end())
            kernel->steps.insert(kernel->steps.end(), recorded.steps.begin(), recorded.steps.end());
        else if (!recorded.steps.empty())
            fail("the record has steps for kernel {} ({}), which its graph steps do not make", recorded.name,
                 recorded.hash);
    }
}

void replay_steps(Recorder<Kernel>& recorder, const std::vector<Step>& steps, const PipelineOptions& options) {
    if (steps.empty() && options.offloads_the_rest && recorder.ir().device == Device::Cuda)
        offload_plainly(recorder);
    else
        Replayer(*options.optimizer.loop_registry).replay(recorder, steps, "kernel " + recorder.ir().name);
}

void choose_steps(Recorder<Kernel>& recorder, const SharedLayouts& layouts, const PipelineOptions& options) {
    const bool optimizes = !options.disabled.contains(schedule_pass);
    if (recorder.ir().device == Device::Local) {
        if (!optimizes) return;
        for (const InterleaveConstant& layout : layouts.at(recorder.ir().name)) recorder.try_apply(layout);
        options.optimizer.schedule(recorder, options.target.traits);
    } else if (optimizes) {
        options.optimizer.schedule_on_gpu(recorder, options.target.gpu);
    } else {
        offload_plainly(recorder);
    }
}

void schedule_kernels(Program& program, const PipelineOptions& options, Record& record, const Dumps& dumps) {
    for (const Kernel& kernel : program.kernels) record.kernels.push_back({structural_hash(kernel), kernel.name});
    if (options.replay) take_recorded_steps(*options.replay, record.kernels);
    const SharedLayouts layouts = shared_layouts(program, options.target.traits);
    run_jobs(program.kernels.size(), options.jobs, [&](size_t i) {
        Recorder<Kernel> recorder(program.kernels[i]);
        dumps.follow(recorder);
        if (options.replay)
            replay_steps(recorder, record.kernels[i].steps, options);
        else
            choose_steps(recorder, layouts, options);
        record.kernels[i].steps = recorder.steps();
        program.kernels[i] = recorder.ir();
    });
}

/// Whether the recipe of a constant reads any of these weights.
bool is_made_of(const Graph& graph, NodeId constant, const std::set<std::string>& keys) {
    return std::ranges::any_of(Import::ancestry(graph, constant, [](NodeId) { return false; }), [&](NodeId id) {
        return graph.node(id).opcode == Opcode::Weight && keys.contains(graph.node(id).text("key"));
    });
}

}  // namespace

std::vector<std::string> optional_passes() {
    std::vector<std::string> names;
    for (const GraphPass& pass : graph_passes())
        if (!pass.required && std::ranges::count(names, pass.name) == 0) names.emplace_back(pass.name);
    names.emplace_back(schedule_pass);
    return names;
}

bool asks_for_gpu(const Graph& graph) {
    return std::ranges::any_of(graph.nodes(),
                               [&](NodeId id) { return graph.node(id).annotations.policy.device == Device::Cuda; });
}

Graph transformed(Graph graph, const PipelineOptions& options) {
    Record record;
    Fallbacks fallbacks;
    Dumps none;
    return transform_graph(std::move(graph), options, record, fallbacks, none);
}

Compilation run_pipeline(Graph graph, const PipelineOptions& options, Dumps& dumps) {
    Record record{options.target.triple, {options.target.cpu}, structural_hash(graph)};
    if (asks_for_gpu(graph)) record.cuda = options.target.gpu.name();
    if (options.replay) require_same_subject(*options.replay, record);
    dumps.after_pass("load", [&] { return text_of(graph); });

    Fallbacks fallbacks;
    graph = transform_graph(std::move(graph), options, record, fallbacks, dumps);

    Program program = lower(graph);
    const auto finished = [&](std::string_view pass) {
        dumps.after_pass(pass, [&] { return text_of(program); });
        check(program, pass);
    };
    finished("lower");
    if (uses_gpu(program)) {
        place_buffers(program);
        finished("placement");
    }
    std::map<std::string, Index> operations;
    for (const Kernel& kernel : program.kernels) operations[kernel.name] = float_operations(kernel);

    schedule_kernels(program, options, record, dumps);
    finished(schedule_pass);

    ConstantPlan constants = plan_constants(program);
    if (!options.volatile_keys.empty())
        gather_volatile_constants(program, constants, [&](const PlacedConstant& constant) {
            return is_made_of(graph, parse_value(constant.source).node, options.volatile_keys);
        });
    plan_memory(program);
    finished("memory-plan");

    return {std::move(graph),  std::move(program),    std::move(constants),
            std::move(record), std::move(operations), std::move(fallbacks)};
}

}  // namespace Mln
