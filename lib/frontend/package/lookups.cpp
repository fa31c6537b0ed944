#include "frontend/package/lookups.hpp"

#include <algorithm>
#include <cstdlib>
#include <iomanip>
#include <sstream>

#include "support/cache/open_file.hpp"
#include "support/dotted_path.hpp"
#include "support/process.hpp"

namespace Mln {
namespace {

using Words = Commands::Words;

std::string contents_of(const Path& path) {
    const OpenFile file(path);
    return file.text(0, file.size());
}

/// With those that a response file or a "-Wl," holds, each as a word of its own.
Words spelled_out(const Words& words, int levels = 4) {
    Words all;
    for (const std::string& word : words) {
        if (word != "-Xlinker") all.push_back(word);
        Words inner;
        if (word.starts_with("-Wl,") || word.starts_with("-Wp,")) inner = segments_of(word.substr(4), ',');
        std::istringstream response(word.starts_with('@') ? contents_of(word.substr(1)) : "");
        for (std::string each; response >> std::quoted(each);) inner.push_back(each);
        if (levels > 0) append(all, spelled_out(inner, levels - 1));
    }
    return all;
}

/// Of a variable such as CPATH, in which an empty one is the working folder.
Words folders_in(const char* variable) {
    const char* value = std::getenv(variable);
    Words folders = value && *value ? segments_of(value, ':') : Words{};
    for (std::string& folder : folders)
        if (folder.empty()) folder = ".";
    return folders;
}

/// Of a flag that is written as "-Ifolder" or as "-I", "folder".
Words values_of(const std::string& flag, const Words& words) {
    Words values;
    for (size_t i = 0; i < words.size(); ++i) {
        if (words[i] == flag && i + 1 < words.size())
            values.push_back(words[++i]);
        else if (words[i].starts_with(flag))
            values.push_back(words[i].substr(flag.size()));
    }
    return values;
}

bool is_file(const Path& path) {
    std::error_code error;
    return is_regular_file(path, error);
}

/// A depfile does not say what an #include called a header. One of the system's may have had any short name.
std::vector<Path> names_of(const Path& header, const std::set<Path>& folders) {
    constexpr size_t most_parts = 3;
    std::vector<Path> names;
    for (const Path& folder : folders)
        if (Path name = header.lexically_relative(folder.lexically_normal()); !name.empty() && *name.begin() != "..")
            names.push_back(std::move(name));
    if (!names.empty()) return names;
    for (Path rest = header; rest.has_filename() && names.size() < most_parts; rest = rest.parent_path())
        names.push_back(names.empty() ? rest.filename() : rest.filename() / names.back());
    return names;
}

/// A missing folder stands for all that could be in it, which keeps the list short.
Path first_missing(Path place, const Path& name) {
    std::error_code error;
    for (auto part = name.begin(); part != name.end() && exists(place, error); ++part) place /= *part;
    return place;
}

/// A header's name after #include or __has_include.
struct Mention {
    Path name;
    bool is_quoted, is_question;
};

/// Those in comments and in skipped branches too, which can only cost a needless compilation.
std::vector<Mention> mentions_in(std::string_view text) {
    constexpr std::string_view word = "include";
    std::vector<Mention> mentions;
    for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at)) {
        at += word.size();
        if (text.substr(at).starts_with("_next")) at += 5;
        const size_t open = text.find_first_not_of(" \t(", at);
        if (open == std::string_view::npos || (text[open] != '"' && text[open] != '<')) continue;
        const size_t close = text.find_first_of("\">\n", open + 1);
        if (close == std::string_view::npos || text[close] == '\n') continue;
        mentions.push_back({text.substr(open + 1, close - open - 1), text[open] == '"',
                            text.substr(at, open - at).find('(') != std::string_view::npos});
    }
    return mentions;
}

