// Costs are cycles of a typical core, not of the target's, so that one graph serves all the CPUs of an artifact.
#include "passes/winograd.hpp"

#include <algorithm>
#include <cmath>

#include "ops/winograd.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// The widest vectors. A core with narrower ones has slower memory too, so much the same tiles suit it.
constexpr int64_t lanes = 16;
/// Of a register tile, whose rows are tiles of the image, and whose columns are filters.
constexpr double usual_rows = 8, least_sums = 8;
/// For a multiply-add of vectors, and for a vector that a transform loads, combines and stores.
constexpr double product_cycles = 0.5, move_cycles = 1.5;
/// For starting one of a transform's loops over channels.
constexpr double loop_cycles = 2;
/// What arrives in a cycle from the second cache, from the last, and from memory.
constexpr double second_bytes = 32, cached_bytes = 20, far_bytes = 7;
/// A model with more weights than this finds none of them in a cache.
constexpr double cached_model_bytes = 4 << 20;
/// What a block's temporaries may take, if they are to stay in the second cache while weights stream through it.
constexpr double near_bytes = 320 << 10;
/// Fetching hides behind arithmetic, but for this share.
constexpr double exposed = 0.25;
/// Each point has to earn this, as it makes errors and weights larger. All of them together have to earn `least_gain`.
constexpr double point_price = 0.01, least_gain = 0.1;
/// The same for temporaries of `near_bytes`, which each thread adds to the workspace.
constexpr double scratch_price = 0.02;
/// An eighth point would save a few percent more, and double the error.
constexpr int64_t most_points = 7;
constexpr int64_t most_block_tiles = 56, most_block_filters = 64;
/// What is bounded is not measured on images smaller than this, whose time is negligible.
constexpr int64_t least_pixels = 16;
/// Nor on its smallest image, if its largest has over this many times the pixels.
constexpr int64_t widest_range = 1024;

int64_t pieces(int64_t whole, int64_t size) {
    return (whole + size - 1) / size;
}

double real(int64_t count) {
    return static_cast<double>(count);
}

double overlapped(double arithmetic, double fetching) {
    return std::max(arithmetic, fetching) + exposed * std::min(arithmetic, fetching);
}

/// What the rest of the model means for a convolution.
struct Surroundings {
    double weight_rate;  ///< The bytes of weights that arrive in a cycle, when they are first read.
    double spare_bytes;  ///< Temporaries up to this size are likely to fit the workspace that other layers need.
};

/// A convolution at one value of each dimension.
struct Problem {
    Shape result;
    int64_t channels, filters;
    bool is_fixed;
    Surroundings model;

    int64_t pixels() const { return (result[0] * result[1] * result[2]).evaluate({}); }
};

/// For one step of the sums of a block. Too few sums wait for each other, and a single vector waits for loads. Filters
/// that do not fill a vector share it with further terms.
double step_cycles(double rows, int64_t filters) {
    const double vectors = 2 * filters <= lanes ? real(filters) / lanes : real(pieces(filters, lanes));
    const double sums = std::max(rows * vectors, least_sums * std::min(vectors, 1.0));
    return (sums * (filters <= lanes ? 1.25 : 1) + 0.8 * vectors) * product_cycles;
}

double direct_cycles(const Problem& problem, const Winograd& plan) {
    const double depth = real(plan.down.size * plan.across.size * problem.channels);
    const double rows = std::min(real(problem.pixels()), usual_rows);
    const double padding =
        real(problem.pixels() * plan.down.stride * plan.across.stride * problem.channels) / lanes * 2 * move_cycles;
    return padding + overlapped(real(problem.pixels()) / rows * depth * step_cycles(rows, problem.filters),
                                4 * depth * real(problem.filters) / problem.model.weight_rate);
}

double input_cycles(const Winograd& plan, int64_t depth) {
    return 2 * real(plan.points() * pieces(depth, lanes)) * move_cycles +
           2 * real(plan.down.points() + plan.across.points()) * loop_cycles;
}

double output_cycles(const Winograd& plan) {
    const int64_t rows = plan.down.outputs, columns = plan.across.points();
    return real((plan.points() + rows * columns + rows * plan.across.outputs) * pieces(plan.block_filters, lanes)) *
               move_cycles +
           real(columns + 2 * rows) * loop_cycles;
}

double winograd_cycles(const Problem& problem, const Winograd& plan, int64_t tiles) {
    const int64_t blocks = pieces(tiles, plan.block_tiles), filter_blocks = problem.filters / plan.block_filters;
    const int64_t depth = plan.depth(problem.channels), terms = depth * plan.across.pieces();
    const int64_t rows =
        problem.is_fixed ? plan.block_tiles : std::min(plan.block_tiles, 2 * pieces(pieces(tiles, blocks), 2));

    const double values = 4 * real(plan.points() * rows * depth),
                 products = 4 * real(plan.points() * rows * plan.block_filters);
    const double spilt = std::clamp((values + products) / near_bytes - 1, 0.0, 1.0);
    const double traffic = spilt * (values * real(filter_blocks + 1) + products * real(filter_blocks)) / cached_bytes;
    const double weights = 4 * real(plan.points() * terms * problem.filters);
    const double again = weights + values + products < 3 * near_bytes
                             ? 0
                             : weights / (weights < 4 * cached_model_bytes ? cached_bytes : far_bytes);

    const double multiplying =
        real(plan.points() * (terms + 3) * filter_blocks) * step_cycles(real(rows), plan.block_filters);
    const double transforms = real(rows + plan.across.lookahead()) * input_cycles(plan, depth) +
                              real(rows * filter_blocks) * output_cycles(plan) +
                              real(filter_blocks - 1) * values / second_bytes;
    double cycles = overlapped(multiplying, weights / problem.model.weight_rate + traffic) +
                    real(blocks - 1) * overlapped(multiplying, again + traffic) + real(blocks) * transforms;
    if (plan.down.stride > 1 || plan.across.stride > 1)
        cycles += real(problem.pixels() * plan.depth(1)) *
                  (loop_cycles + real(pieces(problem.channels, lanes)) * 2 * move_cycles);
    // Threads share the blocks of tiles, unless the weights are large. An odd one out leaves one of two threads idle.
    const double idle = blocks > 1 && weights < 4 * near_bytes ? 0.25 * real(blocks % 2) / real(blocks) : 0;
    const double scratch =
        std::min(values + products, 2 * near_bytes) + std::max(values + products - problem.model.spare_bytes, 0.0);
    return cycles * (1 + idle + point_price * real(plan.down.points() + plan.across.points()) +
                     scratch_price * scratch / near_bytes);
}

