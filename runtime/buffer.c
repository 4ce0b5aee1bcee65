/* Buffers and their views, and copies to, from and between them. */
#include "runtime/device.h"

#include <stdio.h>
#include <stdlib.h>

enum { TRANSFER_BYTES = 16 << 20, ZEROED_IN = 16 };

gk_buffer *gki_buffer_start(const char *function, gk_device *device, gk_type type, gk_shape shape) {
    char what[64];
    size_t bytes = 0;
    snprintf(what, sizeof what, "%s: the shape", function);
    if (!gk_type_size(type)) gki_error("%s: %u is no element type", function, type);
    if (!gk_type_size(type) || gki_array_bytes(what, gk_type_size(type), &shape, &bytes) != GK_OK) return NULL;
    gk_buffer *buffer = malloc(sizeof *buffer);
    if (buffer)
        *buffer = (gk_buffer){device, type, shape, bytes};
    else
        gki_out_of_memory();
    return buffer;
}

static void release(gk_device *device, const gki_storage *storage) {
    if (storage->finish || storage->host_bytes) gki_wait_for_streams(device);
    if (storage->host_bytes)
        device->driver->sharing->update_host(device->state, storage->place.memory, storage->host_bytes);
    if (storage->place.is_retained) device->driver->release(device->state, storage->place.memory);
}

gk_buffer *gki_buffer_finish(gk_buffer *buffer, gk_status status, gki_storage storage) {
    if (status == GK_OK && (buffer->storage = malloc(sizeof storage))) {
        storage.users = 1;
        *buffer->storage = storage;
        buffer->start.memory = storage.place.memory;
        buffer->device->users++;
        return buffer;
    }
    if (status == GK_OK) gki_out_of_memory();
    if (storage.place.is_retained) buffer->device->driver->release(buffer->device->state, storage.place.memory);
    free(buffer);
    return NULL;
}

static gk_status fill(const gk_buffer *buffer, gki_address start, const void *data) {
    const gk_device *device = buffer->device;
    if (!buffer->bytes) return GK_OK;
    if (data) return device->driver->write(device->state, start, data, buffer->bytes);
    /* Allocations are padded, and whole words are cleared faster. */
    size_t bytes = (buffer->bytes + ZEROED_IN - 1) / ZEROED_IN * ZEROED_IN;
    return device->driver->zero(device->state, start, bytes) == GK_OK ? device->driver->wait(device->state) : GK_FAILED;
}

static gk_buffer *allocate(gk_buffer *buffer, const void *data) {
    uintptr_t memory = 0;
    gk_status status = gki_allocate_memory(buffer->device, buffer->bytes, &memory);
    gki_address identity = buffer->device->info.target == GK_CUDA ? (gki_address){0, memory} : (gki_address){memory, 0};
    gki_storage storage = {{memory, identity, .is_retained = status == GK_OK}};
    if (status == GK_OK) status = fill(buffer, (gki_address){memory, 0}, data);
    return gki_buffer_finish(buffer, status, storage);
}

gk_buffer *gk_buffer_new(gk_device *device, gk_type type, gk_shape shape, const void *data) {
    GKI_REQUIRE(device && gki_hold(device) == GK_OK, NULL);
    gk_buffer *buffer = gki_buffer_start(__func__, device, type, shape);
    if (buffer) buffer = allocate(buffer, data);
    gki_let_go(device, GK_OK);
    return buffer;
}

gk_buffer *gk_buffer_view(const gk_buffer *buffer, gk_type type, gk_shape shape, size_t offset_bytes) {
    GKI_REQUIRE(buffer, NULL);
    gk_buffer *view = gki_buffer_start(__func__, buffer->device, type, shape);
    if (!view) return NULL;
    if (offset_bytes > buffer->bytes || view->bytes > buffer->bytes - offset_bytes) {
        gki_error("gk_buffer_view: %zu bytes are wanted at the offset %zu, but the buffer has %zu", view->bytes,
                  offset_bytes, buffer->bytes);
        free(view);
        return NULL;
    }
    view->start = (gki_address){buffer->start.memory, buffer->start.offset + offset_bytes};
    view->storage = buffer->storage;
    gki_hold_anyway(buffer->device);
    view->storage->users++;
    view->device->users++;
    gki_let_go(buffer->device, GK_OK);
    return view;
}

void gk_buffer_free(gk_buffer *buffer) {
    if (!buffer) return;
    gki_storage *storage = buffer->storage;
    gki_hold_anyway(buffer->device);
    bool last = --storage->users == 0;
    if (last) release(buffer->device, storage);
    gki_drop(buffer->device);
    if (last && storage->finish) storage->finish(storage->data);
    if (last) free(storage);
    free(buffer);
}

gk_type gk_buffer_type(const gk_buffer *buffer) { return buffer ? buffer->type : GK_NO_TYPE; }

gk_shape gk_buffer_shape(const gk_buffer *buffer) { return buffer ? buffer->shape : (gk_shape){0}; }

size_t gk_buffer_bytes(const gk_buffer *buffer) { return buffer ? buffer->bytes : 0; }

