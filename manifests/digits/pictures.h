/* What the two example programs share: reading pictures, and printing them with their answers. */
#ifndef PICTURES_H
#define PICTURES_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 8, CLASSES = 10, MAX_PICTURES = 256, PICTURES_PER_LINE = 10, MAX_LINE = 1024 };

static const char shades[] = ".-+*#"; /* evenly spaced from 0 to 1 */

static char pictures[MAX_PICTURES][SIDE][SIDE];
static float images[MAX_PICTURES][SIDE][SIDE];
static float logits[MAX_PICTURES][CLASSES];

/* Reports a problem with a line of the file, or with all of it if the line is 0. */
static void fail(const char* path, int line, const char* problem) {
    if (line > 0) {
        fprintf(stderr, "%s:%d: error: %s\n", path, line, problem);
    } else {
        fprintf(stderr, "%s: error: %s\n", path, problem);
    }
    exit(EXIT_FAILURE);
}

/* Fills `pictures` and `images`, and returns how many there are. Blank lines and // comments are passed over. */
static int read_pictures(const char* path) {
    FILE* file = fopen(path, "r");
    if (!file) fail(path, 0, strerror(errno));
    char text[MAX_LINE];
    int rows = 0;
    for (int line = 1; fgets(text, sizeof text, file); ++line) {
        const size_t length = strcspn(text, "\r\n");
        if (length == 0 || strncmp(text, "//", 2) == 0) continue;
        if (length != SIDE || strspn(text, shades) != SIDE) fail(path, line, "a row must be 8 of the shades .-+*#");
        if (rows == MAX_PICTURES * SIDE) fail(path, line, "there are more than 256 pictures");
        for (int column = 0; column < SIDE; ++column) {
            const float shade = (float)(strchr(shades, text[column]) - shades);
            pictures[rows / SIDE][rows % SIDE][column] = text[column];
            images[rows / SIDE][rows % SIDE][column] = shade / (float)(strlen(shades) - 1);
        }
        ++rows;
    }
    fclose(file);
    if (rows == 0) fail(path, 0, "there are no pictures");
    if (rows % SIDE != 0) fail(path, 0, "the last picture has fewer than 8 rows");
    return rows / SIDE;
}

static int answer(int picture) {
    int best = 0;
    for (int digit = 1; digit < CLASSES; ++digit) {
        if (logits[picture][digit] > logits[picture][best]) best = digit;
    }
    return best;
}

/* Prints the pictures from `first` up to `end` side by side, each above its answer. */
static void print_pictures(int first, int end) {
    for (int row = 0; row < SIDE; ++row) {
        for (int picture = first; picture < end; ++picture) printf("  %.*s", SIDE, pictures[picture][row]);
        printf("\n");
    }
    for (int picture = first; picture < end; ++picture) printf("     %d    ", answer(picture));
    printf("\n");
}

/* The whole program. `run_model` fills `logits` from `images`, and returns 0 or the model's error. */
static int classify(int argc, char** argv, int (*run_model)(int batch)) {
    if (argc != 2) {
        fprintf(stderr, "usage: classify PICTURES.txt\n");
        return 2;
    }
    const int count = read_pictures(argv[1]);
    const int status = run_model(count);
    if (status != 0) {
        fprintf(stderr, "error: the model returned status %d, which digits.h explains\n", status);
        return EXIT_FAILURE;
    }
    for (int first = 0; first < count; first += PICTURES_PER_LINE) {
        print_pictures(first, count - first < PICTURES_PER_LINE ? count : first + PICTURES_PER_LINE);
    }
    return EXIT_SUCCESS;
}

#endif
