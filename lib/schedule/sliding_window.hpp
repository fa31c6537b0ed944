// The CPU strategy for stages that slide a window over each channel by itself, as depthwise convolutions and pools do.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// map outer, y, x, channel { sum = 0; reduce down, across { sum += image[y + down, x + across, channel] ... } ... }
struct SlidingWindow {
    Loops outer;
    ElementId y = no_loop, x = no_loop, channel = no_loop;
    Loops down;
    ElementId across = no_loop;  ///< The taps that lie along x, if there are several.
    DType dtype = DType::Float32;

    std::string image;
    int64_t stride = 1, dilation = 1;  ///< Along x.
};

/// Nothing if the stage has another form. The terms may be of any type, and under any combiner.
std::optional<SlidingWindow> match_sliding_window(const Schedule& s, ElementId stage, const CpuTraits& cpu);

/// Drops the stages that only pad the image of a window, which then tests for the border itself.
void read_windows_in_place(Schedule& s, const CpuTraits& cpu);

/// Keeps a run of neighbouring results in registers, for one vector of channels. They share each weight, and each
/// element that their windows have in common. A stage that `is_alone` is cut into blocks of rows for threads. Gives the
/// maps that are left around the tiles.
Loops schedule_sliding_window(Schedule& s, const SlidingWindow& window, const CpuTraits& cpu, bool is_alone);

}  // namespace Mln
