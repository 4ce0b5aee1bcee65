/* The CUDA driver: devices, memory and launches, through the driver API, which is opened when it is first needed. */
#include "runtime/cuda/state.h"

#ifdef GKI_WITH_CUDA
#include "support/system.h"

#include <stdio.h>
#include <stdlib.h>

gk_status gki_cuda_check(const gki_cuda_api *api, CUresult result, const char *action) {
    const char *reason = "unknown error";
    if (result == CUDA_SUCCESS) return GK_OK;
    api->cuGetErrorString(result, &reason);
    bool fatal = result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_MISALIGNED_ADDRESS;
    return gki_error(
        "CUDA could not %s: %s%s", action, reason,
        fatal ? ". A pointer or an unchecked index went astray, and CUDA is unusable until the process ends" : "");
}

static bool start(gki_cuda_api *api) {
    void *library = api->library = gki_open_library((const char *[]){"libcuda.so.1", NULL});
    if (library GKI_CUDA_FUNCTIONS(GKI_FIND_FUNCTION)) return gki_cuda_check(api, api->cuInit(0), "start") == GK_OK;
    gki_error("CUDA needs an NVIDIA GPU and its driver, and libcuda.so.1 was not found");
    return false;
}

static int attribute(const gki_cuda_api *api, CUdevice device, CUdevice_attribute which) {
    int value = 0;
    api->cuDeviceGetAttribute(&value, which, device);
    return value;
}

