// Calls a loaded model, and owns what a call needs: threads, workspace and state, on the host and on the GPU.
#pragma once

#include <mln/runtime/device.hpp>

#include "runtime/binding.hpp"
#include "runtime/cuda/device_session.hpp"
#include "runtime/loaded_model.hpp"
#include "runtime/thread_choice.hpp"
#include "runtime/thread_pool.hpp"
#include "runtime/values.hpp"
#include "runtime/zeroed_memory.hpp"

namespace Mln {

/// The array of this shape that the code has written densely at the start of a larger one.
Runtime::Tensor cut_down(const Runtime::Tensor& room, const Extents& shape);

/// The part of a session that runs graphs. Our own tools use it directly.
class Executor {
public:
    struct Inputs {
        std::span<const Runtime::TensorView> views;
        std::span<const Runtime::MemoryKind> places;  ///< None means that all are on the host.
    };

    /// 0 threads means available_cpus().
    Executor(std::shared_ptr<const LoadedModel> model, size_t threads);

    std::vector<Runtime::Tensor> run(std::span<const Runtime::TensorView> inputs, std::string_view entrypoint) {
        return run(model_->entrypoint(entrypoint), {inputs});
    }
    std::vector<Runtime::Tensor> run(const LoadedModel::Entrypoint& entry, Inputs inputs);
    /// No stream means the session's own.
    std::span<const Extents> enqueue(const LoadedModel::Entrypoint& entry, Inputs inputs,
                                     std::span<const Runtime::OutputArray> outputs, std::optional<Cuda::Stream> stream);
    std::span<const Extents> enqueue(std::span<const Runtime::InputArray> inputs,
                                     std::span<const Runtime::OutputArray> outputs, std::optional<Cuda::Stream> stream,
                                     std::string_view entrypoint);
    Runtime::CallSignature signature(std::span<const Runtime::InputArray> inputs, std::string_view entrypoint);
    /// Checks the inputs, and gives the shapes that the outputs need room for.
    std::span<const Extents> plan_for(const LoadedModel::Entrypoint& entry,
                                      std::span<const Runtime::TensorView> inputs);
    void wait();

    void reset();
    std::vector<std::byte> save_state(const ApplicationState& application = {});
    /// Takes what `save_state` gave, and returns the application's part. Throws Error, and changes nothing, if that
    /// does not fit the model.
    ApplicationState restore_state(std::span<const std::byte> saved);

    size_t threads() const { return pool_.workers(); }
    /// Those of the last call.
    const DimensionValues& dimensions() const { return plan_->dimensions; }
    /// Null if the model has no device kernels.
    Cuda::DeviceSession* device() { return device_.get(); }
    /// Null turns tracing off. On a GPU, work has finished only once the callback has called the device's `lap`.
    void set_trace(mln_trace trace, void* user);

private:
    /// What follows from the inputs' shapes. Each entrypoint keeps its own until they change.
    struct Plan {
        const LoadedModel::Entrypoint* entry = nullptr;
        std::vector<Extents> input_shapes, output_shapes;  ///< Without the outputs that are found dimensions.
        std::vector<Extents> found_shapes;                 ///< Of the latest call, if the data decides them.
        DimensionValues dimensions, with_found;
        std::vector<int64_t> dimensions_in_order;
        size_t device_bytes = 0;
        ThreadChoice threads;
    };

    Inputs inputs_of(std::span<const Runtime::InputArray> arrays);
    Plan prepare(const LoadedModel::Entrypoint& entry, std::span<const Runtime::TensorView> inputs);

    /// Plans the call, and starts `arguments_` with its inputs.
    void take_inputs(const LoadedModel::Entrypoint& entry, Inputs inputs);
    /// Checks an array of the caller's.
    Cuda::Argument argument_for(std::string_view role, const Metadata::Port& port, Runtime::OutputArray array) const;
    /// Runs the plan on `arguments_`, and returns the outputs' actual shapes.
    std::span<const Extents> call(std::optional<Cuda::Stream> stream);
    std::span<const Extents> found_shapes();
    int call_on_host();
    int call_on_device(std::optional<Cuda::Stream> stream);

    std::shared_ptr<const LoadedModel> model_;
    ThreadPool pool_;
    mln_context context_;
    std::unique_ptr<Cuda::DeviceSession> device_;
    ZeroedMemory state_;
    Runtime::Tensor workspace_;
    std::vector<Plan> plans_;
    Plan* plan_;  ///< That of the latest call.

    // These are of the latest call. They are kept so that the next need not allocate.
    std::vector<Runtime::TensorView> views_;
    std::vector<Runtime::MemoryKind> places_;
    std::vector<Cuda::Argument> arguments_;  ///< The inputs, then the outputs.
    std::vector<void*> addresses_;
    std::vector<int64_t> found_values_;
};

}  // namespace Mln
