#include "driver/tuning/step_cache.hpp"

#include <chrono>
#include <utility>

#include "driver/tuning/http.hpp"
#include "transform/tuned.hpp"

namespace Mln {
namespace {

/// How long a slow server may hold a build up in all.
constexpr std::chrono::seconds patience(15);

constexpr long found = 200, unauthorized = 401, forbidden = 403, not_found = 404;

/// A record of this one entry of `whole`, for its own CPU.
Record alone(const Record& whole, KernelRecord kernel) {
    const std::string cpu = std::exchange(kernel.cpu, "");
    return {whole.triple, {cpu.empty() ? whole.cpus.at(0) : cpu}, "", {}, {std::move(kernel)}, whole.cuda};
}

/// The format is part of it, so that no mlnc meets an entry that is too new for it.
std::vector<std::string> key_of(const Record& entry) {
    return {fmt::format("v{}", Record::format_version),
            fmt::format("{}_{}{}", entry.triple, entry.cpus.front(), entry.cuda.empty() ? "" : "_" + entry.cuda),
            entry.kernels.front().hash + ".json"};
}

/// Throws Error unless the answer is a record for just the target of `asked`, with steps for its kernel.
KernelRecord read_entry(const HttpAnswer& answer, const Record& asked) {
    if (answer.is_too_large) fail("it has more than {} bytes", HttpFolder::most_bytes);
    const Record record = as_tuned(parse_record(answer.body, "the entry"));
    if (target_text(record) != target_text(asked)) fail("it is for another target");
    const KernelRecord* entry = find_tuned(record, asked.kernels.front().hash, asked.cpus.front());
    if (!entry) fail("it is for another kernel");
    return *entry;
}

std::string trouble_with(const HttpAnswer& answer) {
    if (!answer.failure.empty()) return answer.failure;
    std::string_view advice;
    if (answer.status == unauthorized || answer.status == forbidden) advice = "; check the credentials in its URL";
    if (answer.status / 100 == 3) advice = "; redirects are not followed, so give the URL that it leads to";
    return fmt::format("it answered with status {}{}", answer.status, advice);
}

}  // namespace

StepCache::StepCache(std::string url, Warn warn, const std::optional<Location>& location)
    : url_(std::move(url)), warn_(std::move(warn)) {
    try {
        const HttpFolder checked(url_);
    } catch (const Error& error) {
        throw Error(Diagnostic{"the cache's URL cannot be used: " + error.diagnostics().front().message,
                               location,
                               {"write it as in https://cache.example/mlnc"}});
    }
}

Record StepCache::fetch(const Record& wanted) const {
    HttpFolder folder(url_);
    const auto deadline = std::chrono::steady_clock::now() + patience;
    const auto give_up = [&](const std::string& reason) {
        warn_({fmt::format("the cache at {} cannot be read: {}", folder.server(), reason),
               {},
               {"the kernels that were still to be looked up go without it"}});
    };
    Record fetched = wanted;
    fetched.kernels.clear();
    for (const KernelRecord& kernel : as_tuned(wanted).kernels) {
        if (std::chrono::steady_clock::now() > deadline) {
            give_up(fmt::format("it has taken more than {} seconds", patience.count()));
            break;
        }
        const Record asked = alone(wanted, kernel);
        const HttpAnswer answer = folder.get(key_of(asked));
        if (answer.status == not_found && answer.failure.empty()) continue;
        if (answer.status != found || (!answer.failure.empty() && !answer.is_too_large)) {
            give_up(trouble_with(answer));
            break;
        }
        try {
            fetched.kernels.push_back(read_entry(answer, asked));
            fetched.kernels.back().cpu = kernel.cpu;
        } catch (const Error& error) {
            warn_({fmt::format("the cache's entry for kernel {} is ignored: {}", kernel.name,
                               error.diagnostics().front().message),
                   {},
                   {fmt::format("`mlnc tune` replaces it; its key is {}", join(key_of(asked), "/"))}});
        }
    }
    return as_tuned(fetched);
}

size_t StepCache::store(const Record& tuned) const {
    HttpFolder folder(url_);
    const std::vector<KernelRecord> kernels = as_tuned(tuned).kernels;
    for (size_t stored = 0; stored < kernels.size(); ++stored) {
        const Record entry = alone(tuned, kernels[stored]);
        const HttpAnswer answer = folder.put(key_of(entry), to_json(entry));
        if (answer.failure.empty() && answer.status / 100 == 2) continue;
        warn_({fmt::format("the cache at {} cannot be written: {}", folder.server(), trouble_with(answer)),
               {},
               {fmt::format("{} of {} entries were stored", stored, kernels.size())}});
        return stored;
    }
    return kernels.size();
}

}  // namespace Mln
