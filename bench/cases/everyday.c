/* The CPU's peers for everyday.py: each program's own loops, with OpenMP. */
#include <math.h>
#include <omp.h>
#include <stdlib.h>

static long clamp(long i, long n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }

/* Memory that lasts from call to call, as a program's local arrays do in gk's pool. */
static void *scratch(size_t bytes) {
    static void *memory;
    static size_t held;
    if (bytes > held) {
        free(memory);
        memory = malloc(held = bytes);
    }
    return memory;
}

void nbody(const float (*restrict bodies)[4], float (*restrict acceleration)[3], long n) {
#pragma omp parallel for
    for (long i = 0; i < n; i++) {
        float x = 0, y = 0, z = 0;
#pragma omp simd reduction(+ : x, y, z)
        for (long j = 0; j < n; j++) {
            float dx = bodies[j][0] - bodies[i][0], dy = bodies[j][1] - bodies[i][1], dz = bodies[j][2] - bodies[i][2];
            float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01F);
            float pull = bodies[j][3] * inverse * inverse * inverse;
            x += pull * dx;
            y += pull * dy;
            z += pull * dz;
        }
        acceleration[i][0] = x;
        acceleration[i][1] = y;
        acceleration[i][2] = z;
    }
}

void kmeans(const float *restrict points, const float *restrict centres, int *restrict label, float *restrict moved,
            long n, long d, long k) {
    int members[k];
    for (long c = 0; c < k; c++) members[c] = 0;
    for (long at = 0; at < k * d; at++) moved[at] = 0;
#pragma omp parallel for reduction(+ : members[:k], moved[:k * d])
    for (long i = 0; i < n; i++) {
        float least = INFINITY;
        int best = 0;
        for (int c = 0; c < k; c++) {
            float distance = 0;
#pragma omp simd reduction(+ : distance)
            for (long j = 0; j < d; j++)
                distance += (points[i * d + j] - centres[c * d + j]) * (points[i * d + j] - centres[c * d + j]);
            best = distance < least ? c : best;
            least = distance < least ? distance : least;
        }
        label[i] = best;
        members[best]++;
        for (long j = 0; j < d; j++) moved[best * d + j] += points[i * d + j];
    }
    for (long at = 0; at < k * d; at++) moved[at] /= (float)(members[at / d] ? members[at / d] : 1);
}

void blur(const float *restrict image, const float *restrict taps, float *restrict blurred, long h, long w) {
    float *restrict across = scratch(h * w * sizeof *across);
#pragma omp parallel for
    for (long y = 0; y < h; y++)
        for (long x = 0; x < w; x++) {
            float total = 0;
            for (int k = 0; k < 9; k++) total += taps[k] * image[y * w + clamp(x + k - 4, w)];
            across[y * w + x] = total;
        }
#pragma omp parallel for
    for (long y = 0; y < h; y++)
        for (long x = 0; x < w; x++) {
            float total = 0;
            for (int k = 0; k < 9; k++) total += taps[k] * across[clamp(y + k - 4, h) * w + x];
            blurred[y * w + x] = total;
        }
}

static float luma(const unsigned char p[3]) {
    return 0.299F * (float)p[0] + 0.587F * (float)p[1] + 0.114F * (float)p[2];
}

void sobel(const unsigned char (*restrict image)[3], unsigned char *restrict edges, long h, long w) {
#pragma omp parallel for
    for (long y = 0; y < h; y++)
        for (long x = 0; x < w; x++) {
            float l[3][3];
            for (int j = 0; j < 3; j++)
                for (int k = 0; k < 3; k++) l[j][k] = luma(image[clamp(y + j - 1, h) * w + clamp(x + k - 1, w)]);
            float gx = l[0][2] + 2 * l[1][2] + l[2][2] - l[0][0] - 2 * l[1][0] - l[2][0];
            float gy = l[2][0] + 2 * l[2][1] + l[2][2] - l[0][0] - 2 * l[0][1] - l[0][2];
            float strength = sqrtf(gx * gx + gy * gy);
            edges[y * w + x] = (unsigned char)(strength < 255 ? strength : 255);
        }
}

void layer_norm(const float *restrict a, const float *restrict gain, const float *restrict bias, float *restrict normal,
                long h, long w) {
#pragma omp parallel for
    for (long y = 0; y < h; y++) {
        const float *row = a + y * w;
        float mean = 0, variance = 0;
#pragma omp simd reduction(+ : mean)
        for (long x = 0; x < w; x++) mean += row[x];
        mean /= (float)w;
#pragma omp simd reduction(+ : variance)
        for (long x = 0; x < w; x++) variance += (row[x] - mean) * (row[x] - mean);
        float scale = 1 / sqrtf(variance / (float)w + 1e-5F);
        for (long x = 0; x < w; x++) normal[y * w + x] = (row[x] - mean) * scale * gain[x] + bias[x];
    }
}

