// Calls a loaded model, and owns what a call needs: threads, workspace and state.
#pragma once

#include "runtime/binding.hpp"
#include "runtime/loaded_model.hpp"
#include "runtime/thread_pool.hpp"

namespace Mln {

/// This is Runtime::Session, with what only our own tools need besides.
class Executor {
public:
    /// 0 threads means available_cpus().
    Executor(std::shared_ptr<const LoadedModel> model, size_t threads);

    std::vector<Runtime::Tensor> run(std::span<const Runtime::TensorView> inputs, std::string_view entrypoint);
    void reset();
    std::span<std::byte> state() { return state_.bytes(); }

    size_t threads() const { return pool_.workers(); }
    /// Those of the last call.
    const DimensionValues& dimensions() const { return plan_.dimensions; }
    /// Null turns tracing off.
    void set_trace(mln_trace trace, void* user);

private:
    /// What follows from the inputs' shapes. It is kept until they change.
    struct Plan {
        const LoadedModel::Entrypoint* entry = nullptr;
        std::vector<Extents> input_shapes, output_shapes;
        DimensionValues dimensions;
        std::vector<int64_t> dimensions_in_order;
    };

    void prepare(const LoadedModel::Entrypoint& entry, std::span<const Runtime::TensorView> inputs);

    std::shared_ptr<const LoadedModel> model_;
    ThreadPool pool_;
    mln_context context_;
    Runtime::Tensor state_, workspace_;
    Plan plan_;
    std::vector<const void*> input_addresses_;
    std::vector<void*> output_addresses_;
};

}  // namespace Mln
