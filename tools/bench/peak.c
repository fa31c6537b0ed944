/* Prints the f32 GFLOP/s of one core that does nothing but independent fused multiply-adds on registers. */
#include <stdio.h>
#include <time.h>

/* There must be enough chains to hide the instruction's latency on every pipe, yet few enough to stay in registers. */
#if defined(__AVX512F__)
enum { LANES = 16, CHAINS = 24 };
#elif defined(__AVX__)
enum { LANES = 8, CHAINS = 12 };
#elif defined(__aarch64__)
enum { LANES = 4, CHAINS = 24 };
#else
enum { LANES = 4, CHAINS = 12 };
#endif

enum { STEPS = 40000000 };

typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Without the attribute, clang splits 512-bit vectors in two for Intel's CPUs. */
__attribute__((min_vector_width(8 * sizeof(Vector)))) int main(void) {
    /* Going through volatile keeps the compiler from merging the chains, dropping them or moving them past the clock.
     */
    volatile Vector opaque = (Vector){0} + 1e-7f;
    const double start = now();
    const Vector factor = opaque;
    Vector chains[CHAINS];
    for (int chain = 0; chain < CHAINS; ++chain) chains[chain] = opaque;
    for (int step = 0; step < STEPS; ++step) {
#pragma unroll
        for (int chain = 0; chain < CHAINS; ++chain) chains[chain] += chains[chain] * factor;
    }
    for (int chain = 0; chain < CHAINS; ++chain) opaque = chains[chain];
    printf("%f\n", 2e-9 * LANES * CHAINS * STEPS / (now() - start));
    return 0;
}
