#include "codegen/cpu/dot_emitter.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

#include <bit>
#include <utility>

#include "codegen/lanes.hpp"
#include "loop/walk.hpp"

namespace Mln {
namespace {

using llvm::Value;
namespace Intrinsic = llvm::Intrinsic;

/// Which of a group's products it is, and which of all those in a vector.
constexpr const char *member = ".member", *position = ".position";

constexpr std::array<Intrinsic::ID, 3> pmaddwd{Intrinsic::x86_sse2_pmadd_wd, Intrinsic::x86_avx2_pmadd_wd,
                                               Intrinsic::x86_avx512_pmaddw_d_512};
constexpr std::array<Intrinsic::ID, 3> pmaddubsw{Intrinsic::x86_ssse3_pmadd_ub_sw_128, Intrinsic::x86_avx2_pmadd_ub_sw,
                                                 Intrinsic::x86_avx512_pmaddubs_w_512};
constexpr std::array<Intrinsic::ID, 3> vpdpbusd{Intrinsic::x86_avx512_vpdpbusd_128, Intrinsic::x86_avx512_vpdpbusd_256,
                                                Intrinsic::x86_avx512_vpdpbusd_512};
constexpr std::array<Intrinsic::ID, 3> vpdpwssd{Intrinsic::x86_avx512_vpdpwssd_128, Intrinsic::x86_avx512_vpdpwssd_256,
                                                Intrinsic::x86_avx512_vpdpwssd_512};
constexpr std::array<Intrinsic::ID, 3> vdpbf16ps{Intrinsic::x86_avx512bf16_dpbf16ps_128,
                                                 Intrinsic::x86_avx512bf16_dpbf16ps_256,
                                                 Intrinsic::x86_avx512bf16_dpbf16ps_512};

/// A vector loop of up to this many vectors is written out.
constexpr int64_t most_vectors = 8;

ValueRange range_of_factor(const Expr& factor) {
    return is_float(factor.dtype) ? ValueRange{} : range_of(factor);
}

/// How many pairs of products of these with signed bytes an i16 holds.
int64_t pairs_in_word(ValueRange unsigned_bytes) {
    return INT16_MAX / (2 * std::max<int64_t>(unsigned_bytes.most, 1) * 128);
}

}  // namespace

bool DotEmitter::takes(const Frame& frame, const DotNest& nest) {
    const Builder& builder = frame.builder;
    const int64_t lanes = nest.lanes->lanes;
    if (frame.ranges.upper_bound(nest.lanes->end).value_or(INT64_MAX) > most_vectors * lanes) return false;
    if (!is_float(nest.factors.shared->dtype)) return true;
    return has_feature(builder, "avx512bf16") ? lanes >= 4 && lanes <= 16 : lanes == 4 && has_feature(builder, "bf16");
}

DotEmitter::DotEmitter(Frame& frame, ValueEmitter& values, const Loop& reduction, const DotNest& nest)
    : frame_(frame),
      values_(values),
      reduction_(reduction),
      lanes_(static_cast<unsigned>(nest.lanes->lanes)),
      shared_range_(range_of_factor(*nest.factors.shared)),
      per_lane_range_(range_of_factor(*nest.factors.per_lane)),
      method_(choose(nest.factors.shared->dtype)) {
    frame_.ranges.declare(member, {0, reduction.lanes - 1});
    frame_.ranges.declare(position, {0, lanes_ * reduction.lanes - 1});
}

DotEmitter::Method DotEmitter::choose(DType factors) const {
    if (is_float(factors)) return Method::Halves;
    const auto has = [&](std::string_view feature) { return has_feature(builder_, feature); };
    const bool is_signed = shared_range_.fits(DType::Int8),
               both_signed = is_signed && per_lane_range_.fits(DType::Int8);
    if (!triple_of(builder_).isX86())
        return reduction_.lanes == 4 && lanes_ == 4 && both_signed && has("dotprod") ? Method::SignedBytes
                                                                                     : Method::Plain;
    if (lanes_ != 4 && !(lanes_ == 8 && has("avx2")) && !(lanes_ == 16 && has("avx512bw"))) return Method::Plain;
    const bool has_vnni = (has("avx512vnni") && has("avx512vl")) || (lanes_ < 16 && has("avxvnni"));
    if (reduction_.lanes == 2) return has_vnni ? Method::AddedWords : Method::Words;
    if (!is_signed) return has_vnni && per_lane_range_.fits(DType::Int8) ? Method::SharedUnsigned : Method::Plain;
    if (has_vnni) return per_lane_range_.least >= 0 ? Method::Bytes : Method::BiasedBytes;
    const bool is_narrow = per_lane_range_.least >= 0 && pairs_in_word(per_lane_range_) > 0;
    return is_narrow && has("ssse3") ? Method::NarrowBytes : Method::Plain;
}

Block DotEmitter::start_round(int64_t round) {
    round_ = round;
    step_ = 0;
    Block body = reduction_.body;
    substitute(body, {{reduction_.variable, Index(round * reduction_.lanes) + Index::variable(member)}});
    return body;
}

Expr DotEmitter::as_element(const Expr& factor) const {
    return reduction_.lanes == 2 && method_ != Method::Halves ? cast(DType::Int16, factor) : factor;
}

bool DotEmitter::has_whole_vector(const Expr& factor) const {
    if (factor.op == Op::Cast) return has_whole_vector(factor.operands[0]);
    if (factor.op != Op::Load) return false;
    const KernelBuffer& buffer = *values_.buffers.at(factor.access.buffer);
    const Index address = frame_.ranges.simplify(address_of(buffer, factor.access.indices));
    return buffer.role == Role::Constant && address.slope(position) == 1 &&
           frame_.ranges.proves_at_most(address + 1, span_of(buffer));
}

/// Each lane gets the same group. That fills 32 bits, so it is one broadcast.
Value* DotEmitter::shared_factor(const Expr& factor) {
    const auto group = static_cast<unsigned>(reduction_.lanes);
    const std::optional<Lanes> outer = std::exchange(values_.lanes, Lanes{member, 0, group});
    Value* members = values_.widen(values_.emit(as_element(factor)));
    values_.lanes = outer;
    Value* all = builder_.CreateVectorSplat(lanes_, builder_.CreateBitCast(members, builder_.getInt32Ty()));
    return builder_.CreateBitCast(all, llvm::FixedVectorType::get(members->getType()->getScalarType(), lanes_ * group));
}

/// Each lane gets its own group. That is one load where the operand is interleaved.
Value* DotEmitter::per_lane_factor(const Expr& factor) {
    const int64_t group = reduction_.lanes;
    const Lanes outer = *values_.lanes;
    Block named{{0, Let{"", as_element(factor)}}};
    rewrite_indices(named, [&](const Index& index) {
        const Index at = Index::variable(position);
        return frame_.ranges.simplify(index).substitute(
            {{outer.variable, outer.first + at / group}, {member, at % group}});
    });
    const Expr& groups = named.front().as<Let>()->value;
    const bool is_whole = has_whole_vector(groups);
    values_.lanes = Lanes{position, 0, static_cast<unsigned>((is_whole ? lanes_ : outer.count) * group)};
    if (outer.mask && !is_whole)
        values_.lanes->mask = builder_.CreateShuffleVector(outer.mask, llvm::createReplicatedMask(group, outer.count));
    Value* all = values_.widen(values_.emit(groups));
    values_.lanes = outer;
    return lanes_from(builder_, all, 0, static_cast<unsigned>(lanes_ * group));
}

Value* DotEmitter::sums_of_halves(Value* sum, Value* a, Value* b) {
    llvm::Type* halves = a->getType()->getWithNewType(builder_.getBFloatTy());
    const std::array operands{sum, builder_.CreateBitCast(b, halves), builder_.CreateBitCast(a, halves)};
    if (triple_of(builder_).isX86()) return x86(vdpbf16ps, operands);
    return builder_.CreateIntrinsic(Intrinsic::aarch64_neon_bfdot, {sum->getType(), halves}, operands);
}

Value* DotEmitter::plain_sums(Value* a, Value* b) {
    llvm::Type* wide = a->getType()->getWithNewType(builder_.getInt32Ty());
    Value* sums = builder_.CreateMul(builder_.CreateIntCast(a, wide, shared_range_.least < 0),
                                     builder_.CreateIntCast(b, wide, per_lane_range_.least < 0));
    for (auto count = static_cast<unsigned>(lanes_ * reduction_.lanes / 2); count >= lanes_; count /= 2) {
        const auto even = llvm::createStrideMask(0, 2, count), odd = llvm::createStrideMask(1, 2, count);
        sums = builder_.CreateAdd(builder_.CreateShuffleVector(sums, even), builder_.CreateShuffleVector(sums, odd));
    }
    return sums;
}

Value* DotEmitter::x86(const std::array<Intrinsic::ID, 3>& forms, llvm::ArrayRef<Value*> operands) {
    return builder_.CreateIntrinsic(forms.at(std::countr_zero(lanes_) - 2), {}, operands);
}

Value* DotEmitter::in_turn(Value* value) {
    if (method_ == Method::Plain) return value;
    const char* constraints = triple_of(builder_).isX86() ? "=v,0" : "=w,0";
    auto* type = llvm::FunctionType::get(value->getType(), {value->getType()}, false);
    llvm::CallInst* call = builder_.CreateCall(llvm::InlineAsm::get(type, "", constraints, true), {value});
    call->setOnlyAccessesInaccessibleMemory();
    call->setDoesNotThrow();
    call->addFnAttr(llvm::Attribute::WillReturn);  // Or no load after it could leave a loop.
    return call;
}

Value* DotEmitter::carried(llvm::Type* type) {
    if (step_ == carried_.size()) carried_.push_back(frame_.stack(type, 1, "carried"));
    return carried_[step_++];
}

Value* DotEmitter::next_sum(Value* sum, Value* a, Value* b) {
    const bool is_last = round_ + 1 == rounds();
    switch (method_) {
        case Method::Plain: return builder_.CreateAdd(sum, plain_sums(a, b));
        case Method::Words: return builder_.CreateAdd(sum, x86(pmaddwd, {a, b}));
        case Method::AddedWords: return x86(vpdpwssd, {sum, a, b});
        case Method::Bytes: return x86(vpdpbusd, {sum, b, a});
        case Method::SharedUnsigned: return x86(vpdpbusd, {sum, a, b});
        case Method::Halves: return sums_of_halves(sum, a, b);
        case Method::SignedBytes:
            return builder_.CreateIntrinsic(Intrinsic::aarch64_neon_sdot, {sum->getType(), a->getType()}, {sum, b, a});
        case Method::NarrowBytes: {
            const int64_t run = pairs_in_word(per_lane_range_);
            Value* words = x86(pmaddubsw, {b, a});
            Value* memory = carried(words->getType());
            if (round_ % run != 0) words = builder_.CreateAdd(builder_.CreateLoad(words->getType(), memory), words);
            if (is_last || (round_ + 1) % run == 0)
                return builder_.CreateAdd(sum, x86(pmaddwd, {words, llvm::ConstantInt::get(words->getType(), 1)}));
            builder_.CreateStore(in_turn(words), memory);
            return nullptr;
        }
        case Method::BiasedBytes: break;
    }
    Value *bias = llvm::ConstantInt::get(b->getType(), 128), *memory = carried(sum->getType());
    Value* excess = llvm::Constant::getNullValue(sum->getType());
    if (round_ > 0) excess = builder_.CreateLoad(sum->getType(), memory);
    builder_.CreateStore(excess = x86(vpdpbusd, {excess, bias, a}), memory);
    sum = x86(vpdpbusd, {sum, builder_.CreateXor(b, bias), a});
    return is_last ? builder_.CreateSub(sum, excess) : sum;
}

void DotEmitter::add(const Accumulate& step) {
    const Statement statement{0, step};
    const DotFactors factors = *dot_factors(statement, values_.lanes->variable);
    Value *a = shared_factor(*factors.shared), *b = per_lane_factor(*factors.per_lane);
    Value* before = lanes_from(builder_, values_.widen(values_.load(step.accumulators.front())), 0, lanes_);
    if (Value* sum = next_sum(before, a, b))
        values_.store(step.accumulators.front(), lanes_from(builder_, in_turn(sum), 0, values_.lanes->count));
}

}  // namespace Mln
