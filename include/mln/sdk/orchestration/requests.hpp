// The orchestration's end of mln/c/request.h. Nothing here is for users.
#pragma once

#include <mln/c/request.h>
#include <mln/c/status.h>
#include <mln/buffer.hpp>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef __wasm__
extern "C" [[clang::import_module("mln"), clang::import_name("request")]] uint32_t mln_send(
    uint32_t kind, const mln_request* arguments);
#endif

namespace Mln::Sdk::Guest {

template <std::ranges::contiguous_range Items>
mln_range range_of(const Items& items) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(items));
    return {static_cast<uint32_t>(reinterpret_cast<uintptr_t>(bytes.data())), static_cast<uint32_t>(bytes.size())};
}

/// An mln_request whose fields may be left out.
struct Fields {
    mln_range name = {}, bytes = {};
    uint64_t number = 0, count = 0;
};

/// Returns the size of the answer.
inline uint32_t request([[maybe_unused]] uint32_t kind, [[maybe_unused]] const Fields& fields = {}) {
#ifdef __wasm__
    const mln_request arguments{fields.name, fields.bytes, fields.number, fields.count};
    return mln_send(kind, &arguments);
#else
    throw std::logic_error("an orchestration has a session only in WebAssembly");
#endif
}

/// Ends the call. Outside WebAssembly, where only constructors run, it throws.
[[noreturn]] inline void fail(std::string_view message, [[maybe_unused]] int status = MLN_TRAPPED) {
#ifdef __wasm__
    request(MLN_REQUEST_FAIL, {.bytes = range_of(message), .number = static_cast<uint64_t>(status)});
    __builtin_trap();
#else
    throw std::runtime_error(std::string(message));
#endif
}

inline std::string in_quotes(std::string_view text) {
    return '"' + std::string(text) + '"';
}

/// The answer's next bytes.
inline Buffer take(size_t size) {
    Buffer buffer = Buffer::for_overwrite(size);
    request(MLN_REQUEST_TAKE, {.bytes = range_of(buffer.bytes())});
    return buffer;
}

template <typename Word = int64_t>
Word take_word() {
    static_assert(sizeof(Word) == 8);
    Word word{};
    request(MLN_REQUEST_TAKE, {.bytes = range_of(std::span(&word, 1))});
    return word;
}

/// Calls `take_item` for each item of the list that comes next.
void take_list(const auto& take_item) {
    for (int64_t left = take_word(); left > 0; --left) take_item();
}

/// The whole answer, if there is one.
inline std::optional<Buffer> ask(uint32_t kind, const Fields& fields) {
    const uint32_t size = request(kind, fields);
    if (size == MLN_NO_ANSWER) return std::nullopt;
    return take(size);
}

}  // namespace Mln::Sdk::Guest
