// The graph transformations for what codecs decode, and the passes that choose them.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct UseIntegerProducts {
    static constexpr std::string_view name = "UseIntegerProducts";
    NodeId product = 0;

    void declare(Arguments& arguments) { arguments.target(product); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct SplitToSlices {
    static constexpr std::string_view name = "SplitToSlices";
    NodeId split = 0;

    void declare(Arguments& arguments) { arguments.target(split); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct FuseDecoding {
    static constexpr std::string_view name = "FuseDecoding";
    NodeId reader = 0;

    void declare(Arguments& arguments) { arguments.target(reader); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

void choose_integer_products(Recorder<Graph>& recorder);
void fuse_decoding(Recorder<Graph>& recorder);

}  // namespace Mln
