// The bytes that pass between a program, its orchestration and its native providers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <utility>

namespace Mln {

/// Owns its bytes, which are aligned for any number. It moves, and `clone` copies it. No session owns it.
/// An offset out of range throws std::out_of_range; in orchestration, it traps.
class Buffer {
public:
    Buffer() = default;
    /// Of zeros.
    explicit Buffer(size_t size) { resize(size); }
    explicit Buffer(std::span<const std::byte> bytes) { append(bytes); }
    explicit Buffer(std::string_view text) : Buffer(std::as_bytes(std::span(text))) {}

    /// A copy of the elements of a vector, array or span.
    template <std::ranges::contiguous_range Values>
        requires std::is_trivially_copyable_v<std::ranges::range_value_t<Values>>
    static Buffer of(const Values& values) {
        return Buffer(std::as_bytes(std::span(values)));
    }

    /// The bytes have no value yet.
    static Buffer for_overwrite(size_t size) {
        Buffer buffer;
        buffer.reserve(size);
        buffer.size_ = size;
        return buffer;
    }

    Buffer(Buffer&& other) noexcept { *this = std::move(other); }
    Buffer& operator=(Buffer&& other) noexcept {
        data_ = std::exchange(other.data_, nullptr);
        size_ = std::exchange(other.size_, 0);
        capacity_ = std::exchange(other.capacity_, 0);
        return *this;
    }

    Buffer clone() const { return Buffer(bytes()); }

    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    /// Bytes that are added are zeros.
    void resize(size_t size) {
        reserve(size);
        if (size > size_) std::fill(data() + size_, data() + size, std::byte{0});
        size_ = size;
    }

    std::byte* data() { return data_.get(); }
    const std::byte* data() const { return data_.get(); }
    std::span<std::byte> bytes() { return {data(), size_}; }
    std::span<const std::byte> bytes() const { return {data(), size_}; }
    std::string_view text() const { return {reinterpret_cast<const char*>(data()), size_}; }

    /// The bytes as elements, of which they must be a whole number.
    template <typename T>
    std::span<T> values() {
        require(size_ % sizeof(T) == 0);
        return {reinterpret_cast<T*>(data()), size_ / sizeof(T)};
    }
    template <typename T>
    std::span<const T> values() const {
        return const_cast<Buffer*>(this)->values<T>();
    }

    std::byte& operator[](size_t index) { return *place(index, 1); }
    std::byte operator[](size_t index) const { return *place(index, 1); }

    /// Offsets count bytes, and need no alignment.
    void read(size_t offset, std::span<std::byte> into) const {
        std::copy_n(place(offset, into.size()), into.size(), into.data());
    }
    void write(size_t offset, std::span<const std::byte> bytes) {
        std::ranges::copy(bytes, place(offset, bytes.size()));
    }
    template <typename T>
        requires std::is_trivially_copyable_v<T>
    T read(size_t offset = 0) const {
        T value;
        read(offset, std::as_writable_bytes(std::span(&value, 1)));
        return value;
    }
    template <typename T>
        requires(std::is_trivially_copyable_v<T> && !std::ranges::view<T>)
    void write(size_t offset, const T& value) {
        write(offset, std::as_bytes(std::span(&value, 1)));
    }

    void append(std::span<const std::byte> bytes) {
        const Storage old = reserve(size_ + bytes.size());  // They may be this buffer's own.
        std::ranges::copy(bytes, data() + size_);
        size_ += bytes.size();
    }
    void append(std::string_view text) { append(std::as_bytes(std::span(text))); }

    bool operator==(const Buffer& other) const { return text() == other.text(); }

private:
    using Storage = std::unique_ptr<std::byte[]>;

    static void require(bool in_range) {
        if (in_range) return;
#ifdef __cpp_exceptions
        throw std::out_of_range("an access does not fit its Mln::Buffer");
#elif defined(__wasm__)
        std::__throw_out_of_range("an access does not fit its Mln::Buffer");  // It ends the call with this message.
#else
        std::abort();
#endif
    }

    std::byte* place(size_t offset, size_t count) const {
        require(offset <= size_ && count <= size_ - offset);
        return data_.get() + offset;
    }

    /// Returns the storage that it left, if any.
    Storage reserve(size_t size) {
        if (size <= capacity_) return nullptr;
        const size_t capacity = std::max(size, capacity_ + capacity_ / 2);
        Storage storage = std::make_unique_for_overwrite<std::byte[]>(capacity);
        std::copy_n(data(), size_, storage.get());
        capacity_ = capacity;
        return std::exchange(data_, std::move(storage));
    }

    Storage data_;
    size_t size_ = 0, capacity_ = 0;
};

}  // namespace Mln
