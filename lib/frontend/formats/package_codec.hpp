// Codecs that packages publish. They run in the package's process, so their faults cannot harm mlnc.
#pragma once

#include "frontend/formats/provider.hpp"

namespace Mln {

/// For "export" or "package:export". Throws Error, with the nearest format, if there is none.
std::unique_ptr<CodecProvider> find_package_codec(const Plan& plan, const Located<std::string>& format);

}  // namespace Mln
