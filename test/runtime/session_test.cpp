#include <gmock/gmock.h>
#include <mln/runtime/session.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "runtime/binding.hpp"
#include "runtime/packed_call.hpp"
#include "runtime/shared_library.hpp"
#include "runtime/tiny_model.hpp"
#include "runtime/zeroed_memory.hpp"
#include "support/error_of.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Runtime::Model;
using Runtime::Session;
using Runtime::TensorView;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class TinySession : public testing::Test {
protected:
    std::string error_of_running(const std::vector<TensorView>& inputs) {
        return message_of([&] { session.run(inputs); });
    }

    TemporaryFolder folder;
    Model model{TinyModel{}.write(folder.path())};
    Session session{model, {.threads = 1}};
    std::vector<float> x_values{1, 2, 3, 4, 5, 6};
    std::vector<int64_t> id_values{2, 0};
    TensorView x = view_of(DType::Float32, {2, 3}, x_values), ids = view_of(DType::Int64, {2}, id_values);
};

TEST_F(TinySession, FollowsTheInputsShapesOnAnyThreads) {
    for (const size_t threads : {0, 1, 3}) {
        Session threaded(model, {threads});
        for (const int64_t batch : {1, 17, 17, 0, 64, 7}) {
            std::vector<float> values, expected;
            std::vector<int64_t> rows(batch);
            for (int64_t i = 0; i < 3 * batch; ++i) {
                rows[i / 3] = i / 3 % 3;
                values.push_back(static_cast<float>(i));
                expected.push_back(static_cast<float>(2 * (i + 10 * rows[i / 3] + i % 3)));
            }
            const auto outputs =
                threaded.run({view_of(DType::Float32, {batch, 3}, values), view_of(DType::Int64, {batch}, rows)});
            EXPECT_THAT(outputs.at(0).shape(), ElementsAre(batch, 3));
            EXPECT_EQ(values_of<float>(outputs.at(0)), expected);
        }
    }
}

TEST_F(TinySession, KeepsStateUntilReset) {
    const auto first = session.run({x, ids});
    EXPECT_THAT(values_of<int64_t>(session.run({x, ids}, "forward")[1]), ElementsAre(2));
    EXPECT_THAT(values_of<int64_t>(first[1]), ElementsAre(1));
    session.reset();
    EXPECT_THAT(values_of<int64_t>(session.run({x, ids})[1]), ElementsAre(1));
}

TEST_F(TinySession, HandsItsStateToAnotherButKeepsItsOwnIfThatIsRefused) {
    session.run({x, ids});
    const std::vector<std::byte> saved = session.save_state();
    Session other(model, {.threads = 1});
    other.restore_state(saved);
    for (size_t size = 0; size < saved.size(); ++size)
        EXPECT_THAT(message_of([&] { other.restore_state(std::span(saved).first(size)); }), HasSubstr("is truncated"));
    EXPECT_THAT(values_of<int64_t>(other.run({x, ids})[1]), ElementsAre(2));

    other.restore_state(Session(model, {.threads = 1}).save_state());
    EXPECT_THAT(values_of<int64_t>(other.run({x, ids})[1]), ElementsAre(1));
}

TEST(ZeroedMemory, HasOnlyThePagesThatWereWrittenSinceItWasCleared) {
    constexpr size_t pages = 4096;
    const auto page_bytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    ZeroedMemory memory(pages * page_bytes);
    const auto resident = [&] {
        std::vector<unsigned char> flags(pages);
        EXPECT_EQ(mincore(memory.bytes().data(), memory.bytes().size(), flags.data()), 0);
        return std::ranges::count_if(flags, [](unsigned char flag) { return (flag & 1) != 0; });
    };
    EXPECT_EQ(resident(), 0);
    memory.bytes()[1000 * page_bytes] = std::byte{1};
    EXPECT_EQ(resident(), 1);
    memory.clear();
    EXPECT_EQ(resident(), 0);
    EXPECT_EQ(memory.bytes()[1000 * page_bytes], std::byte{0});
}

