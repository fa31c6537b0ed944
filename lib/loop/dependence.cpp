#include "loop/dependence.hpp"

#include <isl/options.h>
#include <isl/set.h>

#include <algorithm>

#include "loop/strides.hpp"
#include "loop/walk.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

/// isl gives up after this many of its steps, which does not depend on the machine or its load.
constexpr unsigned long most_operations = 1'000'000;

/// An access, with the indices that are at least 0 wherever it happens.
struct Touch {
    const Access* access;
    Use use;
    Shape facts;
};

void add_bounds(Shape& facts, const std::string& variable, const Index& begin, const Index& end) {
    facts.push_back(Index::variable(variable) - begin);
    facts.push_back(end - 1 - Index::variable(variable));
}

void add_bounds(Shape& facts, const Loop& loop) {
    const auto [lowest, highest] = interval_of(loop);
    add_bounds(facts, loop.variable, lowest, highest + 1);
}

Shape with(Shape facts, Index fact) {
    facts.push_back(std::move(fact));
    return facts;
}

void collect(std::span<const Statement> block, Shape facts, std::map<std::string, std::vector<Touch>>& touches) {
    for (const Statement& statement : block) {
        for_each_access(
            statement, [&](const Access& access, Use use) { touches[access.buffer].push_back({&access, use, facts}); });
        if (const auto* let = statement.as<LetIndex>()) add_bounds(facts, let->name, 0, let->limit);
        if (const auto* branch = statement.as<If>()) {
            collect(branch->then_block, with(facts, branch->condition), touches);
            collect(branch->else_block, with(facts, -branch->condition - 1), touches);
        }
        if (const auto* loop = statement.as<Loop>()) {
            Shape inner = facts;
            add_bounds(inner, *loop);
            collect(loop->body, std::move(inner), touches);
        }
    }
}

Shape facts_around(const Kernel& kernel, const Scope& scope) {
    Shape facts;
    for (const Dimension& dimension : kernel.dimensions) {
        add_bounds(facts, dimension.name, dimension.min, Index(dimension.max) + 1);
        facts.push_back(-(Index::variable(dimension.name) % dimension.multiple_of));
    }
    for (const Statement* outer : scope.loops) add_bounds(facts, std::get<Loop>(outer->node));
    return facts;
}

enum class Iteration { First, Second };

/// A set of pairs of iterations, in isl's notation. The variables around the nest are its parameters.
/// A term that is not affine becomes a further unknown, which can only add pairs.
class Pairs {
public:
    explicit Pairs(const Ranges& outer) : outer_(outer) {}

    void assume(const Shape& facts, Iteration iteration) {
        for (const Index& fact : facts) constraints_.push_back(affine(fact, iteration) + " >= 0");
    }

    void relate(const Index& first, std::string_view relation, const Index& second) {
        const std::string left = affine(first, Iteration::First), right = affine(second, Iteration::Second);
        constraints_.push_back(fmt::format("{} {} {}", left, relation, right));
    }

    std::string text() const {
        return fmt::format("[{}] -> {{ [{}] : {} }}", join(parameters_), join(variables_), join(constraints_, " and "));
    }

private:
    std::string affine(const Index& index, Iteration iteration) {
        std::string text = "(0";
        for (const Index::Term& term : index.terms()) {
            text += term.coefficient < 0 ? " - " : " + ";
            text += std::to_string(term.coefficient).substr(term.coefficient < 0 ? 1 : 0);
            if (!term.factors.empty()) text += " * " + monomial(Index({Index::Term{1, term.factors}}), iteration);
        }
        return text + ")";
    }

