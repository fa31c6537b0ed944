#include "loop/transformations/random_steps.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include "loop/gpu_transformations.hpp"
#include "loop/text.hpp"
#include "loop/transformations/borders.hpp"
#include "loop/transformations/compute_apart.hpp"
#include "loop/transformations/dot_products.hpp"
#include "loop/transformations/fusion.hpp"
#include "loop/transformations/inline_consumer.hpp"
#include "loop/transformations/nests.hpp"
#include "loop/transformations/normal_forms.hpp"
#include "loop/transformations/partial_results.hpp"
#include "loop/transformations/random_nest.hpp"
#include "loop/transformations/split_reduction.hpp"
#include "loop/transformations/versions.hpp"
#include "loop/walk.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

constexpr std::array kernels{
    R"(kernel matmul(x: f32[n, 5], constant w: f32[11, 5], constant bias: f32[11], output y: f32[n, 11]) {
      dimension n in 0..17
      map i in 0..n { map j in 0..11 {
        allocate sum: f32[] private
        sum[] = 0.0
        reduce k in 0..5 { sum[] += x[i, k] * w[j, k] }
        y[i, j] = max(sum[] + bias[j], 0.0)
      } }
    })",
    R"(kernel stencil(x: f32[n, 5], constant w: f32[3, 3], output y: f32[n, 5]) {
      dimension n in 1..17
      allocate t: f32[n, 5]
      map a in 0..n { map b in 0..5 { t[a, b] = x[a, b] + when(b >= 1) { x[a, b - 1] } else { 0.5 } } }
      map i in 0..n { map j in 0..5 {
        y[i, j] = 0.0
        reduce p in 0..3 { reduce q in 0..3 {
          y[i, j] += w[p, q] * when(i + p >= 1, i + p <= n, j + q >= 1, j + q <= 5) { t[i + p - 1, j + q - 1] }
                               else { 0.0 }
        } }
      } }
    })",
    R"(kernel softmax(x: f32[n, m], output y: f32[n, m]) {
      dimension n in 1..7
      dimension m in 1..100
      allocate top: f32[n]
      allocate e: f32[n, m]
      allocate total: f32[n]
      map a in 0..n { allocate s: f32[] private  s[] = -inf  reduce b in 0..m { s[] max= x[a, b] }  top[a] = s[] }
      map c in 0..n { map d in 0..m { e[c, d] = exp(x[c, d] - top[c]) } }
      map f in 0..n { allocate u: f32[] private  u[] = 0.0  reduce g in 0..m { u[] += e[f, g] }  total[f] = u[] }
      map i in 0..n { map j in 0..m { y[i, j] = e[i, j] / total[i] } }
    })",
    R"(kernel recurrence(x: f32[n, 7], output y: f32[n, 7], output z: f32[n, 7]) exact {
      dimension n in 1..17
      for t in 1..n { map j in 1..7 { y[t, j] = 0.3 * y[t - 1, j - 1] + x[t, j] } }
      for t in 1..n { for j in 0..6 { z[t, j] = 0.7 * z[t - 1, j + 1] - y[t, j] } }
    })",
    R"(kernel gather(constant table: f32[3, 6], ids: i64[n], output y: f32[n, 6], output sums: f32[6]) {
      dimension n in 0..24 multiple_of 2
      allocate t: f32[n, 6]
      map a in 0..n { map b in 0..6 { index row = ids[a] in 0..3  t[a, b] = table[row, b] } }
      map i in 0..n { map j in 0..6 { y[i, j] = t[n - 1 - i, j] + t[i / 2, 5 - j] } }
      map j in 0..6 { reduce i in 0..n { if i >= j { sums[j] += y[i, j] } } }
    })",
};

