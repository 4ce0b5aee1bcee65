/* Stencils: foralls that write only their own cells, and read what they write only at constant offsets from them.
 *
 * The recogniser describes a time loop of such foralls, or a lone one. Schedules see only the description. Arrays
 * that are indexed by axis go from the slowest axis to the fastest, and have `rank` entries. */
#ifndef GK_PASSES_LOWER_STENCIL_STENCIL_H
#define GK_PASSES_LOWER_STENCIL_STENCIL_H

#include "passes/lower/passes.h"

enum { GKI_STENCIL_RANK = 3, GKI_STENCIL_RADIUS = 8, GKI_STENCIL_STAGES = 12, GKI_STENCIL_GRIDS = 32 };

/* An array with a short axis more than the stencil, such as f[9][h][w], is a grid for each place on that axis. */
typedef enum gki_parting { GKI_ONE_PART, GKI_PARTS_FIRST, GKI_PARTS_LAST } gki_parting;

/* An array, or a part of one, that is written, or read at constant offsets. */
typedef struct gki_stencil_grid {
    gk_node *decl;
    const gki_type *element; /* float, if the array holds halves */
    gk_node *extent[GKI_STENCIL_RANK];
    gki_parting parting;
    int part, parts;
    bool is_written, holds_halves;
} gki_stencil_grid;

/* A grid's cell at an offset from the rule's own, as it was before the stage. Where there is no mode, the rule
 * ignores a cell that lies outside the grid; but it may ask for one, so a schedule must not load it blindly. */
typedef struct gki_tap {
    size_t grid;
    int offset[GKI_STENCIL_RANK];
    gk_boundary mode[GKI_STENCIL_RANK];
} gki_tap;

/* A rule's question, whether its position on an axis is below a bound near an edge, or is that bound. */
typedef struct gki_edge_test {
    int axis;
    gk_node *bound; /* for the host */
    bool is_high, is_equality;
} gki_edge_test;

/* One forall, or one statement that updates a single cell. Cells outside its ranges keep their values. */
typedef struct gki_stage {
    gk_node *statement, *body;
    const gk_node *ranges[GKI_STENCIL_RANK];                  /* NULL where the stage is pinned to `first` */
    gk_node *first[GKI_STENCIL_RANK], *end[GKI_STENCIL_RANK]; /* for the host, and the same at every step */
    bool covers[GKI_STENCIL_RANK];                            /* the range is the whole axis of each output */
    bool is_pinned;                                           /* on some axis, as a source or a wall is */
    const gk_node *round_counter;                             /* of a short loop around it within the step, or NULL */
    int64_t round;
    GKI_ARRAY(gki_tap) taps;
    GKI_ARRAY(gki_edge_test) tests;
    gki_nodes signals;         /* variables for the dear values that depend only on the step, which is $step in them */
    GKI_ARRAY(size_t) outputs; /* grids */

    /* A checked function. Its parameters are the taps in order, the tests, the signals, the position if it reads that,
     * the step if it reads that, and the `inputs`. It returns its one output, or takes a last pointer for each of
     * several. Calls that were given arrays are inlined, and the small sums and loops that index are unrolled. */
    gk_node *rule;
    bool reads_position, reads_step;
    gki_nodes inputs; /* declarations of the program's other scalars and arrays that it reads. No step changes them */

    /* It may be run on any values, at any position within its ranges: it cannot fault or loop for ever. */
    bool is_total;
} gki_stage;

/* A loop whose variable goes by a constant stride to a bound. */
typedef struct gki_counting {
    gk_node *counter, *first, *bound, *body;
    int64_t stride;
    bool includes_bound;
    bool outlives; /* the variable is declared before the loop */
} gki_counting;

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
    gki_counting loop;
    gk_node
        *requirement;   /* for the host, or NULL. Where it does not hold, a guard may fail, so the loop runs as it is */
    gki_nodes locals;   /* the loop's variables that depend on its counter */
    gki_nodes prologue; /* its other declarations, and its checks, which the pass runs before the plan */
} gki_stencil;

/* stencil.c. Whether code has a subscript that could be a neighbour's. Recognising a stencil is not free. */
bool gki_may_be_stencil(gk_node *code);

/* A schedule gives statements for the plan, which replace the time loop, or NULL if it does not apply. */
typedef gk_node *gki_stencil_schedule(gki_stencil *stencil);
gki_stencil_schedule gki_blocked_schedule;

/* Gives a plan's kernels the source's place, for messages and profiles. */
gk_node *gki_place_kernels(const gki_stencil *stencil, gk_node *plan);

