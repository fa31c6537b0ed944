// What the simulator finds wrong with a kernel: its accesses, races, copies, divergence and launch.
#include <gmock/gmock.h>

#include <thread>

#include "codegen/hand_written.hpp"
#include "support/error_of.hpp"

namespace Mln::HandWritten {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

/// A barrier that is there unless `%n` is 0.
const std::string optional_barrier = R"(
        %wanted = icmp ne i64 %n, 0
        br i1 %wanted, label %wait, label %go
    wait:
        BARRIER
        br label %go
    go:
)";

TEST(Simulator, StartsSharedAndLocalMemoryAsNaNs) {
    const auto module = kernel(R"(
        %local = alloca [20000 x i32]
        %mine = getelementptr i32, ptr %local, i64 %n
        %x = load i32, ptr addrspace(3) %shared.t
        %y = load i32, ptr %mine
        store i32 0, ptr addrspace(3) %shared.t
        store i32 0, ptr %mine
        BARRIER
        %both = and i32 %x, %y
        %to = getelementptr [32 x i32], ptr addrspace(1) %out, i32 %b, i32 %t
        store i32 %both, ptr addrspace(1) %to)");
    EXPECT_THAT(run(module, {.n = 19999, .grid = {2, 1, 1}, .out_words = 64}), Each(0xFFFFFFFF));
    EXPECT_THAT(fault_of(module, {.n = 20000}), HasSubstr("accesses local memory out of bounds"));
}

TEST(Simulator, NamesTheThreadThatFailsARequirementAndStaysUsable) {
    const auto module = kernel(R"(
        BARRIER
        %first = mul i32 %b, 32
        %i = add i32 %first, %t
        %holds = icmp ult i32 %i, %n32
        call void @mln.require(i1 %holds, ptr @message)
        BARRIER
        %to = getelementptr i32, ptr addrspace(1) %out, i32 %i
        store i32 %i, ptr addrspace(1) %to)");
    const auto fail_and_pass = [&] {
        for (int i = 0; i < 20; ++i) {
            EXPECT_THAT(fault_of(module, {.n = 37, .grid = {2, 1, 1}}),
                        HasSubstr("simulated GPU fault in k, block (1, 0, 0), thread (5, 0, 0): x[i] is outside"));
            EXPECT_EQ(run(module, {.n = 64, .grid = {2, 1, 1}, .out_words = 64}), counting(64));
        }
    };
    std::thread other(fail_and_pass);
    fail_and_pass();
    other.join();
}

TEST(Simulator, ChecksBoundsAndAlignment) {
    const auto copy = [](const char* from, const char* to) {
        return kernel(fmt::format(R"(
            %global.in = getelementptr i8, ptr addrspace(1) %in, i64 %n
            %global.out = getelementptr i8, ptr addrspace(1) %out, i64 %n
            %shared.n = getelementptr i8, ptr addrspace(3) @shared, i32 %n32
            %v = load <4 x i32>, ptr {}, align 8
            store <4 x i32> %v, ptr {}, align 8)",
                                  from, to));
    };
    for (const auto& [from, to] : {std::pair{"addrspace(1) %global.in", "addrspace(1) %out"},
                                   {"addrspace(1) %in", "addrspace(1) %global.out"},
                                   {"addrspace(3) %shared.n", "addrspace(1) %out"},
                                   {"addrspace(1) %in", "addrspace(3) %shared.n"}}) {
        const auto module = copy(from, to);
        const auto at = [](int64_t n) { return Setting{.n = n, .block = {1, 1, 1}, .out_words = 128}; };
        const auto outside = testing::AnyOf(HasSubstr("out of bounds"), HasSubstr("outside the launch's 512 bytes"));
        EXPECT_NO_THROW(run(module, at(496)));
        EXPECT_THAT(fault_of(module, at(504)), testing::AllOf(HasSubstr("16 bytes at offset 504"), outside));
        EXPECT_THAT(fault_of(module, at(-8)), outside);
        EXPECT_THAT(fault_of(module, at(4)), HasSubstr("not aligned to 8"));
    }
}

