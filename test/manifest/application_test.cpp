// Manifests with orchestration, providers, several graphs and assets. Nothing is compiled.
#include <gmock/gmock.h>

#include "manifest/plan.hpp"
#include "support/error_of.hpp"
#include "support/scoped_variable.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* orchestration = "[build.orchestration]\nsources = ['a.cpp']\n";

std::string labels_of(const std::vector<BuildPlan>& builds) {
    return join_as(builds, std::mem_fn(&BuildPlan::label));
}

std::string names_of(const std::vector<AssetPlan>& assets) {
    return join_as(assets, [](const AssetPlan& asset) { return asset.name.value; });
}

class ApplicationManifest : public testing::Test {
protected:
    ApplicationManifest() {
        package("llama", {}, R"([build.graph]
sources = ['a.cpp']
exports = ['graph', 'draft']
[package.variables]
context = { type = 'uint32', default = 8 }
[weights]
path = 'w'
[dimensions]
count = { max = 4 })");
        package("llama-q4", {"llama"}, "[entrypoint]\npackage = 'llama'\n[policies.model]\ndtype = 'f16'");
        package("text", {}, "[build.native.tokenizer]\nsources = ['a.cpp']\nexports = ['encode', 'trim']");
        package("chat", {"llama-q4", "text"}, std::string(orchestration) + R"(uses = ['llama-q4', 'text']
exports = ['shout']
[assets]
"tokenizer.json" = { weights = 'tokenizer.json' })");
    }

    /// `rest` starts on line 3.
    void package(const std::string& name, const std::vector<std::string>& dependencies, const std::string& rest) const {
        fs::create_directories(folder / name);
        write_file(folder / name / "a.cpp", "");
        const auto by_path = [](const std::string& each) { return each + " = { path = '../" + each + "' }"; };
        write_file(folder / name / "synps.toml",
                   "dependencies = { " + join_as(dependencies, by_path) + " }\npackage.name = '" + name + "'\n" + rest);
    }

    Plan load(const std::string& rest, const std::vector<std::string>& dependencies = {}) const {
        package("app", dependencies, rest);
        return load_plan(folder / "app");
    }

    std::string fault(const std::string& rest, const std::vector<std::string>& dependencies = {}) const {
        return message_of([&] { load(rest, dependencies); });
    }

    const TemporaryFolder temporary;
    const Path folder = fs::canonical(temporary.path());
    const std::string orchestrated = orchestration;
};

TEST_F(ApplicationManifest, AnOrchestrationGetsTheGraphAndProvidersOfWhatItUses) {
    const Plan plan = load_plan(folder / "chat");
    EXPECT_EQ(plan.entry, EntryKind::Orchestration);
    EXPECT_EQ(plan.graph.name, "llama");
    EXPECT_EQ(plan.weights.paths.at(0).value, folder / "llama/w");
    EXPECT_EQ(plan.dimensions.at(0).dimension.max, 4);
    EXPECT_EQ(resolve_policy(plan.policies, "model").dtype->value, DType::Float16);
    EXPECT_EQ(labels_of(plan.providers), "tokenizer");
    const BuildPlan &wasm = plan.orchestration->wasm.used.at(0), &host = plan.orchestration->host.used.at(0);
    EXPECT_THAT(wasm.defines, ElementsAre("LLAMA_CONTEXT=8"));
    EXPECT_THAT(wasm.sources, IsEmpty());
    EXPECT_THAT(host.sources, ElementsAre(folder / "llama/a.cpp"));
}

TEST_F(ApplicationManifest, AnOrchestrationThatListsNoneUsesWhatIsOtherwiseIdle) {
    package("codecs", {}, "build.graph = { sources = ['a.cpp'], exports = ['tiny'] }");
    const Plan plan = load(orchestrated + "[[policies.model.schemes]]\nformat = 'tiny'", {"codecs", "llama", "text"});
    EXPECT_EQ(plan.graph.name, "llama");
    EXPECT_EQ(labels_of(plan.providers), "tokenizer");
    EXPECT_FALSE(load(orchestrated + "uses = []", {"llama"}).has_graph());
}

