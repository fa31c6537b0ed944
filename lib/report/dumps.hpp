// The numbered text files of --dump-passes.
#pragma once

#include <functional>

#include "loop/kernel.hpp"
#include "support/files.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Each file is written at once, so that the last shows how far a failed build came.
class Dumps {
public:
    /// Without a folder it does nothing. With one, it first removes the dumps of an earlier build, and only those.
    explicit Dumps(std::optional<Path> folder = {});

    /// Writes NN-PASS.ir.
    void after_pass(std::string_view pass, const std::function<std::string()>& text);
    /// Writes kernels/KERNEL/NN-STEP.ir for the kernel as it is now, and after each step from now on.
    /// With a `cpu`, the folder is KERNEL.CPU.
    void follow(Recorder<Kernel>& recorder, const std::string& cpu = {}) const;

private:
    std::optional<Path> folder_;
    int passes_ = 0;
};

}  // namespace Mln
