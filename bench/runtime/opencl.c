/* The bare OpenCL driver, on a plain queue of its own. */
#include "bare.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static cl_context context;
static cl_device_id id;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static unsigned char binary[1 << 20];
static size_t binary_bytes;

static void start(gk_device *device) {
    context = gk_device_context(device);
    must(!clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof id, &id, NULL), "clGetContextInfo");
    queue = clCreateCommandQueue(context, id, 0, NULL);
}

static void compile(const char *source, const char *path) {
    cl_program built = clCreateProgramWithSource(context, 1, (const char *[]){source}, NULL, NULL);
    must(!clBuildProgram(built, 1, &id, "", NULL, NULL) &&
             !clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof binary_bytes, &binary_bytes, NULL) &&
             binary_bytes <= sizeof binary &&
             !clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof(void *), (void *[]){binary}, NULL) &&
             !clReleaseProgram(built),
         "clBuildProgram");
    save(path, binary, binary_bytes);
}

static void load(const char *path) {
    binary_bytes = restore(path, binary, sizeof binary);
    program = clCreateProgramWithBinary(context, 1, &id, &binary_bytes, (const unsigned char *[]){binary}, NULL, NULL);
    must(!clBuildProgram(program, 1, &id, "", NULL, NULL), "clBuildProgram");
    kernel = clCreateKernel(program, "f", NULL);
}

static void unload(void) {
    clReleaseKernel(kernel);
    clReleaseProgram(program);
}

/* Without the flush, the work need not start until someone waits. */
static void launch(float a, void *x, void *y, int n) {
    size_t local = BARE_THREADS, global = ((size_t)n + local - 1) / local * local;
    must(!clSetKernelArg(kernel, 0, sizeof a, &a) && !clSetKernelArg(kernel, 1, sizeof x, &x) &&
             !clSetKernelArg(kernel, 2, sizeof y, &y) && !clSetKernelArg(kernel, 3, sizeof n, &n) &&
             !clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL) && !clFlush(queue),
         "clEnqueueNDRangeKernel");
}

static void copy(void *memory, void *host, size_t bytes, bool to_device) {
    must(!(to_device ? clEnqueueWriteBuffer(queue, memory, CL_FALSE, 0, bytes, host, 0, NULL, NULL)
                     : clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, bytes, host, 0, NULL, NULL)),
         "a copy");
}

static void wait_for_all(void) { must(!clFinish(queue), "clFinish"); }

const bare bare_opencl = {start,
                          "__kernel void f(float a, __global const float *x, __global float *y, int n) {\n"
                          "    int i = get_global_id(0);\n",
                          compile,
                          load,
                          unload,
                          launch,
                          copy,
                          wait_for_all};
