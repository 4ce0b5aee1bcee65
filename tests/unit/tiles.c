/* The schedules for products, windows and transposes, against -O0 at sizes around each tile's edge. Inputs are small
 * whole numbers, so that every order of adding gives the same bits. Each also runs on misaligned views.
 *
 * To be quick, each case names the profiles, if any, that it runs with on a CPU. GK_TEST_ROUNDS=3 runs them all. */
#include "tests/support/views.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ARRAYS = 5, MAX_SHAPES = 24 };

typedef struct trial {
    const char *name, *kernel; /* a part of the name of the kernel that must run */
    const char *profiles;
    const char *source;
    int64_t shapes[MAX_SHAPES][3]; /* m, n and k. The list ends at the first row of zeros */
} trial;

#define AFFINE "uint2 then(uint2 f, uint2 g) { return uint2(f.x * g.x, f.y * g.x + g.y); }\n"

/* clang-format off */
static const trial TRIALS[] = {
    {"product", "_product", "cpu nvidia",
     "program p(const float a[m][k], const float b[k][n], float c[m][n]) {"
     "    forall (i < m, j < n) c[i][j] += sum(a[i][q] * b[q][j] for q < k); }",
     {{12, 12, 12}, {127, 129, 15}, {128, 128, 16}, {129, 127, 17}, {13, 257, 63}, {33, 31, 64}, {31, 33, 65},
      {13, 14, 515}, {11, 40, 40}, {40, 1, 40}, {20, 20, 0}, {0, 20, 20}, {20, 0, 20}}},
    {"small_products", "_strips", "nvidia",
     AFFINE "program p(const uint a[5][m][k], const uint b[5][k][n], uint2 c[5][m][n]) {"
     "    forall (z < 5, 1 <= i < m, j < n)"
     "        c[z][i][j] = reduce(then, uint2(1, 0), uint2(a[z][i][q] * 2 + 1, b[z][q][j]) for 1 <= q < k); }",
     {{3, 5, 5}, {4, 1, 2}, {5, 3, 4}, {6, 4, 5}, {9, 17, 6}, {10, 15, 33}, {10, 15, 34}, {70, 70, 11}, {8, 0, 3},
      {8, 8, 0}, {0, 8, 8}}},
    {"product_of_transposed_integers_in_layers", "_product", "",
     "program p(const char a[2][k][m], const short b[n][k], long c[2][m][n]) {"
     "    forall (z < 2, 1 <= i < m, j < n) c[z][i][j] = sum((a[z][q][i] - z) * b[j][q] for 1 <= q < k) + i; }",
     {{13, 12, 13}, {64, 65, 16}, {65, 63, 17}, {66, 64, 18}, {14, 13, 600}}},
    {"product_that_keeps_its_order", "_product", "gpu",
     AFFINE "program p(const uint a[m][k], const uint b[k][n], uint2 c[m][n]) { forall (i < m, j < n)"
     "    c[i][j] = reduce(then, uint2(1, 0), uint2(a[i][q] * 2 + 1, b[q][j] + uint(i ^ j ^ q)) for q < k); }",
     {{31, 33, 12}, {32, 32, 13}, {33, 31, 15}, {12, 13, 530}}},
    {"product_of_structs_under_a_condition", "_product", "",
     "struct edge { int cost, open, spare; };"
     "int through(edge a, edge b) { return a.open > b.open ? a.cost + b.cost : 99; }"
     "program p(const edge a[m][k], const edge b[k][n], const int toll[5], int c[m][n]) { forall (i < m, j < n)"
     "    c[i][j] = min(through(a[i][q], b[q][j]) + (q < 5 ? toll[q] : 0) for q < k); }",
     {{127, 129, 12}, {13, 31, 65}, {12, 13, 530}}},

    {"window", "_window", "cpu nvidia",
     "program p(const float x[n + 63], float y[n]) { forall (i < n) y[i] = sum(x[i + j] for j < 64) / 64; }",
     {{1, 0}, {0, 1}, {0, 14}, {0, 15}, {0, 16}, {0, 1919}, {0, 1920}, {0, 1921}, {0, 2047}, {0, 2048}, {0, 2049},
      {0, 6001}}},
    {"window_of_any_width_that_keeps_its_order", "_window", "cpu nvidia",
     AFFINE "program p(const uint x[m][n + k], uint2 y[m][n], const int width[k]) { forall (r < m, i < n)"
     "    y[r][i] = reduce(then, uint2(1, 0), uint2(x[r][j] * 2 + 1, x[r][j + 1]) for i <= j < i + k); }",
     {{2, 130, 1}, {2, 131, 4}, {1, 895, 6}, {1, 896, 7}, {1, 897, 8}, {2, 1153, 9}, {1, 1152, 17}, {1, 2049, 18},
      {1, 1300, 127}, {1, 1300, 128}, {1, 1300, 129}, {1, 1300, 341}, {1, 200, 896}, {1, 200, 1152}, {1, 130, 2048},
      {1, 130, 2049}, {3, 127, 5}, {2, 200, 0}, {0, 200, 3}}},
    {"convolution", "_window", "nvidia",
     "program p(const float x[n] mirror, const float w[k], float y[n]) {"
     "    forall (i < n) y[i] = sum(x[i - j + k / 2] * w[j] for j < k); }",
     {{0, 1, 3}, {0, 1919, 7}, {0, 1920, 8}, {0, 1921, 9}, {0, 100, 131}, {0, 0, 3}}},
    {"window_that_reads_its_centre", "_window", "cpu",
     "program p(uchar x[n] wrap) { forall (2 <= i < n) x[i] = sum(x[j] > x[i] for i - 2 <= j <= i + 2); }",
     {{0, 1}, {0, 65}, {0, 66}, {0, 67}, {0, 2050}, {0, 2051}}},
    {"window_that_runs_backward", "_window", "",
     "program p(const short x[n] zero, int y[n]) { forall (i < n) y[i] = argmax(x[i - j] for j < 3) + i; "
     "    forall (i < n) y[i] += max(x[i - j] for -3 <= j < 30); }",
     {{0, 5}, {0, 1920}, {0, 1921}}},
    {"window_with_guards", "_window", "",
     "program p(const int at[n + 4], const int table[8], int y[n]) {"
     "    forall (i < n) y[i] = max(table[at[i + j]] for j < 5) + table[i % 8]; }",
     {{0, 7}, {0, 1921}}},

    {"filter", "_convolution", "cpu nvidia",
     "program p(const float a[m][n] clamp, const float w[3][4], float b[m][n]) {"
     "    forall (y < m, x < n) b[y][x] = sum(a[y + j][x - i + 1] * w[j + 1][i] for -1 <= j <= 1, i < 4); }",
     {{8, 16}, {15, 63}, {16, 64}, {17, 65}, {31, 255}, {32, 256}, {33, 257}, {7, 40}, {40, 15}, {0, 20}}},
    {"filter_that_keeps_its_order", "_convolution", "",
     AFFINE "program p(const uint a[k][m][n] zero, uint2 b[k][m][n]) { forall (z < k, 1 <= y < m, 2 <= x < n)"
     "    b[z][y][x] = reduce(then, uint2(1, 0), uint2(a[z][y - j][x + i] * 2 + 1, uint(x ^ y)) for j < 4, i < 3); }",
     {{34, 67, 2}, {10, 20, 0}}},

    {"vectors_of_fields", "_map", "cpu",
     "struct cell { short a; int b; };"
     "program p(const uchar3 a[m][n], float3 v[m][n], cell c[m][n], float top[m / 2][n / 2]) {"
     "    forall (y < m, x < n) { v[y][x] -= a[y][n - 1 - x]; c[y][x] = cell(c[y][x].b, c[y][x].a); }"
     "    forall (y < m / 2, x < n / 2) top[y][x] = max(v[2 * y + j][2 * x + i].y for j < 2, i < 2); }",
     {{1, 1}, {2, 15}, {3, 16}, {4, 33}, {5, 131}, {130, 129}, {0, 4}}},

    {"transpose", "_transpose", "cpu nvidia",
     "program p(const float a[m][n], float b[n][m]) { forall (x < n, y < m) b[x][y] = a[y][x]; }",
     {{16, 16}, {63, 65}, {64, 64}, {65, 63}, {129, 17}, {511, 17}, {512, 65}, {513, 18}, {569, 17}, {571, 19}, {15, 70}, {70, 1}, {0, 20}, {20, 0}}},
    {"transpose_in_place", "_transpose", "",
     "program p(double a[n][n]) { forall (y < n, 1 <= x < n) a[y][x] = a[x][y] - 2 * a[y][x]; }",
     {{0, 17}, {0, 32}, {0, 33}, {0, 34}, {0, 257}, {0, 283}}},
    {"permutation_of_structs", "_transpose", "",
     "struct cell { int a, b, c; };"
     "program p(const cell a[m][k][n], const uchar mask[m][n], cell b[n][k][m]) {"
     "    forall (y < m, z < k, x < n) if (mask[y][x] > 1) b[n - 1 - x][z][y] = a[y][z][x];"
     "    forall (y < m, z < k, x < n) b[x][z][y] = cell(b[x][z][y].a, a[y][z][x].b, mask[y][x]); }",
     {{31, 33, 2}, {64, 65, 3}, {20, 20, 0}}},
};
/* clang-format on */

