/* std/sort.gk against the C library's sort, with each profile, at sizes around its tiles and chunks.
 * To be quick, a case runs with at most one profile; GK_TEST_ROUNDS=3 runs them all. GK_TEST_KEYS sets one size. */
#include "tests/support/views.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char KEYS[] = "import \"std/sort.gk\"; program p<K>(K keys[n]) { sort(keys); }";
static const char PAIRS[] =
    "import \"std/sort.gk\"; program p<K>(K keys[n], int3 values[n]) { sort_by_key(keys, values); }";

typedef struct trial {
    const char *name;
    gk_type type;
    bool has_values;
    const char *profile;
} trial;

static const trial TRIALS[] = {
    {"uint_keys", GK_UINT, false, "nvidia"}, {"int_pairs", GK_INT, true, ""},
    {"float_pairs", GK_FLOAT, true, "cpu"},  {"double_pairs", GK_DOUBLE, true, "gpu"},
    {"long_keys", GK_LONG, false, "cpu"},    {"ulong_keys", GK_ULONG, false, ""},
    {"char_pairs", GK_CHAR, true, ""},
};

/* `rank` is ordered as an integer key is; a floating key has `real` instead. */
typedef struct item {
    uint64_t rank;
    double real;
    int origin;
} item;

static int by_key_then_origin(const void *left, const void *right) {
    const item *a = left, *b = right;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    if (!isnan(a->real) != !isnan(b->real)) return isnan(a->real) ? 1 : -1;
    if (a->real < b->real || a->real > b->real) return a->real < b->real ? -1 : 1;
    return a->origin - b->origin;
}

/* Half of the keys are any bits, NaNs of both signs among them. The others repeat, which tests stability. */
static item random_key(gk_type type, char *key, int origin, bool all_equal, uint64_t *seed) {
    static const double COMMON[] = {0.0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, -NAN, 5e-324, -1e-45};
    bool floats = type == GK_FLOAT || type == GK_DOUBLE;
    uint64_t bits = all_equal ? UINT64_MAX : test_random(seed);
    bool repeats = !all_equal && test_random(seed) % 2;
    item result = {.origin = origin};
    if (repeats && !floats) bits = bits % 5 - 2;
    memcpy(key, &bits, gk_type_size(type));
    if (repeats && floats) gk_convert(type, key, GK_DOUBLE, &COMMON[bits % (sizeof COMMON / sizeof *COMMON)], 1);
    if (floats) {
        gk_convert(GK_DOUBLE, &result.real, type, key, 1);
    } else {
        bool has_sign = type == GK_CHAR || type == GK_INT || type == GK_LONG;
        result.rank = (bits << (64 - 8 * gk_type_size(type))) ^ (uint64_t)has_sign << 63;
    }
    return result;
}

static void sort_and_compare(gk_device *device, gk_entry *entry, const trial *t, int count, bool all_equal) {
    size_t size = gk_type_size(t->type), room = (size_t)count + 1;
    char *given = malloc(room * size), *keys = malloc(room * size);
    int(*values)[3] = malloc(room * sizeof *values);
    item *wanted = malloc(room * sizeof *wanted);
    uint64_t seed = room;
    for (int i = 0; i < count; i++) {
        wanted[i] = random_key(t->type, given + i * size, i, all_equal, &seed);
        memcpy(values[i], (int[]){i, -i, 7}, sizeof *values);
    }
    memcpy(keys, given, count * size);
    qsort(wanted, (size_t)count, sizeof *wanted, by_key_then_origin);
    test_view views[] = {test_view_new(device, t->type, GK_SHAPE(count), keys, (size_t)count % 4),
                         test_view_new(device, GK_VECTOR(GK_INT, 3), GK_SHAPE(count), values, (size_t)count % 2)};
    gk_argument arguments[] = {gk_buffer_argument(views[0].buffer), gk_buffer_argument(views[1].buffer)};
    assert_works(gk_call(entry, t->has_values ? 2 : 1, arguments) == GK_OK);
    test_view_finish(views[0], keys);
    test_view_finish(views[1], values);
    int wrong = 0;
    for (int i = 0; i < count; i++) {
        int origin = wanted[i].origin;
        wrong += memcmp(keys + i * size, given + origin * size, size) != 0 ||
                 (t->has_values && memcmp(values[i], (int[]){origin, -origin, 7}, sizeof *values) != 0);
    }
    free(given);
    free(keys);
    free(values);
    free(wanted);
    if (wrong) fail_msg("%d of %d are misplaced", wrong, count);
}

/* With few chunks, a short input too has several tiles in each. */
static gk_module *load(gk_device *device, const trial *t, const char *profile, bool few_chunks) {
    gk_context *cx = gk_context_new();
    gk_set_profile(cx, profile);
    if (few_chunks) gk_define(cx, "SORT_CHUNKS", "2");
    gk_module *module = gk_module_load(device, gk_parse(cx, "test.gk", t->has_values ? PAIRS : KEYS));
    gk_context_free(cx);
    assert_works(module);
    return module;
}

static void sorts_stably(void **state) {
    static const char *const PROFILES[] = {"cpu", "gpu", "nvidia"};
    static const int COUNTS[] = {0,    1,    2,    33,   767,   769,   1536,  1537,  2815,
                                 2817, 5631, 5632, 5633, 11264, 45057, 50689, 65536, 65537};
    const trial *t = *state;
    if (!t->profile[0] && test_rounds(1) < 3) skip();
    gk_device *device = gk_device_open(NULL);
    assert_works(device);
    const char *most = getenv("GK_TEST_KEYS");
    int limit = most ? (int)strtol(most, NULL, 10) : 0;
    bool is_cpu = gk_device_describe(device)->is_cpu;
    /* A GPU would set aside the CPU's large buffers for every thread that it can hold. It runs both of its own. */
    for (size_t p = is_cpu ? 0 : 1; p < 3; p++) {
        if (is_cpu && strcmp(t->profile, PROFILES[p]) != 0 && test_rounds(1) < 3) continue;
        gk_module *module = load(device, t, PROFILES[p], !most);
        gk_entry *entry = gk_module_entry(module, NULL);
        for (size_t i = 0; !most && i < sizeof COUNTS / sizeof *COUNTS; i++)
            if (p == 0 || COUNTS[i] < 65536) sort_and_compare(device, entry, t, COUNTS[i], false);
        sort_and_compare(device, entry, t, most ? limit : 9301, !most);
        gk_module_free(module);
    }
    gk_device_close(device);
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[sizeof TRIALS / sizeof *TRIALS];
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        tests[i] = (struct CMUnitTest){TRIALS[i].name, sorts_stably, .initial_state = (void *)&TRIALS[i]};
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
