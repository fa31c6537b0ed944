// Running another program, never through a shell.
#pragma once

#include <string>
#include <vector>

namespace Mln {

struct ProcessResult {
    int status = 0;  ///< The exit status, if no signal ended it.
    int signal = 0;
    std::string output;  ///< Standard output.
    std::string errors;  ///< Standard error.

    bool succeeded() const { return status == 0 && signal == 0; }
};

/// Finds command[0] on PATH and waits for it. Throws Error if it cannot be started.
ProcessResult run_process(const std::vector<std::string>& command);

}  // namespace Mln
