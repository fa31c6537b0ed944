// The operators that cut, repeat, join, pad and look up elements.
#include <cmath>
#include <numeric>

#include "ops/arrays.hpp"
#include "support/error_of.hpp"

namespace Mln::Test {
namespace {

Array integers(const Extents& shape, const std::vector<double>& values) {
    return {shape, values, DType::Int32};
}

/// Holds 0, 1, 2 and so on.
Array counting(const Extents& shape) {
    Array array = random_array("", shape);
    std::iota(array.values.begin(), array.values.end(), 0.0);
    return array;
}

int64_t index_at(const Array& indices, const Extents& place) {
    return std::lround(at(indices, place));
}

TEST(Movement, SqueezeAndExpandDims) {
    const Array x = random_array("x", {1, 3, 1, 2});
    EXPECT_TRUE(close(result("SQUEEZE", {x}), {{3, 2}, x.values}));
    EXPECT_TRUE(close(result("SQUEEZE", {x}, "axes = [-2]"), {{1, 3, 2}, x.values}));
    EXPECT_TRUE(close(result("EXPAND_DIMS", {x}, "axis = -1"), {{1, 3, 1, 2, 1}, x.values}));
    expect_refusal("SQUEEZE", {x}, "axes = [1]", "squeezed axis");
    expect_refusal("SQUEEZE", {x}, "axes = [0, -4]", "twice");
    expect_refusal("EXPAND_DIMS", {x}, "axis = 5", "no axis 5");
}

TEST(Movement, StridedSliceAndReverse) {
    const Array x = random_array("x", {5, 7});
    EXPECT_TRUE(close(result("STRIDED_SLICE", {x}, "begin = [1, 6], size = [2, 3], strides = [3, -3]"),
                      tabulate({2, 3}, [&](const Extents& i) { return at(x, {1 + 3 * i[0], 6 - 3 * i[1]}); })));
    EXPECT_TRUE(close(result("STRIDED_SLICE", {x}, "begin = [5, 0], size = [0, 1], strides = [2, -1]"), {{0, 1}}));
    EXPECT_TRUE(close(result("REVERSE_V2", {x}, "axes = [-1]"),
                      tabulate({5, 7}, [&](const Extents& i) { return at(x, {i[0], 6 - i[1]}); })));
    expect_refusal("STRIDED_SLICE", {x}, "begin = [1, 0], size = [3, 1], strides = [2, 1]", "leaves axis 0");
    expect_refusal("STRIDED_SLICE", {x}, "begin = [0, 1], size = [1, 3], strides = [1, -1]", "leaves axis 1");
    expect_refusal("STRIDED_SLICE", {x}, "begin = [0, 0], size = [1, 1], strides = [1, 0]", "other than 0");
    expect_refusal("REVERSE_V2", {x}, "axes = [2]", "no axis 2");
}

TEST(Movement, ANegativeBeginIsCheckedOnEntry) {
    Interpreter interpreter(parse(R"(dimension n in 1..9 entrypoint main {
        %1 = CIRCLEINPUT(shape = [n]) %2 = SLICE(%1, begin = [n - 3], size = [3]) %3 = CIRCLEOUTPUT(%2) })"));
    EXPECT_TRUE(close(interpreter.run({counting({4})}, {{"n", 4}})[0], row({1, 2, 3})));
    EXPECT_THROW(interpreter.run({counting({2})}, {{"n", 2}}), Error);
}

TEST(Filling, ShapeAndRank) {
    const Array x = counting({3, 1, 7});
    EXPECT_TRUE(close(result("SHAPE", {x}), integers({3}, {3, 1, 7})));
    EXPECT_TRUE(close(result("SHAPE", {scalar(5)}), integers({0}, {})));
    EXPECT_TRUE(close(result("RANK", {x}), integers({}, {3})));
    expect_refusal("SHAPE", {x}, "dtype = \"f32\"", "f32");
}

TEST(Filling, FillAndRange) {
    EXPECT_TRUE(close(result("FILL", {row({-inf})}, "shape = [2, 1]"), {{2, 1}, {-inf, -inf}}));
    EXPECT_TRUE(close(result("RANGE", {scalar(1), scalar(-0.5)}, "count = [4]"), row({1, 0.5, 0, -0.5})));
    const Array halves = result("RANGE", {scalar(-2048, DType::Float16), scalar(1, DType::Float16)}, "count = [2050]");
    EXPECT_EQ(halves.values.back(), 1);
    expect_refusal("FILL", {row({1, 2})}, "shape = [2]", "must be one f32");
    expect_refusal("RANGE", {scalar(1), scalar(1, DType::Int32)}, "count = [2]", "must be one f32");
    expect_refusal("RANGE", {scalar(1), scalar(1)}, "count = [2, 2]", "one extent");
}

TEST(Filling, BroadcastAndTile) {
    const Array x = random_array("x", {3, 1, 2});
    EXPECT_TRUE(close(result("BROADCAST_TO", {x}, "shape = [2, 3, 5, 2]"),
                      tabulate({2, 3, 5, 2}, [&](const Extents& i) { return at(x, i); })));
    EXPECT_TRUE(close(result("TILE", {x}, "multiples = [1, 5, 3]"),
                      tabulate({3, 5, 6}, [&](const Extents& i) { return at(x, {i[0], 0, i[2] % 2}); })));
    EXPECT_TRUE(close(result("TILE", {counting({0, 2})}, "multiples = [3, 0]"), {{0, 0}}));
    expect_refusal("BROADCAST_TO", {x}, "shape = [3, 1, 1]", "differ");
    expect_refusal("BROADCAST_TO", {x}, "shape = [2]", "more axes");
    expect_refusal("TILE", {x}, "multiples = [2]", "one entry for each axis");
}

TEST(Filling, Diagonals) {
    EXPECT_TRUE(close(result("MATRIX_DIAG", {{{2, 2}, {1, 2, 3, 4}}}), {{2, 2, 2}, {1, 0, 0, 2, 3, 0, 0, 4}}));
    EXPECT_TRUE(close(result("MATRIX_SET_DIAG", {counting({3, 2}), row({8, 9})}), {{3, 2}, {8, 1, 2, 9, 4, 5}}));
    expect_refusal("MATRIX_DIAG", {scalar(1)}, "", "needs 1 axes");
    expect_refusal("MATRIX_SET_DIAG", {counting({3, 2}), row({7, 8, 9})}, "", "differ");
}

TEST(Joining, Concatenation) {
    const Array a = random_array("a", {3, 2}), none = counting({3, 0}), b = random_array("b", {3, 5});
    EXPECT_TRUE(close(result("CONCATENATION", {none, a, none, b}, "axis = -1"), tabulate({3, 7}, [&](const Extents& i) {
                          return i[1] < 2 ? at(a, i) : at(b, {i[0], i[1] - 2});
                      })));
    EXPECT_TRUE(close(result("CONCATENATION", {none, none}, "axis = 1"), none));
    EXPECT_TRUE(close(result("CONCATENATION", {none, none}), {{6, 0}}));
    expect_refusal("CONCATENATION", {a, b}, "", "differ: 2 and 5");
    expect_refusal("CONCATENATION", {a, row({1})}, "", "ranks");
    expect_refusal("CONCATENATION", {row({1}), integers({1}, {1})}, "", "cast one");
    expect_refusal("CONCATENATION", {}, "axis = 0", "0 operand(s)");
}

TEST(Joining, PackAndUnpackHundreds) {
    const Array x = random_array("x", {2, 601});
    const std::vector<Array> columns = results("UNPACK", {x}, "axis = 1");
    ASSERT_EQ(columns.size(), 601);
    EXPECT_TRUE(close(columns[17], row({at(x, {0, 17}), at(x, {1, 17})})));
    EXPECT_TRUE(close(result("PACK", columns, "axis = -1"), x));
    expect_refusal("PACK", {row({1}), row({1, 2})}, "", "differ");
    expect_refusal("UNPACK", {row({})}, "", "cannot make 0 parts");
}

TEST(Joining, Splits) {
    const Array x = counting({2, 4});
    EXPECT_TRUE(close(results("SPLIT", {x}, "axis = 1, count = 2").at(1), {{2, 2}, {2, 3, 6, 7}}));
    const std::vector<Array> parts = results("SPLIT_V", {x}, "axis = -1, sizes = [3, 0, 1]");
    EXPECT_TRUE(close(parts.at(1), {{2, 0}}));
    EXPECT_TRUE(close(parts.at(2), {{2, 1}, {3, 7}}));
    expect_refusal("SPLIT", {x}, "axis = 1, count = 3", "sum of the parts");
    expect_refusal("SPLIT", {x}, "count = 0", "cannot make 0 parts");
    expect_refusal("SPLIT_V", {x}, "sizes = [3, -1]", "is negative");
}

TEST(Padding, Constants) {
    const Array x{{1, 2}, {1, 2}};
    EXPECT_TRUE(close(result("PAD", {x}, "before = [1, 0], after = [0, 1]"), {{2, 3}, {0, 0, 0, 1, 2, 0}}));
    EXPECT_TRUE(close(result("PADV2", {x, scalar(nan)}, "before = [0, 1], after = [0, 0]"), {{1, 3}, {nan, 1, 2}}));
    EXPECT_TRUE(close(result("PADV2", {row({}), scalar(7)}, "before = [1], after = [1]"), row({7, 7})));
    expect_refusal("PAD", {x}, "before = [0, -1], after = [0, 0]", "is negative");
    expect_refusal("PAD", {x}, "before = [1], after = [1]", "one entry for each axis");
    expect_refusal("PADV2", {x, scalar(1, DType::Int8)}, "before = [0, 0], after = [0, 0]", "must be one f32");
}

TEST(Padding, Mirrors) {
    const auto padded = [](const Array& x, const std::string& mode, int before, int after) {
        return result("MIRROR_PAD", {x},
                      fmt::format("before = [{}], after = [{}], mode = \"{}\"", before, after, mode));
    };
    const Array x = row({1, 2, 3});
    EXPECT_TRUE(close(padded(x, "reflect", 2, 1), row({3, 2, 1, 2, 3, 2})));
    EXPECT_TRUE(close(padded(x, "reflect", 5, 3), row({2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2})));
    EXPECT_TRUE(close(padded(x, "symmetric", 2, 1), row({2, 1, 1, 2, 3, 3})));
    EXPECT_TRUE(close(padded(x, "symmetric", 4, 0), row({3, 3, 2, 1, 1, 2, 3})));
    EXPECT_TRUE(close(padded(x, "edge", 1, 2), row({1, 1, 2, 3, 3, 3})));
    EXPECT_TRUE(close(padded(x, "wrap", 4, 1), row({3, 1, 2, 3, 1, 2, 3, 1})));
    EXPECT_TRUE(close(padded(row({5}), "reflect", 1, 1), row({5, 5, 5})));
    expect_refusal("MIRROR_PAD", {row({})}, "before = [1], after = [0]", "nothing to make a border of");
    expect_refusal("MIRROR_PAD", {x}, "before = [1], after = [0], mode = \"zero\"", "its mode");
}

TEST(Blocks, DepthAndSpace) {
    const Array x = random_array("x", {2, 3, 1, 12});
    for (const std::string mode : {"DCR", "CRD"}) {
        const std::string attributes = "block_size = 2, mode = \"" + mode + "\"";
        const Array spread = tabulate({2, 6, 2, 3}, [&](const Extents& i) {
            const int64_t pixel = i[1] % 2 * 2 + i[2];
            return at(x, {i[0], i[1] / 2, 0, mode == "DCR" ? pixel * 3 + i[3] : i[3] * 4 + pixel});
        });
        EXPECT_TRUE(close(result("DEPTH_TO_SPACE", {x}, attributes), spread));
        EXPECT_TRUE(close(result("SPACE_TO_DEPTH", {spread}, attributes), x));
    }
    expect_refusal("DEPTH_TO_SPACE", {x}, "block_size = 3", "in blocks of 9");
    expect_refusal("SPACE_TO_DEPTH", {x}, "block_size = 0", "at least 1");
}

TEST(Blocks, BatchAndSpace) {
    const Array x = random_array("x", {2, 5, 4, 3});
    const std::string attributes = "block_shape = [2, 3], before = [1, 0], after = [0, 2]";
    const Array batched = tabulate({12, 3, 2, 3}, [&](const Extents& i) {
        const int64_t y = 2 * i[1] + i[0] / 6 - 1, column = 3 * i[2] + i[0] / 2 % 3;
        return y < 0 || column >= 4 ? 9 : at(x, {i[0] % 2, y, column, i[3]});
    });
    EXPECT_TRUE(close(result("SPACE_TO_BATCH_ND", {x, scalar(9)}, attributes), batched));
    EXPECT_TRUE(close(result("BATCH_TO_SPACE_ND", {batched}, attributes), x));
    expect_refusal("SPACE_TO_BATCH_ND", {x}, "block_shape = [2], before = [0], after = [0]", "in blocks of 2");
    expect_refusal("SPACE_TO_BATCH_ND", {x}, "block_shape = [0], before = [0], after = [0]", "must not be empty");
    expect_refusal("BATCH_TO_SPACE_ND", {x}, "block_shape = [2], before = [11], after = [0]", "crops more");
    expect_refusal("BATCH_TO_SPACE_ND", {x}, "block_shape = [2], before = [], after = [0]", "one entry for each");
}

TEST(Indexing, GatherInBatches) {
    const Array x = random_array("x", {2, 3, 5}), indices = integers({2, 2}, {4, -1, 0, -5});
    EXPECT_TRUE(close(result("GATHER", {x, indices}, "axis = 2, batch_dims = 1, negative = 1"),
                      tabulate({2, 3, 2}, [&](const Extents& i) {
                          return at(x, {i[0], i[1], (index_at(indices, {i[0], i[2]}) + 5) % 5});
                      })));
    EXPECT_THROW(result("GATHER", {x, integers({}, {-3})}, "negative = 1"), Error);
    expect_refusal("GATHER", {x, indices}, "batch_dims = 1", "batch_dims is 1");
    expect_refusal("GATHER", {x, indices}, "axis = 2, batch_dims = 2", "batch extents");
}

TEST(Indexing, GatherND) {
    const Array x = counting({2, 3, 2});
    EXPECT_TRUE(close(result("GATHER_ND", {x, integers({2, 2}, {1, 0, 0, 2})}), {{2, 2}, {6, 7, 4, 5}}));
    EXPECT_TRUE(
        close(result("GATHER_ND", {x, integers({2, 2}, {1, 0, -1, 1})}, "batch_dims = 1, negative = 1"), row({2, 11})));
    EXPECT_THROW(result("GATHER_ND", {x, integers({2}, {0, 3})}), Error);
    expect_refusal("GATHER_ND", {x, integers({4}, {0, 0, 0, 0})}, "", "at most 3");
    expect_refusal("GATHER_ND", {x, row({0})}, "", "must be integers");
}

TEST(Indexing, GatherElements) {
    const Array x = counting({3, 3});
    EXPECT_TRUE(close(result("GATHER_ELEMENTS", {x, integers({2, 2}, {2, 0, -2, 1})}, "axis = 1, negative = 1"),
                      {{2, 2}, {2, 0, 4, 4}}));
    expect_refusal("GATHER_ELEMENTS", {x, integers({1, 4}, {0, 0, 0, 0})}, "", "reach past axis 1");
    expect_refusal("GATHER_ELEMENTS", {x, integers({1}, {0})}, "", "needs 2 axes");
}

TEST(Indexing, OneHot) {
    const Array indices = integers({3}, {1, -1, 0});
    EXPECT_TRUE(close(result("ONE_HOT", {indices, scalar(5), scalar(2)}, "depth = [2]"), {{3, 2}, {2, 5, 2, 2, 5, 2}}));
    EXPECT_TRUE(
        close(result("ONE_HOT", {indices, scalar(5), scalar(2)}, "depth = [1], axis = 0"), {{1, 3}, {2, 2, 5}}));
    expect_refusal("ONE_HOT", {indices, scalar(5), row({1, 2})}, "depth = [2]", "must be one f32");
}

TEST(Indexing, ReverseSequence) {
    const Array x = counting({3, 3});
    EXPECT_TRUE(close(result("REVERSE_SEQUENCE", {x, integers({3}, {2, 0, 3})}, "sequence_axis = 1"),
                      {{3, 3}, {1, 0, 2, 3, 4, 5, 8, 7, 6}}));
    EXPECT_THROW(result("REVERSE_SEQUENCE", {x, integers({3}, {4, 0, 0})}, "sequence_axis = 1"), Error);
    expect_refusal("REVERSE_SEQUENCE", {x, integers({3}, {0, 0, 0})}, "sequence_axis = 0", "are the same");
    expect_refusal("REVERSE_SEQUENCE", {x, integers({1}, {0})}, "sequence_axis = 1", "number of lengths");
}

TEST(Indexing, DynamicUpdateSliceClampsItsBegins) {
    const Array x = counting({2, 3}), update{{1, 2}, {8, 9}};
    EXPECT_TRUE(
        close(result("DYNAMIC_UPDATE_SLICE", {x, update, integers({2}, {1, 0})}), {{2, 3}, {0, 1, 2, 8, 9, 5}}));
    EXPECT_TRUE(
        close(result("DYNAMIC_UPDATE_SLICE", {x, update, integers({2}, {-4, 7})}), {{2, 3}, {0, 8, 9, 3, 4, 5}}));
    expect_refusal("DYNAMIC_UPDATE_SLICE", {update, x, integers({2}, {0, 0})}, "", "does not fit");
    expect_refusal("DYNAMIC_UPDATE_SLICE", {x, update, integers({1}, {0})}, "", "one entry for each axis");
}

}  // namespace
}  // namespace Mln::Test
