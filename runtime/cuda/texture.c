/* A texture on CUDA: an array, and one texture object that serves every boundary mode. */
#include "runtime/texture.h"
#include "runtime/cuda/state.h"

#ifdef GKI_WITH_CUDA

static void largest(void *state, int rank, size_t extents[3]) {
    static const CUdevice_attribute LIMITS[3][3] = {
        {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH},
        {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT},
        {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
         CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH}};
    const gki_cuda *c = state;
    for (int axis = 0, limit = 0; axis < rank; extents[axis++] = (size_t)limit)
        c->api.cuDeviceGetAttribute(&limit, LIMITS[rank - 1][axis], c->device);
}

static gk_status make(void *state, gk_texture *texture, const size_t extents[3]) {
    const gki_cuda_api *api = &((gki_cuda *)state)->api;
    int rank = texture->shape.rank;
    CUDA_ARRAY3D_DESCRIPTOR form = {.Width = extents[0],
                                    .Height = rank > 1 ? extents[1] : 0,
                                    .Depth = rank > 2 ? extents[2] : 0,
                                    .Format = GK_TYPE_BASE(texture->type) == GK_FLOAT ? CU_AD_FORMAT_FLOAT
                                                                                      : CU_AD_FORMAT_UNSIGNED_INT8,
                                    .NumChannels = (unsigned)GK_TYPE_LANES(texture->type)};
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY};
    CUDA_TEXTURE_DESC reading = {
        .addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP},
        .filterMode = CU_TR_FILTER_MODE_LINEAR};
    CUtexObject object = 0;
    if (gki_cuda_check(api, api->cuArray3DCreate(&resource.res.array.hArray, &form), "allocate a texture") != GK_OK)
        return GK_FAILED;
    texture->storage = resource.res.array.hArray;
    gk_status status =
        gki_cuda_check(api, api->cuTexObjectCreate(&object, &resource, &reading, NULL), "make a texture");
    if (status != GK_OK) api->cuArrayDestroy(texture->storage);
    texture->handle = object;
    return status;
}

static gk_status fill(void *state, const gk_texture *texture, const size_t extents[3], gki_address from) {
    const gki_cuda *c = state;
    size_t row = extents[0] * gk_type_size(texture->type);
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = from.memory + from.offset,
                          .srcPitch = row,
                          .srcHeight = extents[1],
                          .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                          .dstArray = texture->storage,
                          .WidthInBytes = row,
                          .Height = extents[1],
                          .Depth = extents[2]};
    return gki_cuda_check(&c->api, c->api.cuMemcpy3DAsync(&copy, c->stream), "fill a texture");
}

static void release(void *state, gk_texture *texture) {
    const gki_cuda *c = state;
    c->api.cuTexObjectDestroy(texture->handle);
    c->api.cuArrayDestroy(texture->storage);
}

const gki_texture_driver gki_cuda_textures = {largest, make, fill, release};

#else

const gki_texture_driver gki_cuda_textures = {0};

#endif
