/* The C interface, as a user meets it. */
#include "tests/support/support.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct particle {
    bool alive;
    double mass;
    float at[3];
    short marks[2];
} particle;

static const char SOURCE[] = "struct particle { bool alive; double mass; float3 at; short marks[2]; };\n"
                             "kernel saxpy(float a, const float x[n], float y[n]) over (i < n) { y[i] += a * x[i]; }\n"
                             "kernel reverse(const int x[n], int y[n]) over (i < n) { y[i] = x[n - 1 - i]; }\n"
                             "kernel both(int x[n], int y[n]) over (i < n) { x[i] = 1; y[i] = 2; }\n"
                             "kernel pick(const int x[n], int y[1], uchar at) { y[0] = x[at * at]; }\n"
                             "kernel push(particle p[n], particle like, float3 by) over (i < n) {\n"
                             "    if (like.alive) p[i].mass += like.mass;\n"
                             "    p[i].at += by;\n"
                             "    p[i].marks[1] = like.marks[0];\n"
                             "}\n"
                             "struct block { int words[2000]; };\n"
                             "kernel last(block b, int y[1]) { y[0] = b.words[1999]; }\n"
                             "kernel fill<T>(T x[n], T value) over (i < n) { x[i] = value; }\n";

static gk_device *device;
static gk_module *module;

static gk_entry *entry(const char *name) { return gk_module_entry(module, name); }

static int set_up(void **state) {
    if (test_open_device(state)) return 1;
    module = test_load(device = *state, SOURCE, NULL);
    return 0;
}

static int tear_down(void **state) {
    gk_module_free(module);
    return test_close_device(state);
}

static void buffers_hold_their_data(void **state) {
    (void)state;
    float data[2][2] = {{1, 2}, {3, 4}}, back[4];
    gk_buffer *x = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(2, 2), data);
    gk_buffer *y = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(4), NULL);
    assert_true(gk_buffer_type(x) == GK_FLOAT && gk_buffer_shape(x).rank == 2 && gk_buffer_bytes(x) == sizeof data);
    assert_works(GK_CALL(entry("saxpy"), 2, x, y) == GK_OK && gk_buffer_read(y, back, sizeof back) == GK_OK);
    assert_memory_equal(back, ((float[]){2, 4, 6, 8}), sizeof back);
    assert_works(gk_buffer_write(x, (float[]){9}, sizeof(float)) == GK_OK && gk_buffer_copy(y, x) == GK_OK);
    assert_works(gk_buffer_copy(y, y) == GK_OK && gk_buffer_read(y, back, sizeof back) == GK_OK);
    assert_memory_equal(back, ((float[]){9, 2, 3, 4}), sizeof back);
    assert_refused(gk_buffer_read(y, back, sizeof back + 1) == GK_OK, "has 16");
    assert_refused(gk_buffer_write(y, back, sizeof back + 1) == GK_OK, "has 16");
    assert_refused(gk_buffer_new(device, GK_FLOAT, GK_SHAPE(-1), NULL), "negative");
    assert_refused(gk_buffer_new(device, GK_NO_TYPE, GK_SHAPE(1), NULL), "type");
    assert_refused(gk_buffer_new(device, GK_FLOAT, GK_SHAPE(INT64_MAX, 4), NULL), "too large");
    assert_refused(gk_buffer_new(device, GK_FLOAT, GK_SHAPE(INT64_C(1) << 44), NULL), "out of device memory");
    gk_buffer_free(x);
    gk_buffer_free(y);
}

/* Pins: the drivers refuse zero-byte buffers and empty launches. */
static void empty_arrays_are_valid(void **state) {
    (void)state;
    gk_buffer *none = gk_buffer_new(device, GK_INT, GK_SHAPE(0), NULL);
    assert_works(GK_CALL(entry("both"), none, GK_HOST(GK_INT, GK_SHAPE(3, 0), NULL)) == GK_OK);
    assert_works(gk_buffer_read(none, NULL, 0) == GK_OK);
    gk_buffer_free(none);
}

