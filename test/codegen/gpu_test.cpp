// What the GPU strategy and the GPU's emitter make of kernels, run in the simulator.
#include <gmock/gmock.h>

#include "codegen/simulated.hpp"
#include "loop/barriers.hpp"
#include "loop/gpu_transformations.hpp"
#include "loop/text.hpp"
#include "loop/transformations/random_steps.hpp"
#include "support/faulty_texts.hpp"

namespace Mln {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// Gives the scheduled kernel's text, followed by its PTX.
std::string expect_right_when_scheduled(const std::string& text, const std::vector<Sizes>& sizes = {},
                                        const GpuTraits& gpu = {}) {
    const Kernel original = parse_kernel(text);
    Recorder<Kernel> recorder(original);
    schedule_for_gpu(recorder, gpu);
    return text_of(recorder.ir()) + expect_simulated_as_evaluated(original, recorder.ir(), sizes, gpu);
}

void expect_right_as_written(const std::string& text) {
    expect_simulated_as_evaluated(parse_kernel(text), parse_kernel(text));
}

/// Tiles are chosen for the bounds of m and n, so large ones can be tried on small matrices.
struct Matmul {
    std::string dtype = "f16";
    int64_t most = 64, depth = 72;
    bool left_across = false, right_across = false, constant = false;

    std::string text() const {
        const std::string sum = dtype == "i8" ? "i32" : dtype == "f64" ? dtype : "f32";
        const auto factor = [&](const std::string& load) { return sum == dtype ? load : sum + "(" + load + ")"; };
        const std::string k = std::to_string(depth), n = constant ? std::to_string(most) : "n";
        return fmt::format(
            R"(kernel product(a: {0}[{1}], {9} b: {0}[{2}], bias: {3}[{8}], output c: {3}[m, {8}]) on cuda {{
              dimension m in 8..{4} multiple_of {10}
              dimension n in 8..{4} multiple_of {11}
              map i in 0..m {{ map j in 0..{8} {{
                allocate sum: {3}[] private
                sum[] = {3}(0)
                reduce k in 0..{5} {{ sum[] += {6} * {7} }}
                c[i, j] = max(sum[] + bias[j], {3}(0))
              }} }}
            }})",
            dtype, left_across ? k + ", m" : "m, " + k, right_across ? k + ", " + n : n + ", " + k, sum, most, depth,
            factor(left_across ? "a[k, i]" : "a[i, k]"), factor(right_across ? "b[k, j]" : "b[j, k]"), n,
            constant ? "constant" : "", left_across ? 8 : 1, right_across ? 8 : 1);
    }
};

const std::vector<Sizes> ragged{{{"m", 8}, {"n", 8}}, {{"m", 40}, {"n", 56}}};

TEST(GpuProduct, TensorCoresTakeOperandsEitherWayRound) {
    for (const bool left : {false, true}) {
        for (const bool right : {false, true}) {
            const std::string code = expect_right_when_scheduled(
                Matmul{.depth = 136, .left_across = left, .right_across = right}.text(), ragged);
            EXPECT_THAT(code, AllOf(HasSubstr("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"),
                                    HasSubstr("cp.async.cg.shared.global"), Not(HasSubstr("ld.global.nc.b16"))));
            EXPECT_EQ(code.find(".trans") != std::string::npos, left || right);
        }
    }
}

TEST(GpuProduct, LargeTilesHaveRaggedEdges) {
    EXPECT_THAT(expect_right_when_scheduled(Matmul{.most = 16384, .depth = 120}.text(),
                                            {{{"m", 131}, {"n", 9}}, {{"m", 9}, {"n", 261}}}),
                HasSubstr("f32[64, 64] fragment"));
    EXPECT_THAT(expect_right_when_scheduled(Matmul{"f32", 16384, 40}.text(), {{{"m", 131}, {"n", 67}}}),
                HasSubstr("f32[8, 4] private"));
}

TEST(GpuProduct, DepthsThatAreNotAlignedAreCopiedInNarrowerPieces) {
    for (const int64_t depth : {7, 34, 67, 100})
        expect_right_when_scheduled(Matmul{.depth = depth}.text(), {{{"m", 33}, {"n", 17}}});
}

TEST(GpuProduct, EachArchitectureGetsTheInstructionsThatItHas) {
    EXPECT_THAT(expect_right_when_scheduled(Matmul{"bf16"}.text(), ragged), HasSubstr("f32.bf16.bf16.f32"));
    EXPECT_THAT(expect_right_when_scheduled(Matmul{"f16"}.text(), ragged, {75}),
                AllOf(HasSubstr("mma.sync.aligned.m16n8k8"), Not(HasSubstr("cp.async"))));
    EXPECT_THAT(expect_right_when_scheduled(Matmul{"bf16"}.text(), ragged, {75}), Not(HasSubstr("mma.sync")));
}

