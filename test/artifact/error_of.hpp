// The message that a piece of code fails with.
#pragma once

#include "support/diagnostic.hpp"

namespace Mln {

template <typename Action>
std::string error_of(Action action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

}  // namespace Mln
