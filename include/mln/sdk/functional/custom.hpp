// An operator that a [build.native] provider supplies.
#pragma once

#include <mln/sdk/operations.hpp>

#include <map>
#include <variant>

namespace Mln::Sdk::Functional {

/// The package states the results, and mlnc checks them against the provider's shape rule.
///
///     insert<Custom>(x, {.name = "com.example.Shrink", .attributes = {{"by", 0.5}}}).front()
struct Custom {
    using Attribute =
        std::variant<int64_t, double, std::string, std::vector<int64_t>, std::vector<double>, std::vector<std::string>>;
    /// With std::nullopt for one that is left out.
    using Inputs = std::vector<std::optional<Tensor>>;

    struct Options {
        std::string name;
        std::map<std::string, Attribute> attributes = {};
        /// As in `{Tensor(DType::Int64, {"batch"})}`. Without any, there is one like the first input.
        std::vector<Tensor> results = {};
    };

    static std::vector<Tensor> build(Operations& operations, const Inputs& inputs, const Options& options);
    static std::vector<Tensor> build(Operations& operations, const std::vector<Tensor>& inputs, const Options& options);
    static std::vector<Tensor> build(Operations& operations, const Tensor& input, const Options& options);
};

}  // namespace Mln::Sdk::Functional
