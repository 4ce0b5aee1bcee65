/* Threads share a device and a module. Build with -DGK_SANITIZE=thread to look for races as well. */
#include "tests/support/support.h"

#include <pthread.h>

enum { THREADS = 8, COUNT = 1000, CALLS = 20 };

static const char SOURCE[] = "program step<T>(T x[n], T by) { x += by * sum(x * 0 + 1) / n; }\n";

typedef struct worker {
    gk_device *device;
    gk_module *module;
    int number, wrong;
} worker;

static void *work(void *data) {
    worker *w = data;
    int values[COUNT] = {0};
    gk_buffer *x = gk_buffer_new(w->device, GK_INT, GK_SHAPE(COUNT), NULL);
    for (int call = 1; call <= CALLS; call++) {
        bool worked = GK_CALL(gk_module_entry(w->module, "step"), x, w->number) == GK_OK &&
                      gk_buffer_read(x, values, sizeof values) == GK_OK;
        w->wrong += !worked || values[0] != call * w->number || values[COUNT - 1] != values[0];
    }
    gk_buffer_free(x);
    return NULL;
}

static void eight_threads_call_one_generic_entry(void **state) {
    gk_module *module = test_load(*state, SOURCE, NULL);
    pthread_t threads[THREADS];
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){*state, module, i + 1};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) assert_int_equal(workers[i].wrong, 0);
    gk_module_free(module);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(eight_threads_call_one_generic_entry)};
    return cmocka_run_group_tests(tests, test_open_device, test_close_device);
}
