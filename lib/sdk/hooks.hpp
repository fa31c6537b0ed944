// The hooks that are bound to paths while a graph is made.
#pragma once

#include <mln/sdk/module.hpp>

#include <set>

namespace Mln::Sdk {

struct BoundHook {
    std::string pattern;
    std::string name;  ///< For messages.
    GraphHook function;
};

/// While it exists, Module::apply on this thread runs its hooks.
class Hooks {
public:
    explicit Hooks(std::vector<BoundHook> hooks);
    Hooks(const Hooks&) = delete;
    Hooks& operator=(const Hooks&) = delete;
    ~Hooks();

    /// Null if there is none, and inside a hook, which would otherwise meet itself.
    static Hooks* active();

    /// Runs those that match `point`, in their order.
    Tensor apply(Module& module, const std::string& point, Tensor output, std::span<const Tensor> inputs);
    /// How often a hook at this path would have run.
    size_t visits(const std::string& point) const { return visits_.count(point); }
    /// The paths at which a hook would have run.
    std::vector<std::string> points() const;

private:
    std::vector<BoundHook> hooks_;
    std::multiset<std::string> visits_;
};

/// `root.graph(inputs)`, with the hooks at the root's path if that is one tensor.
std::vector<Tensor> run_root(Module& root, std::span<const Tensor> inputs);

}  // namespace Mln::Sdk
