// Computing only what a slice keeps.
#include "passes/harness.hpp"

namespace Mln::Test {
namespace {

using testing::ElementsAre;

const std::string rows = R"(%1 = CIRCLEINPUT(shape = [2, n, 6]) %2 = WEIGHT(key = "w", shape = [6, 6])
                            %3 = WEIGHT(key = "b", shape = [6]) )";
const std::string last_row = "begin = [0, n - 1, 0], size = [2, 1, 6])";

/// The shapes of the results of one opcode, after the pass.
std::vector<std::string> hoisted_shapes(const std::string& nodes, Opcode opcode) {
    const Graph graph = graph_of(nodes);
    Recorder<Graph> recorder(graph);
    run_pass(recorder, "slice-hoisting");
    expect_sound(graph, recorder);
    std::vector<std::string> shapes;
    for (const NodeId id : recorder.ir().nodes(0, opcode))
        shapes.push_back(text_of(recorder.ir().node(id).results[0].shape));
    return shapes;
}

TEST(HoistSlice, SlicesTheOperandsThatHaveTheAxis) {
    expect_steps(rows + "%4 = FULLY_CONNECTED(%1, %2, %3) %5 = SLICE(%4, " + last_row + " %6 = CIRCLEOUTPUT(%5)",
                 {{"HoistSlice", {5}}},
                 rows + "%7 = SLICE(%1, " + last_row + " %8 = FULLY_CONNECTED(%7, %2, %3) %6 = CIRCLEOUTPUT(%8)");
}

TEST(HoistSlice, KeepsTheMeaningAlongEveryAxisThatItAccepts) {
    const std::string inputs = R"(%1 = CIRCLEINPUT(shape = [4, 4, 4]) %2 = CIRCLEINPUT(shape = [1, 4, 4])
                                  %3 = CIRCLEINPUT(shape = [4, 4]) %4 = CIRCLEINPUT(shape = [4]) )";
    const std::array parts{"[1, 0, 0], size = [2, 4, 4]", "[0, 1, 0], size = [4, 2, 4]", "[0, 0, 1], size = [4, 4, 2]"};
    const std::map<std::string, std::string> accepted_axes{
        {"ADD(%1, %3)", "012"},
        {"FULLY_CONNECTED(%1, %3, %4)", "01"},
        {"LAYER_NORM(%1, %4, %4)", "01"},
        {"SOFTMAX(%1, axis = 1)", "02"},
        {"BATCH_MATMUL(%1, %2)", "012"},
        {"BATCH_MATMUL(%3, %1, adjoint_left = 1, adjoint_right = 1)", "012"},
        {"ATTENTION(%2, %1, %2, %3, causal = [0])", "01"},
        {"TRANSPOSE(%1, permutation = [1, 2, 0])", "012"},
        {"INSTANCE_NORM(%1, %4)", ""},
    };
    for (const auto& [node, expected] : accepted_axes) {
        std::string axes;
        for (size_t axis = 0; axis < parts.size(); ++axis) {
            const Graph graph = graph_of(
                fmt::format("{} %5 = {} %6 = SLICE(%5, begin = {}) %7 = CIRCLEOUTPUT(%6)", inputs, node, parts[axis]));
            Recorder<Graph> recorder(graph);
            if (!try_step(recorder, {"HoistSlice", {6}})) axes += std::to_string(axis);
            expect_sound(graph, recorder);
        }
        EXPECT_EQ(axes, expected) << node;
    }
}

TEST(HoistSlice, Refusals) {
    const Request step{"HoistSlice", {5}};
    const std::string slice = " %5 = SLICE(%4, " + last_row;
    expect_refusal(rows + "%4 = EXP(%1)" + slice, {"HoistSlice", {4}}, "is no SLICE");
    expect_refusal(rows + "%4 = EXP(%1)" + slice + " %6 = NEG(%4)", step, "another reader");
    expect_refusal(rows + "%4 = EXP(%1) fused" + slice, step, "already grouped");
    expect_refusal(rows + "%4 = EXP(%1) policy(exact)" + slice, step, "different policies");
    expect_refusal(rows + "%5 = SLICE(%3, begin = [1], size = [1])", step, "is a constant");
    expect_refusal(rows + "%4 = RESHAPE(%1, shape = [2 * n, 6]) %5 = SLICE(%4, begin = [1, 0], size = [1, 6])", step,
                   "position by position");
}

TEST(SliceHoisting, LeavesOnlyKeysAndValuesOfALastLayerWhole) {
    const std::string layer = rows + R"(
        %4 = FULLY_CONNECTED(%1, %2) %5 = RESHAPE(%4, shape = [2, n, 2, 3]) %6 = TRANSPOSE(%5, permutation = [0, 2, 1, 3])
        %7 = FULLY_CONNECTED(%1, %2, %3) %8 = RESHAPE(%7, shape = [2, n, 2, 3])
        %9 = TRANSPOSE(%8, permutation = [0, 2, 1, 3]) %10 = ATTENTION(%6, %9, %9, causal = [0])
        %11 = TRANSPOSE(%10, permutation = [0, 2, 1, 3]) %12 = RESHAPE(%11, shape = [2, n, 6])
        %13 = FULLY_CONNECTED(%12, %2) %14 = ADD(%13, %1) %15 = LAYER_NORM(%14, %3) %16 = FULLY_CONNECTED(%15, %2)
        %17 = MUL(%16, %16) %18 = ADD(%17, %14) %19 = SLICE(%18, )" +
                              last_row + " %20 = CIRCLEOUTPUT(%19)";
    EXPECT_THAT(hoisted_shapes(layer, Opcode::FullyConnected),
                ElementsAre("[2, 1, 6]", "[2, n, 6]", "[2, 1, 6]", "[2, 1, 6]"));
    EXPECT_THAT(hoisted_shapes(layer + " %21 = CIRCLEOUTPUT(%14)", Opcode::FullyConnected),
                ElementsAre("[2, n, 6]", "[2, n, 6]", "[2, n, 6]", "[2, 1, 6]"));
}

TEST(SliceHoisting, LeavesEpiloguesAndSlicesThatKeepMost) {
    const std::string layer = rows + "%4 = FULLY_CONNECTED(%1, %2) %5 = TANH(%4) %6 = SLICE(%5, ";
    for (const char* part : {"begin = [0, 0, 1], size = [2, n, 1])", "begin = [0, 1, 0], size = [2, n - 1, 6])"})
        EXPECT_THAT(hoisted_shapes(layer + part + " %7 = CIRCLEOUTPUT(%6)", Opcode::Tanh), ElementsAre("[2, n, 6]"));
}

}  // namespace
}  // namespace Mln::Test
