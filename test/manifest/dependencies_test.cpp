// Several manifests at once. Nothing is compiled; the repositories are folders that the tests make.
#include "manifest/git.hpp"
#include "manifest/plan.hpp"
#include "support/error_of.hpp"
#include "support/process.hpp"
#include "support/scoped_variable.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Dependencies : public testing::Test {
protected:
    /// Five lines come before `rest`, which starts within [build.graph].
    void package(const std::string& name, const std::string& rest = "", const std::string& place = "") const {
        const Path home = folder / (place.empty() ? name : place);
        fs::create_directories(home);
        write_file(home / "model.cpp", "");
        write_file(home / "synps.toml", "[package]\nname = '" + name +
                                            "'\n[build.graph]\nsources = ['model.cpp']\nexports = ['graph', 'hook']\n" +
                                            rest);
    }

    /// The root has no source, and its model is that of "net". `net` is on line 6.
    Plan load(const std::string& rest = "", const std::string& net = "{ path = '../net' }") const {
        fs::create_directories(folder / "app");
        write_file(
            folder / "app/synps.toml",
            "[package]\nname = 'app'\n[entrypoint]\npackage = 'net'\n[dependencies]\nnet = " + net + "\n" + rest);
        return load_plan(folder / "app");
    }

    std::string fault(const std::string& rest = "", const std::string& net = "{ path = '../net' }") const {
        return message_of([&] { load(rest, net); });
    }

    const TemporaryFolder temporary;
    const Path folder = fs::canonical(temporary.path());
    const ScopedVariable cache{"MLN_CACHE_DIR", (folder / "cache").string()};
};

TEST_F(Dependencies, ADeploymentOverridesItsModelsDefaults) {
    const ScopedVariable unset("MLN_UNSET", std::nullopt);
    package("net", R"([weights]
path = '${MLN_UNSET}/weights'
[dimensions]
batch = { min = 2, max = 8 }
width = 3
[policies.model]
dtype = 'f16'
exact = true
[policies."model.head"]
dtype = 'f32'
[[hooks]]
path = 'model.a'
function = 'net:hook'
[target]
cpus = ['x86-64']
)");
    const Plan plan = load(R"([weights]
path = 'mine'
[dimensions]
batch = { max = 4 }
[policies.model]
dtype = 'bf16'
[[hooks]]
path = 'model.b'
function = 'net:hook'
)");
    EXPECT_EQ(plan.name, "app");
    EXPECT_THAT(plan.graph.sources, ElementsAre(folder / "net/model.cpp"));
    EXPECT_EQ(plan.weights.paths.at(0).value, folder / "app/mine");
    EXPECT_EQ(plan.dimensions.at(0).dimension, (Dimension{"batch", 1, 4}));
    EXPECT_EQ(plan.dimensions.at(1).dimension, (Dimension{"width", 3, 3}));
    const Policy policy = resolve_policy(plan.policies, "model.body");
    EXPECT_EQ(policy.dtype->value, DType::BFloat16);
    EXPECT_EQ(policy.exact->location.file, folder / "net/synps.toml");
    EXPECT_EQ(resolve_policy(plan.policies, "model.head").dtype->value, DType::Float32);
    EXPECT_EQ(join_as(plan.hooks, [](const HookPlan& hook) { return hook.path.value; }), "model.a, model.b");
    EXPECT_TRUE(plan.target.cpus.empty());
    EXPECT_FALSE(exists(folder / "app/synps.lock"));
    EXPECT_THAT(fault(), AllOf(HasSubstr("net/synps.toml:7:"), HasSubstr("MLN_UNSET is not set")));
}

TEST_F(Dependencies, TheModelMayBeFurtherDownOrAFile) {
    package("base", "[weights]\npath = 'w'");
    package("net", "[dependencies]\nbase = { path = '../base' }\n[entrypoint]\npackage = 'base:hook'");
    const Plan plan = load();
    EXPECT_EQ(plan.graph.name + ":" + plan.graph.exports.at(0).value, "base:hook");
    EXPECT_EQ(plan.weights.paths.at(0).value, folder / "base/w");

    write_file(folder / "net/synps.toml", "package.name = 'net'\nbuild.graph.model = 'model.cpp'\nstate.a = 'b'");
    EXPECT_EQ(load().graph.model, folder / "net/model.cpp");
    EXPECT_EQ(load().state.size(), 1U);
    package("base");
    EXPECT_THAT(fault("base = { path = '../base' }\n[[hooks]]\npath = 'model'\nfunction = 'base:hook'"),
                HasSubstr("hooks are for a graph package"));
    write_file(folder / "net/synps.toml", "package.name = 'net'\nbuild.graph.includes = ['.']");
    EXPECT_THAT(fault(), AllOf(HasSubstr("app/synps.toml:4:"), HasSubstr("\"net\" has no model")));
}

