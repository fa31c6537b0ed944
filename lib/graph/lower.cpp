#include "graph/lower.hpp"

#include <algorithm>
#include <utility>

#include "graph/call_members.hpp"
#include "graph/custom.hpp"
#include "graph/equal_constants.hpp"
#include "graph/homes.hpp"
#include "graph/lower_kernel.hpp"
#include "graph/state.hpp"
#include "loop/edit.hpp"
#include "loop/scratch.hpp"
#include "loop/text.hpp"
#include "support/lexer.hpp"
#include "support/overloaded.hpp"

namespace Mln {
namespace {

using Host::Storage;
using Names = std::vector<std::string>;

/// Keeps each distinct kernel once, under a name of its own.
class KernelTable {
public:
    explicit KernelTable(std::vector<Kernel>& kernels) : kernels_(kernels) {}

    std::string add(Kernel kernel) {
        const auto [entry, is_new] = names_.try_emplace(structural_hash(kernel));
        if (is_new) {
            entry->second = kernel.name = fmt::format("{}_{}", kernel.name, kernels_.size());
            kernels_.push_back(std::move(kernel));
        }
        return entry->second;
    }

    /// Custom kernels with equal arguments may still stand for different work.
    std::string add_custom(Kernel kernel) { return kernels_.emplace_back(std::move(kernel)).name; }

private:
    std::vector<Kernel>& kernels_;
    std::map<std::string, std::string> names_;
};

/// All entrypoints take the same state, in which each name has one place.
struct StateLayout {
    struct Slot {
        TensorType type;
        int64_t offset;
    };
    std::map<std::string, Slot> slots;
    int64_t bytes = 0;
    Device device = Device::Local;
};

StateLayout lay_out_state(const Graph& graph) {
    StateLayout layout{.device = device_of_state(graph)};
    for (const Entrypoint& entrypoint : graph.entrypoints()) {
        for (const NodeId id : graph.nodes(entrypoint.region, Opcode::Input)) {
            const Node& node = graph.node(id);
            if (node.integer("state") == 0) continue;
            const TensorType& type = node.results[0];
            const auto [slot, is_new] = layout.slots.try_emplace(node.name, StateLayout::Slot{type, layout.bytes});
            if (slot->second.type != type) fail("the state {} is declared with two types", quote(node.name));
            if (is_new) layout.bytes += graph.ranges().upper_bound(aligned_bytes(type.dtype, type.shape)).value();
        }
    }
    return layout;
}

std::vector<Value> results_of(const Node& node) {
    std::vector<Value> values;
    for (Value value{node.id}; value.result < node.results.size(); ++value.result) values.push_back(value);
    return values;
}

class FunctionBuilder {
public:
    FunctionBuilder(const Graph& graph, KernelTable& kernels, const std::map<NodeId, NodeId>& constants,
                    const StateLayout& layout, const Homes& homes)
        : graph_(graph), kernels_(kernels), constants_(constants), layout_(layout), homes_(homes) {}

    Host::Function build(const Entrypoint& entrypoint) {
        function_.name = entrypoint.name;
        function_.state_bytes = layout_.bytes;
        const Names inputs = declare_inputs(entrypoint.region);
        Names outputs = declare_outputs(entrypoint.region);
        Names values = region(function_.body, entrypoint.region, inputs);
        for (const Dimension& dimension : found_in_outputs(function_, graph_.dimensions())) {
            const auto position = std::ranges::count(function_.buffers, Storage::Output, &Host::Buffer::storage);
            values.push_back(extent_buffers_.at(dimension.name));
            outputs.push_back(declare(dimension.name, {DType::Int64}, Storage::Output, position, dimension.name));
        }
        assign(function_.body, values, outputs);
        return std::move(function_);
    }

    /// For each call so far.
    const std::vector<std::vector<NodeId>>& members() const { return members_; }

private:
    std::string declare(const std::string& prefix, const TensorType& type, Storage storage = Storage::Workspace,
                        std::optional<Index> place = {}, std::string source = {}) {
        if (type.status == ShapeStatus::Undefined) fail("a value of unknown shape cannot be compiled");
        const std::string name = names_.fresh(prefix);
        positions_[name] = function_.buffers.size();
        function_.buffers.push_back({name, type.dtype, type.shape, storage, std::move(place), std::move(source)});
        return name;
    }

    const Host::Buffer& buffer(const std::string& name) const { return function_.buffers[positions_.at(name)]; }

    /// The buffer whose memory this one is.
    const std::string& owner(const std::string& name) const {
        return buffer(name).storage == Storage::View ? owner(buffer(name).source) : buffer(name).name;
    }

    Names declare_inputs(RegionId region) {
        Names names;
        int64_t position = 0;
        for (const NodeId id : graph_.nodes(region, Opcode::Input)) {
            const Node& node = graph_.node(id);
            const TensorType& type = node.results[0];
            if (node.integer("state") == 0) {
                names.push_back(declare(fmt::format("v{}", id), type, Storage::Input, position++, node.name));
                continue;
            }
            const int64_t offset = layout_.slots.at(node.name).offset;
            names.push_back(state_[node.name] =
                                declare(fmt::format("v{}", id), type, Storage::State, offset, node.name));
        }
        return names;
    }

