// A model is a tree of modules. Their names make the paths that policies select and that weights are found by.
#pragma once

#include <mln/sdk/hook.hpp>
#include <mln/sdk/operations.hpp>
#include <mln/sdk/publish.hpp>
#include <mln/sdk/state.hpp>
#include <mln/sdk/weight.hpp>

#include <memory>
#include <span>
#include <string_view>

namespace Mln::Sdk {

/// The children of a module. A name may have several segments, as in "layers.0".
class Modules {
public:
    explicit Modules(Module& owner) : owner_(owner) {}

    /// Constructs a child from the arguments.
    template <typename Child, typename... Arguments>
    Child& insert(const NameAtSite& name, Arguments&&... arguments) {
        return name.site.run([&]() -> Child& {
            auto child = std::make_unique<Child>(std::forward<Arguments>(arguments)...);
            return static_cast<Child&>(adopt(name.text, std::move(child)));
        });
    }
    /// Lets a child's options be written in braces.
    template <typename Child>
    Child& insert(const NameAtSite& name, const typename Child::Options& options) {
        return name.site.run(
            [&]() -> Child& { return static_cast<Child&>(adopt(name.text, std::make_unique<Child>(options))); });
    }

    bool contains(std::string_view name) const;

    template <typename Child = Module>
    Child& at(const NameAtSite& name) const {
        return name.site.run([&]() -> Child& {
            auto* child = dynamic_cast<Child*>(&find(name.text));
            if (!child) has_other_type(name.text);
            return *child;
        });
    }

    /// Calls the child's forward. If that gives one tensor, the hooks at the child's path are applied to it.
    template <typename Child, typename... Arguments>
    auto forward(const NameAtSite& name, Arguments&&... arguments) const {
        Child& child = at<Child>(name);
        const auto call = [&] { return child.forward(std::forward<Arguments>(arguments)...); };
        if constexpr (std::is_same_v<decltype(call()), Tensor>) {
            std::vector<Tensor> inputs;
            (collect(inputs, arguments), ...);
            return name.site.run([&] { return hooked(find(name.text), inputs, call); });
        } else {
            return name.site.run(call);
        }
    }

private:
    friend struct Access;

    /// A hook's inputs are the tensors among the arguments.
    template <typename Argument>
    static void collect(std::vector<Tensor>& inputs, const Argument& argument) {
        if constexpr (std::is_same_v<Argument, Tensor>) {
            inputs.push_back(argument);
        } else if constexpr (std::is_same_v<Argument, std::optional<Tensor>>) {
            if (argument) inputs.push_back(*argument);
        } else if constexpr (std::is_convertible_v<const Argument&, std::span<const Tensor>>) {
            for (const Tensor& each : std::span<const Tensor>(argument)) inputs.push_back(each);
        }
    }
    static Tensor hooked(Module& child, std::span<const Tensor> inputs, const std::function<Tensor()>& call);

    Module& adopt(const std::string& name, std::unique_ptr<Module> child);
    Module& find(std::string_view name) const;
    [[noreturn]] void has_other_type(std::string_view name) const;

    Module& owner_;
    std::vector<std::unique_ptr<Module>> children_;
};

/// The weights of a module.
class Parameters {
public:
    explicit Parameters(const Module& owner) : owner_(owner) {}

    void insert(const NameAtSite& name, Weight weight);
    bool contains(std::string_view name) const;
    /// The weight's value in the graph.
    Tensor at(const NameAtSite& name) const;

private:
    friend struct Access;

    struct Entry {
        std::string name;
        Weight weight;
    };

    const Module& owner_;
    std::vector<Entry> entries_;
};

/// The inputs of one entrypoint. Without a name, it is forward, forward_1 and so on.
struct Specialization {
    std::string name = {};
    std::vector<Tensor> inputs = {};
};

class Module {
public:
    Module();
    Module(const Module&) = delete;
    Module& operator=(const Module&) = delete;
    virtual ~Module();

    /// As in "model.layers.0.attention".
    std::string path() const;
    /// The logical name of the default entrypoint, as in "model.forward".
    std::string entrypoint() const;

    /// The name of the specialization whose graph is being made, as in "forward" or "decode".
    const std::string& specialization() const;

    /// A root module overrides these two. `graph` is called once for each specialization, with its inputs.
    virtual std::vector<Specialization> specializations() const;
    virtual std::vector<Tensor> graph(std::span<const Tensor> inputs);
    /// The root says where a parameter without a key is found. By default, under its path without the root's name.
    virtual std::string checkpoint_key(const std::string& parameter_path) const;

    /// Returns what the manifest's hooks make of `output`, and without any, `output` itself. The hooks are those at the
    /// module's path, or with a name for the `point`, those at "PATH.POINT".
    Tensor apply(const Tensor& output, std::span<const Tensor> inputs, const std::string& point = {});
    Tensor apply(const Tensor& output, std::initializer_list<Tensor> inputs = {}, const std::string& point = {}) {
        return apply(output, std::span(inputs.begin(), inputs.size()), point);
    }

    std::string name = "model";
    Module* parent = nullptr;
    Modules modules;
    Parameters parameters;
    StateRegistry states{*this};
    Operations operations;
};

}  // namespace Mln::Sdk
