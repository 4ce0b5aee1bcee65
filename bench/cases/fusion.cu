// The GPU's peers for scans and histograms: CUB, with its scratch memory made once.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_scan.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

template <typename Run> static void with_scratch(Run run) {
    static void *scratch;
    static size_t bytes;
    if (!scratch) {
        run(nullptr, bytes);
        cudaMalloc(&scratch, bytes);
    }
    run(scratch, bytes);
}

extern "C" void scan(const float *x, float *y, long n) {
    with_scratch([=](void *scratch, size_t &bytes) { cub::DeviceScan::InclusiveSum(scratch, bytes, x, y, (int)n); });
}

struct cost {
    const float *price, *amount;
    __host__ __device__ float operator()(int i) const { return price[i] * amount[i]; }
};

extern "C" void map_scan(const float *price, const float *amount, float *total, long n) {
    auto costs = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), cost{price, amount});
    with_scratch(
        [=](void *scratch, size_t &bytes) { cub::DeviceScan::InclusiveSum(scratch, bytes, costs, total, (int)n); });
}

extern "C" void histogram(const unsigned char *pixels, unsigned *bins, long n) {
    with_scratch([=](void *scratch, size_t &bytes) {
        cub::DeviceHistogram::HistogramEven(scratch, bytes, pixels, bins, 257, 0, 256, (int)n);
    });
}
