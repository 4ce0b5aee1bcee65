/* Replacing names by trees without capture, and inventing names. */
#ifndef GK_AST_SUBSTITUTE_H
#define GK_AST_SUBSTITUTE_H

#include "ast/walk.h"

/* A set of names that are taken. Start with {.cx = cx}. */
typedef struct gki_names {
    gk_context *cx;
    gki_map taken;
} gki_names;

/* Takes every name that the tree declares or uses. */
void gki_take_names(gki_names *names, gk_node *tree);

/* Takes `stem` or, if it is not free, `stem_2`, `stem_3` and so on. */
const char *gki_fresh(gki_names *names, const char *stem);

typedef struct gki_binding {
    const char *name;
    gk_node *value;
} gki_binding;

/* Stands for the `count, bindings` arguments. */
#define GKI_BINDINGS(...)                                                                                              \
    sizeof((gki_binding[]){__VA_ARGS__}) / sizeof(gki_binding), (gki_binding[]) { __VA_ARGS__ }

/* Replaces free variables. A declaration in `tree` that would capture a name in a value is renamed.
 *
 * A name that starts with '$' is a hole, and is replaced wherever a name can stand: as an expression, a statement or
 * an item of a list; as a type; and, by a value that is itself a name, as a declared name, a field or a callee. */
gk_node *gki_substitute(gk_node *tree, size_t count, const gki_binding bindings[]);

/* The same for a user's bindings: each new node's shape is checked. If `avoid` is given, the tree's declarations take
 * names that are free in it, so that they hide nothing where the result is placed. */
gk_node *gki_instantiate_pattern(gk_node *tree, size_t count, const gki_binding bindings[], gki_names *avoid);

static inline bool gki_is_hole(const gk_node *node) {
    return node->name && node->name[0] == '$' && node->kind != GK_STRING && node->kind != GK_IMPORT;
}

/* The node under another name. */
gk_node *gki_renamed(gk_node *node, const char *name);

#endif
