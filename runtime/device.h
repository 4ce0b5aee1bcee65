/* Devices and their memory, inside the runtime. Every function here but the first two is called with the device held.
 */
#ifndef GK_RUNTIME_DEVICE_H
#define GK_RUNTIME_DEVICE_H

#include "runtime/driver.h"
#include "support/system.h"

#include <gk/interop.h>

/* A piece of scratch memory. It belongs to one stream, whose next launch can so reuse it without a wait. */
typedef struct gki_scratch {
    uintptr_t memory;
    size_t bytes;
    struct gki_scratch *next;
} gki_scratch;

/* Where a program's kernels leave a fault on one stream. */
typedef struct gki_watch {
    struct gki_program *program;
    gk_stream *stream;
    uintptr_t memory;
    bool is_pending; /* a kernel has been given it since the last look */
    struct gki_watch *next;
} gki_watch;

struct gk_stream {
    gk_device *device;
    void *handle;
    bool is_owned;
    gki_scratch *idle;
    gki_watch *watches;
    gk_stream *next;
    char orphaned_fault[1024]; /* one whose module or stream was freed before anyone waited. Keeping it cannot fail */
};

typedef struct gki_replay gki_replay;

/* What the running call's plan has done so far. */
typedef struct gki_trace {
    gki_replay **replay; /* where its first launch is kept, unless it is spoiled */
    size_t parameter_count, launches;
    uint64_t looked_at; /* a bit for each argument whose value it has used */
    bool is_spoiled;    /* it depends on more than its arguments, or passes on what is not one of them */
} gki_trace;

struct gk_device {
    const gki_driver *driver;
    void *state;
    gk_device_info info;
    gki_lock *lock;
    int depth;                  /* how often the lock is held */
    size_t users;               /* its opener, and every object that was made on it */
    size_t index;               /* among its driver's */
    gk_stream first, *stream;   /* its own, which heads the list; and that of the thread which holds it */
    struct gki_choice *choices; /* of the threads that use another than the first */
    struct gki_pinned *pinned;
    gki_scratch *in_use;
    gki_trace trace;
    gk_launch_report *report;
    void *report_data;
};

/* The memory under a buffer and its views. */
typedef struct gki_storage {
    gki_borrowed place;
    size_t users;
    size_t host_bytes;          /* if it is the caller's host memory */
    void (*finish)(void *data); /* called once the device is done with it, and not held */
    void *data;
} gki_storage;

struct gk_buffer {
    gk_device *device;
    gk_type type;
    gk_shape shape;
    size_t bytes;
    gki_address start;
    gki_storage *storage;
};

/* Equal for the same byte, whichever buffer it is reached through. */
static inline gki_address gki_identity(const gk_buffer *buffer) {
    gki_address base = buffer->storage->place.identity;
    return (gki_address){base.memory, base.offset + buffer->start.offset};
}

static inline bool gki_addresses_overlap(gki_address a, size_t a_bytes, gki_address b, size_t b_bytes) {
    return a_bytes && b_bytes && a.memory == b.memory && a.offset < b.offset + b_bytes && b.offset < a.offset + a_bytes;
}

static inline bool gki_buffers_overlap(const gk_buffer *a, const gk_buffer *b) {
    return gki_addresses_overlap(gki_identity(a), a->bytes, gki_identity(b), b->bytes);
}

/* Takes the device for this thread. If that fails, it is not held. */
gk_status gki_hold(gk_device *device);

/* The same for freeing, which goes ahead even if the driver has died. */
void gki_hold_anyway(gk_device *device);

/* Gives the status back, so that a function can end with it. */
gk_status gki_let_go(gk_device *device, gk_status status);

/* Lets go, and stops using the device, which closes if this was its last user. */
void gki_drop(gk_device *device);

/* The bytes of an array, or an error that names `what`. */
gk_status gki_array_bytes(const char *what, size_t element_bytes, const gk_shape *shape, size_t *bytes);

gk_status gki_allocate_memory(gk_device *device, size_t bytes, uintptr_t *memory);
gk_status gki_take_scratch(gk_device *device, size_t bytes, uintptr_t *memory);

/* Gives back all the scratch that was taken since `in_use` was `mark`. */
void gki_return_scratch(gk_device *device, const gki_scratch *mark);
void gki_free_idle_scratch(gk_stream *stream, size_t at_least_bytes);

/* Checks the type and the shape, and makes a buffer with no storage yet. `function` is for messages. */
gk_buffer *gki_buffer_start(const char *function, gk_device *device, gk_type type, gk_shape shape);

/* Gives it a copy of the storage, and returns it; or frees both, if there is no memory or `status` is a failure. */
gk_buffer *gki_buffer_finish(gk_buffer *buffer, gk_status status, gki_storage storage);

/* Reads after earlier work, and reports that work's faults. */
gk_status gki_read_memory(gk_device *device, gki_address from, void *data, size_t bytes);

/* stream.c */
gk_stream *gki_chosen_stream(gk_device *device);
void gki_select_stream(gk_device *device, gk_stream *stream);

/* Reports no faults. It goes before freeing whatever work on any stream may still use. */
gk_status gki_wait_for_streams(gk_device *device);

/* faults.c. Reports the first fault that finished work has left on the stream in use. */
gk_status gki_collect_faults(gk_device *device);

/* Frees the watches of the stream in use: a program's, or with NULL all. Their fault goes to `heir`'s next wait. */
void gki_drop_watches(gk_device *device, const struct gki_program *program, gk_stream *heir);

/* cache.c: the bytes that were stored for a source, to be freed by the caller; or none. */
gki_bytes gki_cache_get(const gk_device *device, const char *source, gki_build_options options);
void gki_cache_put(const gk_device *device, const char *source, gki_build_options options, gki_bytes binary);

/* Builds a source, or loads it from the disk cache. */
void *gki_build_cached(gk_device *device, const char *source, gki_build_options options);

#endif
