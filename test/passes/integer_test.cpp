// The steps on integer arithmetic. All but MultiplyCodes must keep every bit.
#include <random>

#include "graph/text.hpp"
#include "passes/harness.hpp"
#include "passes/integer_arithmetic.hpp"

namespace Mln::Test {
namespace {

using testing::HasSubstr;

/// %4 is the input, less a zero point.
std::string steps_of(const std::string& dtype, const std::string& shape, int64_t zero_point) {
    return fmt::format("%1 = CIRCLEINPUT(dtype = \"{}\", shape = [{}])  %2 = CAST(%1, dtype = \"i16\")\n", dtype,
                       shape) +
           literal(3, "i16", zero_point) + "%4 = SUB(%2, %3)\n";
}

/// %8 is the weights: i8 as they are, or u8 less a zero point.
std::string weights_of(const std::string& dtype, const std::string& shape) {
    const std::string weight = fmt::format("WEIGHT(key = \"w\", dtype = \"{}\", shape = [{}])\n", dtype, shape);
    if (dtype == "i8") return "%8 = " + weight;
    return "%5 = " + weight + "%6 = CAST(%5, dtype = \"i16\") folded\n" + literal(7, "i16", 151) +
           "%8 = SUB(%6, %7) folded\n";
}

struct Layer {
    std::string input, weights, product;

