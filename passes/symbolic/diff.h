/* diff(e, x), in forward mode. Each variable that lies between x and e gets a second one, its tangent, and each
 * function that is called on the way gets a second one that gives its result's tangent.
 *
 * activity.c finds those variables, tangent.c differentiates expressions, and diff.c does statements and functions. */
#ifndef GK_PASSES_SYMBOLIC_DIFF_H
#define GK_PASSES_SYMBOLIC_DIFF_H

#include "passes/symbolic/symbolic.h"

typedef struct gki_activity {
    gk_node *call; /* the diff; NULL in a function that is differentiated by its parameters */
    gk_node *by;   /* x's declaration, or NULL */

    gki_map active;   /* the expressions and the declarations whose values follow x smoothly */
    gki_map hidden;   /* the names and the diffs among them that no tangent can be had for */
    gki_map stores;   /* the declarations, assignments and returns that can run between x and the diff */
    gki_nodes needed; /* the variables that get a tangent */
    bool depends;     /* e follows x at all, if only through a condition or an integer */
} gki_activity;

/* Start with `call` and `by`, or with the active parameters. */
void gki_find_activity(gki_activity *activity, gk_node *callable);

/* What the derivatives of one module share. */
typedef struct gki_derivatives {
    gki_names *names;
    gki_map functions; /* the names of those that have been made, by callee and active arguments */
    gki_nodes added;
    bool is_trial; /* the checker wants only to know whether there is a way through, and leaves inner diffs alone */
} gki_derivatives;

typedef struct gki_deriver {
    gki_derivatives *all;
    gki_activity activity;
    gki_map tangents;  /* their names, by variable */
    gki_nodes *before; /* takes the statements that name shared values; NULL where none can stand */
} gki_deriver;

/* An expression, with its shared parts replaced by their names, and its tangent; NULL if that is zero. */
typedef struct gki_dual {
    gk_node *value, *tangent;
} gki_dual;

gki_dual gki_derive(gki_deriver *d, gk_node *expression);

/* The tangent, with zero written out. If `source` is a whole array, so is this. */
gk_node *gki_tangent_of(gki_dual dual, const gk_node *source);

/* Whether values of this type have tangents. */
bool gki_has_tangent(const gki_type *type);

/* The name of the function that takes a checked call's arguments, then these tangents, those that are not NULL. */
const char *gki_derived_function(gki_deriver *d, const gk_node *call, gk_node *const tangents[]);

#endif
