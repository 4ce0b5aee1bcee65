/* A sample with arguments for a few calls, and what the reference makes of them. */
#ifndef TESTS_DIFFERENTIAL_TRIALS_H
#define TESTS_DIFFERENTIAL_TRIALS_H

#include "model.h"

#include <gk/gk.h>

enum { MAX_CALLS = 5, MAX_PARAMETERS = 10 };

typedef struct expectation {
    gk_argument arguments[MAX_PARAMETERS]; /* arrays are on the host */
    unsigned char *results[MAX_PARAMETERS];
    int64_t counts[MAX_PARAMETERS];
    bool faults;
} expectation;

typedef struct trial {
    sample sample;
    expectation calls[MAX_CALLS];
    int call_count;
} trial;

/* Arrays have at most about `largest` elements. Calls whose results the language leaves open are left out. */
void prepare_trial(trial *t, uint64_t seed, int largest);

/* Makes the trial's calls, and says how the first that differs does so. NULL if none does. */
const char *run_trial(trial *t, gk_module *module);

#endif
