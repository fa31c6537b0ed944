// The simulated driver's own API, used wrongly.
#include "runtime/cuda/simulated_driver.hpp"

#include <gmock/gmock.h>

#include <array>
#include <functional>

#include "runtime/cuda/context.hpp"
#include "support/files.hpp"

namespace Mln {
namespace {

using testing::ElementsAre;

class SimulatedDriver : public testing::Test {
protected:
    using Result = Cuda::Result;

    SimulatedDriver() {
        const Cuda::Current current(*gpu);
        Cuda::Module loaded = nullptr;
        api.module_load(&loaded, read_file(MLN_WALK_KERNELS).data(), 0, nullptr, nullptr);
        code = {gpu, loaded, api.module_unload};
        api.module_function(&count, loaded, "count");
    }

    Result launch(unsigned threads = 1, unsigned shared_bytes = 0) {
        std::array<void*, 1> arguments{&address};
        return api.launch.unchecked(count, 1, 1, 1, threads, 1, 1, shared_bytes, stream.get(), arguments.data(),
                                    nullptr);
    }

    const Cuda::Api& api = Cuda::simulated_driver();
    Cuda::SharedContext gpu = std::make_shared<const Cuda::Context>(api, 0);
    Cuda::Owned<Cuda::Module> code;
    Cuda::Function count = nullptr;
    Cuda::Owned<Cuda::Stream> stream = Cuda::make_stream(gpu);
    Cuda::Allocation memory{gpu, 16, "a test"};
    Cuda::Address address = Cuda::address_of(memory.data());
    std::array<int64_t, 2> host{};
};

TEST_F(SimulatedDriver, ChecksContextCopiesAndLaunches) {
    EXPECT_EQ(launch(), Result::InvalidContext);
    const Cuda::Current current(*gpu);
    EXPECT_EQ(api.copy_to_device.unchecked(address + 8, host.data(), 9, nullptr), Result::InvalidValue);
    EXPECT_EQ(api.copy_to_host.unchecked(memory.data(), address + 8, 8, nullptr), Result::InvalidValue);
    EXPECT_EQ(api.copy_on_device.unchecked(address, Cuda::address_of(&host), 8, nullptr), Result::InvalidValue);
    EXPECT_EQ(api.copy_on_device.unchecked(address, address + 4, 8, nullptr), Result::InvalidValue);
    EXPECT_EQ(api.memory_free.unchecked(address + 8), Result::InvalidValue);
    EXPECT_EQ(launch(1025), Result::InvalidValue);
    EXPECT_EQ(launch(1, Cuda::default_shared_bytes + 1), Result::InvalidValue);
    api.function_set(count, Cuda::FunctionAttribute::MostDynamicSharedBytes, Cuda::default_shared_bytes + 1);
    EXPECT_EQ(launch(1, Cuda::default_shared_bytes + 1), Result::Success);
    memory = {};
    EXPECT_EQ(api.stream_synchronize.unchecked(stream.get()), Result::LaunchFailed);
}

TEST_F(SimulatedDriver, ReplaysTheArgumentsThatItCaptured) {
    memory.upload(host.data());
    const Cuda::Current current(*gpu);
    Cuda::Graph graph = nullptr;
    Cuda::Executable executable = nullptr;
    api.capture_begin(stream.get(), Cuda::CaptureMode::ThreadLocal);
    EXPECT_EQ(launch(), Result::Success);
    api.capture_end(stream.get(), &graph);
    address += 8;
    api.graph_instantiate(&executable, graph, 0);
    api.graph_destroy(graph);
    for (int time = 0; time < 2; ++time) api.executable_launch(executable, stream.get());
    api.executable_destroy(executable);
    api.stream_synchronize(stream.get());
    memory.download(host.data());
    EXPECT_THAT(host, ElementsAre(2, 0));
}

TEST_F(SimulatedDriver, RefusesWhatCannotBeCaptured) {
    const Cuda::Current current(*gpu);
    EXPECT_EQ(api.capture_begin.unchecked(nullptr, Cuda::CaptureMode::ThreadLocal), Result::CaptureUnsupported);
    const std::vector<std::function<Result()>> forbidden{
        [&] { return api.stream_synchronize.unchecked(stream.get()); },
        [&] { return api.memory_free.unchecked(address); },
        [&] { return api.copy_to_host.unchecked(host.data(), address, 8, stream.get()); }};
    for (const auto& action : forbidden) {
        Cuda::Graph graph = nullptr;
        api.capture_begin(stream.get(), Cuda::CaptureMode::ThreadLocal);
        EXPECT_EQ(action(), Result::CaptureUnsupported);
        EXPECT_EQ(launch(), Result::CaptureInvalidated);
        EXPECT_EQ(api.capture_end.unchecked(stream.get(), &graph), Result::CaptureInvalidated);
    }
}

}  // namespace
}  // namespace Mln
