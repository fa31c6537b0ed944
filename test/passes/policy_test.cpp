// The steps and passes that carry out a policy's device and dtype.
#include <algorithm>

#include "graph/lower.hpp"
#include "graph/text.hpp"
#include "loop/text.hpp"
#include "ops/interpreter.hpp"
#include "passes/harness.hpp"
#include "passes/transformations.hpp"

namespace Mln::Test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const std::string x = "%1 = CIRCLEINPUT(shape = [n, 3, 5]) ";
const std::string matrix = R"(%2 = WEIGHT(key = "w", shape = [7, 5]) )";
const std::string cuda = " policy(device = cuda) ", f16 = " policy(dtype = f16) ";
const NodePolicy on_cuda{.device = Device::Cuda}, in_f16{DType::Float16};
constexpr double f16_tolerance = 3e-3;

std::string storage_cast(int id, int operand, const char* dtype, const char* placement) {
    return fmt::format(R"(%{} = CAST(%{}, dtype = "{}", storage = 1) {} {})", id, operand, dtype, placement, f16);
}

/// Nodes that have no policy get this one.
Graph graph_with(const NodePolicy& policy, const std::string& nodes) {
    Graph graph = graph_of(nodes);
    for (const NodeId id : graph.nodes())
        if (graph.node(id).annotations == Annotations{}) graph.annotate(id, {policy});
    return graph;
}

Recorder<Graph> after_passes(const Graph& graph, bool only_required = false) {
    Recorder<Graph> recorder(graph);
    for (const GraphPass& pass : graph_passes())
        if (pass.required || !only_required) pass.run(recorder);
    return recorder;
}

bool chooses(const std::string& type, const NodePolicy& policy, const std::string& nodes) {
    return std::ranges::count(after_passes(graph_with(policy, nodes)).steps(), type, &Step::type) > 0;
}

/// The types of the arguments of each call.
std::vector<std::string> signatures(const Graph& graph) {
    const Program program = lower(graph);
    std::vector<std::string> calls;
    for (const Host::Statement& statement : program.functions[0].body)
        if (const auto* call = std::get_if<Host::Call>(&statement.node))
            calls.push_back(join_as(
                std::ranges::find(program.kernels, call->kernel, &Kernel::name)->arguments,
                [](const KernelBuffer& each) { return name_of(each.dtype); }, " "));
    return calls;
}

std::vector<std::string> signatures_in_f16(const std::string& nodes) {
    const Graph graph = graph_with(in_f16, nodes);
    const Recorder<Graph> recorder = after_passes(graph);
    expect_sound(graph, recorder, f16_tolerance);
    return signatures(recorder.ir());
}

TEST(KeepOnHost, ChangesOnlyTheDevice) {
    expect_steps(x + "%2 = CUMSUM(%1) policy(dtype = f16, device = cuda) %3 = CIRCLEOUTPUT(%2)", {{"KeepOnHost", {2}}},
                 x + "%2 = CUMSUM(%1)" + f16 + "%3 = CIRCLEOUTPUT(%2)");
}

TEST(KeepOnHost, Refuses) {
    expect_refusal(x + cuda, {"KeepOnHost", {1}}, "not computed by a kernel");
    expect_refusal(matrix + cuda, {"KeepOnHost", {2}}, "not computed by a kernel");
    expect_refusal(x + "%2 = EXP(%1)", {"KeepOnHost", {2}}, "on the host already");
    for (const NodeId id : {2, 3})
        expect_refusal(x + "%2 = EXP(%1) fused" + cuda + "%3 = NEG(%2)" + cuda, {"KeepOnHost", {id}},
                       "already grouped");
}

