/* What the header of a .npy file says. */
#ifndef GK_CLI_NPY_H
#define GK_CLI_NPY_H

#include "formats.h"

typedef struct npy_header {
    record element; /* one slot with the name "", unless it has fields */
    bool has_fields, by_columns;
    gk_shape shape;
} npy_header;

/* The element is to be freed even after a fault. */
exit_status read_npy_header(const char *path, FILE *file, npy_header *h);

#endif
