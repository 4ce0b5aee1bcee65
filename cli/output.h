/* Output files that appear whole or not at all. Each is written beside its place, and renamed when all are done. */
#ifndef GK_CLI_OUTPUT_H
#define GK_CLI_OUTPUT_H

#include "command.h"

#include <stdio.h>

typedef struct output {
    const char *path;
    char *final, *partial; /* NULL for a device or a pipe, which is written in place */
    FILE *file;
} output;

exit_status open_output(output *out, const char *path);

/* Puts the files in place if `status` is SUCCESS and all were written, and otherwise removes them. */
exit_status finish_outputs(output outputs[], size_t count, exit_status status);

#endif
