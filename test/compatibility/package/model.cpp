// A tiny model with a layer of each kind. Changing it outdates the records that earlier releases made of it.
#include <mln/sdk/sdk.hpp>

using namespace Mln::Sdk;

class Tiny final : public Module {
public:
    Tiny() {
        modules.insert<Nn::Conv2D>("conv", {.input = 2, .output = 5, .kernel = 3, .padding = 1});
        modules.insert<Nn::BatchNorm2D>("bn", 5);
        modules.insert<Nn::MaxPool2D>("pool", {.kernel = 2});
        modules.insert<Nn::Embedding>("tokens", 7, 9);
        modules.insert<Nn::LayerNorm>("norm", 9);
        modules.insert<Nn::Linear>("head", 9, 3);
    }

    std::vector<Specialization> specializations() const override {
        return {{.inputs = {Tensor("image", Mln::DType::Float32, {"batch", 2, 6, 6}),
                            Tensor("ids", Mln::DType::Int64, {"batch", 4})}}};
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        Tensor x = modules.forward<Nn::BatchNorm2D>("bn", modules.forward<Nn::Conv2D>("conv", inputs[0]));
        x = modules.forward<Nn::MaxPool2D>("pool", operations.insert<Functional::ReLU>(x));
        x = operations.insert<Functional::Reshape>(x, {x.extent(0), 5, 9});
        const Tensor tokens = modules.forward<Nn::Embedding>("tokens", inputs[1]);
        const Tensor scores =
            operations.insert<Functional::MatMul>(tokens, operations.insert<Functional::Permute>(x, {0, 2, 1}));
        x = modules.forward<Nn::LayerNorm>("norm", operations.insert<Functional::Attention>(tokens, x, x));
        x = operations.insert<Functional::GELU>(modules.forward<Nn::Linear>("head", x));
        return {operations.insert<Functional::Softmax>(scores).named("scores"), x.named("features")};
    }
};

PUBLISH(graph, Tiny{})
