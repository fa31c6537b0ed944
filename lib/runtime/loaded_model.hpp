// An artifact whose code is loaded. It never changes, so sessions on any threads share it.
#pragma once

#include <mln/c/abi.h>

#include "artifact/artifact.hpp"
#include "runtime/shared_library.hpp"

namespace Mln {

class LoadedModel {
public:
    struct Entrypoint {
        const Metadata::Entrypoint* signature;
        mln_entry_function run;
        mln_workspace_function workspace_bytes;
    };

    /// Throws Error if the file is at fault, or if its code is not for this machine.
    explicit LoadedModel(const Path& path);
    LoadedModel(const LoadedModel&) = delete;
    LoadedModel& operator=(const LoadedModel&) = delete;

    const Artifact& artifact() const { return artifact_; }
    const Metadata& metadata() const { return artifact_.metadata(); }
    /// It has the mapped weights and has been through NAME_init.
    const mln_context& context() const { return context_; }
    /// An empty name means the first.
    const Entrypoint& entrypoint(std::string_view name) const;

    /// Throws the Error that a status from this model's code stands for, unless it is MLN_OK.
    void check(int status) const;

private:
    Artifact artifact_;
    SharedLibrary library_;
    mln_context context_{};
    std::vector<Entrypoint> entrypoints_;
};

}  // namespace Mln
