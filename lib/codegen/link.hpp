// Putting weights into objects, and objects into shared libraries.
#pragma once

#include "support/files.hpp"

namespace Mln {

/// Where the code expects the weights.
inline constexpr const char* weights_section = ".rodata.mln_weights";

/// Writes an object with the contents of `weights` as its weights section. They are copied in small pieces.
void write_object(const Path& path, std::string object, const Path& weights);

/// Links with lld, in this process.
void link_shared(const Path& object, const Path& library);
/// The same, from bytes to bytes.
std::string link_shared(std::string_view object);

}  // namespace Mln
