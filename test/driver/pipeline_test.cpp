// What the driver promises beyond right values: refusals at run time, exactness, sharing, and large graphs.
#include <algorithm>
#include <cmath>

#include "codegen/compile.hpp"
#include "codegen/link.hpp"
#include "codegen/weights_section.hpp"
#include "driver/built.hpp"
#include "graph/text.hpp"
#include "support/error_of.hpp"
#include "support/jobs.hpp"

namespace Mln::Test {
namespace {

using testing::HasSubstr;

Runtime::Session session_of(const Graph& graph, const PipelineOptions& options = optimised()) {
    return Runtime::Session(build_model(compile_graph(graph, options), options), {.threads = 3});
}

TEST(Pipeline, BadIndexIsRefusedAndTheSessionGoesOn) {
    const Graph graph = parse(R"(entrypoint main {
        %1 = CIRCLEINPUT(shape = [1009], dtype = "i64")  %2 = WEIGHT(key = "table", shape = [7, 67])
        %3 = GATHER(%2, %1)  %4 = RELU(%3)  %5 = CIRCLEOUTPUT(%4) })");
    const Array good = random_array("rows", {1009}, DType::Int64);
    const Array expected = Interpreter(graph).run({good})[0];
    for (const PipelineOptions& options : {plain(), optimised()}) {
        Runtime::Session session = session_of(graph, options);
        for (const auto& [place, index] : {std::pair(0, -1.0), {500, 7}, {1008, 4294967296}}) {
            Array bad = good;
            bad.values[place] = index;
            EXPECT_THAT(message_of([&] { run(session, {bad}); }), HasSubstr("out of range"));
        }
        EXPECT_TRUE(close(run(session, {good})[0], expected, 0));
    }
}

TEST(Pipeline, BadIndexInAConstantFailsTheBuild) {
    const Graph graph = parse(R"(entrypoint main {
        %1 = CIRCLECONST(shape = [2], dtype = "i64", integers = [0, 7])  %2 = WEIGHT(key = "table", shape = [7, 3])
        %3 = GATHER(%2, %1)  %4 = CIRCLEOUTPUT(%3) })");
    EXPECT_THAT(message_of([&] { session_of(graph); }), HasSubstr("index that is out of range"));
}

TEST(Pipeline, UnprovedEqualitiesAreCheckedOnEntry) {
    const Graph graph = parse(R"(dimension n in 1..40  dimension m in 1..20
        entrypoint main {
        %1 = CIRCLEINPUT(shape = [n, 3])  %2 = CIRCLEINPUT(shape = [m, 3])  %3 = EXP(%2)  %4 = ADD(%1, %3)
        %5 = RESHAPE(%4, shape = [n / 2, 6])  %6 = NEG(%5)  %7 = CIRCLEOUTPUT(%6) })");
    const auto inputs = [](int64_t n, int64_t m) {
        return std::vector{random_array("a", {n, 3}), random_array("b", {m, 3})};
    };
    for (const PipelineOptions& options : {plain(), optimised()}) {
        Runtime::Session session = session_of(graph, options);
        const auto fault = [&](int64_t n, int64_t m) { return message_of([&] { run(session, inputs(n, m)); }); };
        EXPECT_THAT(fault(18, 16), HasSubstr("with m = 16, n = 18: in ADD: extents of [n, 3] and [m, 3] differ"));
        EXPECT_THAT(fault(2, 4), HasSubstr("with m = 4, n = 2: in ADD"));
        EXPECT_THAT(fault(7, 7), HasSubstr("with m = 7, n = 7: in RESHAPE: the sizes of"));
        EXPECT_TRUE(
            close(run(session, inputs(18, 18))[0], Interpreter(graph).run(inputs(18, 18), {{"n", 18}, {"m", 18}})[0]));
    }
}

// Like terms all round the same way, so one running sum of them would be off by a thousandth or more.
TEST(Pipeline, LongSumsOfLikeTermsDoNotDrift) {
    const Graph graph = parse(R"(dimension n in 1..700 entrypoint main {
        %1 = CIRCLEINPUT(shape = [n, 521, 3])  %2 = MEAN(%1, axes = [0, 1])  %3 = CIRCLEOUTPUT(%2)
        %4 = RESHAPE(%1, shape = [1563 * n])  %5 = SUM(%4, axes = [0])  %6 = CIRCLEOUTPUT(%5)
        %7 = L2_NORMALIZATION(%4)  %8 = CIRCLEOUTPUT(%7) })");
    for (const PipelineOptions& options : {plain(), optimised()}) {
        Runtime::Session session = session_of(graph, options);
        for (const int64_t n : {1, 7, 691}) {
            Array flat = random_array("x", {n, 521, 3});
            std::ranges::fill(flat.values, 0.7F);
            const auto count = static_cast<double>(flat.values.size());
            const std::vector<Array> outputs = run(session, {flat});
            EXPECT_NEAR(outputs[0].values[2] / 0.7, 1, 2e-5) << n;
            EXPECT_NEAR(outputs[1].values[0] / 0.7 / count, 1, 2e-5) << n;
            EXPECT_NEAR(outputs[2].values.back() * std::sqrt(count), 1, 2e-5) << n;
        }
    }
}

