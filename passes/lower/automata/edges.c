/* How an automaton treats the ends of each axis: by a boundary mode, by its ranges, or by tests within its rule. */
#include "passes/lower/automata/automaton.h"

enum { MAX_GAP = GKI_STENCIL_RADIUS + 1, MAX_PLACES = 16, MAX_TESTS = 32 };

/* A kind of place on an axis, by the number of cells before it and after it, up to MAX_GAP. */
typedef struct place {
    int before, after;
} place;

typedef enum behaviour { CLEARS = 1, HOLDS = 2 } behaviour;

static int axis_of(const gki_automaton *a, const gki_edge_test *test) { return test->axis + 2 - a->stencil->rank; }

/* A test's bound, counted from the first cell, or back from the end. Fails if it is no constant then. */
static bool bound_of(const gki_automaton *a, const gki_edge_test *test, int64_t *bound) {
    gk_node *edge = test->is_high ? a->axes[axis_of(a, test)].extent : gki_int(a->l->cx, 0);
    return gki_constant_difference(test->bound, edge, bound) && *bound > -MAX_GAP && *bound < MAX_GAP;
}

/* How far from an end a place can be and still differ from the middle; or -1. */
static int depth_of_tests(const gki_automaton *a, int axis) {
    int depth = 0;
    for (size_t i = 0; i < a->stage->tests.count; i++) {
        const gki_edge_test *test = &a->stage->tests.items[i];
        int64_t bound = 0;
        if (axis_of(a, test) != axis) continue;
        if (!bound_of(a, test, &bound)) return -1;
        depth = gki_greater(
            depth, gki_greater(a->axes[axis].reach, (int)(test->is_high ? -bound : bound + test->is_equality)));
    }
    return depth;
}

/* What the rule does at one kind of place, on every neighbourhood whose cells outside the grid hold the first state.
 * A read without a mode is ignored there, so what it holds is of no account. */
static unsigned behaviour_at(const gki_automaton *a, gki_evaluator *e, const place at[2], const int depths[2]) {
    bool answers[MAX_TESTS];
    int inside = 0;
    unsigned found = CLEARS | HOLDS;
    for (size_t i = 0; i < a->stage->tests.count; i++) {
        const gki_edge_test *test = &a->stage->tests.items[i];
        int64_t bound = 0, position = test->is_high ? -1 - at[axis_of(a, test)].after : at[axis_of(a, test)].before;
        bound_of(a, test, &bound);
        answers[i] = test->is_equality ? position == bound : position < bound;
    }
    for (int read = 0; read < a->reads; read++) {
        bool is_inside = true;
        for (int axis = GKI_Y; axis <= GKI_X; axis++)
            is_inside &= !depths[axis] ||
                         (a->offsets[read][axis] >= -at[axis].before && a->offsets[read][axis] <= at[axis].after);
        if (is_inside) inside |= ((1 << a->planes) - 1) << read * a->planes;
    }
    for (int cells = 0; found && cells < gki_neighbourhoods(a); cells++) {
        gki_value result;
        if (cells & ~inside || a->next[cells] == GKI_EITHER) continue;
        if (!gki_next_value(a, e, cells, answers, &result)) return 0;
        if (result.integer != a->states[a->next[cells]].integer) found &= ~(unsigned)CLEARS;
        if (result.integer != a->states[gki_state_read(a, cells, a->reads - 1)].integer) found &= ~(unsigned)HOLDS;
    }
    return found;
}

/* Tests can stand for the mode `zero`, or for a range that leaves the edges fixed. Each kind of place is tried. */
static bool follow_tests(gki_automaton *a) {
    gki_evaluator e = {a->l->cx};
    int depths[] = {depth_of_tests(a, GKI_Y), depth_of_tests(a, GKI_X)}, ny = depths[GKI_Y] + 1, nx = depths[GKI_X] + 1;
    unsigned found = CLEARS | HOLDS;
    if (!ny || !nx || ny * nx > MAX_PLACES / 2 || a->stage->tests.count > MAX_TESTS) return false;
    for (int i = 0; i < ny * ny * nx * nx - 1; i++) {
        place at[] = {{i % ny, i / ny % ny}, {i / (ny * ny) % nx, i / (ny * ny * nx)}};
        found &= behaviour_at(a, &e, at, depths);
    }
    for (int axis = GKI_Y; found && axis <= GKI_X; axis++) {
        gki_cell_axis *own = &a->axes[axis];
        if (!depths[axis]) continue;
        if (own->mode || !a->last->covers[axis + a->stencil->rank - 2]) return false;
        if (found & CLEARS) {
            own->mode = GK_ZERO;
        } else {
            own->first = gki_int(e.cx, depths[axis]);
            own->end = gki_plus(own->extent, -depths[axis]);
        }
    }
    return found;
}

/* Whether the rule does the same to a neighbourhood's mirror image. */
static bool is_symmetric(const gki_automaton *a, int axis) {
    int images[GKI_MAX_NEIGHBOURS], sign = axis == GKI_Y ? -1 : 1;
    for (int read = 0; read < a->reads; read++) {
        images[read] = gki_read_at(a, sign * a->offsets[read][GKI_Y], -sign * a->offsets[read][GKI_X]);
        if (images[read] == a->reads) return false;
    }
    for (int cells = 0; cells < gki_neighbourhoods(a); cells++) {
        int image = 0;
        for (int read = 0; read < a->reads; read++) image |= gki_state_read(a, cells, read) << images[read] * a->planes;
        if (a->next[image] != a->next[cells]) return false;
    }
    return true;
}

static gki_edge edge_for(const gki_automaton *a, int axis, bool covers) {
    const gki_cell_axis *own = &a->axes[axis];
    if (!covers) return GKI_EDGE_HOLDS;
    if (own->mode == GK_NO_BOUNDARY) return GKI_EDGE_FREE;
    if (own->mode == GK_ZERO) return GKI_EDGE_CLEARS;
    if (own->mode == GK_WRAP) return GKI_EDGE_REPEATS;
    /* One cell deep, the nearest edge is the mirror image. */
    return (own->mode == GK_MIRROR || own->reach == 1) && is_symmetric(a, axis) ? GKI_EDGE_REFLECTS
                                                                                : GKI_EDGE_REDIRECTS;
}

const char *gki_find_edges(gki_automaton *a) {
    int rank = a->stencil->rank;
    a->axes[GKI_Y].extent = gki_int(a->l->cx, 1);
    for (int axis = 2 - rank; axis < 2; axis++) {
        a->axes[axis].extent = a->stencil->grids.items[a->grid].extent[axis + rank - 2];
        a->axes[axis].first = a->stage->first[axis + rank - 2];
        a->axes[axis].end = a->stage->end[axis + rank - 2];
    }
    if (a->stage->tests.count && !follow_tests(a)) return "its rule treats the edges in a way of its own";
    for (int axis = 2 - rank; axis < 2; axis++) {
        gki_cell_axis *own = &a->axes[axis];
        own->edge = edge_for(a, axis, a->last->covers[axis + rank - 2] && own->end == a->stage->end[axis + rank - 2]);
        if (own->edge != GKI_EDGE_HOLDS) continue;
        if (own->mode && own->mode != GK_ZERO) return "it updates part of an axis, and reads past that axis's ends";
        a->settles = false;
    }
    return NULL;
}
