/* The language's types and its rules of promotion. Numbers are static, so equal ones have equal addresses. */
#ifndef GK_DSL_TYPES_H
#define GK_DSL_TYPES_H

#include <gk/tree.h>

/* Two scalars exist only in source: isize, and the floating value that has no width yet. */
enum { GKI_ISIZE = GK_OPAQUE + 1, GKI_UNSIZED, GKI_SCALAR_COUNT };

enum { GKI_MAX_RANK = 8 };

typedef enum gki_type_kind {
    GKI_MISTAKE, /* of an expression that has been reported: it fits everywhere, so that it is reported once */
    GKI_VOID,
    GKI_TEXT,
    GKI_NUMBER,
    GKI_RECORD,
    GKI_ARRAY_OF,
    GKI_POINTER_TO
} gki_type_kind;

typedef struct gki_type {
    const char *name; /* not of arrays and pointers */
    gki_type_kind kind;
    gk_type scalar; /* of a number */
    int lanes;      /* of a number: 1, or a vector's count */
    size_t size, alignment;
    gk_node *decl;                  /* of a struct */
    const struct gki_type *element; /* of an array, whose elements are its rows, or a pointer */
    gk_node *extent;                /* of an array */
    gk_boundary boundary;           /* of an array */
    bool is_const;                  /* of what a pointer points to */
} gki_type;

extern const gki_type gki_mistake_type, gki_void_type, gki_text_type;

const gki_type *gki_vector(gk_type scalar, int lanes);
static inline const gki_type *gki_scalar(gk_type scalar) { return gki_vector(scalar, 1); }

/* A number by any of its spellings, with `real` meaning the given scalar; or NULL. */
const gki_type *gki_number_named(const char *name, gk_type real);

static inline bool gki_is_number(const gki_type *type) { return type->kind == GKI_NUMBER; }
static inline bool gki_is_scalar(const gki_type *type) { return type->kind == GKI_NUMBER && type->lanes == 1; }
static inline bool gki_is_vector(const gki_type *type) { return type->kind == GKI_NUMBER && type->lanes > 1; }
static inline bool gki_is_array(const gki_type *type) { return type->kind == GKI_ARRAY_OF; }
static inline bool gki_is_pointer(const gki_type *type) { return type->kind == GKI_POINTER_TO; }
static inline bool gki_is_reference(const gki_type *type) { return type->element != NULL; }

/* These hold for vectors too. bool is an integer, and unsigned. */
bool gki_is_floating(const gki_type *type);
bool gki_is_integer(const gki_type *type);
bool gki_is_unsigned(const gki_type *type);

/* An array's innermost elements. Any other type is its own. */
const gki_type *gki_leaf(const gki_type *type);
int gki_rank(const gki_type *type);

/* Arrays are the same if their elements are: extents are compared at the call. */
bool gki_same_type(const gki_type *a, const gki_type *b);

/* The type that a number is computed in: int for the narrow integers, float for half. */
const gki_type *gki_promoted(const gki_type *type);

/* The type that two numbers are computed in, or NULL for vectors of different lengths. */
const gki_type *gki_common_type(const gki_type *a, const gki_type *b);

/* The same lanes with another scalar. */
static inline const gki_type *gki_with_scalar(const gki_type *type, gk_type scalar) {
    return gki_vector(scalar, type->lanes);
}

/* The public code of a number or a struct. */
gk_type gki_type_code(const gki_type *type);

/* The spelling of a boundary mode. */
const char *gki_boundary_name(gk_boundary boundary);

#endif
