// Reads what a WebAssembly module imports, exports and declares. wasm2c validates the rest.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace Mln {

struct WasmModule {
    struct Import {
        std::string module, name;
        std::string type;  ///< "memory", "table", "global", or a function's, as in "(i32, i32) -> (i32)".
    };
    struct Export {
        std::string type;
        std::string_view entry;  ///< Its bytes in the export section.
    };
    struct Section {
        uint8_t id;
        std::string_view whole;
    };

    std::vector<Import> imports;
    std::map<std::string, Export> exports;
    bool has_shared_memory = false;
    bool has_stack_pointer = false;  ///< Its first global is a mutable i32.
    uint64_t table_elements = 0;
    std::vector<Section> sections;
};

/// The result has views of the bytes. Throws Error.
WasmModule read_wasm(std::string_view bytes);

/// The module's bytes without its custom sections, and with only these of its exports.
std::string stripped(const WasmModule& module, const std::vector<std::string>& exports);

}  // namespace Mln