    /// %10 is the product.
    std::string text(const std::string& codes, const std::string& weight_codes) const {
        return steps_of(codes, input, codes == "i8" ? -7 : 200) + weights_of(weight_codes, weights) +
               "%9 = CIRCLECONST(dtype = \"i32\", shape = [3], integers = [-900, 2147483647, 5])\n%10 = " + product +
               "\n";
    }
    std::string alone(const std::string& codes = "u8", const std::string& weight_codes = "i8") const {
        return text(codes, weight_codes) + "%11 = CIRCLEOUTPUT(%10)";
    }
};

const Layer pointwise{"1, 2, 3, 8", "3, 1, 1, 8", "CONV_2D(%4, %8, %9)"};
const Layer stem{"1, 5, 4, 3", "3, 3, 3, 3", "CONV_2D(%4, %8, %9, strides = [2, 2], padding = [1, 0, 1, 1])"};
const Layer dense{"n, 7", "3, 7", "FULLY_CONNECTED(%4, %8, %9)"};
const Layer matrices{"2, n, 5", "5, 3", "BATCH_MATMUL(%4, %8)"};
const Layer depthwise{"1, 4, 3, 3", "1, 3, 2, 3", "DEPTHWISE_CONV_2D(%4, %8, %9, padding = [1, 1, 1, 0])"};
const Layer one_channel{"1, 4, 5, 1", "1, 2, 3, 3", "DEPTHWISE_CONV_2D(%4, %8, %9, padding = [1, 1, 0, 1])"};

/// %20 is codes of the product %10, with the zero point 5.
std::string requantized(int64_t least, int64_t multiplier = 1518500250) {
    return literal(11, "i32", multiplier) +
           "%12 = CIRCLECONST(dtype = \"i32\", shape = [3], integers = [-8, -31, 1])  %13 = RESCALE(%10, %11, %12)\n" +
           literal(14, "i32", 5) + "%15 = ADD(%13, %14)" + literal(16, "i32", least) + "%17 = MAXIMUM(%15, %16)" +
           literal(18, "i32", 127) + "%19 = MINIMUM(%17, %18)  %20 = CAST(%19, dtype = \"i8\")\n";
}

const std::string centring_reader =
    "%21 = CAST(%20, dtype = \"i32\")" + literal(22, "i32", 5) + "%23 = SUB(%21, %22)  %24 = CIRCLEOUTPUT(%23)\n";

Request narrowing(const std::string& dtype) {
    return {"NarrowFactors", {10}, {{"dtype", dtype}}};
}

TEST(NarrowFactors, KeepsTheZeroPointInBytes) {
    for (const Layer& layer : {pointwise, stem, dense, matrices, depthwise})
        for (const char* codes : {"i8", "u8"})
            for (const char* dtype : {"i8", "u8"}) text_after(layer.alone(codes), {narrowing(dtype)});
    EXPECT_THAT(text_after(stem.alone("i8"), {narrowing("u8")}), HasSubstr("padding_value = 121"));
    EXPECT_THAT(text_after(depthwise.alone("u8", "u8"), {narrowing("u8")}), HasSubstr("padding_value = 200"));
}

TEST(NarrowFactors, FillsPairs) {
    EXPECT_THAT(text_after(stem.alone("i8", "u8"), {narrowing("i16")}), HasSubstr("i16[3, 3, 10, 1]"));
    EXPECT_THAT(text_after(dense.alone(), {narrowing("i16")}), HasSubstr("i8[3, 8]"));
}

TEST(NarrowFactors, Refusals) {
    expect_refusal(pointwise.alone(), narrowing("i16"), "has such factors already");
    expect_refusal(pointwise.alone(), narrowing("f32"), "factors are i16, u8 or i8");
    expect_refusal(pointwise.alone("u8", "u8"), narrowing("u8"), "that fits i8");
    expect_refusal(Layer{"1, 3, 3, 6", "3, 1, 1, 2", "CONV_2D(%4, %8)"}.alone(), narrowing("u8"), "groups of 4");
    const std::string wide = R"(%4 = CIRCLEINPUT(dtype = "i32", shape = [2, 4])  %10 = FULLY_CONNECTED(%4, %4))";
    expect_refusal(wide, narrowing("i16"), "may not fit i16");
    expect_refusal(wide, narrowing("u8"), "is not bytes less a zero point");
    expect_refusal("%4 = CIRCLEINPUT(shape = [2, 4])  %10 = FULLY_CONNECTED(%4, %4)", narrowing("u8"), "sums in i32");
    expect_refusal(Layer{"1, 2, 2, 4", "3, 1, 1, 4", "CONV_2D(%4, %8, padding_value = 1)"}.alone(), narrowing("u8"),
                   "does not pad with 0");
}

TEST(DeferZeroPoint, LeavesAnInputOfBytes) {
    const auto product = [](const std::string& opcode, const std::string& shape, const std::string& weights) {
        return fmt::format(R"(
            %1 = CIRCLEINPUT(dtype = "u8", shape = [3, 7])  %2 = CAST(%1, dtype = "i16")
            %3 = CIRCLEINPUT(dtype = "u8", shape = [{}])  %4 = CAST(%3, dtype = "i16")  %9 = {}(%2, %4)
            {}  %10 = FULLY_CONNECTED(%9, %8)  %11 = CIRCLEOUTPUT(%10))",
                           shape, opcode, weights);
    };
    const Request step{"DeferZeroPoint", {10}};
    for (const char* opcode : {"ADD", "SUB"})
        for (const char* dtype : {"i8", "u8"})
            EXPECT_THAT(text_after(product(opcode, "1", weights_of(dtype, "2, 7")), {step}),
                        HasSubstr("FULLY_CONNECTED(%1, %8"));
    expect_refusal(product("SUB", "7", weights_of("i8", "2, 7")), step, "less one zero point");
    expect_refusal(product("SUB", "", R"(%8 = CIRCLEINPUT(dtype = "i8", shape = [2, 7]))"), step, "not constant");
    expect_refusal(dense.alone(), step, "that is no literal");
}

TEST(SplitZeroPoint, LeavesWeightsOfI8) {
    for (const Layer& layer : {pointwise, stem, dense, matrices})
        EXPECT_THAT(text_after(layer.alone("i8", "u8"), {{"SplitZeroPoint", {10}}}),
                    HasSubstr("i8[" + layer.weights + "] folded"));
}

TEST(SplitZeroPoint, TakesOneForEachColumn) {
    const auto product = [](const std::string& shape) {
        return steps_of("u8", "n, 3", 9) + fmt::format(R"(
            %5 = WEIGHT(key = "w", dtype = "i8", shape = [3, 3])  %6 = CAST(%5, dtype = "i16") folded
            %7 = CIRCLECONST(dtype = "i16", shape = [{}], integers = [-128, 3, 127])  %8 = SUB(%6, %7) folded
            %9 = TRANSPOSE(%8, permutation = [1, 0]) folded  %10 = FULLY_CONNECTED(%4, %9)  %11 = CIRCLEOUTPUT(%10))",
                                                       shape);
    };
    text_after(product("3"), {{"SplitZeroPoint", {10}}});
    expect_refusal(product("3, 1"), {"SplitZeroPoint", {10}}, "a zero point for each column");
}

