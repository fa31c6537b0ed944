/* Eight sessions on eight threads give a single session's answers. This also runs under ThreadSanitizer. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <sched.h>

#include "expect.h"

enum { THREADS = 8, ROUNDS = 60 };

typedef struct job {
    const mln_model *graph, *application;
    int seed;
    pthread_barrier_t* barrier;
    transcript answers;
} job;

static void note_buffer(transcript* answers, mln_buffer* buffer) {
    note(answers, buffer->data, buffer->size);
    mln_buffer_free(buffer);
}

static void call_graph(mln_session* session, int number, transcript* answers) {
    tiny_call call;
    prepare(&call);
    call.x[0] = (float)number;
    call.ids[0] = number % 3;
    if (number % 4 == 0) { /* Another shape, so that it plans anew. */
        call.shape[0] = 1;
        call.inputs[0].bytes /= 2;
        call.inputs[1].bytes /= 2;
    }
    OK(run(session, number % 5 == 0 ? "twin" : NULL, &call));
    EXPECT(call.y[0] == (float)(2 * (number + 10 * (number % 3))));
    note(answers, call.y, sizeof call.y);
    note(answers, &call.calls, sizeof call.calls);
}

static void call_application(mln_session* session, int number, transcript* answers) {
    const char text[] = {(char)('A' + number % 26), (char)('A' + number % 7), '\0'};
    mln_buffer* output = NULL;
    OK(say(session, text, note, answers, &output));
    note_buffer(answers, output);
    if (number % 11 == 0) FAILS(say(session, "refuse", NULL, NULL, NULL), MLN_REFUSED, "not today");
    if (number % 13 != 0) return;
    OK(mln_session_save(session, &output));
    FAILS(say(session, "trap", NULL, NULL, NULL), MLN_TRAPPED, "trapped");
    OK(mln_session_restore(session, output->data, output->size));
    note_buffer(answers, output);
}

static void* work(void* argument) {
    job* own = argument;
    if (own->barrier) pthread_barrier_wait(own->barrier);
    mln_session *graph = start(own->graph, own->barrier ? 2 : 1), *application = start(own->application, 1);
    for (int round = 0; round < ROUNDS; ++round) {
        call_graph(graph, own->seed + round, &own->answers);
        call_application(application, own->seed + round, &own->answers);
        sched_yield();
    }
    OK(mln_session_free(graph));
    OK(mln_session_free(application));
    return NULL;
}

static void sessions_keep_apart(const mln_model* graph, const mln_model* application) {
    static job together[THREADS], alone[THREADS];
    pthread_t threads[THREADS];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; ++i) {
        together[i] = (job){graph, application, 100 * i, &barrier};
        EXPECT(pthread_create(&threads[i], NULL, work, &together[i]) == 0);
    }
    for (int i = 0; i < THREADS; ++i) pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&barrier);
    for (int i = 0; i < THREADS; ++i) {
        alone[i] = (job){graph, application, 100 * i};
        work(&alone[i]);
        EXPECT(alone[i].answers.size > 0 && alone[i].answers.size == together[i].answers.size);
        EXPECT(memcmp(alone[i].answers.text, together[i].answers.text, alone[i].answers.size) == 0);
    }
}

static void* intrude_and_cancel(void* session) {
    FAILS(mln_session_reset(session), MLN_BUSY, "in another call");
    mln_session_cancel(session);
    return NULL;
}

static pthread_t other;

static int start_intruder(void* session, const void* data, size_t size) {
    (void)data, (void)size;
    return pthread_create(&other, NULL, intrude_and_cancel, session);
}

static void* raise_flag(void* flag) {
    mln_cancel_flag_raise(flag);
    return NULL;
}

/* "loop" never ends by itself, so a cancel that is lost makes the test hang. */
static void another_thread_can_only_cancel(const mln_model* application) {
    mln_session* session = start(application, 1);
    FAILS(say(session, "loop", start_intruder, session, NULL), MLN_CANCELLED, "cancelled");
    pthread_join(other, NULL);
    for (int round = 0; round < ROUNDS; ++round) {
        mln_cancel_flag flag = {0};
        const mln_invoke_options options = {.size = sizeof options, .cancel = &flag};
        EXPECT(pthread_create(&other, NULL, raise_flag, &flag) == 0);
        if (round % 2 == 0) sched_yield();
        FAILS(mln_session_invoke(session, "loop", 4, &options, NULL), MLN_CANCELLED, "cancelled");
        pthread_join(other, NULL);
        OK(say(session, "a", NULL, NULL, NULL));
    }
    OK(mln_session_free(session));
}

int main(void) {
    mln_model *graph = load("tiny.mln"), *application = load("ledger.mln");
    sessions_keep_apart(graph, application);
    another_thread_can_only_cancel(application);
    mln_model_free(graph);
    mln_model_free(application);
    return 0;
}
