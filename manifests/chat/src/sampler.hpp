// Logits in, a token out, as the session's values ask.
#pragma once

#include <limits>

#include "distribution.hpp"
#include "tokens.hpp"

class Sampler final : public Mln::Sdk::Orchestration {
public:
    /// The draws of a reply depend only on the seed and on its place in the conversation, so a restored session
    /// repeats them.
    void begin(const Session& session, size_t position) {
        top_k_ = session.number<uint32_t>("top_k", 0);
        top_p_ = session.number<double>("top_p", 1);
        if (!(top_p_ > 0 && top_p_ <= 1)) session.refuse(R"(the value "top_p" must be above 0, and at most 1)");
        temperature_ = session.number<float>("temperature", top_k_ > 0 || top_p_ < 1 ? 1 : 0);
        if (!(temperature_ >= 0 && temperature_ < std::numeric_limits<float>::infinity()))
            session.refuse(R"(the value "temperature" must be finite, and 0 or more)");
        random_ = Random(Random(session.number<uint64_t>("seed", 0)).bits() + position);
    }

    Buffer forward(Session& session, Buffer logits) override {
        Distribution distribution(logits.values<float>(), temperature_);
        if (!distribution.is_finite())
            session.refuse("the model's highest logit is not a finite number; check its weights and formats");
        const size_t token = temperature_ == 0 ? distribution.likeliest()
                             : top_k_ > 0      ? distribution.draw(top_k_, top_p_, random_)
                                               : distribution.draw(top_p_, random_);
        return Buffer::of(Tokens{static_cast<Token>(token)});
    }

private:
    float temperature_ = 0;
    uint32_t top_k_ = 0;
    double top_p_ = 1;
    Random random_;
};