TEST_F(Dependencies, NamesCyclesAndConflicts) {
    package("net", "[dependencies]\nlayers = { path = '../layers' }");
    package("layers", "[dependencies]\nnet = { path = '../net' }");
    EXPECT_THAT(fault(), AllOf(HasSubstr("layers/synps.toml:7:"), HasSubstr("cycle: net -> layers -> net")));
    package("layers");
    EXPECT_EQ(load("layers = { path = '../net/../layers/synps.toml' }").packages.size(), 3U);
    package("layers", "", "fork");
    EXPECT_THAT(fault("layers = { path = '../fork' }"),
                AllOf(HasSubstr("two different packages are called \"layers\""), HasSubstr("app/synps.toml:7 asks")));
    EXPECT_THAT(fault("other = { path = '../fork' }"), HasSubstr("dependency \"other\" is the package \"layers\""));
    EXPECT_THAT(fault("app = { path = '../fork' }"), HasSubstr("has the name of the root package"));
    EXPECT_THAT(fault("", "{ path = '../nte' }"), AllOf(HasSubstr("app/synps.toml:6:"), HasSubstr("did you mean")));
}

TEST_F(Dependencies, RefusesWhatSaysNoPlace) {
    for (const auto& [net, message] : std::vector<std::pair<std::string, std::string>>{
             {"'1.0'", "must say where the package is"},
             {"{}", "needs path or git"},
             {"{ path = '../net', version = '1' }", "is for a dependency by git"},
             {"{ git = 'net', rev = 'a', version = '1' }", "both rev and version"},
             {"{ git = 'net', branch = 'main' }", "write rev"},
             {"{ git = 'net', version = '^1.2' }", "is not a version"},
             {"{ git = 'net', path = '../other' }", "outside the repository"},
             {"{ git = '--help' }", "must not start with -"},
             {"{ git = '${MLN_UNSET:---help}' }", "must not start with -"},
             {"{ git = 'net', rev = '--all' }", "must not start with -"},
             {"{ git = 'ext::true' }", "is a command for git to run"},
             {"{ git = '../nothing' }", "cannot fetch \"../nothing\""}})
        EXPECT_THAT(fault("", net), AllOf(HasSubstr("app/synps.toml:6:"), HasSubstr(message))) << net;
}

TEST_F(Dependencies, HooksNameExports) {
    package("net");
    const auto hook = [&](const std::string& path, const std::string& function) {
        return fault("[[hooks]]\npath = '" + path + "'\nfunction = '" + function + "'");
    };
    EXPECT_THAT(hook("model", "net:hok"), AllOf(HasSubstr("synps.toml:9:"), HasSubstr("did you mean \"hook\"?")));
    EXPECT_THAT(hook("model", "nett:hook"), HasSubstr("did you mean \"net\"?"));
    EXPECT_THAT(hook("model", "hook"), HasSubstr("\"package:export\""));
    EXPECT_THAT(hook("model.layer*", "net:hook"), HasSubstr("one whole segment"));
}

TEST_F(Dependencies, VariablesAreTyped) {
    package("net", R"([package.variables]
context = { type = 'uint32', default = 2048, min = 1, define = 'CONTEXT' }
shift = { type = 'integer', default = -3 }
scale = { type = 'float', default = 2, max = 2.5 }
wide = { type = 'bool', required = true }
title = { type = 'string' }
)");
    EXPECT_THAT(load("[packages.net]\nwide = false").graph.defines,
                ElementsAre("CONTEXT=2048", "NET_SHIFT=(-3)", "NET_SCALE=2.0", "NET_WIDE=false"));
    EXPECT_THAT(load("[packages.net]\nwide = true\ncontext = 7\nscale = 1e-5\ntitle = ''").graph.defines,
                ElementsAre("CONTEXT=7", "NET_SHIFT=(-3)", "NET_SCALE=1e-05", "NET_WIDE=true", "NET_TITLE=\"\""));
    EXPECT_THAT(fault(), AllOf(HasSubstr("\"wide\" of package \"net\" needs a value"), HasSubstr("[packages.net]")));
    for (const auto& [setting, message] :
         std::vector<std::pair<std::string, std::string>>{{"context = 0", "from 1 to 4294967295"},
                                                          {"context = '4'", "must be an integer"},
                                                          {"scale = 3", "at most 2.5"},
                                                          {"scale = nan", "finite"},
                                                          {"title = 4", "must be a string"},
                                                          {"contxt = 4", "did you mean \"context\"?"},
                                                          {"[packages.nett]", "is not a dependency"}})
        EXPECT_THAT(fault("[packages.net]\nwide = true\n" + setting),
                    AllOf(HasSubstr("app/synps.toml:9:"), HasSubstr(message)));
}

