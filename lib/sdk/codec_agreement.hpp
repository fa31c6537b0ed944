// Compares a codec's two decodes. Codes that are packed in another order than they are unpacked would give no other
// sign.
#pragma once

#include "sdk/codec_layout.hpp"

namespace Mln {

/// Encodes one row of the query's weight. Throws Error if the codec has a host decode, and its graph gives other
/// values.
void check_decodes_agree(Sdk::Codec& codec, CodecQuery query, std::span<const float> row);

}  // namespace Mln
