/* A provider in C99 that uses all of the ABI. Its macros each give it one fault. */
#include <mln/c/provider.h>

#include <stdlib.h>
#include <string.h>

/* The asset "census" holds the address of two counts: of loaded models, and of open sessions. */
static int load(mln_provider_call* call) {
    const void* data;
    size_t size;
    const int status = call->host->asset(call, "census", &data, &size);
    if (status != MLN_OK) return status;
    memcpy(&call->shared, data, size);
#ifdef EMIT_IN_LOAD
    return call->host->emit(call, "", 0);
#endif
    ++((int*)call->shared)[0];
    return MLN_OK;
}

static void unload(void* shared) {
    --((int*)shared)[0];
}

static int open_session(mln_provider_call* call) {
    call->state = calloc(1, 1);
    if (!call->state) return call->host->fail(call, "no memory");
    ++((int*)call->shared)[1];
    return MLN_OK;
}

static void close_session(void* shared, void* state) {
    --((int*)shared)[1];
    free(state);
}

static int give(mln_provider_call* call, const void* bytes, size_t size) {
    void* output;
    const int status = call->host->output(call, size, &output);
    if (status == MLN_OK && size > 0) memcpy(output, bytes, size);
    return status;
}

static int constant(mln_provider_call* call) {
    return give(call, call->data, strlen(call->data));
}

static int count(mln_provider_call* call) {
    const char digit = (char)('0' + ++*(char*)call->state);
    return give(call, &digit, 1);
}

/* The output grows by a byte at a time, past its end, and is then cut. */
static int reverse(mln_provider_call* call) {
    void* output;
    for (size_t i = 0; i < call->input_size; ++i) {
        const int status = call->host->output(call, i + 2, &output);
        if (status != MLN_OK) return status;
        ((char*)output)[i] = ((const char*)call->input)[call->input_size - 1 - i];
    }
    return call->host->output(call, call->input_size, &output);
}

static int refuse(mln_provider_call* call) {
    char message[] = "100% {not} today";
    const int status = call->host->fail(call, message);
    message[0] = '\0';
    return status;
}

static int mute(mln_provider_call* call) {
    (void)call;
    return -1;
}

static int careless(mln_provider_call* call) {
    return call->host->emit(call, NULL, 3);
}

/* It ignores what the host answers. */
static int deaf(mln_provider_call* call) {
    call->host->emit(call, "a", 1);
    call->host->check(call);
    call->host->emit(call, "b", 1);
    call->host->fail(call, "something else");
    return MLN_OK;
}

/* Invokes the name that is its data. */
static int relay(mln_provider_call* call) {
    const void* result;
    size_t size;
    const int status = call->host->invoke(call, call->data, call->input, call->input_size, &result, &size);
    return status == MLN_OK ? give(call, result, size) : status;
}

#ifdef CRASH
__attribute__((constructor)) static void start(void) {
    CRASH;
}
#endif

#ifdef OUTSIDE
int OUTSIDE(mln_provider_call* call);
#endif

static const mln_provider_function functions[] = {
    {"source", constant, __FILE__},
    {"count", count, NULL},
    {"reverse", reverse, NULL},
    {"refuse", refuse, NULL},
    {"mute", mute, NULL},
    {"careless", careless, NULL},
    {"deaf", deaf, NULL},
    {"forever", relay, "plain.forever"},
    {"relay", relay, "model.forward"},
#ifdef TWICE
    {"count", count, NULL},
#endif
#ifdef OUTSIDE
    {"outside", OUTSIDE, NULL},
#endif
};

#ifndef VERSION
#define VERSION MLN_PROVIDER_VERSION
#endif
#ifndef SIZE
#define SIZE sizeof(mln_provider)
#endif

#ifndef TABLE
#define TABLE mln_provider_table
#endif

const mln_provider* TABLE(void) {
    static const mln_provider table = {
        .version = VERSION,
        .size = SIZE,
        .load = load,
        .unload = unload,
        .open = open_session,
        .close = close_session,
        .functions = functions,
        .function_count = sizeof functions / sizeof functions[0],
    };
    return &table;
}