static int architecture_of(const gki_cuda_api *api, CUdevice device) {
    return 10 * attribute(api, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           attribute(api, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

static void describe(const gki_cuda_api *api, CUdevice device, gk_device_info *info) {
    size_t memory = 0;
    int version = 0;
    api->cuDeviceTotalMem(&memory, device);
    api->cuDriverGetVersion(&version);
    *info = (gk_device_info){
        .target = GK_CUDA,
        .profile = "nvidia",
        .has_double = true,
        .has_long_atomics = true,
        .units = attribute(api, device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .max_threads = attribute(api, device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .memory_bytes = memory,
        .largest_buffer_bytes = memory,
        .shared_bytes = (uint64_t)attribute(api, device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)};
    api->cuDeviceGetName(info->name, sizeof info->name, device);
    snprintf(info->driver, sizeof info->driver, "CUDA %d.%d, sm_%d, built for toolkit %d.%d", version / 1000,
             version % 1000 / 10, architecture_of(api, device), CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
}

static size_t list(gk_device_info infos[GKI_MAX_DEVICES]) {
    gki_cuda_api api;
    int count = 0, found = 0;
    CUdevice device = 0;
    if (!start(&api) || gki_cuda_check(&api, api.cuDeviceGetCount(&count), "count its devices") != GK_OK) return 0;
    for (; found < count && found < GKI_MAX_DEVICES && api.cuDeviceGet(&device, found) == CUDA_SUCCESS; found++)
        describe(&api, device, &infos[found]);
    if (!found) gki_error("CUDA's driver sees no GPU");
    return (size_t)found;
}

/* The primary context is shared with the CUDA runtime. It is made current only for as long as it is needed. */
static gk_status enter(void *state) {
    gki_cuda *c = state;
    c->api.cuCtxGetCurrent(&c->callers);
    return c->callers == c->context ? GK_OK
                                    : gki_cuda_check(&c->api, c->api.cuCtxSetCurrent(c->context), "use its context");
}

/* A thread that had no context keeps this one, which saves two switches on every later call. */
static void leave(void *state) {
    gki_cuda *c = state;
    if (c->callers && c->callers != c->context) c->api.cuCtxSetCurrent(c->callers);
}

static void close_device(void *state) {
    gki_cuda *c = state;
    if (c->own_stream && enter(c) == GK_OK) {
        c->api.cuStreamDestroy(c->own_stream);
        c->api.cuCtxSetCurrent(c->callers);
    }
    if (c->holds_primary) c->api.cuDevicePrimaryCtxRelease(c->device);
    free(c);
}

static gki_cuda *new_state(void) {
    gki_cuda *c = calloc(1, sizeof *c);
    if (!c) gki_out_of_memory();
    if (c && start(&c->api)) return c;
    free(c);
    return NULL;
}

static bool take_primary(gki_cuda *c, size_t index) {
    c->holds_primary =
        gki_cuda_check(&c->api, c->api.cuDeviceGet(&c->device, (int)index), "find the device") == GK_OK &&
        gki_cuda_check(&c->api, c->api.cuDevicePrimaryCtxRetain(&c->context, c->device), "open the device") == GK_OK;
    return c->holds_primary;
}

static void *finish_opening(gki_cuda *c, gk_status status, gk_device_info *info) {
    if (status != GK_OK) {
        close_device(c);
        return NULL;
    }
    describe(&c->api, c->device, info);
    c->architecture = architecture_of(&c->api, c->device);
    return c;
}

static void *open_device(size_t index, gk_device_info *info) {
    gki_cuda *c = new_state();
    void *stream = NULL;
    if (!c) return NULL;
    if (!take_primary(c, index) || enter(c) != GK_OK) return finish_opening(c, GK_FAILED, info);
    gk_status status = gki_cuda_sharing.new_stream(c, &stream);
    c->stream = c->own_stream = stream;
    leave(c);
    return finish_opening(c, status, info);
}

static void *adopt(void *context, void *stream, size_t *index, gk_device_info *info) {
    gki_cuda *c = new_state();
    bool is_retained = false;
    if (!c) return NULL;
    c->context = context;
    c->stream = stream;
    if (!c->context) c->api.cuCtxGetCurrent(&c->context);
    if ((!c->context && !take_primary(c, 0)) || enter(c) != GK_OK) return finish_opening(c, GK_FAILED, info);
    gk_status status = gki_cuda_check(&c->api, c->api.cuCtxGetDevice(&c->device), "find the context's device");
    if (status == GK_OK) status = gki_cuda_sharing.adopt_stream(c, stream, &is_retained);
    leave(c);
    *index = (size_t)c->device;
    return finish_opening(c, status, info);
}

static gk_status allocate(void *state, size_t bytes, uintptr_t *memory) {
    gki_cuda *c = state;
    CUdeviceptr pointer = 0;
    gk_status status = gki_cuda_check(&c->api, c->api.cuMemAlloc(&pointer, bytes), "allocate");
    *memory = (uintptr_t)pointer;
    return status;
}

static gk_status wait_for_all(void *state) {
    gki_cuda *c = state;
    return gki_cuda_check(&c->api, c->api.cuStreamSynchronize(c->stream), "finish its work");
}

static void release(void *state, uintptr_t memory) {
    gki_cuda *c = state;
    c->api.cuCtxSynchronize();
    c->api.cuMemFree(memory);
}

static gk_status write_memory(void *state, gki_address to, const void *data, size_t bytes) {
    return gki_cuda_sharing.start_write(state, to, data, bytes) == GK_OK ? wait_for_all(state) : GK_FAILED;
}

static gk_status read_memory(void *state, gki_address from, void *data, size_t bytes) {
    return gki_cuda_sharing.start_read(state, from, data, bytes) == GK_OK ? wait_for_all(state) : GK_FAILED;
}

static gk_status copy_memory(void *state, gki_address to, gki_address from, size_t bytes) {
    gki_cuda *c = state;
    return gki_cuda_check(
        &c->api, c->api.cuMemcpyAsync(to.memory + to.offset, from.memory + from.offset, bytes, c->stream), "copy");
}

static gk_status zero_memory(void *state, gki_address to, size_t bytes) {
    gki_cuda *c = state;
    return gki_cuda_check(&c->api, c->api.cuMemsetD8Async(to.memory + to.offset, 0, bytes, c->stream), "clear memory");
}

static void *load(void *state, gki_bytes binary, gki_build_options options) {
    gki_cuda *c = state;
    CUmodule module = NULL;
    (void)options;
    return gki_cuda_check(&c->api, c->api.cuModuleLoadData(&module, binary.data), "load the kernels") == GK_OK ? module
                                                                                                               : NULL;
}

static void *build(void *state, const char *source, gki_build_options options, gki_bytes *binary) {
    return gki_cuda_compile_for(source, ((gki_cuda *)state)->architecture, options, binary)
               ? load(state, *binary, options)
               : NULL;
}

static void unload(void *state, void *program) { ((gki_cuda *)state)->api.cuModuleUnload(program); }

static gk_status find(void *state, void *program, const char *symbol, gki_function *function) {
    const gki_cuda_api *api = &((gki_cuda *)state)->api;
    CUfunction handle = NULL;
    int shared = 0;
    if (gki_cuda_check(api, api->cuModuleGetFunction(&handle, program, symbol), "find a kernel") != GK_OK)
        return GK_FAILED;
    function->handle = handle;
    api->cuFuncGetAttribute(&function->max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, handle);
    api->cuFuncGetAttribute(&shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, handle);
    function->static_shared_bytes = (size_t)shared;
    return GK_OK;
}

static void forget(void *state, gki_function *function) {
    (void)state;
    function->handle = NULL;
}

static gk_status launch(void *state, gki_function *function, gki_launch *l) {
    gki_cuda *c = state;
    /* Past 48 KiB, a kernel must be allowed its shared memory first. */
    if (l->shared_bytes > function->allowed_shared_bytes) {
        CUresult result = c->api.cuFuncSetAttribute(function->handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                    (int)l->shared_bytes);
        if (gki_cuda_check(&c->api, result, "reserve shared memory") != GK_OK) return GK_FAILED;
        function->allowed_shared_bytes = l->shared_bytes;
    }
    return gki_cuda_check(&c->api,
                          c->api.cuLaunchKernel(function->handle, (unsigned)l->blocks[0], (unsigned)l->blocks[1],
                                                (unsigned)l->blocks[2], (unsigned)l->threads[0],
                                                (unsigned)l->threads[1], (unsigned)l->threads[2],
                                                (unsigned)l->shared_bytes, c->stream, l->values, NULL),
                          "launch a kernel");
}

const gki_driver gki_cuda_driver = {
    "cuda",  list,         open_device, close_device, enter,       leave,        allocate,
    release, write_memory, read_memory, copy_memory,  zero_memory, wait_for_all, build,
    load,    unload,       find,        forget,       launch,      adopt,        &gki_cuda_sharing};

#else

static size_t list(gk_device_info infos[GKI_MAX_DEVICES]) {
    (void)infos;
    gki_error("this gk was built without the CUDA Toolkit; build it again with the toolkit installed");
    return 0;
}

bool gki_cuda_compile(const char *source, int architecture, bool as_ptx, gki_build_options options, gki_bytes *binary) {
    (void)source, (void)architecture, (void)as_ptx, (void)options, (void)binary;
    return list(NULL) > 0;
}

static void *adopt(void *context, void *stream, size_t *index, gk_device_info *info) {
    (void)context, (void)stream, (void)info;
    *index = list(NULL);
    return NULL;
}

const gki_driver gki_cuda_driver = {"cuda", list, .adopt = adopt};

#endif
