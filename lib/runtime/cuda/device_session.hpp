// What one session has on the GPU, and the driver table through which the model's code uses it.
#pragma once

#include <exception>

#include "runtime/cuda/queue.hpp"

namespace Mln::Cuda {

/// An input or output as the caller has it, and where the model's code wants it.
struct Argument {
    void* data;
    size_t bytes;
    Device place, port;
};

class DeviceSession {
public:
    struct Call {
        std::span<const Argument> inputs, outputs;
        size_t workspace_bytes = 0;
        std::optional<Stream> stream;  ///< None means the session's own.
    };
    /// Runs the model's code on these addresses, and returns its status.
    using Code = std::function<int(const void* const* inputs, void* const* outputs)>;

    /// The model must outlive it.
    DeviceSession(const DeviceModel& model, size_t state_bytes);

    const DeviceModel& model() const { return model_; }
    const mln_driver& driver() const { return driver_; }
    const Allocation& state() const { return state_; }
    Queue& queue() { return queue_; }

    /// Returns the code's status. It waits only if something is copied between host and GPU, or if the call fails.
    int call(const Call& call, const Code& code);
    void reset();

    /// For a trace callback: finishes the work so far, and returns what the GPU took for it. The queue must be timing.
    double lap() noexcept;

private:
    /// Stands in for an argument that is not where its port is.
    struct Staging {
        Allocation device;
        std::vector<std::byte> host;
    };

    template <typename Work>
    void on_stream(std::optional<Stream> stream, Work work);
    /// An exception must not cross the model's code, so it is kept until that has returned.
    template <typename Work>
    static int guarded(void* session, Work work) noexcept;

    void copy(void* to, const void* from, size_t bytes, mln_copy_kind kind);
    void clear(void* memory, size_t bytes);
    bool owns(const void* memory) const;

    void reserve(Allocation& allocation, size_t bytes, std::string_view purpose);
    void* place(const Argument& argument, Staging& staging);
    void bring_inputs(const Call& call);
    void deliver_outputs(const Call& call);

    const DeviceModel& model_;
    Allocation state_, workspace_;
    std::vector<Staging> staging_;  ///< For the inputs, then the outputs, as are the addresses.
    std::vector<void*> addresses_;
    mln_driver driver_{};
    std::exception_ptr failure_;
    Queue queue_;  ///< Last, so that it has waited for the GPU before any memory is freed.
};

}  // namespace Mln::Cuda
