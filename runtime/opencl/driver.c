/* The OpenCL driver, through the ICD loader. Devices are numbered across platforms, GPUs first. */
#include "runtime/opencl/state.h"
#include "runtime/ptx.h"
#include "support/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 16, NVIDIA_VENDOR = 0x10de };

gk_status gki_opencl_check(cl_int result, const char *action) {
    if (result == CL_SUCCESS) return GK_OK;
    bool memory = result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY ||
                  result == CL_INVALID_BUFFER_SIZE;
    return gki_error("OpenCL could not %s: %serror %d", action, memory ? "out of memory, " : "", result);
}

static size_t find_devices(gki_opencl_api *api, cl_device_id devices[GKI_MAX_DEVICES]) {
    static const cl_device_type ORDER[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU};
    void *library = api->library = gki_open_library((const char *[]){"libOpenCL.so.1", NULL});
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    size_t count = 0;
    if (library GKI_OPENCL_FUNCTIONS(GKI_FIND_FUNCTION))
        api->clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count);
    for (size_t kind = 0; kind < sizeof ORDER / sizeof ORDER[0]; kind++)
        for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
            cl_device_id found[GKI_MAX_DEVICES];
            cl_uint more = 0;
            if (api->clGetDeviceIDs(platforms[i], ORDER[kind], GKI_MAX_DEVICES, found, &more) != CL_SUCCESS) continue;
            for (cl_uint j = 0; j < more && j < GKI_MAX_DEVICES && count < GKI_MAX_DEVICES; j++) {
                /* A simulator is a device of every kind. */
                size_t earlier = 0;
                while (earlier < count && devices[earlier] != found[j]) earlier++;
                if (earlier == count) devices[count++] = found[j];
            }
        }
    if (!count)
        gki_error("OpenCL has no device. To run on the CPU, install PoCL (pocl-opencl-icd on Debian and Ubuntu). "
                  "Where the home folder is read-only, PoCL also needs POCL_CACHE_DIR");
    return count;
}

static void describe(const gki_opencl_api *api, cl_device_id device, gk_device_info *info) {
    char extensions[16384] = "", version[80] = "", driver[40] = "";
    cl_device_type type = 0;
    cl_uint vendor = 0, units = 0;
    size_t threads = 0;
    *info = (gk_device_info){.target = GK_OPENCL};
    GKI_OPENCL_QUERY(api, device, CL_DEVICE_NAME, info->name);
    GKI_OPENCL_QUERY(api, device, CL_DEVICE_VERSION, version);
    GKI_OPENCL_QUERY(api, device, CL_DRIVER_VERSION, driver);
    GKI_OPENCL_QUERY(api, device, CL_DEVICE_EXTENSIONS, extensions);
    GKI_OPENCL_QUERY(api, device, CL_DEVICE_TYPE, type);
    GKI_OPENCL_QUERY(api, device, CL_DEVICE_VENDOR_ID, vendor);
    GKI_OPENCL_QUERY(api, device, CL_DEVICE_MAX_COMPUTE_UNITS, units);
    GKI_OPENCL_QUERY(api, device, CL_DEVICE_MAX_WORK_GROUP_SIZE, threads);
    GKI_OPENCL_QUERY(api, device, CL_DEVICE_GLOBAL_MEM_SIZE, info->memory_bytes);
    GKI_OPENCL_QUERY(api, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, info->largest_buffer_bytes);
    GKI_OPENCL_QUERY(api, device, CL_DEVICE_LOCAL_MEM_SIZE, info->shared_bytes);
    snprintf(info->driver, sizeof info->driver, "%s, %s", version, driver);
    info->is_cpu = type & CL_DEVICE_TYPE_CPU && !(type & CL_DEVICE_TYPE_GPU);
    info->profile = info->is_cpu ? "cpu" : vendor == NVIDIA_VENDOR ? "nvidia" : "gpu";
    info->has_double = strstr(extensions, "cl_khr_fp64");
    info->has_long_atomics = strstr(extensions, "cl_khr_int64_base_atomics");
    info->units = (int)units;
    info->max_threads = (int)threads;
}

