// What `mlnc inspect` prints.

#include <algorithm>

#include "commands.hpp"
#include "deployment_text.hpp"
#include "frontend/import/input_shapes.hpp"
#include "json.hpp"
#include "report/placement_summary.hpp"
#include "support/lexer.hpp"
#include "terminal.hpp"

namespace Mln {
namespace {

using Import::DeclaredExtent;
using Import::DeclaredTensor;
using Import::Summary;
using Counts = std::map<std::string, int64_t>;

constexpr size_t most_paths = 40, most_weights = 10;

std::string type_of(const DeclaredTensor& tensor) {
    return tensor.dtype ? std::string(name_of(*tensor.dtype)) : tensor.type;
}

std::string extent_text(const DeclaredExtent& extent) {
    if (!Import::is_open(extent)) return std::to_string(*extent.size);
    if (extent.name.empty()) return "?";
    return extent.fallback ? fmt::format("{} = {}", extent.name, *extent.fallback) : extent.name;
}

std::string scales_text(const QuantParam& quant) {
    if (quant.scales.size() != 1 || quant.zero_points.size() != 1)
        return fmt::format("{} scales along axis {}", quant.scales.size(), quant.axis);
    return fmt::format("scale {:.7g}, zero point {}", quant.scales[0], quant.zero_points[0]);
}

/// The name, the type and shape, and what else there is to say.
Row row_of(std::string label, const DeclaredTensor& tensor) {
    const std::string shape = tensor.shape ? "[" + join_as(*tensor.shape, extent_text) + "]" : "of any rank";
    const std::string remark = !tensor.dtype       ? "unsupported type"
                               : tensor.quantparam ? scales_text(*tensor.quantparam)
                                                   : "";
    return {std::move(label), quote(tensor.name), type_of(tensor) + " " + shape, remark};
}

std::string section(const std::string& heading, const std::vector<Row>& rows) {
    return "\n" + printable_line(heading) + "\n" + as_columns(rows);
}

/// Those of an entrypoint's inputs and then its outputs, if it is of an artifact with device kernels.
std::vector<Device> devices_of(const Inspection& inspection, size_t position) {
    std::vector<Device> devices;
    if (!inspection.artifact || !inspection.artifact->gpu) return devices;
    const Metadata::Entrypoint& entry = inspection.artifact->entrypoints[position];
    for (const auto* ports : {&entry.inputs, &entry.outputs})
        for (const Metadata::Port& port : *ports) devices.push_back(port.device);
    devices.resize(devices.size() - entry.found.size());
    return devices;
}

/// What an application calls an artifact's entrypoint, where that is worth saying. Otherwise empty.
std::string logical_name_of(const Inspection& inspection, size_t position) {
    if (!inspection.artifact) return "";
    const Metadata::Entrypoint& entry = inspection.artifact->entrypoints[position];
    return inspection.application || entry.logical_name != "model." + entry.name ? entry.logical_name : "";
}

std::string application_text(const Inspection& inspection) {
    if (!inspection.application) return "";
    const auto& [entry, native_entry, parts] = *inspection.application;
    std::vector<Row> rows;
    rows.reserve(parts.size());
    for (const auto& [kind, name, bytes] : parts) rows.push_back({kind, name, bytes ? bytes_text(*bytes) : ""});
    if (entry == "graph" && inspection.summary.signatures.empty())
        return section("Application: a call must name a provider's function", rows);
    const std::string start = entry == "graph"    ? "the first graph"
                              : entry == "native" ? native_entry
                                                  : "the orchestration";
    return section("Application: a call starts at " + start, rows);
}

std::string entrypoint_text(const Inspection& inspection, size_t position) {
    const Summary::Signature& signature = inspection.summary.signatures[position];
    std::vector<Row> rows;
    rows.reserve(signature.inputs.size() + signature.outputs.size());
    for (const DeclaredTensor& input : signature.inputs) rows.push_back(row_of("input", input));
    for (const DeclaredTensor& output : signature.outputs) rows.push_back(row_of("output", output));
    for (auto row = rows.begin(); const Device device : devices_of(inspection, position)) {
        row->insert(row->end() - 1, fmt::format("on {}", name_of(device)));
        ++row;
    }
    const std::string logical = logical_name_of(inspection, position);
    std::string text = section("Entrypoint " + signature.name + (logical.empty() ? "" : " (" + logical + ")"), rows);
    if (!inspection.artifact) return text;
    const Metadata::Entrypoint& entry = inspection.artifact->entrypoints[position];
    text += fmt::format("  state {}, workspace {} and {} for each thread\n", bytes_text(entry.state_bytes),
                        bytes_text(entry.shared_bytes), bytes_text(entry.worker_bytes));
    if (!inspection.artifact->gpu) return text;
    return text + fmt::format("  on cuda: the state, and a workspace of {}\n", bytes_text(entry.device_bytes));
}

std::string variants_text(const Inspection& inspection) {
    if (!inspection.artifact || inspection.artifact->needs.empty()) return "";
    const Metadata& metadata = *inspection.artifact;
    std::vector<Row> rows;
    rows.reserve(metadata.cpus.size());
    for (size_t i = 0; i < metadata.cpus.size(); ++i)
        rows.push_back({std::to_string(i + 1), metadata.cpus[i], join(extensions_in(metadata, metadata.needs[i]))});
    return section("CPU variants, and the extensions that they need", rows);
}

std::string placement_text(const Inspection& inspection) {
    const std::string summary = inspection.artifact ? placement_summary(*inspection.artifact) : "";
    return summary.empty() ? "" : "\nPlacement\n" + printable(summary);
}

std::string dimensions_text(std::span<const Dimension> dimensions) {
    std::vector<Row> rows;
    rows.reserve(dimensions.size());
    for (const Dimension& dimension : dimensions) rows.push_back({text_of(dimension)});
    return rows.empty() ? "" : section("Dimensions", rows);
}

std::string operators_text(const Inspection& inspection) {
    const auto& operators = inspection.summary.operators;
    std::vector<std::pair<std::string, Summary::OperatorUse>> uses(operators.begin(), operators.end());
    std::ranges::sort(uses, {},
                      [](const auto& use) { return std::tuple(use.second.supported, -use.second.count, use.first); });
    std::vector<Row> rows;
    size_t total = 0, unsupported = 0;
    for (const auto& [name, use] : uses) {
        rows.push_back({fmt::format("{:5}", use.count), name, use.supported ? "" : "unsupported"});
        total += use.count;
        unsupported += use.supported ? 0 : use.count;
    }
    if (inspection.artifact) return section("Operators, fused into kernels: " + count_of(total, "call"), rows);
    return section(
        "Operators: " + count_of(total, "node") + (unsupported > 0 ? fmt::format(", {} unsupported", unsupported) : ""),
        rows);
}

/// The paths as a policy would cover them: with * for numbers, and at most `depth` segments.
Counts folded_paths(const Counts& paths, size_t depth) {
    Counts folded;
    for (const auto& [path, count] : paths) {
        std::vector<std::string> segments = segments_of(path);
        segments.resize(std::min(segments.size(), depth));
        for (std::string& segment : segments)
            if (!segment.empty() && segment.find_first_not_of("0123456789") == std::string::npos) segment = "*";
        folded[join(segments, ".")] += count;
    }
    return folded;
}

/// As deep as fits, but never just the root.
Counts outline_of(const Counts& paths) {
    constexpr size_t deepest = 12, shallowest = 2;
    Counts outline = paths;
    for (size_t depth = deepest; outline.size() > most_paths && depth >= shallowest; --depth)
        outline = folded_paths(paths, depth);
    return outline;
}

std::string paths_text(const Inspection& inspection, bool everything) {
    const Counts& paths = inspection.summary.paths;
    std::vector<Row> rows;
    for (const auto& [path, count] : everything ? paths : outline_of(paths))
        if (everything || rows.size() < most_paths) rows.push_back({fmt::format("{:5}", count), path});
    const std::string heading =
        fmt::format("{}: {}", inspection.artifact ? "Origins of the kernels" : "Module paths", paths.size());
    return section(heading + (rows.size() < paths.size() ? ", in outline; --all lists them" : ""), rows);
}

std::string weights_text(const Inspection& inspection, bool everything) {
    const std::string total = "Weights: " + bytes_text(inspection.weight_bytes());
    if (inspection.artifact) return section(total + ", packed for the kernels", {});
    std::vector<Summary::Weight> weights = inspection.summary.weights;
    std::string heading = total + " in " + count_of(weights.size(), "tensor");
    if (!everything && weights.size() > most_weights) {
        std::ranges::sort(weights, [](const Summary::Weight& a, const Summary::Weight& b) {
            return std::tie(b.bytes, a.tensor.name) < std::tie(a.bytes, b.tensor.name);
        });
        weights.resize(most_weights);
        heading += "; these are the largest, and --all lists them all";
    }
    std::vector<Row> rows;
    rows.reserve(weights.size());
    for (const Summary::Weight& weight : weights) {
        rows.push_back(row_of(fmt::format("{:>9}", bytes_text(weight.bytes)), weight.tensor));
        // A package's weights were all checked, so one with no dtype is in blocks that mlnc reads.
        if (inspection.is_package) rows.back().pop_back();
    }
    return section(heading, rows);
}

/// A number, a name, or null.
Json json_of(const DeclaredExtent& extent) {
    if (!Import::is_open(extent)) return *extent.size;
    return extent.name.empty() ? Json() : Json(extent.name);
}

Json json_of(const DeclaredTensor& tensor) {
    Json json{{"name", tensor.name}, {"dtype", type_of(tensor)}, {"shape", tensor.shape ? Json::array() : Json()}};
    for (const DeclaredExtent& extent : tensor.shape.value_or(std::vector<DeclaredExtent>{})) {
        json["shape"].push_back(json_of(extent));
        if (Import::is_open(extent) && extent.fallback && !extent.name.empty())
            json["defaults"][extent.name] = *extent.fallback;
    }
    if (const auto& quant = tensor.quantparam)
        json.update({{"scales", quant->scales}, {"zero_points", quant->zero_points}, {"scale_axis", quant->axis}});
    return json;
}

Json json_of(const Summary::Weight& weight) {
    Json json = json_of(weight.tensor);
    json["bytes"] = weight.bytes;
    return json;
}

Json json_of(const Dimension& each) {
    return {{"name", each.name},
            {"min", each.min},
            {"max", each.max},
            {"multiple_of", each.multiple_of},
            {"found", each.found}};
}

Json json_of(const DeployedPart& part) {
    Json json{{"kind", name_of(part.kind)}, {"path", part.path}};
    if (part.bytes) json["bytes"] = *part.bytes;
    for (const auto& [field, value, source] : part.settings) {
        Json setting{{"value", value}};
        if (source && is_flag(*source)) setting["flag"] = source->file;
        if (source && !is_flag(*source)) setting.update({{"file", source->file}, {"line", source->line}});
        if (field == "hooks")
            json[field].push_back(setting);
        else
            json[field] = setting;
    }
    return json;
}

template <typename Item>
Json list_of(const std::vector<Item>& items) {
    Json list = Json::array();
    for (const Item& item : items) list.push_back(json_of(item));
    return list;
}

Json entrypoint_json(const Inspection& inspection, size_t position) {
    const Summary::Signature& signature = inspection.summary.signatures[position];
    Json json{{"name", signature.name}, {"inputs", list_of(signature.inputs)}, {"outputs", list_of(signature.outputs)}};
    if (!inspection.artifact) return json;
    const Metadata::Entrypoint& entry = inspection.artifact->entrypoints[position];
    if (const std::string logical = logical_name_of(inspection, position); !logical.empty())
        json["logical_name"] = logical;
    json.update({{"state_bytes", entry.state_bytes},
                 {"workspace_bytes", entry.shared_bytes},
                 {"workspace_bytes_per_worker", entry.worker_bytes}});
    if (!inspection.artifact->gpu) return json;
    json["device_workspace_bytes"] = entry.device_bytes;
    const std::vector<Device> devices = devices_of(inspection, position);
    auto device = devices.begin();
    for (const char* role : {"inputs", "outputs"})
        for (Json& port : json[role]) port["device"] = name_of(*device++);
    return json;
}

}  // namespace

std::string as_text(const Inspection& inspection, bool everything) {
    std::string text = printable_line(inspection.summary.format) + "\n" + application_text(inspection);
    if (inspection.application && inspection.summary.signatures.empty()) return text;
    for (size_t i = 0; i < inspection.summary.signatures.size(); ++i) text += entrypoint_text(inspection, i);
    return text + dimensions_text(inspection.dimensions) + variants_text(inspection) + placement_text(inspection) +
           operators_text(inspection) + paths_text(inspection, everything) + weights_text(inspection, everything) +
           deployment_text(inspection.deployment, everything);
}

std::string as_json(const Inspection& inspection) {
    const Summary& summary = inspection.summary;
    Json entrypoints = Json::array(), operators = Json::array(), paths = Json::array();
    for (size_t i = 0; i < summary.signatures.size(); ++i) entrypoints.push_back(entrypoint_json(inspection, i));
    for (const auto& [name, use] : summary.operators)
        operators.push_back({{"name", name}, {"count", use.count}, {"supported", use.supported}});
    for (const auto& [path, count] : summary.paths) paths.push_back({{"path", path}, {"count", count}});
    Json json{{"format", summary.format},
              {"entrypoints", entrypoints},
              {"dimensions", list_of(inspection.dimensions)},
              {"operators", operators},
              {"paths", paths},
              {"weight_bytes", inspection.weight_bytes()},
              {"weights", list_of(summary.weights)}};
    if (inspection.application) json["application"] = *inspection.application;
    if (!inspection.deployment.empty()) json["deployment"] = list_of(inspection.deployment);
    if (inspection.artifact)
        json["target"] = {{"triple", inspection.artifact->triple}, {"cpus", inspection.artifact->cpus}};
    for (size_t i = 0; inspection.artifact && i < inspection.artifact->needs.size(); ++i)
        json["extensions"][inspection.artifact->cpus[i]] =
            extensions_in(*inspection.artifact, inspection.artifact->needs[i]);
    if (inspection.artifact && inspection.artifact->stack_bytes != 0)
        json["stack_bytes"] = inspection.artifact->stack_bytes;
    if (inspection.artifact && inspection.artifact->gpu) {
        const Metadata::Gpu& gpu = *inspection.artifact->gpu;
        json["target"].update({{"cuda", gpu.architecture}, {"ordinal", gpu.ordinal}, {"simulated", gpu.simulated}});
    }
    return indented_text(json);
}

}  // namespace Mln
