// Adds operations to the graph on behalf of one module.
#pragma once

#include <mln/sdk/call_site.hpp>
#include <mln/sdk/tensor.hpp>

#include <tuple>
#include <utility>

namespace Mln::Sdk {

class Module;

/// An operation is any type with a static `build(Operations&, ...)`. Those in Functional follow PyTorch's
/// conventions: images are NCHW, operands broadcast, and a negative axis counts from the end.
class Operations {
    /// Stands for an argument that was left out. No braced list converts to it.
    struct None {
        enum class Tag : char {};
        explicit None(Tag /*unused*/) {}
    };
    static None none() { return None(None::Tag()); }
    template <typename Argument>
    static constexpr size_t given = std::is_same_v<Argument, None> ? 0 : 1;

    static constexpr size_t most_located = 8;

public:
    explicit Operations(const Module& owner) : owner_(owner) {}

    /// Returns `Operation::build(*this, arguments...)`. The arguments are spelt out, as `site` could not follow a pack.
    template <typename Operation, typename A = None, typename B = None, typename C = None, typename D = None,
              typename E = None, typename F = None, typename G = None, typename H = None>
    auto insert(const A& a = none(), const B& b = none(), const C& c = none(), const D& d = none(), const E& e = none(),
                const F& f = none(), const G& g = none(), const H& h = none(), CallSite site = CallSite::here()) {
        constexpr size_t count = given<A> + given<B> + given<C> + given<D> + given<E> + given<F> + given<G> + given<H>;
        return build<Operation>(site, std::tie(a, b, c, d, e, f, g, h), std::make_index_sequence<count>());
    }
    template <typename Operation, typename... Arguments>
        requires(sizeof...(Arguments) > most_located)
    auto insert(const Arguments&... arguments) {
        return Operation::build(*this, arguments...);
    }

    /// Lets a list of tensors be written in braces, as the first argument.
    template <typename Operation, typename B = None, typename C = None>
    auto insert(std::initializer_list<Tensor> list, const B& b = none(), const C& c = none(),
                CallSite site = CallSite::here()) {
        const std::vector<Tensor> tensors(list);
        return build<Operation>(site, std::tie(tensors, b, c), std::make_index_sequence<1 + given<B> + given<C>>());
    }

    // These let the options be written in braces, as the last argument.
    template <typename Operation, typename A = Tensor>
    auto insert(const A& a, typename Operation::Options&& options, CallSite site = CallSite::here()) {
        return site.run([&] { return Operation::build(*this, a, options); });
    }
    template <typename Operation, typename A = Tensor, typename B = Tensor>
    auto insert(const A& a, const B& b, typename Operation::Options&& options, CallSite site = CallSite::here()) {
        return site.run([&] { return Operation::build(*this, a, b, options); });
    }
    template <typename Operation, typename A = Tensor, typename B = Tensor, typename C = std::optional<Tensor>>
    auto insert(const A& a, const B& b, const C& c, typename Operation::Options&& options,
                CallSite site = CallSite::here()) {
        return site.run([&] { return Operation::build(*this, a, b, c, options); });
    }

private:
    friend struct Access;

    template <typename Operation, typename Arguments, size_t... Positions>
    auto build(CallSite site, const Arguments& arguments, std::index_sequence<Positions...> /*given*/) {
        return site.run([&] { return Operation::build(*this, std::get<Positions>(arguments)...); });
    }

    const Module& owner_;
};

}  // namespace Mln::Sdk
