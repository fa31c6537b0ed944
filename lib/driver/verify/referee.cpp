#include "driver/verify/referee.hpp"

#include <algorithm>

#include "driver/verify/lockstep.hpp"
#include "passes/quantization.hpp"

namespace Mln {

QuantizingSteps quantizing_steps(const Record& record) {
    QuantizingSteps steps;
    for (size_t i = 0; i < record.graph_steps.size(); ++i)
        if (quantizes(record.graph_steps[i])) steps = {steps.end == 0 ? i : steps.first, i + 1};
    return steps;
}

Agreement referee(const Trials& trials, const Compilation& build, const Loaded& loaded, std::span<const Sample> samples,
                  const Criteria& criteria) {
    if (std::ranges::all_of(samples, &Sample::has_given_outputs)) return judge(trials, loaded, samples, criteria);
    // Another calibration would find other ranges, so the reference takes the build's own.
    if (const size_t steps = quantizing_steps(build.record).end; steps > 0)
        return judge_in_lockstep(trials, trials.graph_after(prefix_of(build.record, steps)), build, loaded, samples,
                                 criteria);
    Agreement agreement = judge(trials, loaded, samples, criteria);
    if (agreement.passed || agreement.refusal || !rounds_at_run_time(trials.graph())) return agreement;
    return judge_in_lockstep(trials, trials.graph(), build, loaded, samples, criteria);
}

}  // namespace Mln
