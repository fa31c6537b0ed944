// `mlnc inspect`: what a model, a graph package or an artifact holds.
#pragma once

#include "artifact/metadata.hpp"
#include "frontend/import/importer.hpp"

namespace Mln {

struct Inspection {
    /// An artifact's operators are its kernels, and its paths the names of the nodes that those came from.
    Import::Summary summary;
    std::vector<Dimension> dimensions;  ///< Those that have a range. A model file's have none yet.
    std::optional<Metadata> artifact;

    int64_t weight_bytes() const;
};

/// `input` may also be a manifest or its folder. Nothing in an artifact is run.
Inspection inspect(const Path& input);

}  // namespace Mln
