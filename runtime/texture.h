/* Textures, inside the runtime. Everything here is called with the device held. */
#ifndef GK_RUNTIME_TEXTURE_H
#define GK_RUNTIME_TEXTURE_H

#include "runtime/device.h"

#include <gk/texture.h>

struct gk_texture {
    gk_device *device;
    gk_type type;
    gk_shape shape;
    size_t bytes;
    uintptr_t handle;        /* what a kernel takes */
    void *storage;           /* CUDA's array */
    struct gk_texture *next; /* among those that one call has made */
};

/* Makes a texture of device memory for one call, and adds it to `*made`. `what` starts a message. */
gk_status gki_lend_texture(gk_device *device, const char *what, gk_type type, gk_shape shape, gki_address from,
                           gk_texture **made);

/* Waits for the work that reads them, unless there are none, and frees them. */
void gki_free_lent_textures(gk_texture *made);

/* What a driver does for textures. Extents go from the fastest axis to the slowest, and are 1 past the rank. */
typedef struct gki_texture_driver {
    void (*largest)(void *state, int rank, size_t extents[3]); /* zeros if it has no textures */
    gk_status (*make)(void *state, gk_texture *texture, const size_t extents[3]);
    gk_status (*fill)(void *state, const gk_texture *texture, const size_t extents[3], gki_address from);
    void (*release)(void *state, gk_texture *texture);
} gki_texture_driver;

extern const gki_texture_driver gki_cuda_textures, gki_opencl_textures;

#endif
