// Says of a compilation what its callers must know.
#pragma once

#include "artifact/metadata.hpp"
#include "driver/pipeline.hpp"

namespace Mln {

Metadata describe(const Compilation& compilation, const PipelineOptions& pipeline, const std::string& name);

/// For an application that has no graph.
Metadata describe_without_graph(const std::string& name, const std::string& triple);

}  // namespace Mln
