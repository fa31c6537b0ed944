// The simulated driver's functions for memory, streams, events and graphs.
#include <cstring>
#include <utility>

#include "runtime/cuda/simulated_machine.hpp"

namespace Mln::Cuda::Simulated {
namespace {

const SharedStream& find_stream(Stream stream) {
    constexpr Address per_thread_default = 2;
    require_context();
    return address_of(stream) <= per_thread_default ? machine().default_stream : machine().streams.at(stream);
}

void follow(SimulatedStream& stream, const SharedStream& other, uint64_t position) {
    if (!other->has_reached(position)) stream.add([other, position] { other->run_to(position); });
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

/// All of the host's memory behaves as pinned memory does: it is touched when the copy's turn comes.
void copy_with_host(void* to, const void* from, size_t bytes, Stream stream, const void* host) {
    find_stream(stream)->forbid_in_capture("copying to or from the host");
    machine().memory.check_host(host, bytes);
    const Address device = address_of(host == to ? from : to);
    enqueue_checked(
        stream, [=] { machine().memory.check_device(device, bytes); }, [=] { std::memcpy(to, from, bytes); });
}

Clock::time_point time_of(Event handle) {
    const SimulatedEvent& event = *machine().events.at(handle);
    if (!event.timed || !event.stream) throw Refusal(Result::InvalidHandle, "the event has no time");
    if (!event.stream->has_reached(event.position)) throw Refusal(Result::NotReady, "the event has not happened yet");
    return *event.time;
}

}  // namespace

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

}  // namespace Mln::Cuda::Simulated
