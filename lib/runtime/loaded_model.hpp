// An artifact whose code is loaded. It never changes, so sessions on any threads share it.
#pragma once

#include <mln/c/abi.h>

#include <mutex>

#include "artifact/artifact.hpp"
#include "runtime/shared_library.hpp"
#include "support/diagnostic.hpp"

namespace Mln {

namespace Cuda {
class DeviceModel;
}

/// What MLN_STATE_FULL is thrown as.
class StateFull : public Error {
public:
    using Error::Error;
};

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
    /// The variant that NAME_init picked.
    const std::string& cpu() const { return metadata().cpus.at(context_.variant - 1); }
    /// An empty name means the first.
    const Entrypoint& entrypoint(std::string_view name) const;
    /// The kernels and weights on the GPU. The first call puts them there, so loading a model needs no driver.
    /// Throws Error if the model has no device kernels, or if this machine cannot run them.
    const Cuda::DeviceModel& device() const;

    /// Throws the Error that a status from this model's code stands for, unless it is MLN_OK.
    void check(int status) const;

private:
    Artifact artifact_;
    SharedLibrary library_;
    mln_context context_{};
    std::vector<Entrypoint> entrypoints_;
    mutable std::mutex device_mutex_;
    mutable std::unique_ptr<const Cuda::DeviceModel> device_;
};

}  // namespace Mln
