/* Cellular automata: time loops whose cells hold at most four states, run as logic on packed words.
 *
 * A state's number is kept in one or two planes of bits. A neighbourhood is a number too: with P planes, read r has
 * its state in the P bits from r * P. Those bits are the inputs of the rule's circuit. */
#ifndef GK_PASSES_LOWER_AUTOMATA_AUTOMATON_H
#define GK_PASSES_LOWER_AUTOMATA_AUTOMATON_H

#include "passes/lower/automata/logic.h"
#include "passes/lower/stencil/stencil.h"

enum { GKI_MAX_STATES = 4, GKI_MAX_PLANES = 2, GKI_MAX_NEIGHBOURS = 9, GKI_MAX_REACH = 4, GKI_FEW_READS = 5 };

/* A grid of one dimension is a single row. */
enum { GKI_Y, GKI_X };

/* How a tile that crosses an end of an axis stays right for many steps. */
typedef enum gki_edge {
    GKI_EDGE_FREE,      /* nothing that is outside is read */
    GKI_EDGE_REPEATS,   /* the cells outside start as copies, and so evolve as copies */
    GKI_EDGE_REFLECTS,  /* the same for mirror images, under a symmetric rule */
    GKI_EDGE_CLEARS,    /* each step clears the cells outside */
    GKI_EDGE_HOLDS,     /* the cells outside the range keep their states */
    GKI_EDGE_REDIRECTS, /* a read that would be outside takes the cell that the mode names */
} gki_edge;

typedef struct gki_cell_axis {
    gk_node *extent, *first, *end; /* of the array, and of the range that is updated */
    gk_boundary mode;
    gki_edge edge;
    int reach;
} gki_cell_axis;

typedef struct gki_automaton {
    gki_lowering *l;
    gki_stencil *stencil;
    const gki_stage *stage; /* reads the neighbours */
    const gki_stage
        *last;   /* writes the cells. If it is another, it reads only its own cell and the first one's result */
    size_t grid; /* the cells */
    const gki_type *element;
    gki_cell_axis axes[2];

    int reads; /* the last is the cell itself */
    int offsets[GKI_MAX_NEIGHBOURS][2];
    int *read_of_tap;
    gki_value *arguments; /* room for those of either rule */

    int state_count, planes;
    gki_value states[GKI_MAX_STATES]; /* zero is the first, if it is one */
    bool settles;                     /* one step takes any values to states */
    uint8_t *next;                    /* by neighbourhood: a state's number, or GKI_EITHER if it cannot occur */

    /* A rule that reads parameters has a table that each call fills in, and `next` then says which entry applies. The
     * entries are the circuit's last inputs. With many reads, there is one for each count and state of the cell. */
    int entries;

    gki_circuit circuit;
    int outputs[GKI_MAX_PLANES];
} gki_automaton;

static inline int gki_neighbourhoods(const gki_automaton *a) { return 1 << a->reads * a->planes; }

static inline bool gki_assumes_counts(const gki_automaton *a) { return a->entries && a->reads > GKI_FEW_READS; }

static inline int gki_state_read(const gki_automaton *a, int neighbourhood, int read) {
    return neighbourhood >> read * a->planes & ((1 << a->planes) - 1);
}

/* automaton.c: the schedule. */
gki_stencil_schedule gki_automaton_schedule;

/* evaluate.c: runs a checked function of scalars on the host. It fails on a fault, on a long loop, and on anything that
 * a device might compute otherwise. Start with {.cx = cx}. */
typedef struct gki_evaluator {
    gk_context *cx;
    gki_map storage;
    int fuel, work; /* trips and calls left for this call; values worked out in all calls */
    bool failed;
    gki_value returned;
    const gki_type *returns;
} gki_evaluator;

bool gki_evaluate_call(gki_evaluator *e, const gk_node *function, const gki_value arguments[], gki_value *result);

/* states.c: finds states that the rule never leaves, and fills in `next`. */
bool gki_find_states(gki_automaton *a);

/* Runs the rule on a neighbourhood, with these answers to its tests for edges; NULL for those far from any edge. */
bool gki_next_value(const gki_automaton *a, gki_evaluator *e, int cells, const bool answers[], gki_value *result);

/* edges.c: works out what happens at the ends of each axis. Gives NULL, or why words cannot do that. */
const char *gki_find_edges(gki_automaton *a);

/* The read at an offset, or `reads` if there is none. */
int gki_read_at(const gki_automaton *a, int dy, int dx);

/* circuit.c: makes the circuit from `next`. Fails if it would be too large to gain anything. */
bool gki_build_circuit(gki_automaton *a);

/* step.c: statements for one step of `rows` words, one above the other. They read around $from[plane][$r][$k] and
 * write from $to[plane][$r][$k] down. The first cell of that word is at $y and $x in the grid, and $one is 1. The table
 * is $entries. */
gk_node *gki_step_words(const gki_automaton *a, int rows);

/* plan.c: the plan. Where cells are not states, it runs `ordinary`: one step if the rule settles,
 * and else all of them. */
gk_node *gki_automaton_plan(const gki_automaton *a, gk_node *ordinary);

/* Whether the plan needs `ordinary`. */
bool gki_may_meet_strays(const gki_automaton *a);

/* The name of a function of words.gk, which the module gets once. */
gk_node *gki_word_helper(gki_lowering *l, const char *name);
gk_node *gki_funnel(gki_lowering *l);

#endif
