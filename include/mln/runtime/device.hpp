// Arrays on a GPU, for calls that leave their inputs and outputs there.
#pragma once

#include <mln/runtime/tensor.hpp>

#include <string>

namespace Mln::Cuda {
class Allocation;
}

namespace Mln::Runtime {

class Model;

/// Device is the memory of the model's GPU, in its primary context: where cudaMalloc and PyTorch allocate.
enum class MemoryKind { Host, Device };

/// A CUstream or cudaStream_t. Null is the default stream.
using DeviceStream = void*;

/// An array of the caller's. On the device it starts at a multiple of 16 bytes.
struct InputArray {
    DType dtype = DType::Float32;
    std::vector<int64_t> shape;
    const void* data = nullptr;
    MemoryKind memory = MemoryKind::Device;
};

/// Room of the caller's for a result. On the device it starts at a multiple of 16 bytes.
struct OutputArray {
    void* data = nullptr;
    size_t bytes = 0;
    MemoryKind memory = MemoryKind::Device;
};

/// An input or output of a model, for given inputs.
struct CallPort {
    std::string name;
    DType dtype = DType::Float32;
    std::vector<int64_t> shape;  ///< An extent that depends on data is at its bound.
    size_t bytes = 0;
    MemoryKind memory = MemoryKind::Host;  ///< Where the model's code has it. An array in the other memory is copied.
};

struct CallSignature {
    std::vector<CallPort> inputs, outputs;
};

/// An array that owns its memory on a model's GPU, real or simulated. It moves, and is not copied.
/// It must outlive the work that uses it.
class DeviceTensor {
public:
    /// The elements have no value yet.
    DeviceTensor(const Model& model, DType dtype, std::vector<int64_t> shape);
    DeviceTensor(const Model& model, const TensorView& values);
    DeviceTensor(DeviceTensor&&) noexcept;
    DeviceTensor& operator=(DeviceTensor&&) noexcept;
    ~DeviceTensor();

    DType dtype() const { return dtype_; }
    const std::vector<int64_t>& shape() const { return shape_; }
    InputArray as_input() const;
    OutputArray as_output();

    /// Each follows the default stream's work, and has finished when it returns. `values` has this type and shape.
    void upload(const TensorView& values);
    Tensor download() const;

private:
    DType dtype_;
    std::vector<int64_t> shape_;
    std::unique_ptr<Cuda::Allocation> memory_;
};

}  // namespace Mln::Runtime
