// The JSON that the page's script shows.
#pragma once

#include <map>
#include <string>

#include "report/page/journal.hpp"
#include "report/page/page.hpp"

namespace Mln {

/// By name. The script parses a part only when a view needs it. None holds a "<", so each is safe inside an element.
using PageParts = std::map<std::string, std::string>;

/// The file's JSON. Throws Error unless it is a profile.
std::string read_profile(const Path& file);

/// `profile` is what `read_profile` gave, and `failure` the error that ended the build. Either may be empty.
PageParts page_parts(const Journal& journal, const PageSubject& subject, const std::string& profile,
                     const std::string& failure);

}  // namespace Mln
