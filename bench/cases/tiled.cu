// The GPU's peers: a moving average in plain CUDA, and CUB's sort.
#include <cub/device/device_radix_sort.cuh>

__global__ void window_means(const float *x, float *mean, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float total = 0;
    for (int j = 0; j < 64; j++) total += x[i + j];
    mean[i] = total / 64;
}

extern "C" void moving_average(const float *x, float *mean, long count) {
    window_means<<<(count + 255) / 256, 256>>>(x, mean, count);
}

// The same work as sort_copy.gk: a copy, and then a sort of it.
extern "C" void sort_copy(const unsigned *keys, unsigned *sorted, unsigned *spare, long n) {
    static void *scratch;
    static size_t bytes;
    cub::DoubleBuffer<unsigned> buffers(sorted, spare);
    if (!scratch) {
        cub::DeviceRadixSort::SortKeys(nullptr, bytes, buffers, (int)n);
        cudaMalloc(&scratch, bytes);
    }
    cudaMemcpyAsync(sorted, keys, n * sizeof *keys, cudaMemcpyDeviceToDevice);
    cub::DeviceRadixSort::SortKeys(scratch, bytes, buffers, (int)n);
}
