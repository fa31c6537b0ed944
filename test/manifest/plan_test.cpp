#include "manifest/plan.hpp"

#include "support/error_of.hpp"
#include "support/lexer.hpp"
#include "support/scoped_variable.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

/// Five lines, so that what a test adds starts at line 6, within [build.graph].
const std::string least = R"([package]
name = "net"
[build.graph]
sources = ["src/model.cpp"]
exports = ["graph"]
)";

class Manifest : public testing::Test {
protected:
    Manifest() {
        fs::create_directory(folder / "src");
        write_file(folder / "src/model.cpp", "");
    }

    Plan load(const std::string& text) const {
        write_file(folder / "synps.toml", text);
        return load_plan(folder);
    }

    Error error_in(const std::string& text) const {
        return error_of([&] { load(text); });
    }

    struct Fault {
        std::string text, place, message, note;
    };

    /// Each text, after `before`, has exactly one fault.
    void expect_faults(const std::vector<Fault>& faults, const std::string& before = least) const {
        for (const Fault& fault : faults) {
            const Error error = error_in(before + fault.text);
            SCOPED_TRACE(error.what());
            EXPECT_EQ(error.diagnostics().size(), 1U);
            const Diagnostic& first = error.diagnostics().front();
            EXPECT_THAT(error.what(), HasSubstr("synps.toml:" + fault.place + ": error: "));
            EXPECT_THAT(first.message, HasSubstr(fault.message));
            ASSERT_FALSE(first.notes.empty());
            EXPECT_THAT(first.notes.front(), HasSubstr(fault.note));
        }
    }

    const TemporaryFolder temporary;
    const Path folder = fs::canonical(temporary.path());
};

TEST_F(Manifest, ReadsPackageAndBuild) {
    const Plan plan = load(R"(
[package]
name = "my-net"
version = "0.1.0"
[build.graph]
toolchain = "cpp"
sources = ["src/model.cpp"]
includes = ["src"]
defines = ["WIDE", "DEPTH=18"]
libraries = ["m", "lib/libextra.a"]
exports = ["graph"]
[entrypoint]
package = "my-net"
[toolchain.cpp.graph]
compiler = "clang++"
flags = ["-O1"]
[toolchain.cpp]
compiler = "g++"
flags = ["-g"]
)");
    EXPECT_EQ(plan.folder(), folder);
    EXPECT_EQ(plan.name, "my_net");
    EXPECT_EQ(plan.version, "0.1.0");
    EXPECT_THAT(plan.graph.sources, ElementsAre(folder / "src/model.cpp"));
    EXPECT_THAT(plan.graph.includes, ElementsAre(folder / "src"));
    EXPECT_THAT(plan.graph.defines, ElementsAre("WIDE", "DEPTH=18"));
    EXPECT_THAT(plan.graph.libraries, ElementsAre("m", (folder / "lib/libextra.a").string()));
    EXPECT_EQ(plan.graph.exports.at(0).value, "graph");
    EXPECT_EQ(plan.graph.exports.at(0).location.line, 11);
    EXPECT_EQ(plan.graph.compiler->value, "clang++");
    EXPECT_THAT(plan.graph.flags, ElementsAre("-g", "-O1"));
}

TEST_F(Manifest, ReadsDeployment) {
    const Plan plan = load(least + R"(
[weights]
hub = "timm/resnet18.a1_in1k"
[policies."model"]
dtype = "bf16"
exact = true
winograd = false
[policies."model".backend]
device = "cpu"
ordinal = 1
[[policies."model.*.weight".schemes]]
format = "q4k"
scope = "constant"
volatile = false
[dimensions]
w = { min = 40, max = 1000, multiple_of = 32 }
h = { max = 960, multiple_of = 32 }
batch = 4
[target]
triple = "x86_64-linux-gnu"
cpus = ["x86-64-v3", "x86-64-v4"]
[passes]
disable = ["fuse"]
)");
    EXPECT_EQ(plan.weights.hub->value, "timm/resnet18.a1_in1k");
    const Policy policy = resolve_policy(plan.policies, "model.fc.weight");
    EXPECT_EQ(policy.dtype->value, DType::BFloat16);
    EXPECT_TRUE(policy.exact->value);
    EXPECT_FALSE(policy.winograd->value);
    EXPECT_EQ(policy.device->value, Device::Local);
    EXPECT_EQ(policy.ordinal->value, 1);
    EXPECT_EQ(resolve_scheme(plan.policies, "model.fc.weight", SchemeSubject::Weights)->format().value, "q4k");
    EXPECT_EQ(join_as(plan.dimensions, [](const DimensionPlan& each) { return text_of(each.dimension); }),
              "w in 64..992 multiple_of 32, h in 32..960 multiple_of 32, batch in 4..4");
    EXPECT_EQ(plan.target.triple->value, "x86_64-linux-gnu");
    EXPECT_EQ(plan.target.cpus.at(1).value, "x86-64-v4");
    EXPECT_EQ(plan.disabled_passes.at(0).value, "fuse");
}

