// The built-in codecs, and what is asked of any codec.
#include <mln/sdk/codec.hpp>
#include <mln/sdk/functional.hpp>

#include <cmath>
#include <random>

#include "codec/builtin.hpp"
#include "graph/text.hpp"
#include "loop/arithmetic.hpp"
#include "sdk/codec_agreement.hpp"
#include "support/error_of.hpp"

// As the SDK's reference prints it.
class MyCodec final : public Mln::Sdk::Codec {
public:
    Mln::Sdk::Tensor decode(Mln::Sdk::Operations& operations, const Mln::Sdk::Weight& weight,
                            Mln::DType dtype) override;
};

Mln::Sdk::Tensor MyCodec::decode(Mln::Sdk::Operations& operations, const Mln::Sdk::Weight& /*weight*/,
                                 Mln::DType dtype) {
    return operations.insert<Mln::Sdk::Functional::Cast>(component(operations, "values"), dtype);
}

namespace Mln {
namespace {

using Sdk::Codec;
using Sdk::Operations;
using Sdk::Tensor;
using Sdk::Weight;
using testing::HasSubstr;
using Scope = Codec::Scheme::Scope;
using Lifetime = Codec::Scheme::Lifetime;
namespace Functional = Sdk::Functional;

CodecQuery weight_of(int64_t rows, int64_t length) {
    return {{Scope::Constant, Lifetime::Immutable}, "w", {rows, length}};
}

std::vector<float> normal(size_t count, float deviation = 1) {
    std::mt19937 generator(count);
    std::normal_distribution<float> distribution(0, deviation);
    std::vector<float> values(count);
    for (float& value : values) value = distribution(generator);
    return values;
}

std::vector<float> round_trip(Codec& codec, std::span<const float> values, size_t length) {
    const auto components = lay_out(codec, weight_of(1, static_cast<int64_t>(length))).components;
    EncodedRows rows = encode_rows(codec, components, values, length);
    std::vector<float> decoded(values.size());
    for_each_row(components, rows, [&](const Codec::Row& row, size_t number) {
        EXPECT_TRUE(codec.decode_row(row, std::span(decoded).subspan(number * length, length)));
    });
    return decoded;
}

double relative_error(std::span<const float> values, std::span<const float> decoded) {
    double errors = 0, squares = 0;
    for (size_t i = 0; i < values.size(); ++i) {
        errors += std::pow(values[i] - decoded[i], 2);
        squares += std::pow(values[i], 2);
    }
    return std::sqrt(errors / squares);
}

template <typename Narrow>
void expect_the_evaluators_rounding(DType dtype) {
    for (uint32_t bits = 0; bits < 0xffff; ++bits) {
        const double exact = std::get<double>(from_bits(bits, dtype)),
                     next = std::get<double>(from_bits(bits + 1, dtype));
        const auto widened = static_cast<float>(std::bit_cast<Narrow>(static_cast<uint16_t>(bits)));
        if (std::isnan(exact)) {
            ASSERT_TRUE(std::isnan(static_cast<float>(Narrow(widened)))) << bits;
            continue;
        }
        ASSERT_EQ(widened, exact) << bits;
        if (std::isnan(next)) continue;
        const auto tie = static_cast<float>(exact / 2 + next / 2);
        for (const float value : {widened, tie, std::nextafter(tie, 0.F), std::nextafter(tie, 2 * tie)})
            ASSERT_EQ(Narrow(value).bits, to_bits(convert(double{value}, dtype), dtype)) << value;
    }
}

TEST(Halves, RoundAsKernelsDo) {
    expect_the_evaluators_rounding<Sdk::Half>(DType::Float16);
    expect_the_evaluators_rounding<Sdk::BFloat16>(DType::BFloat16);
    EXPECT_EQ(static_cast<float>(Sdk::Half(65519.F)), 65504);
    EXPECT_TRUE(std::isinf(static_cast<float>(Sdk::Half(65520.F))));
}

struct Expectation {
    std::string format;
    double bits;   ///< For each weight, in rows of 512.
    double error;  ///< The most, as a root mean square relative to that of normal values.
    int64_t multiple;
};

class Builtin : public testing::TestWithParam<Expectation> {
protected:
    const std::unique_ptr<Codec> codec_ = make_builtin_codec(GetParam().format);
};

// On half a million normal values, GGML's own quantiser has these errors: Q8_0 0.00537, Q6_K 0.0178, Q5_K 0.0362,
// Q4_1 0.0783, Q4_K 0.0714 and Q4_0 0.0862. No bound is more than 3% above its peer, for the smaller sample here.
INSTANTIATE_TEST_SUITE_P(Formats, Builtin,
                         testing::Values(Expectation{"f32", 32, 0, 1}, Expectation{"f16", 16, 2.2e-4, 1},
                                         Expectation{"bf16", 16, 1.8e-3, 1}, Expectation{"int8", 8.0625, 8e-3, 1},
                                         Expectation{"q8", 8.5, 5.5e-3, 32}, Expectation{"q6k", 6.5625, 0.0178, 256},
                                         Expectation{"q5k", 5.625, 0.0365, 256}, Expectation{"q4k", 5, 0.071, 32},
                                         Expectation{"q4k256", 4.625, 0.072, 256}, Expectation{"q4", 4.5, 0.086, 32}),
                         [](const auto& each) { return each.param.format; });

TEST_P(Builtin, HasItsSizeAndError) {
    int64_t bytes = 0;
    for (const auto& component : lay_out(*codec_, weight_of(3, 512)).components) bytes += bytes_in_row(component);
    EXPECT_EQ(static_cast<double>(bytes) * 8 / 512, GetParam().bits);
    for (const float deviation : {0.05F, 1.F, 900.F}) {
        const std::vector<float> values = normal(size_t{31} * 512, deviation);
        EXPECT_LE(relative_error(values, round_trip(*codec_, values, 512)), GetParam().error) << deviation;
    }
}

TEST_P(Builtin, DecodesAlikeInTheGraphAndOnTheHost) {
    EXPECT_EQ(message_of([&] { check_decodes_agree(*codec_, weight_of(1, 512), normal(512)); }), "no error");
}

TEST_P(Builtin, HoldsZerosAndRowsOfOneValue) {
    const std::vector<float> zeros(256);
    EXPECT_EQ(round_trip(*codec_, zeros, 256), zeros);
    for (const float value : {0.75F, -3.F}) {
        const std::vector<float> values(256, value);
        EXPECT_LE(relative_error(values, round_trip(*codec_, values, 256)), 1e-3) << value;
    }
    for (const float tiny : round_trip(*codec_, normal(256, 1e-41F), 256)) EXPECT_LT(std::abs(tiny), 1e-39F);
}

TEST_P(Builtin, RefusesRowsThatAreNotWholeBlocks) {
    for (const int64_t length : {1, 7, 32, 576, 768})
        EXPECT_EQ(!lay_out(*codec_, weight_of(5, length)).refusal, length % GetParam().multiple == 0) << length;
}

TEST(GraphEncode, KeepsTheScalesOfActivationsInF32) {
    const auto layout = [](const char* format, Lifetime lifetime) {
        return lay_out(*make_builtin_codec(format), {{Scope::Internal, lifetime}, "", {Index::variable("n"), 3, 64}});
    };
    EXPECT_THAT(text_of(layout("q8", Lifetime::Invocation).encode.value()), HasSubstr("f32[n, 3, 2]"));
    EXPECT_THAT(text_of(layout("q8", Lifetime::Session).encode.value()), HasSubstr("f16[n, 3, 2]"));
    EXPECT_THAT(text_of(layout("int8", Lifetime::Session).encode.value()), HasSubstr("f32[n, 3, 1]"));
    EXPECT_THAT(layout("q4", Lifetime::Session).refusal.value(), HasSubstr("for weights only"));
}

TEST(OwnCodec, NeedsOnlyADecode) {
    MyCodec codec;
    const CodecLayout layout = lay_out(codec, weight_of(2, 3));
    const std::vector<float> values = normal(6);
    const EncodedRows rows = encode_rows(codec, layout.components, values, 3);
    EXPECT_THAT(rows, testing::ElementsAre(std::string(reinterpret_cast<const char*>(values.data()), 24)));
}

/// Each test spoils one of its answers.
struct Faulty : Codec {
    std::vector<Component> parts{{"values", DType::Float32, 4}};
    std::function<Tensor(Operations&, const Tensor&)> last = [](Operations&, const Tensor& x) { return x; };

