/* `gkc bench`: the time of a call and of each of its kernels, beside the device's own copy rate, and the
 * schedule that each statement got. */
#include "job.h"

#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 7, MAX_KERNELS = 256, COPY_BYTES = 256 << 20 };

static const double ROUND_SECONDS = 0.02;

typedef struct kernel_time {
    const char *name, *path;
    int line;
    size_t launches;
    double seconds;
} kernel_time;

typedef struct profile {
    kernel_time kernels[MAX_KERNELS];
    size_t count;
} profile;

typedef struct work {
    gk_device *device;
    const job *job; /* or */
    gk_buffer *to, *from;
} work;

/* Negative if the work fails. */
static double seconds_each(const work *w, long repeats) {
    double start = gk_seconds();
    for (long i = 0; i < repeats; i++)
        if ((w->job ? gk_call(w->job->entry, w->job->count, w->job->arguments) : gk_buffer_copy(w->to, w->from)) !=
            GK_OK)
            return -1;
    return gk_device_wait(w->device) == GK_OK ? (gk_seconds() - start) / (double)repeats : -1;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Short work runs back to back, so that the wait is not what is timed. */
static double median_seconds(const work *w) {
    double times[ROUNDS], once = seconds_each(w, 1);
    if (once < 0) return -1;
    for (int i = 0; i < ROUNDS; i++) times[i] = seconds_each(w, 1 + (long)(ROUND_SECONDS / (once + 1e-6)));
    qsort(times, ROUNDS, sizeof times[0], by_value);
    return times[0] < 0 ? -1 : times[ROUNDS / 2];
}

static double copy_rate(gk_device *device) {
    work w = {device, NULL, gk_buffer_new(device, GK_UCHAR, GK_SHAPE(COPY_BYTES), NULL),
              gk_buffer_new(device, GK_UCHAR, GK_SHAPE(COPY_BYTES), NULL)};
    double seconds = w.to && w.from ? median_seconds(&w) : -1;
    gk_buffer_free(w.to);
    gk_buffer_free(w.from);
    return 2.0 * COPY_BYTES / seconds;
}

static void note_launch(void *data, const char *kernel, const char *path, int line, double seconds) {
    profile *p = data;
    size_t i = 0;
    while (i < p->count && p->kernels[i].name != kernel) i++;
    if (i == MAX_KERNELS) return;
    if (i == p->count) p->kernels[p->count++] = (kernel_time){kernel, path, line};
    p->kernels[i].launches++;
    p->kernels[i].seconds += seconds;
}

static exit_status report(const job *j) {
    static profile p;
    work w = {j->device, j};
    begin_progress("timing", gk_entry_name(j->entry), NULL);
    double first = seconds_each(&w, 1), each = first < 0 ? -1 : median_seconds(&w), bytes = 0;
    gk_device_time_launches(j->device, note_launch, &p);
    bool failed = each < 0 || seconds_each(&w, 1) < 0;
    gk_device_time_launches(j->device, NULL, NULL);
    if (failed) return library_fault();
    for (size_t i = 0; i < j->count; i++) {
        gk_parameter_info parameter = gk_entry_parameter(j->entry, i);
        bytes += (double)gk_buffer_bytes(j->buffers[i]) * (parameter.is_read + parameter.is_written);
    }
    const gk_device_info *info = gk_device_describe(j->device);
    double ceiling = copy_rate(j->device);
    end_progress();
    printf("%s on %s (%s)\n", gk_entry_name(j->entry), info->id, info->name);
    printf("  first call  %10.3f ms, building included\n  each call   %10.4f ms\n", first * 1e3, each * 1e3);
    printf("  arguments   %10.1f GB/s, with each read or written once", bytes / each * 1e-9);
    if (ceiling > 0) printf(": %.0f%% of the copy rate, %.1f GB/s", 100 * bytes / each / ceiling, ceiling * 1e-9);
    printf("\n\n  %10s %9s  kernel (each launch waited for)\n", "ms", "launches");
    for (const kernel_time *k = p.kernels; k < p.kernels + p.count; k++) {
        printf("  %10.4f %9zu  %s", k->seconds * 1e3, k->launches, k->name);
        if (k->path) printf(", %s:%d", k->path, k->line);
        putchar('\n');
    }
    const char *schedules = gk_entry_schedules(j->entry);
    if (!schedules) return library_fault();
    if (schedules[0]) printf("\n  schedules\n");
    for (const char *line = schedules; *line; line += strcspn(line, "\n") + 1)
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
    return SUCCESS;
}

exit_status bench_command(const options *o) {
    job j = {.options = o, .fills_randomly = true};
    exit_status status =
        o->outputs.count ? misuse("bench saves nothing; use run for -o") : prepare_file_job(&j, "bench");
    if (status == SUCCESS) status = report(&j);
    free_job(&j);
    return status;
}
