#include "frontend/formats/codecs.hpp"

#include <algorithm>

#include "codec/builtin.hpp"
#include "frontend/formats/package_codec.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Contract = Sdk::Codec::Scheme;

class BuiltinProvider final : public CodecProvider {
public:
    explicit BuiltinProvider(std::unique_ptr<Sdk::Codec> codec) : codec_(std::move(codec)) {}

    CodecLayout lay_out(const CodecQuery& query) override { return Mln::lay_out(*codec_, query); }

    EncodedRows encode(const CodecQuery& query, const CodecLayout& layout,
                       std::span<const float> values) const override {
        return encode_rows(*codec_, layout.components, values, *query.shape.back().constant());
    }

private:
    std::unique_ptr<Sdk::Codec> codec_;
};

Contract contract_of(SchemeSubject subject) {
    using Scope = Contract::Scope;
    using Lifetime = Contract::Lifetime;
    switch (subject) {
        case SchemeSubject::Weights: return {Scope::Constant, Lifetime::Immutable};
        case SchemeSubject::Inputs: return {Scope::Input, Lifetime::Invocation};
        case SchemeSubject::Outputs: return {Scope::Output, Lifetime::Invocation};
        case SchemeSubject::Activations: return {Scope::Internal, Lifetime::Invocation};
        case SchemeSubject::RegionState: return {Scope::Internal, Lifetime::Session, Contract::Update::Region};
        case SchemeSubject::WholeState: return {Scope::Internal, Lifetime::Session, Contract::Update::Whole};
    }
    bug("there is no such subject");
}

/// What stands for an open extent in a codec's graphs, which so serve any model.
std::string placeholder(size_t axis) {
    return fmt::format("extent_{}", axis);
}

bool has_rows(const Shape& shape) {
    return !shape.empty() && shape.back().constant().value_or(0) > 0;
}

/// Copies a codec's graph into a model's, with `inputs` for its inputs, and gives its outputs.
std::vector<Value> splice(Graph& graph, NodeId position, const Graph& fragment, const Shape& shape,
                          std::span<const Value> inputs, const Node& served) {
    std::map<std::string, Index> extents;
    for (size_t axis = 0; axis < shape.size(); ++axis) extents[placeholder(axis)] = shape[axis];
    std::map<Value, Value> copies;
    std::vector<Value> outputs;
    size_t next_input = 0;
    for (const NodeId id : fragment.nodes(fragment.entrypoints().front().region)) {
        const Node& original = fragment.node(id);
        if (original.opcode == Opcode::Input) {
            copies[{id}] = inputs[next_input++];
            continue;
        }
        Node node{original.opcode, {}, original.attributes, served.name + "/" + original.name, served.path,
                  served.origins};
        node.annotations.policy = served.annotations.policy;
        for (const Value operand : original.operands) node.operands.push_back(copies.at(operand));
        if (original.opcode == Opcode::Output) {
            outputs.push_back(node.operands.front());
            continue;
        }
        for (auto& [name, attribute] : node.attributes)
            if (auto* list = std::get_if<Shape>(&attribute))
                for (Index& each : *list) each = each.substitute(extents);
        // Widening 16-bit floats is part of loading them, so no reader makes a copy in f32.
        if (node.opcode == Opcode::Cast && original.results[0].dtype == DType::Float32) {
            const DType from = graph.type(node.operands[0]).dtype;
            node.attributes["storage"] = int64_t{is_float(from) && bits_of(from) == 16};
        }
        const NodeId copy = graph.insert_before(position, std::move(node));
        for (uint32_t result = 0; result < original.results.size(); ++result) copies[{id, result}] = {copy, result};
    }
    return outputs;
}

}  // namespace

CodecQuery query_of(const Stored& stored, DType dtype) {
    // A scheme may be for several subjects. Only a weight has a key.
    const auto is_meant = [&](SchemeSubject each) { return (each == SchemeSubject::Weights) != stored.key.empty(); };
    const auto subject = std::ranges::find_if(stored.scheme.subjects, is_meant);
    if (subject == stored.scheme.subjects.end()) bug("the scheme of {} is not for it", stored.what);
    CodecQuery query{contract_of(*subject), stored.key, stored.shape, dtype};
    if (query.is_weight() && stored.scheme.releases_pages()) query.scheme.residency = Sdk::Weight::Residency::Volatile;
    for (size_t axis = 0; axis < query.shape.size(); ++axis)
        if (!query.shape[axis].constant()) query.shape[axis] = Index::variable(placeholder(axis));
    return query;
}

