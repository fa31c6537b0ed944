// Where `mlnc run`, `bench`, `verify` and `tune` get a model's inputs.
#pragma once

#include <random>

#include "runtime/binding.hpp"
#include "runtime/loaded_model.hpp"

namespace Mln {

/// By its own name, its logical one, or the model file's. An empty name means the first. Throws Error.
const Metadata::Entrypoint& find_entrypoint(const Metadata& metadata, const std::string& name);
inline const Metadata::Entrypoint& find_entrypoint(const LoadedModel& model, const std::string& name) {
    return find_entrypoint(model.metadata(), name);
}

/// As in FOLDER/input_0.npy.
Path numbered_file(const Path& folder, std::string_view stem, size_t number);
/// What is wanted in a folder. Shorter names come first, so that 10 comes after 9.
std::vector<Path> in_numbered_order(const Path& folder, bool (*wanted)(const Path&));

/// The arguments are [NAME=]FILE, and must give every input. The result is in the model's order.
std::vector<Runtime::Tensor> read_inputs(const Metadata::Entrypoint& entry, std::span<const std::string> arguments);

/// The values that an option's arguments give, each as NAME=N. Throws Error unless the dimensions allow them.
DimensionValues given_dimensions(std::span<const Dimension> dimensions, std::string_view option,
                                 std::span<const std::string> arguments);
/// Those of --dim. The other dimensions get their smallest values.
DimensionValues choose_dimensions(std::span<const Dimension> dimensions, std::span<const std::string> arguments);

/// Its numbers are the same on every machine, unlike those of the standard distributions.
using Random = std::mt19937;

/// Both ends are included.
struct IntegerRange {
    int64_t least = 0, most = 0;
};

/// All its values, or for a wider type those of 32 bits.
IntegerRange range_of_type(DType dtype);

int64_t draw(IntegerRange range, Random& random);

/// Floats are between -1 and 1. `integers` has a range for each input, which holds if it is of integers or bools.
std::vector<Runtime::Tensor> seeded_inputs(const Metadata::Entrypoint& entry, const DimensionValues& dimensions,
                                           std::span<const IntegerRange> integers, Random& random);

std::vector<Runtime::TensorView> views_of(std::span<const Runtime::Tensor> tensors);

}  // namespace Mln
