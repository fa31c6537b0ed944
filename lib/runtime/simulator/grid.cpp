#include "runtime/simulator/grid.hpp"

#include <cstring>
#include <deque>
#include <exception>
#include <utility>

#include "runtime/simulator/fiber.hpp"
#include "runtime/simulator/memory.hpp"
#include "runtime/simulator/warp.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Simulator {
namespace {

/// Lends the calling thread's fibers to one launch. They outlive it, since making one takes system calls.
class Fibers {
public:
    explicit Fibers(size_t local_bytes) {
        // For spilled registers, the services, and throwing.
        const size_t needed = local_bytes + (size_t{256} << 10);
        if (needed > stack_bytes) {
            all.clear();
            stack_bytes = 2 * needed;
        }
        idle_.reserve(all.size());
        for (Fiber& fiber : all) idle_.push_back(&fiber);
    }

    Fiber* take() {
        if (idle_.empty()) return &all.emplace_back(stack_bytes);
        Fiber* fiber = idle_.back();
        idle_.pop_back();
        return fiber;
    }

    void give_back(Fiber* fiber) { idle_.push_back(fiber); }

private:
    static inline thread_local std::deque<Fiber> all;
    static inline thread_local size_t stack_bytes = 0;
    std::vector<Fiber*> idle_;
};

/// Where a thread has stopped. With neither member, it has returned.
struct Stop {
    const WarpInstruction* instruction = nullptr;
    uint32_t barrier = 0;  ///< Counted from 1 in the entry's code.

    bool operator==(const Stop&) const = default;
};

std::string describe(const Stop& stop) {
    if (stop.instruction) return fmt::format("is at {}", instruction_name(stop.instruction->operation));
    return stop.barrier != 0 ? fmt::format("is at barrier {}", stop.barrier) : "has returned";
}

struct Thread {
    Triple position;
    Fiber* fiber = nullptr;  ///< From its start until it returns.
    Stop stop;
    LaneWords* words = nullptr;
};

class Grid : Services {
public:
    Grid(const Entry& entry, const SimulatedLaunch& launch, const Allocations& allocations)
        : Services{.read_global = service<&Memory::read_global>,
                   .write_global = service<&Memory::write_global>,
                   .atomic_global = service<&Memory::atomic_global>,
                   .read_shared = service<&Memory::read_shared>,
                   .write_shared = service<&Memory::write_shared>,
                   .copy_async = service<&Memory::copy_async>,
                   .commit_copies = service<&Memory::commit_copies>,
                   .wait_for_copies = service<&Memory::wait_for_copies>,
                   .barrier = stop_at_barrier,
                   .warp = stop_at_instruction,
                   .fault = stop_at_fault,
                   .ntid = launch.block,
                   .nctaid = launch.grid},
          memory_(entry, launch, allocations),
          entry_(entry),
          launch_(launch),
          fibers_(entry.local_bytes),
          threads_(size_t{ntid[0]} * ntid[1] * ntid[2]) {
        for (size_t i = 0; i < threads_.size(); ++i) threads_[i].position = coordinates(i, ntid);
    }

    void run() {
        try {
            for (uint64_t block = 0; block < uint64_t{nctaid[0]} * nctaid[1] * nctaid[2]; ++block) {
                ctaid = coordinates(block, nctaid);
                memory_.start_block();
                entry_.cooperates ? run_in_turns() : run_in_sequence();
            }
        } catch (const Error& error) {
            fail("simulated GPU fault in {}, block {}, thread {}: {}", launch_.entry, to_string(ctaid),
                 to_string(threads_[current_].position), error.diagnostics().front().message);
        }
    }

private:
    static Grid& of(Services* services) { return *static_cast<Grid*>(services); }

    /// Nothing can unwind a kernel's frames. So a fault is caught on the fiber, which is then left for good.
    template <typename Action>
    auto guarded(Action action) {
        try {
            return action();
        } catch (...) {
            failure_ = std::current_exception();
        }
        while (true) running_->suspend();
    }

    template <auto method, typename Result, typename... Arguments>
    static Result service(Services* services, Arguments... arguments) {
        Grid& grid = of(services);
        return grid.guarded([&] { return (grid.memory_.*method)(arguments...); });
    }

    static void stop_at_fault(Services* services, const char* message) {
        of(services).guarded([&] { fail("{}", message); });
    }

    static void stop_at_barrier(Services* services, uint32_t place) { of(services).stop({.barrier = place}, nullptr); }

    static void stop_at_instruction(Services* services, const WarpInstruction* instruction, LaneWords* words) {
        of(services).stop({.instruction = instruction}, words);
    }

    void stop(const Stop& stop, LaneWords* words) {
        threads_[current_].stop = stop;
        threads_[current_].words = words;
        running_->suspend();
    }

