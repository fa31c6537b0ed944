#include "runtime/sandbox/sandbox.hpp"

#include <algorithm>
#include <utility>

#include "runtime/sandbox/abi.h"
#include "runtime/sandbox/reservation.hpp"
#include "runtime/shared_library.hpp"

namespace Mln {
namespace {

/// One page short of 4 GiB, since wasm2c keeps a memory's size in 32 bits.
constexpr size_t most_memory_bytes = size_t{65535} << 16;

std::string_view deed_of(uint64_t trap) {
    switch (trap) {
        case MLN_TRAP_OUT_OF_BOUNDS: return "it reached out of the bounds of its memory or of a table";
        case MLN_TRAP_INTEGER_OVERFLOW: return "a quotient or a converted number overflowed its integer type";
        case MLN_TRAP_DIVISION_BY_ZERO: return "it divided an integer by zero";
        case MLN_TRAP_NAN_TO_INTEGER: return "it converted a NaN to an integer";
        case MLN_TRAP_UNREACHABLE: return "it ran into `unreachable`, as after abort() or a failed check";
        case MLN_TRAP_INDIRECT_CALL: return "it called a function pointer that is null, wild or of another type";
        default: bug("the translation reports trap {}", trap);
    }
}

[[noreturn]] void fail_with_trap(uint64_t trap, uint64_t stack_bytes) {
    if (trap == MLN_TRAP_CALL_STACK)
        fail_with(MLN_STACK_OVERFLOW, "the orchestration recursed too deeply: it overflowed its call stack of {} bytes",
                  stack_bytes);
    if (trap == MLN_TRAP_LINEAR_STACK)
        fail_with(MLN_STACK_OVERFLOW,
                  "the orchestration recursed too deeply or has too large a local variable: it overflowed the stack of "
                  "{} bytes in its memory",
                  stack_bytes);
    fail_with(MLN_TRAPPED, "the orchestration trapped: {}", deed_of(trap));
}

}  // namespace

struct SandboxCode::Loaded {
    explicit Loaded(std::string_view bytes)
        : library(bytes),
          translation(*static_cast<const mln_sandbox_translation*>(library.symbol("mln_translation"))) {}

    SharedLibrary library;
    const mln_sandbox_translation& translation;
};

SandboxCode::SandboxCode(std::string_view library) : loaded_(std::make_shared<Loaded>(library)) {
    if (loaded_->translation.version > MLN_SANDBOX_VERSION)
        fail_with(MLN_NEWER_FORMAT,
                  "the orchestration needs a newer runtime: its translation has version {}, and this runtime runs {}",
                  loaded_->translation.version, int{MLN_SANDBOX_VERSION});
}

struct Sandbox::Instance {
    Instance(SandboxCode shared_code, size_t limit, Answer answer_request)
        : code(std::move(shared_code)),
          translation(code.loaded_->translation),
          answer(std::move(answer_request)),
          memory_limit(std::min(limit, most_memory_bytes)),
          workspace(translation.workspace_bytes, translation.workspace_bytes),
          memory(memory_limit),
          exchange{workspace.start(), memory.start()} {
        workspace.open(MLN_SANDBOX_GUARD_BYTES, translation.workspace_bytes - MLN_SANDBOX_GUARD_BYTES);
    }

    void grow(uint64_t bytes) {
        if (bytes > memory_limit)
            fail_with(MLN_MEMORY_LIMIT, "the orchestration {} {} bytes of memory, and its limit is {}",
                      memory_bytes == 0 ? "starts with" : "asked to have", bytes, memory_limit);
        memory.open(memory_bytes, bytes - memory_bytes);
        memory_bytes = bytes;
    }

    /// Runs the module up to its next event, and deals with that. Returns whether the task goes on.
    bool step() {
        translation.resume(&exchange);
        const auto [first, second] = exchange.words;
        switch (exchange.event) {
            case MLN_EVENT_FINISHED: return false;
            case MLN_EVENT_REQUEST: exchange.answer = answer(first, second); return true;
            case MLN_EVENT_POLL: return true;
            case MLN_EVENT_GROW: grow(first); return true;
            case MLN_EVENT_TRAP: fail_with_trap(first, second);
            default: bug("the translation reports event {}", exchange.event);
        }
    }

    SandboxCode code;
    const mln_sandbox_translation& translation;
    Answer answer;
    size_t memory_limit, memory_bytes = 0;
    Reservation workspace, memory;
    mln_sandbox_exchange exchange;
    bool in_task = false;  ///< A task that fails never ends.
};

Sandbox::Sandbox(SandboxCode code, size_t memory_limit, Answer answer)
    : instance_(std::make_unique<Instance>(std::move(code), memory_limit, std::move(answer))) {}

Sandbox::~Sandbox() = default;

void Sandbox::enter(uint32_t task, const Interrupt& interrupt) {
    if (std::exchange(instance_->in_task, true)) bug("a sandbox was entered during a call, or after one that failed");
    instance_->exchange.answer = task;
    do interrupt.check();
    while (instance_->step());
    instance_->in_task = false;
}

std::span<std::byte> Sandbox::memory(uint32_t address, uint64_t bytes) {
    const size_t size = instance_->memory_bytes;
    if (address > size || bytes > size - address)
        fail_with(MLN_TRAPPED, "the orchestration handed over {} bytes at address {}, but its memory has {} bytes",
                  bytes, address, size);
    return {reinterpret_cast<std::byte*>(instance_->memory.start()) + address, bytes};
}

}  // namespace Mln
