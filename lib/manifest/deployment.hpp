// The sections that say how a model is deployed. A manifest that deploys a dependency starts from that one's.
#pragma once

#include "manifest/sections.hpp"

namespace Mln {

struct DeploymentSection {
    /// What becomes of the dependency's section.
    enum class Inheritance {
        None,     ///< It is left out.
        Whole,    ///< It holds unless the manifest has the section too.
        ByName,   ///< The same, for each key of the section.
        ByField,  ///< The same, at every depth.
        Before,   ///< Its items come before the manifest's, unless that has an empty array.
    };

    std::string key;
    Inheritance inheritance;
};

const std::vector<DeploymentSection>& deployment_sections();

/// A table of the manifest's deployment sections, laid over those of `inherited`. Nothing is read yet, so what is
/// overridden cannot be at fault: a dependency's weights may name an environment variable that is not set.
Entry deployment_of(const Entry& manifest, const Entry& inherited = {});

/// Reads such a table. Throws one Error for all its faults.
void read_deployment(const Entry& deployment, GraphSource source, Plan& plan);

}  // namespace Mln
