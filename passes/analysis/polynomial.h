/* Integer polynomials over atoms: the form in which range analysis holds indices and bounds.
 *
 * Polynomials are interned, so equal ones have equal addresses. NULL is "unknown", and passes through everything. */
#ifndef GK_PASSES_ANALYSIS_POLYNOMIAL_H
#define GK_PASSES_ANALYSIS_POLYNOMIAL_H

#include "ast/node.h"

enum { GKI_MAX_DEGREE = 4, GKI_MAX_TERMS = 12 };

typedef struct gki_poly gki_poly;

/* Says that `nonnegative` >= 0 wherever each `given` that is set is >= 0. */
typedef struct gki_fact {
    const gki_poly *nonnegative, *given[2];
    const struct gki_fact *next;
} gki_fact;

/* An integer that the analysis does not look inside: a variable, a quotient, a load. */
typedef struct gki_atom {
    unsigned order;                /* later than those that its facts mention */
    bool varies;                   /* between the iterations or threads of the region being walked */
    gk_node *on_host;              /* an expression for it that the host can work out before the region; or NULL */
    const gki_poly *lower, *upper; /* inclusive; either may be NULL */
    const gki_fact *facts;
    int64_t most; /* if not 0, its type or the call keeps it from -most - 1 to this */
} gki_atom;

typedef struct gki_term {
    const gki_atom *atoms[GKI_MAX_DEGREE]; /* latest first, then NULLs */
    int64_t coefficient;
} gki_term;

struct gki_poly {
    gk_context *cx;
    size_t count;
    gki_term terms[GKI_MAX_TERMS]; /* those with the latest atoms first. Only `count` of them exist */
};

const gki_poly *gki_poly_constant(gk_context *cx, int64_t value);
const gki_poly *gki_poly_atom(gk_context *cx, const gki_atom *atom);
const gki_poly *gki_poly_add(const gki_poly *a, const gki_poly *b);
const gki_poly *gki_poly_sub(const gki_poly *a, const gki_poly *b);
const gki_poly *gki_poly_mul(const gki_poly *a, const gki_poly *b);
const gki_poly *gki_poly_scale(const gki_poly *a, int64_t factor);
const gki_poly *gki_poly_offset(const gki_poly *a, int64_t amount);

bool gki_poly_is_constant(const gki_poly *a, int64_t *value);

/* Writes `a` as `*factor * atom + *rest`, where the rest does not hold the atom. */
void gki_poly_split(const gki_poly *a, const gki_atom *atom, const gki_poly **factor, const gki_poly **rest);

/* The latest atom that varies, or NULL. */
const gki_atom *gki_poly_varying(const gki_poly *a);

/* An expression in 64 bits, or NULL unless the host can work out every atom. */
gk_node *gki_poly_on_host(const gki_poly *a);

#endif
