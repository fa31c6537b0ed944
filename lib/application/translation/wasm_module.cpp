#include "application/translation/wasm_module.hpp"

#include <array>

#include "support/diagnostic.hpp"

namespace Mln {
namespace {

constexpr std::string_view preamble{"\0asm\1\0\0\0", 8};
constexpr uint8_t function_type = 0x60;

enum SectionId : uint8_t { Custom, Types, Imports, Functions, Tables, Memories, Globals, Exports };
enum Kind : uint8_t { Function, Table, Memory, Global, Tag };
enum LimitFlag : uint8_t { HasMaximum = 1, Shared = 2 };

[[noreturn]] void malformed(std::string_view why) {
    fail("the orchestration is not a valid WebAssembly module: {}", why);
}

template <typename Items>
std::string item_at(const Items& items, uint64_t index) {
    if (index >= items.size()) malformed("an index is out of range");
    return items[index];
}

std::string name_of(uint8_t kind) {
    return item_at(std::array{"function", "table", "memory", "global", "tag"}, kind);
}

class Cursor {
public:
    explicit Cursor(std::string_view bytes) : rest_(bytes) {}

    std::string_view rest() const { return rest_; }
    /// What was taken since `rest` returned this.
    std::string_view since(std::string_view earlier) const { return earlier.substr(0, earlier.size() - rest_.size()); }

    uint8_t byte() { return take(1).front(); }
    /// In LEB128.
    uint64_t number() {
        uint64_t value = 0;
        for (int shift = 0; shift < 64; shift += 7) {
            const uint64_t part = byte();
            value |= (part & 0x7f) << shift;
            if (part < 0x80) return value;
        }
        malformed("a number is too long");
    }
    /// Bytes after their count.
    std::string_view counted() { return take(number()); }

private:
    std::string_view take(uint64_t count) {
        if (count > rest_.size()) malformed("it is cut short");
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    std::string_view rest_;
};

std::string value_type(char code) {
    switch (code) {
        case 0x7f: return "i32";
        case 0x7e: return "i64";
        case 0x7d: return "f32";
        case 0x7c: return "f64";
        case 0x7b: return "v128";
        default: return "ref";
    }
}

class Reader {
public:
    WasmModule module;

    void read_section(uint8_t id, Cursor in) {
        if (id == Custom || id > Exports) return;
        const uint64_t count = in.number();
        if (id == Globals) {
            module.has_stack_pointer = count > 0 && in.rest().starts_with("\x7f\1");
            return;
        }
        for (uint64_t entry = 0; entry < count; ++entry) {
            if (id == Types) read_type(in);
            if (id == Imports) read_import(in);
            if (id == Functions) declare(Function, in);
            if (id == Tables) declare(Table, in);
            if (id == Memories) declare(Memory, in);
            if (id == Exports) read_export(in);
        }
    }

private:
    void read_type(Cursor& in) {
        if (in.byte() != function_type) malformed("it has a type that is not a function's");
        const std::string parameters = join_as(in.counted(), value_type), results = join_as(in.counted(), value_type);
        types_.push_back(fmt::format("({}) -> ({})", parameters, results));
    }

    /// Returns the initial size.
    uint32_t read_limits(Cursor& in) {
        const uint8_t flags = in.byte();
        const uint32_t initial = in.number();
        if (flags & HasMaximum) in.number();
        if (flags & Shared) module.has_shared_memory = true;
        return initial;
    }

    /// Returns the type of what is declared.
    std::string declare(uint8_t kind, Cursor& in) {
        if (kind == Function) return functions_.emplace_back(item_at(types_, in.number()));
        if (kind != Memory) in.byte();  // The type of the values.
        if (kind == Table) module.table_elements += read_limits(in);
        if (kind == Memory) read_limits(in);
        if (kind == Global || kind == Tag) in.number();
        return name_of(kind);
    }

    void read_import(Cursor& in) {
        const std::string from(in.counted()), name(in.counted());
        const uint8_t kind = in.byte();
        module.imports.push_back({from, name, declare(kind, in)});
    }

    void read_export(Cursor& in) {
        const std::string_view start = in.rest();
        const std::string name(in.counted());
        const uint8_t kind = in.byte();
        const uint64_t index = in.number();
        module.exports[name] = {kind == Function ? item_at(functions_, index) : name_of(kind), in.since(start)};
    }

    std::vector<std::string> types_, functions_;
};

std::string leb128(uint64_t value) {
    std::string bytes;
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value);
}

}  // namespace

WasmModule read_wasm(std::string_view bytes) {
    if (!bytes.starts_with(preamble)) malformed("it does not start as one of version 1 does");
    Reader reader;
    for (Cursor in(bytes.substr(preamble.size())); !in.rest().empty();) {
        const std::string_view start = in.rest();
        const uint8_t id = in.byte();
        reader.read_section(id, Cursor(in.counted()));
        reader.module.sections.push_back({id, in.since(start)});
    }
    return std::move(reader.module);
}

std::string stripped(const WasmModule& module, const std::vector<std::string>& exports) {
    std::string entries = leb128(exports.size());
    for (const std::string& name : exports) entries += module.exports.at(name).entry;
    std::string bytes(preamble);
    for (const auto& [id, whole] : module.sections) {
        if (id == Exports)
            bytes += static_cast<char>(id) + leb128(entries.size()) + entries;
        else if (id != Custom)
            bytes += whole;
    }
    return bytes;
}

}  // namespace Mln
