// Two bits for each weight. A code stands for -3, -1, 1 or 3 times the scale of its block of 32.
#include <mln/sdk/codec.hpp>
#include <mln/sdk/sdk.hpp>

#include <cmath>

using namespace Mln::Sdk;
using Mln::DType;

class TwoBits final : public Codec {
public:
    std::optional<std::string> refusal(const Weight& weight, const Scheme& /*scheme*/) const override {
        if (row_length(weight) % block == 0) return std::nullopt;
        return "it needs rows that are a multiple of 32 long";
    }

    std::vector<Component> components(const Weight& weight, const Scheme& /*scheme*/) const override {
        const int64_t length = row_length(weight);
        return {{"codes", DType::UInt8, length / 4}, {"scales", DType::Float16, length / block}};
    }

    // These three operations end up inside the matrix product's loop.
    Tensor decode(Operations& operations, const Weight& /*weight*/, DType dtype) override {
        const Tensor codes = operations.insert<Functional::UnpackBits>(component(operations, "codes"), {.bits = 2});
        const Tensor doubled = operations.insert<Functional::LeftShift>(codes, 1);
        const Tensor values =
            operations.insert<Functional::BlockDequantize>(doubled, component(operations, "scales"), {.zero_point = 3});
        return dtype == values.dtype() ? values : operations.insert<Functional::Cast>(values, dtype);
    }

    void encode_row(std::span<const float> values, const Row& row) const override {
        const std::span<uint8_t> codes = row.at<uint8_t>("codes");
        const std::span<Half> scales = row.at<Half>("scales");
        for (size_t first = 0; first < values.size(); first += block) {
            scales[first / block] = Half(scale_for(values.subspan(first, block)));
            const auto step = 2 * static_cast<float>(scales[first / block]);
            for (size_t i = first; i < first + block; ++i) {
                const int code = (values[i] >= -step) + (values[i] >= 0) + (values[i] >= step);
                codes[i / 4] |= code << shift_of(i);
            }
        }
    }

    // With this, mlnc checks that `decode` reads the bits where `encode_row` puts them.
    bool decode_row(const Row& row, std::span<float> values) const override {
        const std::span<uint8_t> codes = row.at<uint8_t>("codes");
        const std::span<Half> scales = row.at<Half>("scales");
        for (size_t i = 0; i < values.size(); ++i) {
            const int code = codes[i / 4] >> shift_of(i) & 3;
            values[i] = static_cast<float>(2 * code - 3) * static_cast<float>(scales[i / block]);
        }
        return true;
    }

private:
    static constexpr int64_t block = 32;

    static size_t shift_of(size_t position) { return position % 4 * 2; }

    /// Four even levels fit a normal distribution best when they are about one deviation apart.
    static float scale_for(std::span<const float> values) {
        float squares = 0;
        for (const float value : values) squares += value * value;
        return std::sqrt(squares / static_cast<float>(values.size())) / 2;
    }
};

PUBLISH(q2, TwoBits{})
