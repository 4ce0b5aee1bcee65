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

/* Binds each hole in a list such as "$x $y" to a new name like it, after `prefix`. */
void gki_name_holes_after(gki_holes *q, const char *prefix, const char *holes);

/* The same holes, to which more can be added. */
gki_holes gki_copy_holes(const gki_holes *q);

/* A template function, or a quotation, filled with these holes and some more. A NULL value is an empty list. */
gk_node *gki_fill_with(const gki_holes *q, const char *name, size_t count, const gki_binding more[]);
gk_node *gki_quote(const gki_holes *q, const char *text, gki_syntax syntax, size_t count, const gki_binding more[]);
#define GKI_FILL(q, name, ...) gki_fill_with(q, name, GKI_BINDINGS(__VA_ARGS__))
#define GKI_QUOTE(q, text, ...) gki_quote(q, text, GKI_EXPRESSION_SYNTAX, GKI_BINDINGS(__VA_ARGS__))
static inline gk_node *gki_say(const gki_holes *q, const char *text) {
    return gki_quote(q, text, GKI_EXPRESSION_SYNTAX, 0, NULL);
}

#endif
