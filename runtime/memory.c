/* Buffers, and the pool of scratch memory. */
#include "runtime/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No allocation is empty, and an atomic on a last, narrow element has its whole word. */
enum { GRANULE = 256, LARGE_SCRATCH = 1 << 20 };

static size_t padded(size_t bytes) { return bytes ? (bytes + GRANULE - 1) / GRANULE * GRANULE : GRANULE; }

gk_status gki_array_bytes(const char *what, size_t element_bytes, const gk_shape *shape, size_t *bytes) {
    bool overflow = false, empty = false;
    if (shape->rank < 0 || shape->rank > GK_MAX_RANK)
        return gki_error("%s has %d axes, but the limit is %d", what, shape->rank, GK_MAX_RANK);
    *bytes = element_bytes;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->extents[axis] < 0)
            return gki_error("%s has the negative extent %lld", what, (long long)shape->extents[axis]);
        overflow |= __builtin_mul_overflow(*bytes, (size_t)shape->extents[axis], bytes);
        empty |= shape->extents[axis] == 0;
    }
    return !empty && (overflow || *bytes > SIZE_MAX / 2) ? gki_error("%s is too large for any memory", what) : GK_OK;
}

gk_status gki_allocate_memory(gk_device *device, size_t bytes, uintptr_t *memory) {
    const gk_device_info *info = &device->info;
    /* NVIDIA's OpenCL allocates well past the quarter of its memory that it promises. */
    uint64_t limit = info->is_cpu ? info->largest_buffer_bytes : info->memory_bytes;
    if (bytes <= limit && device->driver->allocate(device->state, padded(bytes), memory) == GK_OK) return GK_OK;
    gki_free_idle_scratch(device, 0);
    if (bytes <= limit && device->driver->allocate(device->state, padded(bytes), memory) == GK_OK) return GK_OK;
    return gki_error("out of device memory: %s cannot give %.1f MiB more (one array can have %.0f MiB). Free some "
                     "buffers, or use smaller arrays",
                     info->id, (double)bytes / (1 << 20), (double)limit / (1 << 20));
}

void gki_free_idle_scratch(gk_device *device, size_t at_least_bytes) {
    for (gki_scratch **link = &device->idle; *link;) {
        gki_scratch *piece = *link;
        if (piece->bytes < at_least_bytes) {
            link = &piece->next;
            continue;
        }
        *link = piece->next;
        device->driver->release(device->state, piece->memory);
        free(piece);
    }
}

/* Small pieces come in powers of two, so that few are ever kept. A large one that fits nothing replaces the others. */
gk_status gki_take_scratch(gk_device *device, size_t bytes, uintptr_t *memory) {
    gki_scratch **best = NULL, *piece = NULL;
    size_t size = bytes < LARGE_SCRATCH ? GRANULE : padded(bytes);
    while (size < bytes) size *= 2;
    for (gki_scratch **link = &device->idle; *link; link = &(*link)->next)
        if ((*link)->bytes >= size && (*link)->bytes / 2 < size && (!best || (*link)->bytes < (*best)->bytes))
            best = link;
    if (best) {
        piece = *best;
        *best = piece->next;
    } else {
        if (size > LARGE_SCRATCH) gki_free_idle_scratch(device, size / 2);
        if (!(piece = calloc(1, sizeof *piece))) return gki_out_of_memory();
        piece->bytes = size;
        if (gki_allocate_memory(device, size, &piece->memory) != GK_OK) {
            free(piece);
            return GK_FAILED;
        }
    }
    piece->next = device->in_use;
    device->in_use = piece;
    *memory = piece->memory;
    return GK_OK;
}

void gki_return_scratch(gk_device *device, const gki_scratch *mark) {
    while (device->in_use != mark) {
        gki_scratch *piece = device->in_use;
        device->in_use = piece->next;
        piece->next = device->idle;
        device->idle = piece;
    }
}

gk_status gki_read_memory(gk_device *device, gki_address from, void *data, size_t bytes) {
    gk_status status =
        bytes ? device->driver->read(device->state, from, data, bytes) : device->driver->wait(device->state);
    return status == GK_OK ? gki_collect_faults(device) : GK_FAILED;
}

