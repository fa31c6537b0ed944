#include "driver/verify/lockstep.hpp"

#include <algorithm>

#include "driver/inputs.hpp"
#include "driver/verify/counterparts.hpp"
#include "driver/verify/outcome.hpp"
#include "graph/lower.hpp"
#include "passes/integer_values.hpp"
#include "passes/weight_codes.hpp"

namespace Mln {
namespace {

using Runtime::Tensor;

bool rounds(const Graph& graph, const Node& node) {
    if (node.opcode == Opcode::Cast) {
        const DType from = graph.type(node.operands[0]).dtype, to = node.results[0].dtype;
        return is_float(from) && to != DType::Bool && (!is_float(to) || bits_of(to) == 16);
    }
    constexpr std::array opcodes{Opcode::BlockQuantize, Opcode::Ceil,     Opcode::FakeQuant,
                                 Opcode::Floor,         Opcode::Quantize, Opcode::Round};
    return std::ranges::count(opcodes, node.opcode) > 0;
}

/// A value that the reference takes from the build.
struct Handover {
    Value in_baseline, in_build;
    /// It is a rounding of floats that the build never stores. Else it is compared like an output.
    bool is_rounded = false;
    /// What the build adds to codes that it stores in another type.
    int64_t offset = 0;
};

/// For a QUANTIZE whose codes the build stores only after it has moved them, without loss, into another type.
std::optional<Handover> moved_codes(const Graph& baseline, const Graph& build, NodeId id) {
    const auto is_fused = [](const Node& node) { return node.annotations.placement == Placement::Fused; };
    const Node* node = build.find(id);
    if (!node || node->opcode != Opcode::Quantize || !is_fused(*node) || bits_of(node->results[0].dtype) != 8 ||
        !can_be_fed(baseline, {id}) || baseline.type({id}) != node->results[0])
        return std::nullopt;
    int64_t offset = 0;
    while (is_fused(*node)) {
        const std::optional<NodeId> reader = only_reader(build, node->id);
        if (!reader) return std::nullopt;
        const ValueRange range = range_of(build, {node->id});
        const Offset sum = as_offset(build, {*reader});
        const Node& next = build.node(*reader);
        const DType dtype = next.results[0].dtype;
        if ((next.opcode != Opcode::Cast && sum.rest.node != node->id) || is_float(dtype) || dtype == DType::Bool ||
            bits_of(dtype) > 16 || !ValueRange{range.least + sum.offset, range.most + sum.offset}.fits(dtype))
            return std::nullopt;
        offset += sum.offset;
        node = &next;
    }
    return Handover{{id}, {node->id}, true, offset};
}

/// Each rounding's own result if the build stores that, and else the nearest stored values before it. In the baseline's
/// order.
std::vector<Handover> find_handovers(const Graph& baseline, const Graph& build, RegionId region) {
    const std::set<NodeId> varying = varying_nodes(baseline, region);
    const Counterparts pairs = counterparts(baseline, build, region);
    std::map<Value, Value> stored;
    for (size_t i = 0; i < pairs.before.size(); ++i)
        if (can_be_fed(baseline, pairs.before[i]) && baseline.type(pairs.before[i]) == build.type(pairs.after[i]))
            stored.emplace(pairs.before[i], pairs.after[i]);

    std::vector<Handover> handovers;
    std::set<Value> wanted;
    std::vector<NodeId> order = baseline.nodes(region);
    std::ranges::reverse(order);
    for (const NodeId id : order) {
        const Node& node = baseline.node(id);
        if (!varying.contains(id) || baseline.readers(id).empty()) continue;
        if (const std::optional<Handover> moved = moved_codes(baseline, build, id)) {
            handovers.push_back(*moved);
            continue;
        }
        const bool is_rounded = rounds(baseline, node) && node.results.size() == 1 && stored.contains({id});
        bool looks_further = rounds(baseline, node) && !is_rounded;
        for (Value value{id}; value.result < node.results.size(); ++value.result) {
            if (!is_rounded && !wanted.contains(value)) continue;
            if (stored.contains(value))
                handovers.push_back({value, stored.at(value), is_rounded});
            else
                looks_further = true;
        }
        if (looks_further) wanted.insert(node.operands.begin(), node.operands.end());
    }
    std::ranges::reverse(handovers);
    return handovers;
}

/// A rounding is monotone. So the build's result is right if it lies between those for the reference's floats moved
/// down and up by the tolerance. This gives the nearest result that is right.
Value nearest_right_result(ProbedGraph& probed, const Node& rounding, Value taken, const Tolerance& tolerance) {
    const Value floats = rounding.operands[0];
    const TensorType type = probed.graph().type(floats);
    Shape axes;
    while (axes.size() < type.shape.size()) axes.emplace_back(std::ssize(axes));
    const Value share =
        probed.add(Opcode::Const, {}, literal_attributes({type.dtype}, {relative_of(tolerance, type.dtype)}));
    const Value sizes = probed.add(Opcode::Abs, {floats});
    const Value largest = axes.empty() ? sizes : probed.add(Opcode::ReduceMax, {sizes}, {{"axes", axes}});
    const Value slack = probed.add(Opcode::Mul, {probed.add(Opcode::Add, {sizes, largest}), share});
    const auto moved = [&](Opcode direction) {
        std::vector<Value> operands = rounding.operands;
        operands[0] = probed.add(direction, {floats, slack});
        return probed.add(rounding.opcode, operands, rounding.attributes);
    };
    const Value least = moved(Opcode::Sub), most = moved(Opcode::Add);
    const Value within = probed.add(Opcode::Minimum, {probed.add(Opcode::Maximum, {taken, least}), most});
    // One infinite float makes the slack infinite, and the bounds NaN.
    return probed.add(Opcode::SelectV2, {probed.add(Opcode::Equal, {taken, {rounding.id}}), taken, within});
}

/// Just `value` if it has that type.
Value moved_into(ProbedGraph& probed, Value value, DType dtype, int64_t offset) {
    if (probed.graph().type(value).dtype == dtype && offset == 0) return value;
    const Value wide = probed.add(Opcode::Cast, {value}, {{"dtype", "i32"}});
    const Value sum =
        probed.add(Opcode::Add, {wide, probed.add(Opcode::Const, {}, integer_literal(DType::Int32, offset))});
    return probed.add(Opcode::Cast, {sum}, {{"dtype", std::string(name_of(dtype))}});
}

/// Exposes what the reference expects in the place of the build's value, which has the type `stored`.
void hand_over(ProbedGraph& probed, const Handover& handover, const TensorType& stored, const Tolerance& tolerance) {
    const Value own = handover.in_baseline, given = probed.add_input(own, stored);
    probed.intercept(own, [&] {
        const Node& node = probed.graph().producer(own);
        const Value taken = moved_into(probed, given, probed.graph().type(own).dtype, -handover.offset);
        const Value expected = handover.is_rounded ? nearest_right_result(probed, node, taken, tolerance) : own;
        probed.expose(moved_into(probed, expected, stored.dtype, handover.offset));
        return taken;
    });
}

std::string name_of_value(const Graph& graph, Value value) {
    const Node& node = graph.producer(value);
    return fmt::format("{} {} in {}", name_of(node.opcode), text_of(value), node.path);
}

class Lockstep {
public:
    Lockstep(const Trials& trials, const Graph& baseline, const Compilation& build, const Criteria& criteria)
        : trials_(trials),
          baseline_(baseline),
          tolerance_{.relative = criteria.tolerance.relative, .computed_in = criteria.tolerance.computed_in} {
        ProbedGraph probed(baseline);
        std::vector<Value> exposed;
        for (const Entrypoint& entrypoint : baseline.entrypoints()) {
            for (const Handover& handover :
                 handovers_[entrypoint.name] = find_handovers(baseline, build.graph, entrypoint.region)) {
                hand_over(probed, handover, build.graph.type(handover.in_build), tolerance_);
                exposed.push_back(handover.in_build);
            }
        }
        leader_ = trials.load(trials.exposing(build, exposed));
        follower_ = trials.load(trials.reference(probed.graph()));
    }

