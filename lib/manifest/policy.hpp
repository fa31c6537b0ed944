// Deployment policy by module path: what the manifest says, and what follows for one module or weight.
#pragma once

#include <mln/dtype.hpp>

#include "support/device.hpp"
#include "support/diagnostic.hpp"

namespace Mln {

/// A value from the manifest, with its place there, so that a later stage can point at it.
template <typename T>
struct Located {
    T value;
    Location location;
};

/// How a weight is stored. Weights are constant, immutable and never updated, so the format says it all.
struct Scheme {
    Located<std::string> format;
};

/// A field that is not set is left to a less specific rule, and in the end to the model.
struct Policy {
    std::optional<Located<DType>> dtype;
    std::optional<Located<bool>> exact;
    std::optional<Located<Device>> device;
    std::optional<Located<int>> ordinal;
    std::optional<Located<std::vector<Scheme>>> schemes;
    bool simulated = false;  ///< The device is "cuda-sim". That holds for a whole model: see gpu_of.
};

/// `[policies."model.layers.*.mlp"]`. It covers its path and everything below; `*` stands for one segment.
struct PolicyRule {
    Located<std::string> path;
    Policy policy;
};

/// The parts of a path between its dots.
std::vector<std::string> segments_of(std::string_view path);

/// Each field comes from the most specific rule that covers `path` and sets it. A longer pattern is more specific;
/// between equally long ones, the first segment where only one has a `*` decides for the other.
Policy resolve_policy(std::span<const PolicyRule> rules, std::string_view path);

/// A model has one GPU.
struct GpuChoice {
    int ordinal = 0;
    bool simulated = false;
};

/// That of the rules whose device is cuda. Throws Error if they disagree.
GpuChoice gpu_of(std::span<const PolicyRule> rules);

/// Throws one Error for all the rules that cover none of `paths`, each with near paths.
/// `paths` are those of the model's modules and weights, as in "model.fc.weight"; their parents need not be listed.
void check_policy_paths(std::span<const PolicyRule> rules, std::span<const std::string> paths);

}  // namespace Mln
