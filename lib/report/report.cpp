#include "report/report.hpp"

#include <nlohmann/json.hpp>

#include "report/application_summary.hpp"

namespace Mln {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

/// A number, or the text of an expression over dimensions.
Json json_of(const Index& index) {
    return index.constant() ? Json(*index.constant()) : Json(index.text());
}

Json json_of(const std::vector<Metadata::Port>& ports, bool with_devices) {
    Json list = Json::array();
    for (const Metadata::Port& port : ports) {
        Json shape = Json::array();
        for (const Index& extent : port.shape) shape.push_back(json_of(extent));
        list.push_back({{"name", port.name}, {"dtype", name_of(port.dtype)}, {"shape", shape}});
        if (!port.format.empty()) list.back()["format"] = port.format;
        if (with_devices) list.back()["device"] = name_of(port.device);
    }
    return list;
}

Json json_of(const std::vector<Metadata::Transfer>& transfers) {
    Json list = Json::array();
    for (const Metadata::Transfer& transfer : transfers)
        list.push_back({{"value", transfer.value},
                        {"direction", transfer.to == Device::Cuda ? "host_to_device" : "device_to_host"},
                        {"bytes", json_of(transfer.bytes)}});
    return list;
}

Json json_of(const Metadata::Entrypoint& entrypoint, bool with_devices) {
    Json calls = Json::array();
    Index total;
    for (const Metadata::Call& call : entrypoint.calls) {
        calls.push_back(
            {{"kernel", call.kernel}, {"origins", call.origins}, {"float_operations", json_of(call.float_operations)}});
        if (with_devices) calls.back()["device"] = name_of(call.device);
        if (!call.fallback.empty()) calls.back()["fallback"] = call.fallback;
        total = total + call.float_operations;
    }
    Json json{{"name", entrypoint.name},
              {"inputs", json_of(entrypoint.inputs, with_devices)},
              {"outputs", json_of(entrypoint.outputs, with_devices)},
              {"state_bytes", entrypoint.state_bytes},
              {"workspace_bytes", entrypoint.shared_bytes},
              {"workspace_bytes_per_worker", entrypoint.worker_bytes},
              {"float_operations", json_of(total)},
              {"calls", calls}};
    if (!entrypoint.logical_name.empty()) json["logical_name"] = entrypoint.logical_name;
    if (with_devices)
        json.update({{"device_workspace_bytes", entrypoint.device_bytes},
                     {"waits", entrypoint.waits},
                     {"transfers", json_of(entrypoint.transfers)}});
    return json;
}

Json json_of(const AppliedFormat& applied) {
    Json json{{"subject", name_of(applied.subject)}, {"path", applied.path}, {"format", applied.format}};
    if (applied.bytes) json["bytes"] = *applied.bytes;
    return json;
}

Json json_of(const std::vector<TuningSummary::Kernel>& kernels) {
    Json list = Json::array();
    for (const TuningSummary::Kernel& kernel : kernels) {
        list.push_back({{"name", kernel.name}, {"hash", kernel.hash}});
        if (!kernel.cpu.empty()) list.back()["cpu"] = kernel.cpu;
    }
    return list;
}

Json json_of(const TuningSummary& tuning) {
    return {{"from_file", json_of(tuning.from_file)},
            {"from_cache", json_of(tuning.from_cache)},
            {"rejected", json_of(tuning.rejected)},
            {"untuned", json_of(tuning.untuned)},
            {"stale", json_of(tuning.stale)}};
}

Json target_of(const Metadata& metadata) {
    Json json{{"triple", metadata.triple}, {"cpus", metadata.cpus}};
    if (const auto& gpu = metadata.gpu)
        json.update({{"cuda", gpu->architecture}, {"ordinal", gpu->ordinal}, {"simulated", gpu->simulated}});
    return json;
}

/// How often each transformation was applied.
Json counts_of(const std::vector<Step>& steps) {
    Json counts = Json::object();
    for (const Step& step : steps) counts[step.type] = counts.value(step.type, 0) + 1;
    return counts;
}

}  // namespace

std::string report_json(const Metadata& metadata, const Record& record, std::span<const AppliedFormat> formats,
                        std::span<const int64_t> live_bytes, const Application& application,
                        const std::optional<TuningSummary>& tuning) {
    Json dimensions = Json::array(), entrypoints = Json::array(), kernels = Json::array();
    for (const Dimension& each : metadata.dimensions)
        dimensions.push_back(
            {{"name", each.name}, {"min", each.min}, {"max", each.max}, {"multiple_of", each.multiple_of}});
    for (const Metadata::Entrypoint& entrypoint : metadata.entrypoints)
        entrypoints.push_back(json_of(entrypoint, metadata.gpu.has_value()));
    for (size_t i = 0; i < live_bytes.size(); ++i) entrypoints[i]["live_bytes"] = live_bytes[i];
    for (const KernelRecord& kernel : record.kernels) {
        kernels.push_back({{"name", kernel.name}, {"hash", kernel.hash}, {"steps", counts_of(kernel.steps)}});
        if (!kernel.cpu.empty()) kernels.back()["cpu"] = kernel.cpu;
    }
    Json report{{"format_version", format_version},
                {"name", metadata.name},
                {"compiler_version", metadata.compiler_version},
                {"target", target_of(metadata)},
                {"dimensions", dimensions},
                {"weight_bytes", metadata.weight_bytes},
                {"entrypoints", entrypoints},
                {"graph", {{"hash", record.graph_hash}, {"steps", counts_of(record.graph_steps)}}},
                {"kernels", kernels}};
    if (metadata.stack_bytes != 0) report["stack_bytes"] = metadata.stack_bytes;
    if (metadata.volatile_bytes != 0) report["volatile_bytes"] = metadata.volatile_bytes;
    for (const AppliedFormat& applied : formats) report["formats"].push_back(json_of(applied));
    if (metadata.entrypoints.empty()) report.erase("graph");
    if (const auto summary = summary_of(application)) report["application"] = *summary;
    if (tuning) report["tuning"] = json_of(*tuning);
    return report.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace Mln
