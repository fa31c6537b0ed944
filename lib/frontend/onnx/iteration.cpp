#include "frontend/onnx/iteration.hpp"

#include <algorithm>

#include "frontend/import/lists.hpp"
#include "frontend/onnx/call.hpp"
#include "support/limits.hpp"

namespace Mln::Onnx {
namespace {

using Condition = Iteration::Condition;

constexpr int64_t most_unrolled = 1024;
/// A count from here on is an exporter's way to say that there is none.
constexpr int64_t endless = INT32_MAX;

Tensor truth(Builder& builder) {
    return builder.literal(DType::Bool, {}, {int64_t{1}});
}

/// The most runs, if that follows from constants and dimensions.
std::optional<Index> limit_of(Builder& builder, const Iteration& iteration) {
    const std::optional<Shape> known =
        iteration.count ? builder.known_integers(reshape(*iteration.count, {})) : std::nullopt;
    if (!known || builder.ranges().upper_bound(known->at(0)).value_or(endless) >= endless) return std::nullopt;
    return builder.ranges().simplify(max(known->at(0), 0));
}

/// Builds a WHILE. Its values are the number of the run, whether to proceed, the carried tensors, and a buffer for each
/// scanned one.
class RolledLoop {
public:
    RolledLoop(Builder& builder, const Iteration& iteration)
        : builder_(builder),
          iteration_(iteration),
          limit_(limit_of(builder, iteration)),
          most_(limit_ ? builder.ranges().upper_bound(*limit_).value() : endless),
          carried_count_(std::ssize(flatten(iteration.carried))) {}

    Items build() {
        // The buffers need the types of what is scanned. If the first loop finds any, nothing comes to read it.
        const int outer_dimensions = builder_.ranges().size();
        Tensors values = repeat({});
        Tensors stacked = empty_buffers(outer_dimensions);
        if (!stacked.empty() && most_ > 0) {
            values = repeat(stacked);
            stacked = buffers_in(values);
            const Index runs = runs_to_limit_ ? *limit_ : builder_.find_extent(values[0], 0, most_);
            for (Tensor& buffer : stacked) buffer = slice(buffer, 0, 0, runs);
        }
        return joined(carried_in(values), regroup(stacked, scanned_));
    }

    /// Whether a body that was built showed that only the count ends the loop.
    bool runs_to_limit() const { return runs_to_limit_; }

private:
    static constexpr int64_t first_carried = 2;

    Items carried_in(const Tensors& values) const {
        return regroup({values.begin() + first_carried, values.end()}, iteration_.carried);
    }

    Tensors buffers_in(const Tensors& values) const {
        return {values.begin() + first_carried + carried_count_, values.end()};
    }

    Tensors repeat(const Tensors& buffers) {
        const Tensors own{scalar_of(builder_, 0), as_flag(builder_, iteration_.proceed)};
        return builder_.repeat(
            joined(joined(own, flatten(iteration_.carried)), buffers),
            [&](const Tensors& values) { return test(values); }, [&](const Tensors& values) { return run(values); });
    }

    Tensor test(const Tensors& values) const {
        if (!iteration_.count) return values[1];
        const Tensor count = reshape(cast(*iteration_.count, DType::Int64), {});
        return emit(Opcode::LogicalAnd, {values[1], less(values[0], count)});
    }

    Tensors run(const Tensors& values) {
        // A dimension has constant bounds. The minimum changes nothing, but shows that a slice at it stays inside.
        Index number = builder_.find_extent(values[0], 0, std::max<int64_t>(most_ - 1, 0));
        if (limit_) number = builder_.ranges().simplify(min(number, max(*limit_ - 1, 0)));
        const Step step = iteration_.body(scalar_of(builder_, number), carried_in(values));
        if (!same_structure(step.carried, iteration_.carried)) unsupported("its body changes the length of a sequence");
        scanned_ = step.scanned;
        runs_to_limit_ = known_flag(builder_, iteration_.proceed) == true && known_flag(builder_, step.proceed) == true;
        const Tensor proceed = as_flag(builder_, step.proceed);
        // Loops within loops may be given up thousands of times, so that is done before the rest is built.
        const Tensors carried = flatten(step.carried);
        builder_.require_same_shapes(flatten(iteration_.carried), carried);

        Tensors next = joined({values[0] + 1.0, proceed}, carried);
        const Tensors buffers = buffers_in(values), rows = flatten(step.scanned);
        for (size_t i = 0; i < buffers.size(); ++i) {
            Shape begin(buffers[i].rank(), 0);
            begin[0] = number;
            next.push_back(
                emit(Opcode::DynamicUpdateSlice, {buffers[i], unsqueeze(rows[i], {0}), builder_.extents(begin)}));
        }
        return next;
    }

