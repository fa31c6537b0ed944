#include "manifest/policy.hpp"

#include <algorithm>

#include "support/error_of.hpp"

namespace Mln {
namespace {

using testing::ElementsAre;

PolicyRule rule(std::string path, DType dtype = DType::Float32) {
    return {{std::move(path), {}}, {.dtype = Located<DType>{dtype, {}}}};
}

std::string_view dtype_at(const std::vector<PolicyRule>& rules, std::string_view path) {
    const Policy policy = resolve_policy(rules, path);
    return policy.dtype ? name_of(policy.dtype->value) : "none";
}

const std::vector<std::string> paths{"model.layers.0.mlp.weight", "model.layers.1.mlp.weight",
                                     "model.layers.1.attention", "model.classifier.weight"};

std::vector<std::string> notes_for(const std::string& pattern) {
    return error_of([&] { check_policy_paths(std::vector{rule(pattern)}, paths); }).diagnostics().front().notes;
}

TEST(Policy, CoversWholeSegmentsAtAndBelowItsPath) {
    const std::vector rules{rule("model.fc", DType::Float16), rule("model.*.mlp", DType::Int8)};
    EXPECT_EQ(dtype_at(rules, "model.fc"), "f16");
    EXPECT_EQ(dtype_at(rules, "model.fc.weight"), "f16");
    EXPECT_EQ(dtype_at(rules, "model.fc2"), "none");
    EXPECT_EQ(dtype_at(rules, "model"), "none");
    EXPECT_EQ(dtype_at(rules, "model.0.mlp"), "i8");
    EXPECT_EQ(dtype_at(rules, "model.layers.0.mlp"), "none");
}

TEST(Policy, MoreSpecificWinsInAnyOrder) {
    std::vector rules{rule("model", DType::Float32), rule("model.*.mlp", DType::Float16),
                      rule("model.0.*", DType::Int8), rule("model.1", DType::Int4)};
    do {
        EXPECT_EQ(dtype_at(rules, "model.0.mlp"), "i8");
        EXPECT_EQ(dtype_at(rules, "model.1.mlp"), "f16");
        EXPECT_EQ(dtype_at(rules, "model.1.norm"), "i4");
        EXPECT_EQ(dtype_at(rules, "model.2.norm"), "f32");
    } while (std::ranges::next_permutation(rules, {}, [](const PolicyRule& each) { return each.path.value; }).found);
}

TEST(Policy, WinsFieldByField) {
    std::vector rules{rule("model"), rule("model.fc", DType::Float16)};
    rules[0].policy.exact = {true, {}};
    rules[0].policy.device = {Device::Cuda, {}};
    rules[1].policy.exact = {false, {}};
    const Policy policy = resolve_policy(rules, "model.fc.weight");
    EXPECT_EQ(policy.dtype->value, DType::Float16);
    EXPECT_FALSE(policy.exact->value);
    EXPECT_EQ(policy.device->value, Device::Cuda);
    EXPECT_FALSE(policy.ordinal);
}

TEST(PolicyPaths, ReportsEveryRuleThatMatchesNothing) {
    const std::vector rules{rule("model"), rule("model.layers.*.attention"), rule("model.layers.2"),
                            rule("*.classifier.weight"), rule("model.classifier.weight.*")};
    const Error error = error_of([&] { check_policy_paths(rules, paths); });
    ASSERT_EQ(error.diagnostics().size(), 2U);
    EXPECT_EQ(error.diagnostics()[0].message, "policy \"model.layers.2\" matches no module");
    EXPECT_EQ(error.diagnostics()[1].message, "policy \"model.classifier.weight.*\" matches no module");
}

TEST(PolicyPaths, SuggestsNearPathsAndPatterns) {
    EXPECT_EQ(notes_for("model.layer.*").front(), "did you mean \"model.layers.*\"?");
    EXPECT_EQ(notes_for("model.clasifier").front(), "did you mean \"model.classifier\"?");
    EXPECT_THAT(notes_for("layers.*.mlp"), ElementsAre("did you mean \"model.layers.*.mlp\"?"));
    EXPECT_THAT(notes_for("model.layers.2").back(), testing::StartsWith("also near: \"model.layers.1\""));
}

TEST(PolicyPaths, ListsChoicesWhereNothingIsNear) {
    EXPECT_THAT(notes_for("model.embeddings"), ElementsAre("\"model\" holds classifier, layers"));
    EXPECT_THAT(notes_for("network"), ElementsAre("paths start with model"));
}

}  // namespace
}  // namespace Mln
