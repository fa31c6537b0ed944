// Each transformation on its own: what it gives, and each reason for which it refuses.
#include "passes/harness.hpp"

namespace Mln::Test {
namespace {

const std::string x = "%1 = CIRCLEINPUT(shape = [n, 3, 5]) ";
const std::string branch = R"(
    %10 = CIRCLEINPUT(dtype = "bool", shape = [])
    %11 = IF(%10, %2) { %12 = CIRCLEINPUT(shape = [n, 3, 5]) %13 = CIRCLEOUTPUT(%12) }
                      { %14 = CIRCLEINPUT(shape = [n, 3, 5]) %15 = CIRCLEOUTPUT(%14) })";

TEST(ConstantFolding, EvaluatesSmallLiterals) {
    expect_steps(R"(%1 = CIRCLECONST(shape = [2], reals = [1.5, -2.0])
                    %2 = MUL(%1, %1) name "square"
                    %3 = CAST(%2, dtype = "i32")
                    %4 = CIRCLEOUTPUT(%2) %5 = CIRCLEOUTPUT(%3))",
                 {{"ConstantFolding", {2}}, {"ConstantFolding", {3}}},
                 R"(%6 = CIRCLECONST(shape = [2], reals = [2.25, 4.0]) name "square"
                    %7 = CIRCLECONST(dtype = "i32", shape = [2], integers = [2, 4])
                    %4 = CIRCLEOUTPUT(%6) %5 = CIRCLEOUTPUT(%7))");
}

TEST(ConstantFolding, LeavesWeightsAndLargeResultsToARecipe) {
    const std::string weight = R"(%1 = WEIGHT(key = "w", shape = [7]) )";
    expect_steps(weight + "%2 = EXP(%1) %3 = NEG(%2) %4 = CIRCLEOUTPUT(%3)",
                 {{"ConstantFolding", {2}}, {"ConstantFolding", {3}}},
                 weight + "%2 = EXP(%1) folded %3 = NEG(%2) folded %4 = CIRCLEOUTPUT(%3)");
    const std::string seventeen =
        "reals = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]";
    const std::string sides =
        fmt::format("%1 = CIRCLECONST(shape = [17], {0}) %2 = CIRCLECONST(shape = [17, 1], {0}) ", seventeen);
    expect_steps(sides + "%3 = ADD(%1, %2) %4 = CIRCLEOUTPUT(%3)", {{"ConstantFolding", {3}}},
                 sides + "%3 = ADD(%1, %2) folded %4 = CIRCLEOUTPUT(%3)");
}

TEST(ConstantFolding, Refuses) {
    const std::string weight = R"(%1 = WEIGHT(key = "w", shape = [8]) )";
    const Request step{"ConstantFolding", {2}};
    expect_refusal(weight, step, "there is no element #2");
    expect_refusal(weight, {"ConstantFolding", {1}}, "does not compute one value");
    expect_refusal(weight + "%2 = CIRCLEOUTPUT(%1)", step, "does not compute one value");
    expect_refusal(x + "%2 = EXP(%1)", step, "operand %1 of EXP %2 is not a constant");
    expect_refusal(weight + "%2 = SLICE(%1, begin = [0], size = [n])", step, "the shape of SLICE %2 is not constant");
    expect_refusal(weight + "%2 = SLICE(%1, begin = [n - 1], size = [1])", step, "attribute begin");
    expect_refusal(weight + "%2 = EXP(%1) folded", step, "already folded");
    expect_refusal(R"(%1 = CIRCLECONST(dtype = "i32", shape = [2], integers = [0, 9]) %2 = GATHER(%1, %1))", step,
                   "cannot be evaluated");
}

TEST(CommonSubexpression, KeepsTheFirstWithBothOrigins) {
    expect_steps(x + R"(%2 = EXP(%1) name "a" %3 = EXP(%1) name "b" %4 = ADD(%2, %3) %5 = CIRCLEOUTPUT(%4))",
                 {{"CommonSubexpression", {2, 3}}},
                 x + R"(%2 = EXP(%1) name "a" origins ["a", "b"] %4 = ADD(%2, %2) %5 = CIRCLEOUTPUT(%4))");
}

