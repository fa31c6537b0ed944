/* What the C programs in this folder share. The first expectation that fails ends the program. */
#ifndef EXPECT_H
#define EXPECT_H

#include <mln/c/runtime.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define OK(call) expect_status(call, MLN_OK, "", __FILE__, __LINE__)
/* The message must hold the words. */
#define FAILS(call, status, words) expect_status(call, status, words, __FILE__, __LINE__)
/* Frees the buffer. */
#define HOLDS(buffer, text) expect_text(buffer, text, __FILE__, __LINE__)

static inline void expect(int holds, const char* condition, const char* file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
    exit(1);
}

static inline void expect_status(int status, int wanted, const char* words, const char* file, int line) {
    if (status == wanted && strstr(mln_last_error(), words)) return;
    fprintf(stderr, "%s:%d: expected %s \"%s\", but got %s \"%s\"\n", file, line, mln_status_name(wanted), words,
            mln_status_name(status), mln_last_error());
    exit(1);
}

static inline void expect_text(mln_buffer* buffer, const char* text, const char* file, int line) {
    if (buffer->size != strlen(text) || strcmp(buffer->data, text) != 0) {
        fprintf(stderr, "%s:%d: expected \"%s\", but got \"%s\"\n", file, line, text, (const char*)buffer->data);
        exit(1);
    }
    mln_buffer_free(buffer);
}

static inline mln_model* load(const char* path) {
    mln_model* model = NULL;
    OK(mln_model_load(path, NULL, &model));
    return model;
}

static inline mln_session* start(const mln_model* model, size_t threads) {
    const mln_session_options options = {sizeof options, threads};
    mln_session* session = NULL;
    OK(mln_session_create(model, &options, &session));
    return session;
}

/* The arrays of a call of the tiny model, y = 2 * (x + table[ids]), with a batch of two. */
typedef struct tiny_call {
    float x[6], y[6];
    int64_t ids[2], calls, shape[2];
    mln_array inputs[2], outputs[2];
} tiny_call;

static inline void prepare(tiny_call* call) {
    *call = (tiny_call){.x = {1, 2, 3, 4, 5, 6}, .ids = {2, 0}, .shape = {2, 3}};
    call->inputs[0] = (mln_array){call->x, sizeof call->x, call->shape, 2, MLN_F32};
    call->inputs[1] = (mln_array){call->ids, sizeof call->ids, call->shape, 1, MLN_I64};
    call->outputs[0] = (mln_array){call->y, sizeof call->y};
    call->outputs[1] = (mln_array){&call->calls, sizeof call->calls};
}

static inline int run(mln_session* session, const char* graph, tiny_call* call) {
    return mln_session_run_into(session, graph, call->inputs, 2, call->outputs, 2);
}

/* All the pieces of a stream. */
typedef struct transcript {
    char text[1 << 14];
    size_t size;
} transcript;

static inline int note(void* user, const void* data, size_t size) {
    transcript* notes = user;
    EXPECT(notes->size + size < sizeof notes->text);
    memcpy(notes->text + notes->size, data, size);
    notes->text[notes->size += size] = '\0';
    return 0;
}

static inline int say(mln_session* session, const char* text, mln_stream_callback stream, void* user,
                      mln_buffer** output) {
    const mln_invoke_options options = {.size = sizeof options, .stream = stream, .user = user};
    return mln_session_invoke(session, text, strlen(text), &options, output);
}

#endif
