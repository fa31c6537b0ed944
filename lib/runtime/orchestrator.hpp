// Runs an artifact's orchestration in a sandbox, and answers its requests (mln/c/request.h) from a session's Services.
#pragma once

#include "runtime/sandbox/sandbox.hpp"
#include "runtime/services.hpp"

namespace Mln {

/// One for each session. It takes one call at a time.
class Orchestrator {
public:
    /// Makes no sandbox yet. `services` must outlive it.
    Orchestrator(SandboxCode code, size_t memory_limit, Services& services);
    Orchestrator(const Orchestrator&) = delete;
    Orchestrator& operator=(const Orchestrator&) = delete;
    ~Orchestrator();

    /// The root's forward, with all hooks applied, the calling program's too. The first call makes a sandbox, which
    /// lasts until one fails. Throws a Fault, or what the services throw.
    Buffer forward(Bytes input);

    /// Drops the sandbox, and so the orchestration's members.
    void reset();

private:
    class Instance;
    friend Buffer describe_sandboxed(const SandboxCode& code, size_t memory_limit, const Interrupt& interrupt);

    SandboxCode code_;
    size_t memory_limit_;
    Services& services_;
    std::unique_ptr<Instance> instance_;
};

/// The records of MLN_TASK_DESCRIBE, for which only constructors run. Throws a Fault.
Buffer describe_sandboxed(const SandboxCode& code, size_t memory_limit, const Interrupt& interrupt);

}  // namespace Mln
