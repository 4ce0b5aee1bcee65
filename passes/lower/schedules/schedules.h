/* Schedules: the ways in which a forall or a scan becomes kernels.
 *
 * A schedule fills a template in the .gk file beside it. A template is plan code in which `kernel name() ... { }` is a
 * statement: it is launched where it stands, and sees the variables around it. Its own subscripts are not guarded. */
#ifndef GK_PASSES_LOWER_SCHEDULES_SCHEDULES_H
#define GK_PASSES_LOWER_SCHEDULES_SCHEDULES_H

#include "passes/lower/passes.h"

/* A forall whose iterations are independent, taken apart. */
typedef struct gki_forall {
    gki_lowering *l;
    const gk_node *program, *source;
    gk_node *ranges;
    gk_node *body;  /* one iteration, as a list of statements. A fold is an update of `total` */
    gk_node *count; /* of iterations, for the host */

    /* Set if it folds. Several folds share one total, a struct. */
    gk_node *total;
    gki_monoid monoid;
    gk_node *store; /* statements that take the total of all iterations, under the same name, to the targets */
} gki_forall;

/* What becomes of each prefix of a scan: `work` is run with two names declared. */
typedef struct gki_scan_reader {
    gk_node *index, *value, *work;
    gk_node *checks; /* for the host, before the scan */
} gki_scan_reader;

/* scan_reader.c: whether the scan at `*at` in a block can do the work of the forall after it. If so `*at` moves there.
 */
bool gki_find_scan_reader(gki_lowering *l, const gk_node *program, const gk_node *block, size_t *at,
                          gki_scan_reader *reader);

/* Each gives statements for the plan, or NULL if it does not apply. */
gk_node *gki_histogram_schedule(gki_forall *forall);
gk_node *gki_rows_schedule(gki_forall *forall);
gk_node *gki_stream_schedule(gki_forall *forall);
gk_node *gki_cpu_schedule(gki_forall *forall);
gk_node *gki_plain_schedule(gki_forall *forall);
gk_node *gki_scan_schedule(gki_lowering *l, const gk_node *program, gk_node *assign, const gki_scan_reader *reader);
bool gki_can_tune_scan(const gki_lowering *l, const gk_node *assign);
gk_node *gki_plain_scan(gki_lowering *l, const gk_node *program, gk_node *assign);

/* schedule.c: the plan of the first later schedule that applies, for the sizes that do not suit `declined`. */
gk_node *gki_schedule_after(const gki_forall *forall, gk_node *(*declined)(gki_forall *forall));

/* forall.c */
gki_forall gki_open_forall(gki_lowering *l, const gk_node *program, gk_node *source);

/* A name for one of the forall's kernels. */
gk_node *gki_kernel_name(const gki_forall *forall, const char *role);

/* A variable that counts through the iterations in order: the forall's own, if it has just one, which starts at 0. */
gk_node *gki_flat_index(const gki_forall *forall);

/* `body`, after declarations of those of the first `count` range variables that it uses, from their flat index. */
gk_node *gki_with_indices(const gki_forall *forall, size_t count, gk_node *flat, gk_node *body);

/* Whether an access is to the iteration's own element of an array that the ranges cover in order. Gives the array. */
gk_node *gki_own_element(const gki_forall *forall, const gk_node *access);

/* The body with each such access made through `flat`. */
gk_node *gki_flatten_accesses(const gki_forall *forall, gk_node *body, gk_node *flat);

/* lockstep.c: a loop over `index` whose iterations take the trips of their own loop together; or NULL. */
gk_node *gki_run_in_lockstep(gki_lowering *l, gk_node *index, gk_node *first, gk_node *end, gk_node *body);

/* speculate.c: lets loops that only compute test their condition without a branch, several trips at a time. */
gk_node *gki_speculate(gki_lowering *l, gk_node *body);

#endif
