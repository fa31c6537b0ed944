#include "driver/cache/cached_build.hpp"

#include <algorithm>

#include "driver/cache/stored_files.hpp"

namespace Mln {
namespace {

/// Positions among the texts of a build's entry.
constexpr size_t files_at = 0, report_at = 1, placement_at = 2, tuning_at = 3, warnings_at = 4;

std::string packed(const Diagnostic& warning) {
    Texts texts{warning.message, pack(warning.notes)};
    if (const std::optional<Location>& at = warning.location)
        texts.insert(texts.end(), {at->file, std::to_string(at->line), std::to_string(at->column),
                                   std::to_string(at->length), at->line_text});
    return pack(texts);
}

Diagnostic unpacked(std::string_view packed) {
    const Texts texts = unpack(packed);
    Diagnostic warning{texts.at(0), {}, unpack(texts.at(1))};
    if (texts.size() > 2)
        warning.location =
            Location{texts[2], std::stoi(texts.at(3)), std::stoi(texts.at(4)), std::stoi(texts.at(5)), texts.at(6)};
    return warning;
}

/// A file's status is only ever taken as a sign of change, and never as proof that there was none.
bool were_touched(const BuildInputs& inputs) {
    return std::ranges::any_of(inputs.files, [](const InputFile& file) { return status_of(file.path) != file.status; });
}

bool are_among(const BuildInputs& some, const BuildInputs& all) {
    return std::ranges::includes(all.files, some.files, {}, &InputFile::path, &InputFile::path) &&
           std::ranges::includes(all.folders, some.folders);
}

}  // namespace

CachedBuild::CachedBuild(const BuildOptions& options) : options_(options) {
    options_.warn = [this, warn = options.warn](const Diagnostic& warning) {
        warn(warning);
        const std::scoped_lock lock(warning_);
        warnings_.push_back(warning);
    };
    // Now, before a build loads code of its own.
    if (cache_.is_on()) compiler_identity();
}

/// A warning may name any input by its path, so a build that warned serves only where the paths are the same.
std::string CachedBuild::digest_here(const Subject& subject) const {
    CacheKey key;
    key.add(digest_, options_.input.native(), options_.tuned.value_or("").native(), options_.calibration);
    for (const InputFile& file : subject.output.inputs.files) key.add(file.path.native());
    return key.digest();
}

std::optional<StagedBuild> CachedBuild::restore(const Subject& subject) {
    if (cache_.is_on() && !options_.dump_passes) key_ = BuildKey::of(subject);
    if (!key_) return std::nullopt;
    digest_ = key_->digest(subject);
    std::optional<Texts> entry = cache_.find(digest_);
    if (!entry) entry = cache_.find(digest_here(subject));
    const OutputOptions& output = subject.output;
    auto staged = entry
                      ? restore_files(entry->at(files_at), output.folder, output.inputs, cache_, subject.pipeline.jobs)
                      : std::nullopt;
    cache_.count(staged.has_value());
    if (!staged) {
        warnings_.clear();
        later_reads_.emplace();
        return std::nullopt;
    }
    for (const std::string& warning : std::span(*entry).subspan(warnings_at)) options_.warn(unpacked(warning));
    staged->result = {staged->result.files, entry->at(report_at), entry->at(placement_at), entry->at(tuning_at),
                      output.inputs};
    return staged;
}

void CachedBuild::keep(const Subject& subject, const StagedBuild& staged) {
    if (!key_) return;
    const BuildInputs& inputs = subject.output.inputs;
    if (!are_among(later_reads_->inputs({}), inputs) || were_touched(inputs) || key_->digest(subject) != digest_)
        return;

    const BuildResult& result = staged.result;
    std::vector<Path> files = result.files;
    for (Path& file : files) file = staged.staging->path() / file.filename();
    Texts entry{store_files(files, cache_, subject.pipeline.jobs), result.report, result.placement, result.tuning};
    for (const Diagnostic& warning : warnings_) entry.push_back(packed(warning));
    cache_.keep(warnings_.empty() ? digest_ : digest_here(subject), entry);
}

}  // namespace Mln
