// The provider ABI, between the runtime and a provider each in C and C++.
#include "runtime/providers.hpp"

#include <mln/c/provider.h>

#include <array>
#include <functional>
#include <thread>

#include "application/provider_plans.hpp"
#include "support/error_of.hpp"

namespace Mln::Test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

// Providers in released artifacts were compiled with these places. Later versions add fields behind them.
static_assert(offsetof(mln_provider, load) == 16 && offsetof(mln_provider, operator_exports) == 80);
static_assert(offsetof(mln_provider_host, fail) == 8 && offsetof(mln_provider_host, reset_graphs) == 88);
static_assert(offsetof(mln_provider_call, host) == 8 && offsetof(mln_provider_call, input_size) == 48);
static_assert(offsetof(mln_provider_function, data) == 16);

/// A session whose only graph doubles a text.
class Host final : public Services {
public:
    explicit Host(const Providers& providers) : session(providers) {}

    std::string call(std::string_view name, std::string_view input = "") {
        return std::string(session.call(name, std::as_bytes(std::span(input)), *this).text());
    }

    Buffer invoke(std::string_view name, Bytes input) override {
        if (name != "model.forward") return session.call(name, input, *this);
        if (input.empty()) throw Fault(MLN_WRONG_SIZE, {"the graph takes bytes", {}, {"give it some"}});
        Buffer output(input);
        output.append(input);
        return output;
    }
    std::vector<Runtime::Tensor> run(std::string_view, std::span<const Runtime::TensorView>) override { return {}; }
    std::optional<GraphView> graph(std::string_view) const override { return std::nullopt; }
    uint64_t graph_revision() const override { return 0; }
    void reset_graphs() override { ++graph_resets; }
    void emit(Bytes piece) override {
        pieces.emplace_back(Buffer(piece).text());
        after_emit();
    }
    std::optional<Bytes> asset(std::string_view) const override { return std::nullopt; }
    std::optional<Bytes> value(std::string_view name) const override {
        const auto found = values.find(std::string(name));
        return found == values.end() ? std::nullopt : std::optional(found->second.bytes());
    }
    void set_value(std::string_view name, std::optional<Bytes> bytes) override {
        if (bytes)
            values[std::string(name)] = Buffer(*bytes);
        else
            values.erase(std::string(name));
    }
    std::optional<Buffer> apply_hooks(std::string_view, Bytes) override { return std::nullopt; }
    const Interrupt& interrupt() const override { return stop; }

    ProviderSession session;
    Interrupt stop;
    std::function<void()> after_emit = [] {};
    std::vector<std::string> pieces;
    std::map<std::string, Buffer> values;
    int graph_resets = 0;
};

/// The status, then the message and its notes.
std::string fault_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Fault& fault) {
        const Diagnostic& first = fault.diagnostics().front();
        return fmt::format("{} {}{}{}", fault.status(), first.message, first.notes.empty() ? "" : "; ",
                           join(first.notes));
    }
    return "no fault";
}

class Abi : public testing::Test {
protected:
    std::array<int, 2> census{};
    const int* const census_address = census.data();
    const std::string plain = built(plain_plan()), greeter = built(greeter_plan());
    Application application{
        .providers = {{"plain", plain}, {"greeter", greeter}},
        .assets = {{"census", {reinterpret_cast<const char*>(&census_address), sizeof census_address}},
                   {"greeting", "Hello, "}}};
    std::optional<Host> host{Providers(application)};

    std::string fault(std::string_view name, std::string_view input = "") {
        return fault_of([&] { host->call(name, input); });
    }
    std::string fault_in_loading() const {
        return fault_of([&] { const Providers providers(application); });
    }
};

TEST_F(Abi, BytesGoInAndOut) {
    EXPECT_EQ(host->call("plain.reverse", std::string_view("ab\0cdefg", 8)), std::string_view("gfedc\0ba", 8));
    EXPECT_EQ(host->call("plain.reverse"), "");
    EXPECT_EQ(host->call("plain.source"), "./plain.c");
    EXPECT_EQ(host->call("greeter.greet", "you"), "Hello, you");
    EXPECT_EQ(fault("greeter.gret"),
              "102 no provider has the function \"greeter.gret\"; did you mean \"greeter.greet\"?");
}

TEST_F(Abi, StateIsTheSessionsAndEndsWithIt) {
    EXPECT_THAT(census, ElementsAre(1, 0));
    EXPECT_EQ(host->call("plain.count"), "1");
    EXPECT_EQ(host->call("plain.count"), "2");
    host->call("greeter.remember", "a");
    EXPECT_EQ(host->call("greeter.remember", "b"), "ab");
    EXPECT_THAT(census, ElementsAre(1, 1));

    host->session.reset();
    EXPECT_THAT(census, ElementsAre(1, 0));
    EXPECT_EQ(host->call("plain.count"), "1");
    EXPECT_EQ(host->call("greeter.remember", "c"), "c");
    host.reset();
    EXPECT_THAT(census, ElementsAre(0, 0));
}