TEST(CommonSubexpression, ComparesRealsBitByBit) {
    const Request step{"CommonSubexpression", {1, 2}};
    const std::string nan = "%1 = CIRCLECONST(shape = [], reals = [nan]) ";
    expect_steps(nan + "%2 = CIRCLECONST(shape = [], reals = [nan]) %3 = CIRCLEOUTPUT(%2)", {step},
                 nan + "%3 = CIRCLEOUTPUT(%1)");
    expect_refusal("%1 = CIRCLECONST(shape = [], reals = [0.0]) %2 = CIRCLECONST(shape = [], reals = [-0.0])", step,
                   "different values");
}

TEST(CommonSubexpression, Refuses) {
    const Request step{"CommonSubexpression", {2, 3}};
    expect_refusal("%2 = CIRCLEINPUT(shape = [2]) %3 = CIRCLEINPUT(shape = [2])", step, "never merged");
    expect_refusal(x + "%2 = EXP(%1) %3 = NEG(%1)", step, "different values");
    expect_refusal(x + "%2 = EXP(%1) %3 = EXP(%2)", step, "different values");
    expect_refusal(x + "%2 = GELU(%1) %3 = GELU(%1, approximate = 1)", step, "different values");
    expect_refusal(x + "%2 = EXP(%1) %3 = EXP(%1) : f32[n, 3, 5] quant(scales = [0.5], zero_points = [0])", step,
                   "different values");
    expect_refusal(x + "%2 = EXP(%1) %3 = EXP(%1) policy(exact)", step, "different policies");
    expect_refusal(x + "%2 = EXP(%1) fused %3 = EXP(%1) %4 = NEG(%2)", step, "already grouped");
    expect_refusal(R"(%1 = WEIGHT(key = "w", shape = [2]) %2 = EXP(%1) %3 = EXP(%1) folded)", step, "is folded");
    expect_refusal(x + "%3 = EXP(%1) %2 = EXP(%1)", step, "does not come before");
    expect_refusal(x + "%2 = EXP(%1)", {"CommonSubexpression", {2, 2}}, "does not come before");
    expect_refusal(R"(%2 = WEIGHT(key = "w", shape = [2]) } entrypoint other { %3 = WEIGHT(key = "w", shape = [2]))",
                   step, "in one region");
}

TEST(DeadCode, RemovesANodeAndFreesWhatWasFusedIntoIt) {
    expect_steps(x + "%2 = EXP(%1) fused %3 = NEG(%2) %4 = CIRCLEOUTPUT(%1)", {{"DeadCode", {3}}},
                 x + "%2 = EXP(%1) %4 = CIRCLEOUTPUT(%1)");
}

TEST(DeadCode, Refuses) {
    expect_refusal(x, {"DeadCode", {1}}, "signature");
    expect_refusal(x + "%2 = CIRCLEOUTPUT(%1)", {"DeadCode", {2}}, "signature");
    expect_refusal(x + "%2 = EXP(%1) %3 = NEG(%2)", {"DeadCode", {2}}, "has readers");
    expect_refusal(x + "%2 = EXP(%1)" + branch, {"DeadCode", {11}}, "owns regions");
}

TEST(RemoveIdentity, RemovesEachKind) {
    for (const char* node : {"TRANSPOSE(%1, permutation = [0, 1, 2])", "RESHAPE(%1, shape = [n, 3, 5])",
                             "SLICE(%1, begin = [0, 0, 0], size = [n, 3, 5])", R"(CAST(%1, dtype = "f32"))"})
        expect_steps(x + "%2 = " + node + " %3 = CIRCLEOUTPUT(%2)", {{"RemoveIdentity", {2}}},
                     x + "%3 = CIRCLEOUTPUT(%1)");
}

