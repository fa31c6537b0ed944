// chat-race ARTIFACT THREADS ROUNDS MESSAGE [NAME=VALUE...]: times a reply of manifests/chat, and then its graph alone
// on the same tokens, in one session. Each round prints the number of decode calls and the two times in seconds.
#include <mln/runtime/session.hpp>

#include <chrono>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>

namespace {

using namespace Mln::Runtime;
using Mln::Buffer;
using Clock = std::chrono::steady_clock;

class Race {
public:
    Race(const Model& model, size_t threads, std::string_view message, std::vector<std::string> values)
        : session_(model, {.threads = threads}), message_(message), values_(std::move(values)) {
        // The hooks only find out what the graphs are given. Nothing is timed with them.
        session_.set_hook("chat.sampler",
                          [&](std::string_view, Buffer& token) { reply_.push_back(token.read<int64_t>()); });
        session_.set_hook("model.prefill",
                          [&](std::string_view, Buffer& logits) { logits_.resize(logits.size() / 4); });
        restart();
        size_t tokens_to_first_piece = 0;
        text_ = session_.invoke(message_, [&](const Buffer&) {
            if (tokens_to_first_piece == 0) tokens_to_first_piece = reply_.size();
        });
        if (tokens_to_first_piece != 1 || reply_.size() < 2) throw std::runtime_error("the reply cannot be timed");
        for (const char* path : {"chat.sampler", "model.prefill"}) session_.set_hook(path, {});

        reply_.pop_back();  // No graph sees the last token.
        const Buffer cache = session_.value("cache").value();
        const std::span<const int64_t> held = cache.values<int64_t>();
        prompt_.assign(held.begin(), held.end() - 1 - std::ssize(reply_));
    }

    size_t steps() const { return reply_.size(); }

    /// From the first piece of text, which follows the prefill, until the call returns.
    double application() {
        restart();
        std::optional<Clock::time_point> start;
        const Buffer text = session_.invoke(message_, [&](const Buffer&) {
            if (!start) start = Clock::now();
        });
        const Seconds taken = Clock::now() - start.value();
        if (text != text_) throw std::runtime_error("the reply has changed");
        return taken.count();
    }

    /// It writes the logits in place, and does not even read them.
    double graph() {
        restart();
        call("prefill", prompt_);
        const Clock::time_point start = Clock::now();
        for (int64_t& token : reply_) call("decode", {&token, 1});
        return Seconds(Clock::now() - start).count();
    }

private:
    void restart() {
        session_.reset();
        for (const std::string& value : values_)
            session_.set_value(value.substr(0, value.find('=')), value.substr(value.find('=') + 1));
    }

    void call(const char* graph, std::span<int64_t> tokens) {
        const int64_t count = std::ssize(tokens);
        const mln_array input{tokens.data(), tokens.size_bytes(), &count, 1, MLN_I64, MLN_MEMORY_HOST};
        mln_array output{logits_.data(), logits_.size() * sizeof(float)};
        throw_unless_ok(mln_session_run_into(session_.handle(), graph, &input, 1, &output, 1));
    }

    Session session_;
    Buffer message_, text_;
    std::vector<std::string> values_;
    std::vector<int64_t> prompt_, reply_;
    std::vector<float> logits_;
};

}  // namespace

int main(int count, char** words) try {
    if (count < 5) {
        std::cerr << "usage: chat-race ARTIFACT THREADS ROUNDS MESSAGE [NAME=VALUE...]\n";
        return 2;
    }
    Race race(Model(words[1]), std::stoul(words[2]), words[4], {words + 5, words + count});
    for (int round = 0; round < std::stoi(words[3]); ++round) {
        double application = round % 2 == 0 ? race.application() : 0;
        const double graph = race.graph();
        if (round % 2 != 0) application = race.application();
        std::cout << race.steps() << ' ' << application << ' ' << graph << '\n';
    }
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
