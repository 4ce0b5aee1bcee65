/* OpenGL's buffer objects as gk buffers.
 *
 * Where a driver cannot share one, kernels work on a buffer of the device's own. Copies go through a second buffer
 * object, which is ours to map: the application's may have storage that cannot be mapped. */
#include "runtime/graphics.h"

#include <gk/gl.h>
#include <gk/interop.h>

#include <stdio.h>
#include <stdlib.h>

/* A copy target is also the name by which its binding is asked for. */
enum {
    GL_COPY_READ_BUFFER = 0x8F36,
    GL_COPY_WRITE_BUFFER = 0x8F37,
    GL_BUFFER_SIZE = 0x8764,
    GL_BUFFER_MAPPED = 0x88BC,
    GL_BUFFER_ACCESS_FLAGS = 0x911F,
    GL_STREAM_DRAW = 0x88E0,
    GL_STREAM_READ = 0x88E1,
    GL_MAP_READ_BIT = 0x1,
    GL_MAP_WRITE_BIT = 0x2,
    GL_MAP_INVALIDATE_BUFFER_BIT = 0x8,
    GL_MAP_PERSISTENT_BIT = 0x40
};

struct gk_gl_buffer {
    gk_device *device;
    gki_gl gl;
    unsigned name;
    gk_type type;
    gk_shape shape;
    size_t bytes;
    int64_t object_bytes;

    const gki_graphics *driver;
    void *attached; /* if it is shared */
    char obstacle[200];
    gk_buffer *copy; /* empty if it is shared. Either way it keeps the device open */
    unsigned staging;

    gk_buffer *acquired;
    gk_gl_access access;
};

/* Returns what was bound. */
static unsigned bind(const gki_gl *gl, unsigned target, unsigned name) {
    int before = 0;
    gl->glGetIntegerv(target, &before);
    gl->glBindBuffer(target, name);
    return (unsigned)before;
}

static int64_t ask(const gk_gl_buffer *buffer, unsigned what) {
    int64_t value = 0;
    unsigned before = bind(&buffer->gl, GL_COPY_READ_BUFFER, buffer->name);
    buffer->gl.glGetBufferParameteri64v(GL_COPY_READ_BUFFER, what, &value);
    buffer->gl.glBindBuffer(GL_COPY_READ_BUFFER, before);
    return value;
}

static gk_status check_object(const gk_gl_buffer *buffer, const char *function) {
    if (!buffer->gl.current_context()) return gki_error("%s: this thread has no current OpenGL context", function);
    if (!buffer->gl.glIsBuffer(buffer->name))
        return gki_error("%s: %u is no buffer object of the current OpenGL context", function, buffer->name);
    if (ask(buffer, GL_BUFFER_MAPPED) && !(ask(buffer, GL_BUFFER_ACCESS_FLAGS) & GL_MAP_PERSISTENT_BIT))
        return gki_error("%s: buffer object %u is mapped; call glUnmapBuffer first", function, buffer->name);
    if (buffer->copy && ask(buffer, GL_BUFFER_SIZE) != buffer->object_bytes)
        return gki_error(
            "%s: buffer object %u has changed its size; free the gk_gl_buffer before glBufferData, and make "
            "another after it",
            function, buffer->name);
    return GK_OK;
}

gk_device *gk_gl_device_open(const char *id) {
    gki_gl gl;
    gk_device *device = gki_find_gl(&gl) == GK_OK ? gk_device_open(id) : NULL;
    gk_device *sharing = device && device->info.target == GK_OPENCL ? gki_opencl_open_for_gl(device, &gl) : NULL;
    if (!sharing) return device;
    gk_device_close(device);
    return sharing;
}

static gk_status attach(gk_gl_buffer *buffer) {
    if (gki_hold(buffer->device) != GK_OK) return GK_FAILED;
    if (!buffer->bytes) gki_error("the array is empty");
    if (buffer->bytes) buffer->attached = buffer->driver->attach(buffer->device->state, buffer->name);
    if (!buffer->attached) snprintf(buffer->obstacle, sizeof buffer->obstacle, "%s", gk_error());
    gki_error_clear();
    return gki_let_go(buffer->device, GK_OK);
}

static gk_status set_up(gk_gl_buffer *buffer) {
    if (!gk_type_size(buffer->type)) return gki_error("gk_gl_buffer_new: %u is no element type", buffer->type);
    if (gki_array_bytes("gk_gl_buffer_new: the shape", gk_type_size(buffer->type), &buffer->shape, &buffer->bytes) !=
            GK_OK ||
        gki_find_gl(&buffer->gl) != GK_OK || check_object(buffer, "gk_gl_buffer_new") != GK_OK)
        return GK_FAILED;
    buffer->object_bytes = ask(buffer, GL_BUFFER_SIZE);
    if ((int64_t)buffer->bytes > buffer->object_bytes)
        return gki_error("gk_gl_buffer_new: the array needs %zu bytes, but buffer object %u has %lld", buffer->bytes,
                         buffer->name, (long long)buffer->object_bytes);
    if (attach(buffer) != GK_OK) return GK_FAILED;
    buffer->copy = gk_buffer_new(buffer->device, buffer->type, buffer->attached ? GK_SHAPE(0) : buffer->shape, NULL);
    if (!buffer->attached) buffer->gl.glGenBuffers(1, &buffer->staging);
    return buffer->copy ? GK_OK : GK_FAILED;
}

