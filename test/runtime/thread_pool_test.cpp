#include "runtime/thread_pool.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <atomic>
#include <thread>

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

TEST(ThreadPool, RunsEachIndexOnceAndEachWorkerAlone) {
    for (const size_t workers : {2, 5}) {
        const ThreadPool pool(workers);
        std::vector<std::atomic<bool>> busy(workers);
        for (const size_t count : {0, 1, 2, 3, 7, 17, 100'003}) {
            std::vector<int> visits(count);
            parallel_for(pool, count, [&](size_t worker, size_t index) {
                EXPECT_FALSE(busy.at(worker).exchange(true));
                ++visits.at(index);
                busy[worker] = false;
            });
            EXPECT_EQ(visits, std::vector(count, 1));
        }
    }
}

TEST(ThreadPool, StealsFromTheFarEndOfAStalledWorker) {
    std::atomic<bool> stalled = false;
    std::atomic<int> finished = 0;
    std::vector<size_t> order;
    parallel_for(ThreadPool(2), 8, [&](size_t /*worker*/, size_t index) {
        if (index == 0) {
            stalled = true;
            while (finished < 7) std::this_thread::yield();
        } else {
            while (!stalled) std::this_thread::yield();
            order.push_back(index);
            ++finished;
        }
    });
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