typedef struct watch {
    const char *kernel;
    bool seen;
} watch;

static void note_launch(void *data, const char *kernel, const char *path, int line, double seconds) {
    (void)path, (void)line, (void)seconds;
    watch *w = data;
    w->seen = w->seen || strstr(kernel, w->kernel);
}

/* A struct is filled as ints. */
static test_view random_view(gk_device *device, gk_type type, gk_shape shape, uint64_t *seed, size_t skip) {
    gk_type scalar = GK_TYPE_BASE(type) == GK_OPAQUE ? GK_INT : GK_TYPE_BASE(type);
    size_t count = gk_type_size(type) / gk_type_size(scalar);
    for (int axis = 0; axis < shape.rank; axis++) count *= (size_t)shape.extents[axis];
    char *data = malloc(count * gk_type_size(scalar) + 1);
    for (size_t i = 0; i < count; i++) {
        int value = (int)(test_random(seed) % 8);
        gk_convert(scalar, data + i * gk_type_size(scalar), GK_INT, &value, 1);
    }
    test_view view = test_view_new(device, type, shape, data, skip);
    free(data);
    return view;
}

/* Gives the bytes of all the arrays after a call. The caller frees them. */
static char *run(gk_device *device, gk_module *module, const char *source, const int64_t shape[3], bool misaligned,
                 size_t *bytes) {
    static const char *const NAMES[][2] = {{"m", "[m]"}, {"n", "[n]"}, {"k", "[k]"}};
    gk_entry *entry = gk_module_entry(module, NULL);
    gk_size sizes[3];
    gk_argument arguments[MAX_ARRAYS] = {0};
    test_view views[MAX_ARRAYS];
    size_t given = 0, count = gk_entry_parameter_count(entry);
    uint64_t seed = 1;
    for (size_t i = 0; i < 3; i++)
        if (strstr(source, NAMES[i][1])) sizes[given++] = (gk_size){NAMES[i][0], shape[i]};
    assert_works(gk_entry_infer_shapes(entry, arguments, given, sizes) == GK_OK);
    *bytes = 0;
    for (size_t i = 0; i < count; i++) {
        views[i] = random_view(device, gk_entry_parameter(entry, i).type, arguments[i].shape, &seed,
                               misaligned ? 1 + 2 * i : 0);
        arguments[i] = gk_buffer_argument(views[i].buffer);
        *bytes += gk_buffer_bytes(views[i].buffer);
    }
    assert_works(gk_call(entry, count, arguments) == GK_OK);
    char *result = malloc(*bytes + 1), *at = result;
    for (size_t i = 0; i < count; i++) {
        size_t own = gk_buffer_bytes(views[i].buffer);
        test_view_finish(views[i], at);
        at += own;
    }
    return result;
}