/* loops.c. Whether a `for` or a `while` counts. The body is left without the statement that moves the counter. */
bool gki_counts(gk_node *loop, gki_counting *counting);
gk_node *gki_trip_count(const gki_counting *counting);
int64_t gki_trips_between(const gki_counting *counting, int64_t first, int64_t bound);

bool gki_declares(gk_node *code, const gk_node *decl);

/* Whether an array may be read once a loop has ended: by the caller, later on, or when an outer loop comes round. */
bool gki_outlives(gk_node *program, gk_node *loop, const gk_node *decl);

/* recognise.c. Fills in a stencil that has its first four members. Gives NULL, or why the source is no stencil. */
const char *gki_recognise_stencil(gki_stencil *stencil);

/* rule.c. Fills in a stage from its body and ranges. */
const char *gki_extract_rule(gki_stencil *stencil, gki_stage *stage);

/* grids.c. Whether `a` is `b` plus a constant, by their spelling; and whether that is zero. */
bool gki_constant_difference(gk_node *a, gk_node *b, int64_t *difference);
bool gki_same_number(gk_node *a, gk_node *b);

/* Describes an array of the program as a grid, or its first part, that is not written. Fails if it is none. */
bool gki_grid_of(gk_node *decl, int rank, gki_stencil_grid *grid);

/* Whether a stage's range, moved by an offset, is plainly within a grid. */
bool gki_stays_inside(const gki_stage *stage, const gki_stencil_grid *grid, int axis, int offset);

/* Finds the indexing nodes of a place, by axis, and of its part. Gives the array's name, or NULL if it is no cell. */
gk_node *gki_split_cell(const gki_stencil_grid *grid, int rank, gk_node *place, gk_node *axes[], gk_node **part);

/* A grid's cell in an array like its own. With too few indices, a row, unless the parts come last. */
gk_node *gki_grid_cell(const gki_stencil_grid *grid, gk_node *array, int count, gk_node *const indices[]);

/* A tap's cell in `array`. Given its stage, it follows its modes, and is safe to load anywhere in that stage's ranges.
 */
gk_node *gki_read_tap(const gki_stencil *stencil, const gki_tap *tap, gk_node *array, gk_node *const position[],
                      const gki_stage *stage);

/* Whether any tap has an offset; with `written`, any tap of a written grid. */
bool gki_reads_neighbours(const gki_stencil *stencil, bool written);

/* apply.c. What one use of a stage's rule is given. The position and the step are needed only if it reads them. */
typedef struct gki_site {
    gk_node *const *taps, *const *position, *const *targets;
    gk_node *step;
    bool is_calm; /* every test has the answer that it has far from the edges */
} gki_site;

/* A statement that runs the rule and assigns its outputs to the targets. Signals and inputs are passed by name. */
gk_node *gki_apply_rule(const gki_stencil *stencil, const gki_stage *stage, const gki_site *site);
bool gki_calm_answer(const gki_edge_test *test);

/* Declares a stage's signals for a step. The list is NULL if it has none. */
gk_node *gki_declare_signals(const gki_stage *stage, gk_node *step);

/* The loop's variable, `count` steps after it was `step`. */
gk_node *gki_step_after(const gki_stencil *stencil, gk_node *step, gk_node *count);

gk_node *gki_scalar_parameter(const gki_type *type, const gk_node *name);

/* Adds a variable to a list unless it is there, after the variables in its extents. */
void gki_add_input(gki_nodes *inputs, gk_node *decl);
void gki_add_inputs_of(gki_nodes *inputs, gk_node *expression);

/* builders.c. A list may be NULL for an empty one, and a condition for true. */
gk_node *gki_then(gk_node *list, gk_node *more);
gk_node *gki_plus(gk_node *value, int amount);
gk_node *gki_either_way(gk_node *condition, gk_node *then, gk_node *otherwise);
gk_node *gki_cell(gk_node *array, int rank, gk_node *const indices[]);
gk_node *gki_array_variable(const gk_node *name, const gki_type *element, int rank, const int extents[]);
gk_node *gki_first_of(const gk_node *range);
gk_node *gki_truth(gk_context *cx, bool value);

/* An index sent through GK_WRAP, GK_CLAMP or GK_MIRROR. */
gk_node *gki_bounded(gki_lowering *l, gk_boundary mode, gk_node *index, gk_node *extent);

static inline int gki_greater(int a, int b) { return a > b ? a : b; }
static inline int gki_lesser(int a, int b) { return a < b ? a : b; }

#endif
