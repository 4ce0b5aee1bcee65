/* A texture on OpenCL: an image. Its samplers are in the kernels' source. */
#include "runtime/texture.h"
#include "runtime/opencl/state.h"

static void largest(void *state, int rank, size_t extents[3]) {
    static const cl_device_info LIMITS[2][3] = {
        {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT},
        {CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH}};
    const gki_opencl *c = state;
    cl_bool has_images = CL_FALSE;
    GKI_OPENCL_QUERY(&c->api, c->device, CL_DEVICE_IMAGE_SUPPORT, has_images);
    for (int axis = 0; has_images && axis < rank; axis++)
        GKI_OPENCL_QUERY(&c->api, c->device, LIMITS[rank == 3][axis], extents[axis]);
}

static gk_status make(void *state, gk_texture *texture, const size_t extents[3]) {
    static const cl_channel_order ORDERS[] = {[1] = CL_R, [2] = CL_RG, [4] = CL_RGBA};
    static const cl_mem_object_type KINDS[] = {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D};
    const gki_opencl *c = state;
    cl_image_format format = {ORDERS[GK_TYPE_LANES(texture->type)],
                              GK_TYPE_BASE(texture->type) == GK_FLOAT ? CL_FLOAT : CL_UNORM_INT8};
    cl_image_desc form = {KINDS[texture->shape.rank - 1], extents[0], extents[1], extents[2]};
    cl_int result = CL_SUCCESS;
    texture->handle = (uintptr_t)c->api.clCreateImage(c->context, CL_MEM_READ_ONLY, &format, &form, NULL, &result);
    /* OpenCL 1.2 promises only four channels, and PoCL lacks two. `storage` then holds the elements spread out. */
    if (result != CL_SUCCESS && format.image_channel_order != CL_RGBA) {
        format.image_channel_order = CL_RGBA;
        texture->storage = c->api.clCreateBuffer(
            c->context, CL_MEM_READ_WRITE, texture->bytes / (size_t)GK_TYPE_LANES(texture->type) * 4, NULL, &result);
        if (result == CL_SUCCESS)
            texture->handle =
                (uintptr_t)c->api.clCreateImage(c->context, CL_MEM_READ_ONLY, &format, &form, NULL, &result);
        if (result != CL_SUCCESS && texture->storage) c->api.clReleaseMemObject(texture->storage);
    }
    return gki_opencl_check(result, "make a texture");
}

static gk_status fill(void *state, const gk_texture *texture, const size_t extents[3], gki_address from) {
    static const size_t ORIGIN[3] = {0};
    gki_opencl *c = state;
    cl_int result = CL_SUCCESS;
    c->has_unsent_work = true;
    if (texture->storage) {
        size_t element = gk_type_size(texture->type), spread = 4 * gk_type_size(GK_TYPE_BASE(texture->type));
        result = c->api.clEnqueueCopyBufferRect(
            c->queue, gki_opencl_memory(from.memory), texture->storage, (size_t[]){from.offset, 0, 0}, ORIGIN,
            (size_t[]){element, texture->bytes / element, 1}, element, 0, spread, 0, 0, NULL, NULL);
        from = (gki_address){(uintptr_t)texture->storage, 0};
    }
    if (result == CL_SUCCESS)
        result = c->api.clEnqueueCopyBufferToImage(c->queue, gki_opencl_memory(from.memory),
                                                   gki_opencl_memory(texture->handle), from.offset, ORIGIN, extents, 0,
                                                   NULL, NULL);
    return gki_opencl_check(result, "fill a texture");
}

static void release(void *state, gk_texture *texture) {
    const gki_opencl *c = state;
    c->api.clReleaseMemObject(gki_opencl_memory(texture->handle));
    if (texture->storage) c->api.clReleaseMemObject(texture->storage);
}

const gki_texture_driver gki_opencl_textures = {largest, make, fill, release};
