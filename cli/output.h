/* Output files that appear whole or not at all. Each is written beside its place, and renamed when all are done. */
#ifndef GK_CLI_OUTPUT_H
#define GK_CLI_OUTPUT_H

#include "report.h"

typedef struct output {
    const char *path;
    char *final, *partial; /* NULL for a device or a pipe, which is written in place */
    FILE *file;
    struct output *next;
} output;

/* Called once, at the start, so that a signal or an exit leaves no partial file. */
void guard_outputs(void);

/* Finds out before long work whether a file can be written, and changes nothing. */
exit_status try_output(const char *path);

exit_status open_output(output *out, const char *path);

/* Gives `status`, or the fault in writing if there was none before. */
exit_status close_output(output *out, exit_status status);

/* Takes all that are open. Puts them in place if `status` is SUCCESS and all were written, and else removes them. */
exit_status finish_outputs(output outputs[], size_t count, exit_status status);

#endif
