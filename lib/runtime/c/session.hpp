// What is behind mln_session, and how one thread at a time gets in.
#pragma once

#include <atomic>

#include "runtime/c/boundary.hpp"
#include "runtime/session.hpp"

struct mln_session {  // NOLINT(readability-identifier-naming): the C API names it
    Mln::HostSession host;
    std::atomic<bool> busy = false;

    // The arrays of the latest graph call. They are kept so that the next need not allocate.
    std::vector<Mln::Runtime::TensorView> views;
    std::vector<Mln::Runtime::MemoryKind> places;
    std::vector<Mln::Runtime::OutputArray> rooms;
};

namespace Mln::CApi {

inline void claim(mln_session* session) {
    if (required(session, "the session")->busy.exchange(true, std::memory_order_acquire))
        throw Fault(MLN_BUSY, {"the session is in another call",
                               {},
                               {"give each thread its own session; a callback may only cancel the one that calls it"}});
}

/// Does the work as the session's only user.
template <typename Work>
int in_session(mln_session* session, Work work) noexcept {
    if (const int refusal = guarded([&] { claim(session); }); refusal != MLN_OK) return refusal;
    const int status = guarded([&] { work(session->host); });
    session->busy.store(false, std::memory_order_release);
    return status;
}

}  // namespace Mln::CApi
