#include "loop/instructions.hpp"

#include <algorithm>
#include <cmath>

#include "loop/transformations/common.hpp"

namespace Mln {
namespace {

bool divides(int64_t divisor, const Index& value, const Ranges& ranges) {
    return ranges.simplify(value % divisor) == 0;
}

Index offset_of(const Access& access, const Buffers& buffers, const Ranges& ranges) {
    return ranges.simplify(address_of(*buffers.at(access.buffer), access.indices));
}

bool has_zero_bits(const Scalar& value) {
    return std::visit([](auto number) { return number == 0 && !std::signbit(static_cast<double>(number)); }, value);
}

const Loop* only_loop_in(const Loop& loop) {
    return loop.body.size() == 1 ? loop.body.front().as<Loop>() : nullptr;
}

/// The load of a 16-bit float that an operand widens.
const Expr* widened_load(const Expr& operand) {
    if (operand.op != Op::Cast || operand.dtype != DType::Float32) return nullptr;
    const Expr& inner = operand.operands.front();
    return inner.op == Op::Load && is_float(inner.dtype) && bits_of(inner.dtype) == 16 ? &inner : nullptr;
}

Refusal match_operand(MatrixProduct::Operand& operand, const Loop& own, const Loop& other, const Loop& depth,
                      const Buffers& buffers, const Ranges& ranges) {
    constexpr int64_t row = 8;
    const std::string& name = operand.access.buffer;
    if (buffers.at(name)->space != MemorySpace::Shared) return refuse("{} is not in shared memory", name);
    const Index offset = offset_of(operand.access, buffers, ranges);
    operand.along_depth = offset.slope(depth.variable) == 1;
    const std::string& along = operand.along_depth ? depth.variable : own.variable;
    if (offset.uses(other.variable) || offset.slope(along) != 1 ||
        !divides(row, offset.substitute({{along, 0}}), ranges))
        return refuse("{} is not read in aligned rows of {} elements", name, row);
    return accepted;
}

}  // namespace

std::optional<TileCopy> as_tile_copy(const Statement& statement) {
    const auto* store = statement.as<Store>();
    if (!store) return std::nullopt;
    const Expr& value = store->value;
    if (value.op == Op::Load) return TileCopy{store->target, value.access};
    if (value.op != Op::Guard || value.operands[0].op != Op::Load || value.operands[1].op != Op::Constant)
        return std::nullopt;
    return TileCopy{store->target, value.operands[0].access, value.indices, has_zero_bits(value.operands[1].constant)};
}

bool moves_whole_pieces(const TileCopy& copy, const std::string& variable, int64_t lanes, const Buffers& buffers,
                        const Ranges& ranges) {
    const auto at_start = [&](const Index& index) { return index.substitute({{variable, 0}}); };
    const auto is_aligned = [&](const Access& access) {
        const Index offset = offset_of(access, buffers, ranges);
        return offset.slope(variable) == 1 && divides(lanes, at_start(offset), ranges);
    };
    // A condition may turn only between two pieces.
    const auto is_uniform = [&](const Index& condition) {
        const std::optional<Index> slope = condition.slope(variable);
        return slope == 0 || (slope == 1 && divides(lanes, at_start(condition), ranges)) ||
               (slope == -1 && divides(lanes, at_start(condition) + 1, ranges));
    };
    return is_aligned(copy.target) && is_aligned(copy.source) && std::ranges::all_of(copy.conditions, is_uniform);
}

std::vector<const Loop*> cooperative_nest(const Loop& outermost) {
    std::vector<const Loop*> nest;
    for (const Loop* loop = &outermost; loop && loop->binding == Binding::Cooperative; loop = only_loop_in(*loop))
        nest.push_back(loop);
    return nest;
}

Refusal match_pipeline(const Loop& loop, Pipeline& pipeline) {
    const auto stages = [](const Statement& each) {
        return (each.as<Allocate>() && each.as<Allocate>()->buffer.space == MemorySpace::Shared) ||
               (each.as<Loop>() && each.as<Loop>()->binding == Binding::Cooperative);
    };
    const auto middle = std::ranges::find_if_not(loop.body, stages);
    pipeline.copies = {loop.body.begin(), middle};
    const std::set<std::string> filled = buffers_written(pipeline.copies);
    if (filled.empty()) return refuse("loop {} does not start by filling shared memory", loop.variable);
    if (loop.body.end() - middle < 2 || !middle->as<Barrier>() || !loop.body.back().as<Barrier>())
        return refuse("the work of loop {} does not lie between two barriers", loop.variable);
    pipeline.work = {middle + 1, loop.body.end() - 1};

    std::set<std::string> own;
    for (const Statement& statement : pipeline.copies)
        if (statement.as<Allocate>()) own.insert(*declared_name(statement));
    const std::set<std::string> changed = buffers_written(pipeline.work);
    Refusal refusal;
    walk(pipeline.copies, [&](const Statement& statement) {
        for_each_access(statement, [&](const Access& access, Use use) {
            if (changed.contains(access.buffer) || own.contains(access.buffer) == (use == Use::Read))
                refusal = refuse("{} ties the copies of loop {} to its work", access.buffer, loop.variable);
        });
    });
    return refusal;
}

const Loop* columns_of_nest(const Loop& rows, const Shape& shape) {
    const Loop* columns = only_loop_in(rows);
    const auto covers = [](const Loop& loop, const Index& extent) {
        return loop.kind == LoopKind::Map && loop.begin == 0 && loop.end == extent;
    };
    return columns && shape.size() == 2 && covers(rows, shape[0]) && covers(*columns, shape[1]) ? columns : nullptr;
}

Refusal match_matrix_product(const Loop& loop, const Buffers& buffers, const Ranges& ranges, MatrixProduct& product) {
    const Loop* rows = only_loop_in(loop);
    const Loop* columns = rows ? only_loop_in(*rows) : nullptr;
    const auto* step = columns && columns->body.size() == 1 ? columns->body.front().as<Accumulate>() : nullptr;
    if (loop.kind != LoopKind::Reduce || !step || simple_op(step->combiner) != Op::Add || step->values[0].op != Op::Mul)
        return refuse("loop {} is not a reduction around two maps that add up products", loop.variable);
    const Expr *left = widened_load(step->values[0].operands[0]), *right = widened_load(step->values[0].operands[1]);
    if (!left || !right || left->dtype != right->dtype)
        return refuse("the factors are not both f16 or both bf16, widened to f32");
    const auto follows_columns = [&](const Index& subscript) { return subscript.uses(columns->variable); };
    if (std::ranges::any_of(left->access.indices, follows_columns)) std::swap(left, right);

    const Access& result = step->accumulators.front();
    if (!columns_of_nest(*rows, buffers.at(result.buffer)->shape) ||
        result.indices != Shape{Index::variable(rows->variable), Index::variable(columns->variable)})
        return refuse("loops {} and {} do not run over the whole of {}", rows->variable, columns->variable,
                      result.buffer);
    Ranges inside = ranges;
    for (const Loop* each : {&loop, rows, columns}) {
        const int64_t extent = each->end.constant().value_or(0);
        if (each->begin != 0 || extent < 1 || extent % MatrixProduct::step != 0)
            return refuse("loop {} does not run from 0 to a constant multiple of {}", each->variable,
                          MatrixProduct::step);
        if (!inside.declares(each->variable)) inside.declare(each->variable, {0, extent - 1});
    }
    product = {&loop, rows, columns, {left->access}, {right->access}, result.buffer, left->dtype};
    if (Refusal refusal = match_operand(product.left, *rows, *columns, loop, buffers, inside)) return refusal;
    return match_operand(product.right, *columns, *rows, loop, buffers, inside);
}

}  // namespace Mln
