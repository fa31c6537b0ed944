#include "driver/opt.hpp"

#include <algorithm>

#include "driver/choose_steps.hpp"
#include "driver/cpu_list.hpp"
#include "driver/tuning/remote_steps.hpp"
#include "graph/lower.hpp"
#include "graph/text.hpp"
#include "loop/strides.hpp"
#include "loop/text.hpp"
#include "loop/transformations.hpp"
#include "loop/transformations/common.hpp"
#include "loop/transformations/remote.hpp"
#include "ops/operators.hpp"
#include "passes/passes.hpp"
#include "schedule/shared_layouts.hpp"
#include "support/lexer.hpp"
#include "support/text_file.hpp"
#include "transform/step_text.hpp"

namespace Mln {
namespace {

constexpr std::string_view lower_pass = "lower";

Target target_of(const OptOptions& options) {
    Target target = target_from_flags(options.triple, options.cpus);
    if (options.cuda) target.gpu = find_gpu(*options.cuda);
    return target;
}

void replay(Recorder<Graph>& recorder, std::span<const Step> steps, std::string_view subject, size_t first,
            const OptOptions& /*options*/) {
    Replayer(graph_transformations()).replay(recorder, steps, subject, first);
}

void replay(Recorder<Kernel>& recorder, std::span<const Step> steps, std::string_view subject, size_t first,
            const OptOptions& options) {
    if (options.cache && !steps.empty() && steps.front() == Step{std::string(RPCNodeTransform::name)}) {
        take_remote_steps(recorder, target_of(options), StepCache(*options.cache, options.warn), options.warn);
        steps = steps.subspan(1);
        ++first;
    }
    Replayer(loop_transformations()).replay(recorder, steps, subject, first);
}

template <typename IR>
void take_steps(Recorder<IR>& recorder, const OptOptions& options) {
    if (options.steps)
        replay(recorder, parse_steps(read_text(*options.steps), *options.steps), options.steps->native(), 1, options);
    // A type that is left out is known only after the steps before, so each is replayed as a list of its own.
    for (size_t i = 0; i < options.typed_steps.size(); ++i) {
        Step step = parse_step(options.typed_steps[i], "--step");
        for (Element& target : step.subgraph)
            if (target.type.empty()) target.type = element_type(recorder.ir(), target.id).value_or("missing");
        replay(recorder, {&step, 1}, "--step", i + 1, options);
    }
}

Kernel after_steps(Kernel kernel, const OptOptions& options) {
    Recorder<Kernel> recorder(std::move(kernel));
    take_steps(recorder, options);
    return recorder.ir();
}

[[noreturn]] void fail_to_schedule(const Kernel& kernel, std::string_view reason) {
    throw Error(Diagnostic{fmt::format("kernel {} cannot be scheduled: {}", kernel.name, reason),
                           {},
                           {"the strategy takes kernels as lowering leaves them, before any step"}});
}

/// With the steps that a build would choose.
Program scheduled(Program program, const OptOptions& options) {
    if (!options.schedule) return program;
    for (const Kernel& kernel : program.kernels)
        if (const Refusal reason = require_unit_strides(kernel)) fail_to_schedule(kernel, *reason);
    const PipelineOptions pipeline{target_of(options)};
    const SharedLayouts layouts = shared_layouts(program, pipeline.target.traits);
    for (Kernel& kernel : program.kernels) {
        Recorder<Kernel> recorder(kernel);
        try {
            choose_steps(recorder, std::nullopt, layouts.at(kernel.name), pipeline.target.traits, pipeline);
        } catch (const UnexpectedRefusal& refusal) {
            fail_to_schedule(kernel, refusal.what());
        }
        kernel = recorder.ir();
    }
    return program;
}

const GraphPass& graph_pass(const std::string& name) {
    const auto pass = std::ranges::find(graph_passes(), name, &GraphPass::name);
    if (pass != graph_passes().end()) return *pass;
    std::vector<std::string> names;
    for (const GraphPass& each : graph_passes())
        if (std::ranges::count(names, each.name) == 0) names.emplace_back(each.name);
    names.emplace_back(lower_pass);
    std::vector<std::string> notes = suggest(name, names);
    notes.push_back("the passes are " + join(names) + ", which must come last");
    throw Error(Diagnostic{fmt::format("{} is not a graph pass", quote(name)), {}, notes});
}

OptResult opt_graph(const Graph& graph, const OptOptions& options) {
    Recorder<Graph> recorder(graph);
    take_steps(recorder, options);
    const bool lowers = !options.passes.empty() && options.passes.back() == lower_pass;
    for (const std::string& name : std::span(options.passes).first(options.passes.size() - lowers))
        graph_pass(name).run(recorder);
    const bool shows_program = lowers || options.schedule;
    const Program program = shows_program || options.run ? scheduled(lower(recorder.ir()), options) : Program();
    OptResult result{shows_program ? text_of(program) : text_of(recorder.ir())};
    if (options.run) result.run = run_both({lower(graph), graph}, {program, recorder.ir()}, options.trial);
    return result;
}

Kernel& chosen_kernel(Program& program, const OptOptions& options) {
    const auto found = std::ranges::find(program.kernels, options.kernel.value_or(""), &Kernel::name);
    if (found != program.kernels.end()) return *found;
    const std::string file = options.input;
    throw Error(Diagnostic{options.kernel ? fmt::format("{} has no kernel {}", file, quote(*options.kernel))
                                          : fmt::format("steps are for one kernel, and {} holds a program", file),
                           {},
                           {"give --kernel one of " + join_as(program.kernels, std::mem_fn(&Kernel::name))}});
}

OptResult opt_program(const Program& original, const OptOptions& options) {
    Program program = original;
    if (options.kernel || options.steps || !options.typed_steps.empty()) {
        Kernel& kernel = chosen_kernel(program, options);
        kernel = after_steps(kernel, options);
    }
    for (const Kernel& kernel : program.kernels)
        if (options.schedule && has_binding(kernel.body, Binding::Vector))
            fail_to_schedule(kernel, "it already has vector loops");
    program = scheduled(std::move(program), options);
    OptResult result{text_of(program)};
    if (options.run) result.run = run_both({original}, {program}, options.trial);
    return result;
}

OptResult opt_kernel(const Kernel& original, const OptOptions& options) {
    const Program alone = scheduled({original.dimensions, {after_steps(original, options)}}, options);
    const Kernel& kernel = alone.kernels.front();
    OptResult result{text_of(kernel)};
    if (options.run) result.run = run_both(runnable(original), runnable(kernel), options.trial);
    return result;
}

}  // namespace

OptResult opt(const OptOptions& options) {
    const std::string text = read_text(options.input), file = options.input;
    Lexer first(text);
    if (options.kernel && !first.sees("program")) fail("--kernel is for programs, and {} holds none", file);
    if (!first.sees("kernel") && !first.sees("program"))
        return opt_graph(parse_graph(text, builtin_operators(), file), options);
    if (!options.passes.empty()) fail("--passes is for graphs, and {} holds loops", file);
    return first.sees("program") ? opt_program(parse_program(text, file), options)
                                 : opt_kernel(parse_kernel(text, file), options);
}

std::vector<std::string> transformation_names() {
    std::vector<std::string> names = graph_transformations().names();
    std::ranges::copy(loop_transformations().names(), std::back_inserter(names));
    return names;
}

}  // namespace Mln
