// What a package's program answers about its codecs. See codec_protocol.hpp.
#include "graph/text.hpp"
#include "sdk/codec_agreement.hpp"
#include "sdk/codec_protocol.hpp"
#include "sdk/exports.hpp"
#include "sdk/requests.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Sdk {
namespace {

Codec& codec_of(const Request& request) {
    return *Exports::own().get<Codec*>(request.arguments.at(0), "codec");
}

}  // namespace

void answer_layout(const Request& request) {
    const CodecLayout layout = lay_out(codec_of(request), parse_codec_query(request.arguments.at(1)));
    if (layout.refusal) return write_file(request.folder / Protocol::refusal, *layout.refusal);
    const auto text = [](const Codec::Component& each) {
        return fmt::format("{} {} {}", each.name, name_of(each.dtype), each.length);
    };
    write_file(request.folder / Protocol::components, join_as(layout.components, text, "\n"));
    if (layout.decode) write_file(request.folder / Protocol::decode, Mln::text_of(*layout.decode));
    if (layout.encode) write_file(request.folder / Protocol::encode, Mln::text_of(*layout.encode));
}

void answer_encoding(const Request& request) {
    Codec& codec = codec_of(request);
    const CodecQuery query = parse_codec_query(request.arguments.at(1));
    const CodecLayout layout = lay_out(codec, query);
    if (layout.refusal) fail("it now refuses what it accepted: {}", *layout.refusal);
    const MappedFile file(request.folder / Protocol::values);
    const std::span values(reinterpret_cast<const float*>(file.bytes().data()), file.bytes().size() / sizeof(float));
    const size_t length = query.shape.back().evaluate({});
    const EncodedRows rows = encode_rows(codec, layout.components, values, length);
    check_decodes_agree(codec, query, values.first(length));
    for (size_t i = 0; i < rows.size(); ++i)
        write_file(request.folder / Protocol::component_file(layout.components[i].name), rows[i]);
}

}  // namespace Mln::Sdk
