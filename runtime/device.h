/* Devices and their memory, inside the runtime. Every function here but the first two is called with the device held.
 */
#ifndef GK_RUNTIME_DEVICE_H
#define GK_RUNTIME_DEVICE_H

#include "runtime/driver.h"
#include "support/system.h"

/* A piece of scratch memory. Work runs in order, so the next launch can reuse it without a wait. */
typedef struct gki_scratch {
    uintptr_t memory;
    size_t bytes;
    struct gki_scratch *next;
} gki_scratch;

struct gk_device {
    const gki_driver *driver;
    void *state;
    gk_device_info info;
    gki_lock *lock;
    int depth;    /* how often the lock is held */
    size_t users; /* its opener, its buffers and its modules */
    gki_scratch *idle, *in_use;
    struct gki_program *unchecked; /* those that may have left a fault since the last look */
    char *orphaned_fault;          /* one whose module was freed before anyone waited */
    gk_launch_report *report;
    void *report_data;
};

struct gk_buffer {
    gk_device *device;
    gk_type type;
    gk_shape shape;
    size_t bytes;
    uintptr_t memory;
};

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
void gki_free_idle_scratch(gk_device *device, size_t at_least_bytes);

/* Reads after earlier work, and reports that work's faults. */
gk_status gki_read_memory(gk_device *device, gki_address from, void *data, size_t bytes);

/* program.c: reports the first fault that finished work has left. */
gk_status gki_collect_faults(gk_device *device);

/* cache.c: builds a source, or loads it from the disk cache. */
void *gki_build_cached(gk_device *device, const char *source, gki_build_options options);

#endif
