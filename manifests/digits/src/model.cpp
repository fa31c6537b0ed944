// A small convolutional network that reads a handwritten digit of 8 x 8 pixels.
#include <mln/sdk/sdk.hpp>

using namespace Mln::Sdk;

class Digits final : public Module {
public:
    // A child's name is also the start of its weights' keys: conv1.weight, conv1.bias and so on.
    Digits() {
        modules.insert<Nn::Conv2D>("conv1", {.input = 1, .output = 16, .kernel = 3, .padding = 1});
        modules.insert<Nn::Conv2D>("conv2", {.input = 16, .output = 32, .kernel = 3, .padding = 1});
        modules.insert<Nn::MaxPool2D>("pool", {.kernel = 2});
        modules.insert<Nn::Linear>("fc1", 32 * 4 * 4, 64);
        modules.insert<Nn::Linear>("fc2", 64, 10);
    }

    Tensor forward(Tensor x) {
        x = operations.insert<Functional::ReLU>(modules.forward<Nn::Conv2D>("conv1", x));
        x = operations.insert<Functional::ReLU>(modules.forward<Nn::Conv2D>("conv2", x));
        x = modules.forward<Nn::MaxPool2D>("pool", x);
        x = operations.insert<Functional::Reshape>(x, {x.extent(0), -1});
        x = operations.insert<Functional::ReLU>(modules.forward<Nn::Linear>("fc1", x));
        return modules.forward<Nn::Linear>("fc2", x);
    }

    // synps.toml gives "batch" its range.
    std::vector<Specialization> specializations() const override {
        const Tensor image("image", Mln::DType::Float32, {"batch", 1, 8, 8});
        return {{.inputs = {image}}};
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override { return {forward(inputs[0]).named("logits")}; }
};

PUBLISH(graph, Digits{})
