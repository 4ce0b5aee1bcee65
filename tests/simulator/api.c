/* The OpenCL functions that gk calls, as an installable client driver. Every command is done before it returns. */
#include "simulator.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(misc-unused-parameters): OpenCL fixes the signatures. */

typedef struct kernel {
    const cl_icd_dispatch *dispatch;
    kernel_caller *caller;
    size_t count, shared_bytes[MAX_ARGUMENTS];
    _Alignas(16) char values[MAX_ARGUMENTS][MAX_ARGUMENT_BYTES];
} kernel;

/* The platform, the device, and every context, queue and event. */
static const cl_icd_dispatch *only = &DISPATCH;
static _Atomic size_t used_bytes;

static const char *setting(const char *name, const char *usual) { return getenv(name) ? getenv(name) : usual; }
static cl_ulong memory_bytes(void) { return strtoull(setting("GK_SIMULATOR_MEMORY", "4000000000"), NULL, 10); }

static cl_int answer(const void *value, size_t bytes, size_t room, void *out, size_t *size) {
    if (size) *size = bytes;
    if (out && room < bytes) return CL_INVALID_VALUE;
    if (out) memcpy(out, value, bytes);
    return CL_SUCCESS;
}

#define TEXT(text) answer(text, strlen(text) + 1, room, out, size)
#define VALUE(T, value) answer(&(T){value}, sizeof(T), room, out, size)

static void *created(void *object, cl_int failure, cl_int *result) {
    if (result) *result = object ? CL_SUCCESS : failure;
    return object;
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info what, size_t room, void *out, size_t *size) {
    return what == CL_PLATFORM_EXTENSIONS ? TEXT("cl_khr_icd") : TEXT("OpenCL 1.2 simulator");
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *out,
                         cl_uint *count) {
    if (!(type & CL_DEVICE_TYPE_CPU)) return CL_DEVICE_NOT_FOUND;
    if (out) *out = (cl_device_id)&only;
    if (count) *count = 1;
    return CL_SUCCESS;
}

static cl_int device_info(cl_device_id device, cl_device_info what, size_t room, void *out, size_t *size) {
    switch (what) {
    case CL_DEVICE_NAME: return TEXT(setting("GK_SIMULATOR_NAME", "simulator"));
    case CL_DEVICE_VERSION: return TEXT("OpenCL 1.2");
    case CL_DRIVER_VERSION: return TEXT(setting("GK_SIMULATOR_DRIVER", "1"));
    case CL_DEVICE_EXTENSIONS: return TEXT("cl_khr_fp64 cl_khr_int64_base_atomics cl_khr_int64_extended_atomics");
    case CL_DEVICE_TYPE: return VALUE(cl_device_type, CL_DEVICE_TYPE_CPU);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return VALUE(cl_uint, 2);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return VALUE(cl_uint, 1024);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return VALUE(size_t, MAX_THREADS);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return VALUE(cl_ulong, memory_bytes());
    case CL_DEVICE_LOCAL_MEM_SIZE: return VALUE(cl_ulong, 48 << 10);
    default: return CL_INVALID_VALUE;
    }
}

static cl_context new_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                              void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *result) {
    return created((void *)&only, 0, result);
}

static cl_command_queue new_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                  cl_int *result) {
    return created((void *)&only, 0, result);
}

static cl_int keep_context(cl_context context) { return CL_SUCCESS; }
static cl_int keep_queue(cl_command_queue queue) { return CL_SUCCESS; }

static cl_mem new_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host, cl_int *result) {
    if (host) return created(NULL, CL_INVALID_HOST_PTR, result);
    buffer *b = bytes && used_bytes + bytes <= memory_bytes() ? malloc(sizeof *b) : NULL;
    if (b && map_buffer(b, bytes)) {
        used_bytes += bytes;
        return created(b, 0, result);
    }
    free(b);
    return created(NULL, CL_MEM_OBJECT_ALLOCATION_FAILURE, result);
}

static cl_int free_buffer(cl_mem memory) {
    buffer *b = (buffer *)memory;
    used_bytes -= b->bytes;
    unmap_buffer(b);
    free(b);
    return CL_SUCCESS;
}

/* NULL for a part that is empty or reaches outside. */
static char *part(cl_mem memory, size_t offset, size_t bytes) {
    buffer *b = (buffer *)memory;
    return bytes && offset <= b->bytes && bytes <= b->bytes - offset ? b->data + offset : NULL;
}

