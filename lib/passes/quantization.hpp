// The steps that carry out dtype = i8, u8 and i16. Each has a file in transformations/.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

// A step has no reals, so `scales` and `means` are decimal numbers with blanks between them.

struct QuantizeOperand {
    static constexpr std::string_view name = "QuantizeOperand";
    NodeId product = 0;
    int64_t operand = 0;
    std::string scales;  ///< One, or one for each channel.
    int64_t zero_point = 0;

    void declare(Arguments& arguments) {
        arguments.target(product);
        arguments.parameter("operand", operand);
        arguments.parameter("scales", scales);
        arguments.parameter("zero_point", zero_point);
    }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

/// A nudge is a digit, which is as far from `no_nudge` as a weight's code is from the nearest one.
constexpr char no_nudge = '4';
constexpr int largest_nudge = 4;

struct QuantizeProducts {
    static constexpr std::string_view name = "QuantizeProducts";
    NodeId product = 0;
    std::string means;   ///< Of the input's channels, or none.
    std::string nudges;  ///< One for each weight, or none.

    void declare(Arguments& arguments) {
        arguments.target(product);
        arguments.parameter("means", means);
        arguments.parameter("nudges", nudges);
    }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct QuantizeTable {
    static constexpr std::string_view name = "QuantizeTable";
    NodeId gather = 0;

    void declare(Arguments& arguments) { arguments.target(gather); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct QuantizeBeforePool {
    static constexpr std::string_view name = "QuantizeBeforePool";
    NodeId quantize = 0;

    void declare(Arguments& arguments) { arguments.target(quantize); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

/// Whether it is one of those four.
bool quantizes(const Step& step);

/// The policy's dtype, if it is i8, u8 or i16.
std::optional<DType> code_dtype(const NodePolicy& policy);

struct CodeRange {
    int64_t least, most;
};

CodeRange range_of_codes(DType dtype);

/// That it is a convolution or matrix product in f32, whose policy and weights let it run in integers.
Refusal check_quantizable(const Graph& graph, const Node& product);
/// Whether the last axes of its input and of its constant weights are the same channels, so that the weights can take
/// over a factor for each.
bool shares_channels(const Graph& graph, const Node& product);
/// Whether it multiplies 8-bit codes by a constant matrix, or by a 2D filter without groups.
bool can_be_nudged(const Graph& graph, const Node& product);

/// The pass. Tables need no samples, and the steps on products are the calibration's to take.
void quantize_tables(Recorder<Graph>& recorder);

}  // namespace Mln
