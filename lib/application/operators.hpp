// The providers of a build as this machine runs them: for their operators' shape rules, and to verify and calibrate.
#pragma once

#include <memory>
#include <mutex>

#include "application/application.hpp"
#include "frontend/model.hpp"
#include "manifest/plan.hpp"

namespace Mln {

/// Nothing is compiled until a model asks for an operator.
class OperatorProviders {
public:
    /// `triple` is what the providers' toolchains are for. Those that `application` has for it are not built again.
    OperatorProviders(Plan plan, std::string triple, BuiltApplication application = {})
        : plan_(std::move(plan)), triple_(std::move(triple)), application_(std::move(application)) {}

    /// As `Mln::load_model`, with the operators of the providers. `plan` may differ from theirs in its policies.
    Model load_model(const Plan& plan) const;

    /// A provider that does not build supplies nothing.
    bool supplies(const std::string& name) const;

    /// What an artifact that runs here needs for these operators. It points into this object.
    Application application_for(std::span<const std::string> operators) const;

private:
    struct Built;
    const Built& built() const;
    std::string bytes_for_here(const BuildPlan& provider) const;

    Plan plan_;
    std::string triple_;
    BuiltApplication application_;
    mutable std::once_flag building_, opening_;
    mutable std::shared_ptr<Built> built_;
};

}  // namespace Mln
