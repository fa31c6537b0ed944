#include "frontend/onnx/custom.hpp"

#include "frontend/checkpoint/elements.hpp"
#include "frontend/custom/supplied.hpp"
#include "support/lexer.hpp"
#include "support/overloaded.hpp"

namespace Mln::Onnx {
namespace {

template <typename Number>
std::vector<Number> elements_as(const StoredTensor& tensor) {
    std::vector<Number> numbers;
    for (const Scalar& element : decode(tensor))
        numbers.push_back(std::visit([](auto number) { return static_cast<Number>(number); }, element));
    return numbers;
}

void add_option(CustomAttributes& options, const std::string& name, const AttributeValue& value,
                const DataReader& reader) {
    const auto add_tensor = [&](const Data& data) {
        const StoredTensor tensor = reader.read(data);
        options[name] = is_float(*tensor.dtype) ? CustomValue(elements_as<double>(tensor))
                                                : CustomValue(elements_as<int64_t>(tensor));
        options[name + ".shape"] = tensor.shape;
    };
    const auto add_other = [&]<typename Kind>(const Kind& other) {
        if constexpr (std::is_arithmetic_v<Kind>)
            options[name] = std::vector{other};
        else if constexpr (std::is_constructible_v<CustomValue, Kind>)
            options[name] = other;
        else
            unsupported("its attribute {} is a graph, a type or a list of tensors, which a provider cannot be given",
                        quote(name));
    };
    std::visit(Overloaded{add_tensor, add_other}, value);
}

}  // namespace

Items import_supplied(Context& context, const Operation& operation, const Arguments& arguments, const Items& inputs) {
    CustomAttributes options;
    for (const auto& [name, value] : arguments) add_option(options, name, *value, context.data);
    std::vector<std::optional<Tensor>> tensors;
    for (const Item& input : inputs) {
        if (input.widened_from) unsupported("a provider cannot be given {}", input.widened_from->name);
        tensors.push_back(input.is_absent() ? std::nullopt : std::optional(input.tensor()));
    }
    const Tensors results =
        add_custom(context.builder, context.supplied, operation.type, options, tensors, operation.outputs.size());
    return {results.begin(), results.end()};
}

}  // namespace Mln::Onnx
