// An orchestration that adds its input to the value "log", and then does what that input says.
#include <mln/sdk/orchestration.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace {

using Mln::Buffer;

int descend(const volatile int* above) {
    const volatile int depth = *above + 1;
    return depth < 0 ? 0 : descend(&depth) + depth;
}

class Ledger final : public Mln::Sdk::Orchestration {
public:
    Buffer forward(Mln::Runtime::Session& session, Buffer input) override {
        const std::string_view command = input.text();
        Buffer log = session.value("log").value_or(Buffer());
        if (log.size() > 200) log.resize(0);
        log.append(command.substr(0, 1));
        session.set_value("log", log);
        ++calls_;

        if (command == "members") return Buffer(std::to_string(calls_));
        if (command == "version") return Buffer(std::to_string(session.graph_revision()));
        if (command == "refuse") session.refuse("not today");
        if (command == "trap") __builtin_trap();
        if (command == "descend") calls_ = descend(&calls_);
        while (command == "grow") hoard_.push_back(Buffer::for_overwrite(size_t{1} << 20));
        while (command == "fill") session.set_value(std::to_string(++calls_), Buffer(size_t{1} << 16));
        if (command == "loop") session.emit("looping");
        for (volatile bool again = command == "loop"; again;) continue;
        return add_up(session, command);
    }

private:
    /// Streams a piece for each letter: the sum of what the graph makes of it, the graph's count, and the provider's.
    static Buffer add_up(Mln::Runtime::Session& session, std::string_view letters) {
        for (const char letter : letters) {
            Buffer row = Buffer::of(std::array<float, 3>{static_cast<float>(letter), 0, 0});
            row.append(Buffer::of(std::array<int64_t, 1>{letter % 3}).bytes());
            const Buffer result = session.invoke("model.forward", row);
            const float sum = result.read<float>(0) + result.read<float>(4) + result.read<float>(8);
            session.emit(std::to_string(static_cast<int>(sum)) + '/' + std::to_string(result.read<int64_t>(12)) + '/' +
                         std::string(session.invoke("scribe.count").text()) + ' ');
        }
        return session.invoke("scribe.hex", session.value("log").value_or(Buffer()));
    }

    int calls_ = 0;
    std::vector<Buffer> hoard_;
};

}  // namespace

ENTRYPOINT(Ledger)