static cl_int move(char *to, const char *from, size_t bytes) {
    if (!to || !from) return CL_INVALID_VALUE;
    if (to < from + bytes && from < to + bytes) return CL_MEM_COPY_OVERLAP;
    memcpy(to, from, bytes);
    return CL_SUCCESS;
}

#define EVENTS cl_uint waits, const cl_event *wait_list, cl_event *event

static cl_int write_buffer(cl_command_queue queue, cl_mem to, cl_bool blocks, size_t offset, size_t bytes,
                           const void *data, EVENTS) {
    return move(part(to, offset, bytes), data, bytes);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem from, cl_bool blocks, size_t offset, size_t bytes, void *data,
                          EVENTS) {
    return move(data, part(from, offset, bytes), bytes);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                          size_t bytes, EVENTS) {
    return move(part(to, to_offset, bytes), part(from, from_offset, bytes), bytes);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem memory, const void *pattern, size_t pattern_bytes,
                          size_t offset, size_t bytes, EVENTS) {
    char *to = part(memory, offset, bytes);
    if (!to || offset % pattern_bytes || bytes % pattern_bytes) return CL_INVALID_VALUE;
    for (size_t i = 0; i < bytes; i += pattern_bytes) memcpy(to + i, pattern, pattern_bytes);
    return CL_SUCCESS;
}

static void *map_part(cl_command_queue queue, cl_mem memory, cl_bool blocks, cl_map_flags flags, size_t offset,
                      size_t bytes, EVENTS, cl_int *result) {
    return created(part(memory, offset, bytes), CL_INVALID_VALUE, result);
}

static cl_int unmap_part(cl_command_queue queue, cl_mem memory, void *data, EVENTS) { return CL_SUCCESS; }

static cl_int mark(cl_command_queue queue, EVENTS) {
    if (event) *event = (cl_event)&only;
    return CL_SUCCESS;
}

static cl_int wait_for(cl_uint count, const cl_event *events) { return CL_SUCCESS; }
static cl_int keep_event(cl_event event) { return CL_SUCCESS; }

/* The text or the binary follows the program in one allocation. */
static cl_program new_program(const void *contents, size_t bytes, bool is_source, cl_int *result) {
    program *p = malloc(sizeof *p + bytes);
    char *copy = p ? memcpy(p + 1, contents, bytes) : NULL;
    if (p) *p = (program){&DISPATCH, is_source ? copy : NULL, is_source ? NULL : copy, bytes};
    return created(p, CL_OUT_OF_HOST_MEMORY, result);
}

static cl_program from_source(cl_context context, cl_uint count, const char **texts, const size_t *lengths,
                              cl_int *result) {
    return new_program(*texts, strlen(*texts) + 1, true, result);
}

static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *devices, const size_t *sizes,
                              const unsigned char **binaries, cl_int *statuses, cl_int *result) {
    return new_program(*binaries, *sizes, false, result);
}

static cl_int build(cl_program p, cl_uint count, const cl_device_id *devices, const char *flags,
                    void (*notify)(cl_program, void *), void *data) {
    return build_program((program *)p) ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
}

static cl_int build_info(cl_program p, cl_device_id device, cl_program_build_info what, size_t room, void *out,
                         size_t *size) {
    return TEXT("clang's messages went to stderr");
}

static cl_int program_info(cl_program handle, cl_program_info what, size_t room, void *out, size_t *size) {
    const program *p = (program *)handle;
    if (what == CL_PROGRAM_DEVICES) return VALUE(cl_device_id, (cl_device_id)&only);
    if (what == CL_PROGRAM_BINARY_SIZES) return VALUE(size_t, p->binary_bytes);
    return what == CL_PROGRAM_BINARIES ? move(*(char **)out, p->binary, p->binary_bytes) : CL_INVALID_VALUE;
}

static cl_int free_program(cl_program handle) {
    program *p = (program *)handle;
    if (p->library) dlclose(p->library);
    if (p->source) free(p->binary);
    free(p);
    return CL_SUCCESS;
}

static cl_kernel new_kernel(cl_program p, const char *name, cl_int *result) {
    char symbol[1024];
    snprintf(symbol, sizeof symbol, "call_%s", name);
    void *caller = dlsym(((program *)p)->library, symbol);
    kernel *k = caller ? calloc(1, sizeof *k) : NULL;
    if (k) k->dispatch = &DISPATCH;
    if (k) memcpy((void *)&k->caller, (void *)&caller, sizeof caller);
    return created(k, caller ? CL_OUT_OF_HOST_MEMORY : CL_INVALID_KERNEL_NAME, result);
}

