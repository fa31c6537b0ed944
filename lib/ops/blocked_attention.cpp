// A task takes some hundred queries of one head through the keys, a block at a time. It packs the block's keys and
// values into panels, which stay in the second cache while its queries pass, a strip at a time. A strip's scores never
// leave the first cache. Keys lie along the vectors, so masks are read and results written as they lie in memory.
#include "ops/blocked_attention.hpp"

#include <algorithm>
#include <numbers>

#include "ops/tiles.hpp"

namespace Mln {
namespace {

/// A strip times a panel is a whole number of register tiles on every CPU.
constexpr int64_t strip_queries = 6, panel_columns = 16;
/// Of a block's keys and values together, in elements. That is half of a small second cache.
constexpr int64_t block_elements = 32 << 10;
constexpr int64_t least_block_keys = 64, most_block_keys = 256;
/// Packing a block costs as much as four queries do, so a task is as large as leaves enough tasks for threads.
constexpr int64_t least_task_strips = 16, most_task_strips = 64, enough_tasks = 8;
/// Behind a row of scores, so that its last vectors can be stored whole.
constexpr int64_t spare_scores = 32;

int64_t count_of(int64_t whole, int64_t size) {
    return std::max<int64_t>((whole + size - 1) / size, 1);
}

/// The size of the fewest equal pieces that are no larger than `most`.
int64_t even_size(int64_t whole, int64_t most) {
    return count_of(whole, count_of(whole, most));
}

struct Problem {
    const Lowering& lowering;
    KernelBuilder& kernel;
    const Expr& scale;
    const ScoreRule& masked;

    Shape batch() const { return replace_tail(lowering.type().shape, 2); }
    const Index& queries() const { return lowering.type().shape.end()[-2]; }
    const Index& keys() const { return lowering.operands[1].shape.end()[-2]; }
    int64_t key_size() const { return lowering.operands[1].shape.back().evaluate({}); }
    int64_t value_size() const { return lowering.type().shape.back().evaluate({}); }
    int64_t value_panels() const { return count_of(value_size(), panel_columns); }

    int64_t block_panels() const {
        const int64_t fitting =
            std::clamp(block_elements / (key_size() + value_size()), least_block_keys, most_block_keys);
        return even_size(count_of(kernel.most(keys()), panel_columns), fitting / panel_columns);
    }
    int64_t block_keys() const { return block_panels() * panel_columns; }

    int64_t task_strips() const {
        const int64_t strips = count_of(kernel.most(queries()), strip_queries);
        const int64_t least_heads = std::max<int64_t>(-kernel.most(-product(batch())), 1);
        const int64_t shared_out = count_of(strips, count_of(enough_tasks, least_heads));
        return even_size(strips, std::clamp(shared_out, least_task_strips, most_task_strips));
    }

    /// How many keys a query sees, counted from the first. That may be less than 0.
    Index visible_keys(const Index& query) const {
        const Shape& causal = lowering.node.extents("causal");
        return causal.empty() ? keys() : min(keys(), query + causal[0] + 1);
    }

    Expr zero() const { return constant(scale.dtype, 0.0); }
    Tile tile(const std::string& name, const Shape& shape) const {
        return {kernel, name, scale.dtype, shape, space_for(Device::Local, scale.dtype, shape)};
    }
};

/// exp(x) for x <= 0, to 3e-7 and 0 where that is not a normal f32. It has no overflow and no subnormal result to get
/// right, so it takes half the instructions of Op::Exp, which would be a quarter of all the work.
Expr fading_exponential(KernelBuilder& kernel, const Expr& exponent) {
    // A minimax fit of exp(r) for |r| <= ln 2 / 2, from the highest power down.
    constexpr std::array series{0.00829031317, 0.0418979384, 0.166676363, 0.499991495, 0.999999707, 1.0};
    // Adding `rounder` leaves the nearest integer in the low bits, with the bias of an f32's exponent. At `vanishes`
    // those bits are 0.
    constexpr double rounder = 0x1.8p23 + 127, vanishes = -88;
    const auto number = [](double value) { return constant(DType::Float32, value); };
    const Expr x = kernel.let("x", higher(kernel.let("exponent", exponent), number(vanishes)));
    const Expr rounded = kernel.let("rounded", x * number(std::numbers::log2e) + number(rounder));
    const Expr rest = kernel.let("rest", x - (rounded - number(rounder)) * number(std::numbers::ln2));
    Expr sum = number(series.front());
    for (const double coefficient : std::span(series).subspan(1)) sum = sum * rest + number(coefficient);
    const Expr power = compute(Op::ShiftLeft, {bitcast(DType::UInt32, rounded), constant(DType::UInt32, int64_t{23})});
    return sum * bitcast(DType::Float32, power);
}

/// Some keys and their values, packed.
struct KeyBlock {
    Index first;
    Tile keys;    ///< By panel of keys, element, and key in the panel.
    Tile values;  ///< By panel of elements, key, and element in the panel.
};

/// Each query keeps its highest score so far, and a total and a mix of values that are relative to that.
class Task {
public:
    Task(const Problem& problem, Shape batch, const Index& number)
        : p_(problem),
          batch_(std::move(batch)),
          capacity_(p_.task_strips() * strip_queries),
          first_(number * capacity_),
          count_(min(p_.queries() - first_, capacity_)),
          strips_(min(ceil_div(p_.queries(), strip_queries) - number * p_.task_strips(), p_.task_strips())),
          peak_(p_.tile("peak", {capacity_})),
          total_(p_.tile("total", {capacity_})),
          mix_(p_.tile("mix", {capacity_, p_.value_panels() * panel_columns})) {}

