// The commands that present a result. Each returns the text for standard output.
#pragma once

#include "driver/inspect.hpp"
#include "driver/verify/verify.hpp"

namespace Mln {

/// Long lists are cut short unless `everything` is set.
std::string as_text(const Inspection& inspection, bool everything);
std::string as_json(const Inspection& inspection);

std::string as_text(const Verdict& verdict);
std::string as_json(const Verdict& verdict);

}  // namespace Mln
