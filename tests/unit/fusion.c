/* Fusion, scans, histograms and nested reductions: their results against -O0, and the shape of their plans.
 *
 * With GK_TEST_ROUNDS above 1, every program of tests/fusion/ runs, under every profile, and more random ones. */
#include "tests/support/views.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const char *const PROFILES[] = {"nvidia", "gpu", "cpu"};

typedef struct shape {
    int64_t h, w;
} shape;

/* What every compared program takes. */
typedef struct arrays {
    int32_t *a;
    int64_t *y, *z;
    float *f;
} arrays;

static arrays run(gk_device *device, gk_entry *entry, shape s, bool misaligned) {
    size_t count = (size_t)(s.h * s.w);
    uint64_t seed = count;
    arrays r = {calloc(count + 1, 4), calloc(count + 1, 8), calloc(count + 1, 8), calloc(count + 1, 4)};
    for (size_t i = 0; i < count; i++) {
        r.a[i] = (int32_t)(test_random(&seed) % 17) - 8;
        r.y[i] = (int64_t)(test_random(&seed) % 100);
        r.z[i] = (int64_t)(test_random(&seed) % 100);
        r.f[i] = (float)(test_random(&seed) % 5) - 2;
    }
    gk_shape both = GK_SHAPE(s.h, s.w);
    static const gk_type TYPES[] = {GK_INT, GK_LONG, GK_LONG, GK_FLOAT};
    void *data[] = {r.a, r.y, r.z, r.f};
    test_view v[COUNT(TYPES)];
    for (size_t i = 0; i < COUNT(v); i++)
        v[i] = test_view_new(device, TYPES[i], both, data[i], misaligned * (1 + 2 * i));
    assert_works(GK_CALL(entry, v[0].buffer, v[1].buffer, v[2].buffer, v[3].buffer) == GK_OK);
    for (size_t i = 0; i < COUNT(v); i++) test_view_finish(v[i], data[i]);
    return r;
}

static void release(arrays r) {
    free(r.a);
    free(r.y);
    free(r.z);
    free(r.f);
}

/* `profiles` has a bit for each of PROFILES. GK_TEST_LARGEST leaves out large shapes, for a simulator's sake. */
static void compare(gk_device *device, const char *source, const char *name, unsigned profiles, size_t count,
                    const shape shapes[]) {
    const char *largest = getenv("GK_TEST_LARGEST");
    gk_module *plain = test_load(device, source, "-O0");
    for (size_t p = 0; p < COUNT(PROFILES); p++) {
        if (!(profiles >> p & 1)) continue;
        gk_module *tuned = test_load(device, source, PROFILES[p]);
        for (const shape *s = shapes; s < shapes + count; s++) {
            if (largest && s->h * s->w > strtol(largest, NULL, 10)) continue;
            arrays wanted = run(device, gk_module_entry(plain, name), *s, false);
            for (int misaligned = 0; misaligned <= (s->h * s->w < 1 << 20); misaligned++) {
                arrays got = run(device, gk_module_entry(tuned, name), *s, misaligned);
                for (int64_t i = 0; i < s->h * s->w; i++)
                    if (got.y[i] != wanted.y[i] || got.z[i] != wanted.z[i] || got.f[i] != wanted.f[i])
                        fail_msg("%s differs under %s at %lld of %lld x %lld%s, in\n%s", name, PROFILES[p],
                                 (long long)i, (long long)s->h, (long long)s->w, misaligned ? ", misaligned" : "",
                                 source);
                release(got);
            }
            release(wanted);
        }
        gk_module_free(tuned);
    }
    gk_module_free(plain);
}

enum { NVIDIA = 1, GPU = 2, CPU = 4, ALL = 7 };

