/* Walking, comparing and rewriting trees. A rewrite that changes nothing returns the node that it was given. */
#ifndef GK_AST_WALK_H
#define GK_AST_WALK_H

#include "ast/node.h"

typedef gk_node *gki_rewriter(gk_node *node, void *data);
typedef bool gki_predicate(gk_node *node, void *data);

/* Replaces each child by what `rewriter` makes of it. This is the step of every top-down pass. */
gk_node *gki_map_kids(gk_node *node, gki_rewriter *rewriter, void *data);

/* Applies `rewriter` to every node, children first. */
gk_node *gki_rewrite(gk_node *node, gki_rewriter *rewriter, void *data);

/* The first node, parents first, that `predicate` accepts; or NULL. */
gk_node *gki_find(gk_node *node, gki_predicate *predicate, void *data);
bool gki_contains_kind(gk_node *node, int kind);

/* The same in a checked tree and in the functions that it calls. Each is searched once, however many calls lead to it.
 */
gk_node *gki_find_through_calls(gk_node *node, gki_predicate *predicate, void *data);

/* Whether the tree has a name that refers to `decl`. */
bool gki_refers_to(gk_node *node, const gk_node *decl);

/* The same by the name alone, for trees that are not checked. */
bool gki_mentions(gk_node *node, const char *name);

/* Whether a statement holds a `break` or a `continue` that leaves it. */
bool gki_jumps_out(const gk_node *statement, int kind);

/* Whether a checked condition is absent or constantly true, and whether control can reach a statement's end. */
bool gki_never_false(const gk_node *condition);
bool gki_can_finish(const gk_node *statement);

/* The same code, whatever its layout, places and checked facts. */
bool gki_equal(const gk_node *a, const gk_node *b);

/* The tree in another context, unchecked. */
gk_node *gki_copy(gk_context *cx, const gk_node *node);

/* The declaration of the variable that a place such as `a[i].x`, `*p` or `&a[i]` is part of; or NULL. */
gk_node *gki_root(const gk_node *place);

/* A module's declarations with those of its imports, in order. */
gki_nodes gki_declarations(gk_node *module);

#endif
