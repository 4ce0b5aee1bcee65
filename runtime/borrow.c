/* Memory that other code sees too: the caller's as buffers, ours as handles, and pinned host memory. */
#include "runtime/device.h"

#include <stdlib.h>

typedef struct gki_pinned {
    void *data;
    uintptr_t memory;
    struct gki_pinned *next;
} gki_pinned;

/* Memory with nothing in it may have no address, and a driver takes no such thing. */
static gk_buffer *empty_instead(gk_buffer *buffer) {
    gk_buffer *empty = gk_buffer_new(buffer->device, buffer->type, buffer->shape, NULL);
    free(buffer);
    return empty;
}

static gk_buffer *wrap(gk_buffer *buffer, void *handle, size_t offset, bool on_host) {
    if (!buffer || !buffer->bytes) return buffer ? empty_instead(buffer) : NULL;
    gk_device *device = buffer->device;
    const gki_sharing *sharing = device->driver->sharing;
    gki_storage storage = {.host_bytes = on_host ? buffer->bytes : 0};
    gk_status status = !handle                 ? gki_error("the memory to wrap is NULL")
                       : offset > SIZE_MAX / 2 ? gki_error("the offset %zu is too large for any memory", offset)
                       : on_host ? sharing->borrow_host(device->state, handle, buffer->bytes, &storage.place)
                                 : sharing->borrow(device->state, handle, offset, buffer->bytes, &storage.place);
    buffer->start.offset = offset;
    return gki_buffer_finish(buffer, status, storage);
}

gk_buffer *gk_buffer_wrap(gk_device *device, gk_type type, gk_shape shape, void *handle, size_t offset_bytes) {
    GKI_REQUIRE(device && gki_hold(device) == GK_OK, NULL);
    gk_buffer *buffer = wrap(gki_buffer_start(__func__, device, type, shape), handle, offset_bytes, false);
    gki_let_go(device, GK_OK);
    return buffer;
}

gk_buffer *gk_buffer_wrap_host(gk_device *device, gk_type type, gk_shape shape, void *data) {
    GKI_REQUIRE(device, NULL);
    if (!device->info.is_cpu && device->info.target != GK_CUDA) {
        gki_error("gk_buffer_wrap_host: %s (%s) cannot work on host memory; copy it into a buffer", device->info.id,
                  device->info.name);
        return NULL;
    }
    if (gki_hold(device) != GK_OK) return NULL;
    gk_buffer *buffer = wrap(gki_buffer_start(__func__, device, type, shape), data, 0, true);
    gki_let_go(device, GK_OK);
    return buffer;
}

void *gk_buffer_handle(const gk_buffer *buffer, size_t *offset_bytes) {
    GKI_REQUIRE(buffer, NULL);
    gki_address start = buffer->start;
    if (buffer->device->info.target == GK_CUDA) start = (gki_address){start.memory + start.offset, 0};
    if (start.offset && !offset_bytes) {
        gki_error("gk_buffer_handle: the buffer starts %zu bytes into its cl_mem, so the offset must be taken too",
                  start.offset);
        return NULL;
    }
    if (offset_bytes) *offset_bytes = start.offset;
    return (void *)start.memory; /* NOLINT(performance-no-int-to-ptr) */
}

/* The list ends with NULL. */
static void free_views(void *views) {
    for (gk_buffer **view = views; view && *view; view++) gk_buffer_free(*view);
    free(views);
}

static bool take_addresses(gk_device *device, size_t count, gk_buffer *const buffers[], gk_buffer *views[],
                           uint64_t addresses[]) {
    for (size_t i = 0; i < count; i++) {
        if (buffers[i] && buffers[i]->device != device)
            return gki_error("gk_buffer_of_pointers: buffer %zu is of another device", i) == GK_OK;
        if (!(views[i] = gk_buffer_view(buffers[i], GK_UCHAR, GK_SHAPE(0), 0))) return false;
        addresses[i] = (uintptr_t)gk_buffer_handle(views[i], NULL);
    }
    return true;
}

gk_buffer *gk_buffer_of_pointers(gk_device *device, size_t count, gk_buffer *const buffers[]) {
    GKI_REQUIRE(device && (buffers || !count), NULL);
    if (device->info.target != GK_CUDA) {
        gki_error("gk_buffer_of_pointers: OpenCL's buffers have no addresses; pass one buffer, and offsets into it");
        return NULL;
    }
    gk_buffer **views = count < SIZE_MAX ? calloc(count + 1, sizeof *views) : NULL, *table = NULL;
    uint64_t *addresses = views ? calloc(count + 1, sizeof *addresses) : NULL;
    if (!addresses)
        gki_out_of_memory();
    else if (take_addresses(device, count, buffers, views, addresses))
        table = gk_buffer_new(device, GK_ULONG, GK_SHAPE((int64_t)count), addresses);
    free(addresses);
    if (table) {
        table->storage->finish = free_views;
        table->storage->data = views;
    } else {
        free_views(views);
    }
    return table;
}

void *gk_pinned_new(gk_device *device, size_t bytes) {
    GKI_REQUIRE(device && gki_hold(device) == GK_OK, NULL);
    gki_pinned *pinned = calloc(1, sizeof *pinned);
    void *data = NULL;
    if (!pinned) {
        gki_out_of_memory();
    } else if (device->driver->sharing->pin(device->state, bytes ? bytes : 1, &data, &pinned->memory) == GK_OK) {
        pinned->data = data;
        pinned->next = device->pinned;
        device->pinned = pinned;
        device->users++;
    } else {
        free(pinned);
    }
    gki_let_go(device, GK_OK);
    return data;
}

void gk_pinned_free(gk_device *device, void *data) {
    if (!device || !data) return;
    gki_hold_anyway(device);
    gki_pinned **link = &device->pinned;
    while (*link && (*link)->data != data) link = &(*link)->next;
    gki_pinned *pinned = *link;
    if (!pinned) {
        gki_let_go(device, gki_error("gk_pinned_free: this is not from gk_pinned_new on this device"));
        return;
    }
    *link = pinned->next;
    gki_wait_for_streams(device);
    device->driver->sharing->unpin(device->state, data, pinned->memory);
    free(pinned);
    gki_drop(device);
}