/// These are partly scheduled, as chance would never build the nests that a GPU's later steps need.
constexpr std::array gpu_kernels{
    R"(kernel panels(a: f32[n, 24], constant b: f32[24, 8], output c: f32[n, 8]) {
      dimension n in 0..24 multiple_of 2
      map t in 0..n / 2 grid_x { map i in 0..2 thread_y(2) { map j in 0..8 thread_z(2) {
        allocate sum: f32[] private
        sum[] = 1.0
        reduce p in 0..4 { reduce k in 0..8 {
          sum[] += when(p <= 2) { a[2 * t + i, 8 * p + k] } else { 0.0 } * b[8 * (p % 3) + k, j]
        } }
        c[2 * t + i, j] = sum[]
      } } }
    })",
    R"(kernel tiles(x: f16[n, 16], output y: f32[n, 16]) {
      dimension n in 17..17
      map t in 0..(n + 15) / 16 grid_x {
        allocate sum: f32[16, 16] private
        map a in 0..16 { map b in 0..16 { sum[a, b] = 0.5 } }
        reduce p in 0..2 {
          allocate tile: f16[16, 16] shared
          map e in 0..16 cooperative { map f in 0..16 cooperative {
            tile[e, f] = when(n > e + 8 * p + t) { x[e + 8 * p + t, f] } else { 0.0:f16 }
          } }
          barrier
          reduce k in 0..16 { map i in 0..16 { map j in 0..16 { sum[i, j] += f32(tile[i, k]) * f32(tile[k, j]) } } }
          barrier
        }
        map c in 0..16 { map d in 0..16 { if n > 16 * t + c { y[16 * t + c, d] = sum[c, d] } } }
      }
    })",
    R"(kernel stages(x: f32[n, 7], output y: f32[n], output z: f32[n, 7], output w: f32[n]) {
      dimension n in 0..17
      map a in 0..n { y[a] = 0.0 }
      map b in 0..n { allocate s: f32[] private  s[] = y[b]  reduce c in 0..7 { s[] += x[b, c] }  y[b] = s[] }
      map d in 0..n - 3 grid_x { allocate u: f32[] private  u[] = y[d]  reduce e in 0..7 { u[] max= x[d, e] }  w[d] = u[] }
      map f in 0..2 grid_x { for g in 1..n { map h in 0..3 { z[g, 3 * f + h] += 0.5 * z[g - 1, 3 * f + h] } } }
    })",
    R"(kernel peaks(x: f32[n, 9], output y: f32[n, 9], output at: i64[n], output total: f32[1]) {
      dimension n in 1..7
      allocate t: f32[n, 9]
      map a in 0..n { map b in 0..9 { t[a, b] = x[a, b] * x[a, 8 - b] } }
      map c in 0..n { map d in 0..9 { y[c, d] = t[c, d] + 1.0 } }
      map i in 0..n {
        allocate best: f32[] private  allocate place: i64[] private
        best[] = -inf  place[] = 0
        reduce k in 0..9 {
          accumulate (best[], place[]) with (y[i, k], index(k))
            by (max(a0, b0), select(a0 == b0, min(a1, b1), select(a0 < b0, b1, a1))) identity (-inf, 99)
        }
        map j in 0..9 { y[i, j] = y[i, j] - best[] }
        at[i] = place[]
      }
      map once in 0..1 { reduce r in 0..n { total[0] += y[r, 0] } }
    })",
};

/// Partly scheduled too, for the steps that products of codes take.
constexpr const char* codes_kernel =
    R"(kernel codes(x: i8[n, 8], constant w: u8[7, 4], output y: i32[n, 4], output z: i32[7]) {
      dimension n in 0..17
      allocate t: i8[n, 8]
      map a in 0..n { map b in 0..8 { t[a, b] = x[a, 7 - b] } }
      map i in 0..n { reduce k in 0..8 { map j in 0..4 vector(4) { y[i, j] += i32(t[i, k]) * i32(w[j + 3, k / 2]) } } }
      map c in 0..7 { reduce d in 0..n { reduce e in 0..4 { z[c] += i32(t[d, e]) * (i32(w[c, e]) - 1:i32) } } }
    })";

