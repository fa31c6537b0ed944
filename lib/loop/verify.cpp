// Verifies kernels in one walk.
#include "loop/verify.hpp"

#include <bit>
#include <cmath>

#include "loop/spelling.hpp"
#include "loop/strides.hpp"
#include "loop/syntax.hpp"
#include "loop/text.hpp"

namespace Mln {
namespace {

void require_type(const Expr& expr, DType dtype) {
    if (expr.dtype != dtype) fail("{} is {}, but must be {}", text_of(expr), name_of(expr.dtype), name_of(dtype));
}

size_t operand_count(Op op) {
    if (op >= Op::Neg) return Syntax::spelling_of(op).operand_count;
    return op == Op::Guard ? 2 : op == Op::Cast || op == Op::Bitcast ? 1 : 0;
}

void check_constant(const Expr& expr) {
    const double* real = std::get_if<double>(&expr.constant);
    if (real && std::isnan(*real) && is_float(expr.dtype)) return;
    if (convert(expr.constant, expr.dtype) != expr.constant)
        fail("the constant {} is not a value of its type", text_of(expr));
}

/// The types of a Guard, or of an Op from Neg on.
void check_operation(const Expr& expr) {
    const DType common = expr.operands.back().dtype;
    for (const Expr& operand : expr.operands)
        require_type(operand, expr.op == Op::Select && &operand == expr.operands.data() ? DType::Bool : common);
    require_type(expr, expr.op == Op::Less || expr.op == Op::Equal ? DType::Bool : common);
    const bool of_floats = (expr.op >= Op::Sqrt && expr.op <= Op::Round) || expr.op == Op::Pow || expr.op == Op::Atan2;
    const bool shifts = expr.op == Op::ShiftLeft || expr.op == Op::ShiftRight;
    const bool of_bits = shifts || (expr.op >= Op::And && expr.op <= Op::Xor);
    if (is_float(common) ? of_bits : of_floats || (shifts && common == DType::Bool))
        fail("{} needs {}, but has {}", Syntax::spelling_of(expr.op).text, of_floats ? "a float" : "an integer",
             name_of(common));
}

void check_bitcast(const Expr& expr) {
    const DType from = expr.operands[0].dtype;
    if (bits_of(from) != bits_of(expr.dtype))
        fail("{} and {} have different widths", name_of(from), name_of(expr.dtype));
}

class Verifier {
public:
    explicit Verifier(const Kernel& kernel) : kernel_(kernel) {}

    void run() {
        if (!is_identifier(kernel_.name)) fail("its name is not an identifier");
        for (const Dimension& dimension : kernel_.dimensions) declare(dimension.name, {Kind::Dimension});
        for (const KernelBuffer& argument : kernel_.arguments) {
            if (argument.role == Role::Temporary) fail("argument {} cannot be a temporary", argument.name);
            if (argument.space != MemorySpace::Global) fail("argument {} must be in global memory", argument.name);
            declare_buffer(argument);
        }
        check_block(kernel_.body);
    }

    /// Where the walk is, for an error's message.
    std::string subject() const {
        const std::string kernel = "kernel " + kernel_.name;
        return statement_ ? fmt::format("{}, #{} {}", kernel, statement_->id, type_of(*statement_)) : kernel;
    }

private:
    enum class Kind { Dimension, Index, Value, Buffer };

    struct Symbol {
        Kind kind;
        DType dtype = DType::Int64;
        const KernelBuffer* buffer = nullptr;
        size_t loops_around = 0;
        Interval interval;  ///< Of an Index.
    };
    using Symbols = std::map<std::string, Symbol>;

    void declare(const std::string& name, Symbol symbol) {
        if (!is_identifier(name)) fail("the name {} is not an identifier", quote(name));
        const auto [entry, fresh] = symbols_.emplace(name, std::move(symbol));
        if (!fresh) fail("{} is already declared", name);
        declared_.push_back(entry);
    }

    /// Forgets all but the first `count` names.
    void leave(size_t count) {
        for (; declared_.size() > count; declared_.pop_back()) symbols_.erase(declared_.back());
    }

    const Symbol* find(const std::string& name, Kind kind) const {
        const auto found = symbols_.find(name);
        return found != symbols_.end() && found->second.kind == kind ? &found->second : nullptr;
    }

    Ranges ranges() const {
        Ranges ranges(kernel_.dimensions);
        for (const auto& entry : declared_)
            if (entry->second.kind == Kind::Index) ranges.declare(entry->first, entry->second.interval);
        return ranges;
    }

