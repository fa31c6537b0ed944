// Symbolic integers against plain arithmetic at every point of random nested ranges.
#include <random>

#include "support/error_of.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;
using Point = std::map<std::string, int64_t>;

/// One formula twice: as an Index, and as a function that knows nothing of Index.
struct Formula {
    Index index;
    std::function<int64_t(const Point&)> at;
    std::string spelling;
};

int64_t floor_divide(int64_t a, int64_t b) {
    return (a - (a % b + b) % b) / b;
}

Formula constant(int64_t value) {
    return {value, [=](const Point&) { return value; }, fmt::format("({})", value)};
}

Formula variable(const std::string& name) {
    return {Index::variable(name), [=](const Point& point) { return point.at(name); }, name};
}

/// `operation` is one of + - * / %, or < for min and > for max.
Formula combine(char operation, const Formula& a, const Formula& b) {
    const auto with = [&](const Index& index, int64_t (*plain)(int64_t, int64_t)) {
        std::string spelling = operation == '<'   ? fmt::format("min({}, {})", a.spelling, b.spelling)
                               : operation == '>' ? fmt::format("max({}, {})", a.spelling, b.spelling)
                                                  : fmt::format("({} {} {})", a.spelling, operation, b.spelling);
        return Formula{index, [=, x = a.at, y = b.at](const Point& point) { return plain(x(point), y(point)); },
                       spelling};
    };
    switch (operation) {
        case '+': return with(a.index + b.index, [](int64_t x, int64_t y) { return x + y; });
        case '-': return with(a.index - b.index, [](int64_t x, int64_t y) { return x - y; });
        case '*': return with(a.index * b.index, [](int64_t x, int64_t y) { return x * y; });
        case '/': return with(a.index / b.index, floor_divide);
        case '%': return with(a.index % b.index, [](int64_t x, int64_t y) { return x - floor_divide(x, y) * y; });
        case '<': return with(min(a.index, b.index), [](int64_t x, int64_t y) { return x < y ? x : y; });
        default: return with(max(a.index, b.index), [](int64_t x, int64_t y) { return x > y ? x : y; });
    }
}

/// A positive dimension n, and loops i and j within it whose bounds may use what is outside them.
class Nest {
public:
    explicit Nest(unsigned seed) : random_(seed) {
        const int64_t step = pick(1, 4), first = pick(1, 2);
        declare("n", constant(first * step), constant((first + pick(0, 2)) * step), step);
        for (const char* name : {"i", "j"}) {
            const Formula low = pick(0, 1) == 0 ? constant(0) : bound();
            declare(name, low, pick(0, 1) == 0 ? combine('+', low, constant(pick(0, 4))) : bound(), 1);
        }
    }

    Formula formula(int depth) {
        if (depth == 0 || pick(0, 7) == 0)
            return pick(0, 3) == 0 ? constant(pick(-6, 8)) : variable(names[pick(0, std::ssize(names) - 1)]);
        const char operation = "+++--***//%%<>"[pick(0, 13)];
        const Formula left = formula(depth - 1);
        if (operation == '/' || operation == '%') return combine(operation, left, divisor());
        return combine(operation, left,
                       operation == '*' && pick(0, 2) > 0 ? constant(pick(-4, 8)) : formula(depth - 1));
    }

    Ranges ranges;
    std::vector<std::string> names;
    std::vector<Point> points{{}};
    std::string description;

private:
    int64_t pick(int64_t least, int64_t most) { return least + static_cast<int64_t>(random_() % (most - least + 1)); }

    Formula divisor() {
        if (pick(0, 3) > 0) return constant(pick(1, 8));
        return combine(pick(0, 1) == 0 ? '*' : '+', variable("n"), constant(pick(1, 2)));
    }

    Formula bound() {
        const Formula outer = variable(names[pick(0, std::ssize(names) - 1)]);
        Formula shifted = combine('+', outer, constant(pick(-2, 1)));
        switch (pick(0, 4)) {
            case 0: return constant(pick(-3, 5));
            case 1: return combine('/', shifted, constant(pick(2, 4)));
            case 2: return combine('<', constant(3), combine('-', variable("n"), shifted));
            default: return shifted;
        }
    }

    void declare(const std::string& name, const Formula& low, const Formula& high, int64_t step) {
        ranges.declare(name, {low.index, high.index}, step);
        names.push_back(name);
        description += fmt::format("{} in {}..{} by {}; ", name, low.index, high.index, step);
        std::vector<Point> inner;
        for (Point point : points)
            for (point[name] = low.at(point); point[name] <= high.at(point); point[name] += step)
                inner.push_back(point);
        points = std::move(inner);
    }

    std::mt19937 random_;
};

constexpr unsigned cases = 1500;

