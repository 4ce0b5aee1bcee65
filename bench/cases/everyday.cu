// The GPU's peers for everyday.py, in plain CUDA: a thread for each result, or a block for each row.
#include <cub/device/device_select.cuh>

#define POINT int i = blockIdx.x * blockDim.x + threadIdx.x
#define PIXEL int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
#define OVER(n) <<<((n) + 255) / 256, 256>>>
#define OVER_IMAGE(h, w) <<<dim3(((w) + 31) / 32, ((h) + 7) / 8), dim3(32, 8)>>>

// Memory that lasts from call to call, as a program's local arrays do in gk's pool.
template <typename T> static T *scratch(size_t count) {
    static T *memory;
    static size_t held;
    if (count > held) {
        cudaFree(memory);
        cudaMalloc(&memory, (held = count) * sizeof(T));
    }
    return memory;
}

__device__ int clamp(int i, int n) { return min(max(i, 0), n - 1); }

__device__ float block_sum(float value) {
    __shared__ float totals[8];
    for (int gap = 16; gap > 0; gap /= 2) value += __shfl_xor_sync(~0u, value, gap);
    __syncthreads();
    if (threadIdx.x % 32 == 0) totals[threadIdx.x / 32] = value;
    __syncthreads();
    value = 0;
    for (int k = 0; k < 8; k++) value += totals[k];
    return value;
}

__global__ void pull_bodies(const float4 *__restrict__ bodies, float3 *acceleration, int n) {
    POINT;
    if (i >= n) return;
    float4 on = bodies[i];
    float3 total = {0, 0, 0};
    for (int j = 0; j < n; j++) {
        float4 from = bodies[j];
        float dx = from.x - on.x, dy = from.y - on.y, dz = from.z - on.z;
        float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), pull = from.w * inverse * inverse * inverse;
        total = {total.x + pull * dx, total.y + pull * dy, total.z + pull * dz};
    }
    acceleration[i] = total;
}

extern "C" void nbody(const float4 *bodies, float3 *acceleration, long n) {
    pull_bodies OVER(n)(bodies, acceleration, n);
}

__global__ void label_points(const float *__restrict__ points, const float *__restrict__ centres, int *label,
                             int *members, int n, int d, int k) {
    POINT;
    if (i >= n) return;
    float least = INFINITY;
    int best = 0;
    for (int c = 0; c < k; c++) {
        float distance = 0;
        for (int j = 0; j < d; j++)
            distance += (points[i * d + j] - centres[c * d + j]) * (points[i * d + j] - centres[c * d + j]);
        if (distance < least) least = distance, best = c;
    }
    label[i] = best;
    atomicAdd(&members[best], 1);
}

__global__ void add_points(const float *points, const int *label, float *moved, int n, int d) {
    POINT;
    if (i < n * d) atomicAdd(&moved[label[i / d] * d + i % d], points[i]);
}

__global__ void divide_centres(const int *members, float *moved, int d, int k) {
    POINT;
    if (i < k * d) moved[i] /= max(members[i / d], 1);
}

extern "C" void kmeans(const float *points, const float *centres, int *label, float *moved, long n, long d, long k) {
    int *members = scratch<int>(k);
    cudaMemsetAsync(members, 0, k * sizeof *members);
    cudaMemsetAsync(moved, 0, k * d * sizeof *moved);
    label_points OVER(n)(points, centres, label, members, n, d, k);
    add_points OVER(n * d)(points, label, moved, n, d);
    divide_centres OVER(k * d)(members, moved, d, k);
}

template <bool DOWN>
__global__ void blur_along(const float *__restrict__ from, const float *__restrict__ taps, float *to, int h, int w) {
    PIXEL;
    if (x >= w || y >= h) return;
    float total = 0;
    for (int k = 0; k < 9; k++)
        total += taps[k] * from[DOWN ? clamp(y + k - 4, h) * w + x : y * w + clamp(x + k - 4, w)];
    to[y * w + x] = total;
}

extern "C" void blur(const float *image, const float *taps, float *blurred, long h, long w) {
    float *across = scratch<float>(h * w);
    blur_along<false> OVER_IMAGE(h, w)(image, taps, across, h, w);
    blur_along<true> OVER_IMAGE(h, w)(across, taps, blurred, h, w);
}

__global__ void find_edges(const uchar3 *__restrict__ image, unsigned char *edges, int h, int w) {
    PIXEL;
    if (x >= w || y >= h) return;
    float l[3][3];
    for (int j = 0; j < 3; j++)
        for (int k = 0; k < 3; k++) {
            uchar3 p = image[clamp(y + j - 1, h) * w + clamp(x + k - 1, w)];
            l[j][k] = 0.299f * p.x + 0.587f * p.y + 0.114f * p.z;
        }
    float gx = l[0][2] + 2 * l[1][2] + l[2][2] - l[0][0] - 2 * l[1][0] - l[2][0];
    float gy = l[2][0] + 2 * l[2][1] + l[2][2] - l[0][0] - 2 * l[0][1] - l[0][2];
    edges[y * w + x] = fminf(sqrtf(gx * gx + gy * gy), 255);
}

extern "C" void sobel(const uchar3 *image, unsigned char *edges, long h, long w) {
    find_edges OVER_IMAGE(h, w)(image, edges, h, w);
}

__global__ void normalise_rows(const float *__restrict__ a, const float *__restrict__ gain,
                               const float *__restrict__ bias, float *normal, int w) {
    const float *row = a + blockIdx.x * w;
    float total = 0, squares = 0;
    for (int x = threadIdx.x; x < w; x += 256) total += row[x];
    float mean = block_sum(total) / w;
    for (int x = threadIdx.x; x < w; x += 256) squares += (row[x] - mean) * (row[x] - mean);
    float scale = rsqrtf(block_sum(squares) / w + 1e-5f);
    for (int x = threadIdx.x; x < w; x += 256) normal[blockIdx.x * w + x] = (row[x] - mean) * scale * gain[x] + bias[x];
}

