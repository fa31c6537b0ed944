#include "driver/inputs.hpp"

#include <algorithm>

#include "driver/array_files.hpp"
#include "driver/arrays.hpp"
#include "driver/npz.hpp"
#include "manifest/flags.hpp"
#include "support/lexer.hpp"

namespace Mln {

using Runtime::Tensor;

const Metadata::Entrypoint& find_entrypoint(const Metadata& metadata, const std::string& name) {
    for (const std::string& spelling : {name, make_identifier(name)})
        for (const Metadata::Entrypoint& entry : metadata.entrypoints)
            if (name.empty() || entry.name == spelling || entry.logical_name == spelling) return entry;
    const auto quoted_name = [](const Metadata::Entrypoint& entry) { return quote(entry.name); };
    throw Error(Diagnostic{
        "the model has no entrypoint " + quote(name), {}, {"it has " + join_as(metadata.entrypoints, quoted_name)}});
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
    const auto miscounted = [&] {
        return Error(Diagnostic{fmt::format("wrong number of inputs: the model takes {}, but -i gives {}",
                                            entry.inputs.size(), arguments.size()),
                                {},
                                describe_inputs(entry)});
    };
    const bool may_hold_several = std::ranges::any_of(arguments, is_npz) && arguments.size() < entry.inputs.size();
    if (arguments.size() != entry.inputs.size() && !may_hold_several) throw miscounted();
    std::vector<Tensor> inputs;
    inputs.reserve(entry.inputs.size());
    for (const std::optional<ArrayFile>& file : ArrayFinder(entry.inputs, "input").assign(arguments)) {
        if (!file) throw miscounted();
        inputs.push_back(read_array(entry.inputs[inputs.size()], *file));
    }
    return inputs;
}

DimensionValues given_dimensions(std::span<const Dimension> dimensions, std::string_view option,
                                 std::span<const std::string> arguments) {
    DimensionValues values;
    for (const std::string& argument : arguments) {
        const Assignment flag(option, argument, "write NAME=N, as in batch=4");
        const std::optional<int64_t> value = parse_extent(flag.text());
        if (!value) flag.reject(quote(flag.text()) + " is not a size");
        const auto dimension = std::ranges::find(dimensions, make_identifier(flag.name()), &Dimension::name);
        if (dimension == dimensions.end())
            flag.reject("the model has no open dimension " + quote(flag.name()),
                        dimensions.empty() ? "all its shapes are fixed"
                                           : "it has " + join_as(dimensions, std::mem_fn(&Dimension::name)));
        if (!allows(*dimension, *value))
            fail("{} {} is out of range: the model was built for {}", option, argument, text_of(*dimension));
        values[dimension->name] = *value;
    }
    return values;
}

DimensionValues choose_dimensions(std::span<const Dimension> dimensions, std::span<const std::string> arguments) {
    DimensionValues values = given_dimensions(dimensions, "--dim", arguments);
    for (const Dimension& dimension : dimensions) values.try_emplace(dimension.name, smallest_value(dimension));
    return values;
}

IntegerRange range_of_type(DType dtype) {
    if (dtype == DType::Bool) return {0, 1};
    const int64_t count = int64_t{1} << std::min(bits_of(dtype), 32);
    return is_signed(dtype) ? IntegerRange{-count / 2, count / 2 - 1} : IntegerRange{0, count - 1};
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
