// The part of EntryEmitter that moves tiles into shared memory and multiplies them.
#include <algorithm>

#include "codegen/cuda/entry_emitter.hpp"
#include "codegen/cuda/warp.hpp"

namespace Mln {
namespace {

/// A cooperative copy of up to this many rounds is written out, so that its addresses can be worked out once.
constexpr int64_t most_rounds = 8;

Block substituted(Block block, const std::map<std::string, Index>& values) {
    substitute(block, values);
    return block;
}

/// The statement in the body of a cooperative nest, with the vector loop around it, if there is one.
struct Piece {
    const Statement* statement;
    const Loop* vector;

    explicit Piece(const Statement& only) : statement(&only), vector(only.as<Loop>()) {
        if (vector && vector->binding == Binding::Vector && vector->body.size() == 1) statement = &vector->body.front();
    }
    int64_t lanes() const { return vector ? vector->lanes : 1; }
};

bool can_be_a_vector(const Block& block) {
    bool plain = true;
    walk(block, [&](const Statement& each) {
        plain = plain && !each.as<Loop>() && !each.as<Allocate>() && !each.as<LetIndex>();
    });
    return plain;
}

}  // namespace

using llvm::Value;

void EntryEmitter::emit_cooperative(const Loop& loop) {
    const std::vector<const Loop*> nest = cooperative_nest(loop);
    Shape extents;
    for (const Loop* each : nest) extents.push_back(each->end);
    const bool asynchronous = can_copy_asynchronously(nest);
    const auto emit_piece = [&](const Index& number) {
        const Shape at = delinearize(number, extents);
        std::map<std::string, Index> values;
        for (size_t i = 0; i < nest.size(); ++i) values[nest[i]->variable] = frame_.ranges.simplify(at[i]);
        const Block body = substituted(nest.back()->body, values);
        asynchronous ? emit_asynchronously(body.front()) : emit(body);
    };

    const Ranges outer = frame_.ranges;
    const int64_t count = product(extents).evaluate({}), threads = launch_.threads();
    const Index own = Index::variable(".piece");
    if (count > most_rounds * threads) {
        frame_.ranges.declare(".piece", {0, count - 1});
        frame_.loop(".piece", rank(), count, threads, [&] { emit_piece(own); });
    }
    for (int64_t done = 0; count <= most_rounds * threads && done < count; done += threads) {
        Value* position = frame_.values[".piece"] = frame_.index(rank());
        frame_.ranges = outer;
        frame_.ranges.declare(".piece", {0, std::min(threads, count - done) - 1});
        frame_.branch(count - done >= threads ? builder_.getTrue()
                                              : builder_.CreateICmpSLT(position, builder_.getInt64(count - done)),
                      [&] { emit_piece(own + done); });
    }
    frame_.ranges = outer;
}

bool EntryEmitter::can_copy_asynchronously(std::span<const Loop* const> nest) const {
    if (!prefetching_ || !target_.gpu.copies_asynchronously() || nest.back()->body.size() != 1) return false;
    const Piece piece(nest.back()->body.front());
    const std::optional<TileCopy> copy = as_tile_copy(*piece.statement);
    if (!copy || !copy->fills_with_zeros) return false;
    const KernelBuffer& source = *values_.buffers.at(copy->source.buffer);
    const int64_t bytes = piece.lanes() * bits_of(source.dtype) / 8;
    if (source.space != MemorySpace::Global || bytes < 4 || bytes > widest_access_bytes) return false;
    if (!piece.vector) return true;
    Ranges ranges = frame_.ranges;
    for (const Loop* each : nest.subspan(1)) ranges.declare(each->variable, {0, each->end - 1});
    ranges.declare(piece.vector->variable, {0, piece.lanes() - 1});
    return piece.vector->begin == 0 && piece.vector->end == piece.lanes() &&
           moves_whole_pieces(*copy, piece.vector->variable, piece.lanes(), values_.buffers, ranges);
}

void EntryEmitter::emit_asynchronously(const Statement& statement) {
    const Piece piece(statement);
    Block first{*piece.statement};
    if (piece.vector) substitute(first, {{piece.vector->variable, 0}});
    const TileCopy copy = *as_tile_copy(first.front());
    const KernelBuffer& source = *values_.buffers.at(copy.source.buffer);
    llvm::Type* element = memory_type(builder_, source.dtype);
    Value *reads = values_.all_hold(copy.conditions), *base = frame_.values.at(source.name);
    if (values_.observer) frame_.branch(reads, [&] { values_.observer(copy.source); });
    // The address must be a valid one even if nothing is read.
    Value* from = frame_.address(element, base, frame_.ranges.simplify(address_of(source, copy.source.indices)));
    emit_async_copy(builder_, values_.address_of(copy.target), builder_.CreateSelect(reads, from, base),
                    piece.lanes() * bits_of(source.dtype) / 8, reads);
}

// Each iteration waits for its own tiles, starts on those of a later one, and does its work. The barrier between the
// first two also shows that the slot which is filled next has been worked off.
void EntryEmitter::emit_pipeline(const Loop& loop) {
    Pipeline pipeline;
    match_pipeline(loop, pipeline);
    const int64_t stages = loop.lanes;
    const bool has_groups = target_.gpu.copies_asynchronously();
    Block copies(pipeline.copies.begin(), pipeline.copies.end());
    std::erase_if(copies, [](const Statement& each) { return each.as<Allocate>(); });

    const auto use_slot_of = [&](const Index& iteration) {
        for (const Statement& statement : pipeline.copies) {
            if (!statement.as<Allocate>()) continue;
            const KernelBuffer& tile = statement.as<Allocate>()->buffer;
            values_.buffers[tile.name] = &tile;
            frame_.values[tile.name] = frame_.address(builder_.getInt8Ty(), shared_memory(statement.id),
                                                      (iteration - loop.begin) % stages * shared_bytes_of(tile));
        }
    };
    const auto start = [&](const Index& iteration) {
        frame_.branch(builder_.CreateICmpSLT(frame_.index(iteration), frame_.index(loop.end)), [&] {
            use_slot_of(iteration);
            prefetching_ = true;
            emit(substituted(copies, {{loop.variable, iteration}}));
            prefetching_ = false;
        });
        if (has_groups) emit_commit(builder_);
    };

    const Index current = Index::variable(loop.variable);
    frame_.loop(loop.variable, loop.begin, loop.begin + stages - 1, 1, [&] { start(current); });
    frame_.loop(loop.variable, loop.begin, loop.end, 1, [&] {
        if (has_groups) emit_wait(builder_, stages - 2);
        emit_barrier();
        start(current + stages - 1);
        use_slot_of(current);
        emit(pipeline.work);
    });
    emit_barrier();
}

// PTX gives lane l the rows l / 4 and l / 4 + 8 of each 16 x 8 result, and in them the columns 2 * (l % 4) and the
// next.
void EntryEmitter::emit_fragment_nest(const Loop& rows) {
    const Loop& columns = *rows.body.front().as<Loop>();
    const Index row = Index::variable(".row"), pair = Index::variable(".pair"), half = Index::variable(".half");
    Block body = columns.body;
    for (const auto& [name, own] : fragments_)
        if (values_.buffers.at(name) == &own)
            rewrite_accesses(body, name, [&](Access& access) { access.indices = {row, pair * 2 + half}; });
    substitute(body,
               {{rows.variable, row * 8 + thread(0) / 4}, {columns.variable, pair * 8 + thread(0) % 4 * 2 + half}});
    const bool in_pairs = can_be_a_vector(body);
    body = {
        {0, Loop{LoopKind::Map, ".half", 0, 2, body, in_pairs ? Binding::Vector : Binding::Unroll, in_pairs ? 2 : 1}}};
    body = {{0, Loop{LoopKind::Map, ".pair", 0, columns.end / 8, body, Binding::Unroll}}};
    emit(Block{{0, Loop{LoopKind::Map, ".row", 0, rows.end / 8, body, Binding::Unroll}}});
}

void EntryEmitter::emit_product(const Loop& loop) {
    constexpr int64_t step = MatrixProduct::step;
    const Access& sum =
        loop.body.front().as<Loop>()->body.front().as<Loop>()->body.front().as<Accumulate>()->accumulators[0];
    KernelBuffer whole = *values_.buffers.at(sum.buffer);
    whole.shape = {whole.shape[0] * 8, whole.shape[1] * 4};
    Buffers buffers = values_.buffers;
    buffers[whole.name] = &whole;
    MatrixProduct product;
    // Unrolling may have changed the subscripts since the launch was checked.
    if (const Refusal refusal = match_matrix_product(loop, buffers, frame_.ranges, product))
        fail("kernel {}: {}", kernel_.name, *refusal);
    if (!target_.gpu.has_tensor_cores_for(product.dtype))
        fail("{} has no tensor cores for {}", target_.gpu.name(), name_of(product.dtype));

    // The four 8 x 8 matrices of a 16 x 16 piece come in the order that mma takes them: for the left operand the rows
    // change first, and for the right one the depth.
    const Index line = thread(0) % 8, fast = thread(0) / 8 % 2 * 8, slow = thread(0) / 16 * 8;
    const auto load = [&](const MatrixProduct::Operand& operand, const Loop& own, const Index& at, const Index& depth) {
        Access access = operand.access;
        for (Index& subscript : access.indices)
            subscript = subscript.substitute({{own.variable, operand.along_depth ? at + line : at},
                                              {loop.variable, operand.along_depth ? depth : depth + line}});
        return emit_load_matrices(builder_, values_.address_of(access), !operand.along_depth);
    };
    const auto add_product = [&](int64_t row, int64_t column, const FourMatrices& left, std::array<Value*, 2> right) {
        std::array<Access, 4> places;
        std::array<Value*, 4> sums{};
        for (int i = 0; i < 4; ++i) {
            places[i] = {whole.name, {row / 8 + i / 2, column / 4 + i % 2}};
            sums[i] = values_.load(places[i]);
        }
        sums = emit_multiply_add(builder_, target_.gpu.architecture, product.dtype, left, right, sums);
        for (int i = 0; i < 4; ++i) values_.store(places[i], sums[i]);
    };
    for (int64_t depth = 0; depth < loop.end.evaluate({}); depth += step) {
        std::vector<FourMatrices> right;
        for (int64_t column = 0; column < product.columns->end.evaluate({}); column += step)
            right.push_back(load(product.right, *product.columns, column + slow, depth + fast));
        for (int64_t row = 0; row < product.rows->end.evaluate({}); row += step) {
            const FourMatrices left = load(product.left, *product.rows, row + fast, depth + slow);
            for (int64_t i = 0; i < std::ssize(right); ++i) {
                add_product(row, i * step, left, {right[i][0], right[i][1]});
                add_product(row, i * step + 8, left, {right[i][2], right[i][3]});
            }
        }
    }
}

}  // namespace Mln
