/* Spreads one hot cell through a launcher that takes an OpenCL queue. */
#include "heat.h"

#include <stdio.h>

enum { SIDE = 16 };

int main(void) {
    float cells[SIDE * SIDE] = {1024};
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    clGetPlatformIDs(1, &platform, NULL);
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
        fputs("OpenCL has no device\n", stderr);
        return 1;
    }
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem u = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof cells, cells, NULL);

    cl_int result = heat_diffuse(queue, u, 2, SIDE, SIDE);
    if (result == CL_SUCCESS) result = clEnqueueReadBuffer(queue, u, CL_TRUE, 0, sizeof cells, cells, 0, NULL, NULL);
    if (result != CL_SUCCESS)
        fprintf(stderr, "error %d: %s\n", result, heat_error());
    else
        printf("%g %g %g\n", cells[0], cells[1], cells[2]);

    heat_release(queue);
    clReleaseMemObject(u);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return result != CL_SUCCESS;
}