TEST(Simulator, ChecksFillsAndCopies) {
    const auto module = kernel(R"(
        call void @llvm.memset.p3.i64(ptr addrspace(3) @shared, i8 7, i64 9000, i1 false)
        call void @llvm.memcpy.p1.p3.i64(ptr addrspace(1) %out, ptr addrspace(3) @shared, i64 %n, i1 false))");
    EXPECT_THAT(run(module, {.n = 128, .block = {1, 1, 1}, .shared_bytes = 9000}), Each(0x07070707));
    EXPECT_THAT(fault_of(module, {.n = 129, .block = {1, 1, 1}, .shared_bytes = 9000}), HasSubstr("out of bounds"));
    EXPECT_THAT(fault_of(module, {.shared_bytes = 9000}), HasSubstr("no barrier between"));
}

/// Thread `first` makes the first access, and thread `second` the second, after the optional barrier.
SimulatedModule two_accesses(int first, const std::string& early, int second, const std::string& late) {
    return kernel(fmt::format(R"(
            %byte = getelementptr i8, ptr addrspace(3) @shared, i32 3
            %is.first = icmp eq i32 %t, {}
            br i1 %is.first, label %early, label %between
        early:
            {}
            br label %between
        between:
            {}
            %is.second = icmp eq i32 %t, {}
            br i1 %is.second, label %late, label %end
        late:
            {}
            br label %end
        end:)",
                              first, early, optional_barrier, second, late));
}

TEST(Simulator, FindsMissingBarriersWhicheverThreadRunsFirst) {
    for (const char* place : {"ptr addrspace(3) @shared", "ptr addrspace(1) %out"}) {
        const std::string read = fmt::format("load i32, {}", place), write = fmt::format("store i32 1, {}", place);
        for (const auto& [early, late] : {std::pair{write, read}, {read, write}, {write, write}})
            for (const int first : {0, 9}) {
                const auto module = two_accesses(first, early, 5, late);
                EXPECT_THAT(fault_of(module), HasSubstr("with no barrier between")) << early << late << first;
                EXPECT_NO_THROW(run(module, {.n = 1}));
            }
        EXPECT_NO_THROW(run(two_accesses(0, read, 5, read)));
        EXPECT_NO_THROW(run(two_accesses(5, write, 5, read + "\n" + write)));
        EXPECT_THAT(fault_of(two_accesses(0, read, 5, read + "\n" + write)), HasSubstr("which other threads read"));
    }
}

TEST(Simulator, TellsBytesApart) {
    const char* last_byte = "store i8 1, ptr addrspace(3) %byte";
    EXPECT_NO_THROW(run(two_accesses(0, "load i16, ptr addrspace(3) @shared", 1, last_byte)));
    EXPECT_THAT(
        fault_of(two_accesses(0, "load <4 x i32>, ptr addrspace(3) @shared", 1, last_byte)),
        HasSubstr("thread (1, 0, 0): writes 1 bytes at offset 3 of shared memory, which thread (0, 0, 0) read"));
}

TEST(Simulator, DoesNotTakeAShuffleForABarrier) {
    const auto module = kernel(R"(
        store i32 %t, ptr addrspace(3) %shared.t
        call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %t, i32 1, i32 31))" +
                               optional_barrier + R"(
        %v = load i32, ptr addrspace(3) %shared.u
        store i32 %v, ptr addrspace(1) %out.t)");
    EXPECT_THAT(fault_of(module), HasSubstr("which thread (1, 0, 0) wrote with no barrier between"));
    EXPECT_EQ(run(module, {.n = 1}), tabulate(32, [](uint32_t t) { return t ^ 1; }));
}

