// Runs a DAG program as a module, so that it becomes the same graph IR as any other model.
#include <mln/sdk/checkpoint.hpp>

#include <deque>

#include "sdk/dag_definition.hpp"

namespace Mln::Sdk {
namespace Dag {
namespace {

using Role = Definition::Role;

Tensors declared_inputs(const Definition& definition) {
    Tensors inputs;
    for (size_t i = 0; i < definition.nodes.size(); ++i) {
        const GraphValue& value = definition.nodes[i].outputs.front();
        if (definition.steps[i].role == Role::Input)
            inputs.emplace_back(value.node_id(), value.spec().dtype, value.spec().shape);
    }
    return inputs;
}

/// What the program's dimensions stand for, given these inputs. Throws Error unless the inputs then fit.
std::map<std::string, Index> bind_dimensions(Module& module, const Tensors& declared, std::span<const Tensor> inputs) {
    if (inputs.size() != declared.size())
        fail("{}: it takes {} input(s), but is given {}", module.path(), declared.size(), inputs.size());
    std::map<std::string, Index> dimensions;
    for (size_t i = 0; i < inputs.size(); ++i) {
        const Shape &wanted = declared[i].shape(), &given = inputs[i].shape();
        for (size_t axis = 0; axis < std::min(wanted.size(), given.size()); ++axis)
            if (is_identifier(wanted[axis].text()))
                dimensions.emplace(wanted[axis].text(), Access::index_of(given[axis]));
    }
    const Tracer& tracer = Tracer::of(module);
    for (size_t i = 0; i < inputs.size(); ++i) {
        const Shape wanted = Call{module.operations, {}, dimensions}.actual(declared[i].shape());
        if (inputs[i].dtype() != declared[i].dtype() || tracer.indices(wanted) != tracer.indices(inputs[i].shape()))
            fail("{}: its input {} is {}, but is given {}", module.path(), quote(declared[i].name()),
                 text_of(declared[i]), text_of(inputs[i]));
    }
    return dimensions;
}

/// The values of one run of a program.
class Run {
public:
    Run(Module& module, const Definition& definition, std::span<const Tensor> inputs)
        : module_(module),
          definition_(definition),
          dimensions_(bind_dimensions(module, declared_inputs(definition), inputs)) {
        auto next_input = inputs.begin();
        results_.reserve(definition.nodes.size());
        for (size_t i = 0; i < definition.nodes.size(); ++i) {
            const Definition::Step& step = definition.steps[i];
            results_.push_back(step.role == Role::Input ? Tensors{*next_input++} : step.site.run([&] {
                return compute(definition.nodes[i], step);
            }));
            for (auto [use, end] = definition.uses.equal_range(i); use != end; ++use) apply_hooks(use->second);
        }
    }

    const Tensor& operator[](const GraphValue& value) const {
        return results_[definition_.positions.at(value.node_id())].at(value.output_index());
    }

private:
    Tensors values_of(const std::vector<GraphValue>& values) const {
        Tensors tensors;
        tensors.reserve(values.size());
        for (const GraphValue& value : values) tensors.push_back((*this)[value]);
        return tensors;
    }

    void apply_hooks(const Definition::Use& use) {
        if (definition_.positions.contains(use.id)) return;  // The path is that node's.
        Tensor& output = results_[definition_.positions.at(use.output.node_id())].at(use.output.output_index());
        output = module_.modules.at(use.id).apply(output, values_of(use.inputs));
    }

    Tensors compute(const GraphNodeDefinition& node, const Definition::Step& step) const {
        if (step.role == Role::Parameter) {
            // With any weights at all, a missing key is more likely a mistake than a wish for the initialiser.
            if (step.recipe && !Checkpoint::is_given()) return step.recipe({module_.operations, {}, dimensions_});
            return {module_.parameters.at(node.id)};
        }
        const Tensors operands = values_of(node.inputs);
        Module& child = module_.modules.at(node.id);
        Tensors results = step.recipe({child.operations, operands, dimensions_});
        if (results.size() == 1) results[0] = child.apply(results[0], operands);
        return results;
    }

    Module& module_;
    const Definition& definition_;
    std::map<std::string, Index> dimensions_;
    std::vector<Tensors> results_;
};

}  // namespace

const std::vector<GraphNodeDefinition>& GraphProgram::nodes() const {
    return definition_->nodes;
}

const std::vector<GraphValue>& GraphProgram::outputs() const {
    return definition_->outputs;
}

ProgramModule::ProgramModule(GraphProgram program) : program_(std::move(program)) {
    const Definition& definition = *program_.definition_;
    for (size_t i = 0; i < definition.nodes.size(); ++i) {
        const GraphNodeDefinition& node = definition.nodes[i];
        const Role role = definition.steps[i].role;
        if (role == Role::Parameter) parameters.insert(node.id, Weight{{}, node.outputs.front().spec().shape});
        if (role == Role::Computed) modules.insert<Module>(node.id);
    }
    for (const auto& [last, use] : definition.uses)
        if (!definition.positions.contains(use.id) && !modules.contains(use.id)) modules.insert<Module>(use.id);
}

Tensors ProgramModule::forward(const Tensors& inputs, CallSite site) {
    return site.run([&] {
        const Run run(*this, *program_.definition_, inputs);
        Tensors outputs;
        outputs.reserve(program_.outputs().size());
        for (const GraphValue& value : program_.outputs()) outputs.push_back(run[value]);
        return outputs;
    });
}

Tensor ProgramModule::forward(const Tensor& input, CallSite site) {
    return site.run([&] {
        if (const size_t count = program_.outputs().size(); count != 1)
            fail("{}: it has {} outputs; pass it a std::vector of tensors, and it returns one too", path(), count);
        return forward(Tensors{input}).front();
    });
}

std::vector<Specialization> ProgramModule::specializations() const {
    return {{.inputs = declared_inputs(*program_.definition_)}};
}

Tensors ProgramModule::graph(std::span<const Tensor> inputs) {
    Tensors outputs = forward(Tensors(inputs.begin(), inputs.end()));
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = outputs[i].named(program_.definition_->output_names[i]);
    return outputs;
}

}  // namespace Dag

PublishedObject to_export(const Dag::GraphProgram& program) {
    static std::deque<Dag::ProgramModule> published;
    return to_export(published.emplace_back(program));
}

}  // namespace Mln::Sdk
