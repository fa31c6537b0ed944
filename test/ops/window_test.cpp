// Convolutions, pools and resizing, against plain loops, and what their shape rules refuse.
#include "ops/window.hpp"

#include <cmath>

#include "ops/arrays.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Test {
namespace {

void for_each_place(const Extents& shape, const std::function<void(const Extents&)>& visit) {
    tabulate(shape, [&](const Extents& place) { return visit(place), 0.0; });
}

Extents middle(const Extents& shape) {
    return {shape.begin() + 1, shape.end() - 1};
}

/// `before` is the padding or the crop. A result's extents are given, not worked out.
struct Slide {
    Extents image, filter, result, strides, dilations, before;

    std::string steps() const { return fmt::format("strides = {}, dilations = {}", list(strides), list(dilations)); }
};

/// Pairs every element of the input with every tap, and keeps the pairs that belong to a result.
Array convolution(const Slide& slide, const Array& x, const Array& w, const Array& bias, bool transposed = false) {
    const int64_t depth = w.shape.back(), groups = x.shape.back() / depth;
    return tabulate(slide.result, [&](const Extents& i) {
        double total = at(bias, i);
        for_each_place(middle(x.shape), [&](const Extents& place) {
            for_each_place(middle(w.shape), [&](const Extents& tap) {
                Extents source{i[0]}, weight{i.back()};
                for (size_t axis = 0; axis < tap.size(); ++axis) {
                    const int64_t coarse = transposed ? place[axis] : i[axis + 1];
                    const int64_t fine = transposed ? i[axis + 1] : place[axis];
                    if (fine + slide.before[axis] != coarse * slide.strides[axis] + tap[axis] * slide.dilations[axis])
                        return;
                    source.push_back(place[axis]), weight.push_back(tap[axis]);
                }
                source.push_back(i.back() * groups / w.shape[0] * depth), weight.push_back(0);
                for (; weight.back() < depth; ++weight.back(), ++source.back()) total += at(x, source) * at(w, weight);
            });
        });
        return total;
    });
}

TEST(Windows, Convolution3D) {
    const Slide slide{{2, 4, 5, 3, 4}, {6, 2, 3, 2, 2}, {2, 3, 3, 3, 6}, {1, 2, 1}, {2, 1, 1}, {1, 0, 1}};
    const Array x = random_array("x", slide.image), w = random_array("w", slide.filter), b = random_array("b", {6});
    EXPECT_TRUE(close(result("CONV_3D", {x, w, b}, slide.steps() + ", padding = [1, 0, 1, 0, 2, 0]"),
                      convolution(slide, x, w, b)));
}

TEST(Windows, IntegersAddUpInWideOnes) {
    const Slide slide{{1, 3, 4, 3}, {2, 2, 2, 3}, {1, 3, 3, 2}, {1, 1}, {1, 1}, {1, 0}};
    const Array x =
        typed(tabulate(slide.image, [](const Extents& i) { return 255 - 41 * i[1] * i[2] + i[3]; }), DType::Int16);
    const Array w =
        typed(tabulate(slide.filter, [](const Extents& i) { return 127 - 255 * i[0] + i[0] * i[3]; }), DType::Int8);
    for (const DType wide : {DType::Int32, DType::Int64}) {
        const Array b = row({100000, -7}, wide);
        EXPECT_TRUE(
            close(result("CONV_2D", {x, w, b}, "padding = [1, 0, 0, 0]"), typed(convolution(slide, x, w, b), wide), 0));
    }
}

TEST(Windows, Depthwise) {
    for (const auto& [channels, filters] : {std::pair<int64_t, int64_t>{7, 7}, {3, 6}, {1, 5}}) {
        const Slide slide{{2, 5, 7, channels}, {filters, 3, 2, 1}, {2, 3, 6, filters}, {2, 1}, {1, 2}, {1, 0}};
        const Array x = random_array("x", slide.image), w = random_array("w", slide.filter),
                    b = random_array("b", {filters});
        const Array moved =
            tabulate({1, 3, 2, filters}, [&](const Extents& i) { return at(w, {i[3], i[1], i[2], 0}); });
        EXPECT_TRUE(close(result("DEPTHWISE_CONV_2D", {x, moved, b}, slide.steps() + ", padding = [1, 0, 1, 1]"),
                          convolution(slide, x, w, b)));
    }
}

TEST(Windows, TransposedConvolutions) {
    for (const Slide& slide : std::vector<Slide>{
             {{2, 3, 4, 3}, {5, 3, 3, 3}, {2, 6, 8, 5}, {2, 2}, {1, 1}, {1, 0}},
             {{1, 3, 2, 4}, {6, 2, 3, 2}, {1, 11, 9, 6}, {3, 2}, {1, 2}, {0, 1}},
             {{1, 3, 3, 3}, {3, 3, 2, 1}, {1, 7, 8, 3}, {1, 2}, {2, 3}, {0, -1}},
             {{1, 2, 3, 2, 2}, {3, 2, 2, 3, 2}, {1, 4, 3, 5, 3}, {2, 1, 3}, {1, 1, 1}, {0, 1, 1}},
         }) {
        Array x = random_array("x", slide.image);
        x.values[7] = inf;
        const Array w = random_array("w", slide.filter), b = random_array("b", {slide.filter[0]});
        const std::string attributes =
            fmt::format("{}, crop = {}, size = {}", slide.steps(), list(slide.before), list(middle(slide.result)));
        EXPECT_TRUE(close(result(x.shape.size() == 4 ? "TRANSPOSE_CONV" : "CONV_3D_TRANSPOSE", {x, w, b}, attributes),
                          convolution(slide, x, w, b, true)))
            << attributes;
    }
}

TEST(Windows, SamePaddingFollowsTheDimensions) {
    for (const int64_t size : {1, 2, 3, 4}) {
        const Window window{{1, size}, {1, 3}, {1, 1}};
        Interpreter interpreter(parse(
            fmt::format("dimension n in 1..9 entrypoint main {{ %1 = CIRCLEINPUT(shape = [1, 1, n, 2]) "
                        "%2 = CIRCLEINPUT(shape = [3, 1, {}, 2]) %3 = CONV_2D(%1, %2, strides = [1, 3], padding = {}) "
                        "%4 = CIRCLEOUTPUT(%3) }}",
                        size, text_of(window.same_padding({1, Index::variable("n")})))));
        for (int64_t n = 1; n <= 9; ++n) {
            const int64_t places = (n + 2) / 3, before = std::max<int64_t>(3 * (places - 1) + size - n, 0) / 2;
            const Slide slide{{1, 1, n, 2}, {3, 1, size, 2}, {1, 1, places, 3}, {1, 3}, {1, 1}, {0, before}};
            const Array x = random_array("x", slide.image), w = random_array("w", slide.filter);
            EXPECT_TRUE(close(interpreter.run({x, w}, {{"n", n}})[0], convolution(slide, x, w, row({0}))))
                << size << ", " << n;
        }
    }
}

Array line(const std::vector<double>& values, DType dtype = DType::Float32) {
    return {{1, 1, std::ssize(values), 1}, values, dtype};
}

TEST(Windows, PoolsDilateAndOverhang) {
    const Array x = line({1, -2, 3, -4, 5, -6});
    const std::string overhanging = "window = [1, 3], strides = [1, 3], padding = [0, 1, 0, 1], ceil_mode = 1";
    EXPECT_TRUE(close(result("MAX_POOL_2D", {x}, overhanging), line({1, 5, -6})));
    EXPECT_TRUE(close(result("AVERAGE_POOL_2D", {x}, overhanging), line({-0.5, 4.0 / 3, -6})));
    EXPECT_TRUE(
        close(result("AVERAGE_POOL_2D", {x}, overhanging + ", count_padding = 1"), line({-1.0 / 3, 4.0 / 3, -3})));
    EXPECT_TRUE(close(result("L2_POOL_2D", {x}, overhanging), line({std::sqrt(2.5), std::sqrt(50.0 / 3), 6})));
    // A third window would start in the padding.
    EXPECT_TRUE(
        close(result("MAX_POOL_2D", {x}, "window = [1, 2], strides = [1, 3], padding = [0, 0, 0, 1], ceil_mode = 1"),
              line({1, 5})));
    EXPECT_TRUE(close(result("AVERAGE_POOL_2D", {x}, "window = [1, 3], dilations = [1, 2], padding = [0, 1, 0, 2]"),
                      line({-3, 3, -4, 4, -5})));
}

TEST(Windows, PoolsOfIntegers) {
    const Array x = line({127, 126, -128, -127, 1, -1}, DType::Int8);
    EXPECT_TRUE(close(result("AVERAGE_POOL_2D", {x}, "window = [1, 2], strides = [1, 2]"),
                      line({127, -128, 0}, DType::Int8), 0));
    EXPECT_TRUE(close(result("MAX_POOL_2D", {x}, "window = [1, 2], strides = [1, 2], padding = [0, 1, 0, 1]"),
                      line({127, 126, 1, -1}, DType::Int8), 0));
}

struct Resizing {
    int64_t height, width, corners, half;

