/* Classifies a file of 8 x 8 pictures on a GPU. C99 that links with a digits.o built for cuda, and NVIDIA's driver. */
#include <cuda.h>

#include "digits.h"
#include "pictures.h"

#define CHECK(call) check(call, #call)

static void check(CUresult result, const char* call) {
    const char* text = NULL;
    if (result == CUDA_SUCCESS) return;
    cuGetErrorString(result, &text);
    fprintf(stderr, "error: %s: %s\n", call, text ? text : "unknown error");
    exit(EXIT_FAILURE);
}

/* What the functions of the driver table get as `self`. */
typedef struct {
    CUstream stream;
    CUfunction* kernels;
} Gpu;

static CUdeviceptr address_of(const void* pointer) {
    return (CUdeviceptr)(uintptr_t)pointer;
}

static int launch(void* self, size_t number, const uint32_t grid[3], const uint64_t* arguments) {
    const Gpu* gpu = self;
    const mln_device_kernel* kernel = &digits_device_code.kernels[number];
    void* addresses[kernel->argument_count + 1];
    for (uint32_t i = 0; i < kernel->argument_count; ++i) addresses[i] = (void*)&arguments[i];
    return (int)cuLaunchKernel(gpu->kernels[number], grid[0], grid[1], grid[2], kernel->block[0], kernel->block[1],
                               kernel->block[2], kernel->shared_bytes, gpu->stream, addresses, NULL);
}

static int copy(void* self, void* to, const void* from, size_t bytes, mln_copy_kind kind) {
    CUstream stream = ((const Gpu*)self)->stream;
    if (kind == MLN_DEVICE_TO_DEVICE) return (int)cuMemcpyDtoDAsync(address_of(to), address_of(from), bytes, stream);
    const CUresult result = kind == MLN_HOST_TO_DEVICE ? cuMemcpyHtoDAsync(address_of(to), from, bytes, stream)
                                                       : cuMemcpyDtoHAsync(to, address_of(from), bytes, stream);
    /* The host's memory is the model's again as soon as this returns. */
    return (int)(result == CUDA_SUCCESS ? cuStreamSynchronize(stream) : result);
}

static int clear(void* self, void* memory, size_t bytes) {
    return (int)cuMemsetD8Async(address_of(memory), 0, bytes, ((const Gpu*)self)->stream);
}

/* Everything on the GPU is freed when the process ends. */
static void* allocate(size_t bytes) {
    CUdeviceptr memory = 0;
    CHECK(cuMemAlloc(&memory, bytes));
    return (void*)(uintptr_t)memory;
}

static void* upload(Gpu* gpu, const void* data, size_t bytes) {
    void* memory = allocate(bytes);
    CHECK((CUresult)copy(gpu, memory, data, bytes, MLN_HOST_TO_DEVICE));
    return memory;
}

static void open_gpu(Gpu* gpu) {
    CUdevice device = 0;
    CUcontext context = NULL;
    CUmodule module = NULL;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, DIGITS_DEVICE_ORDINAL));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxPushCurrent(context));
    CHECK(cuStreamCreate(&gpu->stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuModuleLoadDataEx(&module, digits_device_code.image, 0, NULL, NULL));
    for (size_t i = 0; i < digits_device_code.kernel_count; ++i) {
        const mln_device_kernel* kernel = &digits_device_code.kernels[i];
        CHECK(cuModuleGetFunction(&gpu->kernels[i], module, kernel->name));
        if (kernel->shared_bytes > 48 * 1024)
            CHECK(cuFuncSetAttribute(gpu->kernels[i], CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     (int)kernel->shared_bytes));
    }
}

#if !DIGITS_FORWARD_INPUT_IMAGE_ON_DEVICE || !DIGITS_FORWARD_OUTPUT_LOGITS_ON_DEVICE
#error "this program is for a model that is wholly on the GPU: build it with --device cuda"
#endif

/* Fills `logits` from `images`, and returns MLN_OK or one of the errors in digits.h. */
static int run_model(int batch) {
    mln_context context = {0};
    context.size = sizeof context;
    int status = digits_init(&context);
    if (status != MLN_OK) return status;

    CUfunction kernels[digits_device_code.kernel_count];
    Gpu gpu = {NULL, kernels};
    open_gpu(&gpu);

    const int64_t dimensions[] = {batch};
    const char* weights = (const char*)context.weights + digits_device_code.weight_offset;
    mln_driver driver = {.size = sizeof driver, .self = &gpu, .launch = launch, .copy = copy, .clear = clear};
    driver.weights = upload(&gpu, weights, digits_device_code.weight_bytes);
    driver.workspace = allocate(digits_forward_device_workspace_bytes(&context, dimensions));
    context.driver = &driver;

    const size_t logit_bytes = digits_forward_output_bytes(0, dimensions);
    const void* inputs[] = {upload(&gpu, images, digits_forward_input_bytes(0, dimensions))};
    void* outputs[] = {allocate(logit_bytes)};
    /* With no kernel on the CPU, the host needs no workspace. */
    status = digits_forward(&context, dimensions, inputs, outputs, NULL, NULL);
    if (status == MLN_OK) CHECK((CUresult)copy(&gpu, logits, outputs[0], logit_bytes, MLN_DEVICE_TO_HOST));
    return status;
}

int main(int argc, char** argv) {
    return classify(argc, argv, run_model);
}
