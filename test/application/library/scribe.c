/* A provider. `hex` spells bytes with the digits of an asset, and `count` says how often its session has called it. */
#include <mln/c/provider.h>

#include <stdlib.h>

static int load(mln_provider_call* call) {
    const void* digits = NULL;
    size_t size = 0;
    const int status = call->host->asset(call, "digits", &digits, &size);
    call->shared = (void*)digits;
    return status;
}

static int open_count(mln_provider_call* call) {
    call->state = calloc(1, 1);
    return call->state ? MLN_OK : call->host->fail(call, "out of memory");
}

static void close_count(void* shared, void* state) {
    (void)shared;
    free(state);
}

static int hex(mln_provider_call* call) {
    const char* digits = call->shared;
    const unsigned char* bytes = call->input;
    void* output = NULL;
    const int status = call->host->output(call, 2 * call->input_size, &output);
    if (status != MLN_OK) return status;
    for (size_t i = 0; i < 2 * call->input_size; ++i) ((char*)output)[i] = digits[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return MLN_OK;
}

static int count(mln_provider_call* call) {
    void* output = NULL;
    const int status = call->host->output(call, 1, &output);
    if (status == MLN_OK) *(char*)output = (char)('0' + ++*(unsigned char*)call->state % 10);
    return status;
}

static int give_up(mln_provider_call* call) {
    return call->host->fail(call, "the ink has run out");
}

const mln_provider* mln_provider_table(void) {
    static const mln_provider_function functions[] = {{"hex", hex}, {"count", count}, {"give_up", give_up}};
    static const mln_provider table = {MLN_PROVIDER_VERSION, sizeof table, load,      NULL,
                                       open_count,           close_count,  functions, 3};
    return &table;
}
