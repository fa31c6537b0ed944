/* What the compiler would make of y = 2 * (x + table[ids]), with a count of calls as state. */
#include "tiny.h"

enum { COLUMNS = 3, ROWS = TINY_WEIGHT_BYTES / (COLUMNS * sizeof(float)) };

struct lookup {
    const float *x, *table;
    const int64_t* ids;
    float* sums;
};

static void look_up_row(void* closure, size_t worker, size_t row) {
    const struct lookup* l = closure;
    (void)worker;
    for (size_t i = 0; i < COLUMNS; ++i)
        l->sums[row * COLUMNS + i] = l->x[row * COLUMNS + i] + l->table[l->ids[row] * COLUMNS + i];
}

static void trace(const mln_context* context, size_t call) {
    if (context->trace) context->trace(context->trace_user, call);
}

static int is_aligned(const void* address) {
    return address && (uintptr_t)address % MLN_ALIGNMENT == 0;
}

int tiny_init(mln_context* context) {
    if (context->size < sizeof *context) return MLN_BAD_CONTEXT;
    context->variant = 1;
    return INIT_STATUS;
}

size_t tiny_forward_workspace_bytes(const mln_context* context, const int64_t* dimensions) {
    (void)context;
    return tiny_forward_output_bytes(TINY_FORWARD_OUTPUT_Y, dimensions);
}

int tiny_forward(const mln_context* context, const int64_t* dimensions, const void* const* inputs, void* const* outputs,
                 void* state, void* workspace) {
    const size_t batch = (size_t)dimensions[TINY_DIM_BATCH];
    struct lookup lookup = {inputs[TINY_FORWARD_INPUT_X], context->weights, inputs[TINY_FORWARD_INPUT_IDS], workspace};
    float* y = outputs[TINY_FORWARD_OUTPUT_Y];
    if (context->variant != 1) return MLN_BAD_CONTEXT;
    if (!is_aligned(context->weights) || !is_aligned(state) || !is_aligned(workspace)) return MLN_BAD_POINTER;
    if (!lookup.x || !lookup.ids || !y) return MLN_BAD_POINTER;
    for (size_t row = 0; row < batch; ++row)
        if (lookup.ids[row] < 0 || lookup.ids[row] >= ROWS) return MLN_BAD_INDEX;

    trace(context, 0);
    if (context->parallel_for)
        context->parallel_for(context->pool, look_up_row, &lookup, batch);
    else
        for (size_t row = 0; row < batch; ++row) look_up_row(&lookup, 0, row);
    trace(context, 1);
    for (size_t i = 0; i < batch * COLUMNS; ++i) y[i] = 2 * lookup.sums[i];
    *(int64_t*)outputs[TINY_FORWARD_OUTPUT_CALLS] = ++*(int64_t*)state;
    trace(context, 2);
    return MLN_OK;
}

#ifdef TINY_TWIN_INPUT_COUNT
size_t tiny_twin_workspace_bytes(const mln_context* context, const int64_t* dimensions) {
    return tiny_forward_workspace_bytes(context, dimensions);
}

int tiny_twin(const mln_context* context, const int64_t* dimensions, const void* const* inputs, void* const* outputs,
              void* state, void* workspace) {
    return tiny_forward(context, dimensions, inputs, outputs, state, workspace);
}
#endif
