/* What a launcher asks of OpenCL 1.2. cuda.inc defines the same names. */

#include <pthread.h>

typedef cl_int gk_result;
typedef cl_command_queue gk_handle;
typedef cl_mem gk_memory, gk_texture_handle;
#define GK_BAD_VALUE CL_INVALID_VALUE
#define GK_BAD_LAUNCH CL_INVALID_WORK_GROUP_SIZE
#define GK_FAULT CL_INVALID_OPERATION
enum { GK_PASSES_OFFSETS = 1 };

// What is kept for a queue. Its work runs in order, so each call can reuse the scratch memory of the last.
typedef struct gk_queue_state {
    cl_command_queue queue;
    cl_context context;
    cl_device_id device;
    cl_program programs[2]; // with a narrow and with a wide isize, each built at its first launch
    cl_kernel kernels[GK_KERNELS + 1];
    cl_mem scratch[GK_SLOTS];
    size_t scratch_bytes[GK_SLOTS];
    pthread_mutex_t lock;
    struct gk_queue_state *next;
} gk_queue_state;

typedef struct {
    gk_queue_state *state;
} gk_device_use;

static gk_queue_state *gk_queues;
static pthread_mutex_t gk_lock = PTHREAD_MUTEX_INITIALIZER;

static gk_result gk_build(gk_queue_state *q, bool wide) {
    for (const gk_queue_state *other = gk_queues; other; other = other->next)
        if (other->context == q->context && other->device == q->device && other->programs[wide])
            return clRetainProgram(q->programs[wide] = other->programs[wide]);
    gk_result result = CL_SUCCESS;
    cl_device_fp_config floats = 0;
    clGetDeviceInfo(q->device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL);
    const char *options = GK_FAST_MATH != 0 ? "-cl-std=CL1.2 -w -cl-unsafe-math-optimizations"
                          : floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                              ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                              : "-cl-std=CL1.2 -w";
    cl_uint first = wide ? (cl_uint)GK_NARROW_LINES : 0;
    cl_uint end = wide ? (cl_uint)(sizeof gk_source / sizeof *gk_source) : (cl_uint)GK_NARROW_LINES;
    cl_program program = clCreateProgramWithSource(q->context, end - first, gk_source + first, NULL, &result);
    if (result != CL_SUCCESS) return result;
    if ((result = clBuildProgram(program, 1, &q->device, options, NULL, NULL)) == CL_SUCCESS) {
        q->programs[wide] = program;
        return result;
    }
    size_t size = 0;
    clGetProgramBuildInfo(program, q->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *text = (char *)calloc(size + 1, 1);
    if (text) clGetProgramBuildInfo(program, q->device, CL_PROGRAM_BUILD_LOG, size, text, NULL);
    snprintf(gk_reason, sizeof gk_reason, "the kernels could not be built: %.400s", text ? text : "");
    free(text);
    clReleaseProgram(program);
    return result;
}

static gk_result gk_make_kernel(gk_queue_state *q, int kernel) {
    bool wide = kernel >= GK_NARROW_KERNELS;
    pthread_mutex_lock(&gk_lock);
    gk_result result = q->programs[wide] ? CL_SUCCESS : gk_build(q, wide);
    pthread_mutex_unlock(&gk_lock);
    if (result == CL_SUCCESS) q->kernels[kernel] = clCreateKernel(q->programs[wide], gk_kernels[kernel], &result);
    return result;
}

static gk_result gk_add_queue(cl_command_queue queue) {
    cl_command_queue_properties properties = 0;
    gk_result result = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (result != CL_SUCCESS) return result;
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
        snprintf(gk_reason, sizeof gk_reason, "the queue must run in order");
        return CL_INVALID_COMMAND_QUEUE;
    }
    gk_queue_state *q = (gk_queue_state *)calloc(1, sizeof *q);
    if (!q) return CL_OUT_OF_HOST_MEMORY;
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &q->context, NULL);
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &q->device, NULL);
    clRetainCommandQueue(q->queue = queue);
    pthread_mutex_init(&q->lock, NULL);
    q->next = gk_queues;
    gk_queues = q;
    return CL_SUCCESS;
}

static gk_result gk_open(gk_device_use *use, cl_command_queue queue) {
    gk_result result = CL_SUCCESS;
    pthread_mutex_lock(&gk_lock);
    gk_queue_state *q = gk_queues;
    while (q && q->queue != queue) q = q->next;
    if (!q && (result = gk_add_queue(queue)) == CL_SUCCESS) q = gk_queues;
    pthread_mutex_unlock(&gk_lock);
    if (q) pthread_mutex_lock(&q->lock);
    use->state = q;
    return result;
}

static gk_result gk_close(gk_device_use *use) {
    if (!use->state) return CL_SUCCESS;
    gk_result result = clFlush(use->state->queue);
    pthread_mutex_unlock(&use->state->lock);
    return result;
}

