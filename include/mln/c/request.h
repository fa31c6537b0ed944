/* How orchestration, which is WebAssembly, talks to the runtime. Users need only <mln/sdk/orchestration.hpp>.
 *
 * The runtime calls the export mln_enter(task). The module then calls its one import, mln.request(kind, arguments),
 * with the address of an mln_request. That returns the size of the answer, or MLN_NO_ANSWER. The module makes room and
 * fetches the answer with MLN_REQUEST_TAKE; any other request drops what is left of it. A request that fails does not
 * return: it ends the task.
 *
 * Artifacts hold modules that speak this, so a number never changes its meaning. A later version only adds kinds.
 */
#ifndef MLN_C_REQUEST_H
#define MLN_C_REQUEST_H

#include <stdint.h>

#define MLN_REQUEST_VERSION 1
#define MLN_NO_ANSWER 0xffffffffu

/* The most bytes in a name, tensors in a request, and axes of a tensor. A longer message is cut. */
#define MLN_REQUEST_MAX_NAME 1024
#define MLN_REQUEST_MAX_TENSORS 1024
#define MLN_REQUEST_MAX_RANK 32
#define MLN_REQUEST_MAX_MESSAGE 4096

/* Each task starts with MLN_REQUEST_BEGIN and ends with MLN_REQUEST_FINISH. */
enum {
    MLN_TASK_FORWARD = 1,
    /* For the compiler. The output is a record for each thing that the module has: one of the letters below, a name,
       and a zero byte. */
    MLN_TASK_DESCRIBE = 2
};

enum {
    MLN_RECORD_ENTRYPOINT = 'e', /* a class; unless there is exactly one, no paths follow */
    MLN_RECORD_HOOK = 'h',       /* "package:export" */
    MLN_RECORD_ORCHESTRATION = 'o',
    MLN_RECORD_MODULE = 'm',
    MLN_RECORD_POINT = 'p'
};

/* The fields that each kind reads, and its answer. A word is 8 bytes; a text is its length as a word, then its bytes;
   a list is its length as a word, then its items. Everything is little-endian, and a dtype is Mln::DType's number. */
enum {
    MLN_REQUEST_BEGIN = 1,  /* number: MLN_REQUEST_VERSION -> the task's input */
    MLN_REQUEST_TAKE = 2,   /* bytes: where the answer's next bytes go */
    MLN_REQUEST_FINISH = 3, /* bytes: the task's output */
    MLN_REQUEST_FAIL = 4,   /* number: MLN_REFUSED or MLN_TRAPPED; bytes: a message */

    MLN_REQUEST_INVOKE = 5, /* name, bytes -> the output */
    /* name; bytes: an array of mln_request_tensor -> a list of (dtype, size, list of extents), then all the elements */
    MLN_REQUEST_RUN = 6,
    /* name -> none, or the lists of inputs and of outputs, and the capacity or -1. A port is its name, dtype, list of
       (least, most) extents, and list of (scale as a double, zero point). */
    MLN_REQUEST_GRAPH = 7,
    MLN_REQUEST_RESET_GRAPHS = 8,

    MLN_REQUEST_EMIT = 9,         /* bytes */
    MLN_REQUEST_ASSET_SIZE = 10,  /* name -> none, or a word */
    MLN_REQUEST_ASSET = 11,       /* name; number: an offset; count: the most bytes -> those bytes */
    MLN_REQUEST_VALUE = 12,       /* name -> none, or the value */
    MLN_REQUEST_SET_VALUE = 13,   /* name, bytes */
    MLN_REQUEST_ERASE_VALUE = 14, /* name */
    MLN_REQUEST_APPLY_HOOKS = 15, /* name: a path; bytes: its output -> none, or what the program's hooks made of it */
    MLN_REQUEST_GRAPH_REVISION = 16 /* -> a word */
};

/* Bytes in the module's memory. */
typedef struct mln_range {
    uint32_t address, size;
} mln_range;

typedef struct mln_request {
    mln_range name, bytes;
    uint64_t number, count;
} mln_request;

typedef struct mln_request_tensor {
    uint32_t dtype;
    mln_range extents;  /* of int64_t */
    mln_range elements; /* aligned to the size of one */
} mln_request_tensor;

#endif
