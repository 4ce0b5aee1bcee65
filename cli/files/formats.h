/* The forms in which arrays come and go. A file's extension says which it has. */
#ifndef GK_CLI_FORMATS_H
#define GK_CLI_FORMATS_H

#include "picture.h"

enum { ANY_RANK = -1 };

/* What a value is wanted as. A reader converts as it goes where that saves a copy or keeps an integer exact. */
typedef struct wanted {
    const char *name; /* for messages */
    gk_type type;     /* as in an array; GK_NO_TYPE keeps the file's own */
    const record *record;
    int rank;     /* with the axis of a vector */
    char decimal; /* '.' or ',' in tables, or 0 to find out */
} wanted;

/* formats.c. Reads a number, a list or a file. Its data is to be freed even after a fault. */
exit_status read_array(const char *value, const wanted *w, array *a);

/* Whether this names a file that says neither its type nor its shape. It is read as one axis. */
bool is_raw(const char *path);

/* Checks, before any work is done, that such a file can hold an array of this type and shape. */
exit_status check_format(const char *path, const array *a);

/* Errors of the system are left for whoever closes the file. */
exit_status write_array(const char *path, FILE *file, const array *a, shading s);

/* bytes.c. SIZE_MAX for a pipe. A reader asks this before it trusts a header's shape with memory. */
size_t bytes_left(FILE *file);

/* Reads exactly so many bytes. */
bool read_bytes(FILE *file, void *data, size_t bytes);

/* list.c: a number, true or false, or lists of them in brackets. */
exit_status read_list(const char *text, const wanted *w, array *a);

/* npy.c and npy_header.c */
exit_status read_npy(const char *path, FILE *file, const wanted *w, array *a);
void write_npy(FILE *file, const array *a);
const char *npy_code(gk_type scalar);

/* table.c and table_writer.c. A file with no rows is likely a mistake, unless it has this line. */
#define EMPTY_TABLE "# empty"
exit_status read_table(const char *path, FILE *file, const wanted *w, array *a);
exit_status check_table(const char *path, const array *a);
void write_table(const char *path, FILE *file, const array *a);

/* png.c */
exit_status read_png(const char *path, FILE *file, array *a);
exit_status check_png(const char *path, const array *a);
exit_status write_png(const char *path, FILE *file, const array *a, shading s);

#endif
