#include "runtime/cuda/device_session.hpp"

#include <mln/c/abi.h>

#include <algorithm>

namespace Mln::Cuda {
namespace {

bool is_staged(const Argument& argument) {
    return argument.place != argument.port && argument.bytes > 0;
}

}  // namespace

template <typename Work>
int DeviceSession::guarded(void* session, Work work) noexcept {
    DeviceSession& self = *static_cast<DeviceSession*>(session);
    try {
        if (!self.failure_) work(self);
    } catch (...) {
        self.failure_ = std::current_exception();
    }
    return self.failure_ ? MLN_DEVICE_ERROR : 0;
}

template <typename Work>
void DeviceSession::on_stream(std::optional<Stream> stream, Work work) {
    const Current current(*model_.context());
    queue_.open(stream);
    try {
        work();
        queue_.close();
    } catch (...) {
        queue_.abandon();
        throw;
    }
}

DeviceSession::DeviceSession(const DeviceModel& model, size_t state_bytes)
    : model_(model), state_(model.context(), state_bytes, "the state"), queue_(model) {
    driver_.size = sizeof driver_;
    driver_.self = this;
    driver_.launch = [](void* session, size_t kernel, const uint32_t grid[3], const uint64_t* arguments) {
        return guarded(session, [&](DeviceSession& self) { self.queue_.commands().launch(kernel, grid, arguments); });
    };
    driver_.copy = [](void* session, void* to, const void* from, size_t bytes, mln_copy_kind kind) {
        return guarded(session, [&](DeviceSession& self) { self.copy(to, from, bytes, kind); });
    };
    driver_.clear = [](void* session, void* memory, size_t bytes) {
        return guarded(session, [&](DeviceSession& self) { self.clear(memory, bytes); });
    };
    driver_.weights = model.weights().data();
}

bool DeviceSession::owns(const void* memory) const {
    return workspace_.contains(memory) || state_.contains(memory) || model_.weights().contains(memory) ||
           std::ranges::any_of(staging_, [&](const Staging& staging) { return staging.device.contains(memory); });
}

// To a kernel an address is a number, but a graph's copy or clear is tied to the allocation that it was built for. The
// caller may free its own and get the same address again, so those that touch its memory stay out of graphs.

void DeviceSession::copy(void* to, const void* from, size_t bytes, mln_copy_kind kind) {
    if (kind == MLN_DEVICE_TO_DEVICE) {
        const bool alone = !owns(to) || !owns(from);
        if (alone) queue_.flush();
        queue_.commands().copy(address_of(to), address_of(from), bytes);
        if (alone) queue_.flush();
        return;
    }
    if (kind == MLN_HOST_TO_DEVICE)
        queue_.upload(to, from, bytes);
    else
        queue_.download(to, from, bytes);
    // Even after an upload: the GPU reads pinned memory only when the copy's turn comes.
    queue_.synchronize();
}

void DeviceSession::clear(void* memory, size_t bytes) {
    if (bytes == 0) return;
    const bool alone = !owns(memory);
    if (alone) queue_.flush();
    queue_.commands().clear(address_of(memory), bytes);
    if (alone) queue_.flush();
}

void DeviceSession::reserve(Allocation& allocation, size_t bytes, std::string_view purpose) {
    if (allocation.data() && bytes <= allocation.bytes()) return;
    // Some slack, so that a dimension that grows with each call does not make each call wait.
    constexpr size_t most_slack = size_t{64} << 20;
    bytes = std::max(bytes, allocation.bytes() + std::min(allocation.bytes() / 2, most_slack));
    if (allocation.data()) {
        queue_.synchronize();
        queue_.forget_graphs();
        allocation = {};
    }
    allocation = {model_.context(), bytes, purpose};
}

void* DeviceSession::place(const Argument& argument, Staging& staging) {
    // An empty array may have no address, but the code refuses null. It reads nothing there.
    if (argument.bytes == 0) return workspace_.data();
    if (argument.place == argument.port) return argument.data;
    if (argument.port == Device::Cuda) {
        reserve(staging.device, argument.bytes, "an input or output");
        return staging.device.data();
    }
    staging.host.resize(argument.bytes);
    return staging.host.data();
}

void DeviceSession::bring_inputs(const Call& call) {
    bool host_reads = false;
    for (size_t position = 0; position < call.inputs.size(); ++position) {
        const Argument& input = call.inputs[position];
        if (!is_staged(input)) continue;
        host_reads |= input.port == Device::Local;
        if (input.port == Device::Cuda)
            queue_.upload(addresses_[position], input.data, input.bytes);
        else
            queue_.download(addresses_[position], input.data, input.bytes);
    }
    if (host_reads) queue_.synchronize();
}

void DeviceSession::deliver_outputs(const Call& call) {
    for (size_t position = 0; position < call.outputs.size(); ++position) {
        const Argument& output = call.outputs[position];
        if (!is_staged(output)) continue;
        const void* staged = addresses_[call.inputs.size() + position];
        if (output.port == Device::Cuda)
            queue_.download(output.data, staged, output.bytes);
        else
            queue_.upload(output.data, staged, output.bytes);
    }
    if (std::ranges::any_of(call.inputs, is_staged) || std::ranges::any_of(call.outputs, is_staged))
        queue_.synchronize();
}

int DeviceSession::call(const Call& call, const Code& code) {
    int status = MLN_OK;
    on_stream(call.stream, [&] {
        reserve(workspace_, call.workspace_bytes, "the workspace");
        driver_.workspace = workspace_.data();
        staging_.resize(std::max(staging_.size(), call.inputs.size() + call.outputs.size()));
        addresses_.clear();
        for (const std::span<const Argument> arguments : {call.inputs, call.outputs})
            for (const Argument& argument : arguments)
                addresses_.push_back(place(argument, staging_[addresses_.size()]));

        bring_inputs(call);
        status = code(addresses_.data(), addresses_.data() + call.inputs.size());
        if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
        if (status == MLN_OK)
            deliver_outputs(call);
        else
            queue_.abandon();
    });
    return status;
}

void DeviceSession::reset() {
    if (state_.bytes() > 0) on_stream(std::nullopt, [&] { clear(state_.data(), state_.bytes()); });
}

double DeviceSession::lap() noexcept {
    guarded(this, [](DeviceSession& self) { self.queue_.synchronize(); });
    return queue_.take_milliseconds();
}

}  // namespace Mln::Cuda