static void compare(gk_device *device, const trial *t, gk_module *plain, const char *profile) {
    gk_module *tuned = test_load(device, t->source, profile);
    watch w = {t->kernel};
    for (size_t i = 0; i < MAX_SHAPES && (t->shapes[i][0] || t->shapes[i][1]); i++) {
        const int64_t *shape = t->shapes[i];
        size_t bytes = 0;
        char *wanted = run(device, plain, t->source, shape, false, &bytes);
        gk_device_time_launches(device, note_launch, &w);
        char *got = run(device, tuned, t->source, shape, false, &bytes);
        char *shifted = run(device, tuned, t->source, shape, true, &bytes);
        gk_device_time_launches(device, NULL, NULL);
        bool same = memcmp(wanted, got, bytes) == 0 && memcmp(wanted, shifted, bytes) == 0;
        free(wanted);
        free(got);
        free(shifted);
        if (!same) fail_msg("%s differs at m=%d n=%d k=%d", profile, (int)shape[0], (int)shape[1], (int)shape[2]);
    }
    gk_module_free(tuned);
    assert_true(w.seen);
}

static void matches_the_plain_lowering(void **state) {
    static const char *const PROFILES[] = {"cpu", "gpu", "nvidia"};
    const trial *t = *state;
    gk_device *device = gk_device_open(NULL);
    assert_works(device);
    bool is_cpu = gk_device_describe(device)->is_cpu, runs_all = test_rounds(1) >= 3 || !is_cpu;
    if (!runs_all && !t->profiles[0]) {
        gk_device_close(device);
        skip();
    }
    gk_module *plain = test_load(device, t->source, "-O0");
    /* A GPU would set aside the CPU's large tiles for every thread that it can hold. */
    for (size_t i = is_cpu ? 0 : 1; i < 3; i++)
        if (runs_all || strstr(t->profiles, PROFILES[i])) compare(device, t, plain, PROFILES[i]);
    gk_module_free(plain);
    gk_device_close(device);
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[sizeof TRIALS / sizeof *TRIALS];
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        tests[i] = (struct CMUnitTest){TRIALS[i].name, matches_the_plain_lowering, .initial_state = (void *)&TRIALS[i]};
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
