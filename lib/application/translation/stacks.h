/* Switching between two stacks: all of a translation that depends on the architecture. */
#include <stdint.h>

/* Pushes the registers that a callee must keep, swaps the stack pointer with *other, pops them and returns. */
__attribute__((visibility("hidden"))) void switch_stacks(uintptr_t** other);

/* clang-format off */
#if defined(__x86_64__)

register uintptr_t stack_pointer __asm__("rsp");
/* Six registers, the address to return to, and a word that aligns the stack as a call would. */
enum { FIRST_FRAME_WORDS = 8, RETURN_ADDRESS_WORD = 6 };

__asm__(".text\n"
        "switch_stacks:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov (%rdi), %rax; mov %rsp, (%rdi); mov %rax, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n");

#elif defined(__aarch64__)

register uintptr_t stack_pointer __asm__("sp");
enum { FIRST_FRAME_WORDS = 20, RETURN_ADDRESS_WORD = 11 };

#define EACH_PAIR(move)                                                                                 \
    move " x19, x20, [sp];      " move " x21, x22, [sp, 16];  " move " x23, x24, [sp, 32]\n"            \
    move " x25, x26, [sp, 48];  " move " x27, x28, [sp, 64];  " move " x29, x30, [sp, 80]\n"            \
    move " d8, d9, [sp, 96];    " move " d10, d11, [sp, 112]; " move " d12, d13, [sp, 128]\n"           \
    move " d14, d15, [sp, 144]\n"

__asm__(".text\n"
        ".balign 4\n"
        "switch_stacks:\n"
        "  sub sp, sp, 160\n"
        EACH_PAIR("stp")
        "  ldr x1, [x0]; mov x2, sp; str x2, [x0]; mov sp, x1\n"
        EACH_PAIR("ldp")
        "  add sp, sp, 160\n"
        "  ret\n");

#endif
/* clang-format on */

/* Makes zeros that end at `top` into a stack, on which switch_stacks starts a function that never returns. */
static uintptr_t* new_stack(void* top, void (*function)(void)) {
    uintptr_t* const frame = (uintptr_t*)top - FIRST_FRAME_WORDS;
    frame[RETURN_ADDRESS_WORD] = (uintptr_t)function;
    return frame;
}
