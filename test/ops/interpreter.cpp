#include "ops/interpreter.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "graph/lower.hpp"
#include "graph/text.hpp"
#include "loop/verify.hpp"
#include "ops/operators.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Test {
namespace {

Elements to_elements(const Array& array) {
    Elements elements;
    for (const double value : array.values) elements.push_back(convert(value, array.dtype));
    return elements;
}

Array to_array(const Elements& elements, const Extents& shape, DType dtype) {
    Array array{shape, {}, dtype};
    for (const Scalar& element : elements) array.values.push_back(std::get<double>(convert(element, DType::Float64)));
    return array;
}

}  // namespace

Extents extents_of(const Shape& shape, const Sizes& sizes) {
    Extents extents;
    for (const Index& extent : shape) extents.push_back(extent.evaluate(sizes));
    return extents;
}

Array random_array(const std::string& seed, const Extents& shape, DType dtype) {
    std::seed_seq sequence(seed.begin(), seed.end());
    std::mt19937 random(sequence);
    Array array{shape, {}, dtype};
    array.values.resize(product(Shape(shape.begin(), shape.end())).evaluate({}));
    for (double& value : array.values) {
        const auto draw = static_cast<double>(random() % (is_float(dtype) ? 2049 : dtype == DType::Bool ? 2 : 7));
        value = is_float(dtype) ? draw / 1024 - 1 : draw;
    }
    return array;
}

testing::AssertionResult close(const Array& actual, const Array& expected, double tolerance) {
    if (actual.dtype != expected.dtype || actual.shape != expected.shape ||
        actual.values.size() != expected.values.size())
        return testing::AssertionFailure()
               << name_of(actual.dtype) << testing::PrintToString(actual.shape) << " with " << actual.values.size()
               << " elements is not " << name_of(expected.dtype) << testing::PrintToString(expected.shape);
    double largest = 0;
    for (const double each : expected.values)
        if (std::isfinite(each)) largest = std::max(largest, std::abs(each));
    for (size_t i = 0; i < actual.values.size(); ++i) {
        const double a = actual.values[i], b = expected.values[i];
        if (a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance * largest) continue;
        return testing::AssertionFailure()
               << "element " << i << " of " << testing::PrintToString(actual.shape) << " is " << a << ", not " << b;
    }
    return testing::AssertionSuccess();
}

Graph parse(std::string_view text) {
    return parse_graph(text, builtin_operators());
}

Interpreter::Interpreter(Graph graph) : graph_(std::move(graph)), program_(lower(graph_)) {
    verify(program_);
}

std::vector<Array> Interpreter::run(const std::vector<Array>& inputs, const Sizes& sizes, size_t entrypoint) {
    sizes_ = sizes;
    const Host::Function& function = program_.functions.at(entrypoint);
    for (const Host::Buffer& buffer : function.buffers) {
        std::shared_ptr<Elements>& elements = memory_[buffer.name];
        if (buffer.storage == Host::Storage::State && elements) continue;
        elements = buffer.storage == Host::Storage::View ? memory_.at(buffer.source) : std::make_shared<Elements>();
        if (buffer.storage == Host::Storage::Constant) *elements = constant_of(buffer);
        if (buffer.storage == Host::Storage::Input) *elements = to_elements(inputs.at(buffer.place->evaluate({})));
        if (buffer.storage == Host::Storage::State)
            elements->assign(product(buffer.shape).evaluate(sizes), convert(0.0, buffer.dtype));
    }
    run(function.body);
    std::vector<Array> outputs;
    for (const Host::Buffer& buffer : function.buffers)
        if (buffer.storage == Host::Storage::Output)
            outputs.push_back(to_array(*memory_.at(buffer.name), extents_of(buffer.shape, sizes_), buffer.dtype));
    return outputs;
}

void Interpreter::run(const Host::Block& block) {
    const auto holds = [&](const std::string& name) { return std::get<int64_t>(memory_.at(name)->at(0)) != 0; };
    for (const Host::Statement& statement : block) {
        if (const auto* copy = std::get_if<Host::Copy>(&statement.node))
            *memory_.at(copy->to) = *memory_.at(copy->from);
        if (const auto* check = std::get_if<Host::Check>(&statement.node); check && check->value.evaluate(sizes_) != 0)
            fail("{} disagree", check->reason);
        if (const auto* read = std::get_if<Host::ReadExtent>(&statement.node))
            sizes_[read->dimension] = std::get<int64_t>(memory_.at(read->buffer)->at(0));
        if (const auto* branch = std::get_if<Host::Branch>(&statement.node))
            run(holds(branch->condition) ? branch->then_block : branch->else_block);
        if (const auto* loop = std::get_if<Host::While>(&statement.node))
            for (run(loop->test); holds(loop->condition); run(loop->test)) run(loop->body);
        if (const auto* call = std::get_if<Host::Call>(&statement.node)) {
            std::vector<Elements> arguments;
            arguments.reserve(call->arguments.size());
            for (const std::string& name : call->arguments) arguments.push_back(*memory_.at(name));
            evaluate(*std::ranges::find(program_.kernels, call->kernel, &Kernel::name), sizes_, arguments);
            for (size_t i = 0; i < arguments.size(); ++i) *memory_.at(call->arguments[i]) = arguments[i];
        }
    }
}

Elements Interpreter::constant_of(const Host::Buffer& buffer) const {
    const Node& node = graph_.producer(parse_value(buffer.source));
    if (node.opcode == Opcode::Const) return elements_of(node);
    return to_elements(random_array(node.text("key"), extents_of(buffer.shape), buffer.dtype));
}

}  // namespace Mln::Test
