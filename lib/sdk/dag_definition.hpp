// What a DAG program is made of: its public nodes, and how each becomes operations of the SDK.
#pragma once

#include <mln/sdk/dag/program.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Dag {

/// One run of a node.
struct Call {
    Operations& operations;
    const Tensors& operands;
    const std::map<std::string, Index>& dimensions;  ///< What those of the program stand for.

    /// Extents that are written in the program's dimensions, as they are in this run.
    Shape actual(const Shape& shape) const;
};

/// The builder fills it in, and programs then share it unchanged.
struct Definition {
    using Attributes = GraphNodeDefinition::Attributes;
    using Recipe = std::function<Tensors(const Call&)>;

    enum class Role { Input, Parameter, Computed };

    struct Step {
        Role role;
        CallSite site;
        Recipe recipe;  ///< For a parameter, its initialiser if it has one.
    };

    /// A use of a DagModule that has an id and one output, which hooks at that id replace.
    struct Use {
        std::string id;
        std::vector<GraphValue> inputs;
        GraphValue output;
    };

    Definition();

    /// Adds a node whose outputs are known.
    GraphValue declare(const std::string& id, const std::string& operation, const TensorSpec& spec, Step step);
    /// Adds a node, and tries its recipe to find its outputs.
    std::vector<GraphValue> add_many(const NameAtSite& id, const std::string& operation,
                                     const std::vector<GraphValue>& inputs, const Recipe& recipe,
                                     const Attributes& attributes = {});
    GraphValue add(const NameAtSite& id, const std::string& operation, const std::vector<GraphValue>& inputs,
                   const std::function<Tensor(const Call&)>& recipe, const Attributes& attributes = {});

    /// The types that a recipe gives. It runs on a graph of its own, in which every dimension is open.
    std::vector<TensorSpec> try_recipe(const std::string& id, const std::vector<GraphValue>& inputs,
                                       const Recipe& recipe) const;
    /// Throws Error for a value of another program.
    void require_own(const GraphValue& value) const;

    std::vector<GraphNodeDefinition> nodes;
    std::vector<Step> steps;                  ///< One for each node.
    std::map<std::string, size_t> positions;  ///< Of the nodes, by id.
    std::multimap<size_t, Use> uses;          ///< By the position of their last node, the innermost first.
    std::vector<GraphValue> outputs;
    std::vector<std::string> output_names;
    std::set<std::string> dimensions;
    std::string scope;  ///< What ids start with, while a module is being recorded.

private:
    std::vector<GraphValue> append(GraphNodeDefinition node, const std::vector<TensorSpec>& specs, Step step);

    uint32_t serial_;
};

}  // namespace Mln::Sdk::Dag
