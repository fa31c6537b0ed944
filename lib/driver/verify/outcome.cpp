#include "driver/verify/outcome.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "driver/verify/seeded.hpp"
#include "support/fork.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;
using Runtime::Tensor;

// The child leaves a file for each sample that it finishes. In it, each tensor is its type, rank, extents and bytes.

std::string_view as_text(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void write_tensors(const Path& path, std::span<const Tensor> tensors) {
    const Path unfinished = path.string() + ".unfinished";
    FileWriter file(unfinished);
    for (const Tensor& tensor : tensors) {
        std::vector<int64_t> head{static_cast<int64_t>(tensor.dtype()), std::ssize(tensor.shape())};
        head.insert(head.end(), tensor.shape().begin(), tensor.shape().end());
        file.write(as_text(std::as_bytes(std::span(head))));
        file.write(as_text(tensor.bytes()));
    }
    file.close();
    fs::rename(unfinished, path);
}

std::vector<Tensor> read_tensors(const Path& path) {
    const MappedFile file(path);
    std::string_view rest = file.bytes();
    const auto take = [&](std::span<std::byte> bytes) {
        rest.remove_prefix(rest.copy(reinterpret_cast<char*>(bytes.data()), bytes.size()));
    };
    const auto numbers = [&](int64_t count) {
        std::vector<int64_t> values(count);
        take(std::as_writable_bytes(std::span(values)));
        return values;
    };
    std::vector<Tensor> tensors;
    while (!rest.empty()) {
        const std::vector<int64_t> head = numbers(2);
        take(tensors.emplace_back(static_cast<DType>(head[0]), numbers(head[1])).bytes());
    }
    return tensors;
}

/// The child's whole life.
void run_samples(const Trials& trials, const Loaded& build, std::span<const Sample> samples, const Path& folder) {
    // A search may crash a dozen times.
    const rlimit no_core_file{};
    setrlimit(RLIMIT_CORE, &no_core_file);
    try {
        Executor executor = trials.start(build);
        for (size_t i = 0; i < samples.size(); ++i)
            write_tensors(folder / std::to_string(i), run_sample(executor, samples[i]));
    } catch (const Error& error) {
        write_file(folder / "failure", error.diagnostics().front().message);
    } catch (const std::bad_alloc&) {
        write_file(folder / "failure", "memory ran out");
    }
}

/// None if the process ends well.
std::optional<std::string> crash_of(int status) {
    if (status == 0) return std::nullopt;
    return WIFSIGNALED(status) ? fmt::format("the code crashes: {}", strsignal(WTERMSIG(status)))
                               : fmt::format("the code crashes, with status {}", WEXITSTATUS(status));
}

}  // namespace

Outcome run_apart(const Trials& trials, const Loaded& build, std::span<const Sample> samples) {
    const TemporaryFolder folder;
    std::optional<std::string> cause =
        crash_of(run_forked("to run the build in", [&] { run_samples(trials, build, samples, folder.path()); }));
    if (!cause && fs::exists(folder.path() / "failure")) cause = read_file(folder.path() / "failure");
    Outcome outcome;
    for (size_t i = 0; fs::exists(folder.path() / std::to_string(i)); ++i)
        outcome.outputs.push_back(read_tensors(folder.path() / std::to_string(i)));
    // The code may end its process without a status that shows it.
    if (!cause && outcome.outputs.size() < samples.size()) cause = "the code crashes";
    // Code that writes out of bounds may crash only after the last call, when memory is freed.
    if (cause && samples.empty())
        outcome.failure = cause;
    else if (cause)
        outcome.failure =
            fmt::format("in {}, {}", samples[std::min(outcome.outputs.size(), samples.size() - 1)].name, *cause);
    return outcome;
}

}  // namespace Mln
