// An application for the clients' tests. The first word of its input says what it does with the rest.
#include <mln/sdk/orchestration.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

using Mln::Buffer;
using Mln::Runtime::Session;

class Application final : public Mln::Sdk::Orchestration {
public:
    Buffer forward(Session& session, Buffer input) override {
        const std::string_view text = input.text(), word = text.substr(0, text.find(' '));
        const std::string_view rest = text.substr(std::min(text.size(), word.size() + 1));
        session.set_value("turns", std::to_string(session.number("turns", 0) + 1));
        if (word == "echo") return said(session, rest);
        if (word == "spell") return spell(session, rest);
        if (word == "value") return said(session, session.value(rest).value_or(Buffer("none")).text());
        if (word == "add") return add(session);
        if (word == "refuse") session.refuse(rest);
        if (word == "trap") __builtin_trap();
        if (word == "hoard") hoard_.resize(size_t{32} << 20);
        if (word == "chatter")
            for (;;) session.emit("more\n");
        if (word == "spin") {
            session.emit("spinning\n");
            for (volatile bool busy = true; busy;) continue;
        }
        return input;
    }

private:
    static Buffer said(Session& session, std::string_view text) {
        session.emit(text);
        return Buffer(text);
    }

    static Buffer spell(Session& session, std::string_view text) {
        for (size_t at = 0; at < text.size(); ++at) session.emit(text.substr(at, 1));
        return Buffer("spelt");
    }

    /// Adds the value "step" to the graph's sum.
    static Buffer add(Session& session) {
        const std::array step{static_cast<float>(session.number("step", 1))};
        const Buffer sum = session.invoke("model.add", Buffer::of(step));
        session.emit("sum: ");
        return said(session, std::to_string(static_cast<int>(sum.read<float>())));
    }

    std::vector<char> hoard_;
};

ENTRYPOINT(Application)
