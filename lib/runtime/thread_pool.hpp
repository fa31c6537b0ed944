// The parallel-for that compiled code calls.
#pragma once

#include <mln/c/abi.h>

#include <memory>

#include "runtime/cpu_limits.hpp"

namespace Mln {

/// Runs one loop at a time. The calling thread is one of the workers, so one worker starts no thread.
class ThreadPool {
public:
    static constexpr size_t most_workers = 1024;

    /// 0 means as many as are available. Workers beyond the CPUs get no threads, as those could only take turns.
    explicit ThreadPool(size_t workers = 0, const CpuLimits& limits = cpu_limits());
    ~ThreadPool();

    /// As many as were asked for.
    size_t workers() const { return workers_; }
    /// Sets the context's parallel_for, pool and workers. This pool must outlive the context's use.
    void attach(mln_context& context) const;

private:
    class Team;
    size_t workers_;
    std::unique_ptr<Team> team_;
};

}  // namespace Mln
