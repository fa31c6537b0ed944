#include "manifest/reading.hpp"

#include <algorithm>
#include <cctype>

#include "support/lexer.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;

/// A file beside the missing one with a near name, if there is one.
std::optional<Path> near_neighbour(const Path& missing) {
    std::vector<std::string> neighbours;
    std::error_code error;
    for (fs::directory_iterator each(missing.parent_path() / ".", error), end; each != end; each.increment(error))
        neighbours.push_back(each->path().filename());
    const std::vector<std::string> near = nearest(missing.filename().string(), neighbours);
    return near.empty() ? std::nullopt : std::optional<Path>(near.front());
}

std::string advice_on_missing(const Path& missing, Path as_written, const std::string& otherwise) {
    if (as_written.string().find('\\') != std::string::npos) return "write / between folders, and not \\";
    if (as_written.string().find_first_of("\b\f\n\r\t") != std::string::npos)
        return "write / between folders: in double quotes, a \\ and the letter after it are one special character";
    const std::optional<Path> near = near_neighbour(missing);
    return near ? fmt::format("did you mean {}?", quote(as_written.replace_filename(*near).string())) : otherwise;
}

}  // namespace

EntryReader not_empty(EntryReader read) {
    return [read = std::move(read)](const Entry& array) {
        read(array);
        if (array.children.empty()) array.fail(array.name + " is empty", "list at least one item");
    };
}

EntryReader refuse_beside(const std::string& model_key) {
    return [model_key](const Entry& entry) {
        entry.fail_at_key(fmt::format("{} is for a graph package, but {} names a model file", entry.name, model_key),
                          "remove one of them: a model file holds both the graph and its weights");
    };
}

Located<std::string> read_hub(const Entry& entry) {
    const std::string& name = entry.string();
    bool valid = std::ranges::count(name, '/') <= 1 && name.back() != '/';
    for (size_t i = 0; i < name.size(); ++i) {
        const bool first = i == 0 || name[i - 1] == '/';
        const std::string_view marks = first ? "_" : "_-./";
        valid &= std::isalnum(static_cast<unsigned char>(name[i])) || marks.find(name[i]) != std::string_view::npos;
    }
    if (!valid)
        entry.fail(quote(name) + " is not the name of a Hugging Face repository",
                   "write \"owner/name\", as in \"timm/resnet18.a1_in1k\"; local files go in path");
    return read_located(entry);
}

Path folder_of(const Entry& entry) {
    return fs::canonical(fs::absolute(entry.location.file).parent_path());
}

Path read_path(const Entry& entry) {
    return folder_of(entry) / read_expanded(entry);
}

Path read_existing(const Entry& entry, fs::file_type type) {
    const Path path = read_path(entry);
    std::error_code error;
    if (fs::status(path, error).type() == type) return path;
    const std::string_view noun = type == fs::file_type::directory ? "folder" : "file";
    if (!error)
        entry.fail(fmt::format("{} is not a {}", quote(entry.text), noun), "sources are files; includes are folders");
    entry.fail(fmt::format("cannot find the {} {}: {}", noun, quote(entry.text), error.message()),
               advice_on_missing(path, entry.text,
                                 "a relative path starts at the manifest's folder; this one is " + path.string()));
}

std::string read_name_or_path(const Entry& entry) {
    const std::string word = read_expanded(entry);
    return word.find('/') == std::string::npos ? word : (folder_of(entry) / word).string();
}

Path find_manifest(const Path& manifest_or_folder) {
    std::error_code error;
    const Path manifest =
        fs::is_directory(manifest_or_folder, error) ? manifest_or_folder / "synps.toml" : manifest_or_folder;
    if (fs::exists(manifest, error)) return manifest;
    throw Error(Diagnostic{
        (manifest.extension() == ".toml" ? "there is no manifest at " : "there is no file or folder ") +
            manifest.string(),
        {},
        {advice_on_missing(manifest, manifest, "name a model file, a synps.toml, or the folder that holds one")}});
}

std::string line_of(const Location& location) {
    return fmt::format("{}:{}", location.file, location.line);
}

}  // namespace Mln
