/* Bit-sliced automata: the circuits against their tables, which rules are sliced, and seeded rules against -O0. */
#include "passes/lower/automata/logic.h"
#include "support/text.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int pick(uint64_t *seed, int count) { return (int)(test_random(seed) >> 8 & 0xffffff) % count; }

static void circuits_match_their_tables(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t round = 0; round < test_rounds(60); round++) {
        gk_context *cx = gk_context_new();
        int count = 1 + (int)(round % 9), wires[] = {0, 1, 2, 3, 4, 5, 6, 7, 8}, free_share = pick(&seed, 4);
        uint8_t table[1 << 9], values[9 + GKI_MAX_GATES];
        for (int row = 0; row < 1 << count; row++)
            table[row] = pick(&seed, 4) < free_share ? GKI_EITHER : (uint8_t)pick(&seed, 2);
        gki_circuit circuit = {cx, count};
        int output = gki_synthesize(&circuit, count, wires, table);
        assert_in_range(circuit.gates.count, 0, GKI_MAX_GATES);
        for (int row = 0; row < 1 << count; row++) {
            for (int k = 0; k < count; k++) values[k] = row >> k & 1;
            gki_simulate(&circuit, values);
            if (table[row] != GKI_EITHER) assert_int_equal(values[output], table[row]);
        }
        gk_context_free(cx);
    }
}

static uint32_t bits_of(const gk_node *node) {
    if (node->kind == GK_LITERAL) return (uint32_t)node->value.integer;
    if (node->kind == GK_UNARY) return ~bits_of(node->kids[0]);
    uint32_t a = bits_of(node->kids[0]), b = bits_of(node->kids[1]);
    return node->op == GKI_BIT_AND ? a & b : node->op == GKI_BIT_OR ? a | b : a ^ b;
}

static void every_gate_has_its_expression(void **state) {
    (void)state;
    gk_context *cx = gk_context_new();
    gk_node *operands[] = {gki_int(cx, GKI_A), gki_int(cx, GKI_B), gki_int(cx, GKI_C)};
    for (int table = 0; table < 256; table++)
        assert_int_equal(bits_of(gki_gate_expression(cx, table, operands)) & 0xff, table);
    gk_context_free(cx);
}

/* `wanted` is part of the schedule's note, or NULL for a rule that must not be sliced. */
static void expect_schedule(gk_device *device, const char *type, const char *rule, const char *wanted) {
    char source[2048];
    snprintf(source, sizeof source,
             "const uchar LIFE[2][9] = {{0, 0, 0, 1}, {0, 0, 1, 1}};\n"
             "int count<T>(const T a[h][w] wrap, isize y, isize x, int state) {\n"
             "    int total = 0;\n"
             "    for (int j = -1; j <= 1; j++)\n"
             "        for (int k = -1; k <= 1; k++)\n"
             "            if ((j != 0 || k != 0) && a[y + j][x + k] == state) total++;\n"
             "    return total;\n"
             "}\n"
             "program p(%s a[h][w] wrap, int steps) {\n"
             "    for (int t = 0; t < steps; t++) forall (y < h, x < w) { auto c = a[y][x]; %s }\n"
             "}\n",
             type, rule);
    gk_module *module = test_load(device, source, "gpu");
    const char *notes = gk_entry_schedules(gk_module_entry(module, "p"));
    if (!notes || (wanted ? !strstr(notes, wanted) : strstr(notes, ": bit-sliced") != NULL))
        fail_msg("%s\n%s", rule, notes ? notes : gk_error());
    gk_module_free(module);
}

