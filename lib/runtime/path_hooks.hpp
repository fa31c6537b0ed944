// The hooks that the calling program has put on a session.
#pragma once

#include <mln/buffer.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "artifact/fault.hpp"

namespace Mln {

/// A hook has given up. That ends the whole call, so no provider on the way may recover from it.
class HookFault : public Fault {
public:
    explicit HookFault(std::string message) : Fault(MLN_FAILED, {std::move(message)}) {}
};

class PathHooks {
public:
    /// Gives a replacement for the output, or nothing.
    using Hook = std::function<std::optional<Buffer>(const std::string& path, std::span<const std::byte> output)>;

    /// Replaces the pattern's hook, or removes it if `hook` is empty. Throws Fault if the pattern is malformed.
    void set(std::string_view pattern, Hook hook);
    /// Each hook that matches sees what the one before it made. Nothing if all leave the output alone.
    std::optional<Buffer> apply(std::string_view path, std::span<const std::byte> output) const;

private:
    struct Entry {
        std::string pattern;
        Hook hook;
    };

    std::vector<Entry> entries_;
};

}  // namespace Mln
