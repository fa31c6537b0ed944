#include "passes/integer_arithmetic.hpp"

#include <algorithm>

#include "passes/transformations.hpp"

namespace Mln {
namespace {

/// Readers go first, so that a whole chain goes in one walk.
void remove_unread(Recorder<Graph>& recorder) {
    std::vector<NodeId> order = recorder.ir().nodes();
    std::ranges::reverse(order);
    for (const NodeId id : order) recorder.try_apply(DeadCode{id});
}

void choose_factors(Recorder<Graph>& recorder, NodeId id, const IntegerUnits& units) {
    if (units.prefers_floats && !recorder.try_apply(SumInFloats{id})) return;
    if (units.byte_factors && !recorder.try_apply(NarrowFactors{id, std::string(name_of(*units.byte_factors))})) return;
    recorder.try_apply(NarrowFactors{id, "i16"});
}

}  // namespace

void choose_integer_arithmetic(Recorder<Graph>& recorder, const IntegerUnits& units) {
    const Graph& graph = recorder.ir();
    const auto for_each_node = [&](const auto& choose) {
        const size_t before = recorder.steps().size();
        for (const NodeId id : graph.nodes())
            if (graph.find(id) && graph.node(id).annotations.policy.device == Device::Local) choose(id);
        if (recorder.steps().size() > before) remove_unread(recorder);
    };
    for_each_node([&](NodeId id) { recorder.try_apply(MultiplyCodes{id}); });
    for_each_node([&](NodeId id) { recorder.try_apply(ClampInRescale{id}); });
    if (!units.has_vectors) return;
    for_each_node([&](NodeId id) { choose_factors(recorder, id, units); });
    for_each_node([&](NodeId id) { recorder.try_apply(CancelZeroPoint{id}); });
}

}  // namespace Mln
