#include "sdk/exports.hpp"

#include <dlfcn.h>

#include <utility>

#include "support/lexer.hpp"

namespace Mln::Sdk {
namespace {

/// Filled by static constructors: the program's before main, and a library's while it is loaded.
Exports::Makers& unclaimed() {
    static Exports::Makers makers;
    return makers;
}

}  // namespace

Publication::Publication(const char* name, PublishedObject (*make)()) {
    unclaimed().emplace(name, make);
}

Publication::Publication(const char* name, Module& (*make)()) {
    unclaimed().emplace(name, [make] { return to_export(make()); });
}

Exports::Exports() : makers_(std::exchange(unclaimed(), {})) {
    for (const auto& [name, maker] : makers_)
        if (makers_.count(name) > 1) fail("it publishes {} twice", quote(name));
}

const Exports& Exports::own() {
    static const Exports exports;
    return exports;
}

const Exports& Exports::of_library(const Path& library) {
    own();  // So that the library does not claim the program's.
    static std::map<Path, Exports> loaded;
    if (const auto found = loaded.find(library); found != loaded.end()) return found->second;
    // Its symbols stay its own, so two packages may both have a class called Block.
    if (!dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL)) fail("cannot load {}", dlerror());
    return loaded.emplace(library, Exports()).first->second;
}

std::vector<std::string> Exports::names() const {
    std::vector<std::string> names;
    names.reserve(makers_.size());
    for (const auto& [name, maker] : makers_) names.push_back(name);
    return names;
}

PublishedObject Exports::make(const std::string& name) const {
    const auto found = makers_.find(name);
    if (found != makers_.end()) return found->second();
    std::vector<std::string> notes = suggest(name, names());
    if (notes.empty()) notes.push_back(fmt::format("add PUBLISH({}, ...) to one of its sources", name));
    throw Error(Diagnostic{quote(name) + " is not published", {}, notes});
}

PublishedObject Exports::make_of_kind(const std::string& name, std::string_view kind) const {
    PublishedObject made = make(name);
    if (made.kind != kind) fail("the export {} is a {}, not a {}", quote(name), made.kind, kind);
    return made;
}

}  // namespace Mln::Sdk
