/* The one node shape, and the constructors that the parser and the passes use. <gk/tree.h> lists each kind's children.
 *
 * Only the checker fills in `type`, `decl`, `slot` and the facts among the flags. A rebuilt node keeps them, so they
 * can be stale, and a new node has none: check a tree again before reading them from code that a pass has made. */
#ifndef GK_AST_NODE_H
#define GK_AST_NODE_H

#include "dsl/builtins.h"
#include "support/source.h"

/* Kinds that exist only between passes. */
enum {
    GKI_SEQUENCE = GK_KIND_COUNT, /* statements..., value: an expression that needs statements run first */
    GKI_FOLD,    /* target, identity, term: in a forall, combines the term into the target by `op` or by `name` */
    GKI_VERBATIM /* its name is a line of C */
};

/* In a lowered GK_INDEX, `op` is what happens outside the array: nothing, a gk_boundary, or this. */
enum { GKI_GUARDED = GK_MIRROR + 1 };

enum {
    GKI_MAX_NESTING = 1000, /* in a user's tree */
    GKI_MAX_DEPTH = 5000,   /* in any tree: passes add levels */
    GKI_MAX_NODES = 1 << 26 /* with shared subtrees counted each time */
};

typedef enum gki_flag {
    /* Meaning. */
    GKI_CONST = 1 << 0,
    GKI_SHARED = 1 << 1,
    GKI_FIRST_EXCLUDED = 1 << 2, /* a range's first < i */
    GKI_END_INCLUDED = 1 << 3,   /* a range's i <= end */
    GKI_TEXTURE = 1 << 4,        /* a parameter, which is const too */
    GKI_FRESH = 1 << 5,          /* a fold that replaces its target's value */
    GKI_INSIDE = 1 << 6,         /* an index that is known to be within its extent */
    GKI_ON_HOST = 1 << 7,        /* a leading statement of an entry point that the host runs before any launch */
    GKI_ANY_ORDER = 1 << 15,     /* a reduce or a fold whose function commutes */
    GKI_MEANING = ((1 << 8) - 1) | GKI_ANY_ORDER,

    /* Layout, which equality ignores. */
    GKI_JOINED = 1 << 8,    /* a variable that continues the declaration before it */
    GKI_SPACED = 1 << 9,    /* after an empty line */
    GKI_TRAILING = 1 << 10, /* a comment at the end of a line of code */
    GKI_PARENS = 1 << 11,
    GKI_C_CAST = 1 << 12,    /* (T)x */
    GKI_STEP = 1 << 13,      /* x++ or x-- */
    GKI_GENERATED = 1 << 14, /* a declaration that lowering made */

    /* The checker's facts. */
    GKI_CHECKED = 1 << 16,   /* a module that has passed gki_check */
    GKI_KNOWN = 1 << 17,     /* a scalar constant, whose value is in `value` */
    GKI_USED = 1 << 18,      /* a declaration that is read */
    GKI_ASSIGNED = 1 << 19,  /* a variable that can change after its initialiser, or an array whose elements can */
    GKI_WRITTEN = 1 << 20,   /* a pointer that is written through */
    GKI_ADDRESSED = 1 << 21, /* a variable whose address is taken */
    GKI_GLOBAL = 1 << 22,    /* a constant at the top level */
    GKI_IN_EXTENT = 1 << 23, /* a parameter that an extent or a launch depends on */
    GKI_FACTS = 0xff << 16,

    /* Notes from one lowering pass to a later one. */
    GKI_MAYBE_EMPTY = 1 << 24, /* an index with a boundary mode, into an axis that may have no element */
    GKI_MAY_MISFIT = 1 << 25,  /* a call of a function whose arrays' extents must be guarded */
    GKI_WIDTH_TEST = 1 << 26,  /* an assertion that a 32-bit isize is enough */
    GKI_SQUARE = 1 << 27       /* a kernel whose neighbours in two dimensions do alike work */
} gki_flag;

struct gk_node {
    gk_context *cx;
    const gki_type *type;
    /* What a name or a call refers to. For a function, the list of its sizes; for a generic one, its instance. */
    gk_node *decl;
    const char *name; /* interned. A literal's is its spelling, if it has one */
    gki_value value;
    gki_span span;
    uint32_t size;  /* nodes in the subtree */
    uint32_t count; /* children */
    uint32_t flags;
    uint32_t slot; /* a variable's number within its function; for a function, how many it has */
    uint16_t depth, effects;
    uint8_t kind;
    /* By kind: an operator, a built-in, a literal's scalar, a boundary mode, or a function's or index block's target.
     */
    uint8_t op;
    gk_node *kids[];
};

/* The children of a function, a kernel or a program. */
enum { GKI_GENERICS, GKI_RESULT, GKI_PARAMETERS, GKI_LAUNCH, GKI_BODY };

typedef GKI_ARRAY(gk_node *) gki_nodes;

