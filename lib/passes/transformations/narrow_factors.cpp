// Gives a product of small integers the factors that dot-product instructions take: pairs of i16, or groups of four
// bytes. Bytes keep their zero point, which pads the image and leaves the sums through the bias. Sums wrap, so this
// holds for all values.
//
//   CONV_2D(SUB(CAST(x, i32), z), w, b)   =>   CONV_2D(SUB(CAST(x, i16), z), w, b)
//                                         or   CONV_2D(x, w, ADD(b, MUL(SUM(w), -z)) folded, padding_value = z)
//
// Weights of 0 fill up a depth that is not whole groups. A filter first takes its rows as one run of channels:
//
//   CONV_2D(x [n, h, w, 3], [o, 3, 3, 3])   =>   CONV_2D([n, h, 3 * w, 1], [o, 3, 12, 1], strides = [1, 3])
#include "passes/integer_arithmetic.hpp"
#include "passes/integer_rewrite.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

bool is_fused(const Graph& graph, Value value) {
    return graph.producer(value).annotations.placement == Placement::Fused;
}

bool is_depthwise(const Node& product) {
    return product.opcode == Opcode::DepthwiseConv2D;
}

/// The axis of the second factor that is summed over last.
size_t depth_axis(const Graph& graph, const Node& product) {
    const bool is_last = product.opcode != Opcode::BatchMatMul || product.integer("adjoint_right") != 0;
    return graph.type(product.operands[1]).shape.size() - (is_last ? 1 : 2);
}

/// Whether zeros can fill the depth up to whole groups, and need to.
bool fills_groups(const Graph& graph, const Node& product, int64_t group) {
    const Shape &input = graph.type(product.operands[0]).shape, &weights = graph.type(product.operands[1]).shape;
    const Index& depth = weights[depth_axis(graph, product)];
    if (!graph.producer(product.operands[1]).is_constant() || depth % group == 0 || input.back() != depth) return false;
    if (product.opcode == Opcode::FullyConnected) return true;
    if (product.opcode == Opcode::BatchMatMul) return product.integer("adjoint_left") == 0;
    const Shape& padding = product.extents("padding");
    return product.opcode == Opcode::Conv2D && product.extents("dilations")[1] == 1 && input[2].constant() &&
           padding[1].constant() && padding[3].constant();
}

struct Factor {
    Value source;
    std::optional<int64_t> zero_point;  ///< If the source is codes.
};

/// What is stored in 16 bits already stays as it is.
Factor factor_of(const Graph& graph, Value operand, DType dtype) {
    const std::optional<Centred> centred = as_centred(graph, operand);
    if (!centred || (graph.type(operand).dtype == DType::Int16 && dtype == DType::Int16 && !is_fused(graph, operand)))
        return {operand};
    return {centred->codes, centred->zero_point};
}

class Narrowing {
public:
    Narrowing(Graph& graph, NodeId product, DType dtype)
        : graph_(graph),
          product_(graph.node(product)),
          rewrite_(graph, product),
          dtype_(dtype),
          group_(32 / bits_of(dtype)),
          attributes_(product_.attributes) {}

    NodeId run() {
        Factor first = factor_of(graph_, product_.operands[0], dtype_);
        // A cast ends integer arithmetic, whose kernel can store any type. Rounded floats stay stored as they are.
        const bool joins_producer = graph_.producer(first.source).opcode == Opcode::Cast;
        const bool fills = fills_groups(graph_, product_, group_), is_window = product_.opcode == Opcode::Conv2D;
        std::vector<Value> operands = product_.operands;
        const Value weights = operands[1] = second_factor();
        if (fills && is_window) {
            first.source = rewrite_.reshape(first.source, in_one_channel(graph_.type(first.source).shape));
            operands[1] = rewrite_.reshape(weights, in_one_channel(graph_.type(weights).shape));
        }
        operands[0] = first_factor(first);
        if (fills) fill_groups(operands);
        if (fills || !joins_producer) rewrite_.fuse_between(first.source, operands[0]);

        std::optional<Value> excess;
        if (zero_point_ != 0) excess = correction(weights);
        if (excess && product_.opcode != Opcode::BatchMatMul) {
            if (product_.opcode != Opcode::FullyConnected) attributes_["padding_value"] = zero_point_;
            if (operands.size() > 2)
                operands[2] = rewrite_.add(Opcode::Add, {rewrite_.cast(operands[2], DType::Int32), *excess});
            else
                operands.push_back(*excess);
            excess.reset();
        }
        Value sums = rewrite_.add_like(product_, operands, attributes_);
        if (excess) sums = rewrite_.add(Opcode::Add, {sums, *excess});
        return rewrite_.finish(sums);
    }

private:
    static Shape in_one_channel(const Shape& image) { return {image[0], image[1], image[2] * image[3], 1}; }

    Value first_factor(const Factor& factor) {
        if (!factor.zero_point) return rewrite_.cast(factor.source, dtype_);
        if (dtype_ == DType::Int16) return rewrite_.steps_of({factor.source, *factor.zero_point});
        const DType given = graph_.type(factor.source).dtype;
        const int64_t moved = given == dtype_ ? 0 : is_signed(given) ? 128 : -128;
        zero_point_ = *factor.zero_point + moved;
        return moved == 0 ? factor.source : rewrite_.cast(rewrite_.steps_of({factor.source, -moved}), dtype_);
    }