TEST(Pipeline, WhatCannotBeCompiledIsNamed) {
    const Graph graph = parse(R"(entrypoint main {
        %1 = CIRCLEINPUT(shape = [3])  %2 = CAST(%1, dtype = "i4") name "model.tiny"  %3 = CIRCLEOUTPUT(%2) })");
    EXPECT_THAT(message_of([&] { session_of(graph); }),
                HasSubstr("in model.tiny: this release cannot compute with i4"));
}

TEST(Pipeline, ExactPolicyGivesTheEvaluatorsBits) {
    Graph graph = parse(R"(entrypoint main {
        %1 = CIRCLEINPUT(shape = [7, 131])  %2 = WEIGHT(key = "w", shape = [67, 131])
        %3 = WEIGHT(key = "s", shape = [67])  %4 = CIRCLECONST(shape = [], reals = [3.0])  %5 = DIV(%1, %4)
        %6 = FULLY_CONNECTED(%5, %2, %3)  %7 = MUL(%6, %3)  %8 = ADD(%7, %3)  %9 = LAYER_NORM(%8, %3, %3)
        %10 = SUM(%5, axes = [1])  %11 = CIRCLEOUTPUT(%9)  %12 = CIRCLEOUTPUT(%10) })");
    for (const NodeId id : graph.nodes()) graph.annotate(id, {{.exact = true}});
    const std::vector inputs{random_array("x", {7, 131})};
    const std::vector<Array> expected = Interpreter(graph).run(inputs);
    Runtime::Session session = session_of(graph);
    const std::vector<Array> outputs = run(session, inputs);
    for (const size_t i : {0, 1}) EXPECT_TRUE(close(outputs[i], expected[i], 0)) << i;
}

TEST(Pipeline, StateNeedsAMatchingInput) {
    const Graph graph = parse(R"(entrypoint main {
        %1 = CIRCLEINPUT(shape = [3], state = 1) name "h"  %2 = SUM(%1, axes = [0])
        %3 = CIRCLEOUTPUT(%2, state = 1) name "h" })");
    EXPECT_THAT(message_of([&] { compile_graph(graph); }), HasSubstr("the state \"h\" needs an input"));
}

TEST(Pipeline, EntrypointsShareStateByName) {
    Runtime::Session session = session_of(parse(R"(
        entrypoint write {
        %1 = CIRCLEINPUT(shape = [3])  %2 = CIRCLEINPUT(shape = [3], state = 1) name "a"
        %3 = CIRCLEINPUT(shape = [3], state = 1) name "b"  %4 = NEG(%1)
        %5 = CIRCLEOUTPUT(%4, state = 1) name "a"  %6 = CIRCLEOUTPUT(%1, state = 1) name "b" }
        entrypoint read { %7 = CIRCLEINPUT(shape = [3], state = 1) name "b"  %8 = CIRCLEOUTPUT(%7) })"));
    const Array written = random_array("x", {3});
    run(session, {written}, "write");
    EXPECT_TRUE(close(run(session, {}, "read")[0], written, 0));
}

TEST(Pipeline, EntrypointsShareEqualWeights) {
    const auto entrypoint = [](int id, const char* key) {
        return fmt::format(R"(entrypoint e{0} {{
            %{0}1 = CIRCLEINPUT(shape = [7, 32])  %{0}2 = WEIGHT(key = "{1}", shape = [64, 32])  %{0}3 = NEG(%{0}2)
            %{0}4 = FULLY_CONNECTED(%{0}1, %{0}3)  %{0}5 = CIRCLEOUTPUT(%{0}4) }})",
                           id, key);
    };
    const Graph graph = parse(entrypoint(1, "a") + entrypoint(2, "b") + entrypoint(3, "a"));
    const std::vector inputs{random_array("x", {7, 32})};
    for (const PipelineOptions& options : {plain(), optimised()}) {
        EXPECT_EQ(compile_graph(graph, options).constants.constants.size(), 2);
        Runtime::Session session = session_of(graph, options);
        for (const size_t i : {0, 1, 2})
            EXPECT_TRUE(
                close(run(session, inputs, graph.entrypoints()[i].name)[0], Interpreter(graph).run(inputs, {}, i)[0]));
    }
}

TEST(Pipeline, LargeConstantIsMadeInPieces) {
    Runtime::Session session = session_of(parse(R"(entrypoint main {
        %1 = WEIGHT(key = "w", shape = [1031, 1033])  %2 = NEG(%1)  %3 = CIRCLEOUTPUT(%2) })"));
    Array expected = random_array("w", {1031, 1033});
    for (double& value : expected.values) value = -value;
    EXPECT_TRUE(close(run(session, {})[0], expected, 0));
}

/// `count` links, each of which `link` makes from the id of the one before and three ids of its own.
Graph chain(const std::string& start, const char* link, int count) {
    std::string text = "dimension n in 1..9 entrypoint main { %3 = " + start;
    for (int id = 3; id <= 3 * count; id += 3) text += fmt::format(fmt::runtime(link), id, id + 1, id + 2, id + 3);
    return parse(text + fmt::format(" %1 = CIRCLEOUTPUT(%{}) }}", 3 * count + 3));
}

