/* The stencil schedules against -O0, bit for bit: seeded rules, shapes, modes and step counts, and some written out.
 * GK_TEST_SEED chooses other rules, GK_TEST_ROUNDS makes more, and GK_TEST_SMALL keeps grids small for a simulator. */
#include "tests/support/support.h"

#include <gk/interop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GRIDS = 3, SOURCE_BYTES = 8192 };

/* A program `p(a, b, c, int steps)`, whose arrays have one shape unless `longer` adds to an extent of b. */
typedef struct subject {
    char source[SOURCE_BYTES];
    int rank, longer;
    gk_type types[GRIDS];
} subject;

typedef struct generator {
    uint64_t seed;
    subject *out;
    int radius, written, margin;
    bool floating;
} generator;

static const char *const AXES[] = {"z", "y", "x"}, *const SIZES[] = {"d", "h", "w"};

static int pick(uint64_t *seed, int count) { return (int)(test_random(seed) % (uint64_t)count); }

static void __attribute__((format(printf, 2, 3))) say(generator *g, const char *format, ...) {
    va_list arguments;
    size_t length = strlen(g->out->source);
    va_start(arguments, format);
    int added = vsnprintf(g->out->source + length, SOURCE_BYTES - length, format, arguments);
    va_end(arguments);
    assert_true(length + (size_t)added < SOURCE_BYTES);
}

static void say_cell(generator *g, int grid, int radius) {
    int only = pick(&g->seed, 3) ? pick(&g->seed, g->out->rank) : -1;
    say(g, "%c", 'a' + grid);
    for (int axis = 0; axis < g->out->rank; axis++) {
        int offset = only < 0 || axis == only ? pick(&g->seed, 2 * radius + 1) - radius : 0;
        say(g, "[%s + %d]", AXES[axis + 3 - g->out->rank], offset);
    }
}

/* Values stay small and finite, and every cell that is read shows in the result. */
static void say_stage(generator *g, int target) {
    int rank = g->out->rank, margin = g->margin ? g->margin : pick(&g->seed, 4) == 0;
    say(g, "        forall (");
    for (int axis = 3 - rank; axis < 3; axis++)
        say(g, "%d <= %s < %s - %d%s", margin, AXES[axis], SIZES[axis], margin, axis < 2 ? ", " : ") {\n");
    say(g, "            auto v = %s * a", g->floating ? "0.125f" : "3");
    for (int axis = 3 - rank; axis < 3; axis++) say(g, "[%s - %d]", AXES[axis], axis == 2 || pick(&g->seed, 2));
    for (int terms = 2 + pick(&g->seed, 4); terms > 0; terms--) {
        say(g, g->floating ? " + 0.1%df * " : " + %d * ", terms);
        say_cell(g, pick(&g->seed, 3) ? pick(&g->seed, g->written) : 2, g->radius);
    }
    if (pick(&g->seed, 3) == 0) say(g, " + (x + 3 * %s) %% 7", AXES[3 - rank]);
    if (pick(&g->seed, 3) == 0) say(g, " + t %% 5");
    if (pick(&g->seed, 4) == 0)
        say(g, " + (x < %d) + 2 * (%s == %s - 1)", 1 + pick(&g->seed, 3), AXES[3 - rank], SIZES[3 - rank]);
    say(g, g->floating ? ";\n" : ";\n            v %%= 251;\n");
    for (int grid = 0; grid < g->written; grid++) {
        if (grid != target && pick(&g->seed, 2)) continue;
        say(g, "            %s%c", pick(&g->seed, 5) ? "" : "if (v > 1) ", 'a' + grid);
        for (int axis = 3 - rank; axis < 3; axis++) say(g, "[%s]", AXES[axis]);
        say(g, " = v + %d;\n", grid);
    }
    say(g, "        }\n");
}

