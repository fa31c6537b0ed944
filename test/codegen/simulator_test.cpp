// What the simulator computes for each of a GPU's own instructions.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "codegen/hand_written.hpp"
#include "support/error_of.hpp"

namespace Mln::HandWritten {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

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

TEST(Simulator, NamesWhatItCannotRun) {
    const auto refusal = [](const char* body) -> std::string { return error_of([&] { image_of(body); }).what(); };
    EXPECT_THAT(refusal("call i32 @llvm.nvvm.read.ptx.sreg.clock()"),
                HasSubstr("has no llvm.nvvm.read.ptx.sreg.clock"));
    EXPECT_THAT(refusal("atomicrmw add ptr addrspace(1) %out, i32 1 monotonic"), HasSubstr("has no atomicrmw"));
}

}  // namespace
}  // namespace Mln::HandWritten
