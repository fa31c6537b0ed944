// The builder's branches and loops. A region uses no value from outside, so what it captures becomes an input.
#include <algorithm>
#include <array>
#include <utility>

#include "frontend/import/builder.hpp"
#include "frontend/import/lists.hpp"
#include "graph/lower.hpp"
#include "support/lexer.hpp"
#include "support/limits.hpp"

namespace Mln::Import {

/// The two regions of one IF or WHILE, which take the same inputs.
class Builder::Regions {
public:
    explicit Regions(Builder& builder) : builder_(builder), graph_(builder.model_.graph), source_(builder.source) {
        for (Scope& scope : scopes_) scope.region = graph_.add_region();
    }
    Regions(const Regions&) = delete;
    Regions& operator=(const Regions&) = delete;

    /// Leaves nothing behind if no node came to own the regions.
    ~Regions() {
        if (!owned_)
            for (const size_t side : {0, 1}) clear(side);
    }

    /// The nodes that `build` adds go to the end of one region.
    void inside(size_t side, const std::function<void()>& build) {
        const Visit visit(builder_, scopes_[side], source_);
        build();
    }

    void clear(size_t side) {
        builder_.erase_region(scopes_[side].region);
        scopes_[side] = {scopes_[side].region};
    }

    /// The outer values that either region uses. Both get inputs for them all, after those that they have.
    std::vector<Value> share_captures() {
        std::set<Value> all;
        for (const Scope& scope : scopes_)
            for (const auto& [outer, inner] : scope.captured) all.insert(outer);
        for (Scope& scope : scopes_) {
            const std::map<Value, Value> unordered = std::exchange(scope.captured, {});
            const std::optional<NodeId> place = after_own_inputs(scope.region, unordered);
            for (const Value outer : all) scope.captured[outer] = add_input(scope.region, place, graph_.type(outer));
            for (const auto& [outer, inner] : unordered) graph_.replace_uses(inner, scope.captured.at(outer));
            for (const auto& [outer, inner] : unordered) graph_.erase(inner.node);
        }
        return {all.begin(), all.end()};
    }

    Tensors close(Opcode opcode, std::vector<Value> operands) {
        const NodeId id = builder_.append(
            {.opcode = opcode, .operands = std::move(operands), .regions = {scopes_[0].region, scopes_[1].region}});
        owned_ = true;
        Tensors results;
        for (uint32_t i = 0; i < graph_.node(id).results.size(); ++i) results.emplace_back(builder_, Value{id, i});
        return results;
    }

private:
    /// Lends the builder a scope, and afterwards gives it the owner's source again.
    class Visit {
    public:
        Visit(Builder& builder, Scope& scope, Source owner)
            : builder_(builder), scope_(scope), owner_(std::move(owner)) {
            builder_.scopes_.push_back(std::move(scope_));
        }
        Visit(const Visit&) = delete;
        Visit& operator=(const Visit&) = delete;

        ~Visit() {
            scope_ = std::move(builder_.scopes_.back());
            builder_.scopes_.pop_back();
            builder_.source = std::move(owner_);
        }

    private:
        Builder& builder_;
        Scope& scope_;
        Source owner_;
    };

    /// The first node that is no input, or one in `captured`.
    std::optional<NodeId> after_own_inputs(RegionId region, const std::map<Value, Value>& captured) const {
        std::set<NodeId> borrowed;
        for (const auto& [outer, inner] : captured) borrowed.insert(inner.node);
        for (const NodeId id : graph_.nodes(region))
            if (graph_.node(id).opcode != Opcode::Input || borrowed.contains(id)) return id;
        return std::nullopt;
    }

    Value add_input(RegionId region, std::optional<NodeId> before, const TensorType& type) {
        Node input{Opcode::Input, {}, type_attributes(type)};
        input.path = source_.path;
        return {before ? graph_.insert_before(*before, std::move(input)) : graph_.append(region, std::move(input))};
    }

