// What an entrypoint asks of the caller's driver table, apart from launches.
#pragma once

#include <mln/c/driver.h>

#include "codegen/frame.hpp"

namespace Mln {

class DriverCalls {
public:
    /// Emits the checks of the table. The frame has `.context` and `.status`.
    explicit DriverCalls(Frame& frame);

    llvm::Value* weights();
    llvm::Value* workspace();

    /// Does nothing unless there are bytes to copy.
    void copy(llvm::Value* to, llvm::Value* from, llvm::Value* bytes, mln_copy_kind kind);

    /// A function with launches that may meet a bad index starts with this.
    void clear_status();
    /// Follows each such launch.
    void doubt_status();
    /// Returns the status word unless it is MLN_OK. It waits for the stream, but only if the word is in doubt.
    void check_status();

private:
    llvm::Value* pointer_at(size_t offset);
    /// Calls one of the table's functions, and returns MLN_DEVICE_ERROR if that fails.
    void call(size_t offset, std::vector<llvm::Value*> arguments);

    Frame& frame_;
    Builder& builder_;
    llvm::Value* table_;
    llvm::Value* in_doubt_ = nullptr;  ///< An i8 on the stack, once the word has been cleared.
};

}  // namespace Mln
