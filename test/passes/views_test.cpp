// Which copies the views spare, and that the values stay the same.
#include <algorithm>
#include <random>

#include "graph/lower.hpp"
#include "graph/text.hpp"
#include "loop/text.hpp"
#include "loop/verify.hpp"
#include "passes/harness.hpp"

namespace Mln::Test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// The kernels that are called after grouping and views, without their numbers, and "copy" for each copy.
std::vector<std::string> work_of(const std::string& nodes) {
    const Graph graph = graph_of(nodes);
    Recorder<Graph> recorder(graph);
    run_pass(recorder, "grouping");
    run_pass(recorder, "views");
    expect_sound(graph, recorder, 0);
    const Program program = lower(recorder.ir());
    verify(program);
    std::vector<std::string> work;
    for (const Host::Statement& statement : program.functions[0].body) {
        if (const auto* call = std::get_if<Host::Call>(&statement.node))
            work.push_back(call->kernel.substr(0, call->kernel.rfind('_')));
        if (std::holds_alternative<Host::Copy>(statement.node)) work.emplace_back("copy");
    }
    return work;
}

const std::string two_parts = "%1 = CIRCLEINPUT(shape = [n, 3, 17]) %2 = EXP(%1) %3 = NEG(%1) ";

TEST(UseView, MarksTheNodeAndWhatIsFusedIntoIt) {
    const std::string input = "%1 = CIRCLEINPUT(shape = [n, 5]) %2 = TRANSPOSE(%1, permutation = [1, 0]) ";
    const std::string slice = " %3 = SLICE(%2, begin = [1, 0], size = [3, n]) ",
                      reader = " %4 = EXP(%3) %5 = CIRCLEOUTPUT(%4)";
    expect_steps(input + "fused" + slice + reader, {{"UseView", {3}}}, input + "view" + slice + "view" + reader);
}

TEST(UseView, Refusals) {
    const std::string input = "%1 = CIRCLEINPUT(shape = [n, 5]) ",
                      transpose = "%2 = TRANSPOSE(%1, permutation = [1, 0]) ";
    const Request step{"UseView", {2}};
    expect_refusal(input + "%2 = EXP(%1)", step, "is no slice");
    expect_refusal(input + transpose + "fused %3 = EXP(%2)", step, "no kernel of its own");
    expect_refusal(input + transpose + "policy(device = cuda)", step, "not on the CPU");
    expect_refusal(R"(%1 = WEIGHT(key = "w", shape = [3, 5]) )" + transpose, step, "reads a constant");
    expect_refusal(input + "%2 = STRIDED_SLICE(%1, begin = [0, 4], size = [n, 5], strides = [1, -1])", step,
                   "negative");
    expect_refusal(input + "%3 = EXP(%1) fused %2 = TRANSPOSE(%3, permutation = [1, 0])", step, "EXP %3 is no slice");
}

TEST(Views, LetProducersWriteTheirPartsOfAConcatenation) {
    EXPECT_THAT(work_of(two_parts + "%4 = CONCATENATION(%2, %3, axis = 2) %5 = CIRCLEOUTPUT(%4)"),
                ElementsAre("exp", "neg"));
    EXPECT_THAT(work_of(two_parts + "%4 = PACK(%2, %3, axis = 1) %5 = CIRCLEOUTPUT(%4)"), ElementsAre("exp", "neg"));
    EXPECT_THAT(work_of(two_parts + R"(%4 = CONCATENATION(%2, %3, axis = -1) %5 = SOFTMAX(%4)
                                       %6 = CONCATENATION(%5, %4, axis = 2) %7 = CIRCLEOUTPUT(%6))"),
                ElementsAre("exp", "neg", "softmax"));
}

TEST(Views, PassThroughReshapes) {
    EXPECT_THAT(work_of(two_parts + R"(%4 = RESHAPE(%2, shape = [n, 51]) %5 = RESHAPE(%3, shape = [n, 51])
                                       %6 = CONCATENATION(%4, %5, axis = 1) %7 = RESHAPE(%6, shape = [2 * n, 51])
                                       %8 = CIRCLEOUTPUT(%7))"),
                ElementsAre("exp", "neg"));
}

TEST(Views, CopyOnlyThePartsThatLieElsewhere) {
    EXPECT_THAT(work_of(two_parts + R"(%4 = CONCATENATION(%1, %2, %2, %3, axis = 2) %5 = CIRCLEOUTPUT(%4)
                                       %6 = CIRCLEOUTPUT(%3))"),
                ElementsAre("exp", "neg", "concatenation"));
}

TEST(Views, LeaveOnlyTheBorderOfAPad) {
    const std::string pad = R"(%1 = CIRCLEINPUT(shape = [n, 3, 17]) %2 = SOFTMAX(%1) %3 = WEIGHT(key = "w", shape = [])
                               %4 = PADV2(%2, %3, before = [1, 0, 2], after = [n, 2, 1]) )";
    EXPECT_THAT(work_of(pad + "%5 = CIRCLEOUTPUT(%4)"), ElementsAre("softmax", "padv2"));
    EXPECT_THAT(lower(graph_of(pad + "view %5 = CIRCLEOUTPUT(%4)")).kernels.at(1).arguments, testing::SizeIs(2));
}

