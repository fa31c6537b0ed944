// Prints graphs, one node to a line, leaving out what is default.
#include "graph/attribute_text.hpp"
#include "graph/text.hpp"
#include "loop/syntax.hpp"
#include "support/hash.hpp"
#include "support/overloaded.hpp"

namespace Mln {
namespace {

using namespace Syntax;

std::string list_text(const std::vector<int64_t>& values) {
    return "[" + join_as(values, [](int64_t value) { return std::to_string(value); }) + "]";
}

std::string list_text(const std::vector<double>& values) {
    return "[" + join_as(values, [](double value) { return real_text(value); }) + "]";
}

std::string quantparam_text(const QuantParam& quant) {
    std::vector<std::string> fields{"scales = " + list_text(quant.scales)};
    if (!quant.zero_points.empty()) fields.push_back("zero_points = " + list_text(quant.zero_points));
    if (quant.axis != 0) fields.push_back(fmt::format("axis = {}", quant.axis));
    return "quant(" + join(fields) + ")";
}

std::string level_text(const SparsityParam::Level& level) {
    std::vector<std::string> fields;
    if (level.dense_size != 0) fields.push_back(fmt::format("dense_size = {}", level.dense_size));
    if (!level.segments.empty()) fields.push_back("segments = " + list_text(level.segments));
    if (!level.indices.empty()) fields.push_back("indices = " + list_text(level.indices));
    return "(" + join(fields) + ")";
}

std::string sparsityparam_text(const SparsityParam& sparsity) {
    std::vector<std::string> fields{"traversal_order = " + list_text(sparsity.traversal_order)};
    if (!sparsity.block_map.empty()) fields.push_back("block_map = " + list_text(sparsity.block_map));
    fields.push_back("levels = [" + join_as(sparsity.levels, level_text) + "]");
    return "sparse(" + join(fields) + ")";
}

std::string annotations_text(const Annotations& annotations) {
    std::string text;
    if (annotations.placement == Placement::Fused) text += " fused";
    if (annotations.placement == Placement::Folded) text += " folded";
    if (annotations.placement == Placement::View) text += " view";
    const NodePolicy& policy = annotations.policy;
    std::vector<std::string> fields;
    if (policy.dtype) fields.push_back(fmt::format("dtype = {}", name_of(*policy.dtype)));
    if (policy.device != Device::Local) fields.push_back(fmt::format("device = {}", name_of(policy.device)));
    if (policy.exact) fields.emplace_back("exact");
    if (!policy.winograd) fields.emplace_back("no_winograd");
    return fields.empty() ? text : text + " policy(" + join(fields) + ")";
}

std::string names_text(const Node& node) {
    std::string text;
    if (!node.name.empty()) text += " name " + quote(node.name);
    if (node.path != node.name) text += " path " + quote(node.path);
    if (!node.origins.empty() && node.origins != std::vector{node.name})
        text += " origins " + strings_text(node.origins);
    return text;
}

enum class Detail { Everything, Structure };

class Printer {
public:
    Printer(const Graph& graph, Detail detail) : graph_(graph), named_(detail == Detail::Everything) {}

    std::string print() {
        for (const Dimension& dimension : graph_.dimensions()) out_.line("dimension " + text_of(dimension));
        for (const Entrypoint& entrypoint : graph_.entrypoints()) {
            out_.open(named_ ? "entrypoint " + entrypoint.name : "entrypoint");
            print_region(entrypoint.region);
            out_.close();
        }
        return out_.text();
    }

private:
    void print_region(RegionId region) {
        for (const NodeId id : graph_.nodes(region)) {
            const Node& node = graph_.node(id);
            if (node.regions.empty()) {
                out_.line(head(node));
                continue;
            }
            out_.open(head(node));
            for (const RegionId& inner : node.regions) {
                if (&inner != node.regions.data()) out_.reopen("");
                print_region(inner);
            }
            out_.close();
        }
    }

    std::string head(const Node& node) const {
        std::string text = fmt::format("%{} = {}({})", node.id, name_of(node.opcode), join(arguments(node)));
        if (!node.results.empty())
            text += " : " + join_as(node.results, [](const TensorType& type) { return text_of(type); });
        if (node.version != 1) text += fmt::format(" version {}", node.version);
        text += annotations_text(node.annotations);
        return named_ ? text + names_text(node) : text;
    }

    std::vector<std::string> arguments(const Node& node) const {
        std::vector<std::string> parts;
        parts.reserve(node.operands.size() + node.attributes.size());
        for (const Value operand : node.operands) parts.push_back(text_of(operand));
        for (const AttributeSpec& spec : graph_.definition(node.opcode).attributes) {
            if (!named_ && node.opcode == Opcode::Weight && spec.name == "key") continue;
            // Texts are compared, as values would take -0.0 for 0.0.
            const std::string value = attribute_text(node.attributes.at(spec.name));
            if (spec.required || value != attribute_text(spec.initial)) parts.push_back(spec.name + " = " + value);
        }
        return parts;
    }

    const Graph& graph_;
    bool named_;
    Writer out_;
};

}  // namespace

std::string attribute_text(const Attribute& attribute) {
    return std::visit(Overloaded{
                          [](int64_t value) { return std::to_string(value); },
                          [](double value) { return real_text(value); },
                          [](const std::string& value) { return quote(value); },
                          [](const Shape& values) { return text_of(values); },
                          [](const std::vector<double>& values) { return list_text(values); },
                      },
                      attribute);
}

std::string text_of(const TensorType& type) {
    std::string text = fmt::format("{}{}", name_of(type.dtype), text_of(type.shape));
    if (type.status != ShapeStatus::Valid) text += type.status == ShapeStatus::Bounded ? " bounded" : " undefined";
    if (type.quantparam) text += " " + quantparam_text(*type.quantparam);
    if (type.sparsityparam) text += " " + sparsityparam_text(*type.sparsityparam);
    return text;
}

std::string text_of(const Graph& graph) {
    return Printer(graph, Detail::Everything).print();
}

std::string structural_hash(const Graph& graph) {
    return hash_of(Printer(graph, Detail::Structure).print());
}

}  // namespace Mln
