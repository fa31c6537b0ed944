// Tensors of a GGUF file that a built-in format holds exactly, so that they are repacked and not encoded again.
#pragma once

#include "frontend/checkpoint/checkpoint.hpp"
#include "sdk/codec_layout.hpp"

namespace Mln {

/// The format that keeps the tensor's values, if there is one and `wanted` allows it.
std::optional<std::string> keeping_format(const StoredTensor& tensor, const std::optional<std::string>& wanted);

/// The components of a tensor in that format.
EncodedRows repack(const StoredTensor& tensor, std::span<const Sdk::Codec::Component> components);

}  // namespace Mln
