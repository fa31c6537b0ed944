// The boundary of an imported model, as the manifest and the flags describe it.
#pragma once

#include "frontend/import/input_shapes.hpp"
#include "frontend/import/model_file.hpp"

namespace Mln::Import {

/// What a model has, of the things that a plan may name.
struct BoundaryNames {
    std::vector<std::string> inputs, dimensions;
    std::set<std::string> boundable;  ///< Inner tensors whose size the data decides.
};

/// Throws one Error for all the inputs and dimensions that the plan names in vain.
void check_names(const Plan& plan, const BoundaryNames& names);

class PlannedBoundary : public Boundary {
public:
    PlannedBoundary(const Plan& plan, Builder& builder, Entrypoints entrypoints)
        : plan_(plan), builder_(builder), entrypoints_(entrypoints), shapes_(plan, builder) {}

    void offer_bounds(std::set<std::string> tensors) override { boundable_ = std::move(tensors); }
    std::map<std::string, Dimension> bounds() const override;
    Tensors begin(const std::string& entrypoint, std::span<const DeclaredTensor> inputs) override;
    void end(std::span<const DeclaredTensor> outputs, const Tensors& values) override;

    /// Of the entrypoints so far.
    BoundaryNames names() const { return {input_names_, shapes_.dimension_names(), boundable_}; }

private:
    struct State {
        const StatePlan* plan;
        DeclaredTensor input;
        Tensor before;  ///< As the last call left it.
    };

    std::string symbol_for(const std::string& entrypoint) const;
    const StatePlan* find_state(const std::string& input) const;
    Tensor admit(const DeclaredTensor& input);
    Tensor freeze(const DeclaredTensor& input, const InputPlan& given);
    void keep(const State& slot, const DeclaredTensor& output, const Tensor& value);

    const Plan& plan_;
    Builder& builder_;
    Entrypoints entrypoints_;
    InputShapes shapes_;
    std::vector<std::string> input_names_;
    std::set<std::string> boundable_;
    std::vector<State> state_;  ///< Of the current entrypoint.
};

}  // namespace Mln::Import
