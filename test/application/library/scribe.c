/* A provider. `hex` spells bytes with the digits of an asset, and `count` says how often its session has called it. */
#include <mln/c/provider.h>

#include <stdlib.h>
#include <string.h>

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

static int give(mln_provider_call* call, const void* bytes, size_t size) {
    void* output = NULL;
    const int status = call->host->output(call, size, &output);
    if (status == MLN_OK && size > 0) memcpy(output, bytes, size);
    return status;
}

/* Invokes the name that is its input, and gives the message of any failure. */
static int attempt(mln_provider_call* call) {
    char name[64] = "";
    const void* result = NULL;
    size_t size = 0;
    if (call->input_size > 0 && call->input_size < sizeof name) memcpy(name, call->input, call->input_size);
    if (call->host->invoke(call, name, NULL, 0, &result, &size) == MLN_OK) return MLN_OK;
    return give(call, call->host->message(call), strlen(call->host->message(call)));
}

/* Sets the value "page" anew, and then gives its input. */
static int turn(mln_provider_call* call) {
    const int status = call->host->set_value(call, "page", "blank", 5);
    return status == MLN_OK ? give(call, call->input, call->input_size) : status;
}

/* Hands `turn` the bytes of "page" as they lie in the session, for both its name and its input. */
static int lend(mln_provider_call* call) {
    const void *page = NULL, *result = NULL;
    size_t size = 0;
    int status = call->host->set_value(call, "page", "scribe.turn", sizeof "scribe.turn");
    if (status == MLN_OK) status = call->host->value(call, "page", &page, &size);
    if (status == MLN_OK) status = call->host->invoke(call, page, page, size - 1, &result, &size);
    return status == MLN_OK ? give(call, result, size) : status;
}

const mln_provider* mln_provider_table(void) {
    static const mln_provider_function functions[] = {{"hex", hex},         {"count", count}, {"give_up", give_up},
                                                      {"attempt", attempt}, {"turn", turn},   {"lend", lend}};
    static const mln_provider table = {
        MLN_PROVIDER_VERSION, sizeof table, load,      NULL,
        open_count,           close_count,  functions, sizeof functions / sizeof *functions};
    return &table;
}
