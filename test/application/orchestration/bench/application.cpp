// An application whose input is a command, a space, and the command's own input.
#include <mln/sdk/orchestration.hpp>

#include <array>
#include <cmath>
#include <cstdio>
#include <map>
#include <random>

#include "faults.hpp"
#include "plugin.hpp"

namespace Bench {

using Mln::Buffer;
using Mln::Runtime::Session;
using Mln::Runtime::TensorView;

std::string text_of(const std::vector<int64_t>& shape) {
    std::string text;
    for (const int64_t extent : shape) text += " " + std::to_string(extent);
    return text;
}

Buffer mark(Session& /*session*/, Buffer output, std::string_view path) {
    output.append("<" + std::string(path) + ">");
    return output;
}

/// Does what the value of the path's name says, if there is one.
Buffer on_request(Session& session, Buffer output, std::string_view path) {
    const std::optional<Buffer> wish = session.value(path);
    if (!wish) return output;
    if (wish->text() == "again") return session.invoke(path, output);
    if (wish->text() == "longer") output.append("!");
    if (wish->text() == "first") output[0] = std::byte{'#'};
    return output;
}

class Chain final : public Mln::Sdk::Orchestration {
public:
    Chain() {
        orchestrations.insert<Suffix>("steps.0", {.text = "a"});
        orchestrations.insert<Suffix>("steps.1", Suffix::Options{"b"});
        points.insert("middle");
    }

    Buffer forward(Session& session, Buffer input) override {
        Buffer first = orchestrations.forward("steps.0", session, std::move(input));
        return orchestrations.forward<Suffix>("steps.1", session, apply(session, std::move(first), "middle"));
    }
};

class Application final : public Mln::Sdk::Orchestration {
public:
    Application() {
        orchestrations.insert<Chain>("chain");
        name = "app";
    }

    Buffer forward(Session& session, Buffer input) override {
        const auto [command, rest] = split(input.text());
        const auto [word, tail] = split(rest);
        ++calls_;
        if (command == "echo") return Buffer(rest);
        if (command == "calls") return Buffer(std::to_string(calls_));
        if (command == "chain") return orchestrations.forward("chain", session, Buffer(rest));
        if (command == "path") return Buffer(orchestrations.at<Chain>("chain").orchestrations.at("steps.1").path());
        if (command == "invoke") return session.invoke(word, tail);
        if (command == "pair") return pair(session, Buffer(rest));
        if (command == "graph") return describe(session.graph(word));
        if (command == "revision") return Buffer(std::to_string(session.graph_revision()));
        if (command == "size")
            return Buffer(std::to_string(static_cast<int64_t>(session.asset_size(word).value_or(-1))));
        if (command == "asset") return session.asset(word);
        if (command == "part") return session.asset(word, session.number("offset", 0ULL), session.number("count", 0U));
        if (command == "get") return session.value(word).value_or(Buffer("none"));
        if (command == "library") return use_library(session.number("x", 0.25));
        if (command == "wide") return Buffer(std::to_string(square_modulo(session.number("x", 0ULL), Buffer(rest))));

        if (command == "set")
            session.set_value(word, tail);
        else if (command == "erase")
            session.erase_value(word);
        else if (command == "forget")
            session.reset_graphs();
        else if (command == "spell")
            std::ranges::for_each(rest, [&](char c) { session.emit(std::string_view(&c, 1)); });
        else
            return misbehave(*this, session, command, Buffer(rest));
        return {};
    }

private:
    static std::pair<std::string_view, std::string_view> split(std::string_view text) {
        const size_t space = std::min(text.find(' '), text.size());
        return {text.substr(0, space), text.substr(std::min(space + 1, text.size()))};
    }

    /// Emits each output's type and shape, and then its bytes.
    static Buffer pair(Session& session, const Buffer& floats) {
        const std::array<int8_t, 3> bytes{1, -2, 3};
        const TensorView rows = TensorView::of(floats.values<float>(), {static_cast<int64_t>(floats.size() / 8), 2});
        std::vector<Mln::Runtime::Tensor> outputs = session.run("model.pair", {TensorView::of(bytes), rows});
        for (const Mln::Runtime::Tensor& output : outputs) {
            session.emit(std::string(name_of(output.dtype())) + text_of(output.shape()));
            session.emit(output.bytes());
        }
        return Buffer::of(outputs[1].values<float>());
    }

    static Buffer describe(const std::optional<Mln::Runtime::GraphInfo>& graph) {
        if (!graph) return Buffer("none");
        std::string text;
        for (const auto* ports : {&graph->inputs, &graph->outputs})
            for (const Mln::Runtime::GraphInfo::Port& port : *ports)
                text += port.name + " " + std::string(name_of(port.dtype)) + text_of(port.min_shape) + " to" +
                        text_of(port.max_shape) + "; ";
        return Buffer(text + std::to_string(graph->capacity.value_or(-1)));
    }

    static uint64_t square_modulo(__uint128_t x, const Buffer& modulus) {
        return static_cast<uint64_t>(x * x % modulus.read<uint64_t>());
    }

    static Buffer use_library(double x) {
        // NOLINTNEXTLINE(bugprone-random-generator-seed): the standard fixes its 10,000th number.
        std::mt19937 generator;
        generator.discard(9999);
        const std::map<std::string, unsigned long> table{{"b", generator()}, {"a", 1}};
        std::array<char, 100> text{};
        std::snprintf(text.data(), text.size(), "%s %lu %.4Lf %d", table.begin()->first.c_str(), table.at("b"),
                      static_cast<long double>(std::exp(x)), std::fputs("lost", stderr) < 0);
        return Buffer(text.data() + (" " + std::to_string(x)));
    }

    int calls_ = 0;
};

}  // namespace Bench

PUBLISH(mark, mark)
PUBLISH(on_request, on_request);
ENTRYPOINT(Application);
