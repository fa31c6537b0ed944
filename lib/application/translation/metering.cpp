// wasm2c writes one statement to a line, and a loop as a label with a later goto:
//
//     FUNC_PROLOGUE;                                 DECLARE_LOCALS; LOAD_LOCALS; CHECK_STACK; SPEND(fuel, 6);
//     w2c_L0:                                        w2c_L0: SPEND(fuel, 4);
//       w2c_i0 = i32_load(&instance->w2c_memory, …     w2c_i0 = i32_load(&memory, …
//       w2c_i0 = w2c_f7(instance, w2c_i0);             STORE_LOCALS; w2c_i0 = w2c_f7(instance, w2c_i0); LOAD_LOCALS;
//       if (w2c_i0) {goto w2c_L0;}                     if (w2c_i0) {goto w2c_L0;}
//     FUNC_EPILOGUE;                                 STORE_LOCALS;
//
// A function, and each turn of a loop, pays ahead for all its lines. So no work is unpaid.
#include "application/translation/metering.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "support/diagnostic.hpp"

namespace Mln {
namespace {

using Lines = std::vector<std::string>;

/// Without their indentation.
Lines split_lines(std::string_view text) {
    Lines lines;
    for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
        end = std::min(text.find('\n', start), text.size());
        const std::string_view line = text.substr(start, end - start);
        lines.emplace_back(line.substr(std::min(line.find_first_not_of(' '), line.size())));
    }
    return lines;
}

bool has(std::string_view line, std::string_view part) {
    return line.find(part) != std::string_view::npos;
}

/// Empty unless the line has both.
std::string between(std::string_view line, std::string_view before, char after) {
    const size_t start = line.find(before), end = line.find(after, start);
    if (end == std::string_view::npos) return {};
    return std::string(line.substr(start + before.size(), end - start - before.size()));
}

/// From the line of each loop's label, to the number of lines up to the last jump back to it.
std::map<size_t, size_t> find_loops(std::span<const std::string> body) {
    std::map<std::string, size_t> labels;
    std::map<size_t, size_t> loops;
    for (size_t at = 0; at < body.size(); ++at) {
        const std::string& line = body[at];
        if (line.starts_with("w2c_") && has(line, ":")) labels[line.substr(0, line.find(':'))] = at;
        if (const auto label = labels.find(between(line, "goto ", ';')); label != labels.end())
            loops[label->second] = at - label->second + 1;
    }
    return loops;
}

bool fills_or_copies(std::string_view line) {
    return line.starts_with("memory_fill(") || line.starts_with("memory_copy(");
}

/// Whether other code runs, which may spend fuel or grow the memory.
bool calls(std::string_view line) {
    return has(line, "(instance") || has(line, "wasm_rt_grow_memory(") || fills_or_copies(line);
}

/// These take as long as a table or a segment is. They are rare, so they simply poll.
bool is_long(std::string_view line) {
    return has(line, "_table_fill(") || has(line, "_table_copy(") || has(line, "_table_init(") ||
           has(line, "memory_init(");
}

void meter_statement(std::string& line) {
    constexpr std::string_view instance_memory = "&instance->w2c_memory";
    if (calls(line))
        line = fmt::format("STORE_LOCALS; {}{} LOAD_LOCALS;", fills_or_copies(line) ? "metered_" : "", line);
    else if (const size_t at = line.find(instance_memory); at != std::string::npos)
        line.replace(at, instance_memory.size(), "&memory");
    if (is_long(line)) line += " SPEND(fuel, FULL_TANK);";
}

/// The body is from the prologue to the epilogue.
void meter_function(std::span<std::string> body) {
    const bool is_leaf = std::ranges::none_of(body, calls);
    const std::map<size_t, size_t> loops = find_loops(body);
    std::ranges::for_each(body, meter_statement);
    for (const auto& [label, lines] : loops) body[label] += fmt::format(" SPEND(fuel, {});", lines);
    body.front() =
        fmt::format("DECLARE_LOCALS; LOAD_LOCALS; {}SPEND(fuel, {});", is_leaf ? "" : "CHECK_STACK; ", body.size());
    body.back() = "STORE_LOCALS;";
}

/// wasm2c numbers the functions' types at run time, in a global. Equal types get equal numbers, and none gets 0.
void number_types(Lines& lines) {
    std::map<std::string, size_t> numbers;
    std::string table;
    for (std::string& line : lines) {
        const std::string type = between(line, "wasm_rt_register_func_type(", ')');
        if (type.empty()) continue;
        table += fmt::format("{}, ", numbers.emplace(type, numbers.size() + 1).first->second);
        line.clear();
    }
    for (std::string& line : lines)
        if (line.starts_with("static u32 func_types["))
            line = fmt::format("static const u32 func_types[] = {{{}}};", table);
}

}  // namespace

std::string add_metering(std::string_view source) {
    Lines lines = split_lines(source);
    number_types(lines);
    for (auto at = lines.begin(); (at = std::find(at, lines.end(), "FUNC_PROLOGUE;")) != lines.end();) {
        const auto epilogue = std::find(at, lines.end(), "FUNC_EPILOGUE;");
        if (epilogue == lines.end()) bug("wasm2c wrote a function without an epilogue");
        meter_function({at, epilogue + 1});
        at = epilogue;
    }
    return join(lines, "\n");
}

}  // namespace Mln
