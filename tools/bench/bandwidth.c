/* Prints the GB/s at which so many threads read memory that no cache holds: bandwidth THREADS. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BYTES = 1 << 29, TRIALS = 2, MOST_STREAMS = 8 };

typedef uint64_t Line __attribute__((vector_size(64)));

typedef struct {
    const Line* lines;
    size_t count;
    size_t streams;
    pthread_t thread;
} Share;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void* read_share(void* argument) {
    const Share* share = argument;
    const size_t length = share->count / share->streams;
    Line sum = {0};
    for (size_t line = 0; line < length; ++line)
        for (size_t stream = 0; stream < share->streams; ++stream) sum += share->lines[stream * length + line];
    /* Keeps the compiler from dropping the reads. */
    volatile Line kept = sum;
    (void)kept;
    return NULL;
}

static double seconds_to_read(const Line* lines, size_t threads, size_t streams) {
    Share shares[threads];
    const size_t count = BYTES / sizeof(Line) / threads;
    const double start = now();
    for (size_t index = 0; index < threads; ++index) {
        shares[index] = (Share){.lines = lines + index * count, .count = count, .streams = streams};
        if (pthread_create(&shares[index].thread, NULL, read_share, &shares[index]) != 0) exit(1);
    }
    for (size_t index = 0; index < threads; ++index) pthread_join(shares[index].thread, NULL);
    return now() - start;
}

int main(int count, char** words) {
    const size_t threads = count == 2 ? strtoul(words[1], NULL, 10) : 0;
    Line* lines = aligned_alloc(sizeof(Line), BYTES);
    if (threads == 0 || !lines) return 1;
    memset(lines, 1, BYTES);

    /* A core often fetches more when it follows several streams. The best pattern counts. */
    double best = 0;
    for (size_t streams = 1; streams <= MOST_STREAMS; streams *= 2) {
        for (int trial = 0; trial < TRIALS; ++trial) {
            const double speed = 1e-9 * BYTES / seconds_to_read(lines, threads, streams);
            if (speed > best) best = speed;
        }
    }
    printf("%f\n", best);
    return 0;
}
