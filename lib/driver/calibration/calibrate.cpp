#include "driver/calibration/calibrate.hpp"

#include <algorithm>

#include "driver/calibration/measure.hpp"
#include "driver/probes.hpp"
#include "frontend/formats/integer_dtypes.hpp"
#include "frontend/import/known.hpp"
#include "passes/narrowing.hpp"
#include "passes/quantization.hpp"
#include "passes/transformations.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// Codes are made by a recipe, so their weights must be constants, at -O0 too.
void fold_weights(Recorder<Graph>& recorder, RegionId region) {
    const Graph& graph = recorder.ir();
    const std::set<NodeId> varying = varying_nodes(graph, region);
    std::set<NodeId> wanted;
    for (const NodeId id : varying) {
        const Node& node = graph.node(id);
        if (!code_dtype(node.annotations.policy) || (count_factors(graph, node) != 2 && node.opcode != Opcode::Gather))
            continue;
        for (const Value operand : node.operands)
            if (!varying.contains(operand.node))
                std::ranges::copy(Import::ancestry(graph, operand.node, [](NodeId) { return false; }),
                                  std::inserter(wanted, wanted.end()));
    }
    for (const NodeId id : graph.nodes(region))
        if (wanted.contains(id)) recorder.try_apply(ConstantFolding{id});
}

/// A factor that neither varies nor is constant by now is a weight in a format.
std::vector<NodeId> find_products(const Graph& graph, RegionId region) {
    const std::set<NodeId> varying = varying_nodes(graph, region);
    const auto has_no_format = [&](Value factor) {
        return varying.contains(factor.node) || graph.producer(factor).is_constant();
    };
    std::vector<NodeId> products = graph.nodes(region);
    std::erase_if(products, [&](NodeId id) {
        const Node& node = graph.node(id);
        return check_quantizable(graph, node) || !std::ranges::all_of(std::span(node.operands).first(2), has_no_format);
    });
    return products;
}

std::optional<Footprint> footprint_of(const Graph& graph, const Node& product) {
    if (!can_be_nudged(graph, product)) return std::nullopt;
    const Shape& weights = graph.type(product.operands[1]).shape;
    Footprint footprint{weights.back().evaluate({})};
    for (size_t axis = 0; axis + 2 < weights.size(); ++axis) {
        footprint.taps[axis] = weights[axis + 1].evaluate({});
        footprint.dilations[axis] = product.extents("dilations")[axis].evaluate({});
    }
    return footprint;
}

/// Products of the same weights pool their statistics. So entrypoints store those weights once, and one that has no
/// samples can go by another's.
Factor factor_of(const Graph& graph, const Node& product, int64_t operand) {
    const Value value = product.operands[operand];
    const size_t channels = shares_channels(graph, product) ? *graph.type(value).shape.back().constant() : 1;
    const Value other = product.operands[1 - operand];
    const Node* weight = weight_behind(graph, other);
    const std::string pool =
        weight ? fmt::format("{} {} {} {} {}", quote(weight->text("key")), name_of(product.opcode),
                             text_of(graph.type(other).shape), channels, name_of(*product.annotations.policy.dtype))
               : fmt::format("%{} {}", product.id, operand);
    return {product.id, operand, channels, pool, footprint_of(graph, product)};
}

std::string as_text(std::span<const double> reals) {
    return join_as(reals, [](double real) { return fmt::format("{}", real); }, " ");
}

struct Calibrator {
    std::vector<PolicyRule> rules;
    ListedSamples samples;
    Checkpoint checkpoint;
    std::shared_ptr<const OperatorProviders> providers;
    size_t jobs;
    std::function<void(const Diagnostic&)> warn;

