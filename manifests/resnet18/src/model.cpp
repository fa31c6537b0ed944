// ResNet-18, with the module names of timm and torchvision, so that their checkpoints load as they are.
#include <mln/sdk/sdk.hpp>

using namespace Mln::Sdk;

/// A convolution that keeps the image's size but for its stride. The batch norm after it brings the bias.
Nn::Conv2D::Options convolution(int input, int output, int kernel, int stride = 1) {
    return {.input = input, .output = output, .kernel = kernel, .stride = stride, .padding = kernel / 2, .bias = false};
}

class Block final : public Module {
public:
    Block(int input, int output, int stride) {
        modules.insert<Nn::Conv2D>("conv1", convolution(input, output, 3, stride));
        modules.insert<Nn::BatchNorm2D>("bn1", output);
        modules.insert<Nn::Conv2D>("conv2", convolution(output, output, 3));
        modules.insert<Nn::BatchNorm2D>("bn2", output);
        if (stride != 1 || input != output) {
            modules.insert<Nn::Conv2D>("downsample.0", convolution(input, output, 1, stride));
            modules.insert<Nn::BatchNorm2D>("downsample.1", output);
        }
    }

    Tensor forward(const Tensor& input) {
        Tensor shortcut = input;
        if (modules.contains("downsample.0")) {
            shortcut = modules.forward<Nn::Conv2D>("downsample.0", shortcut);
            shortcut = modules.forward<Nn::BatchNorm2D>("downsample.1", shortcut);
        }
        Tensor x = modules.forward<Nn::Conv2D>("conv1", input);
        x = modules.forward<Nn::BatchNorm2D>("bn1", x);
        x = operations.insert<Functional::ReLU>(x);
        x = modules.forward<Nn::Conv2D>("conv2", x);
        x = modules.forward<Nn::BatchNorm2D>("bn2", x);
        x = operations.insert<Functional::Add>(x, shortcut);
        return operations.insert<Functional::ReLU>(x);
    }
};

class Stage final : public Module {
public:
    Stage(int input, int output, int stride) {
        modules.insert<Block>("0", input, output, stride);
        modules.insert<Block>("1", output, output, 1);
    }

    Tensor forward(const Tensor& input) { return modules.forward<Block>("1", modules.forward<Block>("0", input)); }
};

class ResNet final : public Module {
public:
    ResNet() {
        modules.insert<Nn::Conv2D>("conv1", convolution(3, 64, 7, 2));
        modules.insert<Nn::BatchNorm2D>("bn1", 64);
        modules.insert<Nn::MaxPool2D>("maxpool", {.kernel = 3, .stride = 2, .padding = 1});
        modules.insert<Stage>("layer1", 64, 64, 1);
        modules.insert<Stage>("layer2", 64, 128, 2);
        modules.insert<Stage>("layer3", 128, 256, 2);
        modules.insert<Stage>("layer4", 256, 512, 2);
        modules.insert<Nn::Linear>("fc", 512, 1000);
    }

    Tensor forward(const Tensor& image) {
        Tensor x = modules.forward<Nn::Conv2D>("conv1", image);
        x = modules.forward<Nn::BatchNorm2D>("bn1", x);
        x = operations.insert<Functional::ReLU>(x);
        x = modules.forward<Nn::MaxPool2D>("maxpool", x);
        for (const char* stage : {"layer1", "layer2", "layer3", "layer4"}) x = modules.forward<Stage>(stage, x);
        x = operations.insert<Functional::Mean>(x, {.axes = {2, 3}});
        return modules.forward<Nn::Linear>("fc", x);
    }

    std::vector<Specialization> specializations() const override {
        const Tensor image("image", Mln::DType::Float32, {"batch", 3, 224, 224});
        return {{.inputs = {image}}};
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override { return {forward(inputs[0]).named("logits")}; }
};

PUBLISH(graph, ResNet{})
