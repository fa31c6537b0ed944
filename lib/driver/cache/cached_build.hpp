// Taking all of a build's outputs from the cache, and keeping them there.
#pragma once

#include <mutex>

#include "driver/cache/key.hpp"
#include "support/cache/cache.hpp"

namespace Mln {

/// The model is loaded in every build, and what that says is said again. This stands in for all that follows.
class CachedBuild {
public:
    explicit CachedBuild(const BuildOptions& options);
    CachedBuild(const CachedBuild&) = delete;
    CachedBuild& operator=(const CachedBuild&) = delete;

    /// Those to build with: their warnings are noted on their way.
    const BuildOptions& options() const { return options_; }

    /// Stages the outputs and repeats the warnings, if an earlier build of this subject has kept them.
    std::optional<StagedBuild> restore(const Subject& subject);

    /// After `restore` found nothing: keeps the files, unless an input has changed since.
    void keep(const Subject& subject, const StagedBuild& staged);

private:
    std::string digest_here(const Subject& subject) const;

    Cache cache_{CacheKind::Builds};
    BuildOptions options_;
    std::optional<BuildKey> key_;
    std::string digest_;
    std::optional<InputLog> later_reads_;
    std::mutex warning_;
    std::vector<Diagnostic> warnings_;  ///< Since `restore`.
};

}  // namespace Mln
