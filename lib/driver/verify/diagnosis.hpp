// Finds the cause of a mismatch: the step that brings it in, and the first tensor that this step changes.
#pragma once

#include "driver/verify/samples.hpp"

namespace Mln {

struct Diagnosis {
    struct Tensor {
        std::string name;  ///< The model's own, if it has one for this value.
        std::string opcode, path;
        std::vector<std::string> origins;
        std::string sample;
        Difference difference;
    };

    Step step;
    std::optional<std::string> kernel;  ///< None for a step of the graph.
    size_t number = 0;                  ///< Among the steps of the graph or of that kernel, from 1.
    size_t builds = 0;                  ///< That the search took.
    std::optional<Tensor> tensor;       ///< None if the step makes the model refuse its inputs.
};

/// The build with all the record's steps must fail, and the build with none must pass.
Diagnosis diagnose(const Trials& trials, const Record& record, std::span<const Sample> samples,
                   const Criteria& criteria);

}  // namespace Mln