TEST(RemoveIdentity, Refuses) {
    const Request step{"RemoveIdentity", {2}};
    expect_refusal(x + "%2 = NEG(%1)", step, "NEG %2 is no TRANSPOSE or RESHAPE");
    expect_refusal(x + "%2 = RESHAPE(%1, shape = [n, 15])", step, "changes the type");
    expect_refusal("%1 = CIRCLEINPUT(shape = [3, 3]) %2 = TRANSPOSE(%1, permutation = [1, 0])", step, "moves axes");
    expect_refusal(x + R"(%3 = NEG(%1) fused %2 = CAST(%3, dtype = "f32"))", step, "already grouped");
}

const std::string transposed = x + "%2 = TRANSPOSE(%1, permutation = [2, 0, 1]) ";

TEST(MergeTransposes, Composes) {
    expect_steps(
        transposed + R"(name "a" %3 = TRANSPOSE(%2, permutation = [1, 0, 2]) name "b" %4 = CIRCLEOUTPUT(%3))",
        {{"MergeTransposes", {3}}},
        x + R"(%5 = TRANSPOSE(%1, permutation = [0, 2, 1]) name "a" origins ["a", "b"] %4 = CIRCLEOUTPUT(%5))");
}

TEST(MergeTransposes, Refuses) {
    const Request step{"MergeTransposes", {3}};
    const std::string second = "%3 = TRANSPOSE(%2, permutation = [1, 0, 2]) ";
    expect_refusal(transposed + "%3 = NEG(%2)", step, "NEG %3 is no TRANSPOSE");
    expect_refusal(x + "%2 = NEG(%1) " + second, step, "NEG %2 is no TRANSPOSE");
    expect_refusal(transposed + second + "policy(exact)", step, "different policies");
    expect_refusal(transposed + "fused " + second, step, "already grouped");
    expect_refusal(transposed + second + ": f32[n, 5, 3] quant(scales = [0.5], zero_points = [0])", step, "quantized");
}

TEST(MergeReshapes, KeepsTheFirstForItsOtherReader) {
    const std::string first = x + "%2 = RESHAPE(%1, shape = [n, 15]) ";
    expect_steps(first + "%3 = RESHAPE(%2, shape = [15 * n]) %4 = CIRCLEOUTPUT(%3) %5 = CIRCLEOUTPUT(%2)",
                 {{"MergeReshapes", {3}}},
                 first + "%6 = RESHAPE(%1, shape = [15 * n]) %4 = CIRCLEOUTPUT(%6) %5 = CIRCLEOUTPUT(%2)");
}

TEST(MergeReshapes, Refuses) {
    const Request step{"MergeReshapes", {3}};
    const std::string first = x + "%2 = RESHAPE(%1, shape = [n, 15]) ", second = "%3 = RESHAPE(%2, shape = [15 * n]) ";
    expect_refusal(first + "%3 = NEG(%2)", step, "NEG %3 is no RESHAPE");
    expect_refusal(x + "%2 = NEG(%1) " + second, step, "NEG %2 is no RESHAPE");
    expect_refusal(x + "%2 = RESHAPE(%1, shape = [30]) " + second, step, "checked at run time");
    expect_refusal(first + second + "policy(exact)", step, "different policies");
}

TEST(TransposeToReshape, TakesOnlyUnitAxesToMove) {
    const Request step{"TransposeToReshape", {2}};
    const std::string pooled = "%1 = CIRCLEINPUT(shape = [n, 1, 7]) ";
    const std::string transpose = "%2 = TRANSPOSE(%1, permutation = [0, 2, 1]) ";
    expect_steps(pooled + transpose + "%3 = CIRCLEOUTPUT(%2)", {step},
                 pooled + "%4 = RESHAPE(%1, shape = [n, 7, 1]) %3 = CIRCLEOUTPUT(%4)");
    expect_refusal(pooled + "%2 = NEG(%1)", step, "is no TRANSPOSE");
    expect_refusal(pooled + "%2 = TRANSPOSE(%1, permutation = [2, 1, 0])", step, "changes the order");
    expect_refusal(pooled + transpose + "fused %3 = NEG(%2)", step, "already grouped");
}

