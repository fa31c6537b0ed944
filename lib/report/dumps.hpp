// The files of --dump-passes, and the journal from which its page is made.
#pragma once

#include <functional>

#include "loop/kernel.hpp"
#include "support/files.hpp"
#include "transform/recorder.hpp"

namespace Mln {

class Graph;
struct Journal;
struct Program;

/// Each file is written at once, so that the last shows how far a failed build came.
class Dumps {
public:
    /// Without a folder it does nothing. With one, it first removes the dumps of an earlier build, and only those.
    explicit Dumps(std::optional<Path> folder = {});

    /// Null without a folder.
    Journal* journal() const { return journal_.get(); }

    /// Starts the pass's clock. A pass over the graph shows what it is given.
    void before_pass(std::string_view pass, const Graph* graph = nullptr);
    /// These write NN-PASS.ir. `steps` are all that the graph has taken so far.
    void after_pass(std::string_view pass, const std::function<std::string()>& text);
    void after_pass(std::string_view pass, const Graph& graph, std::span<const Step> steps);
    void after_pass(std::string_view pass, const Program& program);
    /// For a pass that took no step, and gets no file.
    void after_idle_pass(std::string_view pass);

    /// Writes kernels/KERNEL/NN-STEP.ir for the kernel as it is now, and after each step from now on.
    /// With a `cpu`, the folder is KERNEL.CPU. Several threads may call it at once.
    void follow(Recorder<Kernel>& recorder, const std::string& cpu = {}) const;

private:
    std::optional<Path> folder_;
    int passes_ = 0;
    std::shared_ptr<Journal> journal_;
};

}  // namespace Mln
