// What a build made of a tuned file and a cache of steps.
#pragma once

#include <string>
#include <vector>

namespace Mln {

struct TuningSummary {
    struct Kernel {
        std::string name, hash;
        std::string cpu;  ///< Empty unless there are several.
    };

    std::vector<Kernel> from_file, from_cache;
    std::vector<Kernel> rejected;  ///< Their steps did not apply, so the strategy chose others.
    std::vector<Kernel> untuned;   ///< There were no steps for them.
    std::vector<Kernel> stale;     ///< Entries of the file that match no kernel.
};

/// Its name, and its CPU if there are several.
std::string label_of(const TuningSummary::Kernel& kernel);

/// A few lines, with no final newline.
std::string text_of(const TuningSummary& summary);

}  // namespace Mln
