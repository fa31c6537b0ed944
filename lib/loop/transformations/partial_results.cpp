// reduce i in 0..8 { reduce k { sum[] += x[k, i] } }
//   =>   map i in 0..8 { own[] = 0; reduce k { own[] += x[k, i] }; partial[i] = own[] }
//        reduce i in 0..8 { sum[] += partial[i] }
#include "loop/transformations/partial_results.hpp"

#include "loop/transformations/gpu_common.hpp"

namespace Mln {
namespace {

constexpr int64_t most_partials = 64;

}  // namespace

Refusal PartialResults::check(const Kernel& kernel) const {
    const Statement& statement = *find_statement(kernel, loop);
    if (Refusal refusal = require_serial_loop(statement)) return refusal;
    const Loop& header = *statement.as<Loop>();
    const int64_t count = header.end.constant().value_or(0);
    if (header.kind != LoopKind::Reduce || header.begin != 0 || count < 1 || count > most_partials)
        return refuse("loop {} is not a reduce from 0 to a constant from 1 to {}", header.variable, most_partials);
    const std::vector<const Accumulate*> steps = reductions_of(header);
    if (steps.size() != 1 || !steps.front()->accumulators.front().indices.empty() ||
        buffers_written({&statement, 1}).size() != 1)
        return refuse("loop {} does more than reduce into one scalar", header.variable);
    return require_free_order(kernel, header, steps.front()->values.front().dtype);
}

ElementId PartialResults::apply(Kernel& kernel) const {
    NameSupply names(kernel);
    const Position position = position_of(kernel, loop);
    Loop& first = position.loop();
    const Accumulate step = *reductions_of(first).front();
    const DType dtype = step.values.front().dtype;
    const Access own{names.fresh("own")}, partial{names.fresh("partial"), {Index::variable(first.variable)}};
    const auto allocation = [&](const Access& access, Shape shape) {
        return Statement{0, Allocate{{access.buffer, dtype, std::move(shape), Role::Temporary, MemorySpace::Private}}};
    };

    const Block combining{{0, Accumulate{step.accumulators, {load(dtype, partial)}, step.combiner}}};
    const Loop second{LoopKind::Reduce, first.variable, 0, first.end, combining};
    first.kind = LoopKind::Map;
    rewrite_accesses(first.body, step.accumulators.front().buffer, [&](Access& access) { access = own; });
    first.body.insert(first.body.begin(), {allocation(own, {}), {0, Store{own, step.combiner.identities.front()}}});
    first.body.push_back({0, Store{partial, load(dtype, own)}});
    position.insert(1, {{0, second}});
    position.insert(0, {allocation(partial, {second.end})});
    number_statements(kernel);
    return position.block[position.index + 2].id;
}

}  // namespace Mln
