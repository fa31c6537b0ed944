/* What a translated module and the runtime know of each other. Artifacts hold translations, so no field moves and no
 * number changes its meaning. A translation that needs more has a higher version.
 *
 * The module is a coroutine on a stack of its own. It never calls the runtime: `resume` returns with an event, and
 * the runtime answers by resuming it. To end a call early, the runtime never resumes it. */
#ifndef MLN_SANDBOX_ABI_H
#define MLN_SANDBOX_ABI_H

#include <stdint.h>

enum { MLN_SANDBOX_VERSION = 1, MLN_SANDBOX_GUARD_BYTES = 1 << 16 };

enum {
    MLN_EVENT_FINISHED = 1, /* The answer is the next task, as it is when the module is first resumed. */
    MLN_EVENT_REQUEST = 2,  /* The words are the arguments of mln.request, and the answer is its result. */
    MLN_EVENT_POLL = 3,     /* It has run for a while. */
    MLN_EVENT_GROW = 4,     /* The memory must now have words[0] bytes, in whole pages of 64 KiB. */
    MLN_EVENT_TRAP = 5      /* words[0] is one of the following. It cannot be resumed. */
};

enum {
    MLN_TRAP_OUT_OF_BOUNDS = 1,
    MLN_TRAP_INTEGER_OVERFLOW = 2,
    MLN_TRAP_DIVISION_BY_ZERO = 3,
    MLN_TRAP_NAN_TO_INTEGER = 4,
    MLN_TRAP_UNREACHABLE = 5,
    MLN_TRAP_INDIRECT_CALL = 6,
    MLN_TRAP_CALL_STACK = 7,  /* words[1] is the stack's size in bytes. */
    MLN_TRAP_LINEAR_STACK = 8 /* Likewise. */
};

typedef struct {
    /* The runtime sets these. */
    uint8_t* workspace; /* Zeros at first, and aligned to its size. Its first MLN_SANDBOX_GUARD_BYTES are shut. */
    uint8_t* memory;    /* It never moves, and has no bytes at first. */
    uint32_t answer;
    /* The translation sets these. */
    uint32_t event;
    uint64_t words[2];
} mln_sandbox_exchange;

/* The library's one symbol, `mln_translation`. All that changes is in the workspace and the memory. */
typedef struct {
    uint32_t version;
    uint32_t workspace_bytes; /* A power of two. */
    void (*resume)(mln_sandbox_exchange* exchange);
} mln_sandbox_translation;

#endif
