/* The arrays that -o saves. */
#ifndef GK_CLI_RESULTS_H
#define GK_CLI_RESULTS_H

#include "job.h"

typedef struct result {
    size_t index; /* of the parameter */
    const char *path;
} result;

/* Reads `name=file`; or `file` alone, which means the array `usual`, or the only writable one if that is `count`. */
exit_status find_result(const job *j, const char *request, size_t usual, result *r);

/* Finds each, and whatever would keep it from being saved that can be known before the work. */
exit_status plan_results(const job *j, words requests, result results[]);

/* Saves all, or none. */
exit_status save_results(const job *j, size_t count, const result results[]);

#endif
