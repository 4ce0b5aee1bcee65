/* Buffers as DLPack tensors, and tensors as buffers. */
#include "runtime/device.h"
#include "support/context.h"

#include <dlpack/dlpack.h>
#include <stdlib.h>

enum { DLPACK_BOOL = 6 }; /* kDLBool, which headers before 0.8 lack */

static const struct {
    gk_type type;
    uint8_t code;
} CODES[] = {{GK_BOOL, DLPACK_BOOL}, {GK_CHAR, kDLInt},   {GK_SHORT, kDLInt},   {GK_INT, kDLInt},
             {GK_LONG, kDLInt},      {GK_UCHAR, kDLUInt}, {GK_USHORT, kDLUInt}, {GK_UINT, kDLUInt},
             {GK_ULONG, kDLUInt},    {GK_HALF, kDLFloat}, {GK_FLOAT, kDLFloat}, {GK_DOUBLE, kDLFloat}};

/* A complex number is a vector of two. */
static gk_status read_type(DLDataType given, gk_type *type) {
    DLDataType plain = given;
    if (given.code == kDLComplex && given.lanes == 1) plain = (DLDataType){kDLFloat, given.bits / 2, 2};
    for (size_t i = 0; i < GKI_COUNT(CODES) && plain.lanes; i++) {
        *type = GK_VECTOR(CODES[i].type, plain.lanes);
        if (CODES[i].code == plain.code && gk_type_size(CODES[i].type) * 8 == plain.bits && gk_type_size(*type))
            return GK_OK;
    }
    return gki_error("gk_buffer_from_dlpack: gk has no type for code %d with %d bits and %d lanes", given.code,
                     given.bits, given.lanes);
}

static gk_status read_shape(const DLTensor *tensor, gk_shape *shape) {
    size_t count = 0;
    shape->rank = tensor->ndim;
    if (tensor->ndim > 0 && !tensor->shape) return gki_error("gk_buffer_from_dlpack: the tensor has no shape");
    for (int axis = 0; axis < tensor->ndim && axis < GK_MAX_RANK; axis++) shape->extents[axis] = tensor->shape[axis];
    if (gki_array_bytes("gk_buffer_from_dlpack: the tensor", 1, shape, &count) != GK_OK) return GK_FAILED;
    int64_t dense = 1;
    for (int axis = shape->rank - 1; count && tensor->strides && axis >= 0; dense *= shape->extents[axis--])
        if (shape->extents[axis] > 1 && tensor->strides[axis] != dense)
            return gki_error("gk_buffer_from_dlpack: axis %d has the stride %lld, where a dense row-major tensor has "
                             "%lld; make it contiguous first",
                             axis, (long long)tensor->strides[axis], (long long)dense);
    return GK_OK;
}

static DLDevice place_of(const gk_device *device) {
    return (DLDevice){device->info.target == GK_CUDA ? kDLCUDA : kDLOpenCL, (int)device->index};
}

static void delete_theirs(void *data) {
    DLManagedTensor *tensor = data;
    if (tensor->deleter) tensor->deleter(tensor);
}

gk_buffer *gk_buffer_from_dlpack(gk_device *device, DLManagedTensor *tensor) {
    GKI_REQUIRE(device && tensor, NULL);
    const DLTensor *t = &tensor->dl_tensor;
    DLDeviceType kind = t->device.device_type;
    gk_type type = GK_NO_TYPE;
    gk_shape shape = {0};
    gk_buffer *buffer = NULL;
    if (read_type(t->dtype, &type) != GK_OK || read_shape(t, &shape) != GK_OK) return NULL;
    /* Libraries number devices in their own ways, so the driver is asked whose memory it is. */
    if (kind == place_of(device).device_type || (kind == kDLCUDAManaged && device->info.target == GK_CUDA))
        buffer = gk_buffer_wrap(device, type, shape, t->data, t->byte_offset);
    else if (kind == kDLCPU || kind == kDLCUDAHost)
        buffer = gk_buffer_wrap_host(device, type, shape, t->data ? (char *)t->data + t->byte_offset : NULL);
    else
        gki_error("gk_buffer_from_dlpack: the tensor is on another device (of DLPack type %d) than %s", (int)kind,
                  device->info.id);
    if (!buffer) return NULL;
    buffer->storage->finish = delete_theirs;
    buffer->storage->data = tensor;
    return buffer;
}

typedef struct exported {
    DLManagedTensor tensor;
    int64_t extents[GK_MAX_RANK + 1], strides[GK_MAX_RANK + 1];
} exported;

static void delete_ours(DLManagedTensor *tensor) {
    gk_buffer_free(tensor->manager_ctx);
    free(tensor);
}

static void describe(exported *e, gk_buffer *view, uint8_t code) {
    size_t offset = 0;
    int rank = view->shape.rank;
    uint64_t dense = 1;
    for (int axis = 0; axis < rank; axis++) e->extents[axis] = view->shape.extents[axis];
    if (GK_TYPE_LANES(view->type) > 1) e->extents[rank++] = GK_TYPE_LANES(view->type);
    for (int axis = rank - 1; axis >= 0; dense *= (uint64_t)e->extents[axis--]) e->strides[axis] = (int64_t)dense;
    void *data = gk_buffer_handle(view, &offset);
    DLDataType type = {code, (uint8_t)(8 * gk_type_size(GK_TYPE_BASE(view->type))), 1};
    e->tensor = (DLManagedTensor){
        {data, place_of(view->device), rank, type, e->extents, e->strides, offset}, view, delete_ours};
}

DLManagedTensor *gk_buffer_to_dlpack(const gk_buffer *buffer) {
    GKI_REQUIRE(buffer, NULL);
    size_t row = 0;
    while (row < GKI_COUNT(CODES) && CODES[row].type != GK_TYPE_BASE(buffer->type)) row++;
    if (row == GKI_COUNT(CODES)) {
        gki_error("gk_buffer_to_dlpack: DLPack has no structs; export a view of the buffer as numbers");
        return NULL;
    }
    if (gk_stream_wait(gk_device_stream(buffer->device)) != GK_OK) return NULL;
    gk_buffer *view = gk_buffer_view(buffer, buffer->type, buffer->shape, 0);
    exported *e = view ? calloc(1, sizeof *e) : NULL;
    if (!e) {
        if (view) gki_out_of_memory();
        gk_buffer_free(view);
        return NULL;
    }
    describe(e, view, CODES[row].code);
    return &e->tensor;
}