TEST(GpuProduct, OtherTypesAreTiledForThreads) {
    for (const char* dtype : {"f32", "f64", "i8"})
        for (const bool across : {false, true})
            EXPECT_THAT(expect_right_when_scheduled(Matmul{dtype, 64, 44, across, across}.text(), ragged),
                        AllOf(HasSubstr("cooperative"), HasSubstr("pipelined")));
}

TEST(GpuProduct, ConstantsArePackedForWideCopies) {
    for (const char* dtype : {"f16", "f32"})
        EXPECT_THAT(expect_right_when_scheduled(Matmul{.dtype = dtype, .most = 37, .constant = true}.text(),
                                                {{{"m", 19}, {"n", 8}}}),
                    HasSubstr("packed"));
}

TEST(GpuProduct, FewDeepTilesAreStreamed) {
    for (const char* dtype : {"f16", "f32"})
        EXPECT_THAT(
            expect_right_when_scheduled(Matmul{dtype, 48, 2120}.text(), {{{"m", 8}, {"n", 8}}, {{"m", 9}, {"n", 35}}}),
            HasSubstr("allocate partial"));
}

TEST(GpuProduct, ConvolutionsPadWhileTheyGather) {
    for (const int channels : {3, 16}) {
        const std::string code = expect_right_when_scheduled(fmt::format(R"(
          kernel conv(x: f16[2, h, 5, {0}], constant w: f16[9, 3, 3, {0}], output y: f32[2, h, 5, 9]) on cuda {{
            dimension h in 1..7
            allocate padded: f16[2, h + 2, 7, {0}]
            map pn in 0..2 {{ map py in 0..h + 2 {{ map px in 0..7 {{ map pc in 0..{0} {{
              padded[pn, py, px, pc] = when(py >= 1, h >= py, px >= 1, 5 >= px) {{ x[pn, py - 1, px - 1, pc] }} else {{ 0.0:f16 }}
            }} }} }} }}
            map n in 0..2 {{ map i in 0..h {{ map j in 0..5 {{ map c in 0..9 {{
              allocate sum: f32[] private
              sum[] = 0.0
              reduce p in 0..3 {{ reduce q in 0..3 {{ reduce k in 0..{0} {{
                sum[] += f32(padded[n, i + p, j + q, k]) * f32(w[c, p, q, k])
              }} }} }}
              y[n, i, j, c] = sum[]
            }} }} }} }}
          }})",
                                                                         channels));
        EXPECT_THAT(code, AllOf(HasSubstr("mma.sync"), Not(HasSubstr("allocate padded")), Not(HasSubstr("_launch1"))));
    }
}

TEST(GpuReductions, AMatvecReadsSixteenBytesAtOnce) {
    EXPECT_THAT(expect_right_when_scheduled(R"(kernel matvec(x: f16[4096], w: f16[n, 4096], output y: f32[n]) on cuda {
          dimension n in 1..4096
          map j in 0..n { allocate s: f32[] private  s[] = 1.0  reduce k in 0..4096 { s[] += f32(x[k]) * f32(w[j, k]) }  y[j] = s[] }
        })",
                                            {{{"n", 7}}}),
                AllOf(ContainsRegex(R"(ld\.global\.nc\.v[24]\.b(32|64))"), HasSubstr("shfl.sync.bfly"),
                      Not(HasSubstr("nc.b16"))));
}

TEST(GpuReductions, AVectorTimesAMatrixReadsSixteenBytesOfEachRow) {
    EXPECT_THAT(expect_right_when_scheduled(R"(kernel vecmat(x: f16[n], w: f16[n, 40], output y: f32[40]) on cuda {
          dimension n in 0..200000
          map j in 0..40 { allocate s: f32[] private  s[] = 1.0  reduce k in 0..n { s[] += f32(x[k]) * f32(w[k, j]) }  y[j] = s[] }
        })",
                                            {{{"n", 0}}, {{"n", 71}}}),
                AllOf(HasSubstr("vector(8)"), ContainsRegex(R"(ld\.global\.nc\.v[24]\.b(32|64))")));
}

TEST(GpuReductions, ManyBlocksShareAWholeTensor) {
    EXPECT_THAT(expect_right_when_scheduled(R"(kernel peak(x: f32[n], output y: f32[1]) on cuda {
          dimension n in 0..1000000
          allocate s: f32[] private  s[] = -9.0  reduce k in 0..n { s[] max= x[k] }  y[0] = s[]
        })",
                                            {{{"n", 0}}, {{"n", 8199}}}),
                ContainsRegex("map piece[^\n]* grid_x"));
}

