/* A repeated call skips its plan. These calls differ from the last in each way that must, or must not, show. */
#include "runtime/module.h"
#include "tests/support/support.h"

#include <stdlib.h>

static const char SOURCE[] =
    "kernel put(int x[n], int v, int count) over (i < count) { x[i] = v; }\n"
    "kernel pair(int x[n], int2 v) { x[0] = v.x; x[1] = v.y; }\n"
    "kernel shift(const int x[n], int y[n]) { for (int i = 1; i < n; i++) y[i] = x[i - 1]; }\n"
    "program all(int x[n], int v) { put(x, v, int(n)); }\n"
    "program chosen(int x[n], int v) { if (v > 5) put(x, v, 1); else put(x, v, 2); }\n"
    "program changed(int x[n], int v) { v = 2 * v; put(x, v, 4); }\n"
    "program row(int x[h][w], int v) { put(x[1], v, 2); }\n"
    "program counted(int x[n], const int count[1]) { if (count[0] > 0) put(x, 7, 3); else put(x, 8, 3); }\n"
    "program then_none(int x[n], int v) { put(x, v, 4); put(x, -1, 0); }\n";

static gk_module *module;
static gk_buffer *x, *y;

static gk_buffer *zeros(gk_device *device, gk_shape shape) { return gk_buffer_new(device, GK_INT, shape, NULL); }

static int set_up(void **state) {
    if (test_open_device(state)) return 1;
    module = test_load(*state, SOURCE, NULL);
    x = zeros(*state, GK_SHAPE(2, 2));
    y = zeros(*state, GK_SHAPE(2, 2));
    return 0;
}

static int tear_down(void **state) {
    gk_buffer_free(x);
    gk_buffer_free(y);
    gk_module_free(module);
    return test_close_device(state);
}

#define CALL(name, ...) assert_works(GK_CALL(gk_module_entry(module, name), __VA_ARGS__) == GK_OK)
#define EXPECT(buffer, ...)                                                                                            \
    do {                                                                                                               \
        int found[4] = {0};                                                                                            \
        assert_works(gk_buffer_read(buffer, found, sizeof found) == GK_OK);                                            \
        assert_memory_equal(found, ((int[]){__VA_ARGS__}), sizeof found);                                              \
    } while (0)

static void new_values_and_buffers_skip_the_plan(void **state) {
    gk_device *device = *state;
    CALL("all", x, 1);
    device->trace.launches = 0;
    CALL("all", y, 2);
    assert_int_equal(device->trace.launches, 0);
    EXPECT(x, 1, 1, 1, 1);
    EXPECT(y, 2, 2, 2, 2);
    CALL("pair", x, GK_VALUE(((int[]){3, 4})));
    CALL("pair", y, GK_VALUE(((int[]){5, 6})));
    EXPECT(y, 5, 6, 2, 2);
}

static void what_the_plan_uses_is_compared(void **state) {
    gk_buffer *three = gk_buffer_view(y, GK_INT, GK_SHAPE(3), 4), *count = zeros(*state, GK_SHAPE(1));
    CALL("put", x, 0, 4);
    CALL("put", x, 1, 3);
    CALL("chosen", x, 2);
    CALL("chosen", x, 9);
    EXPECT(x, 9, 2, 1, 0);
    CALL("all", y, 1);
    CALL("all", three, 2);
    EXPECT(y, 1, 2, 2, 2);
    CALL("changed", x, 1);
    CALL("changed", x, 2);
    CALL("row", y, 5);
    CALL("row", x, 6);
    EXPECT(x, 4, 4, 6, 6);
    CALL("counted", x, count);
    CALL("all", count, 1);
    CALL("counted", x, count);
    EXPECT(x, 7, 7, 7, 6);
    gk_buffer_free(three);
    gk_buffer_free(count);
}

static void other_uses_of_the_kernel_do_not_show(void **state) {
    (void)state;
    CALL("all", x, 1);
    CALL("put", y, 0, 1);
    CALL("all", x, 2);
    EXPECT(x, 2, 2, 2, 2);
    CALL("then_none", x, 3);
    CALL("then_none", x, 4);
    EXPECT(x, 4, 4, 4, 4);
}

static void mistakes_and_overlaps_are_still_seen(void **state) {
    gk_buffer *floats = gk_buffer_view(x, GK_FLOAT, GK_SHAPE(2, 2), 0), *wide = zeros(*state, GK_SHAPE(5));
    gk_buffer *odd = gk_buffer_view(wide, GK_INT, GK_SHAPE(2, 2), 2);
    gk_entry *all = gk_module_entry(module, "all");
    CALL("all", x, 1);
    assert_refused(GK_CALL(all, x, 1L << 40) == GK_OK, "wants int");
    assert_refused(GK_CALL(all, floats, 1) == GK_OK, "elements of float");
    assert_refused(GK_CALL(all, odd, 1) == GK_OK, "multiple of 4");
    gk_buffer_free(floats);
    gk_buffer_free(wide);
    gk_buffer_free(odd);
    assert_works(gk_buffer_write(x, (int[]){1, 2, 3, 4}, 4 * sizeof(int)) == GK_OK);
    CALL("shift", x, y);
    CALL("shift", x, x);
    EXPECT(x, 1, 1, 2, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_values_and_buffers_skip_the_plan), cmocka_unit_test(what_the_plan_uses_is_compared),
        cmocka_unit_test(other_uses_of_the_kernel_do_not_show), cmocka_unit_test(mistakes_and_overlaps_are_still_seen)};
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
