#include "runtime/cuda/api.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "support/diagnostic.hpp"

namespace Mln::Cuda {
namespace {

/// The newest of our functions, cuGraphInstantiateWithFlags, came with it.
constexpr int oldest_version = 11040;

constexpr const char* simulator_advice = "to run without a GPU, build the model with --device cuda-sim or local";

/// It is never unloaded: the driver starts threads of its own.
struct Library {
    Api api;
    const char* missing = nullptr;  ///< A symbol that it lacks.

    Library() {
        void* handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
        if (!handle)
            throw Error(Diagnostic{fmt::format("there is no NVIDIA driver: {}", dlerror()),
                                   {},
                                   {"install the driver; the CUDA toolkit is not needed", simulator_advice}});
#define MLN_CUDA_FUNCTION(member, name, suffix, ...) find(handle, #name suffix, api.member.unchecked);
#include "runtime/cuda/functions.def"
    }

    template <typename Pointer>
    void find(void* handle, const char* symbol, Pointer& function) {
        function = reinterpret_cast<Pointer>(dlsym(handle, symbol));
        if (!function) missing = symbol;
    }
};

std::string version_text(int version) {
    return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

/// An old driver also lacks symbols, but its version is the better thing to tell.
void check_version(const Library& library, int least_version) {
    const auto ask = library.api.driver_version.unchecked;
    if (int version = 0; ask && ask(&version) == Result::Success && version < least_version)
        throw Error(Diagnostic{fmt::format("the NVIDIA driver is too old: it supports CUDA {}, and this model needs {}",
                                           version_text(version), version_text(least_version)),
                               {},
                               {"update the driver; nvidia-smi shows which CUDA version it supports"}});
    if (library.missing)
        fail("libcuda.so.1 has no {}, so it is not a driver for CUDA {} or later", library.missing,
             version_text(least_version));
}

void initialize(const Api& api) {
    const Result result = api.init.unchecked(0);
    if (result == Result::StubLibrary)
        throw Error(Diagnostic{"there is no NVIDIA driver: libcuda.so.1 is the CUDA toolkit's stub",
                               {},
                               {"take the toolkit's stubs folder out of LD_LIBRARY_PATH"}});
    int count = 0;
    if (result != Result::NoDevice) {
        api.init.check(result);
        api.device_count(&count);
    }
    if (count == 0)
        throw Error(Diagnostic{"the NVIDIA driver finds no GPU",
                               {},
                               {"CUDA_VISIBLE_DEVICES or a container may hide it", simulator_advice}});
}

/// These are the faults of a running kernel.
bool ends_context(Result result) {
    return result == Result::IllegalAddress || result == Result::LaunchTimeout ||
           (result >= Result::HardwareStackError && result <= Result::LaunchFailed);
}

}  // namespace

std::string describe(const Api& api, Result result) {
    const char *name = nullptr, *text = nullptr;
    if (api.error_name.unchecked(result, &name) != Result::Success ||
        api.error_text.unchecked(result, &text) != Result::Success)
        return fmt::format("CUDA error {}", static_cast<unsigned>(result));
    return fmt::format("{}: {}", name, text);
}

void throw_failure(const Api& api, const char* function, Result result) {
    Diagnostic failure{fmt::format("{} failed with {}", function, describe(api, result))};
    if (ends_context(result) && !api.simulated)
        failure.notes = {"a kernel faulted, and the driver refuses all further work from this process",
                         "if the pointers that it got are right, a build with --device cuda-sim finds the place"};
    if (result == Result::NotInitialized) failure.notes = {"a process cannot use CUDA if its parent did before a fork"};
    throw Error(std::move(failure));
}

const Api& system_driver(int least_version) {
    static const Library library;
    check_version(library, std::max(least_version, oldest_version));
    initialize(library.api);
    return library.api;
}

}  // namespace Mln::Cuda
