/* What these examples share: a device with the example's gk module, and checks that end the program. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <gk/gk.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static gk_device *device;
static gk_module *module;

/* The exit status is the one that CTest shows as skipped. */
static inline _Noreturn void skip(const char *reason) {
    printf("skipped: %s\n", reason);
    exit(77);
}

/* gk, CUDA and CUDA's libraries all return 0 for success. */
#define CHECK(call) check((int)(call), #call)
static inline void check(int status, const char *call) {
    if (!status) return;
    fprintf(stderr, "%s\nfailed with status %d. %s\n", call, status, gk_error());
    exit(EXIT_FAILURE);
}

static inline void start(gk_device *opened, const char *path) {
    if (!(device = opened)) skip(gk_error());
    gk_context *cx = gk_context_new();
    module = gk_module_load(device, gk_parse_file(cx, path));
    gk_context_free(cx);
    CHECK(!module);
}

static inline int finish(void) {
    CHECK(gk_device_wait(device));
    gk_module_free(module);
    gk_device_close(device);
    return EXIT_SUCCESS;
}

static inline gk_entry *entry(const char *name) { return gk_module_entry(module, name); }

/* For CUDA's libraries. One that is given gk's stream works in order with gk's calls, so nothing has to wait. */
static inline void *stream(void) { return gk_stream_handle(gk_device_stream(device)); }
static inline void *address(const gk_buffer *buffer) {
    void *handle = gk_buffer_handle(buffer, NULL);
    CHECK(!handle);
    return handle;
}

/* The greater of the worst error so far and a new one. Unlike fmax, it keeps a NaN. */
static inline double worse(double worst, double error) {
    return isnan(worst) || worst > fabs(error) ? worst : fabs(error);
}

static inline void expect_within(const char *what, double error, double limit) {
    printf("%s: %.3g (limit %g)\n", what, error, limit);
    if (!(error <= limit)) exit(EXIT_FAILURE);
}

#endif