    /// The samples with the outputs of a reference that follows the build, up to the first that either one refuses.
    std::vector<Sample> follow(std::span<const Sample> samples) {
        const Outcome outcome = run_apart(trials_, leader_, samples);
        refusal = outcome.failure;
        Executor executor = trials_.start(follower_);
        std::vector<Sample> followed;
        followed.reserve(samples.size());
        for (size_t i = 0; i < outcome.outputs.size(); ++i) {
            try {
                followed.push_back(follow(executor, samples[i], outcome.outputs[i]));
            } catch (const Error& error) {
                refusal = fmt::format("in {}, from the build's codes: {}", samples[i].name,
                                      error.diagnostics().front().message);
                break;
            }
        }
        return followed;
    }

    std::optional<Agreement::Output> first_mismatch;
    std::optional<std::string> refusal;

private:
    Sample follow(Executor& executor, const Sample& sample, std::span<const Tensor> of_build) {
        const std::vector<Handover>& handovers = handovers_.at(sample.entrypoint);
        const std::span<const Tensor> taken = of_build.last(handovers.size());
        std::vector<Tensor> results =
            run_probed(executor, find_entrypoint(*follower_, sample.entrypoint), sample.inputs, views_of(taken));
        const size_t outputs = results.size() - handovers.size();
        for (size_t i = 0; i < handovers.size() && !first_mismatch; ++i) {
            Difference difference =
                compare(taken[i], results[outputs + i], handovers[i].is_rounded ? Tolerance{0, 0} : tolerance_);
            if (difference.example.empty()) continue;
            difference.example = fmt::format("in {}, {}", sample.name, difference.example);
            first_mismatch = {sample.entrypoint, name_of_value(baseline_, handovers[i].in_baseline), difference};
        }

        Sample followed{sample.name, sample.entrypoint};
        for (const Tensor& input : sample.inputs) followed.inputs.push_back(copy_of(input));
        for (size_t i = 0; i < outputs; ++i) {
            if (!sample.has_given_outputs)
                followed.expected.emplace_back(std::move(results[i]));
            else
                followed.expected.push_back(sample.expected[i] ? std::optional(copy_of(*sample.expected[i]))
                                                               : std::nullopt);
        }
        return followed;
    }