TEST(Views, LetSeveralReadersReadASplit) {
    const std::string split =
        "%1 = CIRCLEINPUT(shape = [n, 3, 34]) %2 = SPLIT(%1, axis = 2, count = 2) %3 = SOFTMAX(%2.1) ";
    EXPECT_THAT(work_of(split + "%4 = SUB(%2, %2.1) %5 = CIRCLEOUTPUT(%3) %6 = CIRCLEOUTPUT(%4)"),
                ElementsAre("softmax", "sub"));
    EXPECT_THAT(
        work_of(split + "%4 = RESHAPE(%2, shape = [n, 51]) %5 = EXP(%4) %6 = CIRCLEOUTPUT(%5) %7 = CIRCLEOUTPUT(%3)"),
        ElementsAre("split", "softmax", "exp"));
}

TEST(Views, LeaveShortRowsToACopy) {
    EXPECT_THAT(work_of(two_parts + "%4 = PACK(%2, %3, axis = 3) %5 = CIRCLEOUTPUT(%4)"),
                ElementsAre("exp", "neg", "pack"));
}

TEST(Views, KeepAnUpdateFromOverwritingWhatTheyShow) {
    const std::string nodes = R"(%1 = CIRCLEINPUT(shape = [4, 17]) %2 = SOFTMAX(%1) %3 = UNPACK(%2, axis = 0)
                                 %4 = CIRCLEINPUT(shape = [2, 17]) %5 = UPDATE_REGION(%2, %4, offsets = [1, 0])
                                 %6 = MUL(%3.1, %3.2) %7 = CIRCLEOUTPUT(%6) %8 = SOFTMAX(%5) %9 = CIRCLEOUTPUT(%8))";
    EXPECT_THAT(work_of(nodes), ElementsAre("softmax", "copy", "update_region", "mul", "softmax"));
}

TEST(Views, AreIgnoredBesideAGpu) {
    const std::string joined = " %4 = CONCATENATION(%2, %3, axis = 2) view %5 = CIRCLEOUTPUT(%4)";
    EXPECT_THAT(text_of(lower(graph_of(two_parts + joined))), HasSubstr("strides(102, 34, 1)"));
    EXPECT_THAT(text_of(lower(graph_of(two_parts + "policy(device = cuda)" + joined))), Not(HasSubstr("strides")));
}

/// Every value is [n, 4, 4] again after each move, so that any operands fit together.
Graph random_moves(std::mt19937& random) {
    std::string text = "%1 = CIRCLEINPUT(shape = [n, 4, 4])\n";
    int count = 1;
    const auto add = [&](const std::string& node) {
        text += fmt::format("%{} = {}\n", ++count, node);
        return fmt::format("%{}", count);
    };
    std::vector<std::string> values{"%1"};
    const auto any = [&] { return values[random() % values.size()]; };
    const auto cut = [&](const std::string& wide) {
        return add(fmt::format("STRIDED_SLICE({}, begin = [0, 0, 1], size = [n, 4, 4], strides = [1, 1, {}])", wide,
                               1 + random() % 2));
    };
    for (int i = 0; i < 10; ++i) {
        const std::string a = any(), b = any();
        switch (random() % 8) {
            case 0: values.push_back(cut(add(fmt::format("CONCATENATION({}, {}, axis = 2)", a, b)))); break;
            case 1: values.push_back(cut(add("PAD(" + a + ", before = [0, 0, 2], after = [0, 0, 2])"))); break;
            case 2: values.push_back(add("TRANSPOSE(" + a + ", permutation = [0, 2, 1])")); break;
            case 3: {
                const std::string pair = add(fmt::format("PACK({}, {}, axis = {})", a, b, 1 + random() % 2));
                const std::string rows = add("RESHAPE(" + pair + ", shape = [n, 8, 4])");
                values.push_back(add("SPLIT(" + rows + ", axis = 1, count = 2)"));
                values.push_back(values.back() + ".1");
                break;
            }
            case 4:
                values.push_back(add("RESHAPE(" + add("RESHAPE(" + a + ", shape = [n, 16])") + ", shape = [n, 4, 4])"));
                break;
            case 5: {
                const std::string row = add("SLICE(" + b + ", begin = [0, 2, 0], size = [n, 1, 4])");
                values.push_back(add(fmt::format("UPDATE_REGION({}, {}, offsets = [0, 1, 0])", a, row)));
                break;
            }
            default: values.push_back(add(fmt::format("SUB({}, {})", add("TANH(" + a + ")"), b)));
        }
    }
    for (const std::string& output : {values.back(), any(), any()}) add("CIRCLEOUTPUT(" + output + ")");
    return graph_of(text);
}

TEST(Views, AreRightWhereverTheyAreAskedFor) {
    int64_t views = 0;
    for (unsigned seed = 0; seed < 60 && !HasFailure(); ++seed) {
        std::mt19937 random(seed);
        const Graph graph = random_moves(random);
        Recorder<Graph> recorder(graph);
        std::vector<NodeId> nodes = graph.nodes();
        std::ranges::shuffle(nodes, random);
        for (const NodeId id : nodes) try_step(recorder, {random() % 6 == 0 ? "GroupWithReader" : "UseView", {id}});
        expect_sound(graph, recorder, 0);
        verify(lower(recorder.ir()));
        views += std::ranges::count(recorder.steps(), "UseView", &Step::type);
    }
    EXPECT_GT(views, 30);
}

}  // namespace
}  // namespace Mln::Test