/* A wall or a source: some axes are pinned, near an end or in the middle. */
static void say_pinned_stage(generator *g) {
    char ranges[64] = "", cell[64] = "", next[64] = "";
    int pins = 1 + pick(&g->seed, (1 << g->out->rank) - 1), target = 'a' + pick(&g->seed, g->written);
    for (int axis = 3 - g->out->rank; axis < 3; axis++, pins >>= 1) {
        char index[8];
        int place = pick(&g->seed, 3);
        snprintf(index, sizeof index,
                 !(pins & 1)  ? "%s"
                 : place == 0 ? "0"
                 : place == 1 ? "%s - 1"
                              : "%s / 2",
                 pins & 1 ? SIZES[axis] : AXES[axis]);
        if (!(pins & 1))
            snprintf(ranges + strlen(ranges), 16, "%s%s < %s", ranges[0] ? ", " : "", AXES[axis], SIZES[axis]);
        snprintf(cell + strlen(cell), 20, "[%s]", index);
        snprintf(next + strlen(next), 20, "[%s + %d]", index, g->margin ? 0 : pick(&g->seed, 3) - 1);
    }
    if (ranges[0]) say(g, "        forall (%s)", ranges);
    say(g, "        %c%s = %c%s / 2 + t %% 3;\n", target, cell, 'a' + pick(&g->seed, GRIDS), next);
}

static void generate(subject *out, uint64_t seed, int rank) {
    static const char *const MODES[] = {"wrap", "zero", "clamp", "mirror"};
    static const struct {
        gk_type type;
        const char *name;
    } TYPES[] = {{GK_FLOAT, "float"}, {GK_DOUBLE, "double"}, {GK_INT, "int"}, {GK_UCHAR, "uchar"}, {GK_SHORT, "short"}};
    *out = (subject){.rank = rank};
    generator g = {seed, out};
    g.radius = pick(&g.seed, 2) ? 1 : 1 + pick(&g.seed, rank == 3 ? 2 : 4);
    g.written = 1 + pick(&g.seed, 2);
    g.margin = pick(&g.seed, 5) ? 0 : g.radius;
    g.floating = pick(&g.seed, 2);
    int mode = pick(&g.seed, 6);
    say(&g, "program p(");
    for (int grid = 0; grid < GRIDS; grid++) {
        int type = g.floating ? pick(&g.seed, 4) == 0 : 2 + pick(&g.seed, 3);
        out->types[grid] = TYPES[type].type;
        say(&g, "%s %c", TYPES[type].name, 'a' + grid);
        for (int axis = 3 - rank; axis < 3; axis++) say(&g, "[%s]", SIZES[axis]);
        for (int axis = 0; axis < rank && !g.margin; axis++) say(&g, " %s", MODES[mode < 4 ? mode : pick(&g.seed, 4)]);
        say(&g, ", ");
    }
    static const char *const LOOPS[] = {"t = 2; t < steps + 2; t++", "t = steps; t > 0; t--",
                                        "t = 1; t <= 3 * steps; t += 3"};
    say(&g, "int steps) {\n    if (%s * w > 0) for (int %s) {\n", rank == 3 ? "d * h" : SIZES[3 - rank],
        LOOPS[pick(&g.seed, 3)]);
    for (int stage = 0, stages = 1 + (pick(&g.seed, 3) == 0); stage < stages; stage++) say_stage(&g, stage % g.written);
    if (pick(&g.seed, 2)) say_pinned_stage(&g);
    say(&g, "    }\n}\n");
}

static gk_module *load(gk_device *device, const char *source, const char *profile, bool is_plain) {
    gk_context *cx = gk_context_new();
    gk_set_option(cx, GK_EXACT, true);
    gk_set_option(cx, GK_PLAIN, is_plain);
    gk_set_profile(cx, profile);
    gk_define(cx, "pipeline_any_size", "1");
    gk_module *module = gk_module_load(device, gk_parse(cx, "test.gk", source));
    if (!module) print_message("%s", source);
    assert_works(module);
    gk_context_free(cx);
    return module;
}

/* Runs a module on seeded arrays, and leaves them in `data`. With an odd number of steps, each is a view that starts at
 * element 1 of its buffer. */