TEST_F(Abi, SessionsOnManyThreadsShareOneObject) {
    const Providers providers(application);
    std::array<std::string, 8> results;
    {
        std::vector<std::jthread> threads;
        threads.reserve(results.size());
        for (std::string& result : results)
            threads.emplace_back([&] {
                Host own(providers);
                for (int round = 0; round < 200; ++round) own.call("greeter.remember", "x");
                result = own.call("greeter.greet", own.call("greeter.remember")) + own.call("greeter.made");
            });
    }
    EXPECT_THAT(results, testing::Each("Hello, " + std::string(200, 'x') + "1"));
}

TEST_F(Abi, ValuesPiecesAndGraphsAreTheSessions) {
    EXPECT_EQ(host->call("greeter.exchange", "a"), "nothing");
    EXPECT_EQ(host->values.at("kept").text(), "a");
    EXPECT_EQ(host->call("greeter.exchange"), "a");
    EXPECT_TRUE(host->values.empty());

    host->call("greeter.forward", "abc");
    EXPECT_THAT(host->pieces, ElementsAre("a", "b", "c"));
    EXPECT_EQ(host->call("plain.relay", "ab"), "abab");
    EXPECT_EQ(host->call("greeter.run_graph", "c"), "cc");
    EXPECT_EQ(host->graph_resets, 1);
}

TEST_F(Abi, FailuresNameTheFunction) {
    EXPECT_EQ(fault("plain.refuse"), "132 plain.refuse failed: 100% {not} today");
    EXPECT_EQ(fault("plain.mute"), "132 plain.mute failed with status -1 and no message");
    EXPECT_EQ(fault("plain.careless"), "132 plain.careless failed: it handed the host a null pointer");
    EXPECT_EQ(fault("greeter.misbehave"), "132 greeter.misbehave failed: an access does not fit its Mln::Buffer");
    EXPECT_THAT(fault("greeter.misbehave", "number"), HasSubstr("not a std::exception"));
}

TEST_F(Abi, AFailureOfTheHostIsPassedOnOrCaught) {
    EXPECT_EQ(fault("plain.relay"), "123 plain.relay failed: the graph takes bytes; give it some");
    EXPECT_EQ(fault("greeter.run_graph"), "123 greeter.run_graph failed: the graph takes bytes; give it some");
    EXPECT_EQ(host->call("greeter.attempt", "model.forward"), "123 the graph takes bytes");
    EXPECT_EQ(host->call("greeter.attempt", "plain.refuse"), "132 plain.refuse failed: 100% {not} today");
}

TEST_F(Abi, RecursionIsBounded) {
    for (int round = 0; round < 2; ++round)
        EXPECT_EQ(fault("plain.forever"),
                  "132 plain.forever failed: calls of providers' functions nest more than 32 deep");
    EXPECT_EQ(host->call("plain.reverse", "ab"), "ba");
}

TEST_F(Abi, AStopCannotBeIgnored) {
    host->after_emit = [&] { host->stop.cancel(); };
    EXPECT_EQ(fault("plain.deaf"), "130 the call was cancelled");
    host->stop.begin({});
    EXPECT_EQ(fault("greeter.forward", "xyz"), "130 the call was cancelled");
    EXPECT_THAT(host->pieces, ElementsAre("a", "x"));

    host->stop.begin(Interrupt::Clock::duration(1));
    EXPECT_THAT(fault("greeter.attempt", "plain.count"), HasSubstr("143 the call passed its deadline"));
}

TEST_F(Abi, ACallbacksExceptionGetsBackToItsProgram) {
    host->after_emit = [] { throw 42; };
    EXPECT_THROW(host->call("plain.deaf"), int);
    EXPECT_THROW(host->call("greeter.forward", "xyz"), int);
    EXPECT_THAT(host->pieces, ElementsAre("a", "x"));
}

TEST_F(Abi, AFailedLoadSaysWhyAndUnloadsTheOthers) {
    application.assets[1].bytes = "";
    EXPECT_EQ(fault_in_loading(), "132 provider \"greeter\" failed to load: the greeting is empty");
    application.assets[1].name = "greetings";
    EXPECT_EQ(fault_in_loading(),
              "132 provider \"greeter\" failed to load: there is no asset \"greeting\"; did you mean \"greetings\"?");
    EXPECT_THAT(census, ElementsAre(1, 0));

    const std::string eager = built(plain_plan({"EMIT_IN_LOAD"}));
    application.providers = {{"plain", eager}};
    EXPECT_THAT(fault_in_loading(), HasSubstr("only assets can be asked for in `load`"));
}

TEST_F(Abi, ANewerProviderIsRefusedOnLoad) {
    std::string newer = plain;
    const std::string start("\1\0\0\0\0\0\0\0\x58\0\0\0\0\0\0\0", 16);  // Version 1 has 88 bytes, for ever.
    newer.at(newer.rfind(start)) = 9;
    application.providers = {{"plain", newer}};
    EXPECT_THAT(fault_in_loading(),
                AllOf(HasSubstr("114 provider \"plain\" is for version 9"), HasSubstr("newer release")));
}

}  // namespace
}  // namespace Mln::Test
