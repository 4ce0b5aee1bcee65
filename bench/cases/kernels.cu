// The explicit kernels of workloads/kernel_*.gk, statement for statement in CUDA.
__global__ void haar_kernel(const int *in, int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n / 2) return;
    int a = in[2 * i], b = in[2 * i + 1];
    out[i] = (a + b) / 2;
    out[n / 2 + i] = (a - b) / 2;
}

extern "C" void kernel_haar(const int *in, int *out, long n) { haar_kernel<<<(n / 2 + 255) / 256, 256>>>(in, out, n); }

__global__ void block_sums_kernel(const float *x, float *sums, int n) {
    __shared__ float tile[256];
    int b = blockIdx.x, t = threadIdx.x;
    tile[t] = b * 256 + t < n ? x[b * 256 + t] : 0;
    for (int s = 128; s > 0; s /= 2) {
        __syncthreads();
        if (t < s) tile[t] += tile[t + s];
    }
    if (t == 0) sums[b] = tile[0];
}

extern "C" void kernel_block_sums(const float *x, float *sums, long n) {
    block_sums_kernel<<<(n + 255) / 256, 256>>>(x, sums, n);
}

__global__ void transpose_kernel(const float *a, float *b, int h, int w) {
    __shared__ float tile[32][33];
    int row = blockIdx.y, column = blockIdx.x, y = threadIdx.y, x = threadIdx.x;
    for (int k = 0; k < 32; k += 8)
        if (row * 32 + y + k < h && column * 32 + x < w) tile[y + k][x] = a[(row * 32 + y + k) * w + column * 32 + x];
    __syncthreads();
    for (int k = 0; k < 32; k += 8)
        if (column * 32 + y + k < w && row * 32 + x < h) b[(column * 32 + y + k) * h + row * 32 + x] = tile[x][y + k];
}

extern "C" void kernel_transpose(const float *a, float *b, long h, long w) {
    transpose_kernel<<<dim3((w + 31) / 32, (h + 31) / 32), dim3(32, 8)>>>(a, b, h, w);
}

__global__ void matmul_kernel(const float *a, const float *b, float *c, int n) {
    __shared__ float left[16][16], right[16][16];
    int y = threadIdx.y, x = threadIdx.x, i = blockIdx.y * 16 + y, j = blockIdx.x * 16 + x;
    float total = 0;
    for (int step = 0; step < n; step += 16) {
        left[y][x] = i < n && step + x < n ? a[i * n + step + x] : 0;
        right[y][x] = step + y < n && j < n ? b[(step + y) * n + j] : 0;
        __syncthreads();
        for (int p = 0; p < 16; p++) total += left[y][p] * right[p][x];
        __syncthreads();
    }
    if (i < n && j < n) c[i * n + j] = total;
}

extern "C" void kernel_matmul(const float *a, const float *b, float *c, long n) {
    matmul_kernel<<<dim3((n + 15) / 16, (n + 15) / 16), dim3(16, 16)>>>(a, b, c, n);
}