static void run(gk_device *device, gk_module *module, const subject *s, const int64_t extents[], int steps,
                char *data[], size_t bytes[]) {
    gk_buffer *wholes[GRIDS], *views[GRIDS];
    gk_argument arguments[GRIDS + 1] = {[GRIDS] = gk_integer_argument(steps)};
    uint64_t seed = 1;
    for (int grid = 0; grid < GRIDS; grid++) {
        gk_shape shape = {s->rank};
        size_t count = 1, size = gk_type_size(s->types[grid]);
        for (int axis = 0; axis < s->rank; axis++) {
            shape.extents[axis] = extents[axis] + (grid == 1 && axis == s->rank - 1 ? s->longer : 0);
            count *= (size_t)shape.extents[axis];
        }
        count += steps % 2;
        bytes[grid] = count * size;
        data[grid] = malloc(bytes[grid] + 1);
        assert_non_null(data[grid]);
        for (size_t i = 0; i < count; i++)
            gk_convert(s->types[grid], data[grid] + i * size, GK_DOUBLE, &(double){pick(&seed, 100)}, 1);
        wholes[grid] = gk_buffer_new(device, s->types[grid], GK_SHAPE((int64_t)count), data[grid]);
        views[grid] = gk_buffer_view(wholes[grid], s->types[grid], shape, steps % 2 * size);
        arguments[grid] = gk_buffer_argument(views[grid]);
    }
    assert_works(gk_call(gk_module_entry(module, "p"), GRIDS + 1, arguments) == GK_OK);
    for (int grid = 0; grid < GRIDS; grid++) {
        assert_works(gk_buffer_read(wholes[grid], data[grid], bytes[grid]) == GK_OK);
        gk_buffer_free(views[grid]);
        gk_buffer_free(wholes[grid]);
    }
}

static void compare(gk_device *device, gk_module *modules[2], const subject *s, const int64_t extents[], int steps,
                    const char *profile) {
    char *data[2][GRIDS];
    size_t bytes[GRIDS];
    bool same = true;
    for (int i = 0; i < 2; i++) run(device, modules[i], s, extents, steps, data[i], bytes);
    for (int grid = 0; grid < GRIDS; grid++) {
        same = same && memcmp(data[0][grid], data[1][grid], bytes[grid]) == 0;
        free(data[0][grid]);
        free(data[1][grid]);
    }
    if (!same)
        fail_msg("%s differs from -O0 after %d steps on %d, %d, %d:\n%s", profile, steps, (int)extents[0],
                 (int)extents[1], (int)extents[2], s->source);
}

/* From empty, through smaller than a halo, to several blocks on each axis. */
static void check(gk_device *device, const subject *s, const char *profile, const char *schedule) {
    static const int64_t SHAPES[3][7][3] = {
        {{0}, {1}, {3}, {61}, {4096}, {4097}, {9001}},
        {{0, 5}, {1, 1}, {3, 2}, {9, 12}, {2, 301}, {150, 531}, {141, 1040}},
        {{4, 0, 4}, {1, 1, 1}, {2, 3, 2}, {9, 8, 12}, {30, 3, 21}, {41, 67, 85}, {23, 70, 132}}};
    static const int STEPS[] = {0, 1, 2, 7, 24, 37};
    if (!profile) profile = gk_device_describe(device)->profile;
    gk_module *modules[] = {load(device, s->source, NULL, true), load(device, s->source, profile, false)};
    const char *notes = gk_entry_schedules(gk_module_entry(modules[1], "p"));
    if (!notes) notes = gk_error();
    if (!strstr(notes, schedule)) fail_msg("no '%s' in:\n%s%s", schedule, notes, s->source);
    bool small = getenv("GK_TEST_SMALL") != NULL;
    for (int shape = 0; shape < (small ? 5 : 7); shape++)
        for (int i = 0; i < (small ? 4 : 6); i++)
            if (shape < 5 || i == 1 || i == (s->rank == 3 ? 3 : 5))
                compare(device, modules, s, SHAPES[s->rank - 1][shape], STEPS[i], profile);
    gk_module_free(modules[0]);
    gk_module_free(modules[1]);
}