static void rules_are_sliced_however_they_are_spelled(void **state) {
    static const char *const RULES[][3] = {
        {"bool", "int n = count(a, y, x, 1); a[y][x] = n == 3 || (n == 2 && c);", "2 states, 13 gates"},
        {"int", "a[y][x] = (count(a, y, x, 1) | c) == 3;", "2 states, 13 gates"},
        {"long", "int n = count(a, y, x, 1); if (n < 2 || n > 3) a[y][x] = 0; else if (n == 3) a[y][x] = 1;",
         "2 states, 13 gates"},
        {"uchar", "a[y][x] = LIFE[c != 0][count(a, y, x, 1)];", "2 states, 13 gates"},
        {"uchar", "int n = count(a, y, x, 255); a[y][x] = 255 * (n == 3 || (n == 2 && c));", "2 states, 13 gates"},
        {"float", "int n = count(a, y, x, 1); a[y][x] = n == 3 ? 1 : n == 2 ? c : 0;", "2 states, 13 gates"},
        {"half", "int n = count(a, y, x, 1); a[y][x] = n == 3 ? 1 : n == 2 ? c : 0;", "2 states, 13 gates"},
        {"char", "a[y][x] = a[y - 1][x] + c + a[y][x + 1] > 0 ? 1 : -1;", "2 states, 1 gate"},
        {"uchar", "a[y][x] = c == 1 ? 2 : c == 2 ? 0 : count(a, y, x, 1) == 2;", "3 states"},
        {"uchar", "if (count(a, y, x, (c + 1) % 3) >= 3) a[y][x] = (c + 1) % 3;", "3 states"},
        {"uchar", "int n = count(a, y, x, 1); a[y][x] = c == 3 ? (n == 1 || n == 2 ? 1 : 3) : c ? c + 1 : 0;",
         "4 states"},
        {"int", "int n = sum(a[j][k] for y - 1 <= j <= y + 1, x - 1 <= k <= x + 1); a[y][x] = (n - c | c) == 3;",
         "2 states, 13 gates"},
        {"bool", "int step[2] = {-1, 1}; a[y][x] = any(a[y + step[k]][x - step[k]] for k < 2);", "2 states, 1 gate"},
        {"uchar", "a[y][x] = (c + a[y][x + 1]) % 5;", NULL},
        {"int", "a[y][x] = c / a[y][x + 1];", NULL},
        {"float", "a[y][x] = sin(c + a[y][x + 1]) > 0.9;", NULL},
        {"bool", "a[y][x] = x == 0 || a[y][x + 1];", "not bit-sliced: its rule treats the edges in a way of its own"},
        {"bool", "a[y][x] = c != a[y][x + 2];", "not bit-sliced: it reads beyond"},
        {"bool", "a[y][x] = a[y][x + 1] != t % 2;", "not bit-sliced: its rule reads the position or the step"},
    };
    for (size_t i = 0; i < GKI_COUNT(RULES); i++) expect_schedule(*state, RULES[i][0], RULES[i][1], RULES[i][2]);
}

typedef struct element {
    const char *name;
    gk_type type;
    size_t size;
    int values[5]; /* four states, and one that is none */
} element;

static const element ELEMENTS[] = {
    {"bool", GK_BOOL, 1, {0, 1}},
    {"uchar", GK_UCHAR, 1, {0, 1, 2, 3, 4}},
    {"float", GK_FLOAT, 4, {0, 1, -2, 3, 7}},
    {"short", GK_SHORT, 2, {1, -1, 0, 300, 2}},
    {"int", GK_INT, 4, {0, 1, 2, 3, -1}},
    {"uchar", GK_UCHAR, 1, {0, 255, 128, 1, 2}},
    {"long", GK_LONG, 8, {0, 2, 1, 3, 9}},
};

typedef struct automaton {
    gk_device *device;
    uint64_t seed;
    const element *element;
    int rank, states;
    gki_text source;
} automaton;

static void append_read(automaton *a, int dy, int dx) {
    gki_append(&a->source, "number(a");
    if (a->rank == 2) gki_appendf(&a->source, "[y + %d]", dy);
    gki_appendf(&a->source, "[x + %d])", dx);
}

/* Declares `row`, an index into the rule's table: from a count of neighbours, or from some of them one by one. */
static void append_row(automaton *a, int reach) {
    bool counts = pick(&a->seed, 2);
    int reads = a->states > 2 ? 2 : 2 + pick(&a->seed, 7), width = 2 * reach + 1;
    gki_append(&a->source, "int row = own;\n");
    for (int i = 0; i < (!counts ? reads : a->rank == 2 ? 9 : width); i++) {
        int at = counts ? i : i ? pick(&a->seed, 9) : 0;
        gki_appendf(&a->source, counts ? "row += %d * (1 == " : "row = row * %d + (", a->states);
        append_read(a, at / 3 - 1, at % width - reach);
        gki_append(&a->source, ");\n");
    }
}

