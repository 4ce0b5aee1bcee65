/* The OpenMP peers of solvers.py. Each swaps two arrays, and keeps its spare one from call to call. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CELL static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 9")
#include "solvers.h"

static float *spare_of(long count) {
    static float *spare;
    static long room;
    if (count > room) spare = realloc(spare, (size_t)(room = count) * sizeof *spare);
    return spare;
}

void lattice_boltzmann(float *f, const char *solid, float omega, long steps, long h, long w) {
    float *now = f, *next = spare_of(9 * h * w);
    for (long t = 0; t < steps; t++) {
#pragma omp parallel for
        for (long y = 0; y < h; y++) {
            const long rows[] = {(y + h - 1) % h * w, y * w, (y + 1) % h * w};
#pragma GCC ivdep
            for (long x = 1; x < w - 1; x++)
                stream_and_collide(now, next, solid[y * w + x], omega, h * w, rows, (long[]){x - 1, x, x + 1});
            stream_and_collide(now, next, solid[y * w], omega, h * w, rows, (long[]){w - 1, 0, 1});
            stream_and_collide(now, next, solid[y * w + w - 1], omega, h * w, rows, (long[]){w - 2, w - 1, 0});
        }
        float *old = now;
        now = next, next = old;
    }
    if (now != f) memcpy(f, now, (size_t)(9 * h * w) * sizeof *f);
}

void jacobi(float *u, const float *f, float tolerance, long most, int *taken, long h, long w) {
    float *now = u, *next = memcpy(spare_of(h * w), u, (size_t)(h * w) * sizeof *u), change = INFINITY;
    for (*taken = 0; *taken < most && change > tolerance; ++*taken) {
        change = 0;
#pragma omp parallel for reduction(max : change)
        for (long y = 1; y < h - 1; y++) {
#pragma omp simd reduction(max : change)
            for (long i = y * w + 1; i < y * w + w - 1; i++) {
                next[i] = 0.25f * (now[i - w] + now[i + w] + now[i - 1] + now[i + 1] - f[i]);
                float step = fabsf(next[i] - now[i]);
                change = step > change ? step : change;
            }
        }
        float *old = now;
        now = next, next = old;
    }
    if (now != u) memcpy(u, now, (size_t)(h * w) * sizeof *u);
}
