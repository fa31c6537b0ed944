// Modules and operations: the graphs that they trace, and what they say of misuse.
#include <gmock/gmock.h>
#include <mln/sdk/sdk.hpp>

#include "graph/text.hpp"
#include "graph/verify.hpp"
#include "ops/operators.hpp"
#include "sdk/root.hpp"
#include "sdk/tracer.hpp"
#include "support/error_of.hpp"

namespace Mln::Sdk {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
namespace F = Functional;

Tensors identity(std::span<const Tensor> inputs) {
    return {inputs[0]};
}

const Node& named(const Graph& graph, const std::string& name) {
    for (const NodeId id : graph.nodes())
        if (graph.node(id).name == name) return graph.node(id);
    throw std::out_of_range(name + " is not in" + outline(graph));
}

TEST(Extent, SimplifiesArithmetic) {
    const Extent n = "n";
    EXPECT_EQ((n * 6 + 3) / 3, 2 * n + 1);
    EXPECT_EQ((n - n + size_t{7} % Extent(4)).constant(), 3);
    EXPECT_EQ(n.constant(), std::nullopt);
    EXPECT_THROW(n / 0, Error);
    EXPECT_THROW(Extent("two words"), Error);
}

class Residual final : public Mln::Sdk::Module {
public:
    Mln::Sdk::Tensor forward(const Mln::Sdk::Tensor& hidden, const Mln::Sdk::Tensor& residual) {
        return operations.insert<Mln::Sdk::Functional::Add>(hidden, residual);
    }
};

TEST(Module, NamesComposeIntoPathsAndKeys) {
    Root root({f32("x", {"batch", 3})});
    auto& block = root.modules.insert<Module>("layers.0");
    auto& linear = block.modules.insert<Nn::Linear>("fc", 3, 3);
    block.modules.insert<Residual>("residual");
    const Graph graph = root.traced([&](auto in) -> Tensors {
        return {block.modules.forward<Residual>("residual", linear.forward(in[0]), in[0]).named("y")};
    });
    EXPECT_EQ(outline(graph), R"(
%1 x = CIRCLEINPUT() f32[batch, 3]
%2 model.layers.0.fc.weight = WEIGHT() f32[3, 3]
%3 model.layers.0.fc.bias = WEIGHT() f32[3]
%4 model.layers.0.fc = FULLY_CONNECTED(%1, %2, %3) f32[batch, 3]
%5 model.layers.0.residual = ADD(%4, %1) f32[batch, 3]
%6 y = CIRCLEOUTPUT(%5)
)");
    EXPECT_EQ(graph.node(2).text("key"), "layers.0.fc.weight");
    EXPECT_EQ(graph.node(2).path, "model.layers.0.fc.weight");
    EXPECT_EQ(graph.node(4).path, "model.layers.0.fc");
    EXPECT_EQ(linear.parent, &block);
    EXPECT_EQ(root.entrypoint(), "model.forward");
    EXPECT_EQ(paths_of(root).size(), 6);
    const std::string text = Mln::text_of(graph);
    EXPECT_EQ(Mln::text_of(parse_graph(text, builtin_operators())), text);
}

TEST(Module, KeysLeaveOutTheRootsNameUnlessGiven) {
    Root root({});
    root.name = "net.v2";
    root.parameters.insert("a", Weight{{}, {2}});
    root.parameters.insert("b", Weight{"stored/b", {2}});
    const Graph graph = root.traced(
        [&](auto) -> Tensors { return {root.parameters.at("a"), root.parameters.at("b"), root.parameters.at("a")}; });
    EXPECT_EQ(named(graph, "net.v2.a").text("key"), "a");
    EXPECT_EQ(named(graph, "net.v2.b").text("key"), "stored/b");
    EXPECT_EQ(graph.nodes(0, Opcode::Weight).size(), 2);
}

TEST(Module, RepeatedOperationsGetNamesOfTheirOwn) {
    Root root({f32("x", {2})});
    auto& relu = root.modules.insert<Nn::ReLU>("relu");
    const Graph graph = root.traced([&](auto in) -> Tensors {
        const Tensor inline_relu = root.operations.insert<F::ReLU>(in[0]);
        return {root.operations.insert<F::Multiply>(2, relu.forward(relu.forward(inline_relu)))};
    });
    EXPECT_EQ(outline(graph), R"(
%1 x = CIRCLEINPUT() f32[2]
%2 model.relu_1 = RELU(%1) f32[2]
%3 model.relu = RELU(%2) f32[2]
%4 model.relu_2 = RELU(%3) f32[2]
%5 model.multiply/constant = CIRCLECONST() f32[]
%6 model.multiply = MUL(%5, %4) f32[2]
%7 output_0 = CIRCLEOUTPUT(%6)
)");
}

TEST(Nn, ConvolutionIsWrappedInTransposesOfOneOrigin) {
    Root root({f32("x", {1, 4, 9, 7})});
    auto& conv = root.modules.insert<Nn::Conv2D>(
        "conv",
        {.input = 4, .output = 6, .kernel = {3, 1}, .stride = 2, .padding = {1, 0}, .groups = 2, .bias = false});
    const Graph graph = root.traced([&](auto in) -> Tensors { return {conv.forward(in[0])}; });
    EXPECT_EQ(outline(graph), R"(
%1 x = CIRCLEINPUT() f32[1, 4, 9, 7]
%2 model.conv.weight = WEIGHT() f32[6, 2, 3, 1]
%3 model.conv/transpose = TRANSPOSE(%1) f32[1, 9, 7, 4]
%4 model.conv/transpose_1 = TRANSPOSE(%2) f32[6, 3, 1, 2]
%5 model.conv = CONV_2D(%3, %4) f32[1, 5, 4, 6]
%6 model.conv/transpose_2 = TRANSPOSE(%5) f32[1, 6, 5, 4]
%7 output_0 = CIRCLEOUTPUT(%6)
)");
    for (NodeId id = 3; id <= 6; ++id) EXPECT_THAT(graph.node(id).origins, ElementsAre("model.conv"));
}

TEST(Nn, BatchNormIsAMultiplicationAndAnAddition) {
    Root root({f32("x", {1, 3, 5, 5})});
    auto& norm = root.modules.insert<Nn::BatchNorm2D>("bn", 3);
    EXPECT_EQ(outline(root.traced([&](auto in) -> Tensors { return {norm.forward(in[0])}; })), R"(
%1 x = CIRCLEINPUT() f32[1, 3, 5, 5]
%2 model.bn.running_mean = WEIGHT() f32[3]
%3 model.bn.running_var = WEIGHT() f32[3]
%4 model.bn.weight = WEIGHT() f32[3]
%5 model.bn.bias = WEIGHT() f32[3]
%6 model.bn/constant = CIRCLECONST() f32[]
%7 model.bn/add = ADD(%3, %6) f32[3]
%8 model.bn/sqrt = SQRT(%7) f32[3]
%9 model.bn/div = DIV(%4, %8) f32[3]
%10 model.bn/mul = MUL(%2, %9) f32[3]
%11 model.bn/sub = SUB(%5, %10) f32[3]
%12 model.bn/reshape = RESHAPE(%9) f32[3, 1, 1]
%13 model.bn/mul_1 = MUL(%1, %12) f32[1, 3, 5, 5]
%14 model.bn/reshape_1 = RESHAPE(%11) f32[3, 1, 1]
%15 model.bn = ADD(%13, %14) f32[1, 3, 5, 5]
%16 output_0 = CIRCLEOUTPUT(%15)
)");
}

/// Checks the opcode that made a tensor, and the tensor's type, once the graph is there.
struct Expectations {
    void operator()(const Tensor& tensor, const std::string& expected) { all.emplace_back(tensor, expected); }
    void check(const Graph& graph) const {
        for (const auto& [tensor, expected] : all)
            EXPECT_EQ(fmt::format("{} {}", name_of(graph.node(Access::node_of(tensor)).opcode), text_of(tensor)),
                      expected);
    }

