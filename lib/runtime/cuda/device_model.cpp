#include "runtime/cuda/device_model.hpp"

#include <array>
#include <charconv>

#include "runtime/cuda/simulated_driver.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Cuda {
namespace {

/// The number that follows the first `prefix`, or 0. The text is left after that prefix.
int number_after(std::string_view prefix, std::string_view& text) {
    const size_t start = text.find(prefix);
    if (start == std::string_view::npos) return 0;
    text.remove_prefix(start + prefix.size());
    int number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

int capability_of(std::string_view architecture) {
    return number_after("sm_", architecture);
}

SharedContext open_gpu(const Metadata::Gpu& gpu, const mln_device_code& code) {
    // The one simulated GPU stands for any ordinal and architecture.
    if (gpu.simulated) return std::make_shared<const Context>(simulated_driver(), 0);

    const int version = version_needed_by({static_cast<const char*>(code.image), code.image_bytes});
    auto context = std::make_shared<const Context>(system_driver(version), gpu.ordinal);
    if (const int capability = context->capability(); capability < capability_of(gpu.architecture))
        throw Error(Diagnostic{
            fmt::format("the GPU is too old: {} is sm_{}, and the model was built for {}", context->name(), capability,
                        gpu.architecture),
            {},
            {fmt::format("build it again with cuda = \"sm_{}\" under [target]; the oldest is sm_75", capability)}});
    return context;
}

Owned<Module> load_module(const SharedContext& context, const mln_device_code& code) {
    const Api& api = context->api();
    std::string log(size_t{16} * 1024, '\0');
    std::array options{JitOption::ErrorLog, JitOption::ErrorLogBytes};
    std::array<void*, 2> values{log.data(), pointer_to(log.size() - 1)};
    Module loaded = nullptr;
    const Result result = api.module_load.unchecked(&loaded, code.image, options.size(), options.data(), values.data());
    if (result == Result::Success) return {context, loaded, api.module_unload};

    Diagnostic failure{fmt::format("the driver cannot load the kernels: {}", describe(api, result))};
    log.resize(log.find('\0'));
    log.resize(log.find_last_not_of('\n') + 1);
    if (!log.empty()) failure.notes.push_back("its compiler says: " + log);
    throw Error(std::move(failure));
}

void allow_shared_memory(const Context& context, const Metadata::Gpu& gpu, const DeviceModel::Kernel& kernel) {
    if (kernel.shared_bytes <= default_shared_bytes) return;
    const int64_t most = gpu.simulated ? most_shared_bytes(capability_of(gpu.architecture))
                                       : context.attribute(DeviceAttribute::MostSharedBytes);
    if (kernel.shared_bytes > most)
        throw Error(Diagnostic{fmt::format("kernel {} needs {} bytes of shared memory, but {} has {} for a block",
                                           kernel.name, kernel.shared_bytes, context.name(), most),
                               {},
                               {"build the model again with this GPU's architecture as cuda under [target]"}});
    context.api().function_set(kernel.function, FunctionAttribute::MostDynamicSharedBytes,
                               static_cast<int>(kernel.shared_bytes));
}

}  // namespace

int version_needed_by(std::string_view ptx) {
    const int major = number_after(".version ", ptx);
    if (major == 0) return 0;
    const int minor = number_after(".", ptx);
    // PTX 7.8 came with CUDA 11.8, and so on. CUDA 12.6 brought no new PTX.
    return 1000 * (major + 4) + 10 * (major == 8 && minor > 5 ? minor + 1 : minor);
}

DeviceModel::DeviceModel(const Metadata::Gpu& gpu, const mln_device_code& code, std::string_view weights)
    : context_(open_gpu(gpu, code)) {
    if (code.weight_offset > weights.size() || code.weight_bytes > weights.size() - code.weight_offset)
        fail("the artifact is corrupt: its code takes more weights than it has");
    const Current current(*context_);
    module_ = load_module(context_, code);
    kernels_.reserve(code.kernel_count);
    for (const mln_device_kernel& description : std::span(code.kernels, code.kernel_count)) {
        Kernel& kernel = kernels_.emplace_back(Kernel{description, nullptr});
        api().module_function(&kernel.function, module_.get(), kernel.name);
        allow_shared_memory(*context_, gpu, kernel);
    }
    weights_ = {context_, code.weight_bytes, "the weights"};
    weights_.upload(weights.substr(code.weight_offset).data());
}

}  // namespace Mln::Cuda
