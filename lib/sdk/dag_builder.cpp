// Where a DAG program's values come from and go to, and its modules.
#include <mln/sdk/dag/builder.hpp>

#include "sdk/dag_definition.hpp"

namespace Mln::Sdk::Dag {
namespace {

using Role = Definition::Role;

Definition::Recipe initializer(const TensorSpec& spec) {
    return [spec](const Call& call) {
        return Tensors{Emitter::run(call.operations, "constant", {}, [&](Emitter& emit) {
            const std::vector<double>& values = spec.init->values;
            const Shape shape = call.actual(spec.shape);
            return values.size() == 1 ? emit.full(values[0], spec.dtype, shape)
                                      : emit.literal(values, spec.dtype, shape);
        })};
    };
}

}  // namespace

SymbolicTensorBuilder SymbolicTensorBuilder::shape(Shape extents) const {
    SymbolicTensorBuilder changed = *this;
    changed.spec_.shape = std::move(extents);
    return changed;
}

SymbolicTensorBuilder SymbolicTensorBuilder::init(SymbolicInit values) const {
    SymbolicTensorBuilder changed = *this;
    changed.spec_.init = std::move(values);
    return changed;
}

GraphProgram dag(const std::function<void(DagBuilder&)>& block, CallSite site) {
    const auto definition = std::make_shared<Definition>();
    DagBuilder builder(*definition);
    block(builder);
    site.run([&] {
        if (definition->nodes.empty()) fail("a program needs at least one node");
    });
    if (definition->outputs.empty())
        for (const GraphValue& value : definition->nodes.back().outputs) builder.output(value);
    return GraphProgram(definition);
}

GraphValue DagBuilder::input(Id id, const TensorSpec& spec) {
    return id.site.run([&] {
        const std::string name = definition_.scope + id.text;
        if (spec.init) fail("the input {} cannot have an initialiser; make it a parameter or a constant", quote(name));
        const Shape shape = with_named_dimensions(name, spec.shape);
        for (const Extent& extent : shape) definition_.dimensions.merge(Access::index_of(extent).variables());
        return definition_.declare(name, "input", {shape, spec.dtype}, {Role::Input, id.site});
    });
}

GraphValue DagBuilder::parameter(Id id, const TensorSpec& spec) {
    return id.site.run([&] {
        const std::string name = definition_.scope + id.text;
        if (spec.dtype != DType::Float32)
            fail("the parameter {} must be f32; the manifest says how it is stored", quote(name));
        for (const Extent& extent : spec.shape)
            if (extent.constant().value_or(-1) < 0)
                fail("{}: a parameter's shape must be sizes, but has {}", name, extent.text());
        if (const auto found = definition_.positions.find(name); found != definition_.positions.end()) {
            const GraphValue& earlier = definition_.nodes[found->second].outputs.front();
            if (definition_.steps[found->second].role == Role::Parameter && earlier.spec().shape == spec.shape)
                return earlier;
        }
        const Definition::Recipe recipe = spec.init ? initializer(spec) : nullptr;
        if (recipe) definition_.try_recipe(name, {}, recipe);
        return definition_.declare(name, "parameter", spec, {Role::Parameter, id.site, recipe});
    });
}

GraphValue DagBuilder::constant(Id id, const TensorSpec& spec) {
    return id.site.run([&] {
        const std::string name = definition_.scope + id.text;
        if (!spec.init) fail("the constant {} needs an initialiser", quote(name));
        definition_.try_recipe(name, {}, initializer(spec));
        return definition_.declare(name, "constant", spec, {Role::Computed, id.site, initializer(spec)});
    });
}

void DagBuilder::output(const GraphValue& value, Id name) {
    name.site.run([&] { definition_.require_own(value); });
    definition_.outputs.push_back(value);
    definition_.output_names.emplace_back(name.text);
}

std::vector<GraphValue> DagBuilder::module(const DagModule& module, const std::vector<GraphValue>& inputs, Id id) {
    for (const GraphValue& input : inputs) id.site.run([&] { definition_.require_own(input); });
    const std::string outer = definition_.scope;
    const size_t first = definition_.nodes.size();
    if (!id.text.empty()) definition_.scope = fmt::format("{}{}.", outer, id.text);
    std::vector<GraphValue> outputs = id.site.run([&] { return module.apply(*this, inputs); });
    definition_.scope = outer;
    for (const GraphValue& output : outputs) id.site.run([&] { definition_.require_own(output); });
    // An output that was there before has readers that a hook on this use must not reach.
    if (!id.text.empty() && outputs.size() == 1 && definition_.positions.at(outputs[0].node_id()) >= first)
        definition_.uses.emplace(definition_.nodes.size() - 1, Definition::Use{outer + id.text, inputs, outputs[0]});
    return outputs;
}

std::vector<GraphValue> DagBuilder::op(const std::string& operation, const std::vector<GraphValue>& inputs,
                                       const Body& body, Id id) {
    return definition_.add_many(id, operation, inputs,
                                [body](const Call& call) { return body(call.operations, call.operands); });
}

}  // namespace Mln::Sdk::Dag
