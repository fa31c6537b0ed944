// All that a session gives its orchestration and its native providers.
#pragma once

#include <mln/buffer.hpp>
#include <mln/runtime/tensor.hpp>

#include <optional>

#include "artifact/metadata.hpp"
#include "runtime/interrupt.hpp"

namespace Mln {

using Bytes = std::span<const std::byte>;

struct GraphView {
    const Metadata& metadata;
    const Metadata::Entrypoint& entrypoint;
};

/// Failures throw Error.
class Services {
public:
    virtual ~Services() = default;

    /// Calls a graph by its logical name, as in "model.forward", or a provider's function, as in "tokenizer.encode".
    /// It applies no hooks.
    virtual Buffer invoke(std::string_view name, Bytes input) = 0;
    /// Calls a graph with inputs of any number and shape.
    virtual std::vector<Runtime::Tensor> run(std::string_view name, std::span<const Runtime::TensorView> inputs) = 0;
    virtual std::optional<GraphView> graph(std::string_view name) const = 0;
    /// It goes up with each call or reset of a graph, even one that fails, and is saved with the values.
    virtual uint64_t graph_revision() const = 0;
    /// Sets the graphs' state, such as a KV cache, to zeros.
    virtual void reset_graphs() = 0;

    virtual void emit(Bytes piece) = 0;
    virtual std::optional<Bytes> asset(std::string_view name) const = 0;

    /// The session's named values. What a call sets is undone if the call fails.
    virtual std::optional<Bytes> value(std::string_view name) const = 0;
    /// No bytes erases it.
    virtual void set_value(std::string_view name, std::optional<Bytes> bytes) = 0;

    /// What the hooks that the calling program has put at this path make of an output; nothing if they leave it alone.
    virtual std::optional<Buffer> apply_hooks(std::string_view path, Bytes output) = 0;

    virtual const Interrupt& interrupt() const = 0;
};

}  // namespace Mln
