/* Matching a tree against a pattern with holes. */
#ifndef GK_AST_MATCH_H
#define GK_AST_MATCH_H

#include "ast/substitute.h"

enum { GKI_MAX_HOLES = 32 };

/* Start with `count` at zero. */
typedef struct gki_match {
    size_t count;
    bool by_value; /* a literal matches any checked constant of its value, whatever the type */
    gki_binding holes[GKI_MAX_HOLES];
} gki_match;

bool gki_matches(gki_match *match, const gk_node *pattern, gk_node *node);

/* Matches the items of `pattern` against these, letting one hole take a run of them. */
bool gki_matches_items(gki_match *match, const gk_node *pattern, size_t count, gk_node *const items[]);

/* Whether a hole stands for any number of items. */
bool gki_is_run(const gk_node *hole);

/* What a hole has matched, or NULL. `name` is interned, and has its '$'. */
gk_node *gki_matched(const gki_match *match, const char *name);

#endif
