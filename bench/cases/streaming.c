/* The CPU's peers: each workload as the same loop under OpenMP. */
#include <math.h>

void saxpy(float a, const float *restrict x, float *restrict y, long n) {
#pragma omp parallel for
    for (long i = 0; i < n; i++) y[i] = a * x[i] + y[i];
}

void caesar(const unsigned char *restrict text, unsigned char *restrict cipher, long n) {
#pragma omp parallel for
    for (long i = 0; i < n; i++) cipher[i] = text[i] + 3;
}

static float normal_cdf(float d) {
    float k = 1 / (1 + 0.2316419F * fabsf(d));
    float tail = 0.39894228F * expf(-0.5F * d * d) * k *
                 (0.31938153F + k * (-0.356563782F + k * (1.781477937F + k * (-1.821255978F + k * 1.330274429F))));
    return d > 0 ? 1 - tail : tail;
}

void black_scholes(const float *spot, const float *strike, const float *years, float rate, float volatility,
                   float *restrict call, float *restrict put, long n) {
#pragma omp parallel for
    for (long i = 0; i < n; i++) {
        float spread = volatility * sqrtf(years[i]), discounted = strike[i] * expf(-rate * years[i]);
        float d1 = (logf(spot[i] / strike[i]) + (rate + 0.5F * volatility * volatility) * years[i]) / spread;
        float a = normal_cdf(d1), b = normal_cdf(d1 - spread);
        call[i] = spot[i] * a - discounted * b;
        put[i] = discounted * (1 - b) - spot[i] * (1 - a);
    }
}

void dot(const float *x, const float *y, float *result, long n) {
    float total = 0;
#pragma omp parallel for simd reduction(+ : total)
    for (long i = 0; i < n; i++) total += x[i] * y[i];
    *result = total;
}

void mandelbrot(int *escape, long side, long limit) {
#pragma omp parallel for schedule(dynamic)
    for (long y = 0; y < side; y++)
        for (long x = 0; x < side; x++) {
            float cr = -2 + 3 * (float)x / (float)side, ci = -1.5F + 3 * (float)y / (float)side, re = 0, im = 0;
            int k = 0;
            for (; k < limit && re * re + im * im < 4; k++) {
                float next = re * re - im * im + cr;
                im = 2 * re * im + ci;
                re = next;
            }
            escape[y * side + x] = k;
        }
}
