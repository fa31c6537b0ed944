#include "codegen/value_emitter.hpp"

#include <llvm/IR/Instructions.h>

#include <algorithm>

#include "codegen/high_product.hpp"
#include "codegen/nearest_code.hpp"
#include "codegen/shuffled_access.hpp"
#include "codegen/word_product.hpp"

namespace Mln {
namespace {

using llvm::Value;

bool is_vector(const Value* value) {
    return value->getType()->isVectorTy();
}

llvm::Align alignment_of(llvm::Type* element) {
    return llvm::Align(element->getScalarSizeInBits() / 8);
}

/// With the lane known, the quotients of a tiled subscript cancel.
LaneAddresses addresses_of(const Ranges& ranges, const Lanes& lanes, llvm::Type* element, Value* base,
                           const Index& offset) {
    LaneAddresses addresses{element, base, std::vector<std::optional<Index>>(lanes.count)};
    for (unsigned lane = 0; lane < lanes.count; ++lane)
        if (is_lane_on(lanes.mask, lane))
            addresses.offsets[lane] = ranges.simplify(offset.substitute({{lanes.variable, lanes.first + lane}}));
    return addresses;
}

}  // namespace

Value* ValueEmitter::widen(Value* value) {
    return lanes && !is_vector(value) ? builder_.CreateVectorSplat(lanes->count, value) : value;
}

Index ValueEmitter::in_lane(const Index& value, unsigned lane) const {
    return lanes ? value.substitute({{lanes->variable, lanes->first + lane}}) : value;
}

Value* ValueEmitter::each_lane(const std::function<Value*(unsigned)>& scalar) {
    Value* vector = widen(scalar(0));
    for (unsigned lane = 1; lane < lanes->count; ++lane)
        vector = builder_.CreateInsertElement(vector, scalar(lane), lane);
    return vector;
}

Value* ValueEmitter::index(const Index& value) {
    if (!lanes || !value.uses(lanes->variable)) return frame_.index(value);
    const std::optional<Index> slope = value.slope(lanes->variable);
    if (!slope) return each_lane([&](unsigned lane) { return frame_.index(in_lane(value, lane)); });
    Value* first = widen(frame_.index(in_lane(value, 0)));
    return builder_.CreateAdd(first, each_lane([&](unsigned lane) { return frame_.index(*slope * lane); }));
}

Value* ValueEmitter::all_hold(std::span<const Index> conditions) {
    Value* all = builder_.getTrue();
    for (const Index& condition : conditions) {
        Value* value = index(condition);
        Value* holds = builder_.CreateICmpSGE(value, llvm::Constant::getNullValue(value->getType()));
        all = is_vector(holds) || is_vector(all) ? builder_.CreateAnd(widen(holds), widen(all))
                                                 : builder_.CreateAnd(holds, all);
    }
    return all;
}

ValueEmitter::Place ValueEmitter::place_of(const Access& access) {
    if (observer) observer(access);
    const KernelBuffer& buffer = *buffers.at(access.buffer);
    Place place{Place::Kind::One, memory_type(builder_, buffer.dtype), frame_.values.at(access.buffer),
                frame_.ranges.simplify(Mln::address_of(buffer, access.indices)), false};
    if (!lanes || !place.offset.uses(lanes->variable)) return place;
    place.kind = place.offset.slope(lanes->variable) == 1 ? Place::Kind::Row : Place::Kind::Scattered;
    const Index first = in_lane(place.offset, 0);
    place.whole_vector_is_private = llvm::isa<llvm::AllocaInst>(place.base) && lanes->mask &&
                                    frame_.ranges.proves_at_most(0, first) &&
                                    frame_.ranges.proves_at_most(first + lanes->count, span_of(buffer));
    return place;
}

Value* ValueEmitter::address(const Place& place, unsigned lane) {
    return frame_.address(place.element, place.base, in_lane(place.offset, lane));
}

llvm::Align ValueEmitter::row_alignment(const Place& place) const {
    const auto size = static_cast<int64_t>(alignment_of(place.element).value());
    for (int64_t bytes = base_alignment; bytes > size; bytes /= 2)
        if (frame_.ranges.simplify(in_lane(place.offset, 0) % (bytes / size)) == 0) return llvm::Align(bytes);
    return llvm::Align(size);
}

Value* ValueEmitter::load_vector(const Place& place) {
    llvm::Type* type = llvm::FixedVectorType::get(place.element, lanes->count);
    const llvm::Align alignment = alignment_of(place.element);
    Value* zero = llvm::Constant::getNullValue(type);
    if (place.kind == Place::Kind::Row) {
        if (!lanes->mask || place.whole_vector_is_private)
            return builder_.CreateAlignedLoad(type, address(place, 0), row_alignment(place));
        return builder_.CreateMaskedLoad(type, address(place, 0), alignment, lanes->mask, zero);
    }
    if (can_shuffle(frame_, lanes->mask))
        return load_shuffled(frame_, addresses_of(frame_.ranges, *lanes, place.element, place.base, place.offset));
    if (!lanes->mask)
        return each_lane([&](unsigned lane) { return builder_.CreateLoad(place.element, address(place, lane)); });
    return builder_.CreateMaskedGather(type, builder_.CreateGEP(place.element, place.base, index(place.offset)),
                                       alignment, lanes->mask, zero);
}

Value* ValueEmitter::load(const Access& access) {
    const Place place = place_of(access);
    Value* value =
        place.kind == Place::Kind::One ? builder_.CreateLoad(place.element, address(place, 0)) : load_vector(place);
    const KernelBuffer& buffer = *buffers.at(access.buffer);
    // No store changes a constant. Knowing that, LLVM works out once for a tile what follows from a layer's shifts.
    if (auto* loaded = llvm::dyn_cast<llvm::LoadInst>(value);
        loaded && buffer.role == Role::Constant && buffer.dtype == DType::Int32 && is_vector(value))
        loaded->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(builder_.getContext(), {}));
    return buffer.dtype == DType::Bool ? emit_cast(builder_, DType::UInt8, DType::Bool, value) : value;
}