void blame_codec(const Stored& stored, const Error& error) {
    Diagnostic fault = error.diagnostics().front();
    if (fault.location)
        fault.notes.insert(fault.notes.begin(), fmt::format("at {}:{}", fault.location->file, fault.location->line));
    fault.message =
        fmt::format("codec {} fails on {}: {}", quote(stored.scheme.format.value), stored.what, fault.message);
    fault.location = stored.scheme.format.location;
    throw Error(std::move(fault));
}

std::vector<std::string> formats_in(std::string_view list) {
    std::vector<std::string> names(1);
    for (const char c : list) {
        if (c == ',')
            names.emplace_back();
        else if (c != ' ' || !names.back().empty() || names.size() == 1)
            names.back() += c;
    }
    return names;
}

Codecs::Codecs(const Plan& plan) : plan_(plan) {}

Codecs::~Codecs() = default;

CodecProvider& Codecs::find(const Located<std::string>& format) {
    std::unique_ptr<CodecProvider>& provider = providers_[format.value];
    if (provider) return *provider;
    if (auto codec = make_builtin_codec(format.value))
        provider = std::make_unique<BuiltinProvider>(std::move(codec));
    else
        provider = find_package_codec(plan_, format);
    return *provider;
}

const CodecLayout& Codecs::layout(const Stored& stored, DType dtype) {
    CodecProvider& provider = find(stored.scheme.format);
    const CodecQuery query = query_of(stored, dtype);
    std::unique_ptr<CodecLayout>& layout = layouts_[quote(stored.scheme.format.value) + text_of(query)];
    if (layout) return *layout;
    try {
        layout = std::make_unique<CodecLayout>(
            has_rows(stored.shape) ? provider.lay_out(query) : CodecLayout{"it needs rows of a fixed length above 0"});
    } catch (const Error& error) {
        blame_codec(stored, error);
    }
    return *layout;
}

std::optional<std::string> Codecs::refusal(const Stored& stored) {
    return layout(stored).refusal;
}

bool Codecs::holds(Stored stored, const std::string& format) {
    stored.scheme.format.value = format;
    return format == "f32" || !refusal(stored);
}

std::string Codecs::alternatives(std::span<const Stored> all) {
    std::vector<std::string> able;
    for (const std::string& format : builtin_formats())
        if (std::ranges::all_of(all, [&](const Stored& stored) { return holds(stored, format); }))
            able.push_back(format);
    return fmt::format("formats that can hold {}: {}", all.size() == 1 ? "it" : "them", join_as(able, quote));
}

void Codecs::require(const Stored& stored) {
    const std::optional<std::string> reason = refusal(stored);
    if (!reason) return;
    const auto& [format, location] = stored.scheme.format;
    throw Error(Diagnostic{fmt::format("format {} cannot hold {}, of shape {}: {}", quote(format), stored.what,
                                       text_of(stored.shape), *reason),
                           location,
                           {alternatives({&stored, 1})}});
}

std::vector<Component> Codecs::components(const Stored& stored) {
    require(stored);
    std::vector<Component> all;
    for (const auto& [name, dtype, length] : layout(stored).components) {
        all.push_back({name, {dtype, stored.shape}});
        all.back().type.shape.back() = length;
    }
    return all;
}

std::vector<Value> Codecs::encode(Graph& graph, NodeId position, const Stored& stored, Value values,
                                  const Node& served) {
    require(stored);
    const std::optional<Graph>& fragment = layout(stored).encode;
    if (!fragment) bug("{} is encoded on the host", stored.what);
    return splice(graph, position, *fragment, stored.shape, {&values, 1}, served);
}

Value Codecs::decode(Graph& graph, NodeId position, const Stored& stored, std::span<const Value> components,
                     const Node& served, DType dtype) {
    require(stored);
    const CodecLayout& found = layout(stored, dtype);
    if (!found.decode || found.components != layout(stored).components)
        blame_codec(stored, Error(Diagnostic{"it gives different answers about the same tensor"}));
    return splice(graph, position, *found.decode, stored.shape, components, served).front();
}

}  // namespace Mln
