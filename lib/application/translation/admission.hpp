// What a module must be to run in the sandbox.
#pragma once

#include "application/translation/wasm_module.hpp"

namespace Mln {

/// The module as wasm2c should see it. That copies names into its C unescaped, so only the sandbox's own are left.
/// Throws an Error that names each import that the sandbox lacks, or whatever else keeps the module out.
std::string admit(const WasmModule& module);

}  // namespace Mln
