// The ready-made modules. Their parameters have PyTorch's names and shapes.
#include <mln/sdk/sdk.hpp>

#include "sdk/access.hpp"

namespace Mln::Sdk::Nn {
namespace {

std::optional<Tensor> bias_of(const Module& module) {
    return module.parameters.contains("bias") ? std::optional(module.parameters.at("bias")) : std::nullopt;
}

}  // namespace

Linear::Linear(const Options& options) {
    parameters.insert("weight", Weight{{}, {options.output, options.input}});
    if (options.bias) parameters.insert("bias", Weight{{}, {options.output}});
}

Linear::Linear(const Extent& input, const Extent& output) : Linear(Options{input, output}) {}

Tensor Linear::forward(const AtSite<Tensor>& input) {
    return input.run([&](const Tensor& x) {
        const Tensor weight = parameters.at("weight");
        return operations.insert<Functional::Linear>(x, weight, bias_of(*this));
    });
}

Conv2D::Conv2D(const Options& options) : options_(options) {
    if (options.groups.constant().value_or(0) < 1 || options.input % options.groups != 0 ||
        options.output % options.groups != 0)
        fail("a Conv2D from {} to {} channels cannot have {} groups", options.input.text(), options.output.text(),
             options.groups.text());
    const auto [height, width] = options.kernel;
    parameters.insert("weight", Weight{{}, {options.output, options.input / options.groups, height, width}});
    if (options.bias) parameters.insert("bias", Weight{{}, {options.output}});
}

Tensor Conv2D::forward(const AtSite<Tensor>& input) {
    return input.run([&](const Tensor& x) {
        // The operation takes its groups from the shapes, so it would accept a multiple of the channels.
        if (x.shape().size() == 4 && x.extent(1) != options_.input)
            fail("{}: it takes {} channels, but its input is {}", path(), options_.input.text(), text_of(x));
        const Tensor weight = parameters.at("weight");
        return operations.insert<Functional::Conv2D>(x, weight, bias_of(*this),
                                                     {options_.stride, options_.padding, options_.dilation});
    });
}

BatchNorm2D::BatchNorm2D(const Extent& channels, double epsilon) : epsilon_(epsilon) {
    for (const char* parameter : {"weight", "bias", "running_mean", "running_var"})
        parameters.insert(parameter, Weight{{}, {channels}});
}

Tensor BatchNorm2D::forward(const AtSite<Tensor>& input) {
    return input.run([&](const Tensor& x) {
        const Tensor mean = parameters.at("running_mean"), variance = parameters.at("running_var");
        const Tensor weight = parameters.at("weight"), bias = parameters.at("bias");
        return operations.insert<Functional::BatchNorm>(x, mean, variance, weight, bias, epsilon_);
    });
}

LayerNorm::LayerNorm(const Extent& size, double epsilon) : epsilon_(epsilon) {
    parameters.insert("weight", Weight{{}, {size}});
    parameters.insert("bias", Weight{{}, {size}});
}

Tensor LayerNorm::forward(const AtSite<Tensor>& input) {
    return input.run([&](const Tensor& x) {
        const Tensor weight = parameters.at("weight"), bias = parameters.at("bias");
        return operations.insert<Functional::LayerNorm>(x, weight, bias, epsilon_);
    });
}

RMSNorm::RMSNorm(const Extent& size, double epsilon) : epsilon_(epsilon) {
    parameters.insert("weight", Weight{{}, {size}});
}

Tensor RMSNorm::forward(const AtSite<Tensor>& input) {
    return input.run(
        [&](const Tensor& x) { return operations.insert<Functional::RMSNorm>(x, parameters.at("weight"), epsilon_); });
}

GroupNorm::GroupNorm(int64_t groups, const Extent& channels, double epsilon) : groups_(groups), epsilon_(epsilon) {
    parameters.insert("weight", Weight{{}, {channels}});
    parameters.insert("bias", Weight{{}, {channels}});
}

Tensor GroupNorm::forward(const AtSite<Tensor>& input) {
    return input.run([&](const Tensor& x) {
        const Tensor weight = parameters.at("weight"), bias = parameters.at("bias");
        return operations.insert<Functional::GroupNorm>(x, groups_, weight, bias, epsilon_);
    });
}

PReLU::PReLU(const Extent& slopes) {
    parameters.insert("weight", Weight{{}, {slopes}});
}

Tensor PReLU::forward(const AtSite<Tensor>& input) {
    return input.run([&](const Tensor& x) { return operations.insert<Functional::PReLU>(x, parameters.at("weight")); });
}

Embedding::Embedding(const Extent& count, const Extent& size) {
    parameters.insert("weight", Weight{{}, {count, size}});
}

Tensor Embedding::forward(const AtSite<Tensor>& indices) {
    return indices.run(
        [&](const Tensor& x) { return operations.insert<Functional::Gather>(parameters.at("weight"), x); });
}

Tensor MaxPool2D::forward(const AtSite<Tensor>& input) {
    return input.run([&](const Tensor& x) { return operations.insert<Functional::MaxPool2D>(x, options_); });
}

Tensor ReLU::forward(const AtSite<Tensor>& input) {
    return input.run([&](const Tensor& x) { return operations.insert<Functional::ReLU>(x); });
}

Tensor GELU::forward(const AtSite<Tensor>& input) {
    return input.run([&](const Tensor& x) { return operations.insert<Functional::GELU>(x, options_); });
}

Tensor SiLU::forward(const AtSite<Tensor>& input) {
    return input.run([&](const Tensor& x) { return operations.insert<Functional::SiLU>(x); });
}

Tensor Add::forward(const AtSite<Tensor>& left, const Tensor& right) {
    return left.run([&](const Tensor& x) { return operations.insert<Functional::Add>(x, right); });
}

Tensor Subtract::forward(const AtSite<Tensor>& left, const Tensor& right) {
    return left.run([&](const Tensor& x) { return operations.insert<Functional::Subtract>(x, right); });
}

}  // namespace Mln::Sdk::Nn
