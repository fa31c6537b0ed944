#include "graph/graph.hpp"

#include <algorithm>
#include <bit>

#include "support/lexer.hpp"
#include "support/limits.hpp"
#include "support/overloaded.hpp"

namespace Mln {
namespace {

/// Leaves room for 32 insertions at one place, and for as many nodes as there are ids.
constexpr uint64_t rank_gap = uint64_t{1} << 32;

void check_operand_count(const Operator& definition, const Node& node) {
    using Count = OperandSpec::Count;
    const auto count_of = [&](Count count) {
        return std::ranges::count(definition.operands, count, &OperandSpec::count);
    };
    const auto given = std::ssize(node.operands);
    if (given < count_of(Count::One) || (given > std::ssize(definition.operands) && count_of(Count::Any) == 0))
        fail("it takes ({}), but has {} operand(s)", join_as(definition.operands, std::mem_fn(&OperandSpec::name)),
             given);
}

void complete_attributes(const Operator& definition, Node& node) {
    constexpr std::array kinds{"an integer", "a real", "a string", "a list of integers", "a list of reals"};
    for (const AttributeSpec& spec : definition.attributes) {
        const auto [entry, missing] = node.attributes.try_emplace(spec.name, spec.initial);
        if (missing && spec.required) fail("it needs the attribute {}", spec.name);
        if (entry->second.index() != spec.initial.index())
            fail("attribute {} must be {}", spec.name, kinds.at(spec.initial.index()));
    }
    if (node.attributes.size() == definition.attributes.size()) return;
    std::vector<std::string> names;
    std::ranges::transform(definition.attributes, std::back_inserter(names), &AttributeSpec::name);
    for (const auto& [name, value] : node.attributes)
        if (std::ranges::count(names, name) == 0)
            throw Error(Diagnostic{"it has no attribute " + quote(name), {}, suggest(name, names)});
}

/// An open or empty axis counts as 1. What the bounds of dimensions come to is for the memory plan to judge.
void check_size(const TensorType& type) {
    Limits::rank.check(type.shape.size(), "the rank of its result is too high");
    double bytes = bits_of(type.dtype) / 8.0;
    for (const Index& extent : type.shape)
        bytes *= static_cast<double>(std::max<int64_t>(extent.constant().value_or(1), 1));
    if (!Limits::tensor_bytes.allows(bytes))
        Limits::tensor_bytes.check(bytes, "its result {}{} is too large", name_of(type.dtype), text_of(type.shape));
}

/// With ==, -0.0 would equal 0.0 and a NaN would differ from itself.
std::string bit_pattern(double real) {
    return fmt::format("{:x}", std::bit_cast<uint64_t>(real));
}

std::string key_of_attribute(const Attribute& attribute) {
    return std::visit(Overloaded{
                          [](int64_t integer) { return std::to_string(integer); },
                          [](double real) { return bit_pattern(real); },
                          [](const std::string& text) { return quote(text); },
                          [](const Shape& list) { return text_of(list); },
                          [](const std::vector<double>& reals) { return join_as(reals, bit_pattern); },
                      },
                      attribute);
}

}  // namespace

int64_t Node::integer(const std::string& attribute) const {
    return std::get<int64_t>(attributes.at(attribute));
}

double Node::real(const std::string& attribute) const {
    return std::get<double>(attributes.at(attribute));
}

const std::string& Node::text(const std::string& attribute) const {
    return std::get<std::string>(attributes.at(attribute));
}

const Shape& Node::extents(const std::string& attribute) const {
    return std::get<Shape>(attributes.at(attribute));
}

std::vector<int64_t> Node::integers(const std::string& attribute) const {
    std::vector<int64_t> values;
    for (const Index& each : extents(attribute)) {
        if (!each.constant()) fail("attribute {} must be constant, but has {}", attribute, each);
        values.push_back(*each.constant());
    }
    return values;
}

void Inference::require_equal(const Index& a, const Index& b, std::string_view what) {
    const Ranges& ranges = graph.ranges();
    if (ranges.proves_equal(a, b)) return;
    const std::string fault = fmt::format("{} differ: {} and {}", what, a, b);
    if (ranges.proves_at_most(a, b - 1) || ranges.proves_at_most(b, a - 1)) fail("{}", fault);
    assumptions.push_back({a - b, fault});
}

Graph::Graph(const OperatorSet& operators) : operators_(&operators) {}

const Node* Graph::find(NodeId id) const {
    return id != 0 && id < slots_.size() && slots_[id].node.id == id ? &slots_[id].node : nullptr;
}

const Operator& Graph::definition(Opcode opcode) const {
    const auto found = operators_->find(opcode);
    if (found == operators_->end()) bug("{} has no definition", name_of(opcode));
    return found->second;
}

bool Graph::precedes(NodeId first, NodeId second) const {
    return region_of(first) == region_of(second) && slots_[first].rank < slots_[second].rank;
}

std::vector<NodeId> Graph::nodes(RegionId region) const {
    std::vector<NodeId> ids;
    for (NodeId id = regions_.at(region).first; id != 0; id = slots_[id].next) ids.push_back(id);
    return ids;
}

std::vector<NodeId> Graph::nodes() const {
    std::vector<NodeId> ids;
    for (RegionId region = 0; region < region_count(); ++region)
        std::ranges::copy(nodes(region), std::back_inserter(ids));
    return ids;
}

std::vector<NodeId> Graph::nodes(RegionId region, Opcode opcode) const {
    std::vector<NodeId> ids = nodes(region);
    std::erase_if(ids, [&](NodeId id) { return node(id).opcode != opcode; });
    return ids;
}

Inference Graph::infer(const Node& node, std::vector<TensorType>& results) const {
    const Operator& rule = definition(node.opcode);
    check_operand_count(rule, node);
    if (rule.category != Category::Control && !node.regions.empty()) fail("it takes no regions");
    Inference inference{*this, node};
    inference.operands.reserve(node.operands.size());
    for (const Value operand : node.operands) {
        if (!find(operand.node) || operand.result >= producer(operand).results.size())
            fail("its operand {} does not exist", text_of(operand));
        inference.operands.push_back(type(operand));
    }
    results = rule.infer(inference);
    for (TensorType& result : results)
        for (Index& extent : result.shape) extent = ranges_.simplify(extent);
    for (size_t i = 0; i < std::min(results.size(), node.results.size()); ++i) {
        results[i].quantparam = node.results[i].quantparam;
        results[i].sparsityparam = node.results[i].sparsityparam;
    }
    return inference;
}

void Graph::add_dimension(const Dimension& dimension) {
    if (!is_identifier(dimension.name))
        fail("the dimension {} needs a name that is an identifier", quote(dimension.name));
    if (ranges_.declares(dimension.name)) fail("dimension {} is declared twice", dimension.name);
    Limits::dimensions.check_total(dimensions_.size() + 1, "the model has too many open sizes");
    dimensions_.push_back(dimension);
    ranges_.declare(dimension.name, {dimension.min, dimension.max}, dimension.multiple_of);
}

void Graph::add_entrypoint(Entrypoint entrypoint) {
    entrypoints_.push_back(std::move(entrypoint));
}

RegionId Graph::add_region() {
    regions_.emplace_back();
    return region_count() - 1;
}

NodeId Graph::append(RegionId region, Node node) {
    return link(region, regions_.at(region).last, 0, std::move(node));
}

NodeId Graph::insert_before(NodeId position, Node node) {
    return link(region_of(position), slots_.at(position).previous, position, std::move(node));
}

NodeId Graph::link(RegionId region, NodeId previous, NodeId next, Node&& node) {
    try {
        if (find(node.id)) fail("%{} is defined twice", node.id);
        complete_attributes(definition(node.opcode), node);
        std::vector<TensorType> results;
        infer(node, results);
        for (const TensorType& result : results) check_size(result);
        node.results = std::move(results);
    } catch (const Error& error) {
        Diagnostic cause = error.diagnostics().front();
        const std::string name = node.name.empty() ? "" : " " + quote(node.name);
        cause.message = fmt::format("{}{}: {}", name_of(node.opcode), name, cause.message);
        throw Error(std::move(cause));
    }
    if (node.id == 0) node.id = static_cast<NodeId>(slots_.size());
    if (node.origins.empty() && !node.name.empty()) node.origins = {node.name};
    const NodeId id = node.id;
    for (const Value operand : node.operands) slots_[operand.node].readers.insert(id);
    slots_.resize(std::max<size_t>(slots_.size(), id + size_t{1}));
    slots_[id].node = std::move(node);
    slots_[id].region = region;
    join(region, previous, id);
    join(region, id, next);
    give_rank(id);
    return id;
}

void Graph::join(RegionId region, NodeId previous, NodeId next) {
    (previous != 0 ? slots_[previous].next : regions_[region].first) = next;
    (next != 0 ? slots_[next].previous : regions_[region].last) = previous;
}

void Graph::give_rank(NodeId id) {
    Slot& slot = slots_[id];
    const uint64_t before = slots_[slot.previous].rank;
    slot.rank = before + (slot.next == 0 ? rank_gap : (slots_[slot.next].rank - before) / 2);
    if (slot.rank > before) return;
    uint64_t rank = 0;
    for (const NodeId each : nodes(slot.region)) slots_[each].rank = rank += rank_gap;
}

void Graph::set_operand(NodeId id, size_t position, Value value) {
    Value& operand = slots_.at(id).node.operands.at(position);
    std::multiset<NodeId>& before = slots_[operand.node].readers;
    before.erase(before.find(id));
    slots_.at(value.node).readers.insert(id);
    operand = value;
}

void Graph::replace_uses(Value from, Value to) {
    const std::multiset<NodeId> before = readers(from.node);
    for (const NodeId reader : before)
        for (size_t position = 0; position < node(reader).operands.size(); ++position)
            if (node(reader).operands[position] == from) set_operand(reader, position, to);
}

void Graph::erase(NodeId id) {
    Slot& slot = slots_.at(id);
    if (!slot.readers.empty()) bug("%{} is erased while it has readers", id);
    for (const Value operand : slot.node.operands) slots_[operand.node].readers.erase(id);
    join(slot.region, slot.previous, slot.next);
    slot = {};
}

void Graph::add_origins(NodeId id, const std::vector<std::string>& origins) {
    std::vector<std::string>& own = slots_.at(id).node.origins;
    for (const std::string& origin : origins)
        if (std::ranges::count(own, origin) == 0) own.push_back(origin);
}

std::optional<std::string> element_type(const Graph& graph, ElementId id) {
    const Node* node = graph.find(id);
    return node ? std::optional<std::string>(name_of(node->opcode)) : std::nullopt;
}

std::string computation_key(const Node& node) {
    std::string key = fmt::format("{} {} ({})", name_of(node.opcode), node.version,
                                  join_as(node.operands, [](Value operand) { return text_of(operand); }));
    for (const auto& [attribute, value] : node.attributes) key += "; " + key_of_attribute(value);
    return key;
}

std::string text_of(Value value) {
    return value.result == 0 ? fmt::format("%{}", value.node) : fmt::format("%{}.{}", value.node, value.result);
}

Value parse_value(std::string_view text) {
    Lexer lexer(text);
    lexer.expect("%");
    const auto node = static_cast<NodeId>(lexer.integer());
    return {node, lexer.accept(".") ? static_cast<uint32_t>(lexer.integer()) : 0};
}

}  // namespace Mln
