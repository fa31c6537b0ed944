// Searches, scans and scatters against plain loops and worked examples.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/arrays.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr DType i32 = DType::Int32, i64 = DType::Int64;

TEST(Search, TopKIsAStableSortCutShort) {
    for (const int64_t length : {1, 2, 3, 8, 37}) {
        const Array keys = random_array("keys", {length, 2}, i32);
        for (const int64_t k : {int64_t{0}, int64_t{1}, (length + 1) / 2, length}) {
            for (const double sign : {-1, 1}) {
                const Array expected = tabulate({k, 2}, [&](const Extents& p) {
                    Extents order(length);
                    std::iota(order.begin(), order.end(), 0);
                    std::ranges::sort(order, {}, [&](int64_t i) { return std::pair(sign * at(keys, {i, p[1]}), i); });
                    return order[p[0]];
                });
                const auto best =
                    results("TOPK_V2", {keys}, fmt::format("k = [{}], axis = 0, largest = {:d}", k, sign < 0));
                EXPECT_EQ(best[1].values, expected.values) << k << " of " << length;
                EXPECT_TRUE(close(best[0], result("GATHER_ELEMENTS", {keys, best[1]}), 0));
            }
        }
    }
}

TEST(Search, TopKTakesNanAsLargest) {
    const Array keys = row({1, nan, -inf, inf, nan});
    EXPECT_THAT(results("TOPK_V2", {keys}, "k = [4]")[1].values, ElementsAre(1, 4, 3, 0));
    EXPECT_THAT(results("TOPK_V2", {keys}, "k = [4], largest = 0")[1].values, ElementsAre(2, 0, 3, 1));
}

TEST(Search, UniqueInEitherOrder) {
    const Array values = row({5, nan, 2, 5, nan, 9, 2, 5});
    const std::vector<Array> met = results("UNIQUE", {values});
    EXPECT_TRUE(close(met[0], row({5, nan, 2, 9, 5, 5, 5, 5}), 0));
    EXPECT_THAT(met[1].values, ElementsAre(0, 1, 2, 0, 1, 3, 2, 0));
    EXPECT_THAT(met[2].values, ElementsAre(4));
    EXPECT_THAT(met[3].values, ElementsAre(0, 1, 2, 5, 0, 0, 0, 0));
    EXPECT_THAT(met[4].values, ElementsAre(3, 2, 2, 1, 0, 0, 0, 0));
    EXPECT_THAT(results("UNIQUE", {values}, "sorted = 1")[1].values, ElementsAre(1, 3, 0, 1, 3, 2, 0, 1));
    const Array rows{{4, 2}, {1, 0, 0, 1, 1, 0, 0, 0}, DType::Bool};
    EXPECT_THAT(results("UNIQUE", {rows}, "sorted = 1")[1].values, ElementsAre(2, 1, 2, 0));
    EXPECT_THAT(results("UNIQUE", {row({})})[2].values, ElementsAre(0));
}

TEST(Search, WhereListsWhatIsNotZero) {
    const std::vector<Array> found = results("WHERE", {{{2, 2}, {-0.0, nan, 3, 0}}});
    EXPECT_TRUE(close(found[0], {{4, 2}, {0, 1, 1, 0, 0, 0, 0, 0}, i64}, 0));
    EXPECT_THAT(found[1].values, ElementsAre(2));
    EXPECT_THAT(results("WHERE", {scalar(7)})[1].values, ElementsAre(1));
    EXPECT_THAT(results("WHERE", {row({})})[1].values, ElementsAre(0));
}

// Box 1 overlaps box 0 by a half, box 2 is box 0 by its other corners, and box 3 lies apart.
const Array boxes{{4, 4}, {0, 0, 2, 2, 0, 0, 2, 1, 2, 2, 0, 0, 5, 5, 6, 6}};

