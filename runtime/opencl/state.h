/* What the files of the OpenCL driver share: its functions, and an open device. */
#ifndef GK_RUNTIME_OPENCL_STATE_H
#define GK_RUNTIME_OPENCL_STATE_H

#include "runtime/driver.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

/* clang-format off */
#define GKI_OPENCL_FUNCTIONS(X)                                                                                        \
    X(clGetPlatformIDs) X(clGetDeviceIDs) X(clGetDeviceInfo)                                                           \
    X(clCreateContext) X(clRetainContext) X(clReleaseContext) X(clGetContextInfo)                                      \
    X(clCreateCommandQueue) X(clRetainCommandQueue) X(clReleaseCommandQueue) X(clGetCommandQueueInfo)                  \
    X(clFinish) X(clFlush) X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList)                              \
    X(clWaitForEvents) X(clGetEventInfo) X(clGetEventProfilingInfo) X(clReleaseEvent)                                  \
    X(clCreateBuffer) X(clCreateSubBuffer) X(clRetainMemObject) X(clReleaseMemObject) X(clGetMemObjectInfo)            \
    X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer) X(clEnqueueCopyBuffer) X(clEnqueueFillBuffer)                       \
    X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject) X(clCreateImage) X(clEnqueueCopyBufferToImage)                    \
    X(clEnqueueCopyBufferRect)                                                                                         \
    X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram) X(clGetProgramBuildInfo)               \
    X(clGetProgramInfo) X(clReleaseProgram) X(clCreateKernel) X(clReleaseKernel) X(clGetKernelWorkGroupInfo)           \
    X(clGetKernelInfo) X(clGetKernelArgInfo) X(clSetKernelArg) X(clEnqueueNDRangeKernel)
/* clang-format on */

typedef struct gki_opencl_api {
    GKI_OPENCL_FUNCTIONS(GKI_FUNCTION_MEMBER)
    void *library; /* where GKI_FIND_FUNCTION finds any others */
} gki_opencl_api;

/* A device's `state`. */
typedef struct gki_opencl {
    gki_opencl_api api;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue; /* that of the thread which holds the device */
    cl_command_queue own_queue;
    cl_device_fp_config floats;
    bool
        has_unsent_work; /* set it after enqueuing without a wait, and the queue is flushed when the device is let go */
} gki_opencl;

#define GKI_OPENCL_QUERY(api, device, what, place) (api)->clGetDeviceInfo(device, what, sizeof(place), &(place), NULL)

/* On failure, the message is "OpenCL could not `action`", and why. */
gk_status gki_opencl_check(cl_int result, const char *action);

/* Both are to be freed. The log may be NULL; the binary is empty, or followed by a NUL. */
char *gki_opencl_log(const gki_opencl *c, cl_program program);
gki_bytes gki_opencl_binary(const gki_opencl *c, cl_program program);

static inline cl_mem gki_opencl_memory(uintptr_t memory) {
    return (cl_mem)memory; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