static void write_source(automaton *a) {
    static const char *const MODES[] = {"wrap", "zero", "clamp", "mirror", "zero"};
    enum { FIXED = 4 };
    const char *type = a->element->name, *shape = a->rank == 2 ? "[h][w]" : "[w]";
    const int *values = a->element->values;
    int y_mode = pick(&a->seed, 5), x_mode = pick(&a->seed, 5), reach = a->rank == 2 ? 1 : 1 + pick(&a->seed, 4);
    int margin = pick(&a->seed, 3);
    gki_text *text = &a->source;
    gki_appendf(text, "int number(%s c) { return ", type);
    for (int i = 1; i < a->states; i++) gki_appendf(text, "c == %d ? %d : ", values[i], i);
    gki_appendf(text, "0; }\nconst %s NEXT[512] = {", type);
    for (int i = 0; i < 512; i++) gki_appendf(text, "%s%d", i ? ", " : "", values[pick(&a->seed, a->states)]);
    gki_appendf(text, "};\nprogram advance(%s a%s %s %s, int steps) {\nfor (int t = 0; t < steps; t++) forall (", type,
                shape, a->rank == 2 ? MODES[y_mode] : "", MODES[x_mode]);
    if (a->rank == 2) gki_append(text, y_mode == FIXED ? "1 <= y < h - 1, " : "y < h, ");
    gki_appendf(text, x_mode == FIXED ? "%d <= x < w - 2) {\nint own = " : "x < w) {\nint own = ", margin);
    append_read(a, 0, 0);
    gki_append(text, ";\n");
    append_row(a, reach);
    /* A rule that leaves some cells alone can keep a value that is no state for ever. */
    gki_appendf(text, "%s a%s[x] = NEXT[row];\n}}\n", pick(&a->seed, 3) ? "" : "if (number(NEXT[row]) != own)",
                a->rank == 2 ? "[y]" : "");
    /* The grid in the middle starts at any alignment, and has neighbours that must not change. */
    gki_appendf(text, "program p(%s grids[3]%s, int steps) { advance(grids[1], steps); }\n", type, shape);
}

static void compare(automaton *a, gk_module *const modules[2], int64_t h, int64_t w, int steps, bool has_strays) {
    gk_shape shape = a->rank == 2 ? GK_SHAPE(3, h, w) : GK_SHAPE(3, h * w);
    size_t count = (size_t)(3 * h * w), bytes = count * a->element->size;
    char *results = test_malloc(2 * bytes);
    int *values = test_malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = a->element->values[has_strays && pick(&a->seed, 50) == 0 ? 4 : pick(&a->seed, a->states)];
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(gk_convert(a->element->type, results + i * bytes, GK_INT, values, count), count);
        assert_works(GK_CALL(gk_module_entry(modules[i], "p"), GK_HOST(a->element->type, shape, results + i * bytes),
                             steps) == GK_OK);
    }
    bool same = memcmp(results, results + bytes, bytes) == 0;
    test_free(values);
    test_free(results);
    if (!same) fail_msg("%d by %d cells differ after %d steps of\n%s", (int)h, (int)w, steps, gki_string(&a->source));
}

static void compare_shape(automaton *a, gk_module *const modules[2], int least_h, int least_w, int spread, int steps) {
    int h = least_h + pick(&a->seed, spread), w = least_w + pick(&a->seed, spread);
    compare(a, modules, h, w, steps, false);
}

static void compare_shapes(automaton *a, gk_module *const modules[2], bool is_small) {
    static const int SHAPES[][2] = {{1, 1}, {0, 5}, {3, 0}, {1, 3}, {2, 31}, {5, 32}, {3, 97}};
    static const int STEPS[] = {1, 2, 16, 33, 0, 70};
    for (size_t i = 0; i < GKI_COUNT(SHAPES); i++)
        compare(a, modules, SHAPES[i][0], SHAPES[i][1], STEPS[pick(&a->seed, 6)], i % 3 == 2);
    if (is_small) return;
    compare(a, modules, 131, 64, 35, true);
    for (int i = 0; i < 2; i++) compare_shape(a, modules, 1, 1, 300, 1 + pick(&a->seed, 50));
    compare(a, modules, 9, 7300 + pick(&a->seed, 64), 17, false);
    if (a->rank == 1) compare(a, modules, 1, 1 + pick(&a->seed, 2000), 300, false);
    if (a->rank == 1) compare(a, modules, 1, (1 << 20) + 200 + pick(&a->seed, 999), 9, false);
    /* Thin grids are the cheapest that get a GPU's large tiles. */
    if (a->rank == 2) compare_shape(a, modules, (1 << 17) + 1, 1, 5, 17);
    if (a->rank == 2 && !gk_device_describe(a->device)->is_cpu) compare_shape(a, modules, 2900, 2900, 999, 19);
}