/// Stops at the first failure, and shows its formula and ranges.
void for_random_formulas(const std::function<void(const Nest&, const Formula&)>& check) {
    for (unsigned seed = 0; seed < cases && !testing::Test::HasFailure(); ++seed) {
        Nest nest(seed);
        const Formula formula = nest.formula(static_cast<int>(1 + seed % 4));
        SCOPED_TRACE(fmt::format("seed {}: {}{}", seed, nest.description, formula.spelling));
        check(nest, formula);
    }
}

TEST(IndexProperty, ArithmeticKeepsValues) {
    for_random_formulas([](const Nest& nest, const Formula& formula) {
        for (const Point& point : nest.points) ASSERT_EQ(formula.index.evaluate(point), formula.at(point));
    });
}

TEST(IndexProperty, TextParsesBack) {
    for_random_formulas([](const Nest&, const Formula& formula) {
        EXPECT_EQ(parse_index(formula.spelling).text(), formula.index.text());
        EXPECT_TRUE(parse_index(formula.index.text()) == formula.index) << formula.index.text();
    });
}

TEST(IndexProperty, SubstitutionAndSlopeKeepValues) {
    const Index replacement = parse_index("2 * j - n");
    for_random_formulas([&](const Nest& nest, const Formula& formula) {
        const Index substituted = formula.index.substitute({{"i", replacement}});
        const std::optional<Index> slope = formula.index.slope("i");
        for (const Point& point : nest.points) {
            Point moved = point;
            moved["i"] = 2 * point.at("j") - point.at("n");
            ASSERT_EQ(substituted.evaluate(point), formula.at(moved));
            if (!slope) continue;
            ASSERT_EQ(slope->evaluate(point) * (moved["i"] - point.at("i")), formula.at(moved) - formula.at(point));
        }
    });
}

TEST(RangesProperty, SimplifyKeepsValues) {
    unsigned changed = 0;
    for_random_formulas([&](const Nest& nest, const Formula& formula) {
        const Index simple = nest.ranges.simplify(formula.index);
        changed += simple != formula.index;
        for (const Point& point : nest.points) ASSERT_EQ(simple.evaluate(point), formula.at(point)) << simple.text();
    });
    EXPECT_GT(changed, cases / 5);
}

TEST(RangesProperty, BoundsHold) {
    unsigned bounded = 0;
    for_random_formulas([&](const Nest& nest, const Formula& formula) {
        const auto low = nest.ranges.lower_bound(formula.index), high = nest.ranges.upper_bound(formula.index);
        bounded += low && high;
        for (const Point& point : nest.points) {
            ASSERT_LE(low.value_or(INT64_MIN), formula.at(point));
            ASSERT_GE(high.value_or(INT64_MAX), formula.at(point));
        }
    });
    EXPECT_GT(bounded, cases * 3 / 4);
}

TEST(RangesProperty, SweepHoldsAndUsesOnlyOuterVariables) {
    unsigned swept = 0;
    for_random_formulas([&](const Nest& nest, const Formula& formula) {
        for (int depth = 0; depth < nest.ranges.size(); ++depth) {
            const std::optional<Interval> interval = nest.ranges.sweep(formula.index, depth);
            if (!interval) continue;
            ++swept;
            ASSERT_LT(nest.ranges.depth_of(interval->min), depth) << interval->min.text();
            ASSERT_LT(nest.ranges.depth_of(interval->max), depth) << interval->max.text();
            for (const Point& point : nest.points) {
                ASSERT_LE(interval->min.evaluate(point), formula.at(point));
                ASSERT_GE(interval->max.evaluate(point), formula.at(point));
            }
        }
    });
    EXPECT_GT(swept, cases * 2);
}

TEST(Index, EqualPolynomialsAreEqual) {
    EXPECT_EQ(parse_index("(a + b) * (a - b)").text(), parse_index("a * a - b * b").text());
    EXPECT_EQ(parse_index("(8 * a + 3) / 4").text(), "2 * a");
    EXPECT_EQ(parse_index("a / 2 / 3").text(), "a / 6");
    EXPECT_EQ(parse_index("max(a + 1, a)").text(), "a + 1");
}

TEST(Index, LinearizeUndoesDelinearize) {
    const Index offset = Index::variable("offset");
    for (const Shape& shape :
         {Shape{7, 1, 3, 5}, Shape{1, Index::variable("n"), 17}, Shape{2, Index::variable("n"), 3}})
        EXPECT_EQ(linearize(delinearize(offset, shape), dense_strides(shape)).text(), "offset") << text_of(shape);
}

TEST(Index, RoundsPackedBytesUp) {
    EXPECT_EQ(bytes_of(DType::Int4, Shape{3, 3}).constant(), 5);
}

