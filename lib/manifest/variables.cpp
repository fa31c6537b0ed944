#include "manifest/variables.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "support/letter_case.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Type = PackageVariable::Type;
using Kind = Entry::Kind;

Type read_type(const Entry& entry) {
    // In the order of Type.
    const std::vector<std::string> names{"string", "bool", "integer", "uint32", "float"};
    return static_cast<Type>(std::ranges::find(names, entry.choice(names)) - names.begin());
}

double read_real(const Entry& entry, double least, double most) {
    if (entry.kind != Kind::Real && entry.kind != Kind::Integer)
        entry.fail(entry.name + " must be a number", "write it without quotes, as in 0.5");
    auto value = static_cast<double>(entry.number);
    std::from_chars(entry.text.data(), entry.text.data() + entry.text.size(), value);
    const std::string fault = fmt::format("{} cannot be {}", entry.name, value);
    if (!std::isfinite(value)) entry.fail(fault, "give a finite number");
    if (value < least) entry.fail(fault, fmt::format("give at least {}", least));
    if (value > most) entry.fail(fault, fmt::format("give at most {}", most));
    return value;
}

/// Each byte that could mean something to a compiler, or to a wrapper around one, is written in octal.
std::string string_literal(std::string_view text) {
    std::string literal = "\"";
    for (const unsigned char c : text) {
        if (c < 0x80 && std::isalnum(c))
            literal += static_cast<char>(c);
        else
            literal += fmt::format("\\{:03o}", c);
    }
    return literal + '"';
}

/// So that `1-VALUE` does not become `1--2`.
std::string enclosed(const std::string& number) {
    return number.starts_with('-') ? "(" + number + ")" : number;
}

std::string integer_literal(int64_t value) {
    return enclosed(value == INT64_MIN ? fmt::format("{}-1", value + 1) : std::to_string(value));
}

std::string real_literal(double value) {
    const std::string digits = fmt::format("{}", value);
    return enclosed(digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits);
}

/// The second of the two bounds to be read is checked against the first.
void read_bound(const Entry& entry, PackageVariable& variable) {
    const bool is_min = entry.key == "min";
    if (variable.type == Type::String || variable.type == Type::Bool)
        entry.fail_at_key(entry.key + " is for a variable that is a number", "remove it");
    if (variable.type == Type::Float)
        (is_min ? variable.least_real : variable.most_real) = read_real(entry, variable.least_real, variable.most_real);
    else
        (is_min ? variable.least : variable.most) = entry.integer(variable.least, variable.most);
}

std::string default_macro(const std::string& package, const std::string& name) {
    return upper_case(make_identifier(package + "_" + name));
}

PackageVariable read_variable(const Entry& table, const std::string& package) {
    if (table.kind != Kind::Table)
        table.fail(table.name + " must be a table",
                   fmt::format(R"(write {} = {{ type = "uint32", default = 8 }}; values go under [packages.NAME])",
                               table.key));
    PackageVariable variable{table.key, table.key_location};
    variable.macro = default_macro(package, table.key);
    const auto define = [&](const Entry& entry) {
        if (!is_identifier(entry.string()))
            entry.fail(quote(entry.text) + " cannot name a macro", "use letters, digits and underscores");
        variable.macro = entry.text;
    };
    const auto needs_type = [](const Entry&) {};
    read_table(table, {{"type", [&](const Entry& entry) { variable.type = read_type(entry); }, "type = \"uint32\""},
                       {"required", [&](const Entry& entry) { variable.required = entry.boolean(); }},
                       {"define", define},
                       {"default", needs_type},
                       {"min", needs_type},
                       {"max", needs_type}});
    if (variable.type == Type::UInt32) {
        variable.least = 0;
        variable.most = UINT32_MAX;
    }
    for (const char* key : {"min", "max"})
        if (const Entry* bound = table.find(key)) read_bound(*bound, variable);
    if (const Entry* value = table.find("default")) {
        if (variable.required)
            value->fail_at_key(table.name + " is required, so it has no default", "keep one of them");
        variable.default_literal = read_literal(variable, *value);
    }
    return variable;
}

}  // namespace

std::vector<PackageVariable> read_variables(const Entry& table, const std::string& package) {
    std::vector<PackageVariable> variables;
    read_members(table, [&](const Entry& entry) { variables.push_back(read_variable(entry, package)); });
    return variables;
}

std::string read_literal(const PackageVariable& variable, const Entry& value) {
    if (variable.type == Type::Bool) return value.boolean() ? "true" : "false";
    if (variable.type == Type::Float) return real_literal(read_real(value, variable.least_real, variable.most_real));
    if (variable.type != Type::String) return integer_literal(value.integer(variable.least, variable.most));
    // Unlike a manifest's other strings, this one may be empty or hold a null character.
    return string_literal(value.kind == Kind::String ? value.text : value.string());
}

}  // namespace Mln