TEST_F(Dependencies, RefusesDeclarationsWithNoMeaning) {
    for (const auto& [declaration, message] : std::vector<std::pair<std::string, std::string>>{
             {"4", "must be a table"},
             {"{ default = 4 }", "needs \"type\""},
             {"{ type = 'bool', min = 0 }", "is a number"},
             {"{ type = 'integer', min = 3, max = 2 }", "cannot be 2"},
             {"{ type = 'uint32', default = -1 }", "cannot be -1"},
             {"{ type = 'bool', required = true, default = true }", "has no default"},
             {"{ type = 'bool', define = 'A=1' }", "cannot name a macro"},
             {"{ type = 'bool', define = 'TAKEN' }", "defined twice"}}) {
        package("net", "defines = ['TAKEN=1']\n[package.variables]\nv = " + declaration);
        EXPECT_THAT(fault(), AllOf(HasSubstr("net/synps.toml:8:"), HasSubstr(message)));
    }
}

TEST_F(Dependencies, APackageOverrulesThoseBelowIt) {
    const std::string sets = "[dependencies]\nbase = { path = '../base' }\n[packages.base]\nsize = ";
    package("base", "[package.variables]\nsize = { type = 'integer', default = 1 }");
    package("net", "uses = ['base']\n" + sets + "2");
    package("other", sets + "3");
    EXPECT_THAT(load().graph.used.at(0).defines, ElementsAre("BASE_SIZE=2"));
    const std::string both = "other = { path = '../other' }\n";
    EXPECT_THAT(fault(both), AllOf(HasSubstr("is set to two values"), HasSubstr("net/synps.toml:10")));
    EXPECT_THAT(load(both + "[packages.base]\nsize = 4").graph.used.at(0).defines, ElementsAre("BASE_SIZE=4"));
}

TEST_F(Dependencies, UsedPackagesMustFitTogether) {
    const std::string needs = "\n[dependencies]\nbase = { path = '../base' }\nlayers = { path = '../layers' }";
    package("base", "namespace = 'acme::base'\ndefines = ['N=1']");
    package("layers", "uses = ['base']\n[dependencies]\nbase = { path = '../base' }");
    package("net", "uses = ['base', 'layers']" + needs);
    EXPECT_EQ(join_as(load().graph.used, std::mem_fn(&GraphPlan::name)), "layers, base");
    // The sources of a used package are compiled with what it uses in its turn.
    EXPECT_THAT(load().graph.used.at(0).used.at(0).defines, ElementsAre("N=1"));
    for (const auto& [keys, message] : std::vector<std::pair<std::string, std::string>>{
             {"uses = ['bsae']", "did you mean \"base\"?"},
             {"namespace = 'a b'", "cannot name a C++ namespace"},
             {"uses = ['layers']\nnamespace = 'acme::base'", "both have the namespace"},
             {"uses = ['layers']\ndefines = ['N=2']", "different values to the macro N"}}) {
        package("net", keys + needs);
        EXPECT_THAT(fault(), AllOf(HasSubstr("net/synps.toml:6:"), HasSubstr(message)));
    }
}

TEST_F(Dependencies, TheRootChoosesTheTools) {
    package("net", "[toolchain.cpp]\ncompiler = 'g++'\nlinker = 'gold'\nflags = ['-O1']");
    const GraphPlan graph =
        load("[toolchain.cpp]\ngraph = { compiler = 'clang++', flags = ['-g'] }\nnative.flags = ['-O3']").graph;
    EXPECT_EQ(graph.compiler->value + " " + graph.linker->value, "clang++ gold");
    EXPECT_THAT(graph.flags, ElementsAre("-O1", "-g"));
    EXPECT_THAT(fault("[toolchain.cpp]\ntriple = 'wasm32-wasi'"),
                AllOf(HasSubstr("this machine"), HasSubstr("[target]")));
}

class Repositories : public Dependencies {
protected:
    Repositories() {
        package("net");
        git({"init", "--quiet", "--initial-branch=main"});
    }

    std::string git(std::vector<std::string> arguments) const {
        arguments.insert(arguments.begin(), {"git", "-C", (folder / "net").string(), "-c", "user.name=test", "-c",
                                             "user.email=test@example.invalid"});
        const ProcessResult result = run_process(arguments);
        EXPECT_TRUE(result.succeeded()) << result.errors;
        return result.output.substr(0, result.output.find('\n'));
    }

    /// The source's text is the tag. Returns the commit.
    std::string release(const std::string& tag) const {
        write_file(folder / "net/model.cpp", tag);
        git({"add", "."});
        git({"commit", "--quiet", "-m", tag});
        git({"tag", "-m", tag, tag});
        return git({"rev-parse", "HEAD"});
    }

