/* Makes wasm2c's output into the coroutine of abi.h: the hooks that wasm-rt.h declares, and the macros that
 * metering.cpp puts into each function. translate.cpp compiles it beside the module, and defines the MLN_ macros.
 *
 * The workspace:   | guard, margin | <-- call stack | State |
 * The margin holds the frames that are made before the next check of the stack, and any signal handler's. */
#include "freestanding.h"
/* The rest need it. */
#include "abi.h"
#include "module.h"
#include "stacks.h"

enum {
    PAGE_BYTES = 1 << 16,
    MOST_PAGES = 1 << 16,
    WORKSPACE_BYTES = 16 << 20,
    MARGIN_BYTES = 4 << 20,
    STACK_BYTES = 8 << 20,
    /* How much runs between two polls, in lines of wasm2c's output: some 10 microseconds. */
    FULL_TANK = 1 << 16,
    BYTES_PER_FUEL = 4,
    /* A function that calls no other may use this much below the module's stack pointer, without moving that. */
    RED_ZONE_BYTES = 128,
};

typedef struct {
    Z_module_instance_t instance;
    int32_t fuel;
    uint32_t linear_stack_bytes;
    uintptr_t* other_stack;
    mln_sandbox_exchange* exchange;
    uint32_t elements_used;
    wasm_rt_funcref_t elements[MLN_TABLE_ELEMENTS];
} State;

_Static_assert(MARGIN_BYTES + STACK_BYTES + sizeof(State) <= WORKSPACE_BYTES, "the module has too many globals");
_Static_assert(MARGIN_BYTES >= 4 * MLN_MOST_FRAME_BYTES, "frames could jump over the margin");

static State* state_in(uintptr_t workspace) {
    return (State*)(workspace + MARGIN_BYTES + STACK_BYTES);
}

/* wasm2c gives its hooks no instance. The stack that they run on tells which it is. */
static State* state(void) {
    return state_in(stack_pointer & -(uintptr_t)WORKSPACE_BYTES);
}

/* Returns from `resume`, and comes back with the runtime's answer. */
static uint32_t yield(uint32_t event, uint64_t first, uint64_t second) {
    State* const self = state();
    self->exchange->event = event;
    self->exchange->words[0] = first;
    self->exchange->words[1] = second;
    switch_stacks(&self->other_stack);
    return self->exchange->answer;
}

uint32_t Z_mlnZ_request(struct Z_mln_instance_t* unused, uint32_t kind, uint32_t arguments) {
    return yield(MLN_EVENT_REQUEST, kind, arguments);
}

/* Traps */

__attribute__((cold, noinline, noreturn)) static void trap(uint32_t kind, uint64_t stack_bytes) {
    for (;;) yield(MLN_EVENT_TRAP, kind, stack_bytes);
}

/* wasm-ld makes the stack pointer the first global. */
static uint32_t linear_stack_pointer(void) {
#if MLN_HAS_STACK_POINTER
    return state()->instance.w2c_g0;
#else
    return 0;
#endif
}

/* With --stack-first, the stack ends at address 0, and what goes past that wraps around to beyond the memory. */
static bool linear_stack_is_full(void) {
    const uint32_t pointer = linear_stack_pointer(), top = state()->linear_stack_bytes;
    return top > RED_ZONE_BYTES && (pointer < RED_ZONE_BYTES || pointer > state()->instance.w2c_memory.size);
}

__attribute__((cold, noinline)) void wasm_rt_trap(wasm_rt_trap_t cause) {
    switch (cause) {
        case WASM_RT_TRAP_OOB:
            trap(linear_stack_is_full() ? MLN_TRAP_LINEAR_STACK : MLN_TRAP_OUT_OF_BOUNDS, state()->linear_stack_bytes);
        case WASM_RT_TRAP_INT_OVERFLOW: trap(MLN_TRAP_INTEGER_OVERFLOW, 0);
        case WASM_RT_TRAP_DIV_BY_ZERO: trap(MLN_TRAP_DIVISION_BY_ZERO, 0);
        case WASM_RT_TRAP_INVALID_CONVERSION: trap(MLN_TRAP_NAN_TO_INTEGER, 0);
        case WASM_RT_TRAP_CALL_INDIRECT: trap(MLN_TRAP_INDIRECT_CALL, 0);
        case WASM_RT_TRAP_EXHAUSTION: trap(MLN_TRAP_CALL_STACK, STACK_BYTES);
        default: trap(MLN_TRAP_UNREACHABLE, 0);
    }
}

/* Metering. Between its calls, a function keeps the fuel and the memory's base and size in locals, and so in
 * registers: no store to the memory can change those. */

/* It keeps every register, so that a loop around it has nothing to spill. */
__attribute__((cold, noinline, preserve_all)) static void poll(void) {
    yield(MLN_EVENT_POLL, 0, 0);
}

