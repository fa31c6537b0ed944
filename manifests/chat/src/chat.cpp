// One call is one turn: a message comes in, and the reply streams out. The session remembers the conversation.
#include <mln/sdk/orchestration.hpp>

#include <algorithm>
#include <limits>
#include <string>

#include "characters.hpp"
#include "format.hpp"
#include "language_model.hpp"
#include "sampler.hpp"

class Chat final : public Mln::Sdk::Orchestration {
public:
    Chat() {
        name = "chat";
        orchestrations.insert<Sampler>("sampler");
    }

    Buffer forward(Session& session, Buffer message) override {
        if (stop_tokens_.empty()) stop_tokens_ = Format::stop_tokens(session);
        const auto most = session.number<uint64_t>("max_tokens", std::numeric_limits<uint64_t>::max());
        if (most == 0) session.refuse(R"(the value "max_tokens" must be 1 or more)");

        const Buffer system = session.value("system").value_or(Buffer(std::string_view(CHAT_SYSTEM)));
        const Tokens past = tokens_in_value(session, "conversation");
        const Tokens prompt =
            joined(joined(Format::preamble(session, system.text()), past), Format::question(session, message.text()));
        orchestrations.at<Sampler>("sampler").begin(session, prompt.size());

        LanguageModel model(session);
        if (prompt.size() > model.capacity())
            session.refuse("the context is full: it holds " + std::to_string(model.capacity()) +
                           " tokens, and with this message the conversation has " + std::to_string(prompt.size()) +
                           "; send a shorter one, reset the session, or build with a larger `context`");
        Buffer reply = generate(session, model, prompt, most);

        // The reply is encoded anew, as a chat template would: the model may have spelled it with other tokens.
        session.set_value("conversation",
                          Buffer::of(joined(past, Format::turn(session, message.text(), reply.text()))));
        model.leave_note();
        return reply;
    }

private:
    Buffer generate(Session& session, LanguageModel& model, const Tokens& prompt, uint64_t most) {
        Buffer reply;
        const auto say = [&](std::string_view text) {
            if (!text.empty()) session.emit(text);
            reply.append(text);
        };
        Characters characters;
        Buffer logits = model.start(prompt);
        for (uint64_t count = 1;; ++count) {
            const Buffer chosen = orchestrations.forward("sampler", session, std::move(logits));
            const auto token = chosen.read<Token>();
            const bool stops = std::ranges::count(stop_tokens_, token) > 0;
            if (!stops) say(characters.add(session.invoke("tokenizer.decode_visible", chosen).text()));
            if (stops || count == most || model.is_full()) {
                say(characters.finish());
                session.set_value("finish", stops ? "stop" : count == most ? "max_tokens" : "context");
                return reply;
            }
            logits = model.step(token);
        }
    }

    Tokens stop_tokens_;
};

ENTRYPOINT(Chat)
