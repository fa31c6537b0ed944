// Measures an artifact by calling a program that takes the arguments of `mln-run bench`, here or on another device.
#pragma once

#include <vector>

#include "support/files.hpp"
#include "tune/child.hpp"

namespace Mln {

struct Request {
    Path artifact;
    std::string entrypoint;
    std::vector<Path> inputs;
    int runs = 1;
    Path outputs;               ///< The folder for output_N.npy. Empty if they are not wanted.
    double seconds = HUGE_VAL;  ///< After which it counts as hung.
};

struct Timing {
    double milliseconds = 0;
    std::vector<double> calls;  ///< The milliseconds of each of the entrypoint's kernel calls.
};

/// Throws Error if the run fails.
using Measurer = std::function<Timing(const Request&, const Watch&)>;

/// Splits at blanks, but for those in single or double quotes or after a backslash. Nothing is expanded.
std::vector<std::string> split_words(std::string_view command);

/// 0 threads leaves their number to the device.
Measurer measurer_for(std::vector<std::string> command, size_t threads);

}  // namespace Mln
