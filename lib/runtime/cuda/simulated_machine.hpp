// The simulated driver's one state, and its functions, which throw a Refusal where the API returns an error.
#pragma once

#include <chrono>
#include <mutex>

#include "runtime/cuda/simulated_driver.hpp"
#include "runtime/cuda/simulated_gpu.hpp"

namespace Mln::Cuda::Simulated {

using Clock = std::chrono::steady_clock;
using SharedStream = std::shared_ptr<SimulatedStream>;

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

Machine& machine();

void require_context();
/// For what a thread may not do while it captures any stream.
void require_no_capture(std::string_view what);
/// Puts work on a stream, after any that the default stream's rules make it follow.
void enqueue(Stream handle, Work work);

#define MLN_CUDA_FUNCTION(member, name, suffix, ...) void member(__VA_ARGS__);
#include "runtime/cuda/functions.def"

}  // namespace Mln::Cuda::Simulated
