/* Loading, describing and calling a graph from C99, and the status of each way to go wrong. */
#include "expect.h"

static const float expected_y[6] = {42, 46, 50, 8, 12, 16};

static void loading_says_what_is_wrong_with_a_file(void) {
    mln_model* model = NULL;
    FAILS(mln_model_load("absent.mln", NULL, &model), MLN_UNREADABLE, "absent.mln");
    FAILS(mln_model_load("text.mln", NULL, &model), MLN_NOT_AN_ARTIFACT, "is not a .mln artifact");
    FAILS(mln_model_load("truncated.mln", NULL, &model), MLN_TRUNCATED, "is truncated");
    FAILS(mln_model_load("corrupt.mln", NULL, &model), MLN_CORRUPT, "the checksum of code.so differs");
    FAILS(mln_model_load("newer.mln", NULL, &model), MLN_NEWER_FORMAT, "has a newer format, version 9");
    FAILS(mln_model_load("foreign.mln", NULL, &model), MLN_WRONG_ARCHITECTURE, "built for sparc-linux-gnu");
    FAILS(mln_model_load("demanding.mln", NULL, &model), MLN_UNSUPPORTED_CPU, "this CPU lacks instructions");

    mln_model_options options = {.size = sizeof options, .check_weights = 1};
    FAILS(mln_model_load("corrupt_weights.mln", &options, &model), MLN_CORRUPT, "weights.bin");
    options.cpu = "other-cpu";
    FAILS(mln_model_load("tiny.mln", &options, &model), MLN_NOT_FOUND, "it was built for some-cpu");
    EXPECT(model == NULL);
    model = load("corrupt_weights.mln");
    FAILS(mln_model_check_weights(model), MLN_CORRUPT, "weights.bin");
    mln_model_free(model);
}

static void options_may_be_of_a_later_release_unless_they_use_it(const mln_model* model) {
    struct {
        mln_session_options known;
        int64_t later;
    } options = {{0}, 0};
    mln_session* session = NULL;
    FAILS(mln_session_create(model, &options.known, &session), MLN_BAD_ARGUMENT, "the options' size is 0");
    options.known.size = sizeof options;
    OK(mln_session_create(model, &options.known, &session));
    OK(mln_session_free(session));
    options.later = 1;
    FAILS(mln_session_create(model, &options.known, &session), MLN_BAD_ARGUMENT, "needs a runtime newer");
    options.known = (mln_session_options){.size = sizeof options.known, .deadline_seconds = -1};
    FAILS(mln_session_create(model, &options.known, &session), MLN_BAD_ARGUMENT, "a deadline of -1 s");
    options.known = (mln_session_options){.size = sizeof options.known, .threads = 1 << 20};
    FAILS(mln_session_create(model, &options.known, &session), MLN_BAD_ARGUMENT, "threads are too many");
    EXPECT(session == NULL);
}

static void a_model_describes_itself(const mln_model* model) {
    const mln_model_info* info = NULL;
    OK(mln_model_describe(model, &info));
    EXPECT(strcmp(info->name, "tiny") == 0 && strcmp(info->cpu, "some-cpu") == 0);
    EXPECT(info->entry == MLN_ENTRY_GRAPH && !info->has_device && info->asset_count == 0 && info->function_count == 0);
    EXPECT(info->dimension_count == 1 && strcmp(info->dimensions[0]->name, "batch") == 0);
    EXPECT(info->dimensions[0]->min == 0 && info->dimensions[0]->max == 64);

    const mln_graph_info* graph = NULL;
    OK(mln_model_find_graph(model, "model.twin", &graph));
    EXPECT(info->graph_count == 2 && graph == info->graphs[1] && strcmp(graph->name, "twin") == 0);
    OK(mln_model_find_graph(model, NULL, &graph));
    EXPECT(strcmp(graph->logical_name, "model.forward") == 0 && graph->input_count == 2 && graph->output_count == 2);
    const mln_port_info* x = graph->inputs[0];
    EXPECT(strcmp(x->name, "x") == 0 && strcmp(mln_dtype_name(x->dtype), "f32") == 0 && x->rank == 2);
    EXPECT(x->shape[0] == MLN_OPEN_EXTENT && x->bounds[0] == 64 && strcmp(x->extents[0], "batch") == 0);
    EXPECT(x->shape[1] == 3 && x->bounds[1] == 3 && x->scale_count == 0 && x->memory == MLN_MEMORY_HOST);
    EXPECT(graph->outputs[1]->rank == 0 && graph->outputs[1]->dtype == MLN_I64);
    FAILS(mln_model_find_graph(model, "decode", &graph), MLN_NOT_FOUND, "it has \"forward\", \"twin\"");
}