    /// Weights stay bytes where they fit, since memory is dearer than widening them. A depthwise filter is small.
    Value second_factor() {
        const Value operand = product_.operands[1];
        if (graph_.producer(operand).is_constant()) {
            if (is_depthwise(product_) && dtype_ != DType::Int16) return rewrite_.cast(operand, DType::Int16);
            if (bits_of(graph_.type(operand).dtype) == 8 && dtype_ == DType::Int16) return operand;
            return rewrite_.cast(operand, range_of(graph_, operand).fits(DType::Int8) ? DType::Int8 : DType::Int16);
        }
        const Factor factor = factor_of(graph_, operand, DType::Int16);
        const Value steps = first_factor(factor);
        rewrite_.fuse_between(factor.source, steps);
        return steps;
    }

    Value padded(Value value, size_t axis, const Index& count) {
        const Shape none(graph_.type(value).shape.size());
        Shape after = none;
        after[axis] = count;
        return count == 0 ? value : rewrite_.add(Opcode::Pad, {value}, {{"before", none}, {"after", after}});
    }

    void fill_groups(std::vector<Value>& operands) {
        const bool is_window = product_.opcode == Opcode::Conv2D;
        const size_t axis = is_window ? 2 : depth_axis(graph_, product_);
        const Index depth = graph_.type(operands[1]).shape[axis], missing = round_up(depth, group_) - depth;
        operands[1] = padded(operands[1], axis, missing);
        if (!is_window) {
            operands[0] = padded(operands[0], graph_.type(operands[0]).shape.size() - 1, missing);
            return;
        }
        const Index channels = graph_.type(product_.operands[0]).shape.back();
        const Shape &strides = product_.extents("strides"), &sides = product_.extents("padding");
        attributes_["strides"] = Shape{strides[0], strides[1] * channels};
        attributes_["padding"] = Shape{sides[0], sides[1] * channels, sides[2], sides[3] * channels + missing};
    }

    /// For each column, what takes the zero point's products out of the sum.
    Value correction(Value weights) {
        Shape axes{static_cast<int64_t>(depth_axis(graph_, product_))};
        if (product_.opcode == Opcode::Conv2D) axes = {1, 2, 3};
        if (is_depthwise(product_)) axes = {0, 1, 2};
        const Value totals = rewrite_.add(Opcode::Sum, {rewrite_.cast(weights, DType::Int32)}, {{"axes", axes}});
        return rewrite_.add(Opcode::Mul, {totals, rewrite_.literal(DType::Int32, -zero_point_)});
    }

    Graph& graph_;
    const Node& product_;
    IntegerRewrite rewrite_;
    DType dtype_;
    int64_t group_;
    Attributes attributes_;
    int64_t zero_point_ = 0;  ///< That the first factor keeps.
};

}  // namespace

Refusal NarrowFactors::check(const Graph& graph) const {
    const Node& node = graph.node(product);
    if (Refusal refusal =
            check_opcode(node, {Opcode::Conv2D, Opcode::DepthwiseConv2D, Opcode::FullyConnected, Opcode::BatchMatMul}))
        return refusal;
    if (Refusal refusal = check_integer_product(graph, node)) return refusal;
    const Value input = node.operands[0], weights = node.operands[1];
    if (dtype == "i16") {
        if (!range_of(graph, input).fits(DType::Int16) || !range_of(graph, weights).fits(DType::Int16))
            return refuse("the factors of {} may not fit i16", label(node));
        const bool is_narrow =
            graph.type(input).dtype == DType::Int16 && !is_fused(graph, input) &&
            bits_of(graph.type(weights).dtype) <= (range_of(graph, weights).fits(DType::Int8) ? 8 : 16);
        if (is_narrow && !fills_groups(graph, node, 2)) return refuse("{} has such factors already", label(node));
        return accepted;
    }
    if (dtype != "u8" && dtype != "i8") return refuse("factors are i16, u8 or i8, not {}", quote(dtype));
    if (!as_centred(graph, input)) return refuse("the input of {} is not bytes less a zero point", label(node));
    if (is_depthwise(node)) {
        if (graph.producer(weights).is_constant() && range_of(graph, weights).fits(DType::Int16)) return accepted;
        return refuse("{} has no constant filter that fits i16", label(node));
    }
    const bool is_shared = node.opcode == Opcode::Conv2D || graph.type(weights).shape.size() == 2;
    if (!is_shared || !graph.producer(weights).is_constant() || !range_of(graph, weights).fits(DType::Int8))
        return refuse("{} has no constant matrix or dense filter that fits i8", label(node));
    if (graph.type(weights).shape[depth_axis(graph, node)] % 4 != 0 && !fills_groups(graph, node, 4))
        return refuse("the depth of {} cannot be made groups of 4", label(node));
    return accepted;
}

NodeId NarrowFactors::apply(Graph& graph) const {
    return Narrowing(graph, product, parse_dtype(dtype).value()).run();
}

}  // namespace Mln
