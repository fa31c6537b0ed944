// WebAssembly modules for tests, from text.
#pragma once

#include "application/shared_cache.hpp"
#include "application/tools.hpp"
#include "application/translate.hpp"
#include "support/triple.hpp"

namespace Mln {

inline std::string wasm_of(std::string_view text) {
    const TemporaryFolder folder;
    const Path source = folder.path() / "module.wat", binary = folder.path() / "module.wasm";
    write_file(source, text);
    run_tool({"wat2wasm", "--enable-threads", "--enable-tail-call", source, "-o", binary}, "the text is no module");
    return read_file(binary);
}

inline std::string host_triple() {
    return host_architecture() + "-linux-gnu";
}

inline std::string translation_of(std::string_view text, const std::string& triple = host_triple()) {
    const ScopedVariable cache = use_shared_cache();
    return translate_wasm(wasm_of(text), triple);
}

}  // namespace Mln