    Tensors empty_buffers(int outer_dimensions) const {
        Tensors buffers;
        for (const Tensor& row : flatten(scanned_)) {
            if (!limit_) refuse_unbounded();
            const auto varies = [&](const Index& each) { return builder_.ranges().depth_of(each) >= outer_dimensions; };
            if (std::ranges::any_of(row.shape(), varies))
                unsupported("the shape of a scan output may change from one iteration to the next");
            buffers.push_back(filled(number_like(row, 0), joined({runs_to_limit_ ? *limit_ : most_}, row.shape())));
        }
        return buffers;
    }

    [[noreturn]] void refuse_unbounded() const {
        if (iteration_.count && !builder_.ignores_data(*iteration_.count))
            throw NeedsBound(0, "its scan outputs have no bound, as its trip count depends on data");
        unsupported("its scan outputs have no bound; give it a trip count");
    }

    Builder& builder_;
    const Iteration& iteration_;
    std::optional<Index> limit_;
    int64_t most_;
    int64_t carried_count_;
    // What the last body that was built showed.
    Items scanned_;
    bool runs_to_limit_ = false;
};

/// Nothing unless the runs are few, and it is known before each whether it takes place.
std::optional<Items> unroll(Builder& builder, const Iteration& iteration, bool may_stop) {
    const std::optional<Shape> known =
        iteration.count ? builder.known_integers(reshape(*iteration.count, {})) : Shape{endless};
    const std::optional<int64_t> count = known ? known->at(0).constant() : std::nullopt;
    if (!count || (*count > most_unrolled && *count < endless)) return std::nullopt;
    // The attempt at a WHILE built one.
    iteration.expect_bodies(1 + (may_stop ? 0 : std::clamp<int64_t>(*count, 0, most_unrolled)));

    Step step{iteration.proceed, iteration.carried};
    std::vector<Tensors> rows(iteration.scanned_count);
    int64_t number = 0;
    for (; number < *count; ++number) {
        const std::optional<bool> proceeds = known_flag(builder, step.proceed);
        if (proceeds == false) break;
        if (!proceeds || number == most_unrolled) return std::nullopt;
        if (iteration.condition == Condition::Repeated && *count > most_unrolled) return std::nullopt;
        step = iteration.body(scalar_of(builder, number), step.carried);
        for (size_t i = 0; i < rows.size(); ++i)
            if (!step.scanned.at(i).is_absent()) rows[i].push_back(step.scanned[i].tensor());
    }
    if (number == 0 && !rows.empty()) return std::nullopt;
    for (const Tensors& each : rows) step.carried.push_back(each.empty() ? Item() : stack(each, 0));
    return step.carried;
}

}  // namespace

Tensor as_flag(Builder& builder, const std::optional<Tensor>& condition) {
    return condition ? reshape(cast(*condition, DType::Bool), {}) : truth(builder);
}

std::optional<bool> known_flag(Builder& builder, const std::optional<Tensor>& condition) {
    if (!condition) return true;
    const std::optional<Elements> known = builder.known_elements(as_flag(builder, condition));
    return known ? std::optional(std::get<int64_t>(known->at(0)) != 0) : std::nullopt;
}

Items iterate(Builder& builder, const Iteration& iteration) {
    std::optional<RolledLoop> rolled;
    try {
        Items results = rolled.emplace(builder, iteration).build();
        iteration.expect_bodies(1);
        return results;
    } catch (const Exhausted&) {
        throw;
    } catch (const Error&) {
        const bool may_stop = iteration.condition != Condition::None && !(rolled && rolled->runs_to_limit());
        if (std::optional<Items> results = unroll(builder, iteration, may_stop)) return std::move(*results);
        throw;
    }
}

Tensor stack(Tensors tensors, int64_t axis) {
    for (Tensor& tensor : tensors) tensor = unsqueeze(tensor, {axis});
    return concatenate(tensors, axis);
}

Stacked extended(const Item& sequence, const Tensor& rows) {
    if (sequence.stacked()) return {concatenate({sequence.stacked()->rows, rows}, 0)};
    Tensors parts = sequence.sequence();
    for (Tensor& part : parts) part = unsqueeze(part, {0});
    return {concatenate(joined(parts, {rows}), 0)};
}

}  // namespace Mln::Onnx