const std::string with_model = "[package]\nname = 'net'\n[build.graph]\n\nmodel = 'src/model.cpp'\n";

TEST_F(Manifest, ReadsWhatIsSaidOfAModelFile) {
    Plan plan = load(with_model + R"(
[dimensions]
"past length" = { min = 0, max = 9 }
[inputs."x:0"]
shape = [1, "past length"]
[inputs.k]
value = [[1, 0.1], [true, -inf]]
[state]
"h.in" = "h.out"
)");
    EXPECT_EQ(plan.graph.model, folder / "src/model.cpp");
    EXPECT_EQ(text_of(plan.dimensions.at(0).dimension), "past length in 0..9");
    EXPECT_EQ(plan.inputs.at(0).shape, (std::vector<ExtentPlan>{1, "past length"}));
    EXPECT_THAT(plan.inputs.at(1).value.value(), ElementsAre("1", "0.1", "true", "-inf"));
    EXPECT_EQ(plan.state.at(0).input.value + " " + plan.state.at(0).output.value, "h.in h.out");

    set_shape(plan, "x:0=2xHxW");
    EXPECT_EQ(plan.inputs.at(0).shape, (std::vector<ExtentPlan>{2, "H", "W"}));
    for (const char* flag :
         {"x:0=2,H,5", "x:0=2XHX5", "x:0=2×H×5", "x:0 = 2 x H x 5", "x:0=(2, 'H', 5,)", "x:0=\"2xHx5\""}) {
        set_shape(plan, flag);
        EXPECT_EQ(plan.inputs.at(0).shape, (std::vector<ExtentPlan>{2, "H", 5})) << flag;
        plan.inputs.at(0).shape.reset();
    }
    for (const char* flag : {"x", "x=1x", "x=1x-1", "x=1x?", "x=1.5", "x=1,,2", "x=99999999999"})
        EXPECT_THAT(message_of([&] { set_shape(plan, flag); }), HasSubstr("INPUT=1x3xHxW")) << flag;
}

TEST_F(Manifest, KeepsModelFilesAndPackagesApart) {
    expect_faults({{"sources = ['src/model.cpp']", "6:1", "is for a graph package", "remove one"},
                   {"[weights]\npath = 'a'", "6:2", "is for a graph package", "its weights"},
                   {"[inputs.a.b]\nvalue = 1", "6:11", "one quoted key", "[inputs.\"a.b\"]"},
                   {"[inputs.a]\nvalue = '1'", "7:9", "must be a number", "without quotes"},
                   {"[state]\nh.0 = 'a'", "7:1", "pairs the name", "in quotes"}},
                  with_model);
    expect_faults({{"[inputs.x]", "6:2", "is for a model file", "specializations()"},
                   {"[state]", "6:2", "is for a model file", "an input and an output"}});
    Plan package = load(least);
    EXPECT_THAT(message_of([&] { set_shape(package, "x=1"); }), HasSubstr("this is a graph package"));
    EXPECT_THAT(message_of([&] { set_value(package, "x=1"); }), HasSubstr("this is a graph package"));
}

