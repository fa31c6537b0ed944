// A libcuda.so.1 over the simulated driver. Its symbols are spelled out here, apart from the runtime's own list.
// It runs the simulator's images, and fails on PTX as a driver's compiler would on bad text. It pretends on request:
//   MOCK_CUDA_VERSION, MOCK_CUDA_DEVICES, MOCK_CUDA_CAPABILITY, MOCK_CUDA_SHARED_BYTES, MOCK_CUDA_FREE_BYTES,
//   MOCK_CUDA_INIT_RESULT
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>

#include "runtime/cuda/simulated_driver.hpp"

using namespace Mln::Cuda;

namespace {

const Api& api() {
    return simulated_driver();
}

long long setting(const char* name, long long fallback) {
    const char* text = std::getenv(name);
    return text ? std::strtoll(text, nullptr, 10) : fallback;
}

int device_count() {
    return static_cast<int>(setting("MOCK_CUDA_DEVICES", 1));
}

size_t free_bytes() {
    return setting("MOCK_CUDA_FREE_BYTES", 1LL << 32);
}

Result then_wait(Result result) {
    return result == Result::Success ? api().stream_synchronize.unchecked(nullptr) : result;
}

std::mutex streams_mutex;
std::set<Stream> streams;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
#pragma GCC visibility push(default)
extern "C" {

Result cuInit(unsigned flags) {
    if (const long long result = setting("MOCK_CUDA_INIT_RESULT", 0)) return static_cast<Result>(result);
    return device_count() == 0 ? Result::NoDevice : api().init.unchecked(flags);
}

Result cuDriverGetVersion(int* version) {
    *version = static_cast<int>(setting("MOCK_CUDA_VERSION", 12040));
    return Result::Success;
}

Result cuGetErrorName(Result result, const char** name) {
    if (result != Result::InvalidPtx) return api().error_name.unchecked(result, name);
    *name = "CUDA_ERROR_INVALID_PTX";
    return Result::Success;
}

Result cuGetErrorString(Result result, const char** text) {
    if (result != Result::InvalidPtx) return api().error_text.unchecked(result, text);
    *text = "a PTX JIT compilation failed";
    return Result::Success;
}

Result cuDeviceGetCount(int* count) {
    *count = device_count();
    return Result::Success;
}

/// Every ordinal is the one simulated GPU.
Result cuDeviceGet(int* device, int ordinal) {
    return api().device_get.unchecked(device, ordinal >= 0 && ordinal < device_count() ? 0 : -1);
}

Result cuDeviceGetName(char* name, int room, int) {
    std::snprintf(name, room, "Mock GPU");
    return Result::Success;
}

Result cuDeviceGetAttribute(int* value, DeviceAttribute attribute, int device) {
    const Result result = api().device_attribute.unchecked(value, attribute, device);
    const auto capability = static_cast<int>(setting("MOCK_CUDA_CAPABILITY", 90));
    if (attribute == DeviceAttribute::CapabilityMajor) *value = capability / 10;
    if (attribute == DeviceAttribute::CapabilityMinor) *value = capability % 10;
    if (attribute == DeviceAttribute::MostSharedBytes)
        *value = static_cast<int>(setting("MOCK_CUDA_SHARED_BYTES", most_shared_bytes(capability)));
    return result;
}

Result cuModuleLoadDataEx(Module* loaded, const void* image, unsigned count, JitOption* options, void** values) {
    if (*static_cast<const char*>(image) == '\177')
        return api().module_load.unchecked(loaded, image, count, options, values);
    char* log = nullptr;
    size_t room = 0;
    for (unsigned i = 0; i < count; ++i) {
        if (options[i] == JitOption::ErrorLog) log = static_cast<char*>(values[i]);
        if (options[i] == JitOption::ErrorLogBytes) room = address_of(values[i]);
    }
    std::snprintf(log, room, "ptxas application ptx input, line 1; fatal: the mock has no compiler\n");
    return Result::InvalidPtx;
}

Result cuMemGetInfo_v2(size_t* free, size_t* total) {
    const Result result = api().memory_info.unchecked(free, total);
    *free = free_bytes();
    *total = size_t{1} << 32;
    return result;
}

Result cuMemAlloc_v2(Address* address, size_t bytes) {
    return bytes > free_bytes() ? Result::OutOfMemory : api().memory_allocate.unchecked(address, bytes);
}

Result cuStreamCreate(Stream* stream, unsigned flags) {
    const std::scoped_lock lock(streams_mutex);
    const Result result = api().stream_create.unchecked(stream, flags);
    if (result == Result::Success) streams.insert(*stream);
    return result;
}

Result cuStreamDestroy_v2(Stream stream) {
    const std::scoped_lock lock(streams_mutex);
    streams.erase(stream);
    return api().stream_destroy.unchecked(stream);
}

#define FORWARD(symbol, member, parameters, arguments) \
    Result symbol parameters {                         \
        return api().member.unchecked arguments;       \
    }

// clang-format off
FORWARD(cuDevicePrimaryCtxRetain, context_retain, (ContextHandle* context, int device), (context, device))
FORWARD(cuDevicePrimaryCtxRelease_v2, context_release, (int device), (device))
FORWARD(cuCtxPushCurrent_v2, context_push, (ContextHandle context), (context))
FORWARD(cuCtxPopCurrent_v2, context_pop, (ContextHandle* context), (context))
FORWARD(cuModuleUnload, module_unload, (Module loaded), (loaded))
FORWARD(cuModuleGetFunction, module_function, (Function* function, Module loaded, const char* name),
        (function, loaded, name))
FORWARD(cuFuncSetAttribute, function_set, (Function function, FunctionAttribute attribute, int value),
        (function, attribute, value))
FORWARD(cuLaunchKernel, launch,
        (Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y, unsigned z,
         unsigned shared_bytes, Stream stream, void** arguments, void** extra),
        (function, grid_x, grid_y, grid_z, x, y, z, shared_bytes, stream, arguments, extra))
FORWARD(cuMemFree_v2, memory_free, (Address address), (address))
FORWARD(cuMemsetD8Async, memory_set, (Address to, unsigned char value, size_t bytes, Stream stream),
        (to, value, bytes, stream))
FORWARD(cuMemcpyHtoDAsync_v2, copy_to_device, (Address to, const void* from, size_t bytes, Stream stream),
        (to, from, bytes, stream))
FORWARD(cuMemcpyDtoHAsync_v2, copy_to_host, (void* to, Address from, size_t bytes, Stream stream),
        (to, from, bytes, stream))
FORWARD(cuMemcpyDtoDAsync_v2, copy_on_device, (Address to, Address from, size_t bytes, Stream stream),
        (to, from, bytes, stream))
FORWARD(cuStreamSynchronize, stream_synchronize, (Stream stream), (stream))
FORWARD(cuStreamWaitEvent, stream_wait, (Stream stream, Event event, unsigned flags), (stream, event, flags))
FORWARD(cuEventCreate, event_create, (Event* event, unsigned flags), (event, flags))
FORWARD(cuEventDestroy_v2, event_destroy, (Event event), (event))
FORWARD(cuEventRecord, event_record, (Event event, Stream stream), (event, stream))
FORWARD(cuEventSynchronize, event_synchronize, (Event event), (event))
FORWARD(cuEventElapsedTime, event_elapsed, (float* milliseconds, Event start, Event end), (milliseconds, start, end))
FORWARD(cuStreamBeginCapture_v2, capture_begin, (Stream stream, CaptureMode mode), (stream, mode))
FORWARD(cuStreamEndCapture, capture_end, (Stream stream, Graph* graph), (stream, graph))
FORWARD(cuStreamIsCapturing, capture_status, (Stream stream, CaptureStatus* status), (stream, status))
FORWARD(cuGraphDestroy, graph_destroy, (Graph graph), (graph))
FORWARD(cuGraphInstantiateWithFlags, graph_instantiate,
        (Executable* executable, Graph graph, unsigned long long flags), (executable, graph, flags))
FORWARD(cuGraphExecDestroy, executable_destroy, (Executable executable), (executable))
FORWARD(cuGraphLaunch, executable_launch, (Executable executable, Stream stream), (executable, stream))

// The rest is for C programs that fill a driver table of their own.
FORWARD(cuMemsetD8_v2, memory_set, (Address to, unsigned char value, size_t bytes), (to, value, bytes, nullptr))
FORWARD(cuMemcpyDtoD_v2, copy_on_device, (Address to, Address from, size_t bytes), (to, from, bytes, nullptr))
// clang-format on

Result cuMemcpyHtoD_v2(Address to, const void* from, size_t bytes) {
    return then_wait(cuMemcpyHtoDAsync_v2(to, from, bytes, nullptr));
}

Result cuMemcpyDtoH_v2(void* to, Address from, size_t bytes) {
    return then_wait(cuMemcpyDtoHAsync_v2(to, from, bytes, nullptr));
}

Result cuModuleLoadData(Module* loaded, const void* image) {
    return cuModuleLoadDataEx(loaded, image, 0, nullptr, nullptr);
}

Result cuCtxSetCurrent(ContextHandle context) {
    cuCtxPopCurrent_v2(nullptr);
    return context ? cuCtxPushCurrent_v2(context) : Result::Success;
}

Result cuCtxSynchronize() {
    const std::scoped_lock lock(streams_mutex);
    for (const Stream stream : streams)
        if (const Result result = cuStreamSynchronize(stream); result != Result::Success) return result;
    return cuStreamSynchronize(nullptr);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