extern "C" void layer_norm(const float *a, const float *gain, const float *bias, float *normal, long h, long w) {
    normalise_rows<<<h, 256>>>(a, gain, bias, normal, w);
}

__global__ void multiply_pairs(const float *__restrict__ a, const float *__restrict__ b, float *c, int count, int n) {
    POINT;
    if (i >= count * n * n) return;
    int row = i / n, first = row / n * n * n + i % n;
    float total = 0;
    for (int p = 0; p < n; p++) total += a[row * n + p] * b[first + p * n];
    c[i] = total;
}

extern "C" void small_products(const float *a, const float *b, float *c, long count, long n) {
    multiply_pairs OVER(count * n * n)(a, b, c, count, n);
}

__global__ void multiply_rows(const float *__restrict__ a, const float *__restrict__ x, float *y, int n) {
    float total = 0;
    for (int j = threadIdx.x; j < n; j += 256) total += a[blockIdx.x * n + j] * x[j];
    total = block_sum(total);
    if (threadIdx.x == 0) y[blockIdx.x] = total;
}

extern "C" void matvec(const float *a, const float *x, float *y, long m, long n) {
    multiply_rows<<<m, 256>>>(a, x, y, n);
}

__global__ void pool(const float *__restrict__ a, float *pooled, int planes, int h, int w) {
    POINT;
    int x = i % (w / 2), y = i / (w / 2) % (h / 2), p = i / (w / 2) / (h / 2);
    if (p >= planes) return;
    const float *corner = a + (p * h + 2 * y) * w + 2 * x;
    pooled[i] = fmaxf(fmaxf(corner[0], corner[1]), fmaxf(corner[w], corner[w + 1]));
}

extern "C" void max_pool(const float *a, float *pooled, long planes, long h, long w) {
    pool OVER(planes * (h / 2) * (w / 2))(a, pooled, planes, h, w);
}

__global__ void move_particles(float3 *position, float3 *velocity, float dt, int n) {
    POINT;
    if (i >= n) return;
    float3 p = position[i], v = velocity[i];
    float drag = 0.1f * sqrtf(v.x * v.x + v.y * v.y + v.z * v.z);
    v = {v.x - dt * drag * v.x, v.y + dt * (-9.8f - drag * v.y), v.z - dt * drag * v.z};
    p = {p.x + dt * v.x, p.y + dt * v.y, p.z + dt * v.z};
    if (p.y < 0) p.y = -p.y, v.y = -v.y;
    position[i] = p;
    velocity[i] = v;
}

extern "C" void particles(float3 *position, float3 *velocity, float dt, long n) {
    move_particles OVER(n)(position, velocity, dt, n);
}

// A thread takes 256 rows of one column.
template <bool SQUARES>
__global__ void add_columns(const float *__restrict__ table, const float *mean, float *totals, int n, int d) {
    POINT;
    int j = i % d, first = i / d * 256;
    float total = 0, centre = SQUARES ? mean[j] : 0;
    for (int row = first; row < min(first + 256, n); row++) {
        float value = table[row * d + j] - centre;
        total += SQUARES ? value * value : value;
    }
    atomicAdd(&totals[j], total / n);
}

__global__ void score(const float *__restrict__ table, const float *__restrict__ moments, float *scores, int n, int d) {
    POINT;
    if (i < n * d) scores[i] = (table[i] - moments[i % d]) / sqrtf(moments[d + i % d]);
}

extern "C" void standardise(const float *table, float *scores, long n, long d) {
    float *moments = scratch<float>(2 * d);
    cudaMemsetAsync(moments, 0, 2 * d * sizeof *moments);
    add_columns<false> OVER((n + 255) / 256 * d)(table, nullptr, moments, n, d);
    add_columns<true> OVER((n + 255) / 256 * d)(table, moments, moments + d, n, d);
    score OVER(n * d)(table, moments, scores, n, d);
}

struct above {
    float threshold;
    __device__ bool operator()(float value) const { return value > threshold; }
};

// Nobody writes this one by hand.
extern "C" void compact(const float *x, float threshold, float *kept, int *count, long n) {
    size_t bytes = 0;
    cub::DeviceSelect::If(nullptr, bytes, x, kept, count, (int)n, above{threshold});
    cub::DeviceSelect::If(scratch<char>(bytes), bytes, x, kept, count, (int)n, above{threshold});
}

__global__ void turn(const float *__restrict__ image, float c, float s, float *turned, int h, int w) {
    PIXEL;
    if (x >= w || y >= h) return;
    float dx = x - 0.5f * w, dy = y - 0.5f * h, u = c * dx - s * dy + 0.5f * w, v = s * dx + c * dy + 0.5f * h;
    int left = floorf(u), top = floorf(v);
    auto at = [&](int j, int k) { return j >= 0 && j < h && k >= 0 && k < w ? image[j * w + k] : 0; };
    auto mix = [](float a, float b, float t) { return a + (b - a) * t; };
    turned[y * w + x] = mix(mix(at(top, left), at(top, left + 1), u - left),
                            mix(at(top + 1, left), at(top + 1, left + 1), u - left), v - top);
}

extern "C" void rotate(const float *image, float angle, float *turned, long h, long w) {
    turn OVER_IMAGE(h, w)(image, cosf(angle), sinf(angle), turned, h, w);
}
