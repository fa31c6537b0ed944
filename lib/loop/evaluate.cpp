#include "loop/evaluate.hpp"

#include <array>
#include <unordered_map>

#include "loop/arithmetic.hpp"
#include "loop/syntax.hpp"

namespace Mln {
namespace {

/// A buffer with its layout worked out for the actual dimensions.
struct Memory {
    DType dtype = DType::Float32;
    std::vector<int64_t> shape, strides;
    int64_t offset = 0;
    size_t size = 0;  ///< One past the highest address.
    Elements* elements = nullptr;
    std::vector<bool> written;
    bool is_temporary = false;
};

/// Names never shadow, so each has one entry, which the next declaration of that name takes over.
class Evaluator {
public:
    explicit Evaluator(std::map<std::string, int64_t> dimensions) : indices_(std::move(dimensions)) {}

    void bind(const KernelBuffer& argument, Elements& elements) {
        Memory& memory = lay_out(argument, elements);
        memory.written.assign(elements.size(), true);
        if (elements.size() >= memory.size) return;
        if (argument.role != Role::Output)
            fail("argument {} needs {} elements, but has {}", argument.name, memory.size, elements.size());
        elements.resize(memory.size, convert(0.0, argument.dtype));
        memory.written.resize(memory.size, false);
    }

    void run(const Block& block) {
        for (const Statement& statement : block) std::visit([&](const auto& node) { run(node); }, statement.node);
    }

private:
    using Values = std::unordered_map<std::string, Scalar>;

    int64_t index(const Index& index) const { return index.evaluate(indices_); }

    Memory& lay_out(const KernelBuffer& buffer, Elements& elements) {
        Memory& memory = memories_[buffer.name] = {.dtype = buffer.dtype, .offset = index(buffer.offset)};
        for (const Index& extent : buffer.shape) memory.shape.push_back(index(extent));
        for (const Index& stride : buffer.strides.empty() ? dense_strides(buffer.shape) : buffer.strides)
            memory.strides.push_back(index(stride));
        memory.elements = &elements;
        if (std::ranges::any_of(memory.shape, [](int64_t extent) { return extent <= 0; })) return memory;
        Index first = memory.offset, last = memory.offset;
        for (size_t axis = 0; axis < memory.shape.size(); ++axis) {
            Index& end = memory.strides[axis] < 0 ? first : last;
            end = end + Index(memory.shape[axis] - 1) * memory.strides[axis];
        }
        if (index(first) < 0) fail("the layout of {} reaches before its memory", buffer.name);
        memory.size = index(last + 1);
        return memory;
    }

    std::string element_text(const Access& access) const {
        return access.buffer + "[" +
               join_as(access.indices, [&](const Index& each) { return std::to_string(index(each)); }) + "]";
    }

    size_t address(const Memory& memory, const Access& access) const {
        int64_t address = memory.offset;
        for (size_t axis = 0; axis < memory.shape.size(); ++axis) {
            const int64_t subscript = index(access.indices[axis]);
            if (subscript < 0 || subscript >= memory.shape[axis])
                fail("{} is outside the shape {}", element_text(access),
                     text_of(Shape(memory.shape.begin(), memory.shape.end())));
            address += subscript * memory.strides[axis];
        }
        return address;
    }

    bool all_hold(const Shape& conditions) const {
        return std::ranges::all_of(conditions, [&](const Index& each) { return index(each) >= 0; });
    }

    Scalar read(const Access& access) const {
        const Memory& memory = memories_.at(access.buffer);
        const size_t at = address(memory, access);
        if (!memory.written[at]) fail("{} is read before it is written", element_text(access));
        return convert((*memory.elements)[at], memory.dtype);
    }

    void write(const Access& access, const Scalar& value) {
        Memory& memory = memories_.at(access.buffer);
        const size_t at = address(memory, access);
        (*memory.elements)[at] = value;
        memory.written[at] = true;
    }

