/* Calls the decoder's object as its header says. A call that fails must leave the state as it was. */
#include <assert.h>
#include <string.h>

#include "decoder.h"

#define ALIGNED __attribute__((aligned(MLN_ALIGNMENT)))

static char state[DECODER_STATE_BYTES] ALIGNED, saved[DECODER_STATE_BYTES];
static char workspace[DECODER_PREFILL_WORKSPACE_BYTES(1)] ALIGNED;
static int64_t ids[DECODER_DIM_TOKENS_MAX];
static float table[DECODER_PREFILL_INPUT_TABLE_BYTES / sizeof(float)];
static float mixed[DECODER_PREFILL_OUTPUT_OUTPUT_0_BYTES / sizeof(float)];
static float sum[DECODER_PREFILL_OUTPUT_OUTPUT_1_BYTES / sizeof(float)];
static mln_context context;

static int prefill(int64_t tokens) {
    const void* inputs[] = {ids, table};
    void* outputs[] = {mixed, sum};
    return decoder_prefill(&context, &tokens, inputs, outputs, state, workspace);
}

static int fails_without_a_trace(int64_t tokens, int status) {
    memcpy(saved, state, sizeof state);
    return prefill(tokens) == status && memcmp(saved, state, sizeof state) == 0;
}

static void set_count(int64_t count) {
    memcpy(state + DECODER_STATE_MODEL_POSITION_COUNT_OFFSET, &count, sizeof count);
}

int main(void) {
    const int64_t capacity = DECODER_CAPACITY_MODEL_POSITION;
    size_t i;
    for (i = 0; i < sizeof table / sizeof *table; ++i) table[i] = 1;
    context.size = sizeof context;
    assert(decoder_init(&context) == MLN_OK);

    assert(prefill(capacity - 2) == MLN_OK);
    assert(fails_without_a_trace(3, MLN_STATE_FULL));
    ids[1] = capacity;
    assert(fails_without_a_trace(2, MLN_BAD_INDEX));
    ids[1] = 0;
    assert(prefill(2) == MLN_OK);

    set_count(-1);
    assert(fails_without_a_trace(5, MLN_BAD_DIMENSION));
    set_count(-5); /* The call would leave no token in the cache, which is not a full one. */
    assert(fails_without_a_trace(5, MLN_BAD_DIMENSION));
    set_count(INT64_MAX);
    assert(fails_without_a_trace(5, MLN_STATE_FULL));
    set_count(INT64_MIN);
    assert(fails_without_a_trace(5, MLN_STATE_FULL));

    /* What lies beyond the count, here NaN, has no effect. */
    for (i = 3; i < 20; i += 16) {
        memset(state, 0xFF, sizeof state);
        set_count(0);
        assert(prefill((int64_t)i) == MLN_OK && mixed[0] == 1);
    }
    return 0;
}
