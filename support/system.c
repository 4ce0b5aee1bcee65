/* The operating system, for POSIX. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier): for madvise */
#include "support/system.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A pipe has no size to ask for, so the buffer grows until the input ends. */
static char *read_stream(FILE *file, size_t limit, size_t *length) {
    char *bytes = NULL;
    *length = 0;
    for (size_t capacity = 1 << 16;; capacity *= 4) {
        if (capacity > limit) capacity = limit;
        char *larger = realloc(bytes, capacity);
        if (!larger) break;
        bytes = larger;
        *length += fread(bytes + *length, 1, capacity - *length, file);
        if (ferror(file)) break;
        if (*length < capacity || capacity == limit) return bytes;
    }
    free(bytes);
    return NULL;
}

char *gki_read_file(const char *path, size_t limit, size_t *length) {
    FILE *file = fopen(path, "rbe");
    if (!file) return NULL;
    char *bytes = read_stream(file, limit, length);
    int cause = errno;
    fclose(file);
    errno = cause;
    return bytes;
}

/* Opening a pipe would wait for its writer, were it not for O_NONBLOCK. */
char *gki_read_own_file(const char *path, size_t limit, size_t *length) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0) return NULL;
    struct stat status;
    bool is_own = fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
                  !(status.st_mode & (S_IWGRP | S_IWOTH)) && (size_t)status.st_size <= limit;
    char *bytes = is_own ? malloc((size_t)status.st_size + 1) : NULL;
    ssize_t got = bytes ? read(file, bytes, (size_t)status.st_size) : 0;
    *length = got > 0 ? (size_t)got : 0;
    close(file);
    return bytes;
}

bool gki_replace_file(const char *path, const void *head, size_t head_bytes, const void *body, size_t body_bytes) {
    char partial[GKI_PATH_BYTES];
    if (snprintf(partial, sizeof partial, "%s.XXXXXX", path) >= (int)sizeof partial) return false;
    int file = mkstemp(partial);
    if (file < 0) return false;
    bool written =
        write(file, head, head_bytes) == (ssize_t)head_bytes && write(file, body, body_bytes) == (ssize_t)body_bytes;
    if (close(file) == 0 && written && rename(partial, path) == 0) return true;
    unlink(partial);
    return false;
}

void gki_touch_file(const char *path) { utimensat(AT_FDCWD, path, NULL, 0); }

typedef struct aged_file {
    time_t used;
    size_t bytes;
    const char *name;
} aged_file;

static int newest_first(const void *a, const void *b) {
    time_t left = ((const aged_file *)a)->used, right = ((const aged_file *)b)->used;
    return (left < right) - (left > right);
}

void gki_trim_folder(const char *path, const char *mark, size_t limit) {
    struct dirent **entries = NULL;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    int count = scandir(path, &entries, NULL, NULL);
    aged_file *files = count > 0 ? calloc((size_t)count, sizeof *files) : NULL;
    size_t found = 0, total = 0;
    struct stat status;
    for (int i = 0; files && i < count; i++)
        if (strstr(entries[i]->d_name, mark) && fstatat(folder, entries[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            files[found++] = (aged_file){status.st_mtime, (size_t)status.st_size, entries[i]->d_name};
    if (found) qsort(files, found, sizeof *files, newest_first);
    for (size_t i = 0; i < found; i++)
        if ((total += files[i].bytes) > limit) unlinkat(folder, files[i].name, 0);
    for (int i = 0; i < count; i++) free(entries[i]);
    free(entries);
    free(files);
    close(folder);
}

bool gki_make_private_folder(const char *path) {
    char parent[GKI_PATH_BYTES];
    struct stat status;
    if (!path[0] || snprintf(parent, sizeof parent, "%s/", path) >= (int)sizeof parent) return false;
    if (stat(path, &status) != 0)
        for (char *slash = strchr(parent + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
            *slash = '\0';
            mkdir(parent, 0700);
            *slash = '/';
        }
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & S_IWOTH);
}

bool gki_real_path(const char *path, char real[GKI_PATH_BYTES]) { return realpath(path, real) != NULL; }

void *gki_open_library(const char *const names[]) {
    void *library = NULL;
    for (; !library && *names; names++) library = dlopen(*names, RTLD_NOW | RTLD_LOCAL);
    return library;
}

bool gki_find_function(void *library, const char *name, void *slot) {
    void *address = dlsym(library, name);
    memcpy(slot, &address, sizeof address);
    return address != NULL;
}

void gki_prefer_large_pages(void *start, size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), before = (page - (uintptr_t)start % page) % page;
    if (bytes > before) madvise((char *)start + before, (bytes - before) / page * page, MADV_HUGEPAGE);
}

double gki_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static locale_t use_c_locale(void) { return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0)); }

static void restore_locale(locale_t previous) { freelocale(uselocale(previous)); }

double gki_read_floating(const char *text, bool single) {
    locale_t previous = use_c_locale();
    double value = single ? strtof(text, NULL) : strtod(text, NULL);
    restore_locale(previous);
    return value;
}

void gki_print_double(char *text, size_t bytes, int precision, double value) {
    locale_t previous = use_c_locale();
    snprintf(text, bytes, "%.*g", precision, value);
    restore_locale(previous);
}

struct gki_lock {
    pthread_mutex_t mutex;
};

gki_lock *gki_lock_new(void) {
    gki_lock *lock = malloc(sizeof *lock);
    if (!lock) return NULL;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&lock->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return lock;
}

void gki_lock_free(gki_lock *lock) {
    if (lock) pthread_mutex_destroy(&lock->mutex);
    free(lock);
}

void gki_lock_take(gki_lock *lock) { pthread_mutex_lock(&lock->mutex); }

void gki_lock_release(gki_lock *lock) { pthread_mutex_unlock(&lock->mutex); }