    std::string monomial(const Index& value, Iteration iteration) {
        using Kind = Atom::Kind;
        const Atom* atom = value.atom();
        const bool extremum = atom && (atom->kind == Kind::Min || atom->kind == Kind::Max);
        if (!atom || atom->kind == Kind::Variable || (!extremum && !atom->right.constant()))
            return unknown(value, iteration);
        const std::string left = affine(atom->left, iteration);
        if (extremum)
            return fmt::format("({}({}, {}))", atom->kind == Kind::Min ? "min" : "max", left,
                               affine(atom->right, iteration));
        const std::string quotient = fmt::format("(floor({} / {}))", left, atom->right);
        return atom->kind == Kind::Quotient ? quotient : fmt::format("({} - {} * {})", left, atom->right, quotient);
    }

    /// The kernel's own names could be isl's keywords, so unknowns are numbered.
    std::string unknown(const Index& value, Iteration iteration) {
        const bool shared =
            std::ranges::all_of(value.variables(), [&](const std::string& name) { return outer_.declares(name); });
        const auto [entry, fresh] = names_.try_emplace({value.text(), shared ? Iteration::First : iteration},
                                                       fmt::format("v{}", names_.size()));
        if (fresh) (shared ? parameters_ : variables_).push_back(entry->second);
        return entry->second;
    }

    const Ranges& outer_;
    std::map<std::pair<std::string, Iteration>, std::string> names_;
    std::vector<std::string> parameters_, variables_, constraints_;
};

class Solver {
public:
    Solver() {
        isl_options_set_on_error(context_.get(), ISL_ON_ERROR_CONTINUE);
        isl_ctx_set_max_operations(context_.get(), most_operations);
    }

    bool proves_empty(const std::string& set_text) {
        if (empty_.contains(set_text)) return true;
        isl_ctx_reset_operations(context_.get());
        const std::unique_ptr<isl_set, decltype(&isl_set_free)> set(
            isl_set_read_from_str(context_.get(), set_text.c_str()), isl_set_free);
        if (isl_set_is_empty(set.get()) != isl_bool_true) return false;
        empty_.insert(set_text);
        return true;
    }

private:
    std::unique_ptr<isl_ctx, decltype(&isl_ctx_free)> context_{isl_ctx_alloc(), isl_ctx_free};
    std::set<std::string> empty_;
};

/// Those of `pairs` in which both touch the same element.
std::string collisions(Pairs pairs, const Touch& first, const Touch& second) {
    pairs.assume(first.facts, Iteration::First);
    pairs.assume(second.facts, Iteration::Second);
    for (size_t axis = 0; axis < first.access->indices.size(); ++axis)
        pairs.relate(first.access->indices[axis], "=", second.access->indices[axis]);
    return pairs.text();
}

}  // namespace

std::optional<std::string> find_dependence(const Kernel& kernel, ElementId loop,
                                           std::span<const Direction> directions) {
    const Site site = locate(kernel, loop);
    const std::vector<const Statement*> nest = perfect_nest(site.statement());
    if (nest.empty() || directions.size() > nest.size())
        bug("#{} does not start a nest of {} loop(s)", loop, directions.size());

    Pairs pairs(site.scope.ranges);
    pairs.assume(facts_around(kernel, site.scope), Iteration::First);
    for (size_t depth = 0; depth < directions.size(); ++depth) {
        const Direction direction = directions[depth];
        if (direction == Direction::Any) continue;
        const Index variable = Index::variable(nest[depth]->as<Loop>()->variable);
        pairs.relate(variable,
                     direction == Direction::Forward ? "<"
                     : direction == Direction::Same  ? "="
                                                     : ">",
                     variable);
    }

    std::map<std::string, std::vector<Touch>> touches;
    collect(site.alone(), {}, touches);
    Solver solver;
    for (const auto& [buffer, all] : touches) {
        if (!site.scope.buffers.contains(buffer)) continue;
        for (const Touch& first : all)
            for (const Touch& second : all)
                if ((first.use != Use::Read || second.use != Use::Read) &&
                    !solver.proves_empty(collisions(pairs, first, second)))
                    return buffer;
    }
    return std::nullopt;
}

}  // namespace Mln
