// Modules that run in the sandbox: what they compute, and how each of their faults ends.
#include "runtime/sandbox/sandbox.hpp"

#include <pthread.h>
#include <sys/time.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstring>
#include <sstream>
#include <thread>

#include "application/wat.hpp"
#include "runtime/sandbox/abi.h"
#include "support/error_of.hpp"

namespace Mln {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Pair;

// clang-format off
enum Task : uint32_t {
    Count, Load, LoadFar, LoadUnused, Store, Fill, Copy, Init, Grow, GrowAndUse, Divide, Truncate, Unreachable,
    Indirect, Ask, Sum, Endless, Wide, Linear, LinearLeaf, Round, Fused, Spin, SpinByTable, SpinOuter, Fork,
    FillForever, CopyForever, FillTableForever, AskForever, FloatSum, GrowTable,
};
// clang-format on

constexpr uint32_t page = 1 << 16;
const Path folder = MLN_SOURCE_DIR "/test/application";

std::string tasks_text() {
    std::istringstream lines(read_file(folder / "sandbox_tasks.wat"));
    std::string text;
    for (std::string line; std::getline(lines, line);) {
        const size_t number = line.find("NUMBER");
        for (int copy = 0; copy < (line.ends_with(";; repeated") ? 200 : 1); ++copy)
            text += (number == line.npos ? line : std::string(line).replace(number, 6, std::to_string(copy))) + "\n";
    }
    return text;
}

const SandboxCode& tasks_code() {
    static const SandboxCode code(translation_of(tasks_text()));
    return code;
}

struct Guest {
    explicit Guest(size_t memory_limit = 16 << 20, const SandboxCode& code = tasks_code())
        : sandbox(code, memory_limit, [this](uint32_t kind, uint32_t word) {
              return kind == 0 ? arguments.at(word) : kind == 1 ? result = word : asked(word);
          }) {}

    uint32_t run(Task task, uint32_t a = 0, uint32_t b = 0, uint32_t c = 0) {
        arguments = {a, b, c};
        sandbox.enter(task, interrupt);
        return result;
    }

    std::pair<int, std::string> fault(Task task, uint32_t a = 0, uint32_t b = 0, uint32_t c = 0) {
        try {
            return {MLN_OK, std::to_string(run(task, a, b, c))};
        } catch (const Fault& fault) {
            return {fault.status(), fault.what()};
        }
    }

    std::string_view text(uint32_t address, size_t bytes) {
        return {reinterpret_cast<const char*>(sandbox.memory(address, bytes).data()), bytes};
    }

