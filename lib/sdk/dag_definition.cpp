#include "sdk/dag_definition.hpp"

#include <atomic>

#include "ops/operators.hpp"

namespace Mln::Sdk::Dag {
namespace {

/// The manifest's ranges are not known yet, so dimensions get the widest one at which the operands' sizes can still be
/// reasoned about in 64 bits.
int64_t widest_range(const std::set<std::string>& dimensions, const std::vector<GraphValue>& operands) {
    constexpr int64_t largest_extent = int64_t{1} << 31, largest_size = int64_t{1} << 52;
    Mln::Shape sizes;
    sizes.reserve(operands.size());
    for (const GraphValue& operand : operands)
        sizes.push_back(Access::index_of(size_of(operand.spec().shape, 0, operand.spec().shape.size())));
    for (int64_t bound = 2; bound < largest_extent; bound *= 2) {
        std::map<std::string, int64_t> values;
        for (const std::string& name : dimensions) values[name] = bound;
        for (const Index& size : sizes)
            if (size.evaluate(values) >= largest_size) return bound;
    }
    return largest_extent;
}

std::atomic<uint32_t> last_serial = 0;

}  // namespace

Shape Call::actual(const Shape& shape) const {
    Shape result;
    result.reserve(shape.size());
    for (const Extent& extent : shape)
        result.push_back(Access::extent_of(Access::index_of(extent).substitute(dimensions)));
    return result;
}

Definition::Definition() : serial_(++last_serial) {}

GraphValue Definition::declare(const std::string& id, const std::string& operation, const TensorSpec& spec, Step step) {
    return append({id, operation}, {spec}, std::move(step)).front();
}

std::vector<GraphValue> Definition::add_many(const NameAtSite& id, const std::string& operation,
                                             const std::vector<GraphValue>& inputs, const Recipe& recipe,
                                             const Attributes& attributes) {
    return id.site.run([&] {
        const std::string own = id.text.empty() ? fmt::format("{}_{}", operation, nodes.size()) : id.text;
        const std::vector<TensorSpec> specs = try_recipe(scope + own, inputs, recipe);
        return append({scope + own, operation, inputs, {}, attributes}, specs, {Role::Computed, id.site, recipe});
    });
}

GraphValue Definition::add(const NameAtSite& id, const std::string& operation, const std::vector<GraphValue>& inputs,
                           const std::function<Tensor(const Call&)>& recipe, const Attributes& attributes) {
    return add_many(id, operation, inputs, [=](const Call& call) { return Tensors{recipe(call)}; }, attributes).front();
}

std::vector<TensorSpec> Definition::try_recipe(const std::string& id, const std::vector<GraphValue>& inputs,
                                               const Recipe& recipe) const {
    for (const GraphValue& input : inputs) require_own(input);
    const int64_t widest = widest_range(dimensions, inputs);
    Graph graph(builtin_operators());
    std::map<std::string, Index> open;
    for (const std::string& name : dimensions) {
        graph.add_dimension({name, 1, widest});
        open[name] = Index::variable(name);
    }
    Module owner;
    owner.name = id;
    Tracer tracer(graph, owner, open);
    Tensors operands;
    operands.reserve(inputs.size());
    for (const GraphValue& input : inputs) {
        const Mln::Attributes type{{"dtype", dtype_name(input.spec().dtype)},
                                   {"shape", tracer.indices(input.spec().shape)}};
        operands.push_back(tracer.append({Opcode::Input, {}, type}, {}));
    }
    const Tensors results = recipe({owner.operations, operands, open});
    if (results.empty()) fail("{} gives no tensor", id);
    std::vector<TensorSpec> specs;
    specs.reserve(results.size());
    for (const Tensor& result : results) specs.push_back({result.shape(), result.dtype()});
    return specs;
}

void Definition::require_own(const GraphValue& value) const {
    if (value.program_ != serial_) fail("the value {} belongs to another program", quote(value.node_id()));
}

std::vector<GraphValue> Definition::append(GraphNodeDefinition node, const std::vector<TensorSpec>& specs, Step step) {
    if (!is_path(node.id)) fail("{} cannot be an id: use segments with a dot between them, and no *", quote(node.id));
    if (!positions.emplace(node.id, nodes.size()).second)
        throw Error(Diagnostic{"two nodes have the id " + quote(node.id),
                               {},
                               {"give each node an id of its own, and likewise each use of a module"}});
    for (const TensorSpec& spec : specs) {
        GraphValue value;
        value.node_id_ = node.id;
        value.output_index_ = node.outputs.size();
        value.spec_ = spec;
        value.program_ = serial_;
        node.outputs.push_back(std::move(value));
    }
    steps.push_back(std::move(step));
    return nodes.emplace_back(std::move(node)).outputs;
}

}  // namespace Mln::Sdk::Dag
