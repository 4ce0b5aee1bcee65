/* Arrays in host memory, and the forms in which they come and go. Vectors are scalars with one more, last, axis. */
#ifndef GK_CLI_ARRAY_H
#define GK_CLI_ARRAY_H

#include "command.h"

#include <stdio.h>

typedef struct array {
    gk_type type;   /* a scalar, or GK_NO_TYPE if there is no array */
    gk_shape shape; /* of rank 0 for one number */
    void *data;
    int channels; /* if it was read from a picture */
} array;

enum { NUMBER_TEXT_BYTES = 40, SUBSCRIPTS_TEXT_BYTES = GK_MAX_RANK * NUMBER_TEXT_BYTES };

/* array.c */
array new_array(gk_type type, gk_shape shape);
size_t array_count(const array *a);
size_t array_bytes(const array *a);

/* Reads a number, a list or a file. `name` is for messages. */
exit_status read_array(const char *name, const char *value, array *a);

/* Reports the first element that an integer type cannot hold. */
exit_status convert_array(const char *name, array *a, gk_type type);

/* Checks, before any work is done, that such a file can hold an array of this type and shape. */
exit_status check_format(const char *path, const array *a);
exit_status write_array(const char *path, FILE *file, const array *a, shading s);

/* SIZE_MAX for a pipe. A reader asks this before it trusts a header's shape with memory. */
size_t bytes_left(FILE *file);

/* list.c: a number, true or false, or lists of them in brackets. Integers are long, and all others double. */
exit_status read_list(const char *name, const char *text, array *a);

/* print.c */
void print_array(const char *name, const array *a);

/* One element, in the fewest digits that read back as it. */
void element_text(const array *a, size_t index, char text[NUMBER_TEXT_BYTES]);

/* Such as "[2][0]". */
void subscripts_text(const array *a, size_t index, char text[SUBSCRIPTS_TEXT_BYTES]);

/* png.c */
exit_status read_png(const char *path, FILE *file, array *a);
exit_status check_png(const char *path, const array *a);
exit_status write_png(const char *path, FILE *file, const array *a, shading s);

/* npy.c */
exit_status read_npy(const char *path, FILE *file, array *a);
exit_status write_npy(const char *path, FILE *file, const array *a, shading s);

#endif
