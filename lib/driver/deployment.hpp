// What the policies give each part of a model, and where each choice was made.
#pragma once

#include "frontend/model.hpp"
#include "manifest/policy.hpp"

namespace Mln {

struct Setting {
    std::string field;  ///< As in "dtype" or "format".
    std::string value;
    /// A flag, or a line of a file that is named from the manifest's folder. None if it is the model's own.
    std::optional<Location> source;
};

struct DeployedPart {
    enum class Kind { Module, Weight, Input, Output, State };

    Kind kind;
    std::string path;
    std::vector<Setting> settings;
    std::optional<int64_t> bytes;  ///< Of a weight or state as it is stored, before kernels lay it out.
};

/// Each part once, in the order of first use. It applies the formats to the model, but encodes no weight.
/// Throws Error where a build would because of a format.
std::vector<DeployedPart> deploy(Model& model, const Plan& plan);

}  // namespace Mln