/* Pins: OpenCL takes no bool in a struct, and its own float3 has 16 bytes. */
static void structs_and_vectors_pass_by_value(void **state) {
    (void)state;
    particle p[2] = {{false, 1, {1, 2, 3}, {4, 5}}, {true, 2, {6, 7, 8}, {9, 10}}}, like = {true, 0.5, {0}, {-3, 0}};
    float by[3] = {10, 20, 30};
    gk_argument all = GK_HOST(GK_RECORD(sizeof(particle)), GK_SHAPE(2), p);
    assert_works(GK_CALL(entry("push"), all, GK_VALUE(like), GK_VALUE(by)) == GK_OK);
    assert_true(p[0].mass == 1.5 && p[1].at[2] == 38 && p[1].alive && p[1].marks[0] == 9 && p[1].marks[1] == -3);
    assert_refused(GK_CALL(entry("push"), all, GK_VALUE(by), GK_VALUE(by)) == GK_OK, "'like' wants particle (32 bytes");
}

/* Pins: OpenCL promises only 1,024 bytes of arguments. A device takes more, or the message says what to do. */
static void large_arguments_work_or_are_refused(void **state) {
    (void)state;
    int words[2000] = {[1999] = 7}, y = 0;
    if (GK_CALL(entry("last"), GK_VALUE(words), GK_HOST(GK_INT, GK_SHAPE(1), &y)) == GK_OK)
        assert_int_equal(y, 7);
    else
        assert_refused(false, "bytes");
}

static void wrong_arguments_are_named(void **state) {
    (void)state;
    int data[4] = {0};
    gk_argument three = GK_HOST(GK_INT, GK_SHAPE(3), data), one = GK_HOST(GK_INT, GK_SHAPE(1), data + 3);
    assert_refused(GK_CALL(entry("pick")) == GK_OK, "takes 3 arguments, but was given 0");
    assert_refused(GK_CALL(entry("reverse"), three, three, 3) == GK_OK, "sizes come from the arrays");
    assert_refused(GK_CALL(entry("reverse"), three, one) == GK_OK, "'y'");
    assert_refused(GK_CALL(entry("reverse"), 1, one) == GK_OK, "but was given the number 1");
    assert_refused(GK_CALL(entry("saxpy"), 1.0F, three, three) == GK_OK, "elements of int");
    assert_refused(GK_CALL(entry("pick"), three, one, 256) == GK_OK, "'at' wants uchar, but was given the number 256");
    assert_refused(GK_CALL(entry("pick"), three, one, 0.5) == GK_OK, "the number 0.5");
    assert_refused(GK_CALL(entry("pick"), GK_HOST(GK_INT, GK_SHAPE(3), NULL), one, 0) == GK_OK, "'x' is NULL");
    assert_refused(entry(NULL), "several entry points");
    assert_refused(entry("pcik"), "pick");
    gk_device *other = gk_device_open(NULL);
    gk_buffer *foreign = gk_buffer_new(other, GK_INT, GK_SHAPE(3), NULL);
    assert_refused(GK_CALL(entry("pick"), foreign, one, 0) == GK_OK, "another device");
    gk_buffer_free(foreign);
    gk_device_close(other);
}

static void null_passes_through_and_keeps_the_first_message(void **state) {
    (void)state;
    gk_context *cx = gk_context_new();
    gk_node *tree = gk_retype(gk_check(gk_parse_file(cx, "missing.gk")), "int", "float");
    assert_refused(gk_emit(gk_retarget(gk_lower(tree, GK_CUDA), GK_CUDA), GK_CUDA), "missing.gk");
    assert_refused(GK_CALL(gk_module_entry(gk_module_load(device, tree), "k"), 1) == GK_OK, "missing.gk");
    gk_buffer *buffer = gk_buffer_new(gk_device_open("metal"), GK_INT, GK_SHAPE(1), NULL);
    assert_refused(GK_CALL(entry("both"), buffer, buffer) == GK_OK, "'metal' names no device");
    assert_refused(gk_buffer_read(buffer, NULL, 0) == GK_OK || gk_device_wait(NULL) == GK_OK, "'metal'");
    assert_works(gk_emit(gk_parse(cx, "k.gk", "kernel k() {}"), GK_CUDA));
    gk_buffer_free(NULL);
    gk_module_free(NULL);
    gk_device_close(NULL);
    gk_context_free(NULL);
    gk_context_free(cx);
}