static void seeded_rules_match_plain(void **state) {
    static const char *const PROFILES[] = {"cpu", "gpu", "nvidia"};
    const char *chosen = getenv("GK_TEST_SEED");
    uint64_t seed = chosen ? strtoull(chosen, NULL, 10) : 1;
    for (size_t round = 0; round < test_rounds(4); round++) {
        subject s;
        generate(&s, test_random(&seed), 1 + (int)((round + round / 3 + 2) % 3));
        check(*state, &s, PROFILES[round % 3], " a pass");
    }
}

static void staggered_fields_through_calls_and_sums(void **state) {
    static const subject S = {"float around(const float u[h][w] mirror, isize y, isize x) {\n"
                              "    if (u[y][x] > 90) return 1;\n"
                              "    return sum(u[y + j][x + k] for -1 <= j <= 1, 0 <= k < 2);\n"
                              "}\n"
                              "program p(float a[h][w], float b[h][w + 1], const float c[h][w], int steps) {\n"
                              "    for (int t = 1; t <= steps; t++) {\n"
                              "        float rate = 0.25f / t;\n"
                              "        forall (y < h, 1 <= x < w) b[y][x] += rate * (a[y][x] - a[y][x - 1]);\n"
                              "        forall (y < h, x < w) {\n"
                              "            if (c[y][x] < 5) continue;\n"
                              "            a[y][x] += rate * (b[y][x + 1] - b[y][x]) + 0.01f * around(c, y, x);\n"
                              "        }\n"
                              "    }\n"
                              "}\n",
                              2,
                              1,
                              {GK_FLOAT, GK_FLOAT, GK_FLOAT}};
    check(*state, &S, "cpu", ": blocked in time");
    check(*state, &S, "gpu", ": blocked in time");
}

static void modes_that_are_spelled_out(void **state) {
    static const subject S = {
        "int side(const int u[m][n], isize y, isize x) { return u[y][(x + n - 1) % n] + 2 * u[min(y + 2, m - 1)][x]; "
        "}\n"
        "program p(int a[h][w], int b[h][w], const int c[h][w], int steps) {\n"
        "    for (int t = 0; t < steps; t++)\n"
        "        forall (x < w, y < h) {\n"
        "            int up = max(y - 1, 0), right = (x + 2) % w;\n"
        "            int v = side(a, y, x) + 3 * a[up][right] + a[(y - 1 + h) % h][clamp(x - 2, 0, w - 1)];\n"
        "            a[y][x] = (v + c[y][x]) % 1009;\n"
        "        }\n"
        "}\n",
        2,
        0,
        {GK_INT, GK_INT, GK_INT}};
    check(*state, &S, "cpu", ": blocked in time");
}

static void walls_and_sources_in_a_program_that_is_called(void **state) {
    static const subject S = {
        "program advance(float u[m][n] wrap clamp, float v[m][n], const float k[m][n], float phase) {\n"
        "    forall (y < m, 1 <= x < n) u[y][x] += 0.1f * (u[y - 1][x] - u[y][x + 1] + v[y][x]);\n"
        "    forall (y < m) {\n"
        "        v[y][0] = u[y][1];\n"
        "        v[y][n - 1] = k[y][n - 1];\n"
        "    }\n"
        "    forall (x < n) u[0][x] = u[1][x];\n"
        "    if (phase < 9 && m > 2) u[m / 2 + 1][n / 3] += sqrt(phase + 1);\n"
        "}\n"
        "program p(float a[h][w], float b[h][w], const float c[h][w], int steps) {\n"
        "    int t = 0;\n"
        "    if (h * w == 0) return;\n"
        "    while (t < 2 * steps) {\n"
        "        advance(a, b, c, 0.5f * t);\n"
        "        t += 2;\n"
        "    }\n"
        "    b[0][0] = t;\n"
        "}\n",
        2,
        0,
        {GK_FLOAT, GK_FLOAT, GK_FLOAT}};
    check(*state, &S, "cpu", ": blocked in time");
    check(*state, &S, "nvidia", "in registers");
}

