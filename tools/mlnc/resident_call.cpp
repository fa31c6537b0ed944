#include "resident_call.hpp"

#include <algorithm>

namespace Mln {

using Runtime::MemoryKind;
using Runtime::Tensor;

ResidentCall::ResidentCall(Executor& executor, const Metadata::Entrypoint& entry,
                           std::span<const Runtime::TensorView> inputs)
    : executor_(executor), entry_(entry) {
    for (const Runtime::TensorView& input : inputs)
        inputs_.push_back({input.dtype, input.shape, input.bytes.data(), MemoryKind::Host});
    const Runtime::CallSignature signature = executor.signature(inputs_, entry.name);
    for (size_t position = 0; position < inputs_.size(); ++position) {
        if (signature.inputs[position].memory == MemoryKind::Host) continue;
        const Cuda::Allocation& copy = uploaded_.emplace_back(allocate(signature.inputs[position]));
        copy.upload(inputs_[position].data);
        inputs_[position].data = copy.data();
        inputs_[position].memory = MemoryKind::Device;
    }
    for (const Runtime::CallPort& port : signature.outputs) {
        const bool on_device = port.memory == MemoryKind::Device;
        Room& room =
            rooms_.emplace_back(Room{{port.dtype, port.shape}, on_device ? allocate(port) : Cuda::Allocation()});
        outputs_.push_back({on_device ? room.device.data() : room.host.bytes().data(), port.bytes, port.memory});
    }
}

Cuda::Allocation ResidentCall::allocate(const Runtime::CallPort& port) const {
    return {executor_.device()->model().context(), port.bytes, "an input or output"};
}

void ResidentCall::enqueue() {
    shapes_ = executor_.enqueue(inputs_, outputs_, std::nullopt, entry_.name);
}

void ResidentCall::spoil_outputs() {
    for (Room& room : rooms_) {
        std::ranges::fill(room.host.bytes(), std::byte{0xFF});
        room.device.upload(room.host.bytes().data());
    }
}

std::vector<Tensor> ResidentCall::outputs() {
    std::vector<Tensor> results;
    results.reserve(rooms_.size());
    for (Room& room : rooms_) {
        room.device.download(room.host.bytes().data());
        results.push_back(cut_down(room.host, shapes_[results.size()]));
    }
    return results;
}

}  // namespace Mln
