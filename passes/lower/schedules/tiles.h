/* The pieces of streaming and folding that other schedules build on. */
#ifndef GK_PASSES_LOWER_SCHEDULES_TILES_H
#define GK_PASSES_LOWER_SCHEDULES_TILES_H

#include "passes/lower/schedules/schedules.h"

/* A forall cut into tiles, one of which a block of threads takes with wide accesses. */
typedef struct gki_tiles {
    gk_node *t, *tile; /* the names of the thread and of the tile, for the kernel to declare */
    gk_node *count;    /* of tiles, for the host */
    gk_node *work;     /* statements that run one tile */

    /* What filled the template `tile` of stream.gk, for a template that lays a tile out differently. */
    gki_binding *holes;
    size_t hole_count;
} gki_tiles;

/* stream.c. A thread makes `groups` wide accesses to each array. Unless it is 0, `widest` is the size of one more
 * element, of at most 16 bytes, that must get whole accesses. Tiles start on the cache lines of `anchor`, or if
 * that is NULL, of the first array that streams. */
gki_tiles gki_stream_tiles(gki_forall *forall, int threads, size_t widest, int groups, gk_node *anchor);

/* totals.c. For a forall that folds: a plan that combines the first `count` elements of an array, in order, and
 * stores the total as the forall would have. */
gk_node *gki_fold_array(const gki_forall *forall, gk_node *array, gk_node *count);

/* A declaration of such an array. */
gk_node *gki_declare_totals(const gki_monoid *monoid, gk_node *array, gk_node *count);

#endif
