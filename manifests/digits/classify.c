/* Classifies a file of 8 x 8 pictures as one batch. Plain C99 that links with nothing but digits.o. */
#include <stdint.h>
#include <stdlib.h>

#include "digits.h"
#include "pictures.h"

/* Fills `logits` from `images`, and returns MLN_OK or one of the errors in digits.h. */
static int run_model(int batch) {
    mln_context context = {0};
    context.size = sizeof context;
    int status = digits_init(&context);
    if (status != MLN_OK) return status;

    /* C99 has no aligned allocation, so take a little more and skip to the boundary. */
    const int64_t dimensions[] = {batch};
    char* memory = malloc(digits_forward_workspace_bytes(&context, dimensions) + MLN_ALIGNMENT);
    if (!memory) return MLN_BAD_POINTER;
    void* workspace = memory + -(uintptr_t)memory % MLN_ALIGNMENT;

    const void* inputs[] = {images};
    void* outputs[] = {logits};
    status = digits_forward(&context, dimensions, inputs, outputs, NULL, workspace);
    free(memory);
    return status;
}

int main(int argc, char** argv) {
    return classify(argc, argv, run_model);
}
