/* The ready-made rewrites and retyping: what they print, and that a device gives the same results after them. */
#include "tests/support/support.h"

#include <string.h>

static gk_context *cx;

#define PARSE(text) gk_parse(cx, "test.gk", text)

static void expect_code(gk_node *tree, const char *source) {
    const char *text = gk_print(tree);
    assert_works(text);
    assert_string_equal(text, gk_print(PARSE(source)));
}

static void specializing_removes_a_parameter(__attribute__((unused)) void **state) {
    gk_node *tree =
        PARSE("kernel k(float x[n * m], float y[n], int m, float a) over (i < m) { a *= 2; x[i] = a / m; }");
    expect_code(gk_specialize(gk_specialize(tree, "k", "m", gk_int(cx, 4)), NULL, "a", gk_int(cx, 3)),
                "kernel k(float x[n * 4], float y[n]) over (i < 4) { float a = 3.0f; a *= 2; x[i] = a / 4; }");
    expect_code(gk_specialize(PARSE("program p(int x[n]) { x = n; }"), NULL, "n", gk_int(cx, 8)),
                "program p(int x[isize(8)]) { x = isize(8); }");
    assert_refused(gk_specialize(tree, "k", "m", gk_real(cx, 1.5)), "only by a cast");
    assert_refused(gk_specialize(tree, "k", "m", gk_int(cx, 1L << 40)), "no constant that int can hold");
    assert_refused(gk_specialize(tree, "k", "x", gk_int(cx, 1)), "no fixed scalar type");
    assert_refused(gk_specialize(tree, "k", "z", gk_int(cx, 1)), "gk_specialize: error: 'z' is no parameter");
    assert_refused(gk_specialize(PARSE("kernel k(int a) {} program p() { k(1); }"), "k", "a", gk_int(cx, 2)),
                   "is called");
}

static void unrolling_writes_out_constant_loops(__attribute__((unused)) void **state) {
    expect_code(
        gk_unroll(PARSE("kernel k(int x[9]) { for (int s = 2; s > 0; s /= 2) for (int j = 0; j < s; j++) x[j] += s; }"),
                  8),
        "kernel k(int x[9]) { x[0] += 2; x[1] += 2; x[0] += 1; }");
    static const char KEPT[] =
        "kernel k(int x[n]) { for (int i = 0; i < 9; i++) x[i] = 0; for (int i = 0; i < n; i++) x[i] = 0;"
        "for (int i = 0; i < 2; i++) if (x[i]) break; for (int i = 0; i < 2; i++) i += x[0];"
        "for (uchar i = 0; i < 300; i += 128) x[0]++; }";
    expect_code(gk_unroll(PARSE(KEPT), 8), KEPT);
    assert_refused(gk_unroll(PARSE(KEPT), -1), "the limit");
}

static void renaming_keeps_meanings(__attribute__((unused)) void **state) {
    gk_node *tree = PARSE("struct s { int min; }; kernel k(s x[n], int min) { x[0].min = min(min, n); }");
    expect_code(gk_rename(gk_rename(gk_rename(tree, "min", "low"), "s", "cell"), "n", "count"),
                "struct cell { int min; }; kernel k(cell x[count], int low) { x[0].min = min(low, count); }");
    assert_refused(gk_rename(tree, "x", "n"), "in use");
    assert_refused(gk_rename(tree, "x", "a b"), "no name");
    assert_refused(gk_rename(tree, "y", "z"), "no variable, function or type");
}

static void inlining_reads_well(__attribute__((unused)) void **state) {
    expect_code(gk_inline(PARSE("float sq(float v) { return v * v; } int one() { return 1; }"
                                "kernel k(float x[1], int m) { x[0] = sq(x[0] + one()) + sq(m); }"),
                          "sq"),
                "int one() { return 1; } kernel k(float x[1], int m) { float v = x[0] + one(); x[0] = v * v + float(m) "
                "* float(m); }");
    assert_refused(gk_inline(PARSE("kernel k() {}"), "f"), "there is no function 'f'");
}