    std::string attributes() const {
        return fmt::format("size = [{}, {}], align_corners = {}, half_pixel_centers = {}", height, width, corners,
                           half);
    }
    float position(int64_t i, int64_t from, int64_t to) const {
        const int64_t ends = to > 1 ? corners : 0;
        return (static_cast<float>(i) + static_cast<float>(half) / 2) *
               (static_cast<float>(from - ends) / static_cast<float>(to - ends));
    }
};

const std::vector<Resizing> resizings{{10, 12, 0, 0}, {15, 9, 0, 1}, {7, 2, 0, 0},  {3, 7, 0, 1},
                                      {9, 7, 1, 0},   {1, 1, 1, 0},  {5, 123, 0, 0}};

TEST(Windows, NearestNeighbor) {
    const Array x = random_array("x", {2, 5, 3, 2});
    for (const Resizing& each : resizings) {
        const auto source = [&](int64_t i, int64_t from, int64_t to) {
            const float position = each.position(i, from, to);
            return std::min(static_cast<int64_t>(each.corners != 0 ? std::round(position) : position), from - 1);
        };
        const Array expected = tabulate({2, each.height, each.width, 2}, [&](const Extents& i) {
            return at(x, {i[0], source(i[1], 5, each.height), source(i[2], 3, each.width), i[3]});
        });
        EXPECT_TRUE(close(result("RESIZE_NEAREST_NEIGHBOR", {x}, each.attributes()), expected, 0)) << each.attributes();
    }
}

Array bilinear(const Array& x, const Resizing& resizing) {
    const auto weight = [&](int64_t sample, int64_t i, int64_t from, int64_t to) {
        const double position = resizing.position(i, from, to) - static_cast<double>(resizing.half) / 2;
        return std::max(
            1 - std::abs(std::clamp(position, 0.0, static_cast<double>(from - 1)) - static_cast<double>(sample)), 0.0);
    };
    return tabulate({x.shape[0], resizing.height, resizing.width, x.shape[3]}, [&](const Extents& i) {
        double total = 0;
        for_each_place(middle(x.shape), [&](const Extents& place) {
            total += at(x, {i[0], place[0], place[1], i[3]}) * weight(place[0], i[1], x.shape[1], resizing.height) *
                     weight(place[1], i[2], x.shape[2], resizing.width);
        });
        return total;
    });
}

TEST(Windows, Bilinear) {
    const Array x = random_array("x", {2, 5, 3, 2});
    const Array bytes =
        typed(tabulate(x.shape, [&](const Extents& i) { return std::round(127 * at(x, i)) + 128; }), DType::UInt8);
    for (const Resizing& each : resizings) {
        EXPECT_TRUE(close(result("RESIZE_BILINEAR", {x}, each.attributes()), bilinear(x, each))) << each.attributes();
        EXPECT_THAT(result("RESIZE_BILINEAR", {bytes}, each.attributes()).values,
                    testing::Pointwise(testing::DoubleNear(0.75), bilinear(bytes, each).values));
    }
    EXPECT_TRUE(close(result("RESIZE_BILINEAR", {line({-128, -127, 127}, DType::Int8)}, "size = [1, 6]"),
                      line({-128, -128, -127, 0, 127, 127}, DType::Int8), 0));
}

TEST(Windows, Refusals) {
    const auto of = [](const Extents& shape, DType dtype = DType::Float32) { return random_array("", shape, dtype); };
    const Array x = of({1, 3, 3, 4}), w = of({2, 2, 2, 4}), volume = of({1, 2, 2, 2, 1});
    expect_refusal("CONV_2D", {x, of(w.shape, DType::Int8)}, "", "cast one");
    expect_refusal("CONV_2D", {x, w}, "padding = [0, -1, 0, 0]", "at least 0");
    expect_refusal("CONV_2D", {x, w}, "padding = [0, k, 0, 0]", "not declared");
    expect_refusal("CONV_3D", {x, w}, "", "needs 5 axes");
    expect_refusal("CONV_3D", {volume, volume}, "strides = [1, 1]", "3 integers");
    expect_refusal("DEPTHWISE_CONV_2D", {x, w}, "", "start with an axis of 1");
    expect_refusal("DEPTHWISE_CONV_2D", {x, of({1, 2, 2, 6})}, "", "does not fit");
    expect_refusal("TRANSPOSE_CONV", {x, w}, "size = [4]", "2 integers");
    expect_refusal("TRANSPOSE_CONV", {x, w}, "size = [4, -1]", "negative");
    expect_refusal("TRANSPOSE_CONV", {x, of({2, 2, 2, 3})}, "size = [4, 4]", "does not fit");
    expect_refusal("CONV_3D_TRANSPOSE", {volume, volume}, "size = [3, 3, 3], crop = [0]", "3 integers");
    expect_refusal("MAX_POOL_2D", {of(x.shape, DType::Bool)}, "window = [2, 2]", "not bool");
    expect_refusal("MAX_POOL_2D", {x}, "window = [2, 5], strides = [2, 2], ceil_mode = 1", "fits the padded image");
    expect_refusal("L2_POOL_2D", {of(x.shape, DType::Int8)}, "window = [2, 2]", "needs floats");
    expect_refusal("RESIZE_BILINEAR", {of(x.shape, DType::Int64)}, "size = [2, 2]", "at most 32 bits");
    expect_refusal("RESIZE_BILINEAR", {of({1, 0, 3, 1})}, "size = [2, 2]", "empty image");
    expect_refusal("RESIZE_NEAREST_NEIGHBOR", {x}, "size = [2, 2, 2]", "2 integers");
}

}  // namespace
}  // namespace Mln::Test
