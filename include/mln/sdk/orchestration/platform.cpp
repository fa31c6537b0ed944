// What the C and C++ libraries need of a system, where there is none. mlnc compiles this into every orchestration.
// Ways to stop become messages, and the standard streams are closed. Files, clocks and the like stay undefined, so that
// using one is an error when the application is built.
#include <mln/c/request.h>
#include <mln/c/status.h>

#include <cstdarg>
#include <cstdint>
#include <new>

#include <mln/detail/dtype_facts.inc>

extern "C" [[clang::import_module("mln"), clang::import_name("request")]] uint32_t mln_send(
    uint32_t kind, const mln_request* arguments);

extern "C" constexpr char mln_hook_table[] = {MLN_HOOK_TABLE};

namespace {

/// It takes no heap, which may be what has failed, and no printf, which would double a small module.
class Message {
public:
    Message& operator<<(char letter) {
        if (size_ < sizeof text_) text_[size_++] = letter;
        return *this;
    }
    Message& operator<<(const char* text) {
        while (*text != '\0') *this << *text++;
        return *this;
    }
    Message& operator<<(int64_t number) {
        if (number < 0) return *this << '-' << -number;
        if (number >= 10) *this << number / 10;
        return *this << static_cast<char>('0' + number % 10);
    }
    /// The libraries' messages have only %s, %d and %i.
    Message& format(const char* text, va_list arguments) {
        for (; *text != '\0'; ++text) {
            const char kind = text[0] == '%' ? text[1] : '\0';
            if (kind == 's')
                *this << va_arg(arguments, const char*);
            else if (kind == 'd' || kind == 'i')
                *this << int64_t{va_arg(arguments, int)};
            else if (kind != '\0')
                return *this << text;
            else if (*text != '\n')
                *this << *text;
            if (kind != '\0') ++text;
        }
        return *this;
    }

    [[noreturn]] void stop() const {
        const mln_request request{{}, {reinterpret_cast<uintptr_t>(text_), size_}, MLN_TRAPPED, 0};
        mln_send(MLN_REQUEST_FAIL, &request);
        __builtin_trap();
    }

private:
    char text_[1024];
    uint32_t size_ = 0;
};

/// malloc turns down 2 GiB and more without asking for memory. Asking for all there can be ends the call with
/// MLN_MEMORY_LIMIT, as any smaller excess does.
[[gnu::constructor(101)]] void handle_failed_allocations() {
    std::set_new_handler([] {
        __builtin_wasm_memory_grow(0, 65536);
        __builtin_trap();
    });
}

constexpr int32_t bad_descriptor = 8;  // WASI's EBADF

}  // namespace

void std::__libcpp_verbose_abort(const char* format, ...) noexcept {
    va_list arguments;
    va_start(arguments, format);
    Message().format(format, arguments).stop();
}

// The libraries choose these names.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

void __abort_message(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Message().format(format, arguments).stop();
}

void __assert_fail(const char* condition, const char* file, int line, const char* function) {
    (Message() << file << ':' << int64_t{line} << ": assert(" << condition << ") failed in " << function).stop();
}

void abort() {
    (Message() << "it called abort()").stop();
}

// Debian builds the remainder of 128-bit integers with a stack protector, which its C library lacks.
[[gnu::weak]] uintptr_t __stack_chk_guard = 0xff0a0d00;
[[gnu::weak]] void __stack_chk_fail() {
    (Message() << "it wrote past the end of an array on its stack").stop();
}

void __imported_wasi_snapshot_preview1_proc_exit(int32_t status) {
    (Message() << "it called exit(" << int64_t{status} << ')').stop();
}

// String streams and formatting link these, without using them.
int32_t __imported_wasi_snapshot_preview1_fd_close(int32_t) {
    return bad_descriptor;
}
int32_t __imported_wasi_snapshot_preview1_fd_fdstat_get(int32_t, void*) {
    return bad_descriptor;
}
int32_t __imported_wasi_snapshot_preview1_fd_read(int32_t, const void*, uint32_t, uint32_t*) {
    return bad_descriptor;
}
int32_t __imported_wasi_snapshot_preview1_fd_seek(int32_t, int64_t, int32_t, uint64_t*) {
    return bad_descriptor;
}
int32_t __imported_wasi_snapshot_preview1_fd_write(int32_t, const void*, uint32_t, uint32_t*) {
    return bad_descriptor;
}

int32_t __imported_wasi_snapshot_preview1_environ_get(char**, char*) {
    return 0;
}
int32_t __imported_wasi_snapshot_preview1_environ_sizes_get(uint32_t* count, uint32_t* bytes) {
    *count = *bytes = 0;
    return 0;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
