// A tiny graph package with what manifests/digits lacks: indices in its data, attention, exp, erf and tanh.
#include <mln/sdk/sdk.hpp>

using namespace Mln::Sdk;

class Encoder final : public Module {
public:
    Encoder() {
        modules.insert<Nn::Embedding>("tokens", 7, 19);
        modules.insert<Nn::LayerNorm>("norm", 19);
        modules.insert<Nn::Linear>("head", 19, 37);
    }

    std::vector<Specialization> specializations() const override {
        return {{.inputs = {Tensor("ids", Mln::DType::Int64, {"batch", 5})}}};
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        Tensor x = modules.forward<Nn::Embedding>("tokens", inputs[0]);
        x = modules.forward<Nn::LayerNorm>("norm", operations.insert<Functional::Attention>(x, x, x));
        x = operations.insert<Functional::GELU>(modules.forward<Nn::Linear>("head", x));
        return {operations.insert<Functional::Tanh>(x)};
    }
};

PUBLISH(graph, Encoder{})
