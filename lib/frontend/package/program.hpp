// A package's program, to which mlnc makes requests. It runs in its own process, so its faults cannot harm mlnc.
#pragma once

#include "manifest/plan.hpp"

namespace Mln {

class PackageProgram {
public:
    /// Compiles the package unless it is cached. It may ask about `weights`. Throws Error.
    explicit PackageProgram(GraphPlan package, WeightsPlan weights = {});

    /// Runs one request of sdk/protocol.hpp. `folder` holds the request's files, and then the answer's.
    /// What the package prints goes to standard error. Throws Error unless it has answered.
    void ask(std::string_view request, const Path& folder, const std::vector<std::string>& arguments) const;

private:
    GraphPlan package_;
    WeightsPlan weights_;
    Path program_;
};

}  // namespace Mln
