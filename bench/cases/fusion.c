/* The CPU's peers for scans, histograms and nested reductions: the same loops under OpenMP. */
#include <math.h>
#include <omp.h>
#include <string.h>

enum { MAX_THREADS = 1024 };

/* Each thread adds up its share, and then scans it from the sum of the shares before. */
#define SCAN(term, target)                                                                                             \
    float totals[MAX_THREADS];                                                                                         \
    _Pragma("omp parallel") {                                                                                          \
        long t = omp_get_thread_num(), count = omp_get_num_threads(), first = n * t / count,                           \
             end = n * (t + 1) / count;                                                                                \
        float total = 0;                                                                                               \
        _Pragma("omp simd reduction(+ : total)") for (long i = first; i < end; i++) total += (term);                   \
        totals[t] = total;                                                                                             \
        _Pragma("omp barrier") total = 0;                                                                              \
        for (long k = 0; k < t; k++) total += totals[k];                                                               \
        for (long i = first; i < end; i++) (target)[i] = total += (term);                                              \
    }

void scan(const float *restrict x, float *restrict y, long n) { SCAN(x[i], y) }

void map_scan(const float *restrict price, const float *restrict amount, float *restrict y, long n) {
    SCAN(price[i] * amount[i], y)
}

void histogram(const unsigned char *restrict pixels, unsigned *restrict bins, long n) {
    memset(bins, 0, 256 * sizeof *bins);
#pragma omp parallel for reduction(+ : bins[:256])
    for (long i = 0; i < n; i++) bins[pixels[i]]++;
}

void softmax(const float *restrict a, float *restrict soft, long h, long w) {
#pragma omp parallel for
    for (long y = 0; y < h; y++) {
        float top = -INFINITY, total = 0;
        for (long x = 0; x < w; x++) top = a[y * w + x] > top ? a[y * w + x] : top;
        for (long x = 0; x < w; x++) total += soft[y * w + x] = expf(a[y * w + x] - top);
        for (long x = 0; x < w; x++) soft[y * w + x] /= total;
    }
}

void column_sums(const float *restrict a, float *restrict sums, long h, long w) {
    memset(sums, 0, (size_t)w * sizeof *sums);
#pragma omp parallel for reduction(+ : sums[:w])
    for (long y = 0; y < h; y++)
        for (long x = 0; x < w; x++) sums[x] += a[y * w + x];
}

/* `room` holds the solution and three more vectors. */
void solve(const int *start, const int *column, const float *value, const float *b, float *room, long n, long limit) {
    float *restrict x = room, *restrict r = x + n, *restrict p = r + n, *restrict q = p + n, rr = 0;
#pragma omp parallel for simd reduction(+ : rr)
    for (long i = 0; i < n; i++) {
        x[i] = 0;
        r[i] = p[i] = b[i];
        rr += b[i] * b[i];
    }
    for (long k = 0; k < limit && rr > 0; k++) {
        float pq = 0, next = 0;
#pragma omp parallel for reduction(+ : pq)
        for (long i = 0; i < n; i++) {
            float total = 0;
            for (int j = start[i]; j < start[i + 1]; j++) total += value[j] * p[column[j]];
            q[i] = total;
            pq += p[i] * total;
        }
#pragma omp parallel for simd reduction(+ : next)
        for (long i = 0; i < n; i++) {
            x[i] += rr / pq * p[i];
            r[i] -= rr / pq * q[i];
            next += r[i] * r[i];
        }
#pragma omp parallel for simd
        for (long i = 0; i < n; i++) p[i] = r[i] + next / rr * p[i];
        rr = next;
    }
}
