// Errors that the C API tells apart.
#pragma once

#include <mln/c/status.h>

#include "support/diagnostic.hpp"

namespace Mln {

/// An Error with one of the statuses of abi.h and status.h. Any other Error counts as MLN_FAILED.
class Fault : public Error {
public:
    Fault(int status, Diagnostic diagnostic) : Error(std::move(diagnostic)), status_(status) {}

    int status() const { return status_; }

private:
    int status_;
};

template <typename... Arguments>
[[noreturn]] void fail_with(int status, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw Fault(status, {fmt::format(format, std::forward<Arguments>(arguments)...)});
}

}  // namespace Mln
