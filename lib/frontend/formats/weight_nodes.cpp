#include "frontend/formats/weight_nodes.hpp"

#include <algorithm>

namespace Mln {
namespace {

/// Erases a node that nothing reads any more, and then what only it read.
void erase_unread(Graph& graph, NodeId id) {
    if (!graph.find(id) || !graph.readers(id).empty()) return;
    const std::vector<Value> operands = graph.node(id).operands;
    graph.erase(id);
    for (const Value operand : operands) erase_unread(graph, operand.node);
}

class Replacement {
public:
    Replacement(Graph& graph, NodeId weight, Codecs& codecs, const Stored& stored)
        : graph_(graph), weight_(graph.node(weight)), codecs_(codecs), stored_(stored) {
        for (const auto& [name, type] : codecs.components(stored)) {
            const Attributes attributes{{"key", component_key(stored, name)},
                                        {"dtype", std::string(name_of(type.dtype))},
                                        {"shape", type.shape},
                                        {"encoded", int64_t{1}}};
            components_.push_back(insert(weight_, name, Opcode::Weight, {}, attributes));
        }
    }

    void serve(const RowReader& reader) {
        const Node& node = graph_.node(reader.node);
        const Value before = node.operands[reader.operand];
        const TensorType& type = graph_.type(before);
        const Value matrix = decode_for(node, type.dtype);
        if (node.opcode == Opcode::BatchMatMul && reader.operand == 1 && type.shape.size() == 2 &&
            node.integer("adjoint_left") == 0)
            make_fully_connected(node, matrix);
        else
            graph_.set_operand(node.id, reader.operand, arranged(node, matrix, type.shape, reader.order));
        erase_unread(graph_, before.node);
    }

    void serve_the_rest(const Matrix& matrix) {
        if (!graph_.find(weight_.id)) return;
        Walk walk = matrix.rows;
        walk.insert(walk.end(), matrix.columns.begin(), matrix.columns.end());
        // In the checkpoint, the strides are in the order of their steps.
        Shape extents(walk.size());
        std::vector<size_t> order;
        for (const Stride& stride : walk) {
            order.push_back(std::ranges::count_if(walk, [&](const Stride& other) { return other.step > stride.step; }));
            extents[order.back()] = stride.extent;
        }
        const TensorType& type = weight_.results[0];
        Value values = decode_for(weight_, type.dtype);
        if (!std::ranges::is_sorted(order)) values = arranged(weight_, values, extents, order);
        graph_.replace_uses({weight_.id}, reshaped(weight_, values, type.shape));
        graph_.erase(weight_.id);
    }

private:
    /// The weight's path and origins, with the policy of the reader that the new nodes will be fused into.
    Node pattern_for(const Node& reader) const {
        return {.name = weight_.name,
                .path = weight_.path,
                .origins = weight_.origins,
                .annotations = {reader.annotations.policy}};
    }

    Value insert(const Node& reader, const std::string& role, Opcode opcode, std::vector<Value> operands,
                 Attributes attributes) {
        Node node = pattern_for(reader);
        node.opcode = opcode;
        node.operands = std::move(operands);
        node.attributes = std::move(attributes);
        node.name += "/" + role;
        return {graph_.insert_before(reader.id, std::move(node))};
    }

    Value decode_for(const Node& reader, DType dtype) {
        return codecs_.decode(graph_, reader.id, stored_, components_, pattern_for(reader), dtype);
    }

    Value reshaped(const Node& reader, Value value, const Shape& shape) {
        if (graph_.type(value).shape == shape) return value;
        return insert(reader, "reshape", Opcode::Reshape, {value}, {{"shape", shape}});
    }

    /// The tensor of `shape` whose axes the matrix has in this order.
    Value arranged(const Node& reader, Value matrix, const Shape& shape, std::span<const size_t> order) {
        Shape ordered, back(order.size());
        for (size_t i = 0; i < order.size(); ++i) {
            ordered.push_back(shape[order[i]]);
            back[order[i]] = static_cast<int64_t>(i);
        }
        const Value values = reshaped(reader, matrix, ordered);
        if (std::ranges::is_sorted(order)) return values;
        return insert(reader, "transpose", Opcode::Transpose, {values}, {{"permutation", back}});
    }

    void make_fully_connected(const Node& product, Value matrix) {
        Node node = product;
        node.id = 0;
        node.opcode = Opcode::FullyConnected;
        node.operands[1] = matrix;
        node.attributes.erase("adjoint_left");
        node.attributes.erase("adjoint_right");
        graph_.replace_uses({product.id}, {graph_.insert_before(product.id, std::move(node))});
        graph_.erase(product.id);
    }

    Graph& graph_;
    const Node weight_;  ///< A copy, as the node goes with its last reader.
    Codecs& codecs_;
    const Stored& stored_;
    std::vector<Value> components_;
};

}  // namespace

std::string component_key(const Stored& stored, const std::string& component) {
    return fmt::format("{}:{}:{}", stored.key, stored.scheme.format.value, component);
}

void replace_weight(Graph& graph, NodeId weight, Codecs& codecs, const Stored& stored, const Matrix& matrix) {
    Replacement replacement(graph, weight, codecs, stored);
    // A product's left operand comes before its right one, which may replace the product.
    const std::vector<RowReader> readers = row_readers(graph, graph.node(weight));
    for (const size_t operand : {0, 1})
        for (const RowReader& reader : readers)
            if (reader.operand == operand && reader.matrix == matrix) replacement.serve(reader);
    replacement.serve_the_rest(matrix);
}

}  // namespace Mln
