#include "codegen/cpu/custom_emitter.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <mln/c/abi.h>
#include <mln/c/operator.h>

#include "codegen/c_interface.hpp"
#include "codegen/cpu/exported.hpp"
#include "codegen/cpu/kernel_emitter.hpp"
#include "support/overloaded.hpp"

namespace Mln {
namespace {

using llvm::Constant;
using llvm::Value;

// These are spelt out field by field below.
static_assert(sizeof(mln_attribute) == 6 * sizeof(void*) && sizeof(mln_operator_call) == 10 * sizeof(void*) &&
              sizeof(mln_operator_input) == 5 * sizeof(void*) && sizeof(mln_operator_output) == 5 * sizeof(void*));

Value* pointer_at(Frame& frame, Value* base, size_t offset) {
    return frame.word(frame.builder.getPtrTy(), base, offset);
}

Value* table_of(Frame& frame) {
    return pointer_at(frame, frame.values.at(".context"), offsetof(mln_context, providers));
}

Value* slot_field(Frame& frame, size_t slot, size_t offset) {
    Value* slots = pointer_at(frame, table_of(frame), offsetof(mln_operator_table, slots));
    return pointer_at(frame, slots, slot * sizeof(mln_operator_slot) + offset);
}

class CustomEmitter {
public:
    CustomEmitter(llvm::Function* function, const Kernel& kernel, const CustomCall& call)
        : kernel_(kernel), call_(call), frame_(function, Ranges(kernel.dimensions)) {
        for (unsigned position = 0; const std::string& name : kernel_parameters(kernel))
            frame_.values[name] = function->getArg(position++);
    }

    void emit() {
        Value* definition = slot_field(frame_, call_.slot, offsetof(mln_operator_slot, definition));
        Value* call = describe_call(definition);
        Value* message =
            call_through(builder_, pointer_, pointer_at(frame_, definition, offsetof(mln_operator, run)), {call});
        frame_.branch(builder_.CreateIsNotNull(message), [&] { give_up(call, message); });
        builder_.CreateRetVoid();
    }

private:
    using Fields = std::vector<Value*>;

    Constant* size(size_t value) const { return frame_.size(value); }
    Constant* global(Constant* value) { return private_constant(frame_.module(), value); }
    Constant* c_string(const std::string& text) { return Mln::c_string(frame_.module(), text); }

    Constant* global_array(const std::vector<Constant*>& items) {
        return global(llvm::ConstantArray::get(llvm::ArrayType::get(items.front()->getType(), items.size()), items));
    }

    /// Where the values of an attribute that has any lie.
    Constant* values_of(const CustomValue& value) {
        const auto of_strings = [&](const std::vector<std::string>& strings) {
            std::vector<Constant*> pointers;
            pointers.reserve(strings.size());
            for (const std::string& each : strings) pointers.push_back(c_string(each));
            return global_array(pointers);
        };
        const auto of_numbers = [&](const auto& numbers) {
            return global(llvm::ConstantDataArray::get(builder_.getContext(), numbers));
        };
        return std::visit(Overloaded{of_numbers, of_strings, [&](const std::string& bytes) { return c_string(bytes); }},
                          value);
    }

    Constant* attribute_list() {
        const std::vector<Constant*> blank{null_, size(0), null_, null_, null_, null_};
        std::vector<Constant*> list;
        for (const auto& [name, value] : call_.attributes) {
            std::vector<Constant*> fields = blank;
            const size_t count = std::visit([](const auto& items) { return items.size(); }, value);
            fields[0] = c_string(name);
            fields[1] = size(count);
            // The pointers are in the order of CustomValue's alternatives.
            if (count > 0 || std::holds_alternative<std::string>(value)) fields[2 + value.index()] = values_of(value);
            list.push_back(llvm::ConstantStruct::getAnon(fields));
        }
        list.push_back(llvm::ConstantStruct::getAnon(blank));
        return global_array(list);
    }

