/* Writing files safely. A signal that ends the process removes the partial files first. Only the main thread acts on
 * one, and it holds them off while it changes the list of those files or puts them in place. */
#include "output.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int SIGNALS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU};

static output *partials;
static pthread_t main_thread;

static void remove_partials(void) {
    for (const output *out = partials; out; out = out->next) unlink(out->partial);
}

static void on_signal(int number) {
    if (!pthread_equal(pthread_self(), main_thread)) {
        pthread_kill(main_thread, number);
        return;
    }
    remove_partials();
    signal(number, SIG_DFL);
    raise(number);
}

void guard_outputs(void) {
    main_thread = pthread_self();
    atexit(remove_partials);
    /* Past a limit on file sizes, a write fails as on a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < sizeof SIGNALS / sizeof SIGNALS[0]; i++) {
        struct sigaction old, own = {.sa_handler = on_signal};
        if (sigaction(SIGNALS[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN) sigaction(SIGNALS[i], &own, NULL);
    }
}

/* Gives the mask to restore. */
static sigset_t hold_signals(void) {
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old);
    return old;
}

static exit_status cannot_write(const char *path) { return fault("cannot write %s: %s", path, strerror(errno)); }

static int make_partial(output *out) {
    const char *slash = strrchr(out->final, '/');
    char *name = formatted("%.*s.gkc-XXXXXX", slash ? (int)(slash + 1 - out->final) : 0, out->final);
    sigset_t mask = hold_signals();
    int descriptor = mkstemp(name);
    if (descriptor >= 0) {
        out->partial = name;
        out->next = partials;
        partials = out;
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (descriptor < 0) free(name);
    return descriptor;
}

exit_status open_output(output *out, const char *path) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    *out = (output){path};
    if (exists && !S_ISREG(old.st_mode)) return (out->file = fopen(path, "wb")) ? SUCCESS : cannot_write(path);
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT) return cannot_write(path);
    /* A link keeps pointing at the file that it names. */
    out->final = exists ? realpath(path, NULL) : formatted("%s", path);
    int descriptor = out->final ? make_partial(out) : -1;
    if (descriptor < 0) return cannot_write(path);
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, exists ? old.st_mode & 0777 : 0666 & ~mask);
    return (out->file = fdopen(descriptor, "wb")) ? SUCCESS : cannot_write(path);
}

exit_status close_output(output *out, exit_status status) {
    bool failed = out->file && ferror(out->file);
    if (((out->file && fclose(out->file) != 0) || failed) && status == SUCCESS) status = cannot_write(out->path);
    out->file = NULL;
    return status;
}

exit_status finish_outputs(output outputs[], size_t count, exit_status status) {
    for (size_t i = 0; i < count; i++) status = close_output(&outputs[i], status);
    sigset_t mask = hold_signals();
    for (output *out = outputs; out < outputs + count; out++) {
        if (out->partial && status == SUCCESS && rename(out->partial, out->final) != 0)
            status = cannot_write(out->path);
        if (out->partial && status != SUCCESS) unlink(out->partial);
        free(out->partial);
        free(out->final);
    }
    partials = NULL;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return status;
}

exit_status try_output(const char *path) {
    struct stat old;
    if (stat(path, &old) == 0 && S_ISFIFO(old.st_mode)) return SUCCESS;
    output out = {0};
    exit_status status = open_output(&out, path);
    finish_outputs(&out, 1, FAULT);
    return status;
}
