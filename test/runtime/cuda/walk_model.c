/* What the compiler would make of a model with device kernels. IMAGE, IMAGE_BYTES and SHARED_BYTES are defined. */
#include <mln/c/abi.h>
#include <mln/c/driver.h>

enum { ADD, COUNT, KEEP, BLOCK = 8 };
/* Values of `steps` that go wrong. */
enum { READ_TOO_FAR = -1, HUGE_GRID = -2, BAD_INDEX = -3 };

__asm__(".pushsection .rodata\n.balign 16\n.hidden image\nimage:\n.incbin \"" IMAGE "\"\n.byte 0\n.popsection");
extern const char image[] __attribute__((visibility("hidden")));

static const mln_device_kernel kernels[] = {
    {"add", {BLOCK, 1, 1}, SHARED_BYTES, 4}, {"count", {1, 1, 1}, 0, 1}, {"keep", {1, 1, 1}, 0, 5}};
const mln_device_code walk_device_code = {image, IMAGE_BYTES, kernels, 3, MLN_ALIGNMENT, sizeof(float)};

static const uint32_t one_block[3] = {1, 1, 1};

static void trace(const mln_context* context, size_t call) {
    if (context->trace) context->trace(context->trace_user, call);
}

static int add(const mln_driver* driver, void* to, const void* from, int64_t n, uint32_t rows) {
    const uint32_t grid[3] = {(uint32_t)(n + BLOCK - 1) / BLOCK, rows, 1};
    const uint64_t arguments[] = {(uintptr_t)to, (uintptr_t)from, (uintptr_t)driver->weights, (uint64_t)n};
    return n > 0 && driver->launch(driver->self, ADD, grid, arguments);
}

int walk_init(mln_context* context) {
    context->variant = 1;
    return MLN_OK;
}

size_t walk_forward_workspace_bytes(const mln_context* context, const int64_t* dimensions) {
    (void)context, (void)dimensions;
    return 0;
}

size_t walk_forward_device_workspace_bytes(const mln_context* context, const int64_t* dimensions) {
    (void)context;
    return MLN_ALIGNMENT + sizeof(float) * (size_t)dimensions[0];
}

/* y = x + steps * weight, with a launch for each step. The state counts calls. */
int walk_forward(const mln_context* context, const int64_t* dimensions, const void* const* inputs, void* const* outputs,
                 void* state, void* workspace) {
    const mln_driver* driver = context->driver;
    const int64_t n = dimensions[0], steps = *(const int64_t*)inputs[1];
    const uint64_t counter = (uintptr_t)state;
    char* sums = (char*)driver->workspace + MLN_ALIGNMENT;
    const void* from = inputs[0];
    (void)workspace;
    if (!inputs[0] || !outputs[0] || !state) return MLN_BAD_POINTER;

    if (driver->clear(driver->self, driver->workspace, MLN_ALIGNMENT)) return MLN_DEVICE_ERROR;
    trace(context, 0);
    if (steps == READ_TOO_FAR && add(driver, sums, from, n + 4096, 1)) return MLN_DEVICE_ERROR;
    if (steps == HUGE_GRID && add(driver, sums, from, n, 65536)) return MLN_DEVICE_ERROR;
    if (steps == BAD_INDEX) return MLN_BAD_INDEX;
    for (int64_t step = 1; step <= steps; ++step, from = sums)
        if (add(driver, step == steps ? outputs[0] : sums, from, n, 1)) return MLN_DEVICE_ERROR;
    trace(context, 1);
    if (driver->launch(driver->self, COUNT, one_block, &counter) ||
        driver->copy(driver->self, outputs[1], state, sizeof(int64_t), MLN_DEVICE_TO_DEVICE))
        return MLN_DEVICE_ERROR;
    trace(context, 2);
    return MLN_OK;
}

size_t walk_select_workspace_bytes(const mln_context* context, const int64_t* dimensions) {
    return walk_forward_workspace_bytes(context, dimensions);
}

size_t walk_select_device_workspace_bytes(const mln_context* context, const int64_t* dimensions) {
    return walk_forward_device_workspace_bytes(context, dimensions);
}

/* The elements of x from `least` up, and how many others there are. */
int walk_select(const mln_context* context, const int64_t* dimensions, const void* const* inputs, void* const* outputs,
                void* state, void* workspace) {
    const mln_driver* driver = context->driver;
    char *count = driver->workspace, *least = count + sizeof(int64_t);
    const uint64_t arguments[] = {(uintptr_t)outputs[0], (uintptr_t)count, (uintptr_t)inputs[0], (uintptr_t)least,
                                  (uint64_t)dimensions[0]};
    (void)state, (void)workspace;
    if (driver->copy(driver->self, least, inputs[1], sizeof(float), MLN_HOST_TO_DEVICE) ||
        driver->launch(driver->self, KEEP, one_block, arguments) ||
        driver->copy(driver->self, outputs[2], count, sizeof(int64_t), MLN_DEVICE_TO_HOST))
        return MLN_DEVICE_ERROR;
    *(int64_t*)outputs[1] = dimensions[0] - *(const int64_t*)outputs[2];
    return MLN_OK;
}
