// The safetensors format: one file, and the ways in which a model is spread over several.
#pragma once

#include "frontend/checkpoint/checkpoint.hpp"

namespace Mln {

/// Maps one file. Throws Error with the cause if it is not a whole safetensors file.
std::map<std::string, StoredTensor> read_safetensors(const Path& file);

/// The files that a path stands for: itself, the shards that an index names, or those of a folder, which may be none.
std::vector<Path> safetensors_files(const Path& path);

/// Those with the extension that are not hidden, sorted.
std::vector<Path> files_in(const Path& folder, std::string_view extension);

/// For "F32", "F16" and "BF16", which GGUF spells in the same way.
std::optional<DType> weight_dtype(std::string_view type);

/// As in "[64, 3, 7, 7]".
std::string text_of_shape(std::span<const int64_t> shape);

}  // namespace Mln
