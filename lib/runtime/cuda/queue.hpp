// Puts one session's work on streams, in order, whichever stream each call names.
#pragma once

#include <functional>
#include <optional>

#include "runtime/cuda/graph_cache.hpp"

namespace Mln::Cuda {

/// A call's work comes between `open` and `close` or `abandon`, while the context is current.
class Queue {
public:
    explicit Queue(const DeviceModel& model);
    /// Waits for what is still running.
    ~Queue();

    /// The work will follow that of all earlier calls. No stream means the queue's own.
    void open(std::optional<Stream> stream);
    /// Sends off what is collected, without waiting.
    void close();
    /// Drops what is collected, and waits until the GPU has left the caller's memory alone.
    void abandon() noexcept;

    /// Where to add the next command.
    Commands& commands();
    /// Ends the run of commands, and sends it off.
    void flush();
    /// Each ends the run. The host's memory is in use until `synchronize` returns.
    void upload(void* to, const void* from, size_t bytes);
    void download(void* to, const void* from, size_t bytes);
    void synchronize();
    void forget_graphs() { graphs_.clear(); }

    /// Waits for all closed calls.
    void wait();

    /// While it is on, each run is timed by events and waited for.
    void set_timing(bool timing) { timing_ = timing; }
    /// What the runs took since it was last asked.
    double take_milliseconds() { return std::exchange(timed_milliseconds_, 0); }
    /// What the GPU takes for the calls that `calls` makes on the queue's own stream.
    double milliseconds_of(const std::function<void()>& calls);

private:
    bool on_own_stream() const { return stream_ == own_stream_.get(); }
    double milliseconds_on(Stream stream, const std::function<void()>& work);

    const Context& context_;
    const Api& api_;
    Owned<Stream> own_stream_;
    Stream stream_;          ///< Of the latest call. A caller's may have been destroyed since.
    Owned<Event> finished_;  ///< Recorded after each call on a caller's stream.
    Owned<Event> start_, end_;
    Commands commands_;
    GraphCache graphs_;
    bool timing_ = false;
    double timed_milliseconds_ = 0;
};

}  // namespace Mln::Cuda
