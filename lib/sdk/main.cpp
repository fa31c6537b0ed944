// The main function of every graph package. See protocol.hpp.
#include <algorithm>

#include "graph/text.hpp"
#include "sdk/checkpoint_protocol.hpp"
#include "sdk/protocol.hpp"
#include "sdk/tracer.hpp"

namespace Mln::Sdk {
namespace {

std::multimap<std::string, Module& (*)()>& publications() {
    static std::multimap<std::string, Module& (*)()> all;
    return all;
}

void answer(const Path& folder, const std::string& wanted, std::span<char* const> ranges) {
    std::vector<std::string> exports;
    for (const auto& [name, make] : publications()) {
        if (publications().count(name) > 1) fail("it publishes {} twice", quote(name));
        exports.push_back(name);
    }
    Protocol::write_list(folder / Protocol::exports, exports);
    if (!publications().contains(wanted)) return;

    Module& root = publications().find(wanted)->second();
    const std::vector<Specialization> signatures = signatures_of(root);
    const std::vector<std::string> used = dimensions_of(signatures);
    Protocol::write_list(folder / Protocol::dimensions, used);
    std::vector<Dimension> dimensions;
    for (const char* range : ranges) dimensions.push_back(Lexer(range).dimension());
    for (const std::string& name : used)
        if (std::ranges::count(dimensions, name, &Dimension::name) == 0) return;

    const Graph graph = trace(root, signatures, dimensions);
    Protocol::write_list(folder / Protocol::paths, paths_of(root));
    write_file(folder / Protocol::graph, Mln::text_of(graph));
}

int run(const Path& folder, const std::string& wanted, std::span<char* const> ranges) {
    std::vector<std::string> fault;
    try {
        answer(folder, wanted, ranges);
        return 0;
    } catch (const Error& error) {
        fault = error.diagnostics().front().notes;
        fault.insert(fault.begin(), error.diagnostics().front().message);
    } catch (const std::exception& error) {
        fault = {fmt::format("it threw an exception: {}", error.what())};
    } catch (...) {
        fault = {"it threw something that is not a std::exception"};
    }
    Protocol::write_list(folder / Protocol::fault, fault);
    return 1;
}

}  // namespace

Publication::Publication(const char* name, Module& (*make)()) {
    publications().emplace(name, make);
}

}  // namespace Mln::Sdk

int main(int count, char** arguments) {
    if (count < 3) {
        std::fputs("This is a graph package, which only mlnc runs.\n", stderr);
        return 2;
    }
    // What a package printed must not be lost in a buffer when it crashes.
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    Mln::Protocol::ask_about_checkpoint_in(arguments[1]);
    return Mln::Sdk::run(arguments[1], arguments[2], {arguments + 3, arguments + count});
}