TEST_F(Manifest, ReadsWindowsTextDottedKeysAndInlineTables) {
    const std::string text =
        "\xEF\xBB\xBFpackage.name = 'net'\r\n"
        "build.graph = { sources = ['src/model.cpp'], exports = ['graph'] }\r\n"
        "policies.'model.fc'.backend.device = 'cuda'\r\n";
    const Plan plan = load(text);
    EXPECT_EQ(plan.name, "net");
    EXPECT_EQ(resolve_policy(plan.policies, "model.fc").device->value, Device::Cuda);
    EXPECT_THAT(
        error_in("\xEF\xBB\xBFpackage.nme = 'net'\r\n").what(),
        HasSubstr(":1:9: error: unknown key \"nme\" in [package]\n   1 | package.nme = 'net'\n     |         ^~~\n"));
}

TEST_F(Manifest, ExpandsPaths) {
    const ScopedVariable home("HOME", "/home/ada"), set("MLN_SET", "/data"), unset("MLN_UNSET", std::nullopt),
        empty("MLN_EMPTY", "");
    const Plan plan = load(least + R"([weights]
paths = ["a", "~/b", "${MLN_SET}/c", "${MLN_UNSET:-~/d}", "${MLN_EMPTY:-${MLN_SET}/e}/f", "${MLN_SET:-${MLN_UNSET}}", "$g~"])");
    EXPECT_EQ(join_as(
                  plan.weights.paths, [](const Located<Path>& path) { return path.value.string(); }, " "),
              fmt::format("{0}/a /home/ada/b /data/c /home/ada/d /data/e/f /data {0}/$g~", folder.string()));
    expect_faults(
        {{"[weights]\npath = '${MLN_UNSET}/a'", "7:8", "MLN_UNSET is not set", "${MLN_UNSET:-.}"},
         {"[weights]\npath = '${MLN_SET/a'", "7:8", "is not closed", "${NAME}"},
         {"[weights]\npath = '${A-b}'", "7:8", "not the name of an environment variable", "${NAME:-fallback}"}});
}

TEST_F(Manifest, PointsAtAPolicyThatMatchesNothing) {
    const Plan plan = load(least + "[policies.\"model.layer.*\"]\ndtype = \"f32\"\n");
    EXPECT_EQ(message_of([&] { check_policy_paths(plan.policies, std::vector<std::string>{"model.layers.0.weight"}); }),
              (folder / "synps.toml").string() + R"(:6:11: error: policy "model.layer.*" matches no module
   6 | [policies."model.layer.*"]
     |           ^~~~~~~~~~~~~~~
  note: did you mean "model.layers.*"?)");
}

TEST_F(Manifest, RefusesNamesThatAToolWouldTakeForOptions) {
    write_file(folder / "src/@flags.cpp", "");
    expect_faults({{"libraries = ['-lm']", "6:14", "cannot name a library", "for -lm"},
                   {"libraries = ['${MLN_UNSET:-}']", "6:14", "cannot name a library", "for -lm"},
                   {"[build.native]\nexports = ['f']\nsources = ['src/@flags.cpp']", "8:12", "cannot name a source",
                    "file of options"}});
    // Other paths reach the tools as absolute ones.
    fs::create_directory(folder / "-w");
    EXPECT_THAT(load(least + "includes = ['-w']").graph.includes, ElementsAre(folder / "-w"));
}

TEST_F(Manifest, NamesThePathsOfWindows) {
    expect_faults({{R"(includes = ['src\more'])", "6:13", "cannot find the folder", "write / between folders"},
                   {R"(includes = ["src\new"])", "6:13", "cannot find the folder", "write / between folders"}});
}

TEST_F(Manifest, SuggestsSpellings) {
    expect_faults({
        {"[wieghts]", "6:2", "unknown key \"wieghts\" in the manifest", "\"weights\""},
        {"include = ['src']", "6:1", "unknown key \"include\" in [build.graph]", "\"includes\""},
        {"colour = 1", "6:1", "unknown key", "the keys here are toolchain, sources"},
        {"toolchain = 'c++'", "6:13", "cannot be \"c++\"", "\"cpp\""},
        {"includes = ['scr']", "6:13", "cannot find the folder \"scr\"", "did you mean \"src\"?"},
        {"[entrypoint]\npackage = 'nett'", "7:11", "cannot be", "\"net\""},
    });
    expect_faults({{"dtype = 'F16'", "7:9", "policies.model.dtype cannot be \"F16\"", "\"f16\""},
                   {"dtype = 'float16'", "7:9", "cannot be", "\"f16\""},
                   {"dtype = 'torch.bfloat16'", "7:9", "cannot be", "\"bf16\""},
                   {"dtype = 'float64'", "7:9", "cannot be", "\"f32\""},
                   {"dtype = 'int64'", "7:9", "cannot be", "\"i32\""},
                   {"dtype = 'uint8'", "7:9", "cannot be", "\"u8\""},
                   {"backend.device = 'gpu'", "7:18", "cannot be", "\"cuda\""},
                   {"device = 'cuda'", "7:1", "belongs to a policy's backend", "[policies.\"model\".backend]"}},
                  least + "[policies.model]\n");
}