    Builder& builder_;
    Graph& graph_;
    Source source_;
    std::array<Scope, 2> scopes_;
    bool owned_ = false;
};

namespace {

/// An axis of a branch's result whose extent depends on the arm, or on what an arm finds.
struct OpenAxis {
    size_t result, axis;
    int64_t least, most;
};

void require_alike(const Tensors& a, const Tensors& b, const Tensor& condition) {
    if (a.size() != b.size()) fail("its arms have {} and {} results", a.size(), b.size());
    for (size_t i = 0; i < a.size(); ++i) {
        if (a[i].dtype() == b[i].dtype() && a[i].rank() == b[i].rank()) continue;
        throw Unsupported(Diagnostic{
            fmt::format("its arms give {}{} and {}{}, and which is taken is known only when the model runs",
                        name_of(a[i].dtype()), text_of(a[i].shape()), name_of(b[i].dtype()), text_of(b[i].shape())),
            {},
            {condition.builder().ignores_data(condition)
                 ? "dimensions decide it: fix them, or narrow their ranges, as in --dim NAME=2..MAX"
                 : "if an input decides it, freeze that with --value"}});
    }
}

/// The dimensions from `outer_count` on were found inside the arms.
std::vector<OpenAxis> open_axes(const Ranges& ranges, const Tensors& a, const Tensors& b, int outer_count) {
    std::vector<OpenAxis> axes;
    for (size_t i = 0; i < a.size(); ++i) {
        for (size_t axis = 0; axis < a[i].shape().size(); ++axis) {
            const Index &x = a[i].shape()[axis], &y = b[i].shape()[axis];
            if (ranges.proves_equal(x, y) && ranges.depth_of(x) < outer_count) continue;
            axes.push_back({i, axis, std::max<int64_t>(ranges.lower_bound(min(x, y)).value(), 0),
                            ranges.upper_bound(max(x, y)).value()});
        }
    }
    return axes;
}

/// The results, padded to the most that the open axes can be, and then the actual extent of each of those.
Tensors padded_with_extents(Builder& builder, Tensors results, std::span<const OpenAxis> axes) {
    for (const OpenAxis& open : axes) {
        const Tensor result = results[open.result];
        const Shape none(result.shape().size(), 0);
        Shape after = none;
        after[open.axis] = open.most - result.shape()[open.axis];
        results[open.result] = pad(result, none, after);
        results.push_back(scalar_of(builder, result.shape()[open.axis]));
    }
    return results;
}

using Diagnostics = std::vector<Diagnostic>;

Diagnostic arm_warning(const std::string& branch, size_t side, const Diagnostics& faults) {
    Diagnostic warning{fmt::format("the {} arm of {} is not valid for these shapes, and is an error if it is taken",
                                   side == 0 ? "then" : "else", quote(branch))};
    for (const Diagnostic& fault : faults) warning.notes.push_back(fault.message);
    return warning;
}

/// Stands for an arm that cannot run. Its results only have to be of the right types.
Tensors failing_arm(Builder& builder, const std::string& fault, const Tensors& other, int outer_count) {
    builder.add(Opcode::Check, {},
                {{"zeros", Shape{1}}, {"otherwise", "the arm that was taken is not valid: " + fault}});
    Tensors results;
    for (const Tensor& like : other) {
        Shape shape = like.shape();
        for (Index& extent : shape)
            if (builder.ranges().depth_of(extent) >= outer_count) extent = builder.ranges().upper_bound(extent).value();
        results.push_back(filled(number_like(like, 0), shape));
    }
    return results;
}

}  // namespace

Tensors Builder::branch(const Tensor& condition, const Arm& then_arm, const Arm& else_arm) {
    const Tensor flag = reshape(cast(condition, DType::Bool), {});
    if (const std::optional<Elements> known = known_elements(flag))
        return std::get<int64_t>(known->at(0)) != 0 ? then_arm() : else_arm();

    const int outer_count = ranges().size();
    Regions regions(*this);
    std::array<Tensors, 2> arms;
    std::array<Diagnostics, 2> faults;
    Diagnostics refusals;
    for (const size_t side : {0, 1}) {
        try {
            regions.inside(side, [&] { arms[side] = side == 0 ? then_arm() : else_arm(); });
        } catch (const Exhausted&) {
            throw;
        } catch (const Unsupported& error) {
            refusals = joined(std::move(refusals), error.diagnostics());
        } catch (const Error& error) {
            faults[side] = error.diagnostics();
            regions.clear(side);
        }
    }
    if (!refusals.empty()) throw Unsupported(std::move(refusals));
    if (!faults[0].empty() && !faults[1].empty()) throw Error(joined(faults[0], faults[1]));
    for (const size_t side : {0, 1}) {
        if (faults[side].empty()) continue;
        // The body of a loop may be built more than once.
        const Diagnostic warning = arm_warning(source.name, side, faults[side]);
        if (std::ranges::count(model_.warnings, warning.message, &Diagnostic::message) == 0) warn(warning);
        regions.inside(side,
                       [&] { arms[side] = failing_arm(*this, faults[side][0].message, arms[1 - side], outer_count); });
    }

    require_alike(arms[0], arms[1], flag);
    const std::vector<OpenAxis> axes = open_axes(ranges(), arms[0], arms[1], outer_count);
    for (const size_t side : {0, 1})
        regions.inside(side, [&] {
            for (const Tensor& result : padded_with_extents(*this, arms[side], axes)) output("", result);
        });
    std::vector<Value> operands = regions.share_captures();
    operands.insert(operands.begin(), flag.value());
    Tensors results = regions.close(Opcode::If, std::move(operands));
    for (size_t extent = arms[0].size(); const OpenAxis& open : axes)
        results[open.result] = slice(results[open.result], static_cast<int64_t>(open.axis), 0,
                                     find_extent(results[extent++], open.least, open.most));
    results.erase(results.begin() + std::ssize(arms[0]), results.end());
    return results;
}

void Builder::require_same_shapes(const Tensors& before, const Tensors& after) const {
    const auto same = [&](const Index& a, const Index& b) { return ranges().proves_equal(a, b); };
    for (size_t i = 0; i < after.size(); ++i)
        if (!std::ranges::equal(before[i].shape(), after[i].shape(), same))
            unsupported("its body changes the shape of a value from {} to {}", text_of(before[i].shape()),
                        text_of(after[i].shape()));
}

Tensors Builder::repeat(const Tensors& values, const std::function<Tensor(const Tensors&)>& test,
                        const std::function<Tensors(const Tensors&)>& body) {
    Regions regions(*this);
    const auto inputs = [&] {
        Tensors inner;
        for (const Tensor& value : values) inner.push_back(input("", {value.dtype(), value.shape()}));
        return inner;
    };
    regions.inside(0, [&] { output("", reshape(cast(test(inputs()), DType::Bool), {})); });
    regions.inside(1, [&] {
        const Tensors next = body(inputs());
        if (next.size() != values.size()) fail("its body takes {} values, but gives {}", values.size(), next.size());
        require_same_shapes(values, next);
        for (const Tensor& value : next) output("", value);
    });

    std::vector<Value> operands;
    operands.reserve(values.size());
    for (const Tensor& value : values) operands.push_back(value.value());
    for (const Value captured : regions.share_captures()) {
        operands.push_back(captured);
        regions.inside(1, [&] { output("", {*this, captured}); });
    }
    Tensors results = regions.close(Opcode::While, std::move(operands));
    results.erase(results.begin() + std::ssize(values), results.end());
    return results;
}

}  // namespace Mln::Import
