#include "runtime/executor.hpp"

#include <algorithm>
#include <chrono>

#include "runtime/saved_state.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Runtime::MemoryKind;
using Runtime::Tensor;
using Runtime::TensorView;

Tensor allocate(size_t bytes) {
    return {DType::UInt8, {static_cast<int64_t>(bytes)}};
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
    fail_with(MLN_BAD_DIMENSION, "the model cannot run with {}: {}",
              dimensions.empty() ? "these inputs" : join_as(dimensions, text),
              certain.empty() ? join(possible, "; or ") : certain.front());
}

std::vector<Runtime::CallPort> describe(std::span<const Metadata::Port> ports, std::span<const Extents> shapes) {
    std::vector<Runtime::CallPort> described;
    described.reserve(shapes.size());
    for (const Extents& shape : shapes) {
        const Metadata::Port& port = ports[described.size()];
        described.push_back({port.name, port.dtype, shape, byte_count(port.dtype, shape),
                             port.device == Device::Cuda ? MemoryKind::Device : MemoryKind::Host});
    }
    return described;
}

bool overlap(const Cuda::Argument& one, const Cuda::Argument& other) {
    const Cuda::Address first = Cuda::address_of(one.data), second = Cuda::address_of(other.data);
    return one.place == other.place && std::max(first, second) < std::min(first + one.bytes, second + other.bytes);
}

/// A GPU reads inputs through a cache that misses its own writes, so work in place would go wrong only now and then.
void check_outputs_are_apart(const Metadata::Entrypoint& entry, std::span<const Cuda::Argument> arguments) {
    const size_t inputs = entry.inputs.size();
    for (size_t output = inputs; output < arguments.size(); ++output)
        for (size_t other = 0; other < output; ++other)
            if (overlap(arguments[output], arguments[other]))
                fail_with(MLN_BAD_POINTER, "output {} overlaps {} {}: each output needs memory of its own",
                          quote(entry.outputs[output - inputs].name), other < inputs ? "input" : "output",
                          quote((other < inputs ? entry.inputs[other] : entry.outputs[other - inputs]).name));
}

}  // namespace

Tensor cut_down(const Tensor& room, const Extents& shape) {
    Tensor actual(room.dtype(), shape);
    std::ranges::copy(room.bytes().first(actual.bytes().size()), actual.bytes().begin());
    return actual;
}

Executor::Executor(std::shared_ptr<const LoadedModel> model, size_t threads)
    : model_(std::move(model)),
      pool_(model_->entrypoints().empty() ? 1 : threads),
      context_(model_->context()),
      state_(model_->metadata().gpu ? 0 : state_bytes(model_->metadata())),
      workspace_(allocate(0)),
      plans_(std::max<size_t>(model_->entrypoints().size(), 1)),
      plan_(plans_.data()) {
    pool_.attach(context_);
    if (model_->metadata().gpu) {
        device_ = std::make_unique<Cuda::DeviceSession>(model_->device(), state_bytes(model_->metadata()));
        context_.driver = &device_->driver();
    }
    reset();
}

void Executor::wait() {
    if (device_) device_->queue().wait();
}

void Executor::reset() {
    if (device_) device_->reset();
    state_.clear();
}

std::vector<std::byte> Executor::save_state(const ApplicationState& application) {
    if (!device_) return pack_state(model_->metadata(), state_.bytes(), application);
    wait();
    const ZeroedMemory copy(device_->state().bytes());
    device_->state().download(copy.bytes().data());
    return pack_state(model_->metadata(), copy.bytes(), application);
}

ApplicationState Executor::restore_state(std::span<const std::byte> saved) {
    const SavedState checked(model_->metadata(), saved);
    ApplicationState application = checked.application();
    if (!device_) {
        state_.clear();
        checked.copy_to(state_.bytes());
        return application;
    }
    wait();
    const ZeroedMemory copy(device_->state().bytes());
    checked.copy_to(copy.bytes());
    device_->state().upload(copy.bytes().data());
    return application;
}

void Executor::set_trace(mln_trace trace, void* user) {
    context_.trace = trace;
    context_.trace_user = user;
    if (device_) device_->queue().set_timing(trace != nullptr);
}

