/* The files that compiling writes: their names, their depfile, and writing all of them or none. */
#ifndef GK_CLI_PRODUCTS_H
#define GK_CLI_PRODUCTS_H

#include "command.h"

enum { MAX_PRODUCTS = 3 };

typedef struct product {
    const char *path, *text;
} product;

/* The first is the one that -o names. The others replace only files that gkc wrote. */
exit_status write_products(const options *o, size_t count, const product products[]);

const char *file_name(const char *path);

/* The path with another extension, and a C name from its file's. The caller frees each. */
char *beside(const char *path, const char *extension);
char *prefix_for(const char *path);

#endif