static size_t list(gk_device_info infos[GKI_MAX_DEVICES]) {
    gki_opencl_api api;
    cl_device_id devices[GKI_MAX_DEVICES];
    size_t count = find_devices(&api, devices);
    for (size_t i = 0; i < count; i++) describe(&api, devices[i], &infos[i]);
    return count;
}

static void close_device(void *state) {
    gki_opencl *c = state;
    if (c->own_queue) c->api.clReleaseCommandQueue(c->own_queue);
    if (c->context) c->api.clReleaseContext(c->context);
    free(c);
}

/* Gives a state with a context its queue: the caller's, or a new one. */
static void *finish_opening(gki_opencl *c, cl_int result, void *queue, gk_device_info *info) {
    bool is_retained = false;
    gk_status status = gki_opencl_check(result, "open the device");
    if (!c) return NULL;
    if (status == GK_OK)
        status =
            queue ? gki_opencl_sharing.adopt_stream(c, queue, &is_retained) : gki_opencl_sharing.new_stream(c, &queue);
    if (status != GK_OK) {
        close_device(c);
        return NULL;
    }
    c->queue = c->own_queue = queue;
    describe(&c->api, c->device, info);
    GKI_OPENCL_QUERY(&c->api, c->device, CL_DEVICE_SINGLE_FP_CONFIG, c->floats);
    return c;
}

static void *open_device(size_t index, gk_device_info *info) {
    gki_opencl *c = calloc(1, sizeof *c);
    cl_device_id devices[GKI_MAX_DEVICES];
    cl_int result = c ? CL_DEVICE_NOT_FOUND : CL_OUT_OF_HOST_MEMORY;
    if (c && index < find_devices(&c->api, devices)) {
        c->device = devices[index];
        c->context = c->api.clCreateContext(NULL, 1, &c->device, NULL, NULL, &result);
    }
    return finish_opening(c, result, NULL, info);
}

/* A sub-device is in no list, and takes the number after the last. */
static void *adopt(void *context, void *queue, size_t *index, gk_device_info *info) {
    gki_opencl *c = calloc(1, sizeof *c);
    cl_device_id listed[GKI_MAX_DEVICES], own[GKI_MAX_DEVICES] = {0};
    size_t count = c ? find_devices(&c->api, listed) : 0;
    if (!count) return finish_opening(c, c ? CL_DEVICE_NOT_FOUND : CL_OUT_OF_HOST_MEMORY, NULL, info);
    cl_int result = queue ? c->api.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof own[0], own, NULL)
                          : c->api.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof own, own, NULL);
    if (result == CL_SUCCESS && (result = c->api.clRetainContext(context)) == CL_SUCCESS) c->context = context;
    c->device = own[0];
    for (*index = 0; *index < count && listed[*index] != c->device;) ++*index;
    return finish_opening(c, result, queue, info);
}

static gk_status enter(void *state) { return state ? GK_OK : GK_FAILED; }

/* A queue may hold work back until it is flushed. */
static void leave(void *state) {
    gki_opencl *c = state;
    if (c->has_unsent_work) c->api.clFlush(c->queue);
    c->has_unsent_work = false;
}

/* A CPU's buffer is host memory, and mapping it tells where. With small pages, a gather waits on address translation.
 */
static void prefer_large_pages(gki_opencl *c, cl_mem buffer, size_t bytes) {
    enum { LARGE_BUFFER = 4 << 20 };
    cl_device_type type = 0;
    if (bytes >= LARGE_BUFFER) GKI_OPENCL_QUERY(&c->api, c->device, CL_DEVICE_TYPE, type);
    if (type != CL_DEVICE_TYPE_CPU) return;
    void *start = c->api.clEnqueueMapBuffer(c->queue, buffer, CL_FALSE, CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes, 0,
                                            NULL, NULL, NULL);
    if (!start) return;
    gki_prefer_large_pages(start, bytes);
    c->api.clEnqueueUnmapMemObject(c->queue, buffer, start, 0, NULL, NULL);
    c->has_unsent_work = true;
}

