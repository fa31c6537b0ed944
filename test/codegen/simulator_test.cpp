// Kernels written by hand, so that the simulator is tested apart from the code generator that it judges.
#include "runtime/simulator/simulator.hpp"

#include <gmock/gmock.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SourceMgr.h>

#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <thread>

#include "codegen/compiled.hpp"
#include "codegen/cuda/retarget.hpp"
#include "support/error_of.hpp"

namespace Mln {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<uint32_t>;

/// The entry `k` has words `%in` and `%out` and a number `%n`. `%t` and `%b` are the x of its thread and block, and
/// `%in.t`, `%out.t` and `%shared.t` point to word `%t`. `%shared.u` points to the word of the neighbour, `%t ^ 1`.
std::string module_text(std::string body, const std::string& attributes) {
    const std::string barrier = "BARRIER";
    for (size_t at = 0; (at = body.find(barrier)) != std::string::npos;)
        body.replace(at, barrier.size(), "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)");
    return R"(
        target datalayout = "e-p3:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64"
        target triple = "nvptx64-nvidia-cuda"
        @shared = external addrspace(3) global [0 x i8], align 16
        @message = private constant [16 x i8] c"x[i] is outside\00"
        declare void @mln.require(i1, ptr)
        define ptx_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out, i64 %n) )" +
           attributes + R"( {
        start:
            %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
            %b = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
            %n32 = trunc i64 %n to i32
            %u = xor i32 %t, 1
            %in.t = getelementptr i32, ptr addrspace(1) %in, i32 %t
            %out.t = getelementptr i32, ptr addrspace(1) %out, i32 %t
            %shared.t = getelementptr i32, ptr addrspace(3) @shared, i32 %t
            %shared.u = getelementptr i32, ptr addrspace(3) @shared, i32 %u
        )" +
           body + "\nret void\n}";
}

std::string image_of(const std::string& body, const std::string& attributes = {},
                     const Target& target = find_target()) {
    llvm::LLVMContext context;
    llvm::SMDiagnostic problem;
    const auto module = llvm::parseAssemblyString(module_text(body, attributes), problem, context);
    if (!module) bug("{}: {}", problem.getLineContents().str(), problem.getMessage().str());
    return retarget_to_host(*module, target);
}

Words counting(size_t count) {
    Words words(count);
    std::iota(words.begin(), words.end(), 0);
    return words;
}

struct Setting {
    int64_t n = 0;
    std::array<uint32_t, 3> grid{1, 1, 1}, block{32, 1, 1};
    uint32_t shared_bytes = 512;
    Words in = counting(128);
    size_t out_words = 32;
};

Words run(const SimulatedModule& module, const Setting& setting = {}) {
    Words out(setting.out_words);
    const auto address = [](const Words& words) { return reinterpret_cast<uintptr_t>(words.data()); };
    const std::array<uint64_t, 3> arguments{address(setting.in), address(out), static_cast<uint64_t>(setting.n)};
    module.launch({"k", setting.grid, setting.block, setting.shared_bytes, arguments},
                  {{address(setting.in), 4 * setting.in.size()}, {address(out), 4 * out.size()}});
    return out;
}

std::string fault_of(const SimulatedModule& module, const Setting& setting = {}) {
    return error_of([&] { run(module, setting); }).what();
}

SimulatedModule kernel(const std::string& body) {
    return SimulatedModule(image_of(body));
}

Words tabulate(uint32_t count, const std::function<uint32_t(uint32_t)>& word) {
    Words words = counting(count);
    for (uint32_t& each : words) each = word(each);
    return words;
}

/// A barrier that is there unless `%n` is 0.
const std::string optional_barrier = R"(
        %wanted = icmp ne i64 %n, 0
        br i1 %wanted, label %wait, label %go
    wait:
        BARRIER
        br label %go
    go:
)";

