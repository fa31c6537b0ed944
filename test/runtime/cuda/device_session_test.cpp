// Sessions on the simulated driver, which runs work only when it is waited for.
#include <gmock/gmock.h>
#include <mln/runtime/session.hpp>

#include <numeric>
#include <thread>

#include "runtime/cuda/graph_cache.hpp"
#include "runtime/cuda/simulated_driver.hpp"
#include "runtime/cuda/walk_model.hpp"
#include "runtime/executor.hpp"
#include "runtime/tiny_model.hpp"
#include "support/error_of.hpp"

namespace Mln {
namespace {

using Cuda::simulated_counts;
using Runtime::DeviceTensor;
using Runtime::InputArray;
using Runtime::MemoryKind;
using Runtime::Model;
using Runtime::Session;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Floats = std::vector<float>;

Floats counting(int64_t count, int64_t first = 0) {
    Floats values(count);
    std::iota(values.begin(), values.end(), static_cast<float>(first));
    return values;
}

/// Checks y, and returns the count of calls.
int64_t walk(Session& session, int64_t n, int64_t steps) {
    const auto outputs =
        session.run({view_of(DType::Float32, {n}, counting(n)), view_of(DType::Int64, {}, std::vector{steps})});
    EXPECT_EQ(values_of<float>(outputs.at(0)), counting(n, 10 * steps));
    return outputs.at(1).values<int64_t>().front();
}

class DeviceSession : public testing::Test {
protected:
    size_t graphs_built() const { return simulated_counts().graphs_built - before.graphs_built; }
    size_t graphs_launched() const { return simulated_counts().graphs_launched - before.graphs_launched; }
    size_t kernels_run() const { return simulated_counts().kernels_run - before.kernels_run; }
    size_t failures() const { return simulated_counts().failures - before.failures; }

    InputArray one_step() const { return {DType::Int64, {}, &one, MemoryKind::Host}; }
    void step(Session& on, const DeviceTensor& from, DeviceTensor& to, Runtime::DeviceStream stream = nullptr) {
        on.enqueue({from.as_input(), one_step()}, {to.as_output(), calls.as_output()}, stream);
    }
    int64_t call_count() const { return calls.download().values<int64_t>().front(); }

