// The tuned steps of one build's kernels: finding them, checking them, and telling what became of them.
#pragma once

#include "driver/tuning/sources.hpp"
#include "loop/transformations.hpp"
#include "loop/transformations/dot_products.hpp"
#include "report/tuning_summary.hpp"

namespace Mln {

class TunedKernels {
public:
    /// `build` lists the kernels of `lowered` once for each of its CPUs. The cache is asked for those that the file
    /// lacks, which is what RPCNodeTransform stands for.
    TunedKernels(const StepSources& sources, const Record& build, std::span<const Kernel> lowered,
                 const Registry<Kernel>& registry);

    /// The steps for that kernel on that CPU, if there are any, and if they all apply and include the `layouts`.
    /// Those that make versions for sizes are left off, since they follow this build's hot sizes.
    /// Threads may ask for different kernels at once.
    std::optional<std::vector<Step>> checked_steps(size_t variant, size_t kernel,
                                                   std::span<const InterleaveConstant> layouts);

    /// Warns of the steps that were rejected, in the kernels' order.
    TuningSummary finish() const;

private:
    enum class Source { Nowhere, File, Cache, NotScheduled };

    struct Entry {
        TuningSummary::Kernel kernel;
        Source source = Source::Nowhere;
        std::vector<Step> steps;
        Refusal rejection;
    };

    void take(const Record& tuned, Source source);

    const StepSources& sources_;
    std::span<const Kernel> lowered_;
    const Registry<Kernel>& registry_;
    std::vector<std::string> cpus_;
    std::vector<Entry> entries_;
};

/// Why the steps cannot be taken on the kernel as it is. They may come from anywhere.
Refusal recheck(const Kernel& kernel, std::span<const Step> steps, const Registry<Kernel>& registry);

}  // namespace Mln