Executor::Plan Executor::prepare(const LoadedModel::Entrypoint& entry, std::span<const TensorView> inputs) {
    const std::vector<Dimension>& dimensions = model_->metadata().dimensions;
    Plan plan{.entry = &entry, .dimensions = bind_dimensions(dimensions, *entry.signature, inputs)};
    for (const TensorView& input : inputs) plan.input_shapes.push_back(input.shape);
    const std::map<std::string, Index> known(plan.dimensions.begin(), plan.dimensions.end());
    for (const Metadata::Port& output : results_of(*entry.signature)) {
        Shape room = output.shape;
        // The code's own checks say why an extent is negative.
        for (Index& extent : room) extent = max(bound_in_advance(extent.substitute(known), entry.signature->found), 0);
        plan.output_shapes.push_back(extents_of(room, {}));
    }
    for (const Dimension& dimension : dimensions) plan.dimensions_in_order.push_back(plan.dimensions[dimension.name]);
    if (!entry.signature->found.empty()) {
        plan.found_shapes = plan.output_shapes;
        plan.with_found = plan.dimensions;
    }

    if (device_) plan.device_bytes = entry.device_workspace_bytes(&context_, plan.dimensions_in_order.data());
    const size_t needed = entry.workspace_bytes(&context_, plan.dimensions_in_order.data());
    if (needed > workspace_.bytes().size()) workspace_ = allocate(needed);
    return plan;
}

std::span<const Extents> Executor::plan_for(const LoadedModel::Entrypoint& entry, std::span<const TensorView> inputs) {
    check_inputs(*entry.signature, inputs);
    Plan& plan = plans_[model_->position_of(entry)];
    if (!plan.entry || !std::ranges::equal(inputs, plan.input_shapes, {}, &TensorView::shape))
        plan = prepare(entry, inputs);
    plan_ = &plan;
    return plan.output_shapes;
}

Executor::Inputs Executor::inputs_of(std::span<const Runtime::InputArray> arrays) {
    views_.resize(std::max(views_.size(), arrays.size()));
    places_.clear();
    for (const Runtime::InputArray& array : arrays) {
        TensorView& view = views_[places_.size()];
        view.dtype = array.dtype;
        view.shape = array.shape;
        view.bytes = {static_cast<const std::byte*>(array.data), byte_count(array.dtype, array.shape)};
        places_.push_back(array.memory);
    }
    return {std::span(views_).first(arrays.size()), places_};
}

Runtime::CallSignature Executor::signature(std::span<const Runtime::InputArray> inputs, std::string_view entrypoint) {
    const LoadedModel::Entrypoint& entry = model_->entrypoint(entrypoint);
    const std::span<const Extents> shapes = plan_for(entry, inputs_of(inputs).views);
    return {describe(entry.signature->inputs, plan_->input_shapes), describe(entry.signature->outputs, shapes)};
}

void Executor::take_inputs(const LoadedModel::Entrypoint& entry, Inputs inputs) {
    plan_for(entry, inputs.views);
    arguments_.clear();
    for (const TensorView& view : inputs.views) {
        const size_t position = arguments_.size();
        const MemoryKind place = inputs.places.empty() ? MemoryKind::Host : inputs.places[position];
        arguments_.push_back(argument_for("input", entry.signature->inputs[position],
                                          {const_cast<std::byte*>(view.bytes.data()), view.bytes.size(), place}));
    }
}

std::vector<Tensor> Executor::run(const LoadedModel::Entrypoint& entry, Inputs inputs) {
    take_inputs(entry, inputs);
    std::vector<Tensor> outputs;
    outputs.reserve(plan_->output_shapes.size());
    for (const Metadata::Port& port : results_of(*entry.signature)) {
        const std::span room = outputs.emplace_back(port.dtype, plan_->output_shapes[outputs.size()]).bytes();
        arguments_.push_back({room.data(), room.size(), Device::Local, port.device});
    }

    const std::span<const Extents> shapes = call(std::nullopt);
    wait();
    for (size_t position = 0; position < outputs.size(); ++position)
        if (shapes[position] != outputs[position].shape())
            outputs[position] = cut_down(outputs[position], shapes[position]);
    return outputs;
}

Cuda::Argument Executor::argument_for(std::string_view role, const Metadata::Port& port,
                                      Runtime::OutputArray array) const {
    const bool on_device = array.memory == MemoryKind::Device;
    if (on_device && !device_)
        fail_with(MLN_BAD_ARGUMENT, "{} {} is on a device, but {} was built for the CPU alone", role, quote(port.name),
                  model_->metadata().name);
    if (!array.data && array.bytes > 0) fail_with(MLN_BAD_POINTER, "{} {} is null", role, quote(port.name));
    const size_t alignment = on_device ? MLN_DEVICE_ALIGNMENT : std::max(bits_of(port.dtype) / 8, 1);
    if (Cuda::address_of(array.data) % alignment != 0)
        fail_with(MLN_BAD_POINTER, "{} {} is misaligned: its address must be a multiple of {}", role, quote(port.name),
                  alignment);
    return {array.data, array.bytes, on_device ? Device::Cuda : Device::Local, port.device};
}

