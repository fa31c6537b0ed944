// The key of a whole build. It is taken once the model is loaded, so it covers what came of the manifest, the flags,
// the environment and the package's program, however they got there.
#pragma once

#include "driver/build.hpp"

namespace Mln {

class BuildKey {
public:
    /// Nothing if the outputs depend on what no key can cover: a server's tuned steps, or a provider's code at work.
    static std::optional<BuildKey> of(const Subject& subject);

    /// It reads the subject's files and weights on every call, and no longer needs its graph.
    std::string digest(const Subject& subject) const;

private:
    std::string settings_;
    std::vector<std::string> weights_;  ///< The keys of those that the graph reads.
    std::vector<Path> samples_;         ///< In the order of the calls.
};

}  // namespace Mln