TEST_F(Manifest, ExplainsPolicyPaths) {
    expect_faults({
        {"[policies.model.layers.0.backend]\ndevice = 'cpu'", "6:17", "one quoted key",
         "[policies.\"model.layers.0\"]"},
        {"[policies.model.fc]\ndtype = 'f16'", "6:17", "one quoted key", "[policies.\"model.fc\"]"},
        {"[policies.model.*]", "6:17", "'*'", "put the whole path in quotes"},
        {"[policies.'model.layer*']", "6:11", "* inside a segment", "one whole segment"},
        {"[policies.'model.']", "6:11", "empty segment", "one dot"},
        {"[policies]\ndtype = 'f16'", "7:1", "must be a table", "[policies.\"model\"]"},
    });
}

TEST_F(Manifest, RejectsBadValues) {
    expect_faults({
        {"defines = 'A'", "6:11", "must be an array, not a string", "square brackets"},
        {"defines = ['A', 1]", "6:17", "build.graph.defines[1] must be a string", "quotes"},
        {"defines = ['-DA']", "6:12", "does not define a macro", "without -D"},
        {"includes = ['src/model.cpp']", "6:13", "is not a folder", "includes are folders"},
        {"[weights]\npath = ''", "7:8", "is empty", "give it a value"},
        {"[weights]\npaths = []", "7:9", "is empty", "at least one"},
        {"[weights]\npath = 'a'\nhub = 'b/c'", "8:1", "both path and hub", "keep one"},
        {"[weights]\nhub = 'https://example.org/a/b'", "7:7", "not the name of a Hugging Face repository",
         "owner/name"},
        {"[weights]\nhub = '--help'", "7:7", "not the name", "owner/name"},
        {"[weights]\nhub = '../a'", "7:7", "not the name", "owner/name"},
        {"[policies.model]\nexact = 'true'", "7:9", "must be a boolean", "without quotes"},
        {"[[policies.model.schemes]]", "6:1", "needs \"format\"", "format = "},
        {"[dimensions]\nn = 0", "7:5", "cannot be 0", "from 1 to"},
        {"[dimensions]\nn = '1..8'", "7:5", "an integer or a table", "n = { min = 1, max = 8 }"},
        {"[dimensions]\nn = { min = 2 }", "7:1", "needs \"max\"", "max = "},
        {"[dimensions]\nn = { min = 9, max = 8 }", "7:1", "no valid value", "at most max"},
        {"[dimensions]\nn = { max = 20, multiple_of = 32 }", "7:1", "no valid value", "raise max"},
        {"[dimensions]\nbatch-size = 1", "7:1", "cannot name a dimension", "batch_size"},
    });
}

TEST_F(Manifest, RejectsANameThatCannotBecomeASymbol) {
    expect_faults({{"[package]\nname = 'réseau'", "5:8", "cannot name a package", "ASCII letters"}},
                  least.substr(least.find("[build.graph]")));
}

TEST_F(Manifest, ExplainsBadToml) {
    expect_faults({{"[package]", "6:1", "redefine", "only once"},
                   {"toolchain = cpp", "6:13", "Error while parsing", "straight quotes"},
                   {"includes = [\"src\\model\"]", "6:18", "escape sequence", "write paths with /"}});
    EXPECT_THAT(error_in(std::string("\xFF\xFE[\0p\0", 6)).what(), HasSubstr("synps.toml is saved as UTF-16"));
    EXPECT_THAT(error_in("# r\xE9seau\n" + least).what(), HasSubstr("save the manifest as UTF-8"));
}

TEST_F(Manifest, NamesWhatThisReleaseLacks) {
    EXPECT_THAT(error_in(least + "[output]").what(), HasSubstr("is not supported by this release"));
}

