// Work that may crash or hang, done in a process of its own, and the watch that ends a search.
#pragma once

#include <atomic>
#include <chrono>
#include <cmath>
#include <functional>
#include <string>

namespace Mln {

/// Unwinds whatever was under way when the time ran out, or when the user interrupted.
struct Stopped {};

/// Counts seconds from its making.
class Watch {
public:
    double elapsed() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }
    double left() const { return deadline - elapsed(); }
    bool is_interrupted() const { return interrupted && interrupted->load(); }
    /// Ticks, and throws Stopped if it is time to stop.
    void check() const;

    double deadline = HUGE_VAL;
    const std::atomic<bool>* interrupted = nullptr;
    std::function<void()> tick;

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Does the work in a copy of this process, and gives what that wrote to standard output. Throws Error, in words that
/// start with `what`, if it throws, crashes, ends with a status or takes more than `seconds`. Then, and when the watch
/// stops, the child is ended with all that it has started.
std::string run_in_child(const std::string& what, const std::function<void()>& work, double seconds,
                         const Watch& watch);

}  // namespace Mln