TEST(Index, FaultsAreErrors) {
    EXPECT_THAT(message_of([] { parse_index("4611686018427387904 * 2"); }), HasSubstr("overflows"));
    EXPECT_THAT(message_of([] { parse_index("n / 0"); }), HasSubstr("divided by 0"));
    EXPECT_THAT(message_of([] { parse_index("n + 1").evaluate({}); }), HasSubstr("n has no value"));
    EXPECT_THAT(message_of([] { parse_index("n + 1)"); }), HasSubstr(":1:6: error: expected the end"));
    EXPECT_THAT(message_of([] { parse_index(std::string(100000, '(')); }), HasSubstr("nested too deeply"));
}

TEST(Index, TakesTheLeastInteger) {
    const Index n = Index::variable("n");
    EXPECT_EQ((n % 3).evaluate({{"n", INT64_MIN}}), 1);
    EXPECT_EQ(((n * INT64_MIN + 2) / 6).evaluate({{"n", 1}}), (INT64_MIN + 2) / 6);
    EXPECT_THAT(message_of([&] { return n * INT64_MIN / -n; }), HasSubstr("overflows"));
}

TEST(Index, BoundsLongChains) {
    std::string chain, product = "1";
    for (int i = 0; i < 60; ++i) {
        chain += " % 3 % 5";
        product += fmt::format(" * (a{} + 1)", i);
    }
    EXPECT_EQ(parse_index("i" + chain).evaluate({{"i", 8}}), 2);
    EXPECT_THAT(message_of([&] { parse_index("i" + chain + chain); }), HasSubstr("nested too deeply"));
    EXPECT_THAT(message_of([&] { parse_index("(i" + chain + ")" + chain); }), HasSubstr("nested too deeply"));
    EXPECT_THAT(message_of([&] { parse_index(product); }), HasSubstr("too many terms"));
}

TEST(Ranges, BoundsWhatIsTooTangledToReasonAbout) {
    const Ranges ranges(std::vector<Dimension>{{"n", 1, 9}, {"m", 0, 5}});
    Index sum;
    for (int i = 1; i < 16; ++i) sum = sum + parse_index(fmt::format("max(n - {0}, m) * min(m - 2, {0} - n)", i));
    const int64_t bound = ranges.upper_bound(sum).value();
    for (int64_t n = 1; n <= 9; ++n)
        for (int64_t m = 0; m <= 5; ++m) EXPECT_LE(sum.evaluate({{"n", n}, {"m", m}}), bound);
}

TEST(Ranges, ProvesWhatTilingNeeds) {
    Ranges ranges(std::vector<Dimension>{{"n", 1, 256}, {"h", 32, 960, 32}});
    ranges.declare("tile", {0, parse_index("(n + 5) / 6 - 1")});
    ranges.declare("row", {0, parse_index("min(6, n - 6 * tile) - 1")});
    const Index element = parse_index("6 * tile + row");
    EXPECT_TRUE(ranges.proves_at_most(element, parse_index("n - 1")));
    EXPECT_FALSE(ranges.proves_at_most(element, parse_index("n - 2")));
    EXPECT_EQ(ranges.upper_bound(element), 255);
    EXPECT_EQ(ranges.simplify(element / 6).text(), "tile");
    EXPECT_EQ(ranges.simplify(element % 6).text(), "row");
    EXPECT_EQ(ranges.simplify(parse_index("h % 16")).text(), "0");
    EXPECT_EQ(ranges.sweep(element, ranges.depth_of("row"))->min.text(), "6 * tile");
    EXPECT_EQ(ranges.upper_bound(Index::variable("undeclared")), std::nullopt);
}

TEST(Ranges, FindsTheLastDeclarationAmongMany) {
    Ranges ranges;
    for (int i = 0; i < 300; ++i) ranges.declare(fmt::format("v{}", i), {-i, i});
    for (const char* name : {"v7", "v200", "last"}) ranges.declare(name, {1000, 2000});
    for (int i = 0; i < 300; ++i) EXPECT_EQ(ranges.depth_of(fmt::format("v{}", i)), i == 7 ? 300 : i == 200 ? 301 : i);
    EXPECT_FALSE(ranges.declares("v300"));
    EXPECT_EQ(ranges.upper_bound(parse_index("2 * v3 - v7 - 3 * v100 + 1")), 6 - 1000 + 300 + 1);
}

TEST(Ranges, AnswersAboutOneFormulaFollowTheRanges) {
    const Index formula = parse_index("min(n, 8) + n % 4");
    const auto within = [](const Dimension& dimension) { return Ranges({&dimension, 1}); };
    EXPECT_EQ(within({"n", 1, 3}).simplify(formula).text(), "2 * n");
    EXPECT_EQ(within({"n", 8, 64}).simplify(formula).text(), "n % 4 + 8");
    EXPECT_EQ(within({"n", 8, 64, 4}).simplify(formula).text(), "8");
    EXPECT_EQ(within({"n", 1, 9}).upper_bound(parse_index("n / 2")), 4);
    EXPECT_EQ(within({"n", 1, 99}).upper_bound(parse_index("n / 2")), 49);
}

}  // namespace
}  // namespace Mln
