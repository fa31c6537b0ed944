#include "frontend/onnx/faults.hpp"

#include "frontend/custom/supplied.hpp"
#include "frontend/onnx/order.hpp"
#include "frontend/onnx/registry.hpp"
#include "support/lexer.hpp"
#include "support/limits.hpp"

namespace Mln::Onnx {

void Faults::add(const Operation& operation, const Error& error) {
    is_invalid_ |= dynamic_cast<const Unsupported*>(&error) == nullptr;
    const auto opset = opsets_.find(operation.domain);
    const std::string operator_text =
        opset == opsets_.end() ? operation.type : fmt::format("{}, opset {}", operation.type, opset->second);
    for (const Diagnostic& cause : error.diagnostics()) {
        const auto [position, is_new] = positions_.try_emplace(operator_text + render(cause), groups_.size());
        if (is_new) groups_.push_back({operator_text, cause});
        groups_[position->second].names.push_back(quote(operation.name));
    }
}

void Faults::raise() const {
    constexpr size_t most_in_line = 3;
    if (groups_.empty()) return;
    std::vector<Diagnostic> diagnostics;
    for (const auto& [operator_text, cause, names] : groups_) {
        const std::string nodes = names.size() > most_in_line ? fmt::format("{} nodes", names.size())
                                  : names.size() > 1          ? "nodes " + join(names)
                                                              : "node " + names[0];
        Diagnostic& diagnostic = diagnostics.emplace_back(cause);
        diagnostic.message = fmt::format("{} ({}): {}", nodes, operator_text, cause.message);
        if (names.size() > most_in_line) diagnostic.notes.push_back(fmt::format("the {} are {}", nodes, join(names)));
    }
    if (is_invalid_) throw Error(std::move(diagnostics));
    throw Unsupported(std::move(diagnostics));
}

void Survey::check(const Operation& operation, const Opsets& opsets) {
    if (supplied_.contains(operation.type)) return;
    if (const Function* function = file_.function_of(operation)) {
        if (seen_.insert(function).second) check(function->body, function->opsets);
        return;
    }
    rule_for(operation, opsets);
    std::vector<Diagnostic> inner;
    for (const Body* subgraph : subgraphs_of(operation)) {
        try {
            check(*subgraph, opsets);
        } catch (const Error& error) {
            inner.insert(inner.end(), error.diagnostics().begin(), error.diagnostics().end());
        }
    }
    if (!inner.empty()) throw Unsupported(std::move(inner));
}

void Survey::check(const Body& body, const Opsets& opsets) {
    if (depth_ >= Limits::call_nesting.most) return;
    const Needed needed = needed_for(body, all_outputs_of(body));
    Faults faults(opsets);
    ++depth_;
    for (const Operation* operation : needed.operations) {
        try {
            check(*operation, opsets);
        } catch (const Error& error) {
            faults.add(*operation, error);
        }
    }
    --depth_;
    faults.raise();
}

}  // namespace Mln::Onnx
