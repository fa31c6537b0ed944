#include "loop/transformations/fusion.hpp"

#include <algorithm>

#include "loop/transformations/common.hpp"

namespace Mln {
namespace {

/// Along one axis of a buffer, iteration i stays within `step * i + low` and `step * i + high`.
struct Reach {
    int64_t step, low, high;
};

std::optional<Reach> reach_of(const Site& site, const std::string& buffer, size_t axis) {
    const std::string& variable = site.loop()->variable;
    std::optional<Reach> reach;
    for (const Occurrence& each : occurrences(site.alone(), site.scope, buffer)) {
        const Index& subscript = each.access->indices[axis];
        const int64_t step = subscript.slope(variable).value_or(0).constant().value_or(0);
        const Index rest = subscript - Index::variable(variable) * step;
        const std::optional<int64_t> low = each.scope.ranges.lower_bound(rest),
                                     high = each.scope.ranges.upper_bound(rest);
        if (step < 1 || !low || !high || *low > *high || (reach && reach->step != step)) return std::nullopt;
        reach =
            reach ? Reach{step, std::min(reach->low, *low), std::max(reach->high, *high)} : Reach{step, *low, *high};
    }
    return reach;
}

/// An axis of a buffer along which both loops move in step.
struct Link {
    std::string buffer;
    size_t axis;
    Reach first, second;

    int64_t low() const { return std::min(first.low, second.low); }
    int64_t width() const { return std::max(first.high, second.high) - low() + 1; }
};

/// Two loops of one block, and what passes between them.
struct Pair {
    Site first, second;

    Pair(const Kernel& kernel, ElementId a, ElementId b) : first(locate(kernel, a)), second(locate(kernel, b)) {}

    std::span<const Statement> between() const {
        return std::span(*first.block).subspan(first.position + 1, second.position - first.position - 1);
    }

    /// The buffers that one writes and the other touches.
    std::set<std::string> shared() const {
        std::set<std::string> names;
        for (const auto& [writer, other] : {std::pair(&first, &second), std::pair(&second, &first)}) {
            const std::set<std::string> touched = buffers_touched(other->alone());
            for (const std::string& name : buffers_written(writer->alone()))
                if (touched.contains(name) && first.scope.buffers.contains(name)) names.insert(name);
        }
        return names;
    }

    /// The one on which the loops stay closest to each other, in iterations.
    std::optional<Link> link(const std::string& buffer) const {
        std::optional<Link> best;
        for (size_t axis = 0; axis < first.scope.buffers.at(buffer)->shape.size(); ++axis) {
            const std::optional<Reach> a = reach_of(first, buffer, axis), b = reach_of(second, buffer, axis);
            if (!a || !b || a->step != b->step) continue;
            const Link found{buffer, axis, *a, *b};
            if (!best || (found.width() - 1) / a->step < (best->width() - 1) / best->first.step) best = found;
        }
        return best;
    }