TEST_F(TinySession, SharesItsModelWithOtherThreads) {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads)
        thread = std::jthread([&] {
            Session own(model, {.threads = 1});
            for (int call = 1; call <= 100; ++call) {
                const auto outputs = own.run({x, ids});
                EXPECT_THAT(values_of<float>(outputs[0]), ElementsAre(42, 46, 50, 8, 12, 16));
                EXPECT_THAT(values_of<int64_t>(outputs[1]), ElementsAre(call));
            }
        });
}

TEST_F(TinySession, SaysWhatIsWrongWithAnInputAndThenWorks) {
    const std::vector<float> many(195);
    EXPECT_THAT(error_of_running({x}), AllOf(HasSubstr("takes 2, but got 1"), HasSubstr("\"ids\", i64 [batch]")));
    EXPECT_THAT(error_of_running({{DType::Int32, x.shape, x.bytes}, ids}),
                HasSubstr("input \"x\" has the wrong type: it is i32 [2, 3], but the model takes f32 [batch, 3]"));
    EXPECT_THAT(error_of_running({{x.dtype, {6}, x.bytes}, ids}), HasSubstr("wrong rank"));
    EXPECT_THAT(error_of_running({{x.dtype, {3, 2}, x.bytes}, ids}), HasSubstr("axis 1 must be 3"));
    EXPECT_THAT(error_of_running({{x.dtype, {3, 3}, x.bytes}, ids}), HasSubstr("wrong size: it has 24 bytes"));
    EXPECT_THAT(error_of_running({{x.dtype, {-2, -3}, x.bytes}, ids}), HasSubstr("negative extent"));
    EXPECT_THAT(error_of_running({{x.dtype, {1, 3}, x.bytes.subspan(1, 12)}, ids}), HasSubstr("misaligned"));
    EXPECT_THAT(error_of_running({{x.dtype, {1, 3}, x.bytes.first(12)}, ids}),
                AllOf(HasSubstr("input \"ids\" has the wrong shape"), HasSubstr("input \"x\" makes batch 1")));
    EXPECT_THAT(error_of_running({view_of(x.dtype, {65, 3}, many), ids}),
                HasSubstr("makes batch 65, but the model was built for batch in 0..64"));
    EXPECT_THAT(message_of([&] { session.run({x, ids}, "decode"); }), HasSubstr("no entrypoint \"decode\""));
    id_values[0] = 3;
    EXPECT_THAT(error_of_running({x, ids}), HasSubstr("an index that is out of range"));
    id_values[0] = 0;
    EXPECT_THAT(values_of<float>(session.run({x, ids})[0]), ElementsAre(2, 6, 10, 8, 12, 16));
}

TEST(Model, RefusesCodeForAnotherMachine) {
    const TemporaryFolder folder;
    const auto error_of_loading = [&](const TinyModel& tiny) {
        return message_of([&] { Model(tiny.write(folder.path())).check_weights(); });
    };
    EXPECT_THAT(error_of_loading({.triple = "sparc-linux-gnu"}),
                HasSubstr("another architecture: it was built for sparc-linux-gnu"));
    EXPECT_THAT(error_of_loading({.init_status = MLN_UNSUPPORTED_CPU}),
                HasSubstr("this CPU lacks instructions that tiny uses: it was built for some-cpu"));
}

DimensionValues bind_shape(std::string_view shape, Extents extents) {
    const std::vector<Dimension> dimensions{{"m", 1, 100}, {"n", 4, 64, 4}};
    const std::vector<TensorView> inputs{{DType::Float32, std::move(extents)}};
    return bind_dimensions(dimensions, {.inputs = {{"x", DType::Float32, Lexer(shape).shape()}}}, inputs);
}

TEST(Binding, SolvesExtentsThatAreExpressions) {
    EXPECT_EQ(bind_shape("[m * n + 1, 2 * n - 3]", {57, 13}), (DimensionValues{{"m", 7}, {"n", 8}}));
    EXPECT_EQ(bind_shape("[m / 2, m]", {3, 7}), (DimensionValues{{"m", 7}, {"n", 4}}));
}

TEST(Binding, SaysWhyThereIsNoSolution) {
    EXPECT_THAT(message_of([] { bind_shape("[2 * m]", {7}); }), HasSubstr("no whole m makes 2 * m equal 7"));
    EXPECT_THAT(message_of([] { bind_shape("[n]", {6}); }), HasSubstr("n in 4..64 multiple_of 4"));
    EXPECT_THAT(message_of([] { bind_shape("[m + n]", {9}); }), HasSubstr("do not determine dimension m"));
}