static gk_result gk_release(cl_command_queue queue) {
    pthread_mutex_lock(&gk_lock);
    gk_queue_state **link = &gk_queues;
    while (*link && (*link)->queue != queue) link = &(*link)->next;
    gk_queue_state *q = *link;
    if (q) *link = q->next;
    pthread_mutex_unlock(&gk_lock);
    if (!q) return CL_SUCCESS;
    gk_result result = clFinish(queue);
    for (int slot = 0; slot < GK_SLOTS; slot++)
        if (q->scratch[slot]) clReleaseMemObject(q->scratch[slot]);
    for (int kernel = 0; kernel < GK_KERNELS; kernel++)
        if (q->kernels[kernel]) clReleaseKernel(q->kernels[kernel]);
    for (int wide = 0; wide < 2; wide++)
        if (q->programs[wide]) clReleaseProgram(q->programs[wide]);
    clReleaseCommandQueue(queue);
    pthread_mutex_destroy(&q->lock);
    free(q);
    return result;
}

static gk_result gk_reserve(gk_device_use *use, int slot, size_t bytes, gk_memory *memory) {
    gk_queue_state *q = use->state;
    gk_result result = CL_SUCCESS;
    if (q->scratch_bytes[slot] < bytes) {
        if (q->scratch[slot]) clReleaseMemObject(q->scratch[slot]);
        q->scratch[slot] = clCreateBuffer(q->context, CL_MEM_READ_WRITE, bytes, NULL, &result);
        q->scratch_bytes[slot] = result == CL_SUCCESS ? bytes : 0;
    }
    *memory = q->scratch[slot];
    return result;
}

static bool gk_can_hold(gk_memory memory, size_t bytes, size_t alignment) {
    size_t size = 0;
    if (memory) clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, NULL);
    return size >= bytes;
}

// Gives its extents, the fastest first. Returns what is wrong with it, or NULL.
static const char *gk_examine_texture(gk_texture_handle image, int rank, int lanes, bool of_bytes, size_t extents[3]) {
    const cl_mem_object_type kinds[] = {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D};
    const cl_image_info axes[] = {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH};
    const cl_channel_order orders[] = {CL_R, CL_RG, CL_RGBA};
    cl_mem_object_type kind = 0;
    cl_image_format format = {0, 0};
    if (image) clGetMemObjectInfo(image, CL_MEM_TYPE, sizeof kind, &kind, NULL);
    if (kind != kinds[rank - 1]) return "is no image with that number of axes";
    for (int axis = 0; axis < rank; axis++) clGetImageInfo(image, axes[axis], sizeof *extents, &extents[axis], NULL);
    clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
    bool is_right = (format.image_channel_order == orders[lanes / 2] || format.image_channel_order == CL_RGBA) &&
                    format.image_channel_data_type == (cl_channel_type)(of_bytes ? CL_UNORM_INT8 : CL_FLOAT);
    return is_right ? NULL : "has elements of another type";
}

// The buffer that a sub-buffer is a part of, and where in it that part starts.
static gk_memory gk_whole(gk_memory memory, size_t *start) {
    gk_memory whole = NULL;
    clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(gk_memory), &whole, NULL);
    if (whole) clGetMemObjectInfo(memory, CL_MEM_OFFSET, sizeof *start, start, NULL);
    return whole ? whole : memory;
}

static bool gk_overlap(gk_memory a, size_t a_bytes, gk_memory b, size_t b_bytes) {
    size_t a_start = 0, b_start = 0;
    return gk_whole(a, &a_start) == gk_whole(b, &b_start) && a_start < b_start + b_bytes && b_start < a_start + a_bytes;
}

static gk_memory gk_address(gk_memory memory, size_t offset) { return memory; }

static gk_result gk_copy(gk_device_use *use, gk_memory to, gk_memory from, size_t bytes) {
    return clEnqueueCopyBuffer(use->state->queue, from, to, 0, 0, bytes, 0, NULL, NULL);
}

static gk_result gk_zero(gk_device_use *use, gk_memory memory, size_t bytes) {
    const char zero = 0;
    return clEnqueueFillBuffer(use->state->queue, memory, &zero, 1, 0, bytes, 0, NULL, NULL);
}

static gk_result gk_fetch(gk_device_use *use, void *to, gk_memory from, size_t offset, size_t bytes) {
    return clEnqueueReadBuffer(use->state->queue, from, CL_TRUE, offset, bytes, to, 0, NULL, NULL);
}

// PoCL stops the process if a kernel asks for more local memory than there is.
static gk_result gk_enqueue(gk_device_use *use, int kernel, gk_work *work) {
    gk_queue_state *q = use->state;
    gk_result result = CL_SUCCESS;
    size_t global[3], local[3];
    cl_ulong room = 0;
    if (work->shared_bytes) clGetDeviceInfo(q->device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof room, &room, NULL);
    if (work->shared_bytes > room) return CL_OUT_OF_RESOURCES;
    if (!q->kernels[kernel]) result = gk_make_kernel(q, kernel);
    for (size_t i = 0; i < work->count && result == CL_SUCCESS; i++)
        result = clSetKernelArg(q->kernels[kernel], (cl_uint)i, work->sizes[i], work->values[i]);
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = work->threads[axis];
        global[axis] = work->threads[axis] * work->blocks[axis];
    }
    return result ? result
                  : clEnqueueNDRangeKernel(q->queue, q->kernels[kernel], 3, NULL, global, local, 0, NULL, NULL);
}
