// generate ARTIFACT COUNT TOKEN...: continues the tokens with the likeliest COUNT more, one to a line.
// The artifact is a build of manifests/llama or manifests/gpt2.
#include <mln/runtime/session.hpp>

#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <string>

namespace {

using namespace Mln::Runtime;

/// A prompt of any length goes in by pieces. They must not exceed the manifest's dimension `count`.
constexpr size_t piece = 256;

int64_t likeliest_after(Session& session, const char* entrypoint, std::span<const int64_t> tokens) {
    const TensorView input{Mln::DType::Int64, {std::ssize(tokens)}, std::as_bytes(tokens)};
    const std::vector<Tensor> outputs = session.run({input}, entrypoint);
    const std::span<const float> logits = outputs[0].values<float>();
    return std::ranges::max_element(logits) - logits.begin();
}

void generate(Session& session, std::span<const int64_t> prompt, int64_t count) {
    int64_t token = 0;
    for (size_t start = 0; start < prompt.size(); start += piece)
        token = likeliest_after(session, "prefill", prompt.subspan(start, std::min(piece, prompt.size() - start)));
    for (int64_t made = 0; made < count; ++made) {
        if (made > 0) token = likeliest_after(session, "decode", {&token, 1});
        std::cout << token << '\n' << std::flush;
    }
}

int64_t number_in(const std::string& word) {
    if (word.empty() || word.size() > 18 || word.find_first_not_of("0123456789") != std::string::npos)
        throw std::runtime_error('"' + word + "\" is not a count or a token's number");
    return std::stoll(word);
}

}  // namespace

int main(int count, char** words) try {
    if (count < 4) {
        std::cerr << "usage: generate ARTIFACT COUNT TOKEN...\n";
        return 2;
    }
    std::vector<int64_t> prompt(count - 3);
    std::transform(words + 3, words + count, prompt.begin(), number_in);
    Session session(Model{words[1]});
    generate(session, prompt, number_in(words[2]));
} catch (const std::runtime_error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
