// An operator of a provider's. Its shape rule is not in this process, so the package says what the results are.
#include "graph/custom.hpp"

#include <mln/sdk/functional/custom.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

CustomAttributes options_of(const Custom::Options& options) {
    const auto as_list = []<typename Kind>(const Kind& value) -> CustomValue {
        if constexpr (std::is_arithmetic_v<Kind>)
            return std::vector{value};
        else
            return value;
    };
    CustomAttributes all;
    for (const auto& [name, value] : options.attributes) all[name] = std::visit(as_list, value);
    return all;
}

}  // namespace

Tensors Custom::build(Operations& operations, const Inputs& inputs, const Options& options) {
    Tensors operands;
    CustomInputs dtypes;
    for (const std::optional<Tensor>& input : inputs) {
        if (input) operands.push_back(*input);
        dtypes.push_back(input ? std::optional(input->dtype()) : std::nullopt);
    }
    return Emitter::run(operations, "custom", operands, [&](Emitter& emit) {
        if (options.name.empty()) fail("it needs the name of an operator");
        if (options.results.empty() && (inputs.empty() || !inputs.front()))
            fail("it has no first input for its result to be like; give `results`");
        std::vector<TensorType> results;
        for (const Tensor& result : options.results.empty() ? Tensors{operands.front()} : options.results)
            results.push_back({result.dtype(), emit.indices(result.shape())});
        const Attributes attributes = custom_attributes(options.name, options_of(options), dtypes, results);
        return emit.results_of(emit.main(Opcode::Custom, operands, attributes));
    });
}

Tensors Custom::build(Operations& operations, const Tensors& inputs, const Options& options) {
    return build(operations, Inputs(inputs.begin(), inputs.end()), options);
}

Tensors Custom::build(Operations& operations, const Tensor& input, const Options& options) {
    return build(operations, Inputs{input}, options);
}

}  // namespace Mln::Sdk::Functional