/* `usually` has the profiles of a short run, since each costs PoCL seconds to build. */
static void compare_file(gk_device *device, const char *file, const char *name, unsigned usually, size_t count,
                         const shape shapes[]) {
    char path[1024];
    snprintf(path, sizeof path, "%s/tests/fusion/%s",
             getenv("GK_TEST_SOURCES") ? getenv("GK_TEST_SOURCES") : SOURCE_DIR, file);
    unsigned profiles = test_rounds(1) > 1 ? ALL : usually;
    if (!profiles) return;
    gk_context *cx = gk_context_new();
    const char *source = gk_emit(gk_parse_file(cx, path), GK_SOURCE);
    assert_works(source);
    compare(device, source, name, profiles, count, shapes);
    gk_context_free(cx);
}

static void scans_match_the_plain_lowering(void **device) {
    /* Around each schedule's tile, a run of 32 tiles, and the 32 runs that a tile looks back across. */
    static const shape SHAPES[] = {{1, 0},      {1, 1},      {3, 7},       {1, 895},   {1, 896},   {2, 897},
                                   {1, 1919},   {1, 1920},   {2, 1921},    {1, 3072},  {1, 11263}, {1, 11264},
                                   {3, 11265},  {1, 22527},  {1, 22528},   {4, 22529}, {1, 16384}, {2, 16385},
                                   {1, 360448}, {2, 720897}, {1, 12000001}};
    compare_file(*device, "scans.gk", "sums", ALL, COUNT(SHAPES), SHAPES);
    compare_file(*device, "scans.gk", "ordered", 0, COUNT(SHAPES) - 1, SHAPES);
    compare_file(*device, "scans.gk", "other_types", 0, COUNT(SHAPES) - 1, SHAPES);
}

static void readers_of_scans_match_the_plain_lowering(void **device) {
    static const shape SHAPES[] = {{1, 0},    {1, 1},    {2, 9},    {1, 1023},  {2, 1025},  {1, 1920},  {2, 1921},
                                   {1, 8191}, {1, 8192}, {2, 8193}, {1, 16384}, {2, 16385}, {2, 262147}};
    compare_file(*device, "scans.gk", "readers", NVIDIA | CPU, COUNT(SHAPES), SHAPES);
}

static void histograms_match_the_plain_lowering(void **device) {
    static const shape SHAPES[] = {{1, 0},    {1, 1},    {40, 31},  {3, 65},   {2, 1023}, {1, 1024},  {2, 1025},
                                   {1, 2048}, {3, 2049}, {1, 4096}, {2, 4097}, {1, 8192}, {30, 8193}, {2, 70001}};
    compare_file(*device, "histograms.gk", "bins", NVIDIA, COUNT(SHAPES), SHAPES);
    compare_file(*device, "histograms.gk", "constant_bins", 0, COUNT(SHAPES), SHAPES);
}

static void nested_reductions_match_the_plain_lowering(void **device) {
    static const shape SHAPES[] = {{1, 0},    {1, 1},      {255, 4},    {262145, 5}, {5, 256},  {33, 257},
                                   {3, 4096}, {2, 4097},   {4, 300},    {257, 5},    {33, 31},  {9, 128},
                                   {7, 129},  {65, 1025},  {2, 1024},   {1025, 33},  {1, 8191}, {3, 8193},
                                   {8193, 3}, {3, 100003}, {100003, 3}, {1100, 700}, {2, 32768}};
    compare_file(*device, "rows.gk", "rows_and_columns", NVIDIA, COUNT(SHAPES), SHAPES);
    compare_file(*device, "rows.gk", "held_rows", GPU, COUNT(SHAPES), SHAPES);
    compare_file(*device, "rows.gk", "ragged", 0, COUNT(SHAPES), SHAPES);
    compare_file(*device, "rows.gk", "other_rows", 0, COUNT(SHAPES), SHAPES);
    compare_file(*device, "rows.gk", "in_place", 0, COUNT(SHAPES), SHAPES);
}

