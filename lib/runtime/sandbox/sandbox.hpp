// Runs WebAssembly that was translated ahead of time. It knows nothing of what the module asks for.
//
// A module exports `memory`, `_initialize` and `mln_enter(i32)`. Its only import is
// `mln.request(kind: i32, arguments: i32) -> i32`, so all that it can reach goes through one function.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "runtime/interrupt.hpp"

namespace Mln {

/// A loaded translation. Copies share it, and so do sandboxes on any threads.
class SandboxCode {
public:
    /// `library` is what `translate_wasm` made. Throws Error.
    explicit SandboxCode(std::string_view library);

private:
    friend class Sandbox;
    struct Loaded;
    std::shared_ptr<const Loaded> loaded_;
};

/// One instance of a module, with its own memory. It takes one call at a time, on any thread.
class Sandbox {
public:
    /// Answers `mln.request`, on the stack that called `enter`. What it throws ends the module's call, and comes out
    /// of `enter`.
    using Answer = std::function<uint32_t(uint32_t kind, uint32_t arguments)>;

    /// Runs none of the module's code. No memory has more than 4 GiB less 64 KiB, whatever the limit.
    Sandbox(SandboxCode code, size_t memory_limit, Answer answer);
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;
    ~Sandbox();

    /// Calls `mln_enter(task)`, and the first time `_initialize` before it. Throws a Fault with MLN_TRAPPED,
    /// MLN_STACK_OVERFLOW or MLN_MEMORY_LIMIT, or what `interrupt` or the answer throws. It can then only be destroyed.
    void enter(uint32_t task, const Interrupt& interrupt);

    /// Part of the module's memory, which never moves. Throws a Fault with MLN_TRAPPED unless all of it is there.
    std::span<std::byte> memory(uint32_t address, uint64_t bytes);

private:
    struct Instance;
    std::unique_ptr<Instance> instance_;
};

}  // namespace Mln