    Scalar value(const Expr& expr, const Values& variables) const {
        const auto operand = [&](size_t position) { return value(expr.operands[position], variables); };
        switch (expr.op) {
            case Op::Constant: return expr.constant;
            case Op::Variable: return variables.at(expr.variable);
            case Op::Index: return index(expr.indices.front());
            case Op::Load: return read(expr.access);
            case Op::Guard: return operand(all_hold(expr.indices) ? 0 : 1);
            case Op::Select: {
                const std::array all{operand(0), operand(1), operand(2)};
                return all[std::get<int64_t>(all[0]) != 0 ? 1 : 2];
            }
            default: {
                const Scalar first = operand(0);
                return calculate(expr, first, expr.operands.size() > 1 ? operand(1) : first);
            }
        }
    }

    void run(const Loop& loop) {
        const int64_t begin = index(loop.begin), end = index(loop.end);
        int64_t& variable = indices_[loop.variable];
        for (variable = begin; loop.stride > 0 ? variable < end : variable > end;) {
            run(loop.body);
            if (__builtin_add_overflow(variable, loop.stride, &variable)) break;
        }
    }

    void run(const If& branch) { run(index(branch.condition) >= 0 ? branch.then_block : branch.else_block); }

    void run(const Allocate& allocate) {
        Memory& memory = lay_out(allocate.buffer, temporaries_[allocate.buffer.name]);
        memory.elements->resize(memory.size);
        memory.written.assign(memory.size, false);
        memory.is_temporary = true;
    }

    void run(const Let& let) { values_[let.name] = value(let.value, values_); }

    void run(const LetIndex& let) {
        const int64_t found = std::get<int64_t>(value(let.value, values_)), limit = index(let.limit);
        if (found < 0 || found >= limit) fail("index {} is {}, which is outside 0..{}", let.name, found, limit);
        indices_[let.name] = found;
    }

    /// A temporary may take a copy of what was never written, as LocalStorage does, and is then as undefined.
    void run(const Store& store) {
        const Expr* chosen = &store.value;
        while (chosen->op == Op::Guard) chosen = &chosen->operands[all_hold(chosen->indices) ? 0 : 1];
        if (Memory& target = memories_.at(store.target.buffer); target.is_temporary && chosen->op == Op::Load) {
            const Memory& source = memories_.at(chosen->access.buffer);
            if (!source.written[address(source, chosen->access)]) {
                target.written[address(target, store.target)] = false;
                return;
            }
        }
        write(store.target, value(*chosen, values_));
    }

    void run(const Accumulate& step) {
        for (size_t i = 0; i < step.accumulators.size(); ++i) {
            pairs_['a' + std::to_string(i)] = read(step.accumulators[i]);
            pairs_['b' + std::to_string(i)] = value(step.values[i], values_);
        }
        for (size_t i = 0; i < step.accumulators.size(); ++i)
            write(step.accumulators[i], value(step.combiner.results[i], pairs_));
    }

    void run(const Prefetch&) {}
    void run(const Barrier&) {}

    std::map<std::string, int64_t> indices_;
    Values values_;
    Values pairs_;  ///< The variables of the current combiner.
    std::unordered_map<std::string, Memory> memories_;
    std::unordered_map<std::string, Elements> temporaries_;
};

}  // namespace

void evaluate(const Kernel& kernel, const std::map<std::string, int64_t>& dimensions, std::span<Elements> arguments) {
    const auto run = [&] {
        if (arguments.size() != kernel.arguments.size())
            fail("it takes {} argument(s), but has {}", kernel.arguments.size(), arguments.size());
        Evaluator evaluator(dimensions);
        for (size_t i = 0; i < arguments.size(); ++i) evaluator.bind(kernel.arguments[i], arguments[i]);
        evaluator.run(kernel.body);
    };
    Syntax::about([&] { return "kernel " + kernel.name; }, run);
}

}  // namespace Mln
