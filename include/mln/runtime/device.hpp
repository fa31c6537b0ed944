// Arrays on a GPU, for calls that leave their inputs and outputs there.
#pragma once

#include <mln/runtime/model.hpp>
#include <mln/runtime/tensor.hpp>

#include <string>

namespace Mln::Runtime {

/// Device is the memory of the model's GPU, in its primary context: where cudaMalloc and PyTorch allocate.
enum class MemoryKind { Host = MLN_MEMORY_HOST, Device = MLN_MEMORY_DEVICE };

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

namespace Detail {
inline mln_array c_array(const void* data, size_t bytes, DType dtype, const std::vector<int64_t>& shape) {
    return {const_cast<void*>(data), bytes, shape.data(), shape.size(), static_cast<int32_t>(dtype), MLN_MEMORY_HOST};
}
}  // namespace Detail

/// An array that owns its memory on a model's GPU, real or simulated. It moves, and is not copied.
/// It must outlive the work that uses it.
class DeviceTensor {
public:
    /// The elements have no value yet.
    DeviceTensor(const Model& model, DType dtype, std::vector<int64_t> shape)
        : dtype_(dtype), shape_(std::move(shape)) {
        mln_array* array = nullptr;
        throw_unless_ok(mln_device_array_create(model.handle(), static_cast<int32_t>(dtype_), shape_.data(),
                                                shape_.size(), &array));
        array_.reset(array);
    }
    DeviceTensor(const Model& model, const TensorView& values) : DeviceTensor(model, values.dtype, values.shape) {
        upload(values);
    }

    DType dtype() const { return dtype_; }
    const std::vector<int64_t>& shape() const { return shape_; }
    InputArray as_input() const { return {dtype_, shape_, array_->data}; }
    OutputArray as_output() { return {array_->data, array_->bytes}; }

    /// Each follows the default stream's work, and has finished when it returns. `values` has this type and shape.
    void upload(const TensorView& values) {
        const mln_array host = Detail::c_array(values.bytes.data(), values.bytes.size(), values.dtype, values.shape);
        throw_unless_ok(mln_device_array_upload(array_.get(), &host));
    }
    Tensor download() const {
        Tensor values(dtype_, shape_);
        const mln_array host = Detail::c_array(values.bytes().data(), values.bytes().size(), dtype_, shape_);
        throw_unless_ok(mln_device_array_download(array_.get(), &host));
        return values;
    }

private:
    DType dtype_;
    std::vector<int64_t> shape_;
    std::unique_ptr<mln_array, void (*)(mln_array*)> array_{nullptr, mln_array_free};
};

}  // namespace Mln::Runtime
