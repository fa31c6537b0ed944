// Cuts a parallel loop into tasks while it runs, when its actual size and the count of workers are known.
#pragma once

#include "codegen/frame.hpp"
#include "loop/kernel.hpp"

namespace Mln {

/// The iterations of a loop's parallel nest are numbered in their order, and each task takes an equal stretch.
class TaskSplit {
public:
    /// The loop is one of the kernel's, and the ranges are those inside it.
    TaskSplit(const Kernel& kernel, const Loop& loop, const Ranges& ranges);

    /// Sets the frame's value `.tasks`. That is 1 without threads, or if the work is too little for two.
    void count_tasks(Frame& frame) const;
    /// Runs the iterations of the task with this number.
    void emit_task(Frame& frame, llvm::Value* number, const std::function<void(const Block&)>& emit_body) const;
    /// Calls a function of the type mln_task for each task.
    static void run_tasks(Frame& frame, llvm::Function* task, llvm::Value* closure);

private:
    llvm::Value* most_worthwhile_tasks(Frame& frame) const;

    const Kernel& kernel_;
    std::vector<const Loop*> nest_;
    Shape extents_;
};

}  // namespace Mln
