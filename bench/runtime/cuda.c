/* The bare CUDA driver and NVRTC. */
#include "bare.h"

#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>

static CUstream stream;
static CUmodule module;
static CUfunction function;
static char cubin[1 << 16];

static void start(gk_device *device) {
    must(!cuCtxSetCurrent(gk_device_context(device)), "cuCtxSetCurrent");
    stream = gk_stream_handle(gk_device_stream(device));
}

static void compile(const char *source, const char *path) {
    char architecture[32];
    int major = 0, minor = 0;
    size_t bytes = 0;
    CUdevice device = 0;
    nvrtcProgram program = NULL;
    cuCtxGetDevice(&device);
    cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    snprintf(architecture, sizeof architecture, "-arch=sm_%d%d", major, minor);
    must(!nvrtcCreateProgram(&program, source, "f.cu", 0, NULL, NULL) &&
             !nvrtcCompileProgram(program, 1, (const char *[]){architecture}) && !nvrtcGetCUBINSize(program, &bytes) &&
             bytes <= sizeof cubin && !nvrtcGetCUBIN(program, cubin) && !nvrtcDestroyProgram(&program),
         "NVRTC");
    save(path, cubin, bytes);
}

static void load(const char *path) {
    restore(path, cubin, sizeof cubin);
    must(!cuModuleLoadData(&module, cubin) && !cuModuleGetFunction(&function, module, "f"), "cuModuleLoadData");
}

static void unload(void) { cuModuleUnload(module); }

static void launch(float a, void *x, void *y, int n) {
    must(!cuLaunchKernel(function, (unsigned)(n + BARE_THREADS - 1) / BARE_THREADS, 1, 1, BARE_THREADS, 1, 1, 0, stream,
                         (void *[]){&a, &x, &y, &n}, NULL),
         "cuLaunchKernel");
}

static void copy(void *memory, void *host, size_t bytes, bool to_device) {
    must(!(to_device ? cuMemcpyHtoDAsync((uintptr_t)memory, host, bytes, stream)
                     : cuMemcpyDtoHAsync(host, (uintptr_t)memory, bytes, stream)),
         "cuMemcpy");
}

static void wait_for_all(void) { must(!cuStreamSynchronize(stream), "cuStreamSynchronize"); }

const bare bare_cuda = {start,
                        "extern \"C\" __global__ void f(float a, const float *x, float *y, int n) {\n"
                        "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n",
                        compile,
                        load,
                        unload,
                        launch,
                        copy,
                        wait_for_all};
