#include "frontend/import/builder.hpp"

#include <algorithm>

#include "frontend/checkpoint/elements.hpp"
#include "frontend/import/known.hpp"
#include "frontend/import/numbering.hpp"
#include "graph/lower.hpp"
#include "ops/operators.hpp"
#include "support/lexer.hpp"
#include "support/limits.hpp"

namespace Mln::Import {
namespace {

/// Enough for the pads of a tensor of rank 8.
constexpr int64_t most_literal_integers = 16;

std::vector<NodeId> readers_first(const Graph& graph, RegionId region) {
    std::vector<NodeId> order = graph.nodes(region);
    std::ranges::reverse(order);
    return order;
}

}  // namespace

Builder::Builder() : model_{Graph(builtin_operators())}, known_(std::make_unique<KnownValues>(model_)) {}

Builder::~Builder() = default;

int64_t Builder::nodes_made() const {
    return known_->noted();
}

void Builder::begin_entrypoint(const std::string& name) {
    scopes_ = {{model_.graph.add_region()}};
    model_.graph.add_entrypoint({name, scopes_[0].region});
}

NodeId Builder::append(Node node) {
    for (Value& operand : node.operands) operand = reach(operand, scopes_.size() - 1);
    if (node.path.empty()) node.path = source.path;
    if (node.name.empty() && !source.name.empty()) node.origins = {source.name};
    const NodeId id = model_.graph.append(scopes_.back().region, std::move(node));
    known_->note(id);
    values_ += graph().node(id).operands.size() + graph().node(id).results.size();
    Limits::imported_nodes.check_total(id, "the model is too large once it is imported");
    Limits::imported_values.check_total(values_, "the model is too large once it is imported");
    return id;
}

/// The value as the region at that depth sees it.
Value Builder::reach(Value value, size_t depth) {
    Scope& scope = scopes_[depth];
    if (graph().region_of(value.node) == scope.region) return value;
    if (known_->ignores_data(value.node)) return clone(value, scope);
    if (depth == 0) bug("{} is used outside its region", text_of(value));
    const Value outer = reach(value, depth - 1);
    if (!scope.captured.contains(outer))
        scope.captured[outer] = {model_.graph.append(
            scope.region,
            {.opcode = Opcode::Input, .attributes = type_attributes(graph().type(outer)), .path = source.path})};
    return scope.captured.at(outer);
}

/// A region has copies of its constants, so that passes see them for what they are.
Value Builder::clone(Value value, Scope& scope) {
    for (const NodeId id : ancestry(graph(), value.node, [&](NodeId each) { return scope.cloned.contains({each}); })) {
        Node copy = graph().node(id);
        copy.id = 0;
        for (Value& operand : copy.operands) operand.node = scope.cloned.at({operand.node}).node;
        known_->note((scope.cloned[{id}] = {model_.graph.append(scope.region, std::move(copy))}).node);
    }
    return {scope.cloned.at({value.node}).node, value.result};
}

Tensor Builder::input(const std::string& name, const TensorType& type) {
    return {*this,
            {append({.opcode = Opcode::Input, .attributes = type_attributes(type), .name = name, .results = {type}})}};
}

void Builder::output(const std::string& name, const Tensor& tensor) {
    append({.opcode = Opcode::Output, .operands = {tensor.value()}, .name = name});
}

Tensor Builder::state(const std::string& name, const TensorType& type) {
    if (scopes_.size() > 1) unsupported("state cannot be kept inside a branch or a loop");
    Attributes attributes = type_attributes(type);
    attributes["state"] = int64_t{1};
    return {*this, {append({.opcode = Opcode::Input, .attributes = std::move(attributes), .name = name})}};
}

void Builder::keep_state(const std::string& name, const Tensor& tensor) {
    append({Opcode::Output, {tensor.value()}, {{"state", int64_t{1}}}, name});
}

Tensors Builder::add(Opcode opcode, const Tensors& operands, Attributes attributes, std::vector<TensorType> described) {
    Node node{.opcode = opcode, .attributes = std::move(attributes), .version = source.version};
    node.results = std::move(described);
    node.operands.reserve(operands.size());
    for (const Tensor& operand : operands) node.operands.push_back(operand.value());
    Tensors results;
    for (Value value{append(std::move(node))}; value.result < graph().producer(value).results.size(); ++value.result)
        results.emplace_back(*this, value);
    return results;
}

void Builder::name(const Tensor& tensor, const std::string& name) {
    const Node& node = graph().producer(tensor.value());
    if (node.name.empty() && tensor.value().result == 0) model_.graph.rename(node.id, name);
}

Tensor Builder::literal(DType dtype, const Shape& shape, const Elements& elements) {
    return {*this, {append({.opcode = Opcode::Const, .attributes = literal_attributes({dtype, shape}, elements)})}};
}

Tensor Builder::stored(const std::string& key, StoredTensor tensor, const std::string& path,
                       std::optional<SparsityParam> sparsity) {
    const TensorType type{
        .dtype = tensor.dtype.value(), .shape = as_shape(tensor.shape), .sparsityparam = std::move(sparsity)};
    if (std::ranges::any_of(tensor.shape, [](int64_t extent) { return extent < 0; }))
        fail("the tensor {} has the shape {}", quote(key), text_of(type.shape));
    if (const Index bytes = bytes_of(type.dtype, type.shape); bytes != std::ssize(tensor.bytes))
        fail("the tensor {} has {} bytes, but {}{} takes {}", quote(key), tensor.bytes.size(), name_of(type.dtype),
             text_of(type.shape), bytes);
    const int64_t count = *product(type.shape).constant();
    if (!type.sparsityparam && count <= (is_float(type.dtype) ? 1 : most_literal_integers))
        return literal(type.dtype, type.shape, decode(tensor));

    std::map<std::string, StoredTensor>& tensors = model_.checkpoint.tensors;
    std::string unique = key;
    while (tensors.contains(unique)) unique += fmt::format("#{}", tensors.size());
    tensors.emplace(unique, std::move(tensor));
    Attributes attributes = type_attributes(type);
    attributes["key"] = unique;
    return {
        *this,
        {append({.opcode = Opcode::Weight, .attributes = attributes, .name = key, .path = path, .results = {type}})}};
}

Tensor Builder::table(const std::string& key, DType dtype, const Integers& shape, const Elements& elements) {
    return stored(key, encode(dtype, shape, elements));
}

Tensor Builder::extents(const Shape& values) {
    Elements elements;
    for (const Index& value : values) {
        const std::optional<int64_t> number = value.constant();
        if (!number) return add(Opcode::Extents, {}, {{"values", values}}).front();
        elements.emplace_back(*number);
    }
    return literal(DType::Int64, {std::ssize(values)}, elements);
}

bool Builder::ignores_data(const Tensor& tensor) const {
    return known_->ignores_data(tensor.value().node);
}

std::optional<Shape> Builder::known_integers(const Tensor& tensor) {
    if (tensor.size() == 0) return Shape{};
    const Numbers* numbers = known_->elements(tensor.value());
    if (!numbers) return std::nullopt;
    Shape integers;
    for (const Number& number : *numbers) {
        const std::optional<Index> integer = as_index(number);
        if (!integer) return std::nullopt;
        integers.push_back(*integer);
    }
    return integers;
}

std::optional<Elements> Builder::known_elements(const Tensor& tensor) {
    if (tensor.size() == 0) return Elements{};
    const Numbers* numbers = known_->elements(tensor.value());
    if (!numbers) return std::nullopt;
    Elements elements;
    for (const Number& number : *numbers) {
        if (!std::holds_alternative<Scalar>(number)) return std::nullopt;
        elements.push_back(std::get<Scalar>(number));
    }
    return elements;
}

Index Builder::find_extent(const Tensor& scalar, int64_t least, int64_t most) {
    std::string name = fmt::format("found{}", graph().dimensions().size());
    while (ranges().declares(name)) name += '_';
    add_dimension({.name = name, .min = least, .max = most, .found = true});
    add(Opcode::ReadExtent, {cast(scalar, DType::Int64)}, {{"dimension", name}});
    return Index::variable(name);
}

Tensor Builder::trim(const Tensor& tensor, int64_t axis, const Tensor& count) {
    const Index& room = tensor.extent(axis);
    const std::optional<Shape> known = known_integers(count);
    if (known) return slice(tensor, axis, 0, known->at(0));
    return slice(tensor, axis, 0, find_extent(count, 0, ranges().upper_bound(room).value()));
}

void Builder::require_equal(const Index& a, const Index& b, std::string_view what) {
    const Node none;
    Inference inference{graph(), none};
    inference.require_equal(a, b, what);
    for (const Assumption& needed : inference.assumptions)
        add(Opcode::Check, {}, {{"zeros", Shape{needed.difference}}, {"otherwise", needed.otherwise}});
}

void Builder::erase_region(RegionId region) {
    for (const NodeId id : readers_first(graph(), region)) {
        for (const RegionId inner : graph().node(id).regions) erase_region(inner);
        model_.graph.erase(id);
    }
}

void Builder::sweep(RegionId region) {
    for (const NodeId id : readers_first(graph(), region)) {
        const bool needed = !graph().readers(id).empty() || graph().category(id) == Category::Boundary;
        for (const RegionId inner : graph().node(id).regions) needed ? sweep(inner) : erase_region(inner);
        if (!needed) model_.graph.erase(id);
    }
}

Model Builder::finish() {
    for (const Entrypoint& entrypoint : graph().entrypoints()) sweep(entrypoint.region);
    model_.graph = renumbered(graph());
    return std::move(model_);
}

}  // namespace Mln::Import
