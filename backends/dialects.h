/* How each target spells a function node and an index-block node. A new target is a row of this table, and a column
 * of prelude.def. */
#ifndef GK_BACKENDS_DIALECTS_H
#define GK_BACKENDS_DIALECTS_H

#include "support/context.h"

typedef struct gki_dialect {
    const char *profile; /* of a source that is emitted for it */

    const char *kernel, *c_linkage, *function;
    const char *inlined_function; /* the start of one that must be inlined */
    const char *restricted, *shared;
    const char *spaces[4];   /* by gki_space */
    bool shares_by_argument; /* launch-sized shared arrays, and offsets, are parameters */
    const char *texture;     /* what a caller must make */

    /* The attribute of a kernel whose block is known, from its threads along x, y and z. */
    const char *(*block_size)(gk_context *cx, const int threads[3]);

    /* A thread's place: along x; along y and z together; and the same with a 64-bit isize. */
    const char *point, *row, *wide_point, *wide_row;
    const char *block, *thread[3];
} gki_dialect;

/* NULL for GK_SOURCE, and for what is no target. */
const gki_dialect *gki_dialect_of(gk_target target);

#endif
