/* CUDA's streams, events, pinned memory and the caller's pointers. */
#include "runtime/cuda/state.h"

#ifdef GKI_WITH_CUDA

static void *context_of(void *state) { return ((gki_cuda *)state)->context; }

static void *stream_of(void *state) { return ((gki_cuda *)state)->stream; }

static void select_stream(void *state, void *stream) { ((gki_cuda *)state)->stream = stream; }

static gk_status new_stream(void *state, void **stream) {
    const gki_cuda_api *api = &((gki_cuda *)state)->api;
    CUstream made = NULL;
    CUresult result = api->cuStreamCreate(&made, CU_STREAM_NON_BLOCKING);
    *stream = made;
    return gki_cuda_check(api, result, "make a stream");
}

static gk_status adopt_stream(void *state, void *stream, bool *is_retained) {
    gki_cuda *c = state;
    CUcontext context = NULL;
    *is_retained = false;
    /* Scratch memory is reused in the order of one stream. */
    if (stream == CU_STREAM_PER_THREAD) /* NOLINT(performance-no-int-to-ptr) */
        return gki_error("cudaStreamPerThread is a different stream in each thread; give each thread a real one");
    if (gki_cuda_check(&c->api, c->api.cuStreamGetCtx(stream, &context), "use the stream") != GK_OK) return GK_FAILED;
    return context == c->context ? GK_OK : gki_error("the stream is of another CUDA context than the device");
}

static void free_stream(void *state, void *stream) { ((gki_cuda *)state)->api.cuStreamDestroy(stream); }

static gk_status record(void *state, void **event) {
    gki_cuda *c = state;
    CUevent made = NULL;
    CUresult result = c->api.cuEventCreate(&made, CU_EVENT_DEFAULT);
    if (result == CUDA_SUCCESS && (result = c->api.cuEventRecord(made, c->stream)) != CUDA_SUCCESS)
        c->api.cuEventDestroy(made);
    *event = made;
    return gki_cuda_check(&c->api, result, "record an event");
}

static gk_status follow(void *state, void *event) {
    gki_cuda *c = state;
    return gki_cuda_check(&c->api, c->api.cuStreamWaitEvent(c->stream, event, 0), "make a stream wait");
}

static gk_status wait_for_event(void *state, void *event) {
    gki_cuda *c = state;
    return gki_cuda_check(&c->api, c->api.cuEventSynchronize(event), "finish its work");
}

static bool is_done(void *state, void *event) {
    return ((gki_cuda *)state)->api.cuEventQuery(event) != CUDA_ERROR_NOT_READY;
}

static gk_status seconds_between(void *state, void *start, void *end, double *seconds) {
    gki_cuda *c = state;
    float milliseconds = 0;
    CUresult result = c->api.cuEventElapsedTime(&milliseconds, start, end);
    *seconds = milliseconds * 1e-3;
    return gki_cuda_check(&c->api, result, "time two events");
}

static void free_event(void *state, void *event) { ((gki_cuda *)state)->api.cuEventDestroy(event); }

/* The default stream is that of whichever context is current. */
static void pause_for(void *state, void *stream, void *event) {
    const gki_cuda_api *api = &((gki_cuda *)state)->api;
    if (event) api->cuEventSynchronize(event);
    if (stream && stream != CU_STREAM_LEGACY) api->cuStreamSynchronize(stream); /* NOLINT(performance-no-int-to-ptr) */
}

/* The driver knows the allocation that an address lies in. */
static gk_status borrow(void *state, void *handle, size_t offset, size_t bytes, gki_borrowed *borrowed) {
    gki_cuda *c = state;
    CUdeviceptr given = (uintptr_t)handle, usable = 0, first = 0;
    size_t length = 0;
    unsigned kind = 0, is_managed = 0;
    int ordinal = 0;
    if (c->api.cuPointerGetAttribute(&kind, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, given) != CUDA_SUCCESS)
        return gki_error("CUDA knows no memory at %p: it is neither on a GPU nor pinned", handle);
    c->api.cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, given);
    c->api.cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, given);
    if ((kind == CU_MEMORYTYPE_DEVICE && !is_managed && ordinal != c->device) ||
        c->api.cuPointerGetAttribute(&usable, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, given) != CUDA_SUCCESS)
        return gki_error("the memory at %p is of another device or context", handle);
    c->api.cuPointerGetAttribute(&first, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, given);
    c->api.cuPointerGetAttribute(&length, CU_POINTER_ATTRIBUTE_RANGE_SIZE, given);
    if (first <= given && given - first < length && offset + bytes > length - (given - first))
        return gki_error("%zu bytes are wanted at %p, but its allocation ends after %zu", offset + bytes, handle,
                         (size_t)(length - (given - first)));
    *borrowed = (gki_borrowed){usable, {0, given}};
    return GK_OK;
}

static gk_status borrow_host(void *state, void *data, size_t bytes, gki_borrowed *borrowed) {
    return borrow(state, data, 0, bytes, borrowed);
}

/* Kernels write straight to pinned memory. */
static void update_host(void *state, uintptr_t memory, size_t bytes) { (void)state, (void)memory, (void)bytes; }

static gk_status pin(void *state, size_t bytes, void **data, uintptr_t *memory) {
    gki_cuda *c = state;
    *memory = 0;
    return gki_cuda_check(&c->api,
                          c->api.cuMemHostAlloc(data, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
                          "pin memory");
}

static void unpin(void *state, void *data, uintptr_t memory) {
    (void)memory;
    ((gki_cuda *)state)->api.cuMemFreeHost(data);
}

/* A buffer may itself be host memory, so the driver works out the direction. */
static gk_status start_copy(gki_cuda *c, CUdeviceptr to, CUdeviceptr from, size_t bytes, const char *action) {
    return to == from ? GK_OK : gki_cuda_check(&c->api, c->api.cuMemcpyAsync(to, from, bytes, c->stream), action);
}

static gk_status start_write(void *state, gki_address to, const void *data, size_t bytes) {
    return start_copy(state, to.memory + to.offset, (uintptr_t)data, bytes, "copy to the device");
}

static gk_status start_read(void *state, gki_address from, void *data, size_t bytes) {
    return start_copy(state, (uintptr_t)data, from.memory + from.offset, bytes, "copy from the device");
}

const gki_sharing gki_cuda_sharing = {context_of,      stream_of,  select_stream, new_stream,     adopt_stream,
                                      free_stream,     record,     follow,        wait_for_event, is_done,
                                      seconds_between, free_event, pause_for,     borrow,         borrow_host,
                                      update_host,     pin,        unpin,         start_write,    start_read};

#endif
