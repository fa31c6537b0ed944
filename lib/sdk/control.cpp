// Branches and loops. A region uses no value from outside, so what its function captures becomes a further input.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

/// The two regions of one IF or WHILE.
class Regions {
public:
    explicit Regions(const Module& owner) : tracer_(Tracer::of(owner)), graph_(tracer_.graph()), path_(owner.path()) {}

    /// Adds a region, which takes values like `arguments` and gives what `body` makes of them.
    void add(const Tensors& arguments, const While::Body& body) {
        regions_.push_back(tracer_.within_region([&] {
            Tensors inputs;
            inputs.reserve(arguments.size());
            for (const Tensor& argument : arguments) inputs.push_back(tracer_.append(input_like(argument), {}));
            const Tensors outputs = body(inputs);
            if (outputs.empty()) fail("one of its functions returns no tensor");
            for (const Tensor& output : outputs)
                tracer_.append_effect({.opcode = Opcode::Output, .path = path_}, output);
        }));
    }

    /// Gives both regions an input for each outer value that either uses, and returns those values.
    Tensors share_captures() {
        std::set<Value> captured;
        for (const RegionId region : regions_) {
            copy_constants(region);
            for_each_outer_operand(region, [&](NodeId, size_t, Value outer) { captured.insert(outer); });
        }
        for (const RegionId region : regions_) {
            const NodeId first = first_after_inputs(region);
            std::map<Value, Value> inputs;
            for (const Value outer : captured)
                inputs[outer] = {graph_.insert_before(first, input_like(tracer_.tensor_of(outer)))};
            for_each_outer_operand(region, [&](NodeId reader, size_t position, Value outer) {
                graph_.set_operand(reader, position, inputs.at(outer));
            });
        }
        Tensors tensors;
        tensors.reserve(captured.size());
        for (const Value outer : captured) tensors.push_back(tracer_.tensor_of(outer));
        return tensors;
    }

    /// Makes the last region return its last `count` inputs too, so that a loop carries them unchanged.
    void pass_through(size_t count) {
        const std::vector<NodeId> inputs = graph_.nodes(regions_.back(), Opcode::Input);
        for (const NodeId input : std::span(inputs).last(count))
            graph_.append(regions_.back(), {.opcode = Opcode::Output, .operands = {{input}}, .path = path_});
    }

    const std::vector<RegionId>& ids() const { return regions_; }

private:
    Node input_like(const Tensor& tensor) const {
        const Attributes type{{"dtype", dtype_name(tensor.dtype())}, {"shape", tracer_.indices(tensor.shape())}};
        return {.opcode = Opcode::Input, .attributes = type, .path = path_};
    }

    NodeId first_after_inputs(RegionId region) const {
        return graph_.nodes(region).at(graph_.nodes(region, Opcode::Input).size());
    }

    void for_each_outer_operand(RegionId region, const std::function<void(NodeId, size_t, Value)>& visit) const {
        for (const NodeId id : graph_.nodes(region))
            for (size_t position = 0; position < graph_.node(id).operands.size(); ++position)
                if (const Value operand = graph_.node(id).operands[position]; graph_.region_of(operand.node) != region)
                    visit(id, position, operand);
    }

    /// As an input, a weight could be neither packed nor decoded within its reader.
    void copy_constants(RegionId region) {
        for_each_outer_operand(region, [&](NodeId reader, size_t position, Value outer) {
            if (!graph_.producer(outer).is_constant()) return;
            Node copy = graph_.producer(outer);
            copy.id = 0;
            graph_.set_operand(reader, position, {graph_.insert_before(reader, std::move(copy))});
        });
    }

    Tracer& tracer_;
    Graph& graph_;
    std::string path_;
    std::vector<RegionId> regions_;
};

Tensors followed_by(Tensors first, const Tensors& rest) {
    first.insert(first.end(), rest.begin(), rest.end());
    return first;
}

}  // namespace

Tensors If::build(Operations& operations, const Tensor& condition, const Arm& then, const Arm& otherwise) {
    return Emitter::run(operations, "if", {condition}, [&](Emitter& emit) {
        Regions regions(Access::owner_of(operations));
        for (const Arm* arm : {&then, &otherwise}) regions.add({}, [&](std::span<const Tensor>) { return (*arm)(); });
        return emit.control(Opcode::If, followed_by({condition}, regions.share_captures()), regions.ids());
    });
}

Tensors While::build(Operations& operations, const Tensors& initial, const Condition& condition, const Body& body) {
    return Emitter::run(operations, "while", initial, [&](Emitter& emit) {
        Regions regions(Access::owner_of(operations));
        regions.add(initial, [&](std::span<const Tensor> values) { return Tensors{condition(values)}; });
        regions.add(initial, body);
        const Tensors captured = regions.share_captures();
        regions.pass_through(captured.size());
        Tensors results = emit.control(Opcode::While, followed_by(initial, captured), regions.ids());
        results.erase(results.begin() + std::ssize(initial), results.end());
        return results;
    });
}

}  // namespace Mln::Sdk::Functional