TEST(CpuFallback, TakesWhatHasNoWidth) {
    const auto falls_back = [](const std::string& shape, const std::string& node) {
        return chooses("KeepOnHost", on_cuda,
                       fmt::format(R"(%1 = CIRCLEINPUT(shape = [{}]) %2 = CIRCLEINPUT(dtype = "i32", shape = [99])
                                      %3 = {} %4 = CIRCLEOUTPUT(%3))",
                                   shape, node));
    };
    EXPECT_TRUE(falls_back("99, 99", "WHERE(%1)"));
    EXPECT_TRUE(falls_back("99", "UNIQUE(%1)"));
    EXPECT_TRUE(falls_back("n, 99", "TOPK_V2(%1, k = [5])"));
    EXPECT_FALSE(falls_back("99, 99", "TOPK_V2(%1, k = [5])"));
    EXPECT_TRUE(falls_back("n, 99", "CUMSUM(%1, axis = 1)"));
    EXPECT_FALSE(falls_back("n, 99", "CUMSUM(%1, axis = 0)"));
    EXPECT_FALSE(falls_back("n, 9", "CUMSUM(%1, axis = -1)"));
    EXPECT_TRUE(falls_back("99, 3", "SEGMENT_SUM(%1, %2, segments = [4])"));
    EXPECT_FALSE(falls_back("99, 64", "SEGMENT_SUM(%1, %2, segments = [4])"));
    EXPECT_FALSE(falls_back("99", "EXP(%1)"));
}

TEST(Borders, TransposesCancelAcrossThemButKernelsSpanNoDevices) {
    const std::string swap = ", permutation = [0, 2, 1])";
    const Graph graph = graph_of(x + "%2 = TRANSPOSE(%1" + swap + cuda + "%3 = EXP(%2)" + cuda + "%4 = NEG(%3)" +
                                 "%5 = TRANSPOSE(%4" + swap + f16 + "%6 = CIRCLEOUTPUT(%5)");
    const Recorder<Graph> recorder = after_passes(graph);
    expect_sound(graph, recorder);
    EXPECT_THAT(recorder.ir().nodes(0, Opcode::Transpose), IsEmpty());
    EXPECT_THAT(signatures(recorder.ir()), ElementsAre("f32 f32", "f32 f32"));
    expect_refusal(x + "%2 = EXP(%1) %3 = NEG(%2)" + cuda, {"GroupWithReader", {2}}, "different devices");
    expect_steps(x + "%2 = EXP(%1) %3 = NEG(%2)" + f16, {{"GroupWithReader", {2}}},
                 x + "%2 = EXP(%1) fused %3 = NEG(%2)" + f16);
}

TEST(Borders, ASunkTransposeJoinsThePolicyOfItsPlace) {
    expect_steps(
        x + "%2 = TRANSPOSE(%1, permutation = [0, 2, 1]) %3 = EXP(%2)" + cuda + "%4 = CIRCLEOUTPUT(%3)",
        {{"SinkTranspose", {2, 3}}},
        x + "%5 = EXP(%1)" + cuda + "%6 = TRANSPOSE(%5, permutation = [0, 2, 1])" + cuda + "%4 = CIRCLEOUTPUT(%6)");
}

TEST(UseOnlineAttention, SetsTheAttribute) {
    expect_steps(x + "%2 = ATTENTION(%1, %1, %1) fused %3 = NEG(%2) %4 = CIRCLEOUTPUT(%3)",
                 {{"UseOnlineAttention", {2}}},
                 x + "%5 = ATTENTION(%1, %1, %1, online = 1) fused %3 = NEG(%5) %4 = CIRCLEOUTPUT(%3)");
}

TEST(UseOnlineAttention, Refuses) {
    const Request step{"UseOnlineAttention", {3}};
    const std::string attention = "%3 = ATTENTION(%1, %1, %1)";
    expect_refusal(x + "%3 = EXP(%1)", step, "is no ATTENTION");
    expect_refusal(x + "%3 = ATTENTION(%1, %1, %1, online = 1)", step, "online already");
    expect_refusal(matrix + "%3 = ATTENTION(%2, %2, %2) folded", step, "is a constant");
    expect_refusal(x + attention + " policy(exact)", step, "is exact");
    expect_refusal(R"(%1 = CIRCLEINPUT(dtype = "f64", shape = [3, 5]))" + attention, step, "too large in f64");
    expect_refusal("%1 = CIRCLEINPUT(shape = [3, n])" + attention, step, "the size n");
    expect_refusal("%1 = CIRCLEINPUT(shape = [3, 129])" + attention, step, "the size 129");
}

TEST(UseOnlineAttention, IsChosenOnCudaForEnoughQueries) {
    const auto attention = [](const std::string& queries) {
        return "%1 = CIRCLEINPUT(shape = [" + queries + ", 5]) %2 = ATTENTION(%1, %1, %1) %3 = CIRCLEOUTPUT(%2)";
    };
    EXPECT_TRUE(chooses("UseOnlineAttention", on_cuda, attention("9 * n")));
    EXPECT_FALSE(chooses("UseOnlineAttention", on_cuda, attention("2")));
    EXPECT_FALSE(chooses("UseOnlineAttention", {}, attention("9 * n")));
}