/// With the dimensions at their least, at their most, and between.
std::vector<Problem> problems_of(const Graph& graph, const Node& node, Surroundings model) {
    const Shape& result = shape_of(node);
    const bool is_fixed = product(result).constant().has_value();
    std::vector<Problem> problems;
    for (const double position : {1.0, 0.5, 0.0}) {
        std::map<std::string, Index> values;
        for (const Dimension& each : graph.dimensions()) {
            const double least = real(std::max<int64_t>(each.min, 1));
            values[each.name] = std::llround(least * std::pow(real(each.max) / least, position));
        }
        Problem problem{
            {}, graph.type(node.operands[0]).shape[3].evaluate({}), result[3].evaluate({}), is_fixed, model};
        for (const Index& extent : result) problem.result.push_back(max(extent.substitute(values), 1));
        if (position == 0 && problem.pixels() * widest_range < problems[0].pixels()) continue;
        if (problems.empty() || (!is_fixed && problem.pixels() >= least_pixels)) problems.push_back(problem);
    }
    return problems;
}

/// All filters at once, and blocks of a few whole vectors.
std::vector<int64_t> filter_blocks_for(int64_t filters) {
    std::vector sizes{filters};
    for (int64_t size = 2 * lanes; size < filters && size <= most_block_filters; size += lanes)
        if (filters % size == 0) sizes.push_back(size);
    return sizes;
}

/// A step, and its cost as a share of the direct convolution's.
struct Choice {
    std::optional<UseWinograd> step;
    double share = 1 - least_gain;
};

void try_blocks(NodeId id, Winograd plan, std::span<const Problem> problems, Choice& best) {
    std::vector<int64_t> tiles;
    std::vector<double> direct;
    for (const Problem& problem : problems) {
        tiles.push_back(product(plan.tiles(problem.result)).evaluate({}));
        direct.push_back(direct_cycles(problem, plan));
    }
    for (const int64_t filters : filter_blocks_for(problems[0].filters)) {
        plan.block_filters = filters;
        for (plan.block_tiles = 1; plan.block_tiles <= std::min(most_block_tiles, tiles[0]); ++plan.block_tiles) {
            double mean = 0, worst = 0;
            for (size_t i = 0; i < problems.size(); ++i) {
                const double share = winograd_cycles(problems[i], plan, tiles[i]) / direct[i];
                mean += share / real(std::ssize(problems));
                worst = std::max(worst, share);
            }
            if (mean < best.share && worst <= 1)
                best = {UseWinograd{id, plan.down.outputs, plan.across.outputs, plan.block_tiles, filters}, mean};
        }
    }
}

Choice best_choice(const Graph& graph, NodeId id, Surroundings model) {
    const std::vector<Problem> problems = problems_of(graph, graph.node(id), model);
    Choice best;
    for (int64_t rows = 1; rows < most_points; ++rows) {
        for (int64_t columns = 1; columns < most_points; ++columns) {
            const Winograd plan = UseWinograd{id, rows, columns, 1, 1}.plan(graph);
            if (!plan.fault(problems[0].filters) && std::max(plan.down.points(), plan.across.points()) <= most_points)
                try_blocks(id, plan, problems, best);
        }
    }
    return best;
}

Surroundings surroundings_in(const Graph& graph) {
    double weights = 0, largest_image = 0;
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        if (node.opcode != Opcode::Weight && node.opcode != Opcode::Conv2D) continue;
        const Index bytes = bytes_of(node.results[0].dtype, shape_of(node));
        if (node.opcode == Opcode::Weight)
            weights += real(bytes.constant().value_or(0));
        else
            largest_image = std::max(largest_image, real(graph.ranges().upper_bound(bytes).value_or(0)));
    }
    return {weights <= cached_model_bytes ? cached_bytes : far_bytes, std::max(largest_image / 2, 2 * near_bytes)};
}

}  // namespace

void choose_winograd(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    const Surroundings model = surroundings_in(graph);
    for (const NodeId id : graph.nodes()) {
        if (graph.node(id).opcode != Opcode::Conv2D || UseWinograd{id}.check_convolution(graph)) continue;
        if (const Shape& filter = graph.type(graph.node(id).operands[1]).shape; filter[1] * filter[2] == 1) continue;
        const Choice best = best_choice(graph, id, model);
        if (best.step) recorder.apply(*best.step);
    }
}

}  // namespace Mln
