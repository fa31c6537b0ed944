// Merges a word's symbols, which form a linked list, in the order of a heap of neighbouring pairs.
#include "bpe.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace {

constexpr uint32_t none = std::numeric_limits<uint32_t>::max();

class Word {
public:
    Word(const Bpe& bpe, std::string_view bytes) : bpe_(bpe) {
        symbols_.reserve(bytes.size());
        candidates_.reserve(bytes.size());
        bool after_unknown = false;
        for (const char byte : bytes) {
            const std::optional<uint32_t> token = bpe.byte_tokens[static_cast<unsigned char>(byte)];
            if (token)
                append(*token);
            else if (bpe.unknown && !(after_unknown && bpe.fuse_unknown))
                append(*bpe.unknown);
            after_unknown = !token;
        }
    }

    void merge_all() {
        while (!candidates_.empty()) {
            std::ranges::pop_heap(candidates_, std::greater{});
            const Candidate best = candidates_.back();
            candidates_.pop_back();
            // Either symbol may have merged with another since.
            if (pair_at(best.left) == best.pair) merge(best);
        }
    }

    void append_to(std::vector<Token>& tokens) const {
        for (const Symbol& symbol : symbols_)
            if (symbol.token != none) tokens.push_back(symbol.token);
    }

private:
    struct Symbol {
        uint32_t token, previous, next;
    };

    struct Candidate {
        uint32_t rank, left, result;
        uint64_t pair;

        /// Of equal pairs, the leftmost goes first.
        bool operator>(const Candidate& other) const {
            return rank != other.rank ? rank > other.rank : left > other.left;
        }
    };

    void append(uint32_t token) {
        const auto index = static_cast<uint32_t>(symbols_.size());
        symbols_.push_back({token, index == 0 ? none : index - 1, none});
        if (index == 0) return;
        symbols_[index - 1].next = index;
        consider(index - 1);
    }

    uint64_t pair_at(uint32_t left) const {
        const Symbol& symbol = symbols_[left];
        return Bpe::pair(symbol.token, symbol.next == none ? none : symbols_[symbol.next].token);
    }

    void consider(uint32_t left) {
        const auto found = bpe_.merges.find(pair_at(left));
        if (found == bpe_.merges.end()) return;
        candidates_.push_back({found->second.rank, left, found->second.result, found->first});
        std::ranges::push_heap(candidates_, std::greater{});
    }

    void merge(const Candidate& candidate) {
        Symbol& left = symbols_[candidate.left];
        Symbol& right = symbols_[left.next];
        left.token = candidate.result;
        left.next = right.next;
        right.token = none;
        if (left.previous != none) consider(left.previous);
        if (left.next == none) return;
        symbols_[left.next].previous = candidate.left;
        consider(candidate.left);
    }

    const Bpe& bpe_;
    std::vector<Symbol> symbols_;
    std::vector<Candidate> candidates_;
};

}  // namespace

void Bpe::encode(std::string_view word, std::vector<Token>& tokens) const {
    if (!whole_words.empty()) {
        if (const auto found = whole_words.find(std::string(word)); found != whole_words.end()) {
            tokens.push_back(found->second);
            return;
        }
    }
    Word symbols(*this, word);
    symbols.merge_all();
    symbols.append_to(tokens);
}
