/* Calls a model called net, which flips a matrix of 3 x 5, with tables that are wrong in each way. It prints each
   status. Its only header is the model's own. */
#include <stdio.h>

#include "net.h"

static _Alignas(MLN_ALIGNMENT) char workspace[NET_FORWARD_WORKSPACE_BYTES(1) + 1];

static const char* refuse(const mln_operator_call* call) {
    return call->shared;
}

static void report(void* user, const mln_operator_call* call, const char* message) {
    printf("%s %s %s %s\n", (const char*)user, call->self->name, call->node, message);
}

static void call_with(const mln_operator_table* table) {
    float x[15] = {0}, y[15];
    mln_context context = {.size = sizeof context, .providers = table};
    if (net_init(&context) != MLN_OK) return;
    printf("%d\n", net_forward(&context, NULL, (const void*[]){x}, (void*[]){y}, NULL, workspace));
}

int main(void) {
    const mln_operator refusing = {sizeof refusing, "mine", NULL, refuse}, idle = {sizeof idle, "idle", NULL, NULL};
    const mln_operator_slot good = {&refusing, "no"}, empty = {NULL, NULL}, without_code = {&idle, NULL};
    const size_t size = sizeof(mln_operator_table);
    call_with(NULL);
    call_with(&(mln_operator_table){size - 1, &good, 1, NULL, NULL});
    call_with(&(mln_operator_table){size, &good, 0, NULL, NULL});
    call_with(&(mln_operator_table){size, NULL, 1, NULL, NULL});
    call_with(&(mln_operator_table){size, &empty, 1, NULL, NULL});
    call_with(&(mln_operator_table){size, &without_code, 1, NULL, NULL});
    call_with(&(mln_operator_table){size, &good, 1, NULL, NULL});
    call_with(&(mln_operator_table){size, &good, 1, report, "user"});
    return 0;
}
