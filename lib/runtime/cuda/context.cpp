#include "runtime/cuda/context.hpp"

#include <algorithm>
#include <array>

#include "support/diagnostic.hpp"

namespace Mln::Cuda {
namespace {

std::string size_text(size_t bytes) {
    constexpr size_t mebibyte = size_t{1} << 20;
    return bytes < mebibyte ? fmt::format("{} bytes", bytes)
                            : fmt::format("{:.1f} MiB", static_cast<double>(bytes) / mebibyte);
}

}  // namespace

Context::Context(const Api& api, int64_t ordinal) : api_(api) {
    int count = 0;
    api.device_count(&count);
    if (ordinal < 0 || ordinal >= count)
        throw Error(Diagnostic{fmt::format("there is no GPU with ordinal {}: the driver finds {}", ordinal, count),
                               {},
                               {"ordinals count from 0, among the GPUs that CUDA_VISIBLE_DEVICES leaves",
                                "the policy's backend.ordinal chooses it when the model is built"}});
    api.device_get(&device_, static_cast<int>(ordinal));
    std::array<char, 256> name{};
    api.device_name(name.data(), name.size() - 1, device_);
    name_ = name.data();

    const Result result = api.context_retain.unchecked(&handle_, device_);
    if (result == Result::OutOfMemory) fail("{} has too little free memory even for a context", name_);
    api.context_retain.check(result);
}

Context::~Context() {
    api_.context_release.unchecked(device_);
}

int Context::attribute(DeviceAttribute attribute) const {
    int value = 0;
    api_.device_attribute(&value, attribute, device_);
    return value;
}

int Context::capability() const {
    return 10 * attribute(DeviceAttribute::CapabilityMajor) + attribute(DeviceAttribute::CapabilityMinor);
}

Owned<Stream> make_stream(const SharedContext& context) {
    const Current current(*context);
    Stream stream = nullptr;
    // Capturing on a blocking stream would make the default stream unusable for every other thread.
    context->api().stream_create(&stream, stream_non_blocking);
    return {context, stream, context->api().stream_destroy};
}

Owned<Event> make_event(const SharedContext& context, unsigned flags) {
    const Current current(*context);
    Event event = nullptr;
    context->api().event_create(&event, flags);
    return {context, event, context->api().event_destroy};
}

Allocation::Allocation(const SharedContext& context, size_t bytes, std::string_view purpose) : bytes_(bytes) {
    const Api& api = context->api();
    const Current current(*context);
    Address address = 0;
    const Result result = api.memory_allocate.unchecked(&address, std::max<size_t>(bytes, 1));
    if (result == Result::OutOfMemory) {
        size_t free = 0, total = 0;
        api.memory_info(&free, &total);
        fail("too little GPU memory for {}: {} are needed, and {} has {} free of {}", purpose, size_text(bytes),
             context->name(), size_text(free), size_text(total));
    }
    api.memory_allocate.check(result);
    address_ = {context, address, api.memory_free};
}

void Allocation::upload(const void* from) const {
    if (bytes_ == 0) return;
    const Context& context = address_.context();
    const Current current(context);
    context.api().copy_to_device(address_.get(), from, bytes_, nullptr);
    context.api().stream_synchronize(nullptr);
}

void Allocation::download(void* to) const {
    if (bytes_ == 0) return;
    const Context& context = address_.context();
    const Current current(context);
    context.api().copy_to_host(to, address_.get(), bytes_, nullptr);
    context.api().stream_synchronize(nullptr);
}

}  // namespace Mln::Cuda
