#include "graph/lower_kernel.hpp"

#include <algorithm>
#include <memory>

#include "graph/decoding.hpp"
#include "graph/lower.hpp"
#include "graph/lowering.hpp"
#include "graph/meeting.hpp"
#include "graph/views.hpp"
#include "support/diagnostic.hpp"
#include "support/letter_case.hpp"
#include "support/limits.hpp"

namespace Mln {
namespace {

constexpr size_t most_opcodes_in_name = 4;

DType widened(DType dtype) {
    return is_float(dtype) && bits_of(dtype) < 32 ? DType::Float32 : dtype;
}

LazyTensor converted(LazyTensor tensor, DType dtype) {
    if (tensor.dtype == dtype) return tensor;
    tensor.dtype = dtype;
    tensor.element = [raw = tensor.element, dtype](KernelBuilder& kernel, const Shape& at) {
        return cast(dtype, raw(kernel, at));
    };
    return tensor;
}

bool computes_in_halves(const Operator& definition, const Lowering& lowering) {
    const bool only_moves = definition.category == Category::Movement || definition.opcode == Opcode::Cast ||
                            definition.opcode == Opcode::Bitcast;
    const auto is_half = [](const LazyTensor& operand) { return widened(operand.dtype) != operand.dtype; };
    return !only_moves && std::ranges::any_of(lowering.operands, is_half);
}

/// Whether the lowering is left to widen each factor as it multiplies, so that its stages stay narrow for tensor cores.
bool takes_narrow_factors(const Node& node) {
    return node.attributes.contains("wide_result") &&
           (node.integer("wide_result") != 0 || node.annotations.policy.device != Device::Local);
}

bool is_fused(const Node& node) {
    return node.annotations.placement == Placement::Fused;
}

bool is_storage_cast(const Node& node) {
    return node.opcode == Opcode::Cast && node.integer("storage") != 0;
}

/// A fused value that several nodes read, on their way to one element of the node where they meet.
struct Fork {
    LazyTensor tensor;
    bool reduces = false;
    std::optional<std::pair<Shape, Expr>> named;  ///< The element that has been computed for them, and its subscripts.
};

/// The fork's tensor, whose element is computed for the first node that asks.
LazyTensor named_once(const std::shared_ptr<Fork>& fork) {
    LazyTensor tensor = fork->tensor;
    tensor.element = [fork](KernelBuilder& kernel, const Shape& at) {
        if (!fork->named || fork->named->first != at)
            fork->named.emplace(at, kernel.let("shared", fork->tensor.element(kernel, at)));
        return fork->named->second;
    };
    return tensor;
}

/// Each element starts afresh. Reductions come first, as a value that is named before one keeps it from being tiled.
LazyTensor joining(LazyTensor tensor, const std::vector<std::shared_ptr<Fork>>& forks) {
    tensor.element = [joined = tensor.element, forks](KernelBuilder& kernel, const Shape& at) {
        for (const std::shared_ptr<Fork>& fork : forks) fork->named.reset();
        for (const std::shared_ptr<Fork>& fork : forks)
            if (fork->reduces) named_once(fork).broadcast(kernel, at);
        return joined(kernel, at);
    };
    return tensor;
}

/// Composes the lowerings of a node and of those of its ancestors that belong with it. The others become arguments.
class Composer {
public:
    using Belongs = std::function<bool(const Node&)>;

    Composer(const Graph& graph, std::span<const Dimension> dimensions, Belongs belongs, StoredType stored = {})
        : builder(dimensions), graph_(graph), belongs_(std::move(belongs)), stored_(std::move(stored)) {}