std::span<const Extents> Executor::enqueue(std::span<const Runtime::InputArray> inputs,
                                           std::span<const Runtime::OutputArray> outputs,
                                           std::optional<Cuda::Stream> stream, std::string_view entrypoint) {
    return enqueue(model_->entrypoint(entrypoint), inputs_of(inputs), outputs, stream);
}

std::span<const Extents> Executor::enqueue(const LoadedModel::Entrypoint& entry, Inputs inputs,
                                           std::span<const Runtime::OutputArray> outputs,
                                           std::optional<Cuda::Stream> stream) {
    take_inputs(entry, inputs);
    check_output_count(*entry.signature, outputs.size());
    for (size_t position = 0; position < outputs.size(); ++position) {
        const Metadata::Port& port = entry.signature->outputs[position];
        const Runtime::OutputArray& room = outputs[position];
        const size_t bytes = byte_count(port.dtype, plan_->output_shapes[position]);
        if (room.bytes < bytes)
            fail_with(MLN_WRONG_SIZE, "output {} has too little room: it has {} bytes, but {} takes {}",
                      quote(port.name), room.bytes, type_text(port.dtype, plan_->output_shapes[position]), bytes);
        arguments_.push_back(argument_for("output", port, {room.data, bytes, room.memory}));
    }
    check_outputs_are_apart(*entry.signature, arguments_);
    return call(stream);
}

std::span<const Extents> Executor::call(std::optional<Cuda::Stream> stream) {
    const Metadata::Entrypoint& entry = *plan_->entry->signature;
    const size_t results = plan_->output_shapes.size();
    found_values_.resize(entry.found.size());
    for (size_t i = 0; i < found_values_.size(); ++i)
        arguments_.push_back({&found_values_[i], sizeof(int64_t), Device::Local, entry.outputs[results + i].device});

    const int status = device_ ? call_on_device(stream) : call_on_host();
    model_->artifact().release_volatile_weights();
    if (status == MLN_BAD_DIMENSION) explain_dimensions(entry, plan_->dimensions);
    model_->check(status);
    return entry.found.empty() ? plan_->output_shapes : found_shapes();
}

std::span<const Extents> Executor::found_shapes() {
    const Metadata::Entrypoint& entry = *plan_->entry->signature;
    for (size_t i = 0; i < found_values_.size(); ++i) plan_->with_found[entry.found[i].name] = found_values_[i];
    for (size_t position = 0; Extents& shape : plan_->found_shapes)
        std::ranges::transform(entry.outputs[position++].shape, shape.begin(),
                               [&](const Index& extent) { return extent.evaluate(plan_->with_found); });
    return plan_->found_shapes;
}

int Executor::call_on_host() {
    // An empty array may have no address, but the code refuses null.
    addresses_.clear();
    for (const Cuda::Argument& argument : arguments_)
        addresses_.push_back(argument.bytes == 0 ? workspace_.bytes().data() : argument.data);
    const auto run_in = [&](const mln_context& context) {
        return plan_->entry->run(&context, plan_->dimensions_in_order.data(), addresses_.data(),
                                 addresses_.data() + plan_->input_shapes.size(), state_.bytes().data(),
                                 workspace_.bytes().data());
    };
    if (!context_.parallel_for) return run_in(context_);
    mln_context chosen = context_;
    if (!plan_->threads.uses_threads()) chosen.parallel_for = nullptr;
    const auto start = std::chrono::steady_clock::now();
    const int status = run_in(chosen);
    plan_->threads.note(std::chrono::steady_clock::now() - start);
    return status;
}

int Executor::call_on_device(std::optional<Cuda::Stream> stream) {
    const std::span<const Cuda::Argument> arguments = arguments_;
    const size_t input_count = plan_->input_shapes.size();
    return device_->call({arguments.first(input_count), arguments.subspan(input_count), plan_->device_bytes, stream},
                         [this](const void* const* inputs, void* const* outputs) {
                             return plan_->entry->run(&context_, plan_->dimensions_in_order.data(), inputs, outputs,
                                                      device_->state().data(), workspace_.bytes().data());
                         });
}

}  // namespace Mln
