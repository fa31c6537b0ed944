#include "runtime/executor.hpp"

#include <algorithm>

#include "support/diagnostic.hpp"

namespace Mln {
namespace {

using Runtime::Tensor;
using Runtime::TensorView;

Tensor allocate(size_t bytes) {
    return {DType::UInt8, {static_cast<int64_t>(bytes)}};
}

/// Entrypoints share one state.
size_t state_bytes(const Metadata& metadata) {
    int64_t bytes = 0;
    for (const Metadata::Entrypoint& entry : metadata.entrypoints) bytes = std::max(bytes, entry.state_bytes);
    return bytes;
}

/// Throws an Error for the code's own checks that these dimensions may have failed. Which one did is not known if it
/// is in a branch, or uses a dimension that was found.
void explain_dimensions(const Metadata::Entrypoint& entry, const DimensionValues& dimensions) {
    const std::map<std::string, Index> known(dimensions.begin(), dimensions.end());
    std::vector<std::string> certain, possible;
    for (const Metadata::Check& check : entry.checks) {
        const Index value = check.value.substitute(known);
        if (value != 0)
            (value.constant() && !check.value.constant() ? certain : possible).push_back("in " + check.reason);
    }
    if (certain.empty() && possible.empty()) return;
    const auto text = [](const auto& each) { return fmt::format("{} = {}", each.first, each.second); };
    fail("the model cannot run with {}: {}", dimensions.empty() ? "these inputs" : join_as(dimensions, text),
         certain.empty() ? join(possible, "; or ") : certain.front());
}

/// Takes the values of the found dimensions off the end of the outputs, and cuts the others down to their shapes.
void apply_found(const Metadata::Entrypoint& entry, DimensionValues dimensions, std::vector<Tensor>& outputs) {
    for (size_t i = entry.found.size(); i-- > 0; outputs.pop_back())
        dimensions[entry.found[i].name] = outputs.back().values<int64_t>().front();
    for (size_t i = 0; i < outputs.size(); ++i) {
        const Extents shape = extents_of(entry.outputs[i].shape, dimensions);
        if (shape == outputs[i].shape()) continue;
        Tensor actual(outputs[i].dtype(), shape);
        std::ranges::copy(outputs[i].bytes().first(actual.bytes().size()), actual.bytes().begin());
        outputs[i] = std::move(actual);
    }
}

}  // namespace

Executor::Executor(std::shared_ptr<const LoadedModel> model, size_t threads)
    : model_(std::move(model)),
      pool_(threads),
      context_(model_->context()),
      state_(allocate(state_bytes(model_->metadata()))),
      workspace_(allocate(0)) {
    pool_.attach(context_);
    reset();
}

void Executor::reset() {
    std::ranges::fill(state_.bytes(), std::byte{0});
}

void Executor::set_trace(mln_trace trace, void* user) {
    context_.trace = trace;
    context_.trace_user = user;
}

void Executor::prepare(const LoadedModel::Entrypoint& entry, std::span<const TensorView> inputs) {
    const std::vector<Dimension>& dimensions = model_->metadata().dimensions;
    Plan plan{.entry = &entry, .dimensions = bind_dimensions(dimensions, *entry.signature, inputs)};
    for (const TensorView& input : inputs) plan.input_shapes.push_back(input.shape);
    const std::map<std::string, Index> known(plan.dimensions.begin(), plan.dimensions.end());
    for (const Metadata::Port& output : entry.signature->outputs) {
        Shape room = output.shape;
        // The code's own checks say why an extent is negative.
        for (Index& extent : room) extent = max(bound_in_advance(extent.substitute(known), entry.signature->found), 0);
        plan.output_shapes.push_back(extents_of(room, {}));
    }
    for (const Dimension& dimension : dimensions) plan.dimensions_in_order.push_back(plan.dimensions[dimension.name]);

    const size_t needed = entry.workspace_bytes(&context_, plan.dimensions_in_order.data());
    if (needed > workspace_.bytes().size()) workspace_ = allocate(needed);
    plan_ = std::move(plan);
}

std::vector<Tensor> Executor::run(std::span<const TensorView> inputs, std::string_view entrypoint) {
    const LoadedModel::Entrypoint& entry = model_->entrypoint(entrypoint);
    check_inputs(*entry.signature, inputs);
    if (plan_.entry != &entry || !std::ranges::equal(inputs, plan_.input_shapes, {}, &TensorView::shape))
        prepare(entry, inputs);

    // An empty input may have no address, but the code refuses null.
    input_addresses_.clear();
    for (const TensorView& input : inputs)
        input_addresses_.push_back(input.bytes.empty() ? workspace_.bytes().data() : input.bytes.data());

    std::vector<Tensor> outputs;
    outputs.reserve(plan_.output_shapes.size());
    output_addresses_.clear();
    for (size_t position = 0; position < plan_.output_shapes.size(); ++position) {
        outputs.emplace_back(entry.signature->outputs[position].dtype, plan_.output_shapes[position]);
        output_addresses_.push_back(outputs.back().bytes().data());
    }

    const int status = entry.run(&context_, plan_.dimensions_in_order.data(), input_addresses_.data(),
                                 output_addresses_.data(), state_.bytes().data(), workspace_.bytes().data());
    if (status == MLN_BAD_DIMENSION) explain_dimensions(*entry.signature, plan_.dimensions);
    model_->check(status);
    if (!entry.signature->found.empty()) apply_found(*entry.signature, plan_.dimensions, outputs);
    return outputs;
}

}  // namespace Mln
