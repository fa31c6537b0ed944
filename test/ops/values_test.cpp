// What each operator's lowering computes, against plain loops.
#include <cmath>
#include <numbers>

#include "ops/arrays.hpp"
#include "support/error_of.hpp"

namespace Mln::Test {
namespace {

TEST(Values, FunctionsOfOneElement) {
    using std::numbers::pi;
    const std::vector<std::tuple<std::string, std::string, double (*)(double)>> functions{
        {"ABS", "", [](double x) { return std::abs(x); }},
        {"NEG", "", [](double x) { return -x; }},
        {"EXP", "", [](double x) { return std::exp(x); }},
        {"SQRT", "", [](double x) { return std::sqrt(x); }},
        {"RSQRT", "", [](double x) { return 1 / std::sqrt(x); }},
        {"TANH", "", [](double x) { return std::tanh(x); }},
        {"LOGISTIC", "", [](double x) { return (1 + std::tanh(x / 2)) / 2; }},
        {"RELU", "", [](double x) { return x < 0 ? 0 : x; }},
        {"RELU6", "", [](double x) { return lesser(greater(x, 0), 6); }},
        {"GELU", "", [](double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }},
        {"GELU", "approximate = 1",
         [](double x) { return x / (1 + std::exp(-std::sqrt(8 / pi) * (x + 0.044715 * std::pow(x, 3)))); }},
    };
    for (const auto& [opcode, attributes, function] : functions) {
        for (const double x : {-inf, -1.5, -0.25, 0.0, 0.75, 2.0, 7.0, inf, nan})
            EXPECT_TRUE(close(result(opcode, {{{}, {x}}}, attributes), {{}, {function(x)}})) << opcode << " " << x;
        EXPECT_TRUE(close(result(opcode, {{{3, 0}}}, attributes), {{3, 0}}));
    }
}

TEST(Values, ArithmeticBroadcastsAndKeepsNaN) {
    const std::map<std::string, std::function<double(double, double)>> functions{
        {"ADD", std::plus{}}, {"SUB", std::minus{}}, {"MUL", std::multiplies{}}, {"DIV", std::divides{}},
        {"MAXIMUM", greater}, {"MINIMUM", lesser},   {"LESS", std::less{}}};
    const std::vector<std::tuple<Array, Array, Extents>> cases{
        {random_array("a", {3, 1, 7}), random_array("b", {5, 1}), {3, 5, 7}},
        {random_array("a", {}), random_array("b", {17}), {17}},
        {random_array("a", {0, 1}), random_array("b", {2}), {0, 2}},
        {{{4, 1}, {nan, inf, 0, -1}}, row({nan, inf, -inf, 0, 2}), {4, 5}},
    };
    for (const auto& function : functions) {
        for (const auto& each : cases) {
            const Array &a = std::get<0>(each), &b = std::get<1>(each);
            Array expected =
                tabulate(std::get<2>(each), [&](const Extents& i) { return function.second(at(a, i), at(b, i)); });
            if (function.first == "LESS") expected.dtype = DType::Bool;
            EXPECT_TRUE(close(result(function.first, {a, b}), expected)) << function.first;
        }
    }
}

TEST(Values, IntegersAndCasts) {
    const DType i8 = DType::Int8;
    EXPECT_TRUE(close(result("ADD", {row({127, -5}, i8), row({1, 2}, i8)}), row({-128, -3}, i8)));
    EXPECT_TRUE(close(result("DIV", {row({-7, 7, 7}, i8), row({2, 2, 0}, i8)}), row({-3, 3, 0}, i8)));
    EXPECT_TRUE(close(result("RELU6", {row({-7, 3, 7}, i8)}), row({0, 3, 6}, i8)));
    EXPECT_TRUE(close(result("REDUCE_MAX", {row({-7, -3}, i8)}, "axes = [0]"), {{}, {-3}, i8}));
    EXPECT_TRUE(close(result("MEAN", {row(std::vector(300, 100.0), i8)}, "axes = [0]"), {{}, {100}, i8}));
    EXPECT_TRUE(close(result("CAST", {row({-1.75, 300, nan})}, "dtype = \"i8\""), row({-1, 127, 0}, i8)));
    EXPECT_TRUE(close(result("CAST", {row({0, 0.5, nan})}, "dtype = \"bool\""), row({0, 1, 1}, DType::Bool)));
    EXPECT_TRUE(close(result("CAST", {row({2049, 70000})}, "dtype = \"f16\""), row({2048, inf}, DType::Float16), 0));
}

TEST(Values, Movement) {
    const Array x = random_array("x", {3, 5, 7});
    EXPECT_TRUE(close(result("RESHAPE", {x}, "shape = [7, 15]"), {{7, 15}, x.values}));
    EXPECT_TRUE(close(result("RESHAPE", {{{0, 3}}}, "shape = [5, 0]"), {{5, 0}}));
    EXPECT_TRUE(close(result("TRANSPOSE", {x}, "permutation = [2, 0, 1]"),
                      tabulate({7, 3, 5}, [&](const Extents& i) { return at(x, {i[1], i[2], i[0]}); })));
    EXPECT_TRUE(close(result("SLICE", {x}, "begin = [2, 1, 3], size = [1, 4, 2]"),
                      tabulate({1, 4, 2}, [&](const Extents& i) { return at(x, {2, i[1] + 1, i[2] + 3}); })));
    EXPECT_TRUE(close(result("SLICE", {x}, "begin = [3, 0, 0], size = [0, 5, 7]"), {{0, 5, 7}}));
}

TEST(Values, Gather) {
    const Array x = random_array("x", {3, 5, 7}), rows{{2, 2}, {4, 0, 4, 1}, DType::Int32};
    EXPECT_TRUE(close(result("GATHER", {x, rows}, "axis = 1"), tabulate({3, 2, 2, 7}, [&](const Extents& i) {
                          return at(x, {i[0], std::lround(at(rows, {i[1], i[2]})), i[3]});
                      })));
    EXPECT_TRUE(close(result("GATHER", {x, {{}, {6}, DType::UInt8}}, "axis = -1"),
                      tabulate({3, 5}, [&](const Extents& i) { return at(x, {i[0], i[1], 6}); })));
    EXPECT_TRUE(close(result("GATHER", {x, row({}, DType::Int64)}), {{0, 5, 7}}));
    for (const double bad : {-1, 3}) EXPECT_THROW(result("GATHER", {x, row({0, bad}, DType::Int64)}), Error);
}

TEST(Values, Reductions) {
    const Array x = random_array("x", {3, 5, 7});
    const auto total = [&](const Extents& i) {
        return sum(21, [&](int64_t k) { return at(x, {k / 7, i[0], k % 7}); });
    };
    EXPECT_TRUE(close(result("SUM", {x}, "axes = [0, -1]"), tabulate({5}, total)));
    EXPECT_TRUE(close(result("MEAN", {x}, "axes = [2, 0], keep_dims = 1"),
                      tabulate({1, 5, 1}, [&](const Extents& i) { return total({i[1]}) / 21; })));
    EXPECT_TRUE(close(result("REDUCE_MAX", {x}, "axes = [0]"), tabulate({5, 7}, [&](const Extents& i) {
                          return std::max({at(x, {0, i[0], i[1]}), at(x, {1, i[0], i[1]}), at(x, {2, i[0], i[1]})});
                      })));
    EXPECT_TRUE(close(result("SUM", {x}, "axes = []"), x));
    EXPECT_TRUE(close(result("REDUCE_MAX", {{{2, 3}, {1, nan, 2, -3, -2, -4}}}, "axes = [1]"), row({nan, -2})));
    for (const auto& [opcode, empty] : {std::pair("SUM", 0.0), {"MEAN", nan}, {"REDUCE_MAX", -inf}})
        EXPECT_TRUE(close(result(opcode, {{{2, 0}}}, "axes = [1]"), row({empty, empty}))) << opcode;
}

TEST(Values, Softmax) {
    const Array x = random_array("x", {3, 1, 7});
    for (const int axis : {0, 1, 2}) {
        const Array expected = tabulate(x.shape, [&](Extents i) {
            const double own = std::exp(at(x, i));
            return own / sum(x.shape[axis], [&](int64_t k) { return i[axis] = k, std::exp(at(x, i)); });
        });
        EXPECT_TRUE(close(result("SOFTMAX", {x}, fmt::format("axis = {}", axis)), expected)) << axis;
    }
    EXPECT_TRUE(close(result("SOFTMAX", {{{4, 2}, {1e4, 1e4, -inf, -1e4, nan, 0, -inf, -inf}}}),
                      {{4, 2}, {0.5, 0.5, 0, 1, nan, nan, nan, nan}}));
    EXPECT_TRUE(close(result("SOFTMAX", {{{2, 0}}}), {{2, 0}}));
}

TEST(Values, Norms) {
    const Array x = random_array("x", {3, 17}), scale = random_array("s", {17}), bias = random_array("b", {17});
    const auto moment = [&](int64_t i, int power) {
        return sum(17, [&](int64_t k) { return std::pow(at(x, {i, k}), power); }) / 17;
    };
    const auto scaled = [&](const Extents& i) {
        const double mean = moment(i[0], 1);
        return (at(x, i) - mean) / std::sqrt(moment(i[0], 2) - mean * mean + 0.25) * at(scale, i);
    };
    EXPECT_TRUE(close(result("LAYER_NORM", {x, scale}, "epsilon = 0.25"), tabulate(x.shape, scaled)));
    EXPECT_TRUE(close(result("LAYER_NORM", {x, scale, bias}, "epsilon = 0.25"),
                      tabulate(x.shape, [&](const Extents& i) { return scaled(i) + at(bias, i); })));
    // A large mean must not swallow the variance.
    EXPECT_TRUE(close(result("LAYER_NORM", {row({99999, 100001}), row({1, 1})}), row({-1, 1})));
    EXPECT_TRUE(
        close(result("L2_NORMALIZATION", {{{3, 2}, {3, -4, 0, 0, nan, 1}}}), {{3, 2}, {0.6, -0.8, 0, 0, nan, nan}}));
}

TEST(Values, FullyConnected) {
    for (const int64_t depth : {0, 1, 17}) {
        const Array x = random_array("x", {2, 3, depth}), w = random_array("w", {7, depth}), b = random_array("b", {7});
        const auto dot = [&](const Extents& i) {
            return sum(depth, [&](int64_t k) { return at(x, {i[0], i[1], k}) * at(w, {i[2], k}); });
        };
        EXPECT_TRUE(close(result("FULLY_CONNECTED", {x, w}), tabulate({2, 3, 7}, dot)));
        EXPECT_TRUE(close(result("FULLY_CONNECTED", {x, w, b}),
                          tabulate({2, 3, 7}, [&](const Extents& i) { return dot(i) + at(b, i); })));
    }
    EXPECT_TRUE(close(result("FULLY_CONNECTED", {row({inf, 1}), {{2, 2}, {0, 1, 1, 1}}}), row({nan, inf})));
}

TEST(Values, BatchMatMul) {
    for (const int form : {0, 1, 2, 3}) {
        const bool left = form / 2 != 0, right = form % 2 != 0;
        const Array a = random_array("a", left ? Extents{2, 1, 7, 5} : Extents{2, 1, 5, 7});
        const Array b = random_array("b", right ? Extents{3, 4, 7} : Extents{3, 7, 4});
        const Array expected = tabulate({2, 3, 5, 4}, [&](const Extents& i) {
            return sum(7, [&](int64_t k) {
                return at(a, {i[0], 0, left ? k : i[2], left ? i[2] : k}) *
                       at(b, {i[1], right ? i[3] : k, right ? k : i[3]});
            });
        });
        const std::string attributes = fmt::format("adjoint_left = {:d}, adjoint_right = {:d}", left, right);
        EXPECT_TRUE(close(result("BATCH_MATMUL", {a, b}, attributes), expected)) << attributes;
    }
}

TEST(Values, Attention) {
    const Array q = random_array("q", {2, 3, 4}), k = random_array("k", {1, 7, 4}), v = random_array("v", {2, 7, 5});
    const auto expected = [&](double scale, const Array& mask) {
        const Array weights = tabulate({2, 3, 7}, [&](const Extents& i) {
            const double score = sum(4, [&](int64_t d) { return at(q, {i[0], i[1], d}) * at(k, {0, i[2], d}); });
            return std::exp(score * scale + at(mask, i));
        });
        return tabulate({2, 3, 5}, [&](const Extents& i) {
            return sum(7, [&](int64_t s) { return at(weights, {i[0], i[1], s}) * at(v, {i[0], s, i[2]}); }) /
                   sum(7, [&](int64_t s) { return at(weights, {i[0], i[1], s}); });
        });
    };
    const Array causal = tabulate({3, 7}, [](const Extents& i) { return i[1] > i[0] ? -inf : 0; });
    EXPECT_TRUE(close(result("ATTENTION", {q, k, v}), expected(0.5, row({0}))));
    EXPECT_TRUE(close(result("ATTENTION", {q, k, v, causal}, "scale = 3.0"), expected(3, causal)));
}

struct Slide {
    Extents image, window, strides{1, 1}, padding{0, 0, 0, 0}, dilations{1, 1};

