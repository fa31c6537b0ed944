#include "report/cost/trip_count.hpp"

namespace Mln::Cost {
namespace {

/// A limit from here on is an exporter's way to say that there is none.
constexpr int64_t endless = INT32_MAX;
/// Counters and limits are a few nodes away. The search forks, so it must not follow a whole model.
constexpr int most_nodes = 200;

/// An element of a literal or of a shape. A position below 0 counts from the end.
std::optional<Index> listed(const Node& node, const std::optional<Index>& position) {
    Shape list;
    if (node.opcode == Opcode::Extents) list = node.extents("values");
    if (node.opcode == Opcode::Const) list = node.extents("integers");
    const std::optional<int64_t> at = position ? position->constant() : std::nullopt;
    if (!at || *at < -std::ssize(list) || *at >= std::ssize(list)) return std::nullopt;
    const Index& element = list[*at < 0 ? *at + std::ssize(list) : *at];
    const int64_t number = element.constant().value_or(0);
    return number > -endless && number < endless ? std::optional(element) : std::nullopt;
}

/// Works out single integers as expressions of the dimensions, and of a variable for each value that a loop carries.
class Tracer {
public:
    Tracer(const Graph& graph, const Node& loop)
        : graph_(graph), loop_(loop), next_(graph.nodes(loop.regions[1], Opcode::Output)) {
        for (const RegionId region : loop.regions)
            for (size_t position = 0; const NodeId input : graph.nodes(region, Opcode::Input))
                carried_[input] = position++;
    }

    /// The trips that each of the conditions under the test's LOGICAL_ANDs allows, at the least.
    std::optional<Index> trips(Value condition) {
        const Node& node = graph_.producer(condition);
        if (++visited_ > most_nodes) return std::nullopt;
        if (passes_on(node)) return trips(node.operands[0]);
        if (node.opcode == Opcode::LogicalAnd) {
            const std::optional<Index> a = trips(node.operands[0]), b = trips(node.operands[1]);
            return a && b ? min(*a, *b) : a ? a : b;
        }
        const bool is_less = node.opcode == Opcode::Less || node.opcode == Opcode::LessEqual;
        const bool is_strict = node.opcode == Opcode::Less || node.opcode == Opcode::Greater;
        if (!is_less && !is_strict && node.opcode != Opcode::GreaterEqual) return std::nullopt;
        const std::optional<Index> low = integer(node.operands[is_less ? 0 : 1]);
        const std::optional<Index> high = integer(node.operands[is_less ? 1 : 0]);
        if (!low || !high) return std::nullopt;
        return trips_while_positive(*high - *low + (is_strict ? 0 : 1));
    }

private:
    /// No dimension has such a name.
    static std::string variable_for(size_t position) { return fmt::format("#{}", position); }

    /// Whether its one element is that of its operand.
    bool passes_on(const Node& node) const {
        if (node.opcode == Opcode::Cast)
            return !is_float(node.results[0].dtype) &&
                   bits_of(node.results[0].dtype) >= bits_of(graph_.type(node.operands[0]).dtype);
        return node.opcode == Opcode::Reshape || node.opcode == Opcode::Squeeze || node.opcode == Opcode::ExpandDims;
    }

    std::optional<Index> trips_while_positive(const Index& gap) {
        std::map<std::string, Index> first, next;
        for (size_t position = 0; position < loop_.operands.size(); ++position) {
            const std::string name = variable_for(position);
            if (!gap.uses(name)) continue;
            const std::optional<Index> start = integer(loop_.operands[position]);
            const std::optional<Index> then = integer(graph_.node(next_.at(position)).operands[0]);
            if (!start || !then || !(*then - Index::variable(name)).constant()) return std::nullopt;
            first[name] = *start;
            next[name] = *then;
        }
        const int64_t step = (gap - gap.substitute(next)).constant().value_or(0);
        if (step <= 0) return std::nullopt;
        return graph_.ranges().simplify(max(ceil_div(gap.substitute(first), step), 0));
    }

    std::optional<Index> integer(Value value) {
        const Node& node = graph_.producer(value);
        const TensorType& type = graph_.type(value);
        if (++visited_ > most_nodes || is_float(type.dtype) || product(type.shape) != 1) return std::nullopt;
        if (carried_.contains(node.id)) return Index::variable(variable_for(carried_.at(node.id)));
        if (passes_on(node)) return integer(node.operands[0]);
        if (node.opcode == Opcode::Slice && node.extents("begin").size() == 1)
            return listed(graph_.producer(node.operands[0]), node.extents("begin").front());
        if (node.opcode == Opcode::Gather) return listed(graph_.producer(node.operands[0]), integer(node.operands[1]));
        if (node.opcode != Opcode::Add && node.opcode != Opcode::Sub && node.opcode != Opcode::Mul)
            return listed(node, 0);
        const std::optional<Index> a = integer(node.operands[0]), b = integer(node.operands[1]);
        if (!a || !b) return std::nullopt;
        return node.opcode == Opcode::Add ? *a + *b : node.opcode == Opcode::Sub ? *a - *b : *a * *b;
    }

    const Graph& graph_;
    const Node& loop_;
    std::vector<NodeId> next_;          ///< The body's outputs.
    std::map<NodeId, size_t> carried_;  ///< The position of each input of the test and of the body.
    int visited_ = 0;
};

}  // namespace

std::optional<Index> most_trips(const Graph& graph, const Node& loop) {
    const Node& test = graph.node(graph.nodes(loop.regions[0], Opcode::Output).front());
    return Tracer(graph, loop).trips(test.operands[0]);
}

}  // namespace Mln::Cost
