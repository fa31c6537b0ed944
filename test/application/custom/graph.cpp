// A graph package that calls the operators of operators.c.
#include <mln/dtype.hpp>
#include <mln/sdk/functional/custom.hpp>
#include <mln/sdk/module.hpp>
#include <mln/sdk/publish.hpp>
#include <mln/sdk/tensor.hpp>

#include <cstdlib>
#include <optional>
#include <span>
#include <vector>

namespace {

using Mln::DType;
using Mln::Sdk::Tensor;
using Mln::Sdk::Functional::Custom;

class Net final : public Mln::Sdk::Module {
public:
    std::vector<Mln::Sdk::Specialization> specializations() const override {
        return {{.inputs = {Tensor("x", DType::Float32, {"n", 5}), Tensor("bias", DType::Float32, {"m"})}}};
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        const Tensor flipped = operations.insert<Custom>(inputs[0], {.name = "test.Flip"}).front();
        // One program serves the test of a wrong statement too, which saves compiling another.
        const Tensor counts(std::getenv("MISSTATE") ? DType::Int32 : DType::Int64, {flipped.extent(0)});
        return operations.insert<Custom>(
            Custom::Inputs{flipped, std::nullopt, inputs[1]},
            {.name = "test.Affine", .attributes = {{"alpha", 3}}, .results = {flipped, counts}});
    }
};

}  // namespace

PUBLISH(graph, Net{})
