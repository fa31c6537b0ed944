// Non-maximum suppression: takes the box with the best score, drops or weakens those that overlap it, and repeats.
#include "ops/statements.hpp"

namespace Mln {
namespace {

enum Operand : size_t { Boxes, Scores, IouThreshold, ScoreThreshold, Sigma };

bool is_soft(const Node& node) {
    return node.opcode == Opcode::NonMaxSuppressionV5;
}

Types infer_suppression(Inference& inference) {
    const DType dtype = common_float_dtype(inference);
    const Shape &boxes = ranked_at_least(inference, Boxes, 2), &scores = ranked_at_least(inference, Scores, 1);
    require_shape(inference, from(boxes, boxes.size() - 2), {scores.back(), 4}, "boxes");
    const Shape problems = replace_tail(scores, 1);
    if (broadcast(inference, problems, replace_tail(boxes, 2)) != problems)
        fail("its boxes {} have more batches than its scores {}", text_of(boxes), text_of(scores));
    for (const TensorType& threshold : std::span(inference.operands).subspan(IouThreshold))
        if (product(threshold.shape) != 1) fail("a threshold must be one value, not {}", text_of(threshold.shape));

    const Shape padded = joined(problems, {extent_attribute(inference, "max_output_size")});
    Types results{{DType::Int32, padded, ShapeStatus::Bounded}, {DType::Int32, problems}};
    if (is_soft(inference.node)) results.insert(results.begin() + 1, {dtype, padded, ShapeStatus::Bounded});
    return results;
}

/// The boxes of one problem that score well enough. Each field has a row of its own, so that passes are vectorised.
class Candidates {
public:
    Candidates(Lowering& lowering, const Shape& problem)
        : kernel_(lowering.kernel),
          lowering_(lowering),
          dtype_(lowering.operands[Scores].dtype),
          room_(lowering.operands[Scores].shape.back()),
          edges_(kernel_, "edges", dtype_, {4, room_}),
          scores_(kernel_, "candidate_scores", dtype_, {room_}),
          sources_(kernel_, "sources", DType::Int32, {room_}),
          count_(gather(problem)) {}

    const Index& count() const { return count_; }
    Expr score(const Index& which) const { return scores_.get({which}); }
    Expr source(const Index& which) const { return sources_.get({which}); }

    /// The first with the highest score, or at least count() if none is left.
    Expr best() const {
        const Expr top = fold(kernel_, Op::Max, dtype_, count_, [&](const Index& k) {
            return select(equal(score(k), score(k)), score(k), lowest(dtype_));
        });
        return fold(kernel_, Op::Min, DType::Int32, count_, [&](const Index& k) {
            return select(equal(score(k), top), cast(DType::Int32, index_value(k)), highest(DType::Int32));
        });
    }

    /// Takes one out, with those that it suppresses.
    void choose(const Index& chosen) const {
        const Expr threshold = kernel_.let("threshold", scalar(IouThreshold));
        each_apart(kernel_, {count_}, [&](const Shape& at) {
            const Expr shared = kernel_.let("overlap", overlap(chosen, at[0]));
            const Expr survives = negation(lowering_.node.integer("strict") != 0
                                               ? less(threshold, shared)
                                               : either(less(threshold, shared), equal(threshold, shared)));
            scores_.set(at, select(survives, is_soft(lowering_.node) ? weakened(score(at[0]), shared) : score(at[0]),
                                   dropped()));
        });
        scores_.set({chosen}, dropped());
    }

private:
    /// The score of a box that is out of the running.
    Expr dropped() const { return constant(dtype_, std::numeric_limits<double>::quiet_NaN()); }

    Expr scalar(Operand which) const { return only_element(kernel_, lowering_.operands[which]); }

    Expr is_enough(const Expr& score) const {
        return lowering_.operands.size() > ScoreThreshold ? less(scalar(ScoreThreshold), score) : equal(score, score);
    }

    /// Gives their count. The edges become low y, low x, high y and high x, whichever corners were given.
    Index gather(const Shape& problem) const {
        const Variable found(kernel_, "found", index_value(0));
        in_order(kernel_, "box", room_, [&](const Index& box) {
            const Expr given =
                kernel_.let("score", lowering_.operands[Scores].element(kernel_, joined(problem, {box})));
            when(kernel_, is_enough(given), [&] {
                const Index slot = found.below(room_);
                const auto corner = [&](int64_t which) {
                    return lowering_.operands[Boxes].broadcast(kernel_, joined(problem, {box, which}));
                };
                for (const int64_t axis : {0, 1}) {
                    const Expr one = corner(axis), other = corner(axis + 2);
                    edges_.set({axis, slot}, minimum(one, other));
                    edges_.set({axis + 2, slot}, maximum(one, other));
                }
                scores_.set({slot}, given);
                sources_.set({slot}, cast(DType::Int32, index_value(box)));
                found.increment();
            });
        });
        return found.below(room_ + 1);
    }

