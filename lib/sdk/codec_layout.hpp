// Asks a codec about one tensor, and checks its answers. This runs wherever the codec is: in mlnc, or in a package.
#pragma once

#include <mln/sdk/codec.hpp>

#include "graph/graph.hpp"

namespace Mln {

struct CodecQuery {
    Sdk::Codec::Scheme scheme;
    std::string key;
    Shape shape;  ///< Each extent is a number or, but for the last, a variable of its own.
    DType dtype = DType::Float32;

    bool is_weight() const { return scheme.scope == Sdk::Codec::Scheme::Scope::Constant; }
};

/// One line, which `parse_codec_query` reads back.
std::string text_of(const CodecQuery& query);
CodecQuery parse_codec_query(std::string_view text);

/// A refusal, or else all the rest. The graphs have one entrypoint each.
struct CodecLayout {
    std::optional<std::string> refusal;
    std::vector<Sdk::Codec::Component> components;
    std::optional<Graph> decode;  ///< From the components to the values.
    std::optional<Graph> encode;  ///< From f32 values to the components. Not for a weight.
};

/// Throws Error if the codec contradicts itself, and passes on whatever it throws.
CodecLayout lay_out(Sdk::Codec& codec, CodecQuery query);

int64_t bytes_in_row(const Sdk::Codec::Component& component);

/// The bytes of each component.
using EncodedRows = std::vector<std::string>;

EncodedRows blank_rows(std::span<const Sdk::Codec::Component> components, int64_t count);
/// Calls `use` with each row and its number.
void for_each_row(std::span<const Sdk::Codec::Component> components, EncodedRows& rows,
                  const std::function<void(const Sdk::Codec::Row&, size_t)>& use);
/// The host encode of rows of `length` values.
EncodedRows encode_rows(const Sdk::Codec& codec, std::span<const Sdk::Codec::Component> components,
                        std::span<const float> values, size_t length);

}  // namespace Mln
