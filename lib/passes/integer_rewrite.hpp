// A Rewrite with the few kinds of node that the steps on integers add.
#pragma once

#include "passes/integer_values.hpp"
#include "passes/weight_codes.hpp"

namespace Mln {

class IntegerRewrite : public Rewrite {
public:
    IntegerRewrite(Graph& graph, NodeId replaced) : Rewrite(graph, replaced), graph_(graph) {}

    /// These two give just `value` if they would not change it.
    Value cast(Value value, DType dtype) {
        if (graph_.type(value).dtype == dtype) return value;
        return add(Opcode::Cast, {value}, {{"dtype", std::string(name_of(dtype))}});
    }
    Value plus(Value value, int64_t term) {
        return term == 0 ? value : add(Opcode::Add, {value, literal(graph_.type(value).dtype, term)});
    }
    Value literal(DType dtype, int64_t number) { return add(Opcode::Const, {}, integer_literal(dtype, number)); }
    Value steps_of(const Centred& centred) { return plus(cast(centred.codes, DType::Int16), -centred.zero_point); }

    /// Makes the nodes that lead from `source` to `value`, each by its first operand, part of their reader's kernel.
    void fuse_between(Value source, Value value) {
        for (; value != source && !graph_.producer(value).is_constant(); value = graph_.producer(value).operands[0])
            graph_.annotate(value.node, {graph_.producer(value).annotations.policy, Placement::Fused});
    }

private:
    Graph& graph_;
};

/// That the node sums products in i32 on the CPU at run time, and is alone in its kernel but for the subtraction of
/// zero points.
Refusal check_integer_product(const Graph& graph, const Node& product);

}  // namespace Mln
