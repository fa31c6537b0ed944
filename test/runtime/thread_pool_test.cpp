#include "runtime/thread_pool.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <set>
#include <thread>
#include <vector>

#include "support/diagnostic.hpp"

namespace Mln {
namespace {

template <typename Task>
void parallel_for(const ThreadPool& pool, size_t count, Task task) {
    mln_context context{};
    pool.attach(context);
    const auto call = [](void* closure, size_t worker, size_t index) { (*static_cast<Task*>(closure))(worker, index); };
    context.parallel_for(context.pool, call, &task, count);
}

/// So that threads start on any machine, and take turns on a small one.
const CpuLimits many_cpus{.cpus = 64};

void expect_each_index_once(const ThreadPool& pool, size_t count) {
    std::vector<std::atomic<bool>> busy(pool.workers());
    std::vector<int> visits(count);
    parallel_for(pool, count, [&](size_t worker, size_t index) {
        EXPECT_FALSE(busy.at(worker).exchange(true));
        ++visits.at(index);
        busy[worker] = false;
    });
    EXPECT_EQ(visits, std::vector(count, 1));
}

/// Runs loops until one has had every worker at once, and gives their threads. A loop may miss one that falls asleep.
std::set<pid_t> gather_workers(const ThreadPool& pool) {
    for (;;) {
        std::vector<pid_t> threads(pool.workers());
        std::atomic<size_t> arrived = 0;
        const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
        parallel_for(pool, threads.size(), [&](size_t worker, size_t /*index*/) {
            threads.at(worker) = gettid();
            for (++arrived; arrived < threads.size() && std::chrono::steady_clock::now() < end;)
                std::this_thread::yield();
        });
        if (std::ranges::count(threads, 0) > 0) continue;
        EXPECT_EQ(threads[0], gettid());
        return {threads.begin() + 1, threads.end()};
    }
}

void wait_until_asleep(const std::set<pid_t>& threads) {
    for (const pid_t thread : threads)
        while (read_file(fmt::format("/proc/self/task/{}/stat", thread)).find(") S ") == std::string::npos)
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

TEST(ThreadPool, RunsEachIndexOnceAndEachWorkerAlone) {
    for (const size_t workers : {2, 5}) {
        const ThreadPool pool(workers, many_cpus);
        for (const size_t count : {0, 1, 2, 3, 7, 17, 100'003}) expect_each_index_once(pool, count);
    }
}

TEST(ThreadPool, DoesNotDisturbOthersThatRunAtTheSameTime) {
    std::vector<std::jthread> sessions;
    for (const size_t workers : {2, 3, 4})
        sessions.emplace_back([workers] {
            const ThreadPool pool(workers, many_cpus);
            for (size_t loop = 0; loop < 2000; ++loop) expect_each_index_once(pool, loop % 11);
        });
}

TEST(ThreadPool, SleepsWhenIdleAndWakesEveryWorker) {
    for (const CpuLimits& limits : {many_cpus, CpuLimits{.cpus = 64, .quota = 1}}) {
        const ThreadPool pool(4, limits);
        const std::set<pid_t> helpers = gather_workers(pool);
        EXPECT_EQ(helpers.size(), 3);
        wait_until_asleep(helpers);
        EXPECT_EQ(gather_workers(pool), helpers);
    }
}

TEST(ThreadPool, StopsItsThreadsWhateverTheyAreDoing) {
    for (size_t loops = 0; loops < 30; ++loops) {
        const ThreadPool pool(3, many_cpus);
        for (size_t loop = 0; loop < loops % 3; ++loop) expect_each_index_once(pool, 5);
    }
    std::set<pid_t> helpers;
    {
        const ThreadPool pool(3, many_cpus);
        helpers = gather_workers(pool);
        wait_until_asleep(helpers);
    }
    // A thread that has been joined may stay listed for a moment.
    for (const pid_t thread : helpers)
        while (std::filesystem::exists(fmt::format("/proc/self/task/{}", thread))) std::this_thread::yield();
}

TEST(ThreadPool, StartsNoMoreThreadsThanThereAreCpus) {
    const auto workers_of = [](const ThreadPool& pool) {
        mln_context context{};
        pool.attach(context);
        return context.workers;
    };
    EXPECT_EQ(workers_of(ThreadPool(8, {.cpus = 3})), 3);
    EXPECT_EQ(workers_of(ThreadPool(8, {.cpus = 1})), 1);
    EXPECT_EQ(workers_of(ThreadPool(0, {.cpus = 8, .quota = 2.5})), 2);
    EXPECT_EQ(workers_of(ThreadPool(4, {.cpus = 8, .quota = 2.5})), 4);
}

TEST(ThreadPool, StealsFromTheFarEndOfAStalledWorker) {
    const ThreadPool pool(2, many_cpus);
    std::vector<size_t> order;
    // Only a loop in which the caller gets index 0, and the helper is awake, shows the order.
    for (bool is_shown = false; !is_shown;) {
        std::atomic<bool> stalled = false;
        std::atomic<int> finished = 0;
        const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
        order.clear();
        parallel_for(pool, 8, [&](size_t worker, size_t index) {
            if (worker == 1) {
                while (!stalled) std::this_thread::yield();
                order.push_back(index);
                ++finished;
            } else if (index == 0) {
                stalled = true;
                while (finished < 7 && std::chrono::steady_clock::now() < end) std::this_thread::yield();
                is_shown = finished == 7;
            }
        });
    }
    EXPECT_EQ(order, (std::vector<size_t>{4, 5, 6, 7, 3, 2, 1}));
}

TEST(ThreadPool, OfOneWorkerHasNoParallelFor) {
    mln_context context{};
    const ThreadPool pool(1);
    pool.attach(context);
    EXPECT_EQ(context.parallel_for, nullptr);
    EXPECT_EQ(context.workers, 1);
    EXPECT_THROW(ThreadPool(ThreadPool::most_workers + 1), Error);
}

TEST(ThreadPool, DefaultsToTheCpusThatItMayUse) {
    std::thread([] {
        cpu_set_t one{};
        CPU_SET(sched_getcpu(), &one);
        ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
        EXPECT_EQ(ThreadPool().workers(), 1);
    }).join();
}

}  // namespace
}  // namespace Mln
