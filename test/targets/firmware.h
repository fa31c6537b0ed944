/* All that a program needs on qemu's Cortex-M boards, in place of a C library and the compiler's builtins.
   Files and the exit status go through semihosting. The builtins for floats use the boards' FPU. */
#include <stddef.h>

int main(void);

enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026 };
enum { FOR_READING = 1, FOR_WRITING = 5, FAULT = 99 };

static long files[2];

static long ask_host(long operation, long first, long second, long third) {
    const long block[] = {first, second, third};
    register long r0 __asm__("r0") = operation, r1 __asm__("r1") = (long)block;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static void _exit(int status) {
    ask_host(SYS_EXIT_EXTENDED, APPLICATION_EXIT, status, 0);
}

static long read(int file, void* bytes, size_t count) {
    return (long)count - ask_host(SYS_READ, files[file], (long)bytes, (long)count);
}

static long write(int file, const void* bytes, size_t count) {
    return (long)count - ask_host(SYS_WRITE, files[file], (long)bytes, (long)count);
}

void reset(void) {
    volatile unsigned* const coprocessor_access = (volatile unsigned*)0xE000ED88;
    *coprocessor_access |= 0xFU << 20;
    __asm__ volatile("dsb; isb");
    files[0] = ask_host(SYS_OPEN, (long)"/dev/stdin", FOR_READING, sizeof "/dev/stdin" - 1);
    files[1] = ask_host(SYS_OPEN, (long)"/dev/stdout", FOR_WRITING, sizeof "/dev/stdout" - 1);
    int (*volatile const with_fpu)(void) = main;
    _exit(with_fpu());
}

static void fault(void) {
    _exit(FAULT);
}

__attribute__((section(".vectors"))) void (*const vectors[])(void) = {reset, fault, fault};

void* memset(void* to, int value, size_t count) {
    while (count-- > 0) ((volatile char*)to)[count] = (char)value;
    return to;
}

void* memcpy(void* to, const void* from, size_t count) {
    for (size_t i = 0; i < count; ++i) ((volatile char*)to)[i] = ((const char*)from)[i];
    return to;
}

void* memmove(void* to, const void* from, size_t count) {
    if ((size_t)to < (size_t)from) return memcpy(to, from, count);
    while (count-- > 0) ((volatile char*)to)[count] = ((const char*)from)[count];
    return to;
}

/* clang clears the runner's own context with this. */
void __aeabi_memclr4(void* to, size_t count) {
    memset(to, 0, count);
}

#define BUILTIN(result, name, parameters, value)                     \
    __attribute__((pcs("aapcs"))) result __aeabi_##name parameters { \
        return value;                                                \
    }

BUILTIN(float, fadd, (float a, float b), a + b)
BUILTIN(float, fsub, (float a, float b), a - b)
BUILTIN(float, fmul, (float a, float b), (a * b))
BUILTIN(float, fdiv, (float a, float b), a / b)
BUILTIN(int, fcmpeq, (float a, float b), a == b)
BUILTIN(int, fcmplt, (float a, float b), a < b)
BUILTIN(int, fcmple, (float a, float b), a <= b)
BUILTIN(int, fcmpgt, (float a, float b), a > b)
BUILTIN(int, fcmpge, (float a, float b), a >= b)
BUILTIN(int, fcmpun, (float a, float b), __builtin_isunordered(a, b))
BUILTIN(int, f2iz, (float a), (int)a)
BUILTIN(unsigned, f2uiz, (float a), (unsigned)a)
BUILTIN(float, i2f, (int a), (float)a)
BUILTIN(float, ui2f, (unsigned a), (float)a)

/* The quotient and the remainder come back in four registers, as a vector does. */
typedef long long Division __attribute__((vector_size(16)));

__attribute__((pcs("aapcs"))) Division __aeabi_ldivmod(long long a, long long b) {
    unsigned long long quotient = a < 0 ? -a : a, rest = 0;
    const unsigned long long divisor = b < 0 ? -b : b;
    for (int bit = 0; bit < 64; ++bit) {
        rest = rest << 1 | quotient >> 63;
        quotient <<= 1;
        if (rest >= divisor) rest -= divisor, quotient |= 1;
    }
    return (Division){(a < 0) != (b < 0) ? -quotient : quotient, a < 0 ? -rest : rest};
}
