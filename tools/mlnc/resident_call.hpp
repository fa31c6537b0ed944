// A call of a model whose inputs and outputs already are where its code has them.
#pragma once

#include "runtime/executor.hpp"

namespace Mln {

class ResidentCall {
public:
    /// All three must outlive it.
    ResidentCall(Executor& executor, const Metadata::Entrypoint& entry, std::span<const Runtime::TensorView> inputs);

    void enqueue();

    /// These two need the executor to have finished. Spoilt outputs are NaNs, so they show a call that writes nothing.
    void spoil_outputs();
    std::vector<Runtime::Tensor> outputs();

private:
    Cuda::Allocation allocate(const Runtime::CallPort& port) const;

    /// Room for an output. Its device memory is used if it has any.
    struct Room {
        Runtime::Tensor host;
        Cuda::Allocation device;
    };

    Executor& executor_;
    const Metadata::Entrypoint& entry_;
    std::vector<Cuda::Allocation> uploaded_;
    std::vector<Room> rooms_;
    std::vector<Runtime::InputArray> inputs_;
    std::vector<Runtime::OutputArray> outputs_;
    std::span<const Extents> shapes_;  ///< Of the latest call's outputs.
};

}  // namespace Mln
