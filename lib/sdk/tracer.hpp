// Makes graph IR by running a root module and noting what it inserts.
#pragma once

#include "graph/graph.hpp"
#include "sdk/access.hpp"
#include "sdk/interface.hpp"
#include "sdk/state_trace.hpp"

namespace Mln::Sdk {

/// One entrypoint for each signature. `dimensions` has all that they use; one with a single value becomes a constant.
Graph trace(Module& root, std::span<const Specialization> signatures, std::span<const Dimension> dimensions);

/// Fills one entrypoint. While it exists, it receives all that this thread's modules insert.
class Tracer {
public:
    /// `dimensions` gives the value of each that the entrypoint has: a number, or its variable.
    Tracer(Graph& graph, Module& root, std::map<std::string, Index> dimensions);
    Tracer(const Tracer&) = delete;
    Tracer& operator=(const Tracer&) = delete;
    ~Tracer();

    /// Throws Error unless the module belongs to the model that is being traced.
    static Tracer& of(const Module& module);

    void run(const Specialization& signature);
    /// The name of the one that is being run.
    const std::string& specialization() const { return specialization_; }

    Mln::Shape indices(const Shape& shape) const;
    Tensor weight(const std::string& path, const Weight& weight);
    Tensor append(Node node, std::span<const Tensor> operands);
    /// All results of the node that `append` returned the first of.
    std::vector<Tensor> results_of(const Tensor& first) const;
    /// Adds a node that has no result.
    void append_effect(Node node, const Tensor& operand);

    Tensor tensor_of(Value value) const { return Access::tensor_of(graph_.producer(value), serial_, value.result); }

    /// Makes a region of what `fill` appends. Its nodes may read outer values, which the caller must then replace.
    RegionId within_region(const std::function<void()>& fill);
    Graph& graph() { return graph_; }

    /// Throws Error within a region.
    StateTrace& states();
    /// Makes an extent of how much of a state is in use, which `count` holds when the model runs.
    Index find_dimension(Dimension dimension, const Tensor& count, const std::string& path);

    /// `wanted`, with a number after it if that is taken.
    std::string unique_name(const std::string& wanted);
    /// In a module without children, operations of the kind that it inserts first are named as the module is. Any
    /// other has its kind after the module's path.
    std::string name_operation(const Module& module, std::string_view kind);

private:
    Value value_of(const Tensor& tensor) const;
    void claim_boundary_name(const std::string& name);

    Graph& graph_;
    Module& root_;
    std::map<std::string, Index> dimensions_;
    RegionId region_;
    std::vector<RegionId> enclosing_;  ///< The regions around that one.
    std::string specialization_;
    Tracer* interrupted_;
    uint32_t serial_;
    std::map<std::string, Tensor> weights_;
    std::map<std::string, int> name_counts_;
    std::set<std::string> boundary_names_;
    std::map<const Module*, std::string> main_kinds_;
    StateTrace states_{*this};
};

}  // namespace Mln::Sdk
