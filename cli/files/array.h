/* Arrays in host memory. Vectors are scalars with one more, last, axis; a struct is a record of named scalars. */
#ifndef GK_CLI_ARRAY_H
#define GK_CLI_ARRAY_H

#include "report.h"

/* One scalar of a record. */
typedef struct slot {
    char *name;  /* such as "mass", "inner.count" or "position[0]" */
    char *alias; /* for a vector's lane, such as "position.x"; else NULL */
    gk_type type;
    size_t offset;
    bool is_big_endian; /* only in a file */
} slot;

typedef struct record {
    slot *slots;
    size_t count, bytes;
    char *dtype; /* of a struct: how a .npy header describes it */
} record;

typedef struct array {
    gk_type type;   /* a scalar or a GK_RECORD; GK_NO_TYPE if there is no array */
    gk_shape shape; /* of rank 0 for one element */
    void *data;
    const record *record; /* borrowed; NULL for scalars */
    size_t channels;      /* if it was read from a picture */
} array;

enum { NUMBER_TEXT_BYTES = 40, SUBSCRIPTS_TEXT_BYTES = GK_MAX_RANK * NUMBER_TEXT_BYTES };

/* array.c. Scalars start unspecified, and records as zeros. The data starts a page and fills its last one. */
array new_array(gk_type type, gk_shape shape, const record *r);

/* Whether it has elements, and they are aligned as a new array's are. */
bool is_on_pages(const array *a);

size_t array_count(const array *a);
size_t array_bytes(const array *a);

/* The scalars in one element; and the place and the type of one, counted over the whole array. */
size_t scalars_in(const record *r);
void *scalar_at(const array *a, size_t index, gk_type *type);

/* From a shape of scalars to one of records, by dropping the last axis, which must fit. */
exit_status shape_of_records(const char *name, const record *r, gk_shape *shape);

/* Converts scalars to another type or, along their last axis, to a record. Names the first that does not fit. */
exit_status convert_array(const char *name, array *a, gk_type type, const record *r);

/* record.c. `name` and `alias` become the record's. */
void add_slot(record *r, slot s);
void free_record(record *r);

/* An entry point of a checked tree; and the struct that one of its parameters holds. */
gk_node *entry_in(gk_node *tree, const char *name);
exit_status describe_struct(gk_node *tree, const gk_node *parameter, gk_type type, record *r);

/* The slot with this name or alias, or `count`. The search starts at `guess`. */
size_t slot_named(const record *r, const char *name, size_t guess);

/* print.c. Without a name, only the values are printed, unless they are abridged. */
void print_array(const char *name, const array *a);

/* One scalar, in few digits that read back as it. */
void scalar_text(gk_type type, const void *scalar, char text[NUMBER_TEXT_BYTES]);

/* Where an element is, such as "[2][0]". */
void subscripts_text(gk_shape shape, size_t index, char text[SUBSCRIPTS_TEXT_BYTES]);

#endif
