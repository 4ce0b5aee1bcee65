/* The lowering passes, in the order in which lower.c runs them. Each takes a checked module. */
#ifndef GK_PASSES_LOWER_PASSES_H
#define GK_PASSES_LOWER_PASSES_H

#include "parser/parser.h"
#include "passes/check/check.h"
#include "passes/flatten.h"
#include "passes/lower/lower.h"
#include "support/text.h"

gk_node *gki_prepare(gki_lowering *l, gk_node *module);
gk_node *gki_differentiate(gki_lowering *l, gk_node *module);
gk_node *gki_index_arrays(gki_lowering *l, gk_node *module);
gk_node *gki_hoist_reductions(gki_lowering *l, gk_node *module);
gk_node *gki_place_scalars(gki_lowering *l, gk_node *module);
gk_node *gki_test_width(gki_lowering *l, gk_node *module);
gk_node *gki_prove_bounds(gki_lowering *l, gk_node *module);
gk_node *gki_lower_textures(gki_lowering *l, gk_node *module);
gk_node *gki_inline_steps(gki_lowering *l, gk_node *module);
gk_node *gki_schedule_stencils(gki_lowering *l, gk_node *module);
gk_node *gki_alternate_buffers(gki_lowering *l, gk_node *module);
gk_node *gki_split_stencils(gki_lowering *l, gk_node *module);
gk_node *gki_fuse(gki_lowering *l, gk_node *module);
gk_node *gki_elect_writers(gki_lowering *l, gk_node *module);
gk_node *gki_resolve_sharing(gki_lowering *l, gk_node *module);
gk_node *gki_schedule(gki_lowering *l, gk_node *module);
gk_node *gki_lift_kernels(gki_lowering *l, gk_node *module);
gk_node *gki_guard_everything(gki_lowering *l, gk_node *module);
gk_node *gki_expand(gki_lowering *l, gk_node *module);
gk_node *gki_help_vectoriser(gki_lowering *l, gk_node *module);
gk_node *gki_watch_arithmetic(gki_lowering *l, gk_node *module);

/* widths.c: gives every floating literal of a checked declaration its width, so that code can be moved. */
gk_node *gki_settle_widths(gk_node *decl);

/* unshadow.c: renames each local of a checked function that hides a visible name. `hidden` holds the constants. */
gk_node *gki_unshadow(gki_lowering *l, gk_node *callable, const gki_map *constants);
gki_map gki_constant_names(gk_node *module);

/* notes.c: a line for `gkc bench` about a statement. It names the schedule that the statement got ("streamed in wide
 * accesses"), or says what stood in the way of a faster one that was close ("not blocked in time: ..."). */
GKI_PRINTF(3) void gki_note(gki_lowering *l, const gk_node *statement, const char *format, ...);

/* expand.c: an index of `type` sent through GK_CLAMP, GK_WRAP or GK_MIRROR. */
gk_node *gki_apply_boundary(gki_lowering *l, gk_boundary mode, gk_node *index, const gki_type *type, gk_node *extent);

/* expand.c: makes a marked subscript's index, and its axis's extent, signed. Gives the index's type. */
const gki_type *gki_signed_subscript(const gk_node *place, gk_node **index, gk_node **extent);

/* sharing.c: statements that declare the name `copy` as a copy of a declared array. */
gk_node *gki_take_snapshot(gki_lowering *l, gk_node *array, gk_node *copy);

/* lower.c: what several passes need. */
gk_node *gki_fresh_name(gki_lowering *l, const char *stem);

/* Adds a declaration to the module under a fresh name, once for each `key`. Gives a node with that name. */
gk_node *gki_add_helper(gki_lowering *l, const char *key, gk_node *decl);
gk_node *gki_find_helper(gki_lowering *l, const char *key);

/* A kernel that is launched where it stands. Without ranges it has one thread. */
gk_node *gki_kernel_in_place(const char *name, gk_node *ranges, gk_node *body);

/* An array's outermost extent, as a number if it is a constant. */
gk_node *gki_extent_of(const gki_type *array);

/* A parameter that can take the variable `decl`, with no boundary mode. */
gk_node *gki_parameter_for(const gk_node *decl, const char *name, bool is_written);

/* A local array of a program, with the extents of `shape`, or one element if that is no array. */
gk_node *gki_scratch(gk_context *cx, const char *name, const gki_type *shape);

/* For a half-open range: how many values it has, never negative. For a list: the same of its points. */
gk_node *gki_range_count(gk_node *range);
gk_node *gki_point_count(gk_node *ranges);

/* The count if it is a constant, else -1. */
int64_t gki_constant_count(const gk_node *ranges);

/* monoid.c: how terms are combined. */
typedef struct gki_monoid {
    const gki_type *type;
    gk_node *identity;
    gki_operator op;      /* or */
    const char *function; /* a built-in's or a declared one's name */
    bool any_order;
} gki_monoid;

/* Of a checked reduction or scan other than argmin and argmax, or of a fold. */
gki_monoid gki_monoid_of(const gk_node *node);
gk_node *gki_combine(const gki_monoid *monoid, gk_node *a, gk_node *b);
gk_node *gki_accumulate(const gki_monoid *monoid, gk_node *target, gk_node *term);
gk_node *gki_fold(const gki_monoid *monoid, gk_node *target, gk_node *term);

/* argmin or argmax over a generator, as a reduce over pairs. */
gk_node *gki_reduce_to_position(gki_lowering *l, gk_node *call);

/* A template with the holes $T, $identity and $combine(a, b), and others. */
gk_node *gki_monoid_fragment(const gki_monoid *monoid, const char *path, const char *name, size_t count,
                             const gki_binding bindings[]);

/* Whether its form alone shows that: it is made of sizes and constants. */
bool gki_is_never_negative(const gk_node *node);

/* `assert(condition, "message")`. */
gk_node *gki_assertion(gk_node *condition, const char *message);

/* For an expression that moves to where a local constant in it is not yet declared. */
gk_node *gki_without_local_constants(gk_node *expression);

#endif
