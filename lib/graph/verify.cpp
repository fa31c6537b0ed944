#include "graph/verify.hpp"

#include "graph/meeting.hpp"
#include "graph/text.hpp"
#include "loop/syntax.hpp"

namespace Mln {
namespace {

std::string subject_of(const Node& node) {
    return fmt::format("%{} = {}{}", node.id, name_of(node.opcode), node.name.empty() ? "" : " " + quote(node.name));
}

std::string types_text(const std::vector<TensorType>& types) {
    return "(" + join_as(types, [](const TensorType& type) { return text_of(type); }) + ")";
}

void check_entrypoints(const Graph& graph) {
    std::set<std::string> names;
    for (const Entrypoint& entrypoint : graph.entrypoints()) {
        if (!is_identifier(entrypoint.name))
            fail("the entrypoint {} needs a name that is an identifier", quote(entrypoint.name));
        if (!names.insert(entrypoint.name).second) fail("entrypoint {} is defined twice", entrypoint.name);
    }
}

/// Follows regions from the entrypoints, so a region that holds its own owner counts as having none.
void check_owners(const Graph& graph) {
    std::vector<bool> owned(graph.region_count());
    std::vector<RegionId> pending;
    for (const Entrypoint& entrypoint : graph.entrypoints()) pending.push_back(entrypoint.region);
    while (!pending.empty()) {
        const RegionId region = pending.back();
        pending.pop_back();
        if (region >= owned.size()) fail("region {} does not exist", region);
        if (owned[region]) fail("region {} has two owners", region);
        owned[region] = true;
        for (const NodeId id : graph.nodes(region)) std::ranges::copy(graph.node(id).regions, back_inserter(pending));
    }
    // Regions cannot be removed, so one that was emptied may stay behind.
    for (RegionId region = 0; region < owned.size(); ++region)
        if (!owned[region] && !graph.nodes(region).empty()) fail("region {} has no owner", region);
}

void check_extents(const Graph& graph, const Shape& extents) {
    for (const Index& extent : extents)
        for (const std::string& name : extent.variables())
            if (!graph.ranges().declares(name)) fail("dimension {} is not declared", name);
}

void check_quantparam(const QuantParam& quant, const Shape& shape) {
    const auto count = std::ssize(quant.scales);
    if (count == 0 || std::ssize(quant.zero_points) != count)
        fail("its quantparam needs a zero point for each scale and at least one scale, but has {} and {}",
             quant.zero_points.size(), count);
    if (count == 1) return;
    if (quant.axis < 0 || quant.axis >= std::ssize(shape))
        fail("its quantparam runs along axis {}, but its rank is {}", quant.axis, shape.size());
    if (shape[quant.axis] != count)
        fail("its quantparam has {} scales for an axis of extent {}", count, shape[quant.axis]);
}

void check_types(const Graph& graph, const Node& node) {
    for (const auto& [name, attribute] : node.attributes)
        if (const auto* extents = std::get_if<Shape>(&attribute)) check_extents(graph, *extents);
    std::vector<TensorType> inferred;
    graph.infer(node, inferred);
    const auto same = [](const TensorType& a, const TensorType& b) {
        return a.dtype == b.dtype && a.shape == b.shape && a.status == b.status;
    };
    if (!std::ranges::equal(node.results, inferred, same))
        fail("its results are {}, but the shape rule gives {}", types_text(node.results), types_text(inferred));
    for (const TensorType& result : node.results) {
        check_extents(graph, result.shape);
        if (result.quantparam) check_quantparam(*result.quantparam, result.shape);
    }
}

void check_fused(const Graph& graph, const Node& node) {
    if (node.results.size() != 1) fail("it is fused, but has {} results", node.results.size());
    const std::multiset<NodeId>& readers = graph.readers(node.id);
    if (readers.empty() || (has_several_readers(graph, node.id) && !meeting_point(graph, node.id)))
        fail("it is fused, so exactly one node must read it, or elementwise ones that meet in one kernel");
    const Node& reader = graph.node(*readers.begin());
    if (graph.category(reader.id) == Category::Boundary || graph.category(reader.id) == Category::Control ||
        reader.annotations.placement == Placement::Folded)
        fail("it is fused into {}, which has no kernel", subject_of(reader));
}

void check_folded(const Graph& graph, const Node& node) {
    if (graph.category(node.id) == Category::Boundary) fail("an input or output cannot be folded");
    for (const Value operand : node.operands)
        if (!graph.producer(operand).is_constant())
            fail("it is folded, but its operand {} is not constant", text_of(operand));
    for (const TensorType& result : node.results)
        for (const Index& extent : result.shape)
            if (!extent.constant()) fail("it is folded, but its shape {} is not constant", text_of(result.shape));
}

void check_node(const Graph& graph, const Node& node, const std::set<NodeId>& earlier) {
    for (const Value operand : node.operands)
        if (!earlier.contains(operand.node))
            fail("its operand {} is not defined earlier in the same region", text_of(operand));
    check_types(graph, node);
    if (node.annotations.placement == Placement::Fused) check_fused(graph, node);
    if (node.annotations.placement == Placement::Folded) check_folded(graph, node);
}

}  // namespace

void verify(const Graph& graph) {
    check_entrypoints(graph);
    check_owners(graph);
    for (RegionId region = 0; region < graph.region_count(); ++region) {
        std::set<NodeId> earlier;
        for (const NodeId id : graph.nodes(region)) {
            const Node& node = graph.node(id);
            Syntax::about([&] { return subject_of(node); }, [&] { check_node(graph, node, earlier); });
            earlier.insert(id);
        }
    }
}

}  // namespace Mln
