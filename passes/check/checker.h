/* What the checker's files share. A mistake is reported and gives gki_mistake_type, and checking goes on. */
#ifndef GK_PASSES_CHECK_CHECKER_H
#define GK_PASSES_CHECK_CHECKER_H

#include "passes/check/check.h"
#include "support/text.h"

/* A top-level declaration. It is checked when it is first needed, so declarations come in any order. */
typedef struct gki_global {
    gk_node *source, *checked;
    bool in_progress;
    int height;        /* the levels of code in it and in all that it uses */
    gki_map instances; /* of a generic, by their names */
} gki_global;

typedef struct gki_type_binding {
    const char *name;
    const gki_type *type;
} gki_type_binding;

/* The state within one top-level declaration. */
typedef struct gki_scope {
    const gk_node *owner;
    const gki_type_binding *types; /* one for each of the owner's generics */
    gki_map variables;
    GKI_ARRAY(gki_binding) hidden; /* what each declared name meant before */
    size_t block_start;            /* where the innermost block's part of `hidden` starts */
    uint32_t slots;
    const gki_type *result;
    const gk_node *launch; /* of the kernel that this code is in */
    bool on_host;          /* in a program, outside any forall, generator or launch */
    bool in_forall;
    bool elementwise; /* operators apply to each element of an array, which otherwise is a pointer */
    bool unreached;   /* under a constant condition that is false */
    int loops;        /* inside the innermost forall */
} gki_scope;

typedef struct gki_checker {
    gk_context *cx;
    bool strict; /* the tree is a user's */
    gki_map constants, definitions;
    gki_nodes declarations;
    gki_scope *scope;
    gk_type real;
    int depth, deepest;
    size_t instance_count;
    gki_nodes callables; /* checked, instances included, callees first */
} gki_checker;

/* module.c */
gk_node *gki_need_global(gki_checker *c, gki_global *global, gki_span use);
gk_node *gki_instantiate(gki_checker *c, gki_global *generic, const gki_type_binding types[], gki_span use);
void gki_descend(gki_checker *c, const gk_node *node);

/* scope.c */
size_t gki_open_block(gki_checker *c);
void gki_close_scope(gki_checker *c, size_t outer);
gk_node *gki_declare_name(gki_checker *c, gk_node *decl, const gki_type *type);
gk_node *gki_check_name(gki_checker *c, gk_node *name);
const gki_type *gki_lookup_type(gki_checker *c, const char *name, gki_span use);
void gki_suggest_definition(gki_checker *c, const char *name, bool type_wanted);

/* declaration.c */
gk_node *gki_check_type(gki_checker *c, gk_node *type);
gk_node *gki_check_variable(gki_checker *c, gk_node *variable);
gk_node *gki_check_ranges(gki_checker *c, gk_node *ranges);
gk_node *gki_check_launch(gki_checker *c, gk_node *launch);
gk_node *gki_check_struct(gki_checker *c, gk_node *record);
gk_node *gki_check_callable(gki_checker *c, gk_node *callable);

/* statement.c */
gk_node *gki_check_statement(gki_checker *c, gk_node *statement);
gk_node *gki_check_statements(gki_checker *c, gk_node *parent);

/* expression.c */
gk_node *gki_check_expression(gki_checker *c, gk_node *expression);
gk_node *gki_check_in_mode(gki_checker *c, gk_node *expression, bool elementwise);
gk_node *gki_check_condition(gki_checker *c, gk_node *condition);
gk_node *gki_check_integer(gki_checker *c, gk_node *expression, const char *role);
GKI_PRINTF(3) const gki_type *gki_mistake(gki_checker *c, const gk_node *at, const char *format, ...);
const gki_type *gki_binary_type(gki_checker *c, const gk_node *at, gki_operator op, const gki_type *left,
                                const gki_type *right);
void gki_check_divisor(gki_checker *c, gki_operator op, const gki_type *type, const gk_node *divisor);

/* A copy of `model` with checked children, to be given its type. */
gk_node *gki_checked_copy(const gk_node *model, size_t count, gk_node *const kids[]);
bool gki_has_mistaken_kid(const gk_node *node);

/* conversion.c */
bool gki_check_converts(gki_checker *c, const gk_node *at, const gki_type *from, const gki_type *to);
gk_node *gki_check_initialiser(gki_checker *c, gk_node *value, const gki_type *type);
bool gki_check_passes(gki_checker *c, const gk_node *value, const gki_type *to, bool writable);
bool gki_check_same_shape(gki_checker *c, const gk_node *at, const gki_type *a, const gki_type *b);
const gki_type *gki_array_type(gk_context *cx, const gki_type *element, gk_node *extent, gk_boundary boundary);
const gki_type *gki_pointer_type(gk_context *cx, const gki_type *element, bool is_const);

/* An operand's type, or its elements' where operators apply to each. */
const gki_type *gki_value_type(const gki_checker *c, const gk_node *operand);

/* The type of an operation that gives `leaf` for each element of whichever of its operands are arrays. */
const gki_type *gki_spread(gki_checker *c, const gk_node *operation, const gki_type *leaf);

/* Whether a place, or the memory that a pointer or an array refers to, may be written. */
bool gki_is_place(const gk_node *expression);
bool gki_is_writable(const gk_node *place);
bool gki_is_writable_through(const gk_node *reference);
void gki_mark_written(const gk_node *place, bool through);

/* call.c and builtin.c */
gk_node *gki_check_call(gki_checker *c, gk_node *call, bool is_statement);
gk_node *gki_check_builtin(gki_checker *c, gk_node *call, gki_builtin builtin);
gk_node *gki_check_arguments(gki_checker *c, gk_node *call, bool elementwise);

/* reduction.c */
gk_node *gki_check_reduction(gki_checker *c, gk_node *call, gki_builtin builtin);

/* textures.c */
void gki_check_texture(gki_checker *c, gk_node *decl, const gki_type *type);
const gki_type *gki_texel_type(gki_checker *c, const gk_node *call);

/* The rules that need a whole checked function: textures.c, effects.c and uniformity.c */
void gki_check_texture_uses(gk_node *callable);
void gki_check_effects(gk_node *callable);
void gki_check_uniformity(gk_node *kernel);

#endif
