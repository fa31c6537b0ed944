#include "frontend/formats/kept_blocks.hpp"

#include <algorithm>

#include "codec/block_codec.hpp"
#include "codec/builtin.hpp"
#include "frontend/checkpoint/ggml.hpp"

namespace Mln {
namespace {

struct Keeper {
    std::string_view type, format;
    std::string_view also_for = {};  ///< Another format that this is a variant of.
};

constexpr std::array keepers{
    Keeper{"Q8_0", "q8"},
    Keeper{"Q5_0", "q8"},
    Keeper{"Q4_0", "q4"},
    Keeper{"Q4_1", "q4k"},
    Keeper{"Q5_K", "q5k"},
    Keeper{"Q6_K", "q6k"},
    Keeper{"Q4_K", "q4k256", "q4k"},
};

RowCodes codes_of(const GgmlType& type, std::string_view row) {
    const int64_t groups = type.block_size / type.group_size;
    const auto append = [](std::vector<int8_t>& all, const auto& more, int64_t count) {
        all.insert(all.end(), more.begin(), more.begin() + count);
    };
    RowCodes codes;
    for (; !row.empty(); row.remove_prefix(type.block_bytes)) {
        const GgmlBlock block = type.unpack(&row.front());
        append(codes.codes, block.codes, type.block_size);
        append(codes.group_scales, block.group_scales, groups);
        append(codes.group_offsets, block.group_offsets, groups);
        codes.scales.push_back(block.scale);
        codes.offsets.push_back(block.offset);
    }
    return codes;
}

}  // namespace

std::optional<std::string> keeping_format(const StoredTensor& tensor, const std::optional<std::string>& wanted) {
    if (!tensor.blocks) return std::nullopt;
    const auto keeper = std::ranges::find(keepers, tensor.blocks->name, &Keeper::type);
    if (keeper == keepers.end() || (wanted && wanted != keeper->format && wanted != keeper->also_for))
        return std::nullopt;
    return std::string(keeper->format);
}

EncodedRows repack(const StoredTensor& tensor, std::span<const Sdk::Codec::Component> components) {
    const std::unique_ptr<Sdk::Codec> codec = make_builtin_codec(keeping_format(tensor, std::nullopt).value());
    const auto& blocks = dynamic_cast<const BlockCodec&>(*codec);
    EncodedRows rows = blank_rows(components, tensor.row_count());
    for_each_row(components, rows, [&](const Sdk::Codec::Row& row, size_t number) {
        blocks.pack(codes_of(*tensor.blocks, tensor.row_bytes(static_cast<int64_t>(number), 1)), row);
    });
    return rows;
}

}  // namespace Mln
