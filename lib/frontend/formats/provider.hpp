// A codec, wherever it runs.
#pragma once

#include "frontend/formats/codecs.hpp"
#include "sdk/codec_layout.hpp"

namespace Mln {

class CodecProvider {
public:
    virtual ~CodecProvider() = default;

    virtual CodecLayout lay_out(const CodecQuery& query) = 0;
    /// The host encode of some rows of the query's weight. Several threads may call it at once.
    virtual EncodedRows encode(const CodecQuery& query, const CodecLayout& layout,
                               std::span<const float> values) const = 0;
};

CodecQuery query_of(const Stored& stored, DType dtype = DType::Float32);

/// Throws what a provider threw, with the format's line and the tensor's name.
[[noreturn]] void blame_codec(const Stored& stored, const Error& error);

}  // namespace Mln
