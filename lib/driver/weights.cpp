#include "driver/weights.hpp"

#include <algorithm>
#include <bit>
#include <deque>

#include "driver/loaded_kernels.hpp"
#include "graph/lower.hpp"
#include "loop/text.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

constexpr int64_t piece_bytes = 4 << 20;

/// The type in which a recipe reads a literal: the one that its Scalars have.
DType literal_type(const Node& node) {
    return is_float(node.results[0].dtype) ? DType::Float64 : DType::Int64;
}

std::vector<int64_t> literal_bits(const Node& node) {
    std::vector<int64_t> bits;
    for (const Scalar element : elements_of(node))
        bits.push_back(std::visit([](auto value) { return std::bit_cast<int64_t>(value); }, element));
    return bits;
}

/// Why the recipe of a constant fails.
Diagnostic fault_of(const Graph& graph, Value constant, std::span<const NodeId> sources) {
    const Node& node = graph.producer(constant);
    if (node.opcode != Opcode::Cast || node.integer("storage") == 0)
        return {"a constant of the model uses an index that is out of range"};
    const auto name = [&](NodeId source) { return quote(graph.node(source).name); };
    return {fmt::format("a weight of {} is too large for {}", quote(node.path), node.text("dtype")),
            {},
            {"it is made of " + join_as(sources, name), "give that path a policy with dtype = \"f32\""}};
}

/// Runs a recipe's kernel once for each piece of its outermost axis. Says whether that went well.
bool write_constant(FileWriter& file, LoadedKernels& kernels, size_t kernel, const KernelBuffer& layout,
                    std::vector<void*> arguments) {
    const int64_t bytes = bytes_of(layout.dtype, layout.shape).evaluate({});
    if (bytes == 0) return true;
    const int64_t rows = layout.shape.empty() ? 1 : layout.shape[0].evaluate({}), row_bytes = bytes / rows;
    const int64_t step = std::clamp<int64_t>(piece_bytes / row_bytes, 1, rows);
    std::string piece(step * row_bytes, '\0');
    arguments.push_back(piece.data());
    for (int64_t first = 0; first < rows; first += step) {
        const int64_t count = std::min(step, rows - first);
        if (kernels.run(kernel, std::array{first, count}, arguments) != MLN_OK) return false;
        file.write(std::string_view(piece).substr(0, count * row_bytes));
    }
    return true;
}

}  // namespace

void write_weights(const Path& path, const ConstantPlan& plan, const Graph& graph, const Checkpoint& checkpoint) {
    const auto stored_type = [&](const Node& node) {
        return node.opcode == Opcode::Weight ? *checkpoint.tensors.at(node.text("key")).dtype : literal_type(node);
    };
    struct Job {
        size_t kernel;
        std::vector<NodeId> sources;
    };
    std::vector<Job> jobs;
    std::vector<Kernel> distinct;
    std::map<std::string, size_t> by_hash;
    for (const PlacedConstant& constant : plan.constants) {
        Recipe recipe = lower_constant(graph, parse_value(constant.source), constant.layout, stored_type);
        const auto [entry, is_new] = by_hash.try_emplace(structural_hash(recipe.kernel), distinct.size());
        if (is_new) distinct.push_back(std::move(recipe.kernel));
        jobs.push_back({entry->second, std::move(recipe.sources)});
    }

    LoadedKernels kernels(std::move(distinct), find_target());
    FileWriter file(path);
    const auto pad_to = [&](size_t offset) { file.write(std::string(offset - file.size(), '\0')); };
    for (size_t i = 0; i < jobs.size(); ++i) {
        pad_to(plan.constants[i].offset);
        std::deque<std::vector<int64_t>> literals;
        std::vector<void*> arguments;
        for (const NodeId source : jobs[i].sources) {
            const Node& node = graph.node(source);
            if (node.opcode == Opcode::Weight)
                arguments.push_back(const_cast<char*>(checkpoint.tensors.at(node.text("key")).bytes.data()));
            else
                arguments.push_back(literals.emplace_back(literal_bits(node)).data());
        }
        if (!write_constant(file, kernels, jobs[i].kernel, plan.constants[i].layout, std::move(arguments)))
            throw Error(fault_of(graph, parse_value(plan.constants[i].source), jobs[i].sources));
    }
    pad_to(plan.bytes);
    file.close();
}

}  // namespace Mln
