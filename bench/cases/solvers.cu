// The plain CUDA peers of solvers.py: a thread for each cell, and two arrays that are swapped.
#include <cub/block/block_reduce.cuh>
#include <utility>

#define CELL static __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#include "solvers.h"

static float *spare_of(long count) {
    static float *spare;
    static long room;
    if (count > room) {
        cudaFree(spare);
        cudaMalloc(&spare, (room = count) * sizeof *spare);
    }
    return spare;
}

static __global__ void lattice_step(const float *f, float *next, const bool *solid, float omega, int h, int w) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    if (x >= w) return;
    const long rows[] = {(y ? y - 1 : h - 1) * w, y * w, (y < h - 1 ? y + 1 : 0) * w};
    const long columns[] = {x ? x - 1 : w - 1, x, x < w - 1 ? x + 1 : 0};
    stream_and_collide(f, next, solid[y * w + x], omega, h * w, rows, columns);
}

extern "C" void lattice_boltzmann(float *f, const bool *solid, float omega, long steps, long h, long w) {
    float *now = f, *next = spare_of(9 * h * w);
    for (long t = 0; t < steps; t++, std::swap(now, next))
        lattice_step<<<dim3((w + 255) / 256, h), 256>>>(now, next, solid, omega, h, w);
    if (now != f) cudaMemcpyAsync(f, now, 9 * h * w * sizeof *f, cudaMemcpyDeviceToDevice);
}

// A thread takes a few rows, so that a block has one atomic for many cells. Floats that are not negative order as ints.
enum { ROWS = 8 };
static __device__ int change_bits;

static __global__ void jacobi_step(const float *__restrict u, float *__restrict next, const float *__restrict f, int h,
                                   int w) {
    using Reduce = cub::BlockReduce<float, 256>;
    __shared__ Reduce::TempStorage storage;
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    float change = 0;
    for (int k = 0; k < ROWS; k++) {
        int y = blockIdx.y * ROWS + k, i = y * w + x;
        if (y < 1 || y >= h - 1 || x < 1 || x >= w - 1) continue;
        float value = 0.25f * (u[i - w] + u[i + w] + u[i - 1] + u[i + 1] - f[i]);
        change = fmaxf(change, fabsf(value - u[i]));
        next[i] = value;
    }
    change = Reduce(storage).Reduce(change, [](float a, float b) { return fmaxf(a, b); });
    if (threadIdx.x == 0) atomicMax(&change_bits, __float_as_int(change));
}

extern "C" void jacobi(float *u, const float *f, float tolerance, long most, int *taken, long h, long w) {
    float *now = u, *next = spare_of(h * w), change = INFINITY;
    void *bits;
    int t = 0;
    cudaGetSymbolAddress(&bits, change_bits);
    cudaMemcpyAsync(next, u, h * w * sizeof *u, cudaMemcpyDeviceToDevice);
    for (; t < most && change > tolerance; t++, std::swap(now, next)) {
        cudaMemsetAsync(bits, 0, sizeof change);
        jacobi_step<<<dim3((w + 255) / 256, (h + ROWS - 1) / ROWS), 256>>>(now, next, f, h, w);
        cudaMemcpy(&change, bits, sizeof change, cudaMemcpyDeviceToHost);
    }
    if (now != u) cudaMemcpyAsync(u, now, h * w * sizeof *u, cudaMemcpyDeviceToDevice);
    cudaMemcpy(taken, &t, sizeof t, cudaMemcpyHostToDevice);
}
