// All that orchestration can reach: graphs, providers, assets, named values and the caller's stream.
//
// There are no exceptions here. What fails ends the whole call, and the calling program gets its status and message.
#pragma once

#include <mln/sdk/orchestration/hooks.hpp>
#include <mln/sdk/orchestration/requests.hpp>
#include <mln/sdk/orchestration/tensor.hpp>

#include <charconv>
#include <limits>

namespace Mln::Runtime::inline Sandboxed {

/// A parameter that takes a Buffer, a span of bytes or text, and copies none of them.
struct BytesView {
    BytesView() = default;
    BytesView(const Buffer& buffer) : bytes(buffer.bytes()) {}
    template <std::convertible_to<std::span<const std::byte>> Bytes>
    BytesView(const Bytes& given) : bytes(given) {}
    template <std::convertible_to<std::string_view> Text>
    BytesView(const Text& text) : bytes(std::as_bytes(std::span<const char>(std::string_view(text)))) {}

    std::span<const std::byte> bytes;
};

class Session {
public:
    Session() = default;
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    /// Calls a graph by its logical name, as in "model.forward", or a provider's function, as in "tokenizer.encode".
    /// A graph takes its inputs' elements one after another, and gives its outputs' likewise.
    Buffer invoke(std::string_view name, BytesView input = {}) {
        return Sdk::Guest::apply_hooks(*this, name, Sdk::Guest::take(send(MLN_REQUEST_INVOKE, name, input)));
    }

    /// Calls a graph with inputs of any number and shape. Hooks see the outputs as `invoke` gives them.
    std::vector<Tensor> run(std::string_view name, const std::vector<TensorView>& inputs);

    /// Nothing if there is no graph of this name.
    std::optional<GraphInfo> graph(std::string_view name) const;

    /// Sets the graphs' state, such as a KV cache, to zeros. The named values stay.
    void reset_graphs() { send(MLN_REQUEST_RESET_GRAPHS); }

    /// Goes up with every call of a graph and every reset_graphs, whoever makes it, and is saved with the state. A
    /// failed call does not undo it. So if it is as a value noted it, the graphs' state is as it was then.
    uint64_t graph_revision() const {
        send(MLN_REQUEST_GRAPH_REVISION);
        return Sdk::Guest::take_word<uint64_t>();
    }

    /// Hands a piece of output to the calling program, at once.
    void emit(BytesView piece) { send(MLN_REQUEST_EMIT, {}, piece); }

    /// Nothing if there is no asset of this name.
    std::optional<uint64_t> asset_size(std::string_view name) const {
        if (send(MLN_REQUEST_ASSET_SIZE, name) == MLN_NO_ANSWER) return std::nullopt;
        return Sdk::Guest::take_word<uint64_t>();
    }
    /// A copy of an asset, or of at most `count` of its bytes from `offset` on.
    Buffer asset(std::string_view name, uint64_t offset = 0,
                 uint64_t count = std::numeric_limits<uint64_t>::max()) const {
        using namespace Sdk::Guest;
        return take(request(MLN_REQUEST_ASSET, {.name = range_of(name), .number = offset, .count = count}));
    }

    /// The named values are the session's state. The calling program reads, sets, saves and restores them too.
    std::optional<Buffer> value(std::string_view name) const {
        return Sdk::Guest::ask(MLN_REQUEST_VALUE, {.name = Sdk::Guest::range_of(name)});
    }
    void set_value(std::string_view name, BytesView value) { send(MLN_REQUEST_SET_VALUE, name, value); }
    void erase_value(std::string_view name) { send(MLN_REQUEST_ERASE_VALUE, name); }

    /// A value that holds a number as text, as in "0.7". Any other text refuses the call.
    template <typename Number>
    Number number(std::string_view name, Number fallback) const;

    /// Gives up: the call ends with MLN_REFUSED and this message, and its changes to the named values are undone.
    [[noreturn]] void refuse(std::string_view message) const { Sdk::Guest::fail(message, MLN_REFUSED); }

private:
    static uint32_t send(uint32_t kind, std::string_view name = {}, BytesView bytes = {}) {
        using namespace Sdk::Guest;
        return request(kind, {.name = range_of(name), .bytes = range_of(bytes.bytes)});
    }
    static GraphInfo::Port take_port();
};

inline std::vector<Tensor> Session::run(std::string_view name, const std::vector<TensorView>& inputs) {
    using namespace Sdk::Guest;
    std::vector<mln_request_tensor> described;
    described.reserve(inputs.size());
    for (const TensorView& input : inputs)
        described.push_back({static_cast<uint32_t>(input.dtype), range_of(input.shape), range_of(input.bytes)});
    request(MLN_REQUEST_RUN, {.name = range_of(name), .bytes = range_of(described)});

    struct Layout {
        DType dtype;
        size_t size;
        std::vector<int64_t> shape = {};
    };
    std::vector<Layout> layouts;
    size_t total = 0;
    take_list([&] {
        Layout layout{static_cast<DType>(take_word()), static_cast<size_t>(take_word())};
        take_list([&] { layout.shape.push_back(take_word()); });
        total += layout.size;
        layouts.push_back(std::move(layout));
    });
    Buffer all = apply_hooks(*this, name, take(total));
    if (all.size() != total) fail("a hook changed the size of what " + in_quotes(name) + " gives as tensors");

    std::vector<Tensor> outputs;
    size_t offset = 0;
    for (Layout& layout : layouts) {
        Buffer own = layouts.size() == 1 ? std::exchange(all, {}) : Buffer(all.bytes().subspan(offset, layout.size));
        outputs.emplace_back(layout.dtype, std::move(layout.shape), std::move(own));
        offset += layout.size;
    }
    return outputs;
}

inline GraphInfo::Port Session::take_port() {
    using namespace Sdk::Guest;
    GraphInfo::Port port;
    port.name = take(static_cast<size_t>(take_word())).text();
    port.dtype = static_cast<DType>(take_word());
    take_list([&] {
        port.min_shape.push_back(take_word());
        port.max_shape.push_back(take_word());
    });
    take_list([&] {
        port.scales.push_back(take_word<double>());
        port.zero_points.push_back(take_word());
    });
    return port;
}

inline std::optional<GraphInfo> Session::graph(std::string_view name) const {
    using namespace Sdk::Guest;
    if (send(MLN_REQUEST_GRAPH, name) == MLN_NO_ANSWER) return std::nullopt;
    GraphInfo info;
    take_list([&] { info.inputs.push_back(take_port()); });
    take_list([&] { info.outputs.push_back(take_port()); });
    if (const int64_t capacity = take_word(); capacity >= 0) info.capacity = capacity;
    return info;
}

template <typename Number>
Number Session::number(std::string_view name, Number fallback) const {
    using Sdk::Guest::in_quotes;
    const std::optional<Buffer> held = value(name);
    if (!held) return fallback;
    const std::string_view text = held->text();
    Number parsed{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), parsed);
    if (error == std::errc{} && end == text.data() + text.size()) return parsed;
    const char* fault = error == std::errc::result_out_of_range ? "out of range"
                        : std::is_floating_point_v<Number>      ? "not a number"
                        : std::is_signed_v<Number>              ? "not a whole number"
                                                                : "not a whole number of 0 or more";
    refuse("the value " + in_quotes(name) + " is " + in_quotes(text) + ", which is " + fault);
}

}  // namespace Mln::Runtime::inline Sandboxed
