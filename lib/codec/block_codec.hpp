// The codec of every built-in integer format.
#pragma once

#include <mln/sdk/codec.hpp>

#include "codec/block_format.hpp"

namespace Mln {

class BlockCodec final : public Sdk::Codec {
public:
    explicit BlockCodec(const BlockFormat& format) : format_(format) {}

    const BlockFormat& format() const { return format_; }

    std::optional<std::string> refusal(const Sdk::Weight& weight, const Scheme& scheme) const override;
    std::vector<Component> components(const Sdk::Weight& weight, const Scheme& scheme) const override;
    Sdk::Tensor decode(Sdk::Operations& operations, const Sdk::Weight& weight, DType dtype) override;
    std::vector<Sdk::Tensor> encode(Sdk::Operations& operations, const Sdk::Tensor& values,
                                    const Scheme& scheme) override;
    void encode_row(std::span<const float> values, const Row& row) const override;
    bool decode_row(const Row& row, std::span<float> values) const override;

    /// Stores codes that are already chosen, into a row of zeros.
    void pack(const RowCodes& codes, const Row& row) const;

private:
    DType scale_dtype(const Scheme& scheme) const;
    Sdk::Tensor joined_codes(Sdk::Operations& operations) const;
    Sdk::Tensor of_groups(Sdk::Operations& operations, const std::string& kind) const;
    std::vector<float> of_groups(const Row& row, const std::string& kind) const;

    BlockFormat format_;
};

}  // namespace Mln
