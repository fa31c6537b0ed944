#include "runtime/cuda/simulated_driver.hpp"

#include <elf.h>

#include <cstdio>
#include <cstring>

#include "runtime/cuda/simulated_machine.hpp"

namespace Mln::Cuda {
namespace Simulated {
namespace {

constexpr int simulated_capability = 90, simulated_version = 13000;

thread_local int context_depth = 0;
/// Trivially destructible, so that a static Model can outlive it.
thread_local std::array<char, 8192> last_cause{};

void require_device(int device) {
    if (device != 0) throw Refusal(Result::InvalidDevice, "there is no device {}", device);
}

const char* name_of(Result result) {
    switch (result) {
        case Result::InvalidValue: return "CUDA_ERROR_INVALID_VALUE";
        case Result::OutOfMemory: return "CUDA_ERROR_OUT_OF_MEMORY";
        case Result::InvalidDevice: return "CUDA_ERROR_INVALID_DEVICE";
        case Result::InvalidImage: return "CUDA_ERROR_INVALID_IMAGE";
        case Result::InvalidContext: return "CUDA_ERROR_INVALID_CONTEXT";
        case Result::InvalidHandle: return "CUDA_ERROR_INVALID_HANDLE";
        case Result::IllegalState: return "CUDA_ERROR_ILLEGAL_STATE";
        case Result::NotFound: return "CUDA_ERROR_NOT_FOUND";
        case Result::NotReady: return "CUDA_ERROR_NOT_READY";
        case Result::LaunchFailed: return "CUDA_ERROR_LAUNCH_FAILED";
        case Result::CaptureUnsupported: return "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED";
        case Result::CaptureInvalidated: return "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED";
        case Result::CaptureWrongThread: return "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD";
        default: throw Refusal(Result::InvalidValue, "the simulated driver never gives this error");
    }
}

ContextHandle primary_context() {
    return reinterpret_cast<ContextHandle>(&machine());
}

/// The API passes no length with an image. This one is an ELF file, which ends with its section headers.
std::string_view whole_image(const void* image) {
    const auto* bytes = static_cast<const char*>(image);
    if (std::strncmp(bytes, ELFMAG, SELFMAG) != 0)
        throw Refusal(Result::InvalidImage, "the image was not built for cuda-sim");
    Elf64_Ehdr header;
    std::memcpy(&header, bytes, sizeof header);
    return {bytes, header.e_shoff + size_t{header.e_shnum} * header.e_shentsize};
}

void check_limits(const SimulatedLaunch& launch, const SimulatedFunction& function) {
    constexpr std::array<uint32_t, 3> largest_grid{INT32_MAX, 65535, 65535}, largest_block{1024, 1024, 64};
    for (size_t axis = 0; axis < 3; ++axis) {
        if (launch.grid[axis] == 0 || launch.grid[axis] > largest_grid[axis])
            throw Refusal(Result::InvalidValue, "a grid cannot have {} blocks along {}", launch.grid[axis],
                          "xyz"[axis]);
        if (launch.block[axis] == 0 || launch.block[axis] > largest_block[axis])
            throw Refusal(Result::InvalidValue, "a block cannot have {} threads along {}", launch.block[axis],
                          "xyz"[axis]);
    }
    if (const uint32_t threads = launch.block[0] * launch.block[1] * launch.block[2]; threads > largest_block[0])
        throw Refusal(Result::InvalidValue, "a block cannot have {} threads", threads);
    if (launch.shared_bytes > function.allowed_shared_bytes)
        throw Refusal(Result::InvalidValue, "{} asks for {} bytes of shared memory, but is allowed {}", function.name,
                      launch.shared_bytes, function.allowed_shared_bytes);
}

void run_kernel(const SimulatedFunction& function, SimulatedLaunch launch, std::span<const uint64_t> arguments) {
    const std::shared_ptr<const SimulatedModule> code = function.code.lock();
    if (!code) throw Refusal(Result::LaunchFailed, "the module of {} was unloaded before it ran", function.name);
    launch.arguments = arguments;
    ++machine().counts.kernels_run;
    try {
        code->launch(launch, machine().memory.allocations());
    } catch (const Error& error) {
        const std::string_view fault = error.what();
        throw Refusal(Result::LaunchFailed, "{}", fault.substr(fault.find(error.diagnostics().front().message)));
    }
}

Result failed(Result result, const char* cause) {
    ++machine().counts.failures;
    std::snprintf(last_cause.data(), last_cause.size(), "%s", cause);
    return result;
}

/// Makes one of those a function of the API.
template <auto function, typename... Parameters>
Result enter(Parameters... arguments) {
    const std::scoped_lock lock(machine().mutex);
    try {
        function(arguments...);
        return Result::Success;
    } catch (const Refusal& refusal) {
        return failed(refusal.result, refusal.what());
    } catch (const std::bad_alloc&) {
        return failed(Result::OutOfMemory, "the simulator ran out of memory");
    }
}

struct SimulatedApi : Api {
    SimulatedApi() {
        simulated = true;
#define MLN_CUDA_FUNCTION(member, name, suffix, ...) member.unchecked = &enter<&Simulated::member>;
#include "runtime/cuda/functions.def"
    }
};

}  // namespace

/// It is never destroyed, because a static Model may outlive any other static.
Machine& machine() {
    static Machine& only = *new Machine;
    return only;
}

void require_context() {
    if (context_depth == 0 || machine().retained == 0) throw Refusal(Result::InvalidContext, "no context is current");
}

void require_no_capture(std::string_view what) {
    require_context();
    for (const auto& [handle, stream] : machine().streams.all())
        if (stream->capture && stream->capture->thread == std::this_thread::get_id()) stream->forbid_in_capture(what);
}

void init(unsigned flags) {
    if (flags != 0) throw Refusal(Result::InvalidValue, "the flags must be 0");
}

void driver_version(int* version) {
    *version = simulated_version;
}

void error_name(Result result, const char** name) {
    *name = name_of(result);
}

void error_text(Result, const char** text) {
    *text = last_cause.data();
}

void device_count(int* count) {
    *count = 1;
}

void device_get(int* device, int ordinal) {
    require_device(ordinal);
    *device = ordinal;
}

void device_name(char* name, int room, int device) {
    require_device(device);
    std::snprintf(name, room, "the simulated GPU");
}

void device_attribute(int* value, DeviceAttribute attribute, int device) {
    require_device(device);
    switch (attribute) {
        case DeviceAttribute::CapabilityMajor: *value = simulated_capability / 10; return;
        case DeviceAttribute::CapabilityMinor: *value = simulated_capability % 10; return;
        case DeviceAttribute::MostSharedBytes: *value = most_shared_bytes(simulated_capability); return;
    }
    throw Refusal(Result::InvalidValue, "this attribute is not simulated");
}

void context_retain(ContextHandle* context, int device) {
    require_device(device);
    ++machine().retained;
    *context = primary_context();
}

void context_release(int device) {
    require_device(device);
    if (machine().retained == 0) throw Refusal(Result::InvalidContext, "the context is not retained");
    --machine().retained;
}

void context_push(ContextHandle context) {
    if (context != primary_context() || machine().retained == 0)
        throw Refusal(Result::InvalidContext, "there is no such context");
    ++context_depth;
}

void context_pop(ContextHandle* context) {
    if (context_depth == 0) throw Refusal(Result::InvalidContext, "no context is current");
    --context_depth;
    if (context) *context = primary_context();
}

void module_load(Module* loaded, const void* image, unsigned, JitOption*, void**) {
    require_no_capture("loading a module");
    try {
        *loaded = machine().modules.add(std::make_shared<const SimulatedModule>(whole_image(image)));
    } catch (const Error& error) {
        throw Refusal(Result::InvalidImage, "{}", error.diagnostics().front().message);
    }
}

void module_unload(Module loaded) {
    require_no_capture("unloading a module");
    machine().modules.remove(loaded);
    std::erase_if(machine().functions.all(), [](const auto& each) { return each.second->code.expired(); });
}

void module_function(Function* function, Module loaded, const char* name) {
    require_context();
    const std::shared_ptr<const SimulatedModule>& code = machine().modules.at(loaded);
    try {
        const SimulatedFunction found{code, name, code->argument_count(name)};
        *function = machine().functions.add(std::make_shared<SimulatedFunction>(found));
    } catch (const Error& error) {
        throw Refusal(Result::NotFound, "{}", error.diagnostics().front().message);
    }
}

void function_set(Function function, FunctionAttribute attribute, int value) {
    require_context();
    if (attribute != FunctionAttribute::MostDynamicSharedBytes)
        throw Refusal(Result::InvalidValue, "this attribute is not simulated");
    if (value < 0 || value > most_shared_bytes(simulated_capability))
        throw Refusal(Result::InvalidValue, "a block cannot have {} bytes of shared memory", value);
    machine().functions.at(function)->allowed_shared_bytes = value;
}

void launch(Function handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
            unsigned block_z, unsigned shared_bytes, Stream stream, void** addresses, void** extra) {
    require_context();
    const std::shared_ptr<const SimulatedFunction> function = machine().functions.at(handle);
    const SimulatedLaunch shape{function->name, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    check_limits(shape, *function);
    if (extra) throw Refusal(Result::InvalidValue, "packed arguments are not simulated");
    std::vector<uint64_t> arguments(function->argument_count);
    for (size_t i = 0; i < arguments.size(); ++i) {
        if (!addresses || !addresses[i])
            throw Refusal(Result::InvalidValue, "{} takes {} arguments, but gets {}", shape.entry, arguments.size(), i);
        std::memcpy(&arguments[i], addresses[i], sizeof(uint64_t));
    }
    enqueue(stream, [function, shape, arguments] { run_kernel(*function, shape, arguments); });
}

}  // namespace Simulated

const Api& simulated_driver() {
    static const Simulated::SimulatedApi api;
    return api;
}

int most_shared_bytes(int capability) {
    const int kibibytes = capability < 80                        ? 64
                          : capability == 80 || capability == 87 ? 163
                          : capability >= 90 && capability < 120 ? 227
                                                                 : 99;
    return kibibytes * 1024;
}

SimulatedCounts simulated_counts() {
    using Simulated::machine;
    const std::scoped_lock lock(machine().mutex);
    SimulatedCounts counts = machine().counts;
    counts.allocations = machine().memory.allocations().size();
    counts.graphs = machine().executables.all().size();
    return counts;
}

}  // namespace Mln::Cuda