    void attend(const Array& result) const {
        start();
        const Index blocks = ceil_div(p_.visible_keys(first_ + capacity_ - 1), p_.block_keys());
        always_loop(p_.kernel, LoopKind::For, {"block", blocks}, [&](const Index& number) {
            const KeyBlock block = packed(number * p_.block_keys());
            always_loop(p_.kernel, LoopKind::Map, {"strip", strips_},
                        [&](const Index& strip) { add(block, strip * strip_queries); });
        });
        each_apart(p_.kernel, {count_}, [&](const Shape& query) {
            const Expr divisor = divisor_for(p_.lowering.node, total_.get(query));
            const Expr gain = p_.kernel.let("gain", constant(divisor.dtype, 1.0) / divisor);
            each_apart(p_.kernel, {p_.value_size()}, [&](const Shape& column) {
                result.set(joined(batch_, {first_ + query[0], column[0]}), mix_.get(joined(query, column)) * gain);
            });
        });
    }

private:
    using Sink = std::function<void(const Index& row, const Index& column, const Expr& sum)>;

    /// Of the queries, keys or values. It is 0 beyond their matrix.
    Expr element(size_t operand, const Index& row, const Index& column) const {
        const LazyTensor& tensor = p_.lowering.operands[operand];
        const auto stored = [&] {
            return cast(p_.scale.dtype, tensor.broadcast(p_.kernel, joined(batch_, {row, column})));
        };
        return p_.kernel.inside({row, column}, from(tensor.shape, tensor.shape.size() - 2), stored, p_.zero());
    }

    /// How many keys of a block one of the task's queries sees.
    Index visible(const Index& first_key, const Index& query) const {
        return min(p_.visible_keys(first_ + query) - first_key, p_.block_keys());
    }

    void start() const {
        peak_.assign([&](const Shape&) { return lowest(p_.scale.dtype); });
        total_.assign([&](const Shape&) { return p_.zero(); });
        each_apart(p_.kernel, {strips_ * strip_queries, p_.value_panels() * panel_columns},
                   [&](const Shape& at) { mix_.set(at, p_.zero()); });
    }

    KeyBlock packed(const Index& first_key) const {
        KeyBlock block{first_key, p_.tile("key_panels", {p_.block_panels(), p_.key_size(), panel_columns}),
                       p_.tile("value_panels", {p_.value_panels(), p_.block_keys(), panel_columns})};
        const Index count = visible(first_key, capacity_ - 1);
        each_apart(p_.kernel, {ceil_div(count, panel_columns)}, [&](const Shape& panel) {
            // Rows that lie far apart may share a set of the cache, so they are copied before they are transposed.
            const Tile rows = p_.tile("key_rows", {panel_columns, p_.key_size()});
            rows.assign(
                [&](const Shape& at) { return element(1, first_key + panel[0] * panel_columns + at[0], at[1]); });
            each_apart(p_.kernel, {p_.key_size(), panel_columns},
                       [&](const Shape& at) { block.keys.set(joined(panel, at), rows.get({at[1], at[0]})); });
        });
        each_apart(p_.kernel, {count, p_.value_panels(), panel_columns}, [&](const Shape& at) {
            block.values.set({at[1], at[0], at[2]}, element(2, first_key + at[0], at[1] * panel_columns + at[2]));
        });
        return block;
    }

    /// A strip's rows times the first `count` of some panels.
    void multiply(const Tile& rows, const Tile& panels, const Index& count, const Index& depth,
                  const Sink& sink) const {
        always_loop(p_.kernel, LoopKind::Map, {"panel", count}, [&](const Index& panel) {
            each_apart(p_.kernel, {strip_queries, panel_columns}, [&](const Shape& at) {
                const Expr sum = fold(p_.kernel, Op::Add, p_.scale.dtype, depth, [&](const Index& k) {
                    return rows.get({at[0], k}) * panels.get({panel, k, at[1]});
                });
                sink(at[0], panel * panel_columns + at[1], sum);
            });
        });
    }

