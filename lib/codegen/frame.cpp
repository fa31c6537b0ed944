#include "codegen/frame.hpp"

#include <llvm/IR/Module.h>
#include <mln/c/abi.h>

#include <algorithm>

namespace Mln {

using llvm::Value;

Frame::Frame(llvm::Function* function, Ranges ranges)
    : builder(llvm::BasicBlock::Create(function->getContext(), "entry", function)),
      ranges(std::move(ranges)),
      narrows_indices(size_type()->getBitWidth() == 32),
      outer_variables_(this->ranges.size()) {}

bool Frame::is_at_least(int64_t least, const Index& value) {
    if (value.constant() || ranges.depth_of(value) >= outer_variables_) return ranges.proves_at_most(least, value);
    const auto [proof, is_new] = proofs_.try_emplace((value - least).text());
    if (is_new) proof->second = ranges.proves_at_most(least, value);
    return proof->second;
}

llvm::IntegerType* Frame::type_for(std::initializer_list<Index> values) {
    const auto fits = [&](const Index& value) {
        return ranges.proves_at_most(value, INT32_MAX) && is_at_least(INT32_MIN, value);
    };
    return narrows_indices && std::ranges::all_of(values, fits) ? builder.getInt32Ty() : builder.getInt64Ty();
}

Value* Frame::atom(const Atom& value) {
    if (value.kind == Atom::Kind::Variable) return values.at(value.text);
    llvm::IntegerType* type = type_for({value.left, value.right});
    Value *left = polynomial(value.left, type), *right = polynomial(value.right, type);
    if (value.kind == Atom::Kind::Min) return builder.CreateSelect(builder.CreateICmpSLT(left, right), left, right);
    if (value.kind == Atom::Kind::Max) return builder.CreateSelect(builder.CreateICmpSGT(left, right), left, right);
    if (!is_at_least(1, value.right))
        right = builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, right, llvm::ConstantInt::get(type, 1));
    // For a negative a, a / b rounded down is ~(~a / b).
    Value* sign = is_at_least(0, value.left) ? nullptr : builder.CreateAShr(left, type->getBitWidth() - 1);
    Value* quotient = sign ? builder.CreateXor(builder.CreateUDiv(builder.CreateXor(left, sign), right), sign)
                           : builder.CreateUDiv(left, right);
    return value.kind == Atom::Kind::Quotient ? quotient : builder.CreateSub(left, builder.CreateMul(quotient, right));
}

// In 32 bits a term may wrap around, and the sum is still right.
Value* Frame::polynomial(const Index& value, llvm::IntegerType* type) {
    const bool never_wraps = type == builder.getInt64Ty();
    const auto typed = [&](Value* number) { return builder.CreateSExtOrTrunc(number, type); };
    Value* sum = nullptr;
    for (const Index::Term& term : value.terms()) {
        Value* product =
            term.coefficient == 1 && !term.factors.empty() ? nullptr : typed(builder.getInt64(term.coefficient));
        for (const AtomRef& factor : term.factors) {
            Value* next = typed(atom(*factor));
            product = product ? builder.CreateMul(next, product, "", false, never_wraps) : next;
        }
        sum = sum ? builder.CreateAdd(sum, product, "", false, never_wraps) : product;
    }
    return sum ? sum : llvm::ConstantInt::get(type, 0);
}

Value* Frame::index(const Index& value) {
    const bool is_plain = value.constant() || (value.atom() && value.atom()->kind == Atom::Kind::Variable);
    return builder.CreateSExt(polynomial(value, is_plain ? builder.getInt64Ty() : type_for({value})),
                              builder.getInt64Ty());
}

Value* Frame::address(llvm::Type* element, Value* base, const Index& offset) {
    std::map<int, Index> by_depth;
    for (const Index::Term& term : offset.terms()) {
        const Index part({term});
        Index& sum = by_depth[term.factors.empty() ? ranges.size() : ranges.depth_of(part)];
        sum = sum + part;
    }
    for (const auto& [depth, part] : by_depth) base = builder.CreateGEP(element, base, index(part));
    return base;
}

Value* Frame::field(llvm::Type* type, Value* base, size_t offset) {
    return builder.CreateLoad(type, builder.CreateConstGEP1_64(builder.getInt8Ty(), base, offset));
}

