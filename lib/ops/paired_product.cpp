// Winograd's identity for inner products, x0 w0 + x1 w1 = (x0 + w1)(x1 + w0) - x0 x1 - w0 w1, takes two additions and
// one multiply-add for two terms, since the corrections belong to a row or a column alone. With a third, plain term,
// that keeps two adders and two multipliers equally busy. The sums lose the digits of the smaller operand, so each row
// is first brought to the size of the weights.
#include "ops/paired_product.hpp"

#include <array>

#include "ops/tiles.hpp"

namespace Mln {
namespace {

Expr number(double value) {
    return constant(DType::Float32, value);
}

/// The input's rows, scaled and laid out for the product.
class ScaledRows {
public:
    ScaledRows(KernelBuilder& kernel, LazyTensor input, int64_t groups)
        : kernel_(kernel),
          input_(std::move(input)),
          groups_(groups),
          count_(product(replace_tail(input_.shape, 1))),
          scaled(kernel, "scaled", DType::Float32, {ceil_div(count_, paired_rows), groups, paired_rows, 3, paired_run}),
          sizes(kernel, "size", DType::Float32, {count_}),
          corrections(kernel, "correction", DType::Float32, {count_}) {}

    void fill() const {
        always_loop(kernel_, LoopKind::Map, {"strip", ceil_div(count_, paired_rows)}, [&](const Index& strip) {
            const Shape rows{min(count_ - strip * paired_rows, paired_rows)};
            each_apart(kernel_, rows, [&](const Shape& row) { measure(strip * paired_rows + row[0]); });
            each_apart(kernel_, rows, [&](const Shape& row) { scale(strip, row[0]); });
        });
    }

private:
    using Terms = std::array<Expr, 3>;

    /// Goes through a row, with one element of each of a group's runs at a time.
    void each_triple(const Index& row,
                     const std::function<void(const Index& group, const Index& lane, const Terms&)>& body) const {
        const Shape outer = delinearize(row, replace_tail(input_.shape, 1));
        in_order(kernel_, "group", groups_, [&](const Index& group) {
            each_apart(kernel_, {paired_run}, [&](const Shape& lane) {
                Terms terms;
                for (int64_t run = 0; run < 3; ++run) {
                    const Index k = group * paired_group + run * paired_run + lane[0];
                    const auto stored = [&] { return input_.element(kernel_, joined(outer, {k})); };
                    terms[run] = snapshot(kernel_, "x", kernel_.inside({k}, {input_.shape.back()}, stored, number(0)));
                }
                body(group, lane[0], terms);
            });
        });
    }

    Tile zeros(const std::string& name) const {
        Tile lanes(kernel_, name, DType::Float32, {paired_run});
        lanes.assign([](const Shape&) { return number(0); });
        return lanes;
    }

    Expr folded(Op op, const Tile& lanes) const {
        return fold(kernel_, op, DType::Float32, paired_run, [&](const Index& lane) { return lanes.get({lane}); });
    }

    /// The geometric mean of the largest and the mean magnitude is near the root mean square, but cannot overflow. A
    /// NaN comes through the mean.
    void measure(const Index& row) const {
        const Tile largest = zeros("largest"), mean = zeros("mean");
        const Expr share = number(1.0 / static_cast<double>(groups_ * paired_group));
        each_triple(row, [&](const Index&, const Index& lane, Terms terms) {
            for (Expr& term : terms) term = kernel_.let("magnitude", compute(Op::Abs, {term}));
            const Expr most = kernel_.let("most", higher(kernel_.let("pair", higher(terms[0], terms[1])), terms[2]));
            largest.set({lane}, higher(largest.get({lane}), most));
            mean.set({lane}, mean.get({lane}) + (terms[0] + terms[1] + terms[2]) * share);
        });
        const Expr high = folded(Op::Max, largest), low = folded(Op::Add, mean);
        sizes.set({row}, compute(Op::Sqrt, {high}) * compute(Op::Sqrt, {low}));
    }

    void scale(const Index& strip, const Index& within) const {
        const Index row = strip * paired_rows + within;
        const Expr gain = kernel_.let("gain", number(1) / higher(sizes.get({row}), number(least_paired_size)));
        const Tile products = zeros("products");
        each_triple(row, [&](const Index& group, const Index& lane, Terms terms) {
            for (int64_t run = 0; run < 3; ++run) {
                terms[run] = kernel_.let("term", terms[run] * gain);
                scaled.set({strip, group, within, run, lane}, terms[run]);
            }
            products.set({lane}, products.get({lane}) + terms[0] * terms[1]);
        });
        corrections.set({row}, folded(Op::Add, products));
    }

    KernelBuilder& kernel_;
    LazyTensor input_;
    int64_t groups_;
    Index count_;

public:
    Array scaled, sizes, corrections;
};

}  // namespace

bool is_paired(const Node& node) {
    return node.opcode == Opcode::FullyConnected && node.integer("paired") != 0;
}

Types infer_paired_product(Inference& inference) {
    const std::vector<TensorType>& operands = inference.operands;
    const Shape& input = ranked_at_least(inference, 0, 1);
    const int64_t depth = input.back().constant().value_or(0);
    if (operands.size() != 5 || depth < 1)
        fail("paired, it needs five operands, and rows of a constant length above 0");
    const Index columns = ranked(inference, 2, 1)[0];
    const Shape runs{columns, ceil_div(input.back(), paired_group), paired_run};
    for (const size_t operand : {1, 3, 4})
        if (operands[operand].shape != runs) fail("paired, it needs weights of the shape {}", text_of(runs));
    for (const TensorType& operand : operands)
        if (operand.dtype != DType::Float32) fail("paired, it only computes f32");
    return {{DType::Float32, replace_tail(input, 1, {columns})}};
}

std::vector<LazyTensor> lower_paired_product(Lowering& lowering) {
    KernelBuilder& builder = lowering.kernel;
    const std::vector<LazyTensor>& operands = lowering.operands;
    const std::array weights{builder.view("first", operands[1]), builder.view("second", operands[3]),
                             builder.view("third", operands[4])};
    const int64_t groups = operands[1].shape[1].evaluate({});
    const ScaledRows rows(builder, builder.view("rows", operands[0]), groups);
    rows.fill();
    return lowering.result(
        [=, scaled = rows.scaled.view(), sizes = rows.sizes.view(), own = rows.corrections.view(),
         of_columns = builder.view("corrections", operands[2]),
         strides = dense_strides(replace_tail(operands[0].shape, 1))](KernelBuilder& kernel, const Shape& at) {
            const Index row = linearize(replace_tail(at, 1), strides);
            const std::array depth{Axis{"g", groups}, Axis{"k", paired_run}};
            const Expr sum = kernel.reduce(Op::Add, DType::Float32, depth, [&](const Shape& k) {
                const auto x = [&](int64_t run) {
                    return scaled.element(kernel, {row / paired_rows, k[0], row % paired_rows, run, k[1]});
                };
                const auto w = [&](size_t run) { return weights[run].element(kernel, {at.back(), k[0], k[1]}); };
                return (x(0) + w(1)) * (x(1) + w(0)) + x(2) * w(2);
            });
            return (sum - own.element(kernel, {row}) - of_columns.element(kernel, {at.back()})) *
                   sizes.element(kernel, {row});
        });
}

}  // namespace Mln
