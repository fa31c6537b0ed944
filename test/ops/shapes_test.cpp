// Each operator's shape rule: what it gives, what it leaves to be checked on entry, and what it refuses.
#include "graph/text.hpp"
#include "ops/interpreter.hpp"
#include "support/error_of.hpp"

namespace Mln::Test {
namespace {

struct Case {
    std::vector<std::string> operands;  ///< As in "[n, 3]" or "i64[2]".
    std::string node;                   ///< Its operands are %1, %2 and so on.
    std::string expected;
};

std::string input(size_t id, const std::string& type) {
    const size_t bracket = type.find('[');
    return fmt::format("%{} = CIRCLEINPUT(dtype = \"{}\", shape = {})\n", id,
                       bracket == 0 ? "f32" : type.substr(0, bracket), type.substr(bracket));
}

/// The types of the results, and " checked" if the node assumes something of the dimensions.
std::string infer(const Case& each) {
    std::string text = "dimension n in 1..20 dimension m in 1..20 entrypoint main {\n";
    for (size_t i = 0; i < each.operands.size(); ++i) text += input(i + 1, each.operands[i]);
    const Graph graph = parse(text + "%9 = " + each.node + "}");
    std::vector<TensorType> types;
    const bool checked = !graph.infer(graph.node(9), types).assumptions.empty();
    return join_as(types, [](const TensorType& type) { return text_of(type); }) + (checked ? " checked" : "");
}

void expect_types(const std::vector<Case>& cases) {
    for (const Case& each : cases) EXPECT_EQ(infer(each), each.expected) << each.node;
}

void expect_refusals(const std::vector<Case>& cases) {
    for (const Case& each : cases)
        EXPECT_THAT(error_of([&] { infer(each); }).diagnostics()[0].message, testing::HasSubstr(each.expected))
            << each.node;
}

/// A region that takes one value and gives `node` of it, which is %N.
std::string region(int id, const std::string& type, const std::string& opcode, const std::string& attributes = "") {
    return fmt::format("{{ {} %{} = {}(%{}{}) %{} = CIRCLEOUTPUT(%{}) }}", input(id, type), id + 1, opcode, id,
                       attributes, id + 2, id + 1);
}

TEST(Shapes, Sources) {
    expect_types({
        {{}, "CIRCLEINPUT(shape = [2 * n, 0], dtype = \"i8\")", "i8[2 * n, 0]"},
        {{}, "CIRCLEINPUT(shape = [n - 2])", "f32[n - 2] checked"},
        {{}, "CIRCLECONST(shape = [], reals = [1.5])", "f32[]"},
        {{}, "CIRCLECONST(shape = [2], dtype = \"i64\", integers = [1, 2])", "i64[2]"},
        {{}, "WEIGHT(key = \"w\", shape = [3, 4])", "f32[3, 4]"},
        {{"[3]"}, "CIRCLEOUTPUT(%1)", ""},
    });
    expect_refusals({
        {{}, "CIRCLEINPUT()", "needs the attribute shape"},
        {{}, "CIRCLEINPUT(shape = [-1])", "is negative"},
        {{}, "CIRCLEINPUT(shape = [n - 21])", "is negative"},
        {{}, "CIRCLEINPUT(shape = [q])", "dimension q is not declared"},
        {{}, "CIRCLEINPUT(shape = [1], dtype = \"f31\")", "not an element type"},
        {{}, "CIRCLECONST(shape = [2], reals = [1.0])", "needs 2 reals"},
        {{}, "CIRCLECONST(shape = [1], integers = [1])", "needs 1 reals"},
        {{}, "WEIGHT(key = \"w\", shape = [n])", "must be constant"},
    });
}

TEST(Shapes, Elementwise) {
    for (const std::string name : {"ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM"}) {
        const std::string node = name + "(%1, %2)";
        expect_types({
            {{"[n, 1, 3]", "[7, 1]"}, node, "f32[n, 7, 3]"},
            {{"i32[]", "i32[]"}, node, "i32[]"},
            {{"[1]", "[0]"}, node, "f32[0]"},
            {{"[n]", "[m]"}, node, "f32[n] checked"},
        });
        expect_refusals({
            {{"[2]", "[3]"}, node, "differ: 2 and 3"},
            {{"[n]", "[21]"}, node, "differ: n and 21"},
            {{"[2]", "i32[2]"}, node, "f32 and i32; cast one"},
            {{"bool[2]", "bool[2]"}, node, "needs numbers"},
            {{"[2]"}, name + "(%1)", "takes (left, right)"},
        });
    }
    for (const std::string name : {"ABS", "NEG", "RELU", "RELU6"}) expect_types({{{"i8[n]"}, name + "(%1)", "i8[n]"}});
    for (const std::string name : {"EXP", "SQRT", "RSQRT", "TANH", "LOGISTIC", "GELU"}) {
        expect_types({{{"f16[n, 3]"}, name + "(%1)", "f16[n, 3]"}});
        expect_refusals({{{"i32[3]"}, name + "(%1)", "needs floats"}});
    }
    expect_types({{{"[n]", "[]"}, "LESS(%1, %2)", "bool[n]"}, {{"bool[n]"}, "CAST(%1, dtype = \"u8\")", "u8[n]"}});
    expect_refusals({{{"[3]"}, "GELU(%1, aproximate = 1)", "no attribute \"aproximate\""}});
}

TEST(Shapes, Movement) {
    expect_types({
        {{"[n, 6]"}, "RESHAPE(%1, shape = [2 * n, 3])", "f32[2 * n, 3]"},
        {{"[n]"}, "RESHAPE(%1, shape = [n / 2, 2])", "f32[n / 2, 2] checked"},
        {{"[1, 1]"}, "RESHAPE(%1, shape = [])", "f32[]"},
        {{"[n, 2, 3]"}, "TRANSPOSE(%1, permutation = [2, 0, 1])", "f32[3, n, 2]"},
        {{"[n, 7]"}, "SLICE(%1, begin = [n - 1, 2], size = [1, 5])", "f32[1, 5]"},
        {{"[n]"}, "SLICE(%1, begin = [0], size = [m])", "f32[m] checked"},
        {{"[5, 6, 7]", "i32[n, 2]"}, "GATHER(%1, %2, axis = -2)", "f32[5, n, 2, 7]"},
        {{"[5]", "i64[]"}, "GATHER(%1, %2)", "f32[]"},
    });
    expect_refusals({
        {{"[2, 3]"}, "RESHAPE(%1, shape = [7])", "differ: 6 and 7"},
        {{"[2, 3]"}, "TRANSPOSE(%1, permutation = [0, 0])", "no permutation"},
        {{"[2, 3]"}, "TRANSPOSE(%1, permutation = [0])", "no permutation"},
        {{"[7]"}, "SLICE(%1, begin = [3], size = [5])", "differ: 8 and 7"},
        {{"[7]"}, "SLICE(%1, begin = [-1], size = [1])", "is negative"},
        {{"[7, 2]"}, "SLICE(%1, begin = [0], size = [1])", "one entry for each axis"},
        {{"[5]", "[2]"}, "GATHER(%1, %2)", "must be integers"},
        {{"[]", "i32[2]"}, "GATHER(%1, %2)", "has no axis 0"},
    });
}

TEST(Shapes, ReductionsAndNorms) {
    for (const std::string name : {"SUM", "MEAN", "REDUCE_MAX"}) {
        expect_types({
            {{"[n, 3, 5]"}, name + "(%1, axes = [-1, 1, 2])", "f32[n]"},
            {{"[n, 3, 5]"}, name + "(%1, axes = [0], keep_dims = 1)", "f32[1, 3, 5]"},
        });
        expect_refusals({
            {{"[3]"}, name + "(%1, axes = [-2])", "has no axis -2"},
        });
    }
    expect_refusals({
        {{"bool[3]"}, "SUM(%1, axes = [0])", "needs numbers"},
        {{"bool[3]"}, "MEAN(%1, axes = [0])", "needs numbers"},
    });
    expect_types({
        {{"[n, 3]"}, "SOFTMAX(%1, axis = 0)", "f32[n, 3]"},
        {{"[n, 3]", "[3]", "[3]"}, "LAYER_NORM(%1, %2, %3)", "f32[n, 3]"},
        {{"[n]"}, "L2_NORMALIZATION(%1)", "f32[n]"},
    });
    expect_refusals({
        {{"[]"}, "SOFTMAX(%1)", "has no axis -1"},
        {{"i32[3]"}, "SOFTMAX(%1)", "needs floats"},
        {{"[2, 3]", "[3]", "[2]"}, "LAYER_NORM(%1, %2, %3)", "differ: 3 and 2"},
        {{"[2, 3]", "[1, 3]"}, "LAYER_NORM(%1, %2)", "takes only 1 axes"},
        {{"[]"}, "L2_NORMALIZATION(%1)", "needs 1 axes"},
    });
}

TEST(Shapes, MatrixProducts) {
    expect_types({
        {{"[n, 2, 3]", "[5, 3]", "[5]"}, "FULLY_CONNECTED(%1, %2, %3)", "f32[n, 2, 5]"},
        {{"[3]", "[5, 3]"}, "FULLY_CONNECTED(%1, %2)", "f32[5]"},
        {{"[4, 1, n, 3]", "[2, 3, m]"}, "BATCH_MATMUL(%1, %2)", "f32[4, 2, n, m]"},
        {{"[n, 2]", "[5, m]"}, "BATCH_MATMUL(%1, %2, adjoint_left = 1, adjoint_right = 1)", "f32[2, 5] checked"},
        {{"[2, n, 4]", "[2, m, 4]", "[2, m, 6]", "[m]"}, "ATTENTION(%1, %2, %3, %4)", "f32[2, n, 6]"},
    });
    expect_refusals({
        {{"[2, 3]", "[3, 5]"}, "FULLY_CONNECTED(%1, %2)", "differ: 3 and 5"},
        {{"[2, 3]", "[5, 3]", "[3]"}, "FULLY_CONNECTED(%1, %2, %3)", "outputs and biases"},
        {{"[3]", "[3, 5]"}, "BATCH_MATMUL(%1, %2)", "needs 2 axes"},
        {{"[2, 3]", "[4, 5]"}, "BATCH_MATMUL(%1, %2)", "inner extents"},
        {{"[2, 2, 3]", "[3, 3, 5]"}, "BATCH_MATMUL(%1, %2)", "differ: 2 and 3"},
        {{"[2, 4]", "[3, 5]", "[3, 4]"}, "ATTENTION(%1, %2, %3)", "differ: 4 and 5"},
        {{"[2, 4]", "[3, 4]", "[5, 4]"}, "ATTENTION(%1, %2, %3)", "differ: 3 and 5"},
        {{"[2, 4]", "[3, 4]", "[3, 4]", "[2, 2, 3]"}, "ATTENTION(%1, %2, %3, %4)", "larger than its scores"},
    });
}

TEST(Shapes, Windows) {
    expect_types({
        {{"[n, 9, 11, 6]", "[4, 3, 2, 3]"},
         "CONV_2D(%1, %2, strides = [2, 3], dilations = [2, 1], padding = [1, 0, 0, 2])",
         "f32[n, 3, 4, 4]"},
        {{"[1, n, m, 2]", "[4, 3, 3, 2]"}, "CONV_2D(%1, %2, padding = [1, 1, 1, 1])", "f32[1, n, m, 4]"},
        {{"[1, 7, 7, n]"}, "MAX_POOL_2D(%1, window = [3, 2], strides = [2, 2])", "f32[1, 3, 3, n]"},
        {{"[1, n, 1, 1]"}, "AVERAGE_POOL_2D(%1, window = [2, 1])", "f32[1, n - 1, 1, 1] checked"},
    });
    const std::vector<std::string> usual{"[1, 5, 5, 4]", "[4, 3, 3, 4]"};
    expect_refusals({
        {{"[5, 5, 4]", "[4, 3, 3, 4]"}, "CONV_2D(%1, %2)", "needs 4 axes"},
        {{"[1, 5, 5, 4]", "[4, 3, 3, 3]"}, "CONV_2D(%1, %2)", "does not fit"},
        {{"[1, 5, 5, 4]", "[3, 3, 3, 2]"}, "CONV_2D(%1, %2)", "does not fit"},
        {{"[1, 5, 5, 4]", "[4, 0, 3, 4]"}, "CONV_2D(%1, %2)", "is empty"},
        {{"[1, 5, 5, 4]", "[4, 3, 3, 4]", "[5]"}, "CONV_2D(%1, %2, %3)", "filters and biases"},
        {usual, "CONV_2D(%1, %2, dilations = [3, 1])", "differ: 7 and 5"},
        {usual, "CONV_2D(%1, %2, strides = [0, 1])", "strides must be 2 integers of at least 1"},
        {usual, "CONV_2D(%1, %2, padding = [1, 1])", "padding must be 4 integers"},
        {usual, "MAX_POOL_2D(%1, window = [2, 2], padding = [0, 0, 0, 2])", "smaller than its window"},
        {usual, "AVERAGE_POOL_2D(%1, window = [6, 2])", "differ: 6 and 5"},
    });
}

TEST(Shapes, Control) {
    const std::string same = region(10, "[n]", "NEG"), also = region(20, "[n]", "ABS");
    const std::string halves = region(20, "[n]", "CAST", ", dtype = \"f16\"");
    const std::string test = region(10, "[1]", "CAST", ", dtype = \"bool\"");
    expect_types({
        {{"bool[1, 1]", "[n]"}, "IF(%1, %2)" + same + also, "f32[n]"},
        {{"bool[]", "[m]"}, "IF(%1, %2)" + same + also, "f32[n] checked"},
        {{"[1]"}, "WHILE(%1)" + test + region(20, "[1]", "NEG"), "f32[1]"},
    });
    expect_refusals({
        {{"bool[2]", "[n]"}, "IF(%1, %2)" + same + also, "one bool"},
        {{"bool[]", "[n]"}, "IF(%1, %2)" + same, "two regions"},
        {{"bool[]"}, "IF(%1)" + same + also, "counts of its values"},
        {{"bool[]", "[n]"}, "IF(%1, %2)" + same + halves, "its two arms' outputs"},
        {{"[n]"}, "WHILE(%1)" + same + also, "one bool"},
        {{"[1]"}, "WHILE(%1)" + test + region(20, "[1]", "SUM", ", axes = [0]"), "its body's outputs"},
        {{"[n]"}, "CUSTOM(%1, code = \"Mine\")", "no provider supplies the custom operator Mine"},
    });
}

TEST(Shapes, OfBlockCodes) {
    expect_types({
        {{"u8[n, 8]"}, "UNPACK_BITS(%1, bits = 2, run = 4)", "u8[n, 32]"},
        {{"u8[n, 8]", "f16[m, 2]", "[n, 1]"}, "BLOCK_DEQUANTIZE(%1, %2, %3)", "f32[n, 8] checked"},
        {{"[n, 8]"}, "BLOCK_QUANTIZE(%1, block = 4, dtype = \"f16\")", "i8[n, 8], f16[n, 2]"},
        {{"i8[n, 8]", "[n, 1]", "u8[3, 8]", "[3, 2]"}, "BLOCK_FULLY_CONNECTED(%1, %2, %3, %4)", "f32[n, 3]"},
    });
    const std::string product = "BLOCK_FULLY_CONNECTED(%1, %2, %3, %4)";
    expect_refusals({
        {{"i8[8]"}, "UNPACK_BITS(%1, bits = 2)", "unpacks u8"},
        {{"u8[8]"}, "UNPACK_BITS(%1, bits = 3)", "1, 2 or 4 bits"},
        {{"u8[8]"}, "UNPACK_BITS(%1, bits = 2, run = 3)", "runs of 3"},
        {{"u8[n]"}, "UNPACK_BITS(%1, bits = 2)", "a constant length"},
        {{"[8]", "[2]"}, "BLOCK_DEQUANTIZE(%1, %2)", "codes must be integers"},
        {{"i8[8]", "i8[2]"}, "BLOCK_DEQUANTIZE(%1, %2)", "must be floats"},
        {{"i8[8]", "[3]"}, "BLOCK_DEQUANTIZE(%1, %2)", "cut into 3 blocks"},
        {{"[8]"}, "BLOCK_QUANTIZE(%1, block = 3)", "blocks of 3"},
        {{"i8[12]", "[2]", "u8[3, 12]", "[3, 3]"}, product, "do not nest"},
        {{"i8[12]", "[2]", "u8[3, 8]", "[3, 2]"}, product, "differ"},
        {{"i8[40000]", "[1]", "i8[3, 40000]", "[3, 1]"}, product, "32 bits"},
    });
}

}  // namespace
}  // namespace Mln::Test
