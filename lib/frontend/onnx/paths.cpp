#include "frontend/onnx/paths.hpp"

#include <algorithm>

namespace Mln::Onnx {
namespace {

constexpr size_t npos = std::string::npos;

std::string below(const std::string& parent, const std::string& child) {
    return parent.empty() || child.empty() ? parent + child : parent + "." + child;
}

std::string before_last(const std::string& text, char separator) {
    const size_t position = text.rfind(separator);
    return position == npos ? "" : text.substr(0, position);
}

bool any_starts_with(const std::set<std::string>& texts, const std::string& start) {
    const auto first = texts.lower_bound(start);
    return first != texts.end() && first->starts_with(start);
}

/// "relu" for "relu_2" and '_'. Without such an ending, the text itself.
std::string without_number(const std::string& text, char separator) {
    const size_t last = text.find_last_not_of("0123456789");
    return last != npos && last + 1 < text.size() && text[last] == separator ? text.substr(0, last) : text;
}

/// As "onnx::MatMul_123", "/fc/Constant_output_0", "val_7", "const_fold_opt__12" and "451" are.
bool is_made_up(const std::string& name) {
    if (name.find("::") != npos || name.starts_with('/') || name.find_first_not_of("0123456789") == npos) return true;
    return name.find_first_of("./") == npos && without_number(name, '_') != name;
}

/// From "['', 'layer1', 'layer1.0', 'conv2d']", whose last entry is the node itself.
std::string exported_module(const std::string& scopes) {
    std::string rest = scopes;
    for (int quotes = 0; quotes < 3; ++quotes) rest = before_last(rest, '\'');
    return without_number(rest.substr(rest.rfind('\'') + 1), '@');
}

/// "dense.kernel" for TensorFlow's "StatefulPartitionedCall/dense/kernel:0".
std::string dotted(const std::string& name) {
    constexpr std::string_view wrapper = "StatefulPartitionedCall/";
    std::string path = without_number(name, ':');
    while (path.starts_with(wrapper)) path.erase(0, wrapper.size());
    std::ranges::replace(path, '/', '.');
    return path;
}

/// A node that was fused from several has all their names, with semicolons between. One from a model that was inlined
/// in another has a prefix such as "If_0_then_branch__Inline_0__".
std::string original_name(const std::string& names) {
    const std::string name = names.substr(0, names.find(';'));
    const size_t inlined = name.rfind("Inline_"), end = inlined == npos ? npos : name.find("__", inlined);
    return end == npos ? name : name.substr(end + 2);
}

}  // namespace

ModulePaths::ModulePaths(const Body& graph) {
    collect(graph);
}

void ModulePaths::collect(const Body& body) {
    for (const auto& [name, data] : body.initializers)
        if (!is_made_up(name) && name.find('.') != npos && name.find('/') == npos) parameters_.insert(name);
    for (const Operation& operation : body.operations) {
        scopes_.insert(before_last(original_name(operation.name), '/') + "/");
        for (const Body* subgraph : subgraphs_of(operation)) collect(*subgraph);
    }
}

/// The TorchScript exporter writes "/layer1/layer1.0/relu_1/Relu" for the second call of layer1.0.relu.
std::string ModulePaths::traced_module(const std::string& node_name) const {
    std::string path, previous;
    for (size_t begin = 1, end = 0; (end = node_name.find('/', begin)) != npos; begin = end + 1) {
        const std::string segment = node_name.substr(begin, end - begin);
        path = below(path, segment.starts_with(previous + ".") ? segment.substr(previous.size() + 1) : segment);
        previous = segment;

        if (!any_starts_with(parameters_, path + ".") &&
            any_starts_with(scopes_, without_number(node_name.substr(0, end), '_') + "/")) {
            path = without_number(path, '_');
            previous = without_number(previous, '_');
        }
    }
    return path;
}

std::string ModulePaths::of_node(const Operation& operation, const std::string& enclosing) const {
    if (!operation.exported_scopes.empty()) return below(root, exported_module(operation.exported_scopes));
    const std::string name = original_name(operation.name);
    if (name.starts_with('/')) return below(root, traced_module(name));
    if (name.find('/') != npos) return below(root, before_last(dotted(name), '.'));
    for (const std::string& input : operation.inputs)
        if (parameters_.contains(input)) return below(root, before_last(original_name(input), '.'));
    return enclosing;
}

std::string ModulePaths::of_weight(const std::string& name, const std::string& reader) {
    const std::string original = original_name(name);
    return is_made_up(original) ? reader : below(root, dotted(original));
}

}  // namespace Mln::Onnx