    std::vector<LazyTensor> lower(const Node& node) {
        const Operator& definition = graph_.definition(node.opcode);
        Lowering lowering{node, {}, builder};
        for (size_t i = 0; i < node.operands.size(); ++i) {
            const std::string& name = definition.operands[std::min(i, definition.operands.size() - 1)].name;
            lowering.operands.push_back(tensor(node.operands[i], name));
            lowering.operand_types.push_back(&graph_.type(node.operands[i]));
        }
        lowered.members.push_back(node.id);
        const auto reduces = [&](Value operand) { return reducing_.contains(operand.node); };
        if (definition.category == Category::Contraction || definition.category == Category::Reduction ||
            std::ranges::any_of(node.operands, reduces))
            reducing_.insert(node.id);
        std::vector<LazyTensor> results =
            computes_in_halves(definition, lowering) ? lower_widened(definition, lowering) : definition.lower(lowering);
        if (const auto forks = forks_.find(node.id); forks != forks_.end())
            for (LazyTensor& result : results) result = joining(result, forks->second);
        return results;
    }

    LazyTensor tensor(Value value, const std::string& name) {
        if (const auto known = tensors_.find(value); known != tensors_.end()) return known->second;
        const Node& node = graph_.producer(value);
        const TensorType& type = graph_.type(value);
        LazyTensor tensor;
        if (node.opcode == Opcode::Const && product(type.shape) == 1) {
            const auto literal = [number = constant(type.dtype, elements_of(node)[0])](KernelBuilder&, const Shape&) {
                return number;
            };
            tensor = {type.dtype, type.shape, literal, true};
        } else if (belongs_(node)) {
            Limits::fused_chain.check(++depth_, "the chain that is fused after %{} is too long", node.id);
            tensor = lower(node).at(value.result);
            --depth_;
            tensor.is_view = tensor.is_view || is_decoding(graph_, node);
            if (is_fused(node) && has_several_readers(graph_, node.id))
                tensor = named_once(forks_[meeting_point(graph_, node.id).value()].emplace_back(
                    std::make_shared<Fork>(Fork{tensor, reducing_.contains(node.id)})));
            else if (graph_.readers(node.id).size() > 1)
                tensor = builder.view("shared", tensor);
        } else {
            tensor = argument(value, name);
        }
        return tensors_[value] = tensor;
    }

    LoweredKernel finish() {
        Kernel& kernel = lowered.kernel = builder.finish();
        std::vector<std::string> words;
        for (const NodeId id : lowered.members) {
            kernel.exact = kernel.exact || graph_.node(id).annotations.policy.exact;
            if (is_storage_cast(graph_.node(id)) || is_decoding(graph_, graph_.node(id))) continue;
            const std::string word(name_of(graph_.node(id).opcode));
            if (std::ranges::count(words, word) == 0 && words.size() < most_opcodes_in_name) words.push_back(word);
        }
        kernel.name = words.empty() ? "copy" : lower_case(join(words, "_"));
        return std::move(lowered);
    }

    KernelBuilder builder;
    LoweredKernel lowered;

private:
    std::vector<LazyTensor> lower_widened(const Operator& definition, const Lowering& narrow) {
        Node& node = widened_nodes_.emplace_back(narrow.node);
        for (TensorType& result : node.results) result.dtype = widened(result.dtype);
        Lowering lowering{node, narrow.operands, builder, narrow.operand_types};
        if (!takes_narrow_factors(node))
            for (LazyTensor& operand : lowering.operands) operand = converted(operand, widened(operand.dtype));
        std::vector<LazyTensor> results = definition.lower(lowering);
        for (size_t i = 0; i < results.size(); ++i) results[i] = converted(results[i], narrow.node.results[i].dtype);
        return results;
    }

    LazyTensor argument(Value value, const std::string& name) {
        const Node& node = graph_.producer(value);
        const TensorType& type = graph_.type(value);
        const DType stored = stored_ ? stored_(node) : type.dtype;
        lowered.inputs.push_back(value);
        const Role role = node.is_constant() ? Role::Constant : Role::Input;
        return converted(builder.input(name, stored, type.shape, role), type.dtype);
    }

