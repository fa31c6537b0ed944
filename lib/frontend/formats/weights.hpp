// Stores weights in the formats that policy gives them.
#pragma once

#include "frontend/formats/codecs.hpp"
#include "frontend/model.hpp"

namespace Mln {

/// A tensor of the checkpoint that is stored in a format other than f32.
struct EncodedWeight {
    std::string key;
    std::vector<std::string> paths;  ///< Of the parameters that read it so.
    Scheme scheme;
    bool from_checkpoint = false;  ///< No policy gave the format: a GGUF file has the tensor in it.
    int64_t bytes = 0;             ///< Of all its components.
};

/// The scheme that policy gives a WEIGHT node, or none.
using SchemeOfWeight = std::function<std::optional<Scheme>(const Node& weight)>;

struct EncodingOptions {
    /// False for whoever only wants to know the choices: the components then have no bytes in the checkpoint.
    bool encodes = true;
    size_t jobs = 1;
};

/// Replaces each float WEIGHT that has a format by its components and their decode, and adds the components to the
/// checkpoint. The nodes must have their policies. The format f32 leaves a weight as it is. Throws Error.
std::vector<EncodedWeight> apply_weight_formats(Model& model, Codecs& codecs, const SchemeOfWeight& scheme_of,
                                                const EncodingOptions& options);

}  // namespace Mln
