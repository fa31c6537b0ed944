// The Error that a call throws, for tests of messages.
#pragma once

#include <gmock/gmock.h>

#include "support/diagnostic.hpp"

namespace Mln {

/// Fails the test if there is none.
template <typename Action>
Error error_of(Action action) {
    try {
        action();
    } catch (const Error& error) {
        return error;
    }
    ADD_FAILURE() << "no Error was thrown";
    return Error(Diagnostic{"no error"});
}

/// Also of a Runtime::Failure. "no error" if there is none.
template <typename Action>
std::string message_of(Action action) {
    try {
        action();
    } catch (const std::runtime_error& error) {
        return error.what();
    }
    return "no error";
}

}  // namespace Mln
