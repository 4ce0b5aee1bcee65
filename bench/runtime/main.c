/* Times gk's runtime beside the bare driver on $GK_DEVICE: a new kernel, a cached one (bare: reading, loading and
 * launching it), a warm call, and pinned copies. The two take turns, and each figure is a median. It adds a few entries
 * to the kernel cache. */
#include "bare.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { N = 4096, MAX_ROUNDS = 101, CALLS = 400, COPY_BYTES = 256 << 20 };

typedef struct bench {
    gk_device *device;
    const bare *bare;
    gk_buffer *x, *y[2], *large;
    void *x_handle, *y_handles[2], *pinned;
    gk_module *module;
    gk_entry *entry;
    long constant;
    char path[32];
    bool to_device;
} bench;

/* Returns the seconds of the part that counts. */
typedef double trial(bench *b);

void must(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "%s failed. %s\n", what, gk_error());
    exit(1);
}

void save(const char *path, const void *data, size_t bytes) {
    FILE *file = fopen(path, "wb");
    must(file && fwrite(data, 1, bytes, file) == bytes && fclose(file) == 0, path);
}

size_t restore(const char *path, void *data, size_t capacity) {
    FILE *file = fopen(path, "rb");
    size_t bytes = file ? fread(data, 1, capacity, file) : 0;
    must(file && fclose(file) == 0, path);
    return bytes;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void compare(bench *b, const char *what, size_t rounds, trial *theirs, trial *ours) {
    double times[2][MAX_ROUNDS];
    for (size_t round = 0; round < rounds; round++) {
        times[0][round] = theirs(b);
        times[1][round] = ours(b);
    }
    for (int side = 0; side < 2; side++) qsort(times[side], rounds, sizeof(double), ascending);
    double bare_time = times[0][rounds / 2], own = times[1][rounds / 2];
    printf("%-44s %12.2f %12.2f %9.3f\n", what, bare_time * 1e6, own * 1e6, own / bare_time);
    fflush(stdout);
}

static gk_node *parse(gk_context *cx, long constant) {
    char source[256];
    snprintf(source, sizeof source, "program f(float a, const float x[n], float y[n]) { y = a * x + y + %ld; }",
             constant);
    return gk_parse(cx, "f.gk", source);
}

/* From text to a finished call. */
static double first_call(bench *b) {
    gk_module_free(b->module);
    double start = gk_seconds();
    gk_context *cx = gk_context_new();
    b->module = gk_module_load(b->device, parse(cx, b->constant));
    b->entry = gk_module_entry(b->module, "f");
    must(GK_CALL(b->entry, 2, b->x, b->y[0]) == GK_OK && gk_device_wait(b->device) == GK_OK, "the first call");
    gk_context_free(cx);
    return gk_seconds() - start;
}

static double time_compiler(bench *b, const char *source) {
    must(source, "emitting");
    double start = gk_seconds();
    b->bare->compile(source, b->path);
    double seconds = gk_seconds() - start;
    b->constant++; /* so that gk does not find this in the vendor's cache */
    return seconds;
}

static double compile_gks_kernel(bench *b) {
    const gk_device_info *info = gk_device_describe(b->device);
    gk_context *cx = gk_context_new();
    gk_set_profile(cx, info->profile);
    double seconds = time_compiler(b, gk_emit(parse(cx, ++b->constant), info->target));
    gk_context_free(cx);
    return seconds;
}

static double compile_plain_kernel(bench *b) {
    char source[512];
    snprintf(source, sizeof source, "%s    if (i < n) y[i] = a * x[i] + y[i] + %ld;\n}\n", b->bare->head,
             ++b->constant);
    return time_compiler(b, source);
}

static double bare_first_call(bench *b) {
    double start = gk_seconds();
    b->bare->load(b->path);
    b->bare->launch(2, b->x_handle, b->y_handles[0], N);
    b->bare->wait();
    double seconds = gk_seconds() - start;
    b->bare->unload();
    return seconds;
}

/* The number and a buffer change from call to call. Too few calls are made to fill the driver's queue. */
static double bare_calls(bench *b) {
    double start = gk_seconds();
    for (int i = 0; i < CALLS; i++) b->bare->launch((float)i, b->x_handle, b->y_handles[i % 2], N);
    double seconds = gk_seconds() - start;
    b->bare->wait();
    return seconds / CALLS;
}

static double call_in_turn(bench *b, gk_buffer *x[2], gk_buffer *y[2]) {
    double start = gk_seconds();
    for (int i = 0; i < CALLS; i++) must(GK_CALL(b->entry, (float)i, x[i % 2], y[i % 2]) == GK_OK, "a call");
    double seconds = gk_seconds() - start;
    must(gk_device_wait(b->device) == GK_OK, "a wait");
    return seconds / CALLS;
}

static double calls(bench *b) { return call_in_turn(b, (gk_buffer *[]){b->x, b->x}, b->y); }

/* Two sizes take turns, so that no call is like the last. */
static double unlike_calls(bench *b) {
    gk_buffer *x[2] = {b->x, gk_buffer_view(b->x, GK_FLOAT, GK_SHAPE(N - 1), 0)};
    gk_buffer *y[2] = {b->y[0], gk_buffer_view(b->y[1], GK_FLOAT, GK_SHAPE(N - 1), 0)};
    double seconds = call_in_turn(b, x, y);
    gk_buffer_free(x[1]);
    gk_buffer_free(y[1]);
    return seconds;
}

static double bare_copy(bench *b) {
    double start = gk_seconds();
    b->bare->copy(gk_buffer_handle(b->large, NULL), b->pinned, COPY_BYTES, b->to_device);
    b->bare->wait();
    return gk_seconds() - start;
}

static double copy(bench *b) {
    double start = gk_seconds();
    must((b->to_device ? gk_buffer_write(b->large, b->pinned, COPY_BYTES)
                       : gk_buffer_read(b->large, b->pinned, COPY_BYTES)) == GK_OK,
         "a copy");
    return gk_seconds() - start;
}

static void prepare(bench *b) {
    b->device = gk_device_open(NULL);
    b->x = gk_buffer_new(b->device, GK_FLOAT, GK_SHAPE(N), NULL);
    b->x_handle = gk_buffer_handle(b->x, NULL);
    for (int i = 0; i < 2; i++) {
        b->y[i] = gk_buffer_new(b->device, GK_FLOAT, GK_SHAPE(N), NULL);
        b->y_handles[i] = gk_buffer_handle(b->y[i], NULL);
    }
    must(b->x && b->y[0] && b->y[1], "setting up");
    b->bare = &bare_opencl;
#ifdef WITH_CUDA
    if (gk_device_describe(b->device)->target == GK_CUDA) b->bare = &bare_cuda;
#endif
    b->bare->start(b->device);
}

/* A driver does not survive a fork, so this process must not have opened a device. */
static double in_new_process(bench *b, trial *work) {
    double seconds = 0;
    int ends[2];
    must(pipe(ends) == 0, "pipe");
    if (fork() == 0) {
        prepare(b);
        seconds = work(b);
        _exit(write(ends[1], &seconds, sizeof seconds) != sizeof seconds);
    }
    close(ends[1]);
    must(read(ends[0], &seconds, sizeof seconds) == sizeof seconds && wait(NULL) > 0, "a new process");
    close(ends[0]);
    return seconds;
}

static double fill_caches(bench *b) { return first_call(b) + compile_plain_kernel(b); }

static double new_bare_process(bench *b) { return in_new_process(b, bare_first_call); }

static double new_process(bench *b) { return in_new_process(b, first_call); }

int main(void) {
    /* The constant is new to every cache, and exact as a float. */
    bench b = {.constant = time(NULL) % 100000 * 100, .path = "/tmp/gk-bench-XXXXXX"};
    must(close(mkstemp(b.path)) == 0, b.path);
    printf("%-44s %12s %12s %9s\n", "", "bare, us", "gk, us", "gk / bare");
    in_new_process(&b, fill_caches);
    compare(&b, "from the disk cache, in a new process", 3, new_bare_process, new_process);
    prepare(&b);
    compare(&b, "a new kernel (bare: compiling the same)", 9, compile_gks_kernel, first_call);
    compare(&b, "a new kernel (bare: compiling a plain one)", 5, compile_plain_kernel, first_call);
    compare(&b, "from the disk cache, over and over", 41, bare_first_call, first_call);
    b.bare->load(b.path);
    compare(&b, "a warm call", MAX_ROUNDS, bare_calls, calls);
    compare(&b, "a warm call with another size than the last", MAX_ROUNDS, bare_calls, unlike_calls);
    b.large = gk_buffer_new(b.device, GK_UCHAR, GK_SHAPE(COPY_BYTES), NULL);
    b.pinned = gk_pinned_new(b.device, COPY_BYTES);
    compare(&b, "256 MiB to pinned memory", 15, bare_copy, copy);
    b.to_device = true;
    compare(&b, "256 MiB from pinned memory", 15, bare_copy, copy);
    printf("on %s, %s\n", gk_device_describe(b.device)->name, gk_device_describe(b.device)->driver);
    return remove(b.path);
}
