#include "loop/walk.hpp"

#include <algorithm>

#include "loop/strides.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

// Each of these serves const and mutable statements alike.

void each_block(auto& statement, const auto& visit) {
    if (auto* loop = statement.template as<Loop>()) visit(loop->body);
    if (auto* branch = statement.template as<If>()) {
        visit(branch->then_block);
        visit(branch->else_block);
    }
}

void each_subexpr(auto& expr, const auto& visit) {
    visit(expr);
    for (auto& operand : expr.operands) each_subexpr(operand, visit);
}

void each_expr(auto& statement, const auto& visit) {
    if (auto* let = statement.template as<Let>()) each_subexpr(let->value, visit);
    if (auto* let = statement.template as<LetIndex>()) each_subexpr(let->value, visit);
    if (auto* store = statement.template as<Store>()) each_subexpr(store->value, visit);
    if (auto* step = statement.template as<Accumulate>())
        for (auto& value : step->values) each_subexpr(value, visit);
}

void each_access(auto& statement, const auto& visit) {
    each_expr(statement, [&](auto& expr) {
        if (expr.op == Op::Load) visit(expr.access, Use::Read);
    });
    if (auto* store = statement.template as<Store>()) visit(store->target, Use::Write);
    if (auto* step = statement.template as<Accumulate>())
        for (auto& accumulator : step->accumulators) visit(accumulator, Use::Update);
}

void each_index(auto& statement, const auto& visit) {
    if (auto* loop = statement.template as<Loop>()) {
        visit(loop->begin);
        visit(loop->end);
    }
    if (auto* branch = statement.template as<If>()) visit(branch->condition);
    if (auto* let = statement.template as<LetIndex>()) visit(let->limit);
    if (auto* prefetch = statement.template as<Prefetch>()) visit(prefetch->offset);
    each_expr(statement, [&](auto& expr) { std::ranges::for_each(expr.indices, visit); });
    each_access(statement, [&](auto& access, Use) { std::ranges::for_each(access.indices, visit); });
}

bool holds(const Statement& statement, ElementId id) {
    bool found = statement.id == id;
    each_block(statement, [&](const Block& block) {
        found = found || std::ranges::any_of(block, [&](const Statement& inner) { return holds(inner, id); });
    });
    return found;
}

std::optional<Site> locate_in(const Block& block, ElementId id, Scope scope) {
    for (size_t position = 0; position < block.size(); ++position) {
        const Statement& statement = block[position];
        if (statement.id == id) return Site{&block, position, std::move(scope)};
        if (holds(statement, id)) {
            if (statement.as<Loop>()) scope.enter(statement);
            std::optional<Site> site;
            each_block(statement, [&](const Block& inner) {
                if (!site) site = locate_in(inner, id, scope);
            });
            return site;
        }
        scope.pass(statement);
    }
    return std::nullopt;
}

}  // namespace

void walk(std::span<const Statement> block, const std::function<void(const Statement&)>& visit) {
    for (const Statement& statement : block) {
        visit(statement);
        each_block(statement, [&](const Block& inner) { walk(inner, visit); });
    }
}

void walk_mutable(std::span<Statement> block, const std::function<void(Statement&)>& visit) {
    for (Statement& statement : block) {
        visit(statement);
        each_block(statement, [&](Block& inner) { walk_mutable(inner, visit); });
    }
}

void for_each_access(const Statement& statement, const std::function<void(const Access&, Use)>& visit) {
    each_access(statement, visit);
}

void for_each_expr(const Statement& statement, const std::function<void(const Expr&)>& visit) {
    each_expr(statement, visit);
}

void rewrite_accesses(std::span<Statement> block, const std::string& buffer,
                      const std::function<void(Access&)>& change) {
    walk_mutable(block, [&](Statement& statement) {
        each_access(statement, [&](Access& access, Use) {
            if (access.buffer == buffer) change(access);
        });
    });
}

void rewrite_indices(std::span<Statement> block, const std::function<Index(const Index&)>& change) {
    walk_mutable(block,
                 [&](Statement& statement) { each_index(statement, [&](Index& index) { index = change(index); }); });
}

void substitute(std::span<Statement> block, const std::map<std::string, Index>& values) {
    rewrite_indices(block, [&](const Index& index) { return index.substitute(values); });
}

