#include "frontend/formats/formats.hpp"

#include <algorithm>

#include "frontend/formats/activations.hpp"
#include "frontend/formats/boundaries.hpp"
#include "frontend/formats/integer_dtypes.hpp"
#include "frontend/formats/ports.hpp"
#include "frontend/formats/state.hpp"
#include "manifest/faults.hpp"
#include "manifest/plan.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Rules = std::span<const PolicyRule>;
using Applied = std::vector<AppliedFormat>;

void for_each_scheme(Rules rules, const std::function<void(const PolicyRule&, const Scheme&)>& visit) {
    for (const PolicyRule& rule : rules) {
        if (!rule.policy.schemes) continue;
        for (const Scheme& scheme : rule.policy.schemes->value) visit(rule, scheme);
    }
}

/// A misspelt format is told before any weight is encoded.
void check_formats_exist(Rules rules, Codecs& codecs) {
    Faults faults;
    std::set<std::string> seen;
    for_each_scheme(rules, [&](const PolicyRule&, const Scheme& scheme) {
        if (seen.insert(scheme.format.value).second) faults.attempt([&] { codecs.find(scheme.format); });
    });
    faults.raise();
}

std::vector<const Node*> weights_of(const Graph& graph) {
    std::vector<const Node*> weights;
    for (const NodeId id : graph.nodes())
        if (graph.node(id).opcode == Opcode::Weight) weights.push_back(&graph.node(id));
    return weights;
}

/// Exporters give a vector more axes so that it broadcasts over an image, as in [1, channels, 1, 1].
size_t rank_of(const Shape& shape) {
    const auto long_axes = std::ranges::count_if(shape, [](const Index& extent) { return extent != 1; });
    return shape.size() > 2 && long_axes < 2 ? 1 : shape.size();
}

Applied apply_to_weights(Model& model, Codecs& codecs, Rules rules, const EncodingOptions& options) {
    const auto scheme_of = [&](const Node& weight) -> std::optional<Scheme> {
        const size_t rank = rank_of(weight.results[0].shape);
        const auto resolved = resolve_weight_scheme(rules, weight.path, rank);
        std::optional<Scheme> scheme = scheme_of_dtype(rules, weight.path, rank);
        if (resolved && (!scheme || resolved->format().value != "f32")) scheme = *resolved->scheme;
        if (const Scheme* inherited = resolve_volatile(rules, weight.path); scheme && inherited)
            scheme->is_volatile = inherited->is_volatile;
        return scheme;
    };
    Applied applied;
    for (const Node* weight : weights_of(model.graph))
        if (const std::optional<Scheme> scheme = scheme_of(*weight); scheme && scheme->format.value == "f32")
            applied.push_back({SchemeSubject::Weights, weight->path, "f32", scheme->format.location});
    for (const EncodedWeight& weight : apply_weight_formats(model, codecs, scheme_of, options)) {
        for (const std::string& path : weight.paths) {
            // Tied weights may have the format from several lines.
            const auto resolved = resolve_scheme(rules, path, SchemeSubject::Weights);
            const Located<std::string>& format = weight.scheme.format;
            const bool has_own = resolved && resolved->format().value == format.value;
            applied.push_back({SchemeSubject::Weights, path, format.value,
                               has_own ? resolved->format().location : format.location, weight.bytes});
            if (weight.from_checkpoint && !has_own) applied.back().location.reset();
        }
    }
    return applied;
}

/// A tied weight is volatile if any of its paths is.
std::set<std::string> find_volatile_keys(const Graph& graph, Rules rules, std::vector<Location>& used) {
    std::set<std::string> keys;
    for (const Node* weight : weights_of(graph)) {
        const Scheme* scheme = resolve_volatile(rules, weight->path);
        if (!scheme) continue;
        keys.insert(weight->text("key"));
        used.push_back(scheme->format.location);
    }
    return keys;
}

std::string what_it_needs(SchemeSubject subject, const Graph& graph) {
    switch (subject) {
        case SchemeSubject::Weights:
            return "it needs a float matrix below that path, or a weight at that very path; a vector inherits no "
                   "format";
        case SchemeSubject::Inputs:
        case SchemeSubject::Outputs: {
            const std::vector<std::string> paths = float_port_paths(graph, subject);
            if (paths.empty()) return fmt::format("the model has no float {}", name_of(subject));
            return fmt::format("the paths of the float {} are {}", name_of(subject), join_as(paths, quote));
        }
        case SchemeSubject::Activations:
            return "it needs a matrix product with weights below that path; for convolutions, use dtype = \"i8\"";
        case SchemeSubject::RegionState: return "it needs a KV cache below that path";
        case SchemeSubject::WholeState: return "it needs float state below that path that each call replaces";
    }
    bug("there is no such subject");
}

void check_all_apply(Model& model, Rules rules, std::span<const Location> used) {
    const auto is_used = [&](const Location& place) {
        return std::ranges::any_of(used, [&](const Location& each) {
            return std::tie(each.line, each.column, each.file) == std::tie(place.line, place.column, place.file);
        });
    };
    Faults faults;
    for_each_scheme(rules, [&](const PolicyRule& rule, const Scheme& scheme) {
        const auto& [format, location] = scheme.format;
        if (is_used(location)) return;
        if (is_flag(location)) {
            if (rule.path.value == "*")
                model.warnings.push_back({fmt::format("--format {} has no effect, as no weight can have it", format)});
            return;
        }
        const auto name = [](SchemeSubject subject) { return name_of(subject); };
        Diagnostic fault{fmt::format("this scheme for the {} of {} applies to nothing",
                                     join_as(scheme.subjects, name, " and "), quote(rule.path.value)),
                         location,
                         {what_it_needs(scheme.subjects.front(), model.graph),
                          "what a more specific policy has a scheme for does not count"}};
        // It asks for no change, and manifests from before there were other formats may have it anywhere.
        if (format == "f32" && scheme.subjects == std::vector{SchemeSubject::Weights} && !scheme.releases_pages())
            model.warnings.push_back(std::move(fault));
        else
            faults.add(std::move(fault));
    });
    faults.raise();
}

/// Entrypoints repeat the modules that they share.
void remove_repeats(Applied& applied) {
    std::set<std::tuple<SchemeSubject, std::string, std::string>> seen;
    Applied distinct;
    for (AppliedFormat& each : applied)
        if (seen.emplace(each.subject, each.path, each.format).second) distinct.push_back(std::move(each));
    applied = std::move(distinct);
}

}  // namespace

Formats apply_formats(Model& model, const Plan& plan, const EncodingOptions& options) {
    const Rules rules = plan.policies;
    Codecs codecs(plan);
    check_formats_exist(rules, codecs);

    Applied applied;
    const auto add = [&](const Applied& more) { applied.insert(applied.end(), more.begin(), more.end()); };
    add(apply_to_weights(model, codecs, rules, options));
    add(apply_activation_formats(model, codecs, rules));
    add(apply_state_formats(model.graph, codecs, rules));
    add(apply_boundary_formats(model.graph, codecs, rules));
    remove_repeats(applied);

    std::vector<Location> used = narrow_integer_ports(model.graph, rules);
    for (const AppliedFormat& each : applied)
        if (each.location) used.push_back(*each.location);
    std::set<std::string> volatile_keys = find_volatile_keys(model.graph, rules, used);
    check_all_apply(model, rules, used);
    check_dtypes_apply(rules, {DType::Int4, DType::UInt4, DType::Int32, DType::UInt32}, used);
    return {std::move(applied), std::move(volatile_keys)};
}

}  // namespace Mln
