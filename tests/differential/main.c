/* Compares generated programs with the reference: at -O0 and with each profile, on each device. README.md has the
 * settings. A program depends on its seed alone, so one that fails can be run again by itself. */
#include "tests/support/support.h"
#include "trials.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_IN_MODULE = 64, MAX_DEVICES = 8 };

static const char *const LOWERINGS[] = {"-O0", "cpu", "gpu", "nvidia"};

typedef struct tally {
    int programs, runs, calls, failures;
} tally;

static int setting(const char *name, int usual) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : usual;
}

static bool is_wanted(const char *lowering) {
    const char *wanted = getenv("GK_DIFFERENTIAL_LOWERINGS");
    return !wanted || strstr(wanted, lowering);
}

static uint64_t seed_at(int index) { return (uint64_t)setting("GK_DIFFERENTIAL_SEED", 1) + (uint64_t)index; }
static void prepare(trial *t, int index) { prepare_trial(t, seed_at(index), setting("GK_DIFFERENTIAL_SIZE", 40000)); }

static gk_node *parse(gk_context *cx, const trial trials[], int count, const char *lowering) {
    char *source = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&source, &length);
    assert_non_null(out);
    fputs(PRELUDE, out);
    for (int i = 0; i < count; i++) print_sample(out, &trials[i].sample);
    fclose(out);
    gk_set_option(cx, GK_EXACT, true);
    gk_set_option(cx, GK_PLAIN, lowering[0] == '-');
    gk_set_profile(cx, lowering[0] == '-' ? NULL : lowering);
    /* Grids here are small, so one profile is made to pipeline them, and the other tiles them. */
    if (strcmp(lowering, "nvidia") == 0) gk_define(cx, "pipeline_any_size", "1");
    const char *variant = getenv("GK_DIFFERENTIAL_VARIANT");
    if (variant && strstr(variant, "guards")) gk_define(cx, "guard_schedules", "1");
    if (variant && strstr(variant, "debug")) gk_set_option(cx, GK_DEBUG, true);
    if (variant && strstr(variant, "wide")) gk_define(cx, "isize", "long");
    gk_node *tree = gk_parse(cx, "generated.gk", source);
    free(source);
    return tree;
}

static void report(tally *sum, const trial *t, const char *where, const char *lowering, const char *what) {
    sum->failures++;
    printf("FAULT GK_DIFFERENTIAL_SEED=%" PRIu64 " GK_DIFFERENTIAL_COUNT=1 (%s, %s): %s\n%s", t->sample.seed, where,
           lowering, what, PRELUDE);
    print_sample(stdout, &t->sample);
    fflush(stdout);
}

/* If the module cannot be built, its programs are tried alone, to find the one at fault. */
static void run_module(tally *sum, gk_device *device, trial trials[], int count, const char *lowering) {
    gk_context *cx = gk_context_new();
    gk_module *module = gk_module_load(device, parse(cx, trials, count, lowering));
    gk_context_free(cx);
    for (int i = 0; i < count; i++) {
        const char *found = module ? run_trial(&trials[i], module) : gk_error();
        if (found && count > 1) {
            int failures = sum->failures;
            run_module(sum, device, &trials[i], 1, lowering);
            if (sum->failures == failures && module && !strstr(found, "compiler"))
                report(sum, &trials[i], "only beside others", lowering, found);
            continue;
        }
        if (found) report(sum, &trials[i], gk_device_describe(device)->id, lowering, found);
        sum->runs++;
        sum->calls += trials[i].call_count;
    }
    gk_module_free(module);
}

/* Whether a schedule's note has the words that GK_DIFFERENTIAL_SCHEDULE asks for. */
static bool gets_wanted_schedule(gk_device *device, int index) {
    const char *words = getenv("GK_DIFFERENTIAL_SCHEDULE");
    bool found = false;
    if (!words) return true;
    trial t;
    prepare_trial(&t, seed_at(index), 30);
    for (int i = 1; i < COUNT_OF(LOWERINGS) && !found; i++) {
        if (!is_wanted(LOWERINGS[i])) continue;
        gk_context *cx = gk_context_new();
        gk_module *module = gk_module_load(device, parse(cx, &t, 1, LOWERINGS[i]));
        const char *notes = gk_entry_schedules(gk_module_entry(module, t.sample.program->text));
        found = !notes || strstr(notes, words);
        gk_module_free(module);
        gk_context_free(cx);
    }
    free_sample(&t.sample);
    return found;
}

