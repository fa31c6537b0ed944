// Finding attention, norms and GELU in their formulas, leaving near misses alone, and the steps that follow.
#include "passes/harness.hpp"
#include "support/faulty_texts.hpp"

namespace Mln::Test {
namespace {

using testing::ElementsAre;
using Changes = std::vector<std::pair<std::string, std::string>>;

std::string number(int id, const std::string& value) {
    return fmt::format(R"( %{} = CIRCLECONST(dtype = "f32", shape = [], reals = [{}]) )", id, value);
}

/// What is computed at run time after sound steps.
std::vector<std::string> opcodes_after(const std::string& nodes, const std::vector<Request>& requests) {
    const Graph graph = graph_after(nodes, requests);
    std::vector<std::string> opcodes;
    for (const NodeId id : graph.nodes())
        if (const Node& node = graph.node(id); !node.is_constant() && graph.category(id) != Category::Boundary)
            opcodes.emplace_back(name_of(node.opcode));
    return opcodes;
}

const std::string attention = number(1, "0.5") + R"(
    %2 = CIRCLEINPUT(shape = [2, n, 4]) %3 = CIRCLEINPUT(shape = [2, 5, 4]) %4 = CIRCLEINPUT(shape = [5])
    %5 = BATCH_MATMUL(%2, %3, adjoint_right = 1) %6 = MUL(%5, %1) %7 = ADD(%6, %4) %8 = SOFTMAX(%7)
    %9 = BATCH_MATMUL(%8, %3) %10 = CIRCLEOUTPUT(%9))";

TEST(RecognizeAttention, TakesTheScaleAndTheMask) {
    EXPECT_THAT(opcodes_after(attention, {{"RecognizeAttention", {9}}}), ElementsAre("ATTENTION"));
}

TEST(RecognizeAttention, TakesAScaleThatIsComputedFromAnOpenShape) {
    const std::string nodes = replaced(attention, number(1, "0.5"), R"(%11 = EXTENTS(values = [2, n, 4])
                %12 = SLICE(%11, begin = [2], size = [1]) %13 = CAST(%12, dtype = "f32") %1 = RSQRT(%13))");
    const Graph graph = graph_of(nodes);
    Recorder<Graph> recorder(graph);
    for (const char* pass : {"constant-folding", "recognition"}) run_pass(recorder, pass);
    expect_sound(graph, recorder);
    EXPECT_EQ(recorder.ir().node(recorder.ir().nodes(0, Opcode::Attention).at(0)).real("scale"), 0.5);
    expect_refusal(replaced(nodes, "begin = [2]", "begin = [1]"), {"ConstantFolding", {12}}, "not a constant");
}

TEST(RecognizeAttention, LeavesNearMisses) {
    const Request step{"RecognizeAttention", {9}};
    for (const auto& [from, to] : Changes{{"SOFTMAX(%7)", "SOFTMAX(%7, axis = 1)"},
                                          {"SOFTMAX(%7)", "LOG_SOFTMAX(%7)"},
                                          {"ADD(%6, %4)", "MUL(%6, %4)"},
                                          {"ADD(%6, %4)", "SUB(%4, %6)"},
                                          {"MUL(%5, %1)", "DIV(%1, %5)"},
                                          {"MUL(%5, %1) %7 = ADD(%6, %4)", "ADD(%5, %4) %7 = TANH(%6)"}})
        expect_refusal(replaced(attention, from, to), step, "does not weigh values");
    expect_refusal(attention + " %11 = CIRCLEOUTPUT(%8)", step, "also reads");
    expect_refusal(replaced(attention, "(%8, %3)", "(%8, %3) policy(exact)"), step, "is exact");
    expect_refusal(replaced(attention, "SOFTMAX(%7)", "SOFTMAX(%7) policy(exact)"), step, "different policies");
}

const std::string norm = number(1, "0.01") + R"(
    %2 = CIRCLEINPUT(shape = [5, 5]) %3 = WEIGHT(key = "scale", shape = [5]) %4 = MEAN(%2, axes = [1], keep_dims = 1)
    %5 = SUB(%2, %4) %6 = SQUARE(%5) %7 = MEAN(%6, axes = [-1], keep_dims = 1) %8 = ADD(%7, %1) %9 = RSQRT(%8)
    %10 = MUL(%5, %9) %11 = MUL(%10, %3) %12 = CIRCLEOUTPUT(%11))";

TEST(RecognizeNorm, TellsLayerNormsFromRmsNorms) {
    const Request step{"RecognizeNorm", {11}};
    EXPECT_THAT(opcodes_after(norm, {step}), ElementsAre("LAYER_NORM"));
    EXPECT_THAT(opcodes_after(replaced(norm, "axes = [1]", "axes = [0]"), {step}),
                ElementsAre("MEAN", "SUB", "RMS_NORM"));
}