TEST(GpuReductions, RaggedPiecesOfColumnsAreShared) {
    EXPECT_THAT(expect_right_when_scheduled(R"(kernel peaks(x: f32[n, 17], output y: f32[17]) on cuda {
          dimension n in 1..100000
          map j in 0..17 { allocate s: f32[] private  s[] = -inf  reduce k in 0..n { s[] max= x[k, j] }  y[j] = s[] }
        })",
                                            {{{"n", 37}}}),
                ContainsRegex(R"(reduce k in 0\.\.min\(8192[^{]* thread_y)"));
}

TEST(GpuReductions, RowsAreSharedAfterABlockOfAnotherSize) {
    EXPECT_THAT(expect_right_when_scheduled(R"(kernel k(x: f32[9, 70], output y: f32[9], output z: f32[1]) on cuda {
          allocate peak: f32[] private  peak[] = -inf  reduce r in 0..70 { peak[] max= x[0, r] }  z[0] = peak[]
          for t in 0..1 { map i in 0..9 { allocate s: f32[] private  s[] = z[0]  reduce k in 0..70 { s[] += x[i, k] }  y[i] = s[] } }
        })"),
                AllOf(HasSubstr("thread_x(512)"), HasSubstr("thread_x(32)"), HasSubstr("thread_y(4)")));
}

TEST(GpuReductions, ThreadsCombineAnyTypeAlongAnyAxis) {
    for (const char* binding : {"thread_x(32)", "thread_x(96)", "thread_y(3)"})
        expect_right_as_written(
            fmt::format(R"(kernel k(x: f64[n, 77], output y: f64[n], output z: i64[n], output b: i8[n]) on cuda {{
          dimension n in 0..7
          map i in 0..n grid_x {{
            allocate best: f64[] private  allocate at: i64[] private  allocate count: i8[] private
            best[] = -inf:f64  at[] = 0  count[] = 5:i8
            reduce k in 0..77 {} {{
              accumulate (best[], at[]) with (x[i, k], index(k))
                by (max(a0, b0), select(a0 == b0, min(a1, b1), select(a0 < b0, b1, a1))) identity (-inf:f64, 99)
              count[] += i8(x[i, k])
            }}
            y[i] = best[]  z[i] = at[]  b[i] = count[]
          }}
        }})",
                        binding));
}

TEST(GpuReductions, OnlyTheThreadThatAddsToGlobalMemoryReadsWithoutABarrier) {
    for (const char* binding : {"", "vector(4)"}) {
        Kernel kernel = parse_kernel(fmt::format(R"(kernel k(x: f32[4], output y: f32[4], output z: f32[65]) on cuda {{
          map a in 0..4 {{ y[a] = x[a] }}
          reduce k in 0..4 {} {{ z[64] += y[k] }}
          map i in 0..64 thread_x(64) {{ z[i] = 1.0 }}
        }})",
                                                 binding));
        add_barriers(kernel);
        expect_right_as_written(text_of(kernel));
    }
}

TEST(GpuLaunches, StepsRunOnTheHostAndValuesCrossBetweenLaunches) {
    EXPECT_THAT(expect_right_when_scheduled(R"(kernel k(x: f32[n, 70], ids: i64[1], output y: f32[n, 70]) on cuda {
          dimension n in 3..17
          allocate first: f32[] private
          first[] = x[0, 0]
          index row = ids[0] in 0..3
          map j in 0..70 { y[0, j] = x[row, j] + first[] }
          for t in 1..n { map j in 0..70 { y[t, j] = 0.5 * y[t - 1, 69 - j] + x[t, j] } }
        })"),
                HasSubstr("_launch2"));
}

// The simulator cannot show this: fusing is left to the back end and to ptxas, which keeps only what says .rn apart.
TEST(GpuArithmetic, AProductIsFusedOnlyIntoItsOnlyReader) {
    const auto code_of = [](const char* marks, const char* value) {
        return expect_right_when_scheduled(
            fmt::format("kernel k(x: u8[3], output y: f32[3]) {} {{ map i in 0..3 {{ y[i] = {} }} }}", marks, value));
    };
    const auto is_kept_apart = AllOf(HasSubstr("mul.rn."), Not(HasSubstr("fma")));
    EXPECT_THAT(code_of("on cuda", "f32(x[i]) * 0.1 + 3.0"), HasSubstr("fma.rn.f32"));
    EXPECT_THAT(code_of("on cuda", "round(f32(x[i]) * 0.1)"), is_kept_apart);
    EXPECT_THAT(code_of("on cuda", "f32(f16(x[i]) * f16(x[i]) + 3.0:f16)"), is_kept_apart);
    EXPECT_THAT(code_of("exact on cuda", "f32(x[i]) * 0.1 + 3.0"), is_kept_apart);
}