static void run_on(tally *sum, const char *id) {
    gk_device *device = gk_device_open(id);
    assert_works(device);
    int total = setting("GK_DIFFERENTIAL_COUNT", (int)test_rounds(3)), most = setting("GK_DIFFERENTIAL_MODULE", 32);
    double end = gk_seconds() + setting("GK_DIFFERENTIAL_SECONDS", 1 << 30);
    for (int next = 0; next < total && gk_seconds() < end;) {
        trial trials[MAX_IN_MODULE];
        int count = 0;
        for (; next < total && count < most && count < MAX_IN_MODULE && gk_seconds() < end; next++)
            if (gets_wanted_schedule(device, next)) prepare(&trials[count++], next);
        for (int i = 0; i < COUNT_OF(LOWERINGS); i++)
            if (count && is_wanted(LOWERINGS[i])) run_module(sum, device, trials, count, LOWERINGS[i]);
        for (int i = 0; i < count; i++) {
            sum->programs += trials[i].call_count > 0;
            free_sample(&trials[i].sample);
        }
        /* A long run may be cut short. */
        if (next < total) printf("so far: %d programs, %d faults\n", sum->programs, sum->failures);
        fflush(stdout);
    }
    printf("%s: %d programs, %d lowerings, %d calls, %d faults\n", id, sum->programs, sum->runs, sum->calls,
           sum->failures);
    gk_device_close(device);
}

static void devices_agree_with_the_reference(void **state) {
    (void)state;
    gk_device_info infos[MAX_DEVICES];
    const char *only = getenv("GK_DEVICE");
    size_t count = only ? 1 : gk_device_list(infos, MAX_DEVICES);
    int failures = 0;
    if (!count || setting("GK_DIFFERENTIAL_COUNT", 1) == 0) skip();
    for (size_t i = 0; i < count && i < MAX_DEVICES; i++) {
        tally sum = {0};
        run_on(&sum, only ? only : infos[i].id);
        failures += sum.failures;
    }
    assert_int_equal(failures, 0);
}

/* This needs no device, so it gets through far more programs. */
static void every_program_is_lowered_and_emitted(void **state) {
    (void)state;
    tally sum = {0};
    for (int total = setting("GK_DIFFERENTIAL_EMITTED", (int)test_rounds(300)); sum.programs < total; sum.programs++) {
        trial t;
        prepare_trial(&t, seed_at(sum.programs), 30);
        for (int i = 0, failures = sum.failures; i < COUNT_OF(LOWERINGS) && sum.failures == failures; i++) {
            gk_context *cx = gk_context_new();
            gk_set_option(cx, GK_CHECKED, sum.programs % 4 != 0);
            if (!gk_emit(parse(cx, &t, 1, LOWERINGS[i]), (sum.programs + i) % 2 ? GK_CUDA : GK_OPENCL))
                report(&sum, &t, "emitting", LOWERINGS[i], gk_error());
            gk_context_free(cx);
        }
        free_sample(&t.sample);
    }
    printf("emitted: %d programs, %d faults\n", sum.programs, sum.failures);
    assert_int_equal(sum.failures, 0);
}

static int print_module(void) {
    fputs(PRELUDE, stdout);
    for (int i = 0; i < setting("GK_DIFFERENTIAL_COUNT", 1); i++) {
        trial t;
        prepare(&t, i);
        print_sample(stdout, &t.sample);
        free_sample(&t.sample);
    }
    return 0;
}

int main(int count, char **arguments) {
    if (count > 1 && strcmp(arguments[1], "--print") == 0) return print_module();
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_program_is_lowered_and_emitted),
                                       cmocka_unit_test(devices_agree_with_the_reference)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
