// How the C++ runtime's types cross the C API. Nothing here is for other code.
#pragma once

#include <mln/buffer.hpp>
#include <mln/runtime/device.hpp>

#include <array>
#include <exception>
#include <functional>

namespace Mln::Runtime::Detail {

inline mln_array c_array(const TensorView& view) {
    return c_array(view.bytes.data(), view.bytes.size(), view.dtype, view.shape);
}

inline mln_array c_array(const InputArray& input) {
    mln_array array = c_array(input.data, 0, input.dtype, input.shape);
    array.memory = static_cast<int32_t>(input.memory);
    throw_unless_ok(mln_array_bytes(array.dtype, array.shape, array.rank, &array.bytes));
    return array;
}

inline mln_array c_array(const OutputArray& output) {
    return {output.data, output.bytes, nullptr, 0, MLN_F32, static_cast<int32_t>(output.memory)};
}

/// A call's arrays as the C API takes them. The usual few need no allocation.
class Arrays {
public:
    template <typename Array>
    explicit Arrays(const std::vector<Array>& arrays) {
        if (arrays.size() > few_.size()) many_.resize(arrays.size());
        std::ranges::transform(arrays, data(), [](const Array& array) { return c_array(array); });
    }

    mln_array* data() { return many_.empty() ? few_.data() : many_.data(); }
    const mln_array& operator[](size_t position) { return data()[position]; }

private:
    std::array<mln_array, 32> few_;
    std::vector<mln_array> many_;
};

inline std::vector<int64_t> shape_of(const mln_array& array) {
    return {array.shape, array.shape + array.rank};
}

inline CallPort port_of(const mln_port_info& port, const mln_array& array) {
    return {port.name, static_cast<DType>(port.dtype), shape_of(array), array.bytes,
            static_cast<MemoryKind>(port.memory)};
}

/// The outputs of mln_session_run, until tensors take them over.
class Outputs {
public:
    explicit Outputs(size_t count) : arrays_(count) {}
    Outputs(const Outputs&) = delete;
    Outputs& operator=(const Outputs&) = delete;
    ~Outputs() { std::ranges::for_each(arrays_, mln_array_free); }

    mln_array** data() { return arrays_.data(); }
    size_t size() const { return arrays_.size(); }

    std::vector<Tensor> take() {
        std::vector<Tensor> tensors;
        tensors.reserve(size());
        for (mln_array*& place : arrays_) {
            const mln_array array = *place;
            Tensor::Owner owner(std::exchange(place, nullptr),
                                [](void* owned) { mln_array_free(static_cast<mln_array*>(owned)); });
            tensors.emplace_back(static_cast<DType>(array.dtype), shape_of(array), array.data, std::move(owner));
        }
        return tensors;
    }

private:
    std::vector<mln_array*> arrays_;
};

inline Buffer copy_of(const void* data, size_t size) {
    return Buffer(std::span(static_cast<const std::byte*>(data), size));
}

using OwnedBuffer = std::unique_ptr<mln_buffer, void (*)(mln_buffer*)>;

/// Frees it.
inline Buffer take(mln_buffer* buffer) {
    const OwnedBuffer owned(buffer, mln_buffer_free);
    return copy_of(buffer->data, buffer->size);
}

/// What a callback has thrown. It waits here while the C API ends the call.
inline thread_local std::exception_ptr thrown;

template <typename Work>
int catching(Work work) noexcept {
#ifdef __cpp_exceptions
    try {
        work();
        return MLN_OK;
    } catch (...) {
        thrown = std::current_exception();
        return MLN_FAILED;
    }
#else
    work();
    return MLN_OK;
#endif
}

}  // namespace Mln::Runtime::Detail
