// The accuracy of the math functions against the C library's long double ones, and conversions of 16-bit floats.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <numeric>
#include <random>
#include <ranges>

#include "codegen/compiled.hpp"
#include "loop/text.hpp"

namespace Mln {
namespace {

using enum DType;
using Exact = long double;

template <typename Real>
constexpr DType dtype_for = sizeof(Real) == 4 ? Float32 : Float64;

constexpr size_t scalar_loop = 0, vector_loop = 1;

/// An expression of x[i] and y[i], as a scalar loop and as a vector loop.
LoadedKernels elementwise(std::string_view expr, DType from, DType to, const Target& target, int lanes = 8) {
    std::vector<Kernel> kernels;
    for (const std::string& binding : {std::string(), fmt::format("vector({})", lanes)}) {
        kernels.push_back(
            parse_kernel(fmt::format("kernel k(x: {0}[n], y: {0}[n], output z: {1}[n]) {{ dimension n in 1..100000000 "
                                     "map i in 0..n {2} {{ z[i] = {3} }} }}",
                                     name_of(from), name_of(to), binding, expr)));
    }
    return {kernels, target};
}

template <typename Result, typename Operand>
std::vector<Result> results_of(LoadedKernels& loaded, size_t kernel, std::vector<Operand>& x, std::vector<Operand>& y) {
    std::vector<Result> z(x.size(), 99);
    EXPECT_EQ(loaded.run(kernel, std::array{std::ssize(x)}, std::array<void*, 3>{x.data(), y.data(), z.data()}),
              MLN_OK);
    return z;
}

bool identical(Exact a, Exact b) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

TEST(Halves, WidenExactly) {
    std::vector<uint16_t> all(65536);
    std::iota(all.begin(), all.end(), 0);
    for (const Target& target : runnable_targets()) {
        for (const DType dtype : {Float16, BFloat16}) {
            LoadedKernels loaded = elementwise("f32(x[i])", dtype, Float32, target);
            for (const size_t kernel : {scalar_loop, vector_loop}) {
                const std::vector<float> wide = results_of<float>(loaded, kernel, all, all);
                for (const uint16_t bits : all)
                    ASSERT_TRUE(identical(wide[bits], value_of_half(dtype, bits)))
                        << name_of(dtype) << " " << bits << " on " << target.cpu;
            }
        }
    }
}

/// Tries each value of the type, the middle between it and the next, and the nearest numbers on both sides of that.
template <typename Real>
void expect_rounds_to_nearest(DType half, const Target& target) {
    std::vector<Real> x;
    std::vector<uint16_t> expected;
    for (uint16_t bits = 0; std::isfinite(value_of_half(half, bits)); ++bits) {
        const double value = value_of_half(half, bits), next = value_of_half(half, bits + 1);
        const auto middle =
            static_cast<Real>(value + (std::isinf(next) ? value - value_of_half(half, bits - 1) : next - value) / 2);
        for (const auto& [real, step] : {std::pair{static_cast<Real>(value), 0},
                                         {std::nextafter(middle, Real{0}), 0},
                                         {middle, bits % 2},
                                         {std::nextafter(middle, Real{INFINITY}), 1}}) {
            x.insert(x.end(), {real, -real});
            expected.push_back(bits + step);
            expected.push_back(expected.back() | 0x8000);
        }
    }
    LoadedKernels loaded = elementwise(fmt::format("{}(x[i])", name_of(half)), dtype_for<Real>, half, target);
    for (const size_t kernel : {scalar_loop, vector_loop}) {
        const std::vector<uint16_t> narrow = results_of<uint16_t>(loaded, kernel, x, x);
        for (size_t i = 0; i < x.size(); ++i)
            ASSERT_EQ(narrow[i], expected[i]) << x[i] << " to " << name_of(half) << " on " << target.cpu;
    }
}

TEST(Halves, RoundToNearestEven) {
    for (const Target& target : runnable_targets()) {
        for (const DType half : {Float16, BFloat16}) {
            expect_rounds_to_nearest<float>(half, target);
            expect_rounds_to_nearest<double>(half, target);
        }
    }
}

struct MathFunction {
    std::string name;
    Exact (*exact)(Exact, Exact);
    double single_bound, double_bound;  ///< As codegen/math.hpp states them.
    bool is_binary = false;

