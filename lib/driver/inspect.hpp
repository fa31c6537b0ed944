// `mlnc inspect`: what a model, a graph package or an artifact holds.
#pragma once

#include "artifact/metadata.hpp"
#include "driver/build.hpp"
#include "driver/deployment.hpp"
#include "frontend/import/importer.hpp"
#include "report/application_summary.hpp"

namespace Mln {

struct Inspection {
    /// An artifact's operators are its kernels, and its paths the names of the nodes that those came from.
    Import::Summary summary;
    std::vector<Dimension> dimensions;  ///< Those that have a range. A model file's have none yet.
    std::optional<Metadata> artifact;
    std::vector<DeployedPart> deployment;  ///< Of a package, and of a model file that has policies.
    bool is_package = false;
    std::optional<ApplicationSummary> application;

    int64_t weight_bytes() const;
};

/// The input may also be an artifact, and nothing in that is run.
Inspection inspect(const BuildOptions& options);

}  // namespace Mln
