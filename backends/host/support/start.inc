/* The files in this folder are copied into launchers that stand alone: this one, the target's, then run.inc,
 * ../grid.inc, launch.inc and scalars.inc. They are C that is also C++. A paragraph that defines a function has no
 * empty line and no second function, and is left out if nothing after it calls that function. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A plan need not use all that it declares, and its comparisons are the user's.
#ifdef __NVCC__
#pragma nv_diag_suppress 177, 550
#endif
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-parameter"
#endif

static __thread char gk_reason[512];

// One launch. An argument whose value is NULL is an array in shared memory.
typedef struct {
    uint64_t blocks[3], threads[3];
    size_t shared_bytes, count;
    void *values[GK_ARGUMENTS];
    size_t sizes[GK_ARGUMENTS];
} gk_work;
