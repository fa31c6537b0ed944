#include "codegen/term.hpp"

namespace Mln {

Term Term::bits() const {
    return wrap(builder_->CreateBitCast(value_, type()->getWithNewType(builder_->getIntNTy(format().width))));
}

Term Term::from_bits() const {
    llvm::Type* real = type()->getScalarSizeInBits() == 64 ? builder_->getDoubleTy() : builder_->getFloatTy();
    return wrap(builder_->CreateBitCast(value_, type()->getWithNewType(real)));
}

Term Term::as_real_like(const Term& other) const {
    llvm::Type* real = type()->getWithNewType(other.type()->getScalarType());
    return wrap(is_real() ? builder_->CreateFPCast(value_, real) : builder_->CreateSIToFP(value_, real));
}

Term Term::as_double() const {
    return as_real_like(wrap(llvm::ConstantFP::get(builder_->getDoubleTy(), 0)));
}

Term Term::as_integer(unsigned width) const {
    return wrap(builder_->CreateSExtOrTrunc(value_, type()->getWithNewBitWidth(width)));
}

Term Term::compare(llvm::CmpInst::Predicate real, llvm::CmpInst::Predicate whole, const Term& other) const {
    return wrap(builder_->CreateCmp(is_real() ? real : whole, value_, other.value_));
}

Term Term::combine(llvm::Instruction::BinaryOps real, llvm::Instruction::BinaryOps whole, const Term& other) const {
    return wrap(builder_->CreateBinOp(is_real() ? real : whole, value_, other.value_));
}

Term polynomial(const Term& x, std::span<const double> coefficients) {
    return polynomial(x, static_cast<int>(coefficients.size()), [&](int power) { return coefficients[power]; });
}

Term polynomial(const Term& x, int count, const std::function<double(int power)>& coefficient) {
    Term sum = x.like(coefficient(count - 1));
    for (int power = count - 2; power >= 0; --power) sum = sum * x + coefficient(power);
    return sum;
}

double factorial(int n) {
    return n <= 1 ? 1 : n * factorial(n - 1);
}

Terms iterate(const Terms& initial, const std::function<Term(const Terms&)>& goes_on,
              const std::function<Terms(const Terms&)>& step) {
    Builder& builder = initial.front().builder();
    llvm::BasicBlock* before = builder.GetInsertBlock();
    const auto block = [&](const char* name) {
        return llvm::BasicBlock::Create(builder.getContext(), name, before->getParent());
    };
    llvm::BasicBlock *test = block("iterate"), *body = block("step"), *after = block("iterated");
    builder.CreateBr(test);
    builder.SetInsertPoint(test);
    Terms current;
    for (const Term& value : initial) current.emplace_back(builder, builder.CreatePHI(value.type(), 2));
    const auto arrive = [&](const Terms& values, llvm::BasicBlock* from) {
        for (size_t i = 0; i < values.size(); ++i)
            llvm::cast<llvm::PHINode>(current[i].value())->addIncoming(values[i].value(), from);
    };
    arrive(initial, before);
    builder.CreateCondBr(goes_on(current).value(), body, after);

    builder.SetInsertPoint(body);
    const Terms next = step(current);
    arrive(next, builder.GetInsertBlock());
    builder.CreateBr(test);
    builder.SetInsertPoint(after);
    return current;
}

}  // namespace Mln
