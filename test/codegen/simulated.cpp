#include "codegen/simulated.hpp"

#include <gtest/gtest.h>
#include <mln/c/driver.h>
#include <mln/runtime/tensor.hpp>

#include <cstring>

#include "codegen/compile.hpp"
#include "codegen/compiled.hpp"
#include "codegen/link.hpp"
#include "loop/text.hpp"
#include "runtime/simulator/simulator.hpp"
#include "schedule/memory_plan.hpp"

namespace Mln {
namespace {

/// One function that only calls the kernel. Each argument is one of the caller's inputs.
Program program_of(const Kernel& kernel) {
    Host::Function function{"main"};
    Host::Call call{kernel.name};
    for (const KernelBuffer& argument : kernel.arguments) {
        call.arguments.push_back(fmt::format("argument{}", call.arguments.size()));
        function.buffers.push_back({call.arguments.back(), argument.dtype, argument.shape, Host::Storage::Input,
                                    std::ssize(function.buffers), "", Device::Cuda});
    }
    function.body.push_back({std::move(call)});
    Program program{kernel.dimensions, {kernel}, {function}};
    plan_memory(program);
    return program;
}

/// The least that an mln_driver can be.
class TestDevice {
public:
    explicit TestDevice(const mln_device_code& code)
        : code_(code), module_({static_cast<const char*>(code.image), code.image_bytes}) {}

    /// Filled with NaNs.
    std::byte* allocate(size_t bytes) {
        std::byte* data =
            memories_.emplace_back(DType::UInt8, std::vector{static_cast<int64_t>(bytes) + 1}).bytes().data();
        std::memset(data, 0xFF, bytes);
        allocations_[reinterpret_cast<uintptr_t>(data)] = bytes;
        return data;
    }

    mln_driver table(size_t workspace_bytes) {
        const auto copy = [](void*, void* to, const void* from, size_t bytes, mln_copy_kind) {
            std::memcpy(to, from, bytes);
            return 0;
        };
        const auto clear = [](void*, void* memory, size_t bytes) {
            std::memset(memory, 0, bytes);
            return 0;
        };
        return {sizeof(mln_driver), this, launch, copy, clear, allocate(0), allocate(workspace_bytes)};
    }

    std::string fault;

private:
    static int launch(void* self, size_t number, const uint32_t grid[3], const uint64_t* arguments) {
        auto& device = *static_cast<TestDevice*>(self);
        const mln_device_kernel& kernel = device.code_.kernels[number];
        try {
            device.module_.launch({kernel.name,
                                   {grid[0], grid[1], grid[2]},
                                   std::to_array(kernel.block),
                                   kernel.shared_bytes,
                                   {arguments, kernel.argument_count}},
                                  device.allocations_);
        } catch (const Error& error) {
            device.fault = error.what();
        }
        return device.fault.empty() ? 0 : 1;
    }

    const mln_device_code& code_;
    SimulatedModule module_;
    std::vector<Runtime::Tensor> memories_;
    Allocations allocations_;
};

Data simulate(const SharedLibrary& library, const Kernel& kernel, const Sizes& sizes) {
    TestDevice device(*library.function<const mln_device_code*>("test_device_code"));
    Data data = random_arguments(kernel, sizes);
    std::vector<void*> pointers;
    for (size_t i = 0; i < data.size(); ++i) {
        const DType dtype = kernel.arguments[i].dtype;
        pointers.push_back(device.allocate(data[i].size() * bits_of(dtype) / 8));
        write_elements(data[i], dtype, pointers[i]);
    }
    std::vector<int64_t> dimensions;
    dimensions.reserve(kernel.dimensions.size());
    for (const Dimension& each : kernel.dimensions) dimensions.push_back(sizes.at(each.name));

    mln_context context{sizeof context};
    EXPECT_EQ(library.function<mln_init_function>("test_init")(&context), MLN_OK);
    const mln_driver driver = device.table(
        library.function<mln_workspace_function>("test_main_device_workspace_bytes")(&context, dimensions.data()));
    context.driver = &driver;
    const int status = library.function<mln_entry_function>("test_main")(&context, dimensions.data(), pointers.data(),
                                                                         nullptr, nullptr, nullptr);
    if (status != MLN_OK) fail("status {}: {}", status, device.fault);
    for (size_t i = 0; i < data.size(); ++i) read_elements(data[i], kernel.arguments[i].dtype, pointers[i]);
    return data;
}

}  // namespace

std::string expect_simulated_as_evaluated(const Kernel& original, const Kernel& scheduled, std::vector<Sizes> sizes,
                                          const GpuTraits& gpu) {
    SCOPED_TRACE(text_of(scheduled));
    Target target = find_target();
    target.gpu = gpu;
    target.simulated = true;
    const Code code = compile(program_of(scheduled), "test", target);
    const SharedLibrary library(link_shared(code.object));
    if (sizes.empty()) sizes = awkward_sizes(original);
    for (const Sizes& each : sizes) {
        const Data actual = simulate(library, scheduled, each);
        const Data expected = evaluated(original, each, random_arguments(original, each));
        EXPECT_EQ(first_difference(original, expected, actual, reordering_tolerance), "")
            << testing::PrintToString(each);
    }
    return code.ptx;
}

}  // namespace Mln
