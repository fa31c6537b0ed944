// swapcontext makes a system call, so it only enters each stack once. From then on _setjmp and _longjmp switch.

// The fortified _longjmp refuses to go to another stack.
#undef _FORTIFY_SOURCE

#include "runtime/simulator/fiber.hpp"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "support/diagnostic.hpp"

namespace Mln::Simulator {
namespace {

/// makecontext cannot pass a pointer.
thread_local Fiber* newest = nullptr;

/// Stacks whose tops had the same offset in their pages would compete for a few sets of the cache.
size_t next_stagger() {
    thread_local size_t count = 0;
    return count++ * 17 % 256 * 64;
}

}  // namespace

Fiber::Fiber(size_t stack_bytes) {
    const auto guard_bytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    stack_bytes += next_stagger();
    mapped_bytes_ = guard_bytes + stack_bytes;
    mapping_ = mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping_ == MAP_FAILED) fail("cannot make a stack for a simulated thread: {}", std::strerror(errno));
    mprotect(mapping_, guard_bytes, PROT_NONE);

    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = static_cast<char*>(mapping_) + guard_bytes, .ss_size = stack_bytes};
    context.uc_link = nullptr;
    makecontext(&context, serve, 0);
    newest = this;
    if (_setjmp(caller_) == 0) setcontext(&context);
}

Fiber::~Fiber() {
    munmap(mapping_, mapped_bytes_);
}

/// Its frame stays at the top of the stack for good, so `origin_` can be jumped to any number of times.
void Fiber::serve() {
    Fiber* const volatile self = newest;
    if (_setjmp(self->origin_) != 0) self->function_(self->argument_);
    _longjmp(self->caller_, 1);
}

void Fiber::start(Function function, void* argument) {
    function_ = function;
    argument_ = argument;
    if (_setjmp(caller_) == 0) _longjmp(origin_, 1);
}

void Fiber::resume() {
    if (_setjmp(caller_) == 0) _longjmp(suspended_, 1);
}

void Fiber::suspend() {
    if (_setjmp(suspended_) == 0) _longjmp(caller_, 1);
}

}  // namespace Mln::Simulator
