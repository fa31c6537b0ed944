// Counts the tokens that a session has seen, in the state `count`.
#pragma once

#include <mln/sdk/module.hpp>

namespace Mln::Sdk::Nn {

/// Where a call's tokens lie in the whole sequence. `start` is known only when the model runs, but serves wherever an
/// extent does: Slice(table, 0, span.start, span.count) gives these tokens' rows of a table of positions.
struct Span {
    Extent start, count;

    Extent end() const { return start + count; }
};

class Position : public Module {
public:
    /// A call that would take the count beyond `capacity` fails, and leaves the state as it was.
    explicit Position(const Extent& capacity);

    /// Advances by `count` tokens. Call it once in a call of graph(), and hand the span to every layer.
    Span forward(const Extent& count, CallSite site = CallSite::here()) {
        return site.run([&] { return advance(count); });
    }

private:
    Span advance(const Extent& count);

    Extent capacity_;
};

}  // namespace Mln::Sdk::Nn
