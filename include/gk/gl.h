/* OpenGL's buffer objects as gk buffers: with no copy where the driver can share them, and through a copy elsewhere.
 *
 *     gk_gl_buffer *vertices = gk_gl_buffer_new(device, name, GK_VECTOR(GK_FLOAT, 4), GK_SHAPE(h, w));
 *     GK_CALL(wave, gk_gl_acquire(vertices, GK_GL_REPLACE), time);
 *     gk_gl_release(vertices);
 *     glDrawArrays(GL_POINTS, 0, h * w);
 *
 * Each function but gk_gl_is_shared needs a current context, of EGL or GLX, with OpenGL 3.2 or OpenGL ES 3.0 or later.
 * None changes a binding. libgk links no OpenGL library, and this header needs none of its headers. */
#ifndef GK_GL_H
#define GK_GL_H

#include <gk/runtime.h>

typedef struct gk_gl_buffer gk_gl_buffer;

/* Like gk_device_open. OpenCL shares only with the OpenGL context that its own was made for, so this makes it for the
 * current one where it can. Any CUDA device will do as well. */
GK_API gk_device *gk_gl_device_open(const char *id);

/* The start of the buffer object `name`, as an array. The object keeps its storage until the result is freed: neither
 * glBufferData nor glDeleteBuffers comes first. */
GK_API gk_gl_buffer *gk_gl_buffer_new(gk_device *device, unsigned name, gk_type type, gk_shape shape);

/* If it is still acquired, what was written since may be lost. */
GK_API void gk_gl_buffer_free(gk_gl_buffer *buffer);

/* Whether the device works on OpenGL's own memory. If not, `*obstacle` says why, for as long as the buffer lives. It
 * may be NULL. */
GK_API bool gk_gl_is_shared(const gk_gl_buffer *buffer, const char **obstacle);

/* What will be done with it, which saves a copy each way where there are copies. */
typedef enum gk_gl_access {
    GK_GL_UPDATE,  /* read, and written in whole or in part */
    GK_GL_REPLACE, /* written whole, and not read before that */
    GK_GL_READ     /* not written */
} gk_gl_access;

/* Takes it from OpenGL, after OpenGL's earlier commands. The result, and any view of it, is good until gk_gl_release,
 * which frees it. Until then OpenGL must not use the object. */
GK_API gk_buffer *gk_gl_acquire(gk_gl_buffer *buffer, gk_gl_access access);

/* Gives it back. OpenGL's later commands see what the work on the thread's stream has written. It may not wait for that
 * work, and then a fault comes with the next read or wait. After a failure it is given back all the same. */
GK_API gk_status gk_gl_release(gk_gl_buffer *buffer);

#endif
