// Products of integers, attention's options, norms and rotary embedding.
#include <cmath>

#include "ops/arrays.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Array floats(const Extents& shape, const std::string& seed = "x") {
    return random_array(seed, shape);
}

TEST(IntegerProducts, SumsAreWiderThanTheOperands) {
    const Array x{{2, 3}, {255, 255, 255, 0, 1, 2}, DType::UInt8},
        w{{2, 3}, {-128, -128, -128, 127, 0, -1}, DType::Int8};
    const Array biased = result("FULLY_CONNECTED", {x, w, row({1, 100000}, DType::Int32)});
    EXPECT_EQ(biased.dtype, DType::Int32);
    EXPECT_THAT(biased.values, ElementsAre(-97919, 132130, -383, 99998));
    EXPECT_THAT(result("BATCH_MATMUL", {x, w}, "adjoint_right = 1").values, ElementsAre(-97920, 32130, -384, -2));

    const Array large{{1, 3}, {32767, 32767, 32767}, DType::Int16};
    EXPECT_THAT(result("FULLY_CONNECTED", {large, large, row({0}, DType::Int64)}).values, ElementsAre(3221028867.0));
    EXPECT_THAT(refusal("FULLY_CONNECTED", {floats({2, 3}), w}), HasSubstr("f32 and i8"));
}

TEST(Attention, CapsScoresThenMasksThem) {
    const Array q = floats({2, 3, 5}, "q"), k = floats({7, 5}, "k"), v = floats({7, 2}, "v"), mask = floats({3, 7});
    const auto weight = [&](const Extents& p, int64_t key) {
        const double dot = sum(5, [&](int64_t d) { return at(q, {p[0], p[1], d}) * at(k, {key, d}); });
        return key > p[1] + 2 ? 0 : std::exp(1.5 * std::tanh(3 * dot / 1.5) + at(mask, {p[1], key}));
    };
    const Array expected = tabulate({2, 3, 2}, [&](const Extents& p) {
        return sum(7, [&](int64_t key) { return weight(p, key) * at(v, {key, p[2]}); }) /
               sum(7, [&](int64_t key) { return weight(p, key); });
    });
    EXPECT_TRUE(close(result("ATTENTION", {q, k, v, mask}, "scale = 3.0, softcap = 1.5, causal = [2]"), expected));
    EXPECT_THAT(refusal("ATTENTION", {q, k, v}, "causal = [0, 1]"), HasSubstr("one offset"));
}

TEST(Attention, AQueryThatSeesNothing) {
    const Array q{{3, 1}, {1, 1, nan}}, k{{2, 1}, {0, 0}}, v{{2, 1}, {2, 4}}, mask{{3, 2}, {-inf, -inf, 0, 0, 0, 0}};
    EXPECT_TRUE(close(result("ATTENTION", {q, k, v, mask}), {{3, 1}, {nan, 3, nan}}));
    EXPECT_TRUE(close(result("ATTENTION", {q, k, v, mask}, "zero_masked_rows = 1"), {{3, 1}, {0, 3, nan}}));
}

TEST(Attention, OnlineAgreesWithThePlainLowering) {
    const Array q = floats({2, 1, 35, 5}, "q"), k = floats({37, 5}, "k"), v = floats({1, 1, 37, 3}, "v");
    // Row 1 sees nothing, row 2 nothing in the first block, and row 3 has only scores that are nearly -inf.
    const Array noise = floats({35, 37}),
                mask = tabulate({35, 37}, [&](const Extents& p) {
                    return p[0] == 1 || (p[0] == 2 && p[1] < 34) ? -inf : p[0] == 3 ? -3.4e38 : at(noise, p);
                });
    for (const std::string options :
         {"scale = 3.0, softcap = 1.5", "causal = [1], zero_masked_rows = 1", "causal = [0]"})
        EXPECT_TRUE(close(result("ATTENTION", {q, k, v, mask}, options + ", online = 1"),
                          result("ATTENTION", {q, k, v, mask}, options)))
            << options;
    EXPECT_THAT(refusal("ATTENTION", {q, k, floats({37, 0})}, "online = 1"), HasSubstr("constant size above 0"));
}

TEST(WideResult, SumsOfHalvesAreNotRounded) {
    const Array x{{1, 2}, {60000, 1}, DType::Float16}, w{{1, 2}, {100, 1}, DType::Float16};
    const Array wide = result("FULLY_CONNECTED", {x, w, row({0.5})}, "wide_result = 1");
    EXPECT_EQ(wide.dtype, DType::Float32);
    EXPECT_THAT(wide.values, ElementsAre(6000001.5));
    for (const std::vector<Array>& operands : {std::vector{x, typed(w, DType::BFloat16)},
                                               {typed(x, DType::Float32), typed(w, DType::Float32)},
                                               {x, w, row({1}, DType::Float16)}})
        EXPECT_THAT(refusal("FULLY_CONNECTED", operands, "wide_result = 1"), HasSubstr("all f16 or all bf16"));
    EXPECT_THAT(refusal("CAST", {x}, R"(dtype = "f64", storage = 1)"), HasSubstr("between f32 and a 16-bit float"));
}

