/* Fusion across the statements of a program. It runs after bounds are proved, so subscripts keep their marks, and
 * before sharing is resolved.
 *
 * Statements are rebuilt many times with no check in between, so these files know a variable by its name. That is
 * sound because no local hides another name. */
#ifndef GK_PASSES_LOWER_FUSION_FUSION_H
#define GK_PASSES_LOWER_FUSION_FUSION_H

#include "passes/lower/footprint.h"
#include "passes/lower/passes.h"

/* How many statements a step looks across, so that time stays linear. */
enum { GKI_FUSION_WINDOW = 48 };

typedef struct gki_step {
    gk_node *node; /* GK_NOTHING once it has been removed */
    gki_footprint footprint;
} gki_step;

/* The statements of one block that the host steps through. */
typedef struct gki_steps {
    gki_lowering *l;
    gki_step *items;
    size_t count;
    gki_map last_use; /* of each array that the block declares, as a step */
} gki_steps;

/* The steps of fusion. Each has a file. */
void gki_drop_dead_stores(gki_steps *steps);
void gki_inline_producers(gki_steps *steps);
void gki_merge_foralls(gki_steps *steps);

/* fuse.c */
gki_step gki_step_of(gk_node *statement);
bool gki_is_serial_kernel(const gk_node *statement);
bool gki_is_scan(const gk_node *statement);
bool gki_may_jump(gk_node *statement);

/* Whether code can be dropped or repeated. */
bool gki_is_pure(gk_node *code);

/* The statements of a forall or of a serial kernel, as a list; and the same node with others. */
gk_node *gki_body_of(const gk_node *parallel);
gk_node *gki_with_body(gk_node *parallel, gk_node *statements);

/* Whether a place's subscripts are exactly these ranges' variables, unmarked; and whether it is one element too. */
bool gki_is_own_part(const gk_node *place, const gk_node *ranges);
bool gki_is_own_place(const gk_node *place, const gk_node *ranges);

/* Whether a statement of a forall or a serial kernel replaces every element of an array. */
bool gki_replaces_all(const gk_node *parallel, const gk_node *statement);

#endif
