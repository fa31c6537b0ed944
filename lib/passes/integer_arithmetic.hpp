// The steps that bring integer arithmetic into the forms that a CPU is fast at, and the pass that chooses them. Each
// has a file in transformations/.
#pragma once

#include <functional>

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct MultiplyCodes {
    static constexpr std::string_view name = "MultiplyCodes";
    NodeId product = 0;

    void declare(Arguments& arguments) { arguments.target(product); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct NarrowFactors {
    static constexpr std::string_view name = "NarrowFactors";
    NodeId product = 0;
    std::string dtype;  ///< Of the first factor: i16, u8 or i8.

    void declare(Arguments& arguments) {
        arguments.target(product);
        arguments.parameter("dtype", dtype);
    }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct SumInFloats {
    static constexpr std::string_view name = "SumInFloats";
    NodeId depthwise = 0;

    void declare(Arguments& arguments) { arguments.target(depthwise); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct ClampInRescale {
    static constexpr std::string_view name = "ClampInRescale";
    NodeId rescale = 0;

    void declare(Arguments& arguments) { arguments.target(rescale); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct ShortenRescale {
    static constexpr std::string_view name = "ShortenRescale";
    NodeId rescale = 0;

    void declare(Arguments& arguments) { arguments.target(rescale); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct CancelZeroPoint {
    static constexpr std::string_view name = "CancelZeroPoint";
    NodeId codes = 0;

    void declare(Arguments& arguments) { arguments.target(codes); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct RequireZeros {
    static constexpr std::string_view name = "RequireZeros";
    NodeId weight = 0;

    void declare(Arguments& arguments) { arguments.target(weight); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct StoreUnsigned {
    static constexpr std::string_view name = "StoreUnsigned";
    NodeId codes = 0;

    void declare(Arguments& arguments) { arguments.target(codes); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct SplitZeroPoint {
    static constexpr std::string_view name = "SplitZeroPoint";
    NodeId product = 0;

    void declare(Arguments& arguments) { arguments.target(product); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct DeferZeroPoint {
    static constexpr std::string_view name = "DeferZeroPoint";
    NodeId product = 0;

    void declare(Arguments& arguments) { arguments.target(product); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct DepthwiseToDense {
    static constexpr std::string_view name = "DepthwiseToDense";
    NodeId depthwise = 0;

    void declare(Arguments& arguments) { arguments.target(depthwise); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct PoolCodes {
    static constexpr std::string_view name = "PoolCodes";
    NodeId pool = 0;

    void declare(Arguments& arguments) { arguments.target(pool); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct FoldCodeScale {
    static constexpr std::string_view name = "FoldCodeScale";
    NodeId quantize = 0;

    void declare(Arguments& arguments) { arguments.target(quantize); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct MoveCodesOnce {
    static constexpr std::string_view name = "MoveCodesOnce";
    NodeId codes = 0;

    void declare(Arguments& arguments) { arguments.target(codes); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

/// How a CPU multiplies small integers, and what is known of those of the model.
struct IntegerUnits {
    /// What an instruction for four products of bytes takes beside i8 weights, if there is one.
    std::optional<DType> byte_factors;
    /// Whether a load can widen bytes to 32 bits, as on x86.
    bool widens_bytes = false;
    /// Without them nothing is gained by wider tensors or by padded weights.
    bool has_vectors = true;
    /// Whether the weight of that key holds only zeros. Without it, none is taken to.
    std::function<bool(const std::string&)> is_all_zero;
};

void choose_integer_arithmetic(Recorder<Graph>& recorder, const IntegerUnits& units);

}  // namespace Mln
