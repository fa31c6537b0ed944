#include "application/operators.hpp"

#include <algorithm>

#include "application/apart.hpp"
#include "application/assets.hpp"
#include "application/native.hpp"
#include "codegen/target.hpp"
#include "frontend/custom/supplied.hpp"
#include "manifest/portable_flags.hpp"
#include "runtime/provider/library.hpp"
#include "support/lexer.hpp"
#include "support/triple.hpp"

namespace Mln {
namespace {

using Texts = std::vector<std::string>;

struct HostProvider {
    std::string label, bytes;

    std::string title() const { return "provider " + quote(label); }
};

/// The same sources with this machine's compiler, and only the flags that say what they mean.
BuildPlan without_cross_tools(BuildPlan provider) {
    provider.compiler = provider.linker = provider.triple = std::nullopt;
    provider.flags = portable_flags(provider.flags);
    for (BuildPlan& used : provider.used) used = without_cross_tools(used);
    return provider;
}

Texts operators_of(const HostProvider& provider) {
    return run_apart(provider.title(), [&] {
        const ProviderLibrary library(provider.label, provider.bytes);
        Texts names;
        for (const mln_operator* each : library.operators()) names.emplace_back(each->name);
        return names;
    });
}

/// A text for each result, and then for each equality.
Texts texts_of(const RuleAnswer& answer) {
    Texts texts;
    for (const TensorType& result : answer.results)
        texts.push_back(fmt::format("{} {}", name_of(result.dtype), text_of(result.shape)));
    for (const auto& [a, b, what] : answer.equalities) texts.push_back(text_of(Shape{a, b}) + quote(what));
    return texts;
}

RuleAnswer parse_answer(const Texts& texts, size_t results) {
    RuleAnswer answer;
    for (const std::string& text : texts) {
        Lexer lexer(text);
        if (answer.results.size() < results) {
            answer.results.push_back({lexer.dtype(), lexer.shape()});
            continue;
        }
        const Shape sides = lexer.shape();
        answer.equalities.push_back({sides.at(0), sides.at(1), lexer.string()});
    }
    return answer;
}

/// It runs in another process, so a rule that crashes is an error like any other.
RuleAnswer ask(const HostProvider& provider, const std::string& name, const RuleQuestion& question) {
    const auto work = [&] {
        const ProviderLibrary library(provider.label, provider.bytes);
        return texts_of(ask_shape_rule(**std::ranges::find(library.operators(), name, &mln_operator::name), question));
    };
    return parse_answer(run_apart("the shape rule in " + provider.title(), work), question.output_count);
}

}  // namespace

struct OperatorProviders::Built {
    std::vector<HostProvider> providers;
    std::map<std::string, size_t> suppliers;  ///< Positions in `providers`, by the operators' names.
    std::vector<Asset> assets;
    std::vector<Diagnostic> faults;
    /// Of providers for another machine, which need not compile here unless they have operators.
    std::vector<Diagnostic> doubts;

    void add(const BuildPlan& plan, std::string bytes) {
        const HostProvider& provider = providers.emplace_back(HostProvider{plan.label, std::move(bytes)});
        for (const std::string& name : operators_of(provider)) {
            const auto [supplier, is_new] = suppliers.try_emplace(name, providers.size() - 1);
            if (is_new) continue;
            faults.push_back({fmt::format("{} supplies the operator {}, which {} supplies already", provider.title(),
                                          quote(name), providers[supplier->second].title()),
                              plan.location});
        }
    }
};

std::string OperatorProviders::bytes_for_here(const BuildPlan& provider) const {
    if (!runs_here(triple_)) return build_provider(without_cross_tools(provider), find_target().triple);
    for (const auto& [label, bytes] : application_.parts.providers)
        if (label == provider.label) return std::string(bytes);
    return build_provider(provider, find_target().triple);
}

// The importers ask about each node and go on after a fault, so faults are kept for `load_model` to throw.
const OperatorProviders::Built& OperatorProviders::built() const {
    std::call_once(building_, [&] {
        built_ = std::make_shared<Built>();
        const bool is_cross = !runs_here(triple_);
        for (const BuildPlan& provider : plan_.providers) {
            try {
                built_->add(provider, bytes_for_here(provider));
            } catch (const Error& error) {
                std::vector<Diagnostic>& kept = is_cross ? built_->doubts : built_->faults;
                kept.insert(kept.end(), error.diagnostics().begin(), error.diagnostics().end());
                if (!is_cross) continue;
                kept.back().notes.push_back(fmt::format(
                    "shape rules run here, so {} supplies no operator unless it builds for this machine too",
                    quote(provider.label)));
            }
        }
    });
    return *built_;
}

bool OperatorProviders::supplies(const std::string& name) const {
    return built().suppliers.contains(name);
}

Model OperatorProviders::load_model(const Plan& plan) const {
    const SuppliedOperators supplied{[&](const std::string& name) { return supplies(name); },
                                     [&](const std::string& name, const RuleQuestion& question) {
                                         return ask(built().providers[built().suppliers.at(name)], name, question);
                                     }};
    std::optional<Model> model;
    std::vector<Diagnostic> faults;
    try {
        model = Mln::load_model(plan, supplied);
    } catch (const Error& error) {
        faults = error.diagnostics();
    }
    if (built_ && !built_->faults.empty()) throw Error(built_->faults);
    std::vector<Diagnostic>& told = model ? model->warnings : faults;
    if (built_) told.insert(told.end(), built_->doubts.begin(), built_->doubts.end());
    if (!model) throw Error(std::move(faults));
    return std::move(*model);
}

Application OperatorProviders::application_for(std::span<const std::string> operators) const {
    std::set<size_t> needed;
    for (const std::string& name : operators) needed.insert(built().suppliers.at(name));
    Application application;
    for (const size_t position : needed)
        application.providers.push_back({built().providers[position].label, built().providers[position].bytes});
    if (needed.empty()) return application;
    std::call_once(opening_, [&] { built_->assets = open_assets(plan_); });
    for (const Asset& asset : built_->assets) application.assets.push_back({asset.name, asset.file.bytes()});
    return application;
}

}  // namespace Mln