gk_gl_buffer *gk_gl_buffer_new(gk_device *device, unsigned name, gk_type type, gk_shape shape) {
    GKI_REQUIRE(device, NULL);
    gk_gl_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) return gki_out_of_memory(), NULL;
    *buffer = (gk_gl_buffer){.device = device, .name = name, .type = type, .shape = shape};
    buffer->driver = device->info.target == GK_CUDA ? &gki_cuda_graphics : &gki_opencl_graphics;
    if (set_up(buffer) == GK_OK) return buffer;
    gk_gl_buffer_free(buffer);
    return NULL;
}

void gk_gl_buffer_free(gk_gl_buffer *buffer) {
    if (!buffer) return;
    gk_buffer_free(buffer->acquired);
    if (buffer->attached) {
        gki_hold_anyway(buffer->device);
        if (buffer->acquired) buffer->driver->release(buffer->device->state, buffer->attached);
        buffer->driver->detach(buffer->device->state, buffer->attached);
        gki_let_go(buffer->device, GK_OK);
    }
    if (buffer->staging && buffer->gl.current_context()) buffer->gl.glDeleteBuffers(1, &buffer->staging);
    gk_buffer_free(buffer->copy);
    free(buffer);
}

bool gk_gl_is_shared(const gk_gl_buffer *buffer, const char **obstacle) {
    if (obstacle) *obstacle = buffer ? buffer->obstacle : "there is no buffer";
    return buffer && buffer->attached;
}

/* With the staging object bound to `target`. */
static gk_status copy_mapped(gk_gl_buffer *buffer, unsigned target, bool to_gl) {
    const gki_gl *gl = &buffer->gl;
    void *data = gl->glMapBufferRange(target, 0, (ptrdiff_t)buffer->bytes,
                                      to_gl ? GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_BUFFER_BIT : GL_MAP_READ_BIT);
    if (!data) return gki_error("OpenGL could not map %zu bytes", buffer->bytes);
    gk_status status =
        to_gl ? gk_buffer_read(buffer->copy, data, buffer->bytes) : gk_buffer_write(buffer->copy, data, buffer->bytes);
    return gl->glUnmapBuffer(target) ? status : gki_error("OpenGL lost a buffer's contents while it was mapped");
}

/* The staging object gets new storage each time, so that mapping it does not wait for the frame before. */
static gk_status copy(gk_gl_buffer *buffer, bool to_gl) {
    const gki_gl *gl = &buffer->gl;
    ptrdiff_t bytes = (ptrdiff_t)buffer->bytes;
    if (!bytes) return GK_OK;
    unsigned ours = to_gl ? GL_COPY_READ_BUFFER : GL_COPY_WRITE_BUFFER;
    unsigned theirs = to_gl ? GL_COPY_WRITE_BUFFER : GL_COPY_READ_BUFFER;
    unsigned before_ours = bind(gl, ours, buffer->staging), before_theirs = bind(gl, theirs, buffer->name);
    gl->glBufferData(ours, bytes, NULL, to_gl ? GL_STREAM_DRAW : GL_STREAM_READ);
    gk_status status = to_gl ? copy_mapped(buffer, ours, true) : GK_OK;
    if (status == GK_OK) gl->glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, bytes);
    if (!to_gl) status = copy_mapped(buffer, ours, false);
    gl->glBindBuffer(ours, before_ours);
    gl->glBindBuffer(theirs, before_theirs);
    return status;
}

static gk_buffer *acquire_shared(gk_gl_buffer *buffer) {
    gk_device *device = buffer->device;
    gk_buffer *wrapped = NULL;
    void *handle = NULL;
    if (gki_hold(device) != GK_OK) return NULL;
    if (buffer->driver->acquire(device->state, buffer->attached, &buffer->gl, &handle) == GK_OK &&
        !(wrapped = gk_buffer_wrap(device, buffer->type, buffer->shape, handle, 0)))
        buffer->driver->release(device->state, buffer->attached);
    gki_let_go(device, GK_OK);
    return wrapped;
}

gk_buffer *gk_gl_acquire(gk_gl_buffer *buffer, gk_gl_access access) {
    GKI_REQUIRE(buffer, NULL);
    if ((unsigned)access > GK_GL_READ) return gki_error("gk_gl_acquire: %d is no kind of access", access), NULL;
    if (buffer->acquired) return gki_error("gk_gl_acquire: the buffer is acquired already"), NULL;
    if (check_object(buffer, __func__) != GK_OK) return NULL;
    buffer->access = access;
    if (buffer->attached) return buffer->acquired = acquire_shared(buffer);
    if (access != GK_GL_REPLACE && copy(buffer, false) != GK_OK) return NULL;
    return buffer->acquired = gk_buffer_view(buffer->copy, buffer->type, buffer->shape, 0);
}

gk_status gk_gl_release(gk_gl_buffer *buffer) {
    GKI_REQUIRE(buffer, GK_FAILED);
    if (!buffer->acquired) return gki_error("gk_gl_release: the buffer is not acquired");
    gk_buffer_free(buffer->acquired);
    buffer->acquired = NULL;
    if (!buffer->attached)
        return buffer->access == GK_GL_READ ? GK_OK : check_object(buffer, __func__) ? GK_FAILED : copy(buffer, true);
    if (gki_hold(buffer->device) != GK_OK) return GK_FAILED;
    return gki_let_go(buffer->device, buffer->driver->release(buffer->device->state, buffer->attached));
}
