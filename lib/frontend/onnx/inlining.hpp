// Counts the nodes that a model comes to, without inlining or unrolling it. Functions that each call the next twice ask
// for any number of them, and so do loops within loops.
#pragma once

#include "frontend/onnx/order.hpp"

namespace Mln::Onnx {

struct InlinedSize {
    int64_t nodes = 0;
    int64_t values = 0;  ///< The inputs and outputs of those nodes.
    int64_t loops = 0;   ///< Those of the nodes that are loops. Each takes a dimension for the number of its run.
    int64_t made = 0;    ///< The graph's nodes that they are imported as.
};

/// What shows only once a node is reached: an arm may never be taken, and a loop is unrolled only if it must be.
/// Each count is the lowest of all visits so far.
struct Experience {
    std::map<const Body*, int64_t> copies;     ///< How often the node that owns a subgraph imports it.
    std::map<const Operation*, int64_t> made;  ///< The graph's nodes that a node adds, without those of its bodies.
};

/// Counting stops soon after the limit on nodes.
class InlinedSizes {
public:
    /// A subgraph that has not been seen counts once if it is a loop's, and otherwise not at all.
    InlinedSizes(const File& file, const SuppliedOperators& supplied, NeededCache& needed, Experience seen = {})
        : file_(file), supplied_(supplied), needed_(needed), seen_(std::move(seen)) {}

    /// What the node's function or subgraphs come to.
    InlinedSize inside(const Operation& operation, const Needed& needed, int depth = 0);
    InlinedSize of_model();

private:
    InlinedSize of(const Body& body, const Positions& outputs, int depth);

    const File& file_;
    const SuppliedOperators& supplied_;
    NeededCache& needed_;
    Experience seen_;
    std::map<std::pair<const Body*, Positions>, InlinedSize> sizes_;  ///< By the outputs that are needed.
};

}  // namespace Mln::Onnx
