/* Making, filling and freeing textures. Their data always passes through device memory. */
#include "runtime/texture.h"

#include <stdlib.h>

static const gki_texture_driver *driver_of(const gk_device *device) {
    return device->info.target == GK_CUDA ? &gki_cuda_textures : &gki_opencl_textures;
}

static void extents_of(const gk_shape *shape, size_t extents[3]) {
    for (int axis = 0; axis < 3; axis++)
        extents[axis] = axis < shape->rank ? (size_t)shape->extents[shape->rank - 1 - axis] : 1;
}

static gk_status check_form(const gk_device *device, const char *what, gk_type type, const gk_shape *shape) {
    size_t largest[3] = {0};
    int lanes = GK_TYPE_LANES(type);
    if ((GK_TYPE_BASE(type) != GK_FLOAT && GK_TYPE_BASE(type) != GK_UCHAR) || lanes == 3 || lanes > 4)
        return gki_error("%s: a texture holds float or uchar, or their 2- and 4-vectors", what);
    if (shape->rank < 1 || shape->rank > 3)
        return gki_error("%s: a texture has 1 to 3 dimensions, not %d", what, shape->rank);
    driver_of(device)->largest(device->state, shape->rank, largest);
    if (!largest[0]) return gki_error("%s: %s has no textures", what, device->info.id);
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t extent = shape->extents[shape->rank - 1 - axis];
        if (extent < 1 || (uint64_t)extent > largest[axis])
            return gki_error("%s: an extent is %lld, but on %s that of a %d-D texture is from 1 to %zu", what,
                             (long long)extent, device->info.id, shape->rank, largest[axis]);
    }
    return GK_OK;
}

static gk_texture *make(gk_device *device, const char *what, gk_type type, gk_shape shape) {
    size_t extents[3];
    if (check_form(device, what, type, &shape) != GK_OK) return NULL;
    extents_of(&shape, extents);
    gk_texture *texture = malloc(sizeof *texture);
    if (texture)
        *texture = (gk_texture){device, type, shape, extents[0] * extents[1] * extents[2] * gk_type_size(type)};
    if ((texture ? driver_of(device)->make(device->state, texture, extents) : gki_out_of_memory()) == GK_OK)
        return texture;
    free(texture);
    return NULL;
}

static gk_status fill(const gk_texture *texture, gki_address from) {
    size_t extents[3];
    extents_of(&texture->shape, extents);
    return driver_of(texture->device)->fill(texture->device->state, texture, extents, from);
}

static void release(gk_texture *texture) {
    gki_wait_for_streams(texture->device);
    driver_of(texture->device)->release(texture->device->state, texture);
    free(texture);
}

gk_status gki_lend_texture(gk_device *device, const char *what, gk_type type, gk_shape shape, gki_address from,
                           gk_texture **made) {
    gk_texture *texture = make(device, what, type, shape);
    if (!texture) return GK_FAILED;
    texture->next = *made;
    *made = texture;
    return fill(texture, from);
}

void gki_free_lent_textures(gk_texture *made) {
    for (gk_texture *next = NULL; made; made = next) {
        next = made->next;
        release(made);
    }
}

gk_texture *gk_texture_new(gk_device *device, gk_type type, gk_shape shape, const void *data) {
    GKI_REQUIRE(device, NULL);
    if (gki_hold(device) != GK_OK) return NULL;
    gk_texture *texture = make(device, "gk_texture_new", type, shape);
    device->users += texture != NULL;
    gki_let_go(device, GK_OK);
    gk_buffer *elements = texture ? gk_buffer_new(device, type, shape, data) : NULL;
    gk_status status = gk_texture_copy(texture, elements);
    if (status == GK_OK && (status = gki_hold(device)) == GK_OK)
        status = gki_let_go(device, device->driver->wait(device->state));
    gk_buffer_free(elements);
    if (status == GK_OK) return texture;
    gk_texture_free(texture);
    return NULL;
}

void gk_texture_free(gk_texture *texture) {
    if (!texture) return;
    gk_device *device = texture->device;
    gki_hold_anyway(device);
    release(texture);
    gki_drop(device);
}

gk_status gk_texture_copy(gk_texture *to, const gk_buffer *from) {
    GKI_REQUIRE(to && from, GK_FAILED);
    if (from->device != to->device) return gki_error("gk_texture_copy: the buffer is of another device");
    if (from->bytes != to->bytes || GK_TYPE_BASE(from->type) != GK_TYPE_BASE(to->type))
        return gki_error("gk_texture_copy: the texture has %zu bytes of %s, but the buffer has %zu of %s", to->bytes,
                         gk_type_text(to->type), from->bytes, gk_type_text(from->type));
    return gki_hold(to->device) == GK_OK ? gki_let_go(to->device, fill(to, from->start)) : GK_FAILED;
}

uintptr_t gk_texture_handle(const gk_texture *texture) { return texture ? texture->handle : 0; }
