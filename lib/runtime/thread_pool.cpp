// A loop waits only for indices that a thread has claimed, never for a thread. So one that sleeps, or has lost its CPU
// to another process, costs nothing: the others take its share.
#include "runtime/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <system_error>
#include <thread>
#include <vector>

#include "artifact/fault.hpp"

namespace Mln {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// A thread waits this long on its CPU. That covers most gaps between kernels, and is about what it takes to wake one.
constexpr Clock::duration spin_time = 40us;
/// An idle helper then offers its CPU to others for this long, before it sleeps.
constexpr Clock::duration yield_time = 1ms;
/// A helper looks no further for work after this many empty shares, so that many cores do not each read all.
constexpr size_t most_empty_shares = 4;

void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
}

/// Says whether the condition came to hold in about that time.
bool poll(Clock::duration time, const auto& holds, const auto& pause) {
    constexpr int polls_for_each_reading = 16;
    for (const Clock::time_point end = Clock::now() + time; Clock::now() < end;) {
        for (int i = 0; i < polls_for_each_reading; ++i) {
            if (holds()) return true;
            pause();
        }
    }
    return false;
}

/// One worker's part of a loop. It fills the pair of cache lines that CPUs fetch together, and holds all that a helper
/// needs to start.
class alignas(128) Share {
public:
    struct Job {
        mln_task task;
        void* closure;
        size_t first;  ///< What the indices count from.
    };
    struct alignas(uint64_t) Range {
        uint32_t begin = 0, end = 0;
    };

    /// All that it held before must have finished.
    void fill(const Job& job, Range range) {
        job_ = job;
        left_.store(range, std::memory_order_release);
    }

    bool has_work() const {
        const Range left = left_.load(std::memory_order_relaxed);
        return left.begin < left.end;
    }

    /// Runs indices until none is left, and gives their count. The owner takes them from the front and others from the
    /// back, so that each stays with neighbouring data. Claims shrink towards the end, so that all finish together.
    uint32_t drain(size_t worker, bool is_owner) {
        uint32_t done = 0;
        for (Range left = left_.load(std::memory_order_relaxed); left.begin < left.end;) {
            const uint32_t count = std::max<uint32_t>((left.end - left.begin) / 4, 1);
            const uint32_t begin = is_owner ? left.begin : left.end - count;
            const Range rest = is_owner ? Range{begin + count, left.end} : Range{left.begin, begin};
            if (!left_.compare_exchange_weak(left, rest, std::memory_order_acquire, std::memory_order_relaxed))
                continue;
            // The loop cannot end before this claim is reported, so the job is the one that it belongs to.
            const auto [task, closure, first] = job_;
            for (uint32_t i = 0; i < count; ++i) task(closure, worker, first + begin + i);
            done += count;
            left = rest;
        }
        return done;
    }

private:
    std::atomic<Range> left_;
    Job job_{};
};

}  // namespace

/// Worker 0 is the caller, and each of the others is a helper with a thread of its own.
class ThreadPool::Team {
public:
    /// Under a quota, idle helpers would use up the time of those that work.
    Team(size_t size, bool is_rationed) : shares_(size), yield_time_(is_rationed ? 0s : yield_time) {
        helpers_.reserve(size - 1);
        try {
            for (size_t worker = 1; worker < size; ++worker) helpers_.emplace_back([this, worker] { help(worker); });
        } catch (const std::system_error& error) {
            stop();
            fail("cannot start {} threads: {}", size, error.what());
        }
    }
    Team(const Team&) = delete;
    Team& operator=(const Team&) = delete;
    ~Team() { stop(); }

    size_t size() const { return shares_.size(); }

    static void parallel_for(void* team, mln_task task, void* closure, size_t count) {
        for (size_t first = 0; first < count; first += UINT32_MAX)
            static_cast<Team*>(team)->run({task, closure, first}, std::min<size_t>(count - first, UINT32_MAX));
    }

private:
    void run(const Share::Job& job, size_t count) {
        const size_t workers = std::min(count, size());
        const auto edge = [&](size_t worker) { return static_cast<uint32_t>(count * worker / workers); };
        for (size_t worker = workers; worker-- > 0;) shares_[worker].fill(job, {edge(worker), edge(worker + 1)});
        // A helper that falls asleep just now is missed, and left to the next loop.
        if (has_sleepers_.load(std::memory_order_relaxed)) wake();

        const Clock::time_point start = Clock::now();
        uint32_t own = 0;
        for (size_t worker = 0; worker < workers; ++worker) own += shares_[worker].drain(0, worker == 0);
        claimed_ += static_cast<uint32_t>(count) - own;
        if (!has_finished()) join(2 * (Clock::now() - start) / std::max<uint32_t>(own, 1));
    }

    bool has_finished() const { return finished_.load(std::memory_order_acquire) == claimed_; }

    /// A helper that takes longer than expected has probably lost its CPU. Sleeping offers it the caller's.
    void join(Clock::duration expected) {
        if (poll(expected + spin_time, [&] { return has_finished(); }, relax)) return;
        for (uint32_t seen = finished_; seen != claimed_; seen = finished_) finished_.wait(seen);
    }

    void help(size_t worker) {
        Share& own = shares_[worker];
        const auto is_wanted = [&] { return own.has_work() || is_stopping_.load(std::memory_order_relaxed); };
        while (!is_stopping_) {
            report(own.drain(worker, true));
            for (size_t step = 1, empty = 0; step < size() && empty < most_empty_shares && !own.has_work(); ++step)
                empty += report(shares_[(worker + step) % size()].drain(worker, false)) ? 0 : 1;
            if (!poll(spin_time, is_wanted, relax) && !poll(yield_time_, is_wanted, std::this_thread::yield)) sleep();
        }
    }

    bool report(uint32_t done) {
        if (done == 0) return false;
        finished_ += done;
        finished_.notify_one();
        return true;
    }

    /// The caller wakes only one helper, which wakes the rest.
    void sleep() {
        const uint32_t seen = alarms_;
        has_sleepers_ = true;
        if (!is_stopping_) alarms_.wait(seen);
        alarms_.notify_all();
    }

    void wake() {
        has_sleepers_ = false;
        ++alarms_;
        alarms_.notify_one();
    }

    void stop() {
        is_stopping_ = true;
        wake();
        helpers_.clear();
    }

    // These seldom change, so every core keeps a copy.
    std::vector<Share> shares_;
    Clock::duration yield_time_;
    std::atomic<bool> is_stopping_ = false, has_sleepers_ = false;
    std::atomic<uint32_t> alarms_ = 0;
    std::vector<std::jthread> helpers_;

    // How many indices helpers have claimed and finished, in all loops. Both wrap around.
    alignas(Share) uint32_t claimed_ = 0;
    alignas(Share) std::atomic<uint32_t> finished_ = 0;
};

ThreadPool::ThreadPool(size_t workers, const CpuLimits& limits)
    : workers_(workers == 0 ? limits.available() : workers) {
    if (workers_ > most_workers)
        fail_with(MLN_BAD_ARGUMENT, "{} threads are too many: the limit is {}", workers_, most_workers);
    const size_t size = std::min(workers_, limits.cpus);
    if (size > 1) team_ = std::make_unique<Team>(size, size > limits.available());
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::attach(mln_context& context) const {
    context.parallel_for = team_ ? Team::parallel_for : nullptr;
    context.pool = team_.get();
    context.workers = team_ ? team_->size() : 1;
}

}  // namespace Mln
