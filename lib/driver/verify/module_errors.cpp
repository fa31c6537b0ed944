// Three runs go side by side: the f32 model, the build, and the build with every module's inputs taken from the first.
#include "driver/verify/module_errors.hpp"

#include <algorithm>
#include <cmath>

#include "application/operators.hpp"
#include "driver/arrays.hpp"
#include "driver/calibration/sample_files.hpp"
#include "driver/inputs.hpp"
#include "driver/verify/module_results.hpp"
#include "frontend/formats/formats.hpp"

namespace Mln {
namespace {

using Runtime::Tensor;

/// The two builds must take the same inputs, so what sets the boundary stays.
bool keeps_precision(DType dtype) {
    return bits_of(dtype) == 32;
}

bool is_boundary(SchemeSubject subject) {
    return subject == SchemeSubject::Inputs || subject == SchemeSubject::Outputs;
}

Plan without_losses(Plan plan) {
    for (auto& [path, policy] : plan.policies) {
        if (policy.dtype && !keeps_precision(policy.dtype->value)) policy.dtype->value = DType::Float32;
        if (!policy.schemes || policy.schemes->value.empty()) continue;
        for (Scheme& scheme : policy.schemes->value) std::erase_if(scheme.subjects, std::not_fn(is_boundary));
        std::erase_if(policy.schemes->value, [](const Scheme& scheme) { return scheme.subjects.empty(); });
        if (policy.schemes->value.empty()) policy.schemes.reset();
    }
    return plan;
}

/// It takes the build's passes, so that their values are folded and laid out alike.
Model model_in_f32(const Subject& subject) {
    const Plan plan = without_losses(subject.plan);
    Model model = subject.pipeline.providers->load_model(plan);
    apply_formats(model, plan, {.jobs = subject.pipeline.jobs});
    model.graph = transformed(std::move(model.graph), {subject.pipeline.target, subject.pipeline.disabled});
    return model;
}

struct SquaredError {
    double error = 0, size = 0;

    /// What is not finite in f32, such as a mask, does not count.
    void add(const Tensor& got, const Tensor& exact) {
        const bool are_f32 = got.dtype() == DType::Float32;
        for (size_t i = 0, count = element_count(exact); i < count; ++i) {
            const double wanted = are_f32 ? exact.values<float>()[i] : real_at(exact, i);
            if (!std::isfinite(wanted)) continue;
            const double difference = (are_f32 ? got.values<float>()[i] : real_at(got, i)) - wanted;
            error += std::isnan(difference) ? HUGE_VAL : difference * difference;
            size += wanted * wanted;
        }
    }

    double share() const { return error == 0 ? 0 : std::sqrt(error / size); }
};

Value as_type(ProbedGraph& probed, Value value, DType dtype) {
    if (probed.graph().type(value).dtype == dtype) return value;
    return probed.add(Opcode::Cast, {value}, {{"dtype", std::string(name_of(dtype))}});
}

/// Exposes each result in f32.
Graph exposing(const Graph& graph, const ModuleResults& results) {
    ProbedGraph probed(graph);
    for (const auto& [entrypoint, own] : results)
        for (const ModuleResult& result : own)
            probed.intercept(result.in_f32, [&] {
                probed.expose(as_type(probed, result.in_f32, DType::Float32));
                return result.in_f32;
            });
    return probed.graph();
}

/// The same, with an input for each result. A flag comes before these, which says whether the readers get them.
Graph with_switches(const Graph& graph, const ModuleResults& results) {
    ProbedGraph probed(graph);
    for (const auto& [entrypoint, own] : results) {
        if (own.empty()) continue;
        const Value isolates = probed.add_input(own.front().in_build, {DType::Bool});
        for (const ModuleResult& result : own) {
            const Value value = result.in_build,
                        exact = probed.add_input(value, {DType::Float32, graph.type(value).shape});
            probed.intercept(value, [&] {
                probed.expose(as_type(probed, value, DType::Float32));
                return probed.add(Opcode::SelectV2, {isolates, as_type(probed, exact, graph.type(value).dtype), value});
            });
        }
    }
    return probed.graph();
}

void sort_worst_first(std::vector<Precision::Module>& modules) {
    std::ranges::sort(modules, {}, [](const Precision::Module& each) { return std::pair(-each.own, each.path); });
}

std::string kind_of(const std::string& path) {
    const auto starred = [](const std::string& segment) {
        return segment.find_first_not_of("0123456789") == std::string::npos ? "*" : segment;
    };
    return join_as(segments_of(path), starred, ".");
}

std::vector<Precision::Module> kinds_of(std::span<const Precision::Module> modules) {
    std::map<std::string, std::vector<Precision::Module>> alike;
    for (const Precision::Module& module : modules) alike[kind_of(module.path)].push_back(module);
    std::vector<Precision::Module> kinds;
    for (const auto& [pattern, members] : alike) {
        if (members.size() < 2) continue;
        Precision::Module& kind = kinds.emplace_back(Precision::Module{pattern});
        const double weight = 1 / std::sqrt(static_cast<double>(members.size()));
        for (const Precision::Module& member : members)
            kind = {pattern, std::hypot(kind.own, weight * member.own), std::hypot(kind.total, weight * member.total)};
    }
    sort_worst_first(kinds);
    return kinds;
}

class Meter {
public:
    Meter(const Subject& subject, const Graph& graph, const Model& exact, size_t threads)
        : results_(match_module_results(graph, exact.graph)),
          f32_(build_here(exposing(exact.graph, results_), exact.checkpoint, subject.pipeline.providers, {},
                          subject.pipeline.jobs)),
          build_(build_here(with_switches(graph, results_), subject.model.checkpoint, subject.pipeline.providers, {},
                            subject.pipeline.jobs)),
          exact_(f32_, threads),
          whole_(build_, threads),
          isolated_(build_, threads) {}

