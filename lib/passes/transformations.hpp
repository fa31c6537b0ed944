// The graph transformations. Each has a file in transformations/, which opens with a sketch of what it does.
// An `apply` that returns a node gives the one that the readers of the replaced node now read.
#pragma once

#include "passes/permutation.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct ConstantFolding {
    static constexpr std::string_view name = "ConstantFolding";
    NodeId node = 0;

    void declare(Arguments& arguments) { arguments.target(node); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct CommonSubexpression {
    static constexpr std::string_view name = "CommonSubexpression";
    NodeId original = 0, duplicate = 0;

    void declare(Arguments& arguments) {
        arguments.target(original);
        arguments.target(duplicate);
    }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct DeadCode {
    static constexpr std::string_view name = "DeadCode";
    NodeId node = 0;

    void declare(Arguments& arguments) { arguments.target(node); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct RemoveIdentity {
    static constexpr std::string_view name = "RemoveIdentity";
    NodeId node = 0;

    void declare(Arguments& arguments) { arguments.target(node); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct MergeTransposes {
    static constexpr std::string_view name = "MergeTransposes";
    NodeId second = 0;

    void declare(Arguments& arguments) { arguments.target(second); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct MergeReshapes {
    static constexpr std::string_view name = "MergeReshapes";
    NodeId second = 0;

    void declare(Arguments& arguments) { arguments.target(second); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct TransposeToReshape {
    static constexpr std::string_view name = "TransposeToReshape";
    NodeId transpose = 0;

    void declare(Arguments& arguments) { arguments.target(transpose); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct SinkTranspose {
    static constexpr std::string_view name = "SinkTranspose";
    NodeId transpose = 0, reader = 0;

    void declare(Arguments& arguments) {
        arguments.target(transpose);
        arguments.target(reader);
    }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;

    /// The guards that need only the reader, so that a pass can look ahead to where a transpose has yet to arrive.
    static Refusal check_reader(const Graph& graph, const Node& reader, const Permutation& permutation);
    /// The permutation of the transpose once it is behind the reader.
    static Permutation permutation_after(const Graph& graph, const Node& reader, const Permutation& permutation);
};

struct FoldScale {
    static constexpr std::string_view name = "FoldScale";
    NodeId layer = 0, scale = 0;

    void declare(Arguments& arguments) {
        arguments.target(layer);
        arguments.target(scale);
    }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct FoldShift {
    static constexpr std::string_view name = "FoldShift";
    NodeId layer = 0, shift = 0;

    void declare(Arguments& arguments) {
        arguments.target(layer);
        arguments.target(shift);
    }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct GroupWithReader {
    static constexpr std::string_view name = "GroupWithReader";
    NodeId producer = 0;

    void declare(Arguments& arguments) { arguments.target(producer); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct KeepOnHost {
    static constexpr std::string_view name = "KeepOnHost";
    NodeId node = 0;

    void declare(Arguments& arguments) { arguments.target(node); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct UseOnlineAttention {
    static constexpr std::string_view name = "UseOnlineAttention";
    NodeId attention = 0;

    void declare(Arguments& arguments) { arguments.target(attention); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct NarrowResult {
    static constexpr std::string_view name = "NarrowResult";
    NodeId node = 0;

    void declare(Arguments& arguments) { arguments.target(node); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct NarrowProducts {
    static constexpr std::string_view name = "NarrowProducts";
    NodeId contraction = 0;

    void declare(Arguments& arguments) { arguments.target(contraction); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct NarrowWeights {
    static constexpr std::string_view name = "NarrowWeights";
    NodeId reader = 0;

    void declare(Arguments& arguments) { arguments.target(reader); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

}  // namespace Mln
