// What the passes choose, on graphs as the SDK writes them and on random ones.
#include <algorithm>
#include <random>

#include "graph/lower.hpp"
#include "graph/text.hpp"
#include "loop/text.hpp"
#include "passes/harness.hpp"
#include "passes/permutation.hpp"

namespace Mln::Test {
namespace {

using testing::ElementsAre;

/// Writes nodes as text, and gives their names, as in "%3".
class Model {
public:
    std::string add(const std::string& node, const std::string& name = "") {
        text += fmt::format("%{} = {} name \"{}\"\n", ++count_, node, name);
        return fmt::format("%{}", count_);
    }

    std::string weight(const std::string& shape) {
        return add(fmt::format(R"(WEIGHT(key = "w{}", shape = [{}]))", count_, shape));
    }

    std::string to_nhwc(const std::string& x) { return add("TRANSPOSE(" + x + ", permutation = [0, 2, 3, 1])"); }
    std::string to_nchw(const std::string& x) { return add("TRANSPOSE(" + x + ", permutation = [0, 3, 1, 2])"); }

    /// From 3 channels to 3.
    std::string convolution(const std::string& x, const std::string& name) {
        const std::string input = to_nhwc(x), filter = to_nhwc(weight("3, 3, 3, 3"));
        return to_nchw(add(fmt::format("CONV_2D({}, {}, padding = [1, 1, 1, 1])", input, filter), name));
    }

    std::string batch_norm(const std::string& x, const std::string& name) {
        const std::string scale = add("RESHAPE(" + add("EXP(" + weight("3") + ")") + ", shape = [3, 1, 1])");
        const std::string scaled = add(fmt::format("MUL({}, {})", x, scale), name);
        return add(fmt::format("ADD({}, {})", scaled, weight("3, 1, 1")), name);
    }

