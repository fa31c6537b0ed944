#include "loop/transformations/versions.hpp"

#include <algorithm>
#include <numeric>

#include "loop/stages.hpp"
#include "loop/transformations/common.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

constexpr int64_t most_cases = 16;

/// Narrows a dimension by each part of the condition that compares it with a number.
void narrow(Dimension& dimension, const Index& condition) {
    const Index variable = Index::variable(dimension.name);
    if (const Atom* both = condition.atom(); both && both->kind == Atom::Kind::Min) {
        narrow(dimension, both->left);
        narrow(dimension, both->right);
    } else if (const std::optional<int64_t> least = (variable - condition).constant()) {
        dimension.min = std::max(dimension.min, *least);
    } else if (const std::optional<int64_t> most = (variable + condition).constant()) {
        dimension.max = std::min(dimension.max, *most);
    }
}

/// What runs for the sizes that have no version of their own.
Block& general_version(Kernel& kernel) {
    Block* block = &kernel.body;
    while (versions_of(*block) && !sizes_fixed_by(versions_of(*block)->condition, kernel.dimensions).empty())
        block = &block->front().as<If>()->else_block;
    return *block;
}

Block branch_of(Index condition, Block then_block, Block else_block) {
    Block block;
    block.push_back({0, If{std::move(condition), std::move(then_block), std::move(else_block)}});
    return block;
}

/// The values that an index may take, in rising order, if they are few.
std::vector<int64_t> values_of(const Index& index, const Ranges& ranges) {
    int64_t step = 0;
    for (const Index::Term& term : index.terms()) step = std::gcd(step, term.coefficient);
    const std::optional<int64_t> most = ranges.upper_bound(index);
    if (step == 0 || !most || *most / step > most_cases) return {};
    std::vector<int64_t> values;
    for (int64_t value = step; value <= *most; value += step)
        if (!ranges.proves_at_most(value + 1, index)) values.push_back(value);
    return values;
}

}  // namespace

std::map<std::string, int64_t> sizes_fixed_by(const Index& condition, std::span<const Dimension> dimensions) {
    std::map<std::string, int64_t> sizes;
    for (Dimension dimension : dimensions) {
        if (!condition.uses(dimension.name)) continue;
        narrow(dimension, condition);
        if (dimension.min == dimension.max) sizes[dimension.name] = dimension.min;
    }
    return sizes;
}

// S(n)   =>   if n == 77 { S(77) } else { S(n) }

Refusal FixDimensions::check(const Kernel& kernel) const {
    if (kernel.device != Device::Local) return refuse("the kernel is a GPU's");
    if (sizes.size() != kernel.dimensions.size())
        return refuse("it needs one size for each of the kernel's {} dimension(s)", kernel.dimensions.size());
    if (std::ranges::count(sizes, open) == std::ssize(sizes)) return refuse("it fixes no dimension");
    for (size_t i = 0; i < sizes.size(); ++i) {
        const Dimension& each = kernel.dimensions[i];
        if (sizes[i] != open && (sizes[i] < each.min || sizes[i] > each.max || sizes[i] % each.multiple_of != 0))
            return refuse("{} is never {}", each.name, sizes[i]);
    }
    // At a size that the model's checks refuse, a divisor may be 0.
    try {
        Kernel copy = kernel;
        apply(copy);
    } catch (const Error& error) {
        return refuse("the kernel cannot run at these sizes: {}", error.diagnostics().front().message);
    }
    return accepted;
}

void FixDimensions::apply(Kernel& kernel) const {
    std::map<std::string, Index> values;
    std::optional<Index> condition;
    for (size_t i = 0; i < sizes.size(); ++i) {
        if (sizes[i] == open) continue;
        const Index distance = Index::variable(kernel.dimensions[i].name) - sizes[i], equal = min(distance, -distance);
        condition = condition ? min(*condition, equal) : equal;
        values[kernel.dimensions[i].name] = sizes[i];
    }
    Block& general = general_version(kernel);
    Block fixed = copy_of(general);
    substitute(fixed, values);
    general = branch_of(condition.value_or(0), std::move(fixed), std::move(general));
    tidy(kernel);
}

// else { map i in 0..n % 3 { S } }
//   =>   else { if n % 3 >= 2 { map i in 0..2 { S } } else { if n % 3 >= 1 { map i in 0..1 { S } } else { ... } } }

Refusal RemainderCases::check(const Kernel& kernel) const {
    const Site site = locate(kernel, branch);
    const Statement& inner = *find_statement(kernel, ragged);
    if (Refusal refusal = require_loop(inner)) return refusal;
    const Loop& loop = *inner.as<Loop>();
    const If* arms = site.statement().as<If>();
    const auto holds_loop = [&](const Statement& each) { return each.id == ragged || encloses(each, ragged); };
    if (!arms || std::ranges::none_of(arms->else_block, holds_loop))
        return refuse("loop {} is not in the second arm of a branch #{}", loop.variable, branch);
    if (require_in_scope(loop.end, site.scope))
        return refuse("the end of loop {} changes within the arm", loop.variable);
    if (loop.begin != 0 || values_of(loop.end, site.scope.ranges).size() < 2)
        return refuse("loop {} does not run from 0 to one of 2 to {} ends", loop.variable, most_cases);
    return accepted;
}

void RemainderCases::apply(Kernel& kernel) const {
    const Index end = find_statement(kernel, ragged)->as<Loop>()->end;
    const std::vector<int64_t> counts = values_of(end, locate(kernel, branch).scope.ranges);
    Block& arm = position_of(kernel, branch).statement().as<If>()->else_block;
    const auto version = [&](Block block, int64_t count) {
        walk_mutable(block, [&](Statement& statement) {
            if (auto* loop = statement.as<Loop>(); loop && loop->begin == 0 && loop->end == end) loop->end = count;
        });
        return block;
    };
    Block cases = version(arm, 0);
    for (const int64_t count : counts) cases = branch_of(end - count, version(copy_of(arm), count), std::move(cases));
    arm = std::move(cases);
    tidy(kernel);
}

}  // namespace Mln
