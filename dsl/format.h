/* printf's formats. A length modifier is ignored, because the argument's type gives the width. */
#ifndef GK_DSL_FORMAT_H
#define GK_DSL_FORMAT_H

#include <stdbool.h>

typedef struct gki_conversion {
    const char *start;    /* the '%' */
    const char *modifier; /* just past the flags, the width and the precision */
    const char *end;
    char letter; /* NUL if the format ends too soon */
} gki_conversion;

/* Finds the next conversion that takes an argument. */
bool gki_next_conversion(const char *format, gki_conversion *conversion);

#endif