static gk_status allocate(void *state, size_t bytes, uintptr_t *memory) {
    gki_opencl *c = state;
    cl_int result = CL_SUCCESS;
    *memory = (uintptr_t)c->api.clCreateBuffer(c->context, CL_MEM_READ_WRITE, bytes, NULL, &result);
    if (result == CL_SUCCESS) prefer_large_pages(c, gki_opencl_memory(*memory), bytes);
    return gki_opencl_check(result, "allocate");
}

static void release(void *state, uintptr_t memory) {
    ((gki_opencl *)state)->api.clReleaseMemObject(gki_opencl_memory(memory));
}

static gk_status write_memory(void *state, gki_address to, const void *data, size_t bytes) {
    gki_opencl *c = state;
    return gki_opencl_check(c->api.clEnqueueWriteBuffer(c->queue, gki_opencl_memory(to.memory), CL_TRUE, to.offset,
                                                        bytes, data, 0, NULL, NULL),
                            "copy to the device");
}

static gk_status read_memory(void *state, gki_address from, void *data, size_t bytes) {
    gki_opencl *c = state;
    return gki_opencl_check(c->api.clEnqueueReadBuffer(c->queue, gki_opencl_memory(from.memory), CL_TRUE, from.offset,
                                                       bytes, data, 0, NULL, NULL),
                            "copy from the device");
}

static gk_status copy_memory(void *state, gki_address to, gki_address from, size_t bytes) {
    gki_opencl *c = state;
    c->has_unsent_work = true;
    return gki_opencl_check(c->api.clEnqueueCopyBuffer(c->queue, gki_opencl_memory(from.memory),
                                                       gki_opencl_memory(to.memory), from.offset, to.offset, bytes, 0,
                                                       NULL, NULL),
                            "copy");
}

static gk_status zero_memory(void *state, gki_address to, size_t bytes) {
    gki_opencl *c = state;
    const uint64_t zeros[2] = {0};
    size_t pattern = (bytes | to.offset) % sizeof zeros ? 1 : sizeof zeros;
    c->has_unsent_work = true;
    return gki_opencl_check(c->api.clEnqueueFillBuffer(c->queue, gki_opencl_memory(to.memory), zeros, pattern,
                                                       to.offset, bytes, 0, NULL, NULL),
                            "clear memory");
}

static gk_status wait_for_all(void *state) {
    gki_opencl *c = state;
    return gki_opencl_check(c->api.clFinish(c->queue), "finish its work");
}

char *gki_opencl_log(const gki_opencl *c, cl_program program) {
    size_t size = 0;
    c->api.clGetProgramBuildInfo(program, c->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log) c->api.clGetProgramBuildInfo(program, c->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    return log;
}

static cl_program finish_program(const gki_opencl *c, cl_program program, cl_int result, gki_build_options options) {
    char flags[128];
    bool rounds = c->floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    if (gki_opencl_check(result, "take the kernels") != GK_OK) return NULL;
    /* Not -cl-fast-relaxed-math: it assumes that nothing is infinite, and min and max start from infinities. */
    snprintf(flags, sizeof flags, "-cl-std=CL1.2 -w %s",
             options.fast_math ? "-cl-unsafe-math-optimizations"
             : rounds          ? "-cl-fp32-correctly-rounded-divide-sqrt"
                               : "");
    if (c->api.clBuildProgram(program, 1, &c->device, flags, NULL, NULL) == CL_SUCCESS) return program;
    char *log = gki_opencl_log(c, program);
    gki_error("OpenCL could not build the kernels:\n%s", log ? log : "");
    free(log);
    c->api.clReleaseProgram(program);
    return NULL;
}

static void *load(void *state, gki_bytes binary, gki_build_options options) {
    gki_opencl *c = state;
    const unsigned char *data = binary.data;
    cl_int result = CL_SUCCESS;
    cl_program program =
        c->api.clCreateProgramWithBinary(c->context, 1, &c->device, &binary.size, &data, NULL, &result);
    return finish_program(c, program, result, options);
}

gki_bytes gki_opencl_binary(const gki_opencl *c, cl_program program) {
    cl_device_id devices[GKI_MAX_DEVICES] = {0};
    size_t sizes[GKI_MAX_DEVICES] = {0}, own = 0;
    void *binaries[GKI_MAX_DEVICES] = {0};
    /* An adopted context may have several devices, and the answers have a place for each. */
    size_t bytes = 0;
    c->api.clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, &bytes);
    size_t count = bytes / sizeof devices[0];
    while (own < GKI_MAX_DEVICES - 1 && devices[own] != c->device) own++;
    if (c->api.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL) != CL_SUCCESS)
        return (gki_bytes){0};
    void *data = binaries[own] = calloc(sizes[own] + 1, 1);
    bool is_there = data && c->api.clGetProgramInfo(program, CL_PROGRAM_BINARIES, count * sizeof binaries[0], binaries,
                                                    NULL) == CL_SUCCESS;
    return (gki_bytes){data, is_there ? sizes[own] : 0};
}

