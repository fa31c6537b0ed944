#include "manifest/lock.hpp"

#include "manifest/entry.hpp"
#include "support/input_log.hpp"
#include "support/lexer.hpp"
#include "support/messages.hpp"
#include "support/text_file.hpp"

namespace Mln {
namespace {

constexpr int64_t format_version = 1;
constexpr size_t sha1_digits = 40, sha256_digits = 64;

void check_version(const Entry& root) {
    const Entry* version = root.find("version");
    if (!version) root.fail("this lock file has no version", "restore it from version control");
    if (version->integer(1, INT64_MAX) > format_version)
        version->fail(
            fmt::format("this lock file has version {}, and this mlnc reads up to {}", version->number, format_version),
            "use a later mlnc");
}

/// It names a folder of the cache, and is an argument of git.
std::string read_commit(const Entry& entry) {
    const std::string& commit = entry.string();
    if ((commit.size() != sha1_digits && commit.size() != sha256_digits) ||
        commit.find_first_not_of("0123456789abcdef") != std::string::npos)
        entry.fail(quote(commit) + " is not a commit", "write its whole hash, in lower case");
    return commit;
}

EntryReader text_into(std::string& field) {
    return [&field](const Entry& entry) { field = entry.string(); };
}

std::string line(std::string_view key, const std::string& value) {
    return value.empty() ? "" : fmt::format("{} = {}\n", key, quote(value));
}

}  // namespace

Lock::Lock(const Path& manifest) : file_(Path(manifest).replace_extension(".lock")) {
    try {
        if (exists(file_)) read();
    } catch (const Error& error) {
        Diagnostic fault = error.diagnostics().front();
        fault.notes.emplace_back("or delete this lock file, and mlnc pins the newest revisions in a new one");
        throw Error(std::move(fault));
    }
}

void Lock::read() {
    const auto package = [&](const Entry& table) {
        std::string name;
        Pin pin;
        read_table(table, {{"name", text_into(name), "name = \"net\""},
                           {"git", text_into(pin.request.url), "git = \"URL\""},
                           {"rev", text_into(pin.request.rev)},
                           {"version", text_into(pin.request.version)},
                           {"tag", text_into(pin.revision.tag)},
                           {"commit", [&](const Entry& entry) { pin.revision.commit = read_commit(entry); },
                            "commit = \"HASH\""}});
        if (!stored_.emplace(make_identifier(name), pin).second)
            table.fail(fmt::format("package {} is pinned twice", quote(name)), "keep one of them");
    };
    const Entry root = parse_toml(read_text(file_), file_.string());
    check_version(root);
    read_table(
        root, {{"version", [](const Entry&) {}}, {"package", [&](const Entry& array) { read_items(array, package); }}});
}

Revision Lock::revision_of(const std::string& package, const GitSource& source) {
    const auto stored = stored_.find(package);
    const bool holds = stored != stored_.end() && stored->second.request == source.request;
    return (used_[package] = holds ? stored->second : Pin{source.request, fetch_newest(source)}).revision;
}

void Lock::warn_of_lost_pins() const {
    for (const auto& [name, pin] : stored_) {
        const auto used = used_.find(name);
        if (used != used_.end() && used->second.revision.commit == pin.revision.commit) continue;
        const std::string reason =
            used == used_.end()
                ? "no dependency by git has that name"
                : "the manifest asks for another git, rev or version, which is " + used->second.revision.commit;
        const Diagnostic warning{
            fmt::format("{} no longer pins {} to {}", file_.string(), quote(name), pin.revision.commit), {}, {reason}};
        warn(warning);
    }
}

void Lock::save() const {
    if (used_ == stored_) return;
    warn_of_lost_pins();
    std::string text = fmt::format(
        "# mlnc writes this file, and builds these commits. Delete an entry to take its newest revision.\n"
        "version = {}\n",
        format_version);
    for (const auto& [name, pin] : used_)
        text += "\n[[package]]\n" + line("name", name) + line("git", pin.request.url) + line("rev", pin.request.rev) +
                line("version", pin.request.version) + line("tag", pin.revision.tag) +
                line("commit", pin.revision.commit);
    const TemporaryFolder staging(file_.parent_path());
    write_file(staging.path() / file_.filename(), text);
    staging.publish();
    // The next build reads it, and must list the same inputs as this one.
    note_read(file_);
}

}  // namespace Mln
