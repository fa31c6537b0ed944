// Ways to read an entry that several sections share: lists, and paths.
#pragma once

#include "manifest/sections.hpp"

namespace Mln {

/// Reads an array by appending what `read` makes of each item.
template <typename T, typename Read>
EntryReader list_of(std::vector<T>& list, Read read) {
    return [&list, read](const Entry& array) {
        read_items(array, [&](const Entry& item) { list.push_back(read(item)); });
    };
}

EntryReader not_empty(EntryReader read);

/// A reader that refuses a key of graph packages, since `model_key` names a model file.
EntryReader refuse_beside(const std::string& model_key);

/// As the hub has them: "name" or "owner/name", each part starting with a letter, digit or underscore.
Located<std::string> read_hub(const Entry& entry);

/// That of the manifest in which the entry is written, where its relative paths start.
Path folder_of(const Entry& entry);
Path read_path(const Entry& entry);
Path read_existing(const Entry& entry, std::filesystem::file_type type);
/// A word with a slash is a path; without one, the tools look it up themselves.
std::string read_name_or_path(const Entry& entry);

/// The file, or the synps.toml in a folder. Throws Error if there is none.
Path find_manifest(const Path& manifest_or_folder);

/// As in "net/synps.toml:12".
std::string line_of(const Location& location);

}  // namespace Mln