/// Stores the `count` members of `%r` from word `count * %t` of `%out` on.
std::string store_results(const std::string& type, uint32_t count) {
    const std::string all = join(std::vector<std::string>(count, type));
    std::string text;
    for (uint32_t i = 0; i < count; ++i)
        text += fmt::format(R"(
            %r{0} = extractvalue {{{1}}} %r, {0}
            %to{0} = getelementptr [{2} x i32], ptr addrspace(1) %out, i32 %t, i32 {0}
            store {3} %r{0}, ptr addrspace(1) %to{0})",
                            i, all, count, type);
    return text;
}

TEST(Simulator, GivesEachThreadItsSpecialRegisters) {
    std::string body = "%s0 = add i32 0, 0\n";
    int count = 0;
    for (const char* family : {"ntid", "nctaid", "ctaid", "tid"})
        for (const char axis : {'z', 'y', 'x'}) {
            body += fmt::format(R"(%{0}.{1} = call i32 @llvm.nvvm.read.ptx.sreg.{0}.{1}()
                                   %m{2} = mul i32 %s{2}, 5
                                   %s{3} = add i32 %m{2}, %{0}.{1}
                                )",
                                family, axis, count, count + 1);
            ++count;
        }
    body += R"(%to = getelementptr [2 x [3 x [2 x [3 x [4 x i32]]]]], ptr addrspace(1) %out,
                     i32 %ctaid.z, i32 %ctaid.y, i32 %ctaid.x, i32 %tid.z, i32 %tid.y, i32 %tid.x
               store i32 %s12, ptr addrspace(1) %to)";
    const auto digits = [](uint32_t i) {
        uint32_t sum = 0;
        for (const uint32_t digit :
             {2U, 3U, 4U, 4U, 2U, 3U, i / 144, i / 72 % 2, i / 24 % 3, i / 12 % 2, i / 4 % 3, i % 4})
            sum = sum * 5 + digit;
        return sum;
    };
    EXPECT_EQ(run(kernel(body), {.grid = {3, 2, 4}, .block = {4, 3, 2}, .out_words = 576}), tabulate(576, digits));
}

TEST(Simulator, ShufflesWithinWarpsAndSegments) {
    const auto module = kernel(R"(
        %r = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %t, i32 9, i32 %n32)
        store i32 %r, ptr addrspace(1) %out.t)");
    EXPECT_EQ(run(module, {.n = 31, .block = {64, 1, 1}, .out_words = 64}),
              tabulate(64, [](uint32_t t) { return t ^ 9; }));
    // In segments of 8, a lane can read from an earlier segment but not from a later one.
    EXPECT_EQ(run(module, {.n = 0x181F}), tabulate(32, [](uint32_t t) { return t & 8 ? t ^ 9 : t; }));
}

/// Each lane copies 16 bytes of `%in` to shared memory, and gives ldmatrix the row of lane 31 - `%t`, `%n` bytes on.
std::string matrix_load(uint32_t count, const char* transposed, const char* barrier = "BARRIER") {
    const std::string type = count == 1 ? "i32" : "{" + join(std::vector<std::string>(count, "i32")) + "}";
    return fmt::format(R"(
        %from = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %t
        %to = getelementptr <4 x i32>, ptr addrspace(3) @shared, i32 %t
        %v = load <4 x i32>, ptr addrspace(1) %from
        store <4 x i32> %v, ptr addrspace(3) %to
        {}
        %mirror = sub i32 31, %t
        %row = getelementptr [16 x i8], ptr addrspace(3) @shared, i32 %mirror, i32 %n32
        %r = call {} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x{}{}.b16.p3(ptr addrspace(3) %row)
        {})",
                       barrier, type, count, transposed,
                       count == 1 ? "store i32 %r, ptr addrspace(1) %out.t" : store_results("i32", count));
}

