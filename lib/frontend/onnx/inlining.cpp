#include "frontend/onnx/inlining.hpp"

#include <algorithm>

#include "frontend/custom/supplied.hpp"
#include "support/limits.hpp"

namespace Mln::Onnx {
namespace {

/// Far beyond the limits, and low enough that a loop's copies of it cannot overflow.
constexpr int64_t most_counted = int64_t{1} << 40;

void add(InlinedSize& sum, const InlinedSize& part, int64_t copies = 1) {
    for (const auto count : {&InlinedSize::nodes, &InlinedSize::values, &InlinedSize::loops, &InlinedSize::made})
        sum.*count = std::min(sum.*count + copies * part.*count, most_counted);
}

bool is_loop(const Operation& operation) {
    return operation.type == "Loop" || operation.type == "Scan";
}

/// The outputs of the body that the node's needed ones come from. A Loop's body gives its condition first.
Positions needed_outputs(const Body& body, const Operation& operation, const Needed& needed, size_t first) {
    Positions positions;
    for (size_t i = 0; i < operation.outputs.size() && first + i < body.outputs.size(); ++i)
        if (needed.values.contains(operation.outputs[i])) positions.push_back(first + i);
    return positions;
}

}  // namespace

InlinedSize InlinedSizes::inside(const Operation& operation, const Needed& needed, int depth) {
    if (supplied_.contains(operation.type) || !Limits::call_nesting.allows(depth)) return {};
    if (const Function* function = file_.function_of(operation))
        return of(function->body, needed_outputs(function->body, operation, needed, 0), depth + 1);
    InlinedSize size{.loops = is_loop(operation)};
    for (const Body* subgraph : subgraphs_of(operation)) {
        const auto seen = seen_.copies.find(subgraph);
        const int64_t copies = seen == seen_.copies.end() ? is_loop(operation) : seen->second;
        if (copies == 0) continue;
        const size_t first = operation.type == "Loop";
        add(size, of(*subgraph, needed_outputs(*subgraph, operation, needed, first), depth + 1), copies);
    }
    return size;
}

InlinedSize InlinedSizes::of_model() {
    return of(file_.graph, all_outputs_of(file_.graph), 0);
}

InlinedSize InlinedSizes::of(const Body& body, const Positions& outputs, int depth) {
    // A function that calls itself finds nothing here.
    const auto [entry, is_new] = sizes_.try_emplace(std::pair(&body, outputs));
    if (!is_new) return entry->second;

    const Needed* needed = nullptr;
    try {
        needed = &needed_.of(body, outputs);
    } catch (const Error&) {
        return {};  // The walker reports it, with the nodes that lead there.
    }
    InlinedSize size;
    for (const Operation* operation : needed->operations) {
        if (!Limits::nodes.allows(size.nodes)) break;
        add(size, {.nodes = 1, .values = std::ssize(operation->inputs) + std::ssize(operation->outputs)});
        if (const auto seen = seen_.made.find(operation); seen != seen_.made.end()) add(size, {.made = seen->second});
        add(size, inside(*operation, *needed, depth));
    }
    return entry->second = size;
}

}  // namespace Mln::Onnx
