// Emits NAME_device_code, which tells the caller what to load onto the GPU.
#pragma once

#include "codegen/cuda/device_module.hpp"

namespace llvm {
class GlobalVariable;
}

namespace Mln {

/// Takes the name, before any entrypoint or kernel can.
llvm::GlobalVariable* declare_code_table(llvm::Module& module, const std::string& name);

/// The device's constants are the first `weight_bytes` of the weights.
void fill_code_table(llvm::GlobalVariable& table, const DeviceCode& code, int64_t weight_bytes);

}  // namespace Mln
