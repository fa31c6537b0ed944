// Online attention becomes one launch that computes what its lowering does.
#include "graph/lower.hpp"
#include "loop/launch.hpp"
#include "loop/text.hpp"
#include "loop/verify.hpp"
#include "ops/interpreter.hpp"
#include "schedule/gpu_strategy.hpp"

namespace Mln::Test {
namespace {

/// With a fused mask, output transpose and epilogue.
Kernel attention(const std::string& dtype, int64_t head, const std::string& length) {
    const Graph graph = parse(fmt::format(R"(dimension n in 1..512 entrypoint main {{
        %1 = CIRCLEINPUT(dtype = "{0}", shape = [1, 2, {2}, {1}]) %2 = CIRCLEINPUT(dtype = "{0}", shape = [2, {2}, {1}])
        %3 = CIRCLEINPUT(shape = [{2}])
        %4 = ATTENTION(%1, %2, %2, %3, causal = [1], online = 1, wide_result = {3}) fused
        %5 = TRANSPOSE(%4, permutation = [0, 2, 1, 3]) fused %6 = CAST(%5, dtype = "{0}") %7 = CIRCLEOUTPUT(%6) }})",
                                          dtype, head, length, dtype == "f32" ? 0 : 1));
    Kernel kernel = lower(graph).kernels.at(0);
    kernel.device = Device::Cuda;
    return kernel;
}

Kernel scheduled(const Kernel& kernel, const GpuTraits& gpu) {
    Recorder<Kernel> recorder(kernel);
    schedule_for_gpu(recorder, gpu);
    verify(recorder.ir());
    return recorder.ir();
}

int count_of(const Kernel& kernel, Binding binding) {
    int count = 0;
    walk(kernel.body, [&](const Statement& each) { count += each.as<Loop>() && each.as<Loop>()->binding == binding; });
    return count;
}

TEST(GpuAttention, IsOneLaunchOfFourWarpsThatFitsSharedMemory) {
    struct Case {
        std::string dtype;
        int64_t head, architecture;
        int on_tensor_cores;
    };
    for (const Case& each : {Case{"f16", 32, 80, 2}, Case{"bf16", 80, 90, 2}, Case{"f16", 128, 75, 2},
                             Case{"bf16", 128, 75, 0}, Case{"f32", 5, 80, 0}, Case{"f32", 128, 75, 0}}) {
        const GpuTraits gpu{each.architecture};
        const Kernel kernel = scheduled(attention(each.dtype, each.head, "n"), gpu);
        SCOPED_TRACE(text_of(kernel));
        EXPECT_EQ(broken_rule(kernel), accepted);
        const std::vector<Launch> launches = launches_of(kernel);
        ASSERT_EQ(launches.size(), 1);
        EXPECT_EQ(launches[0].threads(), 4 * warp_size);
        EXPECT_LE(shared_memory_of(launches[0]).bytes, gpu.shared_bytes());
        EXPECT_EQ(count_of(kernel, Binding::Mma), each.on_tensor_cores);
    }
}

TEST(GpuAttention, KeepsTheMeaningAtRaggedEnds) {
    for (const std::string dtype : {"f16", "f32"}) {
        const Kernel plain = attention(dtype, 5, "9");
        std::vector<Elements> expected;
        for (const KernelBuffer& argument : plain.arguments) {
            const Array array = random_array(argument.name, extents_of(argument.shape), argument.dtype);
            expected.emplace_back(array.values.begin(), array.values.end());
        }
        std::vector<Elements> actual = expected;
        const Kernel kernel = scheduled(plain, {});
        EXPECT_EQ(launches_of(kernel).size(), 1);
        evaluate(plain, {}, expected);
        evaluate(kernel, {}, actual);
        EXPECT_EQ(actual.back(), expected.back()) << dtype;
    }
}

}  // namespace
}  // namespace Mln::Test
