// When UPDATE_REGION works in place, and the steps that concern caches.
#include <algorithm>

#include "graph/lower.hpp"
#include "ops/interpreter.hpp"
#include "passes/harness.hpp"
#include "support/error_of.hpp"

namespace Mln::Test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string inputs = R"(%1 = CIRCLEINPUT(shape = [5], state = 1) name "s"  %2 = CIRCLEINPUT(shape = [2]) )";
const std::string update = " %5 = UPDATE_REGION(%1, %2, offsets = [n]) ";
const std::string kept = R"( %9 = CIRCLEOUTPUT(%5, state = 1) name "s" )";

/// Of buffers with all five elements, other than into the caller's outputs.
int whole_copies(const Graph& graph) {
    const Host::Function function = lower(graph).functions.at(0);
    int count = 0;
    Host::walk(function.body, [&](const Host::Statement& statement) {
        const auto* copy = std::get_if<Host::Copy>(&statement.node);
        if (!copy) return;
        const Host::Buffer& target = *std::ranges::find(function.buffers, copy->to, &Host::Buffer::name);
        count += product(target.shape) == 5 && target.storage != Host::Storage::Output;
    });
    return count;
}

/// The first output after [1, 2] has been written at 1, and then [3, 4] at 2.
std::vector<double> after_two_calls(const Graph& graph) {
    Interpreter interpreter(graph);
    interpreter.run({{{2}, {1, 2}}}, {{"n", 1}});
    return interpreter.run({{{2}, {3, 4}}}, {{"n", 2}}).at(0).values;
}

TEST(UpdateRegion, WritesIntoTheStateWhenItsOldValueIsFinishedWith) {
    const Graph newer = graph_of(inputs + update + "%6 = CIRCLEOUTPUT(%5)" + kept);
    EXPECT_EQ(whole_copies(newer), 0);
    EXPECT_THAT(after_two_calls(newer), ElementsAre(0, 1, 3, 4, 0));

    const Graph read_before = graph_of(inputs + "%3 = ABS(%1)" + update + "%6 = CIRCLEOUTPUT(%3)" + kept);
    EXPECT_EQ(whole_copies(read_before), 0);
    EXPECT_THAT(after_two_calls(read_before), ElementsAre(0, 1, 2, 0, 0));
}

TEST(UpdateRegion, CopiesWhileAnythingStillNeedsTheOldValue) {
    for (const std::string& nodes : {update + "%6 = CIRCLEOUTPUT(%1)", update + "%6 = ABS(%1)  %7 = CIRCLEOUTPUT(%6)",
                                     "%3 = RESHAPE(%1, shape = [5, 1])" + update + "%6 = CIRCLEOUTPUT(%3)",
                                     "%3 = ABS(%1) fused" + update + "%6 = ABS(%3)  %7 = CIRCLEOUTPUT(%6)"}) {
        const Graph graph = graph_of(fmt::format("{}{}{}", inputs, nodes, kept));
        EXPECT_GE(whole_copies(graph), 2) << nodes;
        EXPECT_THAT(after_two_calls(graph), ElementsAre(0, 1, 2, 0, 0)) << nodes;
    }
}

TEST(UpdateRegion, LeavesAStateAloneThatTheCallDoesNotKeepItIn) {
    EXPECT_THAT(after_two_calls(graph_of(inputs + update + "%6 = CIRCLEOUTPUT(%5)")), ElementsAre(0, 0, 3, 4, 0));
}

TEST(UpdateRegion, WritesIntoAKernelsResultButNotIntoAnInput) {
    const std::string given = "%1 = CIRCLEINPUT(shape = [5])  %2 = CIRCLEINPUT(shape = [2]) ";
    const std::string end = "%6 = ABS(%5)  %7 = CIRCLEOUTPUT(%6)";
    EXPECT_EQ(whole_copies(graph_of(given + update + end)), 1);
    EXPECT_EQ(whole_copies(graph_of(given + "%3 = NEG(%1)  %5 = UPDATE_REGION(%3, %2, offsets = [n]) " + end)), 0);
    expect_steps(given + update + end, {{"GroupWithReader", {5}}}, given + update + "fused " + end);
}

TEST(UpdateRegion, RefusesARegionThatLeavesItsTarget) {
    const auto fault = [](const std::string& node) { return message_of([&] { graph_of(inputs + node); }); };
    EXPECT_THAT(fault("%5 = UPDATE_REGION(%1, %2, offsets = [4])"), HasSubstr("leaves axis 0 of [5]"));
    EXPECT_THAT(fault("%5 = UPDATE_REGION(%1, %2, offsets = [0, 0])"), HasSubstr("one entry for each axis"));
    Interpreter interpreter(graph_of(inputs + update + kept));
    EXPECT_THAT(message_of([&] { interpreter.run({{{2}, {1, 2}}}, {{"n", 4}}); }), HasSubstr("leaves axis 0"));
}

TEST(GroupWithReader, DoesNotPutOffAReadBeyondAnUpdate) {
    expect_refusal(inputs + "%3 = ABS(%1)" + update + "%6 = ABS(%3)  %7 = CIRCLEOUTPUT(%6)" + kept,
                   {"GroupWithReader", {3}}, "reads what UPDATE_REGION %5 overwrites");
}

TEST(KeepBesideState, MovesOnlyTheWorkOnACacheThatIsOnTheGpu) {
    const std::string on_gpu = "%3 = ABS(%2) policy(device = cuda)  %4 = CIRCLEOUTPUT(%3)";
    Recorder<Graph> recorder(graph_of(inputs + on_gpu + update + kept));
    EXPECT_EQ(whole_copies(recorder.ir()), 2);
    run_pass(recorder, "caches");
    EXPECT_EQ(whole_copies(recorder.ir()), 0);

    const Request step{"KeepBesideState", {5}};
    expect_refusal(inputs + update + kept, step, "the state is on the host");
    expect_refusal(inputs + update + "policy(device = cuda)" + kept, step, "on the GPU already");
    expect_refusal(inputs + on_gpu + "%5 = SLICE(%1, begin = [0], size = [2])", step, "does not work on a cache");
}

std::string attention(const std::string& queries, const std::string& rest) {
    return fmt::format(
        "%1 = CIRCLEINPUT(shape = [2, {}, 3])  %2 = CIRCLEINPUT(shape = [1, 70, 3])  "
        "%3 = CIRCLEINPUT(shape = [1, 70, 2])  %4 = ATTENTION(%1, %2, %3{}  %5 = CIRCLEOUTPUT(%4)",
        queries, rest);
}

TEST(UseStreamedAttention, KeepsTheMeaningForFewQueriesAndForMany) {
    for (const char* queries : {"n", "3 * n"})
        EXPECT_THAT(text_after(attention(queries, ", causal = [62])"), {{"UseStreamedAttention", {4}}}, 1e-5),
                    HasSubstr("streamed = 1"));
}

TEST(UseStreamedAttention, RefusesWhatItsLoweringLacks) {
    for (const auto& [rest, reason] : {std::pair{")", "must be causal"},
                                       {", causal = [0], softcap = 5.0)", "without a mask, softcap"},
                                       {", causal = [0], streamed = 1)", "streamed already"},
                                       {", causal = [0]) policy(exact)", "is exact"},
                                       {", causal = [0]) policy(device = cuda)", "not on the CPU"}})
        expect_refusal(attention("n", rest), {"UseStreamedAttention", {4}}, reason);
}

}  // namespace
}  // namespace Mln::Test