#define SPEND(fuel, cost)                   \
    if (UNLIKELY(((fuel) -= (cost)) < 0)) { \
        poll();                             \
        (fuel) = FULL_TANK;                 \
    }
#define DECLARE_LOCALS \
    int32_t fuel;      \
    wasm_rt_memory_t memory
#define LOAD_LOCALS (fuel = ((State*)instance)->fuel, memory = instance->w2c_memory)
#define STORE_LOCALS (((State*)instance)->fuel = fuel)
#define CHECK_STACK \
    if (UNLIKELY(stack_pointer < (uintptr_t)instance - STACK_BYTES)) wasm_rt_trap(WASM_RT_TRAP_EXHAUSTION)

/* The memory */

uint32_t wasm_rt_grow_memory(wasm_rt_memory_t* memory, uint32_t pages) {
    const uint32_t before = memory->pages;
    const uint64_t after = (uint64_t)before + pages;
    /* Unless the module has set itself a maximum, too much is the runtime's to refuse. */
    if (after > memory->max_pages && memory->max_pages < MOST_PAGES) return UINT32_MAX;
    if (pages > 0) yield(MLN_EVENT_GROW, after * PAGE_BYTES, 0);
    memory->pages = after;
    memory->size = after * PAGE_BYTES;
    return before;
}

void wasm_rt_allocate_memory(wasm_rt_memory_t* memory, uint32_t pages, uint32_t max_pages) {
    *memory = (wasm_rt_memory_t){.data = state()->exchange->memory, .max_pages = max_pages};
    wasm_rt_grow_memory(memory, pages);
}

static uint8_t* checked(const wasm_rt_memory_t* memory, uint32_t address, uint32_t bytes) {
    if (UNLIKELY((uint64_t)address + bytes > memory->size)) wasm_rt_trap(WASM_RT_TRAP_OOB);
    return memory->data + address;
}

/* Pays for the next piece of a fill or a copy, and returns its size. */
static uint32_t next_piece(uint32_t bytes_left) {
    const uint32_t bytes = bytes_left < PAGE_BYTES ? bytes_left : PAGE_BYTES;
    SPEND(state()->fuel, (int32_t)bytes / BYTES_PER_FUEL);
    return bytes;
}

static void metered_memory_fill(const wasm_rt_memory_t* memory, uint32_t address, uint32_t value, uint32_t bytes) {
    uint8_t* const to = checked(memory, address, bytes);
    for (uint32_t done = 0, piece; done < bytes; done += piece) {
        piece = next_piece(bytes - done);
        memset(to + done, value, piece);
    }
}

static void metered_memory_copy(const wasm_rt_memory_t* memory, const wasm_rt_memory_t* same_memory,
                                uint32_t destination, uint32_t source, uint32_t bytes) {
    uint8_t *const to = checked(memory, destination, bytes), *const from = checked(memory, source, bytes);
    for (uint32_t done = 0, piece; done < bytes; done += piece) {
        piece = next_piece(bytes - done);
        const uint32_t at = destination - source >= bytes ? done : bytes - done - piece;
        memmove(to + at, from + at, piece);
    }
}

/* Tables. C++ never grows one, and WebAssembly lets growth fail. Zeros are null references. */

#define TABLE_HOOKS(type)                                                                                            \
    void wasm_rt_allocate_##type##_table(wasm_rt_##type##_table_t* table, uint32_t size, uint32_t max_size) {        \
        *table = (wasm_rt_##type##_table_t){(void*)&state()->elements[state()->elements_used], max_size, size};      \
        state()->elements_used += size;                                                                              \
    }                                                                                                                \
    uint32_t wasm_rt_grow_##type##_table(wasm_rt_##type##_table_t* table, uint32_t more, wasm_rt_##type##_t value) { \
        return more == 0 ? table->size : UINT32_MAX;                                                                 \
    }
TABLE_HOOKS(funcref)
TABLE_HOOKS(externref)

#include "module.c"

static void run(void) {
    State* const self = state();
    uint32_t task = self->exchange->answer;
#if MLN_HAS_IMPORT
    Z_module_instantiate(&self->instance, NULL);
#else
    Z_module_instantiate(&self->instance);
#endif
    self->linear_stack_bytes = linear_stack_pointer();
    Z_moduleZ__initialize(&self->instance);
    for (;;) {
        Z_moduleZ_mln_enter(&self->instance, task);
        task = yield(MLN_EVENT_FINISHED, 0, 0);
    }
}

static void resume(mln_sandbox_exchange* exchange) {
    State* const self = state_in((uintptr_t)exchange->workspace);
    if (!self->other_stack) self->other_stack = new_stack(self, run);
    self->exchange = exchange;
    switch_stacks(&self->other_stack);
}

__attribute__((visibility("default")))
const mln_sandbox_translation mln_translation = {MLN_SANDBOX_VERSION, WORKSPACE_BYTES, resume};
