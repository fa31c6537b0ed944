#include "runtime/c/description.hpp"

#include "runtime/binding.hpp"

namespace Mln::CApi {
namespace {

int32_t kind_of(Application::Entry entry) {
    if (entry == Application::Entry::Orchestration) return MLN_ENTRY_ORCHESTRATION;
    return entry == Application::Entry::Native ? MLN_ENTRY_NATIVE : MLN_ENTRY_GRAPH;
}

}  // namespace

template <typename T>
const T* Description::keep(T value) {
    return static_cast<const T*>(kept_.emplace_back(std::make_shared<const T>(std::move(value))).get());
}

template <typename Items, typename Describe>
auto Description::keep_each(const Items& items, Describe describe) {
    std::vector<decltype(describe(*items.begin()))> described(items.size());
    std::ranges::transform(items, described.begin(), describe);
    return keep(std::move(described))->data();
}

Description::Description(const LoadedModel& model) {
    const Metadata& metadata = model.metadata();
    const Application& application = model.artifact().application();
    const std::vector<std::string>& functions = *keep(model.providers().function_names());
    const auto dimension = [&](const Dimension& each) {
        return keep(mln_dimension_info{each.name.c_str(), each.min, each.max, each.multiple_of});
    };
    const auto graph = [&](const Metadata::Entrypoint& entry) { return describe(entry, metadata.dimensions); };
    const auto asset = [&](const Application::Named& each) {
        return keep(mln_asset_info{each.name.c_str(), each.bytes.data(), each.bytes.size()});
    };
    info_ = {.name = metadata.name.c_str(),
             .compiler_version = metadata.compiler_version.c_str(),
             .triple = metadata.triple.c_str(),
             .cpu = model.cpu().c_str(),
             .entry = kind_of(application.entry),
             .has_device = metadata.gpu ? 1 : 0,
             .dimension_count = metadata.dimensions.size(),
             .dimensions = keep_each(metadata.dimensions, dimension),
             .graph_count = metadata.entrypoints.size(),
             .graphs = keep_each(metadata.entrypoints, graph),
             .function_count = functions.size(),
             .functions = keep_each(functions, [](const std::string& name) { return name.c_str(); }),
             .asset_count = application.assets.size(),
             .assets = keep_each(application.assets, asset)};
}

const mln_graph_info* Description::describe(const Metadata::Entrypoint& entry, std::vector<Dimension> dimensions) {
    dimensions.insert(dimensions.end(), entry.found.begin(), entry.found.end());
    const Ranges ranges(dimensions);
    const auto port = [&](const Metadata::Port& each) { return describe(each, ranges); };
    return keep(mln_graph_info{.name = entry.name.c_str(),
                               .logical_name = entry.logical_name.c_str(),
                               .input_count = entry.inputs.size(),
                               .inputs = keep_each(entry.inputs, port),
                               .output_count = results_of(entry).size(),
                               .outputs = keep_each(results_of(entry), port)});
}

const mln_port_info* Description::describe(const Metadata::Port& port, const Ranges& ranges) {
    const auto fixed = [](const Index& extent) { return extent.constant().value_or(MLN_OPEN_EXTENT); };
    const auto bound = [&](const Index& extent) { return ranges.upper_bound(extent).value_or(MLN_OPEN_EXTENT); };
    const auto text = [&](const Index& extent) { return keep(extent.text())->c_str(); };
    std::vector<int64_t> zero_points = port.zero_points;
    zero_points.resize(port.scales.size(), zero_points.empty() ? 0 : zero_points.front());
    return keep(mln_port_info{.name = port.name.c_str(),
                              .dtype = static_cast<int32_t>(port.dtype),
                              .memory = port.device == Device::Cuda ? MLN_MEMORY_DEVICE : MLN_MEMORY_HOST,
                              .rank = port.shape.size(),
                              .shape = keep_each(port.shape, fixed),
                              .bounds = keep_each(port.shape, bound),
                              .extents = keep_each(port.shape, text),
                              .scale_count = port.scales.size(),
                              .scales = port.scales.data(),
                              .zero_points = keep(std::move(zero_points))->data(),
                              .scale_axis = port.scale_axis,
                              .format = port.format.c_str()});
}

}  // namespace Mln::CApi
