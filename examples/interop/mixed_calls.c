/* An application that already uses CUDA's runtime and its driver. gk adopts its context and its stream and works on its
 * memory, and then each works on gk's. The stream alone keeps the order: the host waits once. */
#include "example.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

enum { N = 1 << 20, BYTES = N * sizeof(float), BITS_OF_ONE = 0x3f800000 };

int main(void) {
    cudaError_t found = cudaSetDevice(0);
    if (found != cudaSuccess) skip(cudaGetErrorString(found));

    /* The runtime makes the stream and x; the driver makes y. */
    cudaStream_t own_stream = NULL;
    CUcontext context = NULL;
    float *host = NULL, *x = NULL;
    CUdeviceptr y = 0;
    CHECK(cudaStreamCreateWithFlags(&own_stream, cudaStreamNonBlocking));
    CHECK(cudaMallocHost((void **)&host, BYTES));
    CHECK(cudaMalloc((void **)&x, BYTES));
    CHECK(cuCtxGetCurrent(&context));
    CHECK(cuMemAlloc(&y, BYTES));

    start(gk_device_adopt_cuda(context, own_stream), "mixed_calls.gk");
    gk_buffer *gk_x = gk_buffer_wrap(device, GK_FLOAT, GK_SHAPE(N), x, 0);
    gk_buffer *gk_y =
        gk_buffer_wrap(device, GK_FLOAT, GK_SHAPE(N), (void *)y, 0); /* NOLINT(performance-no-int-to-ptr) */
    gk_buffer *z = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(N), NULL);

    for (int i = 0; i < N; i++) host[i] = (float)i;
    CHECK(cudaMemcpyAsync(x, host, BYTES, cudaMemcpyHostToDevice, own_stream));          /* runtime: x = i */
    CHECK(cuMemsetD32Async(y, BITS_OF_ONE, N, own_stream));                              /* driver:  y = 1 */
    CHECK(GK_CALL(entry("saxpy"), 2, gk_x, gk_y));                                       /* gk:      y = 2i + 1 */
    CHECK(cuMemcpyDtoDAsync((CUdeviceptr)address(z), y, BYTES, own_stream));             /* driver:  z = y */
    CHECK(GK_CALL(entry("saxpy"), 3, gk_x, z));                                          /* gk:      z = 5i + 1 */
    CHECK(cudaMemcpyAsync(host, address(z), BYTES, cudaMemcpyDeviceToHost, own_stream)); /* runtime: back */
    CHECK(cudaStreamSynchronize(own_stream));

    double error = 0;
    for (int i = 0; i < N; i++) error = worse(error, host[i] - (5.0 * i + 1));
    expect_within("runtime, driver and gk in turn, largest error", error, 0);

    /* gk is done first. What it adopted is still the application's. */
    gk_buffer_free(gk_x), gk_buffer_free(gk_y), gk_buffer_free(z);
    int status = finish();
    CHECK(cuMemFree(y));
    CHECK(cudaFree(x));
    CHECK(cudaFreeHost(host));
    CHECK(cudaStreamDestroy(own_stream));
    return status;
}
