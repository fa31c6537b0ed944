// What `mlnc tune` shows while it runs, and at the end.
#pragma once

#include "tune/tune.hpp"

namespace Mln {

/// On standard error: a bar that is redrawn in place on a terminal, and a plain line now and then elsewhere.
class ProgressDisplay {
public:
    ProgressDisplay();
    ProgressDisplay(const ProgressDisplay&) = delete;
    ProgressDisplay& operator=(const ProgressDisplay&) = delete;
    ~ProgressDisplay() { clear(); }

    void show(const TuneProgress& progress);
    /// Takes the bar away, so that a message can have its line.
    void clear();

private:
    bool is_terminal_;
    bool is_drawn_ = false;
    double shown_at_ = 0;
};

std::string as_text(const TunedFile& tuned);
std::string as_json(const TunedFile& tuned);

}  // namespace Mln
