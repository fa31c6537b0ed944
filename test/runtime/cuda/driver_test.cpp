// The way to NVIDIA's driver: our declarations against its header, and mln-run against a mock of its library.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "runtime/cuda/api.hpp"
#include "runtime/cuda/walk_model.hpp"
#include "runtime/npy.hpp"
#include "runtime/tiny_model.hpp"
#include "support/process.hpp"

#if __has_include(<cuda.h>)
#include <cuda.h>
#endif

namespace Mln::Cuda {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Words = std::vector<std::string>;

#if __has_include(<cuda.h>)

/// NVIDIA's type for one of ours.
template <typename Ours>
struct Theirs : std::type_identity<Ours> {};
template <typename Ours>
struct Theirs<Ours*> : std::type_identity<typename Theirs<Ours>::type*> {};
template <typename... Parameters>
struct Theirs<Result(Parameters...)> : std::type_identity<CUresult(typename Theirs<Parameters>::type...)> {};

#define STANDS_FOR(Ours, Type)                         \
    template <>                                        \
    struct Theirs<Ours> : std::type_identity<Type> {}; \
    static_assert(sizeof(Ours) == sizeof(Type))
STANDS_FOR(Result, CUresult);
STANDS_FOR(DeviceAttribute, CUdevice_attribute);
STANDS_FOR(FunctionAttribute, CUfunction_attribute);
STANDS_FOR(JitOption, CUjit_option);
STANDS_FOR(CaptureMode, CUstreamCaptureMode);
STANDS_FOR(CaptureStatus, CUstreamCaptureStatus);
STANDS_FOR(ContextHandle, CUcontext);
STANDS_FOR(Module, CUmodule);
STANDS_FOR(Function, CUfunction);
STANDS_FOR(Stream, CUstream);
STANDS_FOR(Event, CUevent);
STANDS_FOR(Graph, CUgraph);
STANDS_FOR(Executable, CUgraphExec);

// The header's macros turn a function's name into its newest symbol. functions.def explains the one exception.
#define TEXT_OF(symbol) std::string_view(#symbol)
#define MLN_CUDA_FUNCTION(member, name, suffix, ...)                                  \
    static_assert(std::is_same_v<Theirs<Result(__VA_ARGS__)>::type, decltype(name)>); \
    static_assert(TEXT_OF(name) == #name suffix || std::string_view(#name suffix) == "cuEventElapsedTime");
#include "runtime/cuda/functions.def"

#define EQUALS(ours, theirs) static_assert(static_cast<unsigned>(ours) == static_cast<unsigned>(theirs))
EQUALS(Result::Success, CUDA_SUCCESS);
EQUALS(Result::InvalidValue, CUDA_ERROR_INVALID_VALUE);
EQUALS(Result::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
EQUALS(Result::NotInitialized, CUDA_ERROR_NOT_INITIALIZED);
EQUALS(Result::StubLibrary, CUDA_ERROR_STUB_LIBRARY);
EQUALS(Result::NoDevice, CUDA_ERROR_NO_DEVICE);
EQUALS(Result::InvalidDevice, CUDA_ERROR_INVALID_DEVICE);
EQUALS(Result::InvalidImage, CUDA_ERROR_INVALID_IMAGE);
EQUALS(Result::InvalidContext, CUDA_ERROR_INVALID_CONTEXT);
EQUALS(Result::InvalidPtx, CUDA_ERROR_INVALID_PTX);
EQUALS(Result::InvalidHandle, CUDA_ERROR_INVALID_HANDLE);
EQUALS(Result::IllegalState, CUDA_ERROR_ILLEGAL_STATE);
EQUALS(Result::NotFound, CUDA_ERROR_NOT_FOUND);
EQUALS(Result::NotReady, CUDA_ERROR_NOT_READY);
EQUALS(Result::IllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS);
EQUALS(Result::LaunchTimeout, CUDA_ERROR_LAUNCH_TIMEOUT);
EQUALS(Result::HardwareStackError, CUDA_ERROR_HARDWARE_STACK_ERROR);
EQUALS(Result::LaunchFailed, CUDA_ERROR_LAUNCH_FAILED);
EQUALS(Result::CaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
EQUALS(Result::CaptureInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
EQUALS(Result::CaptureWrongThread, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
EQUALS(DeviceAttribute::CapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
EQUALS(DeviceAttribute::CapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
EQUALS(DeviceAttribute::MostSharedBytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
EQUALS(FunctionAttribute::MostDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
EQUALS(JitOption::ErrorLog, CU_JIT_ERROR_LOG_BUFFER);
EQUALS(JitOption::ErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
EQUALS(CaptureMode::ThreadLocal, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
EQUALS(CaptureStatus::None, CU_STREAM_CAPTURE_STATUS_NONE);
EQUALS(CaptureStatus::Active, CU_STREAM_CAPTURE_STATUS_ACTIVE);
EQUALS(CaptureStatus::Invalidated, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
EQUALS(stream_non_blocking, CU_STREAM_NON_BLOCKING);
EQUALS(event_without_timing, CU_EVENT_DISABLE_TIMING);

#else

TEST(Declarations, AgreeWithNvidiasHeader) {
    GTEST_SKIP() << "there is no cuda.h to compare them with";
}

#endif

class MlnRun : public testing::Test {
protected:
    /// The library in `driver` is found before any real one.
    ProcessResult mln_run(const Words& arguments, const Words& settings = {}) const {
        Words command{"env", "LD_LIBRARY_PATH=" + driver.string()};
        command.insert(command.end(), settings.begin(), settings.end());
        command.emplace_back(MLN_RUN_PROGRAM);
        command.insert(command.end(), arguments.begin(), arguments.end());
        return run_process(command);
    }

    std::string refusal(const Words& settings, const std::string& dimension = "n=1") const {
        const ProcessResult result = mln_run({"bench", model.write(folder.path()), "--dim", dimension}, settings);
        EXPECT_EQ(result.status, 1);
        EXPECT_EQ(result.output, "");
        return result.errors;
    }

    TemporaryFolder folder;
    Path driver = MLN_MOCK_FOLDER;
    WalkModel model{.gpu = {"sm_80", 0, false}};
};

TEST_F(MlnRun, RunsThroughTheDriversLibrary) {
    const Path x = folder.path() / "x.npy", steps = folder.path() / "steps.npy";
    write_npy(x, view_of(DType::Float32, {3}, std::vector<float>{1, 2, 3}));
    write_npy(steps, view_of(DType::Int64, {}, std::vector<int64_t>{2}));
    model.gpu.ordinal = 1;
    const ProcessResult result = mln_run({"run", model.write(folder.path()), "-i", x, "-i", steps, "-o", folder.path()},
                                         {"MOCK_CUDA_DEVICES=2"});
    ASSERT_TRUE(result.succeeded()) << result.errors;
    EXPECT_THAT(values_of<float>(read_npy(folder.path() / "output_0.npy")), testing::ElementsAre(21, 22, 23));
}

TEST_F(MlnRun, BenchNamesTheDevice) {
    const ProcessResult result = mln_run({"bench", model.write(folder.path()), "--dim", "n=17", "--profile", "--json"});
    ASSERT_TRUE(result.succeeded()) << result.errors;
    const auto json = nlohmann::json::parse(result.output);
    EXPECT_EQ(json.at("device"), "Mock GPU");
    EXPECT_EQ(json.at("simulated"), false);
    EXPECT_GT(json.at("device_ms"), 0);
    EXPECT_EQ(json.at("profile").at(0).at("float_operations"), 17);
    for (const auto& row : json.at("profile")) EXPECT_GT(row.at("ms"), 0);

    const Path simulated = WalkModel{}.write(folder.path());
    EXPECT_EQ(nlohmann::json::parse(mln_run({"bench", simulated, "--json"}).output).at("simulated"), true);
    EXPECT_THAT(mln_run({"bench", simulated}).output, HasSubstr("these times are the simulator's"));
}

TEST_F(MlnRun, ExplainsAMissingDriver) {
    EXPECT_THAT(refusal({"MOCK_CUDA_INIT_RESULT=34"}), HasSubstr("the CUDA toolkit's stub"));
    EXPECT_THAT(refusal({"MOCK_CUDA_INIT_RESULT=803"}), HasSubstr("cuInit failed with CUDA error 803"));
    driver = folder.path();
    write_file(driver / "libcuda.so.1", "");
    EXPECT_THAT(refusal({}), AllOf(HasSubstr("there is no NVIDIA driver"), HasSubstr("--device cuda-sim")));
    write_file(driver / "libcuda.so.1", read_file(MLN_WALK_KERNELS));
    EXPECT_THAT(refusal({}), HasSubstr("libcuda.so.1 has no cu"));
}

TEST_F(MlnRun, ExplainsAnUnfitGpu) {
    EXPECT_THAT(refusal({"MOCK_CUDA_DEVICES=0"}), HasSubstr("finds no GPU"));
    EXPECT_THAT(refusal({"MOCK_CUDA_CAPABILITY=75"}),
                HasSubstr("Mock GPU is sm_75, and the model was built for sm_80"));
    EXPECT_THAT(refusal({"MOCK_CUDA_SHARED_BYTES=50000"}),
                HasSubstr("needs 65536 bytes of shared memory, but Mock GPU has 50000"));
    EXPECT_THAT(refusal({"MOCK_CUDA_FREE_BYTES=3"}), HasSubstr("too little GPU memory for the weights"));
    EXPECT_THAT(refusal({"MOCK_CUDA_FREE_BYTES=4010"}, "n=1000"),
                HasSubstr("for the workspace: 4064 bytes are needed, and Mock GPU has 4010 bytes free of 4096.0 MiB"));
    model.gpu.ordinal = 2;
    EXPECT_THAT(refusal({"MOCK_CUDA_DEVICES=2"}), HasSubstr("no GPU with ordinal 2: the driver finds 2"));
}

TEST_F(MlnRun, ExplainsPtxThatTheDriverCannotCompile) {
    model.ptx = ".version 7.8\n.target sm_80\n";
    EXPECT_THAT(refusal({"MOCK_CUDA_VERSION=11070"}), HasSubstr("it supports CUDA 11.7, and this model needs 11.8"));
    EXPECT_THAT(refusal({"MOCK_CUDA_VERSION=11080"}),
                AllOf(HasSubstr("CUDA_ERROR_INVALID_PTX"), HasSubstr("line 1; fatal: the mock has no compiler")));
}

TEST_F(MlnRun, HasNoCompiler) {
    const ProcessResult usage = mln_run({"build"});
    EXPECT_EQ(usage.status, 2);
    EXPECT_THAT(usage.errors, AllOf(HasSubstr("the commands are run, bench"), HasSubstr("`mln-run --help`")));
    EXPECT_THAT(run_process({"ldd", MLN_RUN_PROGRAM}).output,
                AllOf(HasSubstr("libc.so"), testing::Not(HasSubstr("LLVM"))));
}

}  // namespace
}  // namespace Mln::Cuda