static void outputs_outlive_the_session_which_outlives_the_model(void) {
    mln_model* model = load("tiny.mln");
    mln_session* session = start(model, 0);
    mln_model_free(model);
    tiny_call call;
    prepare(&call);
    mln_array* outputs[2];
    OK(mln_session_run(session, NULL, call.inputs, 2, outputs, 2));
    OK(run(session, "twin", &call));
    EXPECT(memcmp(call.y, expected_y, sizeof expected_y) == 0 && call.calls == 2);
    EXPECT(call.outputs[0].rank == 2 && call.outputs[0].shape[1] == 3 && call.outputs[1].dtype == MLN_I64);

    mln_array needed[2];
    call.shape[0] = 17;
    OK(mln_session_signature(session, NULL, call.inputs, 2, needed, 2));
    EXPECT(needed[0].shape[0] == 17 && needed[0].bytes == 17 * 3 * sizeof(float) && needed[1].bytes == 8);
    OK(mln_session_free(session));

    EXPECT(outputs[0]->bytes == sizeof expected_y && memcmp(outputs[0]->data, expected_y, sizeof expected_y) == 0);
    EXPECT(outputs[0]->shape[0] == 2 && (uintptr_t)outputs[0]->data % MLN_ALIGNMENT == 0);
    EXPECT(*(int64_t*)outputs[1]->data == 1);
    mln_array_free(outputs[0]);
    mln_array_free(outputs[1]);
}

#define CALL_FAILS_AFTER(change, status, words) \
    prepare(&call);                             \
    change;                                     \
    FAILS(run(session, NULL, &call), status, words)

static void each_fault_of_an_array_has_its_status(mln_session* session) {
    static const int64_t transposed[] = {3, 2}, negative[] = {-2, -3}, large[] = {65, 3};
    static float many[65 * 3];
    tiny_call call;
    CALL_FAILS_AFTER(call.inputs[0].dtype = MLN_I32, MLN_WRONG_TYPE, "input \"x\" has the wrong type: it is i32");
    CALL_FAILS_AFTER(call.inputs[0].dtype = 99, MLN_WRONG_TYPE, "no type has the number 99");
    CALL_FAILS_AFTER(call.inputs[0].rank = 1, MLN_WRONG_SHAPE, "wrong rank");
    CALL_FAILS_AFTER(call.inputs[0].shape = transposed, MLN_WRONG_SHAPE, "axis 1 must be 3");
    CALL_FAILS_AFTER(call.inputs[0].shape = negative, MLN_WRONG_SHAPE, "negative extent");
    CALL_FAILS_AFTER(call.inputs[0] = ((mln_array){many, sizeof many, large, 2}), MLN_WRONG_SHAPE, "makes batch 65");
    CALL_FAILS_AFTER(call.inputs[0].bytes = 20, MLN_WRONG_SIZE, "wrong size: it has 20 bytes");
    CALL_FAILS_AFTER(call.outputs[0].bytes = 20, MLN_WRONG_SIZE, "output \"y\" has too little room");
    CALL_FAILS_AFTER(call.inputs[0].data = NULL, MLN_BAD_POINTER, "input \"x\" is null");
    CALL_FAILS_AFTER(call.inputs[0].data = (char*)many + 1, MLN_BAD_POINTER, "misaligned");
    CALL_FAILS_AFTER(call.outputs[0].data = call.x, MLN_BAD_POINTER, "overlaps input \"x\"");
    CALL_FAILS_AFTER(call.inputs[0].shape = NULL, MLN_BAD_ARGUMENT, "an array's shape is null");
    CALL_FAILS_AFTER(call.inputs[0].memory = 7, MLN_BAD_ARGUMENT, "an array's memory is 7");
    CALL_FAILS_AFTER(call.inputs[0].memory = MLN_MEMORY_DEVICE, MLN_BAD_ARGUMENT, "built for the CPU alone");
    CALL_FAILS_AFTER(call.ids[0] = 3, MLN_BAD_INDEX, "an index that is out of range");

    mln_array* outputs[2] = {call.inputs, call.inputs};
    prepare(&call);
    FAILS(mln_session_run(session, NULL, call.inputs, 1, outputs, 2), MLN_WRONG_COUNT, "takes 2, but got 1");
    EXPECT(outputs[0] == NULL && outputs[1] == NULL);
    FAILS(mln_session_run(session, NULL, call.inputs, 2, outputs, 1), MLN_WRONG_COUNT, "got room for 1");
    FAILS(mln_session_run_into(session, NULL, call.inputs, 2, call.outputs, 1), MLN_WRONG_COUNT, "got room for 1");
    FAILS(run(session, "decode", &call), MLN_NOT_FOUND, "no entrypoint \"decode\"");
    OK(run(session, NULL, &call));
    EXPECT(memcmp(call.y, expected_y, sizeof expected_y) == 0 && call.calls == 1);
}