TEST(SinkTranspose, JoinsEqualTransposes) {
    const std::string y = "%3 = CIRCLEINPUT(shape = [n, 3, 5]) ";
    expect_steps(
        transposed + y + R"(%4 = TRANSPOSE(%3, permutation = [2, 0, 1])
                                     %5 = SUB(%4, %2) name "sub" %6 = CIRCLEOUTPUT(%5))",
        {{"SinkTranspose", {2, 5}}},
        x + y + R"(%7 = SUB(%3, %1) name "sub" %8 = TRANSPOSE(%7, permutation = [2, 0, 1]) %6 = CIRCLEOUTPUT(%8))");
}

TEST(SinkTranspose, GivesOtherOperandsTheInverse) {
    const Request step{"SinkTranspose", {2, 4}};
    const std::string product = "%4 = MUL(%2, %3) %5 = CIRCLEOUTPUT(%4)";
    const std::string scalar = "%3 = CIRCLECONST(shape = [], reals = [2.0]) ";
    expect_steps(transposed + scalar + product, {step},
                 x + scalar + "%6 = MUL(%1, %3) %7 = TRANSPOSE(%6, permutation = [2, 0, 1]) %5 = CIRCLEOUTPUT(%7)");
    const std::string vector = "%3 = CIRCLEINPUT(shape = [3]) ";
    expect_steps(transposed + vector + product, {step}, x + vector + R"(
        %6 = RESHAPE(%3, shape = [1, 3, 1])
        %7 = MUL(%1, %6) %8 = TRANSPOSE(%7, permutation = [2, 0, 1]) %5 = CIRCLEOUTPUT(%8))");
    const std::string matrix = R"(%3 = WEIGHT(key = "w", shape = [5, 1, 3]) )";
    expect_steps(transposed + matrix + product, {step}, x + matrix + R"(
        %6 = TRANSPOSE(%3, permutation = [1, 2, 0]) folded
        %7 = MUL(%1, %6) %8 = TRANSPOSE(%7, permutation = [2, 0, 1]) %5 = CIRCLEOUTPUT(%8))");
}

TEST(SinkTranspose, RenumbersTheAxesOfReductions) {
    const Request step{"SinkTranspose", {2, 3}};
    expect_steps(transposed + "%3 = MEAN(%2, axes = [0, -1, 2]) %4 = CIRCLEOUTPUT(%3)", {step},
                 x + "%5 = MEAN(%1, axes = [1, 2]) %4 = CIRCLEOUTPUT(%5)");
    expect_steps(transposed + "%3 = SUM(%2, axes = [1]) %4 = CIRCLEOUTPUT(%3)", {step},
                 x + "%5 = SUM(%1, axes = [0]) %6 = TRANSPOSE(%5, permutation = [1, 0]) %4 = CIRCLEOUTPUT(%6)");
    expect_steps(transposed + "%3 = REDUCE_MAX(%2, axes = [0], keep_dims = 1) %4 = CIRCLEOUTPUT(%3)", {step}, x + R"(
        %5 = REDUCE_MAX(%1, axes = [2], keep_dims = 1)
        %6 = TRANSPOSE(%5, permutation = [2, 0, 1]) %4 = CIRCLEOUTPUT(%6))");
}

TEST(SinkTranspose, ReordersAttributesThatGoByAxis) {
    const Request step{"SinkTranspose", {2, 3}};
    const std::string after = "%6 = TRANSPOSE(%5, permutation = [2, 0, 1]) %4 = CIRCLEOUTPUT(%6)";
    expect_steps(transposed + "%3 = PAD(%2, before = [1, 0, 2], after = [0, 3, 0]) %4 = CIRCLEOUTPUT(%3)", {step},
                 x + "%5 = PAD(%1, before = [0, 2, 1], after = [3, 0, 0]) " + after);
    expect_steps(transposed + "%3 = CONCATENATION(%2, %2, axis = -1) %4 = CIRCLEOUTPUT(%3)", {step},
                 x + "%5 = CONCATENATION(%1, %1, axis = 1) " + after);
    expect_steps(transposed + "%3 = ARG_MAX(%2, axis = 0) %4 = CIRCLEOUTPUT(%3)", {step},
                 x + "%5 = ARG_MAX(%1, axis = 2) %4 = CIRCLEOUTPUT(%5)");
}

