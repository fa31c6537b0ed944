#include "frontend/import/estimate.hpp"

#include <algorithm>

#include "frontend/import/known.hpp"
#include "frontend/import/spread.hpp"
#include "graph/lower_kernel.hpp"

namespace Mln::Import {
namespace {

/// Enough for a shape or a list of pads.
constexpr int64_t most_elements = 64;
/// Stands for "no limit". It is beyond any extent, and leaves room for arithmetic.
constexpr double far = 0x1p40;
/// A bound that is further out comes from a type rather than from the model, and nobody could make room for it.
constexpr int64_t widest_bound = int64_t{1} << 28;

bool is_short(const TensorType& type) {
    return product(type.shape).constant().value_or(most_elements + 1) <= most_elements;
}

/// Evaluates arithmetic on short tensors symbolically, with a variable for each integer that it cannot see into.
class Estimator {
public:
    explicit Estimator(Builder& builder) : builder_(builder) {}

    std::vector<Estimate> run(Value value) {
        const Graph& graph = builder_.graph();
        for (const NodeId id : ancestry(graph, value.node, [&](NodeId each) { return !is_arithmetic(each); }))
            evaluate(graph.node(id));
        const Numbers numbers = elements(value).value();
        const Ranges ranges = ranges_so_far();
        std::vector<Estimate> estimates;
        estimates.reserve(numbers.size());
        for (const Number& number : numbers) estimates.push_back(summary(as_index(number).value(), ranges));
        return estimates;
    }

private:
    bool is_arithmetic(NodeId id) const {
        const Graph& graph = builder_.graph();
        const Node& node = graph.node(id);
        return graph.definition(node.opcode).lower && !node.results.empty() &&
               !builder_.known_integers(Tensor(builder_, {id})) && std::ranges::all_of(node.results, is_short) &&
               std::ranges::all_of(node.operands, [&](Value operand) { return is_short(graph.type(operand)); });
    }

    void evaluate(const Node& node) {
        const LoweredKernel lowered = lower_alone(builder_.graph(), node.id);
        std::vector<Numbers> inputs;
        for (const Value input : lowered.inputs) {
            std::optional<Numbers> numbers = elements(input);
            if (!numbers) return;
            inputs.push_back(std::move(*numbers));
        }
        for (const Dimension& each : lowered.kernel.dimensions) names_.insert(each.name);
        Value value{node.id};
        for (Numbers& numbers :
             evaluate_symbolically(lowered.kernel, ranges_so_far(), inputs).value_or(std::vector<Numbers>{})) {
            elements_[value] = std::move(numbers);
            ++value.result;
        }
    }

    /// Nothing for floats that come from data.
    std::optional<Numbers> elements(Value value) {
        if (elements_.contains(value)) return elements_.at(value);
        const Tensor tensor(builder_, value);
        if (const auto constants = builder_.known_elements(tensor))
            return Numbers(constants->begin(), constants->end());
        std::optional<Shape> integers = builder_.known_integers(tensor);
        if (!integers && is_float(tensor.dtype())) return std::nullopt;
        if (integers)
            for (const Index& each : *integers) names_.merge(each.variables());
        Numbers& numbers = elements_[value];
        for (const Index& integer : integers ? *integers : unknowns(tensor)) numbers.emplace_back(Fraction{integer});
        return numbers;
    }

    Shape unknowns(const Tensor& tensor) {
        const Spread spread = spread_of(tensor);
        const auto whole = [](double end) { return static_cast<int64_t>(std::clamp(end, -far, far)); };
        Shape variables(*tensor.size().constant());
        for (Index& variable : variables) {
            const size_t number = builder_.graph().dimensions().size() + unknowns_.size();
            unknowns_.push_back({fmt::format("#{}", number), whole(spread.least), whole(spread.most)});
            variable = Index::variable(unknowns_.back().name);
        }
        return variables;
    }

    Ranges ranges_so_far() const {
        std::vector<Dimension> all = dimensions_named(builder_.graph(), names_);
        all.insert(all.end(), unknowns_.begin(), unknowns_.end());
        return Ranges(all);
    }

    Estimate summary(const Index& value, const Ranges& ranges) const {
        const auto usable = [](std::optional<int64_t> bound) {
            return bound && *bound >= -widest_bound && *bound <= widest_bound ? bound : std::nullopt;
        };
        const auto is_dimension = [&](const std::string& name) { return builder_.ranges().declares(name); };
        Estimate result{std::nullopt, usable(ranges.lower_bound(value)), usable(ranges.upper_bound(value))};
        if (std::ranges::all_of(value.variables(), is_dimension)) result.exact = value;
        return result;
    }

    Builder& builder_;
    std::set<std::string> names_;  ///< Of the graph's dimensions that have come up. It may have thousands more.
    std::vector<Dimension> unknowns_;
    std::map<Value, Numbers> elements_;
};

}  // namespace

std::vector<Estimate> estimate(const Tensor& integers) {
    if (is_float(integers.dtype())) fail("it needs integers for a shape, not {}", name_of(integers.dtype()));
    if (!is_short(integers.type()))
        unsupported("a list that decides a shape cannot have the shape {}", text_of(integers.shape()));
    return Estimator(integers.builder()).run(integers.value());
}

Tensor element_of(const Tensor& integers, int64_t position) {
    return cast(reshape(slice(reshape(integers, {integers.size()}), 0, position, 1), {}), DType::Int64);
}

std::optional<Shape> find_extents(const Tensor& integers, int64_t least) {
    Builder& builder = integers.builder();
    if (std::optional<Shape> known = builder.known_integers(integers)) return known;
    const std::vector<Estimate> estimates = estimate(integers);
    if (!std::ranges::all_of(estimates, [](const Estimate& each) { return each.exact || each.most; }))
        return std::nullopt;
    Shape extents;
    extents.reserve(estimates.size());
    for (const Estimate& each : estimates) {
        const int64_t low = std::max(each.least.value_or(least), least);
        extents.push_back(each.exact ? *each.exact
                                     : builder.find_extent(element_of(integers, std::ssize(extents)), low,
                                                           std::max(*each.most, low)));
    }
    return extents;
}

bool may_hold_extents(const Tensor& tensor) {
    return !is_float(tensor.dtype()) && tensor.dtype() != DType::Bool && is_short(tensor.type());
}

Tensor found_within(const Tensor& integers, int64_t least, int64_t most) {
    Builder& builder = integers.builder();
    Shape extents;
    for (const Estimate& each : estimate(integers)) {
        if (each.exact) {
            extents.push_back(*each.exact);
            continue;
        }
        // A check of its own, so that the error says which bound to widen.
        const Tensor value = element_of(integers, std::ssize(extents));
        const Tensor inside = clamp(value, scalar_of(builder, least), scalar_of(builder, most));
        const Index is_outside = builder.find_extent(emit(Opcode::NotEqual, {value, inside}), 0, 1);
        const std::string fault = fmt::format("a size from data is outside the {}..{} that --dim allows", least, most);
        builder.add(Opcode::Check, {}, {{"zeros", Shape{is_outside}}, {"otherwise", fault}});
        extents.push_back(builder.find_extent(inside, least, most));
    }
    return cast(reshape(builder.extents(extents), integers.shape()), integers.dtype());
}

}  // namespace Mln::Import