std::set<Path> include_folders(const Commands& commands) {
    std::set<Path> folders;
    for (const Words& command : commands.compile) {
        folders.insert(Path(command.back()).parent_path());
        const Words words = spelled_out(command);
        for (const char* flag : {"-I", "-iquote", "-isystem", "-idirafter"})
            for (const std::string& folder : values_of(flag, words)) folders.insert(folder);
    }
    for (const char* variable : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"})
        for (const std::string& folder : folders_in(variable)) folders.insert(folder);
    return folders;
}

/// As in "@flags", "-Tscript", "--version-script=file" and a wrapper that stands for the compiler.
void watch_named_files(const Words& words, Ingredients& ingredients) {
    for (const std::string& word : spelled_out(words)) {
        const size_t start = word.starts_with('@')    ? 1
                             : word.starts_with("-T") ? 2
                             : word.starts_with('-')  ? word.find('=') + 1
                                                      : 0;
        if (const Path file = word.substr(start); !word.starts_with("-D") && is_file(file))
            if (!ingredients.read.contains(file)) ingredients.watched.insert(file);
    }
}

void watch_library(const std::string& name, const Words& folders, const Words& linker, Ingredients& ingredients) {
    for (const std::string& folder : folders) {
        const Path file = Path(folder) / name;
        (is_file(file) && file.extension() != ".so" ? ingredients.read : ingredients.watched).insert(file);
    }
    Words question = linker;
    question.push_back("-print-file-name=" + name);
    const std::string answer = run_process(question).output;
    if (answer.starts_with('/')) ingredients.watched.insert(answer.substr(0, answer.find('\n')));
}

}  // namespace

void watch_include_folders(const Commands& commands, Ingredients& ingredients) {
    const std::set<Path> folders = include_folders(commands);
    const auto watch = [&](const Path& folder, const Path& name) {
        ingredients.watched.insert(first_missing(folder.empty() ? "." : folder, name));
    };
    std::set<Path> names;
    for (const Path& file : ingredients.read) {
        if (std::ranges::count(commands.libraries, file) > 0) continue;
        for (const Path& name : names_of(file.lexically_normal(), folders)) names.insert(name);
        for (const auto& [name, is_quoted, is_question] : mentions_in(contents_of(file))) {
            names.insert(name);
            if (is_quoted) watch(file.parent_path(), name);
            if (is_question) watch("/usr/include", name);
        }
    }
    for (const Path& name : names) {
        for (const Path& folder : folders) watch(folder, name);
        watch("/usr/local/include", name);
    }
    for (const Path& file : ingredients.read) ingredients.watched.erase(file);
}

void watch_libraries(const Commands& commands, Ingredients& ingredients) {
    for (const std::string& word : commands.link_flags)
        if (const Path file = word.substr(word.starts_with('@') ? 1 : 0); is_file(file)) ingredients.read.insert(file);
    for (const Words& command : commands.compile) watch_named_files(command, ingredients);
    watch_named_files(commands.link_flags, ingredients);

    const Words flags = spelled_out(commands.link_flags);
    Words folders = values_of("-L", flags);
    append(folders, folders_in("LIBRARY_PATH"));
    // The linker looks in /usr/local/lib too, though the compiler does not know of it.
    folders.emplace_back("/usr/local/lib");
    for (const std::string& library : values_of("-l", flags)) {
        const Words names = library.starts_with(':') ? Words{library.substr(1)}
                                                     : Words{"lib" + library + ".so", "lib" + library + ".a"};
        for (const std::string& name : names) watch_library(name, folders, commands.linker, ingredients);
    }
}

std::string meaning_of_native(const Words& command) {
    const auto is_native = [](const std::string& word) {
        return word.starts_with("-m") && word.find("=native") != std::string::npos;
    };
    if (std::ranges::none_of(spelled_out(command), is_native)) return "";
    Words question = command;
    append(question, {"-E", "-###"});
    return run_process(question).errors;
}

}  // namespace Mln
