#include "sdk/tracer.hpp"

#include <algorithm>
#include <utility>

#include "ops/operators.hpp"
#include "sdk/hooks.hpp"

namespace Mln::Sdk {
namespace {

// A module holds no pointer to a graph, so that it can be traced once for each of its specializations.
thread_local Tracer* current = nullptr;
thread_local uint32_t last_serial = 0;

}  // namespace

Graph trace(Module& root, std::span<const Specialization> signatures, std::span<const Dimension> dimensions) {
    Graph graph(builtin_operators());
    std::map<std::string, Index> values;
    for (const std::string& name : dimensions_of(signatures)) {
        const auto found = std::ranges::find(dimensions, name, &Dimension::name);
        if (found == dimensions.end()) bug("dimension {} has no range", name);
        const bool fixed = found->min == found->max;
        values[name] = fixed ? Index(found->min) : Index::variable(name);
        if (!fixed) graph.add_dimension(*found);
    }
    for (const Specialization& signature : signatures) {
        std::map<std::string, Index> own;
        for (const std::string& name : dimensions_of({&signature, 1})) own[name] = values.at(name);
        Tracer(graph, root, std::move(own)).run(signature);
    }
    return graph;
}

Tracer::Tracer(Graph& graph, Module& root, std::map<std::string, Index> dimensions)
    : graph_(graph),
      root_(root),
      dimensions_(std::move(dimensions)),
      region_(graph.add_region()),
      interrupted_(current),
      serial_(++last_serial) {
    for (const std::string& path : paths_of(root)) name_counts_[path] = 1;
    current = this;
}

Tracer::~Tracer() {
    current = interrupted_;
}

Tracer& Tracer::of(const Module& module) {
    if (!current) fail("a module uses `operations` or `parameters.at` outside graph(); do that in its forward()");
    const Module* top = &module;
    while (top->parent) top = top->parent;
    if (top != &current->root_)
        fail("{} runs a module that is not part of it; make that module with modules.insert", current->root_.path());
    return *current;
}

void Tracer::run(const Specialization& signature) {
    specialization_ = signature.name;
    graph_.add_entrypoint({signature.name, region_});
    std::vector<Tensor> inputs;
    for (const Tensor& input : signature.inputs) {
        claim_boundary_name(input.name());
        const Attributes type{{"dtype", std::string(name_of(input.dtype()))}, {"shape", indices(input.shape())}};
        inputs.push_back(append({Opcode::Input, {}, type, input.name(), root_.path()}, {}).named(input.name()));
    }
    const std::vector<Tensor> outputs = run_root(root_, inputs);
    if (outputs.empty()) fail("graph() of {} returns no tensor", root_.path());
    for (size_t i = 0; i < outputs.size(); ++i) {
        const Value value = value_of(outputs[i]);
        const Node& source = graph_.producer(value);
        std::string name = outputs[i].name();
        if (name.empty() || (source.opcode == Opcode::Input && name == source.name)) name = fmt::format("output_{}", i);
        claim_boundary_name(name);
        graph_.append(region_, {Opcode::Output, {value}, {}, name, root_.path()});
    }
    states_.finish();
}

Mln::Shape Tracer::indices(const Shape& shape) const {
    Mln::Shape result;
    for (const Extent& extent : shape) {
        const Index index = Access::index_of(extent);
        for (const std::string& name : index.variables()) {
            if (dimensions_.contains(name)) continue;
            std::vector<std::string> known;
            known.reserve(dimensions_.size());
            for (const auto& [each, value] : dimensions_) known.push_back(each);
            throw Error(Diagnostic{"no input has the dimension " + quote(name), {}, suggest(name, known)});
        }
        result.push_back(index.substitute(dimensions_));
    }
    return result;
}

Tensor Tracer::weight(const std::string& path, const Weight& weight) {
    if (const auto found = weights_.find(path); found != weights_.end()) return found->second;
    for (const Extent& extent : weight.shape)
        if (!extent.constant()) fail("{}: a weight's shape must be numbers, but has {}", path, extent.text());
    const std::string key = weight.key.empty() ? root_.checkpoint_key(path) : weight.key;
    const Attributes attributes{{"key", key}, {"dtype", "f32"}, {"shape", indices(weight.shape)}};
    return weights_.emplace(path, append({Opcode::Weight, {}, attributes, path, path}, {})).first->second;
}

Tensor Tracer::append(Node node, std::span<const Tensor> operands) {
    for (const Tensor& operand : operands) node.operands.push_back(value_of(operand));
    return Access::tensor_of(graph_.node(graph_.append(region_, std::move(node))), serial_);
}

std::vector<Tensor> Tracer::results_of(const Tensor& first) const {
    const Node& node = graph_.node(Access::node_of(first));
    std::vector<Tensor> results;
    results.reserve(node.results.size());
    for (uint32_t i = 0; i < node.results.size(); ++i) results.push_back(tensor_of({node.id, i}));
    return results;
}

void Tracer::append_effect(Node node, const Tensor& operand) {
    node.operands.push_back(value_of(operand));
    graph_.append(region_, std::move(node));
}

Index Tracer::find_dimension(Dimension dimension, const Tensor& count, const std::string& path) {
    dimension.found = true;
    if (dimensions_.contains(dimension.name)) fail("the dimension {} exists already", dimension.name);
    if (std::ranges::count(graph_.dimensions(), dimension) == 0) graph_.add_dimension(dimension);
    const Attributes attributes{{"dimension", dimension.name}, {"fills_state", int64_t{1}}};
    append_effect({Opcode::ReadExtent, {}, attributes, unique_name(path + "/read_extent"), path}, count);
    return dimensions_[dimension.name] = Index::variable(dimension.name);
}

RegionId Tracer::within_region(const std::function<void()>& fill) {
    const RegionId region = graph_.add_region();
    const std::map<std::string, Tensor> outer_weights = weights_;
    enclosing_.push_back(std::exchange(region_, region));
    fill();
    region_ = enclosing_.back();
    enclosing_.pop_back();
    weights_ = outer_weights;
    return region;
}

StateTrace& Tracer::states() {
    if (!enclosing_.empty()) fail("state cannot be used within If or While; read it before, and replace it after");
    return states_;
}

std::string Tracer::unique_name(const std::string& wanted) {
    const int earlier = name_counts_[wanted]++;
    if (earlier == 0) return wanted;
    const std::string numbered = fmt::format("{}_{}", wanted, earlier);
    return name_counts_.try_emplace(numbered, 1).second ? numbered : unique_name(wanted);
}

std::string Tracer::name_operation(const Module& module, std::string_view kind) {
    if (module.parent && Access::children_of(module).empty()) {
        const auto [main, first] = main_kinds_.try_emplace(&module, kind);
        if (first) return module.path();
        if (main->second == kind) return unique_name(module.path());
    }
    return unique_name(fmt::format("{}.{}", module.path(), kind));
}

Value Tracer::value_of(const Tensor& tensor) const {
    if (Access::trace_of(tensor) != serial_)
        fail("the tensor {} does not come from this call of graph(): use its inputs, parameters and operations",
             text_of(tensor));
    const Value value = Access::value_of(tensor);
    if (const RegionId home = graph_.region_of(value.node);
        home != region_ && std::ranges::count(enclosing_, home) == 0)
        fail("the tensor {} was made within If or While, and can leave only as a result", text_of(tensor));
    return value;
}

void Tracer::claim_boundary_name(const std::string& name) {
    if (!boundary_names_.insert(name).second) fail("{} has two inputs or outputs named {}", root_.path(), quote(name));
    ++name_counts_[name];
}

}  // namespace Mln::Sdk
