/* What the files of the CUDA driver share: its functions, and an open device. Empty in a build without the toolkit. */
#ifndef GK_RUNTIME_CUDA_STATE_H
#define GK_RUNTIME_CUDA_STATE_H

#include "runtime/driver.h"

#ifdef GKI_WITH_CUDA
#include <cuda.h>

/* cuda.h turns these names into those of their current versions, and the macros follow it. */
/* clang-format off */
#define GKI_CUDA_FUNCTIONS(X)                                                                                          \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName)          \
    X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)               \
    X(cuCtxGetCurrent) X(cuCtxSetCurrent) X(cuCtxGetDevice) X(cuCtxSynchronize)                                        \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamGetCtx) X(cuStreamWaitEvent)                 \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) X(cuEventElapsedTime)    \
    X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) X(cuPointerGetAttribute)                             \
    X(cuMemcpyAsync) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemsetD8Async)                 \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) X(cuModuleLoadDataEx)                                  \
    X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuLaunchKernel)                                                      \
    X(cuArray3DCreate) X(cuArrayDestroy) X(cuMemcpy3DAsync) X(cuTexObjectCreate) X(cuTexObjectDestroy)
/* clang-format on */

typedef struct gki_cuda_api {
    GKI_CUDA_FUNCTIONS(GKI_FUNCTION_MEMBER)
    void *library; /* where GKI_FIND_FUNCTION finds any others */
} gki_cuda_api;

/* A device's `state`. */
typedef struct gki_cuda {
    gki_cuda_api api;
    CUdevice device;
    CUcontext context, callers;
    CUstream stream; /* that of the thread which holds the device */
    CUstream own_stream;
    bool holds_primary;
    int architecture;
} gki_cuda;

/* On failure, the message is "CUDA could not `action`", and why. */
gk_status gki_cuda_check(const gki_cuda_api *api, CUresult result, const char *action);

/* compile.c: a cubin for a GPU of this architecture, or PTX if NVRTC does not know it. */
bool gki_cuda_compile_for(const char *source, int architecture, gki_build_options options, gki_bytes *binary);

#endif
#endif