    void declare_buffer(const KernelBuffer& buffer) {
        const auto check_layout = [&](const Index& index, std::span<const std::string> axes = {}) {
            for (const std::string& name : index.variables())
                if (!find(name, Kind::Dimension) && std::ranges::count(axes, name) == 0)
                    fail("the layout of {} uses {}, which is not a dimension", buffer.name, name);
        };
        for (const Index& extent : buffer.shape) {
            check_layout(extent);
            if (extent.constant().value_or(0) < 0) fail("{} has the negative extent {}", buffer.name, extent);
            if (buffer.space >= MemorySpace::Private && !extent.constant())
                fail("{} is private, so its shape must be constant", buffer.name);
        }
        if (!buffer.strides.empty() && buffer.strides.size() != buffer.shape.size())
            fail("{} has rank {}, but {} stride(s)", buffer.name, buffer.shape.size(), buffer.strides.size());
        std::ranges::for_each(buffer.strides, check_layout);
        check_layout(buffer.offset);
        if (const std::optional<Packing>& packing = buffer.packing) {
            if (packing->axes.size() != buffer.shape.size() || packing->indices.size() != packing->source_shape.size())
                fail("the packing of {} must name each axis, and index each axis of its source", buffer.name);
            std::ranges::for_each(packing->source_shape, check_layout);
            for (const Index& index : packing->indices) check_layout(index, packing->axes);
        }
        declare(buffer.name, {Kind::Buffer, buffer.dtype, &buffer, loops_.size()});
    }

    void check_index(const Index& index) const {
        for (const std::string& name : index.variables())
            if (!find(name, Kind::Index) && !find(name, Kind::Dimension)) fail("no index {} is in scope", name);
    }

    const Symbol& check_buffer(const std::string& name) const {
        const Symbol* symbol = find(name, Kind::Buffer);
        if (!symbol) fail("no buffer {} is in scope", name);
        return *symbol;
    }

    const Symbol& check_access(const Access& access) const {
        const Symbol& symbol = check_buffer(access.buffer);
        if (const size_t rank = symbol.buffer->shape.size(); access.indices.size() != rank)
            fail("{} has rank {}, but {} subscript(s)", access.buffer, rank, access.indices.size());
        for (const Index& index : access.indices) check_index(index);
        return symbol;
    }

    const Symbol& check_write(const Access& target, const Expr& value) const {
        const Symbol& symbol = check_access(target);
        if (symbol.buffer->role == Role::Input || symbol.buffer->role == Role::Constant)
            fail("it writes to {}, which is read-only", target.buffer);
        check_expr(value);
        require_type(value, symbol.dtype);
        return symbol;
    }

    void check_expr(const Expr& expr) const {
        if (expr.operands.size() != operand_count(expr.op) || (expr.op == Op::Index && expr.indices.size() != 1))
            fail("an expression has the wrong number of operands");
        for (const Expr& operand : expr.operands) check_expr(operand);
        for (const Index& index : expr.indices) check_index(index);
        switch (expr.op) {
            case Op::Constant: return check_constant(expr);
            case Op::Variable:
                if (const Symbol* symbol = find(expr.variable, Kind::Value)) return require_type(expr, symbol->dtype);
                fail("no value {} is in scope", expr.variable);
            case Op::Index: return require_type(expr, DType::Int64);
            case Op::Load: return require_type(expr, check_access(expr.access).dtype);
            case Op::Cast: return;
            case Op::Bitcast: return check_bitcast(expr);
            default: return check_operation(expr);
        }
    }

    void check_block(const Block& block) {
        const size_t outside = declared_.size();
        for (const Statement& statement : block) {
            statement_ = &statement;
            if (statement.id == 0 || !ids_.insert(statement.id).second) fail("it needs an id of its own");
            const bool in_vector = !loops_.empty() && loops_.back()->binding == Binding::Vector;
            if (in_vector && (statement.as<Loop>() || statement.as<Allocate>()))
                fail("it cannot be inside the vector loop over {}", loops_.back()->variable);
            std::visit([&](const auto& node) { check(node); }, statement.node);
        }
        leave(outside);
    }