    void reset() {
        for (Executor* executor : {&exact_, &whole_, &isolated_}) executor->reset();
    }

    void add(const std::string& entrypoint, std::span<const Tensor> inputs) {
        ++samples_;
        const std::vector<ModuleResult>& results = results_.at(entrypoint);
        const Metadata::Entrypoint& entry = find_entrypoint(*build_, entrypoint);
        const std::vector<Tensor> exact = run_exactly(entrypoint, inputs);
        const size_t outputs = exact.size() - results.size();
        for (const bool isolates : {false, true}) {
            std::vector<Runtime::TensorView> added = views_of(std::span(exact).last(results.size()));
            added.insert(added.begin(), {DType::Bool, {}, std::as_bytes(std::span(&isolates, 1))});
            const std::vector<Tensor> got = run_probed(isolates ? isolated_ : whole_, entry, inputs, added);
            for (size_t i = 0; i < results.size(); ++i) {
                Errors& errors = errors_[{results[i].path, results[i].origin}];
                (isolates ? errors.own : errors.total).add(got[outputs + i], exact[outputs + i]);
            }
            for (size_t i = 0; i < outputs && !isolates; ++i) add_output(entry, i, got[i], exact[i]);
        }
    }

    /// A module with several results is as bad as the worst.
    Precision precision() const {
        Precision precision{samples_};
        for (const auto& [result, errors] : errors_) {
            const Precision::Module module{result.first, errors.own.share(), errors.total.share()};
            if (precision.modules.empty() || precision.modules.back().path != module.path)
                precision.modules.push_back(module);
            else if (module.own > precision.modules.back().own)
                precision.modules.back() = module;
        }
        sort_worst_first(precision.modules);
        precision.kinds = kinds_of(precision.modules);
        for (const auto& [place, output] : outputs_)
            precision.outputs.push_back({place.first, output.name, output.error.share(), output.top1});
        return precision;
    }

private:
    /// All three start afresh if the samples so far have filled a cache.
    std::vector<Tensor> run_exactly(const std::string& entrypoint, std::span<const Tensor> inputs) {
        try {
            return exact_.run(views_of(inputs), entrypoint);
        } catch (const StateFull&) {
            reset();
            return exact_.run(views_of(inputs), entrypoint);
        }
    }

    struct Errors {
        SquaredError own, total;
    };

    struct OutputError {
        std::string name;
        SquaredError error;
        Top1 top1;
    };

    void add_output(const Metadata::Entrypoint& entry, size_t position, const Tensor& got, const Tensor& exact) {
        if (got.shape() != exact.shape()) return;
        OutputError& output = outputs_[{entry.name, position}];
        output.name = entry.outputs[position].name;
        output.error.add(got, exact);
        if (position == 0 && is_float(got.dtype())) output.top1.add(compare_classes(got, exact));
    }

    ModuleResults results_;
    Loaded f32_, build_;
    Executor exact_, whole_, isolated_;
    size_t samples_ = 0;
    std::map<std::pair<std::string, std::string>, Errors> errors_;  ///< By path and origin.
    std::map<std::pair<std::string, size_t>, OutputError> outputs_;
};

}  // namespace

double Precision::Module::inherited() const {
    return total > own ? std::sqrt(total * total - own * own) : 0;
}

bool loses_precision(const Plan& plan) {
    const auto loses = [](const Scheme& scheme) {
        return scheme.format.value != "f32" && !std::ranges::all_of(scheme.subjects, is_boundary);
    };
    return std::ranges::any_of(plan.policies, [&](const PolicyRule& rule) {
        const Policy& policy = rule.policy;
        return (policy.dtype && !keeps_precision(policy.dtype->value)) ||
               (policy.schemes && std::ranges::any_of(policy.schemes->value, loses));
    });
}

Precision measure_precision(const Subject& subject, const Graph& graph, std::span<const Sample> samples,
                            size_t threads) {
    Meter meter(subject, graph, model_in_f32(subject), threads);
    for (const Sample& sample : samples) meter.add(sample.entrypoint, sample.inputs);
    if (samples.empty()) {
        SampleFiles(subject.plan.calibration, graph).for_each([&](const CalibrationCall& call) {
            if (call.resets_state) meter.reset();
            meter.add(call.entrypoint, call.inputs);
        });
    }
    Precision precision = meter.precision();
    precision.on_calibration_samples = samples.empty();
    return precision;
}

}  // namespace Mln