TEST(RecognizeNorm, LeavesNearMisses) {
    const Request step{"RecognizeNorm", {11}};
    for (const auto& [from, to] : Changes{{"axes = [-1]", "axes = [0]"},
                                          {"axes = [-1], keep_dims = 1", "axes = [-1], keep_dims = 0"},
                                          {"MEAN(%6", "SUM(%6"},
                                          {"SQUARE", "ABS"},
                                          {"RSQRT", "SQRT"},
                                          {"MUL(%5, %9)", "MUL(%2, %9)"},
                                          {"shape = [5])", "shape = [5, 1])"}})
        expect_refusal(replaced(norm, from, to), step, "does not end the formula");
    expect_refusal(norm + " %13 = CIRCLEOUTPUT(%7)", step, "also reads");
}

const std::string gelu = number(1, "0.5") + number(2, "1.0") + number(3, "1.4142135") + R"(
    %4 = CIRCLEINPUT(shape = [n, 5]) %5 = DIV(%4, %3) %6 = ERF(%5) %7 = ADD(%6, %2) %8 = MUL(%1, %7) %9 = MUL(%8, %4)
    %10 = CIRCLEOUTPUT(%9))";

TEST(RecognizeGelu, TakesOnlyItsOwnConstants) {
    const Request step{"RecognizeGelu", {9}};
    EXPECT_THAT(opcodes_after(gelu, {step}), ElementsAre("GELU"));
    for (const auto& [from, to] :
         Changes{{"1.4142135", "1.4142"}, {"0.5", "0.501"}, {"ERF", "TANH"}, {"ADD", "SUB"}, {"%8, %4", "%8, %5"}})
        expect_refusal(replaced(gelu, from, to), step, "does not end the formula");
    expect_refusal(gelu + " %11 = CIRCLEOUTPUT(%6)", step, "also reads");
}

TEST(SinkReshape, PassesWhatItsAxesAllow) {
    const std::string split =
        "%1 = CIRCLEINPUT(shape = [n, 6]) %2 = CIRCLEINPUT(shape = [2, 3]) "
        "%3 = RESHAPE(%1, shape = [n, 2, 3]) %4 = ADD(%3, %2) %5 = CIRCLEOUTPUT(%4)";
    const Request step{"SinkReshape", {3, 4}};
    EXPECT_THAT(opcodes_after(split, {step}), ElementsAre("RESHAPE", "ADD", "RESHAPE"));
    EXPECT_THAT(opcodes_after(replaced(split, "ADD(%3, %2)", "TRANSPOSE(%3, permutation = [1, 2, 0])"), {step}),
                ElementsAre("TRANSPOSE", "RESHAPE"));
    expect_refusal(replaced(split, "ADD(%3, %2)", "TRANSPOSE(%3, permutation = [1, 0, 2])"), step, "parts axes");
    expect_refusal(replaced(split, "ADD(%3, %2)", "SOFTMAX(%3)"), step, "neither elementwise");
    expect_refusal(replaced(split, "[2, 3]", "[3]"), step, "only some of the axes");
    expect_refusal(replaced(split, "[2, 3]", "[2, 1, 2, 3]"), step, "broadcasts");
}

const std::string heads = R"(
    %1 = CIRCLEINPUT(shape = [7, 12]) %2 = SLICE(%1, begin = [0, 6], size = [7, 6]) %3 = RESHAPE(%2, shape = [7, 2, 3])
    %4 = TRANSPOSE(%3, permutation = [1, 0, 2]) %5 = CIRCLEINPUT(shape = [2, 17, 3])
    %6 = ATTENTION(%4, %5, %5, causal = [2]) %7 = CIRCLEOUTPUT(%6))";

TEST(UseBlockedAttention, KeepsTheMeaning) {
    const Request step{"UseBlockedAttention", {6}};
    EXPECT_THAT(opcodes_after(heads, {step}), testing::Contains("ATTENTION"));
    expect_refusal(heads, {step.type, {4}}, "is no ATTENTION");
    expect_refusal(replaced(heads, "causal = [2]", "online = 1"), step, "online already");
    expect_refusal(replaced(heads, "causal = [2])", "causal = [2]) policy(exact)"), step, "is exact");
    expect_refusal(replaced(heads, "causal = [2])", "causal = [2]) policy(device = cuda)"), step, "not on the CPU");
    expect_refusal("%1 = CIRCLEINPUT(shape = [7, n]) %6 = ATTENTION(%1, %1, %1)", step, "not a constant");
}

TEST(FuseRearrangement, MakesSubscriptsOfTheSplitIntoHeads) {
    const auto step = [](int64_t operand) { return Request{"FuseRearrangement", {6}, {{"operand", operand}}}; };
    expect_steps(heads, {step(0)}, R"(
        %1 = CIRCLEINPUT(shape = [7, 12]) %5 = CIRCLEINPUT(shape = [2, 17, 3])
        %8 = SLICE(%1, begin = [0, 6], size = [7, 6]) fused %9 = RESHAPE(%8, shape = [7, 2, 3], axiswise = 1) fused
        %10 = TRANSPOSE(%9, permutation = [1, 0, 2]) fused %6 = ATTENTION(%10, %5, %5, causal = [2])
        %7 = CIRCLEOUTPUT(%6))");
    expect_refusal(heads, step(1), "is no rearrangement");
    expect_refusal(heads, step(3), "has no operand 3");
}

}  // namespace
}  // namespace Mln::Test
