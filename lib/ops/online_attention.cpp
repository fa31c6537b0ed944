// A tile of queries goes through the keys a block at a time. Each query keeps the highest score so far, and a total
// and a mix of values that are both relative to it, so they are rescaled whenever it rises.
#include "ops/online_attention.hpp"

#include "ops/tiles.hpp"

namespace Mln {
namespace {

constexpr int64_t tile_queries = 32;
/// A block has as many keys as make a row of its probabilities this long.
constexpr int64_t block_bytes = 128;
/// Heads are padded with zeros: those of queries to whole steps of a tensor core, and those of values to two, which is
/// also one element for each thread of a warp.
constexpr int64_t query_multiple = 16, value_multiple = 32;

struct Problem {
    const Node& node;
    LazyTensor query, key, value;
    const ScoreRule& score;
    DType dtype;  ///< Of the arithmetic.

    const Index& queries() const { return query.shape.end()[-2]; }
    const Index& keys() const { return key.shape.end()[-2]; }
    Index query_head() const { return round_up(query.shape.back(), query_multiple); }
    Index value_head() const { return round_up(value.shape.back(), value_multiple); }
    int64_t block_keys() const { return block_bytes * 8 / bits_of(value.dtype); }
    Expr number(double real) const { return constant(dtype, real); }
};

/// Writes the work on one tile of queries.
class QueryTile {
public:
    QueryTile(KernelBuilder& kernel, const Problem& problem, Shape batch, Index first)
        : kernel_(kernel),
          problem_(problem),
          batch_(std::move(batch)),
          first_(std::move(first)),
          queries_(kernel, "query_tile", problem.query.dtype, {tile_queries, problem.query_head()}),
          peak_(kernel, "peak", problem.dtype, {tile_queries}),
          total_(kernel, "total", problem.dtype, {tile_queries}),
          mix_(kernel, "mix", problem.dtype, {tile_queries, problem.value_head()}) {}

    void attend(const Array& result) const {
        queries_.assign([&](const Shape& at) { return element(problem_.query, first_ + at[0], at[1]); });
        peak_.assign([&](const Shape&) { return lowest(problem_.dtype); });
        total_.assign([&](const Shape&) { return problem_.number(0); });
        mix_.assign([&](const Shape&) { return problem_.number(0); });
        always_loop(kernel_, LoopKind::For, {"block", ceil_div(visible_keys(), problem_.block_keys())},
                    [&](const Index& block) { add_block(block * problem_.block_keys()); });
        each_apart(kernel_, {min(problem_.queries() - first_, tile_queries), result.shape().back()},
                   [&](const Shape& at) {
                       result.set(joined(batch_, {first_ + at[0], at[1]}), mix_.get(at) / divisor(at[0]));
                   });
    }

private:
    /// An element of an operand as it is stored, or 0 beyond its matrix.
    Expr element(const LazyTensor& operand, const Index& row, const Index& column) const {
        const auto stored = [&] { return operand.broadcast(kernel_, joined(batch_, {row, column})); };
        return kernel_.inside({row, column}, from(operand.shape, operand.shape.size() - 2), stored,
                              constant(operand.dtype, 0.0));
    }

    Expr widened(const Expr& value) const { return cast(problem_.dtype, value); }

    Index visible_keys() const {
        const Shape& causal = problem_.node.extents("causal");
        return causal.empty() ? problem_.keys() : min(problem_.keys(), first_ + tile_queries + causal[0]);
    }

    Expr score(const Index& row, const Index& key) const {
        const Expr product = fold(kernel_, Op::Add, problem_.dtype, problem_.query_head(), [&](const Index& k) {
            return widened(queries_.get({row, k})) * widened(element(problem_.key, key, k));
        });
        const Shape at{first_ + row, key};
        return kernel_.inside(
            at, {problem_.queries(), problem_.keys()},
            [&] { return problem_.score(kernel_, product, joined(batch_, at)); }, lowest(problem_.dtype));
    }

    void add_block(const Index& first_key) const {
        const int64_t keys = problem_.block_keys();
        // The threads that share a row all read its old peak, so the new one has to go elsewhere.
        const Tile earlier_peak(kernel_, "earlier_peak", problem_.dtype, {tile_queries});
        earlier_peak.assign([&](const Shape& row) { return peak_.get(row); });
        const Tile scores(kernel_, "score", problem_.dtype, {tile_queries, keys});
        scores.assign([&](const Shape& at) { return score(at[0], first_key + at[1]); });

        const Tile shares(kernel_, "share", problem_.value.dtype, {tile_queries, keys});
        const Tile decay(kernel_, "decay", problem_.dtype, {tile_queries});
        each_apart(kernel_, {tile_queries}, [&](const Shape& row) {
            const Expr base = raise_peak(row[0], earlier_peak, scores);
            // The total is of the rounded shares, so that they still add up to 1.
            const Expr added = fold(kernel_, Op::Add, problem_.dtype, keys, [&](const Index& key) {
                const Expr exponential = compute(Op::Exp, {scores.get({row[0], key}) - base});
                const Expr share = kernel_.let("part", cast(problem_.value.dtype, exponential));
                shares.set({row[0], key}, weight_for(problem_.node, share));
                return widened(share);
            });
            const Expr factor = kernel_.let("factor", compute(Op::Exp, {earlier_peak.get(row) - base}));
            decay.set(row, weight_for(problem_.node, factor));
            total_.set(row, total_.get(row) * factor + added);
        });

        mix_.assign([&](const Shape& at) {
            const Expr added = fold(kernel_, Op::Add, problem_.dtype, keys, [&](const Index& key) {
                return widened(shares.get({at[0], key})) * widened(element(problem_.value, first_key + key, at[1]));
            });
            return mix_.get(at) * decay.get({at[0]}) + added;
        });
    }

    /// Gives what to subtract from the row's scores.
    Expr raise_peak(const Index& row, const Tile& earlier_peak, const Tile& scores) const {
        const Expr best = fold(kernel_, Op::Max, problem_.dtype, problem_.block_keys(),
                               [&](const Index& key) { return scores.get({row, key}); });
        const Expr highest = kernel_.let("highest", maximum(earlier_peak.get({row}), best));
        peak_.set({row}, highest);
        return kernel_.let("base", base_for(highest));
    }

    Expr divisor(const Index& row) const { return divisor_for(problem_.node, total_.get({row})); }

    KernelBuilder& kernel_;
    const Problem& problem_;
    Shape batch_;
    Index first_;
    Tile queries_, peak_, total_, mix_;
};

}  // namespace

std::vector<LazyTensor> lower_online_attention(Lowering& lowering, const ScoreRule& score) {
    KernelBuilder& kernel = lowering.kernel;
    const std::vector<LazyTensor>& operands = lowering.operands;
    const Problem problem{lowering.node,
                          kernel.view("queries", operands[0]),
                          kernel.view("keys", operands[1]),
                          kernel.view("values", operands[2]),
                          score,
                          lowering.type().dtype};
    const Array result(kernel, "attended", problem.dtype, lowering.type().shape);
    each_apart(kernel, replace_tail(result.shape(), 2), [&](const Shape& batch) {
        always_loop(kernel, LoopKind::Map, {"tile", ceil_div(problem.queries(), tile_queries)},
                    [&](const Index& tile) { QueryTile(kernel, problem, batch, tile * tile_queries).attend(result); });
    });
    return {result.view()};
}

}  // namespace Mln
