/* diff against finite differences on a device, how its results read, and what it refuses. */
#include "dsl/builtins.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char FUNCTIONS[] =
    "struct pair { double a; int count; double2 b; };\n"
    "T square<T>(T v) { return v * v; }\n"
    "double piece(double v, double w) { if (v > 0.5) return v * w; v *= v; return v / w; }\n"
    "double poly(const double c[m], double v) { double p = 0; for (int i = 0; i < m; i++) p = p * v + c[i]; return p; "
    "}\n"
    "pair make(double v) { pair p = {v * v, 3}; p.b.y = sin(v); p.count += 1; return p; }\n"
    "double slope(double v) { return diff(sin(v) * v, v); }\n";

/* Statements over x, then the expression to differentiate. */
static const char *const CASES[][2] = {
    {"", "(x + 1) * (2 - x) / -(x * x + 3) + x * 3 / 2"},
    {"", "abs(x - 0.5) + min(x, 1 - x) * max(x * x, 0.3) + clamp(x, 0.3, 2 * x * x) + clamp(0.5, x, 1) + pow(x, 0)"},
    {"double3 v = double3(x, 2 * x, 1), w = v * v + x;",
     "dot(v, w) + length(cross(v, w)) + normalize(w).y + abs(v - 0.5).x + min(v, w).y"},
    {"", "x > 0.5 ? exp(sin(x * x + 1)) : x < 0.3 ? 2 : sqrt(cos(x) + x)"},
    {"", "square(square(x)) + piece(x, 2) + piece(0.7, x) + piece(x, x + 1)"},
    {"double c[3] = {x, 2, x * x}; c[1] += cos(x);", "poly(c, x) + poly(c, 2)"},
    {"pair p = make(x);", "p.a * p.count + p.b.y + make(2 * x).a"},
    {"double a = 1, b = x; for (int i = 0; i < 5; i++) { double t = a * b; a = b; b = t + 1; if (i == 2) a = 3; }",
     "a + b"},
    {"double s = 0; for (double t = x, u = 1; t < 4; t *= 1.7, u /= t) { if (t < 1) continue; s += t * u; }", "s"},
    {"double r = x; do r = (r + x / r) / 2; while (abs(r * r - x) > 1e-14);", "r"},
    {"", "sum(pow(x, k) for 1 <= k < 5) + max(sin(k * x) for k < 4) + sum(x for k < 3)"},
    {"double g = diff(x * x * x, x);", "g * slope(2 * x) + diff(diff(tanh(x), x), x)"},
    {"double y = 2 * x, z = y * y * x;", "diff(z, y)"},
    {"double w = 1; for (int i = 0; i < 3; i++) { double u = w; w -= 0.1 * diff(u * u * w * x, u); }", "w"},
    {"double n = int(x * 10);", "x * n + floor(x)"},
};

enum { POINTS = 3, MOST_CASES = 200 };

typedef struct suite {
    FILE *functions, *calls;
    int count;
    char names[MOST_CASES][120];
} suite;

static void add_case(suite *s, const char *statements, const char *value) {
    int n = s->count++;
    snprintf(s->names[n], sizeof s->names[n], "%s", value);
    fprintf(s->functions, "double f%d(double x) { %s return %s; }\n", n, statements, value);
    fprintf(s->functions, "double g%d(double x) { %s return diff(%s, x); }\n", n, statements, value);
    fprintf(s->calls, "if (j == %d) { double t = f%d(x + step); r[i][j][side] = side < 2 ? t : g%d(x); }\n", n, n, n);
}

