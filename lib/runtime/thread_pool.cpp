#include "runtime/thread_pool.hpp"

#include <pthreadpool.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <fstream>

#include "support/diagnostic.hpp"

namespace Mln {
namespace {

/// One worker's part of a loop. The owner takes indices from the front and thieves from the back. Whoever takes one
/// first lowers `remaining`, so the ends never cross. Aligned to the pair of cache lines that CPUs fetch together.
struct alignas(128) Share {
    size_t front = 0;
    std::atomic<size_t> back = 0;
    std::atomic<ptrdiff_t> remaining = 0;

    /// Reads before it writes, so that looking at a finished share does not take its cache line away.
    bool claim() {
        return remaining.load(std::memory_order_relaxed) > 0 && remaining.fetch_sub(1, std::memory_order_relaxed) > 0;
    }
};

}  // namespace

/// pthreadpool tells a task no worker number. So it gets one item for each worker, and the indices are shared out here.
class ThreadPool::Team {
public:
    explicit Team(size_t workers) : shares_(workers), threads_(pthreadpool_create(workers), pthreadpool_destroy) {
        if (!threads_) fail("cannot start {} threads", workers);
    }

    static void parallel_for(void* team, mln_task task, void* closure, size_t count) {
        Team& self = *static_cast<Team*>(team);
        Loop loop{task, closure, std::span(self.shares_).first(std::min(count, self.shares_.size()))};
        const size_t workers = loop.shares.size();
        for (size_t worker = 0, front = 0; worker < workers; ++worker) {
            const size_t length = count / workers + (worker < count % workers);
            Share& share = loop.shares[worker];
            share.front = front;
            front += length;
            share.back.store(front, std::memory_order_relaxed);
            share.remaining.store(static_cast<ptrdiff_t>(length), std::memory_order_relaxed);
        }
        // Starting and joining the items orders all memory, so the counters need no order of their own.
        pthreadpool_parallelize_1d(self.threads_.get(), work, &loop, workers, 0);
    }

private:
    struct Loop {
        mln_task task;
        void* closure;
        std::span<Share> shares;
    };

    static void work(void* loop, size_t worker) {
        const auto [task, closure, shares] = *static_cast<const Loop*>(loop);
        for (size_t index = shares[worker].front; shares[worker].claim(); ++index) task(closure, worker, index);
        for (size_t step = 1; step < shares.size(); ++step) {
            Share& other = shares[(worker + step) % shares.size()];
            while (other.claim()) task(closure, worker, other.back.fetch_sub(1, std::memory_order_relaxed) - 1);
        }
    }

    std::vector<Share> shares_;
    std::unique_ptr<pthreadpool, void (*)(pthreadpool_t)> threads_;
};

size_t available_cpus() {
    cpu_set_t allowed;
    size_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    // A container often sees every CPU but has the time of only a few. Without a limit, the quota reads "max".
    size_t quota = 0, period = 0;
    if (std::ifstream limit("/sys/fs/cgroup/cpu.max"); limit >> quota >> period) cpus = std::min(cpus, quota / period);
    return std::max<size_t>(cpus, 1);
}

ThreadPool::ThreadPool(size_t workers) : workers_(workers == 0 ? available_cpus() : workers) {
    if (workers_ > most_workers) fail("{} threads are too many: the limit is {}", workers_, most_workers);
    if (workers_ > 1) team_ = std::make_unique<Team>(workers_);
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::attach(mln_context& context) const {
    context.parallel_for = team_ ? Team::parallel_for : nullptr;
    context.pool = team_.get();
    context.workers = workers_;
}

}  // namespace Mln
