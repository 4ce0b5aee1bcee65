/* OpenCL's queues, events, pinned memory and the caller's buffers. */
#include "runtime/opencl/state.h"

#define QUEUE_INFO(c, queue, what, place) (c)->api.clGetCommandQueueInfo(queue, what, sizeof(place), &(place), NULL)
#define MEMORY_INFO(c, memory, what, place) (c)->api.clGetMemObjectInfo(memory, what, sizeof(place), &(place), NULL)

static void *context_of(void *state) { return ((gki_opencl *)state)->context; }

static void *stream_of(void *state) { return ((gki_opencl *)state)->queue; }

static void select_stream(void *state, void *stream) {
    gki_opencl *c = state;
    if (c->has_unsent_work) c->api.clFlush(c->queue);
    c->has_unsent_work = false;
    c->queue = stream;
}

static gk_status new_stream(void *state, void **stream) {
    gki_opencl *c = state;
    cl_int result = CL_SUCCESS;
    *stream = c->api.clCreateCommandQueue(c->context, c->device, CL_QUEUE_PROFILING_ENABLE, &result);
    return gki_opencl_check(result, "make a queue");
}

static gk_status adopt_stream(void *state, void *stream, bool *is_retained) {
    gki_opencl *c = state;
    cl_context context = NULL;
    cl_device_id device = NULL;
    cl_command_queue_properties properties = 0;
    if (gki_opencl_check(QUEUE_INFO(c, stream, CL_QUEUE_CONTEXT, context), "use the queue") != GK_OK) return GK_FAILED;
    QUEUE_INFO(c, stream, CL_QUEUE_DEVICE, device);
    QUEUE_INFO(c, stream, CL_QUEUE_PROPERTIES, properties);
    if (context != c->context || device != c->device) return gki_error("the queue is of another context or device");
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return gki_error("the queue runs its commands out of order, but gk needs them in order");
    *is_retained = true;
    return gki_opencl_check(c->api.clRetainCommandQueue(stream), "use the queue");
}

static void free_stream(void *state, void *stream) { ((gki_opencl *)state)->api.clReleaseCommandQueue(stream); }

static gk_status record(void *state, void **event) {
    gki_opencl *c = state;
    cl_event made = NULL;
    cl_int result = c->api.clEnqueueMarkerWithWaitList(c->queue, 0, NULL, &made);
    c->has_unsent_work = true;
    *event = made;
    return gki_opencl_check(result, "record an event");
}

static gk_status follow(void *state, void *event) {
    gki_opencl *c = state;
    c->has_unsent_work = true;
    return gki_opencl_check(c->api.clEnqueueBarrierWithWaitList(c->queue, 1, (cl_event[]){event}, NULL),
                            "make a queue wait");
}

static gk_status wait_for_event(void *state, void *event) {
    return gki_opencl_check(((gki_opencl *)state)->api.clWaitForEvents(1, (cl_event[]){event}), "finish its work");
}

static bool is_done(void *state, void *event) {
    cl_int status = CL_COMPLETE;
    ((gki_opencl *)state)->api.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status <= CL_COMPLETE;
}

static gk_status seconds_between(void *state, void *start, void *end, double *seconds) {
    const gki_opencl_api *api = &((gki_opencl *)state)->api;
    cl_ulong from = 0, to = 0;
    cl_int result = api->clGetEventProfilingInfo(start, CL_PROFILING_COMMAND_END, sizeof from, &from, NULL);
    if (result == CL_SUCCESS)
        result = api->clGetEventProfilingInfo(end, CL_PROFILING_COMMAND_END, sizeof to, &to, NULL);
    if (result == CL_PROFILING_INFO_NOT_AVAILABLE)
        return gki_error("OpenCL times only the events of a queue with CL_QUEUE_PROFILING_ENABLE");
    *seconds = (double)(int64_t)(to - from) * 1e-9;
    return gki_opencl_check(result, "time two events");
}

static void free_event(void *state, void *event) { ((gki_opencl *)state)->api.clReleaseEvent(event); }

static void pause_for(void *state, void *stream, void *event) {
    const gki_opencl_api *api = &((gki_opencl *)state)->api;
    if (event) api->clWaitForEvents(1, (cl_event[]){event});
    if (stream) api->clFinish(stream);
}

/* Sub-buffers of one parent can overlap, and so can buffers on host memory. */
static gki_address identity_of(const gki_opencl *c, cl_mem memory) {
    cl_mem parent = NULL;
    void *host = NULL;
    size_t origin = 0;
    MEMORY_INFO(c, memory, CL_MEM_ASSOCIATED_MEMOBJECT, parent);
    MEMORY_INFO(c, memory, CL_MEM_OFFSET, origin);
    cl_mem whole = parent ? parent : memory;
    cl_mem_flags flags = 0;
    MEMORY_INFO(c, whole, CL_MEM_FLAGS, flags);
    if (flags & CL_MEM_USE_HOST_PTR) MEMORY_INFO(c, whole, CL_MEM_HOST_PTR, host);
    return host ? (gki_address){0, (uintptr_t)host + origin} : (gki_address){(uintptr_t)whole, origin};
}

