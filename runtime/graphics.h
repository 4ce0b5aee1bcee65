/* What sharing with OpenGL asks of the window system and of the two drivers. */
#ifndef GK_RUNTIME_GRAPHICS_H
#define GK_RUNTIME_GRAPHICS_H

#include "runtime/device.h"

/* graphics_context.c: OpenGL itself, found in the libraries that the application has loaded. */

typedef struct gki_gl {
    bool is_egl;
    void *(*current_context)(void);
    void *(*current_display)(void);

    const char *(*glGetString)(unsigned name);
    void (*glGetIntegerv)(unsigned name, int *value);
    void (*glFinish)(void);
    unsigned char (*glIsBuffer)(unsigned buffer);
    void (*glGenBuffers)(int count, unsigned *buffers);
    void (*glDeleteBuffers)(int count, const unsigned *buffers);
    void (*glBindBuffer)(unsigned target, unsigned buffer);
    void (*glBufferData)(unsigned target, ptrdiff_t bytes, const void *data, unsigned usage);
    void (*glGetBufferParameteri64v)(unsigned target, unsigned name, int64_t *value);
    void (*glCopyBufferSubData)(unsigned from, unsigned to, ptrdiff_t from_offset, ptrdiff_t to_offset,
                                ptrdiff_t bytes);
    void *(*glMapBufferRange)(unsigned target, ptrdiff_t offset, ptrdiff_t bytes, unsigned access);
    unsigned char (*glUnmapBuffer)(unsigned target);
} gki_gl;

/* Fails unless the thread has a context that is recent enough. */
gk_status gki_find_gl(gki_gl *gl);

/* A driver's part. Each function is called with the device held. */
typedef struct gki_graphics {
    /* NULL, with the reason as the message, if the buffer object cannot be shared. */
    void *(*attach)(void *state, unsigned name);
    void (*detach)(void *state, void *attached);
    /* Gives a handle for gk_buffer_wrap. */
    gk_status (*acquire)(void *state, void *attached, const gki_gl *gl, void **handle);
    gk_status (*release)(void *state, void *attached);
} gki_graphics;

extern const gki_graphics gki_cuda_graphics, gki_opencl_graphics;

/* The same OpenCL device in a context that shares with the current one of OpenGL, or NULL if there can be none. */
gk_device *gki_opencl_open_for_gl(const gk_device *device, const gki_gl *gl);

#endif
