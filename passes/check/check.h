/* The checker: the one pass that resolves names and types. It gives a new tree in which every expression has a type,
 * every name its declaration, and every constant its value. */
#ifndef GK_PASSES_CHECK_CHECK_H
#define GK_PASSES_CHECK_CHECK_H

#include "ast/substitute.h"

/* Checks a user's module against all of the language's rules, after applying the context's defines. */
gk_node *gki_check(gk_node *module);

/* Resolves a module that a pass has rewritten. It may hold the kinds that exist only between passes. */
gk_node *gki_recheck(gk_node *module);

/* For a checked call of a declared function: what each size and each scalar parameter of the callee is, in the
 * caller's terms. Substituting these in one of the callee's extents gives the extent that the argument must have. */
typedef GKI_ARRAY(gki_binding) gki_bindings;
gki_bindings gki_call_bindings(const gk_node *call);

/* Whether a checked call writes the memory that one of its arguments refers to. */
bool gki_writes_argument(const gk_node *call, size_t index);

/* The extents of a checked call's arguments that are not plainly those that its parameters want. */
typedef struct gki_extent_pair {
    gk_node *argument, *offered, *wanted;
} gki_extent_pair;
typedef GKI_ARRAY(gki_extent_pair) gki_extent_pairs;
gki_extent_pairs gki_extents_to_match(const gk_node *call);

/* The name of the texture that a checked expression is, or is a row or an element of; or NULL. */
const gk_node *gki_indexed_texture(const gk_node *node);

/* The product of an array's extents. */
gk_node *gki_element_count(const gki_type *array);

/* The type that a checked call of a built-in computes in. */
const gki_type *gki_operand_type(const gk_node *call);

/* A struct's field, by name or by position; NULL if there is none. Its offset in bytes is in `value`. */
gk_node *gki_field_named(const gki_type *record, const char *name);
gk_node *gki_field_at(const gki_type *record, size_t position);

/* The type of one of the parts that braces or a constructor give a value; NULL past the last. */
const gki_type *gki_part_type(const gki_type *whole, size_t position);

#endif
