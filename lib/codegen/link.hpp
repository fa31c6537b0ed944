// Linking objects into one, or into a shared library.
#pragma once

#include <span>

#include "support/files.hpp"

namespace Mln {

/// Links with lld, in this process.
void link_shared(const Path& object, const Path& library);
/// The same, from bytes to bytes.
std::string link_shared(std::string_view object);

/// Joins objects into one, which is still relocatable.
std::string link_relocatable(std::span<const std::string> objects);

}  // namespace Mln