    std::string call() const { return name + (is_binary ? "(x[i], y[i])" : "(x[i])"); }
};

const std::vector<MathFunction> math_functions{
    {"exp", [](Exact x, Exact) { return std::exp(x); }, 2, 2},
    {"erf", [](Exact x, Exact) { return std::erf(x); }, 8, 3},
    {"tanh", [](Exact x, Exact) { return std::tanh(x); }, 8, 4},
    {"log", [](Exact x, Exact) { return std::log(x); }, 2, 2},
    {"sin", [](Exact x, Exact) { return std::sin(x); }, 1, 4},
    {"cos", [](Exact x, Exact) { return std::cos(x); }, 1, 4},
    {"floor", [](Exact x, Exact) { return std::floor(x); }, 0, 0},
    {"round", [](Exact x, Exact) { return std::nearbyint(x); }, 0, 0},
    {"rem", [](Exact x, Exact y) { return std::fmod(x, y); }, 0, 0, true},
    {"pow", [](Exact x, Exact y) { return std::pow(x, y); }, 1, 32, true},
    {"atan2", [](Exact x, Exact y) { return std::atan2(x, y); }, 1, 4, true},
};

/// In units in the last place of the exact value. Infinity stands for the first power of two that no float reaches.
template <typename Real>
double units_off(Real actual, Exact exact) {
    using Limits = std::numeric_limits<Real>;
    if (std::isnan(actual) || std::isnan(exact)) return std::isnan(actual) == std::isnan(exact) ? 0 : INFINITY;
    static const Exact beyond = std::ldexp(Exact{1}, Limits::max_exponent);
    const auto finite = [](Exact value) { return std::clamp(value, -beyond, beyond); };
    const int exponent = std::clamp(std::ilogb(exact), Limits::min_exponent - 1, Limits::max_exponent - 1);
    return static_cast<double>(std::ldexp(std::abs(finite(actual) - finite(exact)), Limits::digits - 1 - exponent));
}

/// Gives the worst error for a list of arguments.
template <typename Real>
class Meter {
public:
    Meter(const MathFunction& function, const Target& target)
        : function_(function), loaded_(elementwise(function.call(), dtype_for<Real>, dtype_for<Real>, target)) {}