    std::vector<Component> components(const Weight& /*weight*/, const Scheme& /*scheme*/) const override {
        return parts;
    }
    Tensor decode(Operations& operations, const Weight& /*weight*/, DType /*dtype*/) override {
        return last(operations, component(operations, "values"));
    }
    std::vector<Tensor> encode(Operations& /*operations*/, const Tensor& values, const Scheme& /*scheme*/) override {
        return {values, values};
    }
    bool decode_row(const Row& row, std::span<float> values) const override {
        std::ranges::copy(row.at<float>("values"), values.begin());
        return true;
    }

    std::string fault() {
        return message_of([&] { check_decodes_agree(*this, weight_of(1, 4), normal(4)); });
    }
};

TEST(OwnCodec, IsToldWhatIsWrongWithItsComponents) {
    const auto fault = [](std::vector<Codec::Component> parts) {
        Faulty codec;
        codec.parts = std::move(parts);
        return codec.fault();
    };
    const Codec::Component values{"values", DType::Float32, 4};
    EXPECT_EQ(fault({values}), "no error");
    EXPECT_THAT(fault({}), HasSubstr("no components"));
    EXPECT_THAT(fault({values, values}), HasSubstr("twice"));
    EXPECT_THAT(fault({{"../x", DType::Float32, 4}}), HasSubstr("cannot name a component"));
    EXPECT_THAT(fault({{"values", DType::UInt4, 4}}), HasSubstr("pack narrower codes into u8"));
    EXPECT_THAT(fault({{"values", DType::Float32, 0}}), HasSubstr("has 0 elements"));
    EXPECT_THAT(fault({{"codes", DType::Float32, 4}}), HasSubstr(R"(no component "values", only "codes")"));
    EXPECT_THAT(fault({{"values", DType::Float32, 2}}), HasSubstr("decode gives f32[1, 2], but must give f32[1, 4]"));
    EXPECT_THAT(fault({values, {"more", DType::Int8, 1}}), HasSubstr("must override encode_row"));
}

TEST(OwnCodec, IsToldWhatIsWrongWithItsGraphs) {
    Faulty codec;
    EXPECT_THAT(message_of([&] { lay_out(codec, {{Scope::Input}, "", {4}}); }),
                HasSubstr("encode gives f32[4], f32[4], but must give f32[4]"));
    codec.last = [](Operations& operations, const Tensor& x) { return operations.insert<Functional::Negate>(x); };
    EXPECT_THAT(codec.fault(), HasSubstr("but its decode_row"));
    codec.last = [](Operations& operations, const Tensor& x) { return operations.insert<Functional::Softmax>(x, -1); };
    EXPECT_THAT(codec.fault(), HasSubstr("SOFTMAX, which cannot be fused"));
}

TEST(OwnCodec, CannotReadAComponentAsAnotherType) {
    const std::vector<Codec::Component> components{{"scales", DType::Float16, 2}};
    EncodedRows rows = blank_rows(components, 1);
    for_each_row(components, rows, [](const Codec::Row& row, size_t) {
        EXPECT_THAT(message_of([&] { row.at<float>("scales"); }),
                    HasSubstr("is of f16, but is used as elements of 32"));
    });
}

}  // namespace
}  // namespace Mln
