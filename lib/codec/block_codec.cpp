// Codes of 8 bits are stored as they are. Narrower ones have a zero point added, and are cut into a plane of their low
// four bits and, if there are more, a plane of the rest. Scales, offsets and the groups' factors are arrays too.
#include "codec/block_codec.hpp"

#include <mln/sdk/functional/cast.hpp>
#include <mln/sdk/functional/logic.hpp>
#include <mln/sdk/functional/quantization.hpp>

#include <algorithm>

#include "codec/fit.hpp"

namespace Mln {
namespace {

using namespace Sdk;

constexpr int low_bits = 4;

/// Dot-product instructions take four neighbouring codes, so those lie in the same field of four neighbouring bytes.
constexpr int64_t run = 4;

/// Calls `use(code, byte, shift)` with the place of each code's field in a plane. UnpackBits has the same order.
void for_each_field(size_t plane_bytes, int bits, const auto& use) {
    size_t code = 0;
    for (size_t first = 0; first < plane_bytes; first += run)
        for (int shift = 0; shift < 8; shift += bits)
            for (size_t byte = first; byte < first + run; ++byte) use(code++, byte, shift);
}

int zero_point_of(const BlockFormat& format) {
    return format.bits == 8 ? 0 : -format.lowest_code();
}

/// Holds `bits` bits of each code, from `first_bit` up.
struct Plane {
    const char* name;
    int first_bit, bits;

