/* What a native provider and the runtime give each other. A provider is a shared object that exports one symbol,
 * mln_provider_table. */
#ifndef MLN_C_PROVIDER_H
#define MLN_C_PROVIDER_H

#include <mln/c/operator.h>
#include <mln/c/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A later version only adds fields at the ends of these structs. A runtime loads its own version and all before it. */
#define MLN_PROVIDER_VERSION 1

typedef struct mln_provider_call mln_provider_call;

/* What the runtime does for a provider, during a call and on the call's thread. An int is MLN_OK or the status of a
 * failure. A provider that returns that status passes the failure on, with its message. */
typedef struct mln_provider_host {
    size_t size; /* sizeof(mln_provider_host) */

    /* Copies the message, and returns the status to end the call with. */
    int (*fail)(mln_provider_call* call, const char* message);
    /* The message of this call's last failure, which lasts until its next. */
    const char* (*message)(mln_provider_call* call);
    /* The bytes last until `unload` has returned. MLN_NOT_FOUND if there is no such asset. */
    int (*asset)(mln_provider_call* call, const char* name, const void** data, size_t* size);

    /* The rest fail in `load` and `open`. */

    /* Sets the size of the call's output, and gives its address, which is aligned for any number. It keeps the bytes
     * that it had, so it can grow and shrink; the others are zeros. */
    int (*output)(mln_provider_call* call, size_t size, void** data);
    /* Streams a piece to the calling program. */
    int (*emit)(mln_provider_call* call, const void* data, size_t size);
    /* MLN_CANCELLED or MLN_DEADLINE_PASSED if the call must stop. Nothing else interrupts a provider. */
    int (*check)(mln_provider_call* call);
    /* One of the session's named values, or MLN_NOT_FOUND. The bytes last until the next set, erase or invoke. */
    int (*value)(mln_provider_call* call, const char* name, const void** data, size_t* size);
    int (*set_value)(mln_provider_call* call, const char* name, const void* data, size_t size);
    int (*erase_value)(mln_provider_call* call, const char* name);
    /* Calls a graph by its logical name, or a function as "LABEL.function". The result lasts until the next invoke
     * has returned, or this call. */
    int (*invoke)(mln_provider_call* call, const char* name, const void* input, size_t input_size, const void** result,
                  size_t* result_size);
    /* Sets the graphs' state, such as a KV cache, to zeros. */
    int (*reset_graphs)(mln_provider_call* call);
} mln_provider_host;

/* The runtime makes it, and it lasts for one call. */
struct mln_provider_call {
    size_t size; /* sizeof(mln_provider_call) */
    const mln_provider_host* host;
    void* shared;     /* `load` sets it; all sessions of a loaded model see it, on any threads */
    void* state;      /* `open` sets it; it belongs to one session */
    const void* data; /* that of the function being called */
    const void* input;
    size_t input_size;
};

/* Returns MLN_OK, or a status that the host gave it. */
typedef int (*mln_provider_callback)(mln_provider_call* call);

typedef struct mln_provider_function {
    const char* name;
    mln_provider_callback call;
    const void* data; /* optional */
} mln_provider_function;

/* All but the first two fields are optional. */
typedef struct mln_provider {
    uint32_t version; /* MLN_PROVIDER_VERSION */
    size_t size;      /* sizeof(mln_provider) */

    /* Once for each loaded model. `unload` follows only if `load` succeeded, after all sessions have closed. */
    mln_provider_callback load;
    void (*unload)(void* shared);
    /* Before a session first calls a function. `close` follows, if that succeeded, when it is reset, restored or
     * destroyed. */
    mln_provider_callback open;
    void (*close)(void* shared, void* state);

    const mln_provider_function* functions;
    size_t function_count;
    const mln_operator* const* operators;
    size_t operator_count;
    /* What the manifest's `exports` calls each operator. Without these, it uses the operators' own names. */
    const char* const* operator_exports;
} mln_provider;

/* The provider defines this. What it points to must last, unchanged, for as long as the library is loaded. */
__attribute__((visibility("default"))) const mln_provider* mln_provider_table(void);

#ifdef __cplusplus
}
#endif

#endif
