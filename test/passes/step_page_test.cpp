// Makes docs/transformations.md from the registries, and checks each step's description against its arguments.
#include <gmock/gmock.h>

#include <cstdlib>
#include <regex>

#include "loop/transformations.hpp"
#include "ops/operators.hpp"
#include "passes/passes.hpp"
#include "support/files.hpp"

namespace Mln {
namespace {

const Path docs = Path(MLN_SOURCE_DIR) / "docs";

constexpr const char* introduction = R"(# All transformations

These are the steps that a record may list and that [`mlnc opt`](building.md#mlnc-opt) takes. Each name links to the page that says
what the step does and when it is refused. Targets go in `subgraph`, in this order. A parameter without a default must be given.
An index is an integer, or an expression as a string.

This page is generated: `MLN_REGENERATE=1 ctest --test-dir build -R StepPage`.

| Step | IR | Targets | Parameters |
|---|---|---|---|
)";

/// A row of a page's table of steps: | `Name` | targets; parameters | effect | refused if |
struct Description {
    std::string page, targets, parameters;
};

std::map<std::string, Description> descriptions_in(const std::vector<std::string>& pages) {
    const std::regex row(R"(\n\| `(\w+)`(?: †)? \| ([^|;]+?)(?:; ([^|]+?))? \| [^|])");
    std::map<std::string, Description> found;
    for (const std::string& page : pages) {
        const std::string text = read_file(docs / page);
        for (std::sregex_iterator match(text.begin(), text.end(), row), end; match != end; ++match)
            found.emplace(match->str(1), Description{page, match->str(2), match->str(3)});
    }
    return found;
}

std::set<std::string> words_in(const std::string& text, const std::string& before) {
    const std::regex word(before + "`(\\w+)`");
    return {std::sregex_token_iterator(text.begin(), text.end(), word, 1), std::sregex_token_iterator()};
}

std::string type_of(const Parameter& blank) {
    if (const auto* text = std::get_if<std::string>(&blank)) return *text == Index().text() ? "index" : "string";
    return std::holds_alternative<bool>(blank)      ? "bool"
           : std::holds_alternative<int64_t>(blank) ? "integer"
                                                    : "integers";
}

/// A blank step leaves out the optional parameters, which are integers that default to 0. The step must take those
/// that its description names.
template <typename IR>
std::string parameters_text(const typename Registry<IR>::Entry& entry, const Description& description, const IR& ir) {
    std::vector<std::string> parameters;
    Step full = entry.blank;
    parameters.reserve(full.parameters.size());
    for (const auto& [name, blank] : full.parameters) parameters.push_back("`" + name + "`: " + type_of(blank));
    for (const std::string& name : words_in(description.parameters, "optional ")) {
        EXPECT_TRUE(full.parameters.emplace(name, int64_t{1}).second) << name << " is required";
        parameters.push_back("`" + name + "`: integer = 0");
    }
    std::set<std::string> taken;
    for (const auto& [name, value] : entry.rewrite(Recorder<IR>(ir), full).parameters) taken.insert(name);
    EXPECT_EQ(words_in(description.parameters, ""), taken);
    return join(parameters);
}

template <typename IR>
std::string rows_of(const Registry<IR>& registry, const IR& ir, const std::string& kind,
                    const std::vector<std::string>& pages) {
    const std::map<std::string, Description> descriptions = descriptions_in(pages);
    std::string rows;
    for (const std::string& name : registry.names()) {
        SCOPED_TRACE(name);
        if (!descriptions.contains(name)) {
            ADD_FAILURE() << "it needs a row in " << join(pages, " or ");
            continue;
        }
        const Description& description = descriptions.at(name);
        const auto& entry = registry.at(name);
        EXPECT_EQ(description.targets == "none" ? 0 : std::ranges::count(description.targets, ',') + 1,
                  std::ssize(entry.blank.subgraph));
        rows += fmt::format("| [`{}`]({}) | {} | {} | {} |\n", name, description.page, kind, description.targets,
                            parameters_text(entry, description, ir));
    }
    return rows;
}

TEST(StepPage, IsUpToDate) {
    const std::string page =
        introduction +
        rows_of(graph_transformations(), Graph(builtin_operators()), "graph", {"graph-transformations.md"}) +
        rows_of(loop_transformations(), Kernel(), "kernel", {"loop-transformations.md", "gpu-transformations.md"});
    if (std::getenv("MLN_REGENERATE")) write_file(docs / "transformations.md", page);
    EXPECT_EQ(read_file(docs / "transformations.md"), page)
        << "run MLN_REGENERATE=1 ctest --test-dir build -R StepPage";
}

}  // namespace
}  // namespace Mln
