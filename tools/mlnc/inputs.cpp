#include "inputs.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <random>

#include "runtime/npy.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Runtime::Tensor;

template <typename Named>
std::vector<std::string> names_of(std::span<const Named> items) {
    std::vector<std::string> names(items.size());
    std::ranges::transform(items, names.begin(), &Named::name);
    return names;
}

/// The input that NAME=FILE names. Both names and paths may have an equals sign of their own.
std::optional<size_t> named_input(const Metadata::Entrypoint& entry, const std::string& argument) {
    const std::vector<std::string> names = names_of(std::span(entry.inputs));
    std::optional<size_t> longest;
    for (size_t position = 0; position < names.size(); ++position)
        if (argument.starts_with(names[position] + "=") && (!longest || names[position] > names[*longest]))
            longest = position;
    const size_t equals = argument.find('=');
    if (longest || equals == std::string::npos || std::filesystem::exists(argument)) return longest;

    const std::string name = argument.substr(0, equals);
    std::vector<std::string> notes = suggest(name, names);
    throw Error(Diagnostic{
        fmt::format("the model has no input {}", quote(name)), {}, notes.empty() ? describe_inputs(entry) : notes});
}

/// The bits of a float between -1 and 1. A 16-bit one is a random sign and fraction under the exponent of 1/2.
uint64_t random_float(DType dtype, std::mt19937& random) {
    const auto bits = static_cast<uint32_t>(random());
    const double value = bits * 0x1p-31 - 1;
    switch (dtype) {
        case DType::Float16: return (bits & 0x83FF) | 0x3800;
        case DType::BFloat16: return (bits & 0x807F) | 0x3F00;
        case DType::Float32: return std::bit_cast<uint32_t>(static_cast<float>(value));
        default: return std::bit_cast<uint64_t>(value);
    }
}

}  // namespace

std::vector<Tensor> read_inputs(const Metadata::Entrypoint& entry, std::span<const std::string> arguments) {
    if (arguments.size() != entry.inputs.size())
        throw Error(Diagnostic{fmt::format("wrong number of inputs: the model takes {}, but -i gives {}",
                                           entry.inputs.size(), arguments.size()),
                               {},
                               describe_inputs(entry)});
    std::vector<std::optional<Path>> files(entry.inputs.size());
    std::vector<Path> unnamed;
    for (const std::string& argument : arguments) {
        if (const std::optional<size_t> position = named_input(entry, argument)) {
            const std::string& name = entry.inputs[*position].name;
            if (files[*position]) fail("input {} is given twice", quote(name));
            files[*position] = argument.substr(name.size() + 1);
        } else {
            unnamed.emplace_back(argument);
        }
    }
    std::vector<Tensor> inputs;
    inputs.reserve(files.size());
    for (size_t next = 0; const std::optional<Path>& file : files)
        inputs.push_back(read_npy(file ? *file : unnamed[next++]));
    return inputs;
}

DimensionValues choose_dimensions(std::span<const Dimension> dimensions, std::span<const std::string> arguments) {
    DimensionValues values;
    for (const Dimension& dimension : dimensions) values[dimension.name] = smallest_value(dimension);
    for (const std::string& argument : arguments) {
        const std::string name = argument.substr(0, argument.find('='));
        const std::string_view digits = std::string_view(argument).substr(std::min(name.size() + 1, argument.size()));
        int64_t value = 0;
        const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
        if (error != std::errc() || end != digits.data() + digits.size())
            fail("--dim {}: expected NAME=N, as in batch=4", argument);

        const auto dimension = std::ranges::find(dimensions, name, &Dimension::name);
        if (dimension == dimensions.end())
            throw Error(
                Diagnostic{fmt::format("--dim {}: the model has no open dimension {}", argument, quote(name)),
                           {},
                           {dimensions.empty() ? "all its shapes are fixed" : "it has " + join(names_of(dimensions))}});
        if (!allows(*dimension, value))
            fail("--dim {} is out of range: the model was built for {}", argument, text_of(*dimension));
        values[name] = value;
    }
    return values;
}

std::vector<Tensor> seeded_inputs(const Metadata::Entrypoint& entry, const DimensionValues& dimensions,
                                  uint8_t integer) {
    std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run is to get the same inputs.
    std::vector<Tensor> inputs;
    for (const Metadata::Port& port : entry.inputs) {
        const std::span bytes = inputs.emplace_back(port.dtype, extents_of(port.shape, dimensions)).bytes();
        const size_t element_bytes = std::max(bits_of(port.dtype) / 8, 1);
        for (size_t offset = 0; offset < bytes.size(); offset += element_bytes) {
            const uint64_t bits = is_float(port.dtype) ? random_float(port.dtype, random) : integer;
            std::memcpy(&bytes[offset], &bits, element_bytes);
        }
    }
    return inputs;
}

std::vector<Runtime::TensorView> views_of(std::span<const Tensor> tensors) {
    std::vector<Runtime::TensorView> views(tensors.size());
    std::ranges::transform(tensors, views.begin(), &Tensor::view);
    return views;
}

}  // namespace Mln
