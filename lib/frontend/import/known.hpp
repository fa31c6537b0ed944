// Works out, on request, the small values that follow from literals, weights and dimensions. This is how arithmetic on
// shapes becomes symbolic extents.
#pragma once

#include "frontend/import/symbolic.hpp"
#include "frontend/model.hpp"

namespace Mln::Import {

class KnownValues {
public:
    explicit KnownValues(const Model& model) : model_(model) {}

    /// Must see each node once, after its operands.
    void note(NodeId id);
    bool ignores_data(NodeId id) const { return id < ignores_data_.size() && ignores_data_[id]; }
    int64_t noted() const { return std::ssize(ignores_data_); }
    /// Null if the value depends on data, is large, or cannot be expressed.
    const Numbers* elements(Value value);

private:
    int64_t computed_elements(std::span<const NodeId> ids) const;
    std::vector<Numbers> evaluate(const Node& node) const;

    const Model& model_;
    std::vector<bool> ignores_data_;
    std::map<NodeId, std::vector<Numbers>> results_;  ///< Empty for a node that could not be evaluated.
};

/// The node and all that it reads, directly or not, each after its operands. `stop` leaves a node out, with what only
/// it reads.
std::vector<NodeId> ancestry(const Graph& graph, NodeId id, const std::function<bool(NodeId)>& stop);

}  // namespace Mln::Import