    std::string text;

private:
    int count_ = 0;
};

/// The origins of each kernel call, after all passes.
std::vector<std::string> calls_of(const std::string& nodes) {
    const Graph graph = graph_of(nodes);
    Recorder<Graph> recorder(graph);
    for (const GraphPass& pass : graph_passes()) pass.run(recorder);
    expect_sound(graph, recorder);
    return origins_of_calls(recorder.ir());
}

/// How many transposes move data at run time.
int transposes_in(const Graph& graph) {
    return static_cast<int>(std::ranges::count_if(graph.nodes(), [&](NodeId id) {
        const Node& node = graph.node(id);
        return node.opcode == Opcode::Transpose && !node.is_constant() &&
               !moves_only_unit_axes(permutation_of(node), node.results[0].shape);
    }));
}

int transposes_after_layout(const Graph& graph) {
    Recorder<Graph> recorder(graph);
    run_pass(recorder, "constant-folding");
    run_pass(recorder, "layout-propagation");
    expect_sound(graph, recorder);
    return transposes_in(recorder.ir());
}

TEST(Passes, GiveAResNetOneKernelForEachLayer) {
    Model model;
    std::string x = model.add("CIRCLEINPUT(shape = [n, 3, 7, 5])");
    x = model.add("RELU(" + model.batch_norm(model.convolution(x, "stem"), "bn") + ")", "relu");
    x = model.to_nchw(model.add("MAX_POOL_2D(" + model.to_nhwc(x) + ", window = [2, 2], strides = [1, 1])", "pool"));
    std::string y = model.add("RELU(" + model.batch_norm(model.convolution(x, "conv1"), "bn1") + ")", "relu1");
    y = model.batch_norm(model.convolution(y, "conv2"), "bn2");
    x = model.add("RELU(" + model.add("ADD(" + y + ", " + x + ")", "add2") + ")", "relu2");
    y = model.batch_norm(model.convolution(x, "conv3"), "bn3");
    x = model.batch_norm(model.convolution(x, "shortcut"), "bn4");
    x = model.add("RELU(" + model.add("ADD(" + y + ", " + x + ")", "add3") + ")", "relu3");
    x = model.add("MEAN(" + x + ", axes = [2, 3], keep_dims = 1)", "mean");
    x = model.add("RESHAPE(" + x + ", shape = [n, 3])");
    model.add("CIRCLEOUTPUT(" + model.add("FULLY_CONNECTED(" + x + ", " + model.weight("7, 3") + ")", "fc") + ")");

    EXPECT_EQ(transposes_after_layout(graph_of(model.text)), 1);
    EXPECT_THAT(calls_of(model.text), ElementsAre("stem bn relu", "pool", "conv1 bn1 relu1", "conv2 bn2 add2 relu2",
                                                  "shortcut bn4", "conv3 bn3 add3 relu3", "mean", "fc"));
}

TEST(Passes, StoreALargeFillOnlyOnItsWayIntoAWeight) {
    Recorder<Graph> recorder(graph_of(R"(
        %1 = WEIGHT(key = "scales", shape = [1024, 1]) %2 = WEIGHT(key = "codes", shape = [1024, 1024])
        %3 = BROADCAST_TO(%1, shape = [1024, 1024]) %4 = MUL(%2, %3) %5 = CIRCLEOUTPUT(%4)
        %6 = TILE(%1, multiples = [1, 1024]) %7 = NEG(%6) %8 = CIRCLEOUTPUT(%7))"));
    run_pass(recorder, "constant-folding");
    for (const NodeId id : {3, 4}) EXPECT_TRUE(recorder.ir().node(id).is_constant());
    for (const NodeId id : {6, 7}) EXPECT_FALSE(recorder.ir().node(id).is_constant());
}

TEST(Layout, SinksThroughPadsJoinsAndSlices) {
    Model model;
    const std::string x = model.convolution(model.add("CIRCLEINPUT(shape = [n, 3, 7, 5])"), "conv1");
    std::string y = model.add("CONCATENATION(" + x + ", " + model.convolution(x, "conv2") + ", axis = 1)");
    y = model.add("PAD(" + y + ", before = [0, 1, 0, 2], after = [0, 0, 1, 0])");
    y = model.add("STRIDED_SLICE(" + y + ", begin = [0, 1, 0, 6], size = [n, 3, 8, 4], strides = [1, 2, 1, -1])");
    model.add("CIRCLEOUTPUT(" + model.add("SOFTMAX(" + model.convolution(y, "conv3") + ", axis = 1)") + ")");
    EXPECT_EQ(transposes_after_layout(graph_of(model.text)), 2);
}

TEST(Layout, SinksThroughForksThatRejoin) {
    Model model;
    std::string x = model.convolution(model.add("CIRCLEINPUT(shape = [n, 3, 7, 5])"), "conv");
    x = model.add("MUL(" + x + ", " + model.add("LOGISTIC(" + x + ")") + ")");
    const std::string gate = model.convolution(model.add("MEAN(" + x + ", axes = [2, 3], keep_dims = 1)"), "gate");
    x = model.add("MUL(" + model.add("LOGISTIC(" + gate + ")") + ", " + x + ")");
    model.add("CIRCLEOUTPUT(" + model.add("MEAN(" + model.convolution(x, "last") + ", axes = [2, 3])") + ")");
    EXPECT_EQ(transposes_after_layout(graph_of(model.text)), 1);
}

TEST(Layout, LeavesAForkThatDoesNotRejoin) {
    Recorder<Graph> recorder(graph_of(R"(%1 = CIRCLEINPUT(shape = [3, 5]) %2 = TRANSPOSE(%1, permutation = [1, 0])
                                         %3 = EXP(%2) %4 = NEG(%2) %5 = CIRCLEOUTPUT(%3) %6 = CIRCLEOUTPUT(%4))"));
    run_pass(recorder, "layout-propagation");
    EXPECT_TRUE(recorder.steps().empty());
}

TEST(Grouping, PutsTheTransposesOfHeadsIntoAttention) {
    EXPECT_THAT(calls_of(R"(
        %1 = CIRCLEINPUT(shape = [n, 6]) %2 = WEIGHT(key = "w", shape = [6, 6])
        %3 = FULLY_CONNECTED(%1, %2) name "project"
        %4 = RESHAPE(%3, shape = [n, 2, 3]) name "split"
        %5 = TRANSPOSE(%4, permutation = [1, 0, 2]) name "query"
        %6 = CIRCLEINPUT(shape = [5, 2, 3]) %7 = TRANSPOSE(%6, permutation = [1, 0, 2]) name "key"
        %8 = CIRCLEINPUT(shape = [5, 2, 3]) %9 = TRANSPOSE(%8, permutation = [1, 0, 2]) name "value"
        %10 = ATTENTION(%5, %7, %9) name "attend"
        %11 = TRANSPOSE(%10, permutation = [1, 0, 2]) name "back"
        %12 = RESHAPE(%11, shape = [n, 6]) name "merge"
        %13 = FULLY_CONNECTED(%12, %2) name "out"
        %14 = ADD(%13, %1) name "residual"
        %15 = SOFTMAX(%14) name "softmax" %16 = CIRCLEOUTPUT(%15))"),
                ElementsAre("project", "query key value attend back", "out residual", "softmax"));
}

TEST(Grouping, NeverComputesAnElementTwice) {
    EXPECT_THAT(calls_of(R"(
        %1 = CIRCLEINPUT(shape = [n, 5]) %2 = CIRCLEINPUT(shape = [5])
        %3 = EXP(%2) name "broadcast" %4 = ADD(%1, %3) name "twice" %5 = MUL(%4, %4) name "square"
        %6 = MEAN(%5, axes = [1], keep_dims = 1) name "mean" %7 = SQRT(%6) name "root"
        %8 = SLICE(%2, begin = [1], size = [1]) name "slice" %9 = MUL(%1, %8) name "scale"
        %10 = DIV(%9, %7) name "divide" %11 = CIRCLEOUTPUT(%10))"),
                ElementsAre("broadcast", "twice", "square mean root", "slice scale divide"));
}

TEST(Grouping, NamesNoValueBeforeAContraction) {
    const std::string parts = R"(%1 = CIRCLEINPUT(shape = [n, 5]) %2 = WEIGHT(key = "w", shape = [5, 5])
                                 %3 = NEG(%1) name "neg" %4 = GELU(%3) name "gelu"
                                 %5 = FULLY_CONNECTED(%1, %2) name "fc" )";
    const std::string output = R"( name "sub" %7 = CIRCLEOUTPUT(%6))";
    EXPECT_THAT(calls_of(parts + "%6 = SUB(%4, %5)" + output), ElementsAre("neg gelu", "fc sub"));
    EXPECT_THAT(calls_of(parts + "%6 = SUB(%5, %4)" + output), ElementsAre("fc neg gelu sub"));
}

TEST(Grouping, PutsArithmeticThatNamesNothingAnywhere) {
    EXPECT_THAT(calls_of(R"(%1 = CIRCLEINPUT(shape = [n, 5]) %2 = WEIGHT(key = "w", shape = [7, 5])
                            %3 = PAD(%1, before = [0, 0], after = [0, 2]) name "pad"
                            %4 = FULLY_CONNECTED(%1, %2) name "fc" %5 = ADD(%3, %4) name "add" %6 = CIRCLEOUTPUT(%5))"),
                ElementsAre("pad fc add"));
}

TEST(Grouping, MakesOneEpilogueOfPathsThatMeet) {
    const std::string layer = R"(%1 = CIRCLEINPUT(shape = [n, 5]) %2 = WEIGHT(key = "w", shape = [5, 5])
                                 %3 = FULLY_CONNECTED(%1, %2) name "fc" %4 = LOGISTIC(%3) name "gate" )";
    EXPECT_THAT(calls_of(layer + R"(%5 = MUL(%4, %3) name "silu" %6 = CIRCLEOUTPUT(%5))"), ElementsAre("fc gate silu"));
    EXPECT_THAT(calls_of(layer + R"(%5 = TANH(%4) name "tanh" %6 = SUB(%5, %3) name "sub" %7 = MUL(%6, %4) name "mul"
                                    %8 = CIRCLEOUTPUT(%7))"),
                ElementsAre("fc gate tanh sub mul"));
    EXPECT_THAT(calls_of(layer + R"(%5 = SOFTMAX(%4) name "row" %6 = MUL(%5, %3) name "mul" %7 = CIRCLEOUTPUT(%6))"),
                ElementsAre("fc", "gate", "row mul"));
}

TEST(GroupWithReaders, NamesTheValueOnceAndPartsWhenItsReadersDo) {
    const std::string fork = "%1 = CIRCLEINPUT(shape = [n, 5]) %2 = EXP(%1) ",
                      meet = " %3 = NEG(%2) fused %4 = MUL(%3, %2)";
    expect_steps(fork + meet, {{"GroupWithReaders", {2}}}, fork + "fused" + meet);
    const Kernel kernel = lower(graph_of(fork + "fused" + meet + " %5 = CIRCLEOUTPUT(%4)")).kernels.at(0);
    EXPECT_THAT(text_of(kernel), testing::HasSubstr("= -shared * shared"));
    const std::string arms = " %3 = NEG(%2) fused %4 = ABS(%2) fused %5 = MUL(%3, %4)";
    expect_steps(fork + "fused" + arms, {{"DeadCode", {5}}}, fork + "%3 = NEG(%2) %4 = ABS(%2)");

    const Request step{"GroupWithReaders", {2}};
    expect_refusal(fork + "fused" + meet, step, "no kernel of its own");
    expect_refusal(fork + "%3 = MUL(%2, %2)", step, "several readers");
    expect_refusal(fork + "%3 = NEG(%2) %4 = MUL(%3, %2)", step, "do not meet");
    expect_refusal(fork + "%3 = SOFTMAX(%2) fused %4 = MUL(%3, %2)", step, "do not meet");
    expect_refusal(fork + "policy(device = cuda)" + meet, step, "different devices");
    expect_refusal(fork + "policy(exact)" + meet, step, "different policies");
}

TEST(Grouping, CutsLongChains) {
    Model model;
    std::string x = model.add("CIRCLEINPUT(shape = [7])");
    for (int i = 0; i < 70; ++i) x = model.add("TANH(" + x + ")");
    model.add("CIRCLEOUTPUT(" + x + ")");
    EXPECT_THAT(calls_of(model.text), testing::SizeIs(3));
}

/// Every value has rank 3 and extents of 1 or 3, so that any operands fit together.
Graph random_graph(std::mt19937& random) {
    Model model;
    std::vector values{model.add("CIRCLEINPUT(shape = [3, 3, 3])"), model.add("CIRCLEINPUT(shape = [3, 1, 3])")};
    const auto any = [&] { return values[values.size() - 1 - random() % std::min<size_t>(values.size(), 4)]; };
    for (int i = 0; i < 14; ++i) {
        const std::string a = any(), b = any();
        const std::array orders{"1, 2, 0", "2, 0, 1", "0, 2, 1"};
        const std::string transpose = fmt::format("TRANSPOSE({}, permutation = [{}])", a, orders[random() % 3]);
        const std::string policy = random() % 12 == 0 ? " policy(exact)" : "";
        const auto constant = [&] { return model.weight(random() % 2 == 0 ? "3" : "3, 3"); };
        switch (random() % 14) {
            case 0: values.push_back(model.add("TANH(" + a + ")" + policy)); break;
            case 1: values.push_back(model.add("SOFTMAX(" + a + ")")); break;
            case 2:
                values.push_back(model.add(fmt::format("MEAN({}, axes = [{}], keep_dims = 1)", a, random() % 3)));
                break;
            case 3: values.push_back(model.add("MUL(" + a + ", " + model.add("NEG(" + constant() + ")") + ")")); break;
            case 4: {
                const std::string full = model.add("ADD(" + a + ", " + values[0] + ")");
                const std::string layer = model.add("FULLY_CONNECTED(" + full + ", " + model.weight("3, 3") + ")");
                const std::string scaled =
                    random() % 2 == 0 ? layer : model.add("MUL(" + layer + ", " + constant() + ")");
                values.push_back(model.add("ADD(" + scaled + ", " + constant() + ")"));
                break;
            }
            case 5:
            case 6:
            case 7: values.push_back(model.add("ADD(" + a + ", " + b + ")" + policy)); break;
            case 8: {
                const std::string full = model.add("ADD(" + a + ", " + values[0] + ")");
                const std::string flat = model.add("RESHAPE(" + full + ", shape = [9, 3])");
                values.push_back(model.add("RESHAPE(" + flat + ", shape = [3, 3, 3])"));
                break;
            }
            case 9: values.push_back(model.add("MUL(" + a + ", " + model.add("TANH(" + a + ")") + ")")); break;
            default: values.push_back(model.add(transpose + policy));
        }
    }
    model.add("CIRCLEOUTPUT(" + values.back() + ")");
    model.add("CIRCLEOUTPUT(" + any() + ")");
    return graph_of(model.text);
}

TEST(RandomGraphs, LayoutNeverAddsTransposes) {
    for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
        std::mt19937 random(seed);
        const Graph graph = random_graph(random);
        EXPECT_LE(transposes_after_layout(graph), transposes_in(graph)) << text_of(graph);
    }
}

TEST(RandomGraphs, KeepTheirMeaningAcrossDtypesAndDevices) {
    const std::array policies{NodePolicy{DType::Float16}, NodePolicy{DType::Float16, Device::Cuda}, NodePolicy{}};
    for (unsigned seed = 0; seed < 40 && !HasFailure(); ++seed) {
        std::mt19937 random(seed);
        Graph graph = random_graph(random);
        for (const NodeId id : graph.nodes()) graph.annotate(id, {policies.at(random() % 4 % policies.size())});
        Recorder<Graph> recorder(graph);
        for (const GraphPass& pass : graph_passes()) pass.run(recorder);
        for (const NodeId id : recorder.ir().nodes()) {
            const Annotations& own = recorder.ir().node(id).annotations;
            if (own.placement != Placement::Fused) continue;
            EXPECT_EQ(recorder.ir().node(*recorder.ir().readers(id).begin()).annotations.policy.device,
                      own.policy.device);
        }
        expect_sound(graph, recorder, 1e-2);
    }
}

TEST(RandomGraphs, StepsAreSafeInAnyOrder) {
    std::vector<std::string> types = graph_transformations().names();
    // These need policies, codes, state, attention or long formulas, which the graphs here do not have.
    std::erase_if(types, [](const std::string& type) {
        const std::array starts{"Fuse",      "HoistSlice",  "Keep",          "Narrow", "Quantize",
                                "Recognize", "SinkReshape", "SplitToSlices", "Trim",   "Use"};
        return type != "UseView" &&
               std::ranges::any_of(starts, [&](const char* start) { return type.starts_with(start); });
    });
    for (const char* of_codes : {"CancelZeroPoint", "ClampInRescale", "DeferZeroPoint", "DepthwiseToDense",
                                 "FoldCodeScale", "LinearizeSum", "MoveCodesOnce", "MultiplyCodes", "PoolCodes",
                                 "RequireZeros", "ShortenRescale", "SplitZeroPoint", "StoreUnsigned", "SumInFloats"})
        std::erase(types, of_codes);
    const std::set<std::string> binary{"CommonSubexpression", "SinkTranspose", "FoldScale", "FoldShift"};
    std::set<std::string> applied;
    for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
        std::mt19937 random(seed);
        const Graph graph = random_graph(random);
        Recorder<Graph> recorder(graph);
        for (int attempt = 0; attempt < 400; ++attempt) {
            const std::vector<NodeId> nodes = recorder.ir().nodes();
            const size_t position = random() % nodes.size();
            Request request{types[random() % types.size()], {nodes[position]}};
            if (binary.contains(request.type))
                request.nodes.push_back(nodes[(position + 1 + random() % 2) % nodes.size()]);
            if (request.type == "SliceBatch") request.parameters = {{"slices", int64_t{random() % 8 == 0 ? 3 : 2}}};
            // Grouping blocks most other steps, so it has to be rare for them to get their turn.
            if ((request.type == "GroupWithReader" || request.type == "UseView") && random() % 4 != 0) continue;
            // Few nodes have readers that meet again, so each gets a try.
            if (request.type == "GroupWithReaders")
                for (const NodeId id : nodes)
                    if (!try_step(recorder, {request.type, {id}})) applied.insert(request.type);
            if (!try_step(recorder, request)) applied.insert(request.type);
        }
        for (const GraphPass& pass : graph_passes()) pass.run(recorder);
        expect_sound(graph, recorder);
    }
    EXPECT_THAT(applied, testing::ElementsAreArray(types));
}

}  // namespace
}  // namespace Mln::Test
