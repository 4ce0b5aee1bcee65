/* Removing GKI_SEQUENCE, the expression that needs statements run first. */
#ifndef GK_PASSES_FLATTEN_H
#define GK_PASSES_FLATTEN_H

#include "ast/substitute.h"

/* An expression that runs `statements` and then gives `value`, whose type is `type`. */
gk_node *gki_sequence(const gki_nodes *statements, gk_node *value, const gki_type *type);

/* Moves every sequence's statements out in front of the statement that holds it. They run exactly when they would
 * have: a `?:`, `&&`, `||` or loop header that holds one becomes statements too. What a sequence declares must have
 * a name that is unique in its function, and each `?:` must have its type. */
gk_node *gki_flatten(gk_node *tree, gki_names *names);

#endif