    static Tensor copy_of(const Tensor& tensor) { return cut_down(tensor, tensor.shape()); }

    const Trials& trials_;
    const Graph& baseline_;
    Tolerance tolerance_;
    std::map<std::string, std::vector<Handover>> handovers_;  ///< By entrypoint.
    Loaded leader_, follower_;
};

}  // namespace

bool rounds_at_run_time(const Graph& graph) {
    return std::ranges::any_of(graph.entrypoints(), [&](const Entrypoint& entrypoint) {
        return std::ranges::any_of(varying_nodes(graph, entrypoint.region),
                                   [&](NodeId id) { return rounds(graph, graph.node(id)); });
    });
}

// The leader has the build's kernels and another memory plan, so the outputs that are judged are the build's own.
Agreement judge_in_lockstep(const Trials& trials, const Graph& baseline, const Compilation& build, const Loaded& loaded,
                            std::span<const Sample> samples, const Criteria& criteria) {
    Lockstep lockstep(trials, baseline, build, criteria);
    Agreement agreement = judge(trials, loaded, lockstep.follow(samples), criteria);
    if (lockstep.refusal) agreement.refusal = lockstep.refusal;
    if (lockstep.first_mismatch) agreement.outputs.push_back(*lockstep.first_mismatch);
    agreement.passed = agreement.passed && !lockstep.refusal && !lockstep.first_mismatch;
    agreement.in_lockstep = true;
    return agreement;
}

}  // namespace Mln
