// Options are taken apart by structured bindings, so that a new field does not compile until it has been thought of
// here.
#include "driver/cache/key.hpp"

#include <algorithm>

#include "codegen/target_key.hpp"
#include "driver/calibration/sample_files.hpp"
#include "driver/tuning/sources.hpp"
#include "frontend/checkpoint/tensor_key.hpp"
#include "graph/custom.hpp"
#include "graph/text.hpp"
#include "support/cache/open_file.hpp"
#include "support/jobs.hpp"

namespace Mln {
namespace {

std::string json_of(const std::optional<Record>& record) {
    return record ? to_json(*record) : "";
}

/// `optimizer` and `offloads_the_rest` are as they come in every build, and the functions only read the weights.
void add_pipeline(CacheKey& key, const PipelineOptions& options) {
    const auto& [target, disabled, replay, jobs, optimizer, ordinal, offloads_the_rest, calibrate, volatile_keys,
                 newer_targets, is_all_zero, hot_sizes, read_weight, providers, tuned] = options;
    key.add(key_of(target), newer_targets.size());
    for (const Target& newer : newer_targets) key.add(key_of(newer));
    key.add(disabled, json_of(replay), ordinal, calibrate != nullptr, volatile_keys, hot_sizes);
    key.add(tuned ? json_of(tuned->file) : "");
}

void add_application(CacheKey& key, const Application& application) {
    const auto& [entry, native_entry, orchestration, providers, assets] = application;
    key.add(entry, native_entry, orchestration.has_value(), providers.size(), assets.size());
    if (orchestration) key.add(orchestration->wasm, orchestration->library);
    for (const auto& [name, bytes] : providers) key.add(name, bytes);
    for (const auto& [name, bytes] : assets) key.add(name, bytes);
}

/// The application and the inputs may be mapped files, and are left to `digest`.
void add_output(CacheKey& key, const OutputOptions& options) {
    const auto& [name, folder, emit, formats, application, logical_names, budget, warn, journal, inputs, is_cached] =
        options;
    key.add(name, std::set(emit.begin(), emit.end()), logical_names, formats.size());
    for (const auto& [subject, path, format, location, bytes, weight] : formats)
        key.add(subject, path, format, location.has_value(), bytes, weight);
    const auto& [memory, size, operations] = budget;
    for (const auto& limit : {memory, size, operations}) key.add(limit ? limit->value : -1);
}

/// Nothing if they are at fault, which the build will say if it needs them.
std::optional<std::vector<Path>> add_samples(CacheKey& key, const Subject& subject) {
    try {
        std::vector<Path> paths;
        key.add(subject.plan.calibration.resets_state);
        for (const auto& [entry, files] : subject.samples.get().series()) {
            key.add(entry.name, files.size());
            for (const SampleFiles::Files& each : files) {
                for (const auto& [path, member] : each.arrays) {
                    key.add(member.value_or(""));
                    paths.push_back(path);
                }
            }
        }
        const bool are_files = std::ranges::none_of(paths, [](const Path& path) { return status_of(path).empty(); });
        return are_files ? std::optional(paths) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// The position of the input that the tensor is a mapped stretch of, if there is one.
std::optional<size_t> source_of(const StoredTensor& tensor, std::span<const InputFile> inputs) {
    if (!tensor.mapped || tensor.file.empty() || tensor.bytes.empty()) return std::nullopt;
    const Path path = absolute(tensor.file);
    const auto found = std::ranges::lower_bound(inputs, path, {}, &InputFile::path);
    return found != inputs.end() && found->path == path ? std::optional<size_t>(found - inputs.begin()) : std::nullopt;
}

/// With the hash of its file, this says as much as its bytes do.
std::string place_key_of(const StoredTensor& tensor) {
    const auto offset = tensor.bytes.data() - static_cast<const char*>(tensor.owner.get());
    return CacheKey().add("place", tensor.type, tensor.dtype, tensor.shape, offset, tensor.bytes.size()).digest();
}

}  // namespace

std::optional<BuildKey> BuildKey::of(const Subject& subject) {
    const Graph& graph = subject.model.graph;
    const PipelineOptions& pipeline = subject.pipeline;
    if (pipeline.tuned && pipeline.tuned->cache) return std::nullopt;
    if (pipeline.calibrate && !custom_operators(graph).empty()) return std::nullopt;

    // This machine's CPU runs the recipes of the weights, and the calibration.
    CacheKey key;
    key.add("build", compiler_identity(), key_of(find_target()), text_of(graph));
    add_pipeline(key, pipeline);
    add_output(key, subject.output);
    BuildKey result;
    if (pipeline.calibrate) {
        std::optional<std::vector<Path>> samples = add_samples(key, subject);
        if (!samples) return std::nullopt;
        result.samples_ = std::move(*samples);
    }
    result.settings_ = key.digest();
    std::set<std::string> weights;
    for (const NodeId id : graph.nodes())
        if (graph.node(id).opcode == Opcode::Weight) weights.insert(graph.node(id).text("key"));
    result.weights_.assign(weights.begin(), weights.end());
    return result;
}

std::string BuildKey::digest(const Subject& subject) const {
    // Whole files count, and not only the weights in them, as the report has their hashes.
    const std::vector<InputFile>& inputs = subject.output.inputs.files;
    std::vector<std::string> files(inputs.size()), weights(weights_.size());
    std::vector<std::optional<size_t>> sources(weights_.size());
    run_jobs(files.size() + weights.size(), subject.pipeline.jobs, [&](size_t job) {
        if (job < files.size()) {
            files[job] =
                CacheKey().add(inputs[job].name, inputs[job].is_compiled, OpenFile(inputs[job].path).hash()).digest();
        } else {
            const size_t weight = job - files.size();
            const StoredTensor& tensor = subject.model.checkpoint.tensors.at(weights_[weight]);
            sources[weight] = source_of(tensor, inputs);
            weights[weight] = sources[weight] ? place_key_of(tensor) : key_of(tensor);
        }
    });

    CacheKey key;
    key.add(settings_, weights);
    for (const std::optional<size_t>& source : sources) key.add(source ? files[*source] : "");
    std::ranges::sort(files);
    key.add(files);
    for (const Path& sample : samples_) key.add(OpenFile(sample).hash());
    add_application(key, subject.output.application.parts);
    return key.digest();
}

}  // namespace Mln
