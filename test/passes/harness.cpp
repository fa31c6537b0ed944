#include "passes/harness.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "graph/lower.hpp"
#include "graph/text.hpp"
#include "graph/verify.hpp"
#include "loop/evaluate.hpp"
#include "ops/operators.hpp"

namespace Mln::Test {
namespace {

const std::map<std::string, int64_t> dimensions{{"n", 3}};

/// The same for the same name, so that two graphs see the same inputs and weights.
Elements random_elements(const std::string& name, DType dtype, const Shape& shape) {
    std::seed_seq seed(name.begin(), name.end());
    std::mt19937 random(seed);
    Elements elements(product(shape).evaluate(dimensions));
    const double reach = dtype == DType::Int8 ? 129.0 : 1.0;
    std::uniform_real_distribution draw(dtype == DType::UInt8 ? 0.0 : -reach, dtype == DType::UInt8 ? 256.0 : reach);
    for (Scalar& element : elements) element = convert(draw(random), dtype);
    return elements;
}

Elements constant_elements(const Graph& graph, const Host::Buffer& buffer) {
    const Value value{static_cast<NodeId>(std::stoul(buffer.source.substr(1)))};
    const Recipe recipe = lower_constant(graph, value, {"constant", buffer.dtype, buffer.shape},
                                         [](const Node& weight) { return weight.results[0].dtype; });
    std::vector<Elements> arguments;
    for (const NodeId id : recipe.sources) {
        const Node& source = graph.node(id);
        const TensorType& type = source.results[0];
        const bool is_literal = source.opcode == Opcode::Const;
        arguments.push_back(is_literal ? elements_of(source)
                                       : random_elements(source.text("key"), type.dtype, type.shape));
    }
    arguments.emplace_back();
    evaluate(recipe.kernel, {{"first", 0}, {"count", buffer.shape.empty() ? 1 : buffer.shape[0].evaluate({})}},
             arguments);
    return arguments.back();
}

/// The buffers of a function. A view is the rest of its owner, from its place on.
class Memory {
public:
    Memory(const Graph& graph, const Host::Function& function) {
        for (const Host::Buffer& buffer : function.buffers) {
            places_[buffer.name] = {&buffer, &owned_[buffer.name], 0};
            if (buffer.storage == Host::Storage::View) add_view(buffer);
            if (buffer.storage == Host::Storage::Constant) owned_[buffer.name] = constant_elements(graph, buffer);
            if (buffer.storage == Host::Storage::Input)
                owned_[buffer.name] = random_elements(buffer.place->text(), buffer.dtype, buffer.shape);
        }
    }

    Elements read(const std::string& name) const {
        const Place& place = places_.at(name);
        const int64_t end = std::min(std::ssize(*place.elements), place.first + size_of(*place.buffer));
        return {place.elements->begin() + place.first, place.elements->begin() + end};
    }

    /// Leaves alone what is as it was `before`, since another result may lie in the gaps of this one.
    void write(const std::string& name, const Elements& before, const Elements& after) {
        const Place& place = places_.at(name);
        place.elements->resize(std::max(place.elements->size(), place.first + after.size()));
        for (size_t i = 0; i < after.size(); ++i)
            if (i >= before.size() || before[i] != after[i]) (*place.elements)[place.first + i] = after[i];
    }

private:
    struct Place {
        const Host::Buffer* buffer;
        Elements* elements;
        int64_t first;
    };

    static int64_t size_of(const Host::Buffer& buffer) { return product(buffer.shape).evaluate(dimensions); }

    void add_view(const Host::Buffer& view) {
        constexpr double poison = 77;
        const Place& source = places_.at(view.source);
        if (source.elements->empty()) source.elements->assign(size_of(*source.buffer), convert(poison, view.dtype));
        places_[view.name] = {&view, source.elements,
                              source.first + view.place->evaluate(dimensions) * 8 / bits_of(view.dtype)};
    }