    void check_binding(const Loop& loop) const {
        if (loop.binding == Binding::Parallel && loop.kind != LoopKind::Map) fail("only a map can be parallel");
        if (loop.binding == Binding::Vector && loop.kind == LoopKind::For)
            fail("only a map or a reduce can be a vector loop");
        const bool power_of_two = loop.lanes > 0 && std::has_single_bit(static_cast<uint64_t>(loop.lanes));
        const bool counts =
            is_thread(loop.binding) || loop.binding == Binding::Pipelined || loop.binding == Binding::Dot;
        if (loop.binding == Binding::Vector ? !power_of_two : loop.lanes < 1 || loop.lanes > (counts ? 1024 : 1))
            fail("it cannot have {} lanes", loop.lanes);
        if (loop.binding == Binding::Unroll && !loop.extent().constant() && !ranges().upper_bound(loop.extent()))
            fail("it is unrolled, but its trip count {} has no constant bound", loop.extent());
    }

    void check(const Loop& loop) {
        check_index(loop.begin);
        check_index(loop.end);
        if (loop.stride == 0 || loop.stride < -INT32_MAX || loop.stride > INT32_MAX)
            fail("its stride must fit 32 bits, and not be 0");
        if (loop.stride != 1 && loop.binding != Binding::Serial) fail("only a loop of stride 1 can be bound");
        check_binding(loop);
        const size_t outside = declared_.size();
        declare(loop.variable, {.kind = Kind::Index, .interval = interval_of(loop)});
        loops_.push_back(&loop);
        check_block(loop.body);
        loops_.pop_back();
        leave(outside);
    }

    void check(const If& branch) {
        check_index(branch.condition);
        check_block(branch.then_block);
        check_block(branch.else_block);
    }

    void check(const Allocate& allocate) {
        if (allocate.buffer.role != Role::Temporary) fail("{} must be a temporary", allocate.buffer.name);
        declare_buffer(allocate.buffer);
    }

    void check(const Let& let) {
        check_expr(let.value);
        declare(let.name, {Kind::Value, let.value.dtype});
    }

    void check(const LetIndex& let) {
        check_expr(let.value);
        require_type(let.value, DType::Int64);
        check_index(let.limit);
        declare(let.name, {.kind = Kind::Index, .interval = {0, let.limit - 1}});
    }

    void check(const Store& store) const { check_write(store.target, store.value); }

    void check(const Accumulate& step) const {
        const size_t count = step.accumulators.size();
        const auto& [identities, results] = step.combiner;
        if (count == 0 || step.values.size() != count || identities.size() != count || results.size() != count)
            fail("it needs accumulators, and for each one value, one result and one identity");
        // A combiner sees its own variables and nothing of the kernel.
        Verifier combiner(kernel_);
        for (size_t i = 0; i < count; ++i) {
            check_accumulator(step.accumulators[i], check_write(step.accumulators[i], step.values[i]));
            combiner.check_expr(identities[i]);
            require_type(identities[i], step.values[i].dtype);
        }
        for (size_t i = 0; i < count; ++i)
            for (const char side : {'a', 'b'})
                combiner.declare(side + std::to_string(i), {Kind::Value, step.values[i].dtype});
        for (size_t i = 0; i < count; ++i) {
            combiner.check_expr(results[i]);
            require_type(results[i], step.values[i].dtype);
        }
    }

    void check_accumulator(const Access& accumulator, const Symbol& symbol) const {
        for (const Loop* loop : std::span(loops_).subspan(symbol.loops_around))
            for (const Index& index : accumulator.indices)
                if (loop->kind == LoopKind::Reduce && index.uses(loop->variable))
                    fail("the accumulator {} depends on {}, which is being reduced", accumulator.buffer,
                         loop->variable);
    }

    void check(const Prefetch& prefetch) const {
        const KernelBuffer& buffer = *check_buffer(prefetch.buffer).buffer;
        if (buffer.role == Role::Temporary && (buffer.space != MemorySpace::Global || kernel_.device != Device::Local))
            fail("only an argument or a CPU's scratch can be prefetched");
        check_index(prefetch.offset);
    }

    void check(const Barrier&) const {}

    const Kernel& kernel_;
    Symbols symbols_;
    std::vector<Symbols::iterator> declared_;  ///< In the order of declaration.
    std::vector<const Loop*> loops_;
    std::set<ElementId> ids_;
    const Statement* statement_ = nullptr;
};

}  // namespace

void verify(const Kernel& kernel) {
    Verifier verifier(kernel);
    Syntax::about([&] { return verifier.subject(); }, [&] { verifier.run(); });
}

}  // namespace Mln
