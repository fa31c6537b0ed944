// The C++ classes, with nothing but libmln.so behind them.
#include <gmock/gmock.h>
#include <mln/runtime/session.hpp>

#include <array>
#include <string>
#include <vector>

namespace Mln::Runtime {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

template <typename Action>
int status_of(Action action) {
    try {
        action();
    } catch (const Failure& failure) {
        return failure.status();
    }
    return MLN_OK;
}

class Ledger : public testing::Test {
protected:
    Session session{Model("ledger.mln"), {.threads = 1}};
};

TEST_F(Ledger, StreamsAndKeepsValues) {
    std::vector<std::string> pieces;
    const auto keep = [&](const Buffer& piece) { pieces.emplace_back(piece.text()); };
    session.set_value("log", "z");
    session.set_value("other", Buffer(3));
    EXPECT_EQ(session.invoke(Buffer("ab"), keep).text(), "7a61");
    EXPECT_THAT(pieces, ElementsAre("260/1/1 ", "322/2/2 "));
    EXPECT_EQ(session.invoke("scribe.hex", Buffer("a")).text(), "61");
    EXPECT_THAT(session.value_names(), ElementsAre("log", "other"));

    Session other(session.model());
    other.restore_state(session.save_state());
    session.erase_value("log");
    EXPECT_FALSE(session.value("log"));
    EXPECT_EQ(other.value("log")->text(), "za");
    EXPECT_EQ(Buffer(session.model().asset("title")).text(), "ledger");
}

TEST_F(Ledger, RunsItsGraphWithTensors) {
    Tensor x(DType::Float32, {1, 3}), ids(DType::Int64, {1});
    std::ranges::copy(std::array{1.F, 2.F, 3.F}, x.values<float>().begin());
    ids.values<int64_t>()[0] = 2;
    const std::vector<Tensor> outputs = Session(session.model()).run({x.view(), ids.view()}, "model.forward");
    EXPECT_THAT(std::vector(outputs[0].values<float>().begin(), outputs[0].values<float>().end()),
                ElementsAre(42, 46, 50));
    EXPECT_EQ(status_of([&] { session.run({ids.view(), x.view()}); }), MLN_WRONG_TYPE);
}

TEST_F(Ledger, LetsACallbacksExceptionOut) {
    EXPECT_THROW(session.invoke(Buffer("a"), [](const Buffer&) { throw std::domain_error("full"); }),
                 std::domain_error);
    EXPECT_EQ(status_of([&] { session.invoke(Buffer("a"), [&](const Buffer&) { session.reset(); }); }), MLN_BUSY);
    session.set_hook("scribe.*", [](std::string_view, Buffer&) { throw 7; });
    EXPECT_THROW(session.invoke(Buffer("a")), int);
    session.set_hook("scribe.*", nullptr);
    EXPECT_EQ(status_of([&] { session.invoke(Buffer("refuse")); }), MLN_REFUSED);
    EXPECT_EQ(session.invoke(Buffer("a")).text(), "61");
}

TEST_F(Ledger, TakesItsHooksAlongWhenItMoves) {
    session.set_hook("*", [](std::string_view, Buffer& output) { output.append("?"); });
    session.set_hook("*", [](std::string_view path, Buffer& output) { output.append(path); });
    Session moved = std::move(session);
    EXPECT_EQ(moved.invoke(Buffer("a")).text(), "61application");
}

TEST_F(Ledger, StopsWhenCancelledOrLate) {
    const Buffer loop("loop");
    EXPECT_EQ(status_of([&] { session.invoke(loop, [&](const Buffer&) { session.cancel(); }); }), MLN_CANCELLED);
    CancelFlag flag;
    flag.raise();
    EXPECT_EQ(status_of([&] { session.invoke(loop, {.cancel = &flag}); }), MLN_CANCELLED);
    EXPECT_EQ(status_of([&] { session.invoke(loop, {.deadline = 1ms}); }), MLN_DEADLINE_PASSED);
    EXPECT_EQ(status_of([&] { Session(session.model(), {.deadline = 1ms}).invoke(loop); }), MLN_DEADLINE_PASSED);
    EXPECT_EQ(status_of([&] { Session(session.model(), {.memory_limit = 1}).invoke(loop); }), MLN_MEMORY_LIMIT);
}

}  // namespace
}  // namespace Mln::Runtime
