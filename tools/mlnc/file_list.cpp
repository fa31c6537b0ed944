#include "file_list.hpp"

#include "json.hpp"
#include "support/diagnostic.hpp"

namespace Mln {

std::string files_as_text(std::span<const Path> files) {
    return join_as(files, [](const Path& file) { return file.string(); }, "\n");
}

std::string files_as_json(std::span<const Path> files) {
    const Json json{{"format_version", 1}, {"files", std::vector<std::string>(files.begin(), files.end())}};
    return indented_text(json);
}

}  // namespace Mln