TEST_F(ApplicationManifest, AProviderCanRunAroundADependencysGraph) {
    for (const std::string uses : {"uses = ['llama-q4', 'text']", ""}) {
        const Plan plan =
            load("[build.native]\nsources = ['a.cpp']\nexports = ['forward']\n" + uses, {"llama-q4", "text"});
        EXPECT_EQ(plan.native_entry + " " + plan.graph.name, "app.forward llama");
        EXPECT_EQ(resolve_policy(plan.policies, "model").dtype->value, DType::Float16);
        EXPECT_EQ(labels_of(plan.providers), "app, tokenizer");
        EXPECT_EQ(labels_of(plan.providers[0].used), "tokenizer");
    }
}

TEST_F(ApplicationManifest, AThirdManifestDeploysAnApplication) {
    const Plan plan = load(
        "entrypoint.package = 'chat'\nweights.hub = 'a/b'\npolicies.model.dtype = 'bf16'\npackages.llama.context = 9",
        {"chat"});
    EXPECT_EQ(plan.orchestration->wasm.name, "chat");
    EXPECT_THAT(plan.orchestration->wasm.used.at(0).defines, ElementsAre("LLAMA_CONTEXT=9"));
    EXPECT_EQ(plan.weights.hub->value, "a/b");
    EXPECT_EQ(resolve_policy(plan.policies, "model").dtype->value, DType::BFloat16);
    EXPECT_EQ(names_of(plan.assets), "tokenizer.json");
}

TEST_F(ApplicationManifest, APackageThatIsReachedTwiceCountsOnce) {
    const Plan plan = load(orchestrated + "uses = ['chat', 'llama', 'text']", {"chat", "llama", "text"});
    EXPECT_EQ(join_as(plan.orchestration->wasm.used, std::mem_fn(&BuildPlan::name)), "chat, llama");
    EXPECT_THAT(plan.more_graphs, IsEmpty());
    EXPECT_EQ(labels_of(plan.providers), "tokenizer");
    EXPECT_EQ(resolve_policy(plan.policies, "model").dtype->value, DType::Float16);
}

TEST_F(ApplicationManifest, TheEntrypointIsOrchestrationElseNativeElseGraph) {
    const std::string graph = "[build.graph]\nsources = ['a.cpp']\nexports = ['graph']\n";
    const std::string native =
        "[build.native]\nsources = ['a.cpp']\nexports = ['forward']\n"
        "[build.native.b]\nsources = ['a.cpp']\nexports = ['forward', 'other']\n";
    const auto choosing = [&](const std::string& name) {
        return load("entrypoint.package = '" + name + "'\n" + graph + native + orchestrated);
    };
    EXPECT_EQ(load(graph).entry, EntryKind::Graph);
    EXPECT_EQ(load(graph + native).native_entry, "app.forward");
    EXPECT_EQ(labels_of(load(native).providers), "app, b");
    EXPECT_FALSE(load(native).has_graph());
    EXPECT_EQ(choosing("app").entry, EntryKind::Orchestration);
    EXPECT_EQ(choosing("app:other").native_entry, "b.other");
    EXPECT_EQ(choosing("app:forward").native_entry, "app.forward");
    EXPECT_EQ(choosing("app:b.forward").native_entry, "b.forward");
    EXPECT_EQ(choosing("app:graph").entry, EntryKind::Graph);
    EXPECT_FALSE(choosing("app:graph").orchestration);
}

TEST_F(ApplicationManifest, AModelFileTakesProvidersAndAGraphMayHaveALabel) {
    EXPECT_EQ(labels_of(load("[build.graph]\nmodel = 'a.cpp'\nuses = ['text']", {"text"}).providers), "tokenizer");
    const Plan plan = load(orchestrated + R"(uses = ['llama']
[build.graph.encoder]
model = 'a.cpp'
[build.graph.decoder]
sources = ['a.cpp']
exports = ['graph']
[state]
a = 'b')",
                           {"llama"});
    EXPECT_EQ(plan.graph.label, "encoder");
    EXPECT_EQ(labels_of(plan.more_graphs), "decoder, ");
    EXPECT_EQ(plan.more_graphs.at(1).name, "llama");
}