TEST(Simulator, LoadsMatrices) {
    // Element c of the row that lane r names is 0xrrcc.
    const Words in = tabulate(128, [](uint32_t i) { return ((31 - i / 4) << 8 | i % 4 * 2) * 0x10001 + 0x10000; });
    for (const uint32_t count : {1U, 2U, 4U}) {
        const Setting setting{.in = in, .out_words = size_t{32} * count};
        const Words plain = run(kernel(matrix_load(count, "")), setting);
        const Words transposed = run(kernel(matrix_load(count, ".trans")), setting);
        for (uint32_t matrix = 0; matrix < count; ++matrix) {
            const auto of_lanes = [&](const Words& words) {
                const auto at = [&](uint32_t lane) { return words[lane * count + matrix] - matrix * 0x08000800; };
                return Words{at(0), at(1), at(4), at(14), at(31)};
            };
            EXPECT_THAT(of_lanes(plain), ElementsAre(0x00010000, 0x00030002, 0x01010100, 0x03050304, 0x07070706));
            EXPECT_THAT(of_lanes(transposed), ElementsAre(0x01000000, 0x03000200, 0x01010001, 0x05030403, 0x07070607));
        }
    }
}

TEST(Simulator, ChecksTheRowsOfMatrixLoads) {
    const auto module = kernel(matrix_load(1, ""));
    EXPECT_THAT(fault_of(module, {.n = -8}), HasSubstr("at offset 488 of shared memory, which is not aligned to 16"));
    EXPECT_THAT(fault_of(module, {.n = 16}), HasSubstr("outside the launch's 512 bytes"));
    EXPECT_THAT(fault_of(kernel(matrix_load(1, "", ""))), HasSubstr("wrote with no barrier between"));

    // Only the last lane's row is outside, and .x1 does not read it.
    EXPECT_EQ(run(module, {.n = -16})[0], 120);
    Target turing = find_target();
    turing.gpu.architecture = 75;
    EXPECT_THAT(fault_of(SimulatedModule(image_of(matrix_load(1, ""), "", turing)), {.n = -16}),
                HasSubstr("thread (31, 0, 0): gives ldmatrix, which before sm_80 needs a valid row from every lane"));
}

/// Each lane has ten words of `%in`, and the operands are the first of them.
std::string product(const char* name, const char* pair, uint32_t pairs) {
    std::string text;
    std::vector<std::string> operands(pairs + 4);
    for (uint32_t i = 0; i < operands.size(); ++i) {
        const char* type = i < pairs ? pair : "float";
        text += fmt::format(R"(%p{0} = getelementptr [10 x i32], ptr addrspace(1) %in, i32 %t, i32 {0}
                               %v{0} = load {1}, ptr addrspace(1) %p{0}
                            )",
                            i, type);
        operands[i] = fmt::format("{} %v{}", type, i);
    }
    return text + fmt::format("%r = call {{float, float, float, float}} @llvm.nvvm.mma.{}({})", name, join(operands)) +
           store_results("float", 4);
}

/// The manual's figures tile each operand with 8 x 8 squares, first downwards and then across, one to a register (two
/// for f32). Within a square the lanes hold pairs in reading order. B is drawn transposed.
void expect_product(const std::string& body, DType dtype, uint32_t depth) {
    // Eight values in each of two binades and both signs, so that every sum is exact.
    const auto element = [&](uint32_t row, uint32_t column, uint32_t seed) {
        const uint32_t random = (row * 16 + column + seed) * 2654435761U >> 20;
        return static_cast<uint16_t>(0x4000 | (random & 15) << (dtype == DType::Float16 ? 7 : 4) | (random & 16) << 11);
    };
    const auto value = [&](auto... position) { return value_of_half(dtype, element(position...)); };
    Setting setting{.in = Words(320), .out_words = 128};
    Words expected(128);
    for (size_t lane = 0; lane < 32; ++lane) {
        const uint32_t row = lane / 4, column = lane % 4 * 2;
        uint32_t* word = &setting.in[lane * 10];
        const auto add_pair = [&](uint32_t r, uint32_t c, uint32_t seed) {
            *word++ = element(r, c, seed) | uint32_t{element(r, c + 1, seed)} << 16;
        };
        for (uint32_t k = 0; k < depth; k += 8)
            for (const uint32_t down : {0U, 8U}) add_pair(row + down, column + k, 1);
        for (uint32_t k = 0; k < depth; k += 8) add_pair(row, column + k, 1000);
        for (uint32_t i = 0; i < 4; ++i) {
            const uint32_t m = row + i / 2 * 8, n = column + i % 2;
            double sum = m * 8 + n;
            *word++ = std::bit_cast<uint32_t>(static_cast<float>(sum));
            for (uint32_t k = 0; k < depth; ++k) sum += value(m, k, 1U) * value(n, k, 1000U);
            expected[lane * 4 + i] = std::bit_cast<uint32_t>(static_cast<float>(sum));
        }
    }
    EXPECT_EQ(run(kernel(body), setting), expected);
}

