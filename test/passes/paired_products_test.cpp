// The step that pairs the terms of a matrix product, and where its pass takes it.
#include "passes/paired_products.hpp"

#include "passes/harness.hpp"

namespace Mln::Test {
namespace {

std::string layer(const std::string& rows, int columns, int depth, const std::string& policy = "") {
    return fmt::format(R"(%1 = CIRCLEINPUT(shape = [{0}, {2}]) %2 = WEIGHT(key = "w", shape = [{1}, {2}])
                          %3 = WEIGHT(key = "b", shape = [{1}]) %4 = FULLY_CONNECTED(%1, %2, %3) {3}
                          %5 = CIRCLEOUTPUT(%4))",
                       rows, columns, depth, policy);
}

TEST(UsePairedProducts, KeepsTheMeaningAndTakesNoOtherRewrite) {
    for (const std::string& nodes : {layer("n, 3", 5, 48), layer("1", 1, 1), layer("7", 3, 101)}) {
        const Graph graph = graph_of(nodes);
        Recorder<Graph> recorder(graph);
        ASSERT_EQ(try_step(recorder, {"UsePairedProducts", {4}}), accepted);
        const NodeId product = recorder.ir().nodes(0, Opcode::FullyConnected).at(0);
        EXPECT_THAT(try_step(recorder, {"UsePairedProducts", {product}}).value_or(""), testing::HasSubstr("paired"));
        for (const GraphPass& pass : graph_passes()) pass.run(recorder);
        expect_sound(graph, recorder);
    }
}

TEST(UsePairedProducts, Refusals) {
    const Request step{"UsePairedProducts", {4}};
    expect_refusal(layer("n", 5, 48), {step.type, {3}}, "is no FULLY_CONNECTED");
    expect_refusal(layer("n", 5, 48, "policy(exact)"), step, "is exact");
    expect_refusal(layer("n", 5, 48, "policy(device = cuda)"), step, "not on the CPU");
    expect_refusal(layer("n", 5, 48, "policy(dtype = f16)"), step, "does not compute in f32");
    expect_refusal("%1 = CIRCLEINPUT(shape = [5, 48]) %4 = FULLY_CONNECTED(%1, %1)", step, "not a plain constant");
}

TEST(PairedProducts, AreChosenForLargeLayersWithWeightsOfTheirOwn) {
    const auto steps = [](const std::string& nodes) {
        Recorder<Graph> recorder(graph_of(nodes));
        choose_paired_products(recorder, [&](const std::string&) {
            return std::vector<float>(product(recorder.ir().type({2}).shape).evaluate({}), 1.0F);
        });
        return recorder.steps().size();
    };
    EXPECT_EQ(steps(layer("4 * n", 128, 144)), 1);
    for (const std::string& nodes : {layer("n", 128, 144), layer("32", 64, 144), layer("32", 128, 96),
                                     layer("32", 128, 145), layer("32", 128, 144) + " %6 = CIRCLEOUTPUT(%2)"})
        EXPECT_EQ(steps(nodes), 0) << nodes;
}

}  // namespace
}  // namespace Mln::Test
