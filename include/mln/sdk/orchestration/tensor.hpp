// The arrays that orchestration gives to graphs and gets from them, and what it can know of a graph beforehand.
#pragma once

#include <mln/buffer.hpp>
#include <mln/dtype.hpp>
#include <mln/sdk/orchestration/requests.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The calling program has classes of these names too. The inline namespace keeps the two apart for a linker.
namespace Mln::Runtime::inline Sandboxed {

/// The dtype of a C++ number.
template <typename T>
    requires(std::is_arithmetic_v<T> && sizeof(T) <= 8)
constexpr DType dtype_of() {
    using enum DType;
    if (std::is_same_v<T, bool>) return Bool;
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Float32 : Float64;
    if (std::is_signed_v<T>) return sizeof(T) == 1 ? Int8 : sizeof(T) == 2 ? Int16 : sizeof(T) == 4 ? Int32 : Int64;
    return sizeof(T) == 1 ? UInt8 : sizeof(T) == 2 ? UInt16 : sizeof(T) == 4 ? UInt32 : UInt64;
}

/// A dense, row-major array whose elements are kept elsewhere.
struct TensorView {
    DType dtype = DType::Float32;
    std::vector<int64_t> shape;
    std::span<const std::byte> bytes;

    /// Of the numbers in a vector, array or span.
    template <std::ranges::contiguous_range Values>
    static TensorView of(const Values& values, std::vector<int64_t> shape) {
        return {dtype_of<std::ranges::range_value_t<Values>>(), std::move(shape), std::as_bytes(std::span(values))};
    }
    /// The same, with one axis.
    template <std::ranges::contiguous_range Values>
    static TensorView of(const Values& values) {
        return of(values, {static_cast<int64_t>(std::ranges::size(values))});
    }
};

/// One that owns its elements. It moves, and is not copied.
class Tensor {
public:
    Tensor(DType dtype, std::vector<int64_t> shape, Buffer elements)
        : dtype_(dtype), shape_(std::move(shape)), elements_(std::move(elements)) {}

    DType dtype() const { return dtype_; }
    const std::vector<int64_t>& shape() const { return shape_; }
    std::span<std::byte> bytes() { return elements_.bytes(); }
    std::span<const std::byte> bytes() const { return elements_.bytes(); }
    TensorView view() const { return {dtype_, shape_, bytes()}; }
    /// Gives up the elements, without a copy.
    Buffer release() && { return std::move(elements_); }

    /// T must be the C++ type of dtype(). Types that C++ lacks are read through bytes().
    template <typename T>
    std::span<T> values() {
        if (dtype_of<T>() != dtype_) Sdk::Guest::fail("values<T>() asks a tensor for another type than it has");
        return elements_.values<T>();
    }
    template <typename T>
    std::span<const T> values() const {
        return const_cast<Tensor*>(this)->values<T>();
    }

private:
    DType dtype_;
    std::vector<int64_t> shape_;
    Buffer elements_;
};

/// An entrypoint of a graph, as the manifest has had it built.
struct GraphInfo {
    struct Port {
        std::string name;
        DType dtype = DType::Float32;
        std::vector<int64_t> min_shape, max_shape;  ///< They differ where an extent is open.
        std::vector<double> scales;                 ///< If it is quantised: real = scale * (code - zero_point).
        std::vector<int64_t> zero_points;
    };

    std::vector<Port> inputs, outputs;
    std::optional<int64_t> capacity;  ///< The most tokens that its KV cache holds, if it has one.
};

}  // namespace Mln::Runtime::inline Sandboxed
