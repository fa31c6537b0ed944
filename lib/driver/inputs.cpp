#include "driver/inputs.hpp"

#include <algorithm>

#include "driver/arrays.hpp"
#include "manifest/flags.hpp"
#include "runtime/npy.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Runtime::Tensor;
using Ports = std::span<const Metadata::Port>;

template <typename Named>
std::vector<std::string> names_of(std::span<const Named> items) {
    std::vector<std::string> names(items.size());
    std::ranges::transform(items, names.begin(), &Named::name);
    return names;
}

/// The port that NAME=FILE names. Both names and paths may have an equals sign of their own.
std::optional<size_t> named_port(Ports ports, std::string_view role, const std::string& argument) {
    const std::vector<std::string> names = names_of(ports);
    std::optional<size_t> longest;
    for (size_t position = 0; position < names.size(); ++position)
        if (argument.starts_with(names[position] + "=") && (!longest || names[position] > names[*longest]))
            longest = position;
    const size_t equals = argument.find('=');
    if (longest || equals == std::string::npos || std::filesystem::exists(argument)) return longest;

    const std::string name = argument.substr(0, equals);
    std::vector<std::string> notes = suggest(name, names);
    if (notes.empty()) notes.push_back("it has " + join_as(names, quote));
    throw Error(Diagnostic{fmt::format("the model has no {} {}", role, quote(name)), {}, notes});
}

}  // namespace

const Metadata::Entrypoint& find_entrypoint(const LoadedModel& model, const std::string& name) {
    const bool is_respelt =
        !name.empty() && !model.find_entrypoint(name) && model.find_entrypoint(make_identifier(name));
    return *model.entrypoint(is_respelt ? make_identifier(name) : name).signature;
}

std::vector<std::optional<Path>> assign_files(Ports ports, std::string_view role,
                                              std::span<const std::string> arguments) {
    if (arguments.size() > ports.size())
        fail("wrong number of {}s: the model has {}, but {} are given", role, ports.size(), arguments.size());
    std::vector<std::optional<Path>> files(ports.size());
    std::vector<Path> unnamed;
    for (const std::string& argument : arguments) {
        if (const std::optional<size_t> position = named_port(ports, role, argument)) {
            const std::string& name = ports[*position].name;
            if (files[*position]) fail("{} {} is given twice", role, quote(name));
            files[*position] = argument.substr(name.size() + 1);
        } else {
            unnamed.emplace_back(argument);
        }
    }
    for (size_t next = 0; std::optional<Path>& file : files)
        if (!file && next < unnamed.size()) file = unnamed[next++];
    return files;
}

Tensor read_array(const Metadata::Port& port, const Path& file) {
    Tensor array = read_npy(file);
    // NumPy has no bf16, and a model's own files still serve once a scheme has narrowed its port.
    const bool converts = port.dtype == DType::BFloat16 || port.format == name_of(port.dtype);
    if (converts && array.dtype() == DType::Float32) return converted(array, port.dtype);
    return array;
}

Path numbered_file(const Path& folder, std::string_view stem, size_t number) {
    return folder / fmt::format("{}_{}.npy", stem, number);
}

std::vector<Path> in_numbered_order(const Path& folder, bool (*wanted)(const Path&)) {
    std::vector<Path> paths;
    std::ranges::copy_if(std::filesystem::directory_iterator(folder), std::back_inserter(paths), wanted);
    std::ranges::sort(paths, {}, [](const Path& each) { return std::pair(each.native().size(), each); });
    return paths;
}

std::vector<Tensor> read_inputs(const Metadata::Entrypoint& entry, std::span<const std::string> arguments) {
    if (arguments.size() != entry.inputs.size())
        throw Error(Diagnostic{fmt::format("wrong number of inputs: the model takes {}, but -i gives {}",
                                           entry.inputs.size(), arguments.size()),
                               {},
                               describe_inputs(entry)});
    std::vector<Tensor> inputs;
    inputs.reserve(arguments.size());
    for (const std::optional<Path>& file : assign_files(entry.inputs, "input", arguments))
        inputs.push_back(read_array(entry.inputs[inputs.size()], file.value()));
    return inputs;
}

DimensionValues choose_dimensions(std::span<const Dimension> dimensions, std::span<const std::string> arguments) {
    DimensionValues values;
    for (const Dimension& dimension : dimensions) values[dimension.name] = smallest_value(dimension);
    for (const std::string& argument : arguments) {
        const Assignment flag("--dim", argument, "write NAME=N, as in batch=4");
        const std::optional<int64_t> value = parse_extent(flag.text());
        if (!value) flag.reject(quote(flag.text()) + " is not a size");
        const auto dimension = std::ranges::find(dimensions, make_identifier(flag.name()), &Dimension::name);
        if (dimension == dimensions.end())
            flag.reject("the model has no open dimension " + quote(flag.name()),
                        dimensions.empty() ? "all its shapes are fixed" : "it has " + join(names_of(dimensions)));
        if (!allows(*dimension, *value))
            fail("--dim {} is out of range: the model was built for {}", argument, text_of(*dimension));
        values[dimension->name] = *value;
    }
    return values;
}

int64_t draw(IntegerRange range, Random& random) {
    return range.least + static_cast<int64_t>(random() % static_cast<uint64_t>(range.most - range.least + 1));
}

std::vector<Tensor> seeded_inputs(const Metadata::Entrypoint& entry, const DimensionValues& dimensions,
                                  std::span<const IntegerRange> integers, Random& random) {
    std::vector<Tensor> inputs;
    inputs.reserve(entry.inputs.size());
    for (const Metadata::Port& port : entry.inputs) {
        const IntegerRange range = integers[inputs.size()];
        // The floats of a codec's components are scales, which the codes multiply by up to 128.
        const double unit = port.format.empty() || port.format == name_of(port.dtype) ? 1 : 0x1p-7;
        Tensor& input = inputs.emplace_back(zeros(port.dtype, extents_of(port.shape, dimensions)));
        for (size_t i = 0, count = element_count(input); i < count; ++i)
            set_element(input, i,
                        is_float(port.dtype) ? Scalar((static_cast<double>(random()) * 0x1p-31 - 1) * unit)
                                             : draw(range, random));
    }
    return inputs;
}

std::vector<Runtime::TensorView> views_of(std::span<const Tensor> tensors) {
    std::vector<Runtime::TensorView> views(tensors.size());
    std::ranges::transform(tensors, views.begin(), &Tensor::view);
    return views;
}

}  // namespace Mln
