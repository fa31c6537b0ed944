#include "runtime/orchestrator/tensors.hpp"

#include <algorithm>
#include <bit>

#include "artifact/metadata.hpp"
#include "runtime/extents.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// A copy, so that the items need no alignment and are read once.
template <typename Item>
std::vector<Item> read_array(Sandbox& sandbox, mln_range range, size_t most, int status, std::string_view items) {
    const Bytes bytes = sandbox.memory(range.address, range.size);
    if (bytes.size() % sizeof(Item) != 0)
        fail_with(MLN_TRAPPED, "the orchestration gave {} bytes, which are no whole number of {}", bytes.size(), items);
    const size_t count = bytes.size() / sizeof(Item);
    if (count > most) fail_with(status, "the orchestration gave {} {}; the most is {}", count, items, most);
    std::vector<Item> array(count);
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(array)).begin());
    return array;
}

size_t size_of(DType dtype, const Extents& shape, size_t position) {
    try {
        return byte_count(dtype, shape);
    } catch (const Error& error) {
        fail_with(MLN_WRONG_SHAPE, "input {}: {}", position, error.diagnostics().front().message);
    }
}

Runtime::TensorView read_tensor(Sandbox& sandbox, const mln_request_tensor& tensor, size_t position) {
    if (tensor.dtype > static_cast<uint32_t>(DType::Bool))
        fail_with(MLN_WRONG_TYPE, "input {} has the type number {}, which is no dtype", position, tensor.dtype);
    const auto dtype = static_cast<DType>(tensor.dtype);
    Extents shape = read_array<int64_t>(sandbox, tensor.extents, MLN_REQUEST_MAX_RANK, MLN_WRONG_SHAPE, "extents");
    const Bytes elements = sandbox.memory(tensor.elements.address, tensor.elements.size);
    if (const size_t size = size_of(dtype, shape, position); elements.size() != size)
        fail_with(MLN_WRONG_SIZE, "input {} has {} bytes, but {} takes {}", position, elements.size(),
                  type_text(dtype, shape), size);
    if (tensor.elements.address % std::max(bits_of(dtype) / 8, 1) != 0)
        fail_with(MLN_TRAPPED, "input {} is at address {}, which is misaligned for {}", position,
                  tensor.elements.address, name_of(dtype));
    return {dtype, std::move(shape), elements};
}

void add_port(const Metadata::Port& port, const Ranges& ranges, Answer& answer) {
    answer.add_text(port.name);
    answer.add_word(static_cast<uint64_t>(port.dtype));
    answer.add_word(port.shape.size());
    for (const Index& extent : port.shape) {
        answer.add_word(std::max<int64_t>(ranges.lower_bound(extent).value_or(0), 0));
        answer.add_word(ranges.upper_bound(extent).value_or(INT64_MAX));
    }
    answer.add_word(port.scales.size());
    for (size_t index = 0; index < port.scales.size(); ++index) {
        answer.add_word(std::bit_cast<uint64_t>(port.scales[index]));
        answer.add_word(index < port.zero_points.size() ? port.zero_points[index] : 0);
    }
}

void add_ports(std::span<const Metadata::Port> ports, const Ranges& ranges, Answer& answer) {
    answer.add_word(ports.size());
    for (const Metadata::Port& port : ports) add_port(port, ranges, answer);
}

/// A capacity is named after the module whose state "count" it bounds, and that path tells whose graph it is.
std::optional<int64_t> capacity_of(const GraphView& graph) {
    const std::string& name = graph.entrypoint.logical_name;
    const std::string root = name.substr(0, name.rfind('.') + 1);
    std::optional<int64_t> least;
    for (const Dimension& capacity : graph.metadata.capacities) {
        const auto counts_for_another = [&](const auto& state) {
            return make_identifier(state.tensor.name) == capacity.name + "_count" &&
                   !state.tensor.name.starts_with(root);
        };
        if (std::ranges::none_of(graph.metadata.states, counts_for_another))
            least = std::min(capacity.max, least.value_or(capacity.max));
    }
    return least;
}

}  // namespace

std::vector<Runtime::TensorView> read_tensors(Sandbox& sandbox, mln_range array) {
    std::vector<Runtime::TensorView> views;
    for (const mln_request_tensor& tensor :
         read_array<mln_request_tensor>(sandbox, array, MLN_REQUEST_MAX_TENSORS, MLN_WRONG_COUNT, "tensors"))
        views.push_back(read_tensor(sandbox, tensor, views.size()));
    return views;
}

Answer answer_with(std::vector<Runtime::Tensor> outputs) {
    Answer answer;
    answer.add_word(outputs.size());
    for (const Runtime::Tensor& output : outputs) {
        answer.add_word(static_cast<uint64_t>(output.dtype()));
        answer.add_word(output.bytes().size());
        answer.add_word(output.shape().size());
        for (const int64_t extent : output.shape()) answer.add_word(extent);
    }
    answer.add_tensors(std::move(outputs));
    return answer;
}

Answer answer_with(const GraphView& graph) {
    const Metadata& metadata = graph.metadata;
    const Metadata::Entrypoint& entrypoint = graph.entrypoint;
    std::vector<Dimension> dimensions = metadata.dimensions;
    dimensions.insert(dimensions.end(), entrypoint.found.begin(), entrypoint.found.end());
    const Ranges ranges(dimensions);

    Answer answer;
    add_ports(entrypoint.inputs, ranges, answer);
    // The found dimensions' values come last, and a session turns them into shapes.
    add_ports(std::span(entrypoint.outputs).first(entrypoint.outputs.size() - entrypoint.found.size()), ranges, answer);
    answer.add_word(capacity_of(graph).value_or(-1));
    return answer;
}

}  // namespace Mln