    Names declare_outputs(RegionId region) {
        Names names;
        int64_t position = 0;
        for (const NodeId id : graph_.nodes(region, Opcode::Output)) {
            const Node& node = graph_.node(id);
            const TensorType& type = graph_.type(node.operands[0]);
            if (node.integer("state") == 0) {
                names.push_back(declare(fmt::format("v{}", id), type, Storage::Output, position++, node.name));
                destinations_.try_emplace(node.operands[0], names.back());
                continue;
            }
            const auto state = state_.find(node.name);
            if (state == state_.end() || buffer(state->second).shape != type.shape ||
                buffer(state->second).dtype != type.dtype)
                fail("the state {} needs an input of the same name and type", quote(node.name));
            names.push_back(state->second);
        }
        return names;
    }

    /// The buffer that holds a value, which it gets when it is first needed. An output is computed straight into the
    /// caller's memory.
    std::string read(Value value) {
        if (const auto known = buffers_.find(value); known != buffers_.end()) return known->second;
        if (graph_.producer(value).is_constant())
            return buffers_[value] = declare(fmt::format("c{}", value.node), graph_.type(value), Storage::Constant, {},
                                             text_of(Value{constants_.at(value.node), value.result}));
        if (const Home* home = homes_.find(value)) return buffers_[value] = view_at(value, *home);
        const auto output = destinations_.find(value);
        return buffers_[value] = output != destinations_.end()
                                     ? output->second
                                     : declare(fmt::format("v{}", value.node), graph_.type(value));
    }

    /// Strides belong to the kernels' arguments. The buffer of a value that has them is all the rest of its owner's.
    std::string view_at(Value value, const Home& home) {
        TensorType type = graph_.type(value);
        if (!is_dense(type.shape, home.layout))
            type.shape = {product(graph_.type(home.owner).shape) - home.layout.offset};
        return declare(fmt::format("v{}", value.node), type, Storage::View,
                       bytes_of(type.dtype, Shape{home.layout.offset}), read(home.owner));
    }

    Names read(std::span<const Value> values) {
        Names names;
        for (const Value value : values) names.push_back(read(value));
        return names;
    }

    Names results(const Node& node) { return read(results_of(node)); }

    /// Copies as if all at once: a source that is also overwritten is saved first.
    void assign(Host::Block& block, Names from, const Names& to) {
        std::set<std::string> overwritten;
        for (size_t i = 0; i < from.size(); ++i)
            if (from[i] != to[i]) overwritten.insert(to[i]);
        for (std::string& source : from) {
            if (!overwritten.contains(owner(source))) continue;
            const std::string saved = declare("saved", {buffer(source).dtype, buffer(source).shape});
            block.push_back({Host::Copy{std::exchange(source, saved), saved}});
        }
        for (size_t i = 0; i < from.size(); ++i)
            if (from[i] != to[i]) block.push_back({Host::Copy{from[i], to[i]}});
    }

    /// Adds a region's work to the block, and gives the buffers of its outputs.
    Names region(Host::Block& block, RegionId region, std::span<const std::string> inputs) {
        Names outputs;
        auto next_input = inputs.begin();
        for (const NodeId id : graph_.nodes(region)) {
            const Node& node = graph_.node(id);
            check_assumptions(block, node);
            if (node.is_constant() || node.annotations.placement == Placement::Fused || homes_.is_free(node)) continue;
            dispatch(node.opcode, Overloaded{
                                      [&](Is<Opcode::Input>) { buffers_[{id}] = *next_input++; },
                                      [&](Is<Opcode::Output>) { outputs.push_back(read(node.operands[0])); },
                                      [&](Is<Opcode::Check>) {},
                                      [&](Is<Opcode::ReadExtent>) { read_extent(block, node); },
                                      [&](Is<Opcode::If>) { branch(block, node); },
                                      [&](Is<Opcode::While>) { loop(block, node); },
                                      [&](Is<Opcode::Custom>) { call_custom(block, node); },
                                      [&](Is<Opcode::Reshape>) { reshape(block, node); },
                                      [&](Is<Opcode::UpdateRegion>) { update_region(block, node); },
                                      [&](Opcode) { call(block, node); },
                                  });
        }
        return outputs;
    }

    void read_extent(Host::Block& block, const Node& node) {
        const std::string& dimension = node.text("dimension");
        const std::string& count = extent_buffers_[dimension] = read(node.operands[0]);
        block.push_back({Host::ReadExtent{dimension, count, node.integer("fills_state") != 0}});
    }