llvm::IntegerType* Frame::size_type() const {
    return module().getDataLayout().getIntPtrType(builder.getContext());
}

Value* Frame::word_address(Value* base, size_t offset_here) {
    return builder.CreateConstGEP1_64(size_type(), base, offset_here / sizeof(void*));
}

Value* Frame::word(llvm::Type* type, Value* base, size_t offset_here) {
    return builder.CreateLoad(type, word_address(base, offset_here));
}

size_t Frame::bytes_there(size_t bytes_here) const {
    return bytes_here / sizeof(void*) * module().getDataLayout().getPointerSize();
}

Value* Frame::stack(llvm::Type* type, int64_t count, const std::string& name) {
    llvm::BasicBlock& entry = function()->getEntryBlock();
    llvm::AllocaInst* memory =
        Builder(&entry, entry.begin()).CreateAlloca(llvm::ArrayType::get(type, count), nullptr, name);
    // A Cortex-M has no vectors to align, and no stack to spare.
    if (!module().getTargetTriple().isThumb()) memory->setAlignment(llvm::Align(MLN_ALIGNMENT));
    return memory;
}

llvm::BasicBlock* Frame::new_block(const std::string& name) {
    return llvm::BasicBlock::Create(builder.getContext(), name, function());
}

void Frame::branch(Value* condition, const Emit& then_arm, const Emit& else_arm) {
    if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
        if (const Emit& taken = known->isOne() ? then_arm : else_arm) taken();
        return;
    }
    llvm::BasicBlock *yes = new_block("then"), *no = new_block("else"), *after = new_block("after");
    builder.CreateCondBr(condition, yes, no);
    for (const auto& [block, arm] : {std::pair(yes, &then_arm), std::pair(no, &else_arm)}) {
        builder.SetInsertPoint(block);
        if (*arm) (*arm)();
        builder.CreateBr(after);
    }
    builder.SetInsertPoint(after);
}

Value* Frame::choose(Value* condition, const std::function<Value*()>& value, const std::function<Value*()>& otherwise) {
    std::vector<std::pair<Value*, llvm::BasicBlock*>> arms;
    const auto arm = [&](const std::function<Value*()>& compute) {
        Value* result = compute();
        arms.emplace_back(result, builder.GetInsertBlock());
    };
    branch(condition, [&] { arm(value); }, [&] { arm(otherwise); });
    if (arms.size() == 1) return arms[0].first;
    llvm::PHINode* merged = builder.CreatePHI(arms[0].first->getType(), 2);
    for (const auto& [result, block] : arms) merged->addIncoming(result, block);
    return merged;
}

void Frame::leave_if(Value* condition, const Emit& leave) {
    llvm::BasicBlock *exit = new_block("leave"), *after = new_block("stay");
    builder.CreateCondBr(condition, exit, after);
    builder.SetInsertPoint(exit);
    leave();
    builder.SetInsertPoint(after);
}

void Frame::loop(const std::string& name, Value* begin, Value* end, int64_t step,
                 const std::function<void(Value*)>& body) {
    branch(builder.CreateICmpSLT(begin, end), [&] {
        llvm::BasicBlock *before = builder.GetInsertBlock(), *top = new_block(name + ".loop");
        builder.CreateBr(top);
        builder.SetInsertPoint(top);
        llvm::PHINode* counter = builder.CreatePHI(begin->getType(), 2, name);
        body(counter);
        Value* next = builder.CreateNSWAdd(counter, llvm::ConstantInt::get(begin->getType(), step));
        counter->addIncoming(begin, before);
        counter->addIncoming(next, builder.GetInsertBlock());
        llvm::BasicBlock* after = new_block(name + ".done");
        builder.CreateCondBr(builder.CreateICmpSLT(next, end), top, after);
        builder.SetInsertPoint(after);
    });
}

void Frame::loop(const std::string& name, const Index& begin, const Index& end, int64_t step, const Emit& body) {
    llvm::IntegerType* type = type_for({begin, end, end + step});
    Value* first = polynomial(begin, type);
    loop(name, first, polynomial(end, type), step, [&](Value* counter) {
        values[name] = builder.CreateSExt(counter, builder.getInt64Ty());
        body();
    });
}

}  // namespace Mln
