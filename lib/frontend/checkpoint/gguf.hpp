// The GGUF format, versions 2 and 3: one file, or the parts of a split one.
#pragma once

#include "frontend/checkpoint/checkpoint.hpp"

namespace Mln {

/// By its name, or else by its first bytes.
bool is_gguf_file(const Path& file);

/// All the parts of a split file, in order, given any of them. Another file is its own only part.
std::vector<Path> gguf_parts(const Path& file);

/// Maps one part. Throws Error with the cause if it is not a whole GGUF file.
std::map<std::string, StoredTensor> read_gguf(const Path& file);

/// Its metadata as the text of a JSON object.
std::string gguf_metadata(const Path& file);

}  // namespace Mln
