#include "frontend/formats/boundaries.hpp"

#include <algorithm>

#include "frontend/formats/ports.hpp"
#include "frontend/formats/run_time_format.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// The node for one of the components that `port` is cut into.
Node component_port(const Graph& graph, const Node& port, const RunTimeFormat& format, const Scheme& scheme,
                    size_t position) {
    Node part{.opcode = port.opcode, .name = port.name, .path = port.path, .annotations = port.annotations};
    part.attributes["format"] = scheme.format.value;
    if (format.components().size() == 1) return part;

    part.name += "." + format.components()[position].name;
    for (const NodeId other : graph.nodes(graph.region_of(port.id), port.opcode))
        if (graph.node(other).name == part.name)
            throw Error(Diagnostic{fmt::format("a component of {} would be called {}, and that name is taken",
                                               quote(port.name), quote(part.name)),
                                   scheme.format.location,
                                   {"rename one of the two, or use f16 or bf16"}});
    return part;
}

void replace_input(Graph& graph, const Node& port, const RunTimeFormat& format, const Scheme& scheme) {
    std::vector<Value> parts;
    parts.reserve(format.components().size());
    for (const Component& component : format.components()) {
        Node part = component_port(graph, port, format, scheme, parts.size());
        part.attributes["dtype"] = std::string(name_of(component.type.dtype));
        part.attributes["shape"] = component.type.shape;
        parts.push_back({graph.insert_before(port.id, std::move(part))});
    }
    graph.replace_uses({port.id}, format.decode(parts, port));
    graph.erase(port.id);
}

void replace_output(Graph& graph, const Node& port, const RunTimeFormat& format, const Scheme& scheme) {
    const std::vector<Value> parts = format.encode(port.operands[0], port);
    for (size_t position = 0; position < parts.size(); ++position) {
        Node part = component_port(graph, port, format, scheme, position);
        part.operands = {parts[position]};
        graph.insert_before(port.id, std::move(part));
    }
    graph.erase(port.id);
}

}  // namespace

std::vector<AppliedFormat> apply_boundary_formats(Graph& graph, Codecs& codecs, std::span<const PolicyRule> rules) {
    std::vector<AppliedFormat> applied;
    for (const SchemeSubject side : {SchemeSubject::Inputs, SchemeSubject::Outputs}) {
        const bool is_input = side == SchemeSubject::Inputs;
        for (const Node* port : ports_of(graph, side)) {
            const std::optional<ResolvedScheme> resolved = resolve_scheme(rules, port_path(*port), side);
            if (!resolved || !is_float(port_type(graph, *port).dtype)) continue;
            const Scheme& scheme = *resolved->scheme;
            applied.push_back({side, port_path(*port), scheme.format.value, scheme.format.location});
            const RunTimeFormat format(graph, codecs, scheme, side, port_type(graph, *port),
                                       (is_input ? "input " : "output ") + quote(port->name));
            if (!format.changes_nothing()) (is_input ? replace_input : replace_output)(graph, *port, format, scheme);
        }
    }
    return applied;
}

}  // namespace Mln