/* Each argument of each built-in moves at a speed of its own, so that no two partial derivatives can be confused. */
static void add_builtins(suite *s) {
    static const char *const ARGUMENTS[] = {"", "0.9 * x", "0.9 * x, 0.4 - x / 3", "0.9 * x, 0.4 - x / 3, 0.3 + x * x"};
    for (int id = GKI_CONSTRUCT + 1; id < GKI_BUILTIN_COUNT; id++) {
        const gki_builtin_row *row = &gki_builtins[id];
        char value[100];
        if (id == GKI_OPAQUE || (row->rule != GKI_RULE_MATH && row->rule != GKI_RULE_NUMERIC)) continue;
        snprintf(value, sizeof value, "%s(%s)", row->name, ARGUMENTS[row->most]);
        add_case(s, "", value);
    }
}

static void derivatives_match_finite_differences(void **state) {
    static const double XS[POINTS] = {0.21, 0.47, 0.83};
    static double results[POINTS * MOST_CASES * 3];
    static suite s;
    if (!gk_device_describe(*state)->has_double) skip();
    char *source = NULL, *calls = NULL;
    size_t lengths[2];
    s.functions = open_memstream(&source, &lengths[0]);
    s.calls = open_memstream(&calls, &lengths[1]);
    fputs(FUNCTIONS, s.functions);
    add_builtins(&s);
    for (size_t i = 0; i < sizeof CASES / sizeof CASES[0]; i++) add_case(&s, CASES[i][0], CASES[i][1]);
    fclose(s.calls);
    fprintf(s.functions,
            "kernel k(const double xs[n], double r[n][m][3]) over (i < n, j < m, side < 3) {\n"
            "double x = xs[i], step = side ? 1e-6 : -1e-6;\n%s}\n",
            calls);
    fclose(s.functions);
    gk_module *module = test_load(*state, source, NULL);
    assert_works(GK_CALL(gk_module_entry(module, "k"), GK_HOST(GK_DOUBLE, GK_SHAPE(POINTS), XS),
                         GK_HOST(GK_DOUBLE, GK_SHAPE(POINTS, s.count, 3), results)) == GK_OK);
    for (int i = 0; i < POINTS * s.count; i++) {
        const double *r = results + (ptrdiff_t)3 * i, expected = (r[1] - r[0]) / 2e-6;
        if (!(fabs(r[2] - expected) <= 1e-6 * (1 + fabs(expected))))
            fail_msg("%s at %g: %.10g, not %.10g", s.names[i % s.count], XS[i / s.count], r[2], expected);
    }
    gk_module_free(module);
    free(source);
    free(calls);
}

static void programs_have_derivatives_too(void **state) {
    gk_module *module = test_load(*state,
                                  "float cube(float v) { return v * v * v; }\n"
                                  "program p(float a, const float x[n], float r[4][n]) {\n"
                                  "    float t[n] = a * x + a, total = 0;\n"
                                  "    forall (i < n) total += a * a * x[i];\n"
                                  "    r[0] = diff(cube(x) + 2 * x, x);\n"
                                  "    r[1] = diff(t * t, a);\n"
                                  "    r[2] = diff(sum(a + x) + total + max(t), a);\n"
                                  "    r[3] = sum(diff(3 * x, x));\n"
                                  "}\n",
                                  "-O0");
    const float x[2] = {1, 2}, expected[4][2] = {{5, 14}, {16, 36}, {17, 17}, {6, 6}};
    float r[4][2] = {{0}};
    assert_works(GK_CALL(gk_module_entry(module, "p"), 2, GK_HOST(GK_FLOAT, GK_SHAPE(2), x),
                         GK_HOST(GK_FLOAT, GK_SHAPE(4, 2), r)) == GK_OK);
    assert_memory_equal(r, expected, sizeof r);
    gk_module_free(module);
}

static const char *expanded(gk_context *cx, const char *body) {
    char source[2000];
    snprintf(source, sizeof source,
             "float g(float v) { return v * sin(v); } void set(float *p, float v) { *p = v; }\n"
             "kernel k(float x, int n, float r[4]) { %s }",
             body);
    return gk_print(gk_differentiate(gk_parse(cx, "test.gk", source)));
}

