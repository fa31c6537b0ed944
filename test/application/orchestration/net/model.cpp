// Graphs with an open dimension, with several ports, and with state.
#include <mln/sdk/sdk.hpp>

using namespace Mln::Sdk;
using Mln::DType;

struct Net final : Module {
    Net() {
        modules.insert<Nn::Position>("position", 5);
        states.insert("total", {.shape = {1}});
    }

    std::vector<Specialization> specializations() const override {
        return {{.name = "forward", .inputs = {Tensor("x", DType::Float32, {"n"})}},
                {.name = "pair", .inputs = {Tensor("a", DType::Int8, {3}), Tensor("b", DType::Float32, {"n", 2})}},
                {.name = "add", .inputs = {Tensor("x", DType::Float32, {1})}}};
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        if (specialization() == "forward") return {twice(inputs[0]).named("y")};
        if (specialization() == "pair")
            return {twice(inputs[0]).named("c"),
                    operations.insert<Functional::Reshape>(twice(inputs[1]), {inputs[1].extent(0) * 2}).named("d")};
        modules.forward<Nn::Position>("position", 1);
        states.replace("total", operations.insert<Functional::Add>(states.at("total"), inputs[0]));
        return {states.at("total")};
    }

    Tensor twice(const Tensor& x) { return operations.insert<Functional::Add>(x, x); }
};

PUBLISH(graph, Net{})
