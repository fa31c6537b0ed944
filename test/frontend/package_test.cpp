// These compile and run real packages, as mlnc does.
#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "frontend/model.hpp"
#include "frontend/package/cache.hpp"
#include "frontend/package/package.hpp"
#include "graph/text.hpp"
#include "support/error_of.hpp"
#include "support/scoped_variable.hpp"

namespace Mln {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// $ACTION picks a misdeed at run time, so that one compilation serves many checks.
constexpr const char* source = R"(
#include <mln/sdk/nn/relu.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include "width.hpp"
using namespace Mln::Sdk;
struct Net : Module {
    Net() {
        modules.insert<Nn::ReLU>("first");
        modules.insert<Nn::ReLU>("second");
    }
    std::vector<Specialization> specializations() const override {
        return {{.inputs = {Tensor("x", Mln::DType::Float32, {"batch", width})}}};
    }
    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        std::printf("hello from the package");
        const std::string action = std::getenv("ACTION");
        if (action == "throw") throw std::runtime_error("no such layer");
        if (action == "throw a number") throw 3;
        if (action == "crash") std::raise(SIGSEGV);
        if (action == "exit") std::exit(7);
        if (action == "leave") std::exit(0);
        if (action == "misspell") modules.at("frist");
        if (action == "want weights") {
            parameters.insert("table", Weight{{}, {2, 5}});
            return {parameters.at("table")};
        }
        return {modules.forward<Nn::ReLU>("second", modules.forward<Nn::ReLU>("first", inputs[0]))};
    }
};
PUBLISH(graph, Net{});
)";

class Packages : public testing::Test {
protected:
    Packages() {
        create_directories(folder);
        write_file(folder / "model.cpp", source);
        write_file(folder / "width.hpp", "constexpr int width = 3;");
    }

    Plan plan(const std::string& rest = "[dimensions]\nbatch = 2", const std::string& exports = "\"graph\"") const {
        write_file(folder / "synps.toml",
                   "[package]\nname = \"net\"\nversion = \"0.1.0\"\n[build.graph]\n"
                   "toolchain = \"cpp\"\nsources = [\"model.cpp\"]\nexports = [" +
                       exports + "]\n" + rest);
        return load_plan(folder);
    }

    static std::string fault(const Plan& plan) {
        return message_of([&] { load_model(plan); });
    }

    static std::string input_type(const Plan& plan) { return text_of(load_package(plan).graph.node(1).results.at(0)); }

    TemporaryFolder temporary;
    /// Its name has what shells, depfiles and linker flags treat specially.
    const Path folder = temporary.path() / "my $model, #1";
    const ScopedVariable cache{"MLN_CACHE_DIR", (folder / "cache").string()}, no_action{"ACTION", ""};
};

TEST_F(Packages, DimensionsComeFromTheManifest) {
    EXPECT_EQ(input_type(plan()), "f32[2, 3]");
    const Package package = load_package(plan("[dimensions]\nbatch = { max = 64, multiple_of = 8 }"));
    EXPECT_THAT(package.graph.dimensions(), ElementsAre(Dimension{"batch", 8, 64, 8}));
    EXPECT_THAT(package.paths, ElementsAre("model", "model.first", "model.second"));
    EXPECT_THAT(fault(plan("")),
                AllOf(HasSubstr("`batch = N`"), HasSubstr("[dimensions]"), HasSubstr("--dim batch=N")));
    EXPECT_THAT(fault(plan("[dimensions]\nbatch = 1\nbacth = 1")),
                AllOf(HasSubstr("synps.toml:10:"), HasSubstr("no dimension \"bacth\""), HasSubstr("mean \"batch\"?")));
    Plan flagged = plan();
    set_dimension(flagged, "height=4");
    EXPECT_THAT(fault(flagged), AllOf(HasSubstr("--dim: the model has no dimension"), HasSubstr("it has \"batch\"")));
}

TEST_F(Packages, FaultsAtRunTimeAreThePackages) {
    const auto after = [&](const char* action) {
        const ScopedVariable misdeed("ACTION", action);
        return fault(plan());
    };
    EXPECT_THAT(after("throw"), HasSubstr("package \"net\" failed: it threw an exception: no such layer"));
    EXPECT_THAT(after("throw a number"), HasSubstr("not a std::exception"));
    EXPECT_THAT(after("crash"), AllOf(HasSubstr("package \"net\" crashed with signal 11"), HasSubstr("hello from")));
    EXPECT_THAT(after("exit"), HasSubstr("package \"net\" exited with status 7"));
    EXPECT_THAT(after("leave"), HasSubstr("package \"net\" exited before its graph was made"));
    EXPECT_THAT(after("misspell"), AllOf(HasSubstr("failed: model has no child"), HasSubstr("mean \"first\"?")));
    EXPECT_THAT(after("want weights"), AllOf(HasSubstr("\"table\""), HasSubstr("add [weights]")));
    EXPECT_THAT(fault(plan("", "\"grpah\"")), AllOf(HasSubstr("synps.toml:7:"), HasSubstr("does not publish \"grpah\""),
                                                    HasSubstr("mean \"graph\"?")));
}