static void expect_text(const char *text, const char *part) {
    assert_works(text);
    if (text && !strstr(text, part)) fail_msg("no '%s' in\n%s", part, text);
}

static void results_are_simplified(__attribute__((unused)) void **state) {
    gk_context *cx = gk_context_new();
    expect_text(expanded(cx, "r[0] = diff(x * x + 3 * x + cos(x), x);"), "r[0] = 2 * x + 3.0f - sin(x);");
    expect_text(expanded(cx, "r[0] = diff(pow(x, 3), x);"), "r[0] = 3.0f * pow(x, 2.0f);");
    expect_text(expanded(cx, "r[0] = diff(x * n / 2, x);"), "r[0] = float(n) / 2.0f;");
    expect_text(expanded(cx, "float s = log(x); r[0] = diff(s * x, x) * 1;"),
                "float ds_dx = 1.0f / x;\n    r[0] = (ds_dx * x + s) * 1;");
    gk_context_free(cx);
}

static void thirty_nested_calls_stay_small(__attribute__((unused)) void **state) {
    static const char *const CALLS[] = {"g(", "tan(", "abs(", "exp("};
    gk_context *cx = gk_context_new();
    for (int kind = 0; kind < 4; kind++) {
        char body[400] = {0};
        FILE *out = fmemopen(body, sizeof body - 1, "w");
        fputs("r[0] = diff(diff(", out);
        for (int i = 0; i < 30; i++) fputs(CALLS[kind], out);
        fputs("x)))))))))))))))))))))))))))))), x), x);", out);
        fclose(out);
        const char *text = expanded(cx, body);
        assert_works(text);
        assert_in_range(strlen(text), 100, 20000);
    }
    gk_context_free(cx);
}

static void the_checker_reports_a_bad_diff(__attribute__((unused)) void **state) {
    static const char *const BAD[][2] = {
        {"r[0] = diff(r[1], x);", "does not depend on 'x'"},
        {"r[0] = diff(x, n);", "a floating variable"},
        {"r[0] = diff(n, x);", "a floating value"},
        {"r[0] = diff(x, 2 * x);", "the name of a local"},
        {"r[0] = diff(x * x, x); x = 1;", "'x' is assigned"},
        {"r[1] = x * x; r[0] = diff(r[1] + x, x);", "'r' may have got its value through memory"},
        {"float v; set(&v, x); r[0] = diff(v * x, x);", "through memory"},
        {"float v = x, *p = &v; *p = 2; r[0] = diff(v * x, x);", "through memory"},
        {"r[0] = diff(product(x + i for i < 3), x);", "product has no derivative"},
        {"r[0] = diff(x * atomic_add(&r[1], 1), x);", "writes memory"},
        {"float w = x; for (int i = 0; i < n; i++) w -= diff(w * w, x);", "feeds this derivative back"},
    };
    gk_context *cx = gk_context_new();
    for (size_t i = 0; i < sizeof BAD / sizeof BAD[0]; i++) {
        char source[300];
        snprintf(source, sizeof source,
                 "void set(float *p, float v) { *p = v; } kernel k(float x, int n, float r[4]) { %s }", BAD[i][0]);
        assert_refused(gk_check(gk_parse(cx, "test.gk", source)), BAD[i][1]);
    }
    assert_works(expanded(cx, "r[0] = diff(x > 0 ? 1.0 : 2.0, x);"));
    assert_works(expanded(
        cx, "float a = r[0], b = r[1]; r[0] -= diff(a * b, a); r[1] -= diff(a * b, b); r[2] = diff(a * b, a);"));
    gk_context_free(cx);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(derivatives_match_finite_differences),
        cmocka_unit_test(programs_have_derivatives_too),
        cmocka_unit_test(results_are_simplified),
        cmocka_unit_test(thirty_nested_calls_stay_small),
        cmocka_unit_test(the_checker_reports_a_bad_diff),
    };
    return cmocka_run_group_tests(tests, test_open_device, test_close_device);
}
