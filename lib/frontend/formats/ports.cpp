#include "frontend/formats/ports.hpp"

#include <algorithm>

namespace Mln {

std::vector<const Node*> ports_of(const Graph& graph, SchemeSubject side) {
    std::vector<const Node*> ports;
    for (const Entrypoint& entrypoint : graph.entrypoints())
        for (const NodeId id :
             graph.nodes(entrypoint.region, side == SchemeSubject::Inputs ? Opcode::Input : Opcode::Output))
            if (graph.node(id).integer("state") == 0) ports.push_back(&graph.node(id));
    return ports;
}

const TensorType& port_type(const Graph& graph, const Node& port) {
    return port.opcode == Opcode::Input ? port.results[0] : graph.type(port.operands[0]);
}

std::string port_path(const Node& port) {
    std::string name = port.name;
    std::ranges::replace_if(name, [](char c) { return c == '.' || c == '*'; }, '_');
    return fmt::format("{}.{}.{}", port.path, port.opcode == Opcode::Input ? "inputs" : "outputs", name);
}

std::vector<std::string> float_port_paths(const Graph& graph, SchemeSubject side) {
    std::set<std::string> paths;
    for (const Node* port : ports_of(graph, side))
        if (is_float(port_type(graph, *port).dtype)) paths.insert(port_path(*port));
    return {paths.begin(), paths.end()};
}

}  // namespace Mln
