// The host program: what each entrypoint does between its kernels. Code generation only translates it.
#pragma once

#include "loop/kernel.hpp"
#include "support/device.hpp"

namespace Mln::Host {

enum class Storage {
    Input,      ///< `place` is the position among the caller's inputs.
    Output,     ///< Likewise among outputs.
    State,      ///< `place` is a byte offset into the caller's state.
    Workspace,  ///< Likewise into the workspace, once memory is planned.
    Constant,   ///< Likewise into the weights, once constants are placed.
    View,       ///< Likewise into the buffer called `source`.
};

/// Dense and row-major. Its shape and place may use dimensions and the function's `sizes`.
struct Buffer {
    std::string name;
    DType dtype = DType::Float32;
    Shape shape;
    Storage storage = Storage::Workspace;
    std::optional<Index> place;
    /// For a view, the buffer that it looks into. For a constant, the graph value that it holds, as in "%12".
    /// For an input, output or state, the model's name for it.
    std::string source;
    Device device = Device::Local;
};

struct Statement;
using Block = std::vector<Statement>;

struct Call {
    std::string kernel;
    std::vector<std::string> arguments;  ///< Buffers of the same type and size as the kernel's arguments.
    std::string scratch;                 ///< The buffer for the kernel's global temporaries, if it has any.
    std::vector<std::string> origins;    ///< The model's names for what the call computes.
};

/// Between buffers of equal size, on any devices.
struct Copy {
    std::string from, to;
};

struct Branch {
    std::string condition;  ///< A buffer of one bool.
    Block then_block, else_block;
};

/// Runs `test`, and while that leaves `condition` true, `body` and `test` again.
struct While {
    Block test;
    std::string condition;
    Block body;
};

/// Returns MLN_BAD_DIMENSION unless `value` is 0.
struct Check {
    Index value;
    std::string reason;
};

/// Gives a data-dependent dimension the value of a buffer of one i64, for the statements after it.
/// Returns MLN_BAD_INDEX if that is outside its range.
struct ReadExtent {
    std::string dimension;
    std::string buffer;
    bool fills_state = false;  ///< The dimension is how much of a state is in use, so the error is MLN_STATE_FULL.
};

struct Statement {
    std::variant<Call, Copy, Branch, While, Check, ReadExtent> node;
};

/// Extent arithmetic that is done once, on entry. It may use dimensions and earlier sizes.
struct Size {
    std::string name;
    Index value;
};

struct Function {
    std::string name;
    std::vector<Size> sizes;
    std::vector<Buffer> buffers;  ///< A view comes after its source.
    Block body;
    /// The workspace is `shared_bytes` for buffers, followed by `worker_bytes` for each worker.
    Index shared_bytes, worker_bytes;
    Index state_bytes;
    Index device_bytes;  ///< The workspace on the GPU.
};

/// Visits each statement before those inside it, in the order of the text.
void walk(const Block& block, const std::function<void(const Statement&)>& visit);
void walk_mutable(Block& block, const std::function<void(Statement&)>& visit);
/// The buffers that a statement itself names.
std::vector<std::string> buffers_of(const Statement& statement);
/// The found dimensions that the shapes of its outputs use. Its last outputs are their values, one i64 for each.
std::vector<Dimension> found_in_outputs(const Function& function, std::span<const Dimension> dimensions);

}  // namespace Mln::Host

namespace Mln {

struct Program {
    std::vector<Dimension> dimensions;
    std::vector<Kernel> kernels;
    std::vector<Host::Function> functions;
};

}  // namespace Mln
