/* A growing set of holes, for a schedule whose templates fill each other's. */
#ifndef GK_PASSES_LOWER_SCHEDULES_HOLES_H
#define GK_PASSES_LOWER_SCHEDULES_HOLES_H

#include "passes/lower/passes.h"

typedef struct gki_holes {
    gki_lowering *l;
    const char *path;         /* of the templates */
    const gki_monoid *monoid; /* gives $T, $identity and $combine; or NULL */
    gki_bindings bindings;
} gki_holes;

/* Each gives a hole its value, in place of any earlier one, and returns that value. */
gk_node *gki_set_hole(gki_holes *holes, const char *hole, gk_node *value);
gk_node *gki_set_number(gki_holes *holes, const char *hole, int64_t value);

/* Gives each hole of a list that ends with NULL a fresh name like its own. */
void gki_name_holes(gki_holes *holes, const char *const list[]);

gk_node *gki_hole(const gki_holes *holes, const char *hole);

/* The statements of a template function. */
gk_node *gki_fill(const gki_holes *holes, const char *name);

/* Fills a template function, and makes its statements the value of the hole that has its name. */
void gki_fill_hole(gki_holes *holes, const char *hole);

#endif
