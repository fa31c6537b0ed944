// Functions that run on stacks of their own, and can stop halfway.
#pragma once

#include <csetjmp>
#include <cstddef>

namespace Mln::Simulator {

/// It belongs to the thread that made it.
class Fiber {
public:
    using Function = void (*)(void* argument);

    explicit Fiber(size_t stack_bytes);
    ~Fiber();
    Fiber(const Fiber&) = delete;
    Fiber& operator=(const Fiber&) = delete;

    /// Returns when the function, which must not throw, has returned or suspended itself. One that was suspended before
    /// is dropped without unwinding, so no object with a destructor may live across a suspension.
    void start(Function function, void* argument);
    void resume();
    /// For the function to call.
    void suspend();

private:
    [[noreturn]] static void serve();

    void* mapping_;
    size_t mapped_bytes_;
    Function function_ = nullptr;
    void* argument_ = nullptr;
    std::jmp_buf caller_, origin_, suspended_;
};

}  // namespace Mln::Simulator
