// LLVM values with C++'s operators, so that the math functions read as formulas.
#pragma once

#include "codegen/scalar_ops.hpp"

namespace Mln {

/// The layout of a binary float.
struct FloatFormat {
    int width, fraction_bits;

    int64_t bias() const { return (int64_t{1} << (width - fraction_bits - 2)) - 1; }
    int64_t fraction_mask() const { return (int64_t{1} << fraction_bits) - 1; }
    int64_t infinity_bits() const { return (2 * bias() + 1) << fraction_bits; }
};

/// A scalar or a vector of floats, of signed integers or of bools. Each operation on it adds an instruction.
class Term {
public:
    Term(Builder& builder, llvm::Value* value) : builder_(&builder), value_(value) {}

    Builder& builder() const { return *builder_; }
    llvm::Value* value() const { return value_; }
    llvm::Type* type() const { return value_->getType(); }
    bool is_real() const { return type()->isFPOrFPVectorTy(); }
    bool is_double() const { return type()->getScalarType()->isDoubleTy(); }
    FloatFormat format() const { return is_double() ? FloatFormat{64, 52} : FloatFormat{32, 23}; }

    Term wrap(llvm::Value* value) const { return {*builder_, value}; }
    /// A constant of this type.
    Term like(std::floating_point auto number) const { return wrap(llvm::ConstantFP::get(type(), number)); }
    Term like(std::integral auto number) const {
        return is_real() ? like(static_cast<double>(number)) : wrap(llvm::ConstantInt::getSigned(type(), number));
    }
    static Term like(const Term& term) { return term; }

    /// The integer that holds a float's bits, and the float that an integer's bits make.
    Term bits() const;
    Term from_bits() const;
    /// The value as a float of another's width.
    Term as_real_like(const Term& other) const;
    Term as_double() const;
    /// Cuts an integer's high bits off, or repeats its sign.
    Term as_integer(unsigned width) const;

    /// False if either is NaN.
    Term compare(llvm::CmpInst::Predicate real, llvm::CmpInst::Predicate whole, const Term& other) const;
    Term combine(llvm::Instruction::BinaryOps real, llvm::Instruction::BinaryOps whole, const Term& other) const;

    // The other operand is a Term or a number.
    Term operator+(const auto& b) const { return combine(Code::FAdd, Code::Add, like(b)); }
    Term operator-(const auto& b) const { return combine(Code::FSub, Code::Sub, like(b)); }
    Term operator*(const auto& b) const { return combine(Code::FMul, Code::Mul, like(b)); }
    Term operator/(const auto& b) const { return wrap(builder_->CreateFDiv(value_, like(b).value_)); }
    /// Of integers that are not negative.
    Term operator%(const auto& b) const { return wrap(builder_->CreateURem(value_, like(b).value_)); }
    Term operator&(const auto& b) const { return wrap(builder_->CreateAnd(value_, like(b).value_)); }
    Term operator|(const auto& b) const { return wrap(builder_->CreateOr(value_, like(b).value_)); }
    Term operator^(const auto& b) const { return wrap(builder_->CreateXor(value_, like(b).value_)); }
    Term operator<<(const auto& b) const { return wrap(builder_->CreateShl(value_, like(b).value_)); }
    /// Shifts zeros in.
    Term operator>>(const auto& b) const { return wrap(builder_->CreateLShr(value_, like(b).value_)); }
    Term operator<(const auto& b) const { return compare(Test::FCMP_OLT, Test::ICMP_SLT, like(b)); }
    Term operator>(const auto& b) const { return compare(Test::FCMP_OGT, Test::ICMP_SGT, like(b)); }
    Term equals(const auto& b) const { return compare(Test::FCMP_OEQ, Test::ICMP_EQ, like(b)); }
    Term operator-() const { return wrap(is_real() ? builder_->CreateFNeg(value_) : builder_->CreateNeg(value_)); }
    Term operator~() const { return wrap(builder_->CreateNot(value_)); }

    /// This with `other` in the lanes where the condition holds.
    Term unless(const Term& condition, const auto& other) const {
        return wrap(builder_->CreateSelect(condition.value_, like(other).value_, value_));
    }
    /// These leave NaN as it is.
    Term at_least(const auto& bound) const { return unless(*this < bound, bound); }
    Term at_most(const auto& bound) const { return unless(*this > bound, bound); }
    Term magnitude() const { return wrap(builder_->CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value_)); }
    Term with_sign_of(const Term& other) const { return wrap(builder_->CreateCopySign(value_, other.value_)); }
    Term is_nan() const { return wrap(builder_->CreateFCmpUNO(value_, value_)); }
    /// A scalar: whether some lane is true.
    Term any() const { return type()->isVectorTy() ? wrap(builder_->CreateOrReduce(value_)) : *this; }

private:
    using Code = llvm::Instruction;
    using Test = llvm::CmpInst;

    Builder* builder_;
    llvm::Value* value_;
};

using Terms = std::vector<Term>;

/// The coefficients come lowest power first.
Term polynomial(const Term& x, std::span<const double> coefficients);
/// The same for the first `count` terms of a series.
Term polynomial(const Term& x, int count, const std::function<double(int power)>& coefficient);
double factorial(int n);

/// A loop that replaces the values by step(values) for as long as the scalar goes_on(values) holds.
Terms iterate(const Terms& initial, const std::function<Term(const Terms&)>& goes_on,
              const std::function<Terms(const Terms&)>& step);

}  // namespace Mln
