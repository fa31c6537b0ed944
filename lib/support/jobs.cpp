#include "support/jobs.hpp"

#include <atomic>
#include <exception>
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

}  // namespace Mln