const std::string* declared_name(const Statement& statement) {
    if (const auto* allocate = statement.as<Allocate>()) return &allocate->buffer.name;
    if (const auto* let = statement.as<Let>()) return &let->name;
    if (const auto* let = statement.as<LetIndex>()) return &let->name;
    return nullptr;
}

std::set<std::string> names_in(std::span<const Statement> block) {
    std::set<std::string> names;
    walk(block, [&](const Statement& statement) {
        if (const std::string* name = declared_name(statement)) names.insert(*name);
        if (const auto* loop = statement.as<Loop>()) names.insert(loop->variable);
        if (const auto* prefetch = statement.as<Prefetch>()) names.insert(prefetch->buffer);
        each_index(statement, [&](const Index& index) { names.merge(index.variables()); });
        each_access(statement, [&](const Access& access, Use) { names.insert(access.buffer); });
        each_expr(statement, [&](const Expr& expr) {
            if (expr.op == Op::Variable) names.insert(expr.variable);
        });
    });
    return names;
}

Scope::Scope(const Kernel& kernel) : ranges(kernel.dimensions) {
    for (const KernelBuffer& argument : kernel.arguments) buffers[argument.name] = &argument;
}

void Scope::pass(const Statement& statement) {
    if (const auto* allocate = statement.as<Allocate>()) buffers[allocate->buffer.name] = &allocate->buffer;
    if (const auto* let = statement.as<LetIndex>()) ranges.declare(let->name, {0, let->limit - 1});
}

void Scope::enter(const Statement& loop) {
    const auto& header = std::get<Loop>(loop.node);
    ranges.declare(header.variable, interval_of(header));
    loops.push_back(&loop);
}

Scope Scope::inside(const Statement& loop) const {
    Scope inner = *this;
    inner.enter(loop);
    return inner;
}

void walk_scoped(std::span<const Statement> block, Scope scope,
                 const std::function<void(const Statement&, const Scope&)>& visit) {
    for (const Statement& statement : block) {
        visit(statement, scope);
        each_block(statement, [&](const Block& inner) {
            walk_scoped(inner, statement.as<Loop>() ? scope.inside(statement) : scope, visit);
        });
        scope.pass(statement);
    }
}

const Statement* find_statement(const Kernel& kernel, ElementId id) {
    const Statement* found = nullptr;
    walk(kernel.body, [&](const Statement& statement) {
        if (statement.id == id) found = &statement;
    });
    return found;
}

Site locate(const Kernel& kernel, ElementId id) {
    std::optional<Site> site = locate_in(kernel.body, id, Scope(kernel));
    if (!site) bug("kernel {} has no statement #{}", kernel.name, id);
    return std::move(*site);
}

std::vector<Occurrence> occurrences(std::span<const Statement> block, const Scope& scope, const std::string& buffer) {
    std::vector<Occurrence> found;
    walk_scoped(block, scope, [&](const Statement& statement, const Scope& inner) {
        each_access(statement, [&](const Access& access, Use use) {
            if (access.buffer == buffer) found.push_back({&access, use, &statement, inner});
        });
    });
    return found;
}

bool bounds(const Loop& outer, const Loop& inner) {
    return inner.begin.uses(outer.variable) || inner.end.uses(outer.variable);
}

std::vector<const Statement*> perfect_nest(const Statement& outermost) {
    std::vector<const Statement*> nest;
    for (const Statement* statement = &outermost; statement->as<Loop>();) {
        nest.push_back(statement);
        const Block& body = statement->as<Loop>()->body;
        if (body.size() != 1) break;
        statement = &body.front();
    }
    return nest;
}

std::vector<const Loop*> parallel_nest(const Loop& outermost) {
    std::vector<const Loop*> nest{&outermost};
    while (nest.back()->body.size() == 1) {
        const Loop* next = nest.back()->body.front().as<Loop>();
        const auto bounds_next = [&](const Loop* outer) { return bounds(*outer, *next); };
        if (!next || next->binding != Binding::Parallel || std::ranges::any_of(nest, bounds_next)) break;
        nest.push_back(next);
    }
    return nest;
}

}  // namespace Mln
