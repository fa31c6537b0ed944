#include "manifest/policy_flags.hpp"
#include "manifest/sections.hpp"
#include "support/error_of.hpp"

namespace Mln {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using enum SchemeSubject;
using Rules = std::vector<PolicyRule>;

Rules read(const std::string& text) {
    return read_policies(parse_toml(text, "synps.toml"));
}

Rules with_fields(const std::string& fields) {
    return read("model.schemes = [{format = 'q8'" + (fields.empty() ? "" : ", " + fields) + "}]");
}

std::string fault_of(const std::string& fields) {
    return error_of([&] { with_fields(fields); }).what();
}

std::string format_at(const Rules& rules, std::string_view path, SchemeSubject subject) {
    const auto resolved = resolve_scheme(rules, path, subject);
    return resolved ? resolved->format().value : "none";
}

TEST(Schemes, FieldsSelectSubjects) {
    const std::vector<std::pair<std::string, std::vector<SchemeSubject>>> cases{
        {"", {Weights}},
        {"scope = 'constant', lifetime = 'immutable', update = 'none', volatile = true", {Weights}},
        {"scope = 'any'", {Weights}},
        {"lifetime = 'any'", {Weights}},
        {"scope = 'input'", {Inputs}},
        {"scope = 'output', lifetime = 'invocation', update = 'whole'", {Outputs}},
        {"scope = 'internal'", {Activations}},
        {"scope = 'internal', lifetime = 'invocation', volatile = false", {Activations}},
        {"update = 'region'", {RegionState}},
        {"lifetime = 'session', update = 'region'", {RegionState}},
        {"scope = 'internal', lifetime = 'session', update = 'whole'", {WholeState}},
        {"lifetime = 'session'", {RegionState, WholeState}},
        {"scope = 'any', lifetime = 'invocation'", {Inputs, Outputs, Activations}},
        {"scope = 'internal', lifetime = 'any'", {Activations, RegionState, WholeState}},
        {"scope = 'any', lifetime = 'any'", {Weights, Inputs, Outputs, Activations, RegionState, WholeState}},
    };
    for (const auto& [fields, subjects] : cases)
        EXPECT_EQ(with_fields(fields).at(0).policy.schemes->value.at(0).subjects, subjects) << fields;
}

TEST(Schemes, CombinationsWithoutMeaningSayWhatWasMeant) {
    EXPECT_THAT(fault_of("scope = 'constant', lifetime = 'session', update = 'region'"),
                AllOf(HasSubstr("synps.toml:1:"), HasSubstr("has no meaning"),
                      HasSubstr(R"(for KV caches, write only lifetime = "session", update = "region")")));
    EXPECT_THAT(fault_of("scope = 'input', lifetime = 'immutable'"),
                AllOf(HasSubstr("for weights"), HasSubstr("for inputs")));
    EXPECT_THAT(fault_of("scope = 'internal', lifetime = 'invocation', update = 'region'"),
                AllOf(HasSubstr("for activations"), HasSubstr("for KV caches")));
    EXPECT_THAT(fault_of("lifetime = 'session', update = 'none'"), HasSubstr("for replaced state"));
    EXPECT_THAT(fault_of("scope = 'constant', update = 'whole'"), HasSubstr("has no meaning"));
    EXPECT_THAT(fault_of("lifetime = 'invocation'"), AllOf(HasSubstr("several things"), HasSubstr("for outputs")));
    EXPECT_THAT(fault_of("scope = 'internal', update = 'whole'"), HasSubstr("several things"));
    EXPECT_THAT(fault_of("scope = 'internal', volatile = true"), HasSubstr("no meaning for activations"));
}

TEST(Schemes, OtherWordsForAFieldGetOurs) {
    EXPECT_THAT(fault_of("scope = 'Internal'"), HasSubstr(R"(did you mean "internal")"));
    EXPECT_THAT(fault_of("scope = 'activations'"), HasSubstr(R"(did you mean "internal")"));
    EXPECT_THAT(fault_of("scope = 'weights'"), HasSubstr(R"(did you mean "constant")"));
    EXPECT_THAT(error_of([] { read("model.format = 'q4'"); }).what(), HasSubstr(R"([[policies."model".schemes]])"));
}

TEST(Schemes, ASubjectHasOneSchemeInAPolicy) {
    EXPECT_THAT(error_of([] { read("[[a.schemes]]\nformat = 'q4'\n[[a.schemes]]\nformat = 'q8'"); }).what(),
                AllOf(HasSubstr("synps.toml:4:"), HasSubstr("two schemes for weights"), HasSubstr("on line 2")));
    EXPECT_EQ(read("a.schemes = [{format = 'f32'}, {format = 'f32'}]").at(0).policy.schemes->value.size(), 1U);

    const Rules rules = read("a.schemes = [{format = 'q4'}, {format = 'f16', scope = 'any', lifetime = 'any'}]");
    EXPECT_EQ(format_at(rules, "a", Weights), "q4");
    EXPECT_EQ(format_at(rules, "a", Outputs), "f16");
}

const std::string layered = R"(
"model".schemes = [{format = 'q4', volatile = true}, {format = 'q8', scope = 'internal'}]
"model.*.weight".schemes = [{format = 'q6k'}]
"model.head".schemes = []
)";