void small_products(const float *restrict a, const float *restrict b, float *restrict c, long count, long n) {
#pragma omp parallel for
    for (long s = 0; s < count; s++)
        for (long i = 0; i < n; i++)
            for (long j = 0; j < n; j++) {
                float total = 0;
                for (long p = 0; p < n; p++) total += a[(s * n + i) * n + p] * b[(s * n + p) * n + j];
                c[(s * n + i) * n + j] = total;
            }
}

void matvec(const float *restrict a, const float *restrict x, float *restrict y, long m, long n) {
#pragma omp parallel for
    for (long i = 0; i < m; i++) {
        float total = 0;
#pragma omp simd reduction(+ : total)
        for (long j = 0; j < n; j++) total += a[i * n + j] * x[j];
        y[i] = total;
    }
}

static float larger(float a, float b) { return a > b ? a : b; }

void max_pool(const float *restrict a, float *restrict pooled, long planes, long h, long w) {
#pragma omp parallel for collapse(2)
    for (long p = 0; p < planes; p++)
        for (long y = 0; y < h / 2; y++) {
            const float *upper = a + (p * h + 2 * y) * w, *lower = upper + w;
            for (long x = 0; x < w / 2; x++)
                pooled[(p * (h / 2) + y) * (w / 2) + x] =
                    larger(larger(upper[2 * x], upper[2 * x + 1]), larger(lower[2 * x], lower[2 * x + 1]));
        }
}

void particles(float (*restrict position)[3], float (*restrict velocity)[3], float dt, long n) {
#pragma omp parallel for
    for (long i = 0; i < n; i++) {
        float *p = position[i], *v = velocity[i], drag = 0.1F * sqrtf(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
        for (int k = 0; k < 3; k++) {
            v[k] += dt * ((k == 1 ? -9.8F : 0) - drag * v[k]);
            p[k] += dt * v[k];
        }
        if (p[1] < 0) {
            p[1] = -p[1];
            v[1] = -v[1];
        }
    }
}

void standardise(const float *restrict table, float *restrict scores, long n, long d) {
    float mean[d], spread[d];
    for (long j = 0; j < d; j++) mean[j] = spread[j] = 0;
#pragma omp parallel for reduction(+ : mean[:d])
    for (long i = 0; i < n; i++)
        for (long j = 0; j < d; j++) mean[j] += table[i * d + j];
    for (long j = 0; j < d; j++) mean[j] /= (float)n;
#pragma omp parallel for reduction(+ : spread[:d])
    for (long i = 0; i < n; i++)
        for (long j = 0; j < d; j++) spread[j] += (table[i * d + j] - mean[j]) * (table[i * d + j] - mean[j]);
    for (long j = 0; j < d; j++) spread[j] = sqrtf(spread[j] / (float)n);
#pragma omp parallel for
    for (long i = 0; i < n; i++)
        for (long j = 0; j < d; j++) scores[i * d + j] = (table[i * d + j] - mean[j]) / spread[j];
}

void compact(const float *restrict x, float threshold, float *restrict kept, int *count, long n) {
    int parts = omp_get_max_threads(), starts[parts + 1];
    starts[0] = 0;
#pragma omp parallel for
    for (int part = 0; part < parts; part++) {
        int found = 0;
        for (long i = n * part / parts; i < n * (part + 1) / parts; i++) found += x[i] > threshold;
        starts[part + 1] = found;
    }
    for (int part = 0; part < parts; part++) starts[part + 1] += starts[part];
#pragma omp parallel for
    for (int part = 0; part < parts; part++)
        for (long i = n * part / parts, at = starts[part]; i < n * (part + 1) / parts; i++)
            if (x[i] > threshold) kept[at++] = x[i];
    *count = starts[parts];
}

static float pixel(const float *image, long y, long x, long h, long w) {
    return y >= 0 && y < h && x >= 0 && x < w ? image[y * w + x] : 0;
}

static float mix(float a, float b, float t) { return a + (b - a) * t; }

void rotate(const float *restrict image, float angle, float *restrict turned, long h, long w) {
    float c = cosf(angle), s = sinf(angle), middle_x = 0.5F * (float)w, middle_y = 0.5F * (float)h;
#pragma omp parallel for
    for (long y = 0; y < h; y++)
        for (long x = 0; x < w; x++) {
            float dx = (float)x - middle_x, dy = (float)y - middle_y;
            float u = c * dx - s * dy + middle_x, v = s * dx + c * dy + middle_y;
            long left = (long)floorf(u), top = (long)floorf(v);
            float along = u - (float)left, down = v - (float)top;
            turned[y * w + x] =
                mix(mix(pixel(image, top, left, h, w), pixel(image, top, left + 1, h, w), along),
                    mix(pixel(image, top + 1, left, h, w), pixel(image, top + 1, left + 1, h, w), along), down);
        }
}
