/* The little of the C library that wasm2c's output uses, so that a translation needs no sysroot and imports nothing. */
#include <stddef.h>
#include <stdint.h>

typedef int jmp_buf; /* wasm-rt.h names it for exceptions, which are refused. */
#define assert(condition)

#define NAN __builtin_nanf("")
#define INFINITY __builtin_inff()
#define isnan __builtin_isnan
#define signbit __builtin_signbit
#define copysign __builtin_copysign
#define copysignf __builtin_copysignf
#define fabs __builtin_fabs
#define fabsf __builtin_fabsf
#define sqrt __builtin_sqrt
#define sqrtf __builtin_sqrtf

/* The first x86-64 has no instruction that rounds. From 2^52 on, a double has no fraction, so a sum there rounds. */
static inline double nearbyint(double x) {
    return fabs(x) < 0x1p52 ? copysign(fabs(x) + 0x1p52 - 0x1p52, x) : x;
}

static inline double floor(double x) {
    const double nearest = nearbyint(x);
    return nearest > x ? nearest - 1 : nearest;
}

static inline double ceil(double x) {
    return -floor(-x);
}

static inline double trunc(double x) {
    return copysign(floor(fabs(x)), x);
}

#define nearbyintf(x) ((float)nearbyint(x))
#define floorf(x) ((float)floor(x))
#define ceilf(x) ((float)ceil(x))
#define truncf(x) ((float)trunc(x))

#define BYTES(count) uint8_t __attribute__((vector_size(count)))
typedef BYTES(64) Block;

/* Moves from `width` to twice as many bytes, as a head and a tail that may overlap. */
#define MOVE_IF_AT_LEAST(width)                               \
    if (count >= (width)) {                                   \
        BYTES(width) head, tail;                              \
        __builtin_memcpy(&head, from, width);                 \
        __builtin_memcpy(&tail, from + count - width, width); \
        __builtin_memcpy(to, &head, width);                   \
        __builtin_memcpy(to + count - width, &tail, width);   \
        return to;                                            \
    }

void* memmove(void* destination, const void* source, size_t count) {
    uint8_t* const to = destination;
    const uint8_t* const from = source;
    if (count <= sizeof(Block)) {
        MOVE_IF_AT_LEAST(32)
        MOVE_IF_AT_LEAST(16)
        MOVE_IF_AT_LEAST(8)
        MOVE_IF_AT_LEAST(4)
        MOVE_IF_AT_LEAST(2)
        MOVE_IF_AT_LEAST(1)
        return to;
    }
    /* The block that is written last overlaps the one before it, so it is read first. */
    const size_t far = count - sizeof(Block);
    const int forwards = (uintptr_t)to - (uintptr_t)from >= count;
    Block last;
    __builtin_memcpy(&last, from + (forwards ? far : 0), sizeof last);
    for (size_t done = 0; done < far; done += sizeof(Block)) {
        const size_t at = forwards ? done : far - done;
        __builtin_memmove(to + at, from + at, sizeof(Block));
    }
    __builtin_memcpy(to + (forwards ? far : 0), &last, sizeof last);
    return to;
}

void* memcpy(void* destination, const void* source, size_t count) __attribute__((alias("memmove")));
#define memcpy __builtin_memcpy

void* memset(void* destination, int value, size_t count) {
    uint8_t* const to = destination;
    const Block block = (Block){0} + (uint8_t)value;
    if (count <= sizeof block) return memmove(to, &block, count);
    for (size_t at = 0; at < count - sizeof block; at += sizeof block) memcpy(to + at, &block, sizeof block);
    memcpy(to + count - sizeof block, &block, sizeof block);
    return to;
}
