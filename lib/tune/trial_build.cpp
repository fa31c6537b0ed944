#include "tune/trial_build.hpp"

#include <algorithm>
#include <utility>

#include "driver/outputs.hpp"
#include "schedule/memory_plan.hpp"

namespace Mln {
namespace {

size_t position_of_kernel(const Program& program, const std::string& name) {
    return std::ranges::find(program.kernels, name, &Kernel::name) - program.kernels.begin();
}

/// Whether the kernel fills all of the buffer, and its size is known before the call.
bool can_be_probed(const KernelBuffer& argument, const Host::Buffer& buffer, const Program& program) {
    const auto is_found = [&](const Index& extent) { return depends_on_data(extent, program.dimensions); };
    return argument.role == Role::Output && argument.strides.empty() && bits_of(buffer.dtype) >= 8 &&
           (buffer.storage == Host::Storage::Workspace || buffer.storage == Host::Storage::View) &&
           std::ranges::none_of(buffer.shape, is_found);
}

/// Copies the results of each probed kernel's first call outside branches and loops into new outputs.
Host::Function with_probes(Host::Function function, const Program& lowered, std::set<size_t> probed) {
    // The values of found dimensions have to stay the last outputs.
    if (!found_in_outputs(function, lowered.dimensions).empty()) return function;
    int64_t outputs = std::ranges::count(function.buffers, Host::Storage::Output, &Host::Buffer::storage);
    for (const Host::Statement& statement : std::exchange(function.body, {})) {
        function.body.push_back(statement);
        const auto* call = std::get_if<Host::Call>(&statement.node);
        if (!call || probed.erase(position_of_kernel(lowered, call->kernel)) == 0) continue;
        const Kernel& kernel = lowered.kernels[position_of_kernel(lowered, call->kernel)];
        for (size_t i = 0; i < call->arguments.size(); ++i) {
            const Host::Buffer result = *std::ranges::find(function.buffers, call->arguments[i], &Host::Buffer::name);
            if (!can_be_probed(kernel.arguments[i], result, lowered)) continue;
            const std::string name = fmt::format("probe_{}", outputs);
            function.buffers.push_back({name, result.dtype, result.shape, Host::Storage::Output, outputs++, name});
            function.body.push_back({Host::Copy{result.name, name}});
        }
    }
    return function;
}

void add_lane(Compilation& trial, const TrialModel& model, const TrialPlan& plan, size_t number) {
    const Program& lowered = model.lowered;
    const Lane& lane = plan.lanes[number];
    for (const auto& [position, scheduled] : lane) {
        const std::string& name = lowered.kernels[position].name;
        trial.program.kernels.emplace_back(*scheduled).name = name_in_lane(name, number);
        trial.float_operations[name_in_lane(name, number)] = model.compilation.float_operations.at(name);
    }
    for (size_t i = 0; i < lowered.functions.size(); ++i) {
        Host::Function function = with_probes(lowered.functions[i], lowered, plan.probed);
        function.name = name_in_lane(function.name, number);
        Host::walk_mutable(function.body, [&](Host::Statement& statement) {
            auto* call = std::get_if<Host::Call>(&statement.node);
            if (call && lane.contains(position_of_kernel(lowered, call->kernel)))
                call->kernel = name_in_lane(call->kernel, number);
        });
        if (number > 0) trial.graph.add_entrypoint({function.name, trial.graph.entrypoints()[i].region});
        trial.program.functions.push_back(std::move(function));
    }
}

}  // namespace

std::string name_in_lane(const std::string& name, size_t lane) {
    return lane == 0 ? name : fmt::format("{}_trial{}", name, lane);
}

std::vector<size_t> kernels_called(const Program& lowered, const std::string& entrypoint) {
    std::vector<size_t> kernels;
    Host::walk(std::ranges::find(lowered.functions, entrypoint, &Host::Function::name)->body,
               [&](const Host::Statement& statement) {
                   if (const auto* call = std::get_if<Host::Call>(&statement.node))
                       kernels.push_back(position_of_kernel(lowered, call->kernel));
               });
    return kernels;
}

Path write_trial_build(const TrialModel& model, const TrialPlan& plan, const Path& folder) {
    Compilation trial = model.compilation;
    trial.program = {model.lowered.dimensions};
    for (size_t lane = 0; lane < plan.lanes.size(); ++lane) add_lane(trial, model, plan, lane);
    trial.constants = plan_constants(trial.program);
    plan_memory(trial.program);
    return write_only_artifact(trial, model.checkpoint, model.pipeline, folder);
}

}  // namespace Mln
