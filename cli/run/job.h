/* One call that gkc makes: its arguments, from the command line to the device and back. */
#ifndef GK_CLI_JOB_H
#define GK_CLI_JOB_H

#include "command.h"
#include "files/formats.h"

typedef struct given {
    char *name;
    const char *text;
    array value; /* read once it is known what it is wanted as */
} given;

typedef struct job {
    /* The caller sets these. */
    const options *options;
    bool fills_randomly;      /* the arrays that are not given, constant ones too */
    gk_device *shared_device; /* or NULL, to open one */

    shading shading;
    given *givens;
    size_t given_count;
    gk_device *device;
    gk_module *module;
    gk_entry *entry;
    size_t count; /* of parameters, and of each of these */
    gk_argument *arguments;
    gk_buffer **buffers;   /* NULL for a value */
    gk_texture **textures; /* made once from the buffer of a texture parameter; else NULL */
    record *records;       /* empty but for a struct */
} job;

/* Splits each name=value. The texts must outlive the job's preparation. */
exit_status name_givens(job *j, words assignments);

/* Loads the tree, reads the values, and makes an argument for each parameter. */
exit_status prepare_job(job *j, gk_node *tree, const char *entry);

/* The operands `FILE [ENTRY] ARGS...` of a command: gives the ARGS. `entry` may become NULL. */
words split_operands(words operands, const char **entry);

/* All those steps. */
exit_status prepare_file_job(job *j, const char *command);

/* Calls the entry point, and waits for it. */
exit_status call_job(const job *j);

/* The position of a parameter, or `count` if there is none of that name. */
size_t parameter_named(const job *j, const char *name, size_t length);

/* An array parameter's type and shape, with no data; and with a copy of its data. */
array form_of(const job *j, size_t index);
exit_status fetch_array(const job *j, size_t index, array *a);

void free_job(job *j);

/* random.c. Bools, integers below 128, or floats from `least` up to one more: the same on each run and each device. */
exit_status fill_randomly(gk_device *device, gk_buffer *buffer, double least, uint64_t seed);

#endif