    Extents shape(int64_t channels) const {
        Extents shape{image[0], 0, 0, channels};
        for (const size_t axis : {0, 1})
            for (int64_t last = (window[axis] - 1) * dilations[axis] - padding[axis];
                 last < image[axis + 1] + padding[axis + 2]; last += strides[axis])
                ++shape[axis + 1];
        return shape;
    }

    /// The taps that are inside the image, as {ky, kx, y, x}.
    std::vector<Extents> taps(const Extents& i) const {
        std::vector<Extents> inside;
        for (int64_t ky = 0; ky < window[0]; ++ky) {
            for (int64_t kx = 0; kx < window[1]; ++kx) {
                const int64_t y = i[1] * strides[0] + ky * dilations[0] - padding[0];
                const int64_t x = i[2] * strides[1] + kx * dilations[1] - padding[1];
                if (y >= 0 && y < image[1] && x >= 0 && x < image[2]) inside.push_back({ky, kx, y, x});
            }
        }
        return inside;
    }

    std::string attributes() const { return fmt::format("strides = {}, padding = {}", list(strides), list(padding)); }
};

void expect_convolution(const Slide& slide, int64_t filters, int64_t groups) {
    const int64_t depth = slide.image[3] / groups;
    const Array x = random_array("x", slide.image), b = random_array("b", {filters});
    const Array w = random_array("w", {filters, slide.window[0], slide.window[1], depth});
    const Array expected = tabulate(slide.shape(filters), [&](const Extents& i) {
        double total = at(b, i);
        for (const Extents& tap : slide.taps(i))
            for (int64_t c = 0; c < depth; ++c)
                total += at(x, {i[0], tap[2], tap[3], i[3] * groups / filters * depth + c}) *
                         at(w, {i[3], tap[0], tap[1], c});
        return total;
    });
    const std::string attributes = slide.attributes() + ", dilations = " + list(slide.dilations);
    EXPECT_TRUE(close(result("CONV_2D", {x, w, b}, attributes), expected)) << attributes << ", groups " << groups;
}

TEST(Values, Convolution) {
    expect_convolution({{2, 5, 7, 3}, {3, 2}}, 5, 1);
    expect_convolution({{1, 7, 9, 2}, {3, 3}, {2, 3}, {2, 0, 1, 3}}, 3, 1);
    expect_convolution({{1, 7, 9, 2}, {2, 3}, {1, 2}, {0, 1, 2, 0}, {3, 2}}, 3, 1);
    expect_convolution({{1, 1, 1, 1}, {1, 1}, {1, 1}, {1, 2, 1, 0}}, 1, 1);
    expect_convolution({{1, 4, 5, 6}, {3, 3}, {1, 1}, {1, 1, 1, 1}}, 9, 3);
    expect_convolution({{1, 4, 5, 7}, {3, 3}, {2, 2}, {0, 0, 1, 1}}, 7, 7);
    expect_convolution({{1, 4, 5, 3}, {2, 2}}, 6, 3);
    expect_convolution({{0, 4, 5, 3}, {2, 2}}, 2, 1);
}

TEST(Values, Pools) {
    for (const Slide& slide : std::vector<Slide>{{{2, 5, 7, 3}, {2, 3}, {2, 1}},
                                                 {{1, 7, 6, 2}, {3, 3}, {2, 2}, {2, 0, 1, 1}},
                                                 {{1, 1, 1, 2}, {3, 2}, {1, 1}, {1, 1, 2, 1}}}) {
        Array x = random_array("x", slide.image);
        x.values.back() = nan;
        const auto pooled = [&](double start, const std::function<double(double, double, double)>& step) {
            return tabulate(slide.shape(slide.image[3]), [&](const Extents& i) {
                const std::vector<Extents> taps = slide.taps(i);
                double value = start;
                for (const Extents& tap : taps)
                    value = step(value, at(x, {i[0], tap[2], tap[3], i[3]}), static_cast<double>(taps.size()));
                return value;
            });
        };
        const std::string attributes = slide.attributes() + ", window = " + list(slide.window);
        const auto area = static_cast<double>(slide.window[0] * slide.window[1]);
        SCOPED_TRACE(attributes);
        EXPECT_TRUE(close(result("MAX_POOL_2D", {x}, attributes),
                          pooled(-inf, [](double best, double tap, double) { return greater(best, tap); })));
        EXPECT_TRUE(close(result("AVERAGE_POOL_2D", {x}, attributes),
                          pooled(0, [](double mean, double tap, double count) { return mean + tap / count; })));
        EXPECT_TRUE(close(result("AVERAGE_POOL_2D", {x}, attributes + ", count_padding = 1"),
                          pooled(0, [&](double mean, double tap, double) { return mean + tap / area; })));
    }
}

}  // namespace
}  // namespace Mln::Test