static void a_graph_takes_and_gives_bytes(mln_session* session) {
    /* The id starts at byte 12, where no int64_t may. */
    const float x[3] = {1, 2, 3};
    const int64_t id = 2;
    char input[sizeof x + sizeof id + 1] = {0};
    memcpy(input, x, sizeof x);
    memcpy(input + sizeof x, &id, sizeof id);
    mln_buffer* output = NULL;
    OK(mln_session_invoke(session, input, 20, NULL, &output));
    EXPECT(output->size == 20 && memcmp(output->data, expected_y, sizeof x) == 0);
    mln_buffer_free(output);
    FAILS(mln_session_invoke(session, input, 21, NULL, &output), MLN_WRONG_SIZE, "takes 20 at batch = 1, and 40 at");
    EXPECT(output == NULL);
    OK(mln_session_invoke(session, NULL, 0, NULL, &output));
    EXPECT(output->size == sizeof(int64_t));
    mln_buffer_free(output);
}

static void null_is_refused_or_means_nothing(const mln_model* model, mln_session* session) {
    mln_model* loaded = NULL;
    const mln_model_info* info = NULL;
    const mln_asset_info* asset = NULL;
    mln_buffer* buffer = NULL;
    mln_array* array = NULL;
    FAILS(mln_model_load(NULL, NULL, &loaded), MLN_BAD_ARGUMENT, "the path is null");
    FAILS(mln_model_load("tiny.mln", NULL, NULL), MLN_BAD_ARGUMENT, "the place for the result is null");
    FAILS(mln_model_describe(NULL, &info), MLN_BAD_ARGUMENT, "the model is null");
    FAILS(mln_model_find_asset(model, NULL, &asset), MLN_BAD_ARGUMENT, "name is null");
    FAILS(mln_session_reset(NULL), MLN_BAD_ARGUMENT, "the session is null");
    FAILS(mln_session_run(session, NULL, NULL, 2, NULL, 2), MLN_BAD_ARGUMENT, "the list of outputs is null");
    FAILS(mln_session_invoke(session, NULL, 1, NULL, NULL), MLN_BAD_ARGUMENT, "the input is null");
    FAILS(mln_session_set_value(session, "", "x", 1), MLN_BAD_ARGUMENT, "must not be empty");
    FAILS(mln_session_save(session, NULL), MLN_BAD_ARGUMENT, "is null");
    FAILS(mln_device_array_create(model, MLN_F32, NULL, 0, &array), MLN_BAD_ARGUMENT, "has no device");
    FAILS(mln_device_array_upload(NULL, NULL), MLN_BAD_ARGUMENT, "is null");
    FAILS(mln_buffer_create(NULL, SIZE_MAX, &buffer), MLN_OUT_OF_MEMORY, "out of memory");
#ifndef __SANITIZE_ADDRESS__ /* Its operator new ends the program, and does not throw. */
    FAILS(mln_buffer_create(NULL, SIZE_MAX / 4, &buffer), MLN_OUT_OF_MEMORY, "out of memory");
#endif
    OK(mln_session_free(NULL));
    mln_model_free(NULL);
    mln_array_free(NULL);
    mln_buffer_free(NULL);
    mln_session_cancel(NULL);
    mln_cancel_flag_raise(NULL);
}

int main(void) {
    EXPECT(mln_runtime_version() == MLN_RUNTIME_VERSION);
    EXPECT(strcmp(mln_status_name(MLN_NEEDS_RESET), "MLN_NEEDS_RESET") == 0);
    EXPECT(strcmp(mln_status_name(-1), "unknown") == 0 && strcmp(mln_dtype_name(-1), "unknown") == 0);
    loading_says_what_is_wrong_with_a_file();
    outputs_outlive_the_session_which_outlives_the_model();

    mln_model* model = load("tiny.mln");
    mln_session* session = start(model, 1);
    options_may_be_of_a_later_release_unless_they_use_it(model);
    a_model_describes_itself(model);
    each_fault_of_an_array_has_its_status(session);
    a_graph_takes_and_gives_bytes(session);
    null_is_refused_or_means_nothing(model, session);
    OK(mln_session_free(session));
    mln_model_free(model);
    return 0;
}
