/* Runs a translation of sandbox_tasks.wat with abi.h alone, for an architecture that the tests are not built for.
 * Each argument is "TASK A B C", and gets a new instance and a line: the result, or the trap. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/sandbox/abi.h"

extern const mln_sandbox_translation mln_translation;

static void run(const char* command) {
    const size_t bytes = mln_translation.workspace_bytes;
    mln_sandbox_exchange exchange = {memset(aligned_alloc(bytes, bytes), 0, bytes), calloc(1, 1 << 20)};
    unsigned arguments[3] = {0};
    sscanf(command, "%u %u %u %u", &exchange.answer, &arguments[0], &arguments[1], &arguments[2]);
    do {
        mln_translation.resume(&exchange);
        const unsigned first = exchange.words[0], second = exchange.words[1];
        if (exchange.event == MLN_EVENT_REQUEST && first == 0) exchange.answer = arguments[second];
        if (exchange.event == MLN_EVENT_REQUEST && first == 1) printf("%u\n", second);
        if (exchange.event == MLN_EVENT_TRAP) printf("trap %u\n", first);
    } while (exchange.event != MLN_EVENT_TRAP && exchange.event != MLN_EVENT_FINISHED);
    free(exchange.workspace);
    free(exchange.memory);
}

int main(int count, char** commands) {
    for (int at = 1; at < count; ++at) run(commands[at]);
    return 0;
}
