// NAME.report.json: what was built. It holds no time and no path, so that equal builds give equal reports.
#pragma once

#include "artifact/application.hpp"
#include "artifact/metadata.hpp"
#include "manifest/applied_format.hpp"
#include "report/tuning_summary.hpp"
#include "transform/record.hpp"

namespace Mln {

/// `live_bytes` has a figure for each entrypoint, or none.
std::string report_json(const Metadata& metadata, const Record& record, std::span<const AppliedFormat> formats = {},
                        std::span<const int64_t> live_bytes = {}, const Application& application = {},
                        const std::optional<TuningSummary>& tuning = {});

}  // namespace Mln
