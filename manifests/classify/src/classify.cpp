// A JPEG or PNG file in, and its likeliest labels out, as lines such as "0.9871 espresso".
#include <mln/sdk/orchestration.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "labels.hpp"

namespace {

using Mln::Buffer;
using Mln::Runtime::Session;

void softmax(std::span<float> scores) {
    const float highest = std::ranges::max(scores);
    float sum = 0;
    for (float& score : scores) sum += score = std::exp(score - highest);
    for (float& score : scores) score /= sum;
}

/// The positions of the highest scores. Of equal ones, the earlier comes first.
std::vector<size_t> best(std::span<const float> scores, size_t count) {
    std::vector<size_t> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order,
                      [&](size_t a, size_t b) { return scores[a] != scores[b] ? scores[a] > scores[b] : a < b; });
    order.resize(count);
    return order;
}

std::string line_of(float probability, const std::string& label) {
    char digits[8];
    char* end = std::to_chars(digits, std::end(digits), probability, std::chars_format::fixed, 4).ptr;
    return std::string(digits, end) + " " + label + "\n";
}

}  // namespace

class Classify final : public Mln::Sdk::Orchestration {
public:
    Classify() { name = "classify"; }

    Buffer forward(Session& session, Buffer file) override {
        const auto count = session.number<size_t>("count", 5);
        Buffer logits = session.invoke("model.forward", session.invoke("picture.prepare", file));
        const std::span<float> scores = logits.values<float>();
        if (count < 1 || count > scores.size())
            session.refuse("the value \"count\" must be from 1 to " + std::to_string(scores.size()));
        if (labels_.empty()) labels_ = read_labels(session.asset("labels.json").text());
        if (labels_.size() != scores.size())
            session.refuse("the id2label of labels.json must name classes 0 to " + std::to_string(scores.size() - 1));

        const std::vector<size_t> chosen = best(scores, count);
        softmax(scores);
        Buffer lines;
        for (const size_t index : chosen) lines.append(line_of(scores[index], labels_[index]));
        session.emit(lines);
        return lines;
    }

private:
    std::vector<std::string> labels_;
};

ENTRYPOINT(Classify)
