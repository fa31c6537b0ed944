#include "frontend/checkpoint/checkpoint.hpp"

#include <algorithm>
#include <set>

#include "frontend/checkpoint/ggml.hpp"
#include "frontend/checkpoint/gguf.hpp"
#include "frontend/checkpoint/hub.hpp"
#include "frontend/checkpoint/safetensors.hpp"
#include "manifest/faults.hpp"
#include "manifest/plan.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// Looking for a near key takes long, and where this many are missing, the first suggestions show the pattern.
constexpr size_t most_searches = 50;

void add_file(Checkpoint& checkpoint, const Path& file, std::map<std::string, StoredTensor> tensors) {
    checkpoint.tensors.merge(tensors);
    checkpoint.files.push_back(file);
    if (tensors.empty()) return;
    const std::string& key = tensors.begin()->first;
    const std::string others = tensors.size() > 1 ? fmt::format(" (as are {} more)", tensors.size() - 1) : "";
    throw Error(Diagnostic{fmt::format("the key {} is in both {} and {}{}", quote(key),
                                       checkpoint.tensors.at(key).file.string(), file.string(), others),
                           {},
                           {"list the files of one checkpoint in paths, each once"}});
}

void add_safetensors(Checkpoint& checkpoint, std::span<const Path> files) {
    Faults faults;
    for (const Path& file : files) faults.attempt([&] { add_file(checkpoint, file, read_safetensors(file)); });
    faults.raise();
    const Path config = files.front().parent_path() / config_name;
    if (std::error_code error; !checkpoint.settings && exists(config, error)) checkpoint.settings = config;
}

void add_gguf(Checkpoint& checkpoint, const Path& file) {
    const std::vector<Path> parts = gguf_parts(file);
    // `paths` may list every part, though one is enough.
    if (parts.size() > 1 && std::ranges::count(checkpoint.files, file) > 0) return;
    if (checkpoint.files.empty()) checkpoint.is_gguf = true;
    if (!checkpoint.settings) checkpoint.settings = parts.front();
    for (const Path& part : parts) add_file(checkpoint, part, read_gguf(part));
}

/// Several in one folder are the same model in several formats, more often than not.
Path only_gguf_in(const Path& folder) {
    std::set<Path> files;
    for (const Path& file : files_in(folder, ".gguf")) files.insert(gguf_parts(file).front());
    if (files.empty())
        throw Error(Diagnostic{fmt::format("{} holds no .safetensors file and no .gguf file", folder.string()),
                               {},
                               {"convert weights in another format with safetensors.torch.save_file"}});
    const auto name = [](const Path& file) { return file.filename().string(); };
    if (files.size() > 1)
        throw Error(Diagnostic{fmt::format("{} holds several GGUF checkpoints", folder.string()),
                               {},
                               {"name one of them in path: " + join_as(files, name)}});
    return *files.begin();
}

void add_path(Checkpoint& checkpoint, const Path& path) {
    if (is_gguf_file(path)) return add_gguf(checkpoint, path);
    const std::vector<Path> files = safetensors_files(path);
    if (files.empty()) return add_gguf(checkpoint, only_gguf_in(path));
    add_safetensors(checkpoint, files);
}

/// Gives the faults of `action` the place in the manifest that led to them.
void attempt_at(Faults& faults, const Location& location, const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        for (Diagnostic fault : error.diagnostics()) {
            fault.location = location;
            if (fault.notes.empty()) fault.notes = {"check the path; a relative one starts at the manifest's folder"};
            faults.add(std::move(fault));
        }
    }
}

/// Checkpoints often differ from a model by a prefix, such as "module." or "bert.".
bool differ_by_prefix(const std::string& a, const std::string& b) {
    return a.ends_with("." + b) || b.ends_with("." + a);
}

std::vector<std::string> suggest_key(const std::string& key, std::span<const std::string> unused) {
    const auto found =
        std::ranges::find_if(unused, [&](const std::string& each) { return differ_by_prefix(key, each); });
    if (found == unused.end()) return suggest(key, unused);
    return {fmt::format("did you mean {}?", quote(*found))};
}

std::string block_types_for(const Path& file) {
    if (!is_gguf_file(file)) return "";
    return ", or quantise it to one of " +
           join_as(readable_ggml_types(), [](const GgmlType& type) { return type.name; });
}

void check_stored(const ExpectedWeight& weight, const StoredTensor& stored, Faults& faults) {
    if (stored.shape != weight.shape) {
        Diagnostic fault{fmt::format("weight {} has the wrong shape: expected {}, found {} in {}", quote(weight.key),
                                     text_of_shape(weight.shape), text_of_shape(stored.shape),
                                     stored.file.filename().string())};
        if (std::ranges::is_permutation(stored.shape, weight.shape))
            fault.notes = {
                "the same extents in another order: declare it as it is stored, and transpose it in the graph"};
        faults.add(std::move(fault));
    }
    if (!stored.dtype && !stored.blocks)
        faults.add({fmt::format("weight {} is stored as {} in {}", quote(weight.key), stored.type,
                                stored.file.filename().string()),
                    {},
                    {"save it as F32, F16 or BF16" + block_types_for(stored.file)}});
}

}  // namespace

Checkpoint open_checkpoint(std::span<const Path> paths) {
    Checkpoint checkpoint;
    Faults faults;
    for (const Path& path : paths) faults.attempt([&] { add_path(checkpoint, path); });
    faults.raise();
    return checkpoint;
}

Checkpoint open_checkpoint(const WeightsPlan& weights) {
    Checkpoint checkpoint;
    Faults faults;
    for (const Located<Path>& path : weights.paths)
        attempt_at(faults, path.location, [&] { add_path(checkpoint, path.value); });
    if (const auto& hub = weights.hub)
        attempt_at(faults, hub->location, [&] { add_path(checkpoint, hub_snapshot(hub->value)); });
    faults.raise();
    return checkpoint;
}

void check_weights(const Checkpoint& checkpoint, std::span<const ExpectedWeight> expected) {
    if (checkpoint.files.empty() && checkpoint.tensors.empty() && !expected.empty())
        throw Error(Diagnostic{
            fmt::format("the model needs weights, such as {}, but none are given", quote(expected.front().key)),
            {},
            {"add [weights] with path = \"model.safetensors\" to the manifest"}});

    // A key that the model already uses is not what a missing one was meant to be.
    std::set<std::string> used;
    for (const ExpectedWeight& weight : expected) used.insert(weight.key);
    std::vector<std::string> unused;
    for (const auto& [key, tensor] : checkpoint.tensors)
        if (!used.contains(key)) unused.push_back(key);

    Faults faults;
    std::set<std::pair<std::string, std::vector<int64_t>>> checked;
    size_t missing = 0;
    for (const ExpectedWeight& weight : expected) {
        if (!checked.emplace(weight.key, weight.shape).second) continue;
        if (const auto stored = checkpoint.tensors.find(weight.key); stored != checkpoint.tensors.end())
            check_stored(weight, stored->second, faults);
        else
            faults.add({fmt::format("weight {} is missing: expected {}, found none", quote(weight.key),
                                    text_of_shape(weight.shape)),
                        {},
                        ++missing <= most_searches ? suggest_key(weight.key, unused) : std::vector<std::string>()});
    }
    faults.raise();
}

}  // namespace Mln
