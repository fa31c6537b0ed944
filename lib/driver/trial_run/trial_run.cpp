#include "driver/trial_run/trial_run.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "driver/arrays.hpp"
#include "driver/inputs.hpp"
#include "driver/trial_run/host_runner.hpp"
#include "driver/weights.hpp"
#include "frontend/checkpoint/elements.hpp"
#include "loop/syntax.hpp"

namespace Mln {
namespace {

using Host::Storage;
using Runtime::Tensor;

/// A lone kernel's dimensions are near this unless they are given: above most tiles and vectors, and no multiple of
/// any.
constexpr int64_t awkward_size = 67;

/// Bytes and halves are codes or samples. Wider integers may be indices, so they are 0 or 1.
IntegerRange range_for(DType dtype) {
    if (dtype == DType::Bool || bits_of(dtype) > 16) return {0, 1};
    return is_signed(dtype) ? IntegerRange{-128, 127} : IntegerRange{0, 255};
}

/// The same for the same name. Vectors may be variances, so they are positive; matrices keep the size of their operand.
Tensor seeded_weight(const std::string& name, DType dtype, const Extents& shape, unsigned seed) {
    std::vector<unsigned> words(name.size() + 1, seed);
    std::ranges::transform(name, words.begin(), [](unsigned char letter) { return letter; });
    std::seed_seq sequence(words.begin(), words.end());
    Random random(sequence);
    Tensor tensor = zeros(dtype, shape);
    const size_t count = element_count(tensor);
    for (size_t i = 0; i < count; ++i) {
        const double unit = static_cast<double>(random()) * 0x1p-32;
        const double real =
            shape.size() < 2 ? unit
                             : (2 * unit - 1) * std::sqrt(static_cast<double>(shape[0]) / static_cast<double>(count));
        set_element(tensor, i, is_float(dtype) ? Scalar(real) : draw(range_for(dtype), random));
    }
    return tensor;
}

Checkpoint seeded_checkpoint(const Graph& graph, unsigned seed) {
    Checkpoint checkpoint;
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        if (node.opcode != Opcode::Weight) continue;
        const DType own = node.results[0].dtype;
        const DType dtype = is_float(own) ? DType::Float32 : bits_of(own) < 8 ? DType::Int32 : own;
        const Tensor tensor = seeded_weight(node.text("key"), dtype, node.integers("shape"), seed);
        const std::string bytes(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
        checkpoint.tensors.emplace(node.text("key"), owning(dtype, tensor.shape(), bytes));
    }
    return checkpoint;
}

/// Places the program's constants, and gives the bytes that they are placed in.
std::string weights_of(Program& program, const Graph& graph, unsigned seed) {
    const ConstantPlan plan = plan_constants(program);
    std::string weights;
    if (!plan.constants.empty())
        WeightRecipes(plan, graph, seeded_checkpoint(graph, seed)).run(1, [&](std::string_view piece) {
            weights += piece;
        });
    return weights;
}

const Host::Function& function_of(const Program& program, const std::string& name) {
    if (program.functions.empty()) fail("there is no function or entrypoint to run");
    if (name.empty()) return program.functions.front();
    const auto found = std::ranges::find(program.functions, name, &Host::Function::name);
    if (found != program.functions.end()) return *found;
    throw Error(Diagnostic{"there is no entrypoint called " + quote(name),
                           {},
                           {"it has " + join_as(program.functions, std::mem_fn(&Host::Function::name))}});
}

Metadata::Entrypoint signature_of(const Host::Function& function) {
    std::map<std::string, Index> sizes;
    for (const Host::Size& size : function.sizes) sizes[size.name] = size.value.substitute(sizes);
    Metadata::Entrypoint entry{function.name};
    for (const Host::Buffer& buffer : function.buffers) {
        Metadata::Port port{buffer.source, buffer.dtype, buffer.shape};
        for (Index& extent : port.shape) extent = extent.substitute(sizes);
        if (buffer.storage == Storage::Input) entry.inputs.push_back(port);
        if (buffer.storage == Storage::Output) entry.outputs.push_back(port);
    }
    return entry;
}

struct Call {
    DimensionValues dimensions;
    std::vector<Tensor> inputs;
};

/// The dimensions that the caller gives. Those that `--dim` names are fixed.
std::vector<Dimension> open_dimensions(const Program& program, const TrialOptions& options) {
    std::vector<Dimension> dimensions = program.dimensions;
    std::erase_if(dimensions, std::mem_fn(&Dimension::found));
    const DimensionValues given = given_dimensions(dimensions, "--dim", options.dimensions);
    for (Dimension& dimension : dimensions)
        if (given.contains(dimension.name)) dimension.min = dimension.max = given.at(dimension.name);
    return dimensions;
}

Call given_call(std::span<const Dimension> dimensions, Metadata::Entrypoint entry, const TrialOptions& options) {
    std::vector<Tensor> inputs = read_inputs(entry, options.inputs);
    check_inputs(entry, views_of(inputs));
    entry.outputs.clear();  // A dimension that only they have needs no --dim.
    return {bind_dimensions(dimensions, entry, views_of(inputs)), std::move(inputs)};
}

Call seeded_call(std::span<const Dimension> dimensions, const Metadata::Entrypoint& entry, int64_t size,
                 unsigned seed) {
    DimensionValues values;
    for (const Dimension& each : dimensions) {
        const int64_t wish = std::min(size, each.max) / each.multiple_of * each.multiple_of;
        values[each.name] = std::max(wish, smallest_value(each));
    }
    std::vector<IntegerRange> integers(entry.inputs.size());
    std::ranges::transform(entry.inputs, integers.begin(), range_for, &Metadata::Port::dtype);
    Random random(seed);
    return {values, seeded_inputs(entry, values, integers, random)};
}

std::vector<Tensor> run(const Runnable& subject, const Call& call, const TrialOptions& options, Engine engine) {
    Program program = subject.program;
    const std::string weights = subject.graph ? weights_of(program, *subject.graph, options.seed) : "";
    size_t next_input = 0;
    const auto source = [&](const Host::Buffer& buffer, const Extents& shape) {
        const bool is_input = buffer.storage == Storage::Input;
        if (!is_input && !subject.graph) return seeded_weight(buffer.source, buffer.dtype, shape, options.seed);
        Tensor tensor = zeros(buffer.dtype, shape);
        const auto bytes = is_input ? call.inputs.at(next_input++).bytes()
                                    : std::as_bytes(std::span(weights)).subspan(buffer.place.value().evaluate({}));
        std::memcpy(tensor.bytes().data(), bytes.data(), std::min(bytes.size(), tensor.bytes().size()));
        return tensor;
    };
    return run_function(program, function_of(program, options.entrypoint), call.dimensions, source, engine);
}

}  // namespace

Runnable runnable(Kernel kernel) {
    Host::Function function{kernel.name};
    Host::Call call{kernel.name};
    for (const KernelBuffer& argument : kernel.arguments) {
        const bool is_dense = argument.strides.empty() && argument.offset == 0;
        const Shape shape = argument.packing ? argument.packing->source_shape
                            : is_dense       ? argument.shape
                                             : Shape{span_of(argument)};
        const Storage storage = argument.role == Role::Output ? Storage::Output : Storage::Input;
        function.buffers.push_back({argument.name, argument.dtype, shape, storage, std::nullopt, argument.name});
        call.arguments.push_back(argument.name);
    }
    function.body.push_back({std::move(call)});
    // Here nothing finds a dimension, so the caller gives them all.
    std::vector<Dimension> dimensions = kernel.dimensions;
    for (Dimension& dimension : dimensions) dimension.found = false;
    return {{std::move(dimensions), {std::move(kernel)}, {std::move(function)}}, std::nullopt, true};
}

TrialRun run_both(const Runnable& before, const Runnable& after, const TrialOptions& options) {
    const Metadata::Entrypoint entry = signature_of(function_of(before.program, options.entrypoint));
    const std::vector<Dimension> dimensions = open_dimensions(before.program, options);
    const Call call = options.inputs.empty()
                          ? seeded_call(dimensions, entry, before.is_lone_kernel ? awkward_size : 1, options.seed)
                          : given_call(dimensions, entry, options);
    TrialRun result{call.dimensions};
    std::vector<Tensor> expected;
    Syntax::about([] { return std::string("the IR as it was read"); },
                  [&] { expected = run(before, call, options, Engine::EvaluatedIfSmall); });
    Syntax::about([] { return std::string("the transformed IR"); },
                  [&] { result.outputs = run(after, call, options, Engine::Compiled); });
    for (size_t i = 0; i < result.outputs.size(); ++i) {
        result.names.push_back(entry.outputs.at(i).name);
        result.differences.push_back(compare(result.outputs[i], expected.at(i), {}));
    }
    return result;
}

}  // namespace Mln
