// Finding and visiting the parts of a kernel.
#pragma once

#include "loop/kernel.hpp"

namespace Mln {

/// Visits each statement before those inside it.
void walk(std::span<const Statement> block, const std::function<void(const Statement&)>& visit);
void walk_mutable(std::span<Statement> block, const std::function<void(Statement&)>& visit);

enum class Use { Read, Write, Update };

/// Visits the accesses of a statement itself, not those of the statements inside it.
void for_each_access(const Statement& statement, const std::function<void(const Access&, Use)>& visit);
/// Likewise each expression and subexpression.
void for_each_expr(const Statement& statement, const std::function<void(const Expr&)>& visit);

/// These reach all depths.
void rewrite_accesses(std::span<Statement> block, const std::string& buffer,
                      const std::function<void(Access&)>& change);
void rewrite_indices(std::span<Statement> block, const std::function<Index(const Index&)>& change);
void substitute(std::span<Statement> block, const std::map<std::string, Index>& values);
/// Every variable and buffer that the statements mention, declared there or not.
std::set<std::string> names_in(std::span<const Statement> block);
/// The name that a statement gives to those after it in its block, if any.
const std::string* declared_name(const Statement& statement);

/// What a statement can see.
struct Scope {
    Ranges ranges;
    std::map<std::string, const KernelBuffer*> buffers;
    std::vector<const Statement*> loops;  ///< Outermost first.

    explicit Scope(const Kernel& kernel);
    /// Adds what a statement declares for those after it.
    void pass(const Statement& statement);
    /// Adds what a loop declares for its body.
    void enter(const Statement& loop);
    Scope inside(const Statement& loop) const;
};

void walk_scoped(std::span<const Statement> block, Scope scope,
                 const std::function<void(const Statement&, const Scope&)>& visit);

/// A statement with its surroundings. Any change to the kernel invalidates it.
struct Site {
    const Block* block;
    size_t position;
    Scope scope;

    const Statement& statement() const { return (*block)[position]; }
    const Loop* loop() const { return statement().as<Loop>(); }
    std::span<const Statement> alone() const { return {&statement(), 1}; }
};

/// Null if there is no such statement.
const Statement* find_statement(const Kernel& kernel, ElementId id);
/// The statement must exist.
Site locate(const Kernel& kernel, ElementId id);

/// An access with the statement that makes it, and that statement's scope.
struct Occurrence {
    const Access* access;
    Use use;
    const Statement* statement;
    Scope scope;
};

std::vector<Occurrence> occurrences(std::span<const Statement> block, const Scope& scope, const std::string& buffer);

/// Whether the bounds of `inner` use the variable of `outer`.
bool bounds(const Loop& outer, const Loop& inner);

/// A loop, its only child if that is a loop, and so on inwards.
std::vector<const Statement*> perfect_nest(const Statement& outermost);
/// A parallel loop, with the parallel loops that are perfectly nested in it and whose bounds do not depend on it.
/// Threads share the iterations of all these. Any other parallel loop inside them runs serially.
std::vector<const Loop*> parallel_nest(const Loop& outermost);

}  // namespace Mln
