// Each operation on each type, and targets.
#include <algorithm>
#include <cmath>

#include "codegen/compiled.hpp"
#include "loop/text.hpp"
#include "support/faulty_texts.hpp"

namespace Mln {
namespace {

using testing::Contains;
using testing::HasSubstr;
using enum DType;

const std::vector whole_types{Float16, BFloat16, Float32, Float64, Int8,   Int16, Int32,
                              Int64,   UInt8,    UInt16,  UInt32,  UInt64, Bool};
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
                                 "select(b < a, a, b)", "a * b + a", "rem(a, b)"})
            results.emplace_back(dtype, expr);
        for (const char* expr : is_float(dtype) ? std::vector{"sqrt(a)", "floor(a)", "round(a)"}
                                                : std::vector{"and(a, b)", "or(a, b)", "xor(a, b)"})
            results.emplace_back(dtype, expr);
        if (!is_float(dtype) && dtype != Bool)
            for (const char* expr : {"shift_left(a, b)", "shift_right(a, b)"}) results.emplace_back(dtype, expr);
        for (const Expr& bound : {lowest(dtype), highest(dtype), constant(dtype, -0.0)})
            results.emplace_back(dtype, fmt::format("max(a, {0}) / min({0}, b)", text_of(bound)));
        for (const std::string& binding : bindings) cases.push_back(over_pairs(dtype, results, binding));
    }
    expect_compiled_as_evaluated(cases);
}

TEST(Operations, CastBetweenAllTypes) {
    std::vector<Case> cases;
    for (const DType from : whole_types) {
        std::vector<std::pair<DType, std::string>> results{
            {from, fmt::format("select(bool(a), b, {})", text_of(constant(from, 2.5)))}};
        for (const DType to : whole_types) {
            results.emplace_back(to, fmt::format("{}(b)", name_of(to)));
            // The evaluator does not keep the bits of a NaN.
            if (bits_of(to) == bits_of(from))
                results.emplace_back(
                    to, fmt::format("bitcast({}, select(b == b, b, {}))", name_of(to), text_of(lowest(from))));
        }
        for (const std::string& binding : bindings) cases.push_back(over_pairs(from, results, binding));
    }
    expect_compiled_as_evaluated(cases);
}

TEST(Operations, SayWhatTheyCannotCompute) {
    expect_faults(
        [](const std::string& body) { LoadedKernels({parse_kernel("kernel k() {" + body + "}")}, find_target()); },
        {
            {"let a = 1:i4", "cannot compute with i4"},
            {"map i in 0..4 grid_x {}", "binds loop i to a GPU"},
            {"allocate t: f32[4] shared", "puts t in a GPU's shared memory"},
            {"barrier", "has a GPU barrier"},
            {"map i in 0..4 vector(4) { index j = index(i) in 0..4 }", "the index j differs between lanes"},
        });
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
