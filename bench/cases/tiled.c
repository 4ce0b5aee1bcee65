/* The CPU's peers: each workload's own loop, with OpenMP. */

void moving_average(const float *restrict x, float *restrict mean, long count) {
#pragma omp parallel for simd
    for (long i = 0; i < count; i++) {
        float total = 0;
#pragma GCC unroll 64
        for (int j = 0; j < 64; j++) total += x[i + j];
        mean[i] = total / 64;
    }
}

void transpose(const float *restrict a, float *restrict b, long h, long w) {
#pragma omp parallel for
    for (long x = 0; x < w; x++)
        for (long y = 0; y < h; y++) b[x * h + y] = a[y * w + x];
}
