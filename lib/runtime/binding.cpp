#include "runtime/binding.hpp"

#include <algorithm>

#include "artifact/fault.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Runtime::TensorView;

[[noreturn]] void reject(const Metadata::Port& port, const TensorView& input, std::string_view fault,
                         std::vector<std::string> notes = {}) {
    throw Fault(input.dtype != port.dtype ? MLN_WRONG_TYPE : MLN_WRONG_SHAPE,
                Diagnostic{fmt::format("input {} has the wrong {}: it is {}, but the model takes {}", quote(port.name),
                                       fault, type_text(input.dtype, input.shape), type_text(port)),
                           {},
                           std::move(notes)});
}

void check_input(const Metadata::Port& port, const TensorView& input) {
    if (input.dtype != port.dtype)
        reject(port, input, "type", {fmt::format("convert it to {} first", name_of(port.dtype))});
    if (input.shape.size() != port.shape.size()) reject(port, input, "rank");
    if (const size_t bytes = byte_count(input.dtype, input.shape); input.bytes.size() != bytes)
        fail_with(MLN_WRONG_SIZE, "input {} has the wrong size: it has {} bytes, but {} takes {}", quote(port.name),
                  input.bytes.size(), type_text(input.dtype, input.shape), bytes);
    const size_t alignment = std::max(bits_of(input.dtype) / 8, 1);
    if (reinterpret_cast<uintptr_t>(input.bytes.data()) % alignment != 0)
        fail_with(MLN_BAD_POINTER, "input {} is misaligned: its address must be a multiple of {}", quote(port.name),
                  alignment);
}

/// Each axis of each input is an equation. Those that are linear in one unknown dimension are solved, in turn.
class Solver {
public:
    Solver(const Metadata::Entrypoint& entry, std::span<const TensorView> inputs) : entry_(entry), inputs_(inputs) {}

    DimensionValues solve(std::span<const Dimension> dimensions) {
        for (const Dimension& dimension : dimensions)
            if (dimension.min == dimension.max) values_[dimension.name] = dimension.min;
        for (bool progress = true; progress;) {
            progress = false;
            for (const Dimension& dimension : dimensions)
                if (!values_.contains(dimension.name)) progress |= solve_for(dimension);
        }
        for (const Dimension& dimension : dimensions) {
            if (values_.contains(dimension.name)) continue;
            if (any_uses(entry_.inputs, dimension.name) || any_uses(entry_.outputs, dimension.name))
                throw Fault(MLN_BAD_DIMENSION,
                            Diagnostic{fmt::format("the inputs' shapes do not determine dimension {}", dimension.name),
                                       {},
                                       {fmt::format("build the model with --dim {}=N", dimension.name)}});
            values_[dimension.name] = smallest_value(dimension);
        }
        for (size_t input = 0; input < inputs_.size(); ++input) check_shape(entry_.inputs[input], inputs_[input]);
        return values_;
    }

private:
    bool solve_for(const Dimension& dimension) {
        const std::map<std::string, Index> known(values_.begin(), values_.end());
        for (size_t position = 0; position < inputs_.size(); ++position) {
            const Metadata::Port& port = entry_.inputs[position];
            const TensorView& input = inputs_[position];
            for (size_t axis = 0; axis < port.shape.size(); ++axis) {
                const Index extent = port.shape[axis].substitute(known);
                const int64_t slope = extent.slope(dimension.name).value_or(0).constant().value_or(0);
                if (slope == 0 || extent.variables().size() != 1) continue;

                const int64_t excess = input.shape[axis] - extent.evaluate({{dimension.name, 0}});
                if (excess % slope != 0)
                    reject(port, input, "shape",
                           {fmt::format("no whole {} makes {} equal {}", dimension.name, extent, input.shape[axis])});
                const int64_t value = excess / slope;
                if (!allows(dimension, value))
                    throw Fault(
                        MLN_WRONG_SHAPE,
                        Diagnostic{
                            fmt::format("input {} is out of range: {} makes {} {}, but the model was built for {}",
                                        quote(port.name), type_text(input.dtype, input.shape), dimension.name, value,
                                        text_of(dimension)),
                            {},
                            {"change the input, or build the model again with another range in --dim or "
                             "[dimensions]"}});
                values_[dimension.name] = value;
                sources_[dimension.name] = port.name;
                return true;
            }
        }
        return false;
    }

    void check_shape(const Metadata::Port& port, const TensorView& input) const {
        for (size_t axis = 0; axis < port.shape.size(); ++axis) {
            const int64_t expected = port.shape[axis].evaluate(values_);
            if (input.shape[axis] == expected) continue;
            std::vector notes{fmt::format("axis {} must be {}", axis, expected)};
            for (const auto& [name, source] : sources_)
                if (port.shape[axis].uses(name))
                    notes.push_back(fmt::format("input {} makes {} {}", quote(source), name, values_.at(name)));
            reject(port, input, "shape", std::move(notes));
        }
    }

    const Metadata::Entrypoint& entry_;
    std::span<const TensorView> inputs_;
    DimensionValues values_;
    std::map<std::string, std::string> sources_;  ///< The input that gave each dimension its value.
};

}  // namespace

void check_inputs(const Metadata::Entrypoint& entry, std::span<const TensorView> inputs) {
    if (inputs.size() != entry.inputs.size())
        throw Fault(MLN_WRONG_COUNT, Diagnostic{fmt::format("wrong number of inputs: the model takes {}, but got {}",
                                                            entry.inputs.size(), inputs.size()),
                                                {},
                                                describe_inputs(entry)});
    for (size_t position = 0; position < inputs.size(); ++position)
        check_input(entry.inputs[position], inputs[position]);
}

void check_output_count(const Metadata::Entrypoint& entry, size_t count) {
    if (const size_t given = results_of(entry).size(); count != given)
        fail_with(MLN_WRONG_COUNT, "wrong number of outputs: the model gives {}, but got room for {}", given, count);
}

DimensionValues bind_dimensions(std::span<const Dimension> dimensions, const Metadata::Entrypoint& entry,
                                std::span<const TensorView> inputs) {
    return Solver(entry, inputs).solve(dimensions);
}

std::span<const Metadata::Port> results_of(const Metadata::Entrypoint& entry) {
    return std::span(entry.outputs).first(entry.outputs.size() - entry.found.size());
}

bool any_uses(std::span<const Metadata::Port> ports, const std::string& dimension) {
    return std::ranges::any_of(ports, [&](const Metadata::Port& port) {
        return std::ranges::any_of(port.shape, [&](const Index& extent) { return extent.uses(dimension); });
    });
}

bool allows(const Dimension& dimension, int64_t value) {
    return value >= dimension.min && value <= dimension.max && value % dimension.multiple_of == 0;
}

int64_t smallest_value(const Dimension& dimension) {
    const int64_t positive = *round_up(std::max<int64_t>(dimension.min, 1), dimension.multiple_of).constant();
    return positive <= dimension.max ? positive : dimension.min;
}

std::vector<std::string> describe_inputs(const Metadata::Entrypoint& entry) {
    std::vector<std::string> lines;
    lines.reserve(entry.inputs.size());
    for (const Metadata::Port& port : entry.inputs)
        lines.push_back(fmt::format("input {} is {}, {}", lines.size(), quote(port.name), type_text(port)));
    return lines;
}

}  // namespace Mln