TEST(SinkTranspose, Refuses) {
    const Request step{"SinkTranspose", {2, 3}};
    expect_refusal(x + "%2 = NEG(%1) %3 = NEG(%2)", step, "is no TRANSPOSE");
    expect_refusal(transposed + "%3 = NEG(%1)", step, "does not read");
    expect_refusal(transposed + "%3 = L2_NORMALIZATION(%2)", step, "needs its axes in their order");
    expect_refusal(transposed + "%4 = CIRCLEINPUT(shape = [2, 1, 1, 1]) %3 = ADD(%2, %4)", step, "higher rank");
    expect_refusal(transposed + "policy(exact) %3 = SUM(%2, axes = [0, 2]) policy(exact)", step, "another order");
    expect_refusal(transposed + "%3 = NEG(%2) policy(exact)", step, "different policies");
    expect_refusal(transposed + "%3 = NEG(%2) fused %4 = NEG(%3)", step, "already grouped");
}

const std::string linear = x + R"(%2 = WEIGHT(key = "w", shape = [7, 5]) %3 = WEIGHT(key = "c", shape = [1, 7]) )";
const std::string biased = linear + R"(%4 = WEIGHT(key = "b", shape = [7]) )";

TEST(FoldScale, MakesNewWeightsAndLeavesTheSharedOnes) {
    expect_steps(biased + R"(%5 = FULLY_CONNECTED(%1, %2, %4) name "fc" %6 = MUL(%3, %5) name "bn"
                             %7 = CIRCLEOUTPUT(%6) %8 = CIRCLEOUTPUT(%2))",
                 {{"FoldScale", {5, 6}}}, biased + R"(
        %9 = RESHAPE(%3, shape = [7, 1]) folded path "bn" origins ["bn"]
        %10 = MUL(%2, %9) folded path "bn" origins ["bn"]
        %11 = RESHAPE(%3, shape = [7]) folded path "bn" origins ["bn"]
        %12 = MUL(%4, %11) folded path "bn" origins ["bn"]
        %13 = FULLY_CONNECTED(%1, %10, %12) name "fc" origins ["fc", "bn"]
        %7 = CIRCLEOUTPUT(%13) %8 = CIRCLEOUTPUT(%2))");
}

TEST(FoldScale, RefusesWhatCouldOverflow) {
    const Request step{"FoldScale", {5, 6}};
    expect_refusal(linear + "%5 = FULLY_CONNECTED(%1, %2) %4 = CIRCLECONST(shape = [], reals = [inf]) %6 = MUL(%5, %4)",
                   step, "by infinity");
    expect_refusal(R"(%1 = CIRCLEINPUT(dtype = "f16", shape = [5]) %2 = WEIGHT(key = "w", dtype = "f16", shape = [7, 5])
                      %3 = WEIGHT(key = "c", dtype = "f16", shape = [7]) %5 = FULLY_CONNECTED(%1, %2) %6 = MUL(%5, %3))",
                   step, "too narrow");
}

TEST(FoldShift, AddsToTheBiasOrBecomesIt) {
    const std::string shift = "%6 = ADD(%5, %3) %7 = CIRCLEOUTPUT(%6)", flat = "%8 = RESHAPE(%3, shape = [7]) folded ";
    expect_steps(biased + "%5 = FULLY_CONNECTED(%1, %2, %4) " + shift, {{"FoldShift", {5, 6}}},
                 biased + flat + "%9 = ADD(%4, %8) folded %10 = FULLY_CONNECTED(%1, %2, %9) %7 = CIRCLEOUTPUT(%10)");
    expect_steps(linear + "%5 = FULLY_CONNECTED(%1, %2) " + shift, {{"FoldShift", {5, 6}}},
                 linear + flat + "%9 = FULLY_CONNECTED(%1, %2, %8) %7 = CIRCLEOUTPUT(%9)");
}

