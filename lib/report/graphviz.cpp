#include "report/graphviz.hpp"

#include <algorithm>

#include "graph/text.hpp"
#include "loop/syntax.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

/// Graphviz reads backslashes and entities in a label, and gives up on a file that is not UTF-8 or on a very long line.
/// So all but plain ASCII is spelt as \xHH, as text IR spells control characters.
std::string label_line(std::string_view text) {
    constexpr size_t most_bytes = 120;
    std::string line;
    for (const unsigned char c : text.substr(0, most_bytes)) {
        if (c < ' ' || c > '~')
            line += fmt::format("\\\\x{:02x}", c);
        else if (c == '&')
            line += "&amp;";
        else if (c == '"' || c == '\\')
            line += {'\\', static_cast<char>(c)};
        else
            line += static_cast<char>(c);
    }
    return text.size() > most_bytes ? line + "..." : line;
}

std::string type_text(const TensorType& type) {
    return text_of(TensorType{type.dtype, type.shape});
}

std::string_view colour_of(Category category) {
    if (category == Category::Contraction) return "#cfe0fb";
    if (category == Category::Reduction || category == Category::Sequential) return "#fbe3c0";
    if (category == Category::Elementwise) return "#d5efd9";
    return category == Category::Movement ? "#e8def8" : "#eceef1";
}

struct Module {
    std::vector<NodeId> nodes;
    std::map<std::string, Module> children;
};

class Drawing {
public:
    explicit Drawing(const Graph& graph) : graph_(graph) {}

    std::string draw() {
        out_.open("digraph");
        out_.line(R"(graph [fontname="Helvetica", labeljust=l, style=rounded, color="#9aa3af", newrank=true])");
        out_.line(R"(node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", color="#6b7480"])");
        for (const Entrypoint& entrypoint : graph_.entrypoints()) draw_region(entrypoint.name, entrypoint.region);
        for (const NodeId id : graph_.nodes()) draw_edges_to(graph_.node(id));
        out_.close();
        return out_.text();
    }

private:
    void draw_region(std::string_view title, RegionId region) {
        constexpr int most_depth = 32;
        Module root;
        for (const NodeId id : graph_.nodes(region)) {
            if (graph_.node(id).is_constant()) continue;
            Module* module = &root;
            std::string_view path = graph_.node(id).path;
            for (int depth = 0; !path.empty() && depth < most_depth; ++depth) {
                const std::string_view part = path.substr(0, path.find('.'));
                module = &module->children[std::string(part)];
                path.remove_prefix(std::min(part.size() + 1, path.size()));
            }
            module->nodes.push_back(id);
        }
        draw_module(title, root);
    }

    void draw_module(std::string_view title, const Module& module) {
        out_.open(fmt::format("subgraph cluster_{}", clusters_++));
        out_.line(fmt::format("label=\"{}\"", label_line(title)));
        for (const NodeId id : module.nodes) draw_node(graph_.node(id));
        for (const auto& [name, child] : module.children) draw_module(name, child);
        out_.close();
    }

    void draw_node(const Node& node) {
        const std::string head = fmt::format("{} %{}", name_of(node.opcode), node.id);
        std::vector<std::string> lines{head};
        if (!node.name.empty()) lines.push_back(node.name);
        for (const Value operand : node.operands)
            if (graph_.producer(operand).is_constant())
                lines.push_back(fmt::format("constant {}: {}", text_of(operand), type_text(graph_.type(operand))));
        for (const TensorType& type : node.results) lines.push_back("-> " + type_text(type));
        out_.line(fmt::format(R"(n{} [label="{}", fillcolor="{}"])", node.id, join_as(lines, label_line, R"(\n" + ")"),
                              colour_of(graph_.category(node.id))));
        for (size_t i = 0; i < node.regions.size(); ++i)
            draw_region(fmt::format("{}, region {}", head, i), node.regions[i]);
    }

    void draw_edges_to(const Node& reader) {
        if (reader.is_constant()) return;
        for (const Value operand : reader.operands) {
            const Node& producer = graph_.producer(operand);
            if (producer.is_constant()) continue;
            const bool is_fused = producer.annotations.placement == Placement::Fused;
            out_.line(fmt::format("n{} -> n{}{}", producer.id, reader.id, is_fused ? " [style=dashed]" : ""));
        }
    }

    const Graph& graph_;
    Syntax::Writer out_;
    int clusters_ = 0;
};

}  // namespace

std::string graphviz_of(const Graph& graph) {
    return Drawing(graph).draw();
}

}  // namespace Mln
