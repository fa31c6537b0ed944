// Kernels' steps in a plain HTTP cache: one small record for each kernel, under its target and hash.
#pragma once

#include <functional>

#include "support/diagnostic.hpp"
#include "transform/record.hpp"

namespace Mln {

/// No fault of the server's or the network's is more than a warning, and no message shows the URL's credentials.
class StepCache {
public:
    using Warn = std::function<void(const Diagnostic&)>;

    /// Throws Error unless the URL is http or https. It makes no request.
    StepCache(std::string url, Warn warn, const std::optional<Location>& location = {});

    /// The entries that the cache has for the kernels and the target of `wanted`, as a tuned file.
    /// They fit the schema; whether they apply is for the caller to find out.
    Record fetch(const Record& wanted) const;

    /// Stores each entry in place of what was there, and gives the number stored.
    size_t store(const Record& tuned) const;

private:
    std::string url_;
    Warn warn_;
};

}  // namespace Mln
