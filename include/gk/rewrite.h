/* Quotation, matching and rewriting. Each gives a new tree and leaves the old one as it is.
 *
 * A pattern is gk text with holes: $x. A hole stands for an expression, a statement ($s;), a type, a range, a
 * parameter, or a name that is declared, called or a field. Holes take nodes, never text. */
#ifndef GK_REWRITE_H
#define GK_REWRITE_H

#include <gk/tree.h>

/* Quotation:  GK_STMT(cx, "$y[$i] = $v;", {"y", y}, {"i", i}, {"v", v})
 *
 * A list is spliced, and a function that is called through a hole is inlined. The text's free names bind where the
 * result is placed. What the text declares is renamed if it would capture a name in a value.
 * Several statements or declarations give a list. */

/* Arrays of these end with {0}. */
typedef struct gk_binding {
    const char *name;
    gk_node *value;
} gk_binding;

GK_API gk_node *gk_quote_expression(gk_context *cx, const char *text, const gk_binding holes[]);
GK_API gk_node *gk_quote_statements(gk_context *cx, const char *text, const gk_binding holes[]);
GK_API gk_node *gk_quote_declarations(gk_context *cx, const char *text, const gk_binding holes[]);

#define GK_EXPR(cx, ...) GK_WITH_ARRAY(gk_quote_expression, gk_binding, cx, __VA_ARGS__, {0})
#define GK_STMT(cx, ...) GK_WITH_ARRAY(gk_quote_statements, gk_binding, cx, __VA_ARGS__, {0})
#define GK_DECL(cx, ...) GK_WITH_ARRAY(gk_quote_declarations, gk_binding, cx, __VA_ARGS__, {0})
#define GK_WITH_ARRAY(function, type, first, text, ...) function(first, text, (type[]){__VA_ARGS__})

/* A name that nothing in the context has had so far: `stem`, or `stem_2` and so on. */
GK_API gk_node *gk_fresh_name(gk_context *cx, const char *stem);

/* Replaces free variables, all at once, and never captures:  GK_SUBSTITUTE(body, {"i", next}) */
GK_API gk_node *gk_substitute(gk_node *tree, const gk_binding variables[]);
#define GK_SUBSTITUTE(tree, ...) gk_substitute(tree, (gk_binding[]){__VA_ARGS__, {0}})

/* Matching:  if (GK_MATCH(node, "pow($x, $n)", {"x", &x}, {"n", &n})) ...
 *
 * A pattern that ends in ';' or '}' is of statements. A repeated hole matches equal subtrees. A hole whose name ends
 * in '_', or that is alone in a block, matches any number of items as a list.
 * A bad pattern gives false and a message, and fails the gk_visit or the rewrite that it is used in. */

/* Arrays of these end with {0}. */
typedef struct gk_capture {
    const char *name;
    gk_node **value;
} gk_capture;

GK_API bool gk_match(gk_node *node, const char *pattern, const gk_capture captures[]);
#define GK_MATCH(node, ...) GK_WITH_ARRAY(gk_match, gk_capture, node, __VA_ARGS__, {0})

/* Callbacks. `rewriter` gives a node's replacement or the node itself; NULL fails the rewrite. */
typedef gk_node *gk_rewriter(gk_node *node, void *data);

/* Applies it to every node once, children first. A module is checked first, so that the callback can read types. */
GK_API gk_node *gk_rewrite(gk_node *tree, gk_rewriter *rewriter, void *data);

/* Applies it to the node's children only: the step of a top-down pass. */
GK_API gk_node *gk_rewrite_children(gk_node *node, gk_rewriter *rewriter, void *data);

/* Rules. */

/* Sees what a rule has matched: gk_bound(holes, "x") is $x. */
typedef bool gk_guard(const gk_binding holes[], void *data);
GK_API gk_node *gk_bound(const gk_binding holes[], const char *name);

typedef struct gk_rule {
    const char *from, *to;
    gk_guard *guard; /* may be NULL */
    void *data;
} gk_rule;

/* Applies rules, children first, until none does. Rules that never settle are an error. A match is skipped if it
 * would drop, repeat or reorder an expression that has an effect. A module is checked first. */
GK_API gk_node *gk_apply_rules(gk_node *tree, size_t count, const gk_rule rules[]);
#define GK_APPLY_RULES(tree, ...)                                                                                      \
    gk_apply_rules(tree, sizeof((gk_rule[]){__VA_ARGS__}) / sizeof(gk_rule), (gk_rule[]){__VA_ARGS__})

/* Ready-made rewrites. Each takes a module or one declaration, and gives a checked module. See also gk_retype. */

/* Removes a scalar parameter or a size, and puts a constant in its place. NULL for `owner` means every entry point
 * that has it. */
GK_API gk_node *gk_specialize(gk_node *tree, const char *owner, const char *parameter, gk_node *value);

/* Replaces the calls of a function, or of all if `function` is NULL, by its body. A call stays where its body cannot
 * stand. A function that is no longer called is removed. */
GK_API gk_node *gk_inline(gk_node *tree, const char *function);

/* Writes out each `for` loop that runs a constant number of times, at most `limit`, and has no break or continue. */
GK_API gk_node *gk_unroll(gk_node *tree, int limit);

/* Renames the variables, the function or the type of this name. `to` must not be in use. */
GK_API gk_node *gk_rename(gk_node *tree, const char *from, const char *to);

/* Folds constants and applies identities. No value changes, be it a NaN, an infinity or a signed zero. */
GK_API gk_node *gk_simplify(gk_node *tree);

/* Replaces each diff(e, x) by the code that works it out, and keeps only what the entry points use. */
GK_API gk_node *gk_differentiate(gk_node *tree);

#endif
