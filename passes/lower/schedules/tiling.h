/* What the schedules that work in tiles share: finding the parts of a body that can be worked out ahead of it, and
 * filling templates that have many holes. No name in a forall hides another, so variables are compared by name. */
#ifndef GK_PASSES_LOWER_SCHEDULES_TILING_H
#define GK_PASSES_LOWER_SCHEDULES_TILING_H

#include "passes/lower/schedules/holes.h"
#include "passes/lower/schedules/schedules.h"

/* Each gives statements for the plan, or NULL if it does not apply. */
gk_node *gki_product_schedule(gki_forall *forall);
gk_node *gki_window_schedule(gki_forall *forall);
gk_node *gki_convolution_schedule(gki_forall *forall);
gk_node *gki_transpose_schedule(gki_forall *forall);

/* Whether an integer is `*slope * variable` plus something without that variable. */
bool gki_slope(gk_node *node, const gk_node *variable, int64_t *slope);

/* Whether a value depends on two variables only through `outer + direction * inner`. The direction is 1 or -1. */
bool gki_slides(gk_node *node, const gk_node *outer, const gk_node *inner, int direction);

/* How many values a range has, if that is a constant; else -1. */
int64_t gki_constant_length(gk_node *range);

/* How a reduction of at most 2^15 terms combines them. */
gki_monoid gki_window_monoid(const gk_node *call);

/* Whether the host can work out a count, and it is the same in every iteration. */
bool gki_is_uniform(const gki_forall *forall, gk_node *count);

/* Whether a value can be worked out before its iteration, and more than once. */
bool gki_can_move(const gki_forall *forall, gk_node *value);

/* The largest different parts that `wanted` accepts, of the values that are worked out whenever `node` is. */
gki_nodes gki_sure_parts(gk_node *node, gki_predicate *wanted, void *data);

/* The one reduction that every iteration works out and that can move, if there is just one; or NULL. */
gk_node *gki_sole_reduction(const gki_forall *forall);

/* Replaces each value that equals `part`. */
gk_node *gki_replace_part(gk_node *node, gk_node *part, gk_node *value);

/* The type in which a part is kept for later, and the part's own value from what was kept. */
const gki_type *gki_kept_type(const gk_node *part);
gk_node *gki_from_kept(const gk_node *part, gk_node *kept);

/* The first element of an array in memory that a value reads; or NULL. */
gk_node *gki_first_element(gk_node *value);

/* Gives a hole a fresh name, made from its own, and returns it. */
gk_node *gki_name_hole(gki_holes *holes, const char *hole);

/* For the hole "$i": $i is the range's variable, $i_first its first value, and $i_count how many it has. */
void gki_set_range(gki_holes *holes, const char *hole, gk_node *range);

/* As gki_fill, but the arrays that the template declares at its top start unspecified. */
gk_node *gki_fill_unzeroed(const gki_holes *holes, const char *name);

/* The same, after the variables of all the forall's ranges but `a` and `b`. They come from $layer, which counts up to
 * $layers. This sets $layers. */
gk_node *gki_fill_in_layers(gki_holes *holes, const gki_forall *forall, const char *name, const gk_node *a,
                            const gk_node *b);

#endif
