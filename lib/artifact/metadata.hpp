// What a caller must know about compiled code. NAME.h and the artifact's metadata.json are both written from it.
#pragma once

#include "support/device.hpp"
#include "support/ranges.hpp"

namespace Mln {

struct Metadata {
    /// An input or output: dense and row-major.
    struct Port {
        std::string name;  ///< The model's own; any text.
        DType dtype = DType::Float32;
        Shape shape;
        std::vector<double> scales;  ///< If it is quantised: real = scale * (code - zero_point).
        std::vector<int64_t> zero_points;
        int64_t scale_axis = 0;         ///< Along which they run, if there are several.
        Device device = Device::Local;  ///< Whose memory the caller passes.
        std::string format;             ///< If a scheme gave it one. It may be one of several components.

        bool operator==(const Port&) const = default;
    };

    /// A kernel call. Its position is the number that the trace callback gets.
    struct Call {
        std::string kernel;
        std::vector<std::string> origins;  ///< The model's own names for what it computes.
        Index float_operations;
        Device device = Device::Local;
        std::string fallback;  ///< Why it is on the CPU, if the policy asked for cuda.

        bool operator==(const Call&) const = default;
    };

    /// A copy between the host and the device, which the entrypoint makes itself.
    struct Transfer {
        std::string value;  ///< The model's name for what is copied.
        Device to = Device::Cuda;
        Index bytes;

        bool operator==(const Transfer&) const = default;
    };

    /// What the device kernels were built for.
    struct Gpu {
        std::string architecture;  ///< As in "sm_80".
        int64_t ordinal = 0;
        bool simulated = false;    ///< Their image is host code for the simulator, and not PTX.
        int64_t weight_bytes = 0;  ///< The part of the weights that is copied to the device.

        bool operator==(const Gpu&) const = default;
    };

    /// Something that the code tests the dimensions for. It is here so that a failure can be explained.
    struct Check {
        Index value;  ///< Must be 0.
        std::string reason;

        bool operator==(const Check&) const = default;
    };

    /// One of the tensors in the state that all entrypoints share.
    struct State {
        Port tensor;
        int64_t offset = 0;

        bool operator==(const State&) const = default;
    };

    /// Exported as NAME_ENTRY and NAME_ENTRY_workspace_bytes. Byte counts hold at the dimensions' bounds.
    struct Entrypoint {
        std::string name;  ///< A C identifier.
        std::vector<Port> inputs, outputs;
        int64_t state_bytes = 0;
        int64_t shared_bytes = 0;  ///< The workspace is this, and `worker_bytes` for each worker.
        int64_t worker_bytes = 0;
        std::vector<Call> calls;
        std::vector<Check> checks;
        /// The dimensions in the outputs' shapes that depend on data. The last outputs are their values, as i64.
        std::vector<Dimension> found;
        int64_t device_bytes = 0;  ///< The workspace on the GPU.
        std::vector<Transfer> transfers;
        bool waits = false;  ///< It may copy to the host, and so wait for the stream.
        /// What an application calls it, as in "model.forward". Empty stands for "model.NAME", which reading fills in.
        std::string logical_name;

        bool operator==(const Entrypoint&) const = default;
    };

    std::string name;  ///< A C identifier.
    std::string compiler_version;
    std::string triple;
    std::vector<std::string> cpus;      ///< The variants, oldest first.
    std::vector<Dimension> dimensions;  ///< In the order of the entrypoints' `dimensions` argument.
    int64_t weight_bytes = 0;
    std::vector<Entrypoint> entrypoints;  ///< The first is the default. An application may have none.
    std::optional<Gpu> gpu;               ///< If any kernel is on cuda. The state is then on the device.
    /// The part of the weights whose pages are released after each call.
    int64_t volatile_offset = 0, volatile_bytes = 0;
    std::vector<State> states;  ///< In the order of their offsets.
    /// The dimensions that say how much of a state is in use. A call that would exceed one gives MLN_STATE_FULL.
    std::vector<Dimension> capacities;
    /// What any variant needs beyond its architecture, by the bits of NAME_missing_extensions.
    std::vector<std::string> extensions;
    std::vector<uint64_t> needs;  ///< For each variant, the bits of those that it needs.
    int64_t stack_bytes = 0;      ///< The most that a call takes in the model's own functions; 0 if that is not known.
    /// The custom operators that the code calls, in the order of their slots in mln_context.providers.
    std::vector<std::string> operators;

    bool operator==(const Metadata&) const = default;
};

/// As in "f32 [batch, 3, 224, 224]".
std::string type_text(const Metadata::Port& port);
/// Those of the metadata's extensions whose bits are set.
std::vector<std::string> extensions_in(const Metadata& metadata, uint64_t bits);
/// Whether the code is for a machine without an operating system, which no runtime loads.
bool is_bare_metal(const Metadata& metadata);
/// Entrypoints share one state, of this size.
int64_t state_bytes(const Metadata& metadata);
/// A line for each tensor of the state, and one for its size. Builds whose lines are equal can take each other's state.
std::vector<std::string> state_layout(const Metadata& metadata);
/// As in "cuda:0 (sm_80)" and "cuda-sim (sm_80)".
std::string text_of(const Metadata::Gpu& gpu);

}  // namespace Mln
