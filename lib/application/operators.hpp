// The providers of a build as this machine runs them: for their operators' shape rules, and to verify and calibrate.
#pragma once

#include <memory>
#include <mutex>

#include "artifact/application.hpp"
#include "frontend/model.hpp"
#include "manifest/plan.hpp"

namespace Mln {

/// Nothing is compiled until a model asks for an operator.
class OperatorProviders {
public:
    /// `triple` is what the providers' toolchains are for.
    OperatorProviders(Plan plan, std::string triple) : plan_(std::move(plan)), triple_(std::move(triple)) {}

    /// As `Mln::load_model`, with the operators of the providers. `plan` may differ from theirs in its policies.
    Model load_model(const Plan& plan) const;

    /// A provider that does not build supplies nothing.
    bool supplies(const std::string& name) const;

    /// What an artifact that runs here needs for these operators. It points into this object.
    Application application_for(std::span<const std::string> operators) const;

private:
    struct Built;
    const Built& built() const;

    Plan plan_;
    std::string triple_;
    mutable std::once_flag building_, opening_;
    mutable std::shared_ptr<Built> built_;
};

}  // namespace Mln
