// The schedules that are worth trying for one kernel, the most promising first.
#pragma once

#include <set>

#include "loop/transformations/dot_products.hpp"
#include "schedule/choices.hpp"
#include "schedule/open_sizes.hpp"

namespace Mln {

struct Candidate {
    Kernel kernel;  ///< After the steps.
    std::vector<Step> steps;
    Picks picks;
    std::vector<ChoicePoint> points;  ///< None for the steps of a record, whose decisions are not known.
    /// The pick in which it differs from the candidate that led to it, and the time of that one.
    std::pair<std::string, std::string> change;
    double time_before = 1;
};

/// As in "tile.1=6x4, unroll.1=2".
std::string text_of(const Picks& picks);

using Strategy = void (*)(Recorder<Kernel>&, const CpuTraits&, Choices&);

/// All that decides a kernel's steps, but for the picks.
struct KernelSetting {
    Kernel lowered;
    std::vector<InterleaveConstant> layouts;  ///< That it has agreed with other kernels.
    /// The arguments that other kernels read too. Another layout would have them stored twice.
    std::set<size_t> shared_constants;
    CpuTraits cpu;
    HotSizes hot_sizes;
    Strategy strategy = schedule_with_choices;
};

/// A best-first search. Each candidate changes one decision of a schedule that did well. Times are multiples of that
/// of the starting steps.
class Candidates {
public:
    Candidates(KernelSetting setting, const std::vector<Step>& starting_steps);

    const KernelSetting& setting() const { return setting_; }
    /// What the strategy chooses by itself.
    const Candidate& own() const { return own_; }
    const Candidate& start() const { return start_; }
    const Candidate& best() const { return best_; }
    double best_time() const { return best_time_; }
    /// Of the best over the strategy's own, or 0 if that has not been measured.
    double speedup() const { return own_time_ / best_time_; }
    size_t tried() const { return tried_; }

    /// Nothing if the strategy cannot carry the picks out, or if they would change a shared layout.
    std::optional<Candidate> schedule(const Picks& picks) const;
    /// Nothing once all that could come near the best have been given out. What is then noted may bring more.
    std::optional<Candidate> next();

    /// `ratio` is its time over that of the best. A candidate that fails has an infinite one.
    void note(const Candidate& candidate, double ratio);
    /// The same for one that becomes the best.
    void adopt(Candidate candidate, double ratio);

private:
    struct Lead {
        Picks picks;
        std::pair<std::string, std::string> change;
        double time_before = 1;
    };

    Candidate carry_out(const Picks& picks) const;
    void add_neighbours(const Candidate& candidate, double time, double handicap = 1);

    KernelSetting setting_;
    Candidate own_, start_, best_;
    double best_time_ = 1, own_time_ = 0;
    size_t tried_ = 0;
    std::multimap<double, Lead> leads_;  ///< By the time that is expected of them.
    std::set<Picks> followed_;
    std::set<std::string> seen_;  ///< The hashes of scheduled kernels, as different picks may come to the same.
    /// What each change did to the time when it was last tried. It overrules the cost model.
    std::map<std::pair<std::string, std::string>, double> effects_;
};

}  // namespace Mln