    void switch_to(uint32_t thread) {
        current_ = thread;
        memory_.switch_to(thread);
    }

    void run_kernel() {
        tid = threads_[current_].position;
        entry_.run(this, launch_.arguments.data());
    }

    void run_every_thread() {
        for (uint32_t thread = 0; thread < threads_.size(); ++thread) {
            switch_to(thread);
            run_kernel();
        }
    }

    template <void (Grid::*body)()>
    void start() {
        running_->start([](void* grid) { (static_cast<Grid*>(grid)->*body)(); }, this);
    }

    /// Threads that never wait for each other share one fiber, which is only there to be left at a fault.
    void run_in_sequence() {
        running_ = fibers_.take();
        start<&Grid::run_every_thread>();
        if (failure_) std::rethrow_exception(failure_);
        fibers_.give_back(running_);
    }

    void run_in_turns() {
        const auto count = static_cast<uint32_t>(threads_.size());
        do {
            for (uint32_t first = 0; first < count; first += warp_size)
                run_warp(first, std::min(first + warp_size, count));
            require_same_stop(0, count, "a barrier must be reached by the whole block");
            memory_.pass_barrier();
        } while (threads_[0].stop.barrier != 0);
    }

    /// Until each lane is at a barrier or has returned.
    void run_warp(uint32_t first, uint32_t end) {
        while (true) {
            const WarpInstruction* instruction = nullptr;
            for (uint32_t thread = first; thread < end; ++thread) {
                advance(thread);
                if (!instruction) instruction = threads_[thread].stop.instruction;
            }
            if (!instruction) return;
            require_same_stop(first, end, "a warp instruction must be reached by all 32 lanes");
            if (end - first < warp_size)
                fail("{} in a warp of {} lanes; it needs all 32 lanes", describe(threads_[first].stop), end - first);
            execute(*instruction, first);
        }
    }

    void advance(uint32_t number) {
        switch_to(number);
        Thread& thread = threads_[number];
        thread.stop = {};
        if (thread.fiber) {
            running_ = thread.fiber;
            running_->resume();
        } else {
            running_ = thread.fiber = fibers_.take();
            start<&Grid::run_kernel>();
        }
        if (failure_) std::rethrow_exception(failure_);
        if (thread.stop == Stop{}) fibers_.give_back(std::exchange(thread.fiber, nullptr));
    }

    void require_same_stop(uint32_t first, uint32_t end, const char* rule) {
        const Thread& leader = threads_[first];
        for (uint32_t thread = first + 1; thread < end; ++thread) {
            if (threads_[thread].stop == leader.stop) continue;
            switch_to(thread);
            const std::string here = describe(threads_[thread].stop), there = describe(leader.stop);
            fail("{} while thread {} {}; {}", here, to_string(leader.position), here == there ? "is at another" : there,
                 rule);
        }
    }

    void execute(const WarpInstruction& instruction, uint32_t first) {
        Warp lanes;
        for (uint32_t lane = 0; lane < warp_size; ++lane) lanes[lane] = threads_[first + lane].words;
        switch_to(first);
        switch (instruction.operation) {
            case WarpOperation::ShuffleButterfly: return shuffle_butterfly(lanes);
            case WarpOperation::LoadMatrices:
            case WarpOperation::LoadMatricesTransposed: return load_matrices(instruction, lanes, first);
            case WarpOperation::MultiplyF16:
            case WarpOperation::MultiplyBF16: return multiply_matrices(lanes, instruction);
        }
    }

    void load_matrices(const WarpInstruction& instruction, const Warp& lanes, uint32_t first) {
        MatrixRows rows;
        for (uint32_t lane = 0; lane < instruction.valid_addresses; ++lane) {
            switch_to(first + lane);
            const uint32_t address = lanes[lane]->front();
            if (lane < instruction.size * rows_per_matrix)
                std::memcpy(&rows[lane], memory_.read_matrix_row(address), sizeof rows[lane]);
            else
                memory_.check_matrix_row(address);
        }
        const bool transposed = instruction.operation == WarpOperation::LoadMatricesTransposed;
        distribute_matrices(lanes, rows, instruction.size, transposed);
    }

    Memory memory_;
    const Entry& entry_;
    const SimulatedLaunch& launch_;
    Fibers fibers_;
    std::vector<Thread> threads_;
    uint32_t current_ = 0;
    Fiber* running_ = nullptr;
    std::exception_ptr failure_;
};

}  // namespace

void run_grid(const Entry& entry, const SimulatedLaunch& launch, const Allocations& allocations) {
    Grid(entry, launch, allocations).run();
}

}  // namespace Mln::Simulator
