/* Runs a model called net, as a Linux program or as firmware for a Cortex-M.

   It reads, from standard input: a limit for the variant, the dimensions, and the inputs' bytes.
   It writes: the variant that ran, the stack that the model took, and the outputs' bytes. Numbers are int64_t.
   It exits with the model's status. */
#include "net.h"

#ifdef __thumb__
#include "firmware.h"
#else
#include <unistd.h>
#endif

#ifdef OPERATOR_TABLE
#include OPERATOR_TABLE
#endif

enum { ROOM = 2 << 20, PAINTED = NET_STACK_BYTES + 4096, PAINT = 0xA5, POISON = 0xFF };
enum { CANNOT_TRANSFER = 100, OVERRUN = 101, WRONG_SIZE = 102 };

static unsigned char workspace[NET_FORWARD_WORKSPACE_BYTES(1) + MLN_ALIGNMENT] __attribute__((aligned(MLN_ALIGNMENT)));
static unsigned char state[NET_FORWARD_STATE_BYTES + 1] __attribute__((aligned(MLN_ALIGNMENT)));
static int64_t room[ROOM / sizeof(int64_t)];

static void fill(volatile unsigned char* bytes, size_t count, unsigned char value) {
    while (count-- > 0) bytes[count] = value;
}

static void* take(size_t bytes) {
    static size_t taken;
    int64_t* start = room + taken;
    taken += bytes / sizeof *room + 1;
    if (taken > sizeof room / sizeof *room) _exit(CANNOT_TRANSFER);
    fill((unsigned char*)start, bytes, POISON);
    return start;
}

static void* receive(size_t bytes) {
    char* start = take(bytes);
    for (size_t done = 0; done < bytes;) {
        const long count = read(0, start + done, bytes - done);
        if (count <= 0) _exit(CANNOT_TRANSFER);
        done += count;
    }
    return start;
}

static void give(const void* start, size_t bytes) {
    if (write(1, start, bytes) != (long)bytes) _exit(CANNOT_TRANSFER);
}

static inline __attribute__((always_inline)) volatile unsigned char* stack_pointer(void) {
    volatile unsigned char* top;
#ifdef __x86_64__
    __asm__ volatile("mov %%rsp, %0" : "=r"(top));
#else
    __asm__ volatile("mov %0, sp" : "=r"(top));
#endif
    return top;
}

int main(void) {
    const void* inputs[NET_FORWARD_INPUT_COUNT];
    void* outputs[NET_FORWARD_OUTPUT_COUNT];
    mln_context context = {.size = sizeof context, .variant = *(const int64_t*)receive(sizeof(int64_t))};
#ifdef OPERATOR_TABLE
    context.providers = &operator_table;
#endif
    const int64_t* dimensions = receive(NET_DIMENSION_COUNT * sizeof(int64_t));
    for (size_t i = 0; i < NET_FORWARD_INPUT_COUNT; ++i) inputs[i] = receive(net_forward_input_bytes(i, dimensions));
    for (size_t i = 0; i < NET_FORWARD_OUTPUT_COUNT; ++i) outputs[i] = take(net_forward_output_bytes(i, dimensions));
    fill(workspace, sizeof workspace, POISON);

    /* No function can paint the stack, as its own frame would lie in the paint. */
    volatile unsigned char* const top = stack_pointer();
    for (volatile unsigned char* byte = top - PAINTED; byte < top; ++byte) *byte = PAINT;
    const int ready = net_init(&context);
    /* A caller that ignores a refusal must get a status too. */
    const int status = net_forward(&context, dimensions, inputs, outputs, state, workspace);
    int64_t depth = PAINTED;
    while (depth > 0 && top[-depth] == PAINT) --depth;
    if (ready != MLN_OK && status == MLN_BAD_CONTEXT) return ready;
    if (status != MLN_OK) return status;

    const size_t used = net_forward_workspace_bytes(&context, dimensions);
    if (used > NET_FORWARD_WORKSPACE_BYTES(1)) return WRONG_SIZE;
    for (size_t i = used; i < sizeof workspace; ++i)
        if (workspace[i] != POISON) return OVERRUN;

    const int64_t facts[] = {(int64_t)context.variant, depth};
    give(facts, sizeof facts);
    for (size_t i = 0; i < NET_FORWARD_OUTPUT_COUNT; ++i) give(outputs[i], net_forward_output_bytes(i, dimensions));
    return MLN_OK;
}