TEST(NarrowResult, PutsCastsInTheKernelsOnEitherSideOfAView) {
    expect_steps(x + "%2 = EXP(%1)" + f16 + "%3 = RESHAPE(%2, shape = [n, 15]) %4 = MUL(%3, %3)" + f16 +
                     "%5 = CIRCLEOUTPUT(%4) %6 = CIRCLEOUTPUT(%2)" + f16,
                 {{"NarrowResult", {2}}},
                 x + "%7 = EXP(%1) fused" + f16 + storage_cast(8, 7, "f16", "") + "%9 = RESHAPE(%8, shape = [n, 15])" +
                     storage_cast(10, 9, "f32", "fused") + "%4 = MUL(%10, %10)" + f16 + "%5 = CIRCLEOUTPUT(%4)" +
                     storage_cast(11, 8, "f32", "") + "%6 = CIRCLEOUTPUT(%11)" + f16,
                 f16_tolerance);
}

TEST(NarrowResult, Refuses) {
    const Request step{"NarrowResult", {2}};
    expect_refusal(x + "%2 = EXP(%1) policy(dtype = f32)", step, "is not f16 or bf16");
    expect_refusal(x + f16, {"NarrowResult", {1}}, "not computed by a kernel");
    expect_refusal(matrix + f16, step, "not computed by a kernel");
    expect_refusal(x + "%2 = RESHAPE(%1, shape = [n, 15])" + f16, step, "not computed by a kernel");
    expect_refusal(x + "%2 = EXP(%1) fused" + f16 + "%3 = NEG(%2)", step, "is fused");
    expect_refusal(x + R"(%2 = CAST(%1, dtype = "f64"))" + f16, step, "one plain f32 result");
    expect_refusal(x + "%2 = UNPACK(%1, axis = 1)" + f16, step, "one plain f32 result");
}

TEST(NarrowProducts, CastsDataInTheKernelAndWeightsBeforehand) {
    expect_steps(x + matrix + "%3 = FULLY_CONNECTED(%1, %2)" + f16 + "%4 = CIRCLEOUTPUT(%3)", {{"NarrowProducts", {3}}},
                 x + matrix + storage_cast(5, 1, "f16", "fused") + storage_cast(6, 2, "f16", "folded") +
                     "%7 = FULLY_CONNECTED(%5, %6, wide_result = 1)" + f16 + "%4 = CIRCLEOUTPUT(%7)",
                 f16_tolerance);
}

TEST(NarrowProducts, Refuses) {
    const Request step{"NarrowProducts", {3}};
    const std::string layer = "%3 = FULLY_CONNECTED(%1, %2)";
    expect_refusal(x + matrix + layer, step, "is not f16 or bf16");
    expect_refusal(x + "%3 = EXP(%1)" + f16, step, "is no convolution");
    expect_refusal(matrix + "%3 = FULLY_CONNECTED(%2, %2) folded" + f16, step, "is a constant");
    expect_refusal(R"(%1 = CIRCLEINPUT(dtype = "i8", shape = [3, 3]) %3 = BATCH_MATMUL(%1, %1))" + f16, step,
                   "not plain f32");
    expect_refusal("%1 = CIRCLEINPUT(shape = [3, 3]) %3 = ATTENTION(%1, %1, %1, %1)" + f16, step, "in f32 too");
    expect_refusal(x + matrix + "policy(dtype = f32)" + layer + f16, step, "a dtype of its own");
}

TEST(NarrowWeights, LooksUpInANarrowTable) {
    const std::string start = R"(%1 = CIRCLEINPUT(dtype = "i32", shape = [n]))" + matrix;
    expect_steps(start + "%3 = GATHER(%2, %1)" + f16 + "%4 = NEG(%3)" + f16 + "%5 = CIRCLEOUTPUT(%4)",
                 {{"NarrowWeights", {3}}},
                 start + storage_cast(6, 2, "f16", "folded") + "%7 = GATHER(%6, %1)" + f16 +
                     storage_cast(8, 7, "f32", "fused") + "%4 = NEG(%8)" + f16 + "%5 = CIRCLEOUTPUT(%4)",
                 f16_tolerance);
}