static cl_int free_kernel(cl_kernel k) {
    free(k);
    return CL_SUCCESS;
}

static cl_int kernel_info(cl_kernel k, cl_device_id device, cl_kernel_work_group_info what, size_t room, void *out,
                          size_t *size) {
    return what == CL_KERNEL_WORK_GROUP_SIZE ? VALUE(size_t, MAX_THREADS) : VALUE(cl_ulong, 0);
}

static cl_int set_argument(cl_kernel handle, cl_uint i, size_t bytes, const void *value) {
    kernel *k = (kernel *)handle;
    if (i >= MAX_ARGUMENTS || !bytes || (value && bytes > MAX_ARGUMENT_BYTES)) return CL_INVALID_ARG_SIZE;
    if (value) memcpy(k->values[i], value, bytes);
    k->shared_bytes[i] = value ? 0 : bytes;
    if (i >= k->count) k->count = i + 1;
    return CL_SUCCESS;
}

static cl_int launch(cl_command_queue queue, cl_kernel handle, cl_uint axes, const size_t *offset, const size_t *global,
                     const size_t *local, EVENTS) {
    static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;
    kernel *k = (kernel *)handle;
    void *arguments[MAX_ARGUMENTS];
    buffer shared[MAX_ARGUMENTS];
    if (axes != 3 || !global[0] || !global[1] || !global[2]) return CL_INVALID_GLOBAL_WORK_SIZE;
    if (local[0] * local[1] * local[2] > MAX_THREADS) return CL_INVALID_WORK_GROUP_SIZE;
    for (size_t i = 0; i < k->count; i++) {
        arguments[i] = k->values[i];
        if (k->shared_bytes[i] && !map_buffer(*(buffer **)arguments[i] = &shared[i], k->shared_bytes[i])) abort();
    }
    pthread_mutex_lock(&running);
    bool is_sound = run_grid(k->caller, arguments, global, local);
    pthread_mutex_unlock(&running);
    for (size_t i = 0; i < k->count; i++) {
        if (!k->shared_bytes[i]) continue;
        is_sound = is_sound && is_intact(&shared[i]);
        unmap_buffer(&shared[i]);
    }
    return is_sound ? CL_SUCCESS : CL_INVALID_OPERATION;
}

/* clang-format off */
const cl_icd_dispatch DISPATCH = {
    .clGetPlatformInfo = platform_info, .clGetDeviceIDs = device_ids, .clGetDeviceInfo = device_info,
    .clCreateContext = new_context, .clRetainContext = keep_context, .clReleaseContext = keep_context,
    .clCreateCommandQueue = new_queue, .clRetainCommandQueue = keep_queue, .clReleaseCommandQueue = keep_queue,
    .clFlush = keep_queue, .clFinish = keep_queue,
    .clCreateBuffer = new_buffer, .clReleaseMemObject = free_buffer, .clEnqueueWriteBuffer = write_buffer,
    .clEnqueueReadBuffer = read_buffer, .clEnqueueCopyBuffer = copy_buffer, .clEnqueueFillBuffer = fill_buffer,
    .clEnqueueMapBuffer = map_part, .clEnqueueUnmapMemObject = unmap_part, .clEnqueueMarkerWithWaitList = mark,
    .clEnqueueBarrierWithWaitList = mark, .clWaitForEvents = wait_for, .clReleaseEvent = keep_event,
    .clCreateProgramWithSource = from_source, .clCreateProgramWithBinary = from_binary, .clBuildProgram = build,
    .clGetProgramBuildInfo = build_info, .clGetProgramInfo = program_info, .clReleaseProgram = free_program,
    .clCreateKernel = new_kernel, .clReleaseKernel = free_kernel, .clGetKernelWorkGroupInfo = kernel_info,
    .clSetKernelArg = set_argument, .clEnqueueNDRangeKernel = launch};
/* clang-format on */

static cl_int platform_ids(cl_uint room, cl_platform_id *out, cl_uint *count) {
    if (out) *out = (cl_platform_id)&only;
    if (count) *count = 1;
    return CL_SUCCESS;
}

/* NOLINTEND(misc-unused-parameters) */

/* How the loader finds the rest. */
void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clGetPlatformInfo") == 0) return __extension__(void *) platform_info;
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? __extension__(void *) platform_ids : NULL;
}
