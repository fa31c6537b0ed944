/* A provider of operators for the tests. It needs no library, so that firmware can include it too. */
#include <mln/c/provider.h>

/* The elements of its input, last first. So an output that overlapped its input would be wrong. */
static const char* flip(const mln_operator_call* call) {
    if (call->inputs[0].dtype != MLN_F32) return "it flips only f32";
    const float* from = call->inputs[0].data;
    float* to = call->outputs[0].data;
    for (size_t i = 0, count = call->outputs[0].count; i < count; ++i) to[i] = from[count - 1 - i];
    return NULL;
}

/* Element by element. The Circle case that calls it BatchMatMulV2 has shapes that no matrix product takes. */
static const char* multiply(const mln_operator_call* call) {
    const float *a = call->inputs[0].data, *b = call->inputs[1].data;
    for (size_t i = 0; i < call->outputs[0].count; ++i) ((float*)call->outputs[0].data)[i] = a[i] * b[i];
    return NULL;
}

/* (x[rows, columns], scale[columns] or none, bias[columns]) => (y, the count of y's positive elements in each row) */
static const char* affine_shape(const mln_shape_call* call) {
    const mln_operand_type* x = &call->inputs[0];
    if (call->input_count != 3 || x->dtype != MLN_F32 || x->rank != 2) return "it takes a matrix of f32";
    call->require_equal(call, x->shape[1], call->inputs[2].shape[0], "the columns and the biases");
    call->set_output(call, 0, MLN_F32, 2, x->shape);
    call->set_output(call, 1, MLN_I64, 1, x->shape);
    return NULL;
}

static const char* affine(const mln_operator_call* call) {
    const float *x = call->inputs[0].data, *scale = call->inputs[1].data, *bias = call->inputs[2].data;
    const int has_scale = call->inputs[1].dtype != MLN_OMITTED;
    const mln_attribute* alpha = mln_find_attribute(call->attributes, "alpha");
    /* A Cortex-M would need a library for doubles. */
    const float factor = alpha ? (float)(int32_t)alpha->integers[0] : 1;
    float* y = call->outputs[0].data;
    int64_t* positive = call->outputs[1].data;
    const size_t rows = (size_t)call->inputs[0].shape[0], columns = (size_t)call->inputs[0].shape[1];
    for (size_t row = 0, i = 0; row < rows; ++row) {
        positive[row] = 0;
        for (size_t column = 0; column < columns; ++column, ++i) {
            if (x[i] != x[i]) return "it met a NaN";
            y[i] = factor * x[i] * (has_scale ? scale[column] : 1) + bias[column];
            positive[row] += y[i] > 0;
        }
    }
    return NULL;
}

/* (x[n], times) => x over and over, without the last `cut` elements. */
static const char* cycle_shape(const mln_shape_call* call) {
    if (!call->inputs[1].values) return "its count must be known";
    const mln_extent cut = {mln_integer_attribute(call->attributes, "cut", 0), 0};
    mln_extent length = call->compute(call, MLN_EXTENT_MULTIPLY, call->inputs[0].shape[0], call->inputs[1].values[0]);
    length = call->compute(call, MLN_EXTENT_SUBTRACT, length, cut);
    call->set_output(call, 0, MLN_F32, 1, &length);
    return NULL;
}

static const char* cycle(const mln_operator_call* call) {
    for (size_t i = 0; i < call->outputs[0].count; ++i)
        ((float*)call->outputs[0].data)[i] = ((const float*)call->inputs[0].data)[i % call->inputs[0].count];
    return NULL;
}

/* Shape rules that go wrong in each way. */
static const char* faulty_shape(const mln_shape_call* call) {
    mln_extent extent = call->inputs[0].shape[0];
    const mln_extent none = {0, 0}, negative = {-1, 0};
    switch (mln_integer_attribute(call->attributes, "how", 0)) {
        case 1: return NULL;
        case 2: __builtin_trap();
        case 3: extent.value *= 2; break;
        case 4: extent = call->compute(call, MLN_EXTENT_DIVIDE, extent, none); break;
        case 5: extent = negative; break;
        case 6: call->set_output(call, 0, 99, 1, &extent); return NULL;
        case 7: call->set_output(call, 1, MLN_F32, 1, &extent); return NULL;
        default: return "it likes no input";
    }
    call->set_output(call, 0, MLN_F32, 1, &extent);
    return NULL;
}

static const mln_operator flip_operator = {sizeof(mln_operator), "test.Flip", mln_like_first_input, flip};
static const mln_operator affine_operator = {sizeof(mln_operator), "test.Affine", affine_shape, affine};

const mln_provider* mln_provider_table(void) {
    static const mln_operator others[] = {
        {sizeof(mln_operator), "test.Cycle", cycle_shape, cycle},
        {sizeof(mln_operator), "test.Faulty", faulty_shape, flip},
        {sizeof(mln_operator), "RandomNormalLike", mln_like_first_input, flip},
        {sizeof(mln_operator), "BatchMatMulV2", mln_like_first_input, multiply},
    };
    static const mln_operator* const all[] = {&flip_operator, &affine_operator, &others[0],
                                              &others[1],     &others[2],       &others[3]};
    static const mln_provider table = {.version = MLN_PROVIDER_VERSION,
                                       .size = sizeof table,
                                       .operators = all,
                                       .operator_count = sizeof all / sizeof all[0]};
    return &table;
}
