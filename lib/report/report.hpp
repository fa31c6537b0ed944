// NAME.report.json: what was built. It holds no time and no path, so that equal builds give equal reports.
#pragma once

#include "artifact/metadata.hpp"
#include "manifest/applied_format.hpp"
#include "transform/record.hpp"

namespace Mln {

std::string report_json(const Metadata& metadata, const Record& record, std::span<const AppliedFormat> formats = {});

}  // namespace Mln