TEST(SplitZeroPoint, Refusals) {
    const Request step{"SplitZeroPoint", {10}};
    expect_refusal(depthwise.alone("u8", "u8"), step, "is no CONV_2D");
    expect_refusal(pointwise.alone(), step, "are not constant bytes less");
    expect_refusal(Layer{"1, 3, 3, 6", "3, 1, 1, 2", "CONV_2D(%4, %8)"}.alone("u8", "u8"), step, "their last axis");
}

TEST(DepthwiseToDense, TakesOneChannel) {
    EXPECT_THAT(text_after(one_channel.alone(), {{"DepthwiseToDense", {10}}}), HasSubstr("= CONV_2D("));
    expect_refusal(depthwise.alone(), {"DepthwiseToDense", {10}}, "several channels");
}

TEST(SumInFloats, IsExactForSmallSums) {
    EXPECT_THAT(text_after(depthwise.alone("u8", "u8"), {{"SumInFloats", {10}}}), HasSubstr("keeps_bits = 1"));
    expect_refusal(Layer{"1, 13, 13, 3", "1, 13, 13, 3", depthwise.product}.alone(), {"SumInFloats", {10}}, "2^22");
    expect_refusal(pointwise.alone(), {"SumInFloats", {10}}, "is no DEPTHWISE_CONV_2D");
}

TEST(ClampInRescale, RoundsAsBefore) {
    const Request step{"ClampInRescale", {13}};
    for (const int64_t least : {-128, 5, 9})
        for (const int64_t multiplier : {0, 1 << 30, 1518500250, INT32_MAX})
            EXPECT_THAT(text_after(stem.text("u8", "i8") + requantized(least, multiplier) + centring_reader, {step}),
                        HasSubstr(fmt::format("clamp = [{}, 122]", least - 5)));
    expect_refusal(stem.text("u8", "i8") + requantized(0, -1), step, "negative multiplier");
}

TEST(ShortenRescale, RoundsAsBefore) {
    const auto term = [](int64_t factor, int64_t multiplier, int64_t shift) {
        return steps_of("u8", "400", 100) + "%5 = CAST(%4, dtype = \"i32\")" + literal(6, "i32", factor) +
               "%7 = MUL(%5, %6)" + literal(8, "i32", multiplier) + literal(9, "i32", shift) +
               "%10 = RESCALE(%7, %8, %9, clamp = [-2147483648, 2147483647])  %11 = CIRCLEOUTPUT(%10)";
    };
    const Request step{"ShortenRescale", {10}};
    for (const int64_t multiplier : {1 << 30, (1 << 30) + (1 << 10), 1518500250, INT32_MAX})
        for (const int64_t shift : {0, -1, -20, -30})
            EXPECT_THAT(text_after(term(1 << 20, multiplier, shift), {step}), HasSubstr("spare_bits = 20"));
    expect_refusal(term(3, 1 << 30, 0), step, "a power of two");
    expect_refusal(term(1 << 23, 1 << 30, 0), step, "may leave 32 bits");
    expect_refusal(term(1 << 20, 1 << 30, 1), step, "shift to the left");
}

TEST(StoredCodes, ChangeTypeOnlyIfAllReadersWidenThem) {
    const std::string codes = stem.text("u8", "i8") + requantized(-128) + centring_reader;
    const Request clamp{"ClampInRescale", {13}}, cancel{"CancelZeroPoint", {20}}, move{"StoreUnsigned", {20}};
    EXPECT_THAT(text_after(codes, {clamp, move}), HasSubstr("integers = [-133]"));
    EXPECT_THAT(text_after(codes, {clamp, cancel}), HasSubstr("i16[1, 3, 2, 3]"));
    expect_refusal(stem.text("u8", "i8") + "%20 = CAST(%10, dtype = \"i8\")" + centring_reader, cancel, "may not fit");
    expect_refusal(codes + "%25 = CIRCLEOUTPUT(%20)", move, "not all readers");
    expect_refusal(codes, {"StoreUnsigned", {2}}, "does not make i8 of i32");
}

