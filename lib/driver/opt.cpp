#include "driver/opt.hpp"

#include <algorithm>

#include "driver/build.hpp"
#include "graph/lower.hpp"
#include "graph/text.hpp"
#include "loop/text.hpp"
#include "loop/transformations.hpp"
#include "loop/transformations/common.hpp"
#include "ops/operators.hpp"
#include "passes/passes.hpp"
#include "schedule/open_sizes.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

constexpr std::string_view lower_pass = "lower";

template <typename IR>
void take_steps(Recorder<IR>& recorder, const Registry<IR>& registry, const OptOptions& options) {
    if (options.steps)
        Replayer(registry).replay(recorder, parse_steps(read_file(*options.steps), *options.steps),
                                  options.steps->string());
}

[[noreturn]] void fail_to_schedule(const Kernel& kernel, std::string_view reason) {
    throw Error(Diagnostic{fmt::format("kernel {} cannot be scheduled: {}", kernel.name, reason),
                           {},
                           {"the strategy takes kernels as lowering leaves them, before any step"}});
}

Kernel scheduled(Kernel kernel, const OptOptions& options) {
    Recorder<Kernel> recorder(std::move(kernel));
    if (!options.schedule) return recorder.ir();
    try {
        if (recorder.ir().device == Device::Cuda) {
            schedule_for_gpu(recorder, options.cuda ? find_gpu(*options.cuda) : GpuTraits{});
        } else {
            const CpuTraits cpu = target_from_flags(options.triple, options.cpus).traits;
            schedule_for_cpu(recorder, cpu);
            if (!cpu.is_small) add_remainder_cases(recorder);
        }
    } catch (const UnexpectedRefusal& refusal) {
        fail_to_schedule(recorder.ir(), refusal.what());
    }
    return recorder.ir();
}

std::string opt_program(Program program, const OptOptions& options) {
    for (Kernel& kernel : program.kernels) {
        if (options.schedule && has_binding(kernel.body, Binding::Vector))
            fail_to_schedule(kernel, "it already has vector loops");
        kernel = scheduled(std::move(kernel), options);
    }
    return text_of(program);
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

std::string opt_graph(Graph graph, const OptOptions& options) {
    Recorder<Graph> recorder(std::move(graph));
    take_steps(recorder, graph_transformations(), options);
    const bool lowers = !options.passes.empty() && options.passes.back() == lower_pass;
    for (const std::string& name : std::span(options.passes).first(options.passes.size() - lowers))
        graph_pass(name).run(recorder);
    return lowers || options.schedule ? opt_program(lower(recorder.ir()), options) : text_of(recorder.ir());
}

}  // namespace

std::string opt(const OptOptions& options) {
    const std::string text = read_file(options.input), file = options.input;
    Lexer first(text);
    if (!first.sees("kernel") && !first.sees("program"))
        return opt_graph(parse_graph(text, builtin_operators(), file), options);
    if (!options.passes.empty()) fail("--passes is for graphs, and {} holds loops", file);
    if (first.sees("program")) {
        if (options.steps) fail("--steps is for a graph or one kernel, and {} holds a program", file);
        return opt_program(parse_program(text, file), options);
    }
    Recorder<Kernel> recorder(parse_kernel(text, file));
    take_steps(recorder, loop_transformations(), options);
    return text_of(scheduled(recorder.ir(), options));
}

std::vector<std::string> transformation_names() {
    std::vector<std::string> names = graph_transformations().names();
    std::ranges::copy(loop_transformations().names(), std::back_inserter(names));
    return names;
}

}  // namespace Mln
