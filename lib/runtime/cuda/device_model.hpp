// A model's kernels and weights on its GPU. It never changes, so sessions on any threads share it.
#pragma once

#include <mln/c/driver.h>

#include "artifact/metadata.hpp"
#include "runtime/cuda/context.hpp"

namespace Mln::Cuda {

class DeviceModel {
public:
    struct Kernel : mln_device_kernel {
        Function function;
    };

    /// `weights` are all of the model's. Throws Error if the driver or the GPU cannot run the code.
    DeviceModel(const Metadata::Gpu& gpu, const mln_device_code& code, std::string_view weights);

    const SharedContext& context() const { return context_; }
    const Api& api() const { return context_->api(); }
    const std::vector<Kernel>& kernels() const { return kernels_; }
    const Allocation& weights() const { return weights_; }

private:
    SharedContext context_;
    Owned<Module> module_;
    std::vector<Kernel> kernels_;
    Allocation weights_;
};

/// The first CUDA version whose driver compiles this PTX, as the driver counts versions; 0 if the text does not say.
int version_needed_by(std::string_view ptx);

}  // namespace Mln::Cuda