    /// For the strip that starts at the task's query `top`.
    void add(const KeyBlock& block, const Index& top) const {
        const Tile queries = p_.tile("query_rows", {strip_queries, p_.key_size()});
        queries.assign([&](const Shape& at) { return element(0, first_ + top + at[0], at[1]) * p_.scale; });
        const Index keys = visible(block.first, top + strip_queries - 1);
        const Tile scores = p_.tile("score", {strip_queries, p_.block_keys() + spare_scores});
        multiply(queries, block.keys, ceil_div(keys, panel_columns), p_.key_size(),
                 [&](const Index& row, const Index& key, const Expr& sum) { scores.set({row, key}, sum); });

        const Tile decay = raise_peaks(block, top, scores);
        each_apart(p_.kernel, {min(count_ - top, strip_queries)}, [&](const Shape& row) {
            const Index query = top + row[0];
            const Expr added = make_shares(block, query, scores, row[0]);
            total_.set({query}, total_.get({query}) * decay.get(row) + added);
            const Index seen = max(visible(block.first, query), 0);
            if (!p_.lowering.node.extents("causal").empty())
                each_apart(p_.kernel, {keys - seen},
                           [&](const Shape& hidden) { scores.set({row[0], seen + hidden[0]}, p_.zero()); });
        });

        multiply(scores, block.values, p_.value_panels(), keys,
                 [&](const Index& row, const Index& column, const Expr& sum) {
                     mix_.set({top + row, column}, mix_.get({top + row, column}) * decay.get({row}) + sum);
                 });
    }

    /// Masking a product once more is cheaper than storing the score.
    Expr score(const Index& query, const Index& key, const Expr& product) const {
        return p_.masked(p_.kernel, product, joined(batch_, {first_ + query, key}));
    }

    /// Gives the factor by which each row's total and mix then shrink. A NaN is passed over: it reaches the total
    /// anyway.
    Tile raise_peaks(const KeyBlock& block, const Index& top, const Tile& scores) const {
        const DType dtype = p_.scale.dtype;
        const Combiner highest{{lowest(dtype)}, {higher(variable(dtype, "a0"), variable(dtype, "b0"))}};
        const Tile earlier = p_.tile("earlier_peak", {strip_queries});
        earlier.assign([&](const Shape& row) { return peak_.get({top + row[0]}); });
        each_apart(p_.kernel, {min(count_ - top, strip_queries)}, [&](const Shape& row) {
            const Index query = top + row[0];
            const Access best = p_.kernel.scalar("best", earlier.get(row));
            const Axis keys{"key", visible(block.first, query)};
            p_.kernel.loops(LoopKind::Reduce, {&keys, 1}, [&](const Shape& key) {
                const Expr each = score(query, block.first + key[0], scores.get(joined(row, key)));
                p_.kernel.add({0, Accumulate{{best}, {each}, highest}});
            });
            peak_.set({query}, load(dtype, best));
        });
        Tile decay = p_.tile("decay", {strip_queries});
        decay.assign([&](const Shape& row) {
            const Expr factor = fading_exponential(p_.kernel, earlier.get(row) - base_for(peak_.get({top + row[0]})));
            return weight_for(p_.lowering.node, p_.kernel.let("factor", factor));
        });
        return decay;
    }

    /// Puts a row's exponentials in the place of its products, and gives their sum.
    Expr make_shares(const KeyBlock& block, const Index& query, const Tile& scores, const Index& row) const {
        const Expr base = p_.kernel.let("base", base_for(peak_.get({query})));
        return fold(p_.kernel, Op::Add, p_.scale.dtype, visible(block.first, query), [&](const Index& key) {
            const Expr exponent = score(query, block.first + key, scores.get({row, key})) - base;
            Expr share = p_.kernel.let("share", fading_exponential(p_.kernel, exponent));
            scores.set({row, key}, weight_for(p_.lowering.node, share));
            return share;
        });
    }

    const Problem& p_;
    Shape batch_;
    int64_t capacity_;
    Index first_, count_, strips_;
    Tile peak_, total_, mix_;
};

}  // namespace

std::vector<LazyTensor> lower_blocked_attention(Lowering& lowering, const Expr& scale, const ScoreRule& masked) {
    KernelBuilder& kernel = lowering.kernel;
    const Problem problem{lowering, kernel, scale, masked};
    const Array result(kernel, "attended", scale.dtype, lowering.type().shape);
    const Axis tasks{"task", ceil_div(problem.queries(), problem.task_strips() * strip_queries)};
    each_apart(kernel, problem.batch(), [&](const Shape& batch) {
        always_loop(kernel, LoopKind::Map, tasks,
                    [&](const Index& task) { Task(problem, batch, task).attend(result); });
    });
    return {result.view()};
}

}  // namespace Mln
