#include "driver/pipeline.hpp"

#include <algorithm>
#include <atomic>

#include "driver/choose_steps.hpp"
#include "driver/microcontroller.hpp"
#include "driver/tuning/tuned_kernels.hpp"
#include "frontend/import/known.hpp"
#include "graph/lower.hpp"
#include "graph/text.hpp"
#include "graph/verify.hpp"
#include "loop/recorded_hash.hpp"
#include "loop/text.hpp"
#include "loop/verify.hpp"
#include "passes/integer_arithmetic.hpp"
#include "passes/paired_products.hpp"
#include "passes/transformations.hpp"
#include "report/cost.hpp"
#include "schedule/memory_plan.hpp"
#include "schedule/placement.hpp"
#include "schedule/shared_layouts.hpp"
#include "schedule/volatile_constants.hpp"
#include "support/jobs.hpp"
#include "support/lexer.hpp"
#include "support/messages.hpp"

namespace Mln {
namespace {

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

void note_custom_fallbacks(const Graph& graph, Fallbacks& fallbacks) {
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        if (node.opcode != Opcode::Custom || node.annotations.policy.device == Device::Local) continue;
        for (const std::string& origin : node.origins)
            fallbacks.try_emplace(origin, node.text("code") + " is a provider's code");
    }
}

/// Several CPUs share one graph, which suits the newest. The others widen its bytes as they need.
IntegerUnits integer_units(const PipelineOptions& options) {
    const Target target = options.targets().back();
    const bool is_x86 = target.architecture == Target::Architecture::X86;
    IntegerUnits units{
        .widens_bytes = is_x86, .has_vectors = !target.traits.is_small, .is_all_zero = options.is_all_zero};
    if (target.traits.has_byte_dot) units.byte_factors = is_x86 ? DType::UInt8 : DType::Int8;
    return units;
}

/// Whether vector additions run beside multiply-adds at the full rate of both. Elsewhere they share ports or registers.
bool has_spare_adders(const Target& target) {
    return target.cpu == "znver5" && target.traits.vector_registers >= 32;
}

/// Some passes need to know the target or the weights.
void run_pass(const GraphPass& pass, Recorder<Graph>& recorder, const PipelineOptions& options) {
    if (pass.run_for)
        pass.run_for(recorder, integer_units(options));
    else if (pass.name != "paired-products")
        pass.run(recorder);
    else if (std::ranges::all_of(options.targets(), has_spare_adders))
        choose_paired_products(recorder, options.read_weight);
}

Graph transform_graph(Graph graph, const PipelineOptions& options, Record& record, Fallbacks& fallbacks, Dumps& dumps) {
    Recorder<Graph> recorder(std::move(graph));
    recorder.observe([&](const Step& step, const Graph& after) { note_fallback(step, after, fallbacks); });
    const auto finished = [&](std::string_view pass) {
        dumps.after_pass(pass, recorder.ir(), recorder.steps());
        check(recorder.ir(), pass);
    };
    if (options.replay) {
        dumps.before_pass("replay");
        Replayer(*options.optimizer.graph_registry).replay(recorder, options.replay->graph_steps, "the graph");
        finished("replay");
    }
    for (const GraphPass& pass : options.optimizer.passes) {
        if (options.replay || (!pass.required && options.disabled.contains(std::string(pass.name)))) continue;
        if (pass.calibrated && !options.calibrate) continue;
        if (options.target.traits.is_small && is_skipped_on_microcontrollers(pass.name)) continue;
        const size_t steps_before = recorder.steps().size();
        dumps.before_pass(pass.name, &recorder.ir());
        if (pass.calibrated) options.calibrate(recorder);
        run_pass(pass, recorder, options);
        if (!pass.seldom || recorder.steps().size() > steps_before)
            finished(pass.name);
        else
            dumps.after_idle_pass(pass.name);
    }
    note_custom_fallbacks(recorder.ir(), fallbacks);
    record.graph_steps = recorder.steps();
    return recorder.ir();
}

/// A kernel that the record does not list takes no steps, so that a record can be cut short.
void take_recorded_steps(const Record& replay, std::vector<KernelRecord>& kernels) {
    for (const KernelRecord& recorded : replay.kernels) {
        if (!recorded.cpu.empty() && std::ranges::count(replay.cpus, recorded.cpu) == 0)
            fail("the record has steps for the CPU {}, which its target does not list", quote(recorded.cpu));
        bool is_made = false;
        for (KernelRecord& kernel : kernels) {
            if (kernel.hash != recorded.hash) continue;
            is_made = true;
            if (recorded.cpu.empty() || kernel.cpu.empty() || recorded.cpu == kernel.cpu)
                kernel.steps.insert(kernel.steps.end(), recorded.steps.begin(), recorded.steps.end());
        }
        if (!is_made && !recorded.steps.empty())
            fail("the record has steps for kernel {} ({}), which its graph steps do not make", recorded.name,
                 recorded.hash);
    }
}

/// Null wherever the strategy would not run either, as in the builds that verify compares with.
const StepSources* tuned_sources(const PipelineOptions& options) {
    return options.replay || options.disabled.contains(schedule_pass) ? nullptr : options.tuned.get();
}

/// Gives the program as it is scheduled for each CPU. The record lists the kernels of one CPU after another's.
std::vector<Program> schedule_kernels(const Program& lowered, const PipelineOptions& options, Record& record,
                                      std::optional<TuningSummary>& tuning, const Dumps& dumps) {
    const std::vector<Target> targets = options.targets();
    const size_t count = lowered.kernels.size();
    std::vector<SharedLayouts> layouts;
    layouts.reserve(targets.size());
    const std::vector<std::string> hashes = recorded_hashes(lowered.kernels);
    for (const Target& target : targets) {
        for (size_t i = 0; i < count; ++i)
            record.kernels.push_back({hashes[i], lowered.kernels[i].name, {}, targets.size() > 1 ? target.cpu : ""});
        layouts.push_back(shared_layouts(lowered, target.traits));
    }
    if (options.replay) take_recorded_steps(*options.replay, record.kernels);
    std::optional<TunedKernels> tuned;
    if (const StepSources* sources = tuned_sources(options))
        tuned.emplace(*sources, record, lowered.kernels, *options.optimizer.loop_registry);

    std::vector<Program> programs(targets.size(), lowered);
    std::atomic<size_t> started = 0;
    run_jobs(count, options.jobs, [&](size_t kernel) {
        announce({"scheduling kernels", started++, count});
        std::vector recorders(targets.size(), Recorder<Kernel>(lowered.kernels[kernel]));
        const auto entry = [&](size_t variant) -> KernelRecord& { return record.kernels[variant * count + kernel]; };
        for (size_t variant = 0; variant < targets.size(); ++variant) {
            dumps.follow(recorders[variant], entry(variant).cpu);
            const std::vector<InterleaveConstant>& shared = layouts[variant].at(entry(variant).name);
            if (options.replay)
                replay_steps(recorders[variant], entry(variant).steps, options);
            else
                choose_steps(recorders[variant], tuned ? tuned->checked_steps(variant, kernel, shared) : std::nullopt,
                             shared, targets[variant].traits, options);
        }
        for (size_t variant = 0; variant < targets.size(); ++variant) {
            entry(variant).steps = recorders[variant].steps();
            programs[variant].kernels[kernel] = recorders[variant].ir();
        }
    });
    if (tuned) tuning = tuned->finish();
    return programs;
}

Record start_record(const Graph& graph, const PipelineOptions& options) {
    Record record{options.target.triple, {}, structural_hash(graph)};
    for (const Target& target : options.targets()) record.cpus.push_back(target.cpu);
    if (!asks_for_gpu(graph)) return record;
    if (options.target.traits.is_small)
        throw Error(Diagnostic{fmt::format("the policy asks for cuda, but {} is a microcontroller", record.triple),
                               {},
                               {"add --device local"}});
    record.cuda = options.target.gpu.name();
    return record;
}

/// Whether the recipe of a constant reads any of these weights.
bool is_made_of(const Graph& graph, NodeId constant, const std::set<std::string>& keys) {
    return std::ranges::any_of(Import::ancestry(graph, constant, [](NodeId) { return false; }), [&](NodeId id) {
        return graph.node(id).opcode == Opcode::Weight && keys.contains(graph.node(id).text("key"));
    });
}

}  // namespace

