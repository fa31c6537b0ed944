// The request for a model's graph.
#include <mln/sdk/orchestration/module_finder.hpp>

#include <algorithm>

#include "graph/text.hpp"
#include "sdk/exports.hpp"
#include "sdk/hooks.hpp"
#include "sdk/protocol.hpp"
#include "sdk/requests.hpp"
#include "sdk/tracer.hpp"

namespace Mln::Sdk {
namespace {

using Names = std::vector<std::string>;

Names list_in(const Request& request, const char* file) {
    return Protocol::read_list(request.folder / file).value_or(Names{});
}

Module& first_module(const Names& exports) {
    Names others;
    for (const std::string& name : exports) {
        const PublishedObject made = Exports::own().make(name);
        if (Module* const* module = std::any_cast<Module*>(&made.object)) return **module;
        others.push_back(fmt::format("{} is a {}", quote(name), made.kind));
    }
    throw Error(Diagnostic{"a model must be a module, but " + join(others, " and "),
                           {},
                           {"list the model in `exports`, or name the package that has it under [entrypoint]"}});
}

Module& root_for(const Request& request) {
    const Names label = list_in(request, Protocol::label);
    if (label.empty()) return first_module(request.arguments);
    Module* root = request.arguments == Names{Protocol::orchestration}
                       ? Exports::own().get<ModuleFinder>(Protocol::orchestration, "orchestration")(label[0])
                       : &first_module(request.arguments);
    if (!root) fail("its orchestration owns the module {} in WebAssembly, but not when it is traced", quote(label[0]));
    root->name = label[0];
    return *root;
}

BoundHook bind_hook(const std::string& pattern, const std::string& function, const std::string& library) {
    try {
        const Exports& exports = library.empty() ? Exports::own() : Exports::of_library(library);
        return {pattern, function, exports.get<GraphHook>(function.substr(function.find(':') + 1), "hook")};
    } catch (const Error& error) {
        Diagnostic cause = error.diagnostics().front();
        cause.message = fmt::format("hook {}: {}", quote(function), cause.message);
        throw Error(std::move(cause));
    }
}

std::vector<BoundHook> bind_hooks(const Names& words) {
    std::vector<BoundHook> hooks;
    for (size_t i = 0; i + 2 < words.size(); i += 3) hooks.push_back(bind_hook(words[i], words[i + 1], words[i + 2]));
    return hooks;
}

}  // namespace

void answer_graph(const Request& request) {
    Module& root = root_for(request);
    const std::vector<Specialization> signatures = signatures_of(root);
    const Names used = dimensions_of(signatures);
    Protocol::write_list(request.folder / Protocol::dimensions, used);
    std::vector<Dimension> dimensions;
    for (const std::string& range : list_in(request, Protocol::ranges)) dimensions.push_back(Lexer(range).dimension());
    for (const std::string& name : used)
        if (std::ranges::count(dimensions, name, &Dimension::name) == 0) return;

    Hooks hooks(bind_hooks(list_in(request, Protocol::hooks)));
    const Graph graph = trace(root, signatures, dimensions);
    Protocol::write_list(request.folder / Protocol::paths, paths_of(root));
    Protocol::write_list(request.folder / Protocol::points, hooks.points());
    write_file(request.folder / Protocol::graph, Mln::text_of(graph));
}

}  // namespace Mln::Sdk
