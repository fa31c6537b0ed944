// The decisions of the CPU strategy that could go another way, so that a search can try those ways.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "schedule/cpu_strategy.hpp"

namespace Mln {

/// One way for a decision to go.
struct Alternative {
    std::string value;  ///< As in "4", "6x4" or "no".
    /// The kernel's expected time with it, as a multiple of that with the strategy's own way.
    double cost = 1;
};

struct ChoicePoint {
    std::string name;  ///< Its kind, and which of that kind it is in the kernel, as in "tile.2".
    std::string taken;
    std::vector<Alternative> alternatives;  ///< The strategy's own comes first.
};

/// Values by the names of choice points. A kind alone, as "tile", stands for all of that kind.
using Picks = std::map<std::string, std::string>;

/// The decisions for one kernel.
class Choices {
public:
    explicit Choices(Picks picks = {}) : picks_(std::move(picks)) {}

    /// Gives the position of the picked alternative. Without a pick, or with one that is not on offer, that is 0.
    size_t choose(const std::string& kind, std::vector<Alternative> alternatives);

    /// Those that the strategy came by, in order.
    const std::vector<ChoicePoint>& points() const { return points_; }

private:
    Picks picks_;
    std::map<std::string, int> counts_;
    std::vector<ChoicePoint> points_;
};

/// With no picks, it takes the steps of schedule_for_cpu.
void schedule_with_choices(Recorder<Kernel>& recorder, const CpuTraits& cpu, Choices& choices);

}  // namespace Mln