TEST(Suppression, DropsOverlapsInEachProblem) {
    const Array scores{{2, 4}, {0.9, 0.8, 0.7, 0.1, nan, 0.2, 0.6, 0.6}};
    const std::vector<Array> reaching =
        results("NON_MAX_SUPPRESSION_V4", {boxes, scores, scalar(0.5), scalar(0.15)}, "max_output_size = [3]");
    EXPECT_THAT(reaching[0].values, ElementsAre(0, 0, 0, 2, 3, 0));
    EXPECT_THAT(reaching[1].values, ElementsAre(1, 2));
    const std::vector<Array> exceeding =
        results("NON_MAX_SUPPRESSION_V4", {boxes, scores, scalar(0.5)}, "max_output_size = [5], strict = 1");
    EXPECT_THAT(exceeding[0].values, ElementsAre(0, 1, 3, 0, 0, 2, 3, 1, 0, 0));
    EXPECT_THAT(exceeding[1].values, ElementsAre(3, 3));
}

TEST(Suppression, SoftlyWeakensOverlaps) {
    const auto chosen = [](double sigma) {
        return results("NON_MAX_SUPPRESSION_V5",
                       {boxes, row({0.9, 0.8, 0.7, 0.65}), scalar(2), scalar(0.25), scalar(sigma)},
                       "max_output_size = [4]");
    };
    // Box 2 falls to 0.7 / e = 0.258, and under the threshold once box 1 is chosen too.
    EXPECT_THAT(chosen(0.5)[0].values, ElementsAre(0, 3, 1, 0));
    EXPECT_TRUE(close(chosen(0.5)[1], row({0.9, 0.65, 0.8 * std::exp(-0.25), 0})));
    EXPECT_THAT(chosen(0.5)[2].values, ElementsAre(3));
    EXPECT_THAT(chosen(0)[0].values, ElementsAre(0, 1, 2, 3));
}

TEST(Scan, SumsAndProductsAlongAnAxis) {
    const Array x = random_array("x", {2, 7, 3});
    for (const int flags : {0, 1, 2, 3}) {
        const bool exclusive = flags % 2 != 0, reverse = flags > 1;
        const auto running = [&](double identity, const auto& combine) {
            return tabulate(x.shape, [&](const Extents& p) {
                double total = identity;
                for (int64_t k = 0; k < 7; ++k)
                    if (k == p[1] ? !exclusive : (k > p[1]) == reverse) total = combine(total, at(x, {p[0], k, p[2]}));
                return total;
            });
        };
        const std::string attributes = fmt::format("axis = -2, exclusive = {:d}, reverse = {:d}", exclusive, reverse);
        EXPECT_TRUE(close(result("CUMSUM", {x}, attributes), running(0, std::plus()))) << attributes;
        EXPECT_TRUE(close(result("CUMPROD", {x}, attributes), running(1, std::multiplies()))) << attributes;
    }
}

TEST(Scan, SumsLogarithmsWithoutOverflow) {
    EXPECT_TRUE(close(result("CUMSUM", {row({-inf, -inf, 900, 900, -inf, inf, inf, nan, 1})}, "logarithms = 1"),
                      row({-inf, -inf, 900, 900 + std::log(2), 900 + std::log(2), inf, inf, nan, nan}), 1e-7));
}

TEST(Scan, DeterminantPivots) {
    const Array matrices{{3, 3, 3},
                         {0, 2, 0, 3, 0, 0, 0, 0, 4, 0, 1, 2, 0, 3, 4, 0, 5, 6, 1e-9, 1, 1, 1, 1, 2, 1, 2, 1}};
    EXPECT_TRUE(close(result("DETERMINANT", {matrices}), row({-24, 0, 2})));
    EXPECT_TRUE(close(result("DETERMINANT", {{{1, 1}, {-3}}}), scalar(-3)));
    EXPECT_TRUE(close(result("DETERMINANT", {{{0, 0}, {}}}), scalar(1)));
}

