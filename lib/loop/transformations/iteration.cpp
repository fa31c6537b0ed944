// Transformations that count a loop's iterations in another way. They keep the order, so they need no dependence test.
#include "loop/transformations/counting.hpp"

namespace Mln {
namespace {

/// Tiles of tiles are blocks.
std::string tile_name(const std::string& variable) {
    const std::string suffix = "_tile";
    return variable.ends_with(suffix) ? variable.substr(0, variable.size() - suffix.size()) + "_block"
                                      : variable + suffix;
}

}  // namespace

// map i in 0..n { S(i) }
//   =>   map i_tile in 0..ceil(n / t) { map i in 0..min(t, n - t * i_tile) { S(t * i_tile + i) } }

Refusal LoopTiling::check(const Kernel& kernel) const {
    if (tile_size < 2 || tile_size > INT32_MAX) return refuse("the tile size must be from 2 to {}", INT32_MAX);
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_serial_loop(site.statement())) return refusal;
    return require_fixed_accumulators(*site.loop(), site.loop()->begin, site.scope);
}

ElementId LoopTiling::apply(Kernel& kernel) const {
    const Position position = position_of(kernel, loop);
    Loop& inner = position.loop();
    Loop outer{inner.kind, NameSupply(kernel).fresh(tile_name(inner.variable)), 0, ceil_div(inner.extent(), tile_size)};
    const Index start = Index::variable(outer.variable) * tile_size;
    substitute(inner.body, {{inner.variable, inner.begin + start + Index::variable(inner.variable)}});
    inner.end = min(tile_size, inner.extent() - start);
    inner.begin = 0;
    outer.body.push_back(std::move(position.statement()));
    position.statement() = {0, std::move(outer)};
    tidy(kernel);
    return position.statement().id;
}

// map i in 0..n { S(i) }   =>   map i in 0..p { S(i) }  map i in p..n { S(i) }

Refusal LoopSplit::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_serial_loop(site.statement())) return refusal;
    return require_in_scope(split_point, site.scope);
}

ElementId LoopSplit::apply(Kernel& kernel) const {
    const Position position = position_of(kernel, loop);
    Loop& first = position.loop();
    Block second = copy_of({position.statement()});
    first.end = second[0].as<Loop>()->begin = max(first.begin, min(split_point, first.end));
    position.insert(1, std::move(second));
    tidy(kernel);
    return position.block[position.index + 1].id;
}

// map t { map i in 0..min(6, left) { S } }
//   =>   map t { if left >= 6 { map i in 0..6 { S } } else { map i in 0..left % 6 { S } } }

Refusal LoopPeeling::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop), inner = locate(kernel, ragged);
    if (Refusal refusal = require_loop(inner.statement())) return refusal;
    if (Refusal refusal = require_loop(site.statement())) return refusal;
    const std::string& variable = inner.loop()->variable;
    if (!encloses(site.statement(), ragged))
        return refuse("loop {} is not inside loop {}", variable, site.loop()->variable);
    const Atom* end = inner.loop()->end.atom();
    if (!end || end->kind != Atom::Kind::Min || end->left.constant().value_or(0) < 1)
        return refuse("loop {} does not end at the lesser of a tile size and what is left", variable);
    if (inner.scope.ranges.depth_of(end->right) > site.scope.ranges.size())
        return refuse("the end of loop {} changes within an iteration of loop {}", variable, site.loop()->variable);
    return accepted;
}

void LoopPeeling::apply(Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    const Index end = find_statement(kernel, ragged)->as<Loop>()->end;
    const Index &size = end.atom()->left, &left = end.atom()->right;
    const bool never_negative = site.scope.inside(site.statement()).ranges.proves_at_most(0, left);
    const auto version = [&](Block block, const Index& value) {
        rewrite_indices(block, [&](const Index& index) {
            return index.rewrite(
                [&](const Atom& atom) { return atom.text == end.atom()->text ? std::optional(value) : std::nullopt; });
        });
        return block;
    };
    Block& body = position_of(kernel, loop).loop().body;
    If branch{left - size, version(body, size), version(copy_of(body), never_negative ? left % size : end)};
    body = {{0, std::move(branch)}};
    tidy(kernel);
}

// map y in 0..h { map x in 0..w { S(y, x) } }   =>   map y_x in 0..h * w { S(y_x / w, y_x % w) }

Refusal MapCollapse::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    const std::vector<const Statement*> loops = perfect_nest(site.statement());
    if (count < 2) return refuse("it takes at least two loops");
    if (count > std::ssize(loops)) return refuse("only {} loop(s) are perfectly nested here", loops.size());
    Shape divisors;
    for (const Statement* statement : std::span(loops).first(count).subspan(1))
        divisors.push_back(statement->as<Loop>()->extent());
    for (const Statement* statement : std::span(loops).first(count)) {
        if (Refusal refusal = require_serial_loop(*statement)) return refusal;
        const Loop& each = *statement->as<Loop>();
        if (each.kind != site.loop()->kind)
            return refuse("loops {} and {} are of different kinds", site.loop()->variable, each.variable);
        if (require_in_scope(each.begin, site.scope) || require_in_scope(each.end, site.scope))
            return refuse("the bounds of loop {} depend on another of the loops", each.variable);
        if (each.extent() == 0 || !site.scope.ranges.proves_at_most(0, each.extent()))
            return refuse("loop {} is empty, or may end before it begins", each.variable);
        for (const Index& bound : {each.begin, product(divisors)})
            if (Refusal refusal = require_fixed_accumulators(each, bound, site.scope)) return refusal;
    }
    return accepted;
}

void MapCollapse::apply(Kernel& kernel) const {
    const Position position = position_of(kernel, loop);
    std::vector<const Statement*> loops = perfect_nest(position.statement());
    loops.resize(count);
    Shape extents;
    for (const Statement* statement : loops) extents.push_back(statement->as<Loop>()->extent());
    const std::string variable =
        NameSupply(kernel).fresh(join_as(loops, [](const Statement* each) { return each->as<Loop>()->variable; }, "_"));

    const Shape parts = delinearize(Index::variable(variable), extents);
    std::map<std::string, Index> values;
    for (size_t i = 0; i < loops.size(); ++i)
        values[loops[i]->as<Loop>()->variable] = loops[i]->as<Loop>()->begin + parts[i];
    Loop collapsed{position.loop().kind, variable, 0, product(extents), loops.back()->as<Loop>()->body};
    substitute(collapsed.body, values);
    position.loop() = std::move(collapsed);
    tidy(kernel);
}

}  // namespace Mln
