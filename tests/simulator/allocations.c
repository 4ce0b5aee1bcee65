/* Each allocation fails in turn, on the host and on the device. The step that it hits must say so, work when it is
 * tried again, and leave nothing behind. The linker sends the library's allocations here. */
#include "support/context.h"
#include "tests/support/support.h"

#include <errno.h>
#include <gk/build.h>
#include <gk/interop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum source { NO_SOURCE, HEAP, ARENA } source;

static struct {
    source failing;
    long countdown, live, failures;
} plan;

static bool fails(source from) {
    if (from != plan.failing || plan.countdown-- != 0) return false;
    errno = ENOMEM;
    return true;
}

/* The library also frees what libc has allocated for it, so each block is known by its address. */
static void *held[1000];

static void *counted(void *memory) {
    assert_true(plan.live < (long)GKI_COUNT(held));
    if (memory) held[plan.live++] = memory;
    return memory;
}

static void forget(const void *memory) {
    for (long i = 0; i < plan.live; i++)
        if (held[i] == memory) held[i] = held[--plan.live];
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t bytes), *__real_calloc(size_t count, size_t bytes), *__real_realloc(void *old, size_t bytes);
char *__real_strdup(const char *text);
void __real_free(void *memory), *__real_gki_allocate(gk_context *cx, size_t bytes);

void *__wrap_malloc(size_t bytes) { return fails(HEAP) ? NULL : counted(__real_malloc(bytes)); }
void *__wrap_calloc(size_t count, size_t bytes) { return fails(HEAP) ? NULL : counted(__real_calloc(count, bytes)); }
char *__wrap_strdup(const char *text) { return fails(HEAP) ? NULL : counted(__real_strdup(text)); }

void *__wrap_realloc(void *old, size_t bytes) {
    if (fails(HEAP)) return NULL;
    forget(old);
    return counted(__real_realloc(old, bytes));
}

void __wrap_free(void *memory) {
    forget(memory);
    __real_free(memory);
}

