// What is said of a model file's inputs: [inputs], [state], --shape and --value.
#include <algorithm>
#include <cctype>

#include "manifest/flags.hpp"
#include "manifest/sections.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Words = std::vector<std::string>;
using Kind = Entry::Kind;

std::vector<ExtentPlan> read_shape(const Entry& array) {
    std::vector<ExtentPlan> shape;
    read_items(array, [&](const Entry& item) {
        shape.push_back(item.kind == Kind::String ? ExtentPlan(item.string()) : item.integer(0, largest_extent));
    });
    return shape;
}

void read_elements(const Entry& entry, Words& elements) {
    switch (entry.kind) {
        case Kind::Array: read_items(entry, [&](const Entry& item) { read_elements(item, elements); }); break;
        case Kind::Integer: elements.push_back(std::to_string(entry.number)); break;
        case Kind::Boolean: elements.emplace_back(entry.boolean() ? "true" : "false"); break;
        case Kind::Real: elements.push_back(entry.text); break;
        default: entry.fail(entry.name + " must be a number, a boolean or an array of them", "write it without quotes");
    }
}

InputPlan read_input(const Entry& table) {
    InputPlan input{.name = table.key, .location = table.key_location};
    const auto explain_dots = [&](const Entry& entry) {
        if (entry.kind == Kind::Table)
            entry.fail_at_key("an input's name is one quoted key",
                              fmt::format("write [inputs.{}]", quote(table.key + "." + entry.key)));
    };
    read_table(table,
               {{"shape", [&](const Entry& entry) { input.shape = read_shape(entry); }},
                {"value", [&](const Entry& entry) { read_elements(entry, input.value.emplace()); }}},
               {}, explain_dots);
    return input;
}

/// The plan's entry for the flag's input, which is added if there is none.
InputPlan& input_in(Plan& plan, const Assignment& flag) {
    if (!has_model_file(plan))
        flag.reject("this flag is for a model file, but this is a graph package",
                    "a package states its inputs in specializations(); --dim sets the open extents");
    const auto found = std::ranges::find(plan.inputs, flag.name(), &InputPlan::name);
    InputPlan& input = found == plan.inputs.end() ? plan.inputs.emplace_back(InputPlan{flag.name()}) : *found;
    input.location.reset();
    return input;
}

/// As Python prints a tuple, as in "(1, 3)" or "(5,)", rather than as a formula such as "(n+1)/2" starts.
bool is_tuple(std::string_view text) {
    return text.starts_with('(') && text.find(')') + 1 == text.size();
}

/// The items of "a,b", "[a, b]" or "(a, b)", with or without a last comma. Inner brackets mean nothing.
Words split_at_commas(std::string_view text) {
    constexpr std::string_view padding = " []\"'";
    text = trimmed(is_tuple(text) ? text.substr(1, text.size() - 2) : text, padding);
    Words items;
    for (size_t start = 0; start < text.size();) {
        const size_t end = std::min(text.find(',', start), text.size());
        items.emplace_back(trimmed(text.substr(start, end - start), padding));
        start = end + 1;
    }
    return items;
}

/// What stands between the extents of "1x3xHxW", "1X3" or "1×3".
std::string_view times_sign_of(std::string_view text) {
    if (text.find("×") != std::string_view::npos) return "×";
    const size_t after_number = text.find_first_not_of("0123456789 ");
    return after_number > 0 && after_number < text.size() && text[after_number] == 'X' ? "X" : "x";
}

/// The length of the first extent. It ends at a times sign, unless that is part of a dimension's name.
size_t first_extent_length(std::string_view text, std::string_view times, std::span<const DimensionPlan> dimensions) {
    size_t length = std::min(text.find(times, 1), text.size());
    for (const DimensionPlan& each : dimensions) {
        const std::string& name = each.dimension.name;
        if (text == name || text.starts_with(name + std::string(times))) length = std::max(length, name.size());
    }
    return length;
}

Words split_shape(std::string_view text, std::span<const DimensionPlan> dimensions) {
    if (text.empty() || is_tuple(text) || text.find_first_of("[,") != std::string_view::npos)
        return split_at_commas(text);
    const std::string_view times = times_sign_of(text);
    Words extents;
    for (size_t start = 0; start <= text.size();) {
        const size_t length = first_extent_length(text.substr(start), times, dimensions);
        extents.emplace_back(trimmed(text.substr(start, length), " "));
        start += length + times.size();
    }
    return extents;
}

}  // namespace

bool has_model_file(const Plan& plan) {
    const auto is_file = [](const GraphPlan& graph) { return graph.model.has_value(); };
    return is_file(plan.graph) || std::ranges::any_of(plan.more_graphs, is_file);
}

std::vector<InputPlan> read_inputs(const Entry& table) {
    std::vector<InputPlan> inputs;
    read_members(table, [&](const Entry& entry) { inputs.push_back(read_input(entry)); });
    return inputs;
}

std::vector<StatePlan> read_state(const Entry& table) {
    std::vector<StatePlan> state;
    read_members(table, [&](const Entry& entry) {
        if (entry.kind == Kind::Table)
            entry.fail_at_key("[state] pairs the name of an input with that of an output",
                              "write h_in = \"h_out\", and put a name with dots in quotes");
        state.push_back({{entry.key, entry.key_location}, read_located(entry)});
    });
    return state;
}

void set_shape(Plan& plan, std::string_view text) {
    const Assignment flag(
        "--shape", text,
        "write INPUT=1x3xHxW or INPUT=[1,3,H,W], with a dimension's name for an extent that stays open");
    InputPlan& input = input_in(plan, flag);
    input.shape.emplace();
    for (const std::string& word : split_shape(flag.text(), plan.dimensions)) {
        const std::optional<int64_t> number = parse_extent(word);
        if (!number && std::ranges::none_of(word, [](unsigned char c) { return std::isalpha(c) || c > '~'; }))
            flag.reject(fmt::format("{} is neither a name nor an integer from 0 to {}", quote(word), largest_extent));
        input.shape->push_back(number ? ExtentPlan(*number) : word);
    }
}

void set_value(Plan& plan, std::string_view text) {
    const Assignment flag("--value", text, "write INPUT=16000, INPUT=true, INPUT=0.5 or INPUT=[1,2,3]");
    if (flag.text().empty()) flag.reject("there is no value");
    input_in(plan, flag).value = split_at_commas(flag.text());
}

}  // namespace Mln
