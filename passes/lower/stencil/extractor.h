/* What rule.c, which copies a stage's body, shares with operands.c, which makes parameters of what that body reads. */
#ifndef GK_PASSES_LOWER_STENCIL_EXTRACTOR_H
#define GK_PASSES_LOWER_STENCIL_EXTRACTOR_H

#include "passes/lower/stencil/indices.h"

typedef struct gki_extractor {
    gki_stencil *s;
    gki_stage *stage;
    gk_context *cx;
    gki_map meanings;
    gki_nodes tap_names, test_names, results;
    gk_node *position[GKI_STENCIL_RANK], *step;
    gk_node *returned; /* where the function being inlined leaves its value */
    int work;
    const char *obstacle;
} gki_extractor;

/* Keeps the first obstacle, and gives the node back. */
gk_node *gki_give_up(gki_extractor *e, gk_node *node, const char *why);

/* The program's array or variable that a name stands for, or NULL for one of the rule's own. */
gk_node *gki_outer_variable(const gki_extractor *e, const gk_node *name);

/* Each gives what stands for an expression in the rule or, if it is not of that kind, NULL. */
gk_node *gki_as_tap(gki_extractor *e, gk_node *access);
gk_node *gki_as_edge_test(gki_extractor *e, const gk_node *comparison);
gk_node *gki_as_signal(gki_extractor *e, gk_node *call);
gk_node *gki_as_result(gki_extractor *e, gk_node *place);

gk_node *gki_as_input(gki_extractor *e, gk_node *decl);

/* The unchecked function around the copied statements. */
gk_node *gki_make_rule(gki_extractor *e, gk_node *body);

#endif
