#include "frontend/onnx/order.hpp"

#include <numeric>
#include <unordered_map>
#include <utility>

#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

/// What is known of one of a body's nodes. Nodes are named by their positions.
struct Trace {
    enum class Stage { Unused, Needed, Entered, Placed };
    Stage stage = Stage::Unused;
    std::vector<size_t> awaited;  ///< The nodes that it reads.
};
using Stage = Trace::Stage;

std::vector<Trace> trace_back(const Body& body, const Positions& outputs,
                              std::unordered_set<std::string_view>& values) {
    constexpr size_t several = SIZE_MAX;
    std::unordered_map<std::string_view, size_t> producers(body.operations.size());
    for (size_t node = 0; node < body.operations.size(); ++node)
        for (const std::string& output : body.operations[node].outputs)
            if (const auto [entry, is_new] = producers.try_emplace(output, node); !is_new) entry->second = several;

    std::vector<Trace> traces(body.operations.size());
    std::vector<size_t> pending;
    const auto need = [&](std::string_view name) -> std::optional<size_t> {
        values.insert(name);
        const auto found = producers.find(name);
        if (found == producers.end()) return std::nullopt;
        const size_t node = found->second;
        if (node == several) fail("the value {} is defined more than once", quote(name));
        if (std::exchange(traces[node].stage, Stage::Needed) == Stage::Unused) pending.push_back(node);
        return node;
    };
    for (const size_t position : outputs) need(body.outputs[position].name);
    while (!pending.empty()) {
        const size_t reader = pending.back();
        pending.pop_back();
        for (const std::string_view name : names_read_by(body.operations[reader]))
            if (const std::optional<size_t> producer = need(name)) traces[reader].awaited.push_back(*producer);
    }
    return traces;
}

/// Depth first, with a stack of its own, as a chain of nodes may be of any length.
std::vector<const Operation*> sorted(const Body& body, std::vector<Trace> traces) {
    std::vector<const Operation*> order;
    std::vector<size_t> stack;
    const auto enter = [&](size_t node) {
        const Operation& operation = body.operations[node];
        if (traces[node].stage == Stage::Entered)
            fail("the graph has a cycle: node {} ({}) needs its own result", quote(operation.name), operation.type);
        if (traces[node].stage != Stage::Needed) return;
        traces[node].stage = Stage::Entered;
        stack.push_back(node);
    };
    for (size_t first = 0; first < traces.size(); ++first) {
        for (enter(first); !stack.empty();) {
            Trace& trace = traces[stack.back()];
            if (trace.awaited.empty()) {
                order.push_back(&body.operations[stack.back()]);
                trace.stage = Stage::Placed;
                stack.pop_back();
            } else {
                enter(trace.awaited.back());
                trace.awaited.pop_back();
            }
        }
    }
    return order;
}

}  // namespace

Positions all_outputs_of(const Body& body) {
    Positions outputs(body.outputs.size());
    std::iota(outputs.begin(), outputs.end(), 0);
    return outputs;
}

Needed needed_for(const Body& body, const Positions& outputs) {
    Needed needed;
    needed.operations = sorted(body, trace_back(body, outputs, needed.values));
    needed.values.erase("");
    return needed;
}

const Needed& NeededCache::of(const Body& body, const Positions& outputs) {
    std::pair key(&body, outputs);
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    return known_.emplace(std::move(key), needed_for(body, outputs)).first->second;
}

std::vector<std::string_view> names_read_by(const Operation& operation) {
    std::vector<std::string_view> names(operation.inputs.begin(), operation.inputs.end());
    std::erase(names, "");
    names.insert(names.end(), operation.captures.begin(), operation.captures.end());
    return names;
}

}  // namespace Mln::Onnx
