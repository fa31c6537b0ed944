// The text form of graphs, and their verifier.
#include "graph/text.hpp"

#include "graph/verify.hpp"
#include "loop/text.hpp"
#include "ops/operators.hpp"
#include "support/faulty_texts.hpp"
#include "support/files.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

const std::string every_field = R"(dimension batch in 2..256 multiple_of 2
entrypoint forward {
  %1 = CIRCLEINPUT(shape = [batch, 8, 8, 1]) : f32[batch, 8, 8, 1] name "image" path "model"
  %2 = WEIGHT(key = "conv.weight", dtype = "i8", shape = [2, 3, 3, 1]) : i8[2, 3, 3, 1] quant(scales = [0.5, 1e-05], zero_points = [0, -3])
  %30 = CAST(%2, dtype = "f32") : f32[2, 3, 3, 1] folded name "a \"b\"\x0a" path ""
  %4 = CONV_2D(%1, %30, padding = [1, 1, 1, 1]) : f32[batch, 8, 8, 2] version 3 fused policy(dtype = f16, device = cuda, exact) name "conv"
  %5 = RELU(%4) : f32[batch, 8, 8, 2] name "relu" origins ["conv", "relu"]
  %6 = CIRCLEOUTPUT(%5) name "logits"
}
entrypoint count {
  %7 = CIRCLECONST(shape = [1, 5], reals = [nan, -inf, -0.0, 0.1, 1.0]) : f32[1, 5] quant(scales = [2.0], zero_points = [1], axis = 1) sparse(traversal_order = [0, 1], block_map = [1], levels = [(dense_size = 1), (segments = [0, 2], indices = [1, 4])])
  %8 = CIRCLEINPUT(dtype = "bool", shape = [], state = 1) : bool[]
  %9 = WHILE(%8, %8) : bool[], bool[] {
    %10 = CIRCLEINPUT(dtype = "bool", shape = []) : bool[]
    %11 = CIRCLEINPUT(dtype = "bool", shape = []) : bool[]
    %12 = CIRCLEOUTPUT(%10)
  } {
    %13 = CIRCLEINPUT(dtype = "bool", shape = []) : bool[]
    %14 = CIRCLEINPUT(dtype = "bool", shape = []) : bool[]
    %15 = CIRCLEOUTPUT(%14)
    %16 = CIRCLEOUTPUT(%13)
  }
  %17 = CIRCLEOUTPUT(%9.1)
}
)";

Graph parse(const std::string& text) {
    return parse_graph(text, builtin_operators());
}

/// The nodes start on line 3, after the input %1.
Graph graph_with(const std::string& nodes) {
    return parse("dimension n in 1..8 entrypoint f {\n%1 = CIRCLEINPUT(shape = [n, 2])\n" + nodes + "\n}");
}

TEST(GraphText, RoundTripsEveryField) {
    const Graph graph = parse(every_field);
    EXPECT_EQ(text_of(graph), every_field);
    EXPECT_EQ(graph.node(4).annotations, (Annotations{{DType::Float16, Device::Cuda, true}, Placement::Fused}));
    EXPECT_EQ(graph.node(4).path, "conv");
    EXPECT_EQ(graph.node(17).operands[0], (Value{9, 1}));
}

TEST(GraphText, RoundTripsShapeStatus) {
    OperatorSet operators = builtin_operators();
    operators.at(Opcode::Input).infer = [](Inference&) {
        return std::vector<TensorType>{{DType::Int64, {4}, ShapeStatus::Bounded}, {.status = ShapeStatus::Undefined}};
    };
    const std::string text = "entrypoint f {\n  %1 = CIRCLEINPUT(shape = []) : i64[4] bounded, f32[] undefined\n}\n";
    EXPECT_EQ(text_of(parse_graph(text, operators)), text);
    EXPECT_THROW(parse_graph(replaced(text, " bounded", ""), operators), Error);
    EXPECT_THAT(message_of([&] { parse_graph(replaced(text, "undefined", "undefined fused"), operators); }),
                HasSubstr("it is fused, but has 2 results"));
}

TEST(GraphText, FillsInTypesAndLeavesOutDefaults) {
    EXPECT_THAT(text_of(graph_with("%2 = SOFTMAX(%1, axis = -1) // a comment\n%3 = L2_NORMALIZATION(%2, epsilon = 2)")),
                HasSubstr("%2 = SOFTMAX(%1) : f32[n, 2]\n  %3 = L2_NORMALIZATION(%2, epsilon = 2.0) : f32[n, 2]\n"));
}

TEST(GraphText, HashSeesStructureButNoNames) {
    const auto hash_with = [](const std::string& from, const std::string& to) {
        return structural_hash(parse(replaced(every_field, from, to)));
    };
    const std::string hash = structural_hash(parse(every_field));
    for (const std::string name : {"image", "model", "conv.weight", "forward"}) EXPECT_EQ(hash_with(name, "x"), hash);
    EXPECT_EQ(hash_with("[\"conv\", ", "["), hash);
    EXPECT_NE(hash_with("RELU", "RELU6"), hash);
    EXPECT_NE(hash_with(", exact", ""), hash);
    EXPECT_NE(hash_with("..256", "..128"), hash);
}