TEST(GpuLaunches, EachColumnOfAScanHasAThread) {
    EXPECT_THAT(expect_right_when_scheduled(R"(kernel scan(x: f32[n, 5, 70], output y: f32[n, 5, 70]) on cuda {
          dimension n in 0..3
          map b in 0..n {
            allocate totals: f32[70]
            map i in 0..70 { totals[i] = 0.0 }
            for t in 0..5 { map j in 0..70 { totals[j] = totals[j] + x[b, t, j]  y[b, t, j] = totals[j] } }
          }
        })"),
                ContainsRegex(R"(map b_j in [^{]* thread_x\(128\) \{\s*#[0-9]+ for t)"));
}

TEST(GpuLaunches, NarrowStepsStayInOneBlock) {
    EXPECT_THAT(expect_right_when_scheduled(R"(kernel k(x: f32[9, 70], output y: f32[9, 70]) on cuda {
          map j in 0..70 { y[0, j] = x[0, j] }
          for t in 1..9 { map j in 0..70 { y[t, j] = y[t - 1, 69 - j] + x[t, j] } }
        })"),
                HasSubstr("thread_x(512)"));
}

TEST(GpuLaunches, IndicesAreNarrowedOnlyWhereTheyFit) {
    for (const int64_t most : {int64_t{INT32_MAX} - 2, int64_t{INT32_MAX}, int64_t{1} << 32}) {
        const Kernel kernel = parse_kernel(fmt::format(R"(kernel k(output y: i64[5, 3]) on cuda {{
          dimension n in 0..{}
          map i in n - 3..n + 2 thread_x(4) {{
            y[i - n + 3, 0] = index(i)
            y[i - n + 3, 1] = index(3 * i / 7 + (0 - i - n) % 5)
            y[i - n + 3, 2] = index(min(2 * i, n + 1) - 2 * (i / 2))
          }}
        }})",
                                                       most));
        expect_simulated_as_evaluated(kernel, kernel, {{{"n", 0}}, {{"n", most}}});
    }
}

const std::string reversal = R"(kernel k(x: f32[64], output y: f32[64]) on cuda {
  allocate t: f32[64] shared
  map i in 0..64 thread_x(64) { t[i] = x[i] }
  BARRIER
  map i in 0..64 thread_x(64) { y[i] = t[63 - i] }
})";

TEST(GpuFaults, AMissingBarrierFailsInTheSimulator) {
    expect_right_as_written(replaced(reversal, "BARRIER", "barrier"));
    EXPECT_THAT(message_of([] { expect_right_as_written(replaced(reversal, "BARRIER", "")); }), HasSubstr("barrier"));
}

TEST(GpuFaults, AnAccessOutOfBoundsFailsInTheSimulator) {
    const std::string whole = replaced(reversal, "BARRIER", "barrier");
    EXPECT_THAT(message_of([&] { expect_right_as_written(replaced(whole, "x[i]", "x[i + 1]")); }),
                HasSubstr("a subscript of x is outside [64]"));
    EXPECT_THAT(message_of([&] { expect_right_as_written(replaced(whole, "t[63 - i]", "t[62 - i]")); }),
                HasSubstr("a subscript of t is outside [64]"));
}

TEST(GpuFaults, ABarrierThatThreadsMayMissDoesNotCompile) {
    EXPECT_THAT(
        message_of([] { expect_right_as_written("kernel k() on cuda { map i in 0..5 thread_x(32) { barrier } }"); }),
        HasSubstr("loop i keeps some threads from barrier #2"));
}

TEST(RandomGpuSteps, RunAsTheyAreEvaluated) {
    for (const unsigned seed : test_seeds(60)) {
        const RandomSchedule schedule(seed, Device::Cuda);
        SCOPED_TRACE(schedule.story);
        EXPECT_NO_THROW(expect_simulated_as_evaluated(schedule.original, schedule.recorder.ir()))
            << text_of(schedule.recorder.ir());
    }
}

TEST(RandomGpuSteps, MayFollowAnyOfTheStrategysOwn) {
    std::vector<Kernel> starts;
    for (const char* dtype : {"f16", "f32"}) {
        Recorder<Kernel> recorder(parse_kernel(Matmul{dtype, 24, 40}.text()));
        recorder.observe([&](const Step&, const Kernel& kernel) { starts.push_back(kernel); });
        schedule_for_gpu(recorder, {});
    }
    for (const unsigned seed : test_seeds(6)) {
        // A prime stride lets a few seeds reach late steps too.
        const RandomSchedule schedule(seed, starts[size_t{seed} * 101 % starts.size()]);
        SCOPED_TRACE(schedule.story);
        EXPECT_NO_THROW(
            expect_simulated_as_evaluated(schedule.original, schedule.recorder.ir(), {{{"m", 17}, {"n", 9}}}))
            << text_of(schedule.recorder.ir());
    }
}

}  // namespace
}  // namespace Mln
