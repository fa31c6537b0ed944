// llm-player ARTIFACT THREADS: runs a language model on commands from standard input. player.py describes them.
#include <mln/runtime/session.hpp>

#include <chrono>
#include <iostream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>

namespace {

using namespace Mln::Runtime;

class Player {
public:
    Player(const Model& model, size_t threads) : session_(model, {.threads = threads}) {}

    /// The result lasts until the next command.
    std::span<const std::byte> obey(const std::string& command, std::span<const int64_t> tokens) {
        outputs_.clear();
        if (command == "prefill") {
            call(command, tokens);
        } else if (command == "decode") {
            for (const int64_t& token : tokens) call(command, {&token, 1});
        } else if (command == "reset") {
            session_.reset();
        } else if (command == "save") {
            saved_ = session_.save_state();
        } else if (command == "restore") {
            session_.restore_state(saved_);
        } else {
            throw std::runtime_error("there is no command " + command);
        }
        return outputs_.empty() ? std::span<const std::byte>() : outputs_[0].bytes();
    }

private:
    void call(const std::string& entrypoint, std::span<const int64_t> tokens) {
        outputs_ = session_.run({{Mln::DType::Int64, {std::ssize(tokens)}, std::as_bytes(tokens)}}, entrypoint);
    }

    Session session_;
    std::vector<Tensor> outputs_;
    std::vector<std::byte> saved_;
};

void reply(const char* outcome, double seconds, std::span<const std::byte> bytes) {
    std::cout << outcome << ' ' << seconds << ' ' << bytes.size() << '\n';
    std::cout.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)).flush();
}

void answer(Player& player, const std::string& line) {
    std::istringstream words(line);
    std::string command;
    words >> command;
    const std::vector<int64_t> tokens(std::istream_iterator<int64_t>(words), {});
    try {
        const auto start = std::chrono::steady_clock::now();
        const std::span<const std::byte> logits = player.obey(command, tokens);
        reply("done", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), logits);
    } catch (const std::runtime_error& error) {
        reply("failed", 0, std::as_bytes(std::span(std::string_view(error.what()))));
    }
}

}  // namespace

int main(int count, char** words) try {
    if (count != 3) {
        std::cerr << "usage: llm-player ARTIFACT THREADS\n";
        return 2;
    }
    Player player(Model(words[1]), std::stoul(words[2]));
    for (std::string line; std::getline(std::cin, line);) answer(player, line);
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
