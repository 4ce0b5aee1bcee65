/* The simplifier changes no value. Both sides are worked out by the checker, with the language's own arithmetic. */
#include "passes/symbolic/symbolic.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const TYPES[] = {"bool", "int", "uint", "long", "ulong", "float", "double", "char"};
static const char *const INTEGERS[] = {"0",  "1",       "-1",      "2",        "-7",      "3",
                                       "33", "INT_MIN", "INT_MAX", "LONG_MIN", "LONG_MAX"};
static const char *const FLOATS[] = {"0.0",   "-0.0",    "1",   "-1",       "-7",       "0.1",
                                     "1e-45", "FLT_MAX", "NAN", "INFINITY", "-INFINITY"};
enum { EDGE_COUNT = GKI_COUNT(INTEGERS) };

static bool is_floating(const char *type) { return !strcmp(type, "float") || !strcmp(type, "double"); }

static const char *edge(const char *type, size_t which) {
    return (is_floating(type) ? FLOATS : INTEGERS)[which % EDGE_COUNT];
}

/* The expression over x, y and c as it is before and after simplifying. False if it has no type. */
static bool simplify(gk_context *cx, const char *types[2], const char *text, gk_node *sides[2]) {
    char source[4096];
    snprintf(source, sizeof source, "void f(%s x, %s y, bool c) { auto r = %s; }", types[0], types[1], text);
    gk_node *modules[2] = {gk_check(gk_parse(cx, "f.gk", source))};
    if (!modules[0]) return false;
    modules[1] = gk_simplify(modules[0]);
    /* It may bring a fault to light, such as the x / 0 in x / (y - y). */
    if (!modules[1] && (strstr(gk_error(), "division by zero") || strstr(gk_error(), "overflow"))) return false;
    assert_works(modules[1]);
    for (int i = 0; i < 2; i++) sides[i] = gk_child(gk_child(gk_child(gk_child(modules[i], 0), GKI_BODY), 0), 1);
    if (sides[0]->type != sides[1]->type) fail_msg("%s changes type in %s", gk_print(sides[1]), source);
    return true;
}

static const gk_node *evaluate(gk_node *side, const char *types[2], size_t i, size_t j) {
    char source[8192];
    snprintf(source, sizeof source, "const %s x = %s; const %s y = %s; const bool c = %zu; const auto r = %s;",
             types[0], edge(types[0], i), types[1], edge(types[1], j), (i + j) % 2, gk_print(side));
    gk_node *module = gk_check(gk_parse(side->cx, "r.gk", source));
    return module ? gki_last(module) : NULL;
}

static void compare(gk_node *sides[2], const char *types[2], size_t i, size_t j) {
    const gk_node *before = evaluate(sides[0], types, i, j), *after = before ? evaluate(sides[1], types, i, j) : NULL;
    if (!before) return; /* an overflow or a division by zero is an error in the source */
    bool are_nans = after && gki_is_floating(before->type) && isnan(before->value.real) && isnan(after->value.real);
    if (!after || (!are_nans && before->value.integer != after->value.integer))
        fail_msg("%s and %s differ for %s x = %s, %s y = %s", gk_print(sides[0]), gk_print(sides[1]), types[0],
                 edge(types[0], i), types[1], edge(types[1], j));
}

static void every_identity_fires_and_holds_on_edge_values(__attribute__((unused)) void **state) {
    for (const gki_identity *row = gki_identities; row->from; row++) {
        char text[100] = {0};
        for (size_t from = 0, to = 0; row->from[from]; from++)
            if (row->from[from] != '$') text[to++] = row->from[from];
        gk_context *cx = gk_context_new();
        bool fires = false;
        for (size_t t = 0; t < GKI_COUNT(TYPES); t++) {
            const char *types[2] = {TYPES[t], TYPES[t]};
            gk_node *sides[2];
            if (!simplify(cx, types, text, sides) || gk_equal(sides[0], sides[1])) continue;
            fires = true;
            for (size_t i = 0; i < EDGE_COUNT; i++)
                for (size_t j = 0; j < (strchr(text, 'y') ? EDGE_COUNT : 2); j++) compare(sides, types, i, j);
        }
        if (!fires) fail_msg("%s never applies", row->from);
        gk_context_free(cx);
    }
}

#define PICK(seed, ...) (const char *[]){__VA_ARGS__}[test_random(seed) % GKI_COUNT(((const char *[]){__VA_ARGS__}))]

static void write_expression(FILE *out, uint64_t *seed, int depth) {
    const char *form = depth ? PICK(seed, "(@ + @)", "(@ - @)", "(@ * @)", "(@ / @)", "(@ % @)", "(-@)", "(!@)",
                                    "(@ < @)", "(@ == @)", "(@ ? @ : @)", "(@ && @)", "(@ || @)", "(@ & @)", "(@ << @)",
                                    "abs(@)", "min(@, @)", "float(@)", "int(@)", "@")
                             : PICK(seed, "x", "x", "x", "y", "y", "c", "0", "1", "2", "1u", "0L", "1.0f", "0.0f",
                                    "0.5", "1.0", "true");
    for (; *form; form++)
        if (*form == '@')
            write_expression(out, seed, depth - 1);
        else
            fputc(*form, out);
}

static void random_expressions_keep_their_values(__attribute__((unused)) void **state) {
    uint64_t seed = 3;
    size_t changed = 0, rounds = test_rounds(3000);
    for (size_t round = 0; round < rounds; round++) {
        char text[2048] = {0};
        FILE *out = fmemopen(text, sizeof text - 1, "w");
        write_expression(out, &seed, 2 + (int)(round % 2));
        fclose(out);
        gk_context *cx = gk_context_new();
        const char *types[2];
        for (int i = 0; i < 2; i++) types[i] = i && round % 3 ? types[0] : TYPES[test_random(&seed) % GKI_COUNT(TYPES)];
        gk_node *sides[2];
        bool differs = simplify(cx, types, text, sides) && !gk_equal(sides[0], sides[1]);
        for (size_t i = 0; differs && i < EDGE_COUNT; i++) compare(sides, types, i, test_random(&seed));
        changed += differs;
        gk_context_free(cx);
    }
    assert_true(changed > rounds / 4);
}

static void effects_widths_and_shapes_stay(__attribute__((unused)) void **state) {
    gk_context *cx = gk_context_new();
    gk_node *tree = gk_parse(
        cx, "a.gk",
        "kernel k(int a[2], float f[1]) { a[1] = atomic_add(&a[0], 1) * 0; f[0] = f[0] * 0 + (16777216.0 + 1 + 1); }"
        "program p(int a[n], long s[1]) { s[0] = sum(a * 0); }");
    assert_non_null(strstr(gk_print(gk_simplify(tree)), "atomic_add(&a[0], 1) * 0"));
    assert_non_null(strstr(gk_print(gk_simplify(tree)), "f[0] * 0 + (16777217.0 + 1)"));
    assert_non_null(strstr(gk_print(gk_simplify(tree)), "sum(a * 0)"));
    gk_context_free(cx);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_identity_fires_and_holds_on_edge_values),
                                       cmocka_unit_test(random_expressions_keep_their_values),
                                       cmocka_unit_test(effects_widths_and_shapes_stay)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
