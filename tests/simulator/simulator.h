/* An OpenCL device for tests, which builds in milliseconds and is strict. README.md says what it checks. */
#ifndef TESTS_SIMULATOR_H
#define TESTS_SIMULATOR_H

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdbool.h>

enum { MAX_THREADS = 1024, MAX_ARGUMENTS = 256, MAX_ARGUMENT_BYTES = 256, JUNK = 0xa5 };

/* The ICD loader wants every object to start with the table of functions. */
extern const cl_icd_dispatch DISPATCH;

/* The callers that compile.c writes take `data` from the second word. */
typedef struct buffer {
    const cl_icd_dispatch *dispatch;
    char *data, *pages;
    size_t bytes, page_bytes;
} buffer;

typedef struct program {
    const cl_icd_dispatch *dispatch;
    char *source, *binary;
    size_t binary_bytes;
    void *library;
} program;

typedef void kernel_caller(void *const arguments[]);

/* memory.c. A buffer starts as junk. Reaching far outside it crashes, and writing just past it fails `is_intact`. */
bool map_buffer(buffer *b, size_t bytes);
bool is_intact(const buffer *b);
void unmap_buffer(const buffer *b);

/* compile.c. Makes `library` from the binary, and first the binary from the source if there is none. */
bool build_program(program *p);

/* threads.c. False if the threads of a block did not all meet at each barrier. */
bool run_grid(kernel_caller *caller, void *const arguments[], const size_t global[3], const size_t local[3]);

#endif