    double operator()(std::vector<Real>& x, std::vector<Real>& y) {
        const std::vector<Real> z = results_of<Real>(loaded_, vector_loop, x, y);
        double worst = 0;
        for (size_t i = 0; i < x.size(); ++i) worst = std::max(worst, units_off(z[i], function_.exact(x[i], y[i])));
        return worst;
    }

private:
    const MathFunction& function_;
    LoadedKernels loaded_;
};

/// Tries every 2039th float. If MLN_TEST_ALL_FLOATS is set, it takes minutes to try all of moderate size.
double worst_of_sweep(Meter<float>& meter) {
    const bool thorough = std::getenv("MLN_TEST_ALL_FLOATS") != nullptr;
    const auto step_after = [&](float x) { return thorough && std::abs(x) > 0x1p-14 && std::abs(x) < 128 ? 1 : 2039; };
    double worst = 0;
    for (uint64_t bits = 0; bits <= UINT32_MAX;) {
        std::vector<float> x;
        for (; bits <= UINT32_MAX && x.size() < 100'000; bits += step_after(x.back()))
            x.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
        worst = std::max(worst, meter(x, x));
    }
    return worst;
}

/// Random bits, moderate numbers, multiples of pi / 2, and the powers that span the whole range from a base near 1.
template <typename Real>
double worst_of_samples(Meter<Real>& meter) {
    using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
    std::mt19937_64 random(7);  // NOLINT(bugprone-random-generator-seed): every run tests the same values.
    const auto any = [&] { return std::bit_cast<Real>(static_cast<Bits>(random())); };
    const auto within = [&](double limit) { return limit * (static_cast<double>(random()) * 0x1p-63 - 1); };
    std::vector<Real> x, y;
    const auto add = [&](Exact a, Exact b) { x.push_back(static_cast<Real>(a)), y.push_back(static_cast<Real>(b)); };
    for (int round = 0; round < 20'000; ++round) {
        const Real bits = any();
        add(bits, any());
        for (const double limit : {1.0, 7.0, 750.0, 1e6}) {
            const double first = within(limit);
            add(first, round % 2 == 0 ? within(8) : std::round(within(8)));
        }
        add(std::round(within(round * 50.0)) * std::numbers::pi_v<Exact> / 2, 1);
        const double base = 1 + within(0.6);
        add(base, within(std::numeric_limits<Real>::max_exponent + 60) / std::log2(base));
    }
    // Of all f64, this comes closest to a multiple of pi / 2.
    if (sizeof(Real) == 8) add(std::ldexp(6381956970095103.0, 797), 1);
    return meter(x, y);
}

/// Each value that is special to some function, against each.
template <typename Real>
void expect_special_values(const MathFunction& function, const Target& target) {
    using Limits = std::numeric_limits<Real>;
    std::vector<Real> special{Limits::quiet_NaN()}, x, y;
    for (const Real value : std::initializer_list<Real>{0, Limits::denorm_min(), 0.5, 1, 2, 2.5, 3, 2000, Limits::max(),
                                                        Limits::infinity()})
        special.insert(special.end(), {value, -value});
    for (const Real a : special)
        for (const Real b : special) x.push_back(a), y.push_back(b);
    LoadedKernels loaded = elementwise(function.call(), dtype_for<Real>, dtype_for<Real>, target);
    for (const size_t kernel : {scalar_loop, vector_loop}) {
        const std::vector<Real> z = results_of<Real>(loaded, kernel, x, y);
        for (size_t i = 0; i < x.size(); ++i) {
            const Exact exact = function.exact(x[i], y[i]);
            const auto rounded = static_cast<Real>(exact);
            const bool must_match = !std::isnormal(rounded) || std::abs(rounded) == 1;
            const double bound = sizeof(Real) == 4 ? function.single_bound : function.double_bound;
            ASSERT_TRUE(must_match ? identical(z[i], rounded) : units_off(z[i], exact) <= bound)
                << "of " << x[i] << " and " << y[i] << " it is " << z[i] << " in " << name_of(dtype_for<Real>) << " on "
                << target.cpu;
        }
    }
}

class Math : public testing::TestWithParam<size_t> {
protected:
    const MathFunction& function = math_functions[GetParam()];
};

// The baseline of x86-64 has no fused multiply-add.
TEST_P(Math, StaysWithinItsBounds) {
    for (const Target& target : runnable_targets() | std::views::take(2)) {
        Meter<float> singles(function, target);
        Meter<double> doubles(function, target);
        const double worst_single =
            std::max(worst_of_samples(singles), function.is_binary ? 0 : worst_of_sweep(singles));
        const double worst_double = worst_of_samples(doubles);
        RecordProperty(target.cpu, fmt::format("{:.2f} {:.2f}", worst_single, worst_double));
        EXPECT_LE(worst_single, function.single_bound) << target.cpu;
        EXPECT_LE(worst_double, function.double_bound) << target.cpu;
    }
}

TEST_P(Math, GivesTheLibrarysSpecialValues) {
    for (const Target& target : runnable_targets()) {
        expect_special_values<float>(function, target);
        expect_special_values<double>(function, target);
    }
}

// With AVX-512, whole registers take another way to apply the power of two.
TEST(Exp, GivesTheSameBitsInWideVectors) {
    std::vector<float> x{NAN, INFINITY, -INFINITY, -0.0F};
    for (int step = -11'000; step < 9'000; ++step) x.push_back(static_cast<float>(step) / 100);
    for (const int lanes : {16, 64}) {
        LoadedKernels loaded = elementwise("exp(x[i])", Float32, Float32, find_target(), lanes);
        const std::vector<float> one_by_one = results_of<float>(loaded, scalar_loop, x, x);
        const std::vector<float> together = results_of<float>(loaded, vector_loop, x, x);
        for (size_t i = 0; i < x.size(); ++i) ASSERT_TRUE(identical(together[i], one_by_one[i])) << x[i];
    }
}

INSTANTIATE_TEST_SUITE_P(, Math, testing::Range(size_t{0}, math_functions.size()),
                         [](const auto& each) { return math_functions[each.param].name; });

}  // namespace
}  // namespace Mln
