// A module with a KV cache, whose code only its own package compiles.
#pragma once

#include <mln/sdk/sdk.hpp>

#include <span>
#include <vector>

struct Decoder final : Mln::Sdk::Module {
    explicit Decoder(int capacity);
    std::vector<Mln::Sdk::Specialization> specializations() const override;
    std::vector<Mln::Sdk::Tensor> graph(std::span<const Mln::Sdk::Tensor> inputs) override;
};