Kernel kernel_for(unsigned seed, Device device) {
    if (device == Device::Local && seed % 14 == 12) return parse_kernel(codes_kernel);
    const size_t choice = seed % (kernels.size() + (device == Device::Cuda ? gpu_kernels.size() : 0));
    Kernel kernel =
        parse_kernel(choice < kernels.size() ? kernels.at(choice) : gpu_kernels.at(choice - kernels.size()));
    kernel.device = device;
    return kernel;
}

class Chooser {
public:
    Chooser(Recorder<Kernel>& recorder, unsigned seed, const Registry<Kernel>& planted)
        : recorder_(recorder), planted_(planted), random_(seed) {}

    int64_t below(size_t limit) { return static_cast<int64_t>(random_() % limit); }

    /// The arguments are likely to fit, but need not.
    void try_one(bool reshapes) {
        const Kernel& kernel = recorder_.ir();
        const ElementId loop = any_loop(kernel.body);
        if (loop == 0) return;
        const Site site = locate(kernel, loop);
        const Block& body = site.loop()->body;
        const ElementId child = body.empty() ? 0 : body[below(body.size())].id;
        const auto& [name, buffer] = *std::next(site.scope.buffers.begin(), below(site.scope.buffers.size()));
        if (kernel.device == Device::Cuda && below(2) == 0) return try_for_gpu(loop, name);
        if (kernel.name == "codes" && below(4) == 0) return try_for_codes(name);
        if (reshapes && below(2) == 0) return try_reshaping(site, child);
        switch (below(14)) {
            case 0: return seldom(LoopTiling{loop, 2 + below(5)});
            case 1: return split(loop, any_index(site.scope));
            case 2: return make_versions(loop, any_loop(body));
            case 3: return attempt(MapCollapse{loop, 2 + below(2)});
            case 4: return attempt(LoopInterchange{loop, child});
            case 5: return attempt(LoopDistribute{loop, child});
            case 6: return compute_at(loop);
            case 7: return seldom(LocalStorage{loop, name, any_layout(buffer->shape.size())});
            case 8: return pack(name);
            case 9: return seldom(SoftwarePrefetch{loop, name, any_index(site.scope)}, 12);
            case 10: return seldom(UnrollTransform{loop}, 8);
            case 11: return seldom(VectorizeTransform{loop, 2 << below(4)});
            case 12: return site.loop()->kind == LoopKind::Reduce ? seldom(PartialResults{loop}) : fuse(site);
            default: return seldom(OMPTransform{loop}, 8);
        }
    }

private:
    void try_reshaping(const Site& site, ElementId child) {
        const ElementId loop = site.statement().id;
        switch (below(13)) {
            case 0: return seldom(LoopShift{loop, any_index(site.scope)});
            case 1: return attempt(LoopRotate{loop});
            case 2: return attempt(LoopUnitStride{loop});
            case 3: return attempt(LoopConditionNormalize{loop});
            case 4: return attempt(LoopIndvarFinalize{loop});
            case 5: return attempt(LoopParallelization{loop});
            case 6: return attempt(TrivialLoopElimination{loop});
            case 7: return attempt(LoopSkewing{loop, child, below(5) - 2});
            case 8: return seldom(MultiLevelTiling{loop, 4 + 2 * below(2), {2 + below(2)}}, 6);
            case 9: return attempt(CollapseToDepth{loop, 1 + below(2)});
            case 10: return attempt(MapDelinearize{loop});
            default: return attempt(LoopInterchange{loop, child});
        }
    }

