#include "depfile.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "support/diagnostic.hpp"
#include "support/hash.hpp"
#include "support/lexer.hpp"
#include "whole_file.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;

/// Ninja ends a name at ' or &. Make takes = for an assignment, A(B) for a member of an archive, and what follows a ;
/// for a command. No escape for these means the same to both.
bool can_spell(std::string_view path) {
    constexpr std::string_view punctuation = " #$/._-+,@~!(){}";
    const auto is_known = [&](unsigned char byte) {
        return byte >= 0x80 || std::isalnum(byte) ||
               punctuation.find(static_cast<char>(byte)) != std::string_view::npos;
    };
    return std::ranges::all_of(path, is_known) && !path.empty() && !path.ends_with(')') && !path.ends_with(' ');
}

std::string spelt(const Path& path) {
    if (!can_spell(path.native()))
        throw Error(Diagnostic{"a depfile cannot name " + quote(path.native()),
                               {},
                               {"Make and Ninja do not agree on some of its characters; give -o and --depfile "
                                "plainer paths, such as relative ones"}});
    std::string text;
    for (const char byte : path.native()) {
        if (byte == ' ' || byte == '#') text += '\\';
        if (byte == '$') text += '$';
        text += byte;
    }
    return text;
}

/// Ninja and CMake take ".." out as text, which leads astray after a link. Later links stay, as they may be moved.
Path without_dots(const Path& path) {
    Path walked;
    for (const Path& part : path) {
        if (part == "..")
            walked = fs::weakly_canonical(walked).parent_path();
        else if (part != "." && !part.empty())
            walked /= part;
    }
    return walked;
}

/// Links are never removed, as an earlier depfile that a tool still holds may name them.
Path link_to(const Path& input, const Path& depfile) {
    Path link = Path(depfile.native() + ".links") / hash_of(input.native());
    fs::create_directories(link.parent_path());
    if (!fs::is_symlink(link)) fs::create_symlink(input, link);
    return link;
}

}  // namespace

void write_depfile(const Depfile& depfile, const BuildInputs& inputs, std::span<const Path> outputs) {
    const auto& [file, targets, links_more] = depfile;
    std::set<Path> paths;
    for (const InputFile& input : inputs.files) paths.insert(without_dots(input.path));
    for (const Path& folder : inputs.folders) paths.insert(without_dots(folder));
    for (const Path& target : targets) check_destination("--depfile", file, target);
    for (const Path& output : outputs) check_destination("--depfile", file, output);

    std::string rule = join_as(targets, spelt, " ") + ":", empty_rules;
    for (const Path& path : paths) {
        check_destination("--depfile", file, path);
        const bool needs_link =
            !can_spell(path.native()) || (links_more && path.native().find_first_of("#$") != std::string::npos);
        const std::string word = spelt(needs_link ? link_to(path, file) : path);
        rule += " \\\n  " + word;
        empty_rules += word + ":\n";
    }
    // Half a depfile would stop Make.
    write_whole(file, rule + "\n\n" + empty_rules);
}

}  // namespace Mln