    /// The allocation of a dense temporary that only the two use, or 0.
    ElementId own_allocation(const std::string& buffer) const {
        ElementId allocation = 0;
        for (const Statement& each : *first.block) {
            if (const auto* allocate = each.as<Allocate>(); allocate && allocate->buffer.name == buffer)
                allocation = allocate->buffer.strides.empty() && allocate->buffer.offset == 0 ? each.id : 0;
            else if (&each != &first.statement() && &each != &second.statement() &&
                     names_in({&each, 1}).contains(buffer))
                return 0;
        }
        return allocation;
    }
};

std::set<std::string> names_declared(std::span<const Statement> block) {
    std::set<std::string> names;
    walk(block, [&](const Statement& each) {
        if (const std::string* name = each.as<Loop>() ? &each.as<Loop>()->variable : declared_name(each))
            names.insert(*name);
    });
    return names;
}

Refusal require_neighbours(const Kernel& kernel, const Pair& pair) {
    if (kernel.device != Device::Local) return refuse("the kernel is a GPU's");
    for (const Site* site : {&pair.first, &pair.second}) {
        if (Refusal refusal = require_serial_loop(site->statement())) return refusal;
        if (site->loop()->kind == LoopKind::Reduce) return refuse("loop {} is a reduction", site->loop()->variable);
    }
    const Loop &first = *pair.first.loop(), &second = *pair.second.loop();
    const auto allocates = [](const Statement& each) { return each.as<Allocate>() != nullptr; };
    if (pair.first.block != pair.second.block || pair.first.position >= pair.second.position ||
        !std::ranges::all_of(pair.between(), allocates))
        return refuse("loop {} does not come right after loop {}", second.variable, first.variable);

    std::set<std::string> visible{first.variable};
    for (const Statement& each : first.body)
        if (const std::string* name = declared_name(each)) visible.insert(*name);
    for (const auto& [moved, taken] : {std::pair(names_declared(second.body), visible),
                                       std::pair(names_declared(pair.between()), names_in(pair.first.alone()))})
        for (const std::string& name : moved)
            if (taken.contains(name)) return refuse("both loops have something called {}", name);
    return accepted;
}

/// Takes the second loop out of the kernel, with `iteration` for its variable. What lay between goes before the first.
Loop take_second(Kernel& kernel, ElementId first, ElementId second, const Index& iteration) {
    const Position from = position_of(kernel, second);
    Loop loop = std::move(from.loop());
    substitute(loop.body, {{loop.variable, iteration}});
    const auto end = from.block.erase(from.block.begin() + static_cast<ptrdiff_t>(from.index));
    const auto start = std::ranges::find(from.block, first, &Statement::id);
    std::rotate(start, start + 1, end);
    return loop;
}

/// A temporary that can shrink along its link's axis.
struct Passed {
    Link link;
    ElementId allocation;
};

std::vector<Passed> passed_between(const Pair& pair) {
    std::vector<Passed> passed;
    for (const std::string& buffer : pair.shared())
        if (const ElementId allocation = pair.own_allocation(buffer))
            passed.push_back({*pair.link(buffer), allocation});
    return passed;
}

void shrink(Kernel& kernel, ElementId loop, const Passed& passed, int64_t extent,
            const std::function<Index(const Index&)>& place) {
    KernelBuffer& buffer = position_of(kernel, passed.allocation).statement().as<Allocate>()->buffer;
    buffer.shape[passed.link.axis] = extent;
    buffer.space = space_for(kernel.device, buffer.dtype, buffer.shape);
    rewrite_accesses(position_of(kernel, loop).loop().body, passed.link.buffer, [&](Access& access) {
        access.indices[passed.link.axis] = place(access.indices[passed.link.axis]);
    });
}

/// How many iterations the first loop must be ahead, to have written all that the second reads.
int64_t lag_of(const Pair& pair) {
    int64_t lag = 0;
    for (const std::string& buffer : pair.shared()) {
        const Link link = *pair.link(buffer);
        lag = std::max(lag, (link.second.high - link.first.low) / link.first.step);
    }
    return lag;
}

}  // namespace

// allocate t[n]; map i { t[i] = f(i) }; map j { y[j] = g(t[j]) }   =>   map i { allocate t[1]; t[0] = f(i); y[i] = ...}

Refusal MapFusion::check(const Kernel& kernel) const {
    const Pair pair(kernel, first, second);
    if (Refusal refusal = require_neighbours(kernel, pair)) return refusal;
    const Loop &a = *pair.first.loop(), &b = *pair.second.loop();
    if (a.kind != LoopKind::Map || b.kind != LoopKind::Map || a.begin != b.begin || a.end != b.end)
        return refuse("loops {} and {} are not maps with the same bounds", a.variable, b.variable);
    for (const std::string& buffer : pair.shared())
        if (const std::optional<Link> link = pair.link(buffer); !link || link->width() > link->first.step)
            return refuse("different iterations may meet in {}", buffer);
    return accepted;
}

void MapFusion::apply(Kernel& kernel) const {
    const std::vector<Passed> passed = passed_between(Pair(kernel, first, second));
    const Index iteration = Index::variable(position_of(kernel, first).loop().variable);
    Loop taken = take_second(kernel, first, second, iteration);
    Block& body = position_of(kernel, first).loop().body;
    Position{body, body.size()}.insert(0, std::move(taken.body));
    for (const Passed& each : passed) {
        const Index start = iteration * each.link.first.step + each.link.low();
        shrink(kernel, first, each, each.link.width(), [&](const Index& subscript) { return subscript - start; });
        const Position allocation = position_of(kernel, each.allocation);
        Block moved{allocation.statement()};
        allocation.block.erase(allocation.block.begin() + static_cast<ptrdiff_t>(allocation.index));
        Position{position_of(kernel, first).loop().body, 0}.insert(0, std::move(moved));
    }
    tidy(kernel);
}

// allocate t[n]; map i { t[i] = f(i) }; map j { y[j] = t[j - 1] + t[j + 1] }
//   =>   allocate t[3]; for i in 0..n + 1 { if i < n { t[i % 3] = f(i) }  if i >= 1 { y[i - 1] = t[(i - 2) % 3] + ... }

Refusal TileFusion::check(const Kernel& kernel) const {
    const Pair pair(kernel, first, second);
    if (Refusal refusal = require_neighbours(kernel, pair)) return refusal;
    const Loop &a = *pair.first.loop(), &b = *pair.second.loop();
    if (a.begin != 0 || b.begin != 0) return refuse("loops {} and {} do not both start at 0", a.variable, b.variable);
    const std::set<std::string> shared = pair.shared(), written = buffers_written(pair.second.alone());
    if (shared.empty()) return refuse("loop {} reads nothing that loop {} writes", b.variable, a.variable);
    for (const std::string& buffer : shared) {
        if (written.contains(buffer)) return refuse("loop {} writes {}, which both use", b.variable, buffer);
        if (!pair.link(buffer)) return refuse("the loops do not move through {} in step", buffer);
    }
    return accepted;
}

void TileFusion::apply(Kernel& kernel) const {
    const Pair pair(kernel, first, second);
    const int64_t lag = lag_of(pair);
    const std::vector<Passed> passed = passed_between(pair);
    const Index iteration = Index::variable(pair.first.loop()->variable);
    Loop behind = take_second(kernel, first, second, iteration - lag);
    Loop& loop = position_of(kernel, first).loop();
    If ahead{loop.end - 1 - iteration, std::move(loop.body)};
    If after{min(iteration - lag, behind.end - 1 + lag - iteration), std::move(behind.body)};
    loop = {LoopKind::For,
            loop.variable,
            0,
            max(loop.end, behind.end + lag),
            {{0, std::move(ahead)}, {0, std::move(after)}}};
    for (const Passed& each : passed) {
        const Reach &written = each.link.first, &read = each.link.second;
        const int64_t rows = written.high - std::min(written.low, read.low - lag * read.step) + 1;
        const Index whole = find_statement(kernel, each.allocation)->as<Allocate>()->buffer.shape[each.link.axis];
        if (!Ranges(kernel.dimensions).proves_at_most(whole, rows))
            shrink(kernel, first, each, rows, [&](const Index& subscript) { return subscript % rows; });
    }
    tidy(kernel);
}

}  // namespace Mln
