/* Spreads one hot cell through a launcher that takes a CUDA stream. */
#include "heat.h"

#include <stdio.h>

enum { SIDE = 16 };

int main() {
    float cells[SIDE * SIDE] = {1024}, *u = NULL;
    cudaError_t result = cudaMalloc(&u, sizeof cells);
    if (result == cudaSuccess) result = cudaMemcpy(u, cells, sizeof cells, cudaMemcpyHostToDevice);
    if (result == cudaSuccess) result = heat_diffuse(cudaStreamLegacy, u, 2, SIDE, SIDE);
    if (result == cudaSuccess) result = cudaMemcpy(cells, u, sizeof cells, cudaMemcpyDeviceToHost);
    if (result != cudaSuccess)
        fprintf(stderr, "%s. %s\n", cudaGetErrorString(result), heat_error());
    else
        printf("%g %g %g\n", cells[0], cells[1], cells[2]);
    cudaFree(u);
    heat_release();
    return result != cudaSuccess;
}
