// The transformations for a GPU, and the rules that they all keep. test/codegen runs their results in the simulator.
#include <gmock/gmock.h>

#include "loop/gpu_transformations.hpp"
#include "loop/launch.hpp"
#include "loop/text.hpp"
#include "loop/transformations/split_reduction.hpp"
#include "loop/transformations/trial.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

Trial gpu(const std::string& body, const std::string& flags = "") {
    return Trial(body, flags + " on cuda");
}

const std::string copy = "map i in 0..n { y[i] = x[i] }";
const std::string sums = "allocate s: f32[] private  s[] = 0.0  reduce k in 0..10 { s[] += m[i, k] }  y[i] = s[]";

TEST(OffloadTransform, GivesBlocksAndThreads) {
    Trial trial = gpu(copy);
    trial.apply(OffloadTransform{1, 32});
    trial.expect(R"(#3 map i_tile in 0..(n + 31) / 32 grid_x {
      #1 map i in 0..min(32, n - 32 * i_tile) thread_x(32) { #2 y[i + 32 * i_tile] = x[i + 32 * i_tile] } })");
}

TEST(OffloadTransform, BringsValuesAlong) {
    Trial trial =
        gpu("allocate s: f32[] private  s[] = x[0]  let v = s[] + 1.0  let u = v * v  map i in 0..n { y[i] = u }");
    trial.apply(OffloadTransform{5});
    trial.expect(R"(#1 allocate s: f32[]  #2 s[] = x[0]
      #5 map i in 0..n grid_x { #3 let v = s[] + 1.0  #4 let u = v * v  #6 y[i] = u })");
}

TEST(OffloadTransform, Refusals) {
    EXPECT_EQ(Trial(copy).refusal(OffloadTransform{1}), "kernel k is not on cuda");
    EXPECT_EQ(gpu("for i in 0..n {}").refusal(OffloadTransform{1}), "loop i is not a map");
    EXPECT_EQ(gpu(copy).refusal(OffloadTransform{1, 2048}), "a block has from 1 to 1024 threads");
    EXPECT_THAT(gpu("map i in 0..n grid_x { map j in 0..2 {} }").refusal(OffloadTransform{2}),
                HasSubstr("already a launch"));
    EXPECT_EQ(gpu("let v = y[0]  map i in 0..n { y[i] = v }").refusal(OffloadTransform{2}),
              "v would have to outlast its launch");
    EXPECT_THAT(gpu("map i in 0..n { allocate t: f32[n] }").refusal(OffloadTransform{1}), HasSubstr("a t of its own"));
}

TEST(CUDAParallelizeNestedMap, TakesTheNextAxis) {
    Trial trial = gpu("map i in 0..n grid_x { map j in 0..10 { z[i, j] = m[i, j] } }");
    trial.apply(CUDAParallelizeNestedMap{2, 5});
    trial.expect(R"(#1 map i in 0..n grid_x { #4 map j_tile in 0..2 grid_y {
      #2 map j in 0..5 thread_y(5) { #3 z[i, j + 5 * j_tile] = m[i, j + 5 * j_tile] } } })");
}

TEST(CUDAParallelizeNestedMap, Refusals) {
    const auto inside = [](const std::string& body) {
        return gpu("map i in 0..n grid_x {" + body + "}").refusal(CUDAParallelizeNestedMap{2});
    };
    EXPECT_EQ(gpu(copy).refusal(CUDAParallelizeNestedMap{1}), "loop i is not in a launch");
    EXPECT_EQ(inside("map j in 0..i {}"), "the bounds of loop j are not known when it is launched");
    EXPECT_EQ(inside("map j in 0..1000 * n {}"), "loop j may need more than 65535 blocks");
    EXPECT_THAT(inside("map j in 0..2 {} y[i] = 1.0"), HasSubstr("not one of the maps that open a launch"));
    EXPECT_EQ(gpu("map a in 0..2 grid_x { map b in 0..2 grid_y { map c in 0..2 grid_z { map j in 0..2 {} } } }")
                  .refusal(CUDAParallelizeNestedMap{4}),
              "the grid has no axis left for loop j");
}

TEST(GPUOffloadNestedLoop, SharesWhatThreadsFillAndAddsBarriers) {
    Trial trial = gpu(R"(for i in 0..n { allocate t: f32[10] private
      map a in 0..10 { t[a] = m[i, a] }  map b in 0..10 { z[i, b] = t[9 - b] } })");
    trial.apply(GPUOffloadNestedLoop{3, "thread_x", 4});
    trial.apply(GPUOffloadNestedLoop{5, "thread_x", 4});
    trial.expect(R"(#1 for i in 0..n { #2 allocate t: f32[10] shared
      #3 map a in 0..10 thread_x(4) { #4 t[a] = m[i, a] }  #7 barrier
      #5 map b in 0..10 thread_x(4) { #6 z[i, b] = t[9 - b] }  #8 barrier })");
}

TEST(GPUOffloadNestedLoop, Refusals) {
    const std::string rows = "map i in 0..n {" + sums + "}";
    EXPECT_EQ(gpu(rows).refusal(GPUOffloadNestedLoop{4, "thread_x", 32}), "accepted");
    EXPECT_EQ(gpu(rows).refusal(GPUOffloadNestedLoop{4, "thread_x", 32, "ROCM"}), "the only gpu_type is CUDA");
    EXPECT_THAT(gpu(rows).refusal(GPUOffloadNestedLoop{4, "warp", 32}), HasSubstr("target_level must be"));
    EXPECT_EQ(gpu(rows).refusal(GPUOffloadNestedLoop{4, "thread_x", 8}), "loop k reduces, so it needs whole warps");
    EXPECT_THAT(gpu(rows, "exact").refusal(GPUOffloadNestedLoop{4, "thread_x", 32}), HasSubstr("is exact"));
    EXPECT_EQ(gpu("for i in 0..n {}").refusal(GPUOffloadNestedLoop{1, "thread_x", 32}), "loop i has to run in order");
    EXPECT_THAT(gpu("reduce k in 0..n { y[0] += x[k] }").refusal(GPUOffloadNestedLoop{1, "thread_x", 32}),
                HasSubstr("only into a fixed private element"));
    Trial nested = gpu("map i in 0..n thread_y(4) {" + sums + "}");
    EXPECT_EQ(gpu("map i in 0..4 thread_y(4) { map k in 0..4 {} }").refusal(GPUOffloadNestedLoop{2, "thread_y", 4}),
              "loop i already has the threads of loop k");
    EXPECT_EQ(nested.refusal(GPUOffloadNestedLoop{4, "thread_x", 64}), "loop i keeps some threads from loop k");
    EXPECT_EQ(nested.refusal(GPUOffloadNestedLoop{4, "thread_x", 512}), "a block cannot have 512 x 4 x 1 threads");
    EXPECT_THAT(gpu("map a in 0..2 thread_x(2) {} map b in 0..2 {}").refusal(GPUOffloadNestedLoop{2, "thread_x", 4}),
                HasSubstr("another number elsewhere"));
}

TEST(GPULoopReordering, LiftsMapsAboveSteps) {
    Trial trial = gpu("map b in 0..1 grid_x { for t in 1..n { map j in 0..10 { z[t, j] = z[t - 1, j] + m[t, j] } } }");
    trial.apply(GPULoopReordering{1});
    trial.expect(
        "#1 map b in 0..1 grid_x { #3 map j in 0..10 { #2 for t in 1..n { #4 z[t, j] = z[t - 1, j] + m[t, j] } } }");
}

TEST(GPULoopReordering, Refusals) {
    EXPECT_EQ(gpu(copy).refusal(GPULoopReordering{1}), "loop i is not bound to the grid");
    for (const std::string column : {"j + 1", "j - 1"})
        EXPECT_THAT(
            gpu("map b in 0..1 grid_x { for t in 1..n { map j in 1..9 { z[t, j] = z[t - 1, " + column + "] } } }")
                .refusal(GPULoopReordering{1}),
            HasSubstr("can rise"));
}

TEST(GPUConditionPropagation, MovesTheTestToLoadsAndStores) {
    Trial trial = gpu("map i in 0..n {" + sums + "}");
    trial.apply(GPUConditionPropagation{1, 4});
    trial.expect(R"(#1 map i in 0..4 * ((n + 3) / 4) { #2 allocate s: f32[] private  #3 s[] = 0.0
      #4 reduce k in 0..10 { #5 s[] += when(n >= i + 1) { m[i, k] } else { 0.0 } }
      #7 if n >= i + 1 { #6 y[i] = s[] } })");
}

TEST(GPUConditionPropagation, AddsOnlyIdentitiesToAReduction) {
    Trial trial =
        gpu("reduce k in 0..7 { y[0] += m[0, k] * w[0, k]  z[0, 0] += m[0, k] * x[0]  z[0, 1] max= m[0, k] }");
    trial.apply(GPUConditionPropagation{1, 4});
    trial.expect(R"(#1 reduce k in 0..8 {
      #2 y[0] += when(6 >= k) { m[0, k] } else { 0.0 } * when(6 >= k) { w[0, k] } else { 0.0 }
      #3 z[0, 0] += when(6 >= k) { m[0, k] * x[0] } else { 0.0 }
      #4 z[0, 1] max= when(6 >= k) { m[0, k] } else { -inf } })");
}

TEST(GPUConditionPropagation, KeepsAddedIterationsOfAMapAwayFromWhatRealOnesWrite) {
    Trial trial = gpu("map i in 0..1 { let v = y[0]  y[0] += v }");
    trial.apply(GPUConditionPropagation{1, 4});
    trial.expect("#1 map i in 0..4 { #2 let v = when(0 >= i) { y[0] } else { 0.0 }  #4 if 0 >= i { #3 y[0] += v } }");
}

TEST(GPUConditionPropagation, MayGuardACopyOfWhatIsNotYetWritten) {
    Trial trial = gpu("allocate t: f32[n, 10]  map i in 0..n { map j in 0..10 { t[i, j] = m[i, j] } }  y[0] = t[0, 9]");
    trial.apply(LocalStorage{3, "t", {0, 1}});
    trial.apply(GPUConditionPropagation{2, 4});
    EXPECT_THAT(text_of(trial.kernel()), HasSubstr("t_local[e] = when(n >= i + 1) { t[i, e] }"));
}

TEST(GPUConditionPropagation, BringsEveryThreadToABarrier) {
    const std::string body =
        "map i in 0..n thread_x(8) { y[i] = x[i]  barrier  index r = ids[i] in 0..3  z[i, r] = 1.0 }";
    for (const bool sweeps : {false, true}) {
        Trial trial = gpu(body);
        EXPECT_EQ(launch_obstacle(trial.kernel()), "loop i keeps some threads from barrier #3");
        sweeps ? trial.apply(GPUConditionPropagationScope{1}) : trial.apply(GPUConditionPropagation{1});
        trial.expect(R"(#1 map i in 0..8 * ((n + 7) / 8) thread_x(8) { #6 if n >= i + 1 { #2 y[i] = x[i] }  #3 barrier
          #7 if n >= i + 1 { #4 index r = ids[i] in 0..3  #5 z[i, r] = 1.0 } })");
        EXPECT_EQ(launch_obstacle(trial.kernel()), accepted);
    }
}

TEST(GPUConditionPropagation, Refusals) {
    EXPECT_THAT(gpu(copy).refusal(GPUConditionPropagation{1}), HasSubstr("needs threads, or a multiple"));
    EXPECT_EQ(gpu("for i in 0..n {}").refusal(GPUConditionPropagation{1, 2}), "loop i has to run in order");
    EXPECT_THAT(gpu("map i in 0..n grid_x {}").refusal(GPUConditionPropagation{1, 2}), HasSubstr("not to threads"));
    EXPECT_THAT(gpu("map i in 0..2 * n {}").refusal(GPUConditionPropagation{1, 2}),
                HasSubstr("already runs a multiple"));
    EXPECT_THAT(gpu(copy).refusal(GPUConditionPropagationScope{1}), HasSubstr("leaves threads idle"));
}

/// #4 is the loop over panels, and #5 the one within a panel.
const std::string panels = R"(map j in 0..2 thread_x(2) { allocate s: f32[] private  s[] = 0.0
  reduce p in 0..n { reduce k in 0..4 { s[] += m[p, 4 * j + k] } }  z[0, j] = s[] })";

TEST(SharedStorage, IsFilledByAllThreadsThenWidenedAndPipelined) {
    Trial trial = gpu(panels);
    trial.apply(LocalStorage{5, "m", {0, 1}});
    trial.apply(TileVectorizer{4});
    trial.apply(SoftwarePipelining{4, 3});
    // Rows of 10 floats keep only 8 bytes aligned.
    trial.expect(R"(#1 map j in 0..2 thread_x(2) { #2 allocate s: f32[] private  #3 s[] = 0.0
      #4 reduce p in 0..n pipelined(3) {
        #8 allocate m_shared: f32[2, 4] shared
        #9 map e in 0..2 cooperative { #14 map e2_tile in 0..2 cooperative { #10 map e2 in 0..2 vector(2) {
          #11 m_shared[e, e2 + 2 * e2_tile] = m[p, 4 * e + e2 + 2 * e2_tile] } } }
        #12 barrier
        #5 reduce k in 0..4 { #6 s[] += m_shared[j, k] }
        #13 barrier
      }
      #7 z[0, j] = s[] })");
}

TEST(SharedStorage, Refusals) {
    const auto staged = [](const std::string& body) {
        return gpu("map j in 0..2 thread_x(2) {" + body + "}").refusal(LocalStorage{2, "m", {0}});
    };
    EXPECT_THAT(gpu(panels).refusal(LocalStorage{5, "m", {0}}), HasSubstr("each of the 2 loops"));
    EXPECT_EQ(staged("reduce k in 0..n { z[0, j] += m[k, 0] }"), "loop k does not run from 0 to a constant");
    EXPECT_THAT(staged("reduce k in 0..4 { if k >= n { z[0, j] += m[0, k] } }"), HasSubstr("in every iteration"));
    EXPECT_THAT(staged("reduce k in 0..4 { reduce r in k..min(k + 1, n) { z[0, j] += m[k, 0] } }"),
                HasSubstr("in every iteration"));
    EXPECT_THAT(staged("reduce k in 0..4 { index r = ids[0] in 0..n  z[0, j] += m[r, k] }"), HasSubstr("looks up"));
    EXPECT_EQ(gpu("map j in 0..2 thread_x(2) { reduce k in 0..1 { z[0, j] += y[k] }  if j >= 5 { y[0] = 1.0 } }")
                  .refusal(LocalStorage{2, "y", {0}}),
              "the threads around loop k write y");
    EXPECT_THAT(
        gpu("map j in 0..n thread_x(2) { reduce k in 0..4 { y[j] += m[0, k] } }").refusal(LocalStorage{2, "m", {0}}),
        HasSubstr("loop j keeps some threads from"));
}

TEST(TileVectorizer, LeavesCopiesWhoseGuardsOrAddressesCutPieces) {
    const auto widened = [](const std::string& value) {
        return gpu("allocate t: f32[4] shared  map e in 0..4 cooperative { t[e] = " + value + " }")
            .refusal(TileVectorizer{2});
    };
    EXPECT_EQ(widened("when(1 >= e) { m[0, e] } else { 0.0 }"), "accepted");
    for (const char* value : {"when(2 >= e) { m[0, e] } else { 0.0 }", "m[0, e + 1]", "m[0, 2 * e]", "-m[0, e]"})
        EXPECT_THAT(widened(value), HasSubstr("no cooperative copy")) << value;
}

TEST(SoftwarePipelining, Refusals) {
    const auto pipelined = [](const std::string& end, const std::string& rest, int64_t stages = 2) {
        return gpu("for p in 0.." + end + " { allocate t: f32[1] shared  map e in 0..1 cooperative { t[e] = y[e] }" +
                   rest + "}")
            .refusal(SoftwarePipelining{1, stages});
    };
    const std::string work = "barrier  z[0, 0] = t[0]  barrier";
    EXPECT_EQ(pipelined("n", work), "accepted");
    EXPECT_EQ(pipelined("n", work, 1), "there must be from 2 to 8 stages");
    EXPECT_EQ(pipelined("2", work, 3), "loop p runs fewer than 3 times");
    EXPECT_EQ(pipelined("n", "barrier  z[0, 0] = t[0]"), "the work of loop p does not lie between two barriers");
    EXPECT_EQ(pipelined("n", "barrier  y[0] = t[0] + 1.0  barrier"), "y ties the copies of loop p to its work");
    EXPECT_EQ(gpu(copy).refusal(SoftwarePipelining{1, 2}), "loop i does not start by filling shared memory");
}

/// #9 is the reduction.
struct Product {
    std::string dtype = "f16", space = "shared", left = "a[i, k]", finish = "c[i, j] = sum[i, j]", flags;
    int depth = 16;

    Kernel kernel() const {
        return parse_kernel(fmt::format(R"(kernel k(x: {0}[16, 24], output c: f32[16, 16]) {4} on cuda {{
          allocate a: {0}[16, 24] {1}
          map p in 0..16 {{ map q in 0..24 {{ a[p, q] = x[p, q] }} }}
          allocate sum: f32[16, 16] private
          map i in 0..16 {{ map j in 0..16 {{ sum[i, j] = 0.0 }} }}
          reduce k in 0..{5} {{ map i in 0..16 {{ map j in 0..16 {{ sum[i, j] += f32({2}) * f32(a[k, j]) }} }} }}
          map i in 0..16 {{ map j in 0..16 {{ {3} }} }}
        }})",
                                        dtype, space, left, finish, flags, depth));
    }
    std::string refusal() const { return Trial(kernel()).refusal(TensorCoreTiling{9}); }
};

TEST(TensorCoreTiling, MakesAFragmentOfTheResult) {
    Trial trial(Product{}.kernel());
    trial.apply(TensorCoreTiling{9});
    trial.expect(R"(#1 allocate a: f16[16, 24] shared  #2 map p in 0..16 { #3 map q in 0..24 { #4 a[p, q] = x[p, q] } }
      #5 allocate sum: f32[16, 16] fragment
      #6 map i in 0..16 fragment { #7 map j in 0..16 { #8 sum[i, j] = 0.0 } }
      #16 barrier
      #9 reduce k in 0..16 mma { #10 map i in 0..16 { #11 map j in 0..16 { #12 sum[i, j] += f32(a[i, k]) * f32(a[k, j]) } } }
      #13 map i in 0..16 fragment { #14 map j in 0..16 { #15 c[i, j] = sum[i, j] } })");
}

TEST(TensorCoreTiling, Refusals) {
    EXPECT_THAT(Product{.dtype = "i16"}.refusal(), HasSubstr("not both f16 or both bf16"));
    EXPECT_EQ(Product{.space = "private"}.refusal(), "a is not in shared memory");
    EXPECT_EQ(Product{.left = "a[i, k + 4]"}.refusal(), "a is not read in aligned rows of 8 elements");
    EXPECT_THAT(Product{.depth = 8}.refusal(), HasSubstr("a constant multiple of 16"));
    EXPECT_THAT(Product{.flags = "exact"}.refusal(), HasSubstr("is exact"));
    EXPECT_THAT(Product{.finish = "c[i, j] = sum[0, j]"}.refusal(), HasSubstr("outside plain loops over its rows"));
    EXPECT_THAT(Product{.finish = "c[i, j] = sum[i, 15 - j]"}.refusal(),
                HasSubstr("the fragment sum is used other than"));
    EXPECT_THAT(gpu(copy).refusal(TensorCoreTiling{1}), HasSubstr("not a reduction around two maps"));
}

TEST(RedundantZeroInitElimination, StartsTheTileFromZero) {
    Trial trial = gpu("map a in 0..n { y[a] = 0.0 }  map i in 0..n { reduce k in 0..10 { y[i] += m[i, k] } }");
    trial.apply(LoopTiling{3, 4});
    trial.apply(LocalStorage{3, "y", {0}});
    trial.apply(RedundantZeroInitElimination{1});
    EXPECT_THAT(text_of(trial.kernel()), HasSubstr("y_local[e] = 0.0"));
    EXPECT_THAT(text_of(trial.kernel()), testing::Not(HasSubstr("y[a]")));
}

TEST(RedundantZeroInitElimination, Refusals) {
    const auto removed = [](const std::string& fill, const std::string& next) {
        return gpu(fill + next).refusal(RedundantZeroInitElimination{1});
    };
    const std::string fill = "map a in 0..n { y[a] = 0.0 }",
                      tile = "{ allocate t: f32[] private  t[] = y[i]  y[i] = t[] + 1.0 }";
    EXPECT_EQ(removed(fill, "map i in 0..n" + tile), "accepted");
    EXPECT_THAT(removed("map a in 0..n { y[a] = 1.0 }", "map i in 0..n" + tile), HasSubstr("only stores zeros"));
    EXPECT_THAT(removed("map a in 0..n - 1 { y[a] = 0.0 }", "map i in 0..n" + tile),
                HasSubstr("does not fill the whole"));
    EXPECT_THAT(removed(fill, ""), HasSubstr("comes directly after"));
    EXPECT_THAT(removed(fill, "map i in 0..n { y[i] += x[i] }"), HasSubstr("than load a tile and store it"));
    EXPECT_THAT(removed(fill, "for r in 0..2 { map i in 0..n" + tile + "}"), HasSubstr("which is not a map"));
    EXPECT_THAT(removed(fill, "map i in 0..n - 1" + tile), HasSubstr("may not store the whole"));
}

TEST(StreamK, SharesThePanelsOfAllTilesEvenly) {
    for (const int64_t blocks : {2, 7, 300}) {
        Trial trial =
            gpu("map i in 0..n grid_x { allocate s: f32[] private  s[] = x[i]  reduce k in 0..10 { s[] += m[i, k] }  "
                "y[i] = s[] * s[] }");
        trial.apply(OffloadTransform{trial.apply(StreamK{1, 4, blocks})});
        EXPECT_EQ(launches_of(trial.kernel()).front().grid[0], blocks);
    }
}

TEST(StreamK, Refusals) {
    const std::string tiles = "map i in 0..n grid_x {" + sums + "}";
    const auto streamed = [](const std::string& rest) {
        return gpu("map i in 0..n grid_x { allocate s: f32[] private  s[] = 0.0 " + rest + "}")
            .refusal(StreamK{1, 4, 4});
    };
    EXPECT_THAT(gpu(tiles).refusal(StreamK{1, 4, 1}), HasSubstr("from 2 to"));
    EXPECT_THAT(gpu(tiles, "exact").refusal(StreamK{1, 4, 4}), HasSubstr("is exact"));
    EXPECT_EQ(gpu("map i in 0..n {" + sums + "}").refusal(StreamK{1, 4, 4}), "loop i is not a launch");
    EXPECT_THAT(gpu("map i in 1..n grid_x {" + sums + "}").refusal(StreamK{1, 4, 4}), HasSubstr("not a plain map"));
    EXPECT_THAT(gpu("map i in 0..n grid_x { reduce k in 0..2 {} y[i] = 1.0 }").refusal(StreamK{1, 2, 4}),
                HasSubstr("directly follow"));
    EXPECT_EQ(streamed("reduce k in 0..n { s[] += x[k] }"), "loop k does not run from 0 to a constant");
    EXPECT_EQ(streamed("reduce k in 0..10 { s[] += m[i, k]  z[i, k] = 1.0 }"), "loop k does more than reduce into s");
    EXPECT_EQ(streamed("reduce k in 0..10 { s[] += z[i, k] }  z[i, 0] = s[]"), "the epilogue writes z");
}

TEST(SplitReduction, ReducesThePiecesInAStageOfTheirOwn) {
    Trial trial = gpu("map i in 0..n {" + sums + "}");
    trial.apply(SplitReduction{1, 4, 4});
    trial.expect(R"(#7 allocate partial: f32[3, n]
      #8 map piece in 0..3 { #9 map i in 0..n {
        #10 allocate total: f32[] private  #11 total[] = 0.0
        #12 reduce k in 0..min(4, 10 - 4 * piece) { #13 total[] += m[i, k + 4 * piece] }
        #14 partial[piece, i] = total[] } }
      #1 map i in 0..n {
        #2 allocate s: f32[] private  #3 s[] = 0.0
        #15 allocate total: f32[] private  #16 total[] = 0.0
        #4 reduce piece in 0..3 { #17 total[] += partial[piece, i] }
        #18 s[] += total[]  #6 y[i] = s[] })");
}

TEST(SplitReduction, LeavesAWholeTensorsResultPrivate) {
    Trial trial = gpu("allocate s: f32[] private  s[] = x[0]  reduce k in 0..n { s[] max= m[k, 1] }  y[0] = s[]");
    trial.apply(OffloadTransform{trial.apply(SplitReduction{3, 3, 7})});
    EXPECT_THAT(text_of(trial.kernel()), HasSubstr("s: f32[] private"));
    EXPECT_EQ(launches_of(trial.kernel()).size(), 2);
}

TEST(SplitReduction, Refusals) {
    const std::string rows = "map i in 0..n {" + sums + "}";
    const auto split = [](const std::string& rest, ElementId loop = 4) {
        return gpu("map i in 0..n { allocate s: f32[] private  s[] = 0.0 " + rest + "}")
            .refusal(SplitReduction{1, loop, 4});
    };
    EXPECT_THAT(gpu(rows).refusal(SplitReduction{1, 4, 1}), HasSubstr("from 2 to"));
    EXPECT_THAT(gpu(rows, "exact").refusal(SplitReduction{1, 4, 4}), HasSubstr("is exact"));
    EXPECT_EQ(gpu("for i in 0..n {" + sums + "}").refusal(SplitReduction{1, 4, 4}),
              "loop i is not a map from 0 to a fixed end");
    EXPECT_EQ(split("reduce k in 0..i { s[] += x[k] }"), "loop k is not a reduce from 0 to a fixed end");
    EXPECT_EQ(split("reduce k in 0..10 { s[] += m[i, k]  z[i, k] = 1.0 }"),
              "loop k does more than reduce into one scalar");
    EXPECT_EQ(split("if i >= 1 { reduce k in 0..10 { s[] += m[i, k] } }", 5),
              "loop k is not directly inside the stage's maps");
    EXPECT_EQ(split("let v = x[i]  reduce k in 0..10 { s[] += v }", 5), "loop k needs v, which its stage computes");
    EXPECT_EQ(split("reduce k in 0..10 { s[] += z[i, k] }  z[i, 0] = s[]"), "loop k needs z, which its stage computes");
}

TEST(ComputeInline, ComputesElementsWhereTheyAreRead) {
    Trial trial(
        "allocate t: f32[n]  map a in 0..n { t[a] = x[a] + 1.0 }  map i in 0..n { y[i] = t[i] * t[n - 1 - i] }");
    trial.apply(ComputeInline{2});
    trial.expect("#4 map i in 0..n { #5 y[i] = (x[i] + 1.0) * (x[n - i - 1] + 1.0) }");
}

TEST(ComputeInline, Refusals) {
    const std::string buffer = "allocate t: f32[n] ", stage = "map a in 0..n { t[a] = y[a] }";
    EXPECT_THAT(Trial(copy).refusal(ComputeInline{1}), HasSubstr("not a plain nest"));
    EXPECT_EQ(Trial(buffer + stage + "y[0] = 1.0  z[0, 0] = t[0]").refusal(ComputeInline{2}),
              "y is written after the stage");
    EXPECT_EQ(Trial(buffer + "t[0] = 1.0" + stage).refusal(ComputeInline{3}), "t is also used before the stage");
}

TEST(LaunchRules, RefuseWhatCannotBeEmitted) {
    const auto obstacle = [](const std::string& body) {
        return launch_obstacle(gpu(body + " y[0] = 1.0").kernel()).value_or("none");
    };
    for (const std::string type : {"f32[16]", "f32[16, 8]", "f16[16, 16]", "f32[1600, 1600]"})
        EXPECT_THAT(obstacle("allocate t: " + type + " fragment"), HasSubstr("must be an f32 matrix")) << type;
    EXPECT_THAT(obstacle("map i in 0..16000 fragment { map j in 0..16000 {} }"), HasSubstr("whole fragments"));
    EXPECT_THAT(obstacle("allocate t: f32[2] private strides(n)"), HasSubstr("must be a constant"));
    EXPECT_THAT(obstacle("allocate t: f32[1000000] private"), HasSubstr("that a thread may have"));
    const auto product = [&](const std::string& depth, const std::string& binding) {
        return obstacle("allocate a: f16[16, 16] shared  allocate s: f32[16, 16] fragment  reduce k in 0.." + depth +
                        " mma { map i in 0..16 " + binding +
                        " { map j in 0..16 { s[i, j] += f32(a[i, k]) * f32(a[k, j]) } } }");
    };
    EXPECT_EQ(product("16", "unroll"), "none");
    EXPECT_EQ(product("16", "thread_y(2)"), "loop k already has the threads of loop i");
    EXPECT_EQ(product("16000000", ""), "loop k runs more than 4096 times");
    EXPECT_EQ(obstacle(R"(map i in 0..2 thread_x(2) {}  allocate s: f32[] private
                accumulate (s[], z[0, 0]) with (x[0], x[0]) by (a0 + b0, a1 + b1) identity (0.0, 0.0))"),
              "s and z accumulate together, so both or neither must be private");
}

TEST(LaunchRules, HoldForTheOtherStepsToo) {
    EXPECT_EQ(gpu(copy).refusal(OMPTransform{1}), "loop i is bound to a CPU's threads");
    EXPECT_THAT(gpu("allocate t: f32[n]  map a in 0..n { t[a] = x[a] }  map i in 0..n grid_x { reduce k in 0..n { y[i] "
                    "+= t[k] } }")
                    .refusal(ComputeAt{2, 4}),
                HasSubstr("a t of its own"));
    EXPECT_EQ(broken_rule(gpu("map a in 0..n thread_x(4) { y[a] = x[a] }  z[0, 0] = y[0]").kernel()),
              "threads would race for y at #3");
}

}  // namespace
}  // namespace Mln
