#include "frontend/import/input_shapes.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "support/lexer.hpp"
#include "support/limits.hpp"

namespace Mln::Import {
namespace {

using Names = std::vector<std::string>;

/// Words that mean something else where the text IR has an extent.
constexpr std::array<std::string_view, 6> reserved_words{"min", "max", "inf", "nan", "true", "false"};

std::string text_of(const ExtentPlan& extent) {
    return std::holds_alternative<int64_t>(extent) ? std::to_string(std::get<int64_t>(extent))
                                                   : std::get<std::string>(extent);
}

std::string text_of(std::span<const ExtentPlan> shape, std::string_view separator = ", ") {
    return join_as(shape, [](const ExtentPlan& extent) { return text_of(extent); }, separator);
}

std::vector<ExtentPlan> declared_shape(const DeclaredTensor& input) {
    std::vector<ExtentPlan> shape;
    shape.reserve(input.shape->size());
    for (const DeclaredExtent& extent : *input.shape)
        shape.push_back(is_open(extent) ? ExtentPlan(dimension_name(input, shape.size())) : *extent.size);
    return shape;
}

/// A name such as "2*s0" or "past + 1", read as arithmetic.
std::optional<Index> parse_formula(std::string name) {
    if (is_identifier(name)) return std::nullopt;
    // Python's division would start a comment.
    for (size_t at = name.find("//"); at != std::string::npos; at = name.find("//")) name.erase(at, 1);
    try {
        return parse_index(name);
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::string dim_flags(const Names& dimensions, const std::string& value) {
    return join_as(dimensions, [&](const std::string& name) { return "--dim " + shell_word(name + "=" + value); }, " ");
}

/// An input that lacks a shape, with what is known of it.
struct OpenInput {
    std::string name;
    std::optional<std::vector<ExtentPlan>> shape;
};

/// `blank` stands where the user is to put a number.
std::string shape_flag(const OpenInput& input, const std::string& blank) {
    std::vector<ExtentPlan> pattern = input.shape.value_or(std::vector<ExtentPlan>{blank, blank, "..."});
    for (ExtentPlan& extent : pattern)
        if (std::holds_alternative<std::string>(extent) && input.shape) extent = blank;
    return "--shape " + shell_word(input.name + "=" + text_of(pattern, "x"));
}

[[noreturn]] void refuse_open(std::span<const OpenInput> inputs, const Names& dimensions) {
    constexpr size_t most_listed = 8;
    Diagnostic fault{dimensions.empty() ? "the model does not declare the shapes of all its inputs"
                                        : fmt::format("the model leaves the dimension{} {} open",
                                                      dimensions.size() > 1 ? "s" : "", join_as(dimensions, quote))};
    const std::string blank = std::ranges::count(dimensions, "N") > 0 ? "SIZE" : "N";
    Names needed, optional;
    for (const OpenInput& input : inputs) {
        (input.shape ? optional : needed).push_back(shape_flag(input, blank));
        if (fault.notes.size() < most_listed)
            fault.notes.push_back(
                fmt::format("input {} {}", quote(input.name),
                            input.shape ? "is [" + text_of(*input.shape) + "]" : "has no declared rank"));
    }
    if (inputs.size() > most_listed)
        fault.notes.push_back(fmt::format("and so for {} more inputs", inputs.size() - most_listed));
    const auto with_needed = [&](const std::string& flags) {
        return needed.empty() ? flags : flags + " " + join(needed, " ");
    };
    if (dimensions.empty()) {
        fault.notes.push_back("add " + join(needed, " "));
    } else {
        fault.notes.push_back("for fixed sizes, add " + with_needed(dim_flags(dimensions, blank)));
        fault.notes.push_back("for any size up to a bound, add " + with_needed(dim_flags(dimensions, "..MAX")));
        if (optional.size() <= most_listed)
            fault.notes.push_back("or give whole shapes with " + with_needed(join(optional, " ")));
    }
    fault.notes.push_back(
        fmt::format("put a number in place of each {}", dimensions.empty() ? blank : blank + " or MAX"));
    throw Error(std::move(fault));
}

/// Beyond this, the arithmetic on sizes would overflow in some operator, which could not say what to do.
void check_size(const DeclaredTensor& input, const Shape& shape, const Ranges& ranges) {
    double elements = 1;
    for (const Index& extent : shape) elements *= static_cast<double>(ranges.upper_bound(extent).value_or(1));
    Limits::input_elements.check(elements, "input {} is too large", quote(input.name));
}

}  // namespace

std::string shell_word(const std::string& word) {
    const auto plain = [](unsigned char c) {
        return std::isalnum(c) || std::string_view("_-+=:,./@").find(static_cast<char>(c)) != std::string_view::npos;
    };
    if (std::ranges::all_of(word, plain)) return word;
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return quoted + "'";
}

bool is_open(const DeclaredExtent& extent) {
    return extent.size.value_or(-1) < 0;
}

std::string dimension_name(const DeclaredTensor& input, size_t axis) {
    const std::string& name = input.shape->at(axis).name;
    const bool anonymous = name.empty() || name == "?" || name == "-1";
    return anonymous ? fmt::format("{}_{}", input.name, axis) : name;
}

const InputPlan* find_input(const Plan& plan, const std::string& name) {
    const auto found = std::ranges::find(plan.inputs, name, &InputPlan::name);
    return found == plan.inputs.end() ? nullptr : &*found;
}

const DimensionPlan* InputShapes::find_dimension(const std::string& name) const {
    const auto found =
        std::ranges::find_if(plan_.dimensions, [&](const DimensionPlan& each) { return each.dimension.name == name; });
    return found == plan_.dimensions.end() ? nullptr : &*found;
}

void InputShapes::declare(std::span<const DeclaredTensor> inputs) {
    replaced_.clear();
    for (const DeclaredTensor& input : inputs) {
        const InputPlan* given = find_input(plan_, input.name);
        if (given && given->shape) {
            Limits::rank.check(given->shape->size(), "the rank that input {} is given is too high", quote(input.name));
            note_override(input, *given);
        }
        for (const Wanted& shape :
             {input.shape ? declared_shape(input) : Wanted{}, wanted_shape(input).value_or(Wanted{})})
            for (const ExtentPlan& extent : shape)
                if (const auto* name = std::get_if<std::string>(&extent)) declared_.insert(*name);
    }
}

void InputShapes::note_override(const DeclaredTensor& input, const InputPlan& given) {
    // Some exporters write an empty shape where they do not know one.
    if (!input.shape || input.shape->empty()) return;
    const Wanted declared = declared_shape(input), &wanted = *given.shape;
    const std::string contrast = fmt::format("input {} is given the shape [{}], but the model declares [{}]",
                                             quote(input.name), text_of(wanted), text_of(declared));
    if (wanted.size() != declared.size())
        throw Error(Diagnostic{
            contrast, given.location, {fmt::format("its rank is {}: give that many extents", declared.size())}});
    bool changes_fixed = false;
    for (size_t axis = 0; axis < wanted.size(); ++axis) {
        if (wanted[axis] == declared[axis]) continue;
        if (const auto* name = std::get_if<std::string>(&declared[axis]))
            replaced_[*name].insert(wanted[axis]);
        else
            changes_fixed = true;
    }
    if (changes_fixed)
        builder_.warn(
            {contrast, given.location, {"shapes that were written into the model when it was exported do not follow"}});
}

std::vector<std::string> InputShapes::dimension_names() const {
    std::set<std::string> names = declared_;
    for (const std::string& name : declared_)
        if (const std::optional<Index> formula = formula_of(name)) names.merge(formula->variables());
    return {names.begin(), names.end()};
}

std::optional<InputShapes::Wanted> InputShapes::wanted_shape(const DeclaredTensor& input) const {
    if (const InputPlan* given = find_input(plan_, input.name); given && given->shape) return given->shape;
    return input.shape ? std::optional(declared_shape(input)) : std::nullopt;
}

/// "batch-size" reads as a difference too, so a formula counts only if its parts are dimensions in their own right.
std::optional<Index> InputShapes::formula_of(const std::string& name) const {
    std::optional<Index> formula = parse_formula(name);
    const auto is_dimension = [&](const std::string& part) { return declared_.contains(part) || find_dimension(part); };
    if (formula && !std::ranges::all_of(formula->variables(), is_dimension)) formula.reset();
    return formula;
}

Index InputShapes::variable_for(const Dimension& dimension) {
    if (dimension.min == dimension.max) return dimension.min;
    if (const auto known = variables_.find(dimension.name); known != variables_.end()) return known->second;
    Dimension safe = dimension;
    safe.name = make_identifier(dimension.name);
    const auto is_taken = [&] {
        return builder_.ranges().declares(safe.name) || std::ranges::count(reserved_words, safe.name) > 0 ||
               (safe.name != dimension.name && find_dimension(safe.name));
    };
    while (is_taken()) safe.name += '_';
    builder_.add_dimension(safe);
    return variables_[dimension.name] = Index::variable(safe.name);
}

std::optional<Index> InputShapes::resolve_formula(const std::string& name, const Index& formula, Names& open) {
    std::map<std::string, Index> parts;
    for (const std::string& part : formula.variables())
        if (const std::optional<Index> value = resolve(part, open)) parts[part] = *value;
    if (parts.size() < formula.variables().size()) return std::nullopt;
    Index extent = builder_.ranges().simplify(formula.substitute(parts));
    if (builder_.ranges().lower_bound(extent).value_or(-1) < 0)
        throw Error(Diagnostic{fmt::format("the dimension {} can be negative", quote(name)),
                               {},
                               {"narrow the dimensions that it follows from, or add " + dim_flags({name}, "N")}});
    return extent;
}

/// Adds to `open` the names that it could not do without.
std::optional<Index> InputShapes::resolve(const ExtentPlan& extent, Names& open) {
    if (const auto* number = std::get_if<int64_t>(&extent)) return Index(*number);
    const auto& name = std::get<std::string>(extent);
    if (const DimensionPlan* given = find_dimension(name)) return variable_for(given->dimension);

    const auto replacements = replaced_.find(name);
    const bool replaced = replacements != replaced_.end() && replacements->second.size() == 1;
    const std::optional<Index> formula = formula_of(name);
    if ((replaced || formula) && resolving_.insert(name).second) {
        std::optional<Index> value =
            replaced ? resolve(*replacements->second.begin(), open) : resolve_formula(name, *formula, open);
        resolving_.erase(name);
        return value;
    }
    open.push_back(name);
    return std::nullopt;
}

std::optional<Index> InputShapes::extent_of(const DeclaredTensor& input, size_t axis, Names& open) {
    const InputPlan* given = find_input(plan_, input.name);
    if (given && given->shape) return resolve(given->shape->at(axis), open);
    const std::optional<int64_t> fallback = input.shape->at(axis).fallback;
    if (!fallback) return resolve(declared_shape(input)[axis], open);
    Names unneeded;
    return resolve(declared_shape(input)[axis], unneeded).value_or(*fallback);
}

void InputShapes::require_closed(std::span<const DeclaredTensor> inputs) {
    std::vector<OpenInput> open_inputs;
    Names open;
    for (const DeclaredTensor& input : inputs) {
        if (const InputPlan* given = find_input(plan_, input.name); given && given->value) continue;
        const std::optional<Wanted> shape = wanted_shape(input);
        bool closed = shape.has_value();
        for (size_t axis = 0; shape && axis < shape->size(); ++axis) closed &= extent_of(input, axis, open).has_value();
        if (!closed) open_inputs.push_back({input.name, shape});
    }
    if (open_inputs.empty()) return;
    Names distinct;
    for (std::set<std::string> seen; const std::string& name : open)
        if (seen.insert(name).second) distinct.push_back(name);
    refuse_open(open_inputs, distinct);
}

Shape InputShapes::shape_of(const DeclaredTensor& input) {
    Shape shape(wanted_shape(input).value().size());
    Names open;
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = extent_of(input, axis, open).value();
    check_size(input, shape, builder_.ranges());
    return shape;
}

Shape InputShapes::frozen_shape_of(const DeclaredTensor& input, int64_t count) {
    const std::optional<Wanted> wanted = wanted_shape(input);
    if (!wanted) return count == 1 ? Shape{} : Shape{count};
    Shape shape;
    std::optional<size_t> last_open;
    for (Names open; const ExtentPlan& extent : *wanted) {
        const std::optional<Index> value = resolve(extent, open);
        if (!value) last_open = shape.size();
        shape.push_back(value.value_or(1));
    }
    const int64_t others = product(shape).constant().value_or(0);
    if (last_open && others > 0 && count % others == 0) shape[*last_open] = count / others;
    return shape;
}

}  // namespace Mln::Import