TEST(Simulator, FindsRacesBetweenBlocks) {
    // Each block writes its own word, and reads the word `%n` on.
    const auto module = kernel(R"(
        %mine = getelementptr i32, ptr addrspace(1) %out, i32 %b
        %next = getelementptr i32, ptr addrspace(1) %mine, i64 %n
        %other = getelementptr i32, ptr addrspace(1) %next, i32 1
        %own = getelementptr i32, ptr addrspace(1) %mine, i32 1
        %v = load i32, ptr addrspace(1) %other
        BARRIER
        store i32 %v, ptr addrspace(1) %own)");
    const auto at = [](int64_t n) { return Setting{.n = n, .grid = {2, 1, 1}, .block = {1, 1, 1}}; };
    EXPECT_NO_THROW(run(module, at(0)));
    EXPECT_THAT(fault_of(module, at(1)), HasSubstr("which another block read"));
    EXPECT_THAT(fault_of(module, at(-1)), HasSubstr("which another block wrote"));
    EXPECT_THAT(fault_of(kernel("store i32 1, ptr addrspace(1) %out"), at(0)), HasSubstr("which another block wrote"));
    EXPECT_EQ(run(kernel("store atomic i32 1, ptr addrspace(1) %out monotonic, align 4"), {.grid = {2, 1, 1}})[0], 1);
}

const std::string copy_word =
    "call void @llvm.nvvm.cp.async.ca.shared.global.4(ptr addrspace(3) %shared.t, ptr addrspace(1) %in.t)\n";
const std::string commit = "call void @llvm.nvvm.cp.async.commit.group()\n";

std::string wait(int groups) {
    return fmt::format("call void @llvm.nvvm.cp.async.wait.group(i32 {})\n", groups);
}

std::string output(const char* pointer) {
    return fmt::format("%v = load i32, ptr addrspace(3) {}\nstore i32 %v, ptr addrspace(1) %out.t", pointer);
}

TEST(Simulator, CompletesCopiesOnlyAtTheirWait) {
    const std::string own = output("%shared.t");
    for (const std::string& steps : {commit + wait(0), commit + commit + wait(1)})
        EXPECT_EQ(run(kernel(copy_word + steps + own)), counting(32));
    for (const std::string& steps :
         {commit + "BARRIER\n", wait(0), commit + wait(1), commit + copy_word + commit + wait(0)})
        EXPECT_THAT(fault_of(kernel(copy_word + steps + own)), HasSubstr("has not waited for its cp.async")) << steps;
    // A block may end with copies under way.
    EXPECT_NO_THROW(run(kernel(copy_word + commit), {.grid = {2, 1, 1}}));
}

TEST(Simulator, NeedsBarriersAroundAnotherThreadsCopy) {
    const auto after = kernel(copy_word + commit + "BARRIER\n" + wait(0) + optional_barrier + output("%shared.u"));
    EXPECT_THAT(fault_of(after), HasSubstr("thread (1, 0, 0) has not waited"));
    EXPECT_EQ(run(after, {.n = 1}), tabulate(32, [](uint32_t t) { return t ^ 1; }));

    const std::string shuffle = "call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %t, i32 1, i32 31)\n";
    EXPECT_THAT(fault_of(kernel(copy_word + commit + wait(0) + shuffle + output("%shared.u"))),
                HasSubstr("wrote with no barrier between"));

    const auto before = kernel(output("%shared.u") + "\n" + shuffle + optional_barrier + copy_word);
    EXPECT_THAT(fault_of(before), HasSubstr("read with no barrier between"));
    EXPECT_NO_THROW(run(before, {.n = 1}));
}

TEST(Simulator, FillsShortCopiesWithZeros) {
    // The words of `%in` are the source's offset and size, then data.
    const auto module = kernel(R"(
        %offset = load i32, ptr addrspace(1) %in
        %second = getelementptr i32, ptr addrspace(1) %in, i32 1
        %size = load i32, ptr addrspace(1) %second
        %from = getelementptr i8, ptr addrspace(1) %in, i32 %offset
        %to = getelementptr i8, ptr addrspace(3) @shared, i32 %n32
        call void @llvm.nvvm.cp.async.cg.shared.global.16.s(ptr addrspace(3) %to, ptr addrspace(1) %from, i32 %size)
        )" + commit + wait(0) + R"(
        %v = load <4 x i32>, ptr addrspace(3) %to
        store <4 x i32> %v, ptr addrspace(1) %out)");
    const auto with = [](uint32_t offset, uint32_t size, int64_t to = 0) {
        return Setting{.n = to, .block = {1, 1, 1}, .in = {offset, size, 5, 6, 7, 0x01020304}, .out_words = 4};
    };
    EXPECT_THAT(run(module, with(0, 16)), ElementsAre(0, 16, 5, 6));
    EXPECT_THAT(run(module, with(16, 6)), ElementsAre(7, 0x0304, 0, 0));
    EXPECT_THAT(run(module, with(1 << 30, 0)), Each(0));
    EXPECT_THAT(fault_of(module, with(16, 9)), HasSubstr("out of bounds"));
    EXPECT_THAT(fault_of(module, with(0, 17)), HasSubstr("17 source bytes in a copy of 16"));
    EXPECT_THAT(fault_of(module, with(8, 16)), HasSubstr("not aligned to 16"));
    EXPECT_THAT(fault_of(module, with(0, 16, 8)), HasSubstr("not aligned to 16"));
}

