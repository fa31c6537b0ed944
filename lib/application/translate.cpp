#include "application/translate.hpp"

#include <map>

#include "application/tools.hpp"
#include "application/translation/admission.hpp"
#include "application/translation/metering.hpp"
#include "application/translation/sources.hpp"
#include "frontend/package/cache.hpp"
#include "support/diagnostic.hpp"
#include "support/hash.hpp"
#include "support/lexer.hpp"
#include "support/linker_output.hpp"
#include "support/triple.hpp"

namespace Mln {
namespace {

using Words = std::vector<std::string>;
using Sources = std::map<std::string, std::string>;

/// Other versions write other C, with other hooks.
constexpr std::string_view wasm2c_version = "1.0.32";
/// So that no frame reaches past the margin below the call stack.
constexpr int most_frame_bytes = 1 << 20;

/// With no CPU named, clang takes the architecture's baseline.
std::string target_flag(std::string_view triple) {
    const std::string architecture = architecture_of(triple);
    if (is_for_linux(triple) && (architecture == "x86_64" || architecture == "aarch64"))
        return "--target=" + architecture + "-linux-gnu";
    fail("orchestration runs on x86_64 and aarch64 Linux, so it cannot be built for {}", quote(triple));
}

ExternalTool find_wasm2c() {
    ExternalTool tool = find_tool("wasm2c", "orchestration", "wabt");
    const std::string version = tool.version.substr(0, tool.version.find_first_of(" \n"));
    if (version != wasm2c_version)
        throw Error(Diagnostic{fmt::format("orchestration needs wasm2c {}, but {} is version {}", wasm2c_version,
                                           tool.program.string(), quote(version)),
                               {},
                               {"Debian 12's wabt is that version; put its wasm2c first on PATH"}});
    return tool;
}

/// wasm2c reports success even if it could not write a file. `last` starts the file's last part, and `end` ends it.
std::string read_translation(const Path& file, std::string_view last, std::string_view end) {
    std::string text = read_file(file);
    if (text.find(last) == std::string::npos || !text.ends_with(end))
        throw Error(Diagnostic{"wasm2c could not write all of " + file.string(), {}, {"see that its disk has room"}});
    return text;
}

/// All that the compiler reads, but for its own headers.
Sources translate_to_c(std::string_view wasm) {
    const Path wasm2c = find_wasm2c().program, installed = canonical(wasm2c).parent_path();
    const TemporaryFolder scratch;
    const Path& folder = scratch.path();
    const Path input = folder / "module.wasm";
    write_file(input, wasm);
    constexpr std::string_view failure = "wasm2c cannot translate the orchestration";
    // wasm2c itself accepts SIMD, and then aborts.
    run_tool({installed / "wasm-validate", "--disable-simd", input}, failure,
             {"it has no SIMD (-msimd128, opcode 0xfd), tail calls (-mtail-call, 0x12 and 0x13), atomics (-matomics, "
              "0xfe) or exceptions (-fwasm-exceptions)"});
    run_tool({wasm2c, "--module-name=module", input, "-o", folder / "module.c"}, failure);

    Sources sources = embedder_sources();
    sources["module.c"] = add_metering(read_translation(folder / "module.c", "\nvoid Z_module_free(", "\n}\n"));
    sources["module.h"] = read_translation(folder / "module.h", "\n#endif  /*", "_GENERATED_ */\n");
    sources["wasm-rt.h"] = read_file(installed.parent_path() / "include/wasm-rt.h");
    // freestanding.h stands in for these.
    for (const char* header : {"alloca.h", "assert.h", "math.h", "setjmp.h", "stdlib.h", "string.h"})
        sources[header] = "";
    return sources;
}

Words compiler_flags(const WasmModule& module) {
    return {"-xc", "-std=gnu11", "-O2", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing", "-fno-ident",
            // No C library, and nothing that needs one.
            "-ffreestanding", "-nostdlibinc", "-nostdlib", "-fno-math-errno", "-fno-stack-protector",
            // WebAssembly rounds a product before it is added.
            "-ffp-contract=off",
            // Endless recursion must overflow the stack, and not become a loop.
            "-fno-optimize-sibling-calls",
            // Otherwise wasm2c forces each load through an integer register, for a signal handler's sake.
            "-fgnuc-version=0", "-DWASM_RT_MEMCHECK_SIGNAL_HANDLER=0", "-DWASM_RT_USE_STACK_DEPTH_COUNT=0",
            // What embedder.c must know.
            fmt::format("-DMLN_HAS_IMPORT={:d}", !module.imports.empty()),
            fmt::format("-DMLN_HAS_STACK_POINTER={:d}", module.has_stack_pointer),
            fmt::format("-DMLN_TABLE_ELEMENTS={}", module.table_elements),
            fmt::format("-DMLN_MOST_FRAME_BYTES={}", most_frame_bytes),
            fmt::format("-Wframe-larger-than={}", most_frame_bytes), "-Werror=frame-larger-than",
            // Stripped, so that it holds no path.
            "-shared", "-fuse-ld=lld", "-ffunction-sections", "-Wl,--gc-sections,--strip-all,-z,defs,-z,noexecstack"};
}

std::string compile(const Sources& sources, const Words& flags) {
    const ExternalTool clang = find_clang("orchestration");
    Hasher recipe;
    recipe.add(clang.version + join_as(flags, quote));
    for (const auto& [name, text] : sources) recipe.add(name + hash_of(text));
    return read_file(cached_program(recipe.digest(), [&](const Path& library) {
        const Path folder = library.parent_path();
        for (const auto& [name, text] : sources) write_file(folder / name, text);
        const auto run = [&](const Words& files) {
            Words command = {clang.program, "-I", folder, "-Qunused-arguments"};
            command.insert(command.end(), flags.begin(), flags.end());
            command.insert(command.end(), files.begin(), files.end());
            run_tool(command, "the orchestration's translation does not compile");
        };
        // In one step, clang would need a temporary object, which it cannot make in a $TMPDIR with a %.
        run({"-c", folder / "embedder.c", "-o", folder / "embedder.o"});
        run({"-xnone", folder / "embedder.o", "-o", LinkerOutput(library).argument()});
        return Ingredients{};
    }));
}

}  // namespace

std::string translate_wasm(std::string_view wasm, std::string_view triple) {
    const WasmModule module = read_wasm(wasm);
    Words flags = compiler_flags(module);
    flags.push_back(target_flag(triple));
    return compile(translate_to_c(admit(module)), flags);
}

}  // namespace Mln
