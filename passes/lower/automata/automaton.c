/* The schedule for stencils that turn out to be cellular automata. */
#include "passes/lower/automata/automaton.h"

#include <stdlib.h>

int gki_read_at(const gki_automaton *a, int dy, int dx) {
    int read = 0;
    while (read < a->reads && (a->offsets[read][GKI_Y] != dy || a->offsets[read][GKI_X] != dx)) read++;
    return read;
}

static void offset_of(const gki_automaton *a, const gki_tap *tap, int offset[2]) {
    offset[GKI_Y] = a->stencil->rank == 2 ? tap->offset[0] : 0;
    offset[GKI_X] = tap->offset[a->stencil->rank - 1];
}

/* Fills in the reads, and each axis's reach and mode. */
static const char *find_neighbourhood(gki_automaton *a) {
    const gki_stage *stage = a->stage;
    int rank = a->stencil->rank, at[2];
    for (size_t i = 0; i < stage->taps.count; i++) {
        offset_of(a, &stage->taps.items[i], at);
        for (int axis = 2 - rank; axis < 2; axis++) {
            gki_cell_axis *own = &a->axes[axis];
            gk_boundary mode = at[axis] ? stage->taps.items[i].mode[axis + rank - 2] : GK_NO_BOUNDARY;
            if (mode && own->mode && mode != own->mode) return "its reads differ in their boundary modes";
            if (mode) own->mode = mode;
            if (abs(at[axis]) > own->reach) own->reach = abs(at[axis]);
            if (own->reach > (rank == 2 ? 1 : GKI_MAX_REACH)) return "it reads beyond 3 by 3 cells, or 9 in a row";
        }
        if ((!at[GKI_Y] && !at[GKI_X]) || gki_read_at(a, at[GKI_Y], at[GKI_X]) < a->reads) continue;
        a->offsets[a->reads][GKI_Y] = at[GKI_Y];
        a->offsets[a->reads++][GKI_X] = at[GKI_X];
    }
    if (!a->reads++) return "it reads no neighbour";
    a->read_of_tap = GKI_NEW(a->l->cx, int, stage->taps.count);
    for (size_t i = 0; i < stage->taps.count; i++) {
        offset_of(a, &stage->taps.items[i], at);
        a->read_of_tap[i] = gki_read_at(a, at[GKI_Y], at[GKI_X]);
    }
    return NULL;
}

/* Whether the step is one forall on one grid, or fills a second grid and then updates each cell from its own. */
static bool has_one_field(const gki_automaton *a) {
    const gki_stencil *s = a->stencil;
    const gki_stage *first = a->stage, *last = a->last;
    const gki_stage *fill = s->stages.items;
    if (s->stages.count > 3 || s->grids.count != (first == last ? 1 : 2)) return false;
    for (size_t i = 0; i < s->stages.count; i++)
        if (s->stages.items[i].is_pinned || s->stages.items[i].round_counter) return false;
    for (size_t i = 0; i < s->grids.count; i++)
        if (s->grids.items[i].parting) return false;
    if (first == last) return true;
    /* A second grid that the step declares is cleared first, to no effect. */
    if (fill != first && (fill->taps.count || fill->reads_step || fill->signals.count || !fill->is_total ||
                          fill->outputs.count > 1 || fill->outputs.items[0] == a->grid))
        return false;
    if (first->outputs.count > 1 || last->outputs.count > 1 || first->outputs.items[0] == a->grid) return false;
    for (size_t i = 0; i < first->taps.count; i++)
        if (first->taps.items[i].grid != a->grid) return false;
    for (int axis = 0; axis < s->rank; axis++) {
        if (!gki_equal(first->first[axis], last->first[axis]) || !gki_equal(first->end[axis], last->end[axis]))
            return false;
        for (size_t i = 0; i < last->taps.count; i++)
            if (last->taps.items[i].offset[axis]) return false;
    }
    return gki_is_scalar(first->rule->type);
}

