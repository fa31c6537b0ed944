// The CUDA driver API, as far as the runtime uses it. It is declared here so that building needs no toolkit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace Mln::Cuda {

enum class Result : unsigned {
    Success = 0,
    InvalidValue = 1,
    OutOfMemory = 2,
    NotInitialized = 3,
    StubLibrary = 34,
    NoDevice = 100,
    InvalidDevice = 101,
    InvalidImage = 200,
    InvalidContext = 201,
    InvalidPtx = 218,
    InvalidHandle = 400,
    IllegalState = 401,
    NotFound = 500,
    NotReady = 600,
    IllegalAddress = 700,
    LaunchTimeout = 702,
    HardwareStackError = 714,
    LaunchFailed = 719,
    CaptureUnsupported = 900,
    CaptureInvalidated = 901,
    CaptureWrongThread = 908,
};

enum class DeviceAttribute : unsigned { CapabilityMajor = 75, CapabilityMinor = 76, MostSharedBytes = 97 };
enum class FunctionAttribute : unsigned { MostDynamicSharedBytes = 8 };
enum class JitOption : unsigned { ErrorLog = 5, ErrorLogBytes = 6 };
enum class CaptureMode : unsigned { ThreadLocal = 1 };
enum class CaptureStatus : unsigned { None = 0, Active = 1, Invalidated = 2 };

constexpr unsigned stream_non_blocking = 1, event_without_timing = 2;
/// A kernel may have this much shared memory without asking.
constexpr unsigned default_shared_bytes = 48 * 1024;

using Address = unsigned long long;
using ContextHandle = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Stream = struct OpaqueStream*;  ///< Null is the legacy default stream.
using Event = struct OpaqueEvent*;
using Graph = struct OpaqueGraph*;
using Executable = struct OpaqueExecutable*;

inline Address address_of(const void* pointer) {
    return reinterpret_cast<uintptr_t>(pointer);
}

inline void* pointer_to(Address address) {
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): the API has integers for pointers.
}

struct Api;

/// As in "CUDA_ERROR_INVALID_VALUE: invalid argument".
std::string describe(const Api& api, Result result);
[[noreturn]] void throw_failure(const Api& api, const char* function, Result result);

template <typename Signature>
struct Entry;

/// One function of the API. Calling it throws Error unless it succeeds.
template <typename... Parameters>
struct Entry<Result(Parameters...)> {
    const Api* api;
    const char* name;
    /// The function itself, for callers that deal with its result.
    Result (*unchecked)(Parameters...) = nullptr;

    void operator()(Parameters... arguments) const { check(unchecked(arguments...)); }
    void check(Result result) const {
        if (result != Result::Success) throw_failure(*api, name, result);
    }
};

struct Api {
    Api() = default;
    Api(const Api&) = delete;
    Api& operator=(const Api&) = delete;

    bool simulated = false;
#define MLN_CUDA_FUNCTION(member, name, suffix, ...) Entry<Result(__VA_ARGS__)> member{this, #name};
#include "runtime/cuda/functions.def"
};

/// NVIDIA's driver, initialised. Versions count as it does: 11080 is CUDA 11.8. Throws Error if there is no driver, an
/// older one, or no GPU.
const Api& system_driver(int least_version);

}  // namespace Mln::Cuda