    /// Intersection over union.
    Expr overlap(const Index& a, const Index& b) const {
        const Expr zero = constant(dtype_, 0.0);
        const auto edge = [&](int64_t which, const Index& box) { return edges_.get({which, box}); };
        const auto area = [&](const Index& box) {
            return (edge(2, box) - edge(0, box)) * (edge(3, box) - edge(1, box));
        };
        const auto common = [&](int64_t axis) {
            return maximum(minimum(edge(axis + 2, a), edge(axis + 2, b)) - maximum(edge(axis, a), edge(axis, b)), zero);
        };
        const Expr intersection = kernel_.let("intersection", common(0) * common(1));
        return select(less(zero, intersection), intersection / (area(a) + area(b) - intersection), zero);
    }

    Expr weakened(const Expr& score, const Expr& shared) const {
        const Expr sigma = scalar(Sigma);
        const Expr decay = compute(Op::Exp, {constant(dtype_, -0.5) / sigma * shared * shared});
        const Expr left = kernel_.let("weakened", select(less(constant(dtype_, 0.0), sigma), score * decay, score));
        return select(is_enough(left), left, dropped());
    }

    KernelBuilder& kernel_;
    const Lowering& lowering_;
    DType dtype_;
    Index room_;
    Array edges_, scores_, sources_;
    Index count_;
};

std::vector<LazyTensor> lower_suppression(Lowering& lowering) {
    KernelBuilder& kernel = lowering.kernel;
    for (LazyTensor& threshold : std::span(lowering.operands).subspan(IouThreshold))
        threshold = kernel.view("threshold", threshold);
    const Shape& padded = lowering.type().shape;
    const Array indices(kernel, "indices", uniform(constant(DType::Int32, 0.0), padded));
    const Array scores(kernel, "chosen_scores", uniform(constant(lowering.operands[Scores].dtype, 0.0), padded));
    const Array counts(kernel, "counts", DType::Int32, replace_tail(padded, 1));
    counts.assign([&](const Shape& problem) {
        const Candidates candidates(lowering, problem);
        const Variable taken(kernel, "taken", index_value(0));
        in_order(kernel, "turn", min(padded.back(), candidates.count()), [&](const Index& turn) {
            // Once a turn has found nothing, the rest need not look.
            when(kernel, equal(taken.get(), index_value(turn)), [&] {
                const Expr best = cast(DType::Int64, candidates.best());
                when(kernel, less(best, index_value(candidates.count())), [&] {
                    const Index chosen = kernel.checked_index("chosen", best, candidates.count());
                    indices.set(joined(problem, {turn}), candidates.source(chosen));
                    scores.set(joined(problem, {turn}), candidates.score(chosen));
                    taken.increment();
                    candidates.choose(chosen);
                });
            });
        });
        return cast(DType::Int32, taken.get());
    });
    if (is_soft(lowering.node)) return {indices.view(), scores.view(), counts.view()};
    return {indices.view(), counts.view()};
}

}  // namespace

// Boxes are [..., count, 4], as two opposite corners, and scores [..., count]. Leading axes hold separate problems, and
// those of the boxes broadcast. A box needs a score above the threshold. It is suppressed by an overlap that reaches
// the threshold, as in TFLite, or if `strict` by one that exceeds it. `max_output_size` is a list of one extent. The
// results are the indices of the chosen boxes, padded with 0; in V5 their scores; and their count.
Family suppression_operators() {
    const std::vector<AttributeSpec> attributes{required_list("max_output_size"), {"strict", int64_t{0}}};
    return {
        {Opcode::NonMaxSuppressionV4,
         Category::Sequential,
         {{"boxes"}, {"scores"}, {"iou_threshold"}, {"score_threshold", optional_operand}},
         attributes,
         infer_suppression,
         lower_suppression},
        // With a positive sigma, each chosen box multiplies the others' scores by exp(-overlap^2 / (2 sigma)).
        {Opcode::NonMaxSuppressionV5,
         Category::Sequential,
         {{"boxes"}, {"scores"}, {"iou_threshold"}, {"score_threshold"}, {"sigma"}},
         attributes,
         infer_suppression,
         lower_suppression},
    };
}

}  // namespace Mln
