// What the C++ runtime throws. It is all in headers, over the C API, so any C++20 compiler can use libmln.so.
#pragma once

#include <mln/c/runtime.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace Mln::Runtime {

class Failure : public std::runtime_error {
public:
    Failure(int status, const std::string& message) : std::runtime_error("error: " + message), status_(status) {}

    /// One of those in mln/c/abi.h and mln/c/status.h.
    int status() const { return status_; }

private:
    int status_;
};

/// Takes what a function of the C API has just returned. A program without exceptions aborts with the message.
inline void throw_unless_ok(int status) {
    if (status == MLN_OK) return;
#ifdef __cpp_exceptions
    throw Failure(status, mln_last_error());
#else
    std::fprintf(stderr, "error: %s\n", mln_last_error());
    std::abort();
#endif
}

}  // namespace Mln::Runtime