    std::vector<std::pair<Tensor, std::string>> all;
};

TEST(Functional, ElementwiseOperationsHaveTheirOpcodes) {
    Root root({f32("x", {2, 1}), f32("y", {3})});
    Operations& ops = root.operations;
    Expectations expect;
    const Graph graph = root.traced([&](auto in) -> Tensors {
        const Tensor &x = in[0], &y = in[1];
        expect(ops.insert<F::Subtract>(x, y), "SUB f32[2, 3]");
        expect(ops.insert<F::Divide>(x, y), "DIV f32[2, 3]");
        expect(ops.insert<F::Maximum>(x, 0), "MAXIMUM f32[2, 1]");
        expect(ops.insert<F::Minimum>(x, y), "MINIMUM f32[2, 3]");
        expect(ops.insert<F::Less>(x, y), "LESS bool[2, 3]");
        expect(ops.insert<F::Abs>(y), "ABS f32[3]");
        expect(ops.insert<F::Negate>(y), "NEG f32[3]");
        expect(ops.insert<F::Exp>(y), "EXP f32[3]");
        expect(ops.insert<F::Sqrt>(y), "SQRT f32[3]");
        expect(ops.insert<F::Rsqrt>(y), "RSQRT f32[3]");
        expect(ops.insert<F::Tanh>(y), "TANH f32[3]");
        expect(ops.insert<F::Sigmoid>(y), "LOGISTIC f32[3]");
        expect(ops.insert<F::ReLU6>(y), "RELU6 f32[3]");
        expect(ops.insert<F::SiLU>(y), "MUL f32[3]");
        expect(ops.insert<F::GELU>(y, {.approximate = true}), "GELU f32[3]");
        expect(ops.insert<F::Add>(ops.insert<F::Cast>(y, DType::Int32), 1), "ADD i32[3]");
        expect(ops.insert<F::Constant>(0.5), "CIRCLECONST f32[]");
        expect(ops.insert<F::Constant>(std::vector{1.F, 2.F}, Shape{1, 2}), "CIRCLECONST f32[1, 2]");
        return {x};
    });
    expect.check(graph);
    EXPECT_EQ(named(graph, "model.gelu").integer("approximate"), 1);
    EXPECT_EQ(named(graph, "model.silu/logistic").opcode, Opcode::Logistic);
}

TEST(Functional, ShapesFollowPyTorch) {
    Root root({f32("x", {"batch", 4, 6, 8}), f32("w", {5, 4, 3, 3}), f32("v", {8})});
    Operations& ops = root.operations;
    Expectations expect;
    const Graph graph = root.traced([&](auto in) -> Tensors {
        const Tensor& x = in[0];
        const Tensor picks = ops.insert<F::Constant>(std::vector<int64_t>{3, 0}, Shape{2});
        expect(ops.insert<F::Reshape>(x, {-1, 8}), "RESHAPE f32[24 * batch, 8]");
        expect(ops.insert<F::Reshape>(x, {"batch", -1}), "RESHAPE f32[batch, 192]");
        expect(ops.insert<F::Permute>(x, {-1, 0, 1, 2}), "TRANSPOSE f32[8, batch, 4, 6]");
        expect(ops.insert<F::Slice>(x, -1, -3, 2), "SLICE f32[batch, 4, 6, 2]");
        expect(ops.insert<F::Gather>(x, picks, 1), "GATHER f32[batch, 2, 6, 8]");
        expect(ops.insert<F::MatMul>(x, ops.insert<F::Transpose>(x, -1, -2)), "BATCH_MATMUL f32[batch, 4, 6, 6]");
        expect(ops.insert<F::Conv2D>(x, in[1], {.dilation = 2}), "TRANSPOSE f32[batch, 5, 2, 4]");
        expect(ops.insert<F::MaxPool2D>(x, {.kernel = 2}), "TRANSPOSE f32[batch, 4, 3, 4]");
        expect(ops.insert<F::AveragePool2D>(x, {.kernel = 3, .stride = 1}), "TRANSPOSE f32[batch, 4, 4, 6]");
        expect(ops.insert<F::Mean>(x, {.axes = {2, 3}}), "MEAN f32[batch, 4]");
        expect(ops.insert<F::Sum>(x), "SUM f32[]");
        expect(ops.insert<F::ReduceMax>(x, {.axes = {-1}, .keep_dims = true}), "REDUCE_MAX f32[batch, 4, 6, 1]");
        expect(ops.insert<F::Softmax>(x), "SOFTMAX f32[batch, 4, 6, 8]");
        expect(ops.insert<F::LayerNorm>(x, in[2]), "LAYER_NORM f32[batch, 4, 6, 8]");
        expect(ops.insert<F::L2Normalize>(x), "L2_NORMALIZATION f32[batch, 4, 6, 8]");
        expect(ops.insert<F::Attention>(x, x, x, std::nullopt, 0.5), "ATTENTION f32[batch, 4, 6, 8]");
        return {x};
    });
    expect.check(graph);
    EXPECT_THAT(named(graph, "model.slice").integers("begin"), ElementsAre(0, 0, 0, 5));
    EXPECT_EQ(named(graph, "model.average_pool2d").integer("count_padding"), 1);
    EXPECT_EQ(named(graph, "model.attention").real("scale"), 0.5);
}

TEST(Specializations, EachIsAnEntrypoint) {
    Root root({Tensor(DType::Float32, {Tensor::Dynamic, "batch"})});
    root.signatures.push_back({.inputs = {f32("a.b", {2, Tensor::Dynamic})}});
    root.signatures.push_back({.name = "decode", .inputs = {f32("x", {Extent("batch") * 2})}});
    EXPECT_THAT(dimensions_of(signatures_of(root)), ElementsAre("input_0_0", "batch", "a_b_1"));
    root.dimensions = {{"batch", 3, 3}, {"a_b_1", 1, 9}, {"input_0_0", 2, 4}};
    const Graph graph = root.traced(identity);
    EXPECT_EQ(join_as(graph.entrypoints(), std::mem_fn(&Entrypoint::name)), "forward, forward_1, decode");
    EXPECT_EQ(join_as(graph.dimensions(), std::mem_fn(&Dimension::name)), "input_0_0, a_b_1");
    EXPECT_THAT(outline(graph),
                AllOf(HasSubstr("input_0 = CIRCLEINPUT() f32[input_0_0, 3]"),
                      HasSubstr("a.b = CIRCLEINPUT() f32[2, a_b_1]"), HasSubstr("x = CIRCLEINPUT() f32[6]")));
}

TEST(Faults, ShapeErrorsNameTheModule) {
    Root root({f32("x", {1, 6, 4, 4})});
    auto& block = root.modules.insert<Module>("block");
    auto& linear = block.modules.insert<Nn::Linear>("fc", 5, 2);
    auto& conv = block.modules.insert<Nn::Conv2D>("conv", {.input = 3, .output = 4, .kernel = 1});
    auto& norm = block.modules.insert<Nn::BatchNorm2D>("bn", 1);
    EXPECT_THAT(root.fault([&](auto in) -> Tensors { return {linear.forward(in[0])}; }),
                HasSubstr("model.block.fc: linear(f32[1, 6, 4, 4], f32[2, 5], f32[2]): "));
    EXPECT_THAT(root.fault([&](auto in) -> Tensors { return {conv.forward(in[0])}; }),
                HasSubstr("model.block.conv: it takes 3 channels, but its input is f32[1, 6, 4, 4]"));
    EXPECT_THAT(root.fault([&](auto in) -> Tensors { return {norm.forward(in[0])}; }), HasSubstr("has 6 channels"));
    const auto reshape = [&](const Shape& shape) {
        return root.fault([&](auto in) -> Tensors { return {block.operations.insert<F::Reshape>(in[0], shape)}; });
    };
    EXPECT_THAT(reshape({5, -1}), HasSubstr("model.block: reshape(f32[1, 6, 4, 4]): "));
    EXPECT_THAT(reshape({-1, -1}), HasSubstr("only one extent"));
    EXPECT_THAT(reshape({"n", -1}), HasSubstr("no input has the dimension \"n\""));
}

TEST(Faults, WrongNamesGetSuggestions) {
    Root root({f32("x", {2})});
    auto& linear = root.modules.insert<Nn::Linear>("dense", 2, 2);
    EXPECT_THAT(root.fault([&](auto in) -> Tensors { return {root.modules.forward<Nn::Linear>("dence", in[0])}; }),
                AllOf(HasSubstr("model has no child \"dence\""), HasSubstr("did you mean \"dense\"?")));
    EXPECT_THAT(root.fault([&](auto) -> Tensors { return {linear.parameters.at("weights")}; }),
                AllOf(HasSubstr("model.dense has no parameter"), HasSubstr("did you mean \"weight\"?")));
    EXPECT_THAT(root.fault([&](auto in) -> Tensors { return {root.modules.forward<Nn::ReLU>("dense", in[0])}; }),
                HasSubstr("model.dense is used as another type"));
    for (const char* name : {"dense", "", "a..b", "a.", "*"}) EXPECT_THROW(root.modules.insert<Module>(name), Error);
    EXPECT_THROW(root.parameters.insert("dense", Weight{{}, {1}}), Error);
}

TEST(Faults, MisuseIsExplained) {
    Root root({f32("x", {2})});
    root.parameters.insert("open", Weight{{}, {"batch"}});
    EXPECT_THROW(root.operations.insert<F::Constant>(1), Error);
    EXPECT_THAT(root.fault([](auto in) -> Tensors { return {Nn::ReLU().forward(in[0])}; }),
                HasSubstr("modules.insert"));
    EXPECT_THAT(root.fault([](auto) -> Tensors { return {f32("y", {2})}; }), HasSubstr("does not come from this call"));
    EXPECT_THAT(root.fault([](auto) -> Tensors { return {}; }), HasSubstr("returns no tensor"));
    EXPECT_THAT(root.fault([](auto in) -> Tensors { return {in[0].named("y"), in[0].named("y")}; }),
                HasSubstr("two inputs or outputs named \"y\""));
    EXPECT_THAT(root.fault([&](auto) -> Tensors { return {root.parameters.at("open")}; }),
                HasSubstr("model.open: a weight's shape must be numbers"));
    root.signatures.push_back({.name = "forward"});
    EXPECT_THAT(root.fault(identity), HasSubstr("two specializations named \"forward\""));
    root.signatures.clear();
    EXPECT_THAT(root.fault(identity), HasSubstr("must list its inputs"));
}

TEST(Attention, GroupedHeadsBroadcastTheirKeys) {
    Root root({f32("q", {6, 1, 8}), f32("k", {2, "batch", 8}), f32("odd", {4, 3, 8})});
    Operations& ops = root.operations;
    const Graph graph = root.traced(
        [&](auto in) -> Tensors { return {ops.insert<F::Attention>(in[0], in[1], in[1], {.causal = true})}; });
    const Node& attention = graph.node(graph.nodes(0, Opcode::Attention).at(0));
    EXPECT_EQ(Mln::text_of(graph.type(attention.operands[1])), "f32[2, 1, batch, 8]");
    EXPECT_EQ(Mln::text_of(attention.extents("causal")), "[batch - 1]");
    EXPECT_THAT(root.fault([&](auto in) -> Tensors { return {ops.insert<F::Attention>(in[0], in[2], in[2])}; }),
                HasSubstr("6 query heads cannot be shared among 4 key heads"));
}

TEST(Control, RegionsCaptureValuesAndHoldTheirOwnWeights) {
    Root root({Tensor("flag", DType::Bool, {}), f32("x", {2})});
    root.parameters.insert("w", Weight{{}, {2}});
    Operations& ops = root.operations;
    const Graph graph = root.traced([&](auto in) {
        const Tensor w = root.parameters.at("w");
        return ops.insert<F::If>(
            in[0], [&] { return Tensors{ops.insert<F::Add>(in[1], w)}; }, [&] { return Tensors{w}; });
    });
    verify(graph);
    EXPECT_EQ(graph.node(graph.nodes(0, Opcode::If).at(0)).operands, (std::vector<Value>{{1}, {2}}));
    for (const RegionId arm : {1, 2}) EXPECT_EQ(graph.nodes(arm, Opcode::Weight).size(), 1);
}

TEST(Control, MisuseIsExplained) {
    Root root({Tensor("flag", DType::Bool, {}), f32("x", {2})});
    root.states.insert("memory", {{2}});
    Operations& ops = root.operations;
    const auto fault_of = [&](const F::If::Arm& arm) {
        return root.fault([&](auto in) { return ops.insert<F::If>(in[0], arm, [&] { return Tensors{in[1]}; }); });
    };
    EXPECT_THAT(fault_of([] { return Tensors{}; }), HasSubstr("returns no tensor"));
    EXPECT_THAT(fault_of([&] { return Tensors{ops.insert<F::Range>(2)}; }), HasSubstr("two arms' outputs differ"));
    EXPECT_THAT(fault_of([&] { return Tensors{root.states.at("memory")}; }), HasSubstr("state cannot be used within"));
    const auto leak = [&](auto in) {
        Tensors inner;
        const auto arm = [&] { return inner = {ops.insert<F::Abs>(in[1])}; };
        ops.insert<F::If>(in[0], arm, arm);
        return inner;
    };
    EXPECT_THAT(root.fault(leak), HasSubstr("can leave only as a result"));
}

TEST(Faults, SettingsAreChecked) {
    Root root({f32("x", {1, 4, 6, 6})});
    Operations& ops = root.operations;
    const auto fault_of = [&](const std::function<void(const Tensor&)>& use) {
        return root.fault([&](auto in) -> Tensors {
            use(in[0]);
            return {in[0]};
        });
    };
    EXPECT_THAT(fault_of([&](const auto& x) { ops.insert<F::Pad>(x, {{1, 2, 3}}); }), HasSubstr("two sides for each"));
    EXPECT_THAT(fault_of([&](const auto& x) { ops.insert<F::Interpolate>(x, {}); }),
                HasSubstr("either a size or a scale"));
    EXPECT_THAT(fault_of([&](const auto& x) { ops.insert<F::Unfold>(x, 1, 5, 1); }), HasSubstr("5 does not fit in 4"));
    EXPECT_THAT(fault_of([&](const auto& x) { ops.insert<F::Split>(x, 1, 0); }), HasSubstr("must be above 0"));
    EXPECT_THAT(fault_of([&](const auto& x) { ops.insert<F::Flatten>(x, 2, 1); }), HasSubstr("comes after"));
    EXPECT_THAT(fault_of([&](const auto& x) { ops.insert<F::GroupNorm>(x, 3); }), HasSubstr("cannot be in 3 groups"));
    EXPECT_THAT(fault_of([&](const auto& x) { ops.insert<F::AdaptiveAveragePool2D>(x, 4); }),
                HasSubstr("does not divide"));
    EXPECT_THAT(fault_of([&](const auto& x) { ops.insert<F::Conv1D>(x, x); }), HasSubstr("must have 3 axes"));
    EXPECT_THAT(fault_of([&](const auto& x) { ops.insert<F::MaxPool<2>>(x, {.kernel = {1, 2, 3}}); }),
                HasSubstr("3 sizes do not suit 2"));
    EXPECT_THAT(fault_of([&](const auto&) { ops.insert<F::Concat>(Tensors{}); }), HasSubstr("at least one tensor"));
    EXPECT_THAT(fault_of([&](const auto&) { ops.insert<F::Range>(0, 3, 0); }), HasSubstr("step cannot be 0"));
}

}  // namespace
}  // namespace Mln::Sdk
