#include "codec/builtin.hpp"

#include <mln/sdk/functional/cast.hpp>

#include <algorithm>
#include <array>
#include <variant>

#include "codec/block_codec.hpp"

namespace Mln {
namespace {

using namespace Sdk;

class FloatCodec final : public Codec {
public:
    explicit FloatCodec(DType stored) : stored_(stored) {}

    std::vector<Component> components(const Weight& weight, const Scheme& /*scheme*/) const override {
        return {{"values", stored_, row_length(weight)}};
    }

    Tensor decode(Operations& operations, const Weight& /*weight*/, DType dtype) override {
        return converted(operations, component(operations, "values"), dtype);
    }

    std::vector<Tensor> encode(Operations& operations, const Tensor& values, const Scheme& /*scheme*/) override {
        return {converted(operations, values, stored_)};
    }

    bool decode_row(const Row& row, std::span<float> values) const override {
        const auto widen = [](auto element) { return static_cast<float>(element); };
        if (stored_ == DType::Float32) std::ranges::copy(row.at<float>("values"), values.begin());
        if (stored_ == DType::Float16) std::ranges::transform(row.at<Half>("values"), values.begin(), widen);
        if (stored_ == DType::BFloat16) std::ranges::transform(row.at<BFloat16>("values"), values.begin(), widen);
        return true;
    }

private:
    static Tensor converted(Operations& operations, const Tensor& tensor, DType dtype) {
        return tensor.dtype() == dtype ? tensor : operations.insert<Functional::Cast>(tensor, dtype);
    }

    DType stored_;
};

struct Builtin {
    std::string_view name;
    std::variant<DType, BlockFormat> storage;
};

constexpr std::array builtins{
    Builtin{"f32", DType::Float32},
    Builtin{"f16", DType::Float16},
    Builtin{"bf16", DType::BFloat16},
    Builtin{"q8", BlockFormat{.bits = 8, .group = 32}},
    Builtin{"int8", BlockFormat{.bits = 8}},
    Builtin{"q6k", BlockFormat{.bits = 6, .group = 16, .superblock = 256}},
    Builtin{"q5k", BlockFormat{.bits = 5, .group = 32, .affine = true, .superblock = 256}},
    Builtin{"q4k", BlockFormat{.bits = 4, .group = 32, .affine = true}},
    Builtin{"q4k256", BlockFormat{.bits = 4, .group = 32, .affine = true, .superblock = 256}},
    Builtin{"q4", BlockFormat{.bits = 4, .group = 32}},
};

}  // namespace

const std::vector<std::string>& builtin_formats() {
    static const std::vector<std::string> names = [] {
        std::vector<std::string> all(builtins.size());
        std::ranges::transform(builtins, all.begin(), &Builtin::name);
        return all;
    }();
    return names;
}

std::unique_ptr<Codec> make_builtin_codec(std::string_view name) {
    const auto found = std::ranges::find(builtins, name, &Builtin::name);
    if (found == builtins.end()) return nullptr;
    if (const auto* dtype = std::get_if<DType>(&found->storage)) return std::make_unique<FloatCodec>(*dtype);
    return std::make_unique<BlockCodec>(std::get<BlockFormat>(found->storage));
}

}  // namespace Mln
