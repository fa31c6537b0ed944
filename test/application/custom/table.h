/* Fills the operator table of a model called net, for targets/runner.c. */
#include "operators.c"

static const mln_operator_slot slots[NET_OPERATOR_COUNT] = {
    [NET_OPERATOR_TEST_FLIP] = {&flip_operator, NULL},
    [NET_OPERATOR_TEST_AFFINE] = {&affine_operator, NULL},
};
static const mln_operator_table operator_table = {sizeof operator_table, slots, NET_OPERATOR_COUNT, NULL, NULL};