static gk_status borrow(void *state, void *handle, size_t offset, size_t bytes, gki_borrowed *borrowed) {
    gki_opencl *c = state;
    cl_context context = NULL;
    cl_mem_object_type kind = 0;
    cl_mem_flags flags = 0;
    size_t size = 0;
    if (gki_opencl_check(MEMORY_INFO(c, handle, CL_MEM_CONTEXT, context), "use the cl_mem") != GK_OK) return GK_FAILED;
    MEMORY_INFO(c, handle, CL_MEM_TYPE, kind);
    MEMORY_INFO(c, handle, CL_MEM_FLAGS, flags);
    MEMORY_INFO(c, handle, CL_MEM_SIZE, size);
    if (context != c->context) return gki_error("the cl_mem is of another device's context");
    if (kind != CL_MEM_OBJECT_BUFFER) return gki_error("the cl_mem is an image, not a buffer");
    if (offset + bytes > size) return gki_error("%zu bytes are wanted, but the cl_mem has %zu", offset + bytes, size);
    if (gki_opencl_check(c->api.clRetainMemObject(handle), "use the cl_mem") != GK_OK) return GK_FAILED;
    *borrowed = (gki_borrowed){(uintptr_t)handle, identity_of(c, handle), true, flags & CL_MEM_READ_ONLY};
    return GK_OK;
}

static gk_status borrow_host(void *state, void *data, size_t bytes, gki_borrowed *borrowed) {
    gki_opencl *c = state;
    cl_int result = CL_SUCCESS;
    cl_mem memory = c->api.clCreateBuffer(c->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, data, &result);
    *borrowed = (gki_borrowed){(uintptr_t)memory, {0, (uintptr_t)data}, memory != NULL};
    return gki_opencl_check(result, "use host memory");
}

/* A driver may work on a copy of host memory, which mapping brings back. */
static void update_host(void *state, uintptr_t memory, size_t bytes) {
    gki_opencl *c = state;
    cl_mem buffer = gki_opencl_memory(memory);
    void *data = c->api.clEnqueueMapBuffer(c->queue, buffer, CL_TRUE, CL_MAP_READ, 0, bytes, 0, NULL, NULL, NULL);
    if (data) c->api.clEnqueueUnmapMemObject(c->queue, buffer, data, 0, NULL, NULL);
    c->api.clFinish(c->queue);
}

/* OpenCL has no word for pinned memory. Drivers pin a mapped buffer that they allocated on the host. */
static gk_status pin(void *state, size_t bytes, void **data, uintptr_t *memory) {
    gki_opencl *c = state;
    cl_int result = CL_SUCCESS;
    cl_mem buffer = c->api.clCreateBuffer(c->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &result);
    if (buffer)
        *data = c->api.clEnqueueMapBuffer(c->queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL,
                                          NULL, &result);
    if (buffer && result != CL_SUCCESS) c->api.clReleaseMemObject(buffer);
    *memory = (uintptr_t)buffer;
    return gki_opencl_check(result, "pin memory");
}

static void unpin(void *state, void *data, uintptr_t memory) {
    gki_opencl *c = state;
    c->api.clEnqueueUnmapMemObject(c->queue, gki_opencl_memory(memory), data, 0, NULL, NULL);
    c->api.clFinish(c->queue);
    c->api.clReleaseMemObject(gki_opencl_memory(memory));
}

static gk_status start_write(void *state, gki_address to, const void *data, size_t bytes) {
    gki_opencl *c = state;
    c->has_unsent_work = true;
    return gki_opencl_check(c->api.clEnqueueWriteBuffer(c->queue, gki_opencl_memory(to.memory), CL_FALSE, to.offset,
                                                        bytes, data, 0, NULL, NULL),
                            "copy to the device");
}

static gk_status start_read(void *state, gki_address from, void *data, size_t bytes) {
    gki_opencl *c = state;
    c->has_unsent_work = true;
    return gki_opencl_check(c->api.clEnqueueReadBuffer(c->queue, gki_opencl_memory(from.memory), CL_FALSE, from.offset,
                                                       bytes, data, 0, NULL, NULL),
                            "copy from the device");
}

const gki_sharing gki_opencl_sharing = {context_of,      stream_of,  select_stream, new_stream,     adopt_stream,
                                        free_stream,     record,     follow,        wait_for_event, is_done,
                                        seconds_between, free_event, pause_for,     borrow,         borrow_host,
                                        update_host,     pin,        unpin,         start_write,    start_read};
