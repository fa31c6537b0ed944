#include "decoder.hpp"

#include <mln/sdk/sdk.hpp>

#include <span>
#include <vector>

using namespace Mln::Sdk;

// The package that this one uses gives it.
#ifndef HEAD_SIZE
#define HEAD_SIZE 1
#endif

Decoder::Decoder(int capacity) {
    modules.insert<Nn::Position>("position", capacity);
    modules.insert<Nn::KvCache>("cache", {.heads = 1, .head_size = HEAD_SIZE, .capacity = capacity});
    parameters.insert("gain", Weight{{}, {HEAD_SIZE}});
    parameters.insert("small.gain", Weight{{}, {HEAD_SIZE}});
}

std::vector<Specialization> Decoder::specializations() const {
    return {{.inputs = {Tensor("x", Mln::DType::Float32, {1, "tokens", HEAD_SIZE})}}};
}

std::vector<Tensor> Decoder::graph(std::span<const Tensor> inputs) {
    const Tensor& x = inputs[0];
    const Nn::Span span = modules.forward<Nn::Position>("position", x.extent(1));
    const Tensor gain = operations.insert<Functional::Add>(parameters.at("gain"), parameters.at("small.gain"));
    return {operations.insert<Functional::Multiply>(modules.forward<Nn::KvCache>("cache", x, x, x, span), gain)};
}