TEST(Norms, LogSoftmax) {
    const Array x = floats({3, 7, 2});
    const Array expected = tabulate(x.shape, [&](const Extents& p) {
        return at(x, p) - std::log(sum(7, [&](int64_t i) { return std::exp(at(x, {p[0], i, p[2]})); }));
    });
    EXPECT_TRUE(close(result("LOG_SOFTMAX", {x}, "axis = 1"), expected));
    EXPECT_TRUE(close(result("LOG_SOFTMAX", {row({1000, 0, -inf})}), row({0, -1000, -inf})));
    EXPECT_THAT(refusal("LOG_SOFTMAX", {x}, "axis = 3"), HasSubstr("no axis 3"));
}

TEST(Norms, RootMeanSquare) {
    const Array x = floats({3, 17});
    for (const Array& scale : {floats({17}), floats({1})}) {
        const Array expected = tabulate(x.shape, [&](const Extents& p) {
            const double squares = sum(17, [&](int64_t i) { return std::pow(at(x, {p[0], i}), 2); });
            return at(x, p) / std::sqrt(squares / 17 + 0.25) * at(scale, p);
        });
        EXPECT_TRUE(close(result("RMS_NORM", {x, scale}, "epsilon = 0.25"), expected));
    }
    EXPECT_THAT(refusal("RMS_NORM", {x, floats({3})}), HasSubstr("differ: 17 and 3"));
}

TEST(Norms, Instance) {
    const Array x = floats({2, 3, 3, 3}), scale = floats({3}, "scale"), bias = floats({3}, "bias");
    for (const size_t axis : {1, 3}) {
        const Array expected = tabulate(x.shape, [&](const Extents& p) {
            const auto element = [&](int64_t i) {
                return at(x, axis == 1 ? Extents{p[0], p[1], i / 3, i % 3} : Extents{p[0], i / 3, i % 3, p[3]});
            };
            const double mean = sum(9, element) / 9;
            const double variance = sum(9, [&](int64_t i) { return std::pow(element(i) - mean, 2); }) / 9;
            return (at(x, p) - mean) / std::sqrt(variance + 0.25) * at(scale, {p[axis]}) + at(bias, {p[axis]});
        });
        EXPECT_TRUE(
            close(result("INSTANCE_NORM", {x, scale, bias}, fmt::format("epsilon = 0.25, axis = {}", axis)), expected));
    }
    EXPECT_THAT(refusal("INSTANCE_NORM", {x, scale}, "axis = 0"), HasSubstr("axis of the batch"));
    EXPECT_THAT(refusal("INSTANCE_NORM", {floats({2, 3}), scale}), HasSubstr("needs 3 axes"));
}

TEST(Norms, LocalResponse) {
    const Array x = floats({2, 7});
    for (const int64_t after : {2, 1000000000}) {
        const Array expected = tabulate(x.shape, [&](const Extents& p) {
            const double squares = sum(
                7, [&](int64_t i) { return i >= p[1] - 1 && i <= p[1] + after ? std::pow(at(x, {p[0], i}), 2) : 0; });
            return at(x, p) / std::pow(2 + 3 * squares, 0.75);
        });
        const std::string attributes =
            fmt::format("before = 1, after = {}, bias = 2.0, alpha = 3.0, beta = 0.75", after);
        EXPECT_TRUE(close(result("LOCAL_RESPONSE_NORMALIZATION", {x}, attributes), expected));
    }
    EXPECT_THAT(refusal("LOCAL_RESPONSE_NORMALIZATION", {x}, "before = -1, after = 0"), HasSubstr("negative"));
}

TEST(Rope, TurnsPairs) {
    const Array x{{2, 4}, {1, 2, 3, 4, 5, 6, 7, 8}};
    // A quarter turn for the first pair, and a half turn for the second.
    const Array sines = row({1, 0}), cosines = row({0, -1});
    EXPECT_THAT(result("ROPE", {x, sines, cosines}).values, ElementsAre(-3, -2, 1, -4, -7, -6, 5, -8));
    EXPECT_THAT(result("ROPE", {x, sines, cosines}, "mode = \"interleaved\"").values,
                ElementsAre(-2, 1, -3, -4, -6, 5, -7, -8));
    EXPECT_THAT(result("ROPE", {row({1, 2, 3, 4}), row({1, 2, 3, 4}), row({10, 20, 30, 40})}).values,
                ElementsAre(7, 32, 93, 168));

    EXPECT_THAT(refusal("ROPE", {x, sines, cosines}, "mode = \"thirds\""), HasSubstr("its mode"));
    EXPECT_THAT(refusal("ROPE", {floats({5}), sines, cosines}), HasSubstr("even number"));
    EXPECT_THAT(refusal("ROPE", {x, floats({3}), cosines}), HasSubstr("counts of angles"));
    EXPECT_THAT(refusal("ROPE", {x, floats({3, 2, 2}), cosines}), HasSubstr("larger than its input"));
}

}  // namespace
}  // namespace Mln::Test
