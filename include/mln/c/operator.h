/* A custom operator: its shape rule, which runs when the model is built, and its code, which the model calls.
   The NAME.h of a model with custom operators repeats this text. A struct that starts with `size` may get more fields
   at its end in later releases. The others never change. */
#ifndef MLN_C_OPERATOR_H
#define MLN_C_OPERATOR_H

#include <stddef.h>
#include <stdint.h>
#ifndef MLN_C_DTYPE_H /* NAME.h has it already. */
#include <mln/c/dtype.h>
#endif

/* What an entrypoint returns when an operator has failed. The runtime calls it MLN_PROVIDER_FAILED. */
enum { MLN_OPERATOR_FAILED = 132 };

/* In place of a dtype, for an optional input that the node leaves out. It has rank 0 and no elements. */
enum { MLN_OMITTED = -1 };

/* One of the four pointers is set, unless `count` is 0. A single number is a list of one. A node's attributes are an
   array that ends with a null name. */
typedef struct mln_attribute {
    const char* name;
    size_t count;
    const int64_t* integers;
    const double* reals;
    const char* bytes; /* a string, or TFLite's "custom_options"; a zero byte follows them */
    const char* const* strings;
} mln_attribute;

/* Null if the node has none of that name. */
static inline const mln_attribute* mln_find_attribute(const mln_attribute* attributes, const char* name) {
    for (; attributes->name; ++attributes) {
        size_t i = 0;
        while (name[i] != '\0' && name[i] == attributes->name[i]) ++i;
        if (name[i] == attributes->name[i]) return attributes;
    }
    return NULL;
}

/* These give `otherwise` unless the node has one such number by that name. An integer will do for a real. */
static inline int64_t mln_integer_attribute(const mln_attribute* attributes, const char* name, int64_t otherwise) {
    const mln_attribute* found = mln_find_attribute(attributes, name);
    return found && found->count == 1 && found->integers ? found->integers[0] : otherwise;
}
static inline double mln_real_attribute(const mln_attribute* attributes, const char* name, double otherwise) {
    const mln_attribute* found = mln_find_attribute(attributes, name);
    if (!found || found->count != 1) return otherwise;
    if (found->integers) return (double)found->integers[0];
    return found->reals ? found->reals[0] : otherwise;
}

/* ---- When the model is built ---- */

/* A fixed extent is {n, 0}. An open one follows from the model's dimensions: copy it, or use `compute`. */
typedef struct mln_extent {
    int64_t value; /* if it is open, the most that it can be */
    int64_t open;  /* 0, or the compiler's number for its formula */
} mln_extent;

typedef struct mln_operand_type {
    int32_t dtype;
    size_t rank;
    const mln_extent* shape;
    /* Of an input of up to 64 integers that follow from constants and shapes alone, their values. Else null. */
    const mln_extent* values;
} mln_operand_type;

/* For `compute`. Division rounds down, and the divisor is at least 1. */
enum {
    MLN_EXTENT_ADD,
    MLN_EXTENT_SUBTRACT,
    MLN_EXTENT_MULTIPLY,
    MLN_EXTENT_DIVIDE,
    MLN_EXTENT_LESSER,
    MLN_EXTENT_GREATER
};

/* What a shape rule sees. A misuse of its functions fails the build when the rule returns. */
typedef struct mln_shape_call {
    size_t size;
    const struct mln_operator* self;
    const mln_attribute* attributes;
    const mln_operand_type* inputs;
    size_t input_count;
    size_t output_count; /* the rule sets each of them */
    /* Copies the shape. */
    void (*set_output)(const struct mln_shape_call* call, size_t output, int32_t dtype, size_t rank,
                       const mln_extent* shape);
    mln_extent (*compute)(const struct mln_shape_call* call, int32_t operation, mln_extent a, mln_extent b);
    /* Decided now if it can be, and else checked on entry to the model. `what` names the two in a message. */
    void (*require_equal)(const struct mln_shape_call* call, mln_extent a, mln_extent b, const char* what);
    void* compiler; /* for those functions */
} mln_shape_call;

/* The shape rule of an operator whose outputs all have the type and shape of its first input. */
static inline const char* mln_like_first_input(const mln_shape_call* call) {
    if (call->input_count == 0 || call->inputs[0].dtype == MLN_OMITTED) return "it needs an input";
    for (size_t i = 0; i < call->output_count; ++i)
        call->set_output(call, i, call->inputs[0].dtype, call->inputs[0].rank, call->inputs[0].shape);
    return NULL;
}

/* ---- When the model runs ---- */

/* Operands are dense and row-major, in the host's memory, and aligned for their elements. */
typedef struct mln_operator_input {
    int32_t dtype;
    size_t rank;
    const int64_t* shape;
    size_t count; /* of elements; it may be 0 */
    const void* data;
} mln_operator_input;

/* It overlaps no other operand. The operator writes every element. */
typedef struct mln_operator_output {
    int32_t dtype;
    size_t rank;
    const int64_t* shape;
    size_t count;
    void* data;
} mln_operator_output;

/* Nothing in it may be kept after the call. */
typedef struct mln_operator_call {
    size_t size;
    const struct mln_operator* self;
    const mln_attribute* attributes;
    const mln_operator_input* inputs;
    size_t input_count;
    const mln_operator_output* outputs;
    size_t output_count;
    void* shared;                      /* what the provider made when it was loaded */
    const char* node;                  /* the model's name for this use of the operator */
    const struct mln_context* context; /* the entrypoint's, whose parallel_for the operator may use if it is set */
} mln_operator_call;

/* Both functions return null, or a message that says why they give up. It is copied before this thread calls again.
   Any number of threads may be in `run` at once. A node whose outputs nothing reads may be dropped. */
typedef struct mln_operator {
    size_t size;      /* sizeof(mln_operator) */
    const char* name; /* "DOMAIN.TYPE" for ONNX, "TYPE" in its default domain, or TFLite's custom code */
    const char* (*shape)(const mln_shape_call* call);
    const char* (*run)(const mln_operator_call* call);
} mln_operator;

/* ---- For a program that links NAME.o alone ---- */

typedef struct mln_operator_slot {
    const mln_operator* definition; /* its `shape` is not used */
    void* shared;
} mln_operator_slot;

/* mln_context.providers points to one. NAME.h says which operator belongs in which slot. An entrypoint that finds no
   table, too few slots or an empty one returns MLN_BAD_CONTEXT. */
typedef struct mln_operator_table {
    size_t size; /* sizeof(mln_operator_table) */
    const mln_operator_slot* slots;
    size_t slot_count;
    /* Optional: gets an operator's message, before the entrypoint returns MLN_OPERATOR_FAILED. */
    void (*report)(void* user, const mln_operator_call* call, const char* message);
    void* user;
} mln_operator_table;

#endif