std::string dequantized(const std::string& scales, const std::string& product, const std::string& scale = "0.25") {
    return fmt::format(R"(
        %1 = CIRCLEINPUT(dtype = "u8", shape = [1, 4, 4, 3])  %2 = CIRCLECONST(shape = [], reals = [{}])
        %3 = CIRCLECONST(dtype = "u8", shape = [], integers = [100])  %4 = DEQUANTIZE(%1, %2, %3)
        %5 = WEIGHT(key = "w", dtype = "i8", shape = [3, 3, 2, 2])  %6 = WEIGHT(key = "s", shape = [{}])
        %7 = WEIGHT(key = "z", dtype = "i8", shape = [3, 1, 1, 1])  %8 = DEQUANTIZE(%5, %6, %7) folded
        %9 = TRANSPOSE(%8, permutation = [0, 2, 3, 1]) folded  %10 = {}  %11 = CIRCLEOUTPUT(%10))",
                       scale, scales, product);
}

TEST(MultiplyCodes, ScalesSumsOnce) {
    const Request step{"MultiplyCodes", {10}};
    const std::string product = "CONV_2D(%4, %9, padding = [1, 1, 0, 0])";
    EXPECT_THAT(text_after(dequantized("3, 1, 1, 1", product), {step}, 1e-6), HasSubstr("i32[1, 4, 4, 3]"));
    expect_refusal(dequantized("3, 1, 1", product), step, "vary along more than its columns");
    expect_refusal(dequantized("", product + " policy(exact)"), step, "is exact");
}

TEST(PoolCodes, NeedsAPositiveScale) {
    const Request step{"PoolCodes", {10}};
    const std::string pool = "MAX_POOL_2D(%4, window = [3, 2], padding = [1, 1, 1, 0])";
    EXPECT_THAT(text_after(dequantized("", pool), {step}), HasSubstr("MAX_POOL_2D(%1"));
    expect_refusal(dequantized("", pool, "-0.25"), step, "scale above 0");
    expect_refusal(dequantized("", "MAX_POOL_2D(%4, window = [2, 2], dilations = [2, 1])"), step, "all padding");
}

TEST(RequireZeros, MakesWeightsFitI8) {
    const std::string nodes = dequantized("3, 1, 1, 1", "CONV_2D(%4, %9)");
    for (const bool is_zero : {false, true}) {
        Recorder<Graph> recorder(graph_of(nodes));
        choose_integer_arithmetic(
            recorder, {.byte_factors = DType::UInt8, .is_all_zero = [=](const std::string&) { return is_zero; }});
        EXPECT_EQ(text_of(recorder.ir()).find("i8[3, 2, 8, 1]") != std::string::npos, is_zero);
    }
    expect_refusal(nodes, {"RequireZeros", {6}}, "plain i8");
    expect_refusal(dense.alone(), {"RequireZeros", {8}}, "are Folded");
}

TEST(IntegerSteps, AreSafeInAnyOrder) {
    const std::vector<std::string> types{"CancelZeroPoint", "ClampInRescale", "DepthwiseToDense", "NarrowFactors",
                                         "SplitZeroPoint",  "StoreUnsigned",  "SumInFloats"};
    const std::array layers{pointwise, stem, dense, matrices, depthwise, one_channel};
    const std::array dtypes{"i8", "u8", "i16"};
    std::set<std::string> applied;
    for (unsigned seed = 0; seed < 36 && !HasFailure(); ++seed) {
        std::mt19937 random(seed);
        const Graph graph = graph_of(layers.at(seed % 6).text(dtypes.at(seed / 6 % 2), dtypes.at(seed / 12 % 2)) +
                                     requantized(-128) + centring_reader);
        Recorder<Graph> recorder(graph);
        for (int attempt = 0; attempt < 300; ++attempt) {
            const std::vector<NodeId> nodes = recorder.ir().nodes();
            Request request{types[random() % types.size()], {nodes[random() % nodes.size()]}};
            if (request.type == "NarrowFactors") request.parameters["dtype"] = dtypes.at(random() % 3);
            if (!try_step(recorder, request)) applied.insert(request.type);
        }
        for (const GraphPass& pass : graph_passes()) pass.run(recorder);
        expect_sound(graph, recorder, 0);
    }
    EXPECT_THAT(applied, testing::ElementsAreArray(types));
}

}  // namespace
}  // namespace Mln::Test