/* Any one of these may be the one that needs a new chunk. */
void *__wrap_gki_allocate(gk_context *cx, size_t bytes) {
    if (!fails(ARENA)) return __real_gki_allocate(cx, bytes);
    gki_out_of_memory();
    gki_raise(cx);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void limit_device(long bytes) {
    char text[32];
    snprintf(text, sizeof text, "%ld", bytes);
    setenv("GK_SIMULATOR_MEMORY", text, 1);
}

enum { AMPLE = 1 << 20, COUNT = 500 };

static bool needs_another_try(bool worked) {
    if (worked) return false;
    if (!strstr(gk_error(), "memory")) fail_msg("%s", gk_error());
    plan.failures++;
    limit_device(AMPLE);
    return true;
}

#define STEP(result)                                                                                                   \
    if (needs_another_try((result) != 0)) assert_works(result)

static const char SOURCE[] = "import \"std/complex.gk\";\n"
                             "program prefixes<T>(const T x[n], T y[n]) { y = cumsum(x); }\n"
                             "kernel pick(int x[n], float a) { x[x[0]] = int(diff(a * a, a)); }\n";

static void compile(void) {
    gk_context *cx = NULL;
    gk_node *tree = NULL;
    const char *text = NULL;
    STEP(cx = gk_context_new());
    STEP(gk_define(cx, "T", "int") == GK_OK);
    STEP(gk_parse_file(cx, SOURCE_DIR "/examples/haar/haar.gk"));
    STEP(tree = gk_parse(cx, "a.gk", SOURCE));
    STEP(text =
             gk_emit(gk_simplify(GK_APPLY_RULES(gk_retype(tree, "x", "long"), {"$x * $x", "$x * 77 * $x"})), GK_CUDA));
    assert_non_null(strstr(text, "77"));
    STEP(gk_emit_launchers(tree, GK_OPENCL, (gk_output_names){"a", "a.h", "a.c"}));
    gk_context_free(cx);
}

static gk_module *load(gk_device *device) {
    gk_context *cx = gk_context_new();
    gk_module *module = gk_module_load(device, gk_parse(cx, "a.gk", SOURCE));
    gk_context_free(cx);
    return module;
}

static long device_bytes = AMPLE;

/* The last fault outlives its module, and must still be told. */
static void run(void) {
    int ones[COUNT], sums[COUNT] = {0};
    gk_device *device = NULL;
    gk_module *module = NULL;
    gk_buffer *x = NULL, *view = NULL;
    gk_stream *stream = NULL;
    gk_event *event = NULL;
    void *pinned = NULL;
    for (int i = 0; i < COUNT; i++) ones[i] = 1;
    STEP(device = gk_device_open(NULL));
    limit_device(device_bytes);
    STEP(module = load(device));
    STEP(x = gk_buffer_new(device, GK_INT, GK_SHAPE(COUNT), ones));
    STEP(view = gk_buffer_view(x, GK_INT, GK_SHAPE(1), 0));
    STEP(pinned = gk_pinned_new(device, 100));
    STEP(stream = gk_stream_new(device));
    STEP(gk_stream_use(stream));
    STEP(GK_CALL(gk_module_entry(module, "prefixes"), x, GK_HOST(GK_INT, GK_SHAPE(COUNT), sums)) == GK_OK);
    assert_int_equal(sums[COUNT - 1], COUNT);
    STEP(gk_entry_schedules(gk_module_entry(module, "pick")));
    STEP(GK_CALL(gk_module_entry(module, "pick"), view, 1.5) == GK_OK);
    STEP(event = gk_event_record(stream));
    gk_module_free(module);
    assert_int_equal(gk_device_wait(device), GK_FAILED);
    gk_event_free(event);
    gk_stream_free(stream);
    gk_pinned_free(device, pinned);
    gk_buffer_free(x);
    gk_buffer_free(view);
    gk_device_close(device);
    limit_device(AMPLE);
}

static void fail_each(void (*scenario)(void), source failing, long stride) {
    long trials = 0;
    plan.failures = 0;
    do {
        plan.failing = failing;
        plan.countdown = stride * trials++;
        scenario();
        plan.failing = NO_SOURCE;
        assert_int_equal(plan.live, 0);
    } while (plan.countdown < 0);
    print_message("%ld allocations failed, and %ld steps with them\n", trials - 1, plan.failures);
    assert_true(plan.failures > 3);
}

/* The arena's are many, so all of them are tried only with GK_TEST_ROUNDS=100. */
static long arena_stride(void) { return 100 / (long)test_rounds(1) | 1; }

static void the_compiler_runs_out(void **state) {
    (void)state;
    fail_each(compile, HEAP, 1);
    fail_each(compile, ARENA, arena_stride());
}

static void the_runtime_runs_out(void **state) {
    (void)state;
    limit_device(AMPLE);
    run();
    fail_each(run, HEAP, 1);
    fail_each(run, ARENA, arena_stride());
}

static void the_device_runs_out(void **state) {
    (void)state;
    long failures = plan.failures = 0;
    for (device_bytes = 0; device_bytes == 0 || plan.failures > failures; device_bytes += 256) {
        failures = plan.failures;
        run();
    }
    assert_true(plan.failures > 3 && plan.live == 0);
    /* Nothing is left of any earlier run. */
    gk_device *device = gk_device_open(NULL);
    gk_buffer *all = gk_buffer_new(device, GK_UCHAR, GK_SHAPE(AMPLE), NULL);
    assert_works(all);
    gk_buffer_free(all);
    gk_device_close(device);
}

/* With no memory of any kind left, one launch, and several with scratch, still work. */
static void a_warm_call_allocates_nothing(void **state) {
    gk_device *device = gk_device_open(NULL);
    gk_module *module = load(device);
    gk_buffer *x = gk_buffer_new(device, GK_INT, GK_SHAPE(COUNT), NULL),
              *y = gk_buffer_new(device, GK_INT, GK_SHAPE(COUNT), NULL);
    gk_entry *pick = gk_module_entry(module, "pick"), *prefixes = gk_module_entry(module, "prefixes");
    (void)state;
    for (source failing = NO_SOURCE; failing <= ARENA; failing++) {
        plan.failing = failing;
        plan.countdown = 0;
        assert_works(GK_CALL(pick, x, 0) == GK_OK && GK_CALL(prefixes, x, y) == GK_OK);
        assert_int_equal(plan.countdown, 0);
        limit_device(0);
    }
    plan.failing = NO_SOURCE;
    limit_device(AMPLE);
    gk_buffer_free(x);
    gk_buffer_free(y);
    gk_module_free(module);
    gk_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_compiler_runs_out), cmocka_unit_test(the_runtime_runs_out),
                                       cmocka_unit_test(the_device_runs_out),
                                       cmocka_unit_test(a_warm_call_allocates_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
