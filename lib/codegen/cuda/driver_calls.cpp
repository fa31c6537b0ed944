#include "codegen/cuda/driver_calls.hpp"

#include <mln/c/abi.h>

#include "codegen/c_interface.hpp"
#include "codegen/cpu/exported.hpp"

namespace Mln {

using llvm::Value;

DriverCalls::DriverCalls(Frame& frame)
    : frame_(frame),
      builder_(frame.builder),
      table_(frame.field(builder_.getPtrTy(), frame.values.at(".context"), offsetof(mln_context, driver))) {
    return_if(frame_, builder_.CreateIsNull(table_), MLN_BAD_CONTEXT);
    Value* size = frame_.field(builder_.getInt64Ty(), table_, offsetof(mln_driver, size));
    return_if(frame_, builder_.CreateICmpULT(size, builder_.getInt64(sizeof(mln_driver))), MLN_BAD_CONTEXT);
    for (const size_t offset : {offsetof(mln_driver, launch), offsetof(mln_driver, copy), offsetof(mln_driver, clear)})
        return_if(frame_, builder_.CreateIsNull(pointer_at(offset)), MLN_BAD_CONTEXT);
}

Value* DriverCalls::pointer_at(size_t offset) {
    return frame_.field(builder_.getPtrTy(), table_, offset);
}

Value* DriverCalls::weights() {
    return pointer_at(offsetof(mln_driver, weights));
}

Value* DriverCalls::workspace() {
    return pointer_at(offsetof(mln_driver, workspace));
}

void DriverCalls::call(size_t offset, std::vector<Value*> arguments) {
    arguments.insert(arguments.begin(), pointer_at(offsetof(mln_driver, self)));
    Value* result = call_through(builder_, builder_.getInt32Ty(), pointer_at(offset), arguments);
    return_if(frame_, builder_.CreateIsNotNull(result), MLN_DEVICE_ERROR);
}

void DriverCalls::copy(Value* to, Value* from, Value* bytes, mln_copy_kind kind) {
    frame_.branch(builder_.CreateICmpSGT(bytes, builder_.getInt64(0)),
                  [&] { call(offsetof(mln_driver, copy), {to, from, bytes, builder_.getInt32(kind)}); });
}

void DriverCalls::clear_status() {
    call(offsetof(mln_driver, clear), {workspace(), builder_.getInt64(sizeof(int32_t))});
    in_doubt_ = frame_.stack(builder_.getInt8Ty(), 1, "in_doubt");
    builder_.CreateStore(builder_.getInt8(0), in_doubt_);
}

void DriverCalls::doubt_status() {
    builder_.CreateStore(builder_.getInt8(1), in_doubt_);
}

void DriverCalls::check_status() {
    if (!in_doubt_) return;
    frame_.branch(builder_.CreateIsNotNull(builder_.CreateLoad(builder_.getInt8Ty(), in_doubt_)), [&] {
        Value* word = frame_.values.at(".status");
        copy(word, workspace(), builder_.getInt64(sizeof(int32_t)), MLN_DEVICE_TO_HOST);
        Value* status = builder_.CreateLoad(builder_.getInt32Ty(), word);
        frame_.leave_if(builder_.CreateIsNotNull(status), [&] { builder_.CreateRet(status); });
        builder_.CreateStore(builder_.getInt8(0), in_doubt_);
    });
}

}  // namespace Mln
