/* What a program would do with no gk, in gk's own context and on its stream. Each function exits if it fails. */
#ifndef BENCH_RUNTIME_BARE_H
#define BENCH_RUNTIME_BARE_H

#include <gk/gk.h>
#include <gk/interop.h>

typedef struct bare {
    void (*start)(gk_device *device);
    const char *head; /* of a plain kernel f(a, x, y, n), up to where it has its index i */
    void (*compile)(const char *source, const char *path); /* to a binary in that file */
    void (*load)(const char *path);
    void (*unload)(void);
    void (*launch)(float a, void *x, void *y, int n);
    void (*copy)(void *memory, void *host, size_t bytes, bool to_device);
    void (*wait)(void);
} bare;

extern const bare bare_cuda, bare_opencl;

enum { BARE_THREADS = 256 };

void must(bool holds, const char *what);
void save(const char *path, const void *data, size_t bytes);
size_t restore(const char *path, void *data, size_t capacity);

#endif
