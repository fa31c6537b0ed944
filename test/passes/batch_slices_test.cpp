// Taking a batch through the layers in slices.
#include "passes/batch_slices.hpp"

#include "passes/harness.hpp"

namespace Mln::Test {
namespace {

Request slices_up_to(NodeId last, int64_t slices = 2) {
    return {"SliceBatch", {last}, {{"slices", slices}}};
}

size_t count_of(const Graph& graph, Opcode opcode) {
    return graph.nodes(graph.entrypoints().front().region, opcode).size();
}

/// Slices up to the node before the last output, and gives the counts of slices and concatenations.
std::pair<size_t, size_t> cuts_and_joins(const std::string& nodes) {
    const Graph graph = graph_of(nodes);
    const Graph sliced = graph_after(nodes, {slices_up_to(graph.node(graph.nodes().back()).operands[0].node)});
    return {count_of(sliced, Opcode::Slice), count_of(sliced, Opcode::Concatenation)};
}

TEST(SliceBatch, FinishesOneSliceBeforeTheNext) {
    expect_steps("%1 = CIRCLEINPUT(shape = [4, 3]) %2 = EXP(%1) %3 = ADD(%2, %1) %4 = CIRCLEOUTPUT(%3)",
                 {slices_up_to(3)},
                 R"(%1 = CIRCLEINPUT(shape = [4, 3])
                    %5 = SLICE(%1, begin = [0, 0], size = [2, 3]) %6 = EXP(%5) %7 = ADD(%6, %5)
                    %8 = SLICE(%1, begin = [2, 0], size = [2, 3]) %9 = EXP(%8) %10 = ADD(%9, %8)
                    %11 = CONCATENATION(%7, %10, axis = 0) %4 = CIRCLEOUTPUT(%11))");
}

TEST(SliceBatch, GoesThroughTheLayersOfImagesAndOfTokens) {
    EXPECT_EQ(cuts_and_joins(R"(%1 = CIRCLEINPUT(shape = [4, 3, 5, 5]) %2 = TRANSPOSE(%1, permutation = [0, 2, 3, 1])
        %3 = PAD(%2, before = [0, 1, 1, 0], after = [0, 0, 1, 0]) %4 = WEIGHT(key = "w", shape = [4, 3, 3, 3])
        %5 = CONV_2D(%3, %4) %6 = WEIGHT(key = "b", shape = [4]) %7 = MUL(%5, %6) %8 = MEAN(%7, axes = [1, 2])
        %9 = CIRCLEOUTPUT(%8))"),
              std::pair(size_t{2}, size_t{1}));
    // The mask is cut too, and a result on the way is joined for its own output.
    EXPECT_EQ(cuts_and_joins(R"(%1 = CIRCLEINPUT(shape = [4, 3, 6]) %2 = CIRCLEINPUT(shape = [4, 1, 1, 3])
        %3 = WEIGHT(key = "s", shape = [6]) %4 = LAYER_NORM(%1, %3) %5 = RESHAPE(%4, shape = [12, 6])
        %6 = WEIGHT(key = "w", shape = [12, 6]) %7 = FULLY_CONNECTED(%5, %6) %8 = RESHAPE(%7, shape = [4, 2, 3, 6])
        %9 = ATTENTION(%8, %8, %8, %2) %10 = BATCH_MATMUL(%9, %6, adjoint_right = 1) %11 = SOFTMAX(%10)
        %12 = CIRCLEOUTPUT(%7) %13 = CIRCLEOUTPUT(%11))"),
              std::pair(size_t{4}, size_t{2}));
}

TEST(SliceBatch, LeavesAConcatenationThatAReductionCanJoin) {
    graph_after("%1 = CIRCLEINPUT(shape = [2, 3]) %2 = MEAN(%1, axes = [1]) %3 = CIRCLEOUTPUT(%2)",
                {slices_up_to(2), {"GroupWithReader", {5}}});
}

TEST(SliceBatch, RefusesWhatMixesTheItems) {
    for (const std::string node :
         {"SOFTMAX(%1, axis = 0)", "SUM(%1, axes = [0])", "TRANSPOSE(%1, permutation = [1, 0])",
          "REVERSE_V2(%1, axes = [0])", "BATCH_MATMUL(%1, %1)", "RESHAPE(%1, shape = [1, 16])",
          "PAD(%1, before = [2, 0], after = [0, 0])", "CUMSUM(%1)", "CONCATENATION(%1, %1, axis = 0)"})
        expect_refusal("%1 = CIRCLEINPUT(shape = [4, 4]) %2 = " + node + " %3 = CIRCLEOUTPUT(%2)", slices_up_to(2),
                       "cannot be computed in 2 slices");
}

TEST(SliceBatch, Refusals) {
    const std::string start = "%1 = CIRCLEINPUT(shape = [4, 4]) %2 = EXP(%1) ";
    const std::string squared = start + "%3 = FULLY_CONNECTED(%2, %2) %4 = CIRCLEOUTPUT(%3)";
    expect_refusal(squared, slices_up_to(3), "FULLY_CONNECTED %3 needs all of EXP %2");
    expect_refusal(start + "%3 = SUM(%2, axes = [0]) %4 = DIV(%2, %3) %5 = CIRCLEOUTPUT(%4)", slices_up_to(4),
                   "SUM %3 needs all of EXP %2");
    expect_refusal(squared, slices_up_to(2, 3), "cannot be computed in 3 slices");
    expect_refusal(squared, slices_up_to(2, 1), "from 2 to 64 slices");
    expect_refusal("%1 = CIRCLEINPUT(shape = [n, 4]) %2 = EXP(%1) %3 = CIRCLEOUTPUT(%2)", slices_up_to(2), "cannot be");
    expect_refusal("%1 = CIRCLEINPUT(shape = [4, 4], state = 1) %2 = EXP(%1) %3 = CIRCLEOUTPUT(%2)", slices_up_to(2),
                   "reads state");
}

TEST(BatchSlices, TakeTheLargeLayersOfALargeBatch) {
    const auto layers_after = [](int64_t batch) {
        Recorder<Graph> recorder(graph_of(fmt::format(
            R"(%1 = CIRCLEINPUT(shape = [{}, 56, 56, 128]) %2 = WEIGHT(key = "w", shape = [128, 1, 1, 128])
               %3 = CONV_2D(%1, %2) %4 = CONV_2D(%3, %2) %5 = MEAN(%4, axes = [1, 2])
               %6 = WEIGHT(key = "classes", shape = [1000, 128]) %7 = FULLY_CONNECTED(%5, %6) %8 = CIRCLEOUTPUT(%7))",
            batch)));
        run_pass(recorder, "batch-slices");
        return std::vector{count_of(recorder.ir(), Opcode::Conv2D), count_of(recorder.ir(), Opcode::FullyConnected)};
    };
    EXPECT_THAT(layers_after(2), testing::ElementsAre(2, 1));
    EXPECT_THAT(layers_after(6), testing::ElementsAre(12, 1));
}

}  // namespace
}  // namespace Mln::Test
