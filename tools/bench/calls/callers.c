/* The ways to call the tiny model from C. Each makes `count` calls, and leaves the last one's result in `y`. */
#include <mln/c/runtime.h>

#include <string.h>

#include "tiny.h"

enum { BYTES = TINY_FORWARD_INPUT_X_BYTES };
static const int64_t shape[] = {1, BYTES / sizeof(float)};

int call_object(mln_session* unused, size_t count, float* x, float* y) {
    static char workspace[TINY_FORWARD_WORKSPACE_BYTES(1) + 1] __attribute__((aligned(MLN_ALIGNMENT)));
    mln_context context = {.size = sizeof context};
    const void* inputs[] = {x};
    void* outputs[] = {y};
    int status = tiny_init(&context);
    (void)unused;
    while (status == MLN_OK && count-- > 0) status = tiny_forward(&context, NULL, inputs, outputs, NULL, workspace);
    return status;
}

int call_run_into(mln_session* session, size_t count, float* x, float* y) {
    const mln_array input = {x, BYTES, shape, 2, MLN_F32, MLN_MEMORY_HOST};
    mln_array output = {.data = y, .bytes = BYTES};
    int status = MLN_OK;
    while (status == MLN_OK && count-- > 0) status = mln_session_run_into(session, NULL, &input, 1, &output, 1);
    return status;
}

int call_run(mln_session* session, size_t count, float* x, float* y) {
    const mln_array input = {x, BYTES, shape, 2, MLN_F32, MLN_MEMORY_HOST};
    while (count-- > 0) {
        mln_array* output;
        const int status = mln_session_run(session, NULL, &input, 1, &output, 1);
        if (status != MLN_OK) return status;
        if (count == 0) memcpy(y, output->data, BYTES);
        mln_array_free(output);
    }
    return MLN_OK;
}
