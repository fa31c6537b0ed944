#include "runtime/cuda/simulated_driver.hpp"

#include <elf.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <utility>

#include "runtime/cuda/simulated_gpu.hpp"

namespace Mln::Cuda {
namespace {

using Clock = std::chrono::steady_clock;
using SharedStream = std::shared_ptr<SimulatedStream>;

constexpr int simulated_capability = 90, simulated_version = 13000;

struct SimulatedFunction {
    std::weak_ptr<const SimulatedModule> code;
    std::string name;
    size_t argument_count;
    unsigned allowed_shared_bytes = default_shared_bytes;
};

struct SimulatedEvent {
    bool timed;
    SharedStream stream;  ///< Null until it is recorded.
    uint64_t position = 0;
    std::shared_ptr<Clock::time_point> time;
};

struct Machine {
    std::mutex mutex;  ///< Held through each call, and so while kernels run.
    int retained = 0;
    SimulatedMemory memory;
    SharedStream default_stream = std::make_shared<SimulatedStream>(false);
    Handles<Module, const SimulatedModule> modules{"module"};
    Handles<Function, SimulatedFunction> functions{"function"};
    Handles<Stream, SimulatedStream> streams{"stream"};
    Handles<Event, SimulatedEvent> events{"event"};
    Handles<Graph, std::vector<Work>> graphs{"graph"};
    Handles<Executable, std::vector<Work>> executables{"executable graph"};
    SimulatedCounts counts;
};

/// It is never destroyed, because a static Model may outlive any other static.
Machine& machine() {
    static Machine& only = *new Machine;
    return only;
}

thread_local int context_depth = 0;
/// Trivially destructible, for the same reason.
thread_local std::array<char, 8192> last_cause{};

void require_context() {
    if (context_depth == 0 || machine().retained == 0) throw Refusal(Result::InvalidContext, "no context is current");
}

void require_device(int device) {
    if (device != 0) throw Refusal(Result::InvalidDevice, "there is no device {}", device);
}

/// For what a thread may not do while it captures any stream.
void require_no_capture(std::string_view what) {
    require_context();
    for (const auto& [handle, stream] : machine().streams.all())
        if (stream->capture && stream->capture->thread == std::this_thread::get_id()) stream->forbid_in_capture(what);
}

const SharedStream& find_stream(Stream stream) {
    constexpr Address per_thread_default = 2;
    require_context();
    return address_of(stream) <= per_thread_default ? machine().default_stream : machine().streams.at(stream);
}

void follow(SimulatedStream& stream, const SharedStream& other, uint64_t position) {
    if (!other->has_reached(position)) stream.add([other, position] { other->run_to(position); });
}

void enqueue(Stream handle, Work work) {
    const SharedStream &stream = find_stream(handle), &default_stream = machine().default_stream;
    if (stream->blocking && !stream->capture) follow(*stream, default_stream, default_stream->end());
    for (const auto& [other_handle, other] : machine().streams.all()) {
        if (stream != default_stream || !other->blocking) continue;
        other->forbid_in_capture("using the default stream");
        follow(*stream, other, other->end());
    }
    stream->add(std::move(work));
}

/// `check` runs now, as the driver's does, and again with the work, by when the memory may have been freed.
void enqueue_checked(Stream stream, const Work& check, const Work& work) {
    require_context();
    check();
    enqueue(stream, [check, work] {
        check();
        work();
    });
}

// The functions of functions.def.

void init(unsigned flags) {
    if (flags != 0) throw Refusal(Result::InvalidValue, "the flags must be 0");
}

void driver_version(int* version) {
    *version = simulated_version;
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

ContextHandle primary_context() {
    return reinterpret_cast<ContextHandle>(&machine());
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

/// The API passes no length with an image. This one is an ELF file, which ends with its section headers.
std::string_view whole_image(const void* image) {
    const auto* bytes = static_cast<const char*>(image);
    if (std::strncmp(bytes, ELFMAG, SELFMAG) != 0)
        throw Refusal(Result::InvalidImage, "the image was not built for cuda-sim");
    Elf64_Ehdr header;
    std::memcpy(&header, bytes, sizeof header);
    return {bytes, header.e_shoff + size_t{header.e_shnum} * header.e_shentsize};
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

void memory_info(size_t* free, size_t* total) {
    require_context();
    *free = machine().memory.free_bytes();
    *total = SimulatedMemory::total_bytes();
}

void memory_allocate(Address* address, size_t bytes) {
    require_no_capture("allocating");
    *address = machine().memory.allocate(bytes);
}

/// NVIDIA's may wait for the GPU first, but does not promise to.
void memory_free(Address address) {
    require_no_capture("freeing");
    machine().memory.free(address);
}

void memory_set(Address to, unsigned char value, size_t bytes, Stream stream) {
    enqueue_checked(
        stream, [=] { machine().memory.check_device(to, bytes); }, [=] { std::memset(pointer_to(to), value, bytes); });
}

/// All of the host's memory behaves as pinned memory does: it is touched when the copy's turn comes.
void copy_with_host(void* to, const void* from, size_t bytes, Stream stream, const void* host) {
    find_stream(stream)->forbid_in_capture("copying to or from the host");
    machine().memory.check_host(host, bytes);
    const Address device = address_of(host == to ? from : to);
    enqueue_checked(
        stream, [=] { machine().memory.check_device(device, bytes); }, [=] { std::memcpy(to, from, bytes); });
}

void copy_to_device(Address to, const void* from, size_t bytes, Stream stream) {
    copy_with_host(pointer_to(to), from, bytes, stream, from);
}

void copy_to_host(void* to, Address from, size_t bytes, Stream stream) {
    copy_with_host(to, pointer_to(from), bytes, stream, to);
}

void copy_on_device(Address to, Address from, size_t bytes, Stream stream) {
    const auto check = [=] {
        machine().memory.check_device(to, bytes);
        machine().memory.check_device(from, bytes);
        if (to < from + bytes && from < to + bytes) throw Refusal(Result::InvalidValue, "the copy's two sides overlap");
    };
    enqueue_checked(stream, check, [=] { std::memcpy(pointer_to(to), pointer_to(from), bytes); });
}

void stream_create(Stream* stream, unsigned flags) {
    require_context();
    *stream = machine().streams.add(std::make_shared<SimulatedStream>(flags != stream_non_blocking));
}

/// Its work goes on, for whoever waits for an event in it.
void stream_destroy(Stream stream) {
    find_stream(stream)->forbid_in_capture("destroying the stream");
    machine().streams.remove(stream);
}

void stream_synchronize(Stream handle) {
    require_no_capture("waiting");
    const SharedStream& stream = find_stream(handle);
    stream->forbid_in_capture("waiting");
    enqueue(handle, [] {});
    stream->run_to(stream->end());
}

void stream_wait(Stream handle, Event event, unsigned) {
    SimulatedStream& stream = *find_stream(handle);
    stream.forbid_in_capture("waiting for an event");
    if (const SimulatedEvent& awaited = *machine().events.at(event); awaited.stream)
        follow(stream, awaited.stream, awaited.position);
}

void event_create(Event* event, unsigned flags) {
    require_context();
    *event = machine().events.add(std::make_shared<SimulatedEvent>(SimulatedEvent{!(flags & event_without_timing)}));
}

void event_destroy(Event event) {
    require_context();
    machine().events.remove(event);
}

void event_record(Event handle, Stream stream) {
    find_stream(stream)->forbid_in_capture("recording an event");
    SimulatedEvent& event = *machine().events.at(handle);
    const auto time = std::make_shared<Clock::time_point>();
    enqueue(stream, [time] { *time = Clock::now(); });
    event = {event.timed, find_stream(stream), find_stream(stream)->end(), time};
}

void event_synchronize(Event handle) {
    require_no_capture("waiting");
    if (const SimulatedEvent& event = *machine().events.at(handle); event.stream) event.stream->run_to(event.position);
}

Clock::time_point time_of(Event handle) {
    const SimulatedEvent& event = *machine().events.at(handle);
    if (!event.timed || !event.stream) throw Refusal(Result::InvalidHandle, "the event has no time");
    if (!event.stream->has_reached(event.position)) throw Refusal(Result::NotReady, "the event has not happened yet");
    return *event.time;
}

void event_elapsed(float* milliseconds, Event start, Event end) {
    require_context();
    *milliseconds = std::chrono::duration<float, std::milli>(time_of(end) - time_of(start)).count();
}

void capture_begin(Stream handle, CaptureMode) {
    const SharedStream& stream = find_stream(handle);
    if (stream == machine().default_stream) throw Refusal(Result::CaptureUnsupported, "it is the default stream");
    if (stream->capture) throw Refusal(Result::IllegalState, "the stream is capturing already");
    stream->capture = SimulatedStream::Capture{};
}

void capture_end(Stream handle, Graph* graph) {
    SimulatedStream& stream = *find_stream(handle);
    if (!stream.capture) throw Refusal(Result::IllegalState, "the stream is not capturing");
    if (stream.capture->thread != std::this_thread::get_id())
        throw Refusal(Result::CaptureWrongThread, "another thread began the capture");
    SimulatedStream::Capture capture = *std::exchange(stream.capture, std::nullopt);
    *graph = nullptr;
    if (capture.invalidated) throw Refusal(Result::CaptureInvalidated, "an earlier error spoiled the capture");
    *graph = machine().graphs.add(std::make_shared<std::vector<Work>>(std::move(capture.work)));
}

void capture_status(Stream stream, CaptureStatus* status) {
    const std::optional<SimulatedStream::Capture>& capture = find_stream(stream)->capture;
    *status = !capture               ? CaptureStatus::None
              : capture->invalidated ? CaptureStatus::Invalidated
                                     : CaptureStatus::Active;
}

void graph_destroy(Graph graph) {
    require_context();
    machine().graphs.remove(graph);
}

void graph_instantiate(Executable* executable, Graph graph, unsigned long long) {
    require_no_capture("instantiating a graph");
    *executable = machine().executables.add(machine().graphs.at(graph));
    ++machine().counts.graphs_built;
}

void executable_destroy(Executable executable) {
    require_context();
    machine().executables.remove(executable);
}

void executable_launch(Executable executable, Stream stream) {
    find_stream(stream)->forbid_in_capture("launching a graph");
    enqueue(stream, [graph = machine().executables.at(executable)] {
        for (const Work& work : *graph) work();
    });
    ++machine().counts.graphs_launched;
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
#define MLN_CUDA_FUNCTION(member, name, suffix, ...) member.unchecked = &enter<&Cuda::member>;
#include "runtime/cuda/functions.def"
    }
};

}  // namespace

const Api& simulated_driver() {
    static const SimulatedApi api;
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
    const std::scoped_lock lock(machine().mutex);
    SimulatedCounts counts = machine().counts;
    counts.allocations = machine().memory.allocations().size();
    counts.graphs = machine().executables.all().size();
    return counts;
}

}  // namespace Mln::Cuda