static void const_arguments_read_as_they_were(void **state) {
    (void)state;
    enum { N = 5000 };
    static int data[N + 1];
    for (int i = 0; i <= N; i++) data[i] = i;
    gk_buffer *x = gk_buffer_new(device, GK_INT, GK_SHAPE(N), data);
    gk_argument low = GK_HOST(GK_INT, GK_SHAPE(N), data), high = GK_HOST(GK_INT, GK_SHAPE(N), data + 1);
    assert_works(GK_CALL(entry("reverse"), low, high) == GK_OK);
    for (int i = 0; i < N; i++) assert_int_equal(data[i + 1], N - 1 - i);
    assert_works(GK_CALL(entry("reverse"), x, x) == GK_OK && gk_buffer_read(x, data, N * sizeof *data) == GK_OK);
    for (int i = 0; i < N; i++) assert_int_equal(data[i], N - 1 - i);
    assert_refused(GK_CALL(entry("both"), x, x) == GK_OK, "'x' and 'y' overlap");
    assert_refused(GK_CALL(entry("both"), low, high) == GK_OK, "'x' and 'y' overlap");
    gk_buffer_free(x);
}

/* Pins: CUDA would be dead after an illegal address, so a guard skips the access. */
static void a_fault_comes_with_the_next_wait_and_only_once(void **state) {
    (void)state;
    int back = 0;
    gk_buffer *x = gk_buffer_new(device, GK_INT, GK_SHAPE(2), (int[]){5, 6});
    gk_buffer *y = gk_buffer_new(device, GK_INT, GK_SHAPE(1), NULL);
    gk_status called = GK_CALL(entry("pick"), x, y, 255);
    assert_refused(called == GK_OK && gk_device_wait(device) == GK_OK, "test.gk:5:");
    assert_refused(false, "65025 is outside 'x'");
    assert_works(GK_CALL(entry("pick"), x, y, 1) == GK_OK && gk_buffer_read(y, &back, sizeof back) == GK_OK);
    assert_int_equal(back, 6);
    gk_buffer_free(x);
    gk_buffer_free(y);
}

static void generics_follow_their_arrays(void **state) {
    (void)state;
    short narrow[2];
    double wide[2];
    assert_works(GK_CALL(entry("fill"), GK_HOST(GK_SHORT, GK_SHAPE(2), narrow), -3) == GK_OK);
    assert_works(GK_CALL(entry("fill"), GK_HOST(GK_DOUBLE, GK_SHAPE(2), wide), 0.1) == GK_OK);
    assert_true(narrow[1] == -3 && wide[1] == 0.1);
}

static void objects_are_freed_in_any_order(void **state) {
    (void)state;
    for (int order = 0; order < 6; order++) {
        gk_device *own = gk_device_open(NULL);
        gk_module *loaded = test_load(own, SOURCE, NULL);
        gk_buffer *x = gk_buffer_new(own, GK_INT, GK_SHAPE(100000), NULL);
        assert_works(GK_CALL(gk_module_entry(loaded, "reverse"), x, x) == GK_OK);
        for (int step = 0; step < 3; step++) {
            int which = (order + step * (order < 3 ? 1 : 2)) % 3;
            if (which == 0) gk_device_close(own);
            if (which == 1) gk_module_free(loaded);
            if (which == 2) gk_buffer_free(x);
        }
    }
}

static void *call_often(void *data) {
    float *value = data, x = *value;
    gk_buffer *y = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(1), NULL);
    for (int i = 0; i < 200; i++) GK_CALL(entry("saxpy"), x, GK_HOST(GK_FLOAT, GK_SHAPE(1), &x), y);
    gk_buffer_read(y, value, sizeof *value);
    gk_buffer_free(y);
    return NULL;
}

