// What the manifest and the flags make of the inputs and outputs that a model file declares.
#include "frontend/import/boundary.hpp"

#include "graph/text.hpp"
#include "graph/verify.hpp"
#include "support/error_of.hpp"

namespace Mln::Import {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

/// A word that is not a number names the extent.
DeclaredTensor declared(const std::string& name, const Words& extents, DType dtype = DType::Float32) {
    DeclaredTensor tensor{name, dtype};
    tensor.shape.emplace();
    for (const std::string& word : extents) {
        const bool is_number = !word.empty() && word.find_first_not_of("-0123456789") == std::string::npos;
        tensor.shape->push_back(is_number ? DeclaredExtent{std::stoll(word)} : DeclaredExtent{.name = word});
    }
    return tensor;
}

struct Flags {
    Words dimensions, shapes, values;
    std::vector<StatePlan> state;
};

Plan plan_of(const Flags& flags) {
    Plan plan = bare_plan("net.onnx");
    for (const std::string& flag : flags.dimensions) set_dimension(plan, flag);
    for (const std::string& flag : flags.shapes) set_shape(plan, flag);
    for (const std::string& flag : flags.values) set_value(plan, flag);
    plan.state = flags.state;
    return plan;
}

struct Begun {
    Begun(const std::vector<DeclaredTensor>& declared, const Flags& flags)
        : plan(plan_of(flags)), inputs(boundary.begin("forward", declared)) {}