static void retyping_copies_a_function_whose_uses_disagree(__attribute__((unused)) void **state) {
#define MIDDLE(T, name) T " " name "(" T " a, " T " b) { return (a + b) / 2; }"
    expect_code(
        gk_retype(PARSE(MIDDLE("int", "mid") "kernel k(int x[n]) { x[mid(0, n)] = mid(x[0], 1) + mid(x[0], x[1]); }"),
                  "int", "float"),
        MIDDLE("int", "mid") MIDDLE(
            "float",
            "mid_float_2") "float mid_float(float a, int b) { return (a + b) / 2; }"
                           "kernel k(float x[n]) { x[mid(0, n)] = mid_float(x[0], 1) + mid_float_2(x[0], x[1]); }");
    expect_code(
        gk_retype(PARSE(MIDDLE("int", "mid") "program p(int x[n]) { x[0] = reduce(mid, 0, x); }"), "x", "double"),
        MIDDLE("double", "mid") "program p(double x[n]) { x[0] = reduce(mid, 0, x); }");
    expect_code(
        gk_retype(PARSE("void put(int *p, int v) { *p = v; } kernel k(int x[1]) { int t; put(&t, x[0]); x[0] = t; }"),
                  "int", "long"),
        "void put(long *p, long v) { *p = v; } kernel k(long x[1]) { long t; put(&t, x[0]); x[0] = t; }");
    assert_refused(gk_retype(PARSE("kernel k(int x[1]) { x[0] %= 2; }"), "int", "float"), "test.gk:1:22");
}

static const char TANGLED[] =
    "const int K = 3;\n"
    "T twice<T>(T v) { T r = T(2) * v; return r; }\n"
    "int find(const int a[m], int v) { for (int i = 0; i < 2; i++) for (int j = 0; j < m; j++) if (a[j] * i == v) "
    "return j; return -1; }\n"
    "int sign(int v) { if (v < 0) return -1; if (v > 0) { if (v > 100) return 2; v = 1; } return v; }\n"
    "void bump(int *p, int by) { if (!by) return; *p += by; }\n"
    "int take(int *p) { *p += 1; return *p; }\n"
    "uchar low(int v) { return v + K; }\n"
    "int edge(const int a[m] wrap, int i) { return a[i]; }\n"
    "kernel k(const int x[n], int y[n]) over (i < n) {\n"
    "    int v = x[i], r = twice(v) + find(x, v + 1) * sign(v - 5) + low(300 * v);\n"
    "    for (int j = 0; j < K; j++) { int K = j * 1 + 0; bump(&r, K + (v - v)); }\n"
    "    for (int j = sign(v); sign(j) < 1 + (v > 3 && sign(v) > 0); j += sign(1) * 50) { if (j == 1) continue; r += "
    "j; }\n"
    "    int c = 0, d = v > 2 ? take(&c) : 7;\n"
    "    low(v);\n"
    "    y[i] = r + 10 * c + d + edge(x, i + 9) + sum(sign(x[j]) + twice(j) for j < 4) + (2 < 1 ? 5 : 2 * 3);\n"
    "}\n";

static void run(gk_device *device, gk_node *tree, int y[8]) {
    static const int X[8] = {0, 1, -4, 2, 200, 5, 6, 3};
    gk_module *module = gk_module_load(device, tree);
    assert_works(GK_CALL(gk_module_entry(module, "k"), GK_HOST(GK_INT, GK_SHAPE(8), X),
                         GK_HOST(GK_INT, GK_SHAPE(8), y)) == GK_OK);
    gk_module_free(module);
}

static void rewrites_change_no_result(void **state) {
    int before[8] = {0}, after[8] = {0};
    gk_node *tree = PARSE(TANGLED), *rewritten = gk_simplify(gk_unroll(gk_inline(tree, NULL), 16));
    const char *text = gk_print(rewritten);
    assert_works(text);
    assert_false(!text || strstr(text, "find(") || strstr(text, "bump(") || strstr(text, "take(") ||
                 strstr(text, "v - v"));
    run(*state, tree, before);
    run(*state, PARSE(text), after);
    assert_memory_equal(before, after, sizeof before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(specializing_removes_a_parameter),
        cmocka_unit_test(unrolling_writes_out_constant_loops),
        cmocka_unit_test(renaming_keeps_meanings),
        cmocka_unit_test(inlining_reads_well),
        cmocka_unit_test(retyping_copies_a_function_whose_uses_disagree),
        cmocka_unit_test(rewrites_change_no_result),
    };
    cx = gk_context_new();
    int failures = cmocka_run_group_tests(tests, test_open_device, test_close_device);
    gk_context_free(cx);
    return failures;
}
