// WebAssembly modules for tests, from text.
#pragma once

#include <sys/utsname.h>

#include "application/tools.hpp"
#include "application/translate.hpp"
#include "support/scoped_variable.hpp"

namespace Mln {

inline std::string wasm_of(std::string_view text) {
    const TemporaryFolder folder;
    const Path source = folder.path() / "module.wat", binary = folder.path() / "module.wasm";
    write_file(source, text);
    run_tool({"wat2wasm", "--enable-threads", "--enable-tail-call", source, "-o", binary}, "the text is no module");
    return read_file(binary);
}

inline std::string host_triple() {
    utsname system{};
    uname(&system);
    return std::string(system.machine) + "-linux-gnu";
}

/// The tests share a cache in the build folder, as each runs in a process of its own.
inline std::string translation_of(std::string_view text, const std::string& triple = host_triple()) {
    const Path build_folder = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    const ScopedVariable cache("MLN_CACHE_DIR", build_folder / "test/application/cache");
    return translate_wasm(wasm_of(text), triple);
}

}  // namespace Mln