    const Cuda::SimulatedCounts before = simulated_counts();
    const int64_t one = 1;
    TemporaryFolder folder;
    Path path = WalkModel{}.write(folder.path());
    Model model{path};
    DeviceTensor x{model, view_of(DType::Float32, {17}, counting(17))};
    DeviceTensor y{model, DType::Float32, {17}}, z{model, DType::Float32, {17}}, calls{model, DType::Int64, {}};
    Session session{model, {.threads = 1}};
    Cuda::SharedContext gpu = std::make_shared<const Cuda::Context>(Cuda::simulated_driver(), 0);
};

TEST_F(DeviceSession, FollowsChangingDimensions) {
    for (const int64_t n : {1, 1, 1, 17, 17, 17, 0, 0, 1, 101, 7, 17, 101, 101}) walk(session, n, 3);
    EXPECT_EQ(failures(), 0);
}

TEST_F(DeviceSession, BuildsAGraphWhenARunRecurs) {
    walk(session, 7, 3);
    EXPECT_EQ(graphs_built(), 0);
    for (int call = 0; call < 4; ++call) walk(session, 7, 3);
    EXPECT_EQ(graphs_built(), 1);
    EXPECT_EQ(graphs_launched(), 4);
    walk(session, 5, 3);
    walk(session, 7, 2);
    EXPECT_EQ(graphs_launched(), 4);
}

TEST_F(DeviceSession, KeepsItsGraphsThroughALongerCycleAndEvictsStaleOnes) {
    constexpr size_t room = Cuda::GraphCache::most_graphs;
    constexpr int64_t cycle = room + 9;
    for (int pass = 0; pass < 4; ++pass)
        for (int64_t n = cycle; n > 0; --n) walk(session, n, 1);
    EXPECT_EQ(graphs_built(), room);
    EXPECT_EQ(graphs_launched(), 3 * room);

    for (int call = 0; call < 3; ++call) walk(session, 1, 2);
    EXPECT_EQ(graphs_built(), room + 1);
    EXPECT_EQ(simulated_counts().graphs - before.graphs, room);
}

TEST_F(DeviceSession, SplitsAVeryLongRun) {
    for (int call = 0; call < 2; ++call) walk(session, 1, 2500);
    EXPECT_EQ(graphs_built(), 3);
}

TEST_F(DeviceSession, KeepsStateUntilReset) {
    EXPECT_EQ(walk(session, 3, 1), 1);
    step(session, x, y);
    EXPECT_EQ(walk(session, 3, 1), 3);
    step(session, x, y);
    session.reset();
    EXPECT_EQ(walk(session, 3, 1), 1);
    EXPECT_EQ(call_count(), 4);
}

TEST_F(DeviceSession, SavesAndRestoresState) {
    Executor executor(std::make_shared<const LoadedModel>(path), 1);
    const std::vector inputs{x.as_input(), one_step()};
    const std::vector outputs{y.as_output(), calls.as_output()};
    executor.enqueue(inputs, outputs, std::nullopt, "");
    const std::vector<std::byte> state = executor.save_state();
    executor.enqueue(inputs, outputs, std::nullopt, "");
    executor.restore_state(state);
    executor.enqueue(inputs, outputs, std::nullopt, "");
    executor.wait();
    EXPECT_EQ(call_count(), 2);
}

TEST_F(DeviceSession, DescribesItsPorts) {
    const auto [inputs, outputs] = session.signature({{DType::Float32, {5}}, {DType::Int64, {}}});
    using testing::FieldsAre;
    EXPECT_THAT(inputs, ElementsAre(FieldsAre("x", DType::Float32, ElementsAre(5), 20, MemoryKind::Device),
                                    FieldsAre("steps", DType::Int64, ElementsAre(), 8, MemoryKind::Host)));
    EXPECT_THAT(outputs, ElementsAre(FieldsAre("y", DType::Float32, ElementsAre(5), 20, MemoryKind::Device),
                                     FieldsAre("calls", DType::Int64, ElementsAre(), 8, MemoryKind::Device)));
}

TEST_F(DeviceSession, EnqueuesWithoutWaitingAndFollowsPointers) {
    for (int pass = 0; pass < 3; ++pass) {
        step(session, x, y);
        step(session, y, z);
        step(session, z, x);
    }
    EXPECT_EQ(kernels_run(), 0);
    EXPECT_EQ(graphs_built(), 3);
    EXPECT_EQ(values_of<float>(x.download()), counting(17, 90));
    EXPECT_EQ(call_count(), 9);
}

TEST_F(DeviceSession, OrdersCallsOnDifferentStreams) {
    step(session, x, y, Cuda::make_stream(gpu).get());
    const auto stream = Cuda::make_stream(gpu);
    step(session, y, z, stream.get());
    EXPECT_EQ(kernels_run(), 0);
    session.wait();
    EXPECT_EQ(values_of<float>(z.download()), counting(17, 20));
    EXPECT_EQ(call_count(), 2);
}

TEST_F(DeviceSession, FinishesWorkBeforeItFreesOrMovesMemory) {
    const size_t allocations = simulated_counts().allocations;
    const auto stream = Cuda::make_stream(gpu);
    {
        Session brief(model, {.threads = 1});
        step(brief, x, y, stream.get());
        walk(brief, 1000, 2);
        step(brief, y, z, stream.get());
    }
    EXPECT_EQ(values_of<float>(z.download()), counting(17, 20));
    EXPECT_EQ(failures(), 0);
    EXPECT_EQ(simulated_counts().allocations, allocations);
}

TEST_F(DeviceSession, FindsDimensionsAndTakesArraysInEitherMemory) {
    const DeviceTensor least(model, view_of(DType::Float32, {}, Floats{14}));
    const std::vector inputs{x.as_input(), least.as_input()};
    const Runtime::CallPort room = session.signature(inputs, "select").outputs.at(0);
    DeviceTensor large(model, room.dtype, room.shape);
    const auto shapes = session.enqueue(inputs, {large.as_output(), calls.as_output()}, nullptr, "select");
    EXPECT_THAT(std::vector(shapes.begin(), shapes.end()), ElementsAre(ElementsAre(3), ElementsAre()));
    const Floats values = values_of<float>(large.download());
    EXPECT_EQ(Floats(values.begin(), values.begin() + 3), counting(3, 14));
    EXPECT_THAT(values.back(), testing::IsNan());
    EXPECT_EQ(call_count(), 14);

    const auto outputs =
        session.run({view_of(DType::Float32, {5}, counting(5)), view_of(DType::Float32, {}, Floats{3})}, "select");
    ASSERT_EQ(outputs.size(), 2);
    EXPECT_THAT(values_of<float>(outputs[0]), ElementsAre(3, 4));
}

TEST_F(DeviceSession, RunsSessionsOnTwoThreads) {
    const auto work = [&](int64_t n) {
        Session own(model, {.threads = 1});
        for (int64_t call = 1; call <= 50; ++call) EXPECT_EQ(walk(own, n + call % 3, 2), call);
    };
    std::thread other(work, 7);
    work(31);
    other.join();
    EXPECT_EQ(failures(), 0);
}

TEST_F(DeviceSession, ReportsFailuresAndStaysUsable) {
    const auto failure_of = [&](int64_t steps) {
        const std::string message = message_of([&] { walk(session, 7, steps); });
        walk(session, 7, 2);
        return message;
    };
    EXPECT_THAT(failure_of(WalkModel::read_too_far),
                AllOf(HasSubstr("CUDA_ERROR_LAUNCH_FAILED"), HasSubstr("add"), HasSubstr("thread")));
    // The second time, the launch fails while it is being captured.
    for (int time = 0; time < 2; ++time)
        EXPECT_THAT(failure_of(WalkModel::huge_grid),
                    AllOf(HasSubstr("launching add on 1 x 65536 x 1 blocks"), HasSubstr("65536 blocks along y")));
    EXPECT_THAT(failure_of(WalkModel::bad_index), HasSubstr("an index that is out of range"));

    session.enqueue({x.as_input(), {DType::Int64, {}, &WalkModel::read_too_far, MemoryKind::Host}},
                    {y.as_output(), calls.as_output()});
    EXPECT_THAT(message_of([&] { session.wait(); }), HasSubstr("CUDA_ERROR_LAUNCH_FAILED"));
}

TEST_F(DeviceSession, ChecksTheCallersArrays) {
    const auto refusal = [&](const InputArray& input, const std::vector<Runtime::OutputArray>& outputs) {
        return message_of([&] { session.enqueue({input, one_step()}, outputs); });
    };
    const std::vector outputs{y.as_output(), calls.as_output()};
    EXPECT_THAT(refusal(x.as_input(), {y.as_output()}), HasSubstr("the model gives 2, but got room for 1"));
    EXPECT_THAT(refusal(x.as_input(), {calls.as_output(), calls.as_output()}),
                HasSubstr("output \"y\" has too little room: it has 8 bytes, but f32 [17] takes 68"));
    EXPECT_THAT(refusal(y.as_input(), outputs), HasSubstr("output \"y\" overlaps input \"x\""));
    EXPECT_THAT(refusal(x.as_input(), {y.as_output(), y.as_output()}), HasSubstr("overlaps output \"y\""));
    EXPECT_THAT(refusal({DType::Float32, {17}}, outputs), HasSubstr("input \"x\" is null"));
    EXPECT_THAT(refusal({DType::Float32, {3}, static_cast<const float*>(x.as_input().data) + 1}, outputs),
                HasSubstr("must be a multiple of 16"));
    EXPECT_THAT(refusal(calls.as_input(), outputs), HasSubstr("wrong type"));
    EXPECT_THAT(refusal({DType::Float32, {17}, x.as_input().data, MemoryKind::Host}, outputs),
                HasSubstr("is in the GPU's memory"));
    EXPECT_THAT(message_of([&] { x.upload(view_of(DType::Float32, {3}, counting(3))); }),
                HasSubstr("cannot upload f32 [3]"));
    EXPECT_THAT(message_of([&] { DeviceTensor(model, DType::UInt8, {int64_t{1} << 50}); }),
                HasSubstr("too little GPU memory for u8"));
}

TEST_F(DeviceSession, RefusesAStreamThatIsCapturing) {
    const auto stream = Cuda::make_stream(gpu);
    const Cuda::Current current(*gpu);
    gpu->api().capture_begin(stream.get(), Cuda::CaptureMode::ThreadLocal);
    EXPECT_THAT(message_of([&] { step(session, x, y, stream.get()); }), HasSubstr("being captured"));
    Cuda::Graph graph = nullptr;
    gpu->api().capture_end(stream.get(), &graph);
    gpu->api().graph_destroy(graph);
}

TEST(DeviceModel, HasTheSharedMemoryOfItsArchitecture) {
    const TemporaryFolder folder;
    const Model model(WalkModel{.gpu = {"sm_75", 0, true}, .shared_bytes = 65 * 1024}.write(folder.path()));
    EXPECT_THAT(message_of([&] { Session{model}; }), HasSubstr("kernel add needs 66560 bytes of shared memory"));
}

TEST(DeviceModel, KnowsWhichDriverCompilesItsPtx) {
    EXPECT_EQ(Cuda::version_needed_by("// text\n.version 7.8\n.target sm_80"), 11080);
    EXPECT_EQ(Cuda::version_needed_by(".version 8.5"), 12050);
    EXPECT_EQ(Cuda::version_needed_by(".version 8.7"), 12080);
    EXPECT_EQ(Cuda::version_needed_by(".version 9.0"), 13000);
    EXPECT_EQ(Cuda::version_needed_by("none"), 0);
}

TEST(HostModel, EnqueuesOnlyHostArrays) {
    const TemporaryFolder folder;
    const Model model(TinyModel{}.write(folder.path()));
    Session session(model, {.threads = 1});
    Floats x{1, 2, 3}, y(3);
    int64_t id = 1, calls = 0;
    std::vector<InputArray> inputs{{DType::Float32, {1, 3}, x.data(), MemoryKind::Host},
                                   {DType::Int64, {1}, &id, MemoryKind::Host}};
    const std::vector<Runtime::OutputArray> outputs{{y.data(), 12, MemoryKind::Host}, {&calls, 8, MemoryKind::Host}};
    session.enqueue(inputs, outputs);
    EXPECT_THAT(y, ElementsAre(22, 26, 30));
    inputs[0].memory = MemoryKind::Device;
    EXPECT_THAT(message_of([&] { session.enqueue(inputs, outputs); }), HasSubstr("built for the CPU alone"));
    EXPECT_THAT(message_of([&] { DeviceTensor(model, DType::Float32, {1}); }), HasSubstr("tiny has no device"));
}

}  // namespace
}  // namespace Mln
