/* The math that the cpu profile inlines is within 1 ulp of the C library's in double, over all of float's range.
 * GK_TEST_ROUNDS=4096 tries every float. */
#include "tests/support/support.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* clang-format off */
#define FUNCTIONS(ONE, TWO) \
    ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan) ONE(sinh) ONE(cosh) ONE(exp2) ONE(expm1) ONE(log2) \
    ONE(log10) ONE(log1p) ONE(cbrt) ONE(erf) ONE(erfc) TWO(atan2) TWO(pow) TWO(hypot)
/* clang-format on */

#define CALL_ONE(f) "forall (i < n) r[row][i] = " #f "(x[i]); row++;\n"
#define CALL_TWO(f) "forall (i < n) r[row][i] = " #f "(x[i], y[i]); row++;\n"
static const char SOURCE[] = "program math(const float x[n], const float y[n], float r[m][n]) {\n"
                             "int row = 0;\n" FUNCTIONS(CALL_ONE, CALL_TWO) "}";

static const struct function {
    const char *name;
    double (*one)(double), (*two)(double, double);
} REFERENCES[] = {
#define ROW_ONE(f) {#f, f, NULL},
#define ROW_TWO(f) {#f, NULL, f},
    FUNCTIONS(ROW_ONE, ROW_TWO)};

enum { COUNT = sizeof REFERENCES / sizeof *REFERENCES, N = 1 << 16 };

static float x[N], y[N], results[COUNT][N];

static bool agrees(float have, double want) {
    if (isnan(want)) return isnan(have);
    if (!signbit(have) != !signbit(want)) return false;
    float nearest = (float)want;
    return have == nearest || (nearest != want && have == nextafterf(nearest, want > nearest ? INFINITY : -INFINITY));
}

static void check(gk_module *module) {
    assert_works(GK_CALL(gk_module_entry(module, NULL), GK_HOST(GK_FLOAT, GK_SHAPE(N), x),
                         GK_HOST(GK_FLOAT, GK_SHAPE(N), y), GK_HOST(GK_FLOAT, GK_SHAPE(COUNT, N), results)) == GK_OK);
    for (int f = 0; f < COUNT; f++)
        for (int i = 0; i < N; i++) {
            double want = REFERENCES[f].one ? REFERENCES[f].one(x[i]) : REFERENCES[f].two(x[i], y[i]);
            if (!agrees(results[f][i], want))
                fail_msg("%s of %a (and %a) is %a, not %a", REFERENCES[f].name, x[i], y[i], results[f][i], want);
        }
}

static float from_bits(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void every_kind_of_argument(void **state) {
    /* The last two lie very near to multiples of pi / 2. */
    static const float EDGES[] = {0,
                                  FLT_TRUE_MIN,
                                  FLT_MIN,
                                  1e-4F,
                                  0.5F,
                                  1,
                                  2,
                                  3,
                                  2.5F,
                                  10,
                                  1000,
                                  128,
                                  16777215,
                                  16777216,
                                  FLT_MAX,
                                  INFINITY,
                                  NAN,
                                  0x1.f37c8aP+95F,
                                  0x1.921fb6P+1F};
    const int count = 2 * sizeof EDGES / sizeof *EDGES;
    gk_module *module = test_load(*state, SOURCE, "cpu");
    uint64_t seed = 1;
    for (int i = 0; i < N; i++) {
        int a = i % count, b = i / count % count;
        bool is_edge = i < count * count;
        x[i] = is_edge ? (a % 2 ? -1.0F : 1.0F) * EDGES[a / 2] : (float)(test_random(&seed) % 2400001) / 1e5F - 12;
        y[i] = is_edge ? (b % 2 ? -1.0F : 1.0F) * EDGES[b / 2] : (float)(test_random(&seed) % 161) / 4 - 20;
    }
    check(module);

    /* An odd multiplier steps through all the bit patterns. */
    for (uint64_t round = 0; round < test_rounds(16); round++) {
        for (int i = 0; i < N; i++) {
            x[i] = from_bits((uint32_t)(round * N + i) * 2654435761U);
            y[i] = from_bits((uint32_t)test_random(&seed));
        }
        check(module);
    }
    gk_module_free(module);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kind_of_argument)};
    return cmocka_run_group_tests(tests, test_open_device, test_close_device);
}
