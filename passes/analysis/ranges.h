/* The one range analysis. It walks a checked function, knows at each point what the loops and conditions around it
 * imply, and proves inequalities there. It takes signed arithmetic not to overflow, as the language does, unless
 * the walk is wary.
 *
 * A region is a forall or a kernel's body: code that runs many times at once, while the host's variables stand still.
 */
#ifndef GK_PASSES_ANALYSIS_RANGES_H
#define GK_PASSES_ANALYSIS_RANGES_H

#include "ast/walk.h"
#include "passes/analysis/polynomial.h"

/* A variable that takes every value from its atom's lower bound to its upper one, whatever the data. */
typedef struct gki_sweep {
    const gki_atom *atom;
    const struct gki_sweep *outer;
} gki_sweep;

/* What holds at one point. It can be kept, and used after the walk has moved on. */
typedef struct gki_path {
    const gki_fact *facts;
    const gki_sweep *sweeps; /* within the region, innermost first */
    bool conditional;        /* some iteration of the sweeps may not get here */
} gki_path;

typedef struct gki_walk {
    gk_context *cx;
    /* Called for every node, and gives its replacement. It calls gki_walk_kids to go further down. */
    gk_node *(*visit)(struct gki_walk *walk, gk_node *node);
    void *data;
    bool wide;    /* isize is long */
    bool is_wary; /* arithmetic on the device may wrap, unless it is proved not to */

    gki_path path;
    const gk_node *region; /* the forall or the kernel being walked, or NULL */
    bool on_host;          /* the function being walked is a program */
    uint32_t first_inner_slot;
    gki_map values; /* polynomials, by declaration or by what is computed */
    unsigned atoms;
} gki_walk;

gk_node *gki_walk_kids(gki_walk *walk, gk_node *node);

/* Whether a variable is declared outside the forall being walked. */
bool gki_is_outer(const gki_walk *walk, const gk_node *decl);

/* An integer expression's value. What cannot be followed becomes an atom, so the result is never NULL. */
const gki_poly *gki_poly_of(gki_walk *walk, gk_node *expression);

/* A polynomial is right even after an overflow, but for a multiple of its type's range. That will do for more sums and
 * products. Where the very value counts, a wary walk makes one that may have wrapped an atom. */
const gki_poly *gki_unwrapped(gki_walk *walk, const gki_poly *value, const gki_type *type);

/* Whether `value` >= 0 for certain, given the facts. */
bool gki_proves(const gki_fact *facts, const gki_poly *value);

/* Whether 0 <= index < extent for certain. */
bool gki_proves_within(const gki_fact *facts, const gki_poly *index, const gki_poly *extent);

/* An inclusive bound on `value` that is the same throughout the region; or NULL. */
const gki_poly *gki_bound(const gki_fact *facts, const gki_poly *value, bool upper);

/* For values.c and the walk. */
bool gki_proves_fit(const gki_fact *facts, const gki_poly *value, int64_t most);
int64_t gki_most_elements(const gki_walk *walk);
gki_atom *gki_new_atom(gki_walk *walk, const gki_type *type);
const gki_poly *gki_poly_as(gki_walk *walk, gk_node *expression, const gki_type *type);
const gki_fact *gki_add_fact(gk_context *cx, const gki_fact *facts, const gki_poly *nonnegative);

#endif