    int mask() const { return (1 << bits) - 1; }
};

std::vector<Plane> planes_of(const BlockFormat& format) {
    if (format.bits == 8) return {};
    if (format.bits == low_bits) return {{"codes", 0, low_bits}};
    return {{"codes", 0, low_bits}, {"high_bits", low_bits, format.bits - low_bits}};
}

void store_halves(std::span<const float> values, std::span<Half> stored) {
    std::ranges::transform(values, stored.begin(), [](float value) { return Half(value); });
}

}  // namespace

std::optional<std::string> BlockCodec::refusal(const Weight& weight, const Scheme& /*scheme*/) const {
    const int64_t length = row_length(weight), block = format_.block_in(length);
    if (length % block == 0) return std::nullopt;
    return "it needs rows that are a multiple of " + std::to_string(block) + " long";
}

/// An activation's scales are never stored for long, so rounding them would save nothing.
DType BlockCodec::scale_dtype(const Scheme& scheme) const {
    const bool is_activation =
        scheme.scope == Scheme::Scope::Internal && scheme.lifetime == Scheme::Lifetime::Invocation;
    return format_.group == 0 || is_activation ? DType::Float32 : DType::Float16;
}

std::vector<Codec::Component> BlockCodec::components(const Weight& weight, const Scheme& scheme) const {
    const int64_t length = row_length(weight);
    std::vector<Component> all;
    if (format_.bits == 8) all.push_back({"codes", DType::Int8, length});
    for (const Plane& plane : planes_of(format_)) all.push_back({plane.name, DType::UInt8, length * plane.bits / 8});
    const auto add = [&](const std::string& kind) {
        all.push_back({kind, scale_dtype(scheme), length / format_.block_in(length)});
        if (format_.superblock != 0) all.push_back({"group_" + kind, DType::Int8, length / format_.group});
    };
    add("scales");
    if (format_.affine) add("offsets");
    return all;
}

Tensor BlockCodec::joined_codes(Operations& operations) const {
    std::optional<Tensor> codes;
    for (const Plane& plane : planes_of(format_)) {
        const Tensor fields =
            operations.insert<Functional::UnpackBits>(component(operations, plane.name), plane.bits, run);
        codes = !codes ? fields
                       : operations.insert<Functional::BitwiseOr>(
                             *codes, operations.insert<Functional::LeftShift>(fields, plane.first_bit));
    }
    return codes ? *codes : component(operations, "codes");
}

/// The "scales" or the "offsets" of the groups.
Tensor BlockCodec::of_groups(Operations& operations, const std::string& kind) const {
    Tensor floats = component(operations, kind);
    if (format_.superblock == 0) return floats;
    return operations.insert<Functional::BlockDequantize>(component(operations, "group_" + kind), floats);
}

Tensor BlockCodec::decode(Operations& operations, const Weight& /*weight*/, DType dtype) {
    const Tensor codes = joined_codes(operations), scales = of_groups(operations, "scales");
    const std::optional<Tensor> offsets =
        format_.affine ? std::optional(of_groups(operations, "offsets")) : std::nullopt;
    const Tensor values =
        operations.insert<Functional::BlockDequantize>(codes, scales, offsets, {.zero_point = zero_point_of(format_)});
    return dtype == values.dtype() ? values : operations.insert<Functional::Cast>(values, dtype);
}

std::vector<Tensor> BlockCodec::encode(Operations& operations, const Tensor& values, const Scheme& scheme) {
    if (format_.bits != 8) return {};
    const int64_t block = format_.block_in(row_length({{}, values.shape()}));
    const auto [codes, scales] = operations.insert<Functional::BlockQuantize>(values, block, scale_dtype(scheme));
    return {codes, scales};
}

void BlockCodec::encode_row(std::span<const float> values, const Row& row) const {
    pack(fit(format_, values), row);
}

void BlockCodec::pack(const RowCodes& codes, const Row& row) const {
    if (format_.bits == 8) std::ranges::copy(codes.codes, row.at<int8_t>("codes").begin());
    for (const Plane& plane : planes_of(format_)) {
        const std::span<uint8_t> bytes = row.at<uint8_t>(plane.name);
        const auto place = [=, all = codes.codes.data(), zero = zero_point_of(format_)](size_t code, size_t byte,
                                                                                        int shift) {
            bytes[byte] |= ((all[code] + zero) >> plane.first_bit & plane.mask()) << shift;
        };
        for_each_field(bytes.size(), plane.bits, place);
    }
    if (format_.group == 0)
        row.at<float>("scales").front() = codes.scales.front();
    else
        store_halves(codes.scales, row.at<Half>("scales"));
    if (format_.affine) store_halves(codes.offsets, row.at<Half>("offsets"));
    if (format_.superblock == 0) return;
    std::ranges::copy(codes.group_scales, row.at<int8_t>("group_scales").begin());
    if (format_.affine) std::ranges::copy(codes.group_offsets, row.at<int8_t>("group_offsets").begin());
}

std::vector<float> BlockCodec::of_groups(const Row& row, const std::string& kind) const {
    if (format_.group == 0) return {row.at<float>(kind).front()};
    const std::span<Half> halves = row.at<Half>(kind);
    const size_t repeats = format_.superblock != 0 ? format_.superblock / format_.group : 1;
    std::vector<float> floats(halves.size() * repeats, 1);
    if (format_.superblock != 0) std::ranges::copy(row.at<int8_t>("group_" + kind), floats.begin());
    for (size_t g = 0; g < floats.size(); ++g) floats[g] *= static_cast<float>(halves[g / repeats]);
    return floats;
}

bool BlockCodec::decode_row(const Row& row, std::span<float> values) const {
    std::vector<int> codes(values.size(), -zero_point_of(format_));
    if (format_.bits == 8) std::ranges::copy(row.at<int8_t>("codes"), codes.begin());
    for (const Plane& plane : planes_of(format_)) {
        const std::span<uint8_t> bytes = row.at<uint8_t>(plane.name);
        for_each_field(bytes.size(), plane.bits, [&](size_t code, size_t byte, int shift) {
            codes[code] += (bytes[byte] >> shift & plane.mask()) << plane.first_bit;
        });
    }
    const std::vector<float> scales = of_groups(row, "scales");
    const std::vector<float> offsets = format_.affine ? of_groups(row, "offsets") : std::vector<float>(scales.size());
    const size_t group = values.size() / scales.size();
    for (size_t i = 0; i < values.size(); ++i)
        values[i] = static_cast<float>(codes[i]) * scales[i / group] + offsets[i / group];
    return true;
}

}  // namespace Mln