/* Each @ is any array, each # a scalar, and each ` an array that nothing else in the statement names. */
static const char *const STATEMENTS[] = {
    "@ = 0;",
    "@ = (@ + @) % 1009;",
    "@ = @ + 1;",
    "@ += #;",
    "` = (@ * 3 + #) % 1009;",
    "# = sum(@ * @) % 1009;",
    "# = max(@) % 7 + #;",
    "# = # + 1;",
    "@ = cumsum(@ % 3);",
    "forall (i < w) @[i] = @[w - 1 - i];",
    "forall (i < w) @[i] = @[(i + 1) % w] + @[i] % 5;",
    "forall (i < w) if (@[i] > 40) @[i] = i;",
    "forall (i < w) { long t = @[i]; if (t % 2) continue; @[i] = t + 1; }",
    "forall (j < w) { long t = @[j]; `[j] = t; @[j] = t / 2; }",
    "forall (1 <= i < w) @[i] = @[i - 1];",
    "forall (i < w) `[abs(@[i]) % w] += 1;",
    "forall (i < w) `[i] = sum(@[k] for k < min(i, 40)) % 1009;",
    "if (w > 0) @[0] = #;",
    "if (# % 2) @ = 1;",
    "for (int t = 0; t < 2; t++) { long u[w] = @ + t; @ = u / 2; if (t == k) break; @ = @ % 11; }",
};

static size_t append_statement(char *text, size_t length, uint64_t *seed) {
    static const char *const ARRAYS[] = {"p", "q", "r", "s", "y[0]", "z[0]"};
    size_t reserved = test_random(seed) % COUNT(ARRAYS);
    const char *pattern = STATEMENTS[test_random(seed) % COUNT(STATEMENTS)];
    for (const char *c = pattern; *c; c++) {
        size_t pick = test_random(seed) % COUNT(ARRAYS);
        if (*c == '@' && strchr(pattern, '`') && pick == reserved) pick = (pick + 1) % COUNT(ARRAYS);
        if (*c == '@' || *c == '`')
            length += (size_t)sprintf(text + length, "%s", ARRAYS[*c == '`' ? reserved : pick]);
        else
            text[length++] = (char)(*c == '#' ? "km"[pick % 2] : *c);
    }
    return length + (size_t)sprintf(text + length, "\n");
}

static void random_programs_match_the_plain_lowering(void **device) {
    static const shape SHAPES[] = {{1, 1}, {1, 2}, {1, 4099}};
    for (uint64_t round = 1; round <= test_rounds(1); round++) {
        char text[4096];
        uint64_t seed = round;
        size_t length =
            (size_t)sprintf(text, "program p_(const int a[h][w], long y[h][w], long z[h][w], float f[h][w]) "
                                  "{\nlong p[w] = a[0], q[w] = z[0] + 1, r[w], s[w], k = 1, m = 2;\n");
        for (int i = 0; i < 9; i++) length = append_statement(text, length, &seed);
        sprintf(text + length, "f[0] = (p + 3 * r + k + 5 * m) %% 1009;\n}\n");
        compare(*device, text, "p_", round % 2 ? CPU : NVIDIA, COUNT(SHAPES), SHAPES);
    }
}

static size_t occurrences(const char *text, const char *word) {
    size_t count = 0;
    for (; text && (text = strstr(text, word)); text++) count++;
    return count;
}

/* `local_arrays` counts the declarations of `t` in the plan. */
static void expect_plan(const char *statements, size_t kernels, size_t local_arrays) {
    char source[1024];
    snprintf(source, sizeof source,
             "program p(const float a[n], float x[n], float y[n], float s[2], float m[n][n]) { %s }", statements);
    gk_context *cx = gk_context_new();
    gk_set_profile(cx, "nvidia");
    const char *text = gk_emit(gk_lower(gk_parse(cx, "test.gk", source), GK_CUDA), GK_SOURCE);
    assert_works(text);
    if (occurrences(text, "kernel p_") != kernels ||
        occurrences(text ? strstr(text, "program p(") : NULL, "float t[") != local_arrays)
        fail_msg("%s\nhas another plan:\n%s", statements, text);
    gk_context_free(cx);
}