void ValueEmitter::store(const Access& access, Value* value) {
    const Place place = place_of(access);
    const llvm::Align alignment = alignment_of(place.element);
    if (buffers.at(access.buffer)->dtype == DType::Bool) value = emit_cast(builder_, DType::Bool, DType::UInt8, value);
    if (place.kind == Place::Kind::One && !is_vector(value)) {
        builder_.CreateStore(value, address(place, 0));
        return;
    }
    value = widen(value);
    if (place.kind != Place::Kind::Row && can_shuffle(frame_, lanes->mask)) {
        store_shuffled(frame_, addresses_of(frame_.ranges, *lanes, place.element, place.base, place.offset), value);
    } else if (place.kind != Place::Kind::Row) {
        builder_.CreateMaskedScatter(value, builder_.CreateGEP(place.element, place.base, widen(index(place.offset))),
                                     alignment, lanes->mask);
    } else if (lanes->mask && !place.whole_vector_is_private) {
        builder_.CreateMaskedStore(value, address(place, 0), alignment, lanes->mask);
    } else {
        if (lanes->mask) value = builder_.CreateSelect(lanes->mask, value, load_vector(place));
        builder_.CreateAlignedStore(value, address(place, 0), row_alignment(place));
    }
}

Value* ValueEmitter::narrow(Value* condition) {
    if (!is_vector(condition)) return condition;
    lanes->mask = lanes->mask ? builder_.CreateAnd(lanes->mask, condition) : condition;
    if (const auto* known = llvm::dyn_cast<llvm::Constant>(lanes->mask)) return builder_.getInt1(!known->isNullValue());
    return builder_.CreateOrReduce(lanes->mask);
}