static const char *describe(gki_automaton *a) {
    if (!has_one_field(a)) return "its step updates more than one field";
    for (const gki_stage *stage = a->stage; stage <= a->last; stage++) {
        if (stage->reads_position || stage->reads_step || stage->signals.count ||
            (stage->tests.count && (stage != a->stage || stage->inputs.count)))
            return "its rule reads the position or the step";
        /* A call runs such a rule on neighbourhoods that its grid may never hold, so that must be harmless. */
        if (stage->inputs.count && (a->stage != a->last || !stage->is_total || a->l->cx->options[GK_DEBUG]))
            return gki_format(a->l->cx, "its rule reads '%s', which is no constant", stage->inputs.items[0]->name);
    }
    const char *obstacle = find_neighbourhood(a);
    if (obstacle) return obstacle;
    if (!gki_find_states(a)) return "its cells are not known to stay within four states";
    obstacle = gki_find_edges(a);
    if (obstacle) return obstacle;
    if (!gki_build_circuit(a)) return "its rule takes too much logic";
    /* A sandpile leaves a grid of zeros and ones alone, but is not run on such grids. */
    return a->settles || a->circuit.gates.count ? NULL : "its cells are not known to stay within four states";
}

static gk_node *one_step(const gki_automaton *a) {
    gki_nodes foralls = {0};
    for (size_t i = 0; i < a->stencil->stages.count; i++)
        GKI_PUSH(a->l->cx, &foralls, a->stencil->stages.items[i].statement);
    return gki_block(a->l->cx, &foralls);
}

/* For cells that are not states. */
static gk_node *ordinary_steps(gki_automaton *a) {
    if (a->settles) return one_step(a);
    gk_node *blocked = gki_blocked_schedule(a->stencil);
    if (blocked) return blocked;
    return GKI_STATEMENTS(a->l->cx, "for (long step = 0; step < $steps; step++) $step;", {"$steps", a->stencil->steps},
                          {"$step", one_step(a)});
}

/* Whether the step has a second grid that can be seen after the loop. */
static bool leaves_second_grid(const gki_automaton *a) {
    const gki_stencil *s = a->stencil;
    return a->stage != a->last && gki_outlives(s->program, s->source, s->grids.items[a->stage->outputs.items[0]].decl);
}

static gk_node *make_plan(gki_automaton *a) {
    bool ends_plainly = leaves_second_grid(a);
    if (ends_plainly) {
        gki_stencil *shorter = GKI_NEW(a->l->cx, gki_stencil, 1);
        *shorter = *a->stencil;
        shorter->steps = gki_binary(GKI_SUB, shorter->steps, gki_int(a->l->cx, 1));
        a->stencil = shorter;
    }
    gk_node *plan = gki_automaton_plan(a, gki_may_meet_strays(a) ? ordinary_steps(a) : NULL);
    return ends_plainly ? gki_make(a->l->cx, GK_LIST, GKI_KIDS(plan, one_step(a))) : plan;
}

gk_node *gki_automaton_schedule(gki_stencil *stencil) {
    const gki_stage *last = &stencil->stages.items[stencil->stages.count - 1];
    size_t grid = last->outputs.items[0];
    gki_automaton a = {stencil->l, stencil, last - (stencil->stages.count > 1),
                       last,       grid,    stencil->grids.items[grid].element};
    if (stencil->rank > 2 || !gki_is_scalar(a.element)) return NULL;
    const char *obstacle = describe(&a);
    if (obstacle) {
        if (a.element->size == 1) gki_note(a.l, stencil->source, "not bit-sliced: %s", obstacle);
        return NULL;
    }
    gki_note(a.l, stencil->source, "bit-sliced and blocked in time: %d states, %zu gates for 32 cells%s", a.state_count,
             a.circuit.gates.count, a.element->scalar == GK_BOOL ? "" : ", once every cell holds a state");
    return make_plan(&a);
}
