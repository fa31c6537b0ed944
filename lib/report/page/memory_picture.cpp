#include "report/page/memory_picture.hpp"

#include "schedule/tenants.hpp"

namespace Mln {
namespace {

MemoryPicture picture_of(Host::Function& function, Device device, const KernelUses& uses,
                         std::span<const Dimension> dimensions) {
    std::map<std::string, int64_t> largest;
    for (const Dimension& dimension : dimensions) largest[dimension.name] = dimension.max;
    for (const Host::Size& size : function.sizes) largest[size.name] = size.value.evaluate(largest);

    const bool is_host = device == Device::Local;
    MemoryPicture picture{.function = function.name,
                          .device = device,
                          .shared_bytes = (is_host ? function.shared_bytes : function.device_bytes).evaluate(largest),
                          .worker_bytes = is_host ? function.worker_bytes.evaluate(largest) : 0,
                          .call_times = call_times(function, uses, dimensions)};
    for (const Tenant& tenant : tenants_of(function, device, uses, dimensions)) {
        if (tenant.first > tenant.last) continue;
        MemoryPicture::Block block{.offset = tenant.buffers.front()->place.value_or(0).evaluate(largest),
                                   .bytes = tenant.bytes.evaluate(largest),
                                   .first = tenant.first,
                                   .last = tenant.last};
        for (const Host::Buffer* buffer : tenant.buffers) block.buffers.push_back(*buffer);
        picture.blocks.push_back(std::move(block));
    }
    return picture;
}

}  // namespace

std::vector<MemoryPicture> memory_pictures(Program program) {
    KernelUses uses;
    for (const Kernel& kernel : program.kernels) uses[kernel.name] = use_of(kernel);
    std::vector<MemoryPicture> pictures;
    for (Host::Function& function : program.functions) {
        for (const Device device : {Device::Local, Device::Cuda}) {
            MemoryPicture picture = picture_of(function, device, uses, program.dimensions);
            if (device == Device::Local || !picture.blocks.empty()) pictures.push_back(std::move(picture));
        }
    }
    return pictures;
}

}  // namespace Mln
