// What is said of a model file's inputs: [inputs], [state], --shape and --value.
#include <algorithm>
#include <cctype>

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

/// INPUT=TEXT. The input's name may have an equals sign of its own.
class InputFlag {
public:
    InputFlag(std::string_view option, std::string_view flag, std::string_view advice)
        : whole_(fmt::format("{} {}", option, flag)), advice_(advice) {
        const size_t equals = flag.rfind('=');
        if (equals == std::string_view::npos) reject("there is no =");
        name_ = flag.substr(0, equals);
        text_ = flag.substr(equals + 1);
    }

    std::string_view text() const { return text_; }

    [[noreturn]] void reject(const std::string& cause) const {
        throw Error(Diagnostic{fmt::format("{}: {}", whole_, cause), {}, {std::string(advice_)}});
    }

    /// The plan's entry for the input, which is added if there is none.
    InputPlan& input_in(Plan& plan) const {
        if (!plan.graph.model)
            throw Error(Diagnostic{whole_ + ": this flag is for a model file, but this is a graph package",
                                   {},
                                   {"a package states its inputs in specializations(); --dim sets the open extents"}});
        const auto found = std::ranges::find(plan.inputs, name_, &InputPlan::name);
        InputPlan& input = found == plan.inputs.end() ? plan.inputs.emplace_back(InputPlan{name_}) : *found;
        input.location.reset();
        return input;
    }

private:
    std::string whole_, name_;
    std::string_view advice_, text_;
};

std::string_view trimmed(std::string_view text, std::string_view padding) {
    text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
    return text.substr(0, text.find_last_not_of(padding) + 1);
}

/// The items of "a,b" or "[a, b]". Inner brackets mean nothing.
Words split_at_commas(std::string_view text) {
    constexpr std::string_view padding = " []";
    text = trimmed(text, padding);
    Words items;
    for (size_t start = 0; !text.empty() && start <= text.size();) {
        const size_t end = std::min(text.find(',', start), text.size());
        items.emplace_back(trimmed(text.substr(start, end - start), padding));
        start = end + 1;
    }
    return items;
}

/// The length of the first extent of "1x3xHxW". It ends at an x, unless that is part of a dimension's name.
size_t first_extent_length(std::string_view text, std::span<const DimensionPlan> dimensions) {
    size_t length = std::min(text.find('x', 1), text.size());
    for (const DimensionPlan& each : dimensions) {
        const std::string& name = each.dimension.name;
        if (text == name || text.starts_with(name + "x")) length = std::max(length, name.size());
    }
    return length;
}

Words split_shape(std::string_view text, std::span<const DimensionPlan> dimensions) {
    if (text.empty() || text.find_first_of("[,") != std::string_view::npos) return split_at_commas(text);
    Words extents;
    for (size_t start = 0; start <= text.size(); start += extents.back().size() + 1)
        extents.emplace_back(text.substr(start, first_extent_length(text.substr(start), dimensions)));
    return extents;
}

}  // namespace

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
    const InputFlag flag(
        "--shape", text,
        "write INPUT=1x3xHxW or INPUT=[1,3,H,W], with a dimension's name for an extent that stays open");
    InputPlan& input = flag.input_in(plan);
    input.shape.emplace();
    for (const std::string& word : split_shape(flag.text(), plan.dimensions)) {
        const std::optional<int64_t> number = parse_extent(word);
        if (!number && std::ranges::none_of(word, [](unsigned char c) { return std::isalpha(c) || c > '~'; }))
            flag.reject(fmt::format("{} is neither a name nor an integer from 0 to {}", quote(word), largest_extent));
        input.shape->push_back(number ? ExtentPlan(*number) : word);
    }
}

void set_value(Plan& plan, std::string_view text) {
    const InputFlag flag("--value", text, "write INPUT=16000, INPUT=true, INPUT=0.5 or INPUT=[1,2,3]");
    if (flag.text().empty()) flag.reject("there is no value");
    flag.input_in(plan).value = split_at_commas(flag.text());
}

}  // namespace Mln