    Plan plan;
    Builder builder;
    PlannedBoundary boundary{plan, builder, Entrypoints::One};
    Tensors inputs;
};

/// The inputs' shapes, or the error.
std::string shapes_of(const std::vector<DeclaredTensor>& inputs, const Flags& flags = {}) try {
    return join_as(Begun(inputs, flags).inputs, [](const Tensor& input) { return text_of(input.shape()); }, " ");
} catch (const Error& error) {
    return error.what();
}

const std::vector tokens{declared("ids", {"batch", "max_length"}), declared("a/b=c:0", {"batch", "max_length"})};

TEST(Boundary, FixedDimensionsBecomeConstants) {
    EXPECT_EQ(shapes_of(tokens, {{"batch=2..2", "max_length=..9"}}), "[2, max_length] [2, max_length]");
    EXPECT_TRUE(Begun(tokens, {{"batch=0", "max_length=7"}}).builder.graph().dimensions().empty());
}

TEST(Boundary, ShapeOfOneInputCarriesOverToTheOthers) {
    EXPECT_EQ(shapes_of(tokens, {.shapes = {"a/b=c:0=3x7"}}), "[3, 7] [3, 7]");
    EXPECT_EQ(shapes_of(tokens, {{"x=..4", "max_length=..9"}, {"ids=xxmax_length"}}),
              "[x, max_length] [x, max_length]");
    EXPECT_EQ(shapes_of(tokens, {{"batch=..4"}, {"ids=[3, 7]"}}), "[3, 7] [batch, 7]");
    EXPECT_EQ(shapes_of(tokens, {.shapes = {"ids=1x2", "a/b=c:0=3x4"}}), "[1, 2] [3, 4]");
}

TEST(Boundary, ShapeSuppliesAnyRankAndOverridesExtents) {
    const std::vector<DeclaredTensor> rankless{{"x", DType::Float32}};
    EXPECT_EQ(shapes_of(rankless, {.shapes = {"x="}}), "[]");
    EXPECT_EQ(shapes_of(rankless, {.shapes = {"x=[]"}}), "[]");
    EXPECT_EQ(shapes_of(rankless, {.shapes = {"x=5"}}), "[5]");
    EXPECT_THAT(shapes_of(rankless), HasSubstr("add --shape x=NxNx..."));
    Begun wider({declared("x", {"1", "3"})}, {{"n=..4"}, {"x=nx3"}});
    EXPECT_THAT(wider.builder.finish().warnings.at(0).message, HasSubstr("[n, 3], but the model declares [1, 3]"));
    EXPECT_THAT(shapes_of(tokens, {.shapes = {"ids=3"}}), HasSubstr("its rank is 2"));
}

TEST(Boundary, AllThatIsOpenIsOneErrorWithItsFlags) {
    const std::vector inputs{declared("x", {"batch size", "", "?", "-1", "3"}), declared("y", {"batch size"})};
    const Error error = error_of([&] { Begun(inputs, {}); });
    EXPECT_EQ(error.diagnostics().size(), 1);
    EXPECT_THAT(error.what(), AllOf(HasSubstr("add --dim 'batch size=N' --dim x_1=N --dim x_2=N --dim x_3=N\n"),
                                    HasSubstr("--dim x_3=..MAX"), HasSubstr("--shape x=NxNxNxNx3 --shape y=N")));
    EXPECT_EQ(shapes_of(inputs, {{"batch size=..2", "x_1=5", "x_2=6", "x_3=7"}}),
              "[batch_size, 5, 6, 7, 3] [batch_size]");
}

TEST(Boundary, StoredExtentIsOnlyADefault) {
    DeclaredTensor input = declared("x", {"", "3"});
    input.shape->front().fallback = 1;
    EXPECT_EQ(shapes_of({input}), "[1, 3]");
    EXPECT_EQ(shapes_of({input}, {{"x_0=..4"}}), "[x_0, 3]");
}

TEST(Boundary, FormulasFollowFromTheirPartsUnlessTheyAreGiven) {
    const std::vector inputs{declared("mask", {"past + 1", "2*s0", "s0//2"}), declared("key", {"past"})};
    EXPECT_EQ(shapes_of(inputs, {{"past=0..7", "s0=6"}}), "[past + 1, 12, 3] [past]");
    EXPECT_EQ(shapes_of(inputs, {{"past=0..7", "s0=6", "past + 1=9"}}), "[9, 12, 3] [past]");
    EXPECT_THAT(shapes_of(inputs), HasSubstr("add --dim past=N --dim '2*s0=N' --dim s0//2=N\n"));
    EXPECT_THAT(shapes_of({declared("x", {"batch-size"})}), HasSubstr("--dim batch-size=N"));
    EXPECT_THAT(shapes_of({declared("x", {"n", "n - 2"})}, {{"n=..5"}}), HasSubstr("\"n - 2\" can be negative"));
}

TEST(Boundary, NamesBecomeDistinctIdentifiers) {
    EXPECT_EQ(shapes_of({declared("x", {"a b", "a_b", "a:b", "max", "3d"})},
                        {{"a b=..2", "a_b=..3", "a:b=..4", "max=..5", "3d=..6"}}),
              "[a_b_, a_b, a_b__, max_, _3d]");
    EXPECT_THAT(shapes_of({declared("x", {"a", "b"})}, {.shapes = {"x=bxa"}}), HasSubstr("open"));
}

TEST(Boundary, UnknownNamesGetSuggestions) {
    EXPECT_THAT(
        shapes_of(tokens, {{"bach=1", "width=2"}, {"idz=1x2"}}),
        AllOf(HasSubstr("no input \"idz\"\n  note: did you mean \"ids\"?"), HasSubstr("did you mean \"batch\"?"),
              HasSubstr("\"width\"\n  note: it has \"batch\", \"max_length\"")));
}

TEST(Boundary, LaterEntrypointMayHaveTheName) {
    const Plan plan = plan_of({.shapes = {"y=4"}});
    Builder builder;
    PlannedBoundary boundary(plan, builder, Entrypoints::Several);
    boundary.begin("init", std::vector{declared("x", {"2"})});
    EXPECT_THAT(message_of([&] { check_names(plan, boundary.names()); }), HasSubstr("no input \"y\""));
    boundary.begin("init", std::vector{declared("y", {"n"})});
    check_names(plan, boundary.names());
    EXPECT_EQ(join_as(builder.graph().entrypoints(), std::mem_fn(&Entrypoint::name)), "init_, init__");
}

TEST(Boundary, SaysWhatToDoAboutFlagsThatCannotWork) {
    const std::vector inputs{declared("x", {"N", "H", "W"})};
    EXPECT_THAT(shapes_of(inputs), HasSubstr("--dim N=SIZE --dim H=SIZE"));
    EXPECT_THAT(shapes_of(inputs, {{"N=1,H=2,W=3"}}), HasSubstr("repeat it for each"));
    EXPECT_THAT(shapes_of(inputs, {{"N=..2000000000", "H=..2000000000", "W=..9"}}), HasSubstr("lower its extents"));
}

TEST(Boundary, FrozenInputsAreKnownAndAreNoPorts) {
    Begun begun({declared("rate", {}, DType::Int64), declared("sizes", {"n", "2"}, DType::UInt8),
                 declared("on", {"1"}, DType::Bool), declared("gain", {"3"})},
                {.values = {"rate=16000", "sizes=[[1,2],[3,255]]", "on=true", "gain=-0.5"}});
    const auto elements = [&](size_t input) { return begun.builder.known_elements(begun.inputs[input]).value(); };
    EXPECT_EQ(elements(0), Elements{16000});
    EXPECT_EQ(elements(1), (Elements{1, 2, 3, 255}));
    EXPECT_EQ(text_of(begun.inputs[1].shape()), "[2, 2]");
    EXPECT_EQ(elements(2), Elements{1});
    EXPECT_EQ(elements(3), Elements(3, -0.5));
    EXPECT_TRUE(begun.builder.graph().nodes(0, Opcode::Input).empty());
}

TEST(Boundary, FrozenValueMustFit) {
    for (const auto& [dtype, text] : {std::pair(DType::UInt8, "256"),
                                      {DType::UInt64, "-1"},
                                      {DType::Int32, "1.5"},
                                      {DType::Bool, "2"},
                                      {DType::Float16, "1e9"},
                                      {DType::Float32, "one"}})
        EXPECT_THAT(shapes_of({declared("x", {}, dtype)}, {.values = {std::string("x=") + text}}),
                    HasSubstr("cannot be"))
            << text;
    EXPECT_THAT(shapes_of({declared("x", {"3"})}, {.values = {"x=1,2"}}),
                HasSubstr("given 2 values, but its shape is [3]"));
}

TEST(Boundary, StateLeavesThePortsAndKeepsItsType) {
    const auto ports_with = [](const std::string& output, const std::function<Tensor(const Tensor&)>& next) {
        Begun begun({declared("h", {"n", "3"}), declared("x", {"2"})},
                    {.dimensions = {"n=..4"}, .state = {{{"h"}, {output}}}});
        begun.boundary.end(std::vector<DeclaredTensor>{{"h_out"}, {"y"}}, {next(begun.inputs[0]), begun.inputs[1]});
        const Graph graph = begun.builder.finish().graph;
        verify(graph);
        Words ports;
        for (const NodeId id : graph.nodes())
            if (graph.category(id) == Category::Boundary && graph.node(id).integer("state") == 0)
                ports.push_back(graph.node(id).name);
        return ports;
    };
    const auto negated = [](const Tensor& h) { return -h; };
    const auto grown = [](const Tensor& h) { return pad(h, {0, 0}, {1, 0}); };
    EXPECT_THAT(ports_with("h_out", negated), ElementsAre("x", "y"));
    EXPECT_THAT(message_of([&] { ports_with("h_out", grown); }), HasSubstr("it is f32[n + 1, 3], not f32[n, 3]"));
    EXPECT_THAT(message_of([&] { ports_with("y", negated); }), HasSubstr("cannot be the next value of input \"h\""));
    EXPECT_THAT(message_of([&] { ports_with("h_ot", negated); }), HasSubstr("did you mean \"h_out\"?"));
}

}  // namespace
}  // namespace Mln::Import
