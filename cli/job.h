/* One call that gkc makes: its arguments, from the command line to the device and back. */
#ifndef GK_CLI_JOB_H
#define GK_CLI_JOB_H

#include "array.h"

typedef struct given {
    char *name;
    array value;
} given;

typedef struct job {
    given *givens;
    size_t given_count;
    gk_device *device;
    gk_module *module;
    gk_entry *entry;
    size_t count; /* of parameters */
    gk_argument *arguments;
    gk_buffer **buffers; /* NULL for a value */
} job;

/* Reads each name=value. */
exit_status read_givens(job *j, words assignments);

/* Loads the tree, and makes an argument for each parameter. `fill` may give data to an input that was not given. */
typedef void filler(array *a);
exit_status prepare_job(job *j, const options *o, gk_node *tree, const char *entry, filler *fill);

/* Both steps, for the operands `FILE [ENTRY] ARGS...` of a command. */
exit_status prepare_file_job(job *j, const options *o, const char *command, filler *fill);

/* The position of a parameter, or `count` if there is none of that name. */
size_t parameter_named(const job *j, const char *name, size_t length);
exit_status fetch_array(const job *j, size_t index, array *a);
void free_job(job *j);

#endif
