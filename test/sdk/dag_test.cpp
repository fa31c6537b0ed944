// Programs of the DAG builder, by themselves and within a module.
#include <gmock/gmock.h>

#include <mln/sdk/dag.hpp>

#include "sdk/hooks.hpp"
#include "sdk/root.hpp"

namespace Mln::Sdk {
namespace {

using testing::HasSubstr;
namespace F = Functional;

Dag::GraphProgram projection() {
    const auto dense = Dag::dag_module([](Dag::DagBuilder& g, const std::vector<Dag::GraphValue>& in) {
        return std::vector{g.matmul(in[0], g.parameter("weight", {{3, 3}}))};
    });
    return Dag::dag([&](Dag::DagBuilder& g) {
        const Dag::GraphValue x = g.input("x", {{"rows", 3}});
        g.reshape(g.module(dense, {g.elu(x, 0.5, "act")}, "dense")[0], {3, "rows"});
    });
}

TEST(Dag, ProgramListsItsNodesAndOutputs) {
    const Dag::GraphProgram program = projection();
    EXPECT_EQ(join_as(program.nodes(), std::mem_fn(&Dag::GraphNodeDefinition::id)),
              "x, act, dense.weight, dense.matmul_3, reshape_4");
    const Dag::GraphNodeDefinition& act = program.nodes()[1];
    EXPECT_EQ(act.operation, "elu");
    EXPECT_EQ(act.inputs.at(0).node_id(), "x");
    EXPECT_EQ(std::get<double>(act.attributes.at("alpha")), 0.5);
    ASSERT_EQ(program.outputs().size(), 1);
    EXPECT_EQ(program.outputs()[0].node_id(), "reshape_4");
    EXPECT_EQ(program.outputs()[0].spec().shape, (Shape{3, "rows"}));
}

TEST(Dag, ProgramRunsWithinAModule) {
    Root root({f32("x", {"batch", 3}), f32("wide", {2, 4})});
    auto& head = root.modules.insert<Dag::ProgramModule>("head", projection());
    const Graph graph = root.traced([&](auto in) -> Tensors {
        projection();  // Defining one meanwhile does not disturb the model.
        return {root.modules.forward<Dag::ProgramModule>("head", in[0])};
    });
    EXPECT_EQ(outline(graph), R"(
%1 x = CIRCLEINPUT() f32[batch, 3]
%2 wide = CIRCLEINPUT() f32[2, 4]
%3 model.head.act = ELU(%1) f32[batch, 3]
%4 model.head.dense.weight = WEIGHT() f32[3, 3]
%5 model.head.dense.matmul_3 = BATCH_MATMUL(%3, %4) f32[batch, 3]
%6 model.head.reshape_4 = RESHAPE(%5) f32[3, batch]
%7 output_0 = CIRCLEOUTPUT(%6)
)");
    EXPECT_EQ(graph.node(4).text("key"), "head.dense.weight");
    EXPECT_THAT(root.fault([&](auto in) -> Tensors { return {head.forward(in[1])}; }),
                HasSubstr("model.head: its input \"x\" is f32[rows, 3], but is given f32[2, 4]"));
    EXPECT_THAT(root.fault([&](const auto&) { return head.forward(Tensors{}); }), HasSubstr("takes 1 input(s)"));
}

TEST(Dag, HooksReachAModulesOutput) {
    Root root({f32("x", {"batch", 3})});
    auto& head = root.modules.insert<Dag::ProgramModule>("head", projection());
    const auto residual = [](Module& module, const Tensor& output, std::span<const Tensor> inputs) {
        return module.operations.insert<F::Add>(output, inputs[0]);
    };
    Hooks hooks({{"model.head.dense", "test:residual", residual}});
    EXPECT_THAT(outline(root.traced([&](auto in) -> Tensors { return {head.forward(in[0])}; })), HasSubstr(R"(
%4 model.head.dense.matmul_3 = BATCH_MATMUL(%2, %3) f32[batch, 3]
%5 model.head.dense = ADD(%4, %2) f32[batch, 3]
%6 model.head.reshape_4 = RESHAPE(%5) f32[3, batch]
)"));
}

TEST(Dag, OpenExtentsAndNodesOfSeveralOutputs) {
    constexpr int64_t open = Tensor::Dynamic;
    const Dag::GraphProgram program = Dag::dag([](Dag::DagBuilder& g) {
        const Dag::GraphValue flat = g.flatten(g.input("x", {{open, open, open, open}}));
        g.op("best", {flat}, [](Operations& ops, const Tensors& in) {
            const auto [values, indices] = ops.insert<F::TopK>(in[0], 2);
            return Tensors{values, indices};
        });
    });
    EXPECT_EQ(program.nodes()[1].outputs[0].spec().shape[0].text(), "x_0 * x_1 * x_2 * x_3");
    EXPECT_EQ(program.outputs().at(1).output_index(), 1);
    EXPECT_EQ(program.outputs().at(1).spec().dtype, DType::Int64);
}

TEST(Dag, MisuseIsExplained) {
    const auto fault_of = [](const std::function<void(Dag::DagBuilder&, const Dag::GraphValue&)>& use) {
        return message_of([&] { Dag::dag([&](Dag::DagBuilder& g) { use(g, g.input("x", {{1, 4, 5, 5}})); }); });
    };
    const auto three = Dag::SymbolicInit::from({1, 2, 3});
    EXPECT_THAT(fault_of([](auto& g, const auto& x) { g.relu(x, "x"); }), HasSubstr("two nodes have the id \"x\""));
    EXPECT_THAT(fault_of([](auto& g, const auto& x) { g.relu(x, "a.*"); }), HasSubstr("cannot be an id"));
    EXPECT_THAT(fault_of([](auto& g, const auto&) { g.relu(projection().outputs()[0]); }),
                HasSubstr("another program"));
    EXPECT_THAT(fault_of([](auto& g, const auto& x) { g.conv2d(x, x, {}, 1, 0, 1, 2); }), HasSubstr("in 2 group(s)"));
    EXPECT_THAT(fault_of([](auto& g, const auto&) { g.parameter("w", {{"n"}}); }), HasSubstr("must be sizes"));
    EXPECT_THAT(fault_of([](auto& g, const auto&) { g.constant("c", {{2}}); }), HasSubstr("needs an initialiser"));
    EXPECT_THAT(fault_of([&](auto& g, const auto&) { g.constant("c", {.shape = {2}, .init = three}); }),
                HasSubstr("needs 2 reals"));
    EXPECT_THAT(message_of([] { Dag::dag([](Dag::DagBuilder&) {}); }), HasSubstr("at least one node"));
}

}  // namespace
}  // namespace Mln::Sdk
