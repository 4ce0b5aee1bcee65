/* Foralls whose iterations hold long reductions. An iteration is called a row, whichever way it runs in memory. */
#ifndef GK_PASSES_LOWER_SCHEDULES_ROWS_H
#define GK_PASSES_LOWER_SCHEDULES_ROWS_H

#include "passes/lower/passes.h"

/* How the threads that share a row run one of its statements. */
typedef enum gki_row_role {
    GKI_BY_ALL,     /* it changes only the row's own variables, of which each thread has a copy */
    GKI_BY_LEADER,  /* it changes only what is outside the row */
    GKI_SHARED_SUM, /* a variable whose value is a reduction, of which each thread takes some terms */
    GKI_SHARED_LOOP /* a counted loop whose trips are independent */
} gki_row_role;

typedef struct gki_row_step {
    gki_row_role role;
    gk_node *statement;
    gk_node *ranges; /* of what is shared */
} gki_row_step;

typedef struct gki_rows {
    GKI_ARRAY(gki_row_step) steps;
    size_t sums, loops;
    bool by_columns; /* neighbouring rows, rather than neighbouring terms, are neighbours in memory */
    bool is_ragged;  /* rows differ in their ranges */
    gk_node *terms;  /* for the host: how many a row has, on average; or NULL if that is unknown */
} gki_rows;

/* Takes a list of statements apart. False if it has no long reduction, or if threads cannot share it. */
bool gki_split_rows(gki_lowering *l, gk_node *ranges, gk_node *body, gki_rows *rows);

#endif
