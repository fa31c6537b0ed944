// What every function of the C API does with its arguments and with exceptions.
#pragma once

#include <mln/c/runtime.h>
#include <mln/buffer.hpp>

#include <cstring>

#include "artifact/fault.hpp"

namespace Mln::CApi {

/// In a handler: keeps the exception's message for mln_last_error, and gives its status.
int status_of_exception() noexcept;

template <typename Work>
int guarded(Work work) noexcept {
    try {
        work();
        return MLN_OK;
    } catch (...) {
        return status_of_exception();
    }
}

[[noreturn]] void reject_null(const char* what);

/// `what` is as in "the session".
template <typename T>
T* required(T* pointer, const char* what) {
    if (!pointer) reject_null(what);
    return pointer;
}

/// The place for a result, which stays null if the call fails.
template <typename T>
T*& result_place(T** place) {
    return *required(place, "the place for the result") = nullptr;
}

/// No elements need no address.
template <typename T>
std::span<T> span_of(T* first, size_t count, const char* what) {
    return {count == 0 ? first : required(first, what), count};
}

inline std::span<const std::byte> bytes_of(const void* data, size_t size, const char* what) {
    return span_of(static_cast<const std::byte*>(data), size, what);
}

inline std::string_view text_or_none(const char* text) {
    return text ? text : "";
}

/// Throws if the struct is smaller than any release's, or sets a field that only a later release knows.
void check_options(const void* options, size_t size, size_t known_size);

/// A release that adds a field must keep taking the sizes before it.
template <typename Options>
Options read_options(const Options* given) {
    if (!given) return {};
    check_options(given, given->size, sizeof(Options));
    return *given;
}

/// The caller frees it with mln_buffer_free.
mln_buffer* hand_out(Buffer bytes);

}  // namespace Mln::CApi
