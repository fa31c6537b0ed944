/* Many calls leave the heap, the mappings and the descriptors as they were. It counts by standing in for glibc's
   allocator, on its one thread. */
#define _GNU_SOURCE
#include <dirent.h>
#include <malloc.h>

#include "expect.h"

enum { CALLS = 100000 };

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);

static long allocations, live_blocks, live_bytes;

static void* counted(void* block, int sign) {
    if (!block) return NULL;
    allocations += sign > 0;
    live_blocks += sign;
    live_bytes += sign * (long)malloc_usable_size(block);
    return block;
}

void* malloc(size_t size) {
    return counted(__libc_malloc(size), 1);
}

void* calloc(size_t count, size_t size) {
    return counted(__libc_calloc(count, size), 1);
}

void* realloc(void* block, size_t size) {
    return counted(__libc_realloc(counted(block, -1), size), 1);
}

void* aligned_alloc(size_t alignment, size_t size) {
    return counted(__libc_memalign(alignment, size), 1);
}

void free(void* block) {
    __libc_free(counted(block, -1));
}

typedef struct usage {
    long blocks, bytes, mappings, descriptors;
} usage;

static usage measure(void) {
    usage now = {live_blocks, live_bytes};
    FILE* maps = fopen("/proc/self/maps", "r");
    for (char line[4096]; fgets(line, sizeof line, maps);) now.mappings += !strstr(line, "[heap]");
    fclose(maps);
    DIR* descriptors = opendir("/proc/self/fd");
    while (readdir(descriptors)) ++now.descriptors;
    closedir(descriptors);
    return now;
}

/* Each round must end in the same state. The first ones fill what is kept for reuse. */
static void leaks_nothing(const char* name, void (*round)(void), int rounds) {
    for (int i = 0; i < 3; ++i) round();
    const usage before = measure();
    for (int i = 0; i < rounds; ++i) round();
    const usage after = measure();
    printf("%d rounds of %s: %+ld blocks, %+ld bytes, %+ld mappings, %+ld descriptors\n", rounds, name,
           after.blocks - before.blocks, after.bytes - before.bytes, after.mappings - before.mappings,
           after.descriptors - before.descriptors);
    EXPECT(after.blocks == before.blocks && after.mappings == before.mappings);
    EXPECT(after.descriptors == before.descriptors);
    /* glibc may round a block up by more the next time. A byte lost in each round would show. */
    EXPECT(after.bytes - before.bytes < rounds);
}

static mln_session *graph, *application;
static tiny_call arrays;

static void alternate_graphs(void) {
    OK(run(graph, "forward", &arrays));
    OK(run(graph, "model.twin", &arrays));
}

static void allocate_outputs(void) {
    mln_array* outputs[2];
    OK(mln_session_run(graph, NULL, arrays.inputs, 2, outputs, 2));
    mln_array_free(outputs[0]);
    mln_array_free(outputs[1]);
}

static void invoke(void) {
    mln_buffer* output = NULL;
    OK(mln_session_erase_value(application, "log"));
    OK(say(application, "a", NULL, NULL, &output));
    HOLDS(output, "61");
}

static void give_wrong_input(void) {
    FAILS(mln_session_run_into(graph, NULL, arrays.inputs, 1, arrays.outputs, 2), MLN_WRONG_COUNT, "");
}

static int stop(void* user, const void* data, size_t size) {
    (void)user, (void)data, (void)size;
    return 1;
}

static void fail_in_the_sandbox(void) {
    FAILS(say(application, "refuse", NULL, NULL, NULL), MLN_REFUSED, "");
    FAILS(say(application, "a", stop, NULL, NULL), MLN_CANCELLED, "");
    FAILS(say(application, "trap", NULL, NULL, NULL), MLN_TRAPPED, "");
    OK(mln_session_reset(application));
}

static void load_and_free(void) {
    mln_model* model = NULL;
    mln_buffer* saved = NULL;
    FAILS(mln_model_load("demanding.mln", NULL, &model), MLN_UNSUPPORTED_CPU, "");
    model = load("ledger.mln");
    mln_session* session = start(model, 1);
    mln_model_free(model);
    OK(say(session, "a", NULL, NULL, NULL));
    OK(mln_session_save(session, &saved));
    OK(mln_session_restore(session, saved->data, saved->size));
    OK(say(session, "a", NULL, NULL, NULL));
    mln_buffer_free(saved);
    OK(mln_session_free(session));
}

int main(void) {
    mln_model *tiny = load("tiny.mln"), *ledger = load("ledger.mln");
    graph = start(tiny, 1);
    application = start(ledger, 1);
    prepare(&arrays);

    long before = allocations;
    alternate_graphs();
    EXPECT(allocations > before); /* The library's allocations do come here. */
    before = allocations;
    for (int i = 0; i < CALLS; ++i) alternate_graphs();
    EXPECT(allocations == before);

    leaks_nothing("graph calls", allocate_outputs, CALLS);
    leaks_nothing("invokes", invoke, CALLS);
    leaks_nothing("wrong inputs", give_wrong_input, CALLS);
    leaks_nothing("failures in the sandbox", fail_in_the_sandbox, 1000);
    leaks_nothing("models and sessions", load_and_free, 500);
    return 0;
}
