/* The gate for nodes that a user makes. What passes it prints as gk that parses back, so later passes can trust a
 * node's children to be what <gk/tree.h> says, and its name to be a word. */
#ifndef GK_AST_SHAPE_H
#define GK_AST_SHAPE_H

#include "ast/walk.h"

/* Fails for a mistake in the public call itself, which has no place in any source. */
#define GKI_REFUSE(cx, ...) gki_fail(cx, (gki_span){0}, __VA_ARGS__)

/* Checks one node against its children, and adds the braces that its printed form would need. */
gk_node *gki_shaped(gk_node *node);

/* Gives the node, if it is of this context. */
gk_node *gki_own(gk_context *cx, gk_node *node);

/* Gives the text interned, if it can be a name. */
const char *gki_word(gk_context *cx, const char *text);

/* Whether it is one of the type names that nothing can be declared as. */
bool gki_is_reserved_type(const char *name);

bool gki_is_expression(const gk_node *node);

/* Whether an `else` after this statement would attach to an `if` inside it. */
bool gki_would_steal_else(const gk_node *node);

/* As gk_has_effect. */
bool gki_has_effect(gk_node *node);

/* A gk_match cannot fail by its result, so it notes its failure here for whoever called the callback that it is in. */
void gki_note_bad_pattern(gk_context *cx, bool is_bad);
void gki_begin_callbacks(const gki_frame *frame);
void gki_stop_on_bad_pattern(gk_context *cx);

#endif
