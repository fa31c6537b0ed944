#include "loop/transformations/random_steps.hpp"

#include <array>
#include <cstdlib>
#include <random>

#include "loop/gpu_transformations.hpp"
#include "loop/text.hpp"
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

Kernel kernel_for(unsigned seed, Device device) {
    Kernel kernel = parse_kernel(kernels.at(seed % kernels.size()));
    kernel.device = device;
    return kernel;
}

class Chooser {
public:
    Chooser(Recorder<Kernel>& recorder, unsigned seed) : recorder_(recorder), random_(seed) {}

    int64_t below(size_t limit) { return static_cast<int64_t>(random_() % limit); }

    /// The arguments are likely to fit, but need not.
    void try_one() {
        const Kernel& kernel = recorder_.ir();
        const ElementId loop = any_loop(kernel.body);
        if (loop == 0) return;
        const Site site = locate(kernel, loop);
        const Block& body = site.loop()->body;
        const ElementId child = body.empty() ? 0 : body[below(body.size())].id;
        const auto& [name, buffer] = *std::next(site.scope.buffers.begin(), below(site.scope.buffers.size()));
        if (kernel.device == Device::Cuda && below(2) == 0) return try_for_gpu(site, name);
        switch (below(14)) {
            case 0: return seldom(LoopTiling{loop, 2 + below(5)});
            case 1: return seldom(LoopSplit{loop, any_index(site.scope)});
            case 2: return attempt(LoopPeeling{loop, any_loop(body)});
            case 3: return attempt(MapCollapse{loop, 2 + below(2)});
            case 4: return attempt(LoopInterchange{loop, child});
            case 5: return attempt(LoopDistribute{loop, child});
            case 6: return compute_at(loop);
            case 7: return seldom(LocalStorage{loop, name, any_layout(buffer->shape.size())});
            case 8: return pack(name);
            case 9: return seldom(SoftwarePrefetch{loop, name, any_index(site.scope)}, 12);
            case 10: return seldom(UnrollTransform{loop}, 8);
            case 11: return seldom(VectorizeTransform{loop, 2 << below(4)});
            case 12: return seldom(ComputeInline{loop});
            default: return seldom(OMPTransform{loop}, 8);
        }
    }

private:
    void try_for_gpu(const Site& site, const std::string& buffer) {
        const ElementId loop = site.statement().id;
        const int64_t axis = below(3);
        switch (below(10)) {
            case 0: return attempt(OffloadTransform{loop, 1 + 2 * below(2)});
            case 1: return attempt(CUDAParallelizeNestedMap{loop, 1 + below(2)});
            case 2:
                return attempt(GPUOffloadNestedLoop{loop, std::string("thread_") + "xyz"[axis], axis == 0 ? 32 : 2});
            case 3: return seldom(GPUConditionPropagation{loop, 2 + below(3)});
            case 4: return attempt(GPUConditionPropagationScope{loop});
            case 5: return attempt(TileVectorizer{loop});
            case 6: return attempt(SoftwarePipelining{loop, 2 + below(2)});
            case 7: return attempt(StreamK{loop, any_loop(site.loop()->body), 2 + below(5)});
            default:
                return attempt(
                    LocalStorage{loop, buffer, any_layout(staging_axes(recorder_.ir(), loop, buffer).size())});
        }
    }

    void attempt(const auto& transformation) { recorder_.try_apply(transformation); }

    /// For those that nearly always apply, and would crowd out the others.
    void seldom(const auto& transformation, size_t odds = 3) {
        if (below(odds) == 0) attempt(transformation);
    }

    void compute_at(ElementId loop) {
        for (int tries = 0; tries < 4; ++tries)
            if (!recorder_.try_apply(ComputeAt{any_loop(recorder_.ir().body), loop})) return;
    }

    void pack(const std::string& buffer) {
        const std::vector<Occurrence> reads = occurrences(recorder_.ir().body, Scope(recorder_.ir()), buffer);
        if (!reads.empty()) attempt(PackConstant{reads[0].statement->id, buffer});
    }

    ElementId any_loop(const Block& block) {
        std::vector<ElementId> loops;
        walk(block, [&](const Statement& each) {
            if (each.as<Loop>()) loops.push_back(each.id);
        });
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
    std::mt19937 random_;
};

}  // namespace

RandomSchedule::RandomSchedule(unsigned seed, Device device)
    : original(kernel_for(seed, device)), recorder(original), story(fmt::format("seed {}:", seed)) {
    Chooser chooser(recorder, seed);
    const int64_t wanted = 3 + chooser.below(10);
    for (int tries = 0; tries < 400 && std::ssize(recorder.steps()) < wanted; ++tries) chooser.try_one();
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
