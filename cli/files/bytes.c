/* Reading a file's bytes. One thread cannot copy from the page cache as fast as memory allows, so several share a large
 * read, a piece at a time. */
#include "formats.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 8 << 20, LEAST_PIECES = 4, MAX_THREADS = 8 };

typedef struct transfer {
    int descriptor;
    off_t start;
    char *data;
    size_t bytes;
    atomic_size_t taken;
    atomic_bool has_failed;
} transfer;

size_t bytes_left(FILE *file) {
    struct stat info;
    return fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode) ? (size_t)(info.st_size - ftello(file)) : SIZE_MAX;
}

static void *read_pieces(void *data) {
    transfer *t = data;
    for (size_t at = 0; !t->has_failed && (at = atomic_fetch_add(&t->taken, PIECE_BYTES)) < t->bytes;) {
        size_t end = t->bytes - at < PIECE_BYTES ? t->bytes : at + PIECE_BYTES;
        advance_progress((double)at / (double)t->bytes);
        for (ssize_t got = 0; at < end && !t->has_failed; at += (size_t)got)
            if ((got = pread(t->descriptor, t->data + at, end - at, t->start + (off_t)at)) <= 0) t->has_failed = true;
    }
    return NULL;
}

bool read_bytes(FILE *file, void *data, size_t bytes) {
    if (bytes / PIECE_BYTES < LEAST_PIECES || bytes_left(file) == SIZE_MAX) return fread(data, 1, bytes, file) == bytes;
    transfer t = {fileno(file), ftello(file), data, bytes};
    pthread_t helpers[MAX_THREADS];
    long count = 0, cores = sysconf(_SC_NPROCESSORS_ONLN);
    while (count + 1 < cores && count + 1 < MAX_THREADS && pthread_create(&helpers[count], NULL, read_pieces, &t) == 0)
        count++;
    read_pieces(&t);
    while (count) pthread_join(helpers[--count], NULL);
    return !t.has_failed && fseeko(file, (off_t)bytes, SEEK_CUR) == 0;
}
