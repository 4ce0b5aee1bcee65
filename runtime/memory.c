/* Allocating device memory, and each stream's pool of scratch. */
#include "runtime/device.h"

#include <stdlib.h>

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
    for (gk_stream *stream = &device->first; stream; stream = stream->next) gki_free_idle_scratch(stream, 0);
    if (bytes <= limit && device->driver->allocate(device->state, padded(bytes), memory) == GK_OK) return GK_OK;
    return gki_error("out of device memory: %s cannot give %.1f MiB more (one array can have %.0f MiB). Free some "
                     "buffers, or use smaller arrays",
                     info->id, (double)bytes / (1 << 20), (double)limit / (1 << 20));
}

void gki_free_idle_scratch(gk_stream *stream, size_t at_least_bytes) {
    gk_device *device = stream->device;
    for (gki_scratch **link = &stream->idle; *link;) {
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
    device->trace.is_spoiled = true;
    while (size < bytes) size *= 2;
    for (gki_scratch **link = &device->stream->idle; *link; link = &(*link)->next)
        if ((*link)->bytes >= size && (*link)->bytes / 2 < size && (!best || (*link)->bytes < (*best)->bytes))
            best = link;
    if (best) {
        piece = *best;
        *best = piece->next;
    } else {
        if (size > LARGE_SCRATCH) gki_free_idle_scratch(device->stream, size / 2);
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
        piece->next = device->stream->idle;
        device->stream->idle = piece;
    }
}

gk_status gki_read_memory(gk_device *device, gki_address from, void *data, size_t bytes) {
    gk_status status =
        bytes ? device->driver->read(device->state, from, data, bytes) : device->driver->wait(device->state);
    return status == GK_OK ? gki_collect_faults(device) : GK_FAILED;
}