TEST(Simulator, MultipliesFragments) {
    expect_product(product("m16n8k16.row.col.f32.f32", "<2 x half>", 6), DType::Float16, 16);
    expect_product(product("m16n8k16.row.col.bf16", "i32", 6), DType::BFloat16, 16);
    expect_product(product("m16n8k8.row.col.f32.f32", "<2 x half>", 3), DType::Float16, 8);
}

TEST(Simulator, MultipliesSubnormalsInfinitiesAndNaNs) {
    Setting setting{.in = Words(320), .out_words = 128};
    setting.in[2] = 0x3C00;  // B[0][0] is 1, so column 0 of the result is column 0 of A.
    setting.in[0] = 0x8003;
    setting.in[40] = 0x7C00;
    setting.in[80] = 0xFFFF;
    const Words out = run(kernel(product("m16n8k8.row.col.f32.f32", "<2 x half>", 3)), setting);
    EXPECT_EQ(std::bit_cast<float>(out[0]), -0x3p-24F);
    EXPECT_EQ(std::bit_cast<float>(out[16]), INFINITY);
    EXPECT_TRUE(std::isnan(std::bit_cast<float>(out[32])));
}

TEST(Simulator, ComputesWithHalvesOnEveryCpu) {
    const std::string body = R"(
            %h = load <2 x half>, ptr addrspace(1) %in
            %sum = fadd nsz <2 x half> %h, <half 1.0, half 0xH1000>
            %wide = fpext <2 x half> %sum to <2 x float>
            %narrow = fptrunc <2 x float> %wide to <2 x bfloat>
            %first = extractelement <2 x half> %h, i32 0
            %size = call half @llvm.fabs.f16(half %first)
            %large = fcmp ogt half %size, 2.0
            br i1 %large, label %then, label %join
        then:
            br label %join
        join:
            %chosen = phi nsz <2 x bfloat> [%narrow, %then], [zeroinitializer, %start]
            %count = sitofp i64 %n to half
            %pair = insertelement <2 x half> <half poison, half 1.0>, half %count, i32 0
            %second = getelementptr i32, ptr addrspace(1) %out, i32 1
            %third = getelementptr i32, ptr addrspace(1) %out, i32 2
            store <2 x half> %sum, ptr addrspace(1) %out
            store <2 x bfloat> %chosen, ptr addrspace(1) %second
            store <2 x half> %pair, ptr addrspace(1) %third)";
    // -3 + 1 is -2. 1 + 2^-10 + 2^-11 and 2049 are ties, which go to the even neighbour.
    for (const Target& target : runnable_targets())
        EXPECT_THAT(run(SimulatedModule(image_of(body, "", target)),
                        {.n = 2049, .block = {1, 1, 1}, .in = {0x3C01C200}, .out_words = 3}),
                    ElementsAre(0x3C02C000, 0x3F80C000, 0x3C006800));
}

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

TEST(Simulator, NamesWhatItCannotRun) {
    const auto refusal = [](const char* body) -> std::string { return error_of([&] { image_of(body); }).what(); };
    EXPECT_THAT(refusal("call i32 @llvm.nvvm.read.ptx.sreg.clock()"),
                HasSubstr("has no llvm.nvvm.read.ptx.sreg.clock"));
    EXPECT_THAT(refusal("atomicrmw add ptr addrspace(1) %out, i32 1 monotonic"), HasSubstr("has no atomicrmw"));
}

}  // namespace
}  // namespace Mln
