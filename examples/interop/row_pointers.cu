// Rows that lie anywhere, each with a length of its own. A block scales one of them.
__global__ void scale_rows(float **rows, const int *lengths, float by) {
    for (int i = threadIdx.x; i < lengths[blockIdx.x]; i += blockDim.x) rows[blockIdx.x][i] *= by;
}