static gk_status fill(gk_buffer *buffer, const void *data) {
    const gk_device *device = buffer->device;
    gki_address start = {buffer->memory, 0};
    if (!data || !buffer->bytes) return device->driver->zero(device->state, start, padded(buffer->bytes));
    return device->driver->write(device->state, start, data, buffer->bytes);
}

gk_buffer *gk_buffer_new(gk_device *device, gk_type type, gk_shape shape, const void *data) {
    size_t bytes = 0;
    GKI_REQUIRE(device, NULL);
    if (!gk_type_size(type)) gki_error("gk_buffer_new: %u is no element type", type);
    if (!gk_type_size(type) ||
        gki_array_bytes("gk_buffer_new: the shape", gk_type_size(type), &shape, &bytes) != GK_OK ||
        gki_hold(device) != GK_OK)
        return NULL;
    gk_buffer *buffer = malloc(sizeof *buffer);
    if (buffer) *buffer = (gk_buffer){device, type, shape, bytes};
    gk_status status = buffer ? gki_allocate_memory(device, bytes, &buffer->memory) : gki_out_of_memory();
    if (buffer && status == GK_OK && (status = fill(buffer, data)) != GK_OK)
        device->driver->release(device->state, buffer->memory);
    device->users += status == GK_OK;
    if (gki_let_go(device, status) == GK_OK) return buffer;
    free(buffer);
    return NULL;
}

void gk_buffer_free(gk_buffer *buffer) {
    if (buffer) {
        gki_hold_anyway(buffer->device);
        buffer->device->driver->release(buffer->device->state, buffer->memory);
        gki_drop(buffer->device);
    }
    free(buffer);
}

gk_type gk_buffer_type(const gk_buffer *buffer) { return buffer ? buffer->type : GK_NO_TYPE; }

gk_shape gk_buffer_shape(const gk_buffer *buffer) { return buffer ? buffer->shape : (gk_shape){0}; }

size_t gk_buffer_bytes(const gk_buffer *buffer) { return buffer ? buffer->bytes : 0; }

gk_status gk_buffer_read(const gk_buffer *buffer, void *data, size_t bytes) {
    GKI_REQUIRE(buffer && (data || !bytes), GK_FAILED);
    if (bytes > buffer->bytes)
        return gki_error("gk_buffer_read: %zu bytes are wanted, but the buffer has %zu", bytes, buffer->bytes);
    if (gki_hold(buffer->device) != GK_OK) return GK_FAILED;
    return gki_let_go(buffer->device, gki_read_memory(buffer->device, (gki_address){buffer->memory, 0}, data, bytes));
}

gk_status gk_buffer_write(gk_buffer *buffer, const void *data, size_t bytes) {
    GKI_REQUIRE(buffer && (data || !bytes), GK_FAILED);
    gk_device *device = buffer->device;
    if (bytes > buffer->bytes)
        return gki_error("gk_buffer_write: %zu bytes are given, but the buffer has %zu", bytes, buffer->bytes);
    if (gki_hold(device) != GK_OK) return GK_FAILED;
    return gki_let_go(
        device, bytes ? device->driver->write(device->state, (gki_address){buffer->memory, 0}, data, bytes) : GK_OK);
}

gk_status gk_buffer_copy(gk_buffer *to, const gk_buffer *from) {
    GKI_REQUIRE(to && from, GK_FAILED);
    gk_device *device = to->device;
    if (from->device != device) return gki_error("gk_buffer_copy: the buffers are on different devices");
    if (from->bytes != to->bytes)
        return gki_error("gk_buffer_copy: the buffers have %zu and %zu bytes", to->bytes, from->bytes);
    if (to == from || !to->bytes) return GK_OK;
    if (gki_hold(device) != GK_OK) return GK_FAILED;
    return gki_let_go(device, device->driver->copy(device->state, (gki_address){to->memory, 0},
                                                   (gki_address){from->memory, 0}, to->bytes));
}