/// The threads below `%n` do one thing, and the rest another.
SimulatedModule diverging(const std::string& low, const std::string& high) {
    return kernel(fmt::format(R"(
            %is.low = icmp ult i32 %t, %n32
            br i1 %is.low, label %low, label %high
        low:
            {}
            ret void
        high:
            {})",
                              low, high));
}

TEST(Simulator, NeedsTheWholeBlockAtOneBarrier) {
    const auto module = diverging("BARRIER", "");
    EXPECT_THAT(fault_of(module, {.n = 32, .block = {64, 1, 1}}),
                HasSubstr("thread (32, 0, 0): has returned while thread (0, 0, 0) is at barrier 1"));
    EXPECT_NO_THROW(run(module, {.n = 1024, .block = {1024, 1, 1}}));
    EXPECT_THAT(fault_of(diverging("BARRIER", "BARRIER"), {.n = 7}),
                HasSubstr("is at barrier 2 while thread (0, 0, 0) is at barrier 1"));
}

TEST(Simulator, NeedsTheWholeWarpAtOneInstruction) {
    const std::string shuffle = "call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %t, i32 1, i32 31)";
    const auto module = diverging(shuffle, "");
    EXPECT_NO_THROW(run(module, {.n = 32, .block = {64, 1, 1}}));
    EXPECT_THAT(fault_of(module, {.n = 31}), HasSubstr("has returned while thread (0, 0, 0) is at shfl"));
    EXPECT_THAT(fault_of(module, {.n = 48, .block = {48, 1, 1}}), HasSubstr("in a warp of 16 lanes"));
    EXPECT_THAT(fault_of(diverging(shuffle, shuffle), {.n = 16}), HasSubstr("is at another"));
    EXPECT_THAT(fault_of(kernel("call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 255, i32 %t, i32 1, i32 31)")),
                HasSubstr("member mask 0xff"));
}

TEST(Simulator, RefusesLaunchesThatAGpuWould) {
    const SimulatedModule exact(image_of("", R"("nvvm.reqntid"="16,2")")), most(image_of("", R"("nvvm.maxntid"="32")"));
    EXPECT_NO_THROW(run(exact, {.block = {16, 2, 1}}));
    EXPECT_THAT(fault_of(exact), HasSubstr("it requires the block (16, 2, 1)"));
    EXPECT_NO_THROW(run(most, {.block = {4, 4, 1}}));
    EXPECT_THAT(fault_of(most, {.block = {11, 3, 1}}), HasSubstr("at most 32 threads"));
    EXPECT_THAT(fault_of(most, {.block = {1, 1, 65}}), HasSubstr("no GPU takes such a block"));
    EXPECT_THAT(fault_of(most, {.grid = {0, 1, 1}}), HasSubstr("no GPU takes such a grid"));
    EXPECT_THAT(fault_of(most, {.grid = {1, 65536, 1}}), HasSubstr("no GPU takes such a grid"));
    EXPECT_EQ(most.argument_count("k"), 3);
    EXPECT_THAT(error_of([&] { most.launch({"k", {1, 1, 1}, {1, 1, 1}}, {}); }).what(),
                HasSubstr("3 arguments, not 0"));
    EXPECT_THAT(error_of([&] { most.argument_count("other"); }).what(), HasSubstr("no entry other"));
}

}  // namespace
}  // namespace Mln::HandWritten