TEST_F(Packages, FaultsAtBuildTimeShowTheCompilersOutput) {
    write_file(folder / "model.cpp", "int value = undeclared;");
    EXPECT_THAT(fault(plan()), AllOf(HasSubstr("package \"net\" does not compile"), HasSubstr("model.cpp:1:")));
    write_file(folder / "model.cpp", "int undefined_function(); int value = undefined_function();");
    EXPECT_THAT(fault(plan()), AllOf(HasSubstr("package \"net\" does not link"), HasSubstr("undefined_function")));
    write_file(folder / "model.cpp", "");
    EXPECT_THAT(fault(plan()), HasSubstr("add PUBLISH(graph, "));
    write_file(folder / "model.cpp", "int value = (__builtin_trap(), 0);");
    EXPECT_THAT(fault(plan()), HasSubstr("package \"net\" crashed"));
    EXPECT_THAT(fault(plan("[toolchain.cpp]\ncompiler = \"no-such-compiler\"")),
                AllOf(HasSubstr("synps.toml:9:"), HasSubstr("cannot run no-such-compiler")));
}

TEST_F(Packages, CompileAgainOnlyAfterAChange) {
    const Path compiler = temporary.path() / "compiler";
    write_file(compiler,
               "#!/bin/sh\ncase \" $* \" in *' -c '*) printf x >> \"$0.log\";; esac\nexec ${CXX:-c++} \"$@\"\n");
    permissions(compiler, std::filesystem::perms::owner_all);
    const auto compilations = [&] { return read_file(compiler.string() + ".log").size(); };
    Plan counted = plan();
    counted.graph.compiler = {compiler.string(), {}};

    EXPECT_EQ(input_type(counted), "f32[2, 3]");
    write_file(folder / "model.cpp", source);
    EXPECT_EQ(input_type(counted), "f32[2, 3]");
    EXPECT_EQ(compilations(), 1);

    write_file(folder / "width.hpp", "#ifndef WIDTH\n#define WIDTH 5\n#endif\nconstexpr int width = WIDTH;");
    EXPECT_EQ(input_type(counted), "f32[2, 5]");
    counted.graph.defines = {"WIDTH=7"};
    EXPECT_EQ(input_type(counted), "f32[2, 7]");
    EXPECT_EQ(compilations(), 3);
}

TEST_F(Packages, ParallelBuildsShareACache) {
    const Plan shared = plan();
    auto other = std::async(std::launch::async, input_type, shared);
    EXPECT_EQ(input_type(shared), "f32[2, 3]");
    EXPECT_EQ(other.get(), "f32[2, 3]");
}

TEST_F(Packages, AnEditDuringTheBuildIsNotCached) {
    const Path header = folder / "width.hpp";
    int builds = 0;
    const auto build = [&](const Path& program) {
        write_file(program, "");
        // The file system's clock ticks every few milliseconds.
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        if (++builds == 1) last_write_time(header, last_write_time(folder / "model.cpp"));
        return Ingredients{{header}};
    };
    cached_program("recipe", build);
    cached_program("recipe", build);
    cached_program("recipe", build);
    EXPECT_EQ(builds, 2);
}

TEST_F(Packages, PoliciesReachTheirNodes) {
    const std::string start = "[dimensions]\nbatch = 2\n";
    const Model model = load_model(plan(start + "[policies.\"model.second\"]\nexact = true\ndtype = \"f32\""));
    EXPECT_EQ(model.graph.node(2).annotations.policy, NodePolicy{});
    EXPECT_EQ(model.graph.node(3).annotations.policy, (NodePolicy{DType::Float32, Device::Local, true}));
    EXPECT_THAT(fault(plan(start + "[policies.\"model.secnd\"]\nexact = true")), HasSubstr("\"model.second\""));
}

TEST(Depfile, UndoesEscapes) {
    EXPECT_THAT(parse_depfile("object: /a\\ b.cpp \\\n /c$$\\#.hpp  d:e\nd: other\n"),
                ElementsAre("/a b.cpp", "/c$#.hpp", "d:e"));
}

/// The names and types of a graph's inputs and outputs.
std::string signature_of(const Graph& graph) {
    std::vector<std::string> parts;
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        if (graph.category(id) != Category::Boundary) continue;
        parts.push_back(node.name + " " +
                        text_of(node.results.empty() ? graph.type(node.operands[0]) : node.results[0]));
    }
    return join(parts, "; ");
}

Plan example(const char* name) {
    return load_plan(Path(MLN_SOURCE_DIR) / "manifests" / name);
}

TEST_F(Packages, DigitsFindsItsWeights) {
    const Model model = load_model(example("digits"));
    EXPECT_EQ(signature_of(model.graph), "image f32[batch, 1, 8, 8]; logits f32[batch, 10]");
    EXPECT_EQ(model.graph.nodes(0, Opcode::Weight).size(), model.checkpoint.tensors.size());
}

TEST_F(Packages, ResNetHasTwentyConvolutions) {
    const Package package = load_package(example("resnet18"));
    EXPECT_EQ(signature_of(package.graph), "image f32[1, 3, 224, 224]; logits f32[1, 1000]");
    EXPECT_EQ(package.graph.nodes(0, Opcode::Conv2D).size(), 20);
    EXPECT_THAT(package.paths, Contains("model.layer2.0.downsample.1.running_var"));
}

TEST_F(Packages, MiniLmKeepsItsSequenceOpen) {
    const Package package = load_package(example("minilm"));
    EXPECT_EQ(signature_of(package.graph),
              "input_ids i64[1, sequence]; attention_mask i64[1, sequence]; token_type_ids i64[1, sequence]; "
              "last_hidden_state f32[1, sequence, 384]; sentence_embedding f32[1, 384]");
    EXPECT_EQ(package.graph.nodes(0, Opcode::Attention).size(), 6);
}

}  // namespace
}  // namespace Mln
