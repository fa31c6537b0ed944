// How far a build whose policy loses precision is from the model in f32, module by module.
#pragma once

#include "driver/build.hpp"
#include "driver/verify/samples.hpp"

namespace Mln {

/// Each error is a root mean square over all samples, as a share of that of the f32 values.
struct Precision {
    struct Module {
        std::string path;
        double own = 0;    ///< When it gets the f32 model's inputs.
        double total = 0;  ///< In the build.

        /// Independent errors add up as squares.
        double inherited() const;
    };

    struct Output {
        std::string entrypoint, name;
        double error = 0;
        Top1 top1;  ///< Of an entrypoint's first output.
    };

    size_t samples = 0;
    bool on_calibration_samples = false;
    std::vector<Module> modules;  ///< The largest own error comes first.
    /// Modules whose paths differ only in numbers, with * for those, and the root mean square of their errors.
    std::vector<Module> kinds;
    std::vector<Output> outputs;
};

bool loses_precision(const Plan& plan);

/// `graph` is the subject's, after its steps. With no `samples`, it takes the plan's calibration samples.
Precision measure_precision(const Subject& subject, const Graph& graph, std::span<const Sample> samples,
                            size_t threads);

}  // namespace Mln