static void check_automaton(automaton *a, const char *profile, bool is_small) {
    const char *source = gki_string(&a->source);
    gk_module *modules[] = {test_load(a->device, source, profile), test_load(a->device, source, "-O0")};
    const char *notes = gk_entry_schedules(gk_module_entry(modules[0], "p"));
    if (!notes || !strstr(notes, ": bit-sliced")) fail_msg("%s\n%s", notes ? notes : gk_error(), source);
    compare_shapes(a, modules, is_small);
    gk_module_free(modules[0]);
    gk_module_free(modules[1]);
}

/* GK_TEST_SEED picks other rules, and GK_TEST_SMALL keeps to grids that a simulator can run. */
static void seeded_rules_match_the_plain_lowering(void **state) {
    static const char *const PROFILES[] = {"cpu", "gpu", "nvidia"};
    const char *given = getenv("GK_TEST_SEED");
    size_t first = given ? strtoul(given, NULL, 10) : 0;
    for (size_t round = first; round < first + test_rounds(4); round++) {
        gk_context *cx = gk_context_new();
        automaton a = {*state, round, &ELEMENTS[round % GKI_COUNT(ELEMENTS)], round % 5 / 2 == 1 ? 1 : 2, 2, {cx}};
        if (a.element->type != GK_BOOL) a.states += pick(&a.seed, 3);
        write_source(&a);
        check_automaton(&a, gk_device_describe(*state)->is_cpu ? PROFILES[round % 3] : NULL,
                        getenv("GK_TEST_SMALL") != NULL);
        gk_context_free(cx);
    }
}

/* A step may go through a second array, which must end as the last step leaves it; and it may wrap by hand. */
static void other_spellings_match_the_plain_lowering(void **state) {
    gk_context *cx = gk_context_new();
    automaton a = {*state, 1, &ELEMENTS[4], 2, 2, {cx}}, b = {*state, 2, &ELEMENTS[0], 2, 2, {cx}};
    gki_append(&a.source, "program advance(int a[h][w] clamp wrap, int near[h][w], int steps) {\n"
                          "    for (int t = 0; t < steps; t++) {\n"
                          "        forall (y < h, x < w) near[y][x] = a[y - 1][x] + a[y][x + 1] + a[y + 1][x - 1];\n"
                          "        a = near + a == 2;\n"
                          "    }\n"
                          "}\n"
                          "program p(int grids[3][h][w], int steps) { advance(grids[1], grids[2], steps); }\n");
    check_automaton(&a, NULL, true);
    gki_append(&b.source, "program advance(bool a[h][w], int steps) {\n"
                          "    for (int t = 0; t < steps; t++) {\n"
                          "        bool next[h][w];\n"
                          "        forall (y < h, x < w) {\n"
                          "            int up = (y + h - 1) % h, right = (x + 1) % w;\n"
                          "            next[y][x] = a[up][right] ^ (a[y][x] | a[(y + 1) % h][(x - 1 + w) % w]);\n"
                          "        }\n"
                          "        a = next;\n"
                          "    }\n"
                          "}\n"
                          "program p(bool grids[3][h][w], int steps) { advance(grids[1], steps); }\n");
    check_automaton(&b, NULL, true);
    gk_context_free(cx);
}

/* This rule passes any value on, so a grid that holds others takes all its steps in the blocked schedule. */
static void strays_that_last_are_stepped_as_a_stencil(void **state) {
    gk_context *cx = gk_context_new();
    automaton a = {*state, 6, &ELEMENTS[4], 1, 2, {cx}};
    gki_append(&a.source, "program advance(int a[w] wrap, int steps) {\n"
                          "    for (int t = 0; t < steps; t++) forall (x < w) a[x] = a[x - 1] ^ a[x + 1];\n"
                          "}\n"
                          "program p(int grids[3][w], int steps) { advance(grids[1], steps); }\n");
    gk_module *modules[] = {test_load(*state, gki_string(&a.source), NULL),
                            test_load(*state, gki_string(&a.source), "-O0")};
    assert_non_null(strstr(gk_entry_schedules(gk_module_entry(modules[0], "p")), ": bit-sliced"));
    compare(&a, modules, 1, 9001, 21, true);
    gk_module_free(modules[0]);
    gk_module_free(modules[1]);
    gk_context_free(cx);
}

