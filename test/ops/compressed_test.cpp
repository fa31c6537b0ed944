// Weights that are stored sparsely or as binary codes.
#include "ops/compressed.hpp"

#include "ops/arrays.hpp"
#include "support/error_of.hpp"

namespace Mln::Test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Sparse, Positions) {
    const SparsityParam rows{{0, 1}, {}, {{3}, {0, {0, 2, 2, 3}, {0, 3, 1}}}};
    EXPECT_THAT(sparse_positions(rows, {3, 4}), ElementsAre(0, 3, 9));
    const SparsityParam columns{{1, 0}, {}, {{3}, {0, {0, 2, 2, 3}, {0, 3, 1}}}};
    EXPECT_THAT(sparse_positions(columns, {4, 3}), ElementsAre(0, 9, 5));
    // Blocks of 2 x 3: the second of the first row of blocks, and the first of the second.
    const SparsityParam blocks{{0, 1, 2, 3}, {0, 1}, {{2}, {0, {0, 1, 2}, {1, 0}}, {2}, {3}}};
    EXPECT_THAT(sparse_positions(blocks, {4, 6}), ElementsAre(3, 4, 5, 9, 10, 11, 12, 13, 14, 18, 19, 20));

    const auto fault = [](const SparsityParam& sparsity, const Extents& shape) {
        return error_of([&] { sparse_positions(sparsity, shape); }).diagnostics()[0].message;
    };
    EXPECT_THAT(fault(rows, {3, 4, 1}), HasSubstr("each of 3 axes"));
    EXPECT_THAT(fault(rows, {2, 4}), HasSubstr("dense level of 3"));
    EXPECT_THAT(fault(rows, {3, 3}), HasSubstr("index 3"));
    EXPECT_THAT(fault(blocks, {4, 7}), HasSubstr("blocks of 3"));
    EXPECT_THAT(fault({{0, 1}, {}, {{2}, {0, {0, 5, 1}, {0}}}}, {2, 2}), HasSubstr("segments"));
}

TEST(Sparse, Densify) {
    const Array values = row({7, -8, 9}, DType::Int8), positions = row({5, 0, 2}, DType::Int64);
    EXPECT_TRUE(
        close(result("DENSIFY", {values, positions}, "shape = [2, 3]"), {{2, 3}, {-8, 0, 9, 0, 0, 7}, DType::Int8}));
    EXPECT_THROW(result("DENSIFY", {values, positions}, "shape = [5]"), Error);
    EXPECT_THAT(refusal("DENSIFY", {values, row({0}, DType::Int64)}, "shape = [5]"), HasSubstr("differ: 3 and 1"));
    EXPECT_THAT(refusal("DENSIFY", {values, random_array("x", {3})}, "shape = [5]"), HasSubstr("must be integers"));
}

/// A matrix of 3 x 37: two rows of one plane, then a row of three.
struct BinaryCodes : testing::Test {
    const std::string layout = "clusters = [1, 2, 3, 1], hidden_size = 37";
    const Array scales = random_array("x", {5});
    const Array codes{{5, 2}, {-1, 0, 123456789, 21, -987654321, 10, 1 << 30, 31, 5, 16}, DType::Int32};

    double weight(int64_t row, int64_t column) const {
        return sum(row < 2 ? 1 : 3, [&](int64_t i) {
            const auto word = static_cast<int64_t>(at(codes, {row + i, column / 32}));
            return ((word >> column % 32) & 1 ? 1 : -1) * at(scales, {row + i});
        });
    }
};

TEST_F(BinaryCodes, FullyConnected) {
    const Array x = random_array("x", {37, 2}), bias = random_array("x", {3});
    const Array expected = tabulate({3, 2}, [&](const Extents& p) {
        return at(bias, {p[0]}) + sum(37, [&](int64_t k) { return weight(p[0], k) * at(x, {k, p[1]}); });
    });
    EXPECT_TRUE(close(result("BCQ_FULLY_CONNECTED", {x, scales, codes, bias}, layout), expected));
    EXPECT_THAT(refusal("BCQ_FULLY_CONNECTED", {random_array("x", {2, 37}), scales, codes}, layout),
                HasSubstr("hidden_size"));
    EXPECT_THAT(refusal("BCQ_FULLY_CONNECTED", {x, random_array("x", {4}), codes}, layout),
                HasSubstr("scales and of planes"));
    EXPECT_THAT(refusal("BCQ_FULLY_CONNECTED", {x, scales, codes}, "clusters = [1], hidden_size = 37"),
                HasSubstr("not pairs"));
}

TEST_F(BinaryCodes, Gather) {
    const Array indices = row({2, 0, 1, 2}, DType::Int32);
    const auto index = [&](int64_t i) { return static_cast<int64_t>(indices.values[i]); };
    EXPECT_TRUE(close(result("BCQ_GATHER", {scales, codes, indices}, layout),
                      tabulate({4, 37}, [&](const Extents& p) { return weight(index(p[0]), p[1]); })));
    EXPECT_TRUE(close(result("BCQ_GATHER", {scales, codes, indices}, layout + ", axis = 1"),
                      tabulate({3, 4}, [&](const Extents& p) { return weight(p[0], index(p[1])); })));
    EXPECT_THROW(result("BCQ_GATHER", {scales, codes, row({3}, DType::Int32)}, layout), Error);
    EXPECT_THAT(refusal("BCQ_GATHER", {scales, typed(codes, DType::Int64), indices}, layout),
                HasSubstr("codes of i32"));
}

}  // namespace
}  // namespace Mln::Test