std::vector<Target> PipelineOptions::targets() const {
    std::vector<Target> all{target};
    for (const Target& newer : newer_targets) {
        all.push_back(newer);
        all.back().gpu = target.gpu;
        all.back().simulated = target.simulated;
    }
    return all;
}

std::vector<Variant> variants_of(const Compilation& compilation, const PipelineOptions& options) {
    std::vector<Variant> variants{{compilation.program, options.target}};
    for (size_t i = 0; i < compilation.newer_programs.size(); ++i)
        variants.push_back({compilation.newer_programs[i], options.newer_targets.at(i)});
    return variants;
}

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
    Record record = start_record(graph, options);
    if (options.replay) require_same_subject(*options.replay, record);
    if (const StepSources* sources = tuned_sources(options); sources && sources->file)
        require_tuned_for(*sources->file, record, sources->path);
    dumps.after_pass("load", graph, {});

    announce({"transforming the graph"});
    Fallbacks fallbacks;
    graph = transform_graph(std::move(graph), options, record, fallbacks, dumps);

    // There is one program until the kernels are scheduled, and then one for each CPU.
    std::vector<Program> programs;
    dumps.before_pass("lower");
    Program& program = programs.emplace_back(lower(graph));
    const auto finished = [&](const std::string& pass) {
        for (size_t i = 0; i < programs.size(); ++i) {
            dumps.after_pass(programs.size() > 1 ? pass + "." + record.cpus[i] : pass, programs[i]);
            check(programs[i], pass);
        }
    };
    finished("lower");
    if (uses_gpu(program)) {
        dumps.before_pass("placement");
        place_buffers(program);
        finished("placement");
    }
    std::map<std::string, Index> operations;
    for (const Kernel& kernel : program.kernels) operations[kernel.name] = float_operations(kernel);

    dumps.before_pass(schedule_pass);
    std::optional<TuningSummary> tuning;
    programs = schedule_kernels(program, options, record, tuning, dumps);
    finished(schedule_pass);

    dumps.before_pass("memory-plan");
    ConstantPlan constants = plan_constants(programs);
    if (!options.volatile_keys.empty())
        gather_volatile_constants(programs, constants, [&](const PlacedConstant& constant) {
            return is_made_of(graph, parse_value(constant.source).node, options.volatile_keys);
        });
    for (Program& variant : programs) plan_memory(variant);
    finished("memory-plan");

    return {std::move(graph),
            std::move(programs.front()),
            std::move(constants),
            std::move(record),
            std::move(operations),
            std::move(fallbacks),
            {std::move_iterator(programs.begin() + 1), std::move_iterator(programs.end())},
            std::move(tuning)};
}

}  // namespace Mln