static void *build(void *state, const char *source, gki_build_options options, gki_bytes *binary) {
    gki_opencl *c = state;
    cl_int result = CL_SUCCESS;
    cl_uint vendor = 0;
    gki_bytes mended = {0};
    cl_program program = c->api.clCreateProgramWithSource(c->context, 1, &source, NULL, &result);
    if (!(program = finish_program(c, program, result, options))) return NULL;
    *binary = gki_opencl_binary(c, program);
    GKI_OPENCL_QUERY(&c->api, c->device, CL_DEVICE_VENDOR_ID, vendor);
    if (vendor != NVIDIA_VENDOR) return program;
    /* NVIDIA's binary is PTX. */
    gk_status status = binary->size ? gki_mend_ptx(binary->data, &mended) : gki_out_of_memory();
    if (status == GK_OK && !mended.data) return program;
    c->api.clReleaseProgram(program);
    free(binary->data);
    *binary = mended;
    return status == GK_OK ? load(state, mended, options) : NULL;
}

static void unload(void *state, void *program) { ((gki_opencl *)state)->api.clReleaseProgram(program); }

static gk_status find(void *state, void *program, const char *symbol, gki_function *function) {
    gki_opencl *c = state;
    cl_int result = CL_SUCCESS;
    size_t threads = 0;
    cl_ulong shared = 0;
    function->handle = c->api.clCreateKernel(program, symbol, &result);
    if (gki_opencl_check(result, "find a kernel") != GK_OK) return GK_FAILED;
    /* NVIDIA gives 256 as every kernel's own limit, and runs more. So the device's is used, and a launch may refuse. */
    GKI_OPENCL_QUERY(&c->api, c->device, CL_DEVICE_MAX_WORK_GROUP_SIZE, threads);
    c->api.clGetKernelWorkGroupInfo(function->handle, c->device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof shared, &shared,
                                    NULL);
    function->max_threads = (int)threads;
    function->static_shared_bytes = shared;
    return GK_OK;
}

static void forget(void *state, gki_function *function) {
    ((gki_opencl *)state)->api.clReleaseKernel(function->handle);
}

static gk_status launch(void *state, gki_function *function, gki_launch *l) {
    gki_opencl *c = state;
    size_t global[3], local[3];
    for (size_t i = 0; i < l->count; i++)
        if (gki_opencl_check(c->api.clSetKernelArg(function->handle, (cl_uint)i, l->sizes[i], l->values[i]),
                             "pass an argument") != GK_OK)
            return GK_FAILED;
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = l->threads[axis];
        global[axis] = l->threads[axis] * l->blocks[axis];
    }
    c->has_unsent_work = true;
    cl_int result = c->api.clEnqueueNDRangeKernel(c->queue, function->handle, 3, NULL, global, local, 0, NULL, NULL);
    if (result == CL_INVALID_WORK_GROUP_SIZE || result == CL_OUT_OF_RESOURCES)
        return gki_error(
            "OpenCL could not launch a kernel: blocks of %zu threads need more than the device has, or are "
            "not what the kernel requires",
            local[0] * local[1] * local[2]);
    return gki_opencl_check(result, "launch a kernel");
}

const gki_driver gki_opencl_driver = {
    "opencl", list,         open_device, close_device, enter,       leave,        allocate,
    release,  write_memory, read_memory, copy_memory,  zero_memory, wait_for_all, build,
    load,     unload,       find,        forget,       launch,      adopt,        &gki_opencl_sharing};
