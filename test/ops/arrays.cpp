#include "ops/arrays.hpp"

#include <cmath>

#include "support/diagnostic.hpp"
#include "support/error_of.hpp"

namespace Mln::Test {

std::string list(const Extents& numbers) {
    return text_of(Shape(numbers.begin(), numbers.end()));
}

std::vector<Array> results(const std::string& opcode, const std::vector<Array>& operands,
                           const std::string& attributes) {
    std::string text = "entrypoint main {\n";
    std::vector<std::string> arguments;
    for (const Array& operand : operands) {
        arguments.push_back(fmt::format("%{}", arguments.size() + 1));
        text += fmt::format("{} = CIRCLEINPUT(dtype = \"{}\", shape = {})\n", arguments.back(), name_of(operand.dtype),
                            list(operand.shape));
    }
    if (!attributes.empty()) arguments.push_back(attributes);
    const auto id = static_cast<NodeId>(operands.size() + 1);
    Graph graph = parse(text + fmt::format("%{} = {}({}) }}", id, opcode, join(arguments)));
    for (Value value{id}; value.result < graph.node(id).results.size(); ++value.result)
        graph.append(0, {Opcode::Output, {value}});
    return Interpreter(std::move(graph)).run(operands);
}

Array result(const std::string& opcode, const std::vector<Array>& operands, const std::string& attributes) {
    return results(opcode, operands, attributes).at(0);
}

std::string refusal(const std::string& opcode, const std::vector<Array>& operands, const std::string& attributes) {
    return error_of([&] { results(opcode, operands, attributes); }).diagnostics()[0].message;
}

void expect_refusal(const std::string& opcode, const std::vector<Array>& operands, const std::string& attributes,
                    const std::string& reason) {
    EXPECT_THAT(refusal(opcode, operands, attributes), testing::HasSubstr(reason))
        << opcode << "(" << attributes << ")";
}

double at(const Array& array, const Extents& place) {
    int64_t offset = 0;
    for (size_t axis = 0; axis < array.shape.size(); ++axis)
        offset =
            offset * array.shape[axis] + (array.shape[axis] == 1 ? 0 : place[place.size() - array.shape.size() + axis]);
    return array.values.at(offset);
}

Array tabulate(const Extents& shape, const std::function<double(const Extents&)>& element) {
    Array array = random_array("", shape);
    Extents place(shape.size());
    for (double& value : array.values) {
        value = element(place);
        for (size_t axis = shape.size(); axis-- > 0;) {
            if (++place[axis] < shape[axis]) break;
            place[axis] = 0;
        }
    }
    return array;
}

double sum(int64_t count, const std::function<double(int64_t)>& term) {
    double total = 0;
    for (int64_t i = 0; i < count; ++i) total += term(i);
    return total;
}

double greater(double a, double b) {
    return std::isnan(a) || a > b ? a : b;
}

double lesser(double a, double b) {
    return -greater(-a, -b);
}

Array row(const std::vector<double>& values, DType dtype) {
    return {{std::ssize(values)}, values, dtype};
}

Array scalar(double value, DType dtype) {
    return {{}, {value}, dtype};
}

Array typed(Array array, DType dtype) {
    array.dtype = dtype;
    return array;
}

}  // namespace Mln::Test
