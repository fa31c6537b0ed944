/* Calls a model called net, which has one dimension, one input and one output.
   Usage: caller BATCH INPUT_FILE [FAULT]. It prints the output's bytes, and exits with the model's status. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net.h"

static char workspace[NET_FORWARD_WORKSPACE_BYTES(1) + 1] __attribute__((aligned(MLN_ALIGNMENT)));
static int64_t input[1 << 14];
static float output[1 << 16];

enum { CANNOT_READ = 100 };

int main(int count, char** words) {
    const char* fault = count > 3 ? words[3] : "";
    const int64_t batch = atoi(words[1]);
    const void* inputs[] = {input};
    void* outputs[] = {output};
    mln_context context = {0};
    int status = MLN_OK;

    FILE* file = fopen(words[2], "rb");
    if (!file || fread(input, 1, sizeof input, file) == 0) return CANNOT_READ;
    fclose(file);
    memset(workspace, 0xff, sizeof workspace);
    memset(output, 0xff, sizeof output);

    context.size = strcmp(fault, "small context") == 0 ? sizeof(size_t) : sizeof context;
    if (strcmp(fault, "null input") == 0) inputs[0] = NULL;
    if (strcmp(fault, "null output") == 0) outputs[0] = NULL;
    if (strcmp(fault, "no init") != 0) status = net_init(&context);
    if (status != MLN_OK) return status;
    status = net_forward(strcmp(fault, "null context") == 0 ? NULL : &context, &batch, inputs, outputs, NULL,
                         workspace + (strcmp(fault, "misaligned workspace") == 0));
    if (status == MLN_OK) fwrite(output, 1, net_forward_output_bytes(0, &batch), stdout);
    return status;
}
