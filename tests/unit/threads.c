/* Threads share a device and a module. docs/safety.md says how to run this under ThreadSanitizer. */
#include "tests/support/support.h"

#include <gk/interop.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 8, COUNT = 1000, CALLS = 20 };

static const char SOURCE[] = "program step<T>(T x[n], T by) { x += by * sum(x * 0 + 1) / n; }\n"
                             "kernel poke(int x[n], int at) { x[at + x[0] / 1000] = 0; }\n";

typedef struct worker {
    gk_device *device;
    gk_module *module;
    gk_buffer *all; /* has a row for each thread */
    int number, wrong;
} worker;

static bool steps(const worker *w, const gk_buffer *x, int call) {
    int values[COUNT] = {0};
    return GK_CALL(gk_module_entry(w->module, "step"), x, w->number) == GK_OK &&
           gk_buffer_read(x, values, sizeof values) == GK_OK && values[0] == call * w->number &&
           values[COUNT - 1] == values[0];
}

static void *call_on_one_stream(void *data) {
    worker *w = data;
    gk_buffer *x = gk_buffer_new(w->device, GK_INT, GK_SHAPE(COUNT), NULL);
    for (int call = 1; call <= CALLS; call++) w->wrong += !steps(w, x, call);
    gk_buffer_free(x);
    return NULL;
}

/* Each thread must hear of its own fault, and of no other. */
static void *fault_on_own_streams(void *data) {
    worker *w = data;
    char words[40];
    snprintf(words, sizeof words, "the index %d ", COUNT + w->number);
    for (int call = 1; call <= CALLS; call++) {
        gk_stream *stream = gk_stream_new(w->device);
        gk_buffer *x = gk_buffer_view(w->all, GK_INT, GK_SHAPE(COUNT), (size_t)(w->number - 1) * COUNT * sizeof(int));
        w->wrong += !gk_stream_use(stream) || !steps(w, x, call);
        w->wrong += GK_CALL(gk_module_entry(w->module, "poke"), x, COUNT + w->number) != GK_OK;
        gk_event *event = gk_event_record(stream);
        w->wrong += gk_event_wait(event) != GK_OK || gk_stream_wait(stream) == GK_OK || !strstr(gk_error(), words);
        gk_event_free(event);
        gk_buffer_free(x);
        gk_stream_free(stream);
    }
    return NULL;
}

static void *load_modules_and_open_devices(void *data) {
    worker *w = data, own = *w;
    gk_context *cx = gk_context_new();
    if (w->number % 2) own.device = gk_device_open(NULL);
    own.module = gk_module_load(own.device, gk_parse(cx, "own.gk", SOURCE));
    gk_context_free(cx);
    call_on_one_stream(&own);
    gk_module_free(own.module);
    if (w->number % 2) gk_device_close(own.device);
    w->wrong = own.wrong;
    return NULL;
}

static void run_threads(gk_device *device, void *(*work)(void *)) {
    gk_module *module = test_load(device, SOURCE, NULL);
    gk_buffer *all = gk_buffer_new(device, GK_INT, GK_SHAPE(THREADS, COUNT), NULL);
    pthread_t threads[THREADS];
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){device, module, all, i + 1};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) assert_int_equal(workers[i].wrong, 0);
    gk_buffer_free(all);
    gk_module_free(module);
}

static void eight_threads_call_one_generic_entry(void **state) { run_threads(*state, call_on_one_stream); }
static void a_fault_stays_on_its_stream(void **state) { run_threads(*state, fault_on_own_streams); }
static void threads_compile_at_once(void **state) { run_threads(*state, load_modules_and_open_devices); }

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(eight_threads_call_one_generic_entry),
                                       cmocka_unit_test(a_fault_stays_on_its_stream),
                                       cmocka_unit_test(threads_compile_at_once)};
    return cmocka_run_group_tests(tests, test_open_device, test_close_device);
}
