/* client X.mln INPUT [NAME VALUE]... prints what an application emits for a file, or else what it returns. */
#include <mln/c/runtime.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int status) {
    if (status == MLN_OK) return;
    fprintf(stderr, "%s: %s\n", mln_status_name(status), mln_last_error());
    exit(1);
}

static mln_buffer* read_file(const char* path) {
    mln_buffer* bytes;
    FILE* const file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0) exit(1);
    check(mln_buffer_create(NULL, (size_t)ftell(file), &bytes));
    rewind(file);
    if (fread(bytes->data, 1, bytes->size, file) != bytes->size) exit(1);
    fclose(file);
    return bytes;
}

static int print(void* pieces, const void* data, size_t size) {
    ++*(int*)pieces;
    return fwrite(data, 1, size, stdout) != size;
}

int main(int count, char** words) {
    mln_model* model;
    mln_session* session;
    mln_buffer *input = read_file(words[2]), *output;
    int pieces = 0;
    const mln_invoke_options options = {.size = sizeof options, .stream = print, .user = &pieces};

    check(mln_model_load(words[1], NULL, &model));
    check(mln_session_create(model, NULL, &session));
    for (int at = 3; at + 1 < count; at += 2)
        check(mln_session_set_value(session, words[at], words[at + 1], strlen(words[at + 1])));
    check(mln_session_invoke(session, input->data, input->size, &options, &output));
    if (pieces == 0) print(&pieces, output->data, output->size);

    mln_buffer_free(input);
    mln_buffer_free(output);
    mln_session_free(session);
    mln_model_free(model);
    return 0;
}
