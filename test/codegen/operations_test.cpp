// Each operation on each type, the accuracy of the math functions, and targets.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <ranges>

#include "codegen/compiled.hpp"
#include "loop/faults.hpp"
#include "loop/text.hpp"

namespace Mln {
namespace {

using testing::Contains;
using testing::HasSubstr;
using enum DType;

const std::vector whole_types{Float32, Float64, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Bool};
const std::vector<std::string> bindings{"", "vector(8)"};

Elements edge_cases(DType dtype) {
    Elements values;
    const auto add = [&](const Scalar& value) { values.push_back(convert(value, dtype)); };
    for (const double real : {0.0, 1.0, 2.5, 7.0, 0.1, 127.5, 255.5, 65536.0, 0x1p31, 0x1p63, 0x1p64, 1e-40, 1e-310,
                              3e38, 1e300, double{INFINITY}})
        for (const double sign : {1, -1}) add(sign * real);
    add(NAN);
    // The last is rounded wrongly to f32 if it goes through a double.
    for (const int64_t integer : {int64_t{-1}, INT64_MAX, INT64_MIN + 1, (int64_t{1} << 60) + (int64_t{1} << 36) + 1})
        add(integer);
    if (is_float(dtype)) return values;
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return values;
}

/// Computes each expression of `a` and `b` for all pairs of edge cases.
Case over_pairs(DType dtype, const std::vector<std::pair<DType, std::string>>& results, const std::string& binding) {
    Data data(2);
    const Elements values = edge_cases(dtype);
    for (const Scalar& a : values)
        for (const Scalar& b : values) data[0].push_back(a), data[1].push_back(b);
    const size_t count = data[0].size();
    std::string outputs, body;
    for (const auto& [type, expr] : results) {
        outputs += fmt::format(", output y{}: {}[{}]", data.size(), name_of(type), count);
        body += fmt::format(" y{}[i] = {}", data.size(), expr);
        data.emplace_back(count, convert(99.0, type));
    }
    return {parse_kernel(fmt::format("kernel k(left: {0}[{1}], right: {0}[{1}]{2}) exact {{ map i in 0..{1} {3} {{"
                                     " let a = left[i]  let b = right[i] {4} }} }}",
                                     name_of(dtype), count, outputs, binding, body)),
            data};
}

TEST(Operations, AgreeWithTheEvaluatorOnEdgeCases) {
    std::vector<Case> cases;
    for (const DType dtype : whole_types) {
        std::vector<std::pair<DType, std::string>> results{{Bool, "a < b"}, {Bool, "a == b"}};
        for (const char* expr : {"-a", "abs(a)", "a + b", "a - b", "a * b", "a / b", "min(a, b)", "max(a, b)",
                                 "select(b < a, a, b)", "a * b + a"})
            results.emplace_back(dtype, expr);
        if (is_float(dtype)) results.emplace_back(dtype, "sqrt(a)");
        for (const Expr& bound : {lowest(dtype), highest(dtype), constant(dtype, -0.0)})
            results.emplace_back(dtype, fmt::format("max(a, {0}) / min({0}, b)", text_of(bound)));
        for (const std::string& binding : bindings) cases.push_back(over_pairs(dtype, results, binding));
    }
    expect_compiled_as_evaluated(cases);
}

TEST(Operations, CastBetweenAllTypes) {
    std::vector<DType> sources = whole_types;
    sources.insert(sources.end(), {Float16, BFloat16});
    std::vector<Case> cases;
    for (const DType from : sources) {
        std::vector<std::pair<DType, std::string>> results{
            {from, fmt::format("select(bool(a), b, {})", text_of(constant(from, 2.5)))}};
        for (const DType to : whole_types) results.emplace_back(to, fmt::format("{}(b)", name_of(to)));
        for (const std::string& binding : bindings) cases.push_back(over_pairs(from, results, binding));
    }
    expect_compiled_as_evaluated(cases);
}

/// y[i] = function(x[i]), as a scalar loop and as a vector loop.
LoadedKernels elementwise(std::string_view function, DType from, const Target& target) {
    std::vector<Kernel> kernels(bindings.size());
    std::ranges::transform(bindings, kernels.begin(), [&](const std::string& binding) {
        return parse_kernel(
            fmt::format("kernel k(x: {}[n], output y: f32[n]) {{ dimension n in 1..100000000 "
                        "map i in 0..n {} {{ y[i] = {}(x[i]) }} }}",
                        name_of(from), binding, function));
    });
    return {kernels, target};
}

template <typename T>
std::vector<float> results_of(LoadedKernels& loaded, size_t kernel, std::vector<T>& x) {
    std::vector<float> y(x.size(), 99);
    EXPECT_EQ(loaded.run(kernel, std::array{std::ssize(x)}, std::array<void*, 2>{x.data(), y.data()}), MLN_OK);
    return y;
}

bool identical(float a, float b) {
    return std::isnan(a) ? std::isnan(b) : std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b);
}

TEST(Operations, WidenEveryHalfExactly) {
    std::vector<uint16_t> all(65536);
    std::iota(all.begin(), all.end(), 0);
    for (const Target& target : runnable_targets()) {
        for (const DType dtype : {Float16, BFloat16}) {
            LoadedKernels loaded = elementwise("f32", dtype, target);
            for (const size_t kernel : {0, 1}) {
                const std::vector<float> wide = results_of(loaded, kernel, all);
                for (const uint16_t bits : all)
                    ASSERT_TRUE(identical(wide[bits], static_cast<float>(value_of_half(dtype, bits))))
                        << name_of(dtype) << " " << bits << " on " << target.cpu;
            }
        }
    }
}

TEST(Operations, SayWhatTheyCannotCompute) {
    expect_faults(
        [](const std::string& body) { LoadedKernels({parse_kernel("kernel k() {" + body + "}")}, find_target()); },
        {
            {"let a = 1:f16 + 1:f16", "cannot compute this in f16; cast to f32 first"},
            {"let a = exp(1:f64)", "cannot compute this in f64"},
            {"let a = bf16(1.0)", "cannot round to bf16"},
            {"let a = 1:i4", "cannot compute with i4"},
            {"map i in 0..4 grid_x {}", "binds loop i to a GPU"},
            {"allocate t: f32[4] shared", "puts t in a GPU's shared memory"},
            {"barrier", "has a GPU barrier"},
            {"map i in 0..4 vector(4) { index j = index(i) in 0..4 }", "the index j differs between lanes"},
        });
}

struct MathFunction {
    const char* name;
    double (*exact)(double);
    double bound;  ///< As codegen/math.hpp states it.
};

const std::array math_functions{
    MathFunction{"exp", [](double x) { return std::exp(x); }, 2},
    MathFunction{"erf", [](double x) { return std::erf(x); }, 8},
    MathFunction{"tanh", [](double x) { return std::tanh(x); }, 8},
};

/// In units in the last place of the exact value. Infinity stands for the first power of two that no float reaches.
double units_off(float actual, double exact) {
    if (std::isnan(actual) || std::isnan(exact)) return std::isnan(actual) == std::isnan(exact) ? 0 : INFINITY;
    const auto finite = [](double value) { return std::clamp(value, -0x1p128, 0x1p128); };
    return std::ldexp(std::abs(finite(actual) - finite(exact)), 23 - std::clamp(std::ilogb(exact), -126, 127));
}

/// Tries every 2039th float. If MLN_TEST_ALL_FLOATS is set, it takes minutes to try all for which the functions are
/// neither linear nor constant.
double worst_error(LoadedKernels& loaded, const MathFunction& function) {
    const bool thorough = std::getenv("MLN_TEST_ALL_FLOATS") != nullptr;
    const auto step_after = [&](float x) { return thorough && std::abs(x) > 0x1p-14 && std::abs(x) < 128 ? 1 : 2039; };
    double worst = 0;
    for (uint64_t bits = 0; bits <= UINT32_MAX;) {
        std::vector<float> x;
        for (; bits <= UINT32_MAX && x.size() < 100'000; bits += step_after(x.back()))
            x.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
        const std::vector<float> y = results_of(loaded, 1, x);
        for (size_t i = 0; i < x.size(); ++i) worst = std::max(worst, units_off(y[i], function.exact(x[i])));
    }
    return worst;
}

// The baseline of x86-64 has no fused multiply-add.
TEST(Math, StaysWithinItsBounds) {
    for (const Target& target : runnable_targets() | std::views::take(2)) {
        for (const MathFunction& function : math_functions) {
            LoadedKernels loaded = elementwise(function.name, Float32, target);
            const double worst = worst_error(loaded, function);
            RecordProperty(fmt::format("{}.{}", function.name, target.cpu), fmt::format("{:.2f}", worst));
            EXPECT_LE(worst, function.bound) << function.name << " on " << target.cpu;
        }
    }
}

TEST(Math, GivesTheLibrarysSpecialValues) {
    std::vector<float> x{0.0F, -0.0F, INFINITY, -INFINITY, NAN, 200, -200, 3e38F, -3e38F, 1e-45F, -1e-45F};
    for (const Target& target : runnable_targets()) {
        for (const MathFunction& function : math_functions) {
            LoadedKernels loaded = elementwise(function.name, Float32, target);
            for (const size_t kernel : {0, 1}) {
                const std::vector<float> y = results_of(loaded, kernel, x);
                for (size_t i = 0; i < x.size(); ++i)
                    EXPECT_TRUE(identical(y[i], static_cast<float>(function.exact(x[i]))))
                        << function.name << "(" << x[i] << ") is " << y[i] << " on " << target.cpu;
            }
        }
    }
}

TEST(Target, FollowsFromTheNameOfItsCpu) {
    const Target baseline = find_target("x86_64-linux-gnu", "x86-64"), wide = find_target("x86_64-linux-gnu", "znver4");
    EXPECT_EQ(baseline.triple, "x86_64-unknown-linux-gnu");
    EXPECT_THAT(baseline.features, testing::IsEmpty());
    EXPECT_EQ(baseline.traits.vector_bytes, 16);
    EXPECT_THAT(wide.features, Contains("avx512vl"));
    EXPECT_EQ(wide.traits.vector_bytes, 64);
    EXPECT_EQ(find_target("x86_64-linux-gnu", "x86-64-v3").traits.vector_bytes, 32);

    const bool on_x86 = find_target().architecture == Target::Architecture::X86;
    const Target foreign = find_target(on_x86 ? "aarch64-linux-gnu" : "x86_64-linux-gnu");
    EXPECT_EQ(foreign.cpu, on_x86 ? "generic" : "x86-64");
}

TEST(Target, RefusesWhatItDoesNotKnow) {
    for (const std::string triple : {"riscv64-linux-gnu", "x86_64-apple-darwin", "x86_64-linux-gnux32", "", "-"})
        EXPECT_THAT(message_of([&] { find_target(triple); }), HasSubstr('"' + triple + "\" is not supported"));
    expect_faults([](const std::string& cpu) { find_target("x86_64-linux-gnu", cpu); },
                  {
                      {"skylak", "x86_64 has no CPU called \"skylak\""},
                      {"skylak", "did you mean \"skylake\""},
                      {"neoverse-n1", "has no CPU called"},
                      {"i386", "cannot run 64-bit code"},
                      {"", "has no CPU called \"\""},
                  });
}

}  // namespace
}  // namespace Mln
