// The memory and streams behind the simulated driver. Nothing here locks: the driver does.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/cuda/api.hpp"
#include "runtime/simulator/simulator.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Cuda {

/// What a function of the simulated driver returns, and why.
struct Refusal : std::runtime_error {
    template <typename... Arguments>
    Refusal(Result result, fmt::format_string<Arguments...> format, Arguments&&... arguments)
        : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)), result(result) {}

    Result result;
};

class SimulatedMemory {
public:
    /// Every byte is 0xFF, which is a NaN in each float type.
    Address allocate(size_t bytes);
    void free(Address address);

    /// Refuses a range unless one allocation holds all of it.
    void check_device(Address address, size_t bytes) const;
    /// Refuses a range that touches any allocation.
    void check_host(const void* pointer, size_t bytes) const;

    const Allocations& allocations() const { return allocations_; }
    static size_t total_bytes();
    size_t free_bytes() const { return total_bytes() - used_; }

private:
    Allocations allocations_;
    size_t used_ = 0;
};

using Work = std::function<void()>;

/// Work runs as late as a GPU might run it: only when something waits for it. So a missing wait gives wrong results.
class SimulatedStream {
public:
    struct Capture {
        std::vector<Work> work;
        std::thread::id thread = std::this_thread::get_id();
        bool invalidated = false;
    };

    explicit SimulatedStream(bool blocking) : blocking(blocking) {}

    /// Queues the work, or captures it.
    void add(Work work);
    /// How much work has ever been queued.
    uint64_t end() const { return done_ + queue_.size(); }
    bool has_reached(uint64_t position) const { return done_ >= position; }
    /// A fault drops the rest of the queue. Unlike a GPU's, the stream can then be used again.
    void run_to(uint64_t position);

    /// Refuses something that cannot be captured, and spoils the capture as the real driver does.
    void forbid_in_capture(std::string_view what);

    const bool blocking;  ///< It and the default stream wait for each other.
    std::optional<Capture> capture;

private:
    std::deque<Work> queue_;
    uint64_t done_ = 0;
};

/// The objects of one kind, by handle. No handle is given out twice, so a stale one is always refused.
template <typename Handle, typename Object>
class Handles {
public:
    explicit Handles(const char* kind) : kind_(kind) {}

    Handle add(std::shared_ptr<Object> object) {
        return objects_.emplace(static_cast<Handle>(pointer_to(next_++)), std::move(object)).first->first;
    }
    const std::shared_ptr<Object>& at(Handle handle) const {
        const auto found = objects_.find(handle);
        if (found == objects_.end()) throw Refusal(Result::InvalidHandle, "there is no such {}", kind_);
        return found->second;
    }
    void remove(Handle handle) {
        at(handle);
        objects_.erase(handle);
    }
    std::map<Handle, std::shared_ptr<Object>>& all() { return objects_; }

private:
    const char* kind_;
    std::map<Handle, std::shared_ptr<Object>> objects_;
    Address next_ = 0x100;  ///< Small numbers name the default streams.
};

}  // namespace Mln::Cuda
