/* Following a rule's integers as "an axis plus a constant". */
#ifndef GK_PASSES_LOWER_STENCIL_INDICES_H
#define GK_PASSES_LOWER_STENCIL_INDICES_H

#include "passes/lower/stencil/stencil.h"

enum { GKI_NO_AXIS = -1 };

/* What a variable or an integer of the source is in the rule. */
typedef struct gki_meaning {
    gk_node *value;
    gk_node *array; /* the program's array that it stands for */
    bool is_affine; /* it is the position on `axis`, if there is one, plus `offset` */
    int axis;
    int64_t offset;
    gk_boundary mode; /* or it is that, kept within `extent` as this mode would */
    gk_node *extent;  /* in the program's terms. NULL if any will do. Without a mode, it is this size */
} gki_meaning;

bool gki_holds_index(const gki_type *type);
gki_meaning gki_constant_index(int64_t value);

/* `meanings` has those of the rule's own variables, by declaration. An absent node is 0. */
gki_meaning gki_follow_index(const gki_map *meanings, const gk_node *node);

/* The initialiser of a constant table's element, where the subscripts are constants; or NULL. */
gk_node *gki_table_entry(const gki_map *meanings, const gk_node *access);

/* Whether a comparison is of the position with a constant or a size: as `test` is or, if `is_negated`, as it is not.
 * Whether its bound is near an edge is left to the caller. */
bool gki_follow_test(const gki_map *meanings, const gk_node *node, gki_edge_test *test, bool *is_negated);

#endif