TEST_F(ApplicationManifest, HooksRunWhereTheirFunctionIs) {
    const Plan plan = load(R"(entrypoint.package = 'chat'
hooks = [{ path = 'model.head', function = 'app:damp' }, { path = 'model.*', function = 'text:trim' },
         { path = 'chat', function = 'app:log' }]
build.graph = { sources = ['a.cpp'], exports = ['damp'] }
build.orchestration = { sources = ['a.cpp'], exports = ['log'] })",
                           {"chat"});
    EXPECT_EQ(plan.hooks.at(0).function.value, "app:damp");
    ASSERT_EQ(plan.runtime_hooks.size(), 2U);
    EXPECT_EQ(plan.runtime_hooks[0].provider, "tokenizer");
    EXPECT_EQ(plan.runtime_hooks[1].package + ":" + plan.runtime_hooks[1].function.value, "app:log");
    EXPECT_EQ(plan.orchestration->wasm.name, "chat");
    EXPECT_EQ(plan.orchestration->wasm.used.back().name, "app");
}

TEST_F(ApplicationManifest, AGraphBuildOfHooksIsNoModel) {
    const Plan plan = load("hooks = [{ path = 'model', function = 'app:damp' }]\n" + orchestrated +
                               "uses = ['llama']\n[build.graph]\nsources = ['a.cpp']\nexports = ['damp']",
                           {"llama"});
    EXPECT_EQ(plan.graph.name, "llama");
    EXPECT_THAT(plan.more_graphs, IsEmpty());
}

TEST_F(ApplicationManifest, EachKindOfBuildHasItsTools) {
    const Plan plan = load(orchestrated + R"([package.variables]
n = { type = 'integer', default = 3 }
[build.native.a]
sources = ['a.cpp']
exports = ['f']
[build.native.b]
toolchain = 'c'
sources = ['a.cpp']
exports = ['f']
[toolchain.cpp]
compiler = 'g++'
flags = ['-march=native', '-DA', '-D', 'B', '-fsanitize=address', '-std=c++23']
orchestration.flags = ['-Os']
native = { flags = ['-O3'], triple = 'aarch64-linux-gnu' }
[toolchain.c]
compiler = 'gcc'
native.flags = ['-O1'])");
    EXPECT_FALSE(plan.orchestration->wasm.compiler);
    EXPECT_THAT(plan.orchestration->wasm.flags, ElementsAre("-DA", "-D", "B", "-std=c++23", "-Os"));
    EXPECT_THAT(plan.orchestration->wasm.defines, ElementsAre("APP_N=3"));
    EXPECT_EQ(plan.orchestration->host.compiler->value, "g++");
    const BuildPlan &cpp = plan.providers.at(0), &c = plan.providers.at(1);
    EXPECT_EQ(cpp.compiler->value + " " + cpp.triple->value + " " + cpp.flags.back(), "g++ aarch64-linux-gnu -O3");
    EXPECT_EQ(c.language, Language::C);
    EXPECT_EQ(c.compiler->value + " " + join(c.flags) + " " + join(c.defines), "gcc -O1 APP_N=3");
}

TEST_F(ApplicationManifest, SaysWhatIsWrongWithItsBuilds) {
    package("layers", {}, "build.graph.includes = ['.']");
    package("other", {}, "build.graph.g = { sources = ['a.cpp'], exports = ['g'] }\nweights.path = 'w'");
    const std::string native = "sources = ['a.cpp']\nexports = ['f']\n";
    const std::vector<std::array<std::string, 3>> cases{
        {"[build.orchestration]", "app/synps.toml:3:", "needs \"sources\""},
        {"[build.native.a]\nsources = ['a.cpp']", "app/synps.toml:3:", "needs \"exports\""},
        {"[build.native.a-b]\n" + native, "app/synps.toml:3:", "\"a-b\" cannot label a build"},
        {orchestrated + "toolchain = 'c'", "app/synps.toml:5:", "cannot be \"c\""},
        {orchestrated + "model = 'a.cpp'", "app/synps.toml:5:", "unknown key \"model\""},
        {"[build.native]\n" + native + "toolchain = 'c'\nnamespace = 'n'", "app/synps.toml:7:", "C has no namespaces"},
        {"[build.native]\n" + native + "uses = ['layers']", "app/synps.toml:6:", "has no native build"},
        {"[build.graph]\nmodel = 'a.cpp'\nuses = ['llama']", "app/synps.toml:5:", "has no provider"},
        {orchestrated + "uses = ['text']\n[build.native.tokenizer]\n" + native, "text/synps.toml:3",
         "as \"tokenizer\""},
        {orchestrated + "uses = ['llama']\n[build.graph]\n" + native, "app/synps.toml:6:", "without a label"},
        {orchestrated + "uses = ['llama', 'other']", "other/synps.toml:4:", "both have [weights]"},
        {"entrypoint.package = 'llama'\n" + orchestrated, "app/synps.toml:4:", "orchestration is not built"},
        {orchestrated + "uses = []\n[toolchain.cpp.orchestration]\ntriple = 'x86_64-linux-gnu'",
         "app/synps.toml:7:", "WebAssembly"},
        {"entrypoint.package = 'llama'\nhooks = [{ path = 'model.forward', function = 'text:trim' }]",
         "app/synps.toml:4:", "the artifact has none"},
        {"entrypoint.package = 'app:f'\n[build.native.a]\n" + native + "[build.native.b]\n" + native,
         "app/synps.toml:3:", "\"app:LABEL.f\""}};
    for (const auto& [text, place, message] : cases)
        EXPECT_THAT(fault(text, {"llama", "text", "other", "layers"}), AllOf(HasSubstr(place), HasSubstr(message)))
            << text;
}

