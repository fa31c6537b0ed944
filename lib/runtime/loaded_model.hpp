// An artifact whose code is loaded. It never changes, so sessions on any threads share it.
#pragma once

#include <mln/c/abi.h>

#include <mutex>

#include "artifact/artifact.hpp"
#include "artifact/fault.hpp"
#include "runtime/providers.hpp"
#include "runtime/sandbox/sandbox.hpp"
#include "runtime/shared_library.hpp"

namespace Mln {

namespace Cuda {
class DeviceModel;
}

/// What MLN_STATE_FULL is thrown as.
class StateFull : public Fault {
public:
    explicit StateFull(Diagnostic diagnostic) : Fault(MLN_STATE_FULL, std::move(diagnostic)) {}
};

class OperatorTable;

class LoadedModel {
public:
    struct Entrypoint {
        const Metadata::Entrypoint* signature;
        mln_entry_function run;
        mln_workspace_function workspace_bytes;
        mln_workspace_function device_workspace_bytes;  ///< Null if the model has no device kernels.
    };

    /// Throws Error if the file is at fault, or if its code is not for this machine.
    /// `cpu` names the newest of its variants that may be picked. Empty means any.
    explicit LoadedModel(const Path& path, std::string_view cpu = {});
    LoadedModel(const LoadedModel&) = delete;
    LoadedModel& operator=(const LoadedModel&) = delete;
    ~LoadedModel();

    const Artifact& artifact() const { return artifact_; }
    const Metadata& metadata() const { return artifact_.metadata(); }
    /// It has the mapped weights and has been through NAME_init.
    const mln_context& context() const { return context_; }
    /// The variant that NAME_init picked. Empty if there is no graph.
    const std::string& cpu() const { return cpu_; }
    std::span<const Entrypoint> entrypoints() const { return entrypoints_; }
    /// By its name or its logical name. An empty name means the first.
    const Entrypoint& entrypoint(std::string_view name) const;
    /// The same, but null if there is none.
    const Entrypoint* find_entrypoint(std::string_view name) const;
    size_t position_of(const Entrypoint& entry) const { return &entry - entrypoints_.data(); }
    const Providers& providers() const { return providers_; }
    const std::optional<SandboxCode>& orchestration() const { return orchestration_; }
    std::optional<std::span<const std::byte>> asset(std::string_view name) const;
    /// The kernels and weights on the GPU. The first call puts them there, so loading a model needs no driver.
    /// Throws Error if the model has no device kernels, or if this machine cannot run them.
    const Cuda::DeviceModel& device() const;

    /// Throws the Error that a status from this model's code stands for, unless it is MLN_OK.
    void check(int status) const;

private:
    void load_graphs(std::string_view cpu);

    Artifact artifact_;
    std::optional<SharedLibrary> library_;  ///< The graphs' code, if there are any.
    std::string cpu_;
    Providers providers_;
    std::optional<SandboxCode> orchestration_;
    std::unique_ptr<const OperatorTable> operators_;
    mln_context context_{};
    std::vector<Entrypoint> entrypoints_;
    mutable std::mutex device_mutex_;
    mutable std::unique_ptr<const Cuda::DeviceModel> device_;
};

}  // namespace Mln