TEST(NarrowWeights, Refuses) {
    const Request step{"NarrowWeights", {3}};
    expect_refusal(matrix + "%3 = CIRCLEOUTPUT(%2)" + f16, step, "not computed by a kernel");
    expect_refusal(matrix + "%3 = NEG(%2) folded" + f16, step, "not computed by a kernel");
    expect_refusal(x + matrix + "%3 = FULLY_CONNECTED(%1, %2)", step, "reads no constant f32 matrix");
    expect_refusal(x + R"(%2 = WEIGHT(key = "b", shape = [5]) %3 = ADD(%1, %2))" + f16, step, "reads no constant");
}

const std::string residual_block = R"(
    %1 = CIRCLEINPUT(shape = [1, 5, 4, 3]) %2 = WEIGHT(key = "w", shape = [3, 3, 3, 3]) %3 = WEIGHT(key = "c", shape = [3])
    %4 = CONV_2D(%1, %2, %3, padding = [1, 1, 1, 1]) %5 = MUL(%4, %3) %6 = RELU(%5)
    %7 = CONV_2D(%6, %2, padding = [1, 1, 1, 1]) %8 = ADD(%7, %6)
    %9 = RESHAPE(%8, shape = [4, 15]) %10 = L2_NORMALIZATION(%9) %11 = BATCH_MATMUL(%10, %10, adjoint_right = 1)
    %12 = CIRCLEOUTPUT(%11))";

TEST(Precision, AddsNoKernelsAndMultipliesPlainLoads) {
    EXPECT_THAT(signatures_in_f16(residual_block), ElementsAre("f32 f16 f32 f16", "f16 f16 f16", "f16 f16", "f16 f32"));
    const std::string text = text_of(lower(after_passes(graph_with(in_f16, residual_block)).ir()));
    EXPECT_THAT(text, HasSubstr("allocate padded: f16["));
    EXPECT_THAT(text, HasSubstr("+= f32(padded[0, ky + y, kx + x, kc]) * f32(filter[c, ky, kx, kc])"));
    EXPECT_THAT(text, Not(HasSubstr("allocate rows")));
}

TEST(Precision, IsRequiredAndEveryPrefixLowers) {
    const Graph graph = graph_with({DType::BFloat16}, residual_block);
    Recorder<Graph> plain(graph);
    plain.observe([](const Step&, const Graph& now) { lower(now); });
    run_pass(plain, "precision");
    expect_sound(graph, plain, 8 * f16_tolerance);
    EXPECT_EQ(signatures(plain.ir()).front(), "f32 bf16 f32 bf16");
    EXPECT_EQ(after_passes(graph, true).steps(), plain.steps());
    EXPECT_THAT(after_passes(graph_with({DType::Float32}, residual_block), true).steps(), IsEmpty());
}

TEST(Precision, FollowsPathsOfLayersAndOfWeights) {
    const auto layers = [](const std::string& weight, const std::string& second) {
        return signatures_in_f16(x + matrix + R"(%3 = FULLY_CONNECTED(%1, %2) %4 = WEIGHT(key = "v", shape = [2, 7]))" +
                                 weight + "%5 = FULLY_CONNECTED(%3, %4)" + second + "%6 = CIRCLEOUTPUT(%5)");
    };
    EXPECT_THAT(layers("", ""), ElementsAre("f32 f16 f16", "f16 f16 f32"));
    EXPECT_THAT(layers("", "policy(dtype = f32)"), ElementsAre("f32 f16 f32", "f32 f32 f32"));
    EXPECT_THAT(layers("policy(dtype = f32)", ""), ElementsAre("f32 f16 f16", "f16 f32 f32"));
    EXPECT_THAT(layers(f16 + R"(path "b.weight")", R"(policy(dtype = f32) path "b")"),
                ElementsAre("f32 f16 f32", "f32 f16 f32"));
}

/// The type in which %5 is stored, when two kernels apply `reader` to it.
std::string stored_as(const std::string& producers, const std::string& reader = "TANH(%5)") {
    const Graph graph = graph_with(in_f16, x + producers + " %6 = " + reader + " %7 = LOGISTIC(%5)" +
                                               "%8 = CIRCLEOUTPUT(%6) %9 = CIRCLEOUTPUT(%7)");
    const Recorder<Graph> recorder = after_passes(graph);
    const std::string last = signatures(recorder.ir()).back();
    return last.substr(0, last.find(' '));
}

