/* Textures: read-only arrays in the layout that a GPU's filtering hardware reads.
 *
 * A `texture` parameter also takes a buffer or a host array, but that call must make a texture, and waits. */
#ifndef GK_TEXTURE_H
#define GK_TEXTURE_H

#include <gk/runtime.h>

/* Of 1 to 3 dimensions, none empty. `type` is GK_FLOAT or GK_UCHAR, or a GK_VECTOR of 2 or 4 of them. Copies `data` in,
 * row by row, or starts as zeros if that is NULL. Boundary modes belong to the parameters that read it. */
GK_API gk_texture *gk_texture_new(gk_device *device, gk_type type, gk_shape shape, const void *data);
GK_API void gk_texture_free(gk_texture *texture);

/* Replaces its elements by those of a buffer of the same size on its device, after earlier work and without waiting. */
GK_API gk_status gk_texture_copy(gk_texture *to, const gk_buffer *from);

/* For other code's kernels: a cudaTextureObject_t or a cl_mem image, valid as long as the texture. It filters linearly
 * and clamps, its coordinates are not normalised, and it reads bytes as fractions of 255. */
GK_API uintptr_t gk_texture_handle(const gk_texture *texture);

#endif
