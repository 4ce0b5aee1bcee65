/* The line that shows long work on a terminal. A thread draws it, so the work itself may block. */
#include "report.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum { QUIET_MILLISECONDS = 1000, STEP_MILLISECONDS = 200 };

static struct {
    bool is_on;
    pthread_t thread;
    int stop[2]; /* a pipe, whose closing wakes the thread */
    const char *verb, *subject;
    int descriptor;
    _Atomic double share; /* negative while unknown */
} progress;

static void draw(double seconds) {
    char amount[32] = "";
    struct stat info;
    double share = progress.share, place = (double)lseek(progress.descriptor, 0, SEEK_CUR);
    if (place >= 0 && (fcntl(progress.descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
        snprintf(amount, sizeof amount, "%.0f MB, ", place / 1e6);
    else if (share < 0 && place >= 0 && fstat(progress.descriptor, &info) == 0 && info.st_size)
        share = place / (double)info.st_size;
    if (share >= 0) snprintf(amount, sizeof amount, "%.0f%%, ", 100 * share);
    fprintf(stderr, "\033[K%s %.50s: %s%.0f s\r", progress.verb, progress.subject, amount, seconds);
}

static void *keep_drawing(void *unused) {
    struct pollfd stop = {progress.stop[0], POLLIN};
    double start = gk_seconds();
    bool has_drawn = false;
    for (; poll(&stop, 1, has_drawn ? STEP_MILLISECONDS : QUIET_MILLISECONDS) <= 0; has_drawn = true)
        draw(gk_seconds() - start);
    if (has_drawn) fputs("\033[K", stderr);
    return unused;
}

void begin_progress(const char *verb, const char *subject, FILE *file) {
    end_progress();
    if (!isatty(STDERR_FILENO) || pipe(progress.stop) != 0) return;
    /* A driver may start a linker, which must not hold the pipe open. */
    fcntl(progress.stop[1], F_SETFD, FD_CLOEXEC);
    progress.verb = verb;
    progress.subject = subject;
    progress.descriptor = file ? fileno(file) : -1;
    progress.share = -1;
    progress.is_on = pthread_create(&progress.thread, NULL, keep_drawing, NULL) == 0;
    for (int end = 0; !progress.is_on && end < 2; end++) close(progress.stop[end]);
}

void advance_progress(double share) { progress.share = share; }

void end_progress(void) {
    if (!progress.is_on) return;
    close(progress.stop[1]);
    pthread_join(progress.thread, NULL);
    close(progress.stop[0]);
    progress.is_on = false;
}
