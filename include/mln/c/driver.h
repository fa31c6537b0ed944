/* How a model with CUDA kernels reaches the GPU. The NAME.h of such a model repeats this text. */
#ifndef MLN_C_DRIVER_H
#define MLN_C_DRIVER_H

#include <stddef.h>
#include <stdint.h>

/* An input or output that is on the device starts at a multiple of this. */
#define MLN_DEVICE_ALIGNMENT 16

/* What an entrypoint returns when a function of the driver table has failed. */
enum { MLN_DEVICE_ERROR = 6 };

typedef struct mln_device_kernel {
    const char* name;        /* its entry in the image */
    uint32_t block[3];       /* threads along x, y and z */
    uint32_t shared_bytes;   /* dynamic shared memory; more than 48 KiB must be allowed first */
    uint32_t argument_count; /* each takes 8 bytes */
} mln_device_kernel;

/* Exported as the constant NAME_device_code. */
typedef struct mln_device_code {
    const void* image;  /* PTX, or the simulator's host code; a zero byte follows it */
    size_t image_bytes; /* without that byte */
    const mln_device_kernel* kernels;
    size_t kernel_count;
    size_t weight_offset; /* the part of the context's weights that the caller copies to the device */
    size_t weight_bytes;
} mln_device_code;

typedef enum mln_copy_kind { MLN_HOST_TO_DEVICE, MLN_DEVICE_TO_HOST, MLN_DEVICE_TO_DEVICE } mln_copy_kind;

/* mln_context.driver points to one. Its functions put work on one stream, in order, and return 0 or an error.
   Zero it and set every field. Later releases only add fields at the end. */
typedef struct mln_driver {
    size_t size; /* sizeof(mln_driver) */
    void* self;  /* handed to the functions */
    /* `kernel` is a position in NAME_device_code.kernels. No extent of the grid is 0. */
    int (*launch)(void* self, size_t kernel, const uint32_t grid[3], const uint64_t* arguments);
    /* When it returns, it has finished with the host's memory. `bytes` is not 0, and the two sides do not overlap. */
    int (*copy)(void* self, void* to, const void* from, size_t bytes, mln_copy_kind kind);
    /* Sets device memory to zeros. */
    int (*clear)(void* self, void* memory, size_t bytes);
    const void* weights; /* on the device, as is the workspace; both start at a multiple of MLN_ALIGNMENT */
    void* workspace;     /* NAME_ENTRY_device_workspace_bytes says how large */
} mln_driver;

#endif
