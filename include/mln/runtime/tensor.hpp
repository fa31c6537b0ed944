// The dense, row-major arrays that go into a model and come out of it.
#pragma once

#include <mln/dtype.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace Mln::Runtime {

/// An array in the caller's memory.
struct TensorView {
    DType dtype = DType::Float32;
    std::vector<int64_t> shape;
    std::span<const std::byte> bytes;
};

/// An array that owns its memory, which is aligned to 64 bytes. It moves, and is not copied.
class Tensor {
public:
    /// The elements have no value yet.
    Tensor(DType dtype, std::vector<int64_t> shape);

    DType dtype() const { return dtype_; }
    const std::vector<int64_t>& shape() const { return shape_; }
    std::span<std::byte> bytes() { return {data_.get(), size_}; }
    std::span<const std::byte> bytes() const { return {data_.get(), size_}; }
    TensorView view() const { return {dtype_, shape_, bytes()}; }

    /// The elements. T must be the C++ type of dtype().
    template <typename T>
    std::span<T> values() {
        return {reinterpret_cast<T*>(data_.get()), size_ / sizeof(T)};
    }
    template <typename T>
    std::span<const T> values() const {
        return {reinterpret_cast<const T*>(data_.get()), size_ / sizeof(T)};
    }

private:
    DType dtype_;
    std::vector<int64_t> shape_;
    size_t size_;
    std::unique_ptr<std::byte, void (*)(std::byte*)> data_;
};

}  // namespace Mln::Runtime