    std::string built(const std::string& request, const std::string& rest = "") const {
        return read_file(load(rest, "{ git = '../net'" + request + " }").graph.sources.at(0));
    }

    const ScopedVariable no_settings{"GIT_CONFIG_GLOBAL", "/dev/null"};
    const Path lock = folder / "app/synps.lock";
};

TEST_F(Repositories, RevsAndVersionsChooseCommits) {
    const std::string first = release("v1.2.0");
    for (const char* tag : {"v1.10.1", "1.9.0", "v2.0.0-rc1"}) release(tag);
    EXPECT_EQ(built(", version = '1'"), "v1.10.1");
    EXPECT_EQ(built(", version = '1.9.0'"), "1.9.0");
    EXPECT_EQ(built(", version = '2.0.0-rc1'"), "v2.0.0-rc1");
    EXPECT_EQ(built(", rev = '" + first.substr(0, 8) + "'"), "v1.2.0");
    EXPECT_EQ(built(", rev = 'main'"), "v2.0.0-rc1");
    EXPECT_EQ(read_file(load("", "{ git = 'file://" + folder.string() + "/net' }").graph.sources.at(0)), "v2.0.0-rc1");
    EXPECT_THAT(message_of([&] { built(", version = '2'"); }), AllOf(HasSubstr("no tag for"), HasSubstr("v1.10.1")));
    EXPECT_THAT(message_of([&] { built(", rev = 'mian'"); }), HasSubstr("has no revision \"mian\""));
    EXPECT_FALSE(accepts_tag("1.1", "v1.10.1"));
}

TEST_F(Repositories, TheLockHoldsUntilTheRequestChanges) {
    const std::string first = release("v1.0.0");
    EXPECT_EQ(built(", version = '1'"), "v1.0.0");
    EXPECT_THAT(read_file(lock),
                AllOf(HasSubstr("\nversion = 1\n"), HasSubstr(first), Not(HasSubstr(folder.string()))));
    release("v1.1.0");
    fs::remove_all(folder / "cache");
    EXPECT_EQ(built(", version = '1'"), "v1.0.0");

    fs::rename(folder / "net", folder / "away");
    EXPECT_EQ(built(", version = '1'"), "v1.0.0") << "the cache has it";
    fs::rename(folder / "away", folder / "net");
    EXPECT_EQ(built(", version = '1.1'"), "v1.1.0");
    load();
    EXPECT_THAT(read_file(lock), Not(HasSubstr("[[package]]")));
}

TEST_F(Repositories, APinIsNotLostSilently) {
    const std::string first = release("v1.0.0");
    built("");
    const std::string pinned = read_file(lock), second = release("v1.1.0");
    const auto warning_after_edit = [&](const std::string& from, const std::string& to) {
        write_file(lock, std::string(pinned).replace(pinned.find(from), from.size(), to));
        testing::internal::CaptureStderr();
        built("");
        return testing::internal::GetCapturedStderr();
    };
    EXPECT_EQ(warning_after_edit("\"net\"", "'net'"), "");
    EXPECT_THAT(warning_after_edit("\"net\"", "'nett'"), HasSubstr("no longer pins \"nett\" to " + first));
    EXPECT_THAT(warning_after_edit("../net", "../old"), AllOf(HasSubstr(first), HasSubstr("which is " + second)));
}

TEST_F(Repositories, RequestsForOnePackageMustAgree) {
    package("inner", "", "net/more/inner");
    release("v1.0.0");
    release("v1.1.0");
    const std::string other = "other = { path = '../other' }";
    package("other", R"([dependencies]
net = { git = '../net/', version = '1.0' }
inner = { git = '../net', path = 'more/inner' }
)");
    EXPECT_EQ(built(", rev = 'v1.0.0'", other), "v1.0.0");
    EXPECT_THAT(read_file(lock), HasSubstr("name = \"inner\""));
    EXPECT_THAT(message_of([&] { built(", version = '1'", other); }),
                AllOf(HasSubstr("other/synps.toml:7:"), HasSubstr("version 1.0"), HasSubstr("which is v1.1.0")));
}

TEST_F(Repositories, ADamagedLockIsNamed) {
    release("v1.0.0");
    built("");
    const std::string pin = "version = 1\n[[package]]\nname = 'net'\ngit = '../net'\ncommit = ";
    for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
             {"version = 2\nnew = 1", "use a later mlnc"},
             {"<<<<<<< HEAD", "delete this lock file"},
             {"", "this lock file has no version"},
             {pin + "'../x'", "is not a commit"},
             {pin + "'" + std::string(40, 'a') + "'", "the lock file pins it"}}) {
        write_file(lock, text);
        EXPECT_THAT(message_of([&] { built(""); }), HasSubstr(message));
    }
}

}  // namespace
}  // namespace Mln