gk_device *gk_buffer_device(const gk_buffer *buffer) {
    GKI_REQUIRE(buffer, NULL);
    return buffer->device;
}

static gk_status read_buffer(const char *function, const gk_buffer *buffer, void *data, size_t bytes, bool waits) {
    gk_device *device = buffer->device;
    if (bytes > buffer->bytes)
        return gki_error("%s: %zu bytes are wanted, but the buffer has %zu", function, bytes, buffer->bytes);
    if (gki_hold(device) != GK_OK) return GK_FAILED;
    return gki_let_go(device, waits   ? gki_read_memory(device, buffer->start, data, bytes)
                              : bytes ? device->driver->sharing->start_read(device->state, buffer->start, data, bytes)
                                      : GK_OK);
}

static gk_status write_buffer(const char *function, gk_buffer *buffer, const void *data, size_t bytes, bool waits) {
    gk_device *device = buffer->device;
    const gki_driver *driver = device->driver;
    if (bytes > buffer->bytes)
        return gki_error("%s: %zu bytes are given, but the buffer has %zu", function, bytes, buffer->bytes);
    if (!bytes) return GK_OK;
    if (gki_hold(device) != GK_OK) return GK_FAILED;
    return gki_let_go(
        device, (waits ? driver->write : driver->sharing->start_write)(device->state, buffer->start, data, bytes));
}

gk_status gk_buffer_read(const gk_buffer *buffer, void *data, size_t bytes) {
    GKI_REQUIRE(buffer && (data || !bytes), GK_FAILED);
    return read_buffer(__func__, buffer, data, bytes, true);
}

gk_status gk_buffer_start_read(const gk_buffer *buffer, void *data, size_t bytes) {
    GKI_REQUIRE(buffer && (data || !bytes), GK_FAILED);
    return read_buffer(__func__, buffer, data, bytes, false);
}

gk_status gk_buffer_write(gk_buffer *buffer, const void *data, size_t bytes) {
    GKI_REQUIRE(buffer && (data || !bytes), GK_FAILED);
    return write_buffer(__func__, buffer, data, bytes, true);
}

gk_status gk_buffer_start_write(gk_buffer *buffer, const void *data, size_t bytes) {
    GKI_REQUIRE(buffer && (data || !bytes), GK_FAILED);
    return write_buffer(__func__, buffer, data, bytes, false);
}

/* Neither driver copies between places that overlap. */
static gk_status copy_through_scratch(gk_device *device, gki_address to, gki_address from, size_t bytes) {
    const gki_scratch *mark = device->in_use;
    gki_address between = {0};
    bool copied = gki_take_scratch(device, bytes, &between.memory) == GK_OK &&
                  device->driver->copy(device->state, between, from, bytes) == GK_OK &&
                  device->driver->copy(device->state, to, between, bytes) == GK_OK;
    gki_return_scratch(device, mark);
    return copied ? GK_OK : GK_FAILED;
}

gk_status gk_buffer_copy(gk_buffer *to, const gk_buffer *from) {
    GKI_REQUIRE(to && from, GK_FAILED);
    gk_device *device = to->device;
    if (from->device != device)
        return gki_error(
            "gk_buffer_copy: the buffers are on different devices; gk_buffer_transfer copies between those");
    if (from->bytes != to->bytes)
        return gki_error("gk_buffer_copy: the buffers have %zu and %zu bytes", to->bytes, from->bytes);
    if (to == from || !to->bytes) return GK_OK;
    if (gki_hold(device) != GK_OK) return GK_FAILED;
    return gki_let_go(device, gki_buffers_overlap(to, from)
                                  ? copy_through_scratch(device, to->start, from->start, to->bytes)
                                  : device->driver->copy(device->state, to->start, from->start, to->bytes));
}

/* One device is held at a time, so two threads that copy in opposite directions cannot storage each other. Two devices
 * may share memory, so the pieces go in the order that memmove would take. */
gk_status gk_buffer_transfer(gk_buffer *to, const gk_buffer *from) {
    GKI_REQUIRE(to && from, GK_FAILED);
    if (from->bytes != to->bytes)
        return gki_error("gk_buffer_transfer: the buffers have %zu and %zu bytes", to->bytes, from->bytes);
    bool backwards = gki_identity(to).offset > gki_identity(from).offset;
    size_t step = to->bytes < TRANSFER_BYTES ? to->bytes : TRANSFER_BYTES;
    void *piece = malloc(step + 1);
    gk_status status = piece ? GK_OK : gki_out_of_memory();
    for (size_t done = 0; done < to->bytes && status == GK_OK; done += step) {
        gk_buffer source = *from, target = *to;
        size_t bytes = to->bytes - done < step ? to->bytes - done : step;
        size_t offset = backwards ? to->bytes - done - bytes : done;
        source.start.offset += offset;
        target.start.offset += offset;
        status = gk_buffer_read(&source, piece, bytes) == GK_OK ? gk_buffer_write(&target, piece, bytes) : GK_FAILED;
    }
    free(piece);
    return status;
}