    const Graph& graph_;
    Belongs belongs_;
    StoredType stored_;
    std::map<Value, LazyTensor> tensors_;
    std::map<NodeId, std::vector<std::shared_ptr<Fork>>> forks_;  ///< By the node where their readers meet.
    std::set<NodeId> reducing_;
    int depth_ = 1;
    std::deque<Node> widened_nodes_;  ///< Element functions may refer to them.
};

/// The tensor as a packed argument holds it.
LazyTensor packed(const LazyTensor& source, const KernelBuffer& layout) {
    const auto element = [source, packing = *layout.packing](KernelBuilder& kernel, const Shape& at) {
        std::map<std::string, Index> axes;
        for (size_t axis = 0; axis < at.size(); ++axis) axes[packing.axes[axis]] = at[axis];
        Shape from;
        for (const Index& index : packing.indices) from.push_back(index.substitute(axes));
        return kernel.inside(
            from, source.shape, [&] { return source.element(kernel, from); }, constant(source.dtype, 0.0));
    };
    return {source.dtype, layout.shape, element};
}

/// Stores each element of `part` at the subscripts of `whole` that `place` gives.
void write_part(KernelBuilder& builder, const LazyTensor& whole, const LazyTensor& part,
                const std::function<Shape(const Shape&)>& place) {
    std::vector<Axis> axes;
    axes.reserve(part.shape.size());
    for (const Index& extent : part.shape) axes.push_back({"i", extent});
    builder.loops(LoopKind::Map, axes, [&](const Shape& at) {
        builder.add({0, Store{whole.element(builder, place(at)).access, part.element(builder, at)}});
    });
}

/// Each axis has a slab before the inside and one after it, which leave out what those of earlier axes cover.
void write_border(KernelBuilder& builder, const Node& pad, const LazyTensor& whole, const LazyTensor& value) {
    const Shape &before = pad.extents("before"), &after = pad.extents("after");
    const auto element = [&](KernelBuilder& kernel, const Shape&) {
        return value.element(kernel, Shape(value.shape.size()));
    };
    LazyTensor slab{whole.dtype, whole.shape, element};
    Shape corner(before.size());
    for (size_t axis = 0; axis < corner.size(); ++axis) {
        for (const bool is_after : {false, true}) {
            slab.shape[axis] = (is_after ? after : before)[axis];
            corner[axis] = is_after ? whole.shape[axis] - after[axis] : 0;
            if (slab.shape[axis] == 0) continue;
            write_part(builder, whole, slab, [&](const Shape& at) { return subscripts_in_result(pad, corner, at); });
        }
        slab.shape[axis] = whole.shape[axis] - before[axis] - after[axis];
        corner[axis] = before[axis];
    }
}

/// Those in the node's attributes, operands and results.
std::vector<Dimension> dimensions_of(const Graph& graph, const Node& node) {
    std::set<std::string> names;
    const auto note = [&](const Shape& extents) {
        for (const Index& extent : extents) names.merge(extent.variables());
    };
    for (const auto& [name, attribute] : node.attributes)
        if (const auto* extents = std::get_if<Shape>(&attribute)) note(*extents);
    for (const Value operand : node.operands) note(graph.type(operand).shape);
    for (const TensorType& result : node.results) note(result.shape);
    return dimensions_named(graph, names);
}

LoweredKernel lower_with(const Graph& graph, NodeId root, std::span<const Dimension> dimensions,
                         Composer::Belongs belongs) {
    Composer composer(graph, dimensions, std::move(belongs));
    for (const LazyTensor& result : composer.lower(graph.node(root))) composer.builder.output("result", result);
    LoweredKernel lowered = composer.finish();
    lowered.kernel.device = graph.node(root).annotations.policy.device;
    return lowered;
}

}  // namespace

std::vector<Dimension> dimensions_named(const Graph& graph, const std::set<std::string>& names) {
    std::set<int> depths;
    for (const std::string& name : names)
        if (const int depth = graph.ranges().depth_of(name); depth >= 0) depths.insert(depth);
    std::vector<Dimension> dimensions;
    dimensions.reserve(depths.size());
    for (const int depth : depths) dimensions.push_back(graph.dimensions()[depth]);
    return dimensions;
}

LoweredKernel lower_kernel(const Graph& graph, NodeId root) {
    return lower_with(graph, root, graph.dimensions(), is_fused);
}

LoweredKernel lower_alone(const Graph& graph, NodeId id) {
    return lower_with(graph, id, dimensions_of(graph, graph.node(id)), [](const Node&) { return false; });
}

LoweredKernel lower_region_kernel(const Graph& graph, NodeId update) {
    const Node& node = graph.node(update);
    Composer composer(graph, graph.dimensions(), is_fused);
    KernelBuilder& builder = composer.builder;
    const LazyTensor region = composer.tensor(node.operands[1], "region");
    const LazyTensor result = builder.input("result", region.dtype, node.results[0].shape, Role::Output);
    write_part(builder, result, region,
               [&](const Shape& at) { return subscripts_in_result(node, node.extents("offsets"), at); });
    composer.lowered.members.push_back(update);
    LoweredKernel lowered = composer.finish();
    lowered.kernel.device = node.annotations.policy.device;
    return lowered;
}

LoweredKernel lower_rest_kernel(const Graph& graph, NodeId whole, const std::set<size_t>& held) {
    const Node& node = graph.node(whole);
    Composer composer(graph, graph.dimensions(), is_fused);
    KernelBuilder& builder = composer.builder;
    std::map<size_t, LazyTensor> operands;
    for (size_t i = 0; i < node.operands.size(); ++i)
        if (!held.contains(i)) operands[i] = composer.tensor(node.operands[i], "part");
    const LazyTensor result = builder.input("result", node.results[0].dtype, node.results[0].shape, Role::Output);
    const std::vector<Shape> corners = corners_of_operands(graph, node);
    for (size_t i = 0; i < corners.size(); ++i)
        if (operands.contains(i))
            write_part(builder, result, operands[i],
                       [&](const Shape& at) { return subscripts_in_result(node, corners[i], at); });
    const auto zero = [&](KernelBuilder&, const Shape&) { return constant(result.dtype, 0.0); };
    if (node.opcode == Opcode::Pad) write_border(builder, node, result, {result.dtype, {}, zero});
    if (node.opcode == Opcode::PadV2) write_border(builder, node, result, operands.at(1));
    composer.lowered.members.push_back(whole);
    return composer.finish();
}

Recipe lower_constant(const Graph& graph, Value value, const KernelBuffer& layout, const StoredType& stored) {
    const int64_t rows = layout.shape.empty() ? 1 : std::max<int64_t>(layout.shape[0].evaluate({}), 1);
    const std::vector<Dimension> piece{{"first", 0, rows - 1}, {"count", 1, rows}};
    Composer composer(
        graph, piece, [](const Node& node) { return node.annotations.placement == Placement::Folded; }, stored);
    LazyTensor tensor = composer.tensor(value, "source");
    if (layout.packing) tensor = packed(tensor, layout);
    if (!tensor.shape.empty()) {
        tensor.shape[0] = Index::variable("count");
        tensor.element = [whole = tensor.element](KernelBuilder& kernel, Shape at) {
            at[0] = at[0] + Index::variable("first");
            return whole(kernel, at);
        };
    }
    composer.builder.output("result", tensor);
    LoweredKernel lowered = composer.finish();
    Recipe recipe{std::move(lowered.kernel)};
    recipe.kernel.dimensions = piece;
    recipe.kernel.exact = true;  // The same bytes, whichever machine builds.
    for (const Value input : lowered.inputs) recipe.sources.push_back(input.node);
    return recipe;
}

}  // namespace Mln
