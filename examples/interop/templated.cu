// Each block reverses its own part of x, through shared memory that is sized at launch.
template <typename T> __global__ void reverse(T *x) {
    extern __shared__ __align__(16) unsigned char bytes[];
    T *tile = reinterpret_cast<T *>(bytes), *part = x + blockIdx.x * blockDim.x;
    tile[threadIdx.x] = part[threadIdx.x];
    __syncthreads();
    part[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}