    std::map<std::string, Elements> owned_;
    std::map<std::string, Place> places_;
};

/// The elements of all outputs of a graph without branches or loops, by its lowering and the evaluator.
std::vector<double> outputs_of(const Graph& graph) {
    const Program program = lower(graph);
    const Host::Function& function = program.functions.at(0);
    Memory memory(graph, function);
    for (const Host::Statement& statement : function.body) {
        if (const auto* copy = std::get_if<Host::Copy>(&statement.node))
            memory.write(copy->to, {}, memory.read(copy->from));
        if (const auto* call = std::get_if<Host::Call>(&statement.node)) {
            const Kernel& kernel = *std::ranges::find(program.kernels, call->kernel, &Kernel::name);
            std::vector<Elements> before;
            before.reserve(call->arguments.size());
            for (const std::string& name : call->arguments) before.push_back(memory.read(name));
            std::vector<Elements> after = before;
            evaluate(kernel, dimensions, after);
            for (size_t i = 0; i < after.size(); ++i)
                if (kernel.arguments[i].role == Role::Output) memory.write(call->arguments[i], before[i], after[i]);
        }
    }
    std::vector<double> outputs;
    for (const Host::Buffer& buffer : function.buffers)
        if (buffer.storage == Host::Storage::Output)
            for (const Scalar& element : memory.read(buffer.name))
                outputs.push_back(std::get<double>(convert(element, DType::Float64)));
    return outputs;
}

}  // namespace

Graph graph_of(std::string_view nodes) {
    return parse_graph(fmt::format("dimension n in 1..8\nentrypoint main {{\n{}\n}}", nodes), builtin_operators());
}

std::string literal(int id, const std::string& dtype, int64_t value) {
    return fmt::format("%{} = CIRCLECONST(dtype = \"{}\", shape = [], integers = [{}])\n", id, dtype, value);
}

std::vector<std::string> origins_of_calls(const Graph& graph) {
    const Program program = lower(graph);
    std::vector<std::string> calls;
    for (const Host::Statement& statement : program.functions[0].body)
        if (const auto* call = std::get_if<Host::Call>(&statement.node)) calls.push_back(join(call->origins, " "));
    return calls;
}

Refusal try_step(Recorder<Graph>& recorder, const Request& request) {
    Step step{request.type, {}, request.parameters};
    for (const NodeId id : request.nodes) step.subgraph.push_back({id});
    return graph_transformations().at(step.type).apply(recorder, step);
}

void run_pass(Recorder<Graph>& recorder, std::string_view name) {
    const std::span passes = graph_passes();
    const auto pass = std::ranges::find(passes, name, &GraphPass::name);
    ASSERT_TRUE(pass != passes.end()) << name;
    pass->run(recorder);
}

void expect_sound(const Graph& before, const Recorder<Graph>& recorder, double tolerance) {
    SCOPED_TRACE(text_of(before) + "became\n" + text_of(recorder.ir()));
    Recorder<Graph> replayed(before);
    replayed.observe([](const Step&, const Graph& graph) { verify(graph); });
    for (const Step& step : recorder.steps()) {
        EXPECT_EQ(check_round_trip(graph_transformations(), replayed, step), accepted);
        Replayer(graph_transformations()).replay(replayed, {&step, 1}, "the graph");
    }
    EXPECT_EQ(text_of(replayed.ir()), text_of(recorder.ir()));

    const std::vector<double> expected = outputs_of(before);
    double largest = 0;
    for (const double each : expected)
        if (std::isfinite(each)) largest = std::max(largest, std::abs(each));
    EXPECT_THAT(outputs_of(recorder.ir()),
                testing::Pointwise(testing::NanSensitiveDoubleNear(tolerance * largest), expected));
}

void expect_steps(std::string_view before, const std::vector<Request>& requests, std::string_view after,
                  double tolerance) {
    EXPECT_EQ(text_after(before, requests, tolerance), text_of(graph_of(after)));
}

Graph graph_after(std::string_view nodes, const std::vector<Request>& requests, double tolerance) {
    const Graph graph = graph_of(nodes);
    Recorder<Graph> recorder(graph);
    for (const Request& request : requests)
        EXPECT_EQ(try_step(recorder, request), accepted) << request.type << " on " << nodes;
    expect_sound(graph, recorder, tolerance);
    return recorder.ir();
}

std::string text_after(std::string_view nodes, const std::vector<Request>& requests, double tolerance) {
    return text_of(graph_after(nodes, requests, tolerance));
}

void expect_refusal(std::string_view nodes, const Request& request, const std::string& reason) {
    const Graph graph = graph_of(nodes);
    Recorder<Graph> recorder(graph);
    EXPECT_THAT(try_step(recorder, request).value_or("accepted"), testing::HasSubstr(reason)) << nodes;
    EXPECT_EQ(text_of(recorder.ir()), text_of(graph));
}

}  // namespace Mln::Test
