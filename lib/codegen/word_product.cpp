#include "codegen/word_product.hpp"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "codegen/lanes.hpp"
#include "loop/dot_product.hpp"

namespace Mln {
namespace {

bool is_widened_word(const Expr& factor) {
    if (factor.op != Op::Cast) return false;
    const Expr& narrow = factor.operands[0];
    return narrow.dtype == DType::Int8 || narrow.dtype == DType::UInt8 || narrow.dtype == DType::Int16;
}

bool is_never_negative(const Expr& factor) {
    return range_of(factor.operands[0]).least >= 0;
}

}  // namespace

bool is_word_product(const Builder& builder, const Expr& expr, unsigned lanes) {
    if (expr.op != Op::Mul || expr.dtype != DType::Int32 || !std::ranges::all_of(expr.operands, is_widened_word) ||
        !triple_of(builder).isX86())
        return false;
    const unsigned whole = whole_vector(lanes);
    return whole == 4 || (whole == 8 && has_feature(builder, "avx2")) ||
           (whole == 16 && has_feature(builder, "avx512bw"));
}

// pmaddwd adds the product of each lane's upper halves too, so one of them must be 0.
llvm::Value* emit_word_product(Builder& builder, const Expr& product, llvm::Value* left, llvm::Value* right) {
    if (std::ranges::none_of(product.operands, is_never_negative)) right = builder.CreateAnd(right, 0xFFFF);
    const unsigned count = lanes_of(left), whole = whole_vector(count);
    llvm::Type* words = llvm::FixedVectorType::get(builder.getInt16Ty(), 2 * whole);
    const auto in_words = [&](llvm::Value* factor) {
        return builder.CreateBitCast(lanes_from(builder, factor, 0, whole), words);
    };
    const llvm::Intrinsic::ID pmaddwd = whole == 4   ? llvm::Intrinsic::x86_sse2_pmadd_wd
                                        : whole == 8 ? llvm::Intrinsic::x86_avx2_pmadd_wd
                                                     : llvm::Intrinsic::x86_avx512_pmaddw_d_512;
    return lanes_from(builder, builder.CreateIntrinsic(pmaddwd, {}, {in_words(left), in_words(right)}), 0, count);
}

}  // namespace Mln
