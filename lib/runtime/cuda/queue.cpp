#include "runtime/cuda/queue.hpp"

#include "support/diagnostic.hpp"

namespace Mln::Cuda {

Queue::Queue(const DeviceModel& model)
    : context_(*model.context()),
      api_(model.api()),
      own_stream_(make_stream(model.context())),
      stream_(own_stream_.get()),
      finished_(make_event(model.context(), event_without_timing)),
      start_(make_event(model.context(), 0)),
      end_(make_event(model.context(), 0)),
      commands_(model),
      graphs_(model.context()) {}

Queue::~Queue() {
    const Current current(context_, std::nothrow);
    if (!current) return;
    api_.event_synchronize.unchecked(finished_.get());
    api_.stream_synchronize.unchecked(own_stream_.get());
}

void Queue::open(std::optional<Stream> stream) {
    if (stream) {
        CaptureStatus status = CaptureStatus::None;
        api_.capture_status(*stream, &status);
        if (status != CaptureStatus::None)
            throw Error(Diagnostic{"the stream is being captured into a graph",
                                   {},
                                   {"a session makes its own graphs, and may move the memory that they use"}});
        if (on_own_stream()) api_.event_record(finished_.get(), stream_);
    }
    // Equal handles of a caller's need not be one stream: it may be a new one, or each thread's own default.
    const Stream next = stream.value_or(own_stream_.get());
    if (stream || !on_own_stream()) api_.stream_wait(next, finished_.get(), 0);
    stream_ = next;
}

void Queue::close() {
    flush();
    if (!on_own_stream()) api_.event_record(finished_.get(), stream_);
}

void Queue::abandon() noexcept {
    commands_.forget();
    api_.stream_synchronize.unchecked(stream_);
}

Commands& Queue::commands() {
    // A long loop should not keep the GPU idle, or make one huge graph.
    constexpr size_t longest_run = 1024;
    if (commands_.count() >= longest_run) flush();
    return commands_;
}

void Queue::flush() {
    if (commands_.count() == 0) return;
    if (timing_)
        timed_milliseconds_ += milliseconds_on(stream_, [this] { commands_.issue(stream_); });
    else if (const Executable graph = graphs_.graph_for(commands_))
        api_.executable_launch(graph, stream_);
    else
        commands_.issue(stream_);
    commands_.forget();
}

void Queue::upload(void* to, const void* from, size_t bytes) {
    flush();
    api_.copy_to_device(address_of(to), from, bytes, stream_);
}

void Queue::download(void* to, const void* from, size_t bytes) {
    flush();
    api_.copy_to_host(to, address_of(from), bytes, stream_);
}

void Queue::synchronize() {
    flush();
    api_.stream_synchronize(stream_);
}

void Queue::wait() {
    const Current current(context_);
    if (on_own_stream())
        api_.stream_synchronize(stream_);
    else
        api_.event_synchronize(finished_.get());
}

double Queue::milliseconds_of(const std::function<void()>& calls) {
    wait();
    const Current current(context_);
    return milliseconds_on(own_stream_.get(), calls);
}

double Queue::milliseconds_on(Stream stream, const std::function<void()>& work) {
    api_.event_record(start_.get(), stream);
    work();
    api_.event_record(end_.get(), stream);
    api_.event_synchronize(end_.get());
    float milliseconds = 0;
    api_.event_elapsed(&milliseconds, start_.get(), end_.get());
    return milliseconds;
}

}  // namespace Mln::Cuda
