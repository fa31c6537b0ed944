#include "support/jobs.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace Mln {

void run_jobs(size_t count, size_t threads, const std::function<void(size_t)>& job) {
    std::vector<std::exception_ptr> failures(count);
    std::atomic<size_t> next = 0;
    const auto work = [&] {
        for (size_t i = next++; i < count; i = next++) {
            try {
                job(i);
            } catch (...) {
                failures[i] = std::current_exception();
            }
        }
    };
    std::vector<std::jthread> others;
    for (size_t i = 1; i < std::min(threads, count); ++i) others.emplace_back(work);
    work();
    others.clear();
    for (const std::exception_ptr& failure : failures)
        if (failure) std::rethrow_exception(failure);
}

void run_in_order(size_t count, size_t threads, const std::function<std::string(size_t)>& make,
                  const std::function<void(size_t, const std::string&)>& use) {
    std::mutex mutex;
    std::condition_variable progress;
    size_t turn = 0;
    std::atomic<size_t> first_failed = count;
    run_jobs(count, threads, [&](size_t i) {
        if (first_failed < i) return;
        try {
            const std::string result = make(i);
            std::unique_lock lock(mutex);
            // Jobs start in order, so the one whose turn it is is always running.
            progress.wait(lock, [&] { return turn == i || first_failed < i; });
            if (turn != i) return;
            use(i, result);
            ++turn;
        } catch (...) {
            const std::scoped_lock lock(mutex);
            first_failed = std::min(first_failed.load(), i);
            progress.notify_all();
            throw;
        }
        progress.notify_all();
    });
}

}  // namespace Mln
