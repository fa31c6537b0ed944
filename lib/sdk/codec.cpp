// What a codec does unless it overrides it.
#include <mln/sdk/codec.hpp>

#include <algorithm>

#include "support/lexer.hpp"

namespace Mln::Sdk {
namespace {

/// Calls `use` with the elements of a row that is a single component of `length` floats. Says whether it is that.
bool with_plain_floats(const Codec::Row& row, size_t length, const auto& use) {
    if (row.components().size() != 1) return false;
    const auto& [name, dtype, stored_length] = row.components().front();
    if (stored_length != static_cast<int64_t>(length)) return false;
    if (dtype == DType::Float32) use(row.at<float>(name));
    if (dtype == DType::Float16) use(row.at<Half>(name));
    if (dtype == DType::BFloat16) use(row.at<BFloat16>(name));
    return is_float(dtype);
}

}  // namespace

size_t Codec::Row::find(std::string_view name, size_t element_size) const {
    const auto found = std::ranges::find(components_, name, &Component::name);
    if (found == components_.end()) fail("it has no component {}", quote(name));
    if (static_cast<size_t>(bits_of(found->dtype)) != element_size * 8)
        fail("its component {} is of {}, but is used as elements of {} bits", quote(name), name_of(found->dtype),
             element_size * 8);
    return found - components_.begin();
}

Codec::~Codec() = default;

std::optional<std::string> Codec::refusal(const Weight& /*weight*/, const Scheme& /*scheme*/) const {
    return std::nullopt;
}

std::vector<Codec::Component> Codec::components(const Weight& weight, const Scheme& /*scheme*/) const {
    return {{"values", DType::Float32, row_length(weight)}};
}

std::vector<Tensor> Codec::encode(Operations& /*operations*/, const Tensor& /*values*/, const Scheme& /*scheme*/) {
    return {};
}

void Codec::encode_row(std::span<const float> values, const Row& row) const {
    const auto round = [&]<typename Element>(std::span<Element> stored) {
        std::ranges::transform(values, stored.begin(), [](float value) { return Element(value); });
    };
    if (!with_plain_floats(row, values.size(), round))
        fail("its components are not just the row as floats, so it must override encode_row");
}

bool Codec::decode_row(const Row& /*row*/, std::span<float> /*values*/) const {
    return false;
}

int64_t Codec::row_length(const Weight& weight) {
    const std::optional<int64_t> length = weight.shape.empty() ? std::nullopt : weight.shape.back().constant();
    if (!length) fail("the rows of a codec's tensor must have a length that is a number");
    return *length;
}

}  // namespace Mln::Sdk
