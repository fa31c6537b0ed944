#include "frontend/onnx/order.hpp"

#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

/// For each needed node, those that it reads. Nodes lie in one vector, so this is in the order of the file.
using Producers = std::map<const Operation*, std::vector<const Operation*>>;

Producers trace_back(const Body& body, std::span<const DeclaredTensor> outputs, std::set<std::string>& values) {
    std::multimap<std::string_view, const Operation*> definitions;
    for (const Operation& operation : body.operations)
        for (const std::string& output : operation.outputs) definitions.emplace(output, &operation);

    Producers producers;
    std::vector<const Operation*> pending;
    const auto need = [&](const std::string& name) -> const Operation* {
        values.insert(name);
        if (definitions.count(name) > 1) fail("the value {} is defined more than once", quote(name));
        const auto found = definitions.find(name);
        if (found == definitions.end()) return nullptr;
        if (producers.try_emplace(found->second).second) pending.push_back(found->second);
        return found->second;
    };
    for (const DeclaredTensor& output : outputs) need(output.name);
    while (!pending.empty()) {
        const Operation* reader = pending.back();
        pending.pop_back();
        for (const std::string& name : names_read_by(*reader))
            if (const Operation* producer = need(name)) producers.at(reader).push_back(producer);
    }
    return producers;
}

/// Depth first, with a stack of its own, as a chain of nodes may be of any length.
std::vector<const Operation*> sorted(Producers producers) {
    std::vector<const Operation*> order, stack;
    std::set<const Operation*> entered, placed;
    for (const auto& [first, unused] : producers) {
        if (entered.insert(first).second) stack.push_back(first);
        while (!stack.empty()) {
            std::vector<const Operation*>& awaited = producers.at(stack.back());
            if (awaited.empty()) {
                order.push_back(stack.back());
                placed.insert(stack.back());
                stack.pop_back();
                continue;
            }
            const Operation* next = awaited.back();
            awaited.pop_back();
            if (placed.contains(next)) continue;
            if (!entered.insert(next).second)
                fail("the graph has a cycle: node {} ({}) needs its own result", quote(next->name), next->type);
            stack.push_back(next);
        }
    }
    return order;
}

}  // namespace

Needed needed_for(const Body& body, std::span<const DeclaredTensor> outputs) {
    Needed needed;
    needed.operations = sorted(trace_back(body, outputs, needed.values));
    needed.values.erase("");
    return needed;
}

std::vector<std::string> names_read_by(const Operation& operation) {
    std::vector<std::string> names = operation.inputs;
    std::erase(names, "");
    names.insert(names.end(), operation.captures.begin(), operation.captures.end());
    return names;
}

}  // namespace Mln::Onnx
