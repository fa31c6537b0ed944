// The dense, row-major arrays that go into a model and come out of it.
#pragma once

#include <mln/dtype.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>
#include <stdexcept>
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
    using Owner = std::unique_ptr<void, void (*)(void*)>;

    /// The elements have no value yet.
    Tensor(DType dtype, std::vector<int64_t> shape) : Tensor(dtype, std::move(shape), nullptr, {nullptr, release}) {
        owner_.reset(operator new(size_, alignment));
        data_ = static_cast<std::byte*>(owner_.get());
    }
    /// Takes over elements that last as long as `owner`.
    Tensor(DType dtype, std::vector<int64_t> shape, void* data, Owner owner)
        : dtype_(dtype),
          shape_(std::move(shape)),
          size_(bytes_for(dtype_, shape_)),
          data_(static_cast<std::byte*>(data)),
          owner_(std::move(owner)) {}

    DType dtype() const { return dtype_; }
    const std::vector<int64_t>& shape() const { return shape_; }
    std::span<std::byte> bytes() { return {data_, size_}; }
    std::span<const std::byte> bytes() const { return {data_, size_}; }
    TensorView view() const { return {dtype_, shape_, bytes()}; }

    /// The elements. T must be the C++ type of dtype().
    template <typename T>
    std::span<T> values() {
        return {reinterpret_cast<T*>(data_), size_ / sizeof(T)};
    }
    template <typename T>
    std::span<const T> values() const {
        return {reinterpret_cast<const T*>(data_), size_ / sizeof(T)};
    }

private:
    static constexpr std::align_val_t alignment{64};

    static void release(void* data) { operator delete(data, alignment); }

    /// As bits_of, which a program that links only libmln.so does not have.
    static uint64_t element_bits(DType dtype) {
        using enum DType;
        if (dtype == Int4 || dtype == UInt4) return 4;
        if (dtype == Int8 || dtype == UInt8 || dtype == Bool) return 8;
        if (dtype == Int16 || dtype == UInt16 || dtype == Float16 || dtype == BFloat16) return 16;
        return dtype == Int32 || dtype == UInt32 || dtype == Float32 ? 32 : 64;
    }

    static size_t bytes_for(DType dtype, const std::vector<int64_t>& shape) {
        uint64_t bits = element_bits(dtype);
        for (const int64_t extent : shape) {
            if (extent < 0) refuse("error: a tensor has a negative extent");
            if (__builtin_mul_overflow(bits, extent, &bits) || bits / 8 >= PTRDIFF_MAX)
                refuse("error: a tensor is too large");
        }
        return static_cast<size_t>(bits / 8 + (bits % 8 != 0 ? 1 : 0));
    }

    [[noreturn]] static void refuse([[maybe_unused]] const char* message) {
#ifdef __cpp_exceptions
        throw std::runtime_error(message);
#else
        std::abort();
#endif
    }

    DType dtype_;
    std::vector<int64_t> shape_;
    size_t size_;
    std::byte* data_;
    Owner owner_;
};

}  // namespace Mln::Runtime
