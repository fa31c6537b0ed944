#include "runtime/c/boundary.hpp"

#include <new>

namespace Mln::CApi {
namespace {

// Neither has a destructor, as a program may still call after those have run, such as from its static objects' own.
thread_local const std::string* kept_message = nullptr;
thread_local const char* last_message = "";

void drop_message() {
    delete std::exchange(kept_message, nullptr);
    last_message = "";
}

struct MessageDropper {
    ~MessageDropper() { drop_message(); }
};

int report(int status, std::string message) {
    thread_local const MessageDropper at_thread_end;
    drop_message();
    kept_message = new std::string(std::move(message));
    last_message = kept_message->c_str();
    return status;
}

/// Without the word that a terminal wants before it.
std::string message_of(const Error& error) {
    constexpr std::string_view severity = "error: ";
    const std::string_view text = error.what();
    return std::string(text.substr(text.starts_with(severity) ? severity.size() : 0));
}

int report_exception() {
    try {
        throw;
    } catch (const Fault& fault) {
        return report(fault.status(), message_of(fault));
    } catch (const Error& error) {
        return report(MLN_FAILED, message_of(error));
    } catch (const std::bad_alloc&) {
        throw;
    } catch (const std::exception& error) {
        return report(MLN_FAILED, error.what());
    } catch (...) {
        return report(MLN_FAILED, "a callback threw an exception");
    }
}

struct OwnedBuffer : mln_buffer {
    Buffer bytes;
};

}  // namespace

int status_of_exception() noexcept {
    try {
        return report_exception();
    } catch (...) {
        last_message = "out of memory";
        return MLN_OUT_OF_MEMORY;
    }
}

void reject_null(const char* what) {
    fail_with(MLN_BAD_ARGUMENT, "{} is null", what);
}

void check_options(const void* options, size_t size, size_t known_size) {
    constexpr size_t most_bytes = 1024;
    if (size < known_size || size > most_bytes)
        fail_with(MLN_BAD_ARGUMENT, "the options' size is {}: set it to their sizeof, which is {}", size, known_size);
    const std::span later = std::span(static_cast<const std::byte*>(options), size).subspan(known_size);
    if (std::ranges::any_of(later, [](std::byte byte) { return byte != std::byte{0}; }))
        fail_with(MLN_BAD_ARGUMENT, "the options set a field that needs a runtime newer than version {}",
                  MLN_RUNTIME_VERSION);
}

mln_buffer* hand_out(Buffer bytes) {
    const size_t size = bytes.size();
    bytes.resize(size + 1);
    return new OwnedBuffer{{bytes.data(), size}, std::move(bytes)};
}

}  // namespace Mln::CApi

using namespace Mln;
using namespace Mln::CApi;

uint32_t mln_runtime_version() {
    return MLN_RUNTIME_VERSION;
}

const char* mln_last_error() {
    return last_message;
}

const char* mln_status_name(int status) {
#define NAMED(constant) \
    case constant: return #constant
    switch (status) {
        NAMED(MLN_OK);
        NAMED(MLN_BAD_CONTEXT);
        NAMED(MLN_UNSUPPORTED_CPU);
        NAMED(MLN_BAD_DIMENSION);
        NAMED(MLN_BAD_INDEX);
        NAMED(MLN_BAD_POINTER);
        NAMED(MLN_STATE_FULL);
        NAMED(MLN_FAILED);
        NAMED(MLN_BAD_ARGUMENT);
        NAMED(MLN_NOT_FOUND);
        NAMED(MLN_OUT_OF_MEMORY);
        NAMED(MLN_BUSY);
        NAMED(MLN_UNREADABLE);
        NAMED(MLN_NOT_AN_ARTIFACT);
        NAMED(MLN_TRUNCATED);
        NAMED(MLN_CORRUPT);
        NAMED(MLN_NEWER_FORMAT);
        NAMED(MLN_WRONG_ARCHITECTURE);
        NAMED(MLN_WRONG_COUNT);
        NAMED(MLN_WRONG_TYPE);
        NAMED(MLN_WRONG_SHAPE);
        NAMED(MLN_WRONG_SIZE);
        NAMED(MLN_CANCELLED);
        NAMED(MLN_REFUSED);
        NAMED(MLN_PROVIDER_FAILED);
        NAMED(MLN_TRAPPED);
        NAMED(MLN_STACK_OVERFLOW);
        NAMED(MLN_MEMORY_LIMIT);
        NAMED(MLN_DEADLINE_PASSED);
        NAMED(MLN_NEEDS_RESET);
        default: return "unknown";
    }
#undef NAMED
}

int mln_buffer_create(const void* data, size_t size, mln_buffer** buffer) {
    return guarded([&] {
        mln_buffer*& result = result_place(buffer);
        if (size >= PTRDIFF_MAX) throw std::bad_alloc();
        result = hand_out(data ? Buffer(bytes_of(data, size, "the data")) : Buffer(size));
    });
}

void mln_buffer_free(mln_buffer* buffer) {
    delete static_cast<OwnedBuffer*>(buffer);
}
