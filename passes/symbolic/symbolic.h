/* What the rewrites of <gk/rewrite.h> share with each other, with the checker and with lowering. */
#ifndef GK_PASSES_SYMBOLIC_SYMBOLIC_H
#define GK_PASSES_SYMBOLIC_SYMBOLIC_H

#include "ast/match.h"
#include "ast/shape.h"
#include "parser/parser.h"
#include "passes/check/check.h"
#include "passes/flatten.h"
#include "support/text.h"

#include <gk/rewrite.h>

/* quote.c: a user's pattern. It is a list of statements if it ends in ';' or '}', and otherwise an expression. */
gk_node *gki_user_pattern(gk_context *cx, const char *origin, const char *text);

/* How often a variable or a hole is named. */
size_t gki_count_uses(const gk_node *tree, const char *name);

/* rules.c: whether a child stands where a statement does. A list's items count as such. */
bool gki_is_statement_place(const gk_node *parent, size_t index);

/* inline.c: whether the code may assign a variable of this name, or take its address. It need not be checked. */
bool gki_may_change(gk_node *code, const char *name);

/* The body of `function` in place of `call`: an expression, a sequence or, with no result, a block. What it declares
 * is fresh in `names`. NULL if the body needs statements and `is_confined`. `sizes` binds the function's sizes. */
gk_node *gki_inline_call(gki_names *names, gk_node *function, gk_node *call, gki_bindings sizes, bool is_confined);

/* Whether no statement can be run in the middle of this checked node. */
bool gki_confines(const gk_node *node);

/* diff.c: reports each diff of a checked function that cannot be worked out. */
void gki_check_derivatives(gk_node *callable);
bool gki_is_diff(gk_node *node, void *data);

/* simplify.c */

typedef enum gki_operands { GKI_NUMBERS, GKI_INTEGERS, GKI_FLOATS, GKI_TRUTHS } gki_operands;

/* Every hole but the condition $c must have the one type that the operation computes in. */
typedef struct gki_identity {
    const char *from, *to;
    gki_operands operands;
} gki_identity;

/* Ends with {0}. */
extern const gki_identity gki_identities[];

/* Simplifies a checked module. If `derivatives`, then only the expressions that are marked GKI_GENERATED. */
gk_node *gki_simplify(gk_node *module, bool derivatives);

#endif
