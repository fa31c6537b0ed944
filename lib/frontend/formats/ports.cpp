#include "frontend/formats/ports.hpp"

#include <algorithm>

namespace Mln {
namespace {

std::string path_within(std::string_view group, const Node& node) {
    std::string name = node.name;
    std::ranges::replace_if(name, [](char c) { return c == '.' || c == '*'; }, '_');
    return fmt::format("{}.{}.{}", node.path, group, name);
}

}  // namespace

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
    return path_within(port.opcode == Opcode::Input ? "inputs" : "outputs", port);
}

std::string state_path(const Node& input) {
    return input.name == input.path ? input.path : path_within("state", input);
}

std::vector<std::string> state_paths(const Graph& graph) {
    std::vector<std::string> paths;
    for (const Entrypoint& entrypoint : graph.entrypoints())
        for (const NodeId id : graph.nodes(entrypoint.region, Opcode::Input))
            if (graph.node(id).integer("state") != 0) paths.push_back(state_path(graph.node(id)));
    return paths;
}

std::vector<std::string> float_port_paths(const Graph& graph, SchemeSubject side) {
    std::set<std::string> paths;
    for (const Node* port : ports_of(graph, side))
        if (is_float(port_type(graph, *port).dtype)) paths.insert(port_path(*port));
    return {paths.begin(), paths.end()};
}

}  // namespace Mln
