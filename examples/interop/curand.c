/* cuRAND fills a buffer with points in the unit square, and gk counts those in the circle. cuRAND's generator for the
 * host gives the same numbers, so plain C must reach the same count. */
#include "example.h"

#include <curand.h>

enum { POINTS = 1 << 22, NUMBERS = 2 * POINTS, SEED = 1234 };

static int64_t count_in_c(void) {
    static float points[POINTS][2];
    curandGenerator_t generator = NULL;
    int64_t count = 0;
    CHECK(curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
    CHECK(curandSetPseudoRandomGeneratorSeed(generator, SEED));
    CHECK(curandGenerateUniform(generator, (float *)points, NUMBERS));
    CHECK(curandDestroyGenerator(generator));
    for (int i = 0; i < POINTS; i++) count += pow(points[i][0], 2) + pow(points[i][1], 2) <= 1;
    return count;
}

int main(void) {
    start(gk_device_open("cuda"), "curand.gk");
    curandGenerator_t generator = NULL;
    CHECK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
    CHECK(curandSetPseudoRandomGeneratorSeed(generator, SEED));
    CHECK(curandSetStream(generator, stream()));

    int64_t count = 0;
    gk_buffer *points = gk_buffer_new(device, GK_VECTOR(GK_FLOAT, 2), GK_SHAPE(POINTS), NULL);
    CHECK(curandGenerateUniform(generator, address(points), NUMBERS));
    CHECK(GK_CALL(entry("inside_circle"), points, GK_HOST(GK_LONG, GK_SHAPE(1), &count)));

    expect_within("points in the circle, difference from C's count", fabs((double)(count - count_in_c())), 0);
    expect_within("estimate of pi, error", fabs(4.0 * (double)count / POINTS - M_PI), 4e-3); /* five deviations */

    CHECK(curandDestroyGenerator(generator));
    gk_buffer_free(points);
    return finish();
}
