/* Temporal blocking: what the schedules that take several steps in one pass over memory have in common.
 *
 * A pass is a program of its own. It reads each written grid, takes `count` steps, and leaves the result in that
 * grid's twin. There is an even number of them, so the result ends where it began. A block of threads works on a part
 * of the domain and on a halo around it, which shrinks with each step. On an axis that wraps, a block's coordinates are
 * "raw": they run on past the ends of the domain, and a cell's position is its raw coordinate folded back. */
#ifndef GK_PASSES_LOWER_STENCIL_BLOCKING_H
#define GK_PASSES_LOWER_STENCIL_BLOCKING_H

#include "passes/lower/schedules/holes.h"
#include "passes/lower/stencil/stencil.h"

typedef struct gki_reach {
    int below, above;
} gki_reach;

typedef struct gki_axis {
    gk_node *extent; /* of the domain: the greatest of the written grids' */
    gki_reach reach; /* how far one step carries a value */
    bool wraps;
    bool is_seamless; /* every cell of the axis is treated alike */

    /* For the host. Between these positions every stage that is not pinned runs, and every tap lies inside its grid. */
    gk_node *calm_first, *calm_end;
} gki_axis;

typedef struct gki_blocking {
    gki_stencil *s;
    gk_context *cx;
    gki_axis axes[GKI_STENCIL_RANK];
    int operations;    /* roughly, for one step of one cell */
    int traffic;       /* the bytes that a pass moves for one cell */
    bool has_pipeline; /* for large grids */
    /* A written grid has no twin if it is transient: each step makes it anew, and nothing reads it after the loop. At
     * most its cells outside the ranges are loaded. */
    bool at_any_cost; /* for tests */
    gk_node *twins[GKI_STENCIL_GRIDS];
    bool is_loaded[GKI_STENCIL_GRIDS];
    gk_node *step, *count, *passes; /* a launch's parameters */
} gki_blocking;

/* One way to make a pass. */
typedef struct gki_pass {
    gk_node *body;  /* statements */
    gk_node *depth; /* for the host: the most steps that it should take */
    const char *summary;
    gk_node *batch; /* if one launch can make several passes, there and back: the most that it should */
} gki_pass;

/* wavefront.c, tiles.c and pipeline.c. Each gives NULL, or why it cannot make a pass. */
const char *gki_wavefront_pass(const gki_blocking *b, gki_pass *pass);
const char *gki_tile_pass(const gki_blocking *b, gki_pass *pass);
const char *gki_pipeline_pass(const gki_blocking *b, gki_pass *pass);

/* direct.c. Fails unless the step is one stage over one shape. */
bool gki_direct_pass(const gki_blocking *b, gki_pass *pass);

/* blocking.c. The offsets at which a tap's value may be found on an axis, given its boundary mode. */
void gki_tap_span(const gki_tap *tap, int axis, int *least, int *greatest);
gki_reach gki_stage_reach(const gki_stencil *s, const gki_stage *stage, int axis);

/* Narrows two bounds to the positions at which a stage runs, and finds each of its taps inside its grid. */
void gki_narrow_to_calm(const gki_stencil *s, const gki_stage *stage, int axis, gk_node **first, gk_node **end);

/* For the host, as a long. */
gk_node *gki_domain_cells(const gki_blocking *b);

static inline bool gki_is_transient(const gki_blocking *b, size_t grid) {
    return b->s->grids.items[grid].is_written && !b->twins[grid];
}

bool gki_spans_domain(const gki_blocking *b, size_t grid, int axis);

/* Whether a position is in a stage's ranges; NULL if every position in the domain is. */
gk_node *gki_in_ranges(const gki_blocking *b, const gki_stage *stage, gk_node *const position[]);

#endif