TEST(Schemes, EachSubjectIsResolvedByItself) {
    const Rules rules = read(layered);
    EXPECT_EQ(format_at(rules, "model.fc.weight", Weights), "q6k");
    EXPECT_EQ(format_at(rules, "model.fc.weight", Activations), "q8");
    EXPECT_EQ(format_at(rules, "model.fc.table", Weights), "q4");
    EXPECT_EQ(format_at(rules, "model.fc", Inputs), "none");
    EXPECT_EQ(format_at(rules, "model.head", Activations), "none");
    EXPECT_EQ(format_at(rules, "model.head.weight", Weights), "q6k");
}

TEST(Schemes, AVectorHasOnlyAFormatThatNamesIt) {
    const Rules rules = read(layered);
    EXPECT_TRUE(resolve_weight_scheme(rules, "model.norm.weight", 1));
    EXPECT_FALSE(resolve_weight_scheme(rules, "model.norm.bias", 1));
    EXPECT_TRUE(resolve_weight_scheme(rules, "model.norm.bias", 2));
}

TEST(Schemes, VolatileIsInheritedByItself) {
    const Rules rules = read(layered + R"("model.fc.kept".schemes = [{format = 'q4', volatile = false}])");
    EXPECT_TRUE(resolve_volatile(rules, "model.fc.weight"));
    EXPECT_FALSE(resolve_volatile(rules, "model.fc.kept"));
    EXPECT_FALSE(resolve_volatile(rules, "model.head.weight"));
}

TEST(Schemes, TheFlagReplacesOnlyTheFormatOfMatrices) {
    Rules rules = read(layered);
    set_format(rules, "f16");
    for (const char* path : {"model.fc.weight", "model.head.table", "elsewhere"})
        EXPECT_EQ(format_at(rules, path, Weights), "f16") << path;
    EXPECT_EQ(format_at(rules, "model.fc", Activations), "q8");
    EXPECT_EQ(format_at(rules, "model.head", Activations), "none");
    EXPECT_FALSE(resolve_weight_scheme(rules, "model.norm.weight", 1));
    EXPECT_TRUE(resolve_volatile(rules, "model.fc.table"));
}

TEST(Schemes, TheFlagTakesTheWeightsOutOfASchemeForAny) {
    Rules rules = with_fields("scope = 'any', lifetime = 'any', update = 'none'");
    set_format(rules, "q4");
    const std::vector<Scheme>& schemes = rules.at(0).policy.schemes->value;
    EXPECT_THAT(schemes.at(0).subjects, ElementsAre(Inputs, Outputs, Activations));
    EXPECT_EQ(schemes.at(0).format.value, "q8");
    EXPECT_EQ(format_at(rules, "model.w", Weights), "q4");
}

}  // namespace
}  // namespace Mln