TEST(Precision, LeavesAloneWhatSixteenBitsWouldSpoil) {
    const auto literal = [](const std::string& value) {
        return "%2 = CIRCLECONST(shape = [], reals = [" + value + "]) ";
    };
    EXPECT_EQ(stored_as(literal("0.5") + "%5 = MUL(%1, %2)"), "f16");
    EXPECT_EQ(stored_as(literal("-1e9") + "%3 = MUL(%1, %2) %5 = ADD(%1, %3)"), "f32");
    EXPECT_EQ(stored_as(literal("3e38") + "%5 = MINIMUM(%1, %2)"), "f16");
    EXPECT_EQ(stored_as(literal("1e-12") + "%5 = ADD(%1, %2)"), "f32");
    const std::string gain = "%2 = MUL(%1, %1) %3 = MEAN(%2, axes = [2], keep_dims = 1) ";
    EXPECT_EQ(stored_as(gain + "%5 = RSQRT(%3)"), "f32");
    EXPECT_EQ(stored_as(gain + "%4 = RSQRT(%3) %5 = MUL(%1, %4)"), "f16");
    EXPECT_EQ(stored_as(R"(%2 = ARG_MAX(%1, axis = 2) %5 = CAST(%2, dtype = "f32"))"), "f32");
    EXPECT_EQ(stored_as(R"(%5 = CAST(%1, dtype = "f64"))"), "f64");
    for (const char* reader : {R"(CAST(%5, dtype = "i64"))", "SIN(%5)", "SOFTMAX(%5)", "TOPK_V2(%5, k = [2])"})
        EXPECT_EQ(stored_as("%5 = NEG(%1)", reader), "f32") << reader;
    EXPECT_EQ(
        stored_as(R"(%2 = CIRCLECONST(dtype = "i8", shape = [], integers = [0]) %5 = NEG(%1))", "QUANTIZE(%1, %5, %2)"),
        "f32");
}

TEST(Precision, AWeightThatOverflowsFailsItsRecipe) {
    const auto run = [](const std::string& weight) {
        const Graph graph =
            graph_with(in_f16, "%1 = CIRCLEINPUT(shape = [2]) %2 = CIRCLECONST(shape = [1, 2], reals = [" + weight +
                                   ", 1.0]) %3 = FULLY_CONNECTED(%1, %2) %4 = CIRCLEOUTPUT(%3)");
        Recorder<Graph> recorder(graph);
        const NodeId layer = recorder.apply(NarrowProducts{3});
        const Value narrow = recorder.ir().node(layer).operands[1];
        return std::get<double>(evaluate_node(recorder.ir(), narrow.node).front());
    };
    EXPECT_EQ(run("65519.0"), 65504);
    EXPECT_EQ(run("inf"), std::numeric_limits<double>::infinity());
    EXPECT_THROW(run("65520.0"), Error);
}

TEST(Precision, ReachesIntoRegionsWhichKeepTheirTypes) {
    const Graph graph = graph_with(in_f16, R"(
        %1 = CIRCLEINPUT(shape = [3, 3]) %2 = CIRCLECONST(dtype = "i64", shape = [], integers = [0])
        %3 = WHILE(%1, %2) {
            %4 = CIRCLEINPUT(shape = [3, 3]) %5 = CIRCLEINPUT(dtype = "i64", shape = [])
            %6 = CIRCLECONST(dtype = "i64", shape = [], integers = [2]) %7 = LESS(%5, %6) %8 = CIRCLEOUTPUT(%7)
        } {
            %9 = CIRCLEINPUT(shape = [3, 3]) %10 = CIRCLEINPUT(dtype = "i64", shape = [])
            %11 = TANH(%9) %12 = BATCH_MATMUL(%11, %9) %13 = CIRCLEOUTPUT(%12)
            %14 = CIRCLECONST(dtype = "i64", shape = [], integers = [1]) %15 = ADD(%10, %14) %16 = CIRCLEOUTPUT(%15)
        }
        %17 = CIRCLEOUTPUT(%3))");
    const std::vector inputs{random_array("x", {3, 3})};
    const Array expected = Interpreter(graph).run(inputs)[0],
                actual = Interpreter(after_passes(graph).ir()).run(inputs)[0];
    EXPECT_TRUE(close(actual, expected, f16_tolerance));
    EXPECT_FALSE(close(actual, expected));
}

}  // namespace
}  // namespace Mln::Test
