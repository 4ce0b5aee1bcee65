/* Objects can be freed in any order, with work under way; and a device outlives its faults and a lack of memory. */
#include "tests/support/support.h"

#include <gk/interop.h>

enum { COUNT = 1000 };

typedef enum object { DEVICE, MODULE, BUFFER, VIEW, STREAM, EVENT, PINNED, OBJECTS } object;

static const char SOURCE[] =
    "kernel count(int x[n]) over (i < n) { x[i]++; }\n"
    "kernel stray(int x[n]) { x[x[0] + n] = 0; }\n"
    "program greedy(long size, int x[n]) { int all[size]; all[x[0]] = 1; x[0] = all[x[1]]; }\n";

static void free_in_order(const object order[OBJECTS]) {
    gk_device *device = gk_device_open(NULL);
    gk_module *module = test_load(device, SOURCE, NULL);
    gk_buffer *buffer = gk_buffer_new(device, GK_INT, GK_SHAPE(COUNT), NULL);
    gk_buffer *view = gk_buffer_view(buffer, GK_INT, GK_SHAPE(COUNT), 0);
    gk_stream *stream = gk_stream_new(device);
    gk_event *event = gk_event_record(stream);
    int *pinned = gk_pinned_new(device, COUNT * sizeof *pinned), calls = 0;
    assert_works(view && event && pinned && gk_stream_use(stream));
    for (int i = 0; i < OBJECTS; i++) {
        const gk_buffer *x = view ? view : buffer;
        int first = 0;
        if (x) assert_works(gk_buffer_read(x, &first, sizeof first) == GK_OK && first == calls);
        if (x && module) assert_works(GK_CALL(gk_module_entry(module, "count"), x) == GK_OK && ++calls);
        if (x && pinned) assert_works(gk_buffer_start_read(x, pinned, COUNT * sizeof *pinned) == GK_OK);
        if (stream && event) assert_works(gk_stream_follow(stream, event) == GK_OK);
        switch (order[i]) {
        case DEVICE: gk_device_close(device); break;
        case MODULE: gk_module_free(module), module = NULL; break;
        case BUFFER: gk_buffer_free(buffer), buffer = NULL; break;
        case VIEW: gk_buffer_free(view), view = NULL; break;
        case STREAM: gk_stream_free(stream), stream = NULL; break;
        case EVENT: gk_event_free(event), event = NULL; break;
        default: gk_pinned_free(device, pinned), pinned = NULL;
        }
    }
}

/* With GK_TEST_ROUNDS=420, all 5040 orders. */
static void any_order_is_safe(void **state) {
    (void)state;
    for (size_t round = 0; round < test_rounds(12); round++) {
        object order[OBJECTS] = {0};
        for (size_t i = 0, choice = round * 1009; i < OBJECTS; choice /= ++i) {
            order[i] = order[choice % (i + 1)];
            order[choice % (i + 1)] = (object)i;
        }
        free_in_order(order);
    }
}

/* On CUDA it is the driver that refuses, at once. An OpenCL driver may put that off, and try to find the memory. */
static void later_calls_work(void **state) {
    const gk_device_info *info = gk_device_describe(*state);
    int64_t bytes = (int64_t)info->memory_bytes + (info->target == GK_CUDA ? -4096 : 4);
    gk_module *module = test_load(*state, SOURCE, NULL);
    int x[2] = {0};
    gk_argument host = GK_HOST(GK_INT, GK_SHAPE(2), x);
    for (int mishap = 0; mishap < 3; mishap++) {
        if (mishap == 0) assert_refused(GK_CALL(gk_module_entry(module, "stray"), host) == GK_OK, "outside 'x'");
        if (mishap == 1) assert_refused(gk_buffer_new(*state, GK_UCHAR, GK_SHAPE(bytes), NULL), "memory");
        if (mishap == 2) assert_refused(GK_CALL(gk_module_entry(module, "greedy"), bytes / 4, host) == GK_OK, "memory");
        assert_works(GK_CALL(gk_module_entry(module, "count"), host) == GK_OK);
        assert_int_equal(x[1], mishap + 1);
    }
    gk_module_free(module);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_order_is_safe), cmocka_unit_test(later_calls_work)};
    return cmocka_run_group_tests(tests, test_open_device, test_close_device);
}
