// Translates WebAssembly into machine code ahead of time, so that the runtime needs no JIT.
#pragma once

#include <string>
#include <string_view>

namespace Mln {

/// A shared object for SandboxCode, which runs on every CPU of the triple's architecture and imports no symbol.
/// The module must be as runtime/sandbox/sandbox.hpp says. The same module gives the same bytes. Throws Error.
std::string translate_wasm(std::string_view wasm, std::string_view triple);

}  // namespace Mln
