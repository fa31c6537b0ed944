// A provider that uses all of mln/sdk/native.hpp.
#include <mln/sdk/native.hpp>

#include <atomic>
#include <stdexcept>
#include <string>

namespace {

using Mln::Buffer;
using Mln::Sdk::Native::Assets;
using Mln::Sdk::Native::Call;

std::atomic<int> greeters_made = 0;

class Greeter {
public:
    explicit Greeter(const Assets& assets) : greeting_(assets.asset("greeting")) {
        if (greeting_.empty()) throw std::invalid_argument("the greeting is empty");
        if (assets.find_asset("absent")) throw std::logic_error("there is an asset that nobody gave");
        ++greeters_made;
    }

    Buffer greet(const Buffer& name) const { return Buffer(std::string(greeting_) + std::string(name.text())); }

    /// Gives all that this session has told it.
    Buffer remember(Call& call, const Buffer& text) const { return Buffer(call.state<std::string>() += text.text()); }

private:
    std::string_view greeting_;
};

/// Gives the value "kept", and puts the input in its place. No input erases it.
Buffer exchange(Call& call, const Buffer& input) {
    Buffer old = call.value("kept").value_or(Buffer("nothing"));
    if (input.empty())
        call.erase_value("kept");
    else
        call.set_value("kept", input);
    return old;
}

Buffer spell(Call& call, Buffer text) {
    for (size_t at = 0; at < text.size(); ++at) {
        call.check();
        call.emit(text.text().substr(at, 1));
    }
    return text;
}

Buffer run_graph(Call& call, const Buffer& input) {
    call.reset_graphs();
    return call.invoke("model.forward", input);
}

/// Invokes the name that it is given, and outlives its failure.
Buffer attempt(Call& call, const Buffer& name) {
    try {
        return call.invoke(std::string(name.text()), {});
    } catch (const Mln::Sdk::Native::HostError& error) {
        return Buffer(std::to_string(error.status()) + " " + error.what());
    }
}

Buffer misbehave(Call& call, const Buffer& kind) {
    call.set_value("raised", kind);
    if (kind.text() == "number") throw 7;
    return Buffer(kind.read<char>(100));
}

}  // namespace

PUBLISH(greet, &Greeter::greet)
PUBLISH(remember, &Greeter::remember)
PUBLISH(made, [](const Buffer&) { return Buffer(std::to_string(greeters_made)); })
PUBLISH(exchange, exchange)
PUBLISH(forward, spell)
PUBLISH(run_graph, run_graph)
PUBLISH(attempt, attempt)
PUBLISH(misbehave, misbehave)
