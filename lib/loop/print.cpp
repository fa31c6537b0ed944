// Prints expressions and kernels, one statement to a line, leaving out what is default.
#include "loop/spelling.hpp"
#include "loop/syntax.hpp"
#include "loop/text.hpp"
#include "support/hash.hpp"

namespace Mln {
namespace {

using namespace Syntax;

std::string access_text(const Access& access) {
    return access.buffer + text_of(access.indices);
}

std::string exprs_text(const std::vector<Expr>& exprs) {
    return "(" + join_as(exprs, [](const Expr& expr) { return text_of(expr); }) + ")";
}

/// `condition >= 0`, with the negative terms moved to the right.
std::string condition_text(const Index& condition) {
    std::vector<Index::Term> positive(condition.terms().begin(), condition.terms().end());
    std::erase_if(positive, [](const Index::Term& term) { return term.coefficient < 0; });
    const Index left(std::move(positive));
    return fmt::format("{} >= {}", left, left - condition);
}

std::string constant_text(const Scalar& value, DType dtype) {
    const int64_t* integer = std::get_if<int64_t>(&value);
    if (integer && dtype == DType::Bool) return *integer != 0 ? "true" : "false";
    const std::string number = !integer                 ? exact_real_text(std::get<double>(value), dtype)
                               : dtype == DType::UInt64 ? std::to_string(static_cast<uint64_t>(*integer))
                                                        : std::to_string(*integer);
    return dtype == (integer ? DType::Int64 : DType::Float32) ? number : fmt::format("{}:{}", number, name_of(dtype));
}

Precedence precedence_of(const Expr& expr) {
    return expr.op < Op::Neg ? Precedence::Call : spelling_of(expr.op).precedence;
}

std::string operation_text(const Expr& expr) {
    const auto operand = [&](size_t position, bool bare) {
        const std::string text = text_of(expr.operands[position]);
        return bare ? text : "(" + text + ")";
    };
    const auto [op, word, precedence, count] = spelling_of(expr.op);
    if (precedence == Precedence::Call || expr.operands.size() != count)
        return fmt::format("{}{}", word, exprs_text(expr.operands));
    const Precedence first = precedence_of(expr.operands[0]);
    // Without parentheses, the sign would be read as part of a constant.
    if (op == Op::Neg) return "-" + operand(0, first == Precedence::Call && expr.operands[0].op != Op::Constant);
    const bool chains = first == precedence && precedence != Precedence::Comparison;
    return fmt::format("{} {} {}", operand(0, first > precedence || chains), word,
                       operand(1, precedence_of(expr.operands[1]) > precedence));
}

std::string buffer_text(const KernelBuffer& buffer) {
    std::string text = fmt::format("{}: {}{}", buffer.name, name_of(buffer.dtype), text_of(buffer.shape));
    if (buffer.space != MemorySpace::Global) text += " " + word_of(buffer.space, space_words);
    if (!buffer.strides.empty()) text += " strides(" + join_as(buffer.strides, std::mem_fn(&Index::text)) + ")";
    if (buffer.offset != 0) text += fmt::format(" offset({})", buffer.offset);
    if (const std::optional<Packing>& packing = buffer.packing)
        text += fmt::format(" packed([{}] -> {} of {})", join(packing->axes), text_of(packing->indices),
                            text_of(packing->source_shape));
    return text;
}

std::string argument_text(const KernelBuffer& argument) {
    return (argument.role == Role::Input ? "" : word_of(argument.role, role_words) + " ") + buffer_text(argument);
}

// What follows a statement's id on its line.

std::string head(const Loop& loop) {
    std::string text = fmt::format("{} {} in {}..{}", word_of(loop.kind, Words<3>{"for", "map", "reduce"}),
                                   loop.variable, loop.begin, loop.end);
    if (loop.stride != 1) text += fmt::format(" by {}", loop.stride);
    if (loop.binding == Binding::Serial) return text;
    const std::string bound = text + " " + word_of(loop.binding, binding_words);
    return loop.binding == Binding::Vector || loop.lanes != 1 ? fmt::format("{}({})", bound, loop.lanes) : bound;
}

std::string head(const If& branch) {
    return "if " + condition_text(branch.condition);
}

std::string head(const Allocate& allocate) {
    return "allocate " + buffer_text(allocate.buffer);
}

std::string head(const Let& let) {
    return fmt::format("let {} = {}", let.name, text_of(let.value));
}

std::string head(const LetIndex& let) {
    return fmt::format("index {} = {} in 0..{}", let.name, text_of(let.value), let.limit);
}

std::string head(const Store& store) {
    return fmt::format("{} = {}", access_text(store.target), text_of(store.value));
}

std::string head(const Accumulate& step) {
    const std::string targets = join_as(step.accumulators, access_text);
    if (const std::optional<Op> op = simple_op(step.combiner); op && step.values.size() == 1)
        return fmt::format("{} {}= {}", targets, spelling_of(*op).text, text_of(step.values[0]));
    return fmt::format("accumulate ({}) with {} by {} identity {}", targets, exprs_text(step.values),
                       exprs_text(step.combiner.results), exprs_text(step.combiner.identities));
}

std::string head(const Prefetch& prefetch) {
    return fmt::format("prefetch {} at {}", prefetch.buffer, prefetch.offset);
}

std::string head(const Barrier&) {
    return "barrier";
}

void print_block(Writer& out, const Block& block) {
    for (const Statement& statement : block) {
        const std::string line = (statement.id != 0 ? fmt::format("#{} ", statement.id) : "") +
                                 std::visit([](const auto& node) { return head(node); }, statement.node);
        if (const auto* loop = statement.as<Loop>()) {
            out.open(line);
            print_block(out, loop->body);
            out.close();
        } else if (const auto* branch = statement.as<If>()) {
            out.open(line);
            print_block(out, branch->then_block);
            if (!branch->else_block.empty()) out.reopen("else");
            print_block(out, branch->else_block);
            out.close();
        } else {
            out.line(line);
        }
    }
}

std::string kernel_text(const Kernel& kernel, std::string_view name) {
    Writer out;
    out.open(fmt::format("kernel {}({}){}{}", name, join_as(kernel.arguments, argument_text),
                         kernel.exact ? " exact" : "",
                         kernel.device == Device::Local ? "" : " on " + word_of(kernel.device, device_words)));
    for (const Dimension& dimension : kernel.dimensions) out.line("dimension " + text_of(dimension));
    print_block(out, kernel.body);
    out.close();
    return out.text();
}

}  // namespace

std::string text_of(const Expr& expr) {
    switch (expr.op) {
        case Op::Constant: return constant_text(expr.constant, expr.dtype);
        case Op::Variable: return (std::ranges::count(literal_words, expr.variable) != 0 ? "$" : "") + expr.variable;
        case Op::Index: return fmt::format("index({})", expr.indices.at(0));
        case Op::Load: return access_text(expr.access);
        case Op::Guard:
            return fmt::format("when({}) {{ {} }} else {{ {} }}", join_as(expr.indices, condition_text),
                               text_of(expr.operands.at(0)), text_of(expr.operands.at(1)));
        case Op::Cast: return fmt::format("{}{}", name_of(expr.dtype), exprs_text(expr.operands));
        case Op::Bitcast: return fmt::format("bitcast({}, {})", name_of(expr.dtype), text_of(expr.operands.at(0)));
        default: return operation_text(expr);
    }
}

std::string text_of(const Kernel& kernel) {
    return kernel_text(kernel, kernel.name);
}

std::string structural_hash(const Kernel& kernel) {
    return hash_of(kernel_text(kernel, ""));
}

}  // namespace Mln