TEST(FoldScaleAndShift, Refuse) {
    const std::string layer = linear + "%5 = FULLY_CONNECTED(%1, %2) ";
    for (const auto& [type, opcode] : {std::pair{"FoldScale", "MUL"}, std::pair{"FoldShift", "ADD"}}) {
        const Request step{type, {5, 6}};
        const std::string head = fmt::format("%6 = {}", opcode), reader = head + "(%5, %3) ";
        expect_refusal(layer + "%6 = SUB(%5, %3)", step, "SUB %6 is no");
        expect_refusal(linear + "%5 = NEG(%3) " + reader, step, "is no CONV_2D or");
        expect_refusal(layer + reader + "%7 = NEG(%5)", step, "not the only reader");
        expect_refusal(layer + reader + "policy(dtype = f16)", step, "different policies");
        expect_refusal(layer + "fused " + reader, step, "already grouped");
        expect_refusal(layer + "policy(exact) " + reader + "policy(exact)", step, "is exact");
        expect_refusal(layer + head + "(%5, %5)", step, "twice");
        expect_refusal(layer + "%4 = CIRCLEINPUT(shape = [7]) " + head + "(%5, %4)", step, "%4 is not a constant");
        expect_refusal(layer + R"(%4 = WEIGHT(key = "v", shape = [3, 1]) )" + head + "(%5, %4)", step, "varies along");
        expect_refusal(x + R"(%2 = WEIGHT(key = "w", shape = [3, 5]) %3 = WEIGHT(key = "c", shape = [3, 1])
                              %5 = FULLY_CONNECTED(%1, %2) )" +
                           reader,
                       step, "varies along");
        expect_refusal(layer + R"(%4 = WEIGHT(key = "v", shape = [1, 1, 1, 7]) )" + head + "(%5, %4)", step,
                       "broadcasts");
        expect_refusal(linear + R"(%4 = WEIGHT(key = "v", shape = [1, 5]) %5 = FULLY_CONNECTED(%1, %4) )" + reader,
                       step, "broadcasts");
        expect_refusal(linear + "%4 = CIRCLEINPUT(shape = [7]) %5 = FULLY_CONNECTED(%1, %2, %4) " + reader, step,
                       "%4 is not a constant");
    }
    expect_refusal(linear + "%4 = CIRCLEINPUT(shape = [7, 5]) %5 = FULLY_CONNECTED(%1, %4) %6 = MUL(%5, %3)",
                   {"FoldScale", {5, 6}}, "%4 is not a constant");
    expect_refusal(layer + "%4 = CIRCLECONST(shape = [], reals = [1.0]) %6 = ADD(%5, %4)", {"FoldShift", {5, 6}},
                   "has no bias");
}

TEST(GroupWithReader, FusesEvenWhatIsReadTwice) {
    expect_steps(x + "%2 = SOFTMAX(%1) %3 = MUL(%2, %2) %4 = CIRCLEOUTPUT(%3)", {{"GroupWithReader", {2}}},
                 x + "%2 = SOFTMAX(%1) fused %3 = MUL(%2, %2) %4 = CIRCLEOUTPUT(%3)");
}

TEST(GroupWithReader, Refuses) {
    const Request step{"GroupWithReader", {2}};
    expect_refusal(x + "%2 = EXP(%1)", {"GroupWithReader", {1}}, "CIRCLEINPUT %1 is not computed by a kernel");
    expect_refusal(linear + "%4 = NEG(%2)", step, "is a constant");
    expect_refusal(x + "%2 = EXP(%1) fused %3 = NEG(%2)", step, "already fused");
    expect_refusal(x + "%2 = EXP(%1)", step, "exactly one reader");
    expect_refusal(x + "%2 = EXP(%1) %3 = NEG(%2) %4 = ABS(%2)", step, "exactly one reader");
    expect_refusal(x + "%2 = EXP(%1) %3 = CIRCLEOUTPUT(%2)", step, "CIRCLEOUTPUT %3 is not computed by a kernel");
    expect_refusal(x + "%2 = EXP(%1)" + branch, step, "IF %11 is not computed by a kernel");
    expect_refusal(x + "%2 = EXP(%1) %3 = NEG(%2) policy(exact)", step, "different policies");
}

}  // namespace
}  // namespace Mln::Test
