#include "driver/verify/seeded.hpp"

#include <algorithm>

#include "driver/verify/sizes.hpp"

namespace Mln {
namespace {

using IntegerRanges = std::vector<IntegerRange>;

/// The rows of the smallest table that the input's elements look up, as token ids do.
std::optional<int64_t> rows_looked_up(const Graph& graph, NodeId input) {
    std::optional<int64_t> fewest;
    std::set<NodeId> seen;
    for (std::vector pending{input}; !pending.empty();) {
        const NodeId copy = pending.back();
        pending.pop_back();
        for (const NodeId id : graph.readers(copy)) {
            const Node& reader = graph.node(id);
            if (reader.opcode == Opcode::Gather && reader.operands[1].node == copy) {
                const Shape& table = graph.type(reader.operands[0]).shape;
                const Index& extent = table[(reader.integer("axis") + std::ssize(table)) % std::ssize(table)];
                const int64_t rows = std::max<int64_t>(graph.ranges().lower_bound(extent).value_or(1), 1);
                fewest = std::min(rows, fewest.value_or(rows));
            } else if ((reader.opcode == Opcode::Cast || graph.category(id) == Category::Movement) &&
                       seen.insert(id).second) {
                pending.push_back(id);
            }
        }
    }
    return fewest;
}

/// Narrow integers are pixels or samples. Wide ones that index nothing are masks, lengths or counts, where 1 is valid.
IntegerRange range_for(const Graph& graph, NodeId input) {
    const TensorType& type = graph.type({input});
    const IntegerRange all = range_of_type(type.dtype);
    if (const std::optional<int64_t> rows = rows_looked_up(graph, input)) return {0, std::min(*rows - 1, all.most)};
    return bits_of(type.dtype) <= 16 ? all : IntegerRange{1, 1};
}

/// What to try in turn: the ranges that the graph suggests, then only ones, then only zeros.
std::vector<IntegerRanges> ranges_to_try(const Graph& graph, const std::string& entrypoint) {
    const RegionId region = std::ranges::find(graph.entrypoints(), entrypoint, &Entrypoint::name)->region;
    IntegerRanges suggested;
    for (const NodeId id : graph.nodes(region, Opcode::Input))
        if (graph.node(id).integer("state") == 0) suggested.push_back(range_for(graph, id));
    return {suggested, IntegerRanges(suggested.size(), {1, 1}), IntegerRanges(suggested.size(), {0, 0})};
}

std::string name_of_sample(size_t number, const DimensionValues& dimensions) {
    const auto text = [](const auto& each) { return fmt::format("{} = {}", each.first, each.second); };
    return fmt::format("sample {}{}", number, dimensions.empty() ? "" : " (" + join_as(dimensions, text) + ")");
}

}  // namespace

std::vector<Runtime::Tensor> run_sample(Executor& executor, const Sample& sample) {
    try {
        return executor.run(views_of(sample.inputs), sample.entrypoint);
    } catch (const StateFull&) {
        executor.reset();
        return executor.run(views_of(sample.inputs), sample.entrypoint);
    }
}

void run_as_reference(Executor& executor, Sample& sample) {
    std::vector<Runtime::Tensor> outputs = run_sample(executor, sample);
    if (!sample.expected.empty()) return;
    sample.expected.assign(std::make_move_iterator(outputs.begin()), std::make_move_iterator(outputs.end()));
}

std::vector<Sample> seeded_samples(const Graph& graph, const LoadedModel& plain, const Metadata::Entrypoint& entry,
                                   Executor& executor, int count, Random& random) {
    constexpr int spare_attempts = 8;
    const SampleSizes sizes(plain.metadata().dimensions, entry);
    const std::vector<IntegerRanges> ranges = ranges_to_try(graph, entry.name);
    std::vector<Sample> samples;
    std::vector<std::string> refusals;
    for (int attempt = 0; attempt < count + spare_attempts && std::ssize(samples) < count; ++attempt) {
        const DimensionValues dimensions = attempt == 0   ? sizes.largest()
                                           : attempt == 1 ? sizes.smallest()
                                                          : sizes.between(random);
        const std::vector<std::byte> state = executor.save_state();
        for (const IntegerRanges& integers : ranges) {
            try {
                Sample sample{name_of_sample(samples.size() + 1, dimensions), entry.name,
                              seeded_inputs(entry, dimensions, integers, random)};
                run_as_reference(executor, sample);
                samples.push_back(std::move(sample));
                break;
            } catch (const Error& error) {
                refusals.push_back(error.diagnostics().front().message);
                // The other build will not see this call, which may have changed the state before it failed.
                executor.restore_state(state);
            }
        }
    }
    if (!samples.empty()) return samples;
    throw Error(Diagnostic{"the model accepts none of the seeded inputs",
                           {},
                           {refusals.front(), "give it inputs with -i or --samples, or freeze one with --value"}});
}

}  // namespace Mln
