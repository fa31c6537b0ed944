// Says of a compilation what its callers must know.
#pragma once

#include "artifact/metadata.hpp"
#include "driver/pipeline.hpp"

namespace Mln {

Metadata describe(const Compilation& compilation, const PipelineOptions& pipeline, const std::string& name);

}  // namespace Mln