TEST(Pipeline, TakesTenThousandNodes) {
    const Compilation compilation = compile_graph(
        chain("CIRCLEINPUT(shape = [n, 16])", " %{1} = TANH(%{0}) %{2} = TANH(%{0}) %{3} = ADD(%{1}, %{2})", 3334));
    EXPECT_EQ(std::ranges::count(compilation.record.graph_steps, "CommonSubexpression", &Step::type), 3334);
    EXPECT_LE(compilation.program.kernels.size(), 3);
    EXPECT_LE(compilation.program.functions[0].shared_bytes.evaluate({{"n", 9}}), 2 * 9 * 64);
}

TEST(Pipeline, TakesTenThousandKernelCalls) {
    const Compilation compilation =
        compile_graph(chain("CIRCLEINPUT(shape = [n, 16])", " %{3} = SOFTMAX(%{0})", 10'000));
    EXPECT_EQ(compilation.program.functions[0].body.size(), 10'000);
    EXPECT_EQ(compilation.program.kernels.size(), 1);
}

TEST(Pipeline, TakesTenThousandLayersAndWeights) {
    const char* layer =
        R"( %{1} = WEIGHT(key = "{1}", shape = [16, 16]) %{2} = FULLY_CONNECTED(%{0}, %{1}) %{3} = ADD(%{2}, %3))";
    EXPECT_EQ(compile_graph(chain("CIRCLEINPUT(shape = [n, 16])", layer, 3334)).constants.constants.size(), 3334);
}

TEST(Pipeline, TakesTenThousandViews) {
    const char* link =
        R"( %{1} = TRANSPOSE(%{0}, permutation = [1, 0]) name "a{1}" %{2} = RESHAPE(%{1}, shape = [n]) name "a{2}"
                           %{3} = RESHAPE(%{2}, shape = [n, 1]) name "a{3}")";
    EXPECT_TRUE(compile_graph(chain("CIRCLEINPUT(shape = [n, 1])", link, 3334)).program.kernels.empty());
}

TEST(Pipeline, TakesALongChainOfConstants) {
    Runtime::Session session = session_of(chain("WEIGHT(key = \"w\", shape = [17])", " %{3} = NEG(%{0})", 10'000));
    EXPECT_TRUE(close(run(session, {})[0], random_array("w", {17}), 0));
}

TEST(Graph, KnowsItsOrderAfterManyInsertionsAtOnePlace) {
    Graph graph = parse(
        "entrypoint a { %1 = CIRCLEINPUT(shape = []) %2 = NEG(%1) } entrypoint b { %3 = CIRCLEINPUT(shape = []) }");
    for (int i = 0; i < 100; ++i) graph.insert_before(2, {Opcode::Abs, {{1}}});
    for (NodeId id = 1, i = 0; i < 100; ++i) id = graph.insert_before(id, {Opcode::Input, {}, {{"shape", Shape{}}}});
    const std::vector<NodeId> order = graph.nodes(0);
    for (size_t i = 0; i < order.size(); ++i)
        for (size_t j = 0; j < order.size(); ++j) ASSERT_EQ(graph.precedes(order[i], order[j]), i < j);
    EXPECT_FALSE(graph.precedes(1, 3) || graph.precedes(3, 2));
}

TEST(Jobs, AllRunAndTheLowestFailureIsThrown) {
    std::vector<int> runs(50);
    const auto job = [&](size_t i) {
        ++runs[i];
        if (i % 10 == 7) fail("job {}", i);
    };
    EXPECT_EQ(message_of([&] { run_jobs(runs.size(), 3, job); }), "error: job 7");
    EXPECT_THAT(runs, testing::Each(1));
}

TEST(Jobs, ResultsAreUsedInOrderUpToTheFirstFailure) {
    const auto used_before_failure = [](size_t bad_make, size_t bad_use) {
        std::string used;
        const auto make = [&](size_t i) {
            if (i >= bad_make) fail("make {}", i);
            return std::to_string(i);
        };
        const auto use = [&](size_t i, const std::string& result) {
            if (i == bad_use) fail("use {}", i);
            used += result;
        };
        const std::string message = message_of([&] { run_in_order(50, 4, make, use); });
        return used + " " + message;
    };
    EXPECT_EQ(used_before_failure(7, 9), "0123456 error: make 7");
    EXPECT_EQ(used_before_failure(7, 5), "01234 error: use 5");
}

TEST(Object, HugeWeightsLieApartFromTheRestOfAProgram) {
    const auto object_for = [](int64_t bytes) {
        return compile({}, "model", find_target("x86_64-linux-gnu"), {.weight_bytes = bytes}).object;
    };
    EXPECT_EQ(object_for(most_near_weight_bytes).find(far_weights_section), std::string::npos);
    const std::string huge = object_for(int64_t{5} << 30);
    EXPECT_NE(huge.find(far_weights_section), std::string::npos);
    EXPECT_NO_THROW(link_shared(object_before_weights(huge, 0)));
}

}  // namespace
}  // namespace Mln::Test