    /// The checks go to the start of the block, before any work, unless they need what that work finds.
    void check_assumptions(Host::Block& block, const Node& node) {
        std::vector<TensorType> unused;
        for (const Assumption& needed : graph_.infer(node, unused).assumptions) {
            auto place = depends_on_data(needed.difference, graph_.dimensions()) ? block.end() : block.begin();
            const auto check = [&] { return place == block.end() ? nullptr : std::get_if<Host::Check>(&place->node); };
            while (check() && check()->value != needed.difference) ++place;
            const std::string where = node.origins.empty() ? std::string(name_of(node.opcode)) : join(node.origins);
            if (!check()) block.insert(place, {Host::Check{needed.difference, where + ": " + needed.otherwise}});
        }
    }

    void call(Host::Block& block, const Node& node) {
        const std::set<size_t> held = homes_.held_by(node);
        add_call(block, held.empty() ? lower_kernel(graph_, node.id) : lower_rest_kernel(graph_, node.id, held), node);
    }

    void call_custom(Host::Block& block, const Node& node) {
        Names arguments = read(node.operands);
        std::ranges::copy(results(node), std::back_inserter(arguments));
        block.push_back({Host::Call{kernels_.add_custom(custom_kernel(graph_, node)), arguments, {}, node.origins}});
        members_.push_back({node.id});
    }

    /// Writes just the region: into the target itself if that can be, else into a copy of it.
    void update_region(Host::Block& block, const Node& node) {
        const Node& source = graph_.producer(node.operands[0]);
        if (source.annotations.placement == Placement::Fused) return call(block, node);
        const std::string target = read(node.operands[0]);
        const bool is_state = buffer(target).storage == Storage::State;
        const Device home = is_state ? layout_.device : source.annotations.policy.device;
        if (home == node.annotations.policy.device && can_update_in_place(graph_, node))
            buffers_[{node.id}] = target;
        else
            block.push_back({Host::Copy{target, results(node).front()}});
        add_call(block, lower_region_kernel(graph_, node.id), node);
    }

    void add_call(Host::Block& block, LoweredKernel lowered, const Node& root) {
        std::vector<Value> arguments = lowered.inputs;
        std::ranges::copy(results_of(root), std::back_inserter(arguments));
        homes_.add_strides(lowered.kernel, arguments);
        Host::Call call{kernels_.add(std::move(lowered.kernel)), read(arguments)};
        for (const NodeId member : lowered.members)
            for (const std::string& origin : graph_.node(member).origins)
                if (std::ranges::count(call.origins, origin) == 0) call.origins.push_back(origin);
        block.push_back({std::move(call)});
        members_.push_back(std::move(lowered.members));
    }

    /// A view, unless there is no buffer to look into.
    void reshape(Host::Block& block, const Node& node) {
        if (graph_.producer(node.operands[0]).annotations.placement == Placement::Fused) return call(block, node);
        const std::string source = read(node.operands[0]);
        buffers_[{node.id}] = declare(fmt::format("v{}", node.id), node.results[0], Storage::View, 0, source);
    }

    void branch(Host::Block& block, const Node& node) {
        const Names operands = read(node.operands), outputs = results(node);
        Host::Branch branch{operands[0]};
        const std::span values = std::span(operands).subspan(1);
        assign(branch.then_block, region(branch.then_block, node.regions[0], values), outputs);
        assign(branch.else_block, region(branch.else_block, node.regions[1], values), outputs);
        block.push_back({std::move(branch)});
    }

    void loop(Host::Block& block, const Node& node) {
        const Names carried = results(node);
        assign(block, read(node.operands), carried);
        Host::While loop;
        loop.condition = region(loop.test, node.regions[0], carried).front();
        assign(loop.body, region(loop.body, node.regions[1], carried), carried);
        block.push_back({std::move(loop)});
    }

    const Graph& graph_;
    KernelTable& kernels_;
    const std::map<NodeId, NodeId>& constants_;
    const StateLayout& layout_;
    const Homes& homes_;
    Host::Function function_;
    NameSupply names_{Kernel{.dimensions = graph_.dimensions()}};
    std::map<std::string, size_t> positions_;
    std::map<Value, std::string> buffers_, destinations_;
    std::map<std::string, std::string> state_, extent_buffers_;
    std::vector<std::vector<NodeId>> members_;
};

Program lower_noting(const Graph& graph, std::vector<std::vector<NodeId>>& members) {
    Program program{graph.dimensions()};
    KernelTable kernels(program.kernels);
    const std::map<NodeId, NodeId> constants = first_equal_constants(graph);
    const StateLayout state = lay_out_state(graph);
    const Homes homes(graph);
    for (const Entrypoint& entrypoint : graph.entrypoints()) {
        FunctionBuilder builder(graph, kernels, constants, state, homes);
        program.functions.push_back(builder.build(entrypoint));
        members.insert(members.end(), builder.members().begin(), builder.members().end());
    }
    return program;
}

}  // namespace

Program lower(const Graph& graph) {
    std::vector<std::vector<NodeId>> members;
    return lower_noting(graph, members);
}

std::vector<std::vector<NodeId>> members_of_calls(const Graph& graph) {
    std::vector<std::vector<NodeId>> members;
    lower_noting(graph, members);
    return members;
}

}  // namespace Mln
