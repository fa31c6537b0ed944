// The least that has a cache, two entrypoints and a tied table.
#include <mln/sdk/sdk.hpp>

using namespace Mln::Sdk;

class Decoder final : public Module {
public:
    Decoder() {
        modules.insert<Nn::Position>("position", 16);
        modules.insert<Nn::Embedding>("tokens", 24, 32);
        modules.insert<Nn::KvCache>("cache", {.heads = 1, .head_size = 32, .capacity = 16});
    }

    std::vector<Specialization> specializations() const override {
        return {{.name = "prefill", .inputs = {Tensor("tokens", Mln::DType::Int64, {"count"})}},
                {.name = "decode", .inputs = {Tensor("token", Mln::DType::Int64, {1})}}};
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        const Nn::Span span = modules.forward<Nn::Position>("position", inputs[0].extent(0));
        Tensor x = modules.forward<Nn::Embedding>("tokens", inputs[0]);
        x = operations.insert<Functional::Reshape>(x, {1, span.count, 32});
        x = modules.forward<Nn::KvCache>("cache", x, x, x, span);
        return {operations.insert<Functional::Linear>(x, modules.at("tokens").parameters.at("weight"))};
    }
};

PUBLISH(graph, Decoder{})