/* A pass over rows has a kernel for each kind of length, and one more if several statements run along them. */
enum { ROW_KERNELS = 3 };

static void statements_share_passes(void **unused) {
    (void)unused;
    expect_plan("float t[n] = a * a; x = t + 1;", 1, 0);
    expect_plan("float t[n] = exp(a); x = t + 1; y = t * x;", 1, 0);
    expect_plan("float t[n] = a + 1; forall (i < n - 1) x[i] = t[i] + t[i + 1];", 1, 0);
    expect_plan("x = 0; y = 0; forall (i < n) x[i] = a[n - 1 - i];", 1, 0);
    expect_plan("float t[n] = a * x; y = cumsum(t);", 2, 0);
    expect_plan("float t[n]; t = cumsum(a); forall (i < n) x[i] = t[n - 1 - i];", 3, 1);
    expect_plan("x += a; float p = sum(x), q = max(a); s[0] = p + q;", 2, 0);
    expect_plan("y = cumsum(a); forall (i < n) m[2][i] = y[i];", 2, 0);
    expect_plan("int c[n]; c = cumsum(a[i] > 0 for i < n); forall (i < n) if (a[i] > 0) x[c[i] - 1] = a[i];", 2, 0);
    expect_plan("float t[n]; forall (i < n) t[i] = max(m[i][j] for j < n); forall (i < n, j < n) m[i][j] -= t[i];",
                ROW_KERNELS + 1, 0);
}

static void statements_that_meet_stay_apart(void **unused) {
    (void)unused;
    expect_plan("x = a; forall (i < n) y[i] = x[n - 1 - i];", 2, 0);
    expect_plan("forall (i < n) y[i] = x[n - 1 - i]; x = a;", 2, 0);
    expect_plan("float t[n] = exp(a); forall (i < n - 1) x[i] = t[i] + t[i + 1];", 2, 1);
    expect_plan("float t[n] = x; x = a; forall (i < n) y[i] = t[n - 1 - i];", 2, 1);
    expect_plan("float t[n]; forall (i < n) t[i] = max(m[i][j] for j < n);"
                "forall (i < n, j < n) m[i][j] = m[i][n - 1 - j] - t[i];",
                2 + ROW_KERNELS, 1);
    expect_plan("y = cumsum(x); forall (i < n) x[n - 1 - i] = y[i];", 3, 0);
    expect_plan("x = 0; if (n > 5) x = a;", 2, 0);
    expect_plan("x = 0; if (n > 5) return; x = a;", 2, 0);
}

static void guards_hold(void **device) {
    const char *source = "program bin(const int key[n], int bins[m]) { forall (i < n) bins[key[i]]++; }";
    int keys[] = {0, 3, 1}, bins[3] = {0};
    for (size_t p = 0; p < (test_rounds(1) > 1 ? COUNT(PROFILES) : 1); p++) {
        gk_module *module = test_load(*device, source, PROFILES[p]);
        assert_refused(GK_CALL(gk_module_entry(module, NULL), GK_HOST(GK_INT, GK_SHAPE(3), keys),
                               GK_HOST(GK_INT, GK_SHAPE(3), bins)) == GK_OK,
                       "'bins'");
        gk_module_free(module);
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statements_share_passes),
        cmocka_unit_test(statements_that_meet_stay_apart),
        cmocka_unit_test(random_programs_match_the_plain_lowering),
        cmocka_unit_test(scans_match_the_plain_lowering),
        cmocka_unit_test(readers_of_scans_match_the_plain_lowering),
        cmocka_unit_test(histograms_match_the_plain_lowering),
        cmocka_unit_test(nested_reductions_match_the_plain_lowering),
        cmocka_unit_test(guards_hold),
    };
    if (count > 1) cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, test_open_device, test_close_device);
}