TEST_F(ApplicationManifest, MisspeltEntrypointIsOneFault) {
    EXPECT_THAT(fault("entrypoint.package = 'lama'\n" + orchestrated, {"llama"}),
                AllOf(HasSubstr("did you mean \"llama\"?"), testing::Not(HasSubstr("is not built"))));
}

TEST_F(ApplicationManifest, AssetsComeFromEveryPackageAndTheRootHasTheLastWord) {
    const ScopedVariable unset("MLN_UNSET", std::nullopt);
    package("data", {}, "[assets]\nvoices = 'voices'\nbig = '${MLN_UNSET}/big'\nunwanted = 'a.cpp'");
    fs::create_directories(folder / "data/voices/de/.git");
    for (const char* file : {"en", "fr", "de/größe", "de/.git/x", ".hidden"})
        write_file(folder / "data/voices" / file, "");
    const Plan plan = load(orchestrated + R"([assets]
big = { hub = 'a/b', file = 'c/d' }
unwanted = false
"voices/en" = 'a.cpp'
"voices/fr" = false
absent = { path = 'absent', optional = true })",
                           {"data"});
    ASSERT_EQ(names_of(plan.assets), "big, voices/de/größe, voices/en");
    EXPECT_EQ(*plan.assets[0].hub + " " + plan.assets[0].file, "a/b c/d");
    EXPECT_EQ(plan.assets[1].path, folder / "data/voices/de/größe");
    EXPECT_EQ(plan.assets[2].path, folder / "app/a.cpp");
}

TEST_F(ApplicationManifest, SaysWhatIsWrongWithItsAssets) {
    fs::create_directories(folder / "app/empty");
    fs::create_directories(folder / "app/loop");
    fs::create_directory_symlink(".", folder / "app/loop/again");
    const std::vector<std::array<std::string, 2>> cases{{"'../a' = 'a.cpp'", "it has the segment \"..\""},
                                                        {"'/a' = 'a.cpp'", "a slash must have a name on each side"},
                                                        {"\"a\\nb\" = 'a.cpp'", "control character"},
                                                        {std::string(256, 'a') + " = 'a.cpp'", "longer than 255 bytes"},
                                                        {"labels.txt = 'a.cpp'", "needs quotes, as in \"labels.txt\""},
                                                        {"a = 'a.cp'", "did you mean \"a.cpp\"?"},
                                                        {"a = true", "must be a string"},
                                                        {"a = 'empty'", "has no files"},
                                                        {"a = 'loop'", "symbolic links"},
                                                        {"a = '.'", "holds the manifest"},
                                                        {"a = { path = 'a.cpp', hub = 'a/b' }", "in one way"},
                                                        {"a = { file = 'a' }", "in one way"},
                                                        {"a = { weights = '../a' }", "cannot name a file here"}};
    for (const auto& [text, message] : cases)
        EXPECT_THAT(fault(orchestrated + "[assets]\n" + text), AllOf(HasSubstr("synps.toml:6:"), HasSubstr(message)));
    package("one", {}, "assets.a = 'a.cpp'");
    package("two", {}, "assets.a = 'a.cpp'");
    EXPECT_THAT(fault(orchestrated, {"one", "two"}), HasSubstr("two different assets are called \"a\""));
}

}  // namespace
}  // namespace Mln