    std::array<uint32_t, 3> arguments{};
    uint32_t result = 0;
    std::function<uint32_t(uint32_t)> asked = [](uint32_t) { return 0; };
    Interrupt interrupt;
    Sandbox sandbox;
};

auto is_trap(const std::string& text) {
    return Pair(MLN_TRAPPED, HasSubstr(text));
}

uint32_t bits(float value) {
    return std::bit_cast<uint32_t>(value);
}

TEST(Sandbox, InitialisesOnceAndKeepsEachInstanceApart) {
    Guest first, second;
    EXPECT_EQ(first.run(Count), 101);
    EXPECT_EQ(first.run(Count), 102);
    first.run(Store, 5000, 0x64636261);
    EXPECT_EQ(second.run(Count), 101);
    EXPECT_EQ(first.text(5000, 6), "abcdve");
    EXPECT_EQ(second.text(5000, 6), "active");
}

TEST(Sandbox, ChecksEveryAccess) {
    const auto out_of_bounds = is_trap("out of the bounds");
    EXPECT_EQ(Guest().run(Load, page - 4), 0);
    for (const uint32_t address : {page - 3, page, 1u << 31, -4u, -1u})
        for (const Task task : {Load, LoadUnused, Store}) EXPECT_THAT(Guest().fault(task, address), out_of_bounds);
    EXPECT_THAT(Guest().fault(LoadFar, 0x10), out_of_bounds) << "the sum wraps to 0 in 32 bits";

    for (const Task task : {Fill, Copy, Init}) {
        EXPECT_EQ(Guest().run(task, page - 7, 0, 7), 0);
        EXPECT_EQ(Guest().run(task, page, 0, 0), 0);
        EXPECT_THAT(Guest().fault(task, page - 6, 0, 7), out_of_bounds);
        EXPECT_THAT(Guest().fault(task, page + 1, 0, 0), out_of_bounds);
        EXPECT_THAT(Guest().fault(task, -1u, 0, 2), out_of_bounds);
        EXPECT_THAT(Guest().fault(task, 2, 2, -1u), out_of_bounds);
    }
    for (const Task task : {Copy, Init})
        for (const uint32_t source : {page - 1, -1u}) EXPECT_THAT(Guest().fault(task, 0, source, 2), out_of_bounds);
    EXPECT_THAT(Guest().fault(Init, 0, 1, 7), out_of_bounds);
}

TEST(Sandbox, FillsAndCopiesAsTheCLibraryDoes) {
    Guest guest;
    guest.run(Grow, 3);
    std::string expected(size_t{4} * page, 0);
    for (size_t at = 0; at < expected.size(); ++at) expected[at] = static_cast<char>(at * at / 7);
    const std::string pattern = expected;
    const auto start = [&] {
        expected = pattern;
        std::memcpy(guest.sandbox.memory(0, pattern.size()).data(), pattern.data(), pattern.size());
    };
    std::vector<uint32_t> sizes = {255, 1000, page, page + 1, 2 * page + 77};
    for (uint32_t size = 0; size <= 130; ++size) sizes.push_back(size);
    for (const uint32_t size : sizes) {
        for (const uint32_t to : {3, 437, 499, 500, 501, 564, 70001}) {
            start();
            guest.run(Copy, to, 500, size);
            std::memmove(&expected[to], &expected[500], size);
            ASSERT_TRUE(guest.text(0, expected.size()) == expected) << size << " bytes to " << to;
        }
        guest.run(Fill, 9, 0x1a5, size);
        std::memset(&expected[9], 0xa5, size);
        ASSERT_TRUE(guest.text(0, expected.size()) == expected) << size << " bytes";
    }
}

TEST(Sandbox, RoundsAsTheCLibraryDoes) {
    Guest guest;
    guest.run(Count);
    for (const double size : {0.0, 1e-310, 0.3, 0.49999999999999994, 0.5, 0.7, 1.0, 1.5, 2.5, 8388607.5, 0x1p52 - 0.5,
                              0x1p52, 0x1p52 + 1, 1e30, HUGE_VAL})
        for (const double x : {size, -size}) {
            std::memcpy(guest.sandbox.memory(8000, 8).data(), &x, 8);
            guest.run(Round);
            const auto y = static_cast<float>(x);
            const std::array<double, 8> expected = {std::floor(x), std::ceil(x), std::trunc(x), std::nearbyint(x),
                                                    std::floor(y), std::ceil(y), std::trunc(y), std::nearbyint(y)};
            EXPECT_EQ(guest.text(8008, 64), std::string_view(reinterpret_cast<const char*>(&expected), 64)) << x;
        }
}

TEST(Sandbox, NamesEachKindOfTrap) {
    EXPECT_EQ(Guest().run(Divide, -12u, 4), -3u);
    EXPECT_THAT(Guest().fault(Divide, 1, 0), is_trap("by zero"));
    EXPECT_THAT(Guest().fault(Divide, 1u << 31, -1u), is_trap("overflowed"));
    EXPECT_THAT(Guest().fault(Truncate, bits(3e9f)), is_trap("overflowed"));
    EXPECT_THAT(Guest().fault(Truncate, bits(NAN)), is_trap("NaN"));
    EXPECT_THAT(Guest().fault(Unreachable), is_trap("unreachable"));
    EXPECT_EQ(Guest().run(Indirect, Count), 101) << "two types that are equal are one";
    for (const uint32_t index : {62u, 63u, 64u, -1u})
        EXPECT_THAT(Guest().fault(Indirect, index), is_trap("function pointer"));
}

TEST(Sandbox, RefusesACallAfterAFailure) {
    Guest guest;
    guest.fault(Unreachable);
    EXPECT_THROW(guest.run(Count), std::logic_error);
}

TEST(Sandbox, GrowsInPlaceUpToItsLimit) {
    Guest guest(4 * page + 100);
    guest.run(Count);
    const std::byte* start = guest.sandbox.memory(0, page).data();
    EXPECT_EQ(guest.run(GrowAndUse), 7);
    EXPECT_EQ(guest.run(Grow, 1), 3);
    EXPECT_EQ(guest.run(Grow, 0), 4);
    EXPECT_EQ(guest.sandbox.memory(0, size_t{4} * page).data(), start);
    EXPECT_THAT(guest.fault(Grow, 1),
                Pair(MLN_MEMORY_LIMIT, HasSubstr("327680 bytes of memory, and its limit is 262244")));

    for (const size_t limit : {0u, page - 1})
        EXPECT_THAT(Guest(limit).fault(Count), Pair(MLN_MEMORY_LIMIT, HasSubstr("starts with 65536")));
    for (const uint32_t pages : {65535u, 65536u, -1u})
        EXPECT_EQ(Guest(SIZE_MAX).fault(Grow, pages).first, MLN_MEMORY_LIMIT);

    Guest largest(SIZE_MAX);
    EXPECT_EQ(largest.run(Grow, 65534), 1);
    largest.run(Store, -page - 4, 9);
    EXPECT_EQ(largest.run(Load, -page - 4), 9);
    EXPECT_THAT(largest.fault(Load, -page - 3), is_trap("out of the bounds"));
}

TEST(Sandbox, FailsGrowthBeyondTheModulesOwnMaximumAndOfTables) {
    // It has no import and no global, either.
    Guest guest(SIZE_MAX,
                SandboxCode(translation_of(R"((module (memory (export "memory") 1 2) (func (export "_initialize"))
        (func (export "mln_enter") (param i32) (i32.store (i32.const 0) (memory.grow (i32.const 1))))))")));
    guest.run(Count);
    EXPECT_EQ(guest.text(0, 4), std::string_view("\1\0\0\0", 4));
    guest.run(Count);
    EXPECT_EQ(guest.text(0, 4), "\xff\xff\xff\xff");

    EXPECT_EQ(Guest().run(GrowTable, 0), 50000);
    EXPECT_EQ(Guest().run(GrowTable, 1), -1u);
}

TEST(Sandbox, RunsWhatClangSeldomWrites) {
    Guest guest(page, SandboxCode(translation_of(R"((module
        (import "mln" "request" (func $request (param i32 i32) (result i32)))
        (memory (export "memory") 1) (table $functions 2 funcref) (table $others 1 externref)
        (elem $passive func $pair)
        (func $pair (param i32) (result i32 i32) (return (i32.const 3) (local.get 0)))
        (func $start (table.init $functions $passive (i32.const 0) (i32.const 0) (i32.const 1)))
        (start $start)
        (func (export "_initialize") (table.copy $functions $functions (i32.const 1) (i32.const 0) (i32.const 1)))
        (func (export "mln_enter") (param i32)
          (i32.const 1) (i32.const 0)
          (loop (param i32) (result i32)
            (call_indirect $functions (param i32) (result i32 i32) (i32.const 1))
            i32.add
            (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
          (i32.add (ref.is_null (table.get $others (i32.const 0))))
          (drop (call $request)))))")));
    guest.sandbox.enter(100'000, guest.interrupt);
    EXPECT_EQ(guest.result, 300'001);
}

TEST(Sandbox, ChecksWhatIsHandedOver) {
    Guest guest;
    EXPECT_THROW(guest.sandbox.memory(0, 1), Fault) << "there is no memory yet";
    guest.run(Count);
    EXPECT_EQ(guest.sandbox.memory(page - 1, 1).size(), 1);
    EXPECT_TRUE(guest.sandbox.memory(page, 0).empty());
    const std::vector<std::pair<uint32_t, uint64_t>> outside = {
        {page - 1, 2}, {page + 1, 0}, {-1u, 2}, {0, uint64_t{1} << 32}, {2, UINT64_MAX}};
    for (const auto& range : outside)
        EXPECT_THAT(message_of([&] { guest.sandbox.memory(range.first, range.second); }),
                    HasSubstr("but its memory has 65536 bytes"));
}

TEST(Sandbox, StopsRecursionWhateverTheThreadsStack) {
    tasks_code();
    const auto recurse = [](void*) -> void* {
        EXPECT_EQ(Guest().run(Sum, 50000, 1), 1250025000);
        for (const Task task : {Endless, Wide, Sum})
            EXPECT_THAT(Guest().fault(task, task == Sum ? -1u : 0), Pair(MLN_STACK_OVERFLOW, HasSubstr("call stack")));
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    pthread_t thread;
    ASSERT_EQ(pthread_create(&thread, &attributes, recurse, nullptr), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

TEST(Sandbox, TellsAnOverflowOfTheStackInItsMemory) {
    const auto overflow = Pair(MLN_STACK_OVERFLOW, HasSubstr("stack of 4096 bytes in its memory"));
    for (const uint32_t frame : {16, 48, 1 << 20}) EXPECT_THAT(Guest().fault(Linear, frame), overflow);
    EXPECT_THAT(Guest().fault(LinearLeaf), overflow);
}

TEST(Sandbox, AnswersOnTheCallersStackAtAnyDepth) {
    Guest guest;
    std::vector<const void*> frames;
    guest.asked = [&](uint32_t) {
        frames.push_back(__builtin_frame_address(0));
        return 0;
    };
    guest.run(Sum, 1, 1);
    guest.run(Sum, 50000, 1);
    ASSERT_EQ(frames.size(), 2);
    EXPECT_EQ(frames[0], frames[1]);
}

TEST(Sandbox, PassesOnWhatTheAnswerThrows) {
    Guest guest;
    guest.asked = [](uint32_t) -> uint32_t { throw std::range_error("mine"); };
    EXPECT_THROW(guest.run(Sum, 1000, 1), std::range_error);
}

TEST(Sandbox, AnAnswerMayEnterAnother) {
    Guest outer, inner;
    inner.asked = [](uint32_t word) { return word + 1; };
    outer.asked = [&](uint32_t word) {
        EXPECT_EQ(Guest().fault(Endless).first, MLN_STACK_OVERFLOW);
        return inner.run(Ask, word) * 2;
    };
    EXPECT_EQ(outer.run(Ask, 20), 42);
    EXPECT_EQ(outer.run(Sum, 100, 1), 5052);
}

TEST(Sandbox, ADeadlineOrACancelEndsEveryKindOfRunaway) {
    const std::vector<std::pair<Task, uint32_t>> runaways = {
        {Spin, 0},        {SpinByTable, 0},       {SpinOuter, 0},         {SpinOuter, 1},        {Fork, 1000},
        {FillForever, 0}, {FillForever, 8 << 20}, {CopyForever, 8 << 20}, {FillTableForever, 0}, {AskForever, 0}};
    for (const auto& [task, argument] : runaways) {
        Guest late, cancelled;
        late.run(Grow, 128);
        late.interrupt.begin(5ms);
        EXPECT_EQ(late.fault(task, argument).first, MLN_DEADLINE_PASSED) << task;

        cancelled.run(Grow, 128);
        const std::jthread canceller([&] {
            std::this_thread::sleep_for(5ms);
            cancelled.interrupt.cancel();
        });
        EXPECT_EQ(cancelled.fault(task, argument).first, MLN_CANCELLED) << task;
    }
}

TEST(Sandbox, ASignalHandlerCanCancel) {
    static Interrupt* interrupt;
    Guest guest;
    interrupt = &guest.interrupt;
    const auto before = std::signal(SIGVTALRM, [](int) { interrupt->cancel(); });
    // The timer counts the time that this process computes, which is almost all on the module's stack.
    const itimerval soon{.it_value = {.tv_usec = 10'000}};
    setitimer(ITIMER_VIRTUAL, &soon, nullptr);
    EXPECT_EQ(guest.fault(Fork, 50000).first, MLN_CANCELLED);
    std::signal(SIGVTALRM, before);
}

TEST(Sandbox, InterruptsOneLargeFill) {
    Guest guest(SIZE_MAX);
    guest.run(Grow, 65534);
    guest.interrupt.begin(1ms);
    EXPECT_EQ(guest.fault(Fill, 0, 1, -page).first, MLN_DEADLINE_PASSED);
    EXPECT_EQ(guest.sandbox.memory(-page - 1, 1).front(), std::byte{0});
}

TEST(Sandbox, APollKeepsTheRegisters) {
    Guest guest;
    guest.interrupt.begin(1h);
    EXPECT_EQ(guest.run(FloatSum, 1'000'000), 1'500'000);
}

TEST(Sandbox, RunsOnManyThreadsAndMovesBetweenThem) {
    std::array<Guest, 8> guests;
    for (int round = 0; round < 2; ++round) {
        std::vector<std::jthread> threads;
        threads.reserve(guests.size());
        for (Guest& guest : guests)
            threads.emplace_back([&guest] {
                for (uint32_t n = 0; n < 100; ++n) {
                    guest.run(Count);
                    EXPECT_EQ(guest.run(Sum, 2 * n, 1), n * (2 * n + 1));
                    EXPECT_THAT(Guest().fault(Divide, n, 0), is_trap("by zero"));
                }
            });
    }
    for (Guest& guest : guests) EXPECT_EQ(guest.run(Count), 301);
}

TEST(Sandbox, LeavesNoMappingBehind) {
    const auto mappings = [] { return std::ranges::count(read_file("/proc/self/maps"), '\n'); };
    const std::string library = translation_of(tasks_text());
    const auto use = [&] {
        const SandboxCode code(library);
        for (int each = 0; each < 10; ++each) {
            Guest(page, code).run(Count);
            Guest(page, code).fault(Grow, 1);
        }
    };
    use();
    const auto before = mappings();
    for (int round = 0; round < 100; ++round) use();
    EXPECT_LT(mappings(), before + 100) << "one or more for each round";
}

TEST(Sandbox, RefusesANewerTranslation) {
    const TemporaryFolder scratch;
    const Path source = scratch.path() / "newer.c", library = scratch.path() / "newer.so";
    write_file(source, "const unsigned mln_translation[4] = {2};");
    run_tool({"clang-22", "-shared", "-nostdlib", source, "-o", library}, "it does not compile");
    EXPECT_THAT(message_of([&] { return SandboxCode(read_file(library)); }), HasSubstr("needs a newer runtime"));
}

TEST(Sandbox, RunsOnAarch64) {
    const TemporaryFolder scratch;
    const Path library = scratch.path() / "tasks.so", driver = scratch.path() / "driver";
    write_file(library, translation_of(tasks_text(), "aarch64-unknown-linux-gnu"));
    run_tool({"clang-22", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-O2", "-I", Path(MLN_SOURCE_DIR) / "lib",
              folder / "sandbox_driver.c", library, "-o", driver},
             "the driver does not compile");

    std::vector<std::string> command = {"qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu", driver};
    std::string expected;
    const auto expect = [&](Task task, uint32_t a, uint32_t b, const std::string& line) {
        command.push_back(fmt::format("{} {} {}", uint32_t{task}, a, b));
        expected += line + "\n";
    };
    expect(Count, 0, 0, "101");
    expect(GrowAndUse, 0, 0, "7");
    expect(Sum, 50000, 0, "1250025000");
    expect(FloatSum, 1'000'000, 0, "1500000");
    expect(Fused, bits(1 + 0x1p-12f), bits(1 + 0x1p-11f), "0");
    expect(Load, page - 3, 0, fmt::format("trap {}", int{MLN_TRAP_OUT_OF_BOUNDS}));
    expect(Wide, 0, 0, fmt::format("trap {}", int{MLN_TRAP_CALL_STACK}));
    EXPECT_EQ(run_tool(command, "the driver failed").output, expected);
}

}  // namespace
}  // namespace Mln
