// What a build with dumps notes on its way, for the page and the Graphviz files.
#pragma once

#include <chrono>
#include <mutex>

#include "graph/graph.hpp"
#include "loop/host.hpp"
#include "passes/grouping.hpp"
#include "report/page/history.hpp"
#include "support/files.hpp"

namespace Mln {

/// Whatever a failed build did not reach is empty.
struct Journal {
    using Clock = std::chrono::steady_clock;

    struct Pass {
        std::string name;
        std::string file;  ///< Empty if it took no step and has none. The others have a version of `texts` each.
        double milliseconds = 0;
        std::vector<Step> steps;      ///< Of a pass over the graph.
        std::optional<size_t> nodes;  ///< In the graph after it.
    };

    /// How one kernel was scheduled for one CPU.
    struct Schedule {
        std::vector<Step> steps;
        History texts;  ///< As lowered, and after each step.
    };

    Path folder;
    std::string running;  ///< The pass that has begun and not ended.
    Clock::time_point started = Clock::now();
    size_t graph_steps = 0;

    std::vector<Pass> passes;
    History texts;
    std::optional<Graph> loaded, transformed;
    std::optional<std::vector<RefusedFusion>> refused_fusions;  ///< If the grouping pass ran.
    std::optional<Program> lowered;
    std::vector<std::pair<std::string, Program>> planned;  ///< Each after its CPU, which is empty if there is one only.
    std::string assembly, ptx;

    /// By kernel, then by CPU. A thread locks the mutex to add an entry, which is then its own.
    std::map<std::string, std::map<std::string, Schedule>> schedules;
    std::mutex adding;
};

}  // namespace Mln