TEST_F(Manifest, AsksOnceForEachRequiredKey) {
    expect_faults({{"[build.graph]\nexports = ['a']", "3:8", "needs \"sources\"", "sources = ["},
                   {"[build.graph]\nsource = []\nexports = ['a']", "4:1", "unknown key", "\"sources\""},
                   {"[build.graph]\nmodel = 'net.onnx'", "4:9", "cannot find the file", "manifest's folder"},
                   {"", "1:1", "needs \"build\"", "[build.graph]"}},
                  "[package]\nname = 'net'\n");
}

TEST_F(Manifest, ReportsAllFaultsInTheOrderOfTheirLines) {
    const Error error = error_in(least + "defines = [1, 2]\n[policies.a]\ndtype = 'x'\n[wieghts]\n[output]\n");
    EXPECT_EQ(join_as(error.diagnostics(), [](const Diagnostic& each) { return std::to_string(each.location->line); }),
              "6, 6, 8, 9, 10");
}

TEST_F(Manifest, IsFoundByFileOrFolder) {
    EXPECT_THAT(message_of([&] { load_plan(folder); }), HasSubstr("there is no manifest at"));
    write_file(folder / "other.toml", least);
    EXPECT_EQ(load_plan(fs::relative(folder / "other.toml")).manifest, folder / "other.toml");
}

TEST_F(Manifest, FlagsOverrideDimensions) {
    const Plan plan = load(least + "[dimensions]\nh = { min = 64, max = 960, multiple_of = 32 }");
    const auto after = [&](std::string_view flag) {
        Plan changed = plan;
        set_dimension(changed, flag);
        return join_as(changed.dimensions, [](const DimensionPlan& each) { return text_of(each.dimension); });
    };
    EXPECT_EQ(after("h = 64"), "h in 64..64");
    EXPECT_THAT(message_of([&] { after("h=1.."); }), HasSubstr("there is no upper bound"));
    EXPECT_EQ(after("h=224"), "h in 224..224");
    EXPECT_EQ(after("h=..500"), "h in 32..480 multiple_of 32");
    EXPECT_EQ(after("n=2..7"), "h in 64..960 multiple_of 32, n in 2..7");
    for (const char* flag : {"h", "=3", "h=", "h=0", "h=-1", "h=1..", "h=1...4", "h=3x", "h=99999999999999999999"})
        EXPECT_THAT(message_of([&] { after(flag); }), HasSubstr("NAME=MIN..MAX")) << flag;
    EXPECT_THAT(message_of([&] { after("n=5..4"); }), HasSubstr("no valid value"));
}

TEST_F(Manifest, HotSizesAreValuesOfTheirDimension) {
    using Sizes = std::vector<int64_t>;
    const auto with_hot = [&](const std::string& list) {
        return load(least + "[dimensions]\nh = { hot = " + list + ", max = 960, multiple_of = 32 }");
    };
    EXPECT_THAT(message_of([&] { with_hot("[33]"); }), HasSubstr("33 is not a value of dimension h in 32..960"));
    EXPECT_THAT(message_of([&] { with_hot("[64, 64]"); }), HasSubstr("64 is listed twice"));
    EXPECT_THAT(message_of([&] { with_hot("64"); }), HasSubstr("array"));

    Plan plan = with_hot("[640, 64]");
    EXPECT_EQ(plan.dimensions.at(0).hot, (Sizes{640, 64}));
    set_dimension(plan, "h=..500");
    EXPECT_EQ(plan.dimensions.at(0).hot, Sizes{64});
    set_hot_sizes(plan, "h=96, 32");
    EXPECT_EQ(plan.dimensions.at(0).hot, (Sizes{96, 32}));
    for (const char* flag : {"h", "h=", "h=32,", "h=,32", "h=-32", "h=32..64", "h=512", "h=32,32"})
        EXPECT_THAT(message_of([&] { set_hot_sizes(plan, flag); }), HasSubstr("NAME=N,N")) << flag;
    EXPECT_THAT(message_of([&] { set_hot_sizes(plan, "w=32"); }), HasSubstr("\"w\" has no range"));
}

}  // namespace
}  // namespace Mln
