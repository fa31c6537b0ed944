#include "tune/candidates.hpp"

#include <algorithm>
#include <cmath>

#include "loop/custom_call.hpp"
#include "loop/text.hpp"
#include "loop/transformations.hpp"
#include "loop/verify.hpp"
#include "transform/registry.hpp"

namespace Mln {
namespace {

/// What is expected to take longer than this, against the best, is not tried.
constexpr double most_promising = 1.25;
/// So that the many tiles that the model cannot tell apart leave room for other decisions.
constexpr double cost_of_rank = 0.01;
/// A candidate that was faster but did not win may have been lucky, so its neighbours wait.
constexpr double handicap_of_runner_up = 1.04;

Candidate replayed(const Kernel& lowered, const std::vector<Step>& steps) {
    Recorder<Kernel> recorder(lowered);
    Replayer(loop_transformations()).replay(recorder, steps, "kernel " + lowered.name);
    return {recorder.ir(), recorder.steps()};
}

/// The same for two layouts that hold the same bytes, whatever their loops are called.
std::string layout_of(const KernelBuffer& buffer) {
    if (!buffer.packing) return {};
    std::map<std::string, Index> positions;
    for (const std::string& axis : buffer.packing->axes)
        positions[axis] = Index::variable(fmt::format("a{}", positions.size()));
    return text_of(buffer.shape) +
           join_as(buffer.packing->indices, [&](const Index& index) { return index.substitute(positions).text(); });
}

}  // namespace

std::string text_of(const Picks& picks) {
    if (picks.empty()) return "the strategy's own steps";
    return join_as(picks, [](const auto& pick) { return pick.first + "=" + pick.second; });
}

Candidates::Candidates(KernelSetting setting, const std::vector<Step>& starting_steps)
    : setting_(std::move(setting)),
      own_(carry_out({})),
      start_(own_.steps == starting_steps ? own_ : replayed(setting_.lowered, starting_steps)),
      best_(start_),
      own_time_(own_.steps == starting_steps ? 1 : 0),
      seen_{structural_hash(start_.kernel)} {
    leads_.emplace(0, Lead{});
}

/// As the pipeline does it.
Candidate Candidates::carry_out(const Picks& picks) const {
    if (is_custom(setting_.lowered)) return {setting_.lowered};
    Recorder<Kernel> recorder(setting_.lowered);
    for (const InterleaveConstant& layout : setting_.layouts) recorder.try_apply(layout);
    Choices choices(picks);
    setting_.strategy(recorder, setting_.cpu, choices);
    add_hot_versions(recorder, setting_.hot_sizes);
    add_remainder_cases(recorder);
    return {recorder.ir(), recorder.steps(), picks, choices.points()};
}

std::optional<Candidate> Candidates::schedule(const Picks& picks) const try {
    Candidate candidate = carry_out(picks);
    verify(candidate.kernel);
    for (const size_t shared : setting_.shared_constants)
        if (layout_of(candidate.kernel.arguments[shared]) != layout_of(own_.kernel.arguments[shared]))
            return std::nullopt;
    return candidate;
} catch (const std::exception&) {
    // The strategy is sure of its steps only after its own decisions.
    return std::nullopt;
}

std::optional<Candidate> Candidates::next() {
    while (!leads_.empty() && leads_.begin()->first <= most_promising * best_time_) {
        const Lead lead = std::move(leads_.extract(leads_.begin()).mapped());
        if (!followed_.insert(lead.picks).second) continue;
        std::optional<Candidate> candidate = lead.picks.empty() ? own_ : schedule(lead.picks);
        if (!candidate) continue;
        candidate->change = lead.change;
        candidate->time_before = lead.time_before;
        // That finds the decisions behind the starting steps, so that a search goes on where the last one ended.
        if (candidate->steps == best_.steps && (lead.picks.empty() || best_.points.empty())) {
            best_ = *candidate;
            add_neighbours(best_, best_time_);
        } else if (seen_.insert(structural_hash(candidate->kernel)).second) {
            return candidate;
        } else if (lead.picks.empty()) {
            add_neighbours(own_, best_time_);
        }
    }
    return std::nullopt;
}

void Candidates::note(const Candidate& candidate, double ratio) {
    ++tried_;
    const double time = best_time_ * ratio;
    effects_[candidate.change] = time / candidate.time_before;
    if (candidate.picks.empty()) {
        if (std::isfinite(time)) own_time_ = time;
        add_neighbours(candidate, best_time_);
    } else if (ratio < 1) {
        add_neighbours(candidate, best_time_, handicap_of_runner_up);
    }
}

void Candidates::adopt(Candidate candidate, double ratio) {
    ++tried_;
    best_time_ *= ratio;
    effects_[candidate.change] = best_time_ / candidate.time_before;
    if (candidate.picks.empty()) own_time_ = best_time_;
    best_ = std::move(candidate);
    add_neighbours(best_, best_time_);
}

void Candidates::add_neighbours(const Candidate& candidate, double time, double handicap) {
    for (const ChoicePoint& point : candidate.points) {
        const double taken = std::ranges::find(point.alternatives, point.taken, &Alternative::value)->cost;
        std::multimap<double, std::string> ranked;
        for (const auto& [value, cost] : point.alternatives)
            if (value != point.taken) ranked.emplace(std::max(cost / taken, 1.0), value);
        for (double rank = 0; const auto& [cost, value] : ranked) {
            Lead lead{candidate.picks, {point.name, value}, time};
            lead.picks[point.name] = value;
            if (value == point.alternatives.front().value) lead.picks.erase(point.name);
            const auto effect = effects_.find(lead.change);
            const double expected = effect != effects_.end() ? effect->second : cost + cost_of_rank * rank++;
            leads_.emplace(time * handicap * expected, std::move(lead));
        }
    }
}

}  // namespace Mln
