// The graphs, for the length of one call, and what their KV cache holds.
#pragma once

#include <algorithm>
#include <optional>

#include "tokens.hpp"

class LanguageModel {
public:
    explicit LanguageModel(Session& session) : session_(session) {
        const std::optional<Mln::Runtime::GraphInfo> prefill = session.graph("model.prefill");
        if (!prefill || !prefill->capacity || prefill->outputs.at(0).dtype != Mln::DType::Float32)
            session.refuse("chat needs a graph model.prefill with a KV cache and logits in f32");
        capacity_ = static_cast<size_t>(*prefill->capacity);
        piece_ = static_cast<size_t>(prefill->inputs.at(0).max_shape.at(0));

        // A call that failed, or the calling program, may have run the graphs since the note was made.
        const Tokens note = tokens_in_value(session, "cache");
        if (!note.empty() && note.back() == revision()) held_.assign(note.begin(), note.end() - 1);
    }

    size_t capacity() const { return capacity_; }
    bool is_full() const { return held_.size() == capacity_; }

    /// The logits after this prompt, which is not empty. What the cache has of it is not computed again.
    Buffer start(const Tokens& prompt) {
        const bool goes_on = held_.size() < prompt.size() && std::equal(held_.begin(), held_.end(), prompt.begin());
        if (!goes_on) held_.clear();
        if (held_.empty()) session_.reset_graphs();
        Buffer logits;
        while (held_.size() < prompt.size()) {
            const std::span rest = std::span(prompt).subspan(held_.size());
            logits = feed("model.prefill", rest.first(std::min(piece_, rest.size())));
        }
        return logits;
    }

    Buffer step(Token token) { return feed("model.decode", {&token, 1}); }

    /// A value, unlike a member, is saved with the cache. So a restored session needs no new prefill.
    void leave_note() { session_.set_value("cache", Buffer::of(joined(held_, {revision()}))); }

private:
    Buffer feed(std::string_view graph, std::span<const Token> tokens) {
        held_.insert(held_.end(), tokens.begin(), tokens.end());
        return session_.invoke(graph, std::as_bytes(tokens));
    }

    Token revision() const { return static_cast<Token>(session_.graph_revision()); }

    Session& session_;
    size_t capacity_, piece_;
    Tokens held_;
};
