#include "tune/workloads.hpp"

#include "driver/inputs.hpp"
#include "driver/verify/sizes.hpp"
#include "runtime/npy.hpp"

namespace Mln {
namespace {

/// Only the dimensions that its inputs have.
std::string text_of_call(const Metadata::Entrypoint& entry, const DimensionValues& values) {
    std::vector<std::string> sizes;
    for (const auto& [name, value] : values)
        if (any_uses(entry.inputs, name)) sizes.push_back(fmt::format("{}={}", name, value));
    return sizes.empty() ? entry.name : entry.name + " with " + join(sizes);
}

std::vector<DimensionValues> sizes_for(const Metadata& metadata, const Metadata::Entrypoint& entry, const HotSizes& hot,
                                       std::span<const std::string> given) {
    const SampleSizes sizes(metadata.dimensions, entry);
    DimensionValues large = sizes.largest();
    for (const auto& [name, values] : hot) large[name] = values.front();
    for (const auto& [name, value] : given_dimensions(metadata.dimensions, "--at", given)) large[name] = value;
    if (!given.empty()) return {large};
    const DimensionValues small = sizes.smallest();
    if (text_of_call(entry, small) == text_of_call(entry, large)) return {large};
    return {large, small};
}

/// Narrow integers are pixels or samples. Wide ones are ids, masks or lengths, for all of which 1 is valid.
IntegerRange range_for(DType dtype) {
    return dtype == DType::Bool || bits_of(dtype) > 16 ? IntegerRange{1, 1} : range_of_type(dtype);
}

std::vector<Runtime::Tensor> inputs_at(const Metadata::Entrypoint& entry, const DimensionValues& sizes) {
    std::vector<IntegerRange> ranges;
    ranges.reserve(entry.inputs.size());
    for (const Metadata::Port& input : entry.inputs) ranges.push_back(range_for(input.dtype));
    Random random;  // NOLINT(bugprone-random-generator-seed): every search is to get the same inputs.
    return seeded_inputs(entry, sizes, ranges, random);
}

std::span<const Metadata::Entrypoint> entrypoints_for(const Metadata& metadata, const WorkloadOptions& options) {
    if (options.entrypoint.empty() && options.inputs.empty()) return metadata.entrypoints;
    return {&find_entrypoint(metadata, options.entrypoint), 1};
}

}  // namespace

std::vector<Workload> choose_workloads(const Metadata& metadata, const HotSizes& hot, const WorkloadOptions& options,
                                       const Path& folder) {
    std::vector<Workload> workloads;
    size_t files = 0;
    const auto add = [&](const Metadata::Entrypoint& entry, const std::vector<Runtime::Tensor>& inputs) {
        const std::vector<Runtime::TensorView> views = views_of(inputs);
        check_inputs(entry, views);
        Workload& workload =
            workloads.emplace_back(Workload{entry.name,
                                            {},
                                            text_of_call(entry, bind_dimensions(metadata.dimensions, entry, views)),
                                            !entry.outputs.empty()});
        for (const Runtime::TensorView& view : views)
            write_npy(workload.inputs.emplace_back(numbered_file(folder, "input", files++)), view);
    };
    for (const Metadata::Entrypoint& entry : entrypoints_for(metadata, options)) {
        if (!options.inputs.empty())
            add(entry, read_inputs(entry, options.inputs));
        else
            for (const DimensionValues& sizes : sizes_for(metadata, entry, hot, options.sizes))
                add(entry, inputs_at(entry, sizes));
    }
    return workloads;
}

}  // namespace Mln
