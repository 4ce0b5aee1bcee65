/* What the runtime asks of CUDA and of OpenCL. A driver sees source text and arguments, never a tree.
 *
 * Each function that can fail leaves its message in gk_error(). All but `list`, `open`, `adopt` and `close` are called
 * between `enter` and `leave`, by one thread at a time. */
#ifndef GK_RUNTIME_DRIVER_H
#define GK_RUNTIME_DRIVER_H

#include "support/error.h"

#include <gk/runtime.h>

enum { GKI_MAX_DEVICES = 64, GKI_MAX_ARGUMENTS = 512 };

/* A place in a device's memory. */
typedef struct gki_address {
    uintptr_t memory;
    size_t offset;
} gki_address;

/* From malloc. */
typedef struct gki_bytes {
    void *data;
    size_t size;
} gki_bytes;

typedef struct gki_build_options {
    bool fast_math;
} gki_build_options;

typedef struct gki_function {
    void *handle;
    int max_threads;
    size_t static_shared_bytes, allowed_shared_bytes;
} gki_function;

/* Arguments, in the order that backends/unit.h gives. */
typedef struct gki_launch {
    uint64_t blocks[3], threads[3];
    size_t shared_bytes; /* all that is sized at launch */
    size_t count;
    void *values[GKI_MAX_ARGUMENTS]; /* NULL for an OpenCL shared array */
    size_t sizes[GKI_MAX_ARGUMENTS];
} gki_launch;

/* Memory that the caller owns, once a driver has checked it. */
typedef struct gki_borrowed {
    uintptr_t memory;
    gki_address identity; /* the same for every handle on these bytes, so that overlaps are seen */
    bool is_retained, is_read_only;
} gki_borrowed;

/* Contexts, streams, events and memory that other code sees too. Handles are the vendor's. */
typedef struct gki_sharing {
    void *(*context)(void *state);
    void *(*stream)(void *state);
    void (*select)(void *state, void *stream); /* for all later work */
    gk_status (*new_stream)(void *state, void **stream);
    gk_status (*adopt_stream)(void *state, void *stream, bool *is_retained);
    void (*free_stream)(void *state, void *stream);

    gk_status (*record)(void *state, void **event);
    gk_status (*follow)(void *state, void *event);
    gk_status (*wait_for_event)(void *state, void *event);
    bool (*is_done)(void *state, void *event);
    gk_status (*seconds)(void *state, void *start, void *end, double *seconds);
    void (*free_event)(void *state, void *event);

    /* Waits for a stream or an event if it can, reports nothing, and needs no `enter`: other threads work on. */
    void (*pause)(void *state, void *stream, void *event);

    gk_status (*borrow)(void *state, void *handle, size_t offset, size_t bytes, gki_borrowed *borrowed);
    gk_status (*borrow_host)(void *state, void *data, size_t bytes, gki_borrowed *borrowed);
    void (*update_host)(void *state, uintptr_t memory, size_t bytes);

    gk_status (*pin)(void *state, size_t bytes, void **data, uintptr_t *memory);
    void (*unpin)(void *state, void *data, uintptr_t memory);
    gk_status (*start_write)(void *state, gki_address to, const void *data, size_t bytes);
    gk_status (*start_read)(void *state, gki_address from, void *data, size_t bytes);
} gki_sharing;

typedef struct gki_driver {
    const char *name;
    size_t (*list)(gk_device_info infos[GKI_MAX_DEVICES]);
    void *(*open)(size_t index, gk_device_info *info);
    void (*close)(void *state);
    gk_status (*enter)(void *state);
    void (*leave)(void *state);

    gk_status (*allocate)(void *state, size_t bytes, uintptr_t *memory);
    void (*release)(void *state, uintptr_t memory);
    gk_status (*write)(void *state, gki_address to, const void *data, size_t bytes); /* waits */
    gk_status (*read)(void *state, gki_address from, void *data, size_t bytes);      /* waits */
    gk_status (*copy)(void *state, gki_address to, gki_address from, size_t bytes);
    gk_status (*zero)(void *state, gki_address to, size_t bytes);
    gk_status (*wait)(void *state);

    /* Building gives a program, and a binary that `load` takes later. That may be empty. */
    void *(*build)(void *state, const char *source, gki_build_options options, gki_bytes *binary);
    void *(*load)(void *state, gki_bytes binary, gki_build_options options);
    void (*unload)(void *state, void *program);
    gk_status (*find)(void *state, void *program, const char *symbol, gki_function *function);
    void (*forget)(void *state, gki_function *function);
    gk_status (*launch)(void *state, gki_function *function, gki_launch *launch);

    /* As `open`, in the caller's context. It finds the device's index. */
    void *(*adopt)(void *context, void *stream, size_t *index, gk_device_info *info);
    const gki_sharing *sharing;
} gki_driver;

extern const gki_driver gki_cuda_driver, gki_opencl_driver;
extern const gki_sharing gki_cuda_sharing, gki_opencl_sharing;

/* Builds a cubin, or PTX, with no GPU and no driver. */
bool gki_cuda_compile(const char *source, int architecture, bool as_ptx, gki_build_options options, gki_bytes *binary);

/* A library's functions go in a struct with one member for each. These make its members, and the code that fills it. */
#define GKI_TEXT_OF(name) #name
#define GKI_FUNCTION_MEMBER(name) __typeof__(name) *(name);
#define GKI_FIND_FUNCTION(name) &&gki_find_function(library, GKI_TEXT_OF(name), &api->name)

#endif
