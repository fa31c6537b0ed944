#include "frontend/import/boundary.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "graph/text.hpp"
#include "manifest/faults.hpp"
#include "support/lexer.hpp"

namespace Mln::Import {
namespace {

using Names = std::vector<std::string>;

/// The nearest of the names, or else what there is to choose from.
Names advice_on(const std::string& name, Names choices, std::string_view if_none) {
    constexpr size_t most_listed = 12;
    if (name.find('=') != std::string::npos) return {"a flag sets one thing: repeat it for each"};
    if (Names notes = suggest(name, choices); !notes.empty()) return notes;
    if (choices.empty()) return {std::string(if_none)};
    const bool more = choices.size() > most_listed;
    choices.resize(std::min(choices.size(), most_listed));
    return {"it has " + join_as(choices, quote) + (more ? " and more, which `mlnc inspect` lists" : "")};
}

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// None if the type does not have that value. A float is rounded, but not to infinity.
std::optional<Scalar> parse_element(const std::string& text, DType dtype) {
    if (dtype == DType::Bool) {
        if (text == "true" || text == "True" || text == "1") return Scalar(int64_t{1});
        if (text == "false" || text == "False" || text == "0") return Scalar(int64_t{0});
        return std::nullopt;
    }
    if (is_float(dtype)) {
        const std::optional<double> real = parse_number<double>(text);
        if (!real || std::isinf(std::get<double>(convert(*real, dtype))) != std::isinf(*real)) return std::nullopt;
        return *real;
    }
    const std::optional<int64_t> integer =
        is_signed(dtype) ? parse_number<int64_t>(text) : std::optional<int64_t>(parse_number<uint64_t>(text));
    if (!integer || convert(*integer, dtype) != Scalar(*integer)) return std::nullopt;
    return *integer;
}

std::string advice_on_element(DType dtype) {
    const char* kind = dtype == DType::Bool ? "true or false"
                       : is_float(dtype)    ? "a number that the type can hold"
                                            : "an integer that the type can hold";
    return fmt::format("write {}, or several with commas between them", kind);
}

void check_types(std::span<const DeclaredTensor> inputs) {
    std::vector<Diagnostic> faults;
    for (const DeclaredTensor& input : inputs)
        if (!input.dtype)
            faults.push_back(
                {fmt::format("input {} has the type {}, which mlnc does not support", quote(input.name), input.type)});
    if (!faults.empty()) throw Unsupported(std::move(faults));
}

/// The scales suit the shape that the file stores, but a flag or an operator may give the tensor another.
void check_scales(const DeclaredTensor& port, const Shape& shape) {
    if (!port.quantparam || port.quantparam->scales.size() == 1) return;
    const int64_t count = std::ssize(port.quantparam->scales), axis = port.quantparam->axis;
    if (axis < 0 || axis >= std::ssize(shape) || shape[axis] != count)
        fail("{} has {} scales along axis {}, but the shape {}", quote(port.name), count, axis, text_of(shape));
}

/// The one scale and zero point of a quantised tensor, as tensors.
struct Coding {
    Tensor scale, zero_point;
};

std::optional<Coding> coding_of(Builder& builder, const DeclaredTensor& port) {
    if (!port.quantparam || !port.dtype || is_float(*port.dtype)) return std::nullopt;
    const QuantParam& param = *port.quantparam;
    if (param.scales.size() != 1 || param.zero_points.size() != 1)
        unsupported("{} has a scale for each channel, so it cannot be state", quote(port.name));
    return Coding{builder.literal(DType::Float32, {}, {param.scales[0]}),
                  builder.literal(*port.dtype, {}, {convert(param.zero_points[0], *port.dtype)})};
}

// A caller starts state as zero bytes, so a quantised one is kept as its distance from the zero point, which wraps.

Tensor from_state(const Tensor& kept, const DeclaredTensor& input) {
    const std::optional<Coding> coding = coding_of(kept.builder(), input);
    return coding ? kept + coding->zero_point : kept;
}

/// A converter gives an output a scale of its own, even if it is meant to be fed back.
Tensor to_state(Tensor value, const DeclaredTensor& output, const DeclaredTensor& input) {
    const std::optional<Coding> from = coding_of(value.builder(), output), to = coding_of(value.builder(), input);
    if (!to) return value;
    if (from && output.quantparam != input.quantparam) {
        const Tensor real = emit(Opcode::Dequantize, {value, from->scale, from->zero_point});
        value = emit(Opcode::Quantize, {real, to->scale, to->zero_point}, {{"ties", "away"}});
    }
    return value - to->zero_point;
}

}  // namespace

void check_names(const Plan& plan, const BoundaryNames& names) {
    Faults faults;
    const auto check_input = [&](const std::string& name, const std::optional<Location>& location) {
        if (std::ranges::count(names.inputs, name) == 0)
            faults.add(
                {"the model has no input " + quote(name), location, advice_on(name, names.inputs, "it has no inputs")});
    };
    for (const InputPlan& input : plan.inputs) check_input(input.name, input.location);
    for (const StatePlan& state : plan.state) check_input(state.input.value, state.input.location);

    for (const auto& [dimension, location, hot] : plan.dimensions)
        if (std::ranges::count(names.dimensions, dimension.name) == 0 && !names.boundable.contains(dimension.name))
            faults.add(
                {fmt::format("{}the model's inputs have no dimension {}",
                             location ? "" : "--dim: ", quote(dimension.name)),
                 location,
                 advice_on(dimension.name, names.dimensions, "all their extents are fixed; --shape can name one")});
    faults.raise();
}

/// An entrypoint's name ends several C symbols, which must differ from those of the model and of the others.
std::string PlannedBoundary::symbol_for(const std::string& entrypoint) const {
    std::string symbol = entrypoint.empty() ? "forward" : make_identifier(entrypoint);
    const auto is_taken = [&] {
        return symbol == "init" || symbol.ends_with("_bytes") ||
               std::ranges::count(builder_.graph().entrypoints(), symbol, &Entrypoint::name) > 0;
    };
    while (is_taken()) symbol += '_';
    return symbol;
}

const StatePlan* PlannedBoundary::find_state(const std::string& input) const {
    const auto found =
        std::ranges::find_if(plan_.state, [&](const StatePlan& each) { return each.input.value == input; });
    return found == plan_.state.end() ? nullptr : &*found;
}

Tensor PlannedBoundary::freeze(const DeclaredTensor& input, const InputPlan& given) {
    Elements elements;
    elements.reserve(given.value->size());
    for (const std::string& text : *given.value) {
        const std::optional<Scalar> element = parse_element(text, *input.dtype);
        if (!element)
            throw Error(Diagnostic{fmt::format("input {} is of type {}, so its value cannot be {}", quote(input.name),
                                               name_of(*input.dtype), quote(text)),
                                   given.location,
                                   {advice_on_element(*input.dtype)}});
        elements.push_back(*element);
    }
    const Shape shape = shapes_.frozen_shape_of(input, std::ssize(elements));
    if (product(shape) == std::ssize(elements)) return builder_.literal(*input.dtype, shape, elements);
    if (elements.size() == 1) return filled(builder_.literal(*input.dtype, {}, elements), shape);
    throw Error(Diagnostic{fmt::format("input {} is given {} values, but its shape is {}", quote(input.name),
                                       elements.size(), text_of(shape)),
                           given.location,
                           {"give one for each element, or one for all"}});
}

Tensor PlannedBoundary::admit(const DeclaredTensor& input) {
    const InputPlan* given = find_input(plan_, input.name);
    const StatePlan* state = find_state(input.name);
    if (given && given->value) {
        if (!state) return freeze(input, *given);
        throw Error(Diagnostic{fmt::format("input {} is both state and frozen to a value", quote(input.name)),
                               state->input.location,
                               {"keep one of the two; state starts as zeros"}});
    }
    const TensorType type{.dtype = *input.dtype, .shape = shapes_.shape_of(input), .quantparam = input.quantparam};
    check_scales(input, type.shape);
    if (!state) return builder_.input(input.name, type);
    state_.push_back({state, input, builder_.state(input.name, type)});
    return from_state(state_.back().before, input);
}

/// A name that an input's dimension has too means that dimension.
std::map<std::string, Dimension> PlannedBoundary::bounds() const {
    std::map<std::string, Dimension> bounds;
    for (const DimensionPlan& given : plan_.dimensions)
        if (boundable_.contains(given.dimension.name)) bounds[given.dimension.name] = given.dimension;
    for (const std::string& name : shapes_.dimension_names()) bounds.erase(name);
    return bounds;
}

Tensors PlannedBoundary::begin(const std::string& entrypoint, std::span<const DeclaredTensor> inputs) {
    for (const DeclaredTensor& input : inputs) input_names_.push_back(input.name);
    shapes_.declare(inputs);
    // A misspelt name would show as something left open, so it comes first where no later entrypoint may have it.
    if (entrypoints_ == Entrypoints::One) check_names(plan_, names());
    check_types(inputs);
    shapes_.require_closed(inputs);

    builder_.begin_entrypoint(symbol_for(entrypoint));
    builder_.source = {.path = "model"};
    state_.clear();
    Tensors tensors;
    tensors.reserve(inputs.size());
    for (const DeclaredTensor& input : inputs) tensors.push_back(admit(input));
    return tensors;
}

void PlannedBoundary::keep(const State& slot, const DeclaredTensor& output, const Tensor& value) {
    const StatePlan& state = *slot.plan;
    const Tensor& before = slot.before;
    const Diagnostic misfit{
        fmt::format("output {} cannot be the next value of input {}: it is {}, not {}", quote(state.output.value),
                    quote(state.input.value), text_of(TensorType{value.dtype(), value.shape()}),
                    text_of(TensorType{before.dtype(), before.shape()})),
        state.output.location,
        {"state keeps its type and shape; pass what grows as an input and an output"}};
    if (before.dtype() != value.dtype() || before.rank() != value.rank()) throw Error(misfit);
    const Tensor after = to_state(value, output, slot.input);
    try {
        for (int64_t axis = 0; axis < before.rank(); ++axis)
            builder_.require_equal(before.extent(axis), after.extent(axis),
                                   "the extents of the state " + quote(state.input.value));
        builder_.keep_state(state.input.value, reshape(after, before.shape()));
    } catch (const Error&) {
        throw Error(misfit);
    }
}

void PlannedBoundary::end(std::span<const DeclaredTensor> outputs, const Tensors& values) {
    builder_.source = {.path = "model"};
    Names names;
    names.reserve(outputs.size());
    for (const DeclaredTensor& output : outputs) {
        check_scales(output, values.at(names.size()).shape());
        names.push_back(output.name);
    }

    std::set<std::string> kept;
    Faults faults;
    for (const State& slot : state_) {
        const Located<std::string>& output = slot.plan->output;
        const size_t position = std::ranges::find(names, output.value) - names.begin();
        if (position == names.size())
            faults.add({"the model has no output " + quote(output.value), output.location,
                        advice_on(output.value, names, "it has no outputs")});
        else
            faults.attempt([&] { keep(slot, outputs[position], values.at(position)); });
        kept.insert(output.value);
    }
    faults.raise();
    for (size_t i = 0; i < outputs.size(); ++i)
        if (!kept.contains(names[i])) builder_.output(names[i], values.at(i));
}

}  // namespace Mln::Import