    void try_for_gpu(ElementId loop, const std::string& buffer) {
        const int64_t axis = below(3);
        switch (below(16)) {
            case 0: return attempt(OffloadTransform{loop, 1 + 2 * below(2)});
            case 1: return attempt(CUDAParallelizeNestedMap{loop, 1 + below(2)});
            case 2:
                return attempt(GPUOffloadNestedLoop{loop, std::string("thread_") + "xyz"[axis], axis == 0 ? 32 : 2});
            case 3: return seldom(GPUConditionPropagation{loop, 2 + below(3)});
            case 4: return attempt(GPUConditionPropagationScope{loop});
            case 5: return anywhere([](ElementId each) { return TileVectorizer{each}; });
            case 6: return anywhere([&](ElementId each) { return SoftwarePipelining{each, 2 + below(2)}; });
            case 7: return anywhere([&](ElementId each) { return StreamK{stage_of(each), each, 2 + below(5)}; });
            case 8: return anywhere([](ElementId each) { return TensorCoreTiling{each}; });
            case 9: return anywhere([](ElementId each) { return GPULoopReordering{each}; });
            case 10: return anywhere([](ElementId each) { return RedundantZeroInitElimination{each}; });
            case 11: return anywhere([](ElementId each) { return InlineConsumer{each, "t"}; });
            case 12: return anywhere([&](ElementId each) { return staging(each, buffer); });
            case 13: return attempt(SplitReduction{loop, any_loop(recorder_.ir().body), 2 + below(3)});
            default: return attempt(staging(loop, buffer));
        }
    }

    void try_for_codes(const std::string& buffer) {
        switch (below(4)) {
            case 0: return attempt(InterleaveConstant{buffer, below(2), 1 + below(4), 1 + below(4)});
            case 1: return attempt(WidenStorage{1});
            case 2: return anywhere([&](ElementId each) { return DotProductTiling{each, 2 + 2 * below(2)}; });
            default:
                return anywhere([&](ElementId each) {
                    const Block& body = find_statement(recorder_.ir(), each)->as<Loop>()->body;
                    return ComputeApart{body.empty() ? 0 : body.back().id};
                });
        }
    }

    void make_versions(ElementId loop, ElementId ragged) {
        if (!takes(LoopPeeling{loop, ragged})) return seldom(FixDimensions{{1 + 6 * below(2)}}, 40);
        const Statement& branch = locate(recorder_.ir(), loop).loop()->body.front();
        const ElementId id = branch.id;
        for (const ElementId inner : loops_of(branch.as<If>()->else_block))
            if (takes(RemainderCases{id, inner})) return;
    }

    ElementId stage_of(ElementId loop) const {
        const std::vector<const Statement*> around = locate(recorder_.ir(), loop).scope.loops;
        return around.empty() ? loop : around.front()->id;
    }

    LocalStorage staging(ElementId loop, const std::string& buffer) {
        return {loop, buffer, any_layout(staging_axes(recorder_.ir(), loop, buffer).size())};
    }

    /// For those that fit few loops: takes the step on the last that accepts it.
    void anywhere(const auto& step_for) {
        std::vector<ElementId> loops = loops_of(recorder_.ir().body);
        std::ranges::reverse(loops);
        for (const ElementId loop : loops)
            if (takes(step_for(loop))) return;
    }

    /// By name, as a record's steps are taken.
    bool takes(const auto& transformation) {
        const Step step = recorder_.describe(transformation);
        const bool is_planted = std::ranges::count(planted_.names(), step.type) > 0;
        return !(is_planted ? planted_ : loop_transformations()).at(step.type).apply(recorder_, step);
    }

    void attempt(const auto& transformation) { takes(transformation); }

    /// For those that nearly always apply, and would crowd out the others.
    void seldom(const auto& transformation, size_t odds = 3) {
        if (below(odds) == 0) attempt(transformation);
    }

    void split(ElementId loop, const Index& point) {
        const int64_t choice = below(9);
        if (choice == 0) attempt(LoopPartition{loop, 1, point});
        if (choice == 1 || choice == 2) attempt(LoopUnswitching{loop});
        if (choice == 3 || choice == 6) attempt(LoopSplit{loop, point});
    }

