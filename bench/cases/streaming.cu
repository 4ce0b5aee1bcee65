// The GPU's peer for mandelbrot: one thread for each point, in plain CUDA.
__global__ void escape_times(int *escape, int side, int limit) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side || y >= side) return;
    float cr = -2 + 3.0f * x / side, ci = -1.5f + 3.0f * y / side, re = 0, im = 0;
    int k = 0;
    for (; k < limit && re * re + im * im < 4; k++) {
        float next = re * re - im * im + cr;
        im = 2 * re * im + ci;
        re = next;
    }
    escape[y * side + x] = k;
}

extern "C" void mandelbrot(int *escape, long side, long limit) {
    escape_times<<<dim3((side + 31) / 32, (side + 7) / 8), dim3(32, 8)>>>(escape, side, limit);
}
