#include "faults.hpp"

#include <array>
#include <cassert>
#include <cstdlib>

using Mln::Buffer;

namespace {

// The optimiser must not see through the faults.
volatile int zero = 0;
void* volatile kept = nullptr;

alignas(64) std::array<std::byte, 32768> scratch;

int recurse(int depth) {
    if (zero != 0) return 0;
    const int result = recurse(depth + 1);
    zero = result;
    return result + depth;
}

int recurse_with_array(int depth) {
    std::array<char, 4096> frame{};
    kept = frame.data();
    return zero != 0 ? 0 : recurse_with_array(depth + 1) + frame[depth % frame.size()];
}

/// The input is a kind, an address, and what goes into `scratch` beforehand. The output is what the request returns.
Buffer send_raw(const Buffer& input) {
    input.read(8, std::span(scratch).first(input.size() - 8));
    return Buffer::of(std::array{mln_send(input.read<uint32_t>(), input.read<const mln_request*>(4))});
}

void break_language(std::string_view command) {
    if (command == "trap") __builtin_trap();
    if (command == "divide") zero = 7 / zero;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (command == "wild") *reinterpret_cast<volatile int*>(0xfffffff0U + zero) = 1;
    if (command == "abort") std::abort();
    if (command == "exit") std::exit(3);
    if (command == "assert") assert(zero == 1);
    if (command == "at") zero = std::vector<int>(2).at(2 + zero);
    if (command == "optional") zero = (zero != 0 ? std::optional(1) : std::nullopt).value();
    if (command == "recurse") zero = recurse(0);
    if (command == "recurse-with-array") zero = recurse_with_array(0);
    if (command == "huge") kept = new char[0xc0000000U + zero];
    while (command == "hoard") kept = new char[1 << 20];
    while (command == "spin") zero = 0;
}

}  // namespace

Buffer misbehave(Mln::Sdk::Orchestration& root, Mln::Runtime::Session& session, std::string_view command,
                 const Buffer& rest) {
    if (command == "where") return Buffer::of(std::array{scratch.data()});
    if (command == "memory") return Buffer::of(std::array{__builtin_wasm_memory_size(0) * 65536});
    if (command == "raw") return send_raw(rest);

    session.set_value("spoilt", "yes");
    if (command == "started") session.emit("started");
    break_language(command == "started" ? "spin" : command);
    if (command == "refuse") session.refuse(rest.text());
    if (command == "index") zero = rest.read<int>(1);
    if (command == "no-child") root.orchestrations.at("nobody");
    if (command == "no-point") root.apply(session, {}, "nowhere");
    if (command == "twice") root.points.insert("chain");
    if (command == "star") root.points.insert("a.*");
    if (command == "other-type")
        session.run("model.forward", {Mln::Runtime::TensorView::of(std::array{1.0F})})[0].values<int>();
    while (command == "chatter") session.emit("again");
    for (int index = 0; command == "values"; ++index) session.set_value(std::to_string(index), rest);
    session.refuse("no such command");
}