TEST(GraphText, ErrorsHaveLocations) {
    expect_faults(graph_with,
                  {
                      {"%2 = RELUU(%1)", ":3:6: error: expected an opcode"},
                      {"%2 = SOFTMAX(%1, axes = 1)", "did you mean \"axis\"?"},
                      {"%2 = SOFTMAX(%1, axis = 1, axis = 1)", ":3:28: error: attribute axis is given twice"},
                      {"%2 = SOFTMAX(%1, axis = \"1\")", ":3:25: error: expected an integer"},
                      {"%2 = RELU(%1) : f32[2, n]", ":3:17: error: the shape rule gives f32[n, 2]"},
                      {"%2 = RELU(%7)", ":3:1: error: RELU: its operand %7 does not exist"},
                      {"%2 = RELU(%1.1)", ":3:1: error: RELU: its operand %1.1 does not exist"},
                      {"%1 = RELU(%1)", ":3:1: error: RELU: %1 is defined twice"},
                      {"%2 = RELU(%1) {}", ":3:1: error: RELU: it takes no regions"},
                      {R"(%2 = CUSTOM(%1, code = "c", takes = "i8", gives = "i8", ranks = [0]))", "not those that it"},
                      {R"(%2 = CUSTOM(%1, code = "c", takes = "f32", gives = "i8", ranks = [1]))", "do not fit its"},
                      {R"(%2 = CUSTOM(%1, code = "c", takes = "f32", gives = "i8"))", "but has 0 ranks"},
                      {"%2 = RELU(%1) fuse", ":3:15: error: expected a node"},
                      {"%2 = RELU(%1) policy(device = tpu)", ":3:31: error: expected a device"},
                      {"%0 = RELU(%1)", ":3:2: error: a node's id must be"},
                      {"%4000000000 = RELU(%1)", ":3:2: error: a node's id must be"},
                      {repeated("%2 = WHILE() {", 50'000), "nested too deeply"},
                  });
}

TEST(GraphText, TruncatedTextIsAnError) {
    EXPECT_GT(refused_prefixes(parse, every_field), every_field.size() - 20);
}

TEST(GraphText, TheManualsExamplesAreAsPrinted) {
    const std::string manual = read_file(MLN_SOURCE_DIR "/docs/ir.md");
    const auto example = [&](const std::string& word) {
        const size_t start = manual.find("```\n" + word) + 4;
        return manual.substr(start, manual.find("```", start) - start);
    };
    EXPECT_EQ(text_of(parse(example("dimension"))), example("dimension"));
    EXPECT_EQ(text_of(parse_kernel(example("kernel"))), example("kernel"));
    EXPECT_EQ(text_of(parse_program(example("program"))), example("program"));
}

TEST(GraphVerifier, AcceptsAFusedNodeThatOneNodeReadsTwice) {
    EXPECT_NO_THROW(graph_with("%2 = RELU(%1) fused %3 = MUL(%2, %2)"));
}

TEST(GraphVerifier, RefusesEachFault) {
    const std::string quantized = "%2 = RELU(%1) : f32[n, 2] quant";
    const std::string weight = "%2 = WEIGHT(key = \"w\", shape = [2]) ";
    expect_faults(
        graph_with,
        {
            {"} entrypoint g { %2 = RELU(%1)", "%2 = RELU: its operand %1 is not defined earlier in the same region"},
            {"} entrypoint f {", "entrypoint f is defined twice"},
            {"%2 = CIRCLEINPUT(shape = [m])", " m"},
            {"%2 = RELU(%1) fused", "exactly one node must read it"},
            {"%2 = RELU(%1) fused %3 = NEG(%2) %4 = NEG(%2)", "exactly one node must read it"},
            {"%2 = RELU(%1) fused %3 = CIRCLEOUTPUT(%2)", "fused into %3 = CIRCLEOUTPUT"},
            {weight + "%3 = NEG(%2) fused %4 = NEG(%3) folded", "fused into %4 = NEG"},
            {"%2 = RELU(%1) folded", "its operand %1 is not constant"},
            {weight + "%3 = SLICE(%2, begin = [0], size = [min(n, 2)]) folded", "its shape [min(2, n)] is not"},
            {"%2 = CIRCLEINPUT(shape = []) folded", "cannot be folded"},
            {quantized + "(scales = [1, 2], zero_points = [0])", "a zero point for each scale"},
            {quantized + "(scales = [1, 2], zero_points = [0, 0], axis = 2)", "its rank is 2"},
            {quantized + "(scales = [1, 2, 3], zero_points = [0, 0, 0], axis = 1)", "3 scales for an axis"},
        });
}

TEST(GraphVerifier, RefusesWhatTextCannotSay) {
    const auto error_after = [](const std::function<void(Graph&)>& change) {
        Graph graph = parse(every_field);
        change(graph);
        return message_of([&] { verify(graph); });
    };
    EXPECT_THAT(error_after([](Graph& graph) { graph.set_operand(30, 0, {5}); }), HasSubstr("not defined earlier"));
    EXPECT_THAT(error_after([](Graph& graph) { graph.set_operand(30, 0, {1}); }), HasSubstr("the shape rule gives"));
    EXPECT_THAT(error_after([](Graph& graph) { graph.annotate(8, {.placement = Placement::Fused}); }),
                HasSubstr("fused into %9 = WHILE"));
    EXPECT_THAT(error_after([](Graph& graph) { graph.add_entrypoint({"a b", graph.add_region()}); }),
                HasSubstr("identifier"));
    EXPECT_THAT(error_after([](Graph& graph) { graph.add_entrypoint({"g", 2}); }), HasSubstr("has two owners"));
    EXPECT_THAT(error_after([](Graph& graph) { graph.add_entrypoint({"g", 9}); }), HasSubstr("does not exist"));
    EXPECT_THAT(
        error_after([](Graph& graph) { graph.append(graph.add_region(), {.attributes = {{"shape", Shape{}}}}); }),
        HasSubstr("has no owner"));
}

}  // namespace
}  // namespace Mln