    /// An array of structures with these fields, laid out as C does.
    Value* on_stack(const std::vector<Fields>& items, const std::string& name) {
        if (items.empty()) return null_;
        std::vector<llvm::Type*> types;
        for (const Value* field : items.front()) types.push_back(field->getType());
        llvm::StructType* type = llvm::StructType::get(builder_.getContext(), types);
        Value* memory = builder_.CreateAlloca(llvm::ArrayType::get(type, items.size()), nullptr, name);
        for (unsigned item = 0; item < items.size(); ++item)
            for (unsigned field = 0; field < types.size(); ++field)
                builder_.CreateStore(items[item][field], builder_.CreateConstGEP2_32(type, memory, item, field));
        return memory;
    }

    Fields operand(const KernelBuffer& buffer) {
        std::vector<Fields> extents;
        extents.reserve(buffer.shape.size());
        for (const Index& extent : buffer.shape) extents.push_back({frame_.index(extent)});
        return {builder_.getInt32(static_cast<uint32_t>(buffer.dtype)), size(buffer.shape.size()),
                on_stack(extents, "shape"),
                builder_.CreateTrunc(frame_.index(product(buffer.shape)), frame_.size_type()),
                frame_.values.at(buffer.name)};
    }

    Value* describe_call(Value* definition) {
        const Fields omitted{llvm::ConstantInt::getSigned(builder_.getInt32Ty(), MLN_OMITTED), size(0), null_, size(0),
                             null_};
        std::vector<Fields> inputs, outputs;
        inputs.reserve(call_.given.size());
        auto argument = kernel_.arguments.begin();
        for (const bool is_given : call_.given) inputs.push_back(is_given ? operand(*argument++) : omitted);
        while (argument != kernel_.arguments.end()) outputs.push_back(operand(*argument++));
        const Fields call{size(frame_.bytes_there(sizeof(mln_operator_call))),
                          definition,
                          attribute_list(),
                          on_stack(inputs, "inputs"),
                          size(inputs.size()),
                          on_stack(outputs, "outputs"),
                          size(outputs.size()),
                          slot_field(frame_, call_.slot, offsetof(mln_operator_slot, shared)),
                          c_string(call_.node),
                          frame_.values.at(".context")};
        return on_stack({call}, "call");
    }

    void give_up(Value* call, Value* message) {
        builder_.CreateStore(builder_.getInt32(MLN_OPERATOR_FAILED), frame_.values.at(".status"));
        Value* table = table_of(frame_);
        Value* report = pointer_at(frame_, table, offsetof(mln_operator_table, report));
        frame_.branch(builder_.CreateIsNotNull(report), [&] {
            call_through(builder_, builder_.getVoidTy(), report,
                         {pointer_at(frame_, table, offsetof(mln_operator_table, user)), call, message});
        });
    }

    const Kernel& kernel_;
    const CustomCall& call_;
    Frame frame_;
    Builder& builder_ = frame_.builder;
    llvm::PointerType* pointer_ = builder_.getPtrTy();
    Constant* null_ = llvm::ConstantPointerNull::get(pointer_);
};

}  // namespace

void require_operators(Frame& frame, const std::set<size_t>& slots) {
    if (slots.empty()) return;
    Builder& builder = frame.builder;
    const auto require = [&](Value* pointer) {
        return_if(frame, builder.CreateIsNull(pointer), MLN_BAD_CONTEXT);
        return pointer;
    };
    const auto require_at_least = [&](Value* base, size_t offset, size_t least) {
        Value* number = frame.word(frame.size_type(), base, offset);
        return_if(frame, builder.CreateICmpULT(number, frame.size(least)), MLN_BAD_CONTEXT);
    };
    Value* table = require(table_of(frame));
    require_at_least(table, offsetof(mln_operator_table, size), frame.bytes_there(sizeof(mln_operator_table)));
    require_at_least(table, offsetof(mln_operator_table, slot_count), *slots.rbegin() + 1);
    require(pointer_at(frame, table, offsetof(mln_operator_table, slots)));
    for (const size_t slot : slots) {
        Value* definition = require(slot_field(frame, slot, offsetof(mln_operator_slot, definition)));
        require(pointer_at(frame, definition, offsetof(mln_operator, run)));
    }
}

llvm::Function* emit_custom_kernel(llvm::Module& module, const Kernel& kernel, const CustomCall& call,
                                   const Target& target) {
    llvm::Function* function = declare_kernel(module, kernel, target);
    CustomEmitter(function, kernel, call).emit();
    return function;
}

}  // namespace Mln
