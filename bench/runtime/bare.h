/* What a program would do with no gk, in gk's own context and on its stream. Each function exits if it fails. */
#ifndef BENCH_RUNTIME_BARE_H
#define BENCH_RUNTIME_BARE_H

#include <gk/gk.h>
#include <gk/interop.h>

typedef struct bare {
    void (*start)(gk_device *device);
    void (*compile)(long constant); /* y = a * x + y + constant, to a binary */
    void (*load)(void);             /* the latest binary */
    void (*unload)(void);
    void (*launch)(float a, void *x, void *y, int n);
    void (*copy)(void *memory, void *host, size_t bytes, bool to_device);
    void (*wait)(void);
} bare;

extern const bare bare_cuda, bare_opencl;

enum { BARE_THREADS = 256 };

void must(bool holds, const char *what);

#endif