static void parts_tables_and_halves(void **state) {
    static const subject S = {
        "const int DY[3] = {0, 1, -1};\n"
        "const char DX[3] = {1, 0, -2};\n"
        "program p(float a[h][w], float b[h][w], const float c[h][w], int steps) {\n"
        "    float f[3][h][w] wrap;\n"
        "    half g[h][w][2] wrap;\n"
        "    forall (k < 3, y < h, x < w) f[k][y][x] = a[y][x] + k;\n"
        "    for (int t = 0; t < steps; t++)\n"
        "        forall (y < h, x < w) {\n"
        "            float moved[3], other = g[y][x + 1][1] - g[y - 1][x][0];\n"
        "            for (int k = 2; k >= 0; k--) moved[k] = f[k][y - DY[k]][x - DX[k]];\n"
        "            for (int k = 0; k < 3; k++) f[k][y][x] = 0.7f * moved[k] + 0.1f * moved[DY[k] + 1];\n"
        "            g[y][x][0] = 1e-6f * moved[0];\n"
        "            g[y][x][1] = c[y][x] > 98 ? -1e4f * moved[1] : min(abs(other), 9) + moved[1] / 3;\n"
        "        }\n"
        "    forall (y < h, x < w) {\n"
        "        a[y][x] = f[0][y][x] + f[1][y][x] + f[2][y][x] + 1e6f * g[y][x][0];\n"
        "        b[y][x] = g[y][x][1];\n"
        "    }\n"
        "}\n",
        2,
        0,
        {GK_FLOAT, GK_FLOAT, GK_FLOAT}};
    check(*state, &S, "gpu", "in registers");
}

static void edges_that_are_tested_in_rounds(void **state) {
    static const subject S = {
        "program p(int a[h][w], int b[h][w], const int c[h][w], int steps) {\n"
        "    for (int t = 0; t < steps; t++)\n"
        "        for (int colour = 0; colour < 2; colour++)\n"
        "            forall (y < h, x < w) {\n"
        "                if (y == 0 || h - 1 <= y || (x + y) % 2 == colour) continue;\n"
        "                int left = x > 0 ? x - 1 : w - 1, right = x == w - 1 ? x : x + 1;\n"
        "                int v = sum(a[j][x] for y - 1 <= j <= y + 1) + a[y][left] + 2 * a[y][right];\n"
        "                if (x + 2 < w) v += a[y][x + 2];\n"
        "                a[y][x] = (v + c[y][x]) % 1009;\n"
        "            }\n"
        "}\n",
        2,
        0,
        {GK_INT, GK_INT, GK_INT}};
    check(*state, &S, "cpu", ": blocked in time");
}

static void a_second_grid_that_each_step_makes_anew(void **state) {
    static const subject S = {"program p(int a[h][w] zero, int b[h][w], const int c[h][w], int steps) {\n"
                              "    int next[h][w] = c;\n"
                              "    for (int t = 0; t < steps; t++) {\n"
                              "        int flow[h][w] clamp = a - b;\n"
                              "        forall (2 <= y < h, x < w - 1) next[y][x] = a[y - 1][x] + flow[y][x + 1];\n"
                              "        a = next % 1009;\n"
                              "    }\n"
                              "}\n",
                              2,
                              0,
                              {GK_INT, GK_INT, GK_INT}};
    check(*state, &S, NULL, ": blocked in time");
}

