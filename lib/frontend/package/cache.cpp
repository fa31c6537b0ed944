// A recipe's folder holds the list of files that its last build read, and programs named by a hash of such files.
// Entries only ever appear whole, by renaming, and any list leads to a right program or to none. So nothing is locked.
#include "frontend/package/cache.hpp"

#include <algorithm>
#include <utility>

#include "sdk/protocol.hpp"
#include "support/cache_folder.hpp"
#include "support/hash.hpp"

namespace Mln {
namespace {

using Files = std::vector<std::string>;
using Time = std::filesystem::file_time_type;

std::string hash_of_files(const Files& files) {
    Hasher hasher;
    for (const std::string& file : files) {
        std::error_code error;
        const bool readable = std::filesystem::is_regular_file(file, error);
        hasher.add(quote(file) + (readable ? hash_of(read_file(file)) : "missing"));
    }
    return hasher.digest();
}

bool any_written_since(const Files& files, Time start) {
    return std::ranges::any_of(files, [&](const std::string& file) {
        std::error_code error;
        const Time written = std::filesystem::last_write_time(file, error);
        return error || (written > start && written <= Time::clock::now());
    });
}

}  // namespace

Path cached_program(const std::string& recipe, const BuildProgram& build) {
    const Path folder = cache_folder() / "packages" / recipe;
    std::error_code unreadable;
    if (exists(folder / "inputs", unreadable)) {
        const Path program = folder / hash_of_files(Protocol::read_list(folder / "inputs").value_or(Files{}));
        if (exists(program)) return program;
    }

    const TemporaryFolder scratch(folder), finished(folder);
    const Time start = last_write_time(scratch.path());
    const std::set<Path> read = build(scratch.path() / "package");
    const Files inputs(read.begin(), read.end());
    std::string name = hash_of_files(inputs);
    // The compiler may have seen other contents than were just hashed, so no later build may find this program.
    if (any_written_since(inputs, start)) name += ".stale";
    rename(scratch.path() / "package", finished.path() / name);
    Protocol::write_list(finished.path() / "inputs", inputs);
    finished.publish();
    return folder / name;
}

std::vector<Path> parse_depfile(std::string_view text) {
    std::vector<Path> files;
    std::string word;
    const auto end_word = [&] {
        if (!word.empty()) files.emplace_back(std::exchange(word, {}));
    };
    for (size_t at = text.find(':') + 1; at < text.size() && text[at] != '\n'; ++at) {
        const std::string_view two = text.substr(at, 2);
        if (two == "\\ " || two == "\\\t" || two == "\\#" || two == "\\:" || two == "$$") {
            word += text[++at];
        } else if (two == "\\\n") {
            end_word();
            ++at;
        } else if (text[at] == ' ') {
            end_word();
        } else {
            word += text[at];
        }
    }
    end_word();
    return files;
}

}  // namespace Mln
