/* The runner's command line: language_tests [--emit FOLDER] FILE_OR_FOLDER... */
#include "runner.h"

#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct session {
    const char *emit_folder;
    gk_device *devices[MAX_DEVICES];
    size_t device_count, cases, failed;
} session;

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory) abort();
    return memory;
}

bool failure(const test_case *c, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: FAILED: ", c->path, line);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    return false;
}

/* The device that GK_DEVICE names, else all of them. Having none is a failure: PoCL runs anywhere. */
static bool open_devices(session *s) {
    gk_device_info infos[MAX_DEVICES];
    const char *chosen = getenv("GK_DEVICE");
    bool one = chosen && chosen[0];
    size_t count = one ? 1 : gk_device_list(infos, MAX_DEVICES);
    for (size_t i = 0; i < count && i < MAX_DEVICES; i++) {
        gk_device *device = gk_device_open(one ? chosen : infos[i].id);
        if (!device) return false;
        s->devices[s->device_count++] = device;
        printf("device %s: %s\n", gk_device_describe(device)->id, gk_device_describe(device)->name);
    }
    return count > 0;
}

static bool test(session *s, const test_case *c) {
    if (expects_errors(c)) return s->emit_folder || check_errors(c);
    if (!check_emitted(c, s->emit_folder)) return false;
    bool runs = false, passed = true;
    for (size_t i = 0; i < c->count; i++) runs |= is_directive(&c->directives[i], "run");
    if (!runs || s->emit_folder) return true;
    if (!s->device_count && !open_devices(s)) return failure(c, c->line, "%s", gk_error());
    for (size_t i = 0; i < s->device_count; i++) passed &= run_case(c, s->devices[i]);
    return passed;
}

static void test_file(session *s, const char *path) {
    test_case *cases = NULL;
    size_t count = read_cases(path, &cases), before = s->failed;
    double start = gk_seconds();
    s->failed += !count;
    s->cases += count;
    for (size_t i = 0; i < count; i++) s->failed += !test(s, &cases[i]);
    printf("%s %s (%.1f s)\n", s->failed == before ? "ok    " : "FAILED", path, gk_seconds() - start);
    fflush(stdout);
    free_cases(cases, count);
}

int main(int count, char **arguments) {
    session s = {0};
    int first = count > 2 && strcmp(arguments[1], "--emit") == 0 ? 3 : 1;
    if (first == 3) s.emit_folder = arguments[2];
    for (int i = first; i < count; i++) {
        char pattern[4096];
        glob_t found = {0};
        snprintf(pattern, sizeof pattern, "%s/*.gk", arguments[i]);
        if (glob(pattern, 0, NULL, &found) != 0) test_file(&s, arguments[i]);
        for (size_t k = 0; k < found.gl_pathc; k++) test_file(&s, found.gl_pathv[k]);
        globfree(&found);
    }
    for (size_t i = 0; i < s.device_count; i++) gk_device_close(s.devices[i]);
    if (first == count) fputs("Usage: language_tests [--emit FOLDER] FILE_OR_FOLDER...\n", stderr);
    printf("%zu cases, %zu failed\n", s.cases, s.failed);
    return s.failed || !s.cases;
}
