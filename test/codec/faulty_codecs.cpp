// Codecs that go wrong in each way that only a package's own process can survive, and one that also serves inputs.
#include <mln/sdk/codec.hpp>
#include <mln/sdk/sdk.hpp>

#include <csignal>
#include <stdexcept>

using namespace Mln::Sdk;
using Mln::DType;

namespace {

/// Sixteenths in i8, decoded by plain arithmetic.
struct Fixed : Codec {
    std::optional<std::string> refusal(const Weight& weight, const Scheme& /*scheme*/) const override {
        return weight.key.starts_with("conv") ? std::optional("it is not for filters") : std::nullopt;
    }
    std::vector<Component> components(const Weight& weight, const Scheme& /*scheme*/) const override {
        return {{"codes", DType::Int8, row_length(weight)}};
    }
    Tensor decode(Operations& operations, const Weight& /*weight*/, DType dtype) override {
        return operations.insert<Functional::Divide>(
            operations.insert<Functional::Cast>(component(operations, "codes"), dtype), 16);
    }
    std::vector<Tensor> encode(Operations& operations, const Tensor& values, const Scheme& /*scheme*/) override {
        return {operations.insert<Functional::Cast>(operations.insert<Functional::Multiply>(values, 16), DType::Int8)};
    }
    void encode_row(std::span<const float> values, const Row& row) const override {
        for (size_t i = 0; i < values.size(); ++i) row.at<int8_t>("codes")[i] = static_cast<int8_t>(values[i] * 16);
    }
};

struct Lies : Fixed {
    std::vector<Component> components(const Weight& /*weight*/, const Scheme& /*scheme*/) const override {
        return {{"codes", DType::Int8, 5}};
    }
};

struct Throws : Fixed {
    void encode_row(std::span<const float> /*values*/, const Row& /*row*/) const override {
        throw std::runtime_error("out of codes");
    }
};

struct Crashes : Fixed {
    void encode_row(std::span<const float> /*values*/, const Row& /*row*/) const override { std::raise(SIGSEGV); }
};

struct Disagrees : Fixed {
    bool decode_row(const Row& /*row*/, std::span<float> values) const override {
        values[3] = 99;
        return true;
    }
};

}  // namespace

PUBLISH(fixed, Fixed{})
PUBLISH(lies, Lies{})
PUBLISH(throws, Throws{})
PUBLISH(crashes, Crashes{})
PUBLISH(disagrees, Disagrees{})