static void loops_that_test_for_convergence_swap_buffers(void **state) {
    static const subject S = {
        "program p(int a[h][w], int b[h][w], const int c[h][w], int steps) {\n"
        "    for (int t = 0; t < steps; t++) {\n"
        "        int change = 0;\n"
        "        forall (1 <= y < h - 1, x < w - 1) {\n"
        "            int v = (a[y - 1][x] + a[y + 1][x] + a[y][x + 1]) / 4;\n"
        "            change += v != a[y][x];\n"
        "            if (c[y][x] > 9) a[y][x] = v;\n"
        "        }\n"
        "        if (change < h * w / 3) break;\n"
        "        if (t == 21) return;\n"
        "        if (t % 3 == 1) continue;\n"
        "        if (h > 0) a[0] += 1;\n"
        "    }\n"
        "    int next[h][w] = c, t = 0;\n"
        "    while (t < steps) {\n"
        "        forall (1 <= y < h, 1 <= x < w - 1) next[y][x] = (b[y - 1][x] + b[y][x - 1] + b[y][x + 1]) / 4;\n"
        "        if (max(abs(next - b)) < 20) break;\n"
        "        b = next;\n"
        "        t++;\n"
        "    }\n"
        "    a += t;\n"
        "}\n",
        2,
        0,
        {GK_INT, GK_INT, GK_INT}};
    check(*state, &S, "cpu", "'b' goes back and forth");
}

static void a_loop_that_is_not_blocked_says_why(void **state) {
    static const subject S = {"program p(int a[h][w] mirror, int b[h][w], const int c[h][w] zero, int steps) {\n"
                              "    for (int t = 1; t < steps; t *= 2)\n"
                              "        forall (y < h, x < w) {\n"
                              "            int v = a[y - 2][x] + a[y][x + 3] + c[y + 1][x - 1] + t;\n"
                              "            b[y][x] ^= v;\n"
                              "            a[y][x] = v % 1000;\n"
                              "        }\n"
                              "}\n",
                              2,
                              0,
                              {GK_INT, GK_INT, GK_INT}};
    check(*state, &S, "cpu",
          "test.gk:2: not blocked in time: the loop does not count to a fixed end\n"
          "test.gk:2: 'a' goes back and forth between two buffers\n"
          "test.gk:3: a stencil whose inner cells skip the boundary modes");
}

/* Cells outside the grid would index outside the table, so a fault from them would be a false one. */
static void guards_hold_and_only_for_true_cells(void **state) {
    gk_module *module = load(*state,
                             "program p(int a[h][w] clamp, const int table[n], int steps) {\n"
                             "    for (int t = 0; t < steps; t++)\n"
                             "        forall (y < h, x < w) a[y][x] = table[a[y - 1][x] + a[y][x + 1] - 2];\n"
                             "}\n",
                             "gpu", false);
    enum { SIDE = 70 };
    int cells[SIDE * SIDE], table[] = {1, 1, 1};
    for (int i = 0; i < SIDE * SIDE; i++) cells[i] = 1 + i % 2;
    gk_entry *entry = gk_module_entry(module, "p");
    gk_argument grid = GK_HOST(GK_INT, GK_SHAPE(SIDE, SIDE), cells), lookup = GK_HOST(GK_INT, GK_SHAPE(3), table);
    assert_non_null(strstr(gk_entry_schedules(entry), "not pipelined in registers: the rule has a guard"));
    assert_works(GK_CALL(entry, grid, lookup, 5) == GK_OK);
    for (int i = 0; i < SIDE * SIDE; i++) assert_int_equal(cells[i], 1);
    table[0] = 4;
    assert_refused(GK_CALL(entry, grid, lookup, 5) == GK_OK, "the index 6 is outside 'table'");
    gk_module_free(module);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeded_rules_match_plain),
        cmocka_unit_test(staggered_fields_through_calls_and_sums),
        cmocka_unit_test(modes_that_are_spelled_out),
        cmocka_unit_test(walls_and_sources_in_a_program_that_is_called),
        cmocka_unit_test(parts_tables_and_halves),
        cmocka_unit_test(edges_that_are_tested_in_rounds),
        cmocka_unit_test(a_second_grid_that_each_step_makes_anew),
        cmocka_unit_test(loops_that_test_for_convergence_swap_buffers),
        cmocka_unit_test(a_loop_that_is_not_blocked_says_why),
        cmocka_unit_test(guards_hold_and_only_for_true_cells),
    };
    if (getenv("GK_TEST_ONLY")) cmocka_set_test_filter(getenv("GK_TEST_ONLY"));
    return cmocka_run_group_tests(tests, test_open_device, test_close_device);
}
