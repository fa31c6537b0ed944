#include <mln/runtime/session.hpp>

#include "runtime/cuda/device_model.hpp"
#include "runtime/extents.hpp"
#include "runtime/loaded_model.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Runtime {

DeviceTensor::DeviceTensor(const Model& model, DType dtype, std::vector<int64_t> shape)
    : dtype_(dtype),
      shape_(std::move(shape)),
      memory_(std::make_unique<Cuda::Allocation>(model.loaded_->device().context(), byte_count(dtype_, shape_),
                                                 type_text(dtype_, shape_))) {}

DeviceTensor::DeviceTensor(const Model& model, const TensorView& values)
    : DeviceTensor(model, values.dtype, values.shape) {
    upload(values);
}

DeviceTensor::DeviceTensor(DeviceTensor&&) noexcept = default;
DeviceTensor& DeviceTensor::operator=(DeviceTensor&&) noexcept = default;
DeviceTensor::~DeviceTensor() = default;

InputArray DeviceTensor::as_input() const {
    return {dtype_, shape_, memory_->data()};
}

OutputArray DeviceTensor::as_output() {
    return {memory_->data(), memory_->bytes()};
}

void DeviceTensor::upload(const TensorView& values) {
    if (values.dtype != dtype_ || values.shape != shape_ || values.bytes.size() != memory_->bytes())
        fail("cannot upload {} of {} bytes into {} of {}", type_text(values.dtype, values.shape), values.bytes.size(),
             type_text(dtype_, shape_), memory_->bytes());
    memory_->upload(values.bytes.data());
}

Tensor DeviceTensor::download() const {
    Tensor values(dtype_, shape_);
    memory_->download(values.bytes().data());
    return values;
}

}  // namespace Mln::Runtime