    void fuse(const Site& site) {
        const ElementId loop = site.statement().id;
        const auto next = std::ranges::find_if(std::span(*site.block).subspan(site.position + 1),
                                               [](const Statement& each) { return each.as<Loop>() != nullptr; });
        const ElementId second = std::to_address(next) == std::to_address(site.block->end()) ? loop : next->id;
        const int64_t choice = below(3);
        if (choice == 0) attempt(ComputeInline{loop});
        if (choice == 1) attempt(MapFusion{loop, second});
        if (choice == 2) attempt(TileFusion{loop, second});
    }

    void compute_at(ElementId loop) {
        for (int tries = 0; tries < 4; ++tries)
            if (takes(ComputeAt{any_loop(recorder_.ir().body), loop})) return;
    }

    void pack(const std::string& buffer) {
        const std::vector<Occurrence> reads = occurrences(recorder_.ir().body, Scope(recorder_.ir()), buffer);
        if (!reads.empty()) attempt(PackConstant{reads[0].statement->id, buffer});
    }

    static std::vector<ElementId> loops_of(const Block& block) {
        std::vector<ElementId> loops;
        walk(block, [&](const Statement& each) {
            if (each.as<Loop>()) loops.push_back(each.id);
        });
        return loops;
    }

    ElementId any_loop(const Block& block) {
        const std::vector<ElementId> loops = loops_of(block);
        return loops.empty() ? 0 : loops[below(loops.size())];
    }

    Index any_index(const Scope& scope) {
        const Index outer = Index::variable(scope.loops.empty() ? "n" : scope.loops.back()->as<Loop>()->variable);
        const std::array<Index, 4> choices{below(6) - 1, Index::variable("n") / 2, outer, outer - 2};
        return choices.at(below(choices.size()));
    }

    std::vector<int64_t> any_layout(size_t rank) {
        std::vector<int64_t> layout;
        while (layout.size() < rank) layout.insert(layout.begin() + below(layout.size() + 1), std::ssize(layout));
        return layout;
    }

    Recorder<Kernel>& recorder_;
    const Registry<Kernel>& planted_;
    std::mt19937 random_;
};

}  // namespace

RandomSchedule::RandomSchedule(unsigned seed, Device device) : RandomSchedule(seed, kernel_for(seed, device)) {}

RandomSchedule::RandomSchedule(unsigned seed, Kernel start) : RandomSchedule(seed, std::move(start), false, {}) {}

RandomSchedule RandomSchedule::of_nest(unsigned seed, const Registry<Kernel>& planted) {
    const Kernel start =
        seed % 5 == 4 ? kernel_for(seed / 5, seed % 2 == 0 ? Device::Local : Device::Cuda) : random_nest(seed);
    RandomSchedule schedule(seed, start, true, planted);
    schedule.story += "\nof " + text_of(start);
    return schedule;
}

RandomSchedule::RandomSchedule(unsigned seed, Kernel start, bool reshapes, const Registry<Kernel>& planted)
    : original(std::move(start)), recorder(original), story(fmt::format("seed {}:", seed)) {
    Chooser chooser(recorder, seed, planted);
    const int64_t wanted = 3 + chooser.below(10);
    for (int tries = 0; tries < 400 && std::ssize(recorder.steps()) < wanted; ++tries) chooser.try_one(reshapes);
    for (const Step& step : recorder.steps()) story += "\n  " + text_of(step);
}

std::vector<unsigned> test_seeds(unsigned usual) {
    const char* wish = std::getenv("MLN_TEST_SEEDS");
    const std::string range = wish ? wish : fmt::format("0..{}", usual);
    Lexer lexer(range, "MLN_TEST_SEEDS");
    int64_t seed = lexer.integer();
    lexer.expect("..");
    std::vector<unsigned> seeds;
    for (const int64_t end = lexer.integer(); seed < end; ++seed) seeds.push_back(seed);
    return seeds;
}

}  // namespace Mln