static void tests_for_edges_match_the_plain_lowering(void **state) {
    static const char *const RULES[] = {
        "int n = 0; for (int j = y - 1; j <= y + 1; j++) for (int k = x - 1; k <= x + 1; k++)"
        "    if (j >= 0 && j < h && k >= 0 && k < w) n += a[j][k];"
        "a[y][x] = n == 3 || (n == 4 && a[y][x]);",
        "if (y == 0 || y == h - 1 || x < 1 || x >= w - 1) continue; a[y][x] = a[y - 1][x + 1] ^ (a[y][x - 1] | a[y + "
        "1][x]);"};
    for (size_t i = 0; i < GKI_COUNT(RULES); i++) {
        gk_context *cx = gk_context_new();
        automaton a = {*state, 5, &ELEMENTS[0], 2, 2, {cx}};
        gki_appendf(&a.source,
                    "program advance(bool a[h][w], int steps) { for (int t = 0; t < steps; t++) forall (y < h, x < w) "
                    "{ %s } }\n"
                    "program p(bool grids[3][h][w], int steps) { advance(grids[1], steps); }\n",
                    RULES[i]);
        check_automaton(&a, NULL, true);
        gk_context_free(cx);
    }
}

/* The number of steps serves as the rule's parameter. The second rule goes by a count unless that is 33. */
static void rules_with_parameters_match_the_plain_lowering(void **state) {
    gk_context *cx = gk_context_new();
    automaton a = {*state, 3, &ELEMENTS[0], 1, 2, {cx}}, b = {*state, 4, &ELEMENTS[1], 2, 2, {cx}};
    gki_append(&a.source, "program advance(bool a[w] clamp, int rule, int steps) {\n"
                          "    for (int t = 0; t < steps; t++)\n"
                          "        forall (x < w) a[x] = rule >> (4 * a[x - 1] + 2 * a[x] + a[x + 1]) & 1;\n"
                          "}\n"
                          "program p(bool grids[3][w], int steps) { advance(grids[1], 29 + steps, steps); }\n");
    check_automaton(&a, "nvidia", true);
    gki_append(&b.source, "program advance(uchar a[h][w] mirror, int rule, bool leans, int steps) {\n"
                          "    for (int t = 0; t < steps; t++) forall (y < h, x < w) {\n"
                          "        int n = sum(a[y + j][x + k] for -1 <= j <= 1, -1 <= k <= 1);\n"
                          "        a[y][x] = rule >> (n + 9 * a[y][x] + leans * a[y][x + 1]) & 1;\n"
                          "    }\n"
                          "}\n"
                          "program p(uchar grids[3][h][w], int steps) {\n"
                          "    advance(grids[1], 0x2b5a6 + steps, steps == 33, steps);\n"
                          "}\n");
    gk_module *modules[] = {test_load(*state, gki_string(&b.source), NULL),
                            test_load(*state, gki_string(&b.source), "-O0")};
    assert_non_null(strstr(gk_entry_schedules(gk_module_entry(modules[0], "p")), ": bit-sliced"));
    for (int steps = 31; steps < 35; steps++) compare(&b, modules, 19, 45, steps, false);
    gk_module_free(modules[0]);
    gk_module_free(modules[1]);
    gk_context_free(cx);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(circuits_match_their_tables),
        cmocka_unit_test(every_gate_has_its_expression),
        cmocka_unit_test(rules_are_sliced_however_they_are_spelled),
        cmocka_unit_test(seeded_rules_match_the_plain_lowering),
        cmocka_unit_test(other_spellings_match_the_plain_lowering),
        cmocka_unit_test(strays_that_last_are_stepped_as_a_stencil),
        cmocka_unit_test(tests_for_edges_match_the_plain_lowering),
        cmocka_unit_test(rules_with_parameters_match_the_plain_lowering),
    };
    if (getenv("GK_TEST_ONLY")) cmocka_set_test_filter(getenv("GK_TEST_ONLY"));
    return cmocka_run_group_tests(tests, test_open_device, test_close_device);
}
