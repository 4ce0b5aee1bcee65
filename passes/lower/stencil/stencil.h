/* Stencils: foralls that write only their own cells, and read what they write only at constant offsets from them.
 *
 * The recogniser describes a time loop of such foralls, or a lone one. Schedules see only the description. Arrays
 * that are indexed by axis go from the slowest axis to the fastest, and have `rank` entries. */
#ifndef GK_PASSES_LOWER_STENCIL_STENCIL_H
#define GK_PASSES_LOWER_STENCIL_STENCIL_H

#include "passes/lower/passes.h"

enum { GKI_STENCIL_RANK = 3, GKI_STENCIL_RADIUS = 8, GKI_STENCIL_STAGES = 8, GKI_STENCIL_GRIDS = 16 };

/* An array that is written, or read at constant offsets. */
typedef struct gki_stencil_grid {
    gk_node *decl;
    const gki_type *element;
    gk_node *extent[GKI_STENCIL_RANK];
    bool is_written;
} gki_stencil_grid;

/* A grid's cell at an offset from the rule's own, as it was before the stage. Where there is no mode, the rule
 * ignores a cell that lies outside the grid; but it may ask for one, so a schedule must not load it blindly. */
typedef struct gki_tap {
    size_t grid;
    int offset[GKI_STENCIL_RANK];
    gk_boundary mode[GKI_STENCIL_RANK];
} gki_tap;

/* One forall. Cells outside its ranges keep their values. */
typedef struct gki_stage {
    gk_node *forall;
    gk_node *first[GKI_STENCIL_RANK], *end[GKI_STENCIL_RANK]; /* for the host, and the same at every step */
    bool covers[GKI_STENCIL_RANK];                            /* the range is the whole axis of each output */
    GKI_ARRAY(gki_tap) taps;
    GKI_ARRAY(size_t) outputs; /* grids */

    /* A checked function. Its parameters are the taps in order, the position if it reads that, the step if it reads
     * that, and the `inputs`. It returns its one output, or takes a last pointer for each of several. Calls that were
     * given arrays are inlined, and the small sums and loops that index are unrolled. */
    gk_node *rule;
    bool reads_position, reads_step;
    gki_nodes inputs; /* declarations of the program's other scalars and arrays that it reads. No step changes them */

    /* It may be run on any values, at any position within its ranges: it cannot fault or loop for ever. */
    bool is_total;
} gki_stage;

typedef struct gki_stencil {
    gki_lowering *l;
    gk_node *module, *program;
    gk_node *source; /* the time loop, or the lone forall */
    int rank;
    GKI_ARRAY(gki_stencil_grid) grids; /* the written ones first */
    GKI_ARRAY(gki_stage) stages;       /* of one step, in order */

    /* Host expressions of type long: the first value of the loop's variable, and the number of steps, which is
     * positive wherever a schedule's plan runs. Both are NULL for a lone forall. */
    gk_node *first_step, *steps;
    const gki_type *step_type;
    gki_nodes prologue; /* the loop's declarations and checks, which the pass runs before the plan */
} gki_stencil;

/* recognise.c. Fills in a stencil that has its first four members. Gives NULL, or why the source is no stencil. */
const char *gki_recognise_stencil(gki_stencil *stencil);

/* Whether `a` is `b` plus a constant, by their spelling. */
bool gki_constant_difference(gk_node *a, gk_node *b, int64_t *difference);

/* Whether a stage's range, moved by an offset, is plainly within a grid. */
bool gki_stays_inside(const gki_stage *stage, const gki_stencil_grid *grid, int axis, int offset);

/* An array of the program, as a grid that is not written. */
gki_stencil_grid gki_grid_of(gk_node *decl);

/* The variable of a loop that counts up by one, with `<` or `<=`; or NULL. */
gk_node *gki_counter_of(gk_node *loop);

/* rule.c. Fills in a stage from its forall and ranges. `locals` are the loop's variables that depend on `step`. */
const char *gki_extract_rule(gki_stencil *stencil, gki_stage *stage, const gk_node *step, const gki_nodes *locals);

/* stencil.c. A statement that runs a stage's rule and assigns its outputs to `targets`. `position` and `step` are
 * used only if the rule reads them. The inputs are passed by name. */
gk_node *gki_apply_rule(const gki_stencil *stencil, const gki_stage *stage, gk_node *const taps[],
                        gk_node *const position[], gk_node *step, gk_node *const targets[]);

/* A tap's cell in `array`. `anywhere` makes it follow its modes, and be safe to load outside the grid. */
gk_node *gki_read_tap(const gki_stencil *stencil, const gki_tap *tap, gk_node *array, gk_node *const position[],
                      bool anywhere);

/* Whether any tap has an offset; with `written`, any tap of a written grid. */
bool gki_reads_neighbours(const gki_stencil *stencil, bool written);

/* Gives a plan's kernels the source's place, for messages and profiles. */
gk_node *gki_place_kernels(const gki_stencil *stencil, gk_node *plan);

/* A parameter with a variable's name and type, less its boundary modes. An array is const. */
gk_node *gki_parameter_like(const gk_node *decl, const char *name);

/* Adds a variable to a list unless it is there, after the variables in its extents. */
void gki_add_input(gki_nodes *inputs, gk_node *decl);
void gki_add_inputs_of(gki_nodes *inputs, gk_node *expression);

/* A schedule gives statements for the plan, which replace the source, or NULL if it does not apply. The pass offers
 * each time loop to the schedules and, if none takes it, each of its foralls. */
typedef gk_node *gki_stencil_schedule(gki_stencil *stencil);
gki_stencil_schedule gki_blocked_schedule, gki_split_schedule;

#endif
