#include "frontend/custom/shape_rule.hpp"

#include <deque>

#include "support/diagnostic.hpp"
#include "support/overloaded.hpp"

namespace Mln {
namespace {

constexpr int64_t most_values = 64;
constexpr size_t most_axes = 64;

/// The attributes as C sees them. It points into them.
class AttributeList {
public:
    explicit AttributeList(const CustomAttributes& attributes) {
        for (const auto& [name, value] : attributes) add(name, value);
        list_.push_back({});
    }

    const mln_attribute* data() const { return list_.data(); }

private:
    void add(const std::string& name, const CustomValue& value) {
        mln_attribute& attribute = list_.emplace_back();
        attribute.name = name.c_str();
        attribute.count = std::visit([](const auto& items) { return items.size(); }, value);
        std::visit(Overloaded{
                       [&](const std::vector<int64_t>& integers) { attribute.integers = integers.data(); },
                       [&](const std::vector<double>& reals) { attribute.reals = reals.data(); },
                       [&](const std::string& bytes) { attribute.bytes = bytes.c_str(); },
                       [&](const std::vector<std::string>& strings) { attribute.strings = pointers_to(strings); },
                   },
                   value);
    }

    const char* const* pointers_to(const std::vector<std::string>& strings) {
        std::vector<const char*>& pointers = strings_.emplace_back();
        for (const std::string& each : strings) pointers.push_back(each.c_str());
        return pointers.data();
    }

    std::vector<mln_attribute> list_;
    std::deque<std::vector<const char*>> strings_;
};

/// The compiler's side of one mln_shape_call.
class Conversation {
public:
    Conversation(const Ranges& ranges, size_t output_count) : ranges_(ranges), results_(output_count) {}

    RuleAnswer ask(const mln_operator& definition, const CustomAttributes& options,
                   std::span<const std::optional<RuleInput>> inputs) {
        const AttributeList attributes(options);
        std::vector<mln_operand_type> types;
        for (const std::optional<RuleInput>& input : inputs)
            types.push_back(input ? describe(*input) : mln_operand_type{.dtype = MLN_OMITTED});
        const mln_shape_call call{sizeof call,     &definition, attributes.data(), types.data(),  types.size(),
                                  results_.size(), set_output,  compute,           require_equal, this};
        if (const char* refusal = definition.shape(&call)) fail("its provider refuses it: {}", refusal);
        if (misuse_) fail("its provider's shape rule is at fault: {}", *misuse_);
        for (size_t i = 0; i < results_.size(); ++i) {
            if (!results_[i]) fail("it has {} outputs, but its provider gives no output {}", results_.size(), i);
            answer_.results.push_back(*results_[i]);
        }
        return std::move(answer_);
    }

private:
    mln_operand_type describe(const RuleInput& input) {
        const TensorType& type = input.type;
        if (bits_of(type.dtype) < 8) fail("a custom operator cannot take {}", name_of(type.dtype));
        return {static_cast<int32_t>(type.dtype), type.shape.size(), lend(type.shape),
                input.values ? lend(*input.values) : nullptr};
    }

    /// Never null, so that an empty list of values is still a known one.
    const mln_extent* lend(const Shape& shape) {
        std::vector<mln_extent>& extents = lent_.emplace_back(shape.size() + 1);
        for (size_t i = 0; i < shape.size(); ++i) extents[i] = extent_of(shape[i]);
        return extents.data();
    }

    mln_extent extent_of(const Index& index) {
        const Index simple = ranges_.simplify(index);
        if (simple.constant()) return {*simple.constant(), 0};
        formulas_.push_back(simple);
        return {ranges_.upper_bound(simple).value_or(INT64_MAX), std::ssize(formulas_)};
    }

    Index index_of(mln_extent extent) const {
        if (extent.open == 0) return extent.value;
        if (extent.open < 0 || extent.open > std::ssize(formulas_)) fail("it makes up an open extent");
        const Index& formula = formulas_[extent.open - 1];
        if (extent.value != ranges_.upper_bound(formula).value_or(INT64_MAX))
            fail("it changes the value of the open extent {}; `compute` does arithmetic on those", formula);
        return formula;
    }

    Index combine(int32_t operation, const Index& a, const Index& b) const {
        switch (operation) {
            case MLN_EXTENT_ADD: return a + b;
            case MLN_EXTENT_SUBTRACT: return a - b;
            case MLN_EXTENT_MULTIPLY: return a * b;
            case MLN_EXTENT_LESSER: return min(a, b);
            case MLN_EXTENT_GREATER: return max(a, b);
            case MLN_EXTENT_DIVIDE:
                if (!ranges_.proves_at_most(1, b)) fail("it divides by {}, which can be less than 1", b);
                return a / b;
            default: fail("there is no operation {} on extents", operation);
        }
    }

    void set(size_t output, int32_t dtype, size_t rank, const mln_extent* shape) {
        if (output >= results_.size()) fail("it sets output {}, but the node has {}", output, results_.size());
        if (dtype < 0 || dtype > MLN_BOOL || bits_of(static_cast<DType>(dtype)) < 8)
            fail("it gives output {} the dtype {}, which a custom operator cannot have", output, dtype);
        if (rank > most_axes || (rank > 0 && !shape)) fail("it gives output {} no shape of rank {}", output, rank);
        TensorType& type = results_[output].emplace(TensorType{static_cast<DType>(dtype)});
        for (const mln_extent extent : std::span(shape, rank)) type.shape.push_back(index_of(extent));
    }

    /// No exception may pass through the provider's code, so the first is kept for later.
    static void guarded(const mln_shape_call* call, const std::function<void(Conversation&)>& action) {
        Conversation& self = *static_cast<Conversation*>(call->compiler);
        try {
            action(self);
        } catch (const Error& error) {
            if (!self.misuse_) self.misuse_ = error.diagnostics().front().message;
        }
    }

    static void set_output(const mln_shape_call* call, size_t output, int32_t dtype, size_t rank,
                           const mln_extent* shape) {
        guarded(call, [&](Conversation& self) { self.set(output, dtype, rank, shape); });
    }

    static mln_extent compute(const mln_shape_call* call, int32_t operation, mln_extent a, mln_extent b) {
        mln_extent result{1, 0};
        guarded(call, [&](Conversation& self) {
            result = self.extent_of(self.combine(operation, self.index_of(a), self.index_of(b)));
        });
        return result;
    }

    static void require_equal(const mln_shape_call* call, mln_extent a, mln_extent b, const char* what) {
        guarded(call, [&](Conversation& self) {
            self.answer_.equalities.push_back({self.index_of(a), self.index_of(b), what ? what : "two extents"});
        });
    }

    const Ranges& ranges_;
    std::vector<std::optional<TensorType>> results_;
    RuleAnswer answer_;
    std::vector<Index> formulas_;  ///< Of the open extents, whose numbers count from 1.
    std::deque<std::vector<mln_extent>> lent_;
    std::optional<std::string> misuse_;
};

}  // namespace

bool shows_values(const TensorType& type) {
    return !is_float(type.dtype) && type.dtype != DType::Bool &&
           product(type.shape).constant().value_or(most_values + 1) <= most_values;
}

RuleAnswer ask_shape_rule(const mln_operator& definition, const RuleQuestion& question) {
    if (!definition.shape) fail("its provider gives it no shape rule");
    if (question.output_count == 0) fail("it has no outputs");
    return Conversation(question.ranges, question.output_count).ask(definition, question.options, question.inputs);
}

}  // namespace Mln