/// The shape of f32 that takes this many bytes, or why there is none.
std::string shape_for(std::string_view shape, size_t size) {
    const std::vector<Dimension> dimensions{{"m", 1, 100}, {"n", 3, 64, 4}};
    const Metadata::Entrypoint entry{.inputs = {{"x", DType::Float32, Lexer(shape).shape()}},
                                     .logical_name = "model.f"};
    try {
        return type_text(DType::Float32, shapes_for_size(dimensions, entry, size).at(0).shape);
    } catch (const Fault& fault) {
        return fmt::format("{} {}", mln_status_name(fault.status()), fault.what());
    }
}

TEST(Binding, FindsOneDimensionFromASize) {
    EXPECT_EQ(shape_for("[2, 3]", 24), "f32 [2, 3]");
    for (size_t m = 1; m <= 100; ++m)
        EXPECT_EQ(shape_for("[m, m + 1]", 4 * m * (m + 1)), fmt::format("f32 [{}, {}]", m, m + 1));
    EXPECT_EQ(shape_for("[n]", 16), "f32 [4]");
    EXPECT_EQ(shape_for("[n]", 256), "f32 [64]");
}

TEST(Binding, SaysWhichSizesWouldDo) {
    EXPECT_THAT(shape_for("[2, 3]", 23),
                AllOf(HasSubstr("MLN_WRONG_SIZE"), HasSubstr("23 bytes, but the graph takes 24"),
                      HasSubstr("\"model.f\""), HasSubstr("\"x\", f32 [2, 3]")));
    EXPECT_THAT(shape_for("[n]", 12), HasSubstr("takes at least 16 at n = 4"));
    EXPECT_THAT(shape_for("[n]", 20), HasSubstr("takes 16 at n = 4, and 32 at n = 8"));
    EXPECT_THAT(shape_for("[n]", 260), HasSubstr("takes at most 256 at n = 64"));
    EXPECT_THAT(shape_for("[m, n]", 16), AllOf(HasSubstr("MLN_WRONG_SHAPE"), HasSubstr("does not determine m and n")));
    EXPECT_THAT(shape_for("[m / 2]", 16), HasSubstr("does not determine m"));
}

TEST(Tensor, TakesTheBytesOfItsType) {
    for (int32_t number = MLN_F32; number <= MLN_BOOL; ++number) {
        const auto dtype = static_cast<DType>(number);
        EXPECT_EQ(Runtime::Tensor(dtype, {3, 7}).bytes().size(), byte_count(dtype, {3, 7})) << name_of(dtype);
    }
    EXPECT_THAT(message_of([] { Runtime::Tensor(DType::Bool, {0, -1}); }), HasSubstr("negative extent"));
    EXPECT_THAT(message_of([] { Runtime::Tensor(DType::Bool, {1L << 40, 1L << 40}); }), HasSubstr("too large"));
}

int answer_of(const SharedLibrary& library) {
    return library.function<int (*)()>("answer")();
}

TEST(SharedLibrary, NeverGivesAnEarlierLibrarysCode) {
    const TemporaryFolder folder;
    const Path source = folder.path() / "answer.c";
    write_file(source, "int answer(void) { return ANSWER; }\n");
    const SharedLibrary kept(compile_shared(source, {"-DANSWER=1"}));
    EXPECT_EQ(answer_of(SharedLibrary(compile_shared(source, {"-DANSWER=2"}))), 2);
    EXPECT_EQ(answer_of(SharedLibrary(compile_shared(source, {"-DANSWER=3", "-Wl,-z,nodelete"}))), 3);
    EXPECT_EQ(answer_of(SharedLibrary(compile_shared(source, {"-DANSWER=4"}))), 4);
    EXPECT_EQ(answer_of(kept), 1);
    EXPECT_THAT(message_of([&] { kept.symbol("question"); }), HasSubstr("no symbol question"));
    EXPECT_THAT(message_of([] { SharedLibrary("text").symbol("answer"); }), HasSubstr("cannot load compiled code"));
}

}  // namespace
}  // namespace Mln
