// Calls a loaded model, and owns what a call needs: threads, workspace and state, on the host and on the GPU.
#pragma once

#include <mln/runtime/device.hpp>

#include "runtime/binding.hpp"
#include "runtime/cuda/device_session.hpp"
#include "runtime/loaded_model.hpp"
#include "runtime/thread_choice.hpp"
#include "runtime/thread_pool.hpp"
#include "runtime/zeroed_memory.hpp"

namespace Mln {

/// The array of this shape that the code has written densely at the start of a larger one.
Runtime::Tensor cut_down(const Runtime::Tensor& room, const Extents& shape);

/// This is Runtime::Session, with what only our own tools need besides.
class Executor {
public:
    /// 0 threads means available_cpus().
    Executor(std::shared_ptr<const LoadedModel> model, size_t threads);

    std::vector<Runtime::Tensor> run(std::span<const Runtime::TensorView> inputs, std::string_view entrypoint);
    /// No stream means the session's own.
    std::span<const Extents> enqueue(std::span<const Runtime::InputArray> inputs,
                                     std::span<const Runtime::OutputArray> outputs, std::optional<Cuda::Stream> stream,
                                     std::string_view entrypoint);
    Runtime::CallSignature signature(std::span<const Runtime::InputArray> inputs, std::string_view entrypoint);
    void wait();

    void reset();
    std::vector<std::byte> save_state();
    /// Takes what `save_state` gave. Throws Error, and changes nothing, if that does not fit the model.
    void restore_state(std::span<const std::byte> saved);

    size_t threads() const { return pool_.workers(); }
    /// Those of the last call.
    const DimensionValues& dimensions() const { return plan_.dimensions; }
    /// Null if the model has no device kernels.
    Cuda::DeviceSession* device() { return device_.get(); }
    /// Null turns tracing off. On a GPU, work has finished only once the callback has called the device's `lap`.
    void set_trace(mln_trace trace, void* user);

private:
    /// What follows from the inputs' shapes. It is kept until they change.
    struct Plan {
        const LoadedModel::Entrypoint* entry = nullptr;
        std::vector<Extents> input_shapes, output_shapes;  ///< Without the outputs that are found dimensions.
        DimensionValues dimensions;
        std::vector<int64_t> dimensions_in_order;
        size_t device_bytes = 0;
        ThreadChoice threads;
    };

    /// Checks the inputs, and makes the plan theirs.
    const Metadata::Entrypoint& plan_for(std::span<const Runtime::TensorView> inputs, std::string_view entrypoint);
    const Metadata::Entrypoint& plan_for(std::span<const Runtime::InputArray> inputs, std::string_view entrypoint);
    void prepare(const LoadedModel::Entrypoint& entry, std::span<const Runtime::TensorView> inputs);

    /// Checks an array that the caller gave to `enqueue`.
    Cuda::Argument argument_for(std::string_view role, const Metadata::Port& port, Runtime::OutputArray array) const;
    /// Runs the plan on `arguments_`, and returns the outputs' actual shapes.
    std::span<const Extents> call(std::optional<Cuda::Stream> stream);
    int call_on_host();
    int call_on_device(std::optional<Cuda::Stream> stream);

    std::shared_ptr<const LoadedModel> model_;
    ThreadPool pool_;
    mln_context context_;
    std::unique_ptr<Cuda::DeviceSession> device_;
    ZeroedMemory state_;
    Runtime::Tensor workspace_;
    Plan plan_;

    // These are of the latest call. They are kept so that the next need not allocate.
    std::vector<Runtime::TensorView> views_;
    std::vector<Cuda::Argument> arguments_;  ///< The inputs, then the outputs.
    std::vector<void*> addresses_;
    std::vector<int64_t> found_values_;
    std::vector<Extents> found_shapes_;
};

}  // namespace Mln
