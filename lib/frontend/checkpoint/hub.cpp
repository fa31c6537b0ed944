#include "frontend/checkpoint/hub.hpp"

#include <algorithm>
#include <cstdlib>

#include "frontend/checkpoint/safetensors.hpp"
#include "support/diagnostic.hpp"
#include "support/process.hpp"

namespace Mln {
namespace {

/// An environment variable as a path, with ~/ expanded as the client does.
std::optional<Path> path_in(const char* variable) {
    const char *value = std::getenv(variable), *home = std::getenv("HOME");
    if (!value || !*value) return std::nullopt;
    return home && std::string_view(value).starts_with("~/") ? Path(home) / (value + 2) : Path(value);
}

Path cache_folder() {
    if (const auto cache = path_in("HF_HUB_CACHE")) return *cache;
    if (const auto home = path_in("HF_HOME")) return *home / "hub";
    if (const auto caches = path_in("XDG_CACHE_HOME")) return *caches / "huggingface/hub";
    if (const auto home = path_in("HOME")) return *home / ".cache/huggingface/hub";
    throw Error(Diagnostic{"cannot find the Hugging Face cache, since HOME is not set", {}, {"set HF_HOME"}});
}

bool is_present(const Path& path) {
    std::error_code error;
    return std::filesystem::exists(path, error);
}

std::string without_final_blanks(std::string text) {
    return text.erase(text.find_last_not_of(" \r\n") + 1);
}

/// The folder of the main branch's commit.
std::optional<Path> main_snapshot(const Path& cache, std::string repository) {
    if (const size_t slash = repository.find('/'); slash != std::string::npos) repository.replace(slash, 1, "--");
    const Path folder = cache / ("models--" + repository);
    if (!is_present(folder / "refs/main")) return std::nullopt;
    return folder / "snapshots" / without_final_blanks(read_file(folder / "refs/main"));
}

/// A snapshot holds only what was asked for, so it may have a model's configuration but not, or not all, its weights.
std::optional<Path> cached_snapshot(const Path& cache, const std::string& repository) {
    std::optional<Path> snapshot = main_snapshot(cache, repository);
    if (!snapshot) return std::nullopt;
    const std::vector<Path> files = safetensors_files(*snapshot);
    if (files.empty() || !std::ranges::all_of(files, is_present)) return std::nullopt;
    return snapshot;
}

/// `subject` is what the cache lacks.
void run_client(const std::vector<std::string>& command, const Path& cache, const std::string& repository,
                const std::string& subject) {
    ProcessResult result;
    try {
        result = run_process(command);
    } catch (const Error& error) {
        throw Error(
            Diagnostic{fmt::format("{} is not in the Hugging Face cache at {}", subject, cache.string()),
                       {},
                       {error.diagnostics().front().message,
                        "install that client with `pip install huggingface_hub`, or name local files with path"}});
    }
    if (!result.succeeded())
        throw Error(Diagnostic{fmt::format("`hf download {}` failed", repository),
                               {},
                               {without_final_blanks(result.errors + result.output),
                                "check the name and the network; a gated or private model needs `hf auth login`"}});
}

/// `choice` is the client's flags that select the subject.
void download(const Path& cache, const std::string& repository, const std::string& subject,
              const std::vector<std::string>& choice) {
    std::vector<std::string> command{"hf", "download", repository, "--cache-dir", cache};
    command.insert(command.begin() + 3, choice.begin(), choice.end());
    run_client(command, cache, repository, subject);
}

/// By the client's own note that the commit has no such file.
bool is_known_absent(const std::optional<Path>& snapshot, const std::string& file) {
    return snapshot && is_present(snapshot->parent_path().parent_path() / ".no_exist" / snapshot->filename() / file);
}

}  // namespace

Path hub_snapshot(const std::string& repository) {
    const Path cache = cache_folder();
    if (const auto snapshot = cached_snapshot(cache, repository)) return *snapshot;
    // One pattern takes both the weights and their index.
    download(cache, repository, repository, {"--include", "*.safetensors*"});
    if (const auto snapshot = cached_snapshot(cache, repository)) return *snapshot;
    throw Error(Diagnostic{fmt::format("`hf download {}` brought no safetensors weights", repository),
                           {},
                           {"if the repository has them in another format, convert them and name the file with path"}});
}

std::optional<Path> hub_config(const std::string& repository) {
    const Path snapshot = hub_snapshot(repository), config = snapshot / config_name;
    download(cache_folder(), repository, fmt::format("the {} of {}", config_name, repository),
             {"--include", config_name, "--revision", snapshot.filename()});
    return is_present(config) ? std::optional(config) : std::nullopt;
}

std::optional<Path> hub_file(const std::string& repository, const std::string& file) {
    const Path cache = cache_folder();
    std::vector<std::string> command{"hf", "download", "--cache-dir", cache};
    if (const auto snapshot = main_snapshot(cache, repository)) {
        if (is_present(*snapshot / file)) return *snapshot / file;
        if (is_known_absent(snapshot, file)) return std::nullopt;
        command.insert(command.end(), {"--revision", snapshot->filename()});
    }
    // Asked for by a pattern, the client would succeed with nothing when it is offline, and would note no absence.
    command.insert(command.end(), {"--", repository, file});
    try {
        run_client(command, cache, repository, fmt::format("the {} of {}", file, repository));
    } catch (const Error&) {
        if (!is_known_absent(main_snapshot(cache, repository), file)) throw;
    }
    const auto snapshot = main_snapshot(cache, repository);
    return snapshot && is_present(*snapshot / file) ? std::optional(*snapshot / file) : std::nullopt;
}

}  // namespace Mln