void ValueEmitter::where(Value* condition, const Emit& body) {
    const std::optional<Lanes> before = lanes;
    frame_.branch(narrow(condition), body);
    lanes = before;
}

bool ValueEmitter::varies(const Expr& expr) const {
    if (!lanes) return false;
    if (expr.op == Op::Variable) return is_vector(frame_.values.at(expr.variable));
    const auto follows = [&](const Index& value) { return value.uses(lanes->variable); };
    return std::ranges::any_of(expr.indices, follows) || std::ranges::any_of(expr.access.indices, follows) ||
           std::ranges::any_of(expr.operands, [&](const Expr& operand) { return varies(operand); });
}

Value* ValueEmitter::guarded(const Expr& expr) {
    Value* holds = all_hold(expr.indices);
    const bool wide = varies(expr);
    const auto value = [&] { return wide ? widen(emit(expr.operands[0])) : emit(expr.operands[0]); };
    const auto otherwise = [&] { return wide ? widen(emit(expr.operands[1])) : emit(expr.operands[1]); };
    if (!is_vector(holds)) return frame_.choose(holds, value, otherwise);

    Value* unused = widen(llvm::Constant::getNullValue(register_type(builder_, expr.dtype)));
    const auto arm = [&](Value* condition, const std::function<Value*()>& compute) {
        const std::optional<Lanes> before = lanes;
        Value* result = frame_.choose(narrow(condition), compute, [&] { return unused; });
        lanes = before;
        return result;
    };
    Value* inside = arm(holds, value);
    return builder_.CreateSelect(holds, inside, arm(builder_.CreateNot(holds), otherwise));
}

Value* ValueEmitter::emit(const Expr& expr) {
    if (const std::optional<HighProduct> product = match_high_product(expr);
        product && varies(expr) && has_high_product(builder_, *product)) {
        Value* value = widen(emit(*product->value));
        return emit_high_product(builder_, *product, value, widen(emit(*product->multiplier)));
    }
    if (const std::optional<NearestCode> code = match_nearest_code(expr))
        return emit_nearest_code(builder_, *code, emit(*code->steps));
    switch (expr.op) {
        case Op::Constant: return emit_constant(builder_, expr.dtype, expr.constant);
        case Op::Variable: return frame_.values.at(expr.variable);
        case Op::Index: return index(expr.indices[0]);
        case Op::Load: return load(expr.access);
        case Op::Guard: return guarded(expr);
        case Op::Cast: return emit_cast(builder_, expr.operands[0].dtype, expr.dtype, emit(expr.operands[0]));
        case Op::Bitcast: return emit_bitcast(builder_, expr.operands[0].dtype, expr.dtype, emit(expr.operands[0]));
        default: break;
    }
    std::vector<Value*> operands;
    operands.reserve(expr.operands.size());
    for (const Expr& operand : expr.operands) operands.push_back(emit(operand));
    if (std::ranges::any_of(operands, is_vector))
        for (Value*& operand : operands) operand = widen(operand);
    if (is_vector(operands.front()) && is_word_product(builder_, expr, lanes->count))
        return emit_word_product(builder_, expr, operands[0], operands[1]);
    return emit_op(builder_, expr.op, expr.operands.back().dtype, operands);
}

std::vector<Value*> ValueEmitter::combine(const Combiner& combiner, std::span<Value* const> accumulators,
                                          std::span<Value* const> values) {
    std::map<std::string, Value*> own;
    for (size_t i = 0; i < values.size(); ++i) {
        own[fmt::format("a{}", i)] = accumulators[i];
        own[fmt::format("b{}", i)] = values[i];
    }
    std::swap(own, frame_.values);
    std::vector<Value*> results;
    results.reserve(values.size());
    for (const Expr& result : combiner.results) results.push_back(emit(result));
    std::swap(own, frame_.values);
    return results;
}

}  // namespace Mln
