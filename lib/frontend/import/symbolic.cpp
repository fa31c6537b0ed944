#include "frontend/import/symbolic.hpp"

#include <algorithm>
#include <cmath>

#include "frontend/import/fraction.hpp"
#include "support/diagnostic.hpp"
#include "support/limits.hpp"

namespace Mln::Import {
namespace {

constexpr int64_t most_steps = 1 << 20;

/// Gives up by throwing Error.
class Evaluator {
public:
    explicit Evaluator(const Ranges& ranges) : ranges_(ranges) {}

    Numbers& bind(const KernelBuffer& buffer, Numbers elements) {
        const int64_t count = constant(product(buffer.shape));
        spend(count);
        elements.resize(count, convert(0.0, buffer.dtype));
        return (memories_[buffer.name] = {&buffer, std::move(elements)}).elements;
    }

    void run(const Block& block) {
        spend(1);
        for (const Statement& statement : block) std::visit([&](const auto& node) { run(node); }, statement.node);
    }

private:
    using Values = std::map<std::string, Number>;
    struct Memory {
        const KernelBuffer* buffer = nullptr;
        Numbers elements;
    };

    void spend(int64_t steps) {
        if (steps > steps_left_) fail("it takes too long");
        steps_left_ -= steps;
    }

    int64_t constant(const Index& index) const { return ranges_.simplify(index.substitute(indices_)).evaluate({}); }

    Number& element(const Access& access) {
        Memory& memory = memories_.at(access.buffer);
        const int64_t address = constant(address_of(*memory.buffer, access.indices));
        if (address < 0 || address >= std::ssize(memory.elements)) fail("a subscript is out of range");
        return memory.elements[address];
    }

    Number value(const Expr& expr, const Values& variables) {
        if (expr.op == Op::Constant) return expr.constant;
        if (expr.op == Op::Variable) return variables.at(expr.variable);
        if (expr.op == Op::Index) return simplified({expr.indices[0].substitute(indices_)}, expr.dtype, ranges_);
        if (expr.op == Op::Load) return element(expr.access);
        if (expr.op == Op::Guard) {
            const bool holds =
                std::ranges::all_of(expr.indices, [&](const Index& each) { return constant(each) >= 0; });
            return value(expr.operands[holds ? 0 : 1], variables);
        }
        Numbers operands;
        for (const Expr& operand : expr.operands) operands.push_back(value(operand, variables));
        return calculate(expr, operands, ranges_);
    }

    void run(const Loop& loop) {
        for (int64_t i = constant(loop.begin), end = constant(loop.end); i < end; ++i) {
            indices_[loop.variable] = i;
            run(loop.body);
        }
    }

    void run(const If& branch) { run(constant(branch.condition) >= 0 ? branch.then_block : branch.else_block); }
    void run(const Allocate& allocate) { bind(allocate.buffer, {}); }
    void run(const Let& let) { values_[let.name] = value(let.value, values_); }
    void run(const Store& store) { element(store.target) = value(store.value, values_); }

    void run(const LetIndex& let) {
        const int64_t found = ranges_.simplify(as_index(value(let.value, values_)).value()).evaluate({});
        if (found < 0 || found >= constant(let.limit)) fail("an index is out of range");
        indices_[let.name] = found;
    }

    void run(const Accumulate& step) {
        Values pairs;
        for (size_t i = 0; i < step.accumulators.size(); ++i) {
            pairs[fmt::format("a{}", i)] = element(step.accumulators[i]);
            pairs[fmt::format("b{}", i)] = value(step.values[i], values_);
        }
        for (size_t i = 0; i < step.accumulators.size(); ++i)
            element(step.accumulators[i]) = value(step.combiner.results[i], pairs);
    }

    void run(const Prefetch&) {}
    void run(const Barrier&) {}

    const Ranges& ranges_;
    int64_t steps_left_ = most_steps;
    std::map<std::string, Index> indices_;
    Values values_;
    std::map<std::string, Memory> memories_;
};

}  // namespace

std::optional<std::vector<Numbers>> evaluate_symbolically(const Kernel& kernel, const Ranges& ranges,
                                                          std::vector<Numbers> inputs) try {
    Evaluator evaluator(ranges);
    std::vector<const Numbers*> outputs;
    for (size_t i = 0; i < kernel.arguments.size(); ++i) {
        if (i < inputs.size())
            evaluator.bind(kernel.arguments[i], std::move(inputs[i]));
        else
            outputs.push_back(&evaluator.bind(kernel.arguments[i], {}));
    }
    evaluator.run(kernel.body);
    std::vector<Numbers> results;
    results.reserve(outputs.size());
    for (const Numbers* output : outputs) results.push_back(*output);
    return results;
} catch (const Exhausted&) {
    throw;
} catch (const Error&) {
    return std::nullopt;
}

std::optional<Index> as_index(const Number& number) {
    if (const auto* fraction = std::get_if<Fraction>(&number))
        return fraction->denominator == 1 ? std::optional(fraction->numerator) : std::nullopt;
    const auto& scalar = std::get<Scalar>(number);
    const auto* real = std::get_if<double>(&scalar);
    if (real && *real != std::floor(*real)) return std::nullopt;
    return std::get<int64_t>(convert(scalar, DType::Int64));
}

}  // namespace Mln::Import
