/* How a forall's iterations use the memory outside it: whether they may meet, and so what its writes mean. */
#ifndef GK_PASSES_ANALYSIS_FORALL_H
#define GK_PASSES_ANALYSIS_FORALL_H

#include "passes/analysis/ranges.h"

typedef struct gki_access {
    gk_node *place;  /* the whole of `a[i][j].x` */
    gk_node *writer; /* the assignment or the call; NULL for a read */
    const gki_fact *facts;
    int rank; /* how many subscripts are known, those of fields included */
    const gki_poly *subscripts[GKI_MAX_RANK];
    bool is_flat;
} gki_access;

typedef enum gki_sharing {
    GKI_ONLY_READ,
    GKI_OWNED,     /* no two iterations write one element */
    GKI_SCATTERED, /* they may, with `=`, and one wins */
    GKI_COMBINED,  /* they may, all with one operator that commutes */
    GKI_GATHERED   /* the same, and each write's place is the same in every iteration */
} gki_sharing;

/* One variable or array from outside. */
typedef struct gki_use {
    gk_node *decl;
    GKI_ARRAY(gki_access) reads, writes;
    gki_sharing sharing;
    bool needs_snapshot;  /* a read could meet another iteration's write */
    gk_node *requirement; /* what the host must check for it to be owned; or NULL */
} gki_use;

typedef GKI_ARRAY(gki_use) gki_uses;

/* Analyses a forall that `walk` has just reached, and reports what breaks the language's rules. */
gki_uses gki_analyse_forall(gki_walk *walk, gk_node *forall);

void gki_check_foralls(gk_node *program);

/* overlap.c. Whether two accesses are certain not to touch one element from different iterations. If `requirement`
 * is given, conditions that the host can check may be added to it to make that so. */
bool gki_never_meet(const gki_walk *walk, const gk_node *ranges, const gki_access *a, const gki_access *b,
                    gk_node **requirement);

/* order.c. Reports a read on a path that has already written the same array. */
void gki_check_read_order(const gki_uses *uses, gk_node *forall);

#endif