/* Pins: clSetKernelArg is unsafe on a shared kernel, and CUDA's context must be made current in each thread. */
static void threads_share_an_entry_point(void **state) {
    (void)state;
    float values[4] = {1, 2, 3, 4};
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) assert_int_equal(pthread_create(&threads[i], NULL, call_often, &values[i]), 0);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    assert_memory_equal(values, ((float[]){200, 800, 1800, 3200}), sizeof values);
}

/* Pins: parsing and printing ignore the host's locale. */
static void numbers_have_points_in_any_locale(void **state) {
    (void)state;
    if (!setlocale(LC_ALL, "de_DE")) skip();
    gk_context *cx = gk_context_new();
    const char *text = gk_emit(gk_parse(cx, "k.gk", "kernel k(float x[1]) { x[0] = 2.75; }"), GK_CUDA);
    setlocale(LC_ALL, "C");
    assert_non_null(strstr(text, "= 2.75f;"));
    gk_context_free(cx);
}

/* Pins: blockIdx.x * blockDim.x wraps in 32 bits. A range or an array past 2^30 elements makes isize long. */
static void sizes_widen_when_they_must(void **state) {
    (void)state;
    gk_module *wide =
        test_load(device,
                  "program mark(uchar x[n], long out[2]) {\n"
                  "    forall (i < n) x[i] = i * 4 >= 1l << 32;\n"
                  "    out[0] = sum(x);\n"
                  "    out[1] = n * 4;\n"
                  "}\n"
                  "kernel far(long first, long out[2]) over (first <= i < first + 2) { out[i - first] = i; }",
                  NULL);
    int64_t out[2], count = (INT64_C(1) << 30) + 5;
    assert_works(GK_CALL(gk_module_entry(wide, "far"), count * 8, GK_HOST(GK_LONG, GK_SHAPE(2), out)) == GK_OK);
    assert_int_equal(out[1], count * 8 + 1);
    bool fits = gk_device_describe(device)->largest_buffer_bytes >= (uint64_t)count;
    if (fits) {
        gk_buffer *x = gk_buffer_new(device, GK_UCHAR, GK_SHAPE(count), NULL);
        assert_works(GK_CALL(gk_module_entry(wide, "mark"), x, GK_HOST(GK_LONG, GK_SHAPE(2), out)) == GK_OK);
        assert_true(out[0] == 5 && out[1] == count * 4);
        gk_buffer_free(x);
    }
    gk_module_free(wide);
    if (!fits) skip();
}

/* Pins: the first OpenCL platform can be the CPU while a GPU sits on the second. */
static void the_default_device_is_a_gpu_if_there_is_one(void **state) {
    (void)state;
    gk_device_info infos[16];
    size_t count = gk_device_list(infos, 16);
    assert_true(count > 0 && gk_device_list(NULL, 0) == count);
    if (getenv("GK_DEVICE")) skip();
    for (size_t i = 0; i < count && i < 16; i++) assert_true(infos[i].is_cpu || !gk_device_describe(device)->is_cpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_hold_their_data),
        cmocka_unit_test(empty_arrays_are_valid),
        cmocka_unit_test(structs_and_vectors_pass_by_value),
        cmocka_unit_test(large_arguments_work_or_are_refused),
        cmocka_unit_test(wrong_arguments_are_named),
        cmocka_unit_test(null_passes_through_and_keeps_the_first_message),
        cmocka_unit_test(const_arguments_read_as_they_were),
        cmocka_unit_test(a_fault_comes_with_the_next_wait_and_only_once),
        cmocka_unit_test(generics_follow_their_arrays),
        cmocka_unit_test(objects_are_freed_in_any_order),
        cmocka_unit_test(threads_share_an_entry_point),
        cmocka_unit_test(numbers_have_points_in_any_locale),
        cmocka_unit_test(sizes_widen_when_they_must),
        cmocka_unit_test(the_default_device_is_a_gpu_if_there_is_one),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