    void operator()(Recorder<Graph>& recorder) const {
        const Graph& graph = recorder.ir();
        std::vector<NodeId> products;
        for (const Entrypoint& entrypoint : graph.entrypoints()) {
            fold_weights(recorder, entrypoint.region);
            std::ranges::copy(find_products(graph, entrypoint.region), std::back_inserter(products));
        }
        check_all_apply(recorder, products);
        warn_of_nested_products(graph);
        if (products.empty()) return;
        require_samples(graph.node(products.front()));

        std::vector<Factor> factors;
        for (const NodeId id : products)
            for (const int64_t operand : {0, 1})
                if (!graph.producer(graph.node(id).operands[operand]).is_constant())
                    factors.push_back(factor_of(graph, graph.node(id), operand));
        take_steps(recorder, factors, measure(graph, checkpoint, providers, factors, samples.get(), jobs));
    }

private:
    void take_steps(Recorder<Graph>& recorder, std::span<const Factor> factors, const Pools& pools) const {
        std::map<NodeId, QuantizeProducts> products;
        for (auto& [id, nudges] : find_nudges(recorder.ir(), factors, pools)) products[id].nudges = std::move(nudges);
        for (const Factor& factor : factors) {
            const Statistics& statistics = pools.at(factor.pool).statistics;
            QuantizeProducts& step = products[factor.product];
            step.product = factor.product;
            if (shares_channels(recorder.ir(), recorder.ir().node(step.product)))
                step.means = as_text(statistics.means());
            const auto [scales, zero_point] = statistics.coding();
            recorder.apply(QuantizeOperand{factor.product, factor.operand, as_text(scales), zero_point});
        }
        // Only now can it show that several products, and nothing else, read a pool.
        for (const NodeId id : recorder.ir().nodes()) recorder.try_apply(QuantizeBeforePool{id});
        for (const auto& [id, step] : products) recorder.apply(step);
    }

    std::map<NodeId, std::string> find_nudges(const Graph& graph, std::span<const Factor> factors,
                                              const Pools& pools) const {
        std::vector<const Factor*> nudged;
        std::vector<Value> constants;
        for (const Factor& factor : factors) {
            if (!factor.footprint || !pools.at(factor.pool).covariance) continue;
            nudged.push_back(&factor);
            constants.push_back(graph.node(factor.product).operands[1]);
        }
        const std::vector<Runtime::Tensor> weights = compute_constants(graph, checkpoint, constants, jobs);
        std::map<NodeId, std::string> nudges;
        for (size_t i = 0; i < nudged.size(); ++i) {
            const auto& [statistics, covariance] = pools.at(nudged[i]->pool);
            nudges[nudged[i]->product] = covariance->nudges(weights[i].values<float>(), statistics.coding().scales);
        }
        return nudges;
    }

    void check_all_apply(const Recorder<Graph>& recorder, std::span<const NodeId> products) const {
        const Graph& graph = recorder.ir();
        std::vector<Location> used;
        const auto use = [&](const Node& node) {
            if (const auto dtype = resolve_policy(rules, node.path).dtype) used.push_back(dtype->location);
        };
        for (const NodeId id : graph.nodes()) {
            if (std::ranges::count(products, id) == 0 && recorder.check(QuantizeTable{id})) continue;
            use(graph.node(id));
            for (const Value operand : std::span(graph.node(id).operands).first(2))
                if (const Node* weight = weight_behind(graph, operand)) use(*weight);
        }
        check_dtypes_apply(rules, {DType::Int8, DType::UInt8, DType::Int16}, used);
    }

    void warn_of_nested_products(const Graph& graph) const {
        std::set<std::string> paths;
        for (const NodeId id : graph.nodes()) {
            const Node& node = graph.node(id);
            if (std::ranges::count(graph.entrypoints(), graph.region_of(id), &Entrypoint::region) == 0 &&
                !check_quantizable(graph, node))
                paths.insert(node.path);
        }
        if (!paths.empty())
            warn({"the products inside branches and loops cannot be calibrated, and stay f32",
                  {},
                  {"they are in " + join_as(paths, quote)}});
    }

    void require_samples(const Node& product) const {
        if (!samples.get().series().empty()) return;
        const Located<DType> dtype = *resolve_policy(rules, product.path).dtype;
        throw Error(Diagnostic{fmt::format("the dtype {} needs samples to calibrate on", name_of(dtype.value)),
                               is_flag(dtype.location) ? std::nullopt : std::optional(dtype.location),
                               {"name a folder of .npy files with --calibration, or under [calibration] as samples",
                                "to round only the weights, which needs no samples, use --format int8"}});
    }
};

}  // namespace

bool needs_calibration(const Plan& plan) {
    return std::ranges::any_of(plan.policies, [](const PolicyRule& rule) {
        return rule.policy.dtype && code_dtype({rule.policy.dtype->value});
    });
}

std::function<void(Recorder<Graph>&)> calibration_for(const Plan& plan, const Checkpoint& checkpoint,
                                                      const ListedSamples& samples, const PipelineOptions& pipeline,
                                                      const std::function<void(const Diagnostic&)>& warn) {
    return Calibrator{plan.policies, samples, checkpoint, pipeline.providers, pipeline.jobs, warn};
}

}  // namespace Mln