/* Runs the statement after it for each child. NOLINTBEGIN(bugprone-macro-parentheses): it declares `kid`. */
#define GKI_EACH(kid, node)                                                                                            \
    for (gk_node *const *kid##_at = (node)->kids, *const *kid##_end = kid##_at + (node)->count, *kid;                  \
         kid##_at < kid##_end && (kid = *kid##_at, true); kid##_at++)

/* NOLINTEND(bugprone-macro-parentheses) */

/* Stands for the `count, kids` arguments of a constructor. */
#define GKI_KIDS(...)                                                                                                  \
    sizeof((gk_node *[]){__VA_ARGS__}) / sizeof(gk_node *), (gk_node *[]) { __VA_ARGS__ }

static inline bool gki_present(const gk_node *node) { return node->kind != GK_NOTHING; }
static inline bool gki_known(const gk_node *node) { return node->flags & GKI_KNOWN; }
static inline bool gki_is_entry(const gk_node *node) { return node->kind == GK_KERNEL || node->kind == GK_PROGRAM; }
static inline bool gki_is_callable(const gk_node *node) { return node->kind == GK_FUNCTION || gki_is_entry(node); }
static inline bool gki_is_op(const gk_node *node, int kind, int op) { return node->kind == kind && node->op == op; }
static inline bool gki_calls(const gk_node *node, gki_builtin builtin) { return gki_is_op(node, GK_CALL_OF, builtin); }
static inline bool gki_is_hint(const gk_node *node) {
    return gki_calls(node, GKI_UNROLL) || gki_calls(node, GKI_VECTORIZE);
}
static inline bool gki_declares_variable(const gk_node *node) {
    return node->kind >= GK_PARAMETER && node->kind <= GK_SIZE;
}
static inline gki_rule gki_rule_of(const gk_node *node) {
    return node->kind == GK_CALL_OF ? gki_builtins[node->op].rule : GKI_RULE_NONE;
}
static inline bool gki_writes_through(const gk_node *decl) {
    return decl->flags & GKI_WRITTEN || (decl->flags & GKI_ASSIGNED && gki_is_array(decl->type));
}
static inline bool gki_is_texture(const gk_node *node) {
    return node->kind == GK_NAME && node->decl && node->decl->flags & GKI_TEXTURE;
}
static inline gk_node *gki_last(const gk_node *node) { return node->kids[node->count - 1]; }

/* A node like `model` with these children. Lists are spliced, and the size and the depth are capped.
 * Whoever makes a node may still set its fields, until it is used as a child. */
gk_node *gki_rebuild(const gk_node *model, size_t count, gk_node *const kids[]);
gk_node *gki_make(gk_context *cx, int kind, size_t count, gk_node *const kids[]);
gk_node *gki_make_named(gk_context *cx, int kind, const char *name, size_t count, gk_node *const kids[]);
gk_node *gki_clone(const gk_node *node);
gk_node *gki_with_kid(gk_node *node, size_t index, gk_node *kid);
gk_node *gki_with_name(gk_node *node, const char *name); /* interned */
gk_node *gki_with_flags(const gk_node *node, uint32_t flags);

/* Works out the effects again, after `op` or `decl` has been set. */
gk_node *gki_seal(gk_node *node);

gk_node *gki_nothing(gk_context *cx);
gk_node *gki_list(gk_context *cx, const gki_nodes *items);
gk_node *gki_block(gk_context *cx, const gki_nodes *statements);
gk_node *gki_name(gk_context *cx, const char *name);
gk_node *gki_reference(gk_node *decl);
gk_node *gki_literal(gk_context *cx, gk_type scalar, gki_value value);
gk_node *gki_int(gk_context *cx, int64_t value);
gk_node *gki_string_literal(gk_context *cx, const char *text);
gk_node *gki_unary(gki_operator op, gk_node *operand);
gk_node *gki_binary(gki_operator op, gk_node *left, gk_node *right);
gk_node *gki_select(gk_node *condition, gk_node *then, gk_node *otherwise);
gk_node *gki_index(gk_node *array, gk_node *index);
gk_node *gki_field(gk_node *whole, const char *name);
gk_node *gki_call(gk_context *cx, const char *name, size_t count, gk_node *const arguments[]);
gk_node *gki_builtin_call(gk_context *cx, gki_builtin builtin, size_t count, gk_node *const arguments[]);
gk_node *gki_assign(gki_operator op, gk_node *target, gk_node *value);
gk_node *gki_if(gk_node *condition, gk_node *then);
gk_node *gki_range(const char *name, gk_node *first, gk_node *end);

/* `for (isize i = first; i < end; i++) body` over a half-open range. */
gk_node *gki_loop(gk_node *range, gk_node *body);

/* `value` may be NULL. */
gk_node *gki_variable(gk_context *cx, const gki_type *type, const char *name, gk_node *value);

/* `a && b`, where either may be NULL for true. */
gk_node *gki_and(gk_node *a, gk_node *b);

/* The syntax that names a type. */
gk_node *gki_type_node(gk_context *cx, const gki_type *type);

/* The value as `type`: a cast, unless it has that type already. */
gk_node *gki_convert(gk_node *value, const gki_type *type);

/* A constant of any number type, spread over a vector's lanes. */
gk_node *gki_number(gk_context *cx, const gki_type *type, gki_value value);

/* The value that a variable of a number or struct type starts with. */
gk_node *gki_zero(gk_context *cx, const gki_type *type);

/* A type as users write it, for messages. */
const char *gki_type_text(gk_context *cx, const gki_type *type);

#endif
