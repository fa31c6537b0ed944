// Works out the shapes of a model's inputs from what its file declares and what the user says.
#pragma once

#include "frontend/import/importer.hpp"
#include "manifest/plan.hpp"

namespace Mln::Import {

/// What `--dim` calls an extent that is open: the file's name for it, or else one made of the input's and the axis.
std::string dimension_name(const DeclaredTensor& input, size_t axis);
bool is_open(const DeclaredExtent& extent);

/// The word as a shell would take it back, for messages that print a flag.
std::string shell_word(const std::string& word);

/// Null if the plan says nothing of the input.
const InputPlan* find_input(const Plan& plan, const std::string& name);

/// One serves all the entrypoints of a model, which share their dimensions.
class InputShapes {
public:
    InputShapes(const Plan& plan, Builder& builder) : plan_(plan), builder_(builder) {}

    /// Takes note of an entrypoint's inputs. It comes before the questions about them.
    void declare(std::span<const DeclaredTensor> inputs);
    /// Every name that `--dim` may use, so far.
    std::vector<std::string> dimension_names() const;

    /// Throws one Error for all the inputs whose shapes stay open, but those that are frozen.
    void require_closed(std::span<const DeclaredTensor> inputs);
    /// The builder gets each dimension when it is first used.
    Shape shape_of(const DeclaredTensor& input);
    /// For an input that is frozen to so many elements, whose count stands in for what is open.
    Shape frozen_shape_of(const DeclaredTensor& input, int64_t count);

private:
    using Wanted = std::vector<ExtentPlan>;

    std::optional<Wanted> wanted_shape(const DeclaredTensor& input) const;
    void note_override(const DeclaredTensor& input, const InputPlan& given);
    const DimensionPlan* find_dimension(const std::string& name) const;
    std::optional<Index> formula_of(const std::string& name) const;
    std::optional<Index> resolve(const ExtentPlan& extent, std::vector<std::string>& open);
    std::optional<Index> resolve_formula(const std::string& name, const Index& formula, std::vector<std::string>& open);
    std::optional<Index> extent_of(const DeclaredTensor& input, size_t axis, std::vector<std::string>& open);
    Index variable_for(const Dimension& dimension);

    const Plan& plan_;
    Builder& builder_;
    std::set<std::string> declared_;                        ///< The names that stand for whole extents.
    std::map<std::string, std::set<ExtentPlan>> replaced_;  ///< What `--shape` put where the file has this name.
    std::map<std::string, Index> variables_;
    std::set<std::string> resolving_;  ///< Guards against names that stand for each other.
};

}  // namespace Mln::Import