TEST(Scatter, CombinesUpdatesInOrder) {
    const Array indices{{3, 1}, {2, -3, 2}, i64}, updates{{3, 2}, {1, 2, 3, 4, 5, -6}};
    const Array target{{3, 2}, {2, 2, 2, 2, 2, 2}};
    for (const auto& [reduction, expected] : std::map<std::string, std::vector<double>>{{"none", {3, 4, 2, 2, 5, -6}},
                                                                                        {"add", {5, 6, 2, 2, 8, -2}},
                                                                                        {"mul", {6, 8, 2, 2, 10, -24}},
                                                                                        {"min", {2, 2, 2, 2, 1, -6}},
                                                                                        {"max", {3, 4, 2, 2, 5, 2}}})
        EXPECT_EQ(
            result("SCATTER_ND", {indices, updates, target}, "negative = 1, reduction = \"" + reduction + '"').values,
            expected);
    EXPECT_THAT(result("SCATTER_ND", {indices, updates}, "shape = [3, 2], negative = 1").values,
                ElementsAre(3, 4, 0, 0, 6, -4));
    EXPECT_THAT(refusal("SCATTER_ND", {indices, updates, target}), HasSubstr("outside"));
}

TEST(Scatter, SparseToDenseAndSegmentSum) {
    EXPECT_THAT(
        result("SPARSE_TO_DENSE", {{{2, 2}, {0, 1, 1, 0}, i32}, row({4, 5}), scalar(9)}, "shape = [2, 2]").values,
        ElementsAre(9, 4, 5, 9));
    EXPECT_THAT(result("SPARSE_TO_DENSE", {row({2, 0}, i32), scalar(4), scalar(9)}, "shape = [3]").values,
                ElementsAre(4, 9, 4));
    EXPECT_THAT(result("SPARSE_TO_DENSE", {{{}, {1}, i64}, scalar(4), scalar(9)}, "shape = [2]").values,
                ElementsAre(9, 4));
    const std::vector<Array> segments{{{3, 2}, {1, 2, 3, 4, 5, 6}}, row({0, 0, 2}, i32)};
    EXPECT_THAT(result("SEGMENT_SUM", segments, "segments = [3]").values, ElementsAre(4, 6, 0, 0, 5, 6));
    EXPECT_THAT(refusal("SEGMENT_SUM", segments, "segments = [2]"), HasSubstr("outside"));
}

TEST(Search, RefusesWhatDoesNotFit) {
    const Array three = row({1, 2, 3}), places{{3, 1}, {0, 1, 2}, i32};
    EXPECT_THAT(refusal("TOPK_V2", {three}, "k = [4]"), HasSubstr("wants 4 of only 3"));
    EXPECT_THAT(refusal("TOPK_V2", {three}, "k = [1, 1]"), HasSubstr("must be one extent"));
    EXPECT_THAT(refusal("UNIQUE", {scalar(1)}), HasSubstr("needs 1 axes"));
    EXPECT_THAT(refusal("NON_MAX_SUPPRESSION_V4", {boxes, three, scalar(0)}, "max_output_size = [1]"),
                HasSubstr("its boxes"));
    EXPECT_THAT(refusal("NON_MAX_SUPPRESSION_V4", {boxes, row({1, 2, 3, 4}), three}, "max_output_size = [1]"),
                HasSubstr("must be one value"));
    EXPECT_THAT(refusal("CUMSUM", {three}, "axis = 1"), HasSubstr("no axis 1"));
    EXPECT_THAT(refusal("CUMSUM", {places}, "logarithms = 1"), HasSubstr("needs floats"));
    EXPECT_THAT(refusal("DETERMINANT", {{{1, 2}, {1, 2}}}), HasSubstr("sides"));
    EXPECT_THAT(refusal("SCATTER_ND", {three, three}, "shape = [3]"), HasSubstr("must be integers"));
    EXPECT_THAT(refusal("SCATTER_ND", {places, three}, "shape = [3, 2]"), HasSubstr("its updates"));
    EXPECT_THAT(refusal("SCATTER_ND", {places, three}), HasSubstr("at most 0"));
    EXPECT_THAT(refusal("SCATTER_ND", {places, three, three}, "reduction = \"mean\""), HasSubstr("not none, add"));
    EXPECT_THAT(refusal("SPARSE_TO_DENSE", {places, three, scalar(0)}, "shape = [3, 3]"),
                HasSubstr("do not give positions"));
    EXPECT_THAT(refusal("SEGMENT_SUM", {three, places}, "segments = [3]"), HasSubstr("its segment ids"));
}

}  // namespace
}  // namespace Mln::Test
