// The steps that shorten the way from sums to codes.
#include "graph/text.hpp"
#include "passes/harness.hpp"
#include "passes/linear_sum.hpp"

namespace Mln::Test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// The graph's text after the step, which must keep its outputs, and without what is dead then.
std::string after(const std::string& nodes, const Request& request) {
    const Graph graph = graph_of(nodes);
    Recorder<Graph> recorder(graph);
    EXPECT_EQ(try_step(recorder, request), accepted) << nodes;
    run_pass(recorder, "dead-code");
    expect_sound(graph, recorder, 0);
    return text_of(recorder.ir());
}

/// %9 is codes of scaled sums. No float of these lies near a tie.
std::string layer(int64_t zero_point, const std::string& scales = "0.7, 0.37, 1.3", const std::string& policy = "") {
    return fmt::format(R"(
        %1 = CIRCLEINPUT(dtype = "i8", shape = [20, 3])  %2 = CIRCLECONST(shape = [3], reals = [0.913, -0.477, 1.71])
        {}  %4 = DEQUANTIZE(%1, %2, %3)  %5 = WEIGHT(key = "b", shape = [3])  %6 = ADD(%4, %5)  %7 = RELU(%6)
        %8 = CIRCLECONST(shape = [3], reals = [{}])  {}  %9 = QUANTIZE(%7, %8, %10) {}  %11 = CIRCLEOUTPUT(%9)
        )",
                       literal(3, "i8", 0), scales, literal(10, "i8", zero_point), policy);
}

const Request fold{"FoldCodeScale", {9}};

TEST(FoldCodeScale, JoinsTheConstantsOfSums) {
    EXPECT_THAT(after(layer(-128), fold), testing::AllOf(Not(HasSubstr("RELU")), Not(HasSubstr("[20, 3] folded")),
                                                         HasSubstr("= MUL(%2, "), HasSubstr("= MUL(%5, ")));
    EXPECT_THAT(after(layer(-100), fold), HasSubstr("RELU"));
}

TEST(FoldCodeScale, LeavesWhatOthersRead) {
    EXPECT_THAT(after(layer(-128) + "%12 = CIRCLEOUTPUT(%7)", fold), HasSubstr("= MUL(%7, "));
    EXPECT_THAT(after(layer(-128) + "%12 = CIRCLEOUTPUT(%4)", fold), HasSubstr("= MUL(%6, "));
}

TEST(FoldCodeScale, Refusals) {
    expect_refusal(layer(0, "1.0, 2.0, 3.0", "policy(exact)"), fold, "is exact");
    expect_refusal(layer(0, "1.0, -2.0, 3.0"), fold, "not from 2^-40");
    expect_refusal(layer(0, "1.0, 1e-20, 3.0"), fold, "not from 2^-40");
    const std::string computed = "%1 = CIRCLEINPUT(shape = [3])" + literal(2, "i8", 0) + "%9 = QUANTIZE(%1, %1, %2)";
    expect_refusal(computed, fold, "no literal");
}

std::string pooled(const std::string& scales = "0.01, 0.02", const std::string& policy = "policy(dtype = i8)") {
    return fmt::format(R"(
        %1 = CIRCLEINPUT(shape = [1, 5, 4, 2])  %2 = MAX_POOL_2D(%1, window = [3, 2], padding = [1, 1, 1, 0]) {0}
        %3 = CIRCLECONST(shape = [2], reals = [{1}])  {2}  %5 = QUANTIZE(%2, %3, %4) {0}
        )",
                       policy, scales, literal(4, "i8", -9));
}

TEST(QuantizeBeforePool, KeepsEveryCode) {
    const Request step{"QuantizeBeforePool", {5}};
    EXPECT_THAT(after(pooled() + "%6 = CIRCLEOUTPUT(%5)", step), HasSubstr("QUANTIZE(%1"));
    expect_refusal(pooled() + "%6 = CIRCLEOUTPUT(%2)", step, "has other readers");
    expect_refusal(pooled("0.01, -0.02"), step, "scales above 0");
    expect_refusal(pooled("0.01, 0.02", ""), step, "its policy's type");
}

/// A reader of %5, with the five ids from `id` on.
std::string converting_reader(int id, int64_t offset = 128) {
    return fmt::format(R"({5} %{1} = CAST(%5, dtype = "i16") fused  %{2} = ADD(%{1}, %{0}) fused
        %{3} = CAST(%{2}, dtype = "u8") fused  %{4} = CAST(%{3}, dtype = "f32")  %{6} = CIRCLEOUTPUT(%{4})
        )",
                       id, id + 1, id + 2, id + 3, id + 4, literal(id, "i16", offset), id + 5);
}

TEST(MoveCodesOnce, NeedsAllReadersToConvert) {
    const Request step{"MoveCodesOnce", {5}};
    const std::string codes = pooled("0.01, 0.02", "") + converting_reader(10);
    EXPECT_THAT(after(codes + converting_reader(20), step), Not(HasSubstr("fused")));
    expect_refusal(codes + converting_reader(20, 127), step, "not all readers");
    expect_refusal(codes + "%20 = CIRCLEOUTPUT(%5)", step, "not all readers");
    expect_refusal(codes, {"MoveCodesOnce", {2}}, "does not make bytes");
}

/// %20 is a quantised sum or difference of each of some bytes with each of others.
std::string quantized_sum(const std::string& opcode, int64_t least, const std::string& dtype = "i8") {
    const std::string whole = "clamp = [-2147483648, 2147483647], spare_bits = 20";
    return fmt::format(R"(
        %1 = CIRCLEINPUT(dtype = "{0}", shape = [40, 1])  %2 = CIRCLEINPUT(dtype = "u8", shape = [40])
        %3 = CAST(%1, dtype = "i32")  %4 = CAST(%2, dtype = "i32")  {1}
        %11 = RESCALE(%3, %5, %6, {2})  %12 = RESCALE(%4, %7, %8, {2})  %13 = {3}(%11, %12)
        %20 = RESCALE(%13, %9, %10, clamp = [{4}, {5}])  %21 = CIRCLEOUTPUT(%20))",
                       dtype,
                       literal(5, "i32", 1 << 30) + literal(6, "i32", 0) + literal(7, "i32", 1623821475) +
                           literal(8, "i32", -2) + literal(9, "i32", 1098017566) + literal(10, "i32", -17),
                       whole, opcode, least, least + 255);
}

Request request_for(const LinearizeSum& step) {
    return {"LinearizeSum",
            {step.rescale},
            {{"first", step.first}, {"second", step.second}, {"offset", step.offset}, {"shift", step.shift}}};
}

TEST(LinearizeSum, KeepsEveryCode) {
    for (const std::string& nodes : {quantized_sum("ADD", 0), quantized_sum("ADD", -130), quantized_sum("SUB", -99)})
        EXPECT_THAT(after(nodes, request_for(find_linear_sum(graph_of(nodes), 20).value())), Not(HasSubstr("RESCALE")));
}

TEST(LinearizeSum, Refusals) {
    const std::string nodes = quantized_sum("ADD", 0);
    LinearizeSum step = find_linear_sum(graph_of(nodes), 20).value();
    expect_refusal(quantized_sum("ADD", 0, "i16"), request_for(step), "terms of 256 values");
    expect_refusal(quantized_sum("MUL", 0), request_for(step), "terms of 256 values");
    --step.offset;
    expect_refusal(nodes, request_for(step), "does not give every result");
    step.shift = 31;
    expect_refusal(nodes, request_for(step), "its shift is not from 0");
}

}  // namespace
}  // namespace Mln::Test
